"""What methods for moving problems share: their motion, their probes and their responses."""

import math
from typing import Any, Final

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import aligned, copy
from driftswarm.compiler.struct import Vector
from driftswarm.engine.method import START, BatchState, Incumbent, Method, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.detection import differs
from driftswarm.parts.particles import Particles, Pulls

# A method numbers its own phases from BEGIN + 1.
END, PROBE, RESPOND, BEGIN = range(START + 1, START + 5)


class DynamicMethod(Method):
    """The default weights are Clerc and Kennedy's constriction."""

    dynamic = responds = True

    inertia: float = 0.729844
    cognitive: float = parameter(1.496180, 0)
    social: float = parameter(1.496180, 0)

    def swarm_fields(
        self, task: Task, particles: int, copies: int = 0, speed_limit: float = math.inf
    ) -> dict[str, Any]:
        """The fields of a `DynamicState`, with rows for `copies` of memories."""
        fields = task.fields(particles + copies)
        return fields | {
            "particles": Particles.on(fields["batch"], particles, task.box, task.rng, speed_limit),
            "incumbent": Incumbent(point=aligned(task.box.dim)),
            **self.pick("inertia", "cognitive", "social"),
        }


class DynamicState(BatchState):
    particles: Particles
    incumbent: Incumbent
    inertia: Final[float]
    cognitive: Final[float]
    social: Final[float]

    @inline
    def pulls(self) -> Pulls:
        return Pulls(self.inertia, self.cognitive, self.social)

    @inline
    def nominate(self, point: Vector, value: float) -> None:
        if value < self.incumbent.value:
            self.incumbent.value = value
            copy(self.incumbent.point, point)

    @kernel
    def ask_memories(self, first: int, count: int) -> None:
        """Ask for these personal bests again, through the rows after the particles'."""
        row = len(self.particles.values)
        for k in range(count):
            copy(self.batch.points[row + k], self.particles.bests[first + k])
        self.batch.ask(row, count)

    @kernel
    def take_memories(self, first: int) -> None:
        """Read the answer to `ask_memories`."""
        batch = self.batch
        for k in range(batch.count):
            copy(self.particles.bests[first + k], batch.points[batch.first + k])
            self.particles.best_values[first + k] = batch.values[batch.first + k]


class Responder(DynamicState):
    """A method that probes one point between iterations, and responds with one batch.

    The point is the best as of the previous probe. The very latest best could have been found
    after a change, and would then hide it.
    """

    response_ends: int = 0  # The evaluation that completes the response.

    def proceed(self) -> None:
        """Read the batch, and set the next phase and its batch, which may be empty.

        On entry, `phase` names the batch whose values have just come. An iteration runs from the
        phase BEGIN to the phase END.
        """
        raise NotImplementedError

    def respond(self) -> None:
        """Ask for the response to a change: one row or more."""
        raise NotImplementedError

    def recover(self) -> None:
        """Read the values of the response."""
        raise NotImplementedError

    def nominate_best(self) -> None:
        """`nominate` the best point that the method holds."""
        raise NotImplementedError

    @inline
    def skip_to(self, phase: int) -> None:
        self.phase, self.batch.count = phase, 0

    @kernel
    def advance(self) -> None:
        while True:
            if self.phase >= BEGIN or self.phase == START:
                self.proceed()
            elif self.phase == END and not self.informed and self.incumbent.value < math.inf:
                self.phase = PROBE
                self.batch.ask_copy(self.incumbent.point)
            elif self.phase == PROBE and differs(self.incumbent.value, self.batch.answer()):
                self.changes += 1
                self.react()
            else:
                if self.phase == RESPOND:
                    if self.evaluations < self.response_ends:
                        return  # Another change cut it short, and `react` follows.
                    self.recover()
                if not self.informed:
                    self.nominate_best()
                self.skip_to(BEGIN)
            if self.batch.count > 0:
                return

    @kernel
    def react(self) -> None:
        if self.phase != RESPOND:  # An unfinished response is asked for again.
            self.respond()
        self.phase, self.incumbent.value = RESPOND, math.inf
        self.response_ends = self.evaluations + self.batch.count
