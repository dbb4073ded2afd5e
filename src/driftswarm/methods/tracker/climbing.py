"""What the tracker's two modes share."""

import math
from typing import Any

from driftswarm.compiler.jit import kernel, rarely
from driftswarm.compiler.lanes import padded
from driftswarm.engine.method import START, BatchState, Task
from driftswarm.methods.tracker.climbers import Climbers
from driftswarm.methods.tracker.line import MOST_DIFFERENCES
from driftswarm.methods.tracker.mover import ACTIONS, Mover
from driftswarm.methods.tracker.route import Route

WAYPOINT = MOST_DIFFERENCES  # The rows before it hold whatever a task has planned.


def climbing_fields(task: Task, count: int, choice: str, max_step: float | None) -> dict[str, Any]:
    fields, dim = task.fields(WAYPOINT + 1), task.box.dim
    climbers, batch = Climbers.empty(count, dim), fields["batch"]
    return fields | {
        "climbers": climbers,
        "mover": Mover.of(climbers, task.box, task.rng, batch, choice),
        "route": Route(
            batch=batch, position=padded(dim), max_step=max_step or math.inf, waypoint=WAYPOINT
        ),
    }


class Climbing(BatchState):
    """A machine that moves climbers, and whose trials follow a route."""

    climbers: Climbers
    mover: Mover
    route: Route

    def observe(self) -> None:
        """See the batch's values, be they a task's or a waypoint's."""
        raise NotImplementedError

    def proceed(self) -> None:
        """`advance`, as if steps had no limit."""
        raise NotImplementedError

    def respond(self) -> None:
        """`react`, as if steps had no limit."""
        raise NotImplementedError

    @kernel
    def advance(self) -> None:
        self.observe()
        limited = rarely(self.route.is_limited())
        if limited and self.phase != START and not self.route.arrive():
            return
        self.proceed()
        if limited:
            self.route.set_out()

    @kernel
    def react(self) -> None:
        self.respond()
        if self.route.is_limited():
            self.route.set_out()

    def action_probabilities(self) -> dict[str, float]:
        return self.mover.automata.mean_probabilities(ACTIONS)
