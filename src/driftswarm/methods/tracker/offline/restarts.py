"""Restarts of CMA-ES about the best summits, which may rest on a ridge or in a mere ripple."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Row, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.offline import tuning
from driftswarm.methods.tracker.offline.climbers import SUMMIT, Climbers
from driftswarm.methods.tracker.offline.jobs import GENERATION, NONE, Job, Jobs
from driftswarm.methods.tracker.offline.summits import Summits
from driftswarm.parts.automata import Automata
from driftswarm.parts.cma_es import CMAES
from driftswarm.parts.walls import step_from

_RESTART = 0  # The automaton's action; the other is to leave the leader alone.


def population(dim: int) -> int:
    """Hansen's 4 + 3 ln n, rounded to whole mirrored pairs."""
    return min(2 * round((4 + 3 * math.log(dim)) / 2), tuning.MOST_ROWS)


class Restarts(Struct):
    """Each run starts at a random width, and an automaton sets their share of the evaluations.

    A run is rewarded if it beats its summit's best point and comes near the lead, and
    then hands its covariance to the next.
    """

    rng: Random
    jobs: Jobs
    climbers: Climbers
    summits: Summits
    cma_es: CMAES
    automata: Automata
    size: int
    runs: Vector  # Lately, about each summit.
    target: int = NONE  # The summit that this run is about.
    credit: float = 0.0  # Evaluations that it may spend.
    is_running: bool = False
    is_busy: bool = False  # A generation is out.
    has_led: bool = False
    has_own_summit: bool = False  # The run has left its first target, and made a new summit.
    has_freed_leader: bool = False  # In the last generation. It is True once in a run at most.
    first_best: float = math.inf  # The target's best value before this run,
    best: float = math.inf  # and before this generation.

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
            runs=np.zeros(len(summits.epochs)),
            size=population(box.dim),
        )

    @inline
    def earn(self, evaluations: int) -> None:
        share = max(self.automata.probabilities[0, _RESTART], tuning.LEAST_RESTART_SHARE)
        self.credit = min(self.credit + share * evaluations, 1.0)

    @inline
    def due_for(self, best: float) -> int:
        """The summit that a generation should go out for now, or NONE."""
        climbers, summits = self.climbers, self.summits
        if self.is_busy:
            return NONE
        if self.is_running and climbers.roles[self.target] != SUMMIT:
            self.end()
        if self.is_running:
            k = self.target
        elif self.credit > 0.0 and (
            climbers.gains[summits.leader] < tuning.SETTLED * summits.volatility()
        ):
            k = self.least_tried(best)
        else:
            return NONE
        return NONE if k == NONE or climbers.busy[k] else k

    @kernel
    def least_tried(self, best: float) -> int:
        """Summits take turns, the better first: a stalled one may be the highest of all."""
        climbers, summits, volatility = self.climbers, self.summits, self.summits.volatility()
        chosen, least = NONE, math.inf
        for k in range(climbers.size):
            turn = tuning.RUNS_BEHIND * (climbers.best_values[k] - best) + volatility * self.runs[k]
            if turn < least and climbers.roles[k] == SUMMIT and not summits.is_stale(k):
                chosen, least = k, turn
        return chosen

    @kernel
    def plan_generation(self, job: Job) -> None:
        if not self.is_running:
            self.start_run(job.k, self.jobs.points[job.first])
        for row in range(self.size):
            self.cma_es.propose(self.jobs.points[job.first + row])
        job.kind, self.is_busy = GENERATION, True
        self.best, self.credit = self.climbers.best_values[job.k], self.credit - self.size
        self.jobs.plan(job, 0, self.size)

    @inline
    def start_run(self, k: int, start: Row) -> None:
        """Some runs start narrow and aside, so that they do not fall back into the same ripple."""
        cma_es, centre = self.cma_es, self.climbers.centres[k]
        shifts = tuning.RESTART_RADIUS * tuning.RESTART_RADIUS_RANGE ** self.rng.uniform()
        width = min(shifts * self.summits.shift() / math.sqrt(len(centre)), tuning.WIDEST)
        if self.has_led and k == self.target:
            cma_es.move_to(centre, width)
        elif self.rng.uniform() < tuning.ASIDE_SHARE:
            for j in range(len(start)):
                start[j] = self.rng.normal()
            step_from(cma_es.box, start, centre, start, width)
            cma_es.restart(start, tuning.ASIDE_WIDTH * width)
        else:
            cma_es.restart(centre, width)
        self.runs[k] += 1.0
        self.target, self.first_best = k, self.climbers.best_values[k]
        self.is_running, self.has_led, self.has_own_summit = True, False, False

    @kernel
    def read_generation(self, job: Job, best: float) -> int:
        """Return the summit that holds a new best point, if there is one."""
        cma_es, volatility = self.cma_es, self.summits.volatility()
        for row in range(self.size):
            cma_es.values[row] = self.jobs.value(job, row)
        cma_es.learn()
        fittest, self.is_busy = cma_es.order[0], False
        value, is_leader = self.jobs.value(job, fittest), job.k == self.summits.leader
        self.has_led |= min(self.best, best + volatility) - value > tuning.NOTABLE * volatility
        self.has_freed_leader = is_leader and self.first_best - value > tuning.NOTABLE * volatility
        if self.has_freed_leader:
            self.first_best = -math.inf
        is_hopeless = cma_es.best - self.best > tuning.HOPELESS * cma_es.spread
        if is_hopeless or cma_es.spread <= tuning.NEGLIGIBLE * volatility or cma_es.has_collapsed():
            self.end()
        if not value < self.best:
            return NONE
        self.target = self.claim(job, fittest)
        return self.target if value <= best else NONE

    @inline
    def claim(self, job: Job, row: int) -> int:
        """A find moves the target if that is near or the run's own, or else is a new summit."""
        summits, climbers, k = self.summits, self.climbers, job.k
        point, value = self.jobs.points[job.first + row], self.jobs.value(job, row)
        is_near = climbers.distance(k, point) <= tuning.SAME_HILL * summits.shift()
        if (is_near or self.has_own_summit) and climbers.roles[k] == SUMMIT:
            copy(climbers.centres[k], point)
            climbers.take(k, value, 0.0)
            climbers.summits[k] = min(climbers.summits[k], value)
            return k
        k, radius = climbers.enlist(), self.cma_es.width * math.sqrt(len(point))
        climbers.place(k, point, value, radius, min(self.best - value, summits.relief.mean))
        summits.epochs[k] = summits.epoch
        summits.admit(k)
        copy(summits.origins[k], point)
        self.has_own_summit = True
        return k

    @inline
    def end_epoch(self, jumped: bool) -> None:
        for k in range(self.climbers.size):
            self.runs[k] *= tuning.RUNS_KEPT
        if jumped or not self.is_busy:
            self.is_busy = False
            self.end()

    @inline
    def end(self) -> None:
        if self.is_running:
            self.automata.reinforce(0, 1.0 if self.has_led else 0.0)
        self.is_running = False
