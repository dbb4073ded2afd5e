"""Whether evaluations go to the workers, or are too cheap to share."""

import math
from time import perf_counter

from driftswarm.engine.record import Record
from driftswarm.engine.search import CHUNK_SECONDS

# Seconds. An evaluation that takes less is not worth handing over in compiled code, or in Python.
COMPILED_HANDOVER, PYTHON_HANDOVER = 3e-6, 3e-5
COSTLY = 2e-4  # From here on, handing over costs too little to give up the workers' isolation.
LEAST_TRIALS, LEAST_SECONDS = 500, 1e-3  # That are timed with workers, and without.
RETRY_AFTER = 40  # Times as long as the workers' last try, which other work may have slowed.
MOST_REMEMBERED = 1000

_cheap: dict[int, float] = {}  # By a function's identity, the time for a trial on workers.


class Sharing:
    """It compares the time for a trial in both places.

    A Python objective might crash, so it runs here only once workers have shown it to be cheap.
    """

    def __init__(self, record: Record, handover: float, identity: int | None) -> None:
        """`identity` is that of a function for processes. One for threads begins here."""
        self._record, self._handover, self._identity = record, handover, identity
        self.is_on = identity is not None and identity not in _cheap
        self.alone, self._shared = math.inf, _cheap.get(identity or 0, 0.0)
        self._retry_at = perf_counter() + RETRY_AFTER * max(
            LEAST_TRIALS * self._shared, CHUNK_SECONDS
        )
        self._is_starting = handover > COMPILED_HANDOVER  # The first timing has the start-up.
        self.restart()

    def restart(self) -> None:
        self._since, self._nfev, self._busy = perf_counter(), self._record.nfev, 0.0

    def review(self, busy: float) -> None:
        """`busy` is the time spent in the objective since the last review."""
        self._busy += busy
        trials, now = self._record.nfev - self._nfev, perf_counter()
        seconds = now - self._since
        if self.is_on and trials >= LEAST_TRIALS:
            if not self._is_starting:
                self._judge_workers(seconds / trials, self._busy / trials)
                self._retry_at = now + RETRY_AFTER * seconds
            self._is_starting = False
            self.restart()
        elif not self.is_on and trials > 0 and seconds >= LEAST_SECONDS:
            self.alone = seconds / trials
            is_worth_a_try = self.alone > min(self._shared, COSTLY) or now > self._retry_at
            self.is_on = self.alone > self._handover and is_worth_a_try
            self.restart()

    def _judge_workers(self, shared: float, busy: float) -> None:
        self._shared = shared
        self.is_on = busy > COSTLY or min(self.alone, busy) > max(shared, self._handover)
        if self._identity is not None:
            _cheap.pop(self._identity, None)
            if not self.is_on and len(_cheap) < MOST_REMEMBERED:
                _cheap[self._identity] = shared
