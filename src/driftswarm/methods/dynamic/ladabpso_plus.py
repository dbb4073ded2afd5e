"""LADABPSO+: our mending of LADABPSO, and no paper's method. Four things differ.

1. There is a small swarm for each peak. A swarm's turn is one iteration of LADABPSO.
2. The turns go to the best swarm, to the best that is still climbing, and to the newest.
3. The deluge redraws a coordinate near the swarm's best, not anywhere in the box.
4. After a change each swarm keeps its best, and spreads as far as the peaks have been seen to move.
"""

import math
from typing import Literal, Self

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, copy, padded, read, squared_distance, store
from driftswarm.compiler.phases import phase, then
from driftswarm.compiler.struct import Row, Vector
from driftswarm.engine.method import MAX_PARTICLES, Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.dynamic.ladabpso import LADABPSO, RESTART, LadabpsoState
from driftswarm.parts.exclusion import exclude, share_of_box
from driftswarm.parts.extents import radius_of
from driftswarm.parts.limits import MAX_SWARMS, Size
from driftswarm.parts.reevaluation import ask_leaders, take_leaders
from driftswarm.parts.sampling import Cloud
from driftswarm.parts.swarms import Swarms

TURNS = 3  # Between two probes.
BEST, CLIMBING, NEWEST = range(TURNS)
NONE = -1


class LADABPSOPlus(LADABPSO):
    """Ours: LADABPSO with a small swarm for each peak, and a deluge that stays near it."""

    name = "ladabpso-plus"

    particles: int = parameter(5, 2, MAX_PARTICLES)  # In each swarm.
    max_swarms: int = parameter(30, 1, MAX_SWARMS)
    exclusion: float = parameter(0.5, 0)  # Of the side of a swarm's share of the box.
    convergence: float = parameter(0.1, 0)  # Of the exclusion radius.
    turns: Literal["ranked", "equal"] = "ranked"
    sleep: float = parameter(0.15, 0)  # Of the shift.
    mutation_reach: float | None = parameter(2.0, 0)  # In the swarm's radii. Unset: the whole box.
    response: Literal["restart", "keep-best"] = "keep-best"
    initial_shift: float = parameter(0.05, 0)  # A guess, which the shifts seen soon outweigh.

    def fitted(self, task: Task) -> Self:
        return self  # Eq. 5's interval is measured, not taken from the problem.

    def size(self, dim: int) -> Size:
        swarms, size = self.max_swarms, self.particles
        operations = super().size(dim).operations
        return Size(size * (swarms + 1), max(size, swarms), swarms, operations=operations)

    def start(self, task: Task) -> "LadabpsoPlusState":
        fields = self.ladabpso_fields(task)
        shares = [share_of_box(count, task.box.dim) for count in range(self.max_swarms + 1)]
        return LadabpsoPlusState(
            **fields,
            swarms=Swarms.empty(fields["particles"], self.max_swarms, first=self.particles),
            cloud=Cloud.of("ball", task.box, task.rng),
            corner=padded(task.box.dim),
            former_best=padded(task.box.dim),
            exclusion_radii=self.exclusion * np.array(shares),
            ranks_turns=self.turns == "ranked",
            mutates_anywhere=self.mutation_reach is None,
            mutation_reach=self.mutation_reach or 0.0,
            shift=self.initial_shift,
            **self.pick("max_swarms", "convergence", "sleep"),
        )


