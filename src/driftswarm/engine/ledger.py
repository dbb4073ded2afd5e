"""What stands between the driver and an objective whose calls must be spared."""

import math

import numpy as np

from driftswarm.compiler.jit import address_of, allocating_kernel, call, inline, kernel
from driftswarm.compiler.lanes import padded
from driftswarm.compiler.struct import Ints, Struct, Vector, Words, numba_type
from driftswarm.engine.driver import Driver
from driftswarm.engine.objective import Objective

MEMO_POINTS = 2**20
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Memo(Struct):
    """The answers at the points of a discrete space, by a 64-bit hash of each."""

    keys: Words
    answers: Vector
    slots: Ints  # Open addressing: 1 + an entry's number, or 0.
    size: float  # Of the space.
    count: int = 0

    @classmethod
    def empty(cls, size: float, rows: int) -> "Memo":
        entries = int(min(size, MEMO_POINTS + rows))
        slots = np.zeros(2 << entries.bit_length(), np.int64)
        return cls(
            keys=np.zeros(entries, np.uint64), answers=np.zeros(entries), slots=slots, size=size
        )

    @inline
    def key(self, variables: Vector) -> np.uint64:
        key = np.uint64(0)
        for i in range(len(variables)):
            key ^= np.float64(variables[i]).view(np.uint64)
            for _ in range(2):
                key = (key ^ (key >> np.uint64(32))) * _MIXER + np.uint64(1)
        return key

    @inline
    def slot(self, key: np.uint64) -> int:
        """Where the key is, or else where it would go."""
        slot = int(np.int64(key >> np.uint64(32))) & (len(self.slots) - 1)
        while self.slots[slot] != 0 and self.keys[self.slots[slot] - 1] != key:
            slot = (slot + 1) & (len(self.slots) - 1)
        return slot

    @inline
    def add(self, key: np.uint64, answer: float) -> None:
        self.keys[self.count], self.answers[self.count] = key, answer
        self.count += 1
        self.slots[self.slot(key)] = self.count

    @kernel
    def keep(self, count: int) -> None:
        """Hold only the first `count` entries."""
        for slot in range(len(self.slots)):
            self.slots[slot] = 0
        self.count = 0
        for entry in range(count):
            self.add(self.keys[entry], self.answers[entry])


class Ledger(Objective):
    """Repeated and infeasible points are answered without a call, and cost nothing."""

    driver: Driver
    memo: Memo  # Of size 0 unless the space is discrete.
    compiled: Objective
    keys: Words  # Of the rows that `look_up` did not know; 0 for the others.
    patience: int  # The search ends when this many points in a row cost nothing.
    streak: int = 0
    is_answered: bool = True  # Python has left the values in `driver.answers`.

    @classmethod
    def on(cls, driver: Driver, size: float, patience: int, compiled: Objective | None) -> "Ledger":
        rows, is_needed = len(driver.answers), size > 0 or driver.record.feasible_below < math.inf
        compiled = compiled or Objective(evaluate_at=0, variables=padded(len(driver.x0)))
        evaluate = cls.evaluate if is_needed else cls.answer
        return cls(
            evaluate_at=address_of(evaluate, numba_type(cls)),
            variables=compiled.variables,
            driver=driver,
            memo=Memo.empty(size, rows),
            compiled=compiled,
            keys=np.zeros(rows, np.uint64),
            patience=patience,
        )

    @kernel
    def answer(self) -> float:
        return float(self.driver.answers[self.driver.told])

    @allocating_kernel  # It may carry the objective's exception.
    def evaluate(self) -> float:
        driver, memo, record = self.driver, self.memo, self.driver.record
        key = memo.key(self.variables)
        entry = memo.slots[memo.slot(key)]
        if entry != 0:
            answer, is_unpaid = memo.answers[entry - 1], True
            record.failures -= not math.isfinite(answer)  # The driver is about to count it again.
        else:
            answer = driver.answers[driver.told]
            if not self.is_answered:
                answer = call(self.compiled.evaluate_at, self.compiled)
            is_unpaid = record.feasible_below <= record.sign * answer < math.inf
            if memo.size > 0:
                memo.add(key, answer)
                driver.state.converged |= memo.count == memo.size
        record.unpaid += is_unpaid
        self.streak = self.streak + 1 if is_unpaid else 0
        if driver.told == driver.state.batch.count - 1:
            driver.state.converged |= self.streak >= self.patience
            if memo.count > MEMO_POINTS:
                memo.keep(0)
        return float(answer)

    @kernel
    def look_up(self) -> None:
        for row in range(self.driver.told, self.driver.state.batch.count):
            key = self.memo.key(self.driver.trials[row])
            self.keys[row] = 0 if self.memo.slots[self.memo.slot(key)] else key | np.uint64(1)

    def new_rows(self) -> list[int]:
        """The waiting rows, without those whose points came before."""
        first, end = self.driver.told, self.driver.state.batch.count
        if self.memo.size == 0:
            return list(range(first, end))
        self.look_up()
        rows: dict[int, int] = {}
        for row, key in enumerate(self.keys[first:end].tolist(), first):
            if key:
                rows.setdefault(key, row)
        return list(rows.values())
