"""What a log or a checkpoint tells of its run."""

import dataclasses
import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftswarm.compiler.struct import Flags, Ints, Vector

Column = NDArray[Any]  # Floats with NaN for an empty cell, or objects with "" for one.


@dataclasses.dataclass
class Statuses:
    """An online tracker's, at some of its trials. Each column has a row for each of those."""

    nfev: Ints
    time: Vector
    state: Column
    noise: Vector
    fun: Vector
    variables: dict[str, Column]
    trials: dict[str, int]  # In each state, over the whole run.


@dataclasses.dataclass
class Recorded:
    """The columns have a row for each trial that the file holds, in the order of `nfev`."""

    nfev: Ints
    fun: Vector
    violation: Vector
    seconds: Vector
    errors: Column
    variables: dict[str, Column]
    extras: dict[str, Column]
    count: int  # Of all the run's trials,
    failures: int  # and of those that failed.
    remarks: list[str]  # What the reader should know of the file.
    axes: dict[str, list[Any] | None]  # As `log_meta.axes_of`. Empty if they are not known.
    calls: list[dict[str, Any]]  # The timeline of each call of `minimize`.
    maximize: bool | None
    method: str | None
    is_dynamic: bool
    is_online: bool
    is_noisy: bool
    history: tuple[Ints, Vector] | None = None  # Improvements, also in trials that are not held.
    estimate: tuple[float, float, dict[str, Column]] | None = None  # Its value, error and point.
    statuses: Statuses | None = None

    @functools.cached_property
    def has_failed(self) -> Flags:
        return has_failed(self.fun, self.violation)

    @functools.cached_property
    def is_feasible(self) -> Flags:
        return ~self.has_failed & (self.violation <= 0)

    @property
    def signs(self) -> list[float]:
        """What turns a value into a loss. Both are followed if the direction is not known."""
        return [1.0, -1.0] if self.maximize is None else [-1.0 if self.maximize else 1.0]

    def best_rows(self, sign: float, count: int) -> Ints:
        """Feasible trials by value, and then the others by violation."""
        feasible = np.flatnonzero(self.is_feasible)
        others = np.flatnonzero(~self.is_feasible & ~self.has_failed)
        ranked = [_least(feasible, sign * self.fun, count), _least(others, self.violation, count)]
        return np.concatenate(ranked)[:count]

    def improvements(self, sign: float) -> tuple[Ints, Vector]:
        nfev, fun = self.nfev[self.is_feasible], self.fun[self.is_feasible]
        if self.history is not None and not (self.is_noisy or self.is_dynamic):
            nfev, fun = np.r_[self.history[0], nfev], np.r_[self.history[1], fun]
            order = np.argsort(nfev, kind="stable")
            nfev, fun = nfev[order], fun[order]
        least = np.minimum.accumulate(sign * fun)
        is_better = least < np.r_[np.inf, least[:-1]]
        return nfev[is_better], fun[is_better]


def has_failed(fun: Vector, violation: Vector) -> Flags:
    return ~(np.isfinite(fun) & np.isfinite(violation))


def _least(rows: Ints, scores: Vector, count: int) -> Ints:
    if len(rows) > count:
        rows = rows[scores[rows] <= np.partition(scores[rows], count)[count]]
    return rows[np.argsort(scores[rows], kind="stable")[:count]]
