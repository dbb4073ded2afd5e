"""mPSO (Kamosi, Hashemi and Meybodi 2010).

"A New Particle Swarm Optimization Algorithm for Dynamic Environments". An iteration:

1. The parent swarm moves.
2. Its particles in a child's territory start again elsewhere.
3. If its best has improved, a child is born there.
4. The children move.
5. Of two children that are too close, the worse is deleted.

After a change, each child is scattered round its old best, and all memories start afresh.
"""

import math
from typing import Any

from driftswarm.compiler.jit import inline, kernel
from driftswarm.engine.method import START, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.exclusion import exclude
from driftswarm.parts.family import Family, FamilyMethod
from driftswarm.parts.response import BEGIN, END

SCATTERED, PARENT, REPELLED, BORN, REPLACED, CHILDREN = range(BEGIN + 1, BEGIN + 7)


class MPSO(FamilyMethod):
    """A small parent swarm explores, and leaves a child swarm on each peak."""

    name = "mpso"

    parent_speed: float = parameter(0.5, 0)  # Initial speeds.
    child_speed: float = parameter(0.1, 0)

    def mpso_fields(self, task: Task) -> dict[str, Any]:
        return self.family_fields(task) | self.pick("parent_speed", "child_speed")

    def start(self, task: Task) -> "MpsoState":
        return MpsoState(**self.mpso_fields(task))


class MpsoState(Family):
    parent_speed: float
    child_speed: float

    @inline
    def proceed(self) -> None:
        children, phase = self.children, self.phase
        self.learn()
        if phase == START:
            self.phase = SCATTERED
            self.replace_retired(self.parent_speed)  # Every row is vacant.
        elif phase == SCATTERED:
            self.skip_to(END)
        elif phase == BEGIN:
            self.phase = PARENT
            self.move_parent()
        elif phase == PARENT:
            self.phase = REPELLED
            self.repel()
            self.replace_retired(self.parent_speed)
        elif phase == REPELLED:
            self.phase = BORN
            self.give_birth(self.territory / 3.0, self.child_speed)
        elif phase == BORN:
            self.phase = REPLACED
            self.replace_retired(self.parent_speed)
        elif children.fly(children.next_turn if phase == CHILDREN else 0, self.pulls()):
            self.phase = CHILDREN
        else:
            exclude(children, self.exclusion_radius)
            children.remove_marked()
            self.hibernate()
            self.skip_to(END)

    @kernel
    def move_parent(self) -> None:
        particles, best = self.particles, self.parent_best()
        self.to_beat = particles.best_values[best]
        for i in range(self.parent_size):
            if self.to_beat < math.inf:
                particles.step(i, particles.bests[best], self.pulls())
            else:  # There is nothing to follow yet.
                particles.scatter(i, self.parent_speed)
        self.batch.ask(0, self.parent_size)

    @inline
    def hibernate(self) -> None:
        """HmSO's one further rule."""

    @inline
    def respond(self) -> None:
        self.replace_retired(self.parent_speed)  # A birth may have left vacancies.
        self.spread_children(False)  # No particle stays on the old best.
