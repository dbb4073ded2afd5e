"""One swarm with a global best, and the start that all the methods for static problems share."""

import math
from typing import Any, Final, Literal

from driftswarm.compiler.jit import inline, kernel, rarely
from driftswarm.compiler.phases import phase, then
from driftswarm.compiler.struct import Struct
from driftswarm.engine.method import MAX_PARTICLES, Batch, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.limits import Size
from driftswarm.parts.particles import Particles, Weights
from driftswarm.parts.skeleton import SwarmMethod, SwarmState

PAPER_ITERATIONS = 5000
Update = Literal["iteration", "particle"]  # When the shared bests are updated.


class Swarm(Struct):
    """Its particles move in turns, all in one or each in its own, and the bests follow each."""

    particles: Particles
    batch: Batch
    size: Final[int]
    turn_size: Final[int]
    first: int = 0  # Of those whose turn it is.
    iteration: int = 1
    leader: int = 0  # The particle that holds the global best.

    @classmethod
    def of(cls, particles: Particles, update: Update, size: int | None = None) -> "Swarm":
        """Of all the particles, or the first so many."""
        size = size or len(particles.values)
        turn_size = size if update == "iteration" else 1
        return cls(particles=particles, batch=particles.batch, size=size, turn_size=turn_size)

    @inline
    def best_value(self) -> float:
        return float(self.particles.best_values[self.leader])

    @inline
    def has_best(self) -> bool:
        """False while every value has failed, and there is nothing to follow."""
        return self.best_value() < math.inf

    @kernel
    def scatter(self) -> None:
        """Give each particle a random position and velocity, and no memory, and ask for all."""
        for i in range(self.size):
            self.particles.scatter(i, self.particles.starting_speed())
        self.ask_all()

    @inline
    def ask_all(self) -> None:
        """The first turn comes next."""
        self.first = 0
        self.batch.ask(0, self.size)

    @kernel
    def remember_batch(self) -> None:
        """`remember` each value that was asked for."""
        lowest = self.best_value()
        for i in self.particles.asked():
            value = self.batch.values[i]
            self.particles.remember(i, value)
            if rarely(value < lowest):
                self.leader, lowest = i, value

    @inline
    def moving(self) -> range:
        """The particles whose turn it is."""
        return range(self.first, self.first + self.turn_size)

    @inline
    def is_first_turn(self) -> bool:
        return self.first == 0

    @inline
    def step(self, i: int, weights: Weights) -> None:
        """Eqs. 1 and 2, towards the global best."""
        self.particles.step(i, self.particles.bests[self.leader], weights)

    @inline
    def ask_moving(self) -> None:
        self.batch.ask(self.first, self.turn_size)

    @inline
    def value(self, i: int) -> float:
        """At the position that was asked for."""
        return float(self.batch.values[i])

    @inline
    def has_improved(self, i: int) -> bool:
        """On its previous position. Ask this before `remember`."""
        return bool(self.value(i) < self.particles.values[i])

    @inline
    def remember(self, i: int, value: float) -> None:
        """Update the personal and the global best with the value at particle i's position."""
        self.particles.remember(i, value)
        if value < self.best_value():
            self.leader = i

    @inline
    def end_turn(self) -> None:
        self.first += self.turn_size
        if self.first == self.size:
            self.first = 0
            self.iteration += 1


class StaticMethod(SwarmMethod):
    """The defaults are those of DPSOLA's section V."""

    particles: int = parameter(150, 1, MAX_PARTICLES)
    speed_limit: float = parameter(0.05, 0)  # A fraction of each variable's range.
    update: Update = "iteration"

    def default_budget(self, dim: int) -> int:
        return self.particles * (PAPER_ITERATIONS + 1)

    def size(self, dim: int) -> Size:
        return Size(self.particles)

    def static_fields(self, task: Task) -> dict[str, Any]:
        fields = self.swarm_fields(task, self.speed_limit)
        return fields | {"swarm": Swarm.of(fields["particles"], self.update)}


class StaticState(SwarmState):
    swarm: Swarm

    @phase
    def initialise(self) -> None:
        self.swarm.scatter()
        then(self.find_bests)

    @phase
    def find_bests(self) -> None:
        self.swarm.remember_batch()
        if self.swarm.has_best():
            self.move()
        else:
            self.initialise()

    def move(self) -> None:
        """Move the particles whose turn it is, and ask for their values."""
        raise NotImplementedError
