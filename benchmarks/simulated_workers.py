"""Workers on a simulated clock, each of which asks for a point when it falls free.

A point is evaluated when its run ends. The loop is compiled and speaks to the method's state, since
through `Optimizer` a table of 30 runs a cell would take an hour.
"""

import math

import numpy as np

from driftswarm.compiler.jit import call, entry_point, unlocked_kernel
from driftswarm.compiler.lanes import padded, squared_distance
from driftswarm.compiler.struct import Flags, Ints, Rows, Struct, Vector, numba_type
from driftswarm.engine.box import Codec
from driftswarm.engine.objective import Objective
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.offline.state import OfflineState
from driftswarm.scoring import AUDITS, GOLDEN, StagedRun


class Workers(Struct):
    state: OfflineState
    codec: Codec
    rng: Random
    points: Rows
    tickets: Ints
    ends: Vector  # When each run ends. Negative before a worker's first.
    is_void: Flags  # A change was announced while it ran.
    sigma: float  # Of the logarithm of a run's time. At 0, runs end in the order they began.
    loss: float  # The share of outcomes that never arrive.
    evaluations: int = 0
    repeats: int = 0  # Points that were the same as a running one.

    @unlocked_kernel
    def work(self, landscape, until):
        state, points, ends = self.state, self.points, self.ends
        while self.evaluations < until:
            free = np.argmin(ends)
            if ends[free] >= 0.0:
                self.codec.decode(points[free], landscape.variables)
                value = -call(landscape.evaluate_at, landscape)
                self.evaluations += 1
                if not self.is_void[free] and self.rng.uniform() >= self.loss:
                    state.evaluations += 1
                    state.accept(self.tickets[free], points[free], value)
                if landscape.changed and state.informed:
                    state.react()
                    self.is_void[:] = True
                landscape.changed = False
            self.tickets[free], self.is_void[free] = state.propose(points[free]), False
            ends[free] = max(ends[free], 0.0) + math.exp(self.sigma * self.rng.normal())
            twins = 0
            for other in range(len(ends)):
                twins += squared_distance(points[other], points[free]) == 0.0
            self.repeats += twins > 1


def run_on_workers(problem, seed, workers, sigma=0.0, loss=0.0, informed=False):
    """The tracker's error, as `ds.run` scores it, and the share of points that were repeats."""
    staged = StagedRun(problem, "tracker", rng=seed, informed=informed)
    problem, search = staged.problem, staged.search
    pool = Workers(
        state=search.state,
        codec=search.driver.codec,
        rng=Random.seeded(np.random.SeedSequence([seed, workers])),
        points=padded(workers, problem.dim),
        tickets=np.zeros(workers, np.int64),
        ends=np.full(workers, -1.0),
        is_void=np.zeros(workers, bool),
        sigma=sigma,
        loss=loss,
    )
    work = entry_point(Workers.work, *map(numba_type, (Workers, Objective, int)))
    errors, best = [], np.zeros(problem.dim)
    for audit in range(AUDITS * problem.disturbed):
        part = audit + audit * GOLDEN % 1
        work(pool, problem.landscape, 1 + int(part * problem.budget / AUDITS))
        search.driver.codec.decode_for_python(search.state.best.point, best)
        errors.append(problem.optimum - problem.peek(best))
    work(pool, problem.landscape, problem.budget)
    return np.mean(errors) if errors else problem.offline_error, pool.repeats / problem.budget
