"""Finding a point in the table of trials, so that it is not paid for twice."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Ints, Struct, Vector
from driftswarm.engine.merit import merit_of
from driftswarm.engine.trials import Trials

NOWHERE = -1
ATTEMPTS = 3  # A failure may be a passing one, so a point is tried so often before it counts.
AGREEMENT = 1e-6  # Of a warm start's best value with its new one, for the others to be believed.
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@inline
def bucket_of(variables: Vector, buckets: int) -> int:
    """A hash, below a power of two."""
    key = np.uint64(0)
    for i in range(len(variables)):
        word = np.float64(variables[i] + 0.0).view(np.uint64)  # Adding 0 turns -0 into 0.
        key += (word ^ (word >> np.uint64(29))) * (_MIXER * np.uint64(2 * i + 1) + np.uint64(i * i))
    key = (key ^ (key >> np.uint64(32))) * _MIXER
    return int(np.int64(key >> np.uint64(32))) & (buckets - 1)


@inline
def are_equal(one: Vector, other: Vector) -> bool:
    differences = 0
    for i in range(len(one)):
        differences += one[i] != other[i]
    return differences == 0


def is_coarse(reading: float) -> bool:
    """A count or a rounded reading can repeat by chance, even under noise."""
    return float(f"{reading:.6g}") == reading


class Repeats(Struct):
    """An index of the table's lasting rows."""

    unexported = ("trials", "slots", "attempts", "settled", "remembers")

    trials: Trials
    slots: Ints  # Open addressing: 1 + a point's latest row, or 0.
    attempts: Ints  # How many rows the point had, up to this one.
    remembers: bool  # The run's own trials are indexed.
    earlier: int  # The table begins with so many rows of a warm start, the best first.
    awaits_check: bool  # That best row has not been measured again yet,
    believes_earlier: bool = False  # or it has, and gave the same value.
    first_own: int = 0  # The run's trials before this row are out of date.
    settled: int = 0  # Points that will not be tried again.

    @classmethod
    def of(cls, trials: Trials, remembers: bool, earlier: int, size: float) -> "Repeats":
        """`size` is that of a discrete space, or else 0."""
        rows = trials.head if remembers else earlier
        return cls(
            trials=trials,
            slots=np.zeros(2 << int(min(rows, earlier + (size or rows))).bit_length(), np.int64),
            attempts=np.zeros(rows, np.int64),
            remembers=remembers,
            earlier=earlier,
            awaits_check=earlier > 0,
            first_own=earlier,
        )

    @kernel
    def slot(self, variables: Vector) -> int:
        """Where the point is, or else where it would go."""
        slots, rows = self.slots, self.trials.variables
        slot = bucket_of(variables, len(slots))
        while slots[slot] != 0 and not are_equal(rows[slots[slot] - 1], variables):
            slot = (slot + 1) & (len(slots) - 1)
        return slot

    @kernel
    def is_settled(self, row: int) -> bool:
        merit = merit_of(self.trials.values[row], self.trials.violations[row])
        return bool(merit < math.inf or self.attempts[row] >= ATTEMPTS)

    @kernel
    def find(self, variables: Vector, recent: int) -> int:
        """The point's row, unless it failed before trial number `recent` and may do better now."""
        row = int(self.slots[self.slot(variables)]) - 1
        if row != NOWHERE and (self.is_settled(row) or self.trials.numbers[row] >= recent):
            return row
        return NOWHERE

    @kernel
    def index(self, first: int, end: int) -> None:
        for row in range(first, end):
            slot = self.slot(self.trials.variables[row])
            before = self.slots[slot] - 1
            if before == NOWHERE or not self.is_settled(before):
                self.attempts[row] = 1 if before == NOWHERE else self.attempts[before] + 1
                self.slots[slot] = row + 1
                self.settled += self.is_settled(row)

    @inline
    def is_the_check(self, variables: Vector) -> bool:
        return self.awaits_check and are_equal(variables, self.trials.variables[0])

    @kernel
    def add(self, row: int) -> None:
        trials = self.trials
        if self.remembers and row < trials.head:
            self.index(row, row + 1)
        if self.is_the_check(trials.variables[row]):
            old = merit_of(trials.values[0], trials.violations[0])
            new = merit_of(trials.values[row], trials.violations[row])
            self.awaits_check, self.believes_earlier = False, abs(new - old) <= AGREEMENT * abs(old)
            self.index(1, self.earlier * self.believes_earlier)

    def rebuild(self) -> None:
        self.slots[:], self.settled = 0, 0
        if self.remembers:
            self.index(self.first_own, self.trials.lasting)
        if self.believes_earlier:
            self.index(1, self.earlier)

    def forget(self) -> None:
        self.awaits_check = self.believes_earlier = False
        self.first_own = self.trials.lasting
        self.rebuild()

    def unsettled(self) -> list[int]:
        """The rows of points that have only failed so far, and deserve another attempt."""
        rows = np.sort(self.slots[self.slots > 0] - 1)
        failed = rows[~np.isfinite(self.trials.values[rows] + self.trials.violations[rows])]
        return [row for row in failed.tolist() if not self.is_settled(row)]
