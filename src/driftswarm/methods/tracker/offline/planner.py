"""Which job to start next: regain the summits, keep them, or find more."""

import math

from driftswarm.compiler.jit import inline
from driftswarm.compiler.struct import Struct
from driftswarm.methods.tracker.offline import tuning
from driftswarm.methods.tracker.offline.best import BestPoint
from driftswarm.methods.tracker.offline.climbers import Climbers
from driftswarm.methods.tracker.offline.jobs import EXPLORING, NONE, RESTARTING, UPKEEP, URGENT
from driftswarm.methods.tracker.offline.moves import Moves
from driftswarm.methods.tracker.offline.restarts import Restarts
from driftswarm.methods.tracker.offline.scouts import Scouts
from driftswarm.methods.tracker.offline.summits import Summits


class Planner(Struct):
    dim: int
    climbers: Climbers
    summits: Summits
    scouts: Scouts
    restarts: Restarts
    moves: Moves
    best: BestPoint
    explored: int = 0  # Evaluations by scouts.
    upkeep_credit: float = 0.0
    exploring_debt: float = 0.0

    @inline
    def charge(self, purpose: int, spent: int) -> None:
        """Count evaluations against the shares of each purpose."""
        self.restarts.earn(spent)
        self.exploring_debt += tuning.LEAST_EXPLORING * spent
        if purpose == UPKEEP:
            self.upkeep_credit -= (1.0 - tuning.UPKEEP_SHARE) * spent
        elif purpose == EXPLORING:
            self.explored += spent
            self.exploring_debt = max(0.0, self.exploring_debt - spent)
            credit = self.upkeep_credit + tuning.UPKEEP_SHARE * spent
            self.upkeep_credit = min(credit, tuning.MOST_UPKEEP_CREDIT * self.dim)

    @inline
    def choose(self, jitter: float) -> tuple[int, int]:
        """The summit to work on, or NONE for a scout; and why."""
        summits, climbers, scouts, dim = self.summits, self.climbers, self.scouts, self.dim
        leader, best = summits.leader, self.best.present_value()
        if leader == NONE:
            return NONE, EXPLORING
        is_free = not climbers.busy[leader]
        if is_free and (summits.is_stale(leader) or self.best.is_expired):
            return leader, URGENT
        if jitter == 0.0 and self.is_best_unclimbed():
            self.best.owner, self.best.is_hinted = scouts.hint(self.best.point, best), True
        is_owed = self.exploring_debt > tuning.MOST_EXPLORING_DEBT * dim or not scouts.has_seeded
        if is_owed or (scouts.is_next(self.best.owner) and climbers.hinted[self.best.owner]):
            return NONE, EXPLORING
        best = best if best < math.inf else climbers.summits[leader]
        if best != summits.ranked_for:
            doubt = self.moves.doubt(False)
            cost = tuning.LINE_COST + (tuning.RING_COST - tuning.LINE_COST) * doubt
            summits.rank(best, cost * dim)
        if summits.urgency > self.worth_of_scouting() + tuning.JITTER_WORTH * jitter / dim:
            return summits.urgent, URGENT
        restarted = self.restarts.due_for(best) if jitter == 0.0 else NONE
        if restarted != NONE:
            return restarted, RESTARTING
        if self.upkeep_credit > 0.0:
            if summits.neglected != NONE:
                return summits.neglected, UPKEEP
            if is_free and self.can_gain(leader):
                return leader, UPKEEP
        return NONE, EXPLORING

    @inline
    def is_best_unclimbed(self) -> bool:
        """Whether the best point is far better than the leader can explain, as in a narrow well."""
        climbers, best, leader = self.climbers, self.best, self.summits.leader
        if best.is_hinted or (best.owner != NONE and climbers.busy[best.owner]):
            return False
        margin = tuning.UNEXPLAINED * self.summits.volatility()
        margin += tuning.UNEXPLAINED_GAINS * climbers.gains[leader]
        is_climbing = best.owner != NONE and climbers.hinted[best.owner]
        return bool(best.bound < climbers.summits[leader] - margin and not is_climbing)

    @inline
    def worth_of_scouting(self) -> float:
        """The improvement that a scout's evaluation brings: most while little has been explored."""
        novelty = tuning.NOVELTY / (self.explored + tuning.NOVELTY_DELAY * self.dim)
        return self.summits.volatility() * (novelty + tuning.LEAST_WORTH / self.dim)

    @inline
    def can_gain(self, k: int) -> bool:
        climbers = self.climbers
        matters = climbers.gains[k] > tuning.LEAST_GAIN * self.summits.jump.volatility.mean
        return bool(matters and climbers.radii[k] > tuning.FINEST_RADIUS)
