"""Cellular PSO (Hashemi and Meybodi 2009), reconstructed from the LADABPSO paper's 2.2 and 4.2.

"Cellular PSO: A PSO for Dynamic Environments". We do not have its text, so the steps' numbers are
ours. An iteration:

1. Each particle moves towards its attractor: the best point that the cells near it remember.
2. Each cell remembers the best point evaluated in it.
3. Cells that hold too many particles send the surplus anywhere.

After a change, the particles are scattered round their attractors, and the cells forget.
"""

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.phases import phase, then
from driftswarm.compiler.struct import Row
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.dynamic.cellular.cells import Cells
from driftswarm.methods.dynamic.cellular.grid import NONE, Grid
from driftswarm.parts.limits import Size
from driftswarm.parts.sampling import Cloud
from driftswarm.parts.skeleton import DynamicMethod, DynamicState


class CellularPSO(DynamicMethod):
    """Particles follow the best point in the nearby cells of a grid."""

    name = "cellular"

    particles: int = parameter(40, 1, 10_000)
    slices: int = parameter(10, 1, 1000)  # Along each axis.
    reach: int = parameter(2, 1, 1000)  # The radius of a Moore neighbourhood, in cells.
    density: int = parameter(10, 1, 10_000)  # The most particles in one cell.
    cloud_radius: float = parameter(0.005, 0)
    cells_per_particle: int = parameter(100, 4, 10_000)  # The capacity of the cells' memory.

    def capacity(self) -> int:
        return self.particles * self.cells_per_particle

    def size(self, dim: int) -> Size:
        numbers, search = Cells.costs(dim, self.slices, self.reach, self.capacity())
        return Size(self.particles, numbers=numbers, operations=self.particles * search)

    def start(self, task: Task) -> "CellularState":
        fields = self.dynamic_fields(task, speed_limit=self.reach / self.slices)
        cells = Cells.empty(task.box, self.slices, self.reach, self.capacity())
        return CellularState(
            **fields,
            **self.pick("density", "cloud_radius"),
            grid=Grid.of(fields["particles"], cells),
            cloud=Cloud.of("ball", task.box, task.rng),
            size=self.particles,
        )


class CellularState(DynamicState):
    grid: Grid
    cloud: Cloud
    size: int
    density: int
    cloud_radius: float
    evictions: int = 0  # In this iteration.

    @phase
    def initialise(self) -> None:
        self.iterate()

    @kernel
    def iterate(self) -> None:
        """Step 1."""
        particles, grid = self.particles, self.grid
        grid.update_attractors()
        for i in range(self.size):
            if grid.has_attractor(i):
                particles.step(i, grid.cells.bests[grid.attractors[i]], self.weights())
            else:  # There is nothing to follow yet.
                particles.scatter(i, particles.speed_limit)
        self.batch.ask(0, self.size)
        self.evictions = 0
        then(self.control_density)

    @kernel
    def update_memories(self) -> None:
        """Step 2."""
        self.particles.remember_batch()
        for i in self.particles.asked():
            self.grid.enter(i)

    @phase
    def control_density(self) -> None:
        """Step 3, one particle at a time. A grid that is too full to settle gets one round."""
        self.update_memories()
        surplus = self.grid.pick_surplus(self.density) if self.evictions < self.size else NONE
        if surplus == NONE:
            self.probe_sentinel()
        else:
            self.particles.scatter(surplus, self.particles.speed_limit)
            self.batch.ask(surplus, 1)
            self.evictions += 1
            then(self.control_density)

    @inline
    def best(self) -> tuple[Row, float]:
        return self.particles.best_point(self.size)  # Eviction spares it.

    @inline
    def respond(self) -> None:
        grid = self.grid
        if not grid.is_empty():  # Otherwise the first positions still wait for their values.
            grid.note_attractors_and_clear()
            for i in range(self.size):
                self.cloud.sample(self.particles.positions[i], grid.noted[i], self.cloud_radius)
                self.particles.forget(i)
        self.batch.ask(0, self.size)

    @inline
    def recover(self) -> None:
        self.update_memories()
