"""mPSO (Kamosi, Hashemi and Meybodi 2010).

"A New Particle Swarm Optimization Algorithm for Dynamic Environments". We do not have its text.
Sections 2.2 and 4.2 of the LADABPSO paper give its outline and settings, and the steps' numbers are
ours. An iteration:

1. The parent swarm moves.
2. Its particles in a child's territory start again elsewhere.
3. If its best has improved, a child is born there.
4. The children move.
5. Exclusion: of two children that are too close, the worse is deleted.

After a change, each child is scattered round its old best, and all memories start afresh.
"""

import math
from typing import Any

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.phases import phase, then
from driftswarm.compiler.struct import Row
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.exclusion import exclude
from driftswarm.parts.limits import Size
from driftswarm.parts.parent_swarm import Parent, ParentChildMethod
from driftswarm.parts.skeleton import DynamicState
from driftswarm.parts.swarms import Swarms


class MPSO(ParentChildMethod):
    """A small parent swarm explores, and leaves a child swarm on each peak."""

    name = "mpso"

    parent_speed: float = parameter(0.5, 0)  # Initial speeds.
    child_speed: float = parameter(0.1, 0)

    def size(self, dim: int) -> Size:
        return self.parent_child_size(dim)

    def mpso_fields(self, task: Task) -> dict[str, Any]:
        return self.parent_child_fields(task) | self.pick("parent_speed", "child_speed")

    def start(self, task: Task) -> "MpsoState":
        return MpsoState(**self.mpso_fields(task))


class MpsoState(DynamicState):
    parent: Parent
    children: Swarms
    exclusion_radius: float
    parent_speed: float
    child_speed: float

    @phase
    def initialise(self) -> None:
        self.parent.replace_retired(self.parent_speed)
        then(self.find_bests)

    @phase
    def find_bests(self) -> None:
        self.particles.remember_batch()
        self.probe_sentinel()

    @inline
    def iterate(self) -> None:
        """Step 1."""
        particles, parent, leader = self.particles, self.parent, self.parent.leader()
        parent.to_beat = particles.best_values[leader]
        for i in parent.members():
            if parent.to_beat < math.inf:
                particles.step(i, particles.bests[leader], self.weights())
            else:  # There is nothing to follow yet.
                particles.scatter(i, self.parent_speed)
        parent.ask()
        then(self.leave_territories)

    @phase
    def leave_territories(self) -> None:
        """Step 2."""
        self.particles.remember_batch()
        self.parent.leave_territories()
        self.parent.replace_retired(self.parent_speed)
        then(self.give_birth)

    @phase
    def give_birth(self) -> None:
        """Step 3."""
        self.particles.remember_batch()
        self.parent.give_birth(self.parent.territory / 3.0, self.child_speed)
        then(self.refill_parent)

    @phase
    def refill_parent(self) -> None:
        """Step 3: random particles replace those that lay in the new child's territory."""
        self.children.learn()
        self.parent.replace_retired(self.parent_speed)
        then(self.move_children)

    @phase
    def move_children(self) -> None:
        """Step 4."""
        self.particles.remember_batch()
        self.children.step_first(self.weights())
        then(self.learn_children)

    @phase
    def learn_children(self) -> None:
        self.children.learn()
        if not self.children.step_next(self.weights()):
            self.end_iteration()

    @inline
    def end_iteration(self) -> None:
        self.exclude_children()
        self.probe_sentinel()

    @kernel
    def exclude_children(self) -> None:
        """Step 5."""
        exclude(self.children, self.exclusion_radius)
        self.children.remove_marked()

    @inline
    def best(self) -> tuple[Row, float]:
        return self.parent.best_with_children()

    @inline
    def respond(self) -> None:
        self.parent.replace_retired(self.parent_speed)  # A birth may have left vacancies.
        self.parent.spread_children(keep_best=False)

    @inline
    def recover(self) -> None:
        self.parent.learn_afresh()
