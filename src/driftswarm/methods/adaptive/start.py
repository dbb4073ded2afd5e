"""The search for an exact objective, put together from its moves."""

import math

import numpy as np

from driftswarm.compiler.lanes import as_row, padded
from driftswarm.compiler.struct import Matrix
from driftswarm.engine.method import Task
from driftswarm.methods.adaptive.automaton import PursuitAutomaton
from driftswarm.methods.adaptive.bisection import Bisection
from driftswarm.methods.adaptive.cma_runs import MAX_POPULATION, CMARuns
from driftswarm.methods.adaptive.coordinates import Coordinates
from driftswarm.methods.adaptive.jacobian import jacobian_move
from driftswarm.methods.adaptive.local_runs import LocalRuns
from driftswarm.methods.adaptive.mixed import mixed_move
from driftswarm.methods.adaptive.move import Blackboard
from driftswarm.methods.adaptive.pipelined_bfgs import PipelinedBFGS
from driftswarm.methods.adaptive.pipelined_cma_es import PipelinedCMAES
from driftswarm.methods.adaptive.quadratic_model import QuadraticModel
from driftswarm.methods.adaptive.ravine import Ravine
from driftswarm.methods.adaptive.state import AdaptiveState
from driftswarm.methods.adaptive.tickets import Round, Tickets

LEAST_EARLIER = 8  # Fewer rows of a warm start are only a guess, like x0.
NARROWEST_WARM_WIDTH = 1e-3  # The earlier run may have converged, on an objective since changed.


def exact_search(task: Task, particles: int | None, steering: str) -> AdaptiveState:
    """With `particles`, every batch has so many points."""
    box, rng, dim, fills_batches = task.box, task.rng, task.box.dim, particles is not None
    particles = particles or 8 * min(1 + dim // 25, 4)
    tickets = Tickets()
    guess = padded(dim) if task.x0 is None else as_row(task.x0)
    fields, reals = task.ticket_fields(particles), np.flatnonzero(task.steps == 0)
    board = Blackboard(
        box=box,
        rng=rng,
        tickets=tickets,
        measurement=fields["measurement"],
        best=as_row(guess),
        best_value=math.inf,
    )
    cma = PipelinedCMAES.with_tickets(box, rng, MAX_POPULATION + particles, tickets)
    coordinates = Coordinates.within(box, rng, task.steps, particles)
    jacobian = jacobian_move(task, board)
    return AdaptiveState(
        **fields,
        automaton=PursuitAutomaton.of_kind(steering, rng, task.steps),
        tickets=tickets,
        board=board,
        cma_runs=CMARuns(
            board=board,
            cma=cma,
            model=QuadraticModel.of(cma),
            start=padded(dim),
            least_population=int(4 + 3 * math.log(dim)),
            batch_size=particles,
        ),
        local_runs=LocalRuns(
            board=board,
            bfgs=PipelinedBFGS.within(box, reals, tickets),
            ravine=Ravine.of(dim),
            coordinates=coordinates,
            round=Round(tickets=tickets),
            start=padded(dim),
        ),
        coordinates=coordinates,
        bisection=Bisection.along(board, reals),
        jacobian=jacobian,
        mixed=mixed_move(task, board),
        guess=guess,
        is_guided=task.x0 is not None,
        warm_width=_width(task.earlier),
        fills_batches=fills_batches,
        has_more=fills_batches,
        awaits_constraints=bool(jacobian.name),
    )


def _width(earlier: Matrix | None) -> float:
    """How far a warm start's best points lie from the very best; 0 if they are too few to tell."""
    if earlier is None or len(earlier) < LEAST_EARLIER:
        return 0.0
    offsets = earlier[1 : 2 + len(earlier) // 20] - earlier[0]
    return max(float(np.sqrt(np.mean(offsets**2) / 2)), NARROWEST_WARM_WIDTH)
