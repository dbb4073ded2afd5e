"""A parent swarm that explores, and founds child swarms on what it finds."""

import math
from typing import Any

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import squared_distance
from driftswarm.compiler.struct import Row, Struct
from driftswarm.engine.method import MAX_PARTICLES, Batch, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.limits import MAX_SWARMS, SCALAR, Size
from driftswarm.parts.particles import Particles
from driftswarm.parts.sampling import Cloud
from driftswarm.parts.skeleton import DynamicMethod
from driftswarm.parts.swarms import Swarms


class ParentChildMethod(DynamicMethod):
    """The defaults are mPSO's."""

    parent_size: int = parameter(5, 1, MAX_PARTICLES)
    child_size: int = parameter(10, 1, MAX_PARTICLES)
    max_children: int = parameter(100, 1, MAX_SWARMS)
    territory: float = parameter(0.3, 0)
    exclusion_radius: float = parameter(0.3, 0)
    cloud_radius: float = parameter(0.005, 0)

    def parent_child_size(self, dim: int, others: int = 0, operations: int = 0) -> Size:
        """With that many other particles, and operations, of the method's own."""
        repulsion = self.parent_size * self.max_children * (dim + SCALAR)
        birth = self.parent_size * min(self.child_size, self.parent_size) * SCALAR
        particles = others + self.parent_size + self.max_children * self.child_size
        return Size(particles, swarms=self.max_children, operations=repulsion + birth + operations)

    def parent_child_fields(self, task: Task, others: int = 0) -> dict[str, Any]:
        """The other particles come first, then the parent's, then the children's."""
        fields, stop = self.dynamic_fields(task), others + self.parent_size
        children = Swarms.empty(fields["particles"], self.max_children, stop)
        parent = Parent(
            particles=fields["particles"],
            batch=fields["batch"],
            children=children,
            cloud=Cloud.of("ball", task.box, task.rng),
            first=others,
            stop=stop,
            vacant=others,
            size=self.parent_size,
            **self.pick("child_size", "territory", "cloud_radius"),
        )
        return fields | {"parent": parent, "children": children} | self.pick("exclusion_radius")


class Parent(Struct):
    particles: Particles
    batch: Batch
    children: Swarms
    cloud: Cloud
    first: int  # It has the rows from `first` up to `stop`.
    stop: int
    vacant: int  # Its members from this row on have left, and wait to be replaced. At first, all.
    size: int
    child_size: int
    territory: float
    cloud_radius: float
    to_beat: float = math.inf  # Its best value at the start of the iteration.

    @inline
    def members(self) -> range:
        return range(self.first, self.stop)

    @inline
    def leader(self) -> int:
        return self.particles.best_of(self.first, self.size)

    @inline
    def best_value(self) -> float:
        return float(self.particles.best_values[self.leader()])

    @inline
    def best_with_children(self) -> tuple[Row, float]:
        leader = self.leader()
        if self.children.count > 0:
            point, value = self.children.best_point()
            if value < self.particles.best_values[leader]:
                return point, value
        return self.particles.bests[leader], self.particles.best_values[leader]

    @inline
    def ask(self) -> None:
        self.batch.ask(self.first, self.size)

    @inline
    def retire(self, i: int) -> None:
        self.vacant -= 1
        self.particles.swap(i, self.vacant)

    @kernel
    def replace_retired(self, speed: float) -> None:
        """Fill the vacant rows uniformly, and ask for them."""
        for i in range(self.vacant, self.stop):
            self.particles.scatter(i, speed)
        self.batch.ask(self.vacant, self.stop - self.vacant)
        self.vacant = self.stop

    @kernel
    def leave_territories(self) -> None:
        """Members in a child's territory offer it their point, and retire."""
        children, square = self.children, self.territory**2
        for i in range(self.vacant - 1, self.first - 1, -1):
            position = self.particles.positions[i]
            s = children.index.first_near(position, square, 0, children.count, -1)
            if s < children.count:
                children.offer(s, position, self.particles.values[i])
                self.retire(i)

    @kernel
    def give_birth(self, radius: float, speed: float) -> None:
        """If the best has improved, found a child there, and ask for its new particles.

        Members in its territory retire, and the best of them join it. The others come from a ball.
        """
        particles, children, founder = self.particles, self.children, self.leader()
        value = particles.best_values[founder]
        children.ask(0, 0)
        if not value < self.to_beat:
            return
        if children.is_full():
            worst = children.worst()
            if not value < children.best_values[worst]:
                return
            children.remove(worst)
        s = children.add(self.child_size)
        children.set_best(s, particles.bests[founder], value)
        for i in range(self.stop - 1, self.first - 1, -1):
            if squared_distance(particles.positions[i], children.bests[s]) <= self.territory**2:
                self.retire(i)
        row = children.starts[s]
        for i in range(self.vacant, min(self.stop, self.vacant + self.child_size)):
            particles.swap(i, particles.best_of(i, self.stop - i))
            particles.clone(row, i)
            row += 1
        for i in range(row, children.end()):
            self.cloud.sample(particles.positions[i], children.bests[s], radius)
            particles.shake(i, speed)
            particles.forget(i)
        children.ask(s, s + 1)
        self.batch.ask(row, children.end() - row)

    @kernel
    def spread_children(self, keep_best: bool) -> None:
        """Wake each child, put it in a ball round its best, and ask for parent and children."""
        children = self.children
        for s in range(children.count):
            children.asleep[s] = False
            for i in children.members(s):
                radius = 0.0 if keep_best and i == children.starts[s] else self.cloud_radius
                self.cloud.sample(self.particles.positions[i], children.bests[s], radius)
        children.ask(0, children.count)
        self.batch.ask(self.first, children.end() - self.first)

    @inline
    def learn_afresh(self) -> None:
        """Take the answer to `spread_children`. Every memory is void."""
        for i in self.members():
            self.particles.forget(i)
        self.children.learn_afresh()
