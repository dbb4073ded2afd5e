"""An `Optimizer` that is kept in step with a study."""

import math
from collections.abc import Container
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from driftswarm.engine.merit import merit_of
from driftswarm.optimizer import Optimizer
from driftswarm.optuna.outcomes import Outcomes
from driftswarm.optuna.parameters import Distribution, Proportional, are_same
from driftswarm.optuna.space import InferredSpace, Point, Range
from driftswarm.outcome import Outcome
from driftswarm.space.variables import Integer, is_whole

# On real variables `adaptive` opens with BFGS, which learns only from its own probes. So short
# sittings and several processes would get nowhere. A whole variable that nothing reads makes it
# open with its Gaussian process, which learns from any trial.
UNREAD_VARIABLE = Integer(0, 10**6)
LEAST_SHARED = 3  # Trials of other samplers. Fewer are only a baseline.
MOST_SKIPPED = 10


class Proposal(NamedTuple):
    started: datetime | None  # When its trial did, which tells that from another study's.
    space: InferredSpace
    optimizer: Optimizer | None
    point: Point
    params: dict[str, Any]  # The values that the trial is offered.

    def covers(self, name: str, distribution: Distribution) -> bool:
        if name not in self.point or name not in self.space.variables:
            return False
        parameter = self.space.parameters[name]
        if isinstance(parameter, Proportional):
            return parameter.is_like(distribution)
        return are_same(parameter.distribution, distribution)

    def offer(self, name: str, distribution: Distribution) -> Any:
        self.params[name] = self.space.parameters[name].value(self.point[name], distribution)
        return self.params[name]

    def was_followed(self, trial: FrozenTrial) -> bool:
        """Fixed parameters take the place of those that were offered."""
        given, offered = trial.params.items(), self.params.items()
        return given <= offered or all(p in offered for p in given if p[0] in self.space.variables)


class Row(NamedTuple):
    point: Point
    outcome: Outcome
    holds: bool  # Otherwise the trial lay outside today's space, and this is the nearest point.

    def merit(self) -> float:
        return merit_of(self.outcome.value, self.outcome.violation)


