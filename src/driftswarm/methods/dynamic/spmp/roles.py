"""The roles that SPMP's map gives to swarms, and what follows from them."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import squared_distance
from driftswarm.compiler.struct import Ints, Struct, Vector
from driftswarm.methods.dynamic.spmp.basins import Basins
from driftswarm.methods.dynamic.spmp.cells import NONE, ratio
from driftswarm.methods.dynamic.spmp.clouds import Clouds
from driftswarm.methods.dynamic.spmp.log import score_of
from driftswarm.parts.algebra import place_of_least
from driftswarm.parts.amp.swarms import AmpSwarms
from driftswarm.parts.exclusion import share_of_box, worse_of

ROAMING, SCOUT = NONE, NONE - 1  # Any other role is the basin in whose core the swarm is settled.
SCOUT_SIZE = 3
ROAMING_RADIUS, LEAST_RADIUS = 0.1, 0.05  # For exclusion. The first is over the root of dim.


class Roles(Struct):
    swarms: AmpSwarms
    basins: Basins
    clouds: Clouds
    roles: Ints  # Under each swarm's name.
    isolation: Vector  # The distance to the nearest other best.
    merits: Vector

    @classmethod
    def of(cls, basins: Basins, clouds: Clouds) -> "Roles":
        swarms = clouds.swarms
        isolation, merits = np.zeros((2, len(swarms.best_values)))
        roles = np.zeros(len(swarms.names), np.int64)
        return cls(
            swarms=swarms,
            basins=basins,
            clouds=clouds,
            roles=roles,
            isolation=isolation,
            merits=merits,
        )

    @inline
    def role(self, s: int) -> int:
        return int(self.roles[self.swarms.name(s)])

    @inline
    def begin(self, s: int, role: int) -> None:
        """For a new swarm."""
        self.clouds.begin(s)
        self.roles[self.swarms.name(s)] = role

    @kernel
    def core_of(self, i: int) -> int:
        return self.basins.core_of(self.swarms.particles.bests[i])

    @kernel
    def refresh(self) -> None:
        """A scout stays one until it is settled or lost. Then the trust is refreshed too."""
        swarms = self.swarms
        for s in range(swarms.count - 1, -1, -1):
            core = self.core_of(swarms.starts[s])
            for i in swarms.followers(s):
                if core != NONE and self.core_of(i) != core:
                    core = NONE
            if core != NONE or self.role(s) != SCOUT:
                self.roles[swarms.name(s)] = core
            elif swarms.count > 1 and self.is_lost(s):
                swarms.delete(s)
        self.basins.refresh_trust()

    @inline
    def is_lost(self, s: int) -> bool:
        for i in self.swarms.members(s):
            if self.basins.of_point(self.swarms.particles.bests[i]) != NONE:
                return False
        return True

    @kernel
    def exclude(self) -> None:
        """Delete the worse of two that are close, if both roam or both are settled in one core."""
        swarms, basins, a = self.swarms, self.basins, 0
        share = share_of_box(basins.count, swarms.particles.box.dim)
        while a < swarms.count:
            role, radius = self.role(a), ROAMING_RADIUS * self.clouds.root_dim
            if role >= 0:
                radius = max(LEAST_RADIUS, 0.5 * basins.volumes[role] * share)
            b = a + 1 if role != SCOUT else swarms.count
            while b < swarms.count and not (
                self.role(b) == role
                and squared_distance(swarms.bests[a], swarms.bests[b]) < radius**2
            ):
                b += 1
            if b < swarms.count:
                swarms.delete(worse_of(swarms, a, b))
            else:
                a += 1

    @kernel
    def split_stalled(self) -> None:
        """A stalled swarm in several cores leaves a swarm in each where it has two particles."""
        swarms = self.swarms
        for s in range(swarms.count - 1, -1, -1):
            size = swarms.size(s)
            if self.role(s) != SCOUT and swarms.stalls[s] >= size and self.straddles(s):
                swarms.delete(s)
                self.settle(swarms.end() + size)

    @inline
    def straddles(self, s: int) -> bool:
        seen = NONE
        for i in self.swarms.members(s):
            core = self.core_of(i)
            if core not in (NONE, seen) and seen != NONE:
                return True
            seen = max(seen, core)
        return False

    @kernel
    def settle(self, stop: int) -> None:
        """Group the free rows up to `stop` by core."""
        swarms, particles = self.swarms, self.swarms.particles
        while swarms.end() < stop:
            first, size, core = swarms.end(), 0, self.core_of(swarms.end())
            for i in range(first, stop):
                if core != NONE and self.core_of(i) == core:
                    swarms.swap(first + size, i)
                    size += 1
            if size < 2:
                stop -= 1
                swarms.swap(first, stop)
                continue
            s = swarms.add_best(size, size)
            for i in swarms.members(s):
                particles.place(i, particles.bests[i])
                particles.shake(i, 0.0)
            self.begin(s, core)

    @kernel
    def keep_best(self, count: int) -> None:
        """By the mean of their score and their isolation, each from 0 to 1. A scout's is halved."""
        swarms, isolation, merits = self.swarms, self.isolation, self.merits
        if swarms.count <= count:
            return
        nearest, farthest = math.inf, 0.0
        for s in range(swarms.count):
            square = math.inf
            for other in range(swarms.count):
                if other != s:
                    square = min(square, squared_distance(swarms.bests[s], swarms.bests[other]))
            isolation[s] = math.sqrt(square)
            nearest, farthest = min(nearest, isolation[s]), max(farthest, isolation[s])
        lowest = score_of(swarms.best_values[swarms.worst()])
        highest = score_of(swarms.best_values[swarms.best()])
        for s in range(swarms.count):
            merits[s] = ratio(score_of(swarms.best_values[s]) - lowest, highest - lowest)
            merits[s] += ratio(isolation[s] - nearest, farthest - nearest)
            merits[s] *= 0.5 if self.role(s) == SCOUT else 1.0
        while swarms.count > count:
            gone = place_of_least(merits, swarms.count)
            swarms.delete(gone)
            for s in range(gone, swarms.count):
                merits[s] = merits[s + 1]

    @kernel
    def send_scout(self) -> None:
        """Ask for the two new particles of a scout, if there is a basin to visit and room."""
        swarms, particles, basins = self.swarms, self.swarms.particles, self.basins
        summit, first = basins.summit_to_visit(), swarms.end()
        if summit == NONE or first + SCOUT_SIZE > len(particles.values):
            return
        cells, top, s = basins.cells, basins.summit_basins[summit], swarms.add(SCOUT_SIZE)
        basins.is_visited[top] = True
        particles.place(first, basins.summits[summit])
        for i in swarms.members(s):
            if i != first:
                cells.partition.scatter(particles.positions[i], cells.leaves[top], particles.rng)
            particles.shake(i, 0.0)
            particles.forget(i)
        particles.remember(first, -basins.summit_scores[summit])
        self.begin(s, SCOUT)
        swarms.ask(s, s + 1)
        swarms.batch.ask(first + 1, SCOUT_SIZE - 1)
