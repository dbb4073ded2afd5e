"""Telling the user, once, that `rng` keeps workers idle."""

import sys
from time import perf_counter

IDLE_SHARE, IDLE_SECONDS = 0.25, 0.05  # Of the time, and in all.


class Idling:
    def __init__(self, batch_size: int | None) -> None:
        """With None, there is nothing to tell."""
        self._batch_size, self._started, self._seconds = batch_size, perf_counter(), 0.0

    def add(self, seconds: float, workers: int | None) -> None:
        """Workers have waited so long for a batch to end."""
        if self._batch_size is None:
            return
        self._seconds += seconds
        is_long = self._seconds > max(IDLE_SHARE * (perf_counter() - self._started), IDLE_SECONDS)
        if is_long or (workers or 0) > self._batch_size:
            self._batch_size = None
            print(
                "driftswarm: workers are idle so that this rng always gives the same run; "
                "asynchronous=True (--asynchronous) keeps them busy.",
                file=sys.stderr,
            )
