"""FMSO (Li and Yang 2008), reconstructed from sections 2.2 and 4.2 of the LADABPSO paper.

"Fast Multi-Swarm Optimization for Dynamic Optimization Problems". We do not have its text, so the
steps' numbers are ours. An iteration:

1. The parent population breeds, and the better half survives.
2. If its best has improved, a child swarm is born there.
3. Its members in a child's territory start again elsewhere.
4. The children move, and compete with mutated copies of their particles.
5. Exclusion: of two children that are too close, the worse is deleted.

After a change, the parent's step sizes are reset, and each child is scattered round its old best.
"""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.phases import phase, then
from driftswarm.compiler.struct import Row
from driftswarm.engine.method import MAX_PARTICLES, Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.dynamic.fmso.mutation import (
    mutate_position,
    mutate_steps,
    set_steps,
    step_rates,
)
from driftswarm.methods.dynamic.fmso.selection import Tournament
from driftswarm.parts.exclusion import exclude
from driftswarm.parts.limits import MAX_SWARMS, Size
from driftswarm.parts.parent_swarm import Parent, ParentChildMethod
from driftswarm.parts.skeleton import DynamicState
from driftswarm.parts.swarms import Swarms


class FMSO(ParentChildMethod):
    """An evolving parent population explores, and child swarms refine what it finds."""

    name = "fmso"

    parent_size: int = parameter(100, 1, MAX_PARTICLES)
    max_children: int = parameter(10, 1, MAX_SWARMS)
    territory: float = parameter(0.25, 0)
    exclusion_radius: float = parameter(0.25, 0)
    cloud_radius: float = parameter(0.01, 0)
    initial_step: float = parameter(0.03, 0)
    opponents: int = parameter(10, 1, 1000)

    def most_mutants(self) -> int:
        """The parent's offspring and the children's copies use the same particles, in turn."""
        return max(self.parent_size, self.max_children * self.child_size)

    def size(self, dim: int) -> Size:
        mutants = self.most_mutants()
        return self.parent_child_size(dim, mutants, operations=2 * mutants * self.opponents)

    def start(self, task: Task) -> "FmsoState":
        fields = self.parent_child_fields(task, self.most_mutants())
        return FmsoState(
            **fields,
            tournament=Tournament.of(fields["particles"], self.most_mutants(), self.opponents),
            initial_step=self.initial_step,
        )


class FmsoState(DynamicState):
    """The mutants are the particles from 0 on, in the order of their originals."""

    parent: Parent
    children: Swarms
    tournament: Tournament
    exclusion_radius: float
    initial_step: float

    @phase
    def initialise(self) -> None:
        self.refill_parent()
        then(self.find_bests)

    @kernel
    def refill_parent(self) -> None:
        self.parent.replace_retired(0.0)
        for i in self.particles.asked():
            set_steps(self.particles, i, self.initial_step)

    @phase
    def find_bests(self) -> None:
        self.particles.remember_batch()
        self.probe_sentinel()

    @inline
    def iterate(self) -> None:
        """Step 1: a generation of fast evolutionary programming (Yao and Liu 1996)."""
        particles, parent, rates = self.particles, self.parent, step_rates(self.box.dim)
        parent.to_beat = parent.best_value()
        for mutant, i in enumerate(parent.members()):
            if parent.to_beat < math.inf:
                mutate_position(particles, mutant, i)
            else:  # There is nothing to start from yet.
                self.box.scatter(particles.positions[mutant], self.rng)
            particles.forget(mutant)
            mutate_steps(particles, mutant, i, rates)
        self.batch.ask(0, parent.size)
        then(self.give_birth)

    @phase
    def give_birth(self) -> None:
        """Step 1's selection, and step 2."""
        parent, children = self.parent, self.children
        self.particles.remember_batch()
        self.tournament.select(parent.first, 0, parent.size)
        parent.give_birth(parent.territory, 0.0)
        for newborn in children.asked():
            for i in children.members(newborn):
                self.particles.shake(i, 0.0)  # It starts at rest.
        then(self.leave_territories)

    @phase
    def leave_territories(self) -> None:
        """Step 3."""
        self.children.learn()
        self.parent.leave_territories()
        self.refill_parent()
        then(self.move_children)

    @phase
    def move_children(self) -> None:
        """Step 4 is fast PSO (Li, Liu, Zhou, Kang and Wang 2007). First, a PSO step."""
        self.particles.remember_batch()
        self.children.step_first(self.weights())
        then(self.mutate_children)

    @phase
    def mutate_children(self) -> None:
        """Step 4: each particle gets a mutated copy."""
        self.children.learn()
        originals = self.children.all_members()
        for mutant, i in enumerate(originals):
            self.particles.clone(mutant, i)
            mutate_position(self.particles, mutant, i)
        self.batch.ask(0, len(originals))
        then(self.select_children)

    @phase
    def select_children(self) -> None:
        """Step 4: the better half of each child survives."""
        self.particles.remember_batch()
        self.tournament.select_in_each(self.children)
        exclude(self.children, self.exclusion_radius)  # Step 5.
        self.children.remove_marked()
        self.probe_sentinel()

    @inline
    def best(self) -> tuple[Row, float]:
        return self.parent.best_with_children()

    @inline
    def respond(self) -> None:
        self.parent.replace_retired(0.0)  # A birth may have left vacancies.
        for i in self.parent.members():
            set_steps(self.particles, i, self.initial_step)
        self.parent.spread_children(keep_best=True)

    @inline
    def recover(self) -> None:
        self.parent.learn_afresh()
