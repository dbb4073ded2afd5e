"""SPMP's map of basins, and how far it is trusted. Making it costs no evaluations."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import Flags, Ints, Row, Rows, Struct, Vector
from driftswarm.methods.dynamic.spmp.cells import NONE, ROUNDING, Cells
from driftswarm.parts.algebra import median
from driftswarm.parts.swarms import Swarms

WORTH_A_SCOUT = 0.01  # The least share of the box in a core.
MOST_SUMMITS = 200  # At most 100 cores are that large. The rest is for visited ones that are not.


class Basins(Struct):
    """A basin goes by the number of its top cell, so the higher of two has the lower number."""

    cells: Cells
    swarms: Swarms
    tops: Ints  # Each cell's basin,
    cores: Ints  # and the same if it is in the core. Both are `NONE` if the basin was dropped.
    passes: Vector  # The score of each basin's highest pass to a higher one,
    beyond: Ints  # and the cell on its other side.
    points: Ints  # n
    sizes: Ints  # m
    parts: Ints  # k
    volumes: Vector  # V
    confidences: Vector
    is_vacant: Flags
    is_visited: Flags
    samples: Vector  # For medians.
    order: Ints
    summits: Rows  # Of the basins that are visited or worth a scout, which outlast the log's slots,
    summit_scores: Vector
    summit_basins: Ints  # and which basins those are.
    summit_count: int = 0
    count: int = 0  # B
    tau: float = 0.0  # A basin that is no more prominent is merged.
    usual_points: float = 0.0  # The median S.
    mean_confidence: float = 0.0
    coverage: float = 0.0  # The part of Z that does not depend on the swarms.
    quality: float = 0.0  # Z
    trust: float = 0.0  # w
    is_guiding: bool = False

    @classmethod
    def of(cls, cells: Cells, swarms: Swarms) -> "Basins":
        capacity = len(cells.scores)
        kinds = dict.fromkeys(("passes", "volumes", "confidences", "samples"), "float64")
        whole = ("tops", "cores", "beyond", "points", "sizes", "parts", "order")
        kinds |= dict.fromkeys(whole, "int64")
        kinds |= dict.fromkeys(("is_vacant", "is_visited"), "bool")
        return cls(
            cells=cells,
            swarms=swarms,
            summits=padded(MOST_SUMMITS, cells.partition.box.dim),
            summit_scores=np.zeros(MOST_SUMMITS),
            summit_basins=np.zeros(MOST_SUMMITS, np.int64),
            **{name: np.zeros(capacity, kind) for name, kind in kinds.items()},  # type: ignore[arg-type]
        )

    @inline
    def of_point(self, point: Row) -> int:
        cell = self.cells.of_point(point)
        return NONE if cell == NONE else int(self.tops[cell])

    @inline
    def core_of(self, point: Row) -> int:
        cell = self.cells.of_point(point)
        return NONE if cell == NONE else int(self.cores[cell])

    @inline
    def prominence(self, top: int) -> float:
        return float(self.cells.scores[top] - self.passes[top])

    @kernel
    def build(self, cell_count: int) -> None:
        """Map the log on so many cells."""
        visited = self.keep_visited_summits()
        self.cells.survey(cell_count)
        self.count, self.coverage = 0, 0.0
        if self.cells.count > 0:
            self.link_cells()
            self.fix_thresholds()
            self.merge_minor()
            self.find_cores()
            self.drop_doubtful()
            self.find_coverage()
        self.find_summits(visited)

    @inline
    def keep_visited_summits(self) -> int:
        visited = 0
        for k in range(self.summit_count):
            copy(self.summits[visited], self.summits[k])
            visited += self.is_visited[self.summit_basins[k]]
        return visited

    @kernel
    def link_cells(self) -> None:
        """Each joins the basin of its best neighbour, if that is higher, and may be a pass."""
        cells = self.cells
        for cell in range(cells.count):
            neighbours = cells.find_neighbours(cell, cell)
            top = self.tops[cell] = self.tops[cells.neighbours[0]] if neighbours else cell
            self.points[cell], self.sizes[cell], self.parts[cell] = 0, 0, 1
            self.passes[cell], self.is_visited[cell] = -math.inf, False
            self.points[top] += cells.counts[cell]
            self.sizes[top] += 1
            self.note_passes(cell, neighbours)

    @inline
    def note_passes(self, cell: int, neighbours: int) -> None:
        for k in range(neighbours):
            other = self.cells.neighbours[k]
            if self.tops[other] != self.tops[cell]:
                low, high = (cell, other) if self.tops[cell] > self.tops[other] else (other, cell)
                score = self.cells.scores[max(cell, other)]
                if score > self.passes[self.tops[low]]:
                    self.passes[self.tops[low]], self.beyond[self.tops[low]] = score, high

    @kernel
    def fix_thresholds(self) -> None:
        samples, count = self.samples, 0
        for cell in range(self.cells.count):
            samples[cell] = self.cells.counts[cell]
        self.usual_points = median(samples, self.cells.count, self.order)
        for cell in range(self.cells.count):
            if self.passes[cell] > -math.inf:
                samples[count], count = self.prominence(cell), count + 1
        if count == 0:
            deviation = self.deviation(NONE)
            self.tau = deviation if deviation > 0.0 else 1.0
            return
        middle = median(samples, count, self.order)
        for k in range(count):
            samples[k] = abs(samples[k] - middle)
        self.tau = middle + median(samples, count, self.order)

    @kernel
    def deviation(self, top: int) -> float:
        """Of the scores of this basin's cells, or for `NONE` of all."""
        summed, squares, count, first = 0.0, 0.0, 0, max(top, 0)
        for cell in range(first, self.cells.count):
            if top in (NONE, self.tops[cell]):
                drop = self.cells.scores[first] - self.cells.scores[cell]
                summed, squares, count = summed + drop, squares + drop * drop, count + 1
        return math.sqrt(max(squares / count - (summed / count) ** 2, 0.0))

    @kernel
    def merge_minor(self) -> None:
        """The lowest first. A merger may open a pass for a lower basin, so those are seen again."""
        cells, top = self.cells, self.cells.count - 1
        while top > 0:
            bar = self.tau * (2.0 if self.points[top] < self.usual_points else 1.0)
            if self.tops[top] != top or self.prominence(top) > bar:
                top -= 1
                continue
            heir = self.tops[self.beyond[top]]
            self.points[heir] += self.points[top]
            self.sizes[heir] += self.sizes[top]
            self.parts[heir] += self.parts[top]
            for cell in range(top, cells.count):
                if self.tops[cell] == top:
                    self.tops[cell] = heir
                    self.note_passes(cell, cells.find_neighbours(cell, cells.count))
            top = cells.count - 1

    @kernel
    def find_cores(self) -> None:
        cells, floors, tau = self.cells, self.samples, self.tau
        for cell in range(cells.count):
            top = self.tops[cell]
            if top == cell:
                prominence, n, m = self.prominence(top), self.points[top], self.sizes[top]
                is_finite = prominence < math.inf
                depth = max(prominence / 2.0 if is_finite else self.deviation(top), tau)
                floors[top], self.volumes[top] = cells.scores[top] - depth, 0.0
                self.confidences[top] = (
                    0.5 * n / (n + self.usual_points)
                    + 0.35 * (prominence / (prominence + tau) if is_finite else 1.0)
                    + 0.15 * m / (m + self.parts[top] + 3)
                )
            self.cores[cell] = top if cells.scores[cell] >= floors[top] else NONE
            self.volumes[top] += (self.cores[cell] == top) / cells.partition.count

    @kernel
    def find_vacancies(self) -> int:
        """Returns how many basins have a swarm's best in them."""
        occupied = 0
        for cell in range(self.cells.count):
            self.is_vacant[cell] = self.tops[cell] == cell
        for s in range(self.swarms.count):
            top = self.of_point(self.swarms.bests[s])
            if top != NONE and self.is_vacant[top]:
                self.is_vacant[top], occupied = False, occupied + 1
        return occupied

    @kernel
    def drop_doubtful(self) -> None:
        """Vacant basins with less than the vacant ones' mean confidence."""
        self.find_vacancies()
        summed, points = 0.0, 0
        for top in range(self.cells.count):
            if self.is_vacant[top]:
                summed += self.confidences[top] * self.points[top]
                points += self.points[top]
        for cell in range(self.cells.count):
            top = self.tops[cell]
            if self.is_vacant[top] and self.confidences[top] < summed / points - ROUNDING:
                self.tops[cell] = self.cores[cell] = NONE

    @inline
    def find_coverage(self) -> None:
        cells, in_cores, points, summed = self.cells, 0, 0, 0.0
        for cell in range(cells.count):
            in_cores, points = in_cores + (self.cores[cell] != NONE), points + cells.counts[cell]
            if self.tops[cell] == cell:
                self.count, summed = self.count + 1, summed + self.confidences[cell]
        self.mean_confidence, mean = summed / self.count, points / cells.count
        a, b = cells.count / cells.partition.count, in_cores / cells.partition.count
        e = mean / (mean + math.sqrt(cells.most_points + 1))
        self.coverage = 0.3 * math.sqrt(a) + 0.15 * b + 0.2 * e

    @kernel
    def find_summits(self, visited: int) -> None:
        """A basin is visited if it holds the summit of one that was, in the last map."""
        cells, count = self.cells, 0
        for k in range(visited):
            top = self.of_point(self.summits[k])
            if top != NONE:
                self.is_visited[top] = True
        for top in range(cells.count):
            is_wanted = self.is_visited[top] or self.volumes[top] >= WORTH_A_SCOUT - ROUNDING
            if self.tops[top] == top and is_wanted and count < MOST_SUMMITS:
                copy(self.summits[count], cells.log.points[cells.summits[top]])
                self.summit_scores[count] = cells.log.scores[cells.summits[top]]
                self.summit_basins[count], count = top, count + 1
        self.summit_count = count

    @kernel
    def refresh_trust(self) -> None:
        occupied, basins = self.find_vacancies(), self.count
        enough = min(1.0, basins / max(self.swarms.count, 1))
        o = self.mean_confidence * math.sqrt(occupied / max(basins, 1)) * enough
        self.quality = self.coverage + 0.35 * o
        self.trust = self.quality * math.sqrt(o)
        a = self.cells.count / self.cells.partition.count
        self.is_guiding = basins > 0 and self.trust >= a / 2.0

    @inline
    def summit_to_visit(self) -> int:
        """That of the most confident basin that is vacant and not yet visited, or `NONE`."""
        chosen, highest = NONE, -math.inf
        for k in range(self.summit_count):
            top = self.summit_basins[k]
            if self.is_vacant[top] and not self.is_visited[top] and self.confidences[top] > highest:
                chosen, highest = k, self.confidences[top]
        return chosen
