"""The one table of trials, which results, checkpoints, warm starts and repeats all read."""

import math
from collections.abc import Callable
from typing import Any, Final, NamedTuple

import numpy as np

from driftswarm.compiler.jit import inline, rarely
from driftswarm.compiler.struct import Ints, Matrix, Struct, Vector
from driftswarm.engine.merit import merit_of
from driftswarm.engine.record import Record
from driftswarm.engine.trial import Trial

MAX_TRIALS, MAX_BYTES = 100_000, 50_000_000
# A discrete space's points are worth more, since each that is kept is never paid for again.
MAX_DISCRETE_TRIALS, MAX_DISCRETE_BYTES = 2**20, 250_000_000
LATEST_TRIALS, LATEST_BYTES, LEAST_LATEST = 1000, 32_000, 10  # Few enough to stay in the cache.

Notes = dict[int, dict[str, Any]]  # A trial's error and its outcome's other keywords, by `nfev`.


class Table(NamedTuple):
    """Trials as plain columns, in the user's direction. A warm start's have `nfev` 0."""

    nfev: Ints
    x: Matrix
    fun: Vector
    violation: Vector
    seconds: Vector

    def at(self, rows: Any) -> "Table":
        return Table(*(column[rows] for column in self))

    def joined(self, trials: list[Trial]) -> "Table":
        rows = [(t.number, t.variables, t.value, t.violation, t.seconds) for t in trials]
        columns = zip(self, zip(*rows, strict=True), strict=False)
        return Table(*(np.concatenate(pair) for pair in columns)) if rows else self

    def best_first(self, sign: float) -> "Table":
        """Without the failures."""
        merits = np.array(list(map(merit_of, (sign * self.fun).tolist(), self.violation.tolist())))
        return self.at(np.argsort(merits, kind="stable")[: np.sum(merits < math.inf)])


def most_trials(variables: int, is_discrete: bool = False) -> int:
    if is_discrete:
        return min(MAX_DISCRETE_TRIALS, MAX_DISCRETE_BYTES // (8 * variables))
    return min(MAX_TRIALS, math.ceil(MAX_BYTES / (8 * variables)))


class Trials(Struct):
    """The rows before `head` are written once. The others are a ring of the latest trials."""

    is_kept: Final[bool]
    head: Final[int]
    numbers: Ints
    variables: Matrix
    values: Vector  # Minimised.
    violations: Vector
    seconds: Vector
    at: int = 0  # The next row.
    has_wrapped: bool = False
    deferred: int = 0  # Earlier rows get their points and numbers only from `write_points`.

    @classmethod
    def empty(cls, variables: int, head: int | None) -> "Trials":
        """With `head` None, it keeps nothing. Memory is touched only as it fills."""
        latest = max(min(LATEST_TRIALS, LATEST_BYTES // (8 * variables)), LEAST_LATEST)
        rows = 0 if head is None else head + latest
        trials = cls(
            is_kept=head is not None,
            head=head or 0,
            numbers=np.empty(rows, np.int64),
            variables=np.empty((rows, variables)),
            values=np.empty(rows),
            violations=np.zeros(rows),
            seconds=np.empty(rows),
        )
        vars(trials).update(notes={}, times=[])
        return trials

    @property
    def notes(self) -> Notes:
        notes: Notes = vars(self)["notes"]
        return notes

    @inline
    def commit(self, number: int, value: float) -> None:
        """Row `at` holds the point. Give it its value, and move on."""
        at = self.at
        self.values[at], self.at = value, at + 1
        if at >= self.deferred:
            self.numbers[at] = number
        if rarely(at + 1 == len(self.values)):
            self.at, self.has_wrapped = self.head, True

    def defer_points(self, replay: Callable[["Trials", Vector], None]) -> None:
        """Storing points slows the quickest runs by a third, and few callers ask for them.

        `replay` must run the same search on these values, and record it in that table.
        """
        self.deferred, vars(self)["replay"] = self.head, replay

    def write_points(self) -> None:
        if (replay := vars(self).get("replay")) is not None:
            count = self.lasting
            again = Trials.empty(self.variables.shape[1], count)
            replay(again, self.values[:count])
            self.variables[:count], self.numbers[:count] = (
                again.variables[:count],
                again.numbers[:count],
            )
            for rows, seconds in vars(self).pop("times"):
                self.seconds[rows] = seconds
            self.deferred = 0
            del vars(self)["replay"]

    @property
    def lasting(self) -> int:
        """How many rows before `head` are filled."""
        return self.head if self.has_wrapped else min(self.at, self.head)

    def annotate(self, record: Record, note: dict[str, Any] | None) -> None:
        """Attach a note to the next trial, and drop those of trials that are no longer held."""
        notes = self.notes
        if not note:
            if notes:  # One may be left from an outcome that was ignored.
                notes.pop(record.nfev + 1, None)
            return
        notes[record.nfev + 1] = note
        if self.has_wrapped and len(notes) > 2 * len(self.values):
            for number in notes.keys() - {*self.numbers.tolist(), record.best_evaluation}:
                if number <= record.nfev:
                    del notes[number]

    def share_time(self, first_row: int, after: int, seconds: float) -> None:
        """Each trial since number `after`, of which the first went to that row, took so long."""
        head = self.head
        if not self.deferred:
            self.seconds[first_row : self.lasting] = seconds
        elif first_row < head:  # Touching fresh memory would cost the quickest runs a twentieth.
            vars(self)["times"].append((slice(first_row, self.lasting), seconds))
        if self.has_wrapped or self.at > head:
            self.seconds[head:][self.numbers[head:] > after] = seconds

    def latest(self, sign: float) -> Trial:
        row = len(self.values) - 1 if self.has_wrapped and self.at == self.head else self.at - 1
        value, seconds = sign * float(self.values[row]), float(self.seconds[row])
        return Trial(int(self.numbers[row]), self.variables[row], value, seconds)

    def table(self, record: Record) -> Table:
        """A copy in the order of `nfev`, with the best trial even if the ring has passed it."""
        self.write_points()
        held = slice(len(self.values) if self.has_wrapped else self.at)
        columns = self.numbers, self.variables, self.values, self.violations, self.seconds
        table = Table(*columns).at(held)
        is_a_trial = record.best_evaluation and not record.is_noisy
        if is_a_trial and record.best_evaluation not in table.nfev:
            best = record.best_evaluation, record.best_variables, record.best_value
            table = table.joined([Trial(*best, violation=record.best_violation)])
        table = table.at(np.argsort(table.nfev, kind="stable"))
        return table._replace(fun=record.sign * table.fun)

    def fill(self, table: Table, sign: float) -> None:
        """Begin with these trials: the first and the latest of them, if they are too many."""
        rows, extra = np.arange(len(table.nfev)), len(table.nfev) - len(self.values)
        table = table.at(np.delete(rows, slice(self.head, self.head + max(extra, 0))))
        at = len(table.nfev)
        self.at, self.has_wrapped = (self.head, True) if extra >= 0 else (at, False)
        self.numbers[:at], self.variables[:at] = table.nfev, table.x
        self.values[:at], self.violations[:at] = sign * table.fun, table.violation
        self.seconds[:at] = table.seconds
