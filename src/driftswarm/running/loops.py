"""Which loop takes a run's next step, and where its evaluations are made."""

import functools
from typing import TYPE_CHECKING

from driftswarm.parallel import Pool
from driftswarm.parallel.groups import on_tasks
from driftswarm.running.ask_tell import AskTell
from driftswarm.running.compiled import CompiledLoop
from driftswarm.running.function import Function
from driftswarm.running.limits import Limits
from driftswarm.running.options import Options
from driftswarm.running.scheduler import Scheduler
from driftswarm.running.serial import step_serially
from driftswarm.running.sharing import COMPILED_HANDOVER, PYTHON_HANDOVER, Sharing

if TYPE_CHECKING:
    from driftswarm.running.threaded import ThreadedLoop


class Loops:
    """In order, all of them visit the same points, so a run can change loops at any step."""

    def __init__(
        self, function: Function, search: AskTell, limits: Limits, options: Options, is_saved: bool
    ) -> None:
        self._function, self._search, self._limits = function, search, limits
        on_threads = options.has_own_workers and function.suits_threads(search.space)
        called = function.for_threads() if on_threads else function.of_point()
        tasks, self._pauses = on_tasks(called, function.batch), options.callback is not None
        self.workers = Pool(tasks, options.workers, options.timeout, on_threads=on_threads)
        self.scheduler = Scheduler(function, search, limits, options, self.workers)
        self._compiled = CompiledLoop(function, search, limits, options, self.scheduler, is_saved)
        needs_python = is_saved or self._pauses or search.method.has_own_generator
        self._is_threaded = on_threads and self._compiled.is_whole and not needs_python
        self._sharing: Sharing | None = None
        if options.has_own_workers:
            handover = COMPILED_HANDOVER if self._is_threaded else PYTHON_HANDOVER
            self._sharing = Sharing(search.record, handover, self.workers.identity)
        self._is_shared, self._seconds_each = options.has_pool, 0.0

    def step(self) -> bool:
        """True if the compiled loop, which journals nothing, has made slow evaluations."""
        scheduler, compiled, sharing = self.scheduler, self._compiled, self._sharing
        if sharing is not None and sharing.is_on != self._is_shared:
            self._is_shared, self._seconds_each = sharing.is_on, sharing.alone
            scheduler.move_to(self.workers if sharing.is_on else self._here)
            return False
        is_idle, busy, was_slow = scheduler.is_idle, 0.0, False
        if is_idle and not self._is_shared and compiled.is_usable:
            compiled.step()
            was_slow = compiled.was_slow
        elif is_idle and not (self._is_shared or self._function.batch):
            step_serially(self._function, self._search, self._limits, scheduler, self._pauses)
        elif is_idle and self._is_shared and self._is_threaded:
            busy = self._on_threads()
        else:
            before = scheduler.busy
            scheduler.step()
            busy = scheduler.busy - before
        if sharing is not None and not self.workers.deaths:
            sharing.review(busy)
        return was_slow

    @functools.cached_property
    def _here(self) -> Pool:
        return Pool(on_tasks(self._function.of_point(), self._function.batch))

    def _on_threads(self) -> float:
        nfev = self._search.record.nfev
        self.scheduler.idling.add(0.0, self.workers.size)
        seconds = self._threaded.step(self._seconds_each)
        self._seconds_each = seconds / max(self._search.record.nfev - nfev, 1)
        return seconds

    @functools.cached_property
    def _threaded(self) -> "ThreadedLoop":
        from driftswarm.running.threaded import ThreadedLoop

        search, scheduler, count = self._search, self.scheduler, self.workers.size or 1
        objectives = [self._function.compiled_for_thread(search.space) for _ in range(count)]
        overlaps = not scheduler.is_in_order
        loop = ThreadedLoop(objectives, search, self._limits, scheduler.answers.tolerated, overlaps)
        if self._sharing is not None:
            self._sharing.restart()  # Compiling is no cost of sharing.
        return loop
