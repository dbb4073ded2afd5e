"""`when=`, checked against the other variables."""

import graphlib
import itertools
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from driftswarm.engine.conditions import Condition
from driftswarm.engine.settings import unknown
from driftswarm.space.variables import MAX_OPTIONS, Variable, is_whole, writer_of


def _values(given: Any, parent: Variable) -> frozenset[float]:
    """A list holds the values. So does a tuple, unless it is an option itself."""
    write = writer_of(parent, inside=True)
    options = getattr(parent, "options", ())
    is_option = isinstance(given, tuple) and any(type(o) is tuple and o == given for o in options)
    is_many = isinstance(given, list | tuple | range | Set | np.ndarray) and not is_option
    values = list(itertools.islice(given, MAX_OPTIONS + 1)) if is_many else [given]
    if not 1 <= len(values) <= MAX_OPTIONS:
        raise ValueError(f"it takes 1 to {MAX_OPTIONS:,} values")
    return frozenset(map(write, values))


def _own(
    child: int, when: Any, places: dict[Any, int], variables: list[Variable]
) -> list[Condition]:
    if not isinstance(when, Mapping):
        raise ValueError(f'when takes a dict such as {{"kernel": ["poly"]}}, not {when!r}')
    conditions = []
    for name, given in when.items():
        if name not in places:
            raise ValueError("when: " + unknown("variable", name, map(str, places)))
        parent = variables[places[name]]
        if not is_whole(parent):
            raise ValueError(f"when: {name!r} must be a Choice, an Integer, or have a step")
        try:
            conditions.append(Condition(child, places[name], _values(given, parent)))
        except ValueError as error:
            raise ValueError(f"when {name!r}: {error}") from None
    return sorted(conditions, key=lambda each: each.parent)


def conditions_of(names: list[Any], variables: list[Variable]) -> list[Condition]:
    """In an order in which a variable's own come before any on it."""
    places, own = {name: i for i, name in enumerate(names)}, {}
    for i, variable in enumerate(variables):
        try:
            own[i] = [] if variable.when is None else _own(i, variable.when, places, variables)
        except ValueError as error:
            raise ValueError(f"variable {names[i]!r}: {error}") from None
    parents = {child: [each.parent for each in conditions] for child, conditions in own.items()}
    try:
        order = list(graphlib.TopologicalSorter(parents).static_order())
    except graphlib.CycleError as error:
        circle = " on ".join(repr(names[i]) for i in reversed(error.args[1]))
        raise ValueError(f"when: variables depend on each other in a circle: {circle}") from None
    return [condition for i in order for condition in own[i]]
