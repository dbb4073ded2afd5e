"""The space of a study, inferred from its finished trials, since an objective never declares it."""

import dataclasses
import itertools
from typing import Any, NamedTuple

from optuna.trial import FrozenTrial, TrialState

from driftswarm.optuna.parameters import (
    Distribution,
    Parameter,
    Proportional,
    are_same,
    parameter_of,
)
from driftswarm.space import Variable

Point = dict[str, Any]  # Each parameter's code.

QUICK_CHANGE = 5  # Trials. A range that changes again so soon is computed, and was not edited.
LEAST_CALM = 20  # Trials without a change before it counts as fixed again.


@dataclasses.dataclass
class Range:
    """What the trials so far say of one parameter's distribution."""

    distribution: Distribution
    is_moving: bool = False
    count: int = 0
    changed_at: int = -QUICK_CHANGE

    def observe(self, distribution: Distribution) -> bool:
        """True if the parameter must now be searched in another way."""
        self.count += 1
        was_moving, calm = self.is_moving, self.count - self.changed_at
        if are_same(distribution, self.distribution):
            self.is_moving &= calm < max(LEAST_CALM, self.changed_at)
            return was_moving and not self.is_moving
        self.distribution, self.changed_at = distribution, self.count
        self.is_moving |= calm <= QUICK_CHANGE
        return not was_moving


class Condition(NamedTuple):
    parent: str
    codes: list[Any]  # All but those with which the parameter was seen to be absent.


class InferredSpace:
    """A parameter that some complete trials lack has a condition, if one parent explains that.

    Otherwise it was added to the objective or removed, if its presence changed only once, or else
    it is irregular, and is searched as if it always applied.
    """

    def __init__(self, ranges: dict[str, Range], trials: list[FrozenTrial]) -> None:
        self.parameters: dict[str, Parameter] = {}
        self.conditions: dict[str, Condition] = {}
        self.added: set[str] = set()
        self.removed: set[str] = set()
        self.irregular: set[str] = set()
        complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
        for name, each in ranges.items():
            presence = [name in trial.params for trial in complete]
            if not all(presence):
                self._explain(name, presence, complete)
            if name not in self.removed:
                self.parameters[name] = parameter_of(each.distribution, each.is_moving)
        self.variables: dict[str, Variable] = {
            name: self._variable(name)
            for name, each in self.parameters.items()
            if isinstance(each, Proportional) or not each.distribution.single()
        }
        self.distributions = {  # Of those whose values can be chosen before a trial asks for them.
            name: self.parameters[name].distribution
            for name in self.variables
            if not isinstance(self.parameters[name], Proportional)
        }
        self._required = self.parameters.keys() - self.conditions.keys() - self.irregular
        self._middle = {name: self.parameters[name].middle for name in self.variables}

    def _explain(self, name: str, presence: list[bool], complete: list[FrozenTrial]) -> None:
        found = [self._condition(name, parent, complete) for parent in reversed(self.parameters)]
        if any(found):  # The parent with the fewest values is the least likely to fit by chance.
            self.conditions[name] = min(
                filter(None, found), key=lambda each: len(self.parameters[each.parent].codes)
            )
        elif len(list(itertools.groupby(presence))) != 2:
            self.irregular.add(name)
        else:
            (self.added if presence[-1] else self.removed).add(name)

    def _condition(self, name: str, parent: str, complete: list[FrozenTrial]) -> Condition | None:
        if len(codes := self.parameters[parent].codes) < 2:
            return None
        applies: dict[Any, bool] = {None: False}
        for trial in complete:
            is_present = name in trial.params
            if applies.setdefault(self._code(parent, trial), is_present) != is_present:
                return None
        possible = [code for code in codes if applies.get(code, True)]
        return Condition(parent, possible) if any(applies.values()) else None

    def _variable(self, name: str) -> Variable:
        when = dict([self.conditions[name]]) if name in self.conditions else None
        return dataclasses.replace(self.parameters[name].variable, when=when)

    def _code(self, name: str, trial: FrozenTrial) -> Any:
        """None if the trial has no value of the parameter's present kind."""
        parameter, given = self.parameters[name], trial.distributions.get(name)
        if given is None or not parameter.is_like(given):
            return None
        return parameter.code(trial.params[name], given)

    def params(self, point: Point) -> dict[str, Any]:
        return {
            name: self.parameters[name].value(point[name], distribution)
            for name, distribution in self.distributions.items()
            if name in point
        }

    def predicts(self, trial: FrozenTrial) -> bool:
        """Whether a complete trial has the parameters that this space expects of it."""
        names = trial.params.keys()
        return (names >= self._required and names.isdisjoint(self.removed)) and all(
            (self._code(parent, trial) in codes) == (name in names)
            for name, (parent, codes) in self.conditions.items()
        )

    def holds(self, trial: FrozenTrial) -> bool:
        """Whether the trial could be made again, so that its value is still worth knowing."""
        names = trial.params.keys()
        return (names >= self.added and names.isdisjoint(self.removed)) and all(
            self.parameters[name].holds(value, trial.distributions[name])
            for name, value in trial.params.items()
        )

    def point(self, trial: FrozenTrial, asked: Point | None = None) -> Point:
        """The nearest to the trial. What that lacks is as it was asked, or else in the middle."""
        codes = ((name, self._code(name, trial)) for name in self.variables)
        return self._middle | (asked or {}) | {name: c for name, c in codes if c is not None}
