"""ACFPSO (Yazdani and others 2020).

"Adaptive Control of Subpopulations in Evolutionary Dynamic Optimization". We follow EDOLAB's
program, and the steps' numbers are ours. As a swarm contracts it is an explorer, an exploiter and
then a tracker. One explorer is free. An iteration:

1. Turns are drawn for the swarms that are awake, more for the better. The best and the free one
   get a turn each.
2. In its turn a swarm:
   a. moves, is classed anew, and sleeps if it has converged;
   b. and is compared with each other swarm, by an inner and an outer exclusion radius.
3. If the free swarm has stopped exploring, another takes its place.
4. The radius follows the number of trackers.

After a change, trackers are put on the corners of a box round their best, as wide as the shift.
"""

import math
from typing import Final

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    WIDTH,
    aligned,
    any_lane,
    blocks,
    largest,
    maximum,
    read,
    spread,
    store,
)
from driftswarm.compiler.phases import phase, then
from driftswarm.compiler.struct import Ints, Row, Vector
from driftswarm.engine.method import MAX_PARTICLES, Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.dynamic.acfpso.queue import NOBODY, Queue
from driftswarm.methods.dynamic.acfpso.shift import Shift
from driftswarm.parts.algebra import place_of_greatest
from driftswarm.parts.exclusion import worse_of
from driftswarm.parts.extents import find_centroid
from driftswarm.parts.limits import MAX_SWARMS, Size
from driftswarm.parts.skeleton import DynamicMethod, DynamicState
from driftswarm.parts.swarms import Swarms

EXPLORER, EXPLOITER, TRACKER = range(3)
# Of the radius. A tracker is within the first, and an explorer beyond both.
INNER, EXPLORING = 0.3, 0.8


class ACFPSO(DynamicMethod):
    """Small swarms, of which the better get more turns, and the converged sleep."""

    name = "acfpso"

    swarm_size: int = parameter(5, 2, MAX_PARTICLES)
    max_swarms: int = parameter(30, 1, MAX_SWARMS)  # Besides the free one.
    sleep_extent: float = parameter(0.0005, 0)
    initial_shift: float = parameter(0.01, 0)  # In each coordinate.

    def size(self, dim: int) -> Size:
        swarms = self.max_swarms + 1
        particles = swarms * self.swarm_size
        return Size(particles, swarms=swarms, numbers=particles * (dim + 1))

    def start(self, task: Task) -> "AcfpsoState":
        fields, capacity = self.dynamic_fields(task), self.max_swarms + 1
        swarms = Swarms.empty(fields["particles"], capacity)
        return AcfpsoState(
            **fields,
            **self.pick("swarm_size", "sleep_extent"),
            swarms=swarms,
            shift=Shift.of(swarms, self.initial_shift),
            classes=np.zeros(len(swarms.names), np.int64),
            queue=Queue.of(capacity),
            gaps=aligned(capacity),
        )


