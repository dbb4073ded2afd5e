"""The trials that have been handed out and have no outcome yet, found by their points."""

from typing import Any

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Ints, Matrix, Struct, Vector
from driftswarm.engine.repeats import NOWHERE, bucket_of

MAX_IN_FLIGHT, MAX_COORDINATES = 100_000, 2_000_000  # Past these, the oldest are forgotten.
CLOSED, OPEN, WITHDRAWN = range(3)  # The outcome of a withdrawn trial is expected, and ignored.
_COLUMNS = ("variables", "points", "tickets", "rows", "batches", "times", "states")
_LINKS = ("links", "claims", "firsts", "lasts")


def _arrays(capacity: int, variables: int, dim: int) -> dict[str, Any]:
    arrays: dict[str, Any] = {name: np.zeros(capacity, np.int64) for name in _COLUMNS + _LINKS}
    arrays["firsts"] += NOWHERE
    return arrays | {
        "variables": np.zeros((capacity, variables)),
        "points": np.zeros((capacity, dim)),
    }


class InFlight(Struct):
    """Entries lie in the order of handing out. Each hash bucket links its own in that order."""

    resizable = _COLUMNS + _LINKS

    variables: Matrix
    points: Matrix  # In the box.
    tickets: Ints
    rows: Ints  # Each entry's place,
    batches: Ints  # and the number of the batch that it had it in.
    times: Ints  # The `nfev` when it was handed out.
    states: Ints
    links: Ints
    claims: Ints  # The last match that took the entry.
    firsts: Ints
    lasts: Ints
    end: int = 0
    count: int = 0  # Entries that are not closed.

    @classmethod
    def empty(cls, variables: int, dim: int) -> "InFlight":
        return cls(**_arrays(2, variables, dim))

    @inline
    def first_like(self, variables: Vector) -> int:
        """The oldest entry that may hold this point. `links` leads to the others."""
        return int(self.firsts[bucket_of(variables, len(self.firsts))])

    @kernel
    def add(
        self, variables: Vector, point: Vector, ticket: int, row: int, batch: int, time: int
    ) -> None:
        entry, bucket = self.end, bucket_of(variables, len(self.firsts))
        copy(self.variables[entry], variables)
        copy(self.points[entry], point)
        self.tickets[entry], self.rows[entry], self.batches[entry] = ticket, row, batch
        self.times[entry] = time
        self.states[entry], self.links[entry], self.claims[entry] = OPEN, NOWHERE, 0
        if self.firsts[bucket] == NOWHERE:
            self.firsts[bucket] = entry
        else:
            self.links[self.lasts[bucket]] = entry
        self.lasts[bucket], self.end, self.count = entry, entry + 1, self.count + 1

    @kernel
    def close(self, entry: int) -> None:
        bucket = bucket_of(self.variables[entry], len(self.firsts))
        before, at = NOWHERE, self.firsts[bucket]
        while at != entry:
            before, at = at, self.links[at]
        if before == NOWHERE:
            self.firsts[bucket] = self.links[entry]
        else:
            self.links[before] = self.links[entry]
        if self.lasts[bucket] == entry:
            self.lasts[bucket] = before
        self.states[entry], self.count = CLOSED, self.count - 1
        if self.count == 0:
            self.end = 0

    @kernel
    def compact(self, most: int) -> None:
        """Move the latest entries to the front, at most so many, and link them afresh."""
        end, dropped, self.end, self.count = self.end, self.count - most, 0, 0
        for bucket in range(len(self.firsts)):
            self.firsts[bucket] = NOWHERE
        for old in range(end):
            state = self.states[old]
            dropped -= state != CLOSED
            if state != CLOSED and dropped < 0:
                place = self.tickets[old], self.rows[old], self.batches[old], self.times[old]
                self.add(self.variables[old], self.points[old], *place)
                self.states[self.end - 1] = state

    @property
    def most_remembered(self) -> int:
        return min(MAX_IN_FLIGHT, MAX_COORDINATES // int(self.variables.shape[1]))

    def make_room(self, wanted: int) -> None:
        """For so many more entries. Two batches of that size are never forgotten."""
        most = max(2 * wanted, self.most_remembered)
        needed = 2 * min(self.count, most) + wanted + 64
        if needed > len(self.states):
            capacity, end = 1 << needed.bit_length(), self.end
            arrays = _arrays(capacity, self.variables.shape[1], self.points.shape[1])
            for name in _COLUMNS:
                arrays[name][:end] = getattr(self, name)[:end]
            grown = InFlight(**arrays, end=end, count=self.count)
            grown.compact(most)
            self.rebind(**arrays, end=grown.end, count=grown.count)
        else:
            self.compact(most)

    def with_state(self, state: int) -> Ints:
        return np.flatnonzero(self.states[: self.end] == state)
