"""Agglomerative clustering, in memory that is linear in the number of points."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    aligned,
    blocks,
    copy,
    inside,
    largest,
    load,
    maximum,
    minimum,
    padded,
    spread,
    sqrt,
    store,
    total,
    where,
)
from driftswarm.compiler.struct import Ints, Rows, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random
from driftswarm.parts.extents import radius_of
from driftswarm.parts.limits import pairs
from driftswarm.parts.point_index import PointIndex
from driftswarm.parts.swarms import Swarms

MOST_POINTS = 10_000  # Clustering takes quadratic time.


class Clusters(Struct):
    """A cluster goes by the number of its first point, and links its points in a chain."""

    points: Rows
    index: PointIndex
    by_nearest: bool  # Single linkage. Otherwise it is complete.
    labels: Ints
    links: Ints  # The next point of the same cluster, or -1.
    sizes: Vector  # Infinite for a point that is not the first of its cluster.
    joined: Ints  # Those points.
    bounds: Vector  # No more than each cluster's least linkage, which merging can only raise.
    nearest: Vector  # From the cluster last measured to each of the others: the least distance
    farthest: Vector  # between two points, the greatest, and the sum of them all.
    summed: Vector
    partner_nearest: Vector
    count: int = 0
    merges: int = 0
    taking_part: int = 0  # The first so many points are being clustered.

    @staticmethod
    def operations(count: int, dim: int, by_nearest: bool = False) -> int:
        """Each distance is measured again a few times for each doubling of the clusters.

        Under single linkage a cluster grows by one point at a time, and is measured each time.
        """
        return max(2 * count.bit_length(), by_nearest * count // 2) * pairs(count, dim)

    @classmethod
    def empty(cls, capacity: int, dim: int, by_nearest: bool = False) -> "Clusters":
        vectors = ("sizes", "bounds", "nearest", "farthest", "summed", "partner_nearest")
        labels, links, joined = np.zeros((3, capacity), np.int64)
        return cls(
            points=padded(capacity, dim),
            index=PointIndex.empty(capacity, dim),
            by_nearest=by_nearest,
            labels=labels,
            links=links,
            joined=joined,
            **{name: aligned(capacity) for name in vectors},  # type: ignore[arg-type]
        )

    @inline
    def add(self, point: Vector) -> None:
        copy(self.points[self.count], point)
        self.count += 1

    @inline
    def fill(self, count: int, box: Box, rng: Random) -> None:
        """Add uniform points until there are at least so many."""
        while self.count < count:
            box.scatter(self.points[self.count], rng)
            self.count += 1

    @kernel
    def begin(self, taking_part: int) -> None:
        """Make each point a cluster."""
        self.taking_part, self.merges = taking_part, 0
        for i in range(self.count):
            self.index.put(i, self.points[i])
            self.labels[i], self.links[i], self.sizes[i], self.bounds[i] = i, -1, 1, 0.0

    @kernel
    def measure(self, cluster: int, most_points: int) -> tuple[int, float]:
        """Returns its closest partner for a cluster no larger than this, and their linkage."""
        nearest, farthest, summed = self.nearest, self.farthest, self.summed
        for at in blocks(self.taking_part):
            least, most, whole, i = spread(math.inf), spread(0.0), spread(0.0), cluster
            while i >= 0:
                distances = sqrt(self.index.squares(self.points[i], at))
                least, most = minimum(least, distances), maximum(most, distances)
                whole, i = whole + distances, self.links[i]
            store(nearest, at, least)
            store(farthest, at, most)
            store(summed, at, whole)
        for k in range(self.merges):
            i = self.joined[k]
            first = self.labels[i]
            nearest[first], nearest[i] = min(nearest[first], nearest[i]), 0.0
            farthest[first] = max(farthest[first], farthest[i])
            summed[first] += summed[i]
        nearest[cluster] = 0.0
        size, self.sizes[cluster] = self.sizes[cluster], math.inf  # It is no partner of its own.
        partner = self.least(nearest if self.by_nearest else farthest, most_points - size)
        self.sizes[cluster] = size
        return partner

    @inline
    def least(self, values: Vector, most_points: float) -> tuple[int, float]:
        """The cluster with the least value among those no larger than this, and that value."""
        lowest, numbers = spread(math.inf), spread(0.0)
        for at in blocks(self.taking_part):
            fits = (load(self.sizes, at) < most_points + 0.5) & inside(at)
            is_lower = (load(values, at) < lowest) & fits
            lowest = where(is_lower, load(values, at), lowest)
            numbers = where(is_lower, load(self.index.numbers, at), numbers)
        value = -largest(-lowest)
        return -int(largest(where(lowest > value, -math.inf, -numbers))), value

    @kernel
    def closest_pair(self, most_points: int) -> tuple[int, int]:
        """Among those with no more points than this. Their first was measured last; or is -1."""
        while True:
            a, bound = self.least(self.bounds, most_points - 1)
            if bound == math.inf:
                return -1, -1
            b, self.bounds[a] = self.measure(a, most_points)
            if self.bounds[a] <= bound:
                return a, b

    @kernel
    def merge(self, a: int, b: int) -> int:
        """Returns the new cluster's size."""
        kept, gone = min(a, b), max(a, b)
        last = gone
        self.labels[gone] = kept
        while self.links[last] >= 0:
            last = self.links[last]
            self.labels[last] = kept
        self.links[last], self.links[kept] = self.links[kept], gone
        self.sizes[kept], self.sizes[gone] = self.sizes[kept] + self.sizes[gone], math.inf
        self.joined[self.merges], self.merges = gone, self.merges + 1
        return int(self.sizes[kept])

    @kernel
    def merge_until_balanced(self, count: int, needed: int) -> None:
        """AMP's rule, for the first so many points.

        Merge until the distances within clusters sum to as much as the gaps between them, and one
        cluster has the size that is needed.
        """
        self.begin(count)
        gaps = spread(0.0)
        for i in range(count):
            self.bounds[i] = self.measure(i, count)[1]
            for at in blocks(i):
                gaps += load(self.nearest, at)
        within, between, size = 0.0, total(gaps), 1
        while within < between or size < needed:
            a, b = self.closest_pair(count)
            if a < 0:
                break
            within += self.summed[b]
            for at in blocks(count):
                store(self.partner_nearest, at, load(self.nearest, at))
            self.measure(b, count)
            gaps = spread(0.0)  # That between a and b comes twice.
            for at in blocks(count):
                gaps += maximum(load(self.nearest, at), load(self.partner_nearest, at))
            between -= total(gaps) - self.nearest[a]
            size = max(size, self.merge(a, b))

    @kernel
    def merge_until_none_is_alone(self, most_points: int) -> None:
        """CPSO's rule. It also stops once no two clusters would fit in one."""
        self.begin(self.count)
        alone = self.count
        while alone > 0:
            a, b = self.closest_pair(most_points)
            if a < 0:
                break
            alone -= int(self.sizes[a] == 1) + int(self.sizes[b] == 1)
            self.merge(a, b)

    @kernel
    def form_swarms(self, swarms: Swarms, smallest: int, speed: float) -> None:
        """Make a swarm of each cluster of at least this size. The other points stay here."""
        particles, kept = swarms.particles, 0
        for first in range(self.count):
            if self.labels[first] != first or self.sizes[first] < smallest:
                continue
            s, i = swarms.add(int(self.sizes[first])), first
            for row in swarms.members(s):
                particles.place(row, self.points[i])
                particles.shake(row, speed)
                particles.forget(row)
                i = self.links[i]
            swarms.set_best(s, self.points[first], math.inf)
            swarms.territories[s] = radius_of(swarms, s)
        for i in range(self.count):
            if self.sizes[self.labels[i]] < smallest:
                copy(self.points[kept], self.points[i])
                kept += 1
        self.count = kept
