"""`Optimizer`: ask and tell."""

import copy
import math
import operator
import os
import threading
import warnings
from time import perf_counter
from typing import Any, Self

import numpy as np

from driftswarm.checkpoints import file, snapshot
from driftswarm.checkpoints.spaces import space_from
from driftswarm.compiler.struct import Matrix
from driftswarm.constraints.feasibility import Feasibility
from driftswarm.engine.method import Method
from driftswarm.engine.random import Seed
from driftswarm.engine.repeats import NOWHERE
from driftswarm.engine.search import Best
from driftswarm.engine.sequencer import WHOLE_BATCH
from driftswarm.engine.settings import checked, naming_unknown_options
from driftswarm.engine.trial import Trial
from driftswarm.methods import DEFAULT_DYNAMIC, AnyMethod, as_method, method_class
from driftswarm.outcome import as_answers
from driftswarm.result import Result, result_of
from driftswarm.running.ask_tell import AskTell
from driftswarm.running.status_history import StatusHistory
from driftswarm.space import Bounds, Point, Space
from driftswarm.warm_start import as_warm_start

REPEATS_SKIPPED = 1000  # After so many in a row, `ask` gives a point that was tried before.
MOST_RULED_OUT = 10_000  # After so many infeasible points in a row, `ask` gives up.


