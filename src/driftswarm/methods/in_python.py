"""A user's own method, written in Python, behind the contract of a batch method."""

import functools
import json
import math
from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np

from driftswarm.compiler.callbacks import call_python
from driftswarm.compiler.jit import kernel
from driftswarm.compiler.struct import Address, Arrays, Matrix, Vector
from driftswarm.engine.box import Codec
from driftswarm.engine.method import BatchState, Method, State, Task
from driftswarm.engine.trials import MAX_BYTES

LEAST_ROWS = 256  # A larger `ask` than the batch holds goes out in parts.
_CHANGE, _CUT_SHORT = -1, -2  # In the record of events, beside the sizes of batches.


class InPython(Method):
    """`factory(bounds, maximize, rng)` gives an object with `ask()` and `tell(points, values)`."""

    responds = has_own_generator = True

    factory: Callable[..., Any]

    @property
    def name(self) -> str:  # type: ignore[override]
        factory = getattr(self.factory, "func", self.factory)  # That of a `functools.partial`.
        return str(getattr(factory, "__name__", type(factory).__name__))

    def origin(self) -> str:
        return self.name

    def stated_parameters(self) -> dict[str, Any]:
        return {}

    def searched(self, codec: Codec) -> Codec:
        return codec.lossless()

    def start(self, task: Task) -> State:
        adapter = _Adapter(self, task)
        rows = max(len(adapter.asked), min(LEAST_ROWS, 1 + MAX_BYTES // (80 * task.box.dim)))
        calls = functools.partial(adapter.advance), functools.partial(adapter.react)
        state = PythonState(**task.fields(rows), advance_at=id(calls[0]), react_at=id(calls[1]))
        vars(state).update(adapter=adapter, kept_alive=calls)
        adapter.state = state
        return state


class PythonState(BatchState):
    """A file holds no objects, so the method is restored by telling a new one all over again."""

    advance_at: Address
    react_at: Address

    @kernel
    def advance(self) -> None:
        call_python(self.advance_at)

    @kernel
    def react(self) -> None:
        call_python(self.react_at)

    def export(self) -> Arrays:
        return super().export() | cast(_Adapter, vars(self)["adapter"]).export()

    def restore(self, exported: Mapping[str, Any]) -> None:
        cast(_Adapter, vars(self)["adapter"]).replay(exported)
        super().restore(exported)


class _Adapter:
    """The method sees each variable on the scale that is searched: a log variable's logarithm."""

    state: PythonState

    def __init__(self, method: InPython, task: Task) -> None:
        self._method, self._codec, self._box = method, task.codec, task.box
        self._sign = -1.0 if task.maximize else 1.0
        self._generator = np.random.default_rng(task.seed)
        self._seed = json.dumps(self._generator.bit_generator.state, default=np.ndarray.tolist)
        self._begin()

    def _begin(self) -> None:
        self._events: list[int] | None = []
        self._told: list[Matrix] = []
        self._told_bytes = self._evaluations = 0
        self._create()
        self._ask()

    def _create(self) -> None:
        bounds = self._scaled(np.array([self._box.low, self._box.high])).T.tolist()
        self._own = self._method.factory(list(map(tuple, bounds)), self._sign < 0, self._generator)
        if not hasattr(self._own, "ask") or not hasattr(self._own, "tell"):
            raise TypeError(f"{self._method.name} must give an object with ask and tell methods")

    def _scaled(self, points: Matrix) -> Matrix:
        codec = self._codec
        scaled = np.tile(codec.low, (len(points), 1))
        scaled[:, codec.free] = points * codec.span[codec.free]
        return scaled

    def _ask(self) -> None:
        codec, box, name = self._codec, self._box, self._method.name
        asked = self._own.ask()
        if len(asked) == 0:
            raise ValueError(f"{name}.ask() gave no points")
        points = np.array(asked, float)
        if points.shape[1:] != codec.low.shape or np.isnan(points).any():
            raise ValueError(f"{name}.ask() must give points of {len(codec.low)} numbers each")
        self._points = np.clip((points / codec.span)[:, codec.free], box.low, box.high)
        self.asked, self._values = asked, np.zeros(0)
        self._moved: dict[int, Vector] = {}

    def advance(self) -> float:
        batch, evaluations = self.state.batch, self.state.evaluations
        is_cut_short = evaluations - self._evaluations < batch.count
        if evaluations > self._evaluations:
            self._take(batch.points[: batch.count], batch.values[: batch.count], is_cut_short)
            self._evaluations = evaluations
        if not is_cut_short:
            self._offer()
        return 0.0

    def react(self) -> float:
        self._note(_CHANGE)
        if len(self._values):
            self._tell()
        if hasattr(self._own, "notify_change"):
            self._own.notify_change()
        else:
            self._create()
        self._ask()
        self._offer()
        return 0.0

    def _take(self, points: Matrix, merits: Vector, is_cut_short: bool) -> None:
        """A row that the driver moved, as to x0 or onto constraints, is told where it was."""
        if is_cut_short:
            self._note(_CUT_SHORT)
        self._note(len(merits), np.column_stack([points, merits]))
        first = len(self._values)
        for row in np.flatnonzero((points != self._points[first : first + len(points)]).any(1)):
            self._moved[first + int(row)] = self._scaled(points[row][None])[0]
        answered = len(np.trim_zeros(merits < math.inf, "b")) if is_cut_short else len(merits)
        self._values = np.append(self._values, self._sign * merits[:answered])

    def _tell(self) -> None:
        points = self.asked[: len(self._values)]
        if self._moved:
            points = np.array([self._moved.get(k, each) for k, each in enumerate(points)], float)
        self._own.tell(points, self._values)

    def _offer(self) -> None:
        if len(self._values) == len(self._points):
            self._tell()
            self._ask()
        batch = self.state.batch
        points = self._points[len(self._values) :][: len(batch.values) - 1]
        batch.points[: len(points)] = points
        batch.ask(0, len(points))

    def _note(self, event: int, told: Matrix | None = None) -> None:
        self._told_bytes += 0 if told is None else told.nbytes
        if self._events is None or self._told_bytes > MAX_BYTES:
            self._events, self._told = None, []
            return
        self._events.append(event)
        self._told += [] if told is None else [told]

    def export(self) -> Arrays:
        if self._events is None:
            return {}
        told = np.vstack([np.zeros((0, self._box.dim + 1)), *self._told])
        arrays = {"seed": np.array(self._seed.encode()), "events": np.array(self._events, np.int64)}
        return arrays | {"told": told, "offered": self._points, "seen": np.array(self._evaluations)}

    def replay(self, exported: Mapping[str, Any]) -> None:
        if "events" not in exported:
            raise ValueError("the method was told too much to be told again")
        self._seed = exported["seed"].item().decode()
        seed = json.loads(self._seed)
        self._generator = np.random.Generator(getattr(np.random, seed["bit_generator"])())
        self._generator.bit_generator.state = seed
        self._begin()
        at, is_cut_short = 0, False
        for event in exported["events"].tolist():
            if event == _CHANGE:
                self.react()
            elif event >= 0:
                rows, at = exported["told"][at : at + event], at + event
                self._take(rows[:, :-1], rows[:, -1], is_cut_short)
                if not is_cut_short:
                    self._offer()
            is_cut_short = event == _CUT_SHORT
        self._evaluations = int(exported["seen"])
        if not np.array_equal(self._points, exported["offered"]):
            raise ValueError("the method does not ask for the same points again")
