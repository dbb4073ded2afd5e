"""The model's first points: a Latin hypercube, or a warm start's rows.

A warm start's rows are proposed again. If their values still hold, the table of trials answers
for nothing, and the model gets many of them. Otherwise only the best few are paid for.
"""

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded, squared_distance
from driftswarm.compiler.struct import Row, Rows, Struct
from driftswarm.engine.method import Task
from driftswarm.methods.adaptive.mixed.mutation import NO_AXIS, Mutation

SAMPLES = 6
BEST_ROWS, OTHER_ROWS = 48, 32  # Of a warm start; the others are spread evenly over its ranks.
UNCHECKED, CHECKED, PROBING, KNOWN = range(4)  # How far it is known whether the rows are free.


class Opening(Struct):
    mutation: Mutation
    samples: Rows
    earlier: Rows  # The best first. The driver has that one measured again.
    stage: int
    wanted: int  # Of the earlier rows.
    sampled: int = 0
    recalled: int = 1
    outcomes: int = 0  # While the best row is unchecked.

    @classmethod
    def of(cls, task: Task, mutation: Mutation) -> "Opening":
        dim, rng = task.box.dim, np.random.default_rng(task.rng.words.tolist())
        strata = rng.permuted(np.tile(np.arange(SAMPLES), (dim, 1)), axis=1).T
        samples = padded(SAMPLES, dim)
        samples[:] = task.box.low + (strata + rng.random(strata.shape)) / SAMPLES
        if task.x0 is None:  # Users centre their ranges on what usually works.
            samples[0] = np.where(mutation.options > 0, samples[0], task.box.low + 0.5)
        rows = np.zeros((1, dim)) if task.earlier is None else task.earlier
        stride = 1 + (len(rows) - BEST_ROWS) // OTHER_ROWS
        rows = np.vstack([rows[:BEST_ROWS], rows[BEST_ROWS :: max(stride, 1)]])
        earlier = padded(len(rows), dim)
        earlier[:] = rows
        return cls(
            mutation=mutation,
            samples=samples,
            earlier=earlier,
            stage=UNCHECKED if len(rows) > 1 else KNOWN,
            wanted=1,
            sampled=SAMPLES * (len(rows) > SAMPLES),
        )

    @inline
    def has_points(self) -> bool:
        return self.sampled < SAMPLES or self.recalled < self.wanted or self.stage == UNCHECKED

    @kernel
    def propose(self, point: Row) -> bool:
        """True if the point is an earlier row."""
        mutation, is_recalled = self.mutation, self.recalled < self.wanted
        if is_recalled:
            copy(point, self.earlier[self.recalled])
            self.recalled += 1
            self.stage = max(self.stage, PROBING)
        elif self.sampled < SAMPLES:
            copy(point, self.samples[self.sampled])
            self.sampled += 1
            mutation.snap(point)
        else:
            copy(point, self.earlier[mutation.rng.below(min(SAMPLES, len(self.earlier)))])
            mutation.mutate(point, NO_AXIS)
        return is_recalled

    @kernel
    def observe(self, point: Row, is_recalled: bool, is_fresh: bool) -> None:
        # `constraints=` may have moved the best row, so a few outcomes of any kind will do too.
        if self.stage == UNCHECKED:
            self.outcomes += 1
            if squared_distance(point, self.earlier[0]) == 0.0 or self.outcomes > BEST_ROWS:
                self.stage, self.wanted = CHECKED, 2
        elif self.stage == PROBING and is_recalled:
            self.stage = KNOWN
            self.wanted = min(SAMPLES, len(self.earlier)) if is_fresh else len(self.earlier)