class AcfpsoState(DynamicState):
    """The free swarm is the last. Every length is the largest difference in any coordinate."""

    swarms: Swarms
    shift: Shift
    classes: Ints  # Under each swarm's name.
    queue: Queue
    gaps: Vector  # From the current swarm's best to each other's.
    swarm_size: int
    sleep_extent: Final[float]
    radius: float = 1.0
    other: int = 0  # The next swarm to compare the current one with.

    @inline
    def free(self) -> int:
        return self.swarms.count - 1

    @inline
    def is_tracker(self, s: int) -> bool:
        return bool(self.classes[self.swarms.name(s)] == TRACKER)

    @phase
    def initialise(self) -> None:
        self.add_free()

    @inline
    def iterate(self) -> None:
        self.queue.draw(self.swarms)  # Step 1.
        self.move()

    @kernel
    def move(self) -> None:
        """Step 2a, in the next turn."""
        if not self.queue.advance():
            self.end_iteration()
            return
        swarms, s = self.swarms, self.queue.current()
        swarms.step(s, self.weights())
        swarms.ask(s, s + 1)
        then(self.classify)

    @phase
    def classify(self) -> None:
        swarms, s = self.swarms, self.queue.current()
        swarms.learn()
        extent = self.extent(s)
        kind = int(extent <= EXPLORING * self.radius) + int(extent <= INNER * self.radius)
        self.classes[swarms.name(s)], self.other = kind, 0
        if extent <= self.sleep_extent:
            swarms.asleep[s] = True
            self.queue.cancel_later_turns()
        if swarms.best_values[s] == math.inf:  # It has nothing to follow.
            self.other = swarms.count
            if self.expel(s):
                return
        self.exclude()

    @inline
    def extent(self, s: int) -> float:
        """How far the memories lie from their centroid."""
        swarms, widest = self.swarms, spread(0.0)
        find_centroid(swarms, s, self.particles.bests)
        for i in swarms.members(s):
            for at in blocks(self.box.dim):
                gap = read(self.particles.bests[i], at) - read(swarms.centroid, at)
                widest = maximum(abs(gap), widest)
        return largest(widest)

    @kernel
    def exclude(self) -> None:
        """Step 2b. It waits for the values of the free swarm whenever that starts again."""
        while self.queue.current() != NOBODY:
            s = self.queue.current()
            other, gap = self.next_within_radius(s)
            if other == NOBODY:
                break
            self.other, loser = other + 1, self.loser(s, other, gap)
            if loser != NOBODY and self.expel(loser):
                return
        self.move()

    @inline
    def next_within_radius(self, s: int) -> tuple[int, float]:
        swarms = self.swarms
        for start in range(self.other, swarms.count, WIDTH):
            at = (start, swarms.count - start)
            gaps = swarms.index.widest_gaps(swarms.bests[s], at)
            if any_lane(gaps < self.radius):
                store(self.gaps, at, gaps)
                for other in range(start, min(start + WIDTH, swarms.count)):
                    if self.gaps[other] < self.radius and other != s:
                        return other, self.gaps[other]
        return NOBODY, 0.0

    @inline
    def loser(self, a: int, b: int, gap: float) -> int:
        swarms, trackers = self.swarms, int(self.is_tracker(a)) + int(self.is_tracker(b))
        if gap <= INNER * self.radius or trackers == 0:
            return self.free() if max(a, b) == self.free() else worse_of(swarms, a, b)
        if trackers == 2:
            return NOBODY
        tracker, guest = (a, b) if self.is_tracker(a) else (b, a)
        return NOBODY if swarms.best_values[guest] < swarms.best_values[tracker] else guest

    @kernel
    def expel(self, s: int) -> bool:
        """Delete the swarm. If it is the free one, start it again instead, and return True."""
        if s == self.free():
            self.restart_free()
            then(self.end_restart)
            return True
        self.swarms.remove(s)
        self.queue.renumber(s)
        self.other -= self.other > s
        return False

    @kernel
    def restart_free(self) -> None:
        self.swarms.scatter(self.free(), 0.0)
        self.shift.anchors.clear(self.free())
        self.classes[self.swarms.name(self.free())] = EXPLORER

    @phase
    def end_restart(self) -> None:
        self.swarms.learn()
        self.exclude()

    @kernel
    def end_iteration(self) -> None:
        """Step 3."""
        swarms = self.swarms
        if self.classes[swarms.name(self.free())] == EXPLORER:
            self.update_radius()
            return
        if swarms.is_full():
            swarms.remove(place_of_greatest(swarms.best_values, self.free()))
        self.add_free()

    @inline
    def add_free(self) -> None:
        self.swarms.add(self.swarm_size)
        self.restart_free()
        then(self.learn_free)

    @phase
    def learn_free(self) -> None:
        self.swarms.learn()
        self.update_radius()

    @kernel
    def update_radius(self) -> None:
        """Step 4."""
        trackers = 0
        for s in range(self.swarms.count):
            trackers += self.is_tracker(s)
        self.radius = 1.0 / max(trackers, 1)
        self.probe_sentinel()

    @inline
    def best(self) -> tuple[Row, float]:
        return self.swarms.best_point()

    @inline
    def respond(self) -> None:
        swarms = self.swarms
        self.shift.estimate(self.classes, TRACKER)
        for s in range(swarms.count):
            swarms.asleep[s] = False
            if self.is_tracker(s):
                self.shift.anchors.renew(s)
                if s != self.free():
                    self.shift.put_on_corners(s)
        swarms.ask(0, swarms.count)

    @inline
    def recover(self) -> None:
        self.swarms.learn_afresh()