class StudySearch:
    """When the space changes, a new optimizer is warm-started from the finished trials."""

    def __init__(self, identity: Any, sign: float, entropy: int) -> None:
        self.identity, self.entropy = identity, entropy
        self.outcomes = Outcomes(sign)
        self.ranges: dict[str, Range] = {}
        self.space = InferredSpace({}, [])
        self.is_outdated = False
        self.optimizer: Optimizer | None = None
        self.padding: Point = {}  # For the unread variable.
        self.known: dict[tuple[float, ...], tuple[Point, float | Outcome]] = {}  # If there is one.
        self.postponed: Point | None = None  # An enqueued trial took other values in its place.
        self.proposals: dict[int, Proposal] = {}  # By the numbers of trials that are not yet read.
        self.finished: dict[int, FrozenTrial] = {}
        self.first_unread = 0
        self.shared = 0

    def read(self, trials: list[FrozenTrial]) -> None:
        """Learn from those of the study's trials that have finished since the last call."""
        finished, news = self.finished, []
        for trial in trials[self.first_unread :]:
            if trial.number not in finished and trial.state.is_finished():
                self._observe(trial)
                finished[trial.number] = trial
                news.append(trial)
        while self.first_unread in finished:
            self.first_unread += 1
        if self.is_outdated:
            self.optimizer = None
            self.space = InferredSpace(self.ranges, list(finished.values()))
            self.is_outdated = False
        for trial in news:
            proposal = self.proposals.pop(trial.number, None)
            if self.optimizer is not None:
                self._tell(self.optimizer, trial, proposal)

    def _observe(self, trial: FrozenTrial) -> None:
        self.outcomes.observe(trial)
        proposal = self.proposals.get(trial.number)
        is_as_offered = (
            proposal and proposal.space is self.space and proposal.params == trial.params
        )
        if (
            not is_as_offered
            and trial.state == TrialState.COMPLETE
            and not self.space.predicts(trial)
        ):
            self.is_outdated = True
        for name, distribution in trial.distributions.items():
            if name not in self.ranges:
                self.is_outdated, self.ranges[name] = True, Range(distribution)
            if self.ranges[name].observe(distribution):
                self.is_outdated = True
        if proposal is None and trial.params and not _is_enqueued(trial):
            self.shared += 1
            self.is_outdated |= self.shared == LEAST_SHARED

    def _tell(self, optimizer: Optimizer, trial: FrozenTrial, proposal: Proposal | None) -> None:
        space, outcome = self.space, self.outcomes.of(trial)
        asked = proposal.point if proposal and proposal.optimizer is optimizer else None
        if proposal and asked and proposal.was_followed(trial):
            point = asked
            try:
                optimizer.tell(point, [outcome])
            except ValueError:  # Another process ran that very point, and finished first.
                optimizer.tell(point, [outcome], at=point)
        else:
            point = self.padding | space.point(trial, asked)
            if asked and _is_enqueued(trial) and self.postponed is None:
                self.postponed, asked = asked, None
            if not (trial.params and space.holds(trial)):
                if asked is None:
                    return
                point, outcome = asked, math.nan
            optimizer.tell(asked or point, [outcome], at=point)
        self._remember(point, outcome)

    def _remember(self, point: Point, outcome: float | Outcome) -> None:
        if self.padding:
            self.known[self._unpadded(point)] = point, outcome

    def _unpadded(self, point: Point) -> tuple[float, ...]:
        return tuple(point[name] for name in self.space.variables)

    def _ask(self, optimizer: Optimizer) -> Point:
        """A point that is new only in the unread variable needs no trial."""
        point: Point = optimizer.ask(1)[0]
        for _ in range(MOST_SKIPPED if self.padding else 0):
            twin, outcome = self.known.get(self._unpadded(point), (point, math.nan))
            if twin == point:
                break
            optimizer.tell(point, [outcome])
            point = optimizer.ask(1)[0]
        return point

    def propose(self, trial: FrozenTrial) -> Proposal:
        """Until some trial has a value, its point is empty."""
        space = self.space
        if self.optimizer is None and space.variables:
            self.postponed, self.known = None, {}
            self.optimizer = self._start(trial.number)
        if self.optimizer is None:
            point = {}
        elif self.postponed is None or _is_enqueued(trial):
            point = self._ask(self.optimizer)
        else:
            point, self.postponed = self.postponed, None
        proposal = Proposal(trial.datetime_start, space, self.optimizer, point, space.params(point))
        self.proposals[trial.number] = proposal
        return proposal

    def _start(self, number: int) -> Optimizer | None:
        if not (rows := self._rows()):
            return None
        variables, self.padding = dict(self.space.variables), {}
        if self.shared >= LEAST_SHARED and not any(map(is_whole, variables.values())):
            name = _free_name("unread", variables)
            variables[name], self.padding = UNREAD_VARIABLE, {name: UNREAD_VARIABLE.high // 2}
        column, best = _free_name("fun", variables), min(rows, key=Row.merit)
        for row in rows:
            if row.holds:
                self._remember(row.point | self.padding, row.outcome)
        optimizer = Optimizer(
            variables,
            "adaptive",
            warm_start=[row.point | self.padding | {column: row.outcome} for row in rows],
            rng=np.random.SeedSequence([self.entropy, number]),
        )
        if best.holds:  # A warm start measures its best row again, which needs no new trial.
            optimizer.tell(optimizer.ask(1), [best.outcome], at=best.point | self.padding)
        return optimizer

    def _rows(self) -> list[Row]:
        """Those that hold; but all of them if the best one's nearest point is still to be tried."""
        rows = []
        for trial in self.finished.values():
            if trial.params:
                answer = self.outcomes.of(trial)
                outcome = answer if isinstance(answer, Outcome) else Outcome(answer)
                rows.append(Row(self.space.point(trial), outcome, self.space.holds(trial)))
        held, best = [row for row in rows if row.holds], min(rows, key=Row.merit, default=None)
        if best is not None and any(row.point == best.point for row in held):
            rows = held
        return rows if any(row.merit() < math.inf for row in rows) else []


def _is_enqueued(trial: FrozenTrial) -> bool:
    return "fixed_params" in trial.system_attrs


def _free_name(name: str, taken: Container[str]) -> str:
    return _free_name(f"{name}_", taken) if name in taken else name
