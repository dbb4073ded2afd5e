"""The noisy search's rare decisions: when to fit, what to read again, and who gets the trials.

They come at counts that grow geometrically, so they can be made in Python.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from driftswarm.compiler.struct import Vector
from driftswarm.engine.estimate import closing_readings
from driftswarm.engine.merit import PLAIN_BELOW
from driftswarm.methods.adaptive.noise.delegate import UNKNOWN
from driftswarm.methods.adaptive.noise.readings import (
    BEATEN,
    CHALLENGING,
    INFEASIBLE,
    OPEN,
    PUBLISHED,
    RECOMMENDED,
)
from driftswarm.parts.algebra import FINEST, TINY

if TYPE_CHECKING:
    from driftswarm.methods.adaptive.noise.search import NoisySearch

# The evaluations grow by these shares between two reviews: as a rule; while fits pay well or
# options are being compared; and once a fit can no longer hold most of the run.
REVIEW_GROWTH, QUICK_GROWTH, LATE_GROWTH, LEAST_WAIT = 0.25, 0.1, 0.6, 4.0
EARLY_FIT = 0.8  # Of that wait, so that a review that comes a little early does not skip its fit.
# They grow by these factors between two estimates, if the run's end is known and if it is not.
KNOWN_END_GROWTH, OPEN_END_GROWTH = 2.0, 1.4
INTERIM_READINGS, LEAST_READINGS = 0.4, 4  # The first is over the root of the evaluations so far.
EARLY_SPACING = 12  # Evaluations for each reading, until they come to that least number.
WIDTH, GUIDED_WIDTH = 0.18, 0.1  # Of the strategy's start: anywhere, and at a good point.
SETTLED_AFTER = 30  # Evaluations, after which the exact search's best is such a point.
# Alone, the exact search has stalled if it gains less than so many times the noise while the
# evaluations grow by that factor, and by so many for each variable.
CLEAR_GAIN, STALL_GROWTH, SLIGHT_STALL, MIXED_STALL = 10.0, 1.5, 10, 2
AT_FLOOR = 1.0  # The strategy's excess, from which more of its trials gain less than the noise.
# The exact search's share then, by the noise over the values' spread. Polishing can gain about the
# noise, and another valley about the spread.
EXPLORING_SHARES = ((1e-4, 0.7), (0.05, 0.3), (math.inf, 0.1))
SLIGHT_SHARE = 0.4  # Its share before, under slight noise.
SPENT_SHARE = 0.9  # It is never all in a discrete space, where it may have no new points left.
RACE_SHARE, RACE_READINGS, FEW_POINTS = 0.7, 3, 32  # A race needs so many readings for each point.
PATIENCE, LONGEST = 1000, 100_000  # Evaluations for each variable.


class Planner:
    """All that it must remember is in the `Plan`, which checkpoints hold."""

    def __init__(self, search: "NoisySearch") -> None:
        self.search, self.plan, self.estimate = search, search.plan, search.noisy_best
        self.strategy = search.strategy
        self.samples = search.samples
        self.readings = search.readings
        self.budget, self.race, self.choices = search.budget, search.race, search.choices

    def begin(self, x0: Vector | None) -> None:
        box = self.search.box
        start = (box.low + box.high) / 2 if x0 is None else x0
        self.start_at(start, WIDTH if x0 is None else GUIDED_WIDTH, is_known=False)
        self.plan.estimate_due = 2 * self.strategy.least_population
        self.plan.challenger[:], self.plan.is_exact_alone = start, self.is_mixed()

    def take_over(
        self, best: Vector, merit: float, noise: float, size: float, is_slight: bool
    ) -> None:
        """From an exact search that has found this best point."""
        plan, spent = self.plan, self.budget.spent
        self.readings.noise, plan.is_slight = noise, is_slight
        plan.challenger[:], plan.challenge = best, merit
        plan.is_exact_alone = is_slight or (plan.is_exact_alone and spent <= SETTLED_AFTER)
        plan.spread, plan.milestone_at = size if is_slight else 0.0, spent
        if spent > SETTLED_AFTER:
            self.start_at(best, GUIDED_WIDTH, is_known=False)
            self.read(best, self.interim_readings())

    def start_at(self, point: Vector, width: float, is_known: bool) -> None:
        self.strategy.start_at(point[self.search.axes], width)
        self.choices.lead_with(point, is_known)
        self.samples.count = self.samples.bound_at = 0
        self.plan.fit_due = self.budget.spent + 2 * len(point) + 8

    def move_to_estimate(self) -> None:
        """As wide as a bowl would have to be for its values to rise well above the noise."""
        ratio = self.readings.noise / (self.plan.spread + TINY)
        width = min(max(math.sqrt(ratio), math.sqrt(FINEST)), GUIDED_WIDTH)
        self.start_at(self.estimate.point, width, is_known=True)

    def review(self) -> float:
        plan, budget, spent = self.plan, self.budget, self.budget.spent
        closing = closing_readings(budget.evaluations)
        closing = min(closing, LEAST_READINGS) if plan.is_slight else closing
        closing = 0 if budget.evaluations == UNKNOWN else closing
        is_closing, is_quick = budget.left() < closing, False
        self.heed_verdict()
        if plan.is_exact_alone:
            self.watch_exact_search()
        if not (plan.is_exact_alone or (is_closing and plan.is_closing)):
            is_quick = self.steer(is_closing)
        if is_closing and not (plan.is_closing and self.readings.status != INFEASIBLE):
            self.read(self.recommended(), budget.left() + 1)
        elif self.readings.status != OPEN and not is_closing:
            self.choose_readings()
        self.share_trials()
        wait = max((QUICK_GROWTH if is_quick else self.growth()) * spent, LEAST_WAIT)
        wait = min(wait, max(plan.estimate_due - spent, LEAST_WAIT))
        plan.due, share = self.search.evaluations + wait, 1.0 - plan.exact_share - plan.race_share
        plan.overdue = plan.due + (2 * self.strategy.population / share if share > 0.5 else 0.0)
        plan.closing_readings, plan.is_closing = closing, is_closing
        return 0.0

    def growth(self) -> float:
        return REVIEW_GROWTH if self.samples.count < len(self.samples.merits) else LATE_GROWTH

    def heed_verdict(self) -> None:
        plan, readings, estimate = self.plan, self.readings, self.estimate
        if readings.status == OPEN:
            return
        if plan.is_challenged and readings.status == PUBLISHED:
            self.move_to_estimate()
        elif readings.status == BEATEN and not plan.is_challenged and self.is_at_floor():
            readings.support = 0  # Or an estimate that was lucky could stand for ever.
            self.move_to_estimate()
        if estimate.value + 2 * estimate.error < plan.milestone and not plan.is_exact_alone:
            plan.milestone = estimate.value - 2 * estimate.error
            plan.milestone_at = self.budget.spent
        self.search.converged = plan.is_concluding
        plan.is_challenged = False

    def is_at_floor(self) -> bool:
        return self.strategy.excess > AT_FLOOR and not self.plan.race_share

    def has_collapsed(self) -> bool:
        """Where the noise vanishes, it converges as it would without any."""
        return self.strategy.cma.width < 100 * FINEST or self.strategy.cma.has_collapsed()

    def watch_exact_search(self) -> None:
        plan, spent = self.plan, self.budget.spent
        stall = SLIGHT_STALL if plan.is_slight else MIXED_STALL
        if plan.challenge < plan.milestone - CLEAR_GAIN * self.readings.noise:
            plan.milestone, plan.milestone_at = plan.challenge, spent
        if spent > STALL_GROWTH * plan.milestone_at + stall * (self.search.box.dim + 2):
            if plan.is_slight:
                self.read(plan.challenger, self.interim_readings())
            else:  # Its trials are spread widely enough for a fit.
                self.strategy.start_at(plan.challenger[self.search.axes], GUIDED_WIDTH)
                self.choices.lead_with(plan.challenger, is_known=True)
            plan.is_exact_alone, plan.challenge = False, math.inf
            plan.is_challenged = plan.is_slight

    def steer(self, is_closing: bool) -> bool:
        """Learn from the latest trials. True if the next review should come soon."""
        plan, search, choices, spent = self.plan, self.search, self.choices, self.budget.spent
        points, merits = self.samples.latest(max(self.samples.count / 2, 64))
        if len(values := np.unique(merits[merits < PLAIN_BELOW])) > 1:
            plan.spread = max(plan.spread, values[len(values) // 2] - values[len(values) // 10])
            self.readings.grain = np.diff(values).min()
        if len(choices.axes):
            choices.review(points, merits)
        for j in np.flatnonzero(self.strategy.steps).tolist():
            self.strategy.steps[j] = search.grid.cell(search.axes[j], self.strategy.average[j])
        is_sure = False
        if (spent >= plan.fit_due or is_closing) and plan.race_share < 1.0:
            failures_pass = self.readings.failures_pass
            is_sure = self.samples.guide(self.strategy, search.axes, choices, failures_pass)
            plan.fit_due = spent * (1.0 + EARLY_FIT * (QUICK_GROWTH if is_sure else self.growth()))
        return is_sure or plan.race_share > 0.0 or len(choices.axes) > 0

    def is_mixed(self) -> bool:
        """The exact search then opens with a Gaussian process, which allows for noise."""
        return len(self.search.grid.axes) > 0 and not self.is_racing()

    def is_racing(self) -> bool:
        evaluations = self.budget.evaluations * (self.budget.evaluations < UNKNOWN)
        affordable = max(max(evaluations, self.budget.spent) / RACE_READINGS, FEW_POINTS)
        return 0 < len(self.race.counts) <= affordable

    def recommended(self) -> Vector:
        point = self.choices.leading.copy()
        if self.is_racing():
            self.race.review(self.readings.noise)
            self.race.locate(self.race.leader, point)
        elif self.plan.is_exact_alone or self.is_exact_ahead():
            point = self.plan.challenger
        elif self.readings.status == INFEASIBLE and self.samples.count > 0:
            points, merits = self.samples.latest(max(self.samples.count / 4, 16))
            point = points[np.argsort(merits)[np.count_nonzero(merits < PLAIN_BELOW) // 3]]
        else:
            point[self.search.axes] = self.strategy.average
            point[self.choices.axes] = self.choices.leading[self.choices.axes]
        return point

    def is_exact_ahead(self) -> bool:
        """Under slight noise, one reading can tell."""
        own = self.samples.latest(math.inf)[1].min(initial=self.estimate.value)
        return bool(self.plan.is_slight and self.plan.challenge < own - self.readings.noise)

    def interim_readings(self) -> int:
        wanted = int(INTERIM_READINGS * math.sqrt(self.budget.spent))
        least = min(max(self.budget.spent // EARLY_SPACING, 2), LEAST_READINGS)
        return least if self.plan.is_slight else max(wanted, least)

    def read(self, point: Vector, count: int, lead: float = RECOMMENDED) -> None:
        plan, budget = self.plan, self.budget
        is_open_ended = budget.evaluations == UNKNOWN or budget.target > -math.inf
        if lead == RECOMMENDED:
            due = budget.spent * (OPEN_END_GROWTH if is_open_ended else KNOWN_END_GROWTH)
            is_near_end = not is_open_ended and due * OPEN_END_GROWTH > budget.evaluations
            plan.estimate_due = max(due, budget.evaluations * is_near_end)
        plan.is_challenged, plan.is_concluding = lead == CHALLENGING, False
        self.readings.begin(point, count, lead)

    def choose_readings(self) -> None:
        """The decision to stop comes before the last readings, so their luck cannot sway it."""
        plan, readings, estimate, spent = self.plan, self.readings, self.estimate, self.budget.spent
        wanted, dim = self.interim_readings(), self.search.box.dim
        patience = max(PATIENCE * (dim + 2), plan.milestone_at)
        is_over = self.race.is_decided or spent > min(plan.milestone_at + patience, LONGEST * dim)
        is_over |= plan.is_exact_done and plan.is_exact_alone
        is_promising = plan.challenge < estimate.value - 2 * readings.noise
        if readings.surely_meets_target() and not readings.confirms:
            self.read(estimate.point, 2 * wanted)
            readings.confirms = True
        elif spent >= plan.estimate_due or (
            readings.status == INFEASIBLE and not readings.is_retry
        ):
            is_retry = spent < plan.estimate_due
            self.read(self.recommended(), 2 * wanted if is_over else wanted)
            plan.is_concluding, readings.is_retry = is_over, is_retry
        elif is_promising and plan.exact_share > 0.0 and not plan.is_exact_alone:
            self.read(plan.challenger, wanted, CHALLENGING)
            plan.challenge = math.inf

    def share_trials(self) -> None:
        plan, exact, raced = self.plan, 0.0, 0.0
        if self.is_racing():
            self.race.review(self.readings.noise)
            raced = 1.0 if len(self.race.counts) <= FEW_POINTS else RACE_SHARE
        elif plan.is_exact_alone or self.has_collapsed():
            exact = SPENT_SHARE if self.search.grid.codec.size() or not plan.is_exact_alone else 1.0
        elif self.is_at_floor():
            ratio = self.readings.noise / (plan.spread + TINY)
            exact = next(share for most, share in EXPLORING_SHARES if ratio <= most)
        elif plan.is_slight:
            exact = SLIGHT_SHARE
        plan.exact_share, plan.race_share = exact, raced
