"""Complete-linkage clustering, in memory that is linear in the number of points."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    aligned,
    blocks,
    copy,
    load,
    maximum,
    minimum,
    padded,
    spread,
    sqrt,
    store,
)
from driftswarm.compiler.struct import Ints, Rows, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random
from driftswarm.parts.limits import pairs
from driftswarm.parts.point_index import PointIndex
from driftswarm.parts.swarms import Swarms


class Clusters(Struct):
    """A cluster goes by the number of its first point, and links its points in a chain."""

    points: Rows
    index: PointIndex
    labels: Ints
    links: Ints  # The next point of the same cluster, or -1.
    bounds: Vector  # No more than each cluster's least linkage, which merging can only raise.
    nearest: Vector  # From the cluster last measured to each of the others: the least distance
    farthest: Vector  # between two points, the greatest, and the sum of them all.
    summed: Vector
    partner_nearest: Vector
    count: int = 0

    @staticmethod
    def operations(count: int, dim: int) -> int:
        """Each distance is measured again a few times for each doubling of the clusters."""
        return 2 * count.bit_length() * pairs(count, dim)

    @classmethod
    def empty(cls, capacity: int, dim: int) -> "Clusters":
        vectors = ("bounds", "nearest", "farthest", "summed", "partner_nearest")
        return cls(
            points=padded(capacity, dim),
            index=PointIndex.empty(capacity, dim),
            labels=np.zeros(capacity, np.int64),
            links=np.zeros(capacity, np.int64),
            **{name: aligned(capacity) for name in vectors},  # type: ignore[arg-type]
        )

    @inline
    def fill(self, count: int, box: Box, rng: Random) -> None:
        """Add uniform points until there are at least so many."""
        while self.count < count:
            box.scatter(self.points[self.count], rng)
            self.count += 1

    @kernel
    def measure(self, cluster: int) -> int:
        """Returns the other cluster whose farthest point is closest."""
        nearest, farthest, summed = self.nearest, self.farthest, self.summed
        for at in blocks(self.count):
            least, most, whole, i = spread(math.inf), spread(0.0), spread(0.0), cluster
            while i >= 0:
                distances = sqrt(self.index.squares(self.points[i], at))
                least, most = minimum(least, distances), maximum(most, distances)
                whole, i = whole + distances, self.links[i]
            store(nearest, at, least)
            store(farthest, at, most)
            store(summed, at, whole)
        for i in range(self.count):
            first = self.labels[i]
            if first != i:
                nearest[first] = min(nearest[first], nearest[i])
                farthest[first] = max(farthest[first], farthest[i])
                summed[first] += summed[i]
                nearest[i], farthest[i] = 0.0, math.inf
        nearest[cluster], farthest[cluster] = 0.0, math.inf
        return int(np.argmin(farthest[: self.count]))

    @kernel
    def agglomerate(self) -> None:
        """Merge until the distances within clusters sum to as much as the gaps between them."""
        count, within, between = self.count, 0.0, 0.0
        for i in range(count):
            self.index.put(i, self.points[i])
            self.labels[i], self.links[i] = i, -1
        for i in range(count):
            self.bounds[i] = self.farthest[self.measure(i)]
            for other in range(i):
                between += self.nearest[other]
        while within < between:
            a = int(np.argmin(self.bounds[:count]))
            b = self.measure(a)
            if self.farthest[b] == math.inf:
                break
            if self.farthest[b] > self.bounds[a]:
                self.bounds[a] = self.farthest[b]
                continue
            within += self.summed[b]
            for at in blocks(count):
                store(self.partner_nearest, at, load(self.nearest, at))
            self.measure(b)
            between += self.nearest[a]  # The sum below has the gap between a and b twice.
            for other in range(count):
                between -= max(self.nearest[other], self.partner_nearest[other])
            self.merge(min(a, b), max(a, b))

    @inline
    def merge(self, kept: int, gone: int) -> None:
        last = gone
        self.labels[gone], self.bounds[gone] = kept, math.inf
        while self.links[last] >= 0:
            last = self.links[last]
            self.labels[last] = kept
        self.links[last], self.links[kept] = self.links[kept], gone

    @kernel
    def form_swarms(self, swarms: Swarms) -> None:
        """Make each cluster a swarm at rest. Single points stay here for the next time."""
        self.agglomerate()
        particles, singles = swarms.particles, 0
        for first in range(self.count):
            if self.labels[first] != first:
                continue
            if self.links[first] < 0:
                copy(self.points[singles], self.points[first])
                singles += 1
                continue
            row, i = swarms.end(), first
            while i >= 0:
                copy(particles.positions[row], self.points[i])
                particles.shake(row, 0.0)
                particles.forget(row)
                row, i = row + 1, self.links[i]
            s = swarms.add(row - swarms.end())
            swarms.set_best(s, particles.positions[swarms.starts[s]], math.inf)
            swarms.territories[s] = swarms.radius(s)
        self.count = singles
