"""Which points of a batch are out, and which row each answer belongs to."""

import collections
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftswarm.compiler.struct import Matrix

LATE_POINTS = 100_000
LATE_COORDINATES = 2_000_000


def _keys(points: Matrix) -> list[bytes]:
    return [point.tobytes() for point in points + 0.0]  # Adding 0 turns -0 into 0.


class Handouts:
    """Rows before `told` have their answer, and rows from `fresh` on were never handed out."""

    def __init__(self, trials: Matrix, size: int, told: int) -> None:
        self._trials = trials
        # Points whose answer is no longer wanted, oldest first, with how many are still to come.
        self._late: collections.OrderedDict[bytes, int] = collections.OrderedDict()
        self._room = max(2 * len(trials), min(LATE_POINTS, LATE_COORDINATES // trials.shape[1]))
        self._size, self.told, self.fresh = size, told, told
        self._answered: set[int] = set()  # Out of turn.
        self._extra: dict[int, int] = {}  # How many more times than once a row is out.
        self._index: dict[bytes, list[int]] = {}

    def begin(self, size: int) -> None:
        self._size, self.told, self.fresh = size, 0, 0
        if self._index or self._extra or self._answered:
            self._answered, self._extra, self._index = set(), {}, {}

    def _out(self) -> list[int]:
        return [row for row in range(self.told, self.fresh) if row not in self._answered]

    def hand_out(self, count: int | None) -> slice | list[int]:
        first, size = self.fresh, self._size
        if first < size:
            self.fresh = end = size if count is None or first + count > size else first + count
            return slice(first, end)
        rows = sorted(self._out(), key=lambda row: self._extra.get(row, 0))[:count]
        for row in rows:
            self._extra[row] = self._extra.get(row, 0) + 1
        return rows

    def are_next(self, points: Matrix) -> bool:
        """Whether these are simply the oldest points that are out, with nothing to sort out."""
        first, end, key = self.told, self.told + len(points), points.tobytes()
        if end > self.fresh or self._answered or self._extra:
            return False
        if self._late and any(map(self._late.get, [key] if end == first + 1 else _keys(points))):
            return False
        return key == self._trials[first:end].tobytes()

    def match(self, points: Matrix, may_be_new: bool) -> list[tuple[int, int]]:
        """Mark the points as told, and pair each wanted one's index with its row.

        With `may_be_new`, a point that was never asked takes the oldest waiting row.
        """
        if not self._index:
            for at, key in enumerate(_keys(self._trials[: self._size])):
                self._index.setdefault(key, []).append(at)
        # Changes go to these first, so that an error leaves everything as it was.
        late: dict[bytes, int] = {}
        extra: dict[int, int] = {}
        taken: dict[int, int] = {}
        for k, key in enumerate(_keys(points)):
            row = self._oldest(self._index.get(key, ()), self.fresh, taken)
            owed = late.get(key, self._late.get(key))
            if owed:
                late[key] = owed - 1
                if row is not None:  # The late answer may be lost, and this one the row's own.
                    extra[row] = extra.get(row, self._extra.get(row, 0)) - 1
            elif row is not None:
                taken[row] = k
                if (more := extra.get(row, self._extra.get(row, 0))) or row in self._extra:
                    late[key] = max(more, 0)
            elif owed is None:
                row = self._oldest(range(self.told, self._size), self._size, taken)
                if not may_be_new or row is None:
                    raise ValueError(
                        f"point {k}, {points[k]}, was never asked, or was told before. Tell each "
                        "point exactly as it was asked, with at= if it was measured elsewhere"
                    )
                taken[row] = k
        self._extra |= extra
        self._answered.update(taken)
        self.fresh = max(self.fresh, max(taken, default=-1) + 1)
        while self.told in self._answered:
            self._answered.remove(self.told)
            self.told += 1
        self._remember(late)
        return [(k, row) for row, k in taken.items()]

    def _oldest(self, rows: Any, end: int, taken: dict[int, int]) -> int | None:
        is_open = (r for r in rows if self.told <= r < end and r not in self._answered)
        return next((row for row in is_open if row not in taken), None)

    def _remember(self, late: dict[bytes, int]) -> None:
        for key, owed in late.items():
            self._late[key] = owed
            self._late.move_to_end(key)
        while len(self._late) > self._room:
            self._late.popitem(last=False)

    def withdraw(self) -> list[int]:
        """Stop waiting for the points that are out, and return the rows that have no answer."""
        out = self._out()
        for row, key in zip(out, _keys(self._trials[out]), strict=True):
            self._remember({key: self._late.get(key, 0) + max(1 + self._extra.get(row, 0), 0)})
        return out + list(range(self.fresh, self._size))

    def export(self) -> dict[str, NDArray[Any]]:
        return {
            "cursors": np.array([self.told, self.fresh]),
            "answered": np.array(sorted(self._answered), np.int64),
            "extra": np.array(list(self._extra.items()), np.int64),
            "late": np.frombuffer(b"".join(self._late)).reshape(-1, self._trials.shape[1]),
            "owed": np.array(list(self._late.values()), np.int64),
        }

    def restore(self, exported: dict[str, NDArray[Any]], points: Matrix, is_exact: bool) -> None:
        """Unless the batch is the same, answers to the stored `points` will be ignored."""
        self._remember(dict(zip(_keys(exported["late"]), exported["owed"].tolist(), strict=True)))
        if is_exact:
            self.told, self.fresh = exported["cursors"].tolist()
            self._answered = set(exported["answered"].tolist())
            self._extra = dict(exported["extra"].tolist())
        else:
            self._remember(dict.fromkeys(_keys(points), 0))
