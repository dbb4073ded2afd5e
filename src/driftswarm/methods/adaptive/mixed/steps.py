"""Cheap steps from the best point, and from the best point with each option."""

import math
from typing import Any, Self

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Row
from driftswarm.engine.method import Task
from driftswarm.methods.adaptive.mixed.elites import Elites
from driftswarm.methods.adaptive.mixed.mutation import NO_AXIS, Mutation
from driftswarm.methods.adaptive.move import Blackboard, Move

# Its share beside what the automaton gives, which sees no gain in an option that still trails:
# the first, and the second more if every variable is whole.
CLAIM, WHOLE_CLAIM = 0.05, 0.2


class MixedSteps(Move):
    name = "mixed"

    mutation: Mutation
    elites: Elites
    least_claim: float

    @classmethod
    def of(cls, task: Task, board: Blackboard) -> Self:
        return cls.on(board, **cls.fields(task, board))

    @classmethod
    def fields(cls, task: Task, board: Blackboard) -> dict[str, Any]:
        mutation = Mutation.of(task)
        return {
            "is_active": True,
            "mutation": mutation,
            "elites": Elites.of(mutation),
            "least_claim": CLAIM + WHOLE_CLAIM * float((task.steps > 0.0).mean()),
        }

    @kernel
    def step(self, point: Row) -> None:
        mutation, elites, rng = self.mutation, self.elites, self.board.rng
        copy(point, self.board.best)
        if len(elites.axes) and rng.below(2) == 0:
            slot = rng.below(len(elites.axes))
            if elites.merits[slot] < math.inf:
                copy(point, elites.points[slot])
            point[elites.axes[slot]] = elites.places[slot]
            mutation.mutate(point, elites.axes[slot])
        elif len(mutation.integers) and rng.below(2) == 0:
            mutation.step_integers(point)
        else:
            mutation.mutate(point, NO_AXIS)

    @kernel
    def propose(self, point: Row) -> int:
        self.step(point)
        return 0

    @kernel
    def observe(self, index: int, serial: int, point: Row, merit: float) -> float:
        self.elites.observe(point, merit)
        return merit

    @kernel
    def review(self) -> None:
        self.is_open, self.claim = self.board.best_value < math.inf, self.least_claim
