"""A run of `minimize`: its files, and its steps until a limit stops it."""

import contextlib
from typing import TYPE_CHECKING

from driftswarm.engine.search import Best
from driftswarm.result import Result, result_of
from driftswarm.running import closing
from driftswarm.running.ask_tell import AskTell
from driftswarm.running.callback import as_stopper
from driftswarm.running.function import Function
from driftswarm.running.limits import Limits, Stop
from driftswarm.running.log import Log
from driftswarm.running.log_meta import LogMeta
from driftswarm.running.loops import Loops
from driftswarm.running.options import Options
from driftswarm.running.progress import progress_line
from driftswarm.running.timeline import Timeline

if TYPE_CHECKING:
    from driftswarm.checkpoints.checkpointer import Checkpointer


class Run:
    def __init__(
        self,
        function: Function,
        search: AskTell,
        limits: Limits,
        options: Options,
        checkpointer: "Checkpointer | None",
    ) -> None:
        self._search, self._limits, self._options = search, limits, options
        self._checkpointer = checkpointer
        self._estimate: tuple[Best, float] | None = None
        limits.keep_back(closing.kept_back(search, limits))
        self._loops = Loops(function, search, limits, options, is_saved=checkpointer is not None)
        self._scheduler = self._loops.scheduler
        self._stops = None if options.callback is None else as_stopper(options.callback)

    def result(self) -> Result:
        is_verified = False
        try:
            with contextlib.ExitStack() as resources:
                resources.enter_context(self._loops.workers)
                if self._checkpointer is not None:
                    self._checkpointer.verify(self._search, self._scheduler, self._limits)
                is_verified = True
                self._open(resources)
                stop = self._until_stopped()
                if self._limits.kept_back:
                    self._estimate = closing.read_again(self._search, self._scheduler, self._limits)
        except BaseException as error:
            if is_verified or not isinstance(error, Exception):  # A refusal has no result.
                vars(error)["result"] = result = self._final(f"stopped by {type(error).__name__}")
                if result.nfev:
                    error.add_note(f"The best so far, which is this exception's .result: {result}")
            raise
        return self._final(self._limits.describe(stop))

    def _open(self, resources: contextlib.ExitStack) -> None:
        scheduler, options, checkpointer = self._scheduler, self._options, self._checkpointer
        timeline = Timeline(lambda: self._loops.workers.size)
        if options.log is not None or checkpointer is not None:
            scheduler.listeners.append(timeline.add)
            resources.enter_context(scheduler.interrupts.installed())
        log = None
        if options.log is not None:
            log = resources.enter_context(contextlib.closing(Log(options.log, self._search.space)))
        if checkpointer is not None:
            if log is not None and checkpointer.last_journaled is not None:
                log.ensure_last(checkpointer.last_journaled)
            resources.enter_context(checkpointer.saving(self._search, scheduler, timeline))
        if log is not None:
            meta = LogMeta(options.log, self._search, timeline)
            resources.callback(meta.close)
            scheduler.listeners += log.write, meta.add
        resources.callback(timeline.end)
        line = progress_line(self._search.record, self._limits, self._count, options.progress)
        resources.enter_context(line)

    def _count(self) -> int:
        return self._search.record.nfev + len(self._scheduler.waiting())

    def _until_stopped(self) -> Stop:
        search, limits, scheduler = self._search, self._limits, self._scheduler
        loops, checkpointer, driver = self._loops, self._checkpointer, search.driver
        limits.impose_on(search)
        stop, batches = limits.reason(search, False), driver.batches
        while stop is None:
            was_slow = loops.step()
            if checkpointer is not None:
                checkpointer.tick(was_slow)
            stop = limits.reason(search, scheduler.is_waiting)
            if self._stops and (stop or driver.batches != batches) and search.record.has_point:
                batches = driver.batches
                if self._stops(self._result(limits.describe(stop) if stop else "running")):
                    stop = stop or Stop.CALLBACK
        return stop

    def _result(self, reason: str) -> Result:
        search, feasibility = self._search, self._search.feasibility
        error = self._scheduler.answers.first_error or (
            feasibility.first_error if feasibility else None
        )
        target = self._limits.target
        return result_of(search.search, search.space, reason, target, error, self._estimate)

    def _final(self, reason: str) -> Result:
        """With the trials that finished out of turn, unless the target came before them."""
        if self._search.record.best_merit > self._search.driver.target:
            self._scheduler.tell_waiting()
        return self._result(reason)
