"""Cellular PSO (Hashemi and Meybodi 2009), reconstructed from the settings in the LADABPSO paper.

"Cellular PSO: A PSO for Dynamic Environments". An iteration:

1. Each particle moves towards the best point that the cells near it remember.
2. Each cell remembers the best point evaluated in it.
3. Cells that hold too many particles send the surplus anywhere.

After a change, the particles are scattered round their attractors, and the cells forget.
"""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import Ints, Rows, Vector
from driftswarm.engine.method import START, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.cells import Cells
from driftswarm.parts.clouds import Cloud
from driftswarm.parts.response import BEGIN, END, DynamicMethod, Responder

MOVE, EVICT = range(BEGIN + 1, BEGIN + 3)


class CellularPSO(DynamicMethod):
    """Particles follow the best point in the nearby cells of a grid."""

    name = "cellular"

    particles: int = parameter(40, 1, 10_000)
    slices: int = parameter(10, 1, 1000)  # Along each axis.
    reach: int = parameter(2, 1, 1000)  # The radius of a Moore neighbourhood, in cells.
    density: int = parameter(10, 1, 10_000)  # The most particles in one cell.
    cloud_radius: float = parameter(0.005, 0)
    cells_per_particle: int = parameter(100, 4, 10_000)  # The capacity of the cells' memory.

    def start(self, task: Task) -> "CellularState":
        size, capacity = self.particles, self.particles * self.cells_per_particle
        return CellularState(
            **self.swarm_fields(task, size, speed_limit=self.reach / self.slices),
            **self.pick("density", "cloud_radius"),
            cells=Cells.empty(task.box, self.slices, self.reach, capacity),
            cloud=Cloud.of("ball", task.box, task.rng),
            homes=np.zeros(size, np.int64),
            former_homes=np.full(size, -1, np.int64),
            attractors=np.zeros(size, np.int64),
            crowds=np.zeros(capacity, np.int64),
            crowd=np.zeros(size, np.int64),
            noted=padded(size, task.box.dim),
            noted_values=np.zeros(size),
            size=size,
        )


class CellularState(Responder):
    cells: Cells
    cloud: Cloud
    homes: Ints  # Each particle's cell.
    former_homes: Ints  # Its cell when its attractor was last found, or -1.
    attractors: Ints  # The best cell in its neighbourhood.
    crowds: Ints  # How many particles each cell holds.
    crowd: Ints  # The particles of one cell.
    noted: Rows  # The attractors' points, while the cells forget.
    noted_values: Vector
    size: int
    density: int
    cloud_radius: float
    evictions: int = 0  # In this iteration.

    @inline
    def proceed(self) -> None:
        if self.phase in (START, BEGIN):
            self.move()
            self.phase, self.evictions = MOVE, 0
            return
        self.learn()
        if self.evictions < self.size and self.evict():
            self.phase = EVICT
            self.evictions += 1
        else:
            self.skip_to(END)

    @kernel
    def find_attractors(self) -> None:
        for i in range(self.size):
            home, former = self.homes[i], self.former_homes[i]
            self.attractors[i] = self.cells.best_near(home, former, self.attractors[i])
            self.former_homes[i] = home
        self.cells.settle()

    @kernel
    def move(self) -> None:
        cells = self.cells
        if cells.count + 2 * self.size > len(cells.best_values):
            self.make_room()
        if cells.count > 0:
            self.find_attractors()
        for i in range(self.size):
            if cells.count > 0 and cells.best_values[self.attractors[i]] < math.inf:
                self.particles.step(i, cells.bests[self.attractors[i]], self.pulls())
            else:  # There is nothing to follow yet.
                self.particles.scatter(i, self.particles.speed_limit)
        self.batch.ask(0, self.size)

    @kernel
    def learn(self) -> None:
        first, stop = self.batch.first, self.batch.first + self.batch.count
        self.particles.remember_all(first, stop, self.batch.values)
        for i in range(first, stop):
            self.homes[i] = self.cells.visit(self.particles.positions[i], self.batch.values[i])

    @kernel
    def evict(self) -> bool:
        """Send one particle from a cell that holds too many to anywhere. False if none does."""
        homes, crowded = self.homes, -1
        for i in range(self.size):
            self.crowds[homes[i]] = 0
        for i in range(self.size):
            self.crowds[homes[i]] += 1
            crowded = homes[i] if self.crowds[homes[i]] > self.density else crowded
        if crowded < 0:
            return False
        values, count, best = self.particles.best_values, 0, 0
        for i in range(self.size):
            self.crowd[count] = i
            count += homes[i] == crowded
        for k in range(count):
            best = k if values[self.crowd[k]] < values[self.crowd[best]] else best
        pick = self.rng.below(count - 1)
        i = self.crowd[pick + (pick >= best)]
        self.particles.scatter(i, self.particles.speed_limit)
        self.batch.ask(i, 1)
        return True

    @kernel
    def note_attractors_and_clear(self) -> None:
        self.find_attractors()
        for i in range(self.size):
            copy(self.noted[i], self.cells.bests[self.attractors[i]])
            self.noted_values[i] = self.cells.best_values[self.attractors[i]]
            self.former_homes[i] = -1
        self.cells.clear()

    @kernel
    def make_room(self) -> None:
        """The cells' memory is full. Keep the attractors, and the points now occupied."""
        self.note_attractors_and_clear()
        for i in range(self.size):
            self.cells.visit(self.noted[i], self.noted_values[i])
            self.homes[i] = self.cells.visit(self.particles.positions[i], self.particles.values[i])

    @kernel
    def respond(self) -> None:
        if self.cells.count > 0:  # Otherwise the first positions still wait for their values.
            self.note_attractors_and_clear()
            for i in range(self.size):
                self.cloud.sample(self.particles.positions[i], self.noted[i], self.cloud_radius)
                self.particles.forget(i)
        self.batch.ask(0, self.size)

    @inline
    def recover(self) -> None:
        self.learn()

    @inline
    def nominate_best(self) -> None:
        best = self.particles.best_of(0, self.size)  # Eviction spares it.
        self.nominate(self.particles.bests[best], self.particles.best_values[best])
