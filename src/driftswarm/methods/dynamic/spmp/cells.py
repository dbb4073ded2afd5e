"""The cells that hold points of SPMP's log: their scores, their neighbours, and where to look."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    WIDTH,
    aligned,
    any_lane,
    blocks,
    inside,
    load,
    maximum,
    minimum,
    spread,
    store,
    where,
)
from driftswarm.compiler.struct import Ints, Matrix, Row, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random
from driftswarm.methods.dynamic.spmp.log import Log
from driftswarm.methods.dynamic.spmp.partition import Partition
from driftswarm.parts.algebra import rank
from driftswarm.parts.clustering import Clusters

NONE = -1
SCORED = 3  # A cell's score is the mean of its best so many.
ROUNDING = 1e-12  # Two cuts in one place may have been reached by different sums.
TOGETHER = 64
CROWDED = 100  # Points in a cell.


@inline
def ratio(part: float, whole: float) -> float:
    """0.5 if the range is empty."""
    return part / whole if whole > 0.0 else 0.5


class Cells(Struct):
    """They are numbered from the highest score down, and in a tie from the most points down."""

    partition: Partition
    log: Log
    numbers: Ints  # Of each leaf, or `NONE`.
    leaves: Ints
    counts: Ints  # S
    scores: Vector  # F
    summits: Ints  # The slot of its best point in the log.
    lows: Matrix  # Axis by axis.
    highs: Matrix
    neighbours: Ints
    misses: Vector
    nodes: Ints  # Of each slot of the log.
    found_leaves: Ints  # These are in the order of the log.
    found_counts: Ints
    found_summits: Ints
    found_best: Matrix
    found_values: Vector
    order: Ints
    count: int = 0
    most_points: int = 0  # Over all cells, in which an empty one counts 0 and scores 0.
    least_points: int = 0
    highest: float = 0.0
    lowest: float = 0.0

    @classmethod
    def of(cls, most: int, log: Log, box: Box) -> "Cells":
        partition, capacity = Partition.of(most, box), min(most, log.limit)
        whole = "leaves counts summits neighbours found_leaves found_counts found_summits order"
        return cls(
            partition=partition,
            log=log,
            numbers=np.full(len(partition.cuts), NONE, np.int64),
            scores=np.zeros(capacity),
            lows=aligned(len(partition.low), capacity + -capacity % WIDTH),
            highs=aligned(len(partition.low), capacity + -capacity % WIDTH),
            nodes=np.zeros(len(log.scores), np.int64),
            misses=aligned(capacity),
            found_best=np.zeros((capacity, SCORED)),
            found_values=np.zeros(capacity),
            **{name: np.zeros(capacity, np.int64) for name in whole.split()},  # type: ignore[arg-type]
        )

    @inline
    def of_point(self, point: Row) -> int:
        return int(self.numbers[self.partition.leaf_of(point)])

    @kernel
    def survey(self, count: int) -> None:
        """Cut the box into so many cells, and score them from the log."""
        partition, order = self.partition, self.order
        for cell in range(self.count):
            self.numbers[self.leaves[cell]] = NONE
        if count != partition.count:
            partition.divide(count)
        self.tally()
        self.sort()
        for cell in range(self.count):
            found, leaf = order[cell], self.found_leaves[order[cell]]
            self.numbers[leaf], self.leaves[cell] = cell, leaf
            self.counts[cell] = self.found_counts[found]
            self.scores[cell] = -self.found_values[found]
            self.summits[cell] = self.found_summits[found]
            partition.outline(leaf)
            for axis in range(partition.axes()):
                self.lows[axis, cell] = partition.low[axis]
                self.highs[axis, cell] = partition.high[axis]
        self.find_ranges()

    @inline
    def locate(self) -> None:
        """Find each logged point's leaf. They go down the tree together, so that none waits."""
        log, partition = self.log, self.partition
        for first in range(log.first, log.stop, TOGETHER):
            entries = range(first, min(first + TOGETHER, log.stop))
            for entry in entries:
                self.nodes[log.slot(entry)] = 1
            for depth in range(partition.depth):
                axis = depth % partition.box.dim
                for entry in entries:
                    slot = log.slot(entry)
                    self.nodes[slot] = partition.side(self.nodes[slot], log.points[slot, axis])

    @kernel
    def tally(self) -> None:
        log, best, self.count = self.log, self.found_best, 0
        self.locate()
        for entry in range(log.first, log.stop):
            slot = log.slot(entry)
            leaf, score = self.nodes[slot] - self.partition.leaves(), log.scores[slot]
            if self.numbers[leaf] == NONE:
                found = self.numbers[leaf] = self.count
                self.found_leaves[found], self.found_counts[found] = leaf, 0
                for place in range(SCORED):
                    best[found, place] = -math.inf
                self.count += 1
            found = self.numbers[leaf]
            self.found_counts[found] += 1
            is_summit = score > best[found, 0]
            self.found_summits[found] = slot if is_summit else self.found_summits[found]
            for place in range(SCORED):
                held = best[found, place]
                best[found, place], score = max(held, score), min(held, score)

    @kernel
    def sort(self) -> None:
        values, counts, order = self.found_values, self.found_counts, self.order
        for found in range(self.count):
            scored, summed = min(counts[found], SCORED), 0.0
            for place in range(scored):
                summed += self.found_best[found, place]
            values[found] = -summed / scored
        rank(values, self.count, order)
        for cell in range(1, self.count):
            found, k = order[cell], cell
            while (
                k > 0
                and values[order[k - 1]] == values[found]
                and counts[order[k - 1]] < counts[found]
            ):
                order[k], k = order[k - 1], k - 1
            order[k] = found

    @inline
    def find_ranges(self) -> None:
        is_full = self.count == self.partition.count
        self.least_points = self.most_points = self.counts[0] * is_full
        self.lowest = self.highest = self.scores[0] * is_full
        for cell in range(self.count):
            points, score = self.counts[cell], self.scores[cell]
            self.least_points = min(self.least_points, points)
            self.most_points = max(self.most_points, points)
            self.lowest, self.highest = min(self.lowest, score), max(self.highest, score)

    @kernel
    def find_neighbours(self, cell: int, stop: int) -> int:
        """List the cells before `stop` that share a face with this one, and count them.

        Those touch it along one axis, and overlap it along all the others.
        """
        count = 0
        for at in blocks(stop):
            misses = spread(0.0)
            for axis in range(self.partition.axes()):
                high = minimum(load(self.highs[axis], at), self.highs[axis, cell])
                shared = high - maximum(load(self.lows[axis], at), self.lows[axis, cell])
                misses += where(shared > ROUNDING, 0.0, where(shared < -ROUNDING, 2.0, 1.0))
            if any_lane((abs(misses - 1.0) < 0.5) & inside(at)):
                store(self.misses, at, misses)
                for other in range(at[0], at[0] + min(at[1], WIDTH)):
                    self.neighbours[count] = other
                    count += self.misses[other] == 1.0
        return count

    @inline
    def appeal(self, cell: int) -> float:
        """u, which is high for a cell with few points and a high score. It may be `NONE`."""
        points, score = (0, 0.0) if cell == NONE else (self.counts[cell], self.scores[cell])
        most, least = self.most_points, self.least_points
        rarity = ratio(most - 0.8 * points - 0.2 * least, most - least)
        height = ratio(score - self.lowest, self.highest - self.lowest)
        return 0.4 * rarity + 0.4 * max(0.0, 1.0 - points / CROWDED) + 0.2 * height

    @kernel
    def draw(self, clusters: Clusters, count: int, rng: Random) -> None:
        """Add so many points, in cells picked with the weight 0.8 u + 0.2 max u - min u."""
        partition = self.partition
        most = least = self.appeal(0 if self.count == partition.count else NONE)
        for cell in range(self.count):
            most, least = max(most, self.appeal(cell)), min(least, self.appeal(cell))
        while count > 0:
            leaf = rng.below(partition.leaves())
            weight = 0.2 + 0.8 * ratio(self.appeal(self.numbers[leaf]) - least, most - least)
            if partition.is_cell(leaf) and rng.uniform() < weight:
                partition.scatter(clusters.points[clusters.count], leaf, rng)
                clusters.count, count = clusters.count + 1, count - 1
