"""A parent population that explores, and founds child swarms on what it finds."""

import math
from typing import Any

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import squared_distance
from driftswarm.engine.method import MAX_PARTICLES, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.clouds import Cloud
from driftswarm.parts.response import DynamicMethod, Responder
from driftswarm.parts.swarms import MAX_SWARMS, Swarms


class FamilyMethod(DynamicMethod):
    """The defaults are mPSO's."""

    parent_size: int = parameter(5, 1, MAX_PARTICLES)
    child_size: int = parameter(10, 1, MAX_PARTICLES)
    max_children: int = parameter(100, 1, MAX_SWARMS)
    territory: float = parameter(0.3, 0)
    exclusion_radius: float = parameter(0.3, 0)
    cloud_radius: float = parameter(0.005, 0)

    def family_fields(self, task: Task, first: int = 0) -> dict[str, Any]:
        """The parent's rows begin at `first`, and the children's follow."""
        stop = first + self.parent_size
        fields = self.swarm_fields(task, stop + self.max_children * self.child_size)
        return fields | {
            "children": Swarms.none(fields["particles"], fields["batch"], self.max_children, stop),
            "cloud": Cloud.of("ball", task.box, task.rng),
            "first": first,
            "stop": stop,
            "vacant": first,
            **self.pick("parent_size", "child_size", "max_children"),
            **self.pick("territory", "exclusion_radius", "cloud_radius"),
        }


class Family(Responder):
    children: Swarms
    cloud: Cloud
    first: int  # The parent has the rows from `first` up to `stop`.
    stop: int
    vacant: int  # Its members from this row on have left, and wait to be replaced.
    parent_size: int
    child_size: int
    max_children: int
    territory: float
    exclusion_radius: float
    cloud_radius: float
    to_beat: float = math.inf  # The parent's best at the start of the iteration.

    @inline
    def parent_best(self) -> int:
        return self.particles.best_of(self.first, self.parent_size)

    @inline
    def retire(self, i: int) -> None:
        self.vacant -= 1
        self.particles.swap(i, self.vacant)

    @kernel
    def learn(self) -> None:
        batch = self.batch
        if batch.count > 0 and batch.first >= self.stop:
            self.children.learn()
        else:
            self.particles.remember_all(batch.first, batch.first + batch.count, batch.values)

    @kernel
    def replace_retired(self, speed: float) -> None:
        """Fill the parent's vacant rows uniformly, and ask for them."""
        for i in range(self.vacant, self.stop):
            self.particles.scatter(i, speed)
        self.batch.ask(self.vacant, self.stop - self.vacant)
        self.vacant = self.stop

    @kernel
    def repel(self) -> None:
        """Members in a child's territory offer it their point, and retire."""
        children, square = self.children, self.territory**2
        for i in range(self.vacant - 1, self.first - 1, -1):
            position = self.particles.positions[i]
            s = children.sites.first_near(position, square, 0, children.count, -1)
            if s < children.count:
                children.offer(s, position, self.particles.values[i])
                self.retire(i)

    @kernel
    def give_birth(self, radius: float, speed: float) -> None:
        """If the parent's best has improved, found a child there, and ask for its new particles.

        Members in its territory retire, and the best of them join it. The others come from a ball.
        """
        particles, children, founder = self.particles, self.children, self.parent_best()
        value = particles.best_values[founder]
        children.ask(0, 0)
        if not value < self.to_beat:
            return
        if children.count == self.max_children:
            worst = children.worst()
            if not value < children.best_values[worst]:
                return
            children.remove(worst)
        s = children.add(self.child_size)
        children.lead(s, particles.bests[founder], value)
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
        """Put each child in a ball round its best, and ask for the whole family."""
        children = self.children
        for s in range(children.count):
            children.asleep[s] = False
            for i in range(children.starts[s], children.starts[s + 1]):
                radius = 0.0 if keep_best and i == children.starts[s] else self.cloud_radius
                self.cloud.sample(self.particles.positions[i], children.bests[s], radius)
        children.ask(0, children.count)
        self.batch.ask(self.first, children.end() - self.first)

    @kernel
    def recover(self) -> None:
        for i in range(self.first, self.stop):
            self.particles.forget(i)
        self.children.learn_afresh()

    @kernel
    def nominate_best(self) -> None:
        best, children = self.parent_best(), self.children
        self.nominate(self.particles.bests[best], self.particles.best_values[best])
        if children.count > 0:
            best = children.best()
            self.nominate(children.bests[best], children.best_values[best])
