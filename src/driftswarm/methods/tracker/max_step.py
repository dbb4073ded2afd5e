"""The forms that `max_step` takes, and their checks."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from driftswarm.compiler.struct import Vector
from driftswarm.engine.box import Codec
from driftswarm.engine.method import Task
from driftswarm.engine.settings import checked, unknown

MaxStep = float | Sequence[float | None] | Mapping[Any, float | None] | None
INSIDE = 1.0 - 1e-9  # Of a limit is used, so that rounding cannot pass it.
ROUNDING = 1e-9  # A limit of three steps of 0.1 allows three.


def checked_max_step(given: Any) -> MaxStep:
    """In a list or dict, None or infinity is no limit."""
    if isinstance(given, Mapping):
        return {name: _checked_limit(name, limit) for name, limit in given.items()}
    if isinstance(given, list | tuple) or np.ndim(given) == 1:
        return tuple(_checked_limit(*each) for each in enumerate(given))
    fraction: float | None = checked("max_step", given, float | None)
    if fraction is not None and not 0.0 < fraction <= 1.0:
        raise ValueError(
            "max_step is a fraction of each variable's range, so it must be above 0 and at "
            f"most 1, not {fraction}; for limits in the variables' own units, give a list or dict"
        )
    return fraction


def _checked_limit(name: Any, given: Any) -> float | None:
    if given is None or (isinstance(given, float) and given == math.inf):
        return None
    limit: float = checked(f"max_step for variable {name!r}", given, float)
    if limit <= 0.0:
        raise ValueError(f"max_step for variable {name!r} must be above 0, not {given!r}")
    return limit


def own_limits(task: Task, max_step: MaxStep, levels: list[Vector]) -> Vector:
    """Each variable's own limit. One that would leave a whole variable stuck is refused."""
    codec, count = task.codec, len(task.codec.low)
    names = task.names or range(count)
    if isinstance(max_step, Mapping):
        by_text = {str(name): limit for name, limit in max_step.items()}  # As a file holds them.
        for name in by_text.keys() - map(str, names):
            raise ValueError("max_step: " + unknown("variable", name, map(str, names)))
        max_step = [by_text.get(str(name)) for name in names]
    given = max_step if isinstance(max_step, Sequence) else [None] * count
    if len(given) != count:
        raise ValueError(f"max_step has {len(given)} limits for {count} variables")
    limits = np.array([math.inf if limit is None else limit for limit in given])
    for i in np.flatnonzero(codec.is_whole & (codec.high > codec.low)).tolist():
        least = abs(np.diff(levels[i])).max(initial=0.0) or codec.step(i)
        if limits[i] * (1.0 + ROUNDING) < least:
            raise ValueError(
                f"max_step: variable {names[i]!r} moves in steps of {least:g}, so it could not "
                f"move within a limit of {limits[i]:g}"
            )
        cell = _widest_cell(codec, i)
        if isinstance(max_step, float) and not len(levels[i]) and cell > max_step * INSIDE:
            raise ValueError(
                f"max_step: one step of variable {names[i]!r} is {cell:.3g} of its range, so it "
                f"could not move within {max_step:g}; give a list or dict with each one's limit"
            )
    return limits


def _widest_cell(codec: Codec, i: int) -> float:
    return float((math.log1p(1 / codec.low[i]) if codec.is_log[i] else 1.0) / codec.span[i])
