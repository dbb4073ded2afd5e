"""An online tracker's settings, readings and status over its whole life, for the report."""

import time
from time import perf_counter
from typing import Any

import numpy as np

from driftswarm.compiler.struct import Arrays
from driftswarm.running.ask_tell import AskTell

# Asking for the status takes as long as a trial does, so a simulation is only sampled.
INTERVAL_SECONDS = 5e-4
MOST_ROWS, MOST_BYTES, LEAST_ROWS = 2000, 128_000, 16
COLUMNS = ("nfev", "time", "state", "noise", "fun")  # The variables follow.


class StatusHistory:
    """The latest rows are all kept, and the older are thinned evenly, sparing changes of state."""

    def __init__(self, search: AskTell) -> None:
        self._search, width = search, len(COLUMNS) + len(search.space.names)
        rows = max(min(MOST_ROWS, MOST_BYTES // (8 * width)), LEAST_ROWS)
        self._rows, self._count = np.empty((rows, width)), 0
        self._trials: dict[str, int] = {}  # In each state. A row has the state's place in here.
        self._nfev, self.due = search.record.nfev, 0.0

    def sample(self) -> None:
        search, nfev = self._search, self._search.record.nfev
        if nfev == self._nfev:
            return
        if self._count == len(self._rows):
            self._thin()
        status = search.search.state.status(search.driver.codec)
        self._trials[status.state] = self._trials.get(status.state, 0) + nfev - self._nfev
        trial, state = search.trials.latest(search.record.sign), [*self._trials].index(status.state)
        row = self._rows[self._count]
        row[: len(COLUMNS)] = nfev, time.time(), state, status.noise, trial.value
        row[len(COLUMNS) :] = trial.variables
        self._count, self._nfev = self._count + 1, nfev
        self.due = perf_counter() + INTERVAL_SECONDS

    def _thin(self) -> None:
        rows, latest = self._rows, len(self._rows) // 2
        numbers = rows[:-latest, 0]
        stretches = (numbers - numbers[0]) * (latest * 0.8) // (numbers[-1] - numbers[0])
        changes = 1 + np.flatnonzero(np.diff(rows[:-latest, COLUMNS.index("state")]))
        older = np.union1d(
            np.unique(stretches, return_index=True)[1], changes[::-1][: latest // 10]
        )
        kept = np.vstack([rows[older], rows[-latest:]])
        self._count = len(kept)
        rows[: self._count] = kept

    def export(self, header: dict[str, Any], arrays: Arrays) -> None:
        self.sample()
        header["states"], arrays["statuses"] = dict(self._trials), self._rows[: self._count].copy()

    def restore(self, header: dict[str, Any], arrays: Arrays) -> None:
        if "statuses" in arrays:
            rows = arrays["statuses"][-len(self._rows) :]
            self._rows[: len(rows)], self._count = rows, len(rows)
            self._trials = dict(header["states"])
