"""`Optimizer`: ask and tell."""

import os
import warnings
from pathlib import Path
from typing import Any, Self

import numpy as np

from driftswarm.checkpoints import archive, snapshot
from driftswarm.checkpoints.identity import space_from
from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.engine.method import Method
from driftswarm.engine.random import Seed
from driftswarm.engine.search import Best, Search
from driftswarm.engine.settings import checked
from driftswarm.handouts import Handouts
from driftswarm.methods import DEFAULT_DYNAMIC, as_method, method_class
from driftswarm.running.function import as_floats
from driftswarm.space import Bounds, Point, Space

_HANDOUTS = "handouts."


class Optimizer:
    """A search whose loop is yours: `ask` for points, measure them, and `tell` the values.

    `bounds`, `method`, `x0` and `rng` are as for `minimize`. With `informed`, you promise to call
    `notify_change` at every change, and the method spends no evaluations on detecting them.
    """

    def __init__(
        self,
        bounds: Bounds,
        method: str | Method = DEFAULT_DYNAMIC,
        *,
        maximize: bool = False,
        informed: bool = False,
        x0: Point | None = None,
        rng: Seed = None,
    ) -> None:
        space, method = Space(bounds), as_method(method)
        search = Search(
            method,
            space.codec(),
            rng=rng,
            maximize=checked("maximize", maximize, bool),
            informed=checked("informed", informed, bool),
            x0=None if x0 is None else space.vector(x0, "x0"),
        )
        self._adopt(space, method, search)

    def _adopt(self, space: Space, method: Method, search: Search) -> None:
        self._space, self._method, self._search = space, method, search
        self._driver, self._tell = search.driver, search.tell
        self._trials, self._answers = search.driver.trials, search.answers
        self._handouts = Handouts(self._trials, self._driver.publish(), self._driver.told)

    def ask(self, count: int | None = None) -> Any:
        """At most `count` points, or the rest of the batch: a 2-D array, or a list of dicts.

        When every point of the batch is out, the untold ones are handed out again.
        """
        if count is not None and (type(count) is not int or count < 1):
            count = checked("count", count, int, 1)
        points = self._trials[self._handouts.hand_out(count)]
        return self._space.points(points) if self._space.is_named else points.copy()

    def tell(self, points: Any, values: Any, *, at: Any = None) -> None:
        """Give the values of any asked points, in any order. NaN gives a point up.

        `at` holds the points where the values were really measured, if those differ.
        """
        handouts, rows = self._handouts, self._rows(points, "points")
        first, count = handouts.told, len(rows)
        if at is None and handouts.are_next(rows):
            if type(values) is list and len(values) == count == 1 and isinstance(values[0], float):
                self._answers[first] = values[0]
            else:
                self._driver.answers[first : first + count] = _values(values, count)
            handouts.told += count
            if size := self._tell(self._driver, first, count):
                handouts.begin(size)
            return
        answers, actual = _values(values, count), None if at is None else self._rows(at, "at")
        if actual is not None and (len(actual) != count or not np.isfinite(actual).all()):
            raise ValueError(f"at must hold {count} finite points, one for each value")
        size = 0
        for k, row in handouts.match(rows, may_be_new=at is not None):
            size = self._absorb(row, answers[k], None if actual is None else actual[k])
        if size:
            handouts.begin(size)

    def _absorb(self, row: int, answer: float, actual: Vector | None) -> int:
        state, record = self._search.state, self._search.record
        if actual is not None:
            state.batch.points[state.batch.first + row] = self._driver.codec.encode(actual)
        self._answers[row] = answer
        size = self._tell(self._driver, row, 1)
        if actual is not None and record.best_evaluation == state.evaluations:
            record.best_variables[:] = actual
        return size

    def _rows(self, points: Any, what: str) -> Matrix:
        space = self._space
        if space.is_named:
            points = [points] if hasattr(points, "keys") else points
            points = [space.vector(point, what, inside=False) for point in points]
        rows, width = np.asarray(points, float), len(space.names)
        if rows.ndim == 2 and rows.shape[1] == width:
            return rows
        if rows.shape not in ((width,), (0,)) and not (width == 1 and rows.ndim < 2):
            raise ValueError(f"{what} must have the shape (n, {width}), not {rows.shape}")
        return rows.reshape(-1, width)

    def notify_change(self) -> None:
        """The objective has changed. Answers to the points that are out will be ignored.

        A method that has no response of its own starts again from its best point.
        """
        search, driver, batch = self._search, self._driver, self._search.state.batch
        untold = self._handouts.withdraw()
        if search.method.responds or search.state.evaluations == 0:
            if driver.told:  # The told rows need not be the first ones.
                batch.values[batch.first + np.array(untold)] = np.inf
                driver.told = batch.count
            driver.x0_waits &= search.state.evaluations == 0
            driver.inform()
        else:
            search.restart()
        self._handouts.begin(driver.publish())

    @property
    def best(self) -> Best | None:
        """`x`, `fun`, and `age` in evaluations; for a dynamic method, the best point now."""
        best = self._search.best()
        return best and best._replace(x=self._space.point(best.x))

    @property
    def nfev(self) -> int:
        """How many values were told, not counting those that were ignored."""
        return self._search.nfev

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything, the points that are out included, to a file, atomically."""
        archive.write(Path(path).expanduser().resolve(), self.__getstate__()[0])

    @classmethod
    def load(cls, path: str | os.PathLike[str], bounds: Bounds | None = None) -> Self:
        """Go on from a saved file. `bounds` is needed only for choices among objects."""
        path = Path(path).expanduser()
        stored = archive.read(path)
        header = stored.header
        space = space_from(header["space"]) if bounds is None else Space(bounds)
        kind = method_class(header["method"])
        known = header["parameters"].keys() & kind.__dataclass_fields__.keys()
        method = kind(**{name: header["parameters"][name] for name in known})
        snapshot.check(path, stored, space, header["maximize"], method)
        if len(header.get("functions", [])) > 1:
            raise snapshot.refuse(path, "set of constraints")
        optimizer = cls.__new__(cls)
        optimizer.__setstate__((stored, space, method))
        return optimizer

    def __getstate__(self) -> tuple[archive.Archive, Space, Method]:
        stored = snapshot.take(self._search, self._space, self._method)
        stored.arrays.update(snapshot.prefixed(self._handouts.export(), _HANDOUTS))
        return stored, self._space, self._method

    def __setstate__(self, state: tuple[archive.Archive, Space, Method]) -> None:
        stored, space, method = state
        search, is_exact = snapshot.resume(stored, space, method)
        self._adopt(space, method, search)
        if handouts := snapshot.under(stored.arrays, _HANDOUTS):
            self._handouts.restore(handouts, stored.arrays["points"], is_exact)
        if not is_exact:
            warnings.warn("saved by another version: going on from its points", stacklevel=3)


def _values(values: Any, count: int) -> Vector:
    found = as_floats(values, "values must be")
    if found.size != count or found.shape[1:] not in ((), (1,)):
        raise ValueError(f"values must have the shape ({count},), not {found.shape}")
    return found.reshape(count)
