"""Which cell each particle is in, and which cell attracts it."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import Ints, Rows, Struct, Vector
from driftswarm.methods.dynamic.cellular.cells import Cells
from driftswarm.parts.particles import Particles

NONE = -1


class Grid(Struct):
    particles: Particles
    cells: Cells
    homes: Ints  # Each particle's cell.
    former_homes: Ints  # Its cell when its attractor was last found, or NONE.
    attractors: Ints  # The best cell in its neighbourhood.
    occupancy: Ints  # How many particles each cell holds.
    occupants: Ints  # The particles of one cell.
    noted: Rows  # The attractors' points, while the cells forget.
    noted_values: Vector
    size: int

    @classmethod
    def of(cls, particles: Particles, cells: Cells) -> "Grid":
        size = len(particles.values)
        return cls(
            particles=particles,
            cells=cells,
            homes=np.zeros(size, np.int64),
            former_homes=np.full(size, NONE, np.int64),
            attractors=np.zeros(size, np.int64),
            occupancy=np.zeros(len(cells.best_values), np.int64),
            occupants=np.zeros(size, np.int64),
            noted=padded(size, particles.box.dim),
            noted_values=np.zeros(size),
            size=size,
        )

    @inline
    def is_empty(self) -> bool:
        return self.cells.count == 0

    @inline
    def update_attractors(self) -> None:
        """Also leaves room for the cells that an iteration can visit."""
        if self.cells.count + 2 * self.size > len(self.cells.best_values):
            self.make_room()
        if not self.is_empty():
            self.find_attractors()

    @inline
    def has_attractor(self, i: int) -> bool:
        return not self.is_empty() and bool(self.cells.best_values[self.attractors[i]] < math.inf)

    @kernel
    def find_attractors(self) -> None:
        for i in range(self.size):
            home, former = self.homes[i], self.former_homes[i]
            self.attractors[i] = self.cells.best_near(home, former, self.attractors[i])
            self.former_homes[i] = home
        self.cells.settle()

    @inline
    def enter(self, i: int) -> None:
        """Put particle i in its cell, which remembers its position if that is the best there."""
        self.homes[i] = self.cells.visit(self.particles.positions[i], self.particles.values[i])

    @inline
    def pick_surplus(self, density: int) -> int:
        """From a cell that holds too many, any particle but the best. NONE if no cell does."""
        homes, crowded = self.homes, NONE
        for i in range(self.size):
            self.occupancy[homes[i]] = 0
        for i in range(self.size):
            self.occupancy[homes[i]] += 1
            crowded = homes[i] if self.occupancy[homes[i]] > density else crowded
        if crowded == NONE:
            return NONE
        values, occupants, count, best = self.particles.best_values, self.occupants, 0, 0
        for i in range(self.size):
            occupants[count] = i
            count += homes[i] == crowded
        for k in range(count):
            best = k if values[occupants[k]] < values[occupants[best]] else best
        pick = self.particles.rng.below(count - 1)
        return int(occupants[pick + (pick >= best)])

    @kernel
    def note_attractors_and_clear(self) -> None:
        self.find_attractors()
        for i in range(self.size):
            copy(self.noted[i], self.cells.bests[self.attractors[i]])
            self.noted_values[i] = self.cells.best_values[self.attractors[i]]
            self.former_homes[i] = NONE
        self.cells.clear()

    @kernel
    def make_room(self) -> None:
        """The cells' memory is full. Keep the attractors, and the points now occupied."""
        self.note_attractors_and_clear()
        for i in range(self.size):
            self.cells.visit(self.noted[i], self.noted_values[i])
            self.enter(i)
