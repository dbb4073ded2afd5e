"""How busy the workers were over one call of `minimize`, in a fixed amount of memory."""

import time
from collections.abc import Callable
from time import perf_counter
from typing import Any

from driftswarm.engine.trial import Trial

BINS, FIRST_WIDTH = 128, 1e-3  # The width, in seconds, doubles whenever the bins are full.


class Timeline:
    def __init__(self, workers: Callable[[], int | None]) -> None:
        """`workers` tells their number, which a cluster may change."""
        self._workers, self._most_workers = workers, 0
        self._date, self._started = time.time(), perf_counter()
        self._busy, self._width, self._bin = [0.0] * BINS, FIRST_WIDTH, -1
        self._seconds = self._longest = 0.0
        self.trials, self._has_ended = 0, False

    def add(self, trial: Trial) -> None:
        """Spread the trial's seconds over the bins that lead up to now."""
        now = self._seconds = perf_counter() - self._started
        self.trials += 1
        if (at := int(now / self._width)) != self._bin:
            at = self._enter_bin(now)
        left, room = trial.seconds, now - at * self._width
        if left > self._longest:
            self._longest = left
        while left > room and at > 0:
            self._busy[at] += room
            left, room, at = left - room, self._width, at - 1
        if left > 0:  # It is NaN if nothing timed it.
            self._busy[at] += left

    def _enter_bin(self, now: float) -> int:
        while int(now / self._width) >= BINS:
            pairs = zip(self._busy[::2], self._busy[1::2], strict=True)
            self._busy = [first + second for first, second in pairs] + [0.0] * (BINS // 2)
            self._width *= 2
        self._bin = int(now / self._width)
        self._most_workers = max(self._most_workers, self._workers() or 0)
        return self._bin

    def end(self) -> None:
        self._has_ended = True

    def export(self) -> dict[str, Any]:
        """As docs/checkpoints.md describes it."""
        return {
            "started": self._date,
            "seconds": self._seconds,
            "ended": self._has_ended,
            "workers": self._most_workers or None,
            "trials": self.trials,
            "longest": self._longest,
            "width": self._width,
            "busy": [round(seconds, 9) for seconds in self._busy[: self._bin + 1]],
        }
