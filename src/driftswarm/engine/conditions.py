"""Variables that apply only while others have certain values."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.struct import Flags, Ints, Struct, Vector

ABSENT = 0.0  # What stands for a variable that does not apply, so that such points are equal.
MOST_CASES = 10_000  # That `count` tells apart.


class Condition(NamedTuple):
    """The child applies only if the parent does, and has one of these values."""

    child: int
    parent: int
    values: frozenset[float]


class Conditions(Struct):
    """A variable's own conditions come before any on it."""

    children: Ints
    parents: Ints
    values: Vector  # Those of condition c run from starts[c] to starts[c + 1].
    starts: Ints

    @classmethod
    def of(cls, conditions: Sequence[Condition]) -> "Conditions":
        return cls(
            children=np.array([each.child for each in conditions], np.int64),
            parents=np.array([each.parent for each in conditions], np.int64),
            values=np.array([value for each in conditions for value in sorted(each.values)], float),
            starts=np.cumsum([0, *(len(each.values) for each in conditions)]),
        )

    @kernel
    def apply(self, variables: Vector, is_absent: Flags) -> None:
        for child in self.children:
            is_absent[child] = False
        for c in range(len(self.children)):
            parent, is_met = self.parents[c], False
            for at in range(self.starts[c], self.starts[c + 1]):
                is_met |= self.values[at] == variables[parent]
            if is_absent[parent] or not is_met:
                variables[self.children[c]], is_absent[self.children[c]] = ABSENT, True

    def count(self, sizes: list[float]) -> float:
        """The different points of variables with so many values; too many if that is intricate."""
        rules: dict[int, list[tuple[int, set[float]]]] = {}
        for c, child in enumerate(self.children.tolist()):
            values = set(self.values[self.starts[c] : self.starts[c + 1]].tolist())
            rules.setdefault(int(self.parents[c]), []).append((child, values))
        children = self.children.tolist()
        order = [*sorted({*range(len(sizes))} - {*children}), *dict.fromkeys(children)]
        # The points so far, by the later variables that they rule out.
        cases: dict[frozenset[int], float] = {frozenset(): 1.0}
        for i in order:
            own = rules.get(i, [])
            named = {value for _, values in own for value in values}
            effects = collections.Counter(
                frozenset(child for child, values in own if value not in values) for value in named
            )
            everything = frozenset(child for child, _ in own)
            effects[everything] += int(sizes[i]) - len(named)
            before, cases = cases, collections.defaultdict(float)
            for absent, points in before.items():
                for effect, ways in ({everything: 1} if i in absent else +effects).items():
                    cases[absent - {i} | effect] += points * ways
                if len(cases) > MOST_CASES:
                    return float(np.prod(sizes, dtype=object))
        return sum(cases.values())


NO_CONDITIONS = Conditions.of([])