class Optimizer:
    """A search whose loop is yours: `ask` for points, measure them, and `tell` the values.

    The other keywords are as for `minimize`. With `informed`, you promise to call `notify_change`
    at every change, and the method spends no evaluations on detecting them. Threads that share an
    optimizer take turns.
    """

    @naming_unknown_options
    def __init__(
        self,
        bounds: Bounds | None = None,
        method: AnyMethod = DEFAULT_DYNAMIC,
        *,
        maximize: bool = False,
        informed: bool = False,
        x0: Point | None = None,
        warm_start: Any = None,
        noisy: bool | None = None,
        constraints: Any = (),
        constraint_tolerance: float = 1e-8,
        repair: bool = True,
        rng: Seed = None,
    ) -> None:
        space, method = Space.around(bounds, x0), as_method(method)
        maximize = checked("maximize", maximize, bool)
        search = AskTell.started(
            space,
            method,
            as_warm_start(warm_start, space, maximize),
            feasibility=Feasibility.of(constraints, space, method, constraint_tolerance, repair),
            is_users_loop=True,
            rng=rng,
            maximize=maximize,
            informed=checked("informed", informed, bool),
            noisy=checked("noisy", noisy, bool | None),
            x0=None if x0 is None else space.vector(x0, "x0"),
        )
        self._adopt(search)

    def _adopt(self, search: AskTell) -> None:
        self._search, self._space, self._lock = search, search.space, threading.RLock()
        # These compile now, so that the user's loop never has to wait for them.
        self._hand_out, self._tell_values = search.hand_out, search.tell_values
        if not self._has_tickets:
            _ = search.hand_out_again
        self._statuses = None if self.status is None else StatusHistory(search)
        self._outbox = search.dispatcher.outbox
        self._answers, self._width = search.driver.answers, len(search.space.names)
        self._first_point, self._is_named = self._outbox[:1], search.space.is_named
        self._first_answer: Any = self._answers.data  # Quicker than the array, for one float.
        # A dict's names and values, and its row. Checking them again would be most of `tell`.
        self._last_asked: tuple[list[Any], Matrix] | None = None
        if search.feasibility is not None:
            search.feasibility.budget = WHOLE_BATCH  # Each `ask` has a limit of its own.

    def ask(self, count: int | None = None) -> Any:
        """So many points, or the rest of the batch: a 2-D array, or a list of dicts.

        A default method gives new points however many are out. A paper's method gives at most the
        rest of its batch, and when all of that is out, it gives the untold points again.
        """
        if count is not None and (type(count) is not int or not 0 < count <= WHOLE_BATCH):
            count = min(checked("count", count, int, 1), WHOLE_BATCH)
        with self._lock:
            found = self._hand_out(count or WHOLE_BATCH, True, True)
            if found == count == 1:
                points = self._first_point.copy()
            elif found == count or (found > 0 and count is None):
                points = self._outbox[:found].copy()
            else:
                points = self._ask_for_more(self._outbox[: max(found, 0)].copy(), count)
        if not self._is_named:
            return points
        named = self._space.points(points)
        if len(named) == 1:
            self._last_asked = [*named[0], *named[0].values()], points
        return named

    def _ask_for_more(self, points: Matrix, count: int | None) -> Matrix:
        search, dispatcher, has_tickets = self._search, self._search.dispatcher, self._has_tickets
        most_asked = dispatcher.in_flight.most_remembered
        wanted = checked("count", count, int, 1, most_asked) if count and has_tickets else 1
        parts, found, fruitless = [points], len(points), 0
        while found < wanted:
            is_spent = dispatcher.repeats.settled >= dispatcher.size or fruitless > REPEATS_SKIPPED
            most, batches = (
                count - found if count else WHOLE_BATCH,
                search.driver.batches,
            )
            parts.append(search.ask(most, True, skips_repeats=not is_spent))
            if not len(parts[-1]) and not has_tickets and batches == search.driver.batches:
                parts.append(search.ask_again(most))
            found += len(parts[-1])
            fruitless = 0 if len(parts[-1]) else fruitless + search.driver.batch.count
            if fruitless > MOST_RULED_OUT and found:
                break
            if fruitless > MOST_RULED_OUT:
                raise ValueError(
                    f"{fruitless:,} points in a row broke the constraints; can they be met?"
                )
        return np.concatenate(parts)

    @property
    def _has_tickets(self) -> bool:
        return self._search.search.has_tickets

    def tell(self, points: Any, values: Any, *, at: Any = None) -> None:
        """Give the values or `Outcome`s of any asked points, in any order. NaN gives a point up.

        `at` holds the points where the values were really measured, if those differ.
        """
        rows = self._rows(points, "points")
        with self._lock:
            count = len(rows)
            if type(values) is list and len(values) == count == 1 and isinstance(values[0], float):
                answers: Any = values
                self._first_answer[0], is_plain = values[0], True
            else:
                answers = as_answers(values, count, "values must have")
                if is_plain := not isinstance(answers, list) and count <= len(self._answers):
                    self._answers[:count] = answers
            if not (is_plain and at is None and self._tell_values(rows)):
                self._tell_each(
                    rows, answers if isinstance(answers, list) else answers.tolist(), at
                )
            if self._statuses is not None and perf_counter() >= self._statuses.due:
                self._statuses.sample()

    def _tell_each(self, rows: Matrix, answers: list[Any], at: Any) -> None:
        """Everything is checked first, so that an error changes nothing."""
        search, actual = self._search, rows if at is None else self._rows(at, "at")
        if at is not None and (len(actual) != len(rows) or not np.isfinite(actual).all()):
            raise ValueError(f"at must hold {len(rows)} finite points, one for each value")
        entries = search.match(rows)
        if at is None and NOWHERE in entries:
            k = entries.index(NOWHERE)
            raise ValueError(
                f"point {k}, {rows[k]}, was never asked, or was told before. Tell each point "
                "exactly as it was asked, with at= if it was measured elsewhere"
            )
        trials = [Trial.of(0, *pair, math.nan) for pair in zip(actual, answers, strict=True)]
        search.expect_constraints(max((len(trial.constraints) for trial in trials), default=0))
        for entry, trial in zip(entries, trials, strict=True):
            search.tell(entry, trial, is_moved=at is not None)

    def _rows(self, points: Any, what: str) -> Matrix:
        if self._is_named:
            points = [points] if hasattr(points, "keys") else points
            if self._last_asked and type(points) is list and len(points) == 1:
                (asked, row), point = self._last_asked, points[0]
                told = [*point, *point.values()] if type(point) is dict else []
                if len(told) == len(asked) and all(map(operator.is_, told, asked)):
                    return row
            points = [self._space.vector(point, what, inside=False) for point in points]
        rows, width = np.asarray(points, float, "C"), self._width
        if rows.ndim == 2 and rows.shape[1] == width:
            return rows
        if rows.shape not in ((width,), (0,)) and not (width == 1 and rows.ndim < 2):
            raise ValueError(f"{what} must have the shape (n, {width}), not {rows.shape}")
        return rows.reshape(-1, width)

    def notify_change(self) -> None:
        """The objective has changed. Answers to the points that are out will be ignored.

        A method that has no response of its own starts again from its best point.
        """
        with self._lock:
            self._search.notify_change()

    @property
    def best(self) -> Best | None:
        """`x`, `fun`, and `age` in evaluations; for a dynamic method, the best point now."""
        with self._lock:
            best = self._search.search.best()
        return best and best._replace(x=self._space.point(best.x))

    @property
    def result(self) -> Result:
        """All that `minimize` would return if it stopped now, with `fun_error` and `trials`."""
        with self._lock:
            return result_of(self._search.search, self._space, "running")

    @property
    def status(self) -> Any:
        """What an online tracker is doing, and the noise and drift that it sees; otherwise None."""
        with self._lock:
            return self._search.search.state.status(self._search.driver.codec)

    @property
    def nfev(self) -> int:
        """How many values were told, not counting those that were ignored."""
        return self._search.record.nfev

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write everything, the points that are out included, to a file, atomically.

        Only a file that an optimizer saved is replaced.
        """
        path = file.resolved(path)
        with self._lock, file.locked(path):
            if file.has_content(path) and "run" in file.read_header(path):
                raise file.CheckpointError(
                    f"{path} is a checkpoint of minimize, and is left as it is; name another file"
                )
            file.write(path, self._snapshot())

    def _snapshot(self) -> file.Checkpoint:
        stored = snapshot.take(self._search)
        if self._statuses is not None:
            self._statuses.export(*stored)
        return stored

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        bounds: Bounds | None = None,
        method: AnyMethod | None = None,
        *,
        constraints: Any = (),
        constraint_tolerance: float = 1e-8,
        repair: bool = True,
    ) -> Self:
        """Go on from a saved file.

        A file holds no code, so pass again what has any: `bounds` with choices among objects, a
        `method` of your own, and `constraints`.
        """
        stored = file.read(path := file.resolved(path))
        header = stored.header
        space = space_from(header["space"]) if bounds is None else Space(bounds)
        method = _stored_method(path, header) if method is None else as_method(method)
        feasibility = Feasibility.of(constraints, space, method, constraint_tolerance, repair)
        if header["constraints"] and feasibility is None:
            raise file.CheckpointError(f"{path} was saved with constraints; pass them to load")
        snapshot.check(path, stored, space, header["maximize"], method, feasibility)
        optimizer = cls.__new__(cls)
        optimizer.__setstate__((stored, space, method, feasibility))
        return optimizer

    def __getstate__(self) -> tuple[file.Checkpoint, Space, Method, Feasibility | None]:
        with self._lock:
            search = self._search
            return self._snapshot(), search.space, search.method, copy.copy(search.feasibility)

    def __setstate__(
        self, state: tuple[file.Checkpoint, Space, Method, Feasibility | None]
    ) -> None:
        search, is_exact = snapshot.resume(*state, is_users_loop=True)
        self._adopt(search)
        if self._statuses is not None:
            self._statuses.restore(*state[0])
        if not is_exact:
            warnings.warn("saved by another version: going on from its points", stacklevel=3)


def _stored_method(path: os.PathLike[str], header: dict[str, Any]) -> Method:
    if origin := header.get("class"):
        raise file.CheckpointError(f"{path} was saved with your own {origin}; pass it as method")
    kind = method_class(header["method"])
    known = header["parameters"].keys() & kind.__dataclass_fields__.keys()
    return kind(**{name: header["parameters"][name] for name in known})
