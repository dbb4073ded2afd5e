"""CPSO (Yang and Li 2010).

"A Clustering Particle Swarm Optimizer for Locating and Tracking Multiple Optima in Dynamic
Environments". We follow EDOLAB's program, and the steps' numbers are ours. Random points are
clustered into small swarms. An iteration:

1. Each swarm that has not converged:
   a. moves;
   b. and each particle that has improved teaches the swarm's best, one coordinate at a time.
2. Swarms that overlap merge, and keep their best particles.
3. Swarms that have converged stop. If all have, a random one is added.

After a change, the swarms' bests and new random points are clustered afresh.
"""

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import squared_distance
from driftswarm.compiler.phases import inline_phase, phase, then
from driftswarm.compiler.struct import Row
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.clustering import MOST_POINTS, Clusters
from driftswarm.parts.exclusion import overlap
from driftswarm.parts.extents import radius_of
from driftswarm.parts.limits import Size
from driftswarm.parts.skeleton import DynamicMethod, DynamicState
from driftswarm.parts.swarms import Swarms

CLUSTERED_SPEED, ADDED_SPEED = 0.25, 0.2  # The greatest, at a swarm's start.


class CPSO(DynamicMethod):
    """Small clusters of random points search, merge as they meet, and form anew at a change."""

    name = "cpso"

    inertia: float = 0.6
    cognitive: float = parameter(0.6 * 1.7, 0)  # The source constricts these two by the inertia.
    social: float = parameter(0.6 * 1.7, 0)
    particles: int = parameter(100, 2, MOST_POINTS)
    swarm_size: int = parameter(5, 2, MOST_POINTS)  # The most.
    overlap: float = parameter(0.7, 0, 1)
    convergence_radius: float = parameter(1e-6, 0)

    def size(self, dim: int) -> Size:
        """Each swarm's best is clustered at a change, so there are no more swarms than points."""
        points, clustering = self.particles, Clusters.operations(self.particles, dim)
        particles = points * self.swarm_size
        return Size(particles, swarms=points, numbers=2 * points * dim, operations=clustering)

    def start(self, task: Task) -> "CpsoState":
        fields = self.dynamic_fields(task)
        return CpsoState(
            **fields,
            **self.pick("swarm_size", "overlap", "convergence_radius"),
            swarms=Swarms.empty(fields["particles"], self.particles),
            clusters=Clusters.empty(self.particles, task.box.dim),
        )


