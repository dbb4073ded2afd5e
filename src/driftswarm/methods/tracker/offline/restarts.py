"""Restarts of CMA-ES about the leader, which may rest on a sharp ridge or in a mere ripple."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Struct
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.offline import tuning
from driftswarm.methods.tracker.offline.climbers import SUMMIT, Climbers
from driftswarm.methods.tracker.offline.jobs import GENERATION, NONE, Job, Jobs
from driftswarm.methods.tracker.offline.summits import Summits
from driftswarm.parts.automata import Automata
from driftswarm.parts.cma_es import CMAES

_RESTART = 0  # The automaton's action; the other is to leave the leader alone.


def population(dim: int) -> int:
    """Hansen's 4 + 3 ln n, rounded to whole mirrored pairs."""
    return min(2 * round((4 + 3 * math.log(dim)) / 2), tuning.MOST_ROWS)


class Restarts(Struct):
    """Each run starts at a random width, and an automaton sets their share of the evaluations.

    A run is rewarded if it beats the best point, and then hands its covariance to the next.
    """

    rng: Random
    jobs: Jobs
    climbers: Climbers
    summits: Summits
    cma_es: CMAES
    automata: Automata
    size: int
    credit: float = 0.0  # Evaluations that it may spend.
    is_running: bool = False
    is_busy: bool = False  # A generation is out.
    has_led: bool = False
    best: float = math.inf  # The tracker's, before this generation.

    @classmethod
    def of(cls, box: Box, rng: Random, jobs: Jobs, summits: Summits) -> "Restarts":
        automata = Automata.equal(1, 2, tuning.RESTART_REWARD, tuning.RESTART_PENALTY)
        automata.probabilities[0] = tuning.LEAST_RESTART_SHARE, 1.0 - tuning.LEAST_RESTART_SHARE
        return cls(
            rng=rng,
            jobs=jobs,
            climbers=summits.climbers,
            summits=summits,
            cma_es=CMAES.within(box, rng, population(box.dim)),
            automata=automata,
            size=population(box.dim),
        )

    @inline
    def earn(self, evaluations: int) -> None:
        share = max(self.automata.probabilities[0, _RESTART], tuning.LEAST_RESTART_SHARE)
        self.credit = min(self.credit + share * evaluations, 1.0)

    @inline
    def is_due(self, leader: int) -> bool:
        is_settled = self.climbers.gains[leader] < tuning.SETTLED * self.summits.volatility()
        return bool(not self.is_busy and (self.is_running or (self.credit > 0.0 and is_settled)))

    @kernel
    def plan_generation(self, job: Job, best: float) -> None:
        cma_es, centre = self.cma_es, self.climbers.centres[job.k]
        if not self.is_running:
            shifts = tuning.RESTART_RADIUS * tuning.RESTART_RADIUS_RANGE ** self.rng.uniform()
            width = shifts * self.summits.shift() / math.sqrt(len(centre))
            if self.has_led:
                cma_es.move_to(centre, min(width, tuning.WIDEST))
            else:
                cma_es.restart(centre, min(width, tuning.WIDEST))
            self.is_running, self.has_led = True, False
        for row in range(self.size):
            cma_es.propose(self.jobs.points[job.first + row])
        job.kind, self.is_busy = GENERATION, True
        self.best, self.credit = best, self.credit - self.size
        self.jobs.plan(job, 0, self.size)

    @kernel
    def read_generation(self, job: Job, best: float) -> int:
        """Return the summit that holds a new best point, if there is one."""
        cma_es, volatility = self.cma_es, self.summits.volatility()
        for row in range(self.size):
            cma_es.values[row] = self.jobs.value(job, row)
        cma_es.learn()
        fittest, self.is_busy = cma_es.order[0], False
        value = self.jobs.value(job, fittest)
        self.has_led |= self.best - value > tuning.NOTABLE * volatility
        is_hopeless = cma_es.best - self.best > tuning.HOPELESS * cma_es.spread
        if is_hopeless or cma_es.spread <= tuning.NEGLIGIBLE * volatility or cma_es.has_collapsed():
            self.end()
        return self.claim(job, fittest) if value < self.best and value <= best else NONE

    @inline
    def claim(self, job: Job, row: int) -> int:
        """A find moves the leader's summit if it is near, and otherwise is a new summit."""
        summits, climbers, k = self.summits, self.climbers, job.k
        point, value = self.jobs.points[job.first + row], self.jobs.value(job, row)
        is_near = climbers.distance(k, point) <= tuning.SAME_HILL * summits.shift()
        if is_near and climbers.roles[k] == SUMMIT:
            copy(climbers.centres[k], point)
            climbers.take(k, value, 0.0)
            climbers.summits[k] = min(climbers.summits[k], value)
            return k
        k, radius = climbers.enlist(), self.cma_es.width * math.sqrt(len(point))
        climbers.place(k, point, value, radius, min(self.best - value, summits.relief.mean))
        summits.epochs[k] = summits.epoch
        summits.admit(k)
        return k

    @inline
    def end(self) -> None:
        if self.is_running:
            self.automata.reinforce(0, 1.0 if self.has_led else 0.0)
        self.is_running = False
