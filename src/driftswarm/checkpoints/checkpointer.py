"""`checkpoint=`: resuming a run, and saving it as it goes."""

import contextlib
import secrets
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from driftswarm.checkpoints import file, journal, remeasure, snapshot
from driftswarm.constraints.feasibility import Feasibility
from driftswarm.engine.method import Method
from driftswarm.engine.trial import Trial
from driftswarm.running.ask_tell import AskTell
from driftswarm.running.limits import Limits
from driftswarm.running.scheduler import Scheduler
from driftswarm.running.timeline import Timeline
from driftswarm.space import Space

INTERVAL_SECONDS = 0.5
RUNNING_TO_SAVING = 30  # The least ratio of their times.
MOST_CALLS = 100  # Whose timelines are kept.


class Checkpointer:
    """The caller holds the file's lock."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._stored = file.read(path) if file.has_content(path) else None
        self._waiting: list[Trial] = []
        self._journaled: list[Trial] = []
        if self._stored is not None:
            if "run" not in self._stored.header:
                raise snapshot.refuse(path, "loop (an Optimizer's)")
            self._waiting, self._journaled = snapshot.unrecorded(path, self._stored)
        self._run = self._stored.header["run"] if self._stored else secrets.randbits(32)
        self._calls = self._stored.header.get("calls", []) if self._stored else []
        self._journal = journal.Journal(path, self._run)
        self._is_exact, self._due, self._covered = False, 0.0, 0

    @property
    def last_journaled(self) -> Trial | None:
        return self._journaled[-1] if self._journaled else None

    def resumed(
        self,
        space: Space,
        method: Method,
        feasibility: Feasibility | None,
        maximize: bool,
        limits: Limits,
        **options: Any,
    ) -> AskTell | None:
        if self._stored is None:
            return None
        snapshot.check(self._path, self._stored, space, maximize, method, feasibility)
        paid = self._stored.header["nfev"] + len(self._waiting) + len(self._journaled)
        options |= {"is_users_loop": False, "evaluations": max(limits.evaluations, paid)}
        search, self._is_exact = snapshot.resume(
            self._stored, space, method, feasibility, **options
        )
        return search

    def verify(self, search: AskTell, scheduler: Scheduler, limits: Limits) -> None:
        """Refuse to go on if the stored values are no longer those of these functions."""
        if self._stored is None:
            return
        trials = self._waiting + self._journaled
        changed = remeasure.what_changed(search, trials, scheduler.measure)
        # A method for problems that move can follow a change, if it has evaluations left.
        can_follow = search.method.dynamic and search.record.nfev + len(trials) < limits.evaluations
        if changed and not can_follow:
            raise snapshot.refuse(self._path, changed)
        will_recur = self._is_exact and self._stored.header["in_order"] and not changed
        scheduler.recover(trials, will_recur)
        if changed:
            search.notify_change()
            search.dispatcher.in_flight.compact(0)  # Their workers are gone.
        how = "" if self._is_exact else ", from the points that another version stored"
        nfev = search.record.nfev + len(scheduler.waiting())
        print(
            f"driftswarm: resuming {self._path} after {nfev:,} evaluations{how}.", file=sys.stderr
        )

    @contextlib.contextmanager
    def saving(self, search: AskTell, scheduler: Scheduler, timeline: Timeline) -> Iterator[None]:
        self._search, self._scheduler, self._timeline = search, scheduler, timeline
        self._save(patient=True)
        scheduler.listeners.append(self._append)
        try:
            yield
        finally:
            try:
                self._save(patient=True)
            except OSError as error:  # The result must still reach the caller.
                print(f"driftswarm: the last save failed: {error}", file=sys.stderr)
            self._journal.close()

    def _append(self, trial: Trial) -> None:
        self._journal.append(trial)
        self._covered = trial.number

    def tick(self, was_slow: bool) -> None:
        """`was_slow`: the compiled loop, which journals nothing, has made slow evaluations."""
        record = self._search.record
        if was_slow and record.nfev == self._covered + 1:
            self._append(self._search.trials.latest(record.sign))
        elif was_slow and record.nfev > self._covered:
            self._due = 0.0
        if time.perf_counter() >= self._due:
            with contextlib.suppress(OSError):  # The journal goes on, and so will this.
                self._save(patient=False)

    def _save(self, patient: bool) -> None:
        started, scheduler = time.perf_counter(), self._scheduler
        try:
            with scheduler.interrupts:
                header, arrays = snapshot.take(self._search)
                header |= {"run": self._run, "in_order": scheduler.is_in_order}
                calls = self._calls + [self._timeline.export()] * (self._timeline.trials > 0)
                header["calls"] = calls[-MOST_CALLS:]
                waiting = journal.encode(scheduler.waiting(), self._run)
                arrays["waiting"] = np.frombuffer(waiting, np.uint8)
                file.write(self._path, file.Checkpoint(header, arrays), patient)
                self._journal.clear()
                self._covered = header["nfev"]
        finally:
            ended = time.perf_counter()
            self._due = ended + max(INTERVAL_SECONDS, RUNNING_TO_SAVING * (ended - started))
