"""The default for static problems: DPSOLA's idea, an automaton choosing each particle's move."""

import dataclasses
import math
from typing import Literal, Self

import numpy as np

from driftswarm.compiler.lanes import as_row, padded
from driftswarm.engine.method import Method, Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.adaptive.bfgs import BFGS
from driftswarm.methods.adaptive.coordinates import Coordinates
from driftswarm.methods.adaptive.scouts import Scouts
from driftswarm.methods.adaptive.shade import SHADE
from driftswarm.methods.adaptive.state import FIRST_SCOUTS, MAX_POPULATION, AdaptiveState
from driftswarm.methods.adaptive.steering import Steering
from driftswarm.parts.cma_es import CMAES

MAX_VARIABLES = 10_000  # A descent holds a square matrix: 800 MB at this size.


class Adaptive(Method):
    """An automaton chooses among cloud, quasi-Newton, difference and coordinate moves."""

    name = "adaptive"

    particles: int | None = parameter(None, 1, 4096)  # Points in a batch. Unset: 8 to 32.
    # The other two hold the probabilities still, to show what learning adds.
    steering: Literal["automaton", "prior", "random"] = "automaton"

    def fitted(self, task: Task) -> Self:
        particles = self.particles or 8 * min(1 + task.box.dim // 25, 4)
        return dataclasses.replace(self, particles=particles)

    def default_budget(self, dim: int) -> None:
        return None

    def start(self, task: Task) -> AdaptiveState:
        box, rng, dim, particles = task.box, task.rng, task.box.dim, self.fitted(task).particles
        assert particles is not None
        if dim > MAX_VARIABLES:
            raise ValueError(
                f"adaptive takes at most {MAX_VARIABLES:,} variables, not {dim:,}; try 'dpsola'"
            )
        return AdaptiveState(
            **task.fields(particles),
            steering=Steering.of_kind(self.steering, rng, task.steps),
            cloud=CMAES.within(box, rng, MAX_POPULATION + particles),
            descent=BFGS.within(box, np.flatnonzero(task.steps == 0)),
            differences=SHADE.within(box, rng, MAX_POPULATION // 2),
            coordinates=Coordinates.within(box, rng, task.steps, particles),
            scouts=Scouts(spot=padded(dim), wanted=FIRST_SCOUTS if task.x0 is None else 1),
            moves=np.zeros(particles, np.int64),
            tickets=np.zeros(particles, np.int64),
            best=padded(dim),
            spot=padded(dim) if task.x0 is None else as_row(task.x0),
            least_cloud=int(4 + 3 * math.log(dim)),
            is_guided=task.x0 is not None,
            earliest_stop=task.budget or 0,
        )