class CpsoState(DynamicState):
    """A swarm that has converged is asleep."""

    swarms: Swarms
    clusters: Clusters
    swarm_size: int
    overlap: float
    convergence_radius: float
    current: int = 0  # The swarm whose turn it is,
    teacher: int = 0  # the particle that teaches its best,
    axis: int = 0  # and the coordinate that is being tried.

    @phase
    def initialise(self) -> None:
        self.form_swarms()
        then(self.end_iteration)

    @kernel
    def form_swarms(self) -> None:
        swarms, clusters = self.swarms, self.clusters
        for s in range(swarms.count):
            clusters.add(swarms.bests[s])
        swarms.count = 0
        clusters.fill(len(clusters.points), self.box, self.rng)
        clusters.merge_until_none_is_alone(self.swarm_size)
        clusters.form_swarms(swarms, 1, CLUSTERED_SPEED)
        swarms.ask(0, swarms.count)

    @inline
    def iterate(self) -> None:
        self.move(0)

    @kernel
    def move(self, first: int) -> None:
        """Step 1a, for the next swarm that has not converged."""
        swarms = self.swarms
        s = self.current = swarms.next_awake(first)
        if s == swarms.count:
            self.merge_overlaps()
            self.stop_converged()
            return
        swarms.step(s, self.weights())
        swarms.ask(s, s + 1)
        then(self.begin_teaching)

    @inline_phase
    def begin_teaching(self) -> None:
        self.find_teacher(self.batch.first)

    @kernel
    def find_teacher(self, first: int) -> None:
        """Step 1b, from this particle on."""
        swarms, particles, s = self.swarms, self.particles, self.current
        for i in range(first, swarms.starts[s + 1]):
            if particles.remember(i, self.batch.values[i]):
                swarms.offer(s, particles.positions[i], self.batch.values[i])
                self.teacher = i
                self.try_coordinate(0)
                then(self.learn_coordinate)
                return
        self.move(s + 1)

    @inline
    def try_coordinate(self, axis: int) -> None:
        """Ask for the best with this coordinate from the teacher, through the batch's spare row."""
        self.batch.ask_copy(self.swarms.bests[self.current])
        self.batch.points[self.batch.first, axis] = self.particles.positions[self.teacher, axis]
        self.axis = axis

    @inline_phase
    def learn_coordinate(self) -> None:
        if self.batch.answer() < self.swarms.best_values[self.current]:
            self.adopt_trial()
        if self.axis + 1 < self.box.dim:
            self.try_coordinate(self.axis + 1)
        else:
            self.find_teacher(self.teacher + 1)

    @kernel
    def adopt_trial(self) -> None:
        """It becomes the swarm's best, and the position and memory of its best particle."""
        batch, best = self.batch, self.swarms.best_member(self.current)
        self.particles.place(best, batch.points[batch.first])
        batch.values[best] = batch.answer()  # That particle's turn to teach may be yet to come.
        self.particles.remember(best, batch.answer())
        self.swarms.set_best(self.current, batch.points[batch.first], batch.answer())

    @kernel
    def merge_overlaps(self) -> None:
        """Step 2. A swarm with no value has nothing to follow, and is deleted."""
        swarms = self.swarms
        swarms.remove_failed()
        while True:
            a, b = self.first_overlap()
            if a == swarms.count:
                break
            size = swarms.size(a) + swarms.size(b)
            territory = 0.5 * (swarms.territories[a] + swarms.territories[b])
            swarms.remove(b)
            swarms.remove(a)
            swarms.territories[swarms.add_best(size, size)] = territory
        for s in range(swarms.count - 1, -1, -1):
            if swarms.size(s) > self.swarm_size:
                size, territory = swarms.size(s), swarms.territories[s]
                swarms.remove(s)
                swarms.territories[swarms.add_best(self.swarm_size, size)] = territory

    @kernel
    def first_overlap(self) -> tuple[int, int]:
        """Among the swarms that have not converged. If there is none, the number of swarms."""
        swarms, positions = self.swarms, self.particles.positions
        for a in range(swarms.count):
            for b in range(a + 1, 0 if swarms.asleep[a] else swarms.count):
                territory = min(swarms.territories[a], swarms.territories[b])
                if (
                    not swarms.asleep[b]
                    and squared_distance(swarms.bests[a], swarms.bests[b]) < territory**2
                    and overlap(swarms, a, b, positions, self.overlap)
                ):
                    return a, b
        return swarms.count, swarms.count

    @kernel
    def stop_converged(self) -> None:
        """Step 3."""
        swarms = self.swarms
        for s in range(swarms.count):
            swarms.asleep[s] = swarms.asleep[s] or radius_of(swarms, s) < self.convergence_radius
        swarms.ask(0, 0)
        if swarms.next_awake(0) == swarms.count:
            swarms.make_room()
            s = swarms.add(self.swarm_size)
            swarms.scatter(s, ADDED_SPEED)
            swarms.territories[s] = 0.0
        then(self.end_iteration)

    @phase
    def end_iteration(self) -> None:
        self.swarms.learn()
        self.probe_sentinel()

    @inline
    def best(self) -> tuple[Row, float]:
        return self.swarms.best_point()

    @inline
    def respond(self) -> None:
        self.form_swarms()

    @inline
    def recover(self) -> None:
        self.swarms.learn()