class LadabpsoPlusState(LadabpsoState):
    """`swarm` has the first rows. Each of `swarms` is copied there for its turn, and back.

    A swarm's territory is its radius as of its last turn.
    """

    swarms: Swarms
    cloud: Cloud
    corner: Row  # Of the cube that the deluge draws from.
    former_best: Row  # At the last change.
    max_swarms: int
    exclusion_radii: Vector  # By the number of swarms.
    convergence: float
    ranks_turns: bool
    sleep: float
    mutates_anywhere: bool
    mutation_reach: float
    shift: float  # The mean of the first guess and the shifts seen.
    shifts: int = 1
    turn: int = 0
    current: int = NONE
    responds_anew: bool = False

    # Change 1.

    @phase
    def initialise(self) -> None:
        self.initialise_automata()
        self.add_swarm()

    @kernel
    def add_swarm(self) -> None:
        self.swarms.make_room()
        self.begin_turn(self.swarms.add(self.swarm.size))
        self.swarm.scatter()
        self.swarms.set_best(self.current, self.particles.positions[0], math.inf)
        then(self.find_bests)

    @phase
    def find_bests(self) -> None:
        self.swarm.remember_batch()
        self.look_for_change()

    @kernel
    def look_for_change(self) -> None:
        """Every turn ends here."""
        self.end_turn()
        exclude(self.swarms, self.exclusion_radius())
        self.swarms.remove_marked()
        self.turn += 1
        if self.turn % TURNS == BEST and self.swarms.count > 0:
            self.probe_sentinel()
        else:
            self.iterate()

    @inline
    def exclusion_radius(self) -> float:
        return float(self.exclusion_radii[self.swarms.count])

    @inline
    def best(self) -> tuple[Row, float]:
        return self.swarms.best_point()

    @kernel
    def begin_turn(self, s: int) -> None:
        swarms, swarm = self.swarms, self.swarm
        for i in range(swarm.size):
            self.copy_particle(i, swarms.starts[s] + i)
        swarm.first, swarm.leader = 0, self.particles.best_of(0, swarm.size)
        self.current = s

    @kernel
    def end_turn(self) -> None:
        swarms, s = self.swarms, self.current
        for i in range(self.swarm.size):
            self.copy_particle(swarms.starts[s] + i, i)
        swarms.offer(s, self.particles.bests[self.swarm.leader], self.swarm.best_value())
        swarms.territories[s] = radius_of(swarms, s)
        self.current = NONE

    @inline
    def copy_particle(self, i: int, source: int) -> None:
        """With its automaton."""
        names, probabilities = self.swarms.names, self.automata.probabilities
        self.particles.clone(i, source)
        copy(probabilities[names[i]], probabilities[names[source]])

    # Change 2.

    @kernel
    def iterate(self) -> None:
        if self.swarms.count == 0 or (self.turn % TURNS == NEWEST and self.needs_swarm()):
            self.add_swarm()
        else:
            self.begin_turn(self.next_swarm())
            self.move()

    @inline
    def needs_swarm(self) -> bool:
        """Whether the newest has found its peak, and there can be more than one."""
        radius = self.swarms.territories[self.swarms.count - 1]
        return radius < self.convergence * self.exclusion_radius() and self.max_swarms > 1

    @inline
    def next_swarm(self) -> int:
        swarms, turn = self.swarms, self.turn % TURNS
        if not self.ranks_turns:
            return self.turn % swarms.count
        if turn == NEWEST:
            return swarms.count - 1
        found, lowest = swarms.best(), math.inf
        for s in range(swarms.count - 1 if turn == CLIMBING else 0):
            if swarms.territories[s] > self.sleep * self.shift and swarms.best_values[s] < lowest:
                found, lowest = s, swarms.best_values[s]
        return found

    # Change 3.

    @inline
    def mutation_range(self) -> tuple[Row, float]:
        if self.mutates_anywhere:
            return self.box.low, 1.0
        radius = self.swarms.territories[self.current]
        reach = self.mutation_reach * radius / math.sqrt(self.box.dim)
        for at in blocks(self.box.dim):
            store(self.corner, at, read(self.particles.bests[self.swarm.leader], at) - reach)
        return self.corner, 2.0 * reach

    # Change 4.

    @kernel
    def respond(self) -> None:
        """Each swarm's first particle is evaluated now, and the others when they move."""
        swarms, particles = self.swarms, self.particles
        if self.current != NONE:
            self.end_turn()
        self.measure_shift()
        self.note_change()
        for s in range(swarms.count):
            radius = max(self.shift, swarms.territories[s])
            particles.place(swarms.starts[s], swarms.bests[s])
            for i in swarms.followers(s):
                self.cloud.sample(particles.positions[i], swarms.bests[s], radius)
            for i in swarms.members(s):
                if self.response == RESTART:
                    particles.scatter(i, particles.starting_speed())
                particles.forget(i)
        ask_leaders(swarms)

    @inline
    def measure_shift(self) -> None:
        """How far the peak that led at the last change has gone, if a swarm still holds it."""
        swarms, nearest = self.swarms, math.inf
        for s in range(swarms.count):
            nearest = min(nearest, math.sqrt(squared_distance(swarms.bests[s], self.former_best)))
        if self.last_change > 0 and nearest < self.exclusion_radius():
            self.shifts += 1
            self.shift += (nearest - self.shift) / self.shifts
        copy(self.former_best, swarms.bests[swarms.best()])

    @kernel
    def recover(self) -> None:
        swarms = self.swarms
        take_leaders(swarms)
        for s in range(swarms.count):
            swarms.territories[s] = radius_of(swarms, s)
        self.turn += -self.turn % TURNS  # The best swarm is next.
