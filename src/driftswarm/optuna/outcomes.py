"""Finished trials as outcomes to be minimised."""

import math

from optuna.trial import FrozenTrial, TrialState

from driftswarm.outcome import Outcome

UNSET_CONSTRAINT = -1.0  # Optuna counts a constraint that a trial did not set as met.
LARGEST_CONSTRAINT = 1e100  # Optuna ranks an infinite one, which would fail one of our trials.


class Outcomes:
    def __init__(self, sign: float) -> None:
        self.sign = sign
        self.constraint_names: dict[str, None] = {}
        self.best_value = math.inf  # Of the complete, feasible trials that reported their steps,
        self.best_curve: dict[int, float] = {}  # and that one's reports.
        # By parameters. A repeat that is pruned must not differ, or it would pass for noise.
        self.first_values: dict[str, float] = {}

    def observe(self, trial: FrozenTrial) -> None:
        if trial.system_attrs:
            self.constraint_names |= dict.fromkeys(trial.constraints)
        if trial.intermediate_values and math.isfinite(value := self._value(trial)):
            self.first_values.setdefault(repr(trial.params), value)
            is_feasible = all(each <= 0 for each in trial.constraints.values())
            if trial.state == TrialState.COMPLETE and is_feasible and value < self.best_value:
                self.best_value, self.best_curve = value, trial.intermediate_values

    def of(self, trial: FrozenTrial) -> float | Outcome:
        value, names = self._value(trial), self.constraint_names
        if not names or not math.isfinite(value):
            return value
        given = trial.constraints
        if trial.state == TrialState.PRUNED and not given:
            return math.nan
        constraints = [given.get(name, UNSET_CONSTRAINT) for name in names]
        limit = LARGEST_CONSTRAINT
        return Outcome(value, [min(max(each, -limit), limit) for each in constraints])

    def _value(self, trial: FrozenTrial) -> float:
        """A pruned trial ends as far behind the best one as it was from it at their last step."""
        if trial.state == TrialState.COMPLETE:
            return self.sign * float(trial.values[0])
        steps = trial.intermediate_values.keys() & self.best_curve.keys()
        if trial.state != TrialState.PRUNED or not steps:
            return math.nan
        step = max(steps)
        lag = abs(trial.intermediate_values[step] - self.best_curve[step])
        return self.first_values.get(repr(trial.params), self.best_value + lag)
