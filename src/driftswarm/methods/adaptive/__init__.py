"""The default for static problems: DPSOLA's idea, an automaton choosing each particle's move."""

import dataclasses
import math
from typing import Literal, Self

import numpy as np

from driftswarm.compiler.lanes import as_row, padded
from driftswarm.compiler.struct import Matrix
from driftswarm.engine.method import Method, Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.adaptive.automaton import PursuitAutomaton
from driftswarm.methods.adaptive.coordinates import Coordinates
from driftswarm.methods.adaptive.pipelined_bfgs import PipelinedBFGS
from driftswarm.methods.adaptive.pipelined_cma_es import PipelinedCMAES
from driftswarm.methods.adaptive.quadratic_model import QuadraticModel
from driftswarm.methods.adaptive.sampling import Sampling
from driftswarm.methods.adaptive.shade import SHADE
from driftswarm.methods.adaptive.state import MAX_POPULATION, AdaptiveState
from driftswarm.methods.adaptive.tickets import Round, Tickets

MAX_VARIABLES = 10_000  # BFGS holds a square matrix: 800 MB at this size.
LEAST_EARLIER = 8  # Fewer rows of a warm start are only a guess, like x0.
NARROWEST_WARM_WIDTH = 1e-3  # The earlier run may have converged, on an objective since changed.


class Adaptive(Method):
    """An automaton chooses among CMA-ES, BFGS, SHADE and coordinate moves."""

    name = "adaptive"
    skips_repeats = True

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
        tickets, shade = Tickets(), SHADE.within(box, rng, MAX_POPULATION // 2)
        shade.begin(12 + 3 * dim // 2, task.earlier)
        start = padded(dim) if task.x0 is None else as_row(task.x0)
        cma = PipelinedCMAES.with_tickets(box, rng, MAX_POPULATION + particles, tickets)
        return AdaptiveState(
            **task.ticket_fields(particles),
            automaton=PursuitAutomaton.of_kind(self.steering, rng, task.steps),
            tickets=tickets,
            cma=cma,
            model=QuadraticModel.of(cma),
            bfgs=PipelinedBFGS.within(box, np.flatnonzero(task.steps == 0), tickets),
            sampling_round=Round(tickets=tickets),
            shade=shade,
            shade_round=Round(tickets=tickets),
            coordinates=Coordinates.within(box, rng, task.steps, particles),
            sampling=Sampling(best=padded(dim)),
            best=as_row(start),
            spot=start,
            least_population=int(4 + 3 * math.log(dim)),
            is_guided=task.x0 is not None,
            warm_width=_width(task.earlier),
        )


def _width(earlier: Matrix | None) -> float:
    """How far a warm start's best points lie from the very best; 0 if they are too few to tell."""
    if earlier is None or len(earlier) < LEAST_EARLIER:
        return 0.0
    offsets = earlier[1 : 2 + len(earlier) // 20] - earlier[0]
    return max(float(np.sqrt(np.mean(offsets**2) / 2)), NARROWEST_WARM_WIDTH)
