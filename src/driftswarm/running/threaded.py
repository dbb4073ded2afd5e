"""The compiled loop on several threads, for a compiled objective with `workers=`."""

import math
import threading
import time
from collections.abc import Callable

import numpy as np

from driftswarm.compiler.struct import bound
from driftswarm.engine.jobs import FAILED, HALT, LOCK, SIGNALS, Jobs
from driftswarm.engine.objective import Objective
from driftswarm.engine.repeats import NOWHERE
from driftswarm.engine.search import CHUNK_SECONDS
from driftswarm.engine.trial import describe
from driftswarm.interrupts import Interrupts
from driftswarm.running.ask_tell import AskTell
from driftswarm.running.limits import Limits

MOST_QUEUED = 1024
TURNS_IN_A_STEP = 1000  # Of each thread. At a step's end they wait for the slowest.
NAPS_IN_A_TRIAL, SHORTEST_NAP, LONGEST_NAP = 50, 2e-5, 5e-3


class ThreadedLoop:
    """Each objective gets a thread. The calling one only keeps time, so it hears Ctrl-C."""

    def __init__(
        self,
        objectives: list[Objective],
        search: AskTell,
        limits: Limits,
        tolerated: Callable[[BaseException], BaseException],
        overlaps: bool,
    ) -> None:
        self._objectives, self._search, self._limits = objectives, search, limits
        self._tolerated, self._nap, self._interrupts = tolerated, SHORTEST_NAP, Interrupts()
        self._errors: dict[int, BaseException] = {}  # By slot.
        self._raised: list[BaseException] = []
        slots = max(min(len(search.driver.tickets), MOST_QUEUED), len(objectives))
        search.trials.write_points()
        search.dispatcher.in_flight.make_room(slots)
        self._callbacks = nap, annotate = self._take_nap, self._annotate
        self._jobs = Jobs(
            dispatcher=search.dispatcher,
            overlaps=overlaps,
            signals=np.zeros(len(SIGNALS), np.int64),
            points=np.zeros((slots, len(search.driver.scratch))),
            values=np.zeros(slots),
            fates=np.zeros(slots, np.int64),
            held=np.full(len(objectives), NOWHERE),
            nap_at=id(nap),
            annotate_at=id(annotate),
        )
        self._work = bound(Jobs.work, self._jobs, Objective, int, float, int)

    def step(self, seconds_each: float) -> float:
        """Go on for a while. Return the threads' seconds, given those that a trial last took."""
        search, jobs, started = self._search, self._jobs, time.perf_counter()
        row, nfev = search.trials.at, search.record.nfev
        self._nap = min(max(seconds_each / NAPS_IN_A_TRIAL, SHORTEST_NAP), LONGEST_NAP)
        search.driver.until = self._limits.evaluations
        jobs.is_closing = jobs.is_over = False
        jobs.handed = jobs.taken = jobs.settled = 0
        ended = [threading.Event() for _ in self._objectives]
        running = []
        try:
            with self._interrupts.installed(), self._interrupts:
                for thread, event in enumerate(ended):
                    threading.Thread(target=self._run, args=(thread, event), daemon=True).start()
                    running.append(event)
            self._wait(running, started + max(TURNS_IN_A_STEP * seconds_each, CHUNK_SECONDS))
        finally:
            jobs.signals[HALT] = 1
            for event in running:
                while not event.wait(CHUNK_SECONDS):
                    pass
            if not jobs.overlaps and jobs.settled < jobs.taken:
                jobs.settle_in_order(True)
            jobs.signals[HALT], search.driver.ticketed.measurement.is_fresh = 0, True
            seconds = (time.perf_counter() - started) * len(running)
            search.trials.share_time(row, nfev, seconds / max(search.record.nfev - nfev, 1))
        if self._raised:
            raise self._raised[0]
        return seconds

    def _wait(self, running: list[threading.Event], end: float) -> None:
        for event in running:
            while not event.is_set() and (now := time.perf_counter()) < self._limits.deadline:
                self._jobs.is_closing = now >= end
                event.wait(min(CHUNK_SECONDS, self._limits.deadline - now))

    def _run(self, thread: int, ended: threading.Event) -> None:
        jobs = self._jobs
        try:
            while True:
                try:
                    self._work(self._objectives[thread], thread, math.nan, FAILED)
                    return
                except BaseException as error:
                    if (slot := int(jobs.held[thread])) == NOWHERE:
                        jobs.signals[HALT], jobs.signals[LOCK] = 1, 0
                        raise
                    self._errors[slot] = self._tolerated(error)
        except BaseException as error:
            self._raised.append(error)
            jobs.signals[HALT] = 1
        finally:
            ended.set()

    def _take_nap(self) -> float:
        time.sleep(self._nap)
        return 0.0

    def _annotate(self) -> float:
        error = self._errors.pop(self._jobs.settling)
        self._search.trials.annotate(self._search.record, {"error": describe(error)})
        return 0.0
