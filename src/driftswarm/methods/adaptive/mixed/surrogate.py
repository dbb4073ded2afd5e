"""Bayesian optimisation: the greatest expected improvement under a Gaussian process."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import WIDTH, copy, padded
from driftswarm.compiler.struct import Flags, Ints, Row, Rows, Struct, Vector
from driftswarm.engine.merit import is_feasible
from driftswarm.methods.adaptive.mixed.gaussian_process import (
    CAPACITY,
    ORDERED,
    PERIODIC,
    UNORDERED,
    GaussianProcess,
)
from driftswarm.methods.adaptive.mixed.mutation import NO_AXIS, Mutation
from driftswarm.parts.algebra import rank

ANSWERED, NOWHERE = -1, -1
KEPT = 96  # Of a full model's points.
TWINS = 1e-4  # The squared distance within which another move's point adds no new one.
# Candidates come eight at a time: anywhere, beside the best points, and beside the best candidate.
FAR_TURNS, NEAR_TURNS, CLIMBING_TURNS = 2, 4, 3
PARENTS = 0.3  # The best share of the points.
MARGIN = 0.1  # In normal scores. A smaller improvement does not count.
CHEAP_COUNT = 32  # Up to so many points it learns at each outcome; then less, by the square.


@inline
def normal_score(share: float) -> float:
    """Tukey's approximation of the normal distribution's quantile."""
    return float(4.91 * (share**0.14 - (1.0 - share) ** 0.14))


@inline
def improvement(gain: float, deviation: float) -> float:
    z = max(gain / deviation, -30.0)
    density = math.exp(-0.5 * z * z) / math.sqrt(2.0 * math.pi)
    return deviation * (density + 0.5 * z * math.erfc(-z / math.sqrt(2.0)))


class Surrogate(Struct):
    """A point that is out stands in the model at its predicted value, which keeps others away."""

    process: GaussianProcess
    mutation: Mutation
    points: Rows
    merits: Vector  # Infinite while a point is out,
    serials: Ints  # and then this is its ticket's.
    order: Ints
    is_kept: Flags
    candidates: Rows
    answered: int = 0
    has_news: bool = False
    unlearnt: int = 0  # Outcomes since the length scales were last adjusted.
    score: float = 0.0  # Of the best candidate so far.

    @classmethod
    def of(cls, mutation: Mutation) -> "Surrogate":
        codec, dim = mutation.codec, len(mutation.options)
        kinds = np.where(codec.is_periodic[codec.free], PERIODIC, ORDERED)
        return cls(
            process=GaussianProcess.of(np.where(mutation.options > 0, UNORDERED, kinds)),
            mutation=mutation,
            points=padded(CAPACITY, dim),
            merits=np.zeros(CAPACITY),
            serials=np.zeros(CAPACITY, np.int64),
            order=np.zeros(CAPACITY, np.int64),
            is_kept=np.zeros(CAPACITY, np.bool_),
            candidates=padded(WIDTH, dim),
        )

    @kernel
    def describe(self, point: Row, features: Rows, column: int) -> None:
        """An absent variable has one place for all points: the middle, or an option of its own."""
        mutation = self.mutation
        mutation.mark_absent(point)
        for k in range(len(point)):
            nowhere = mutation.codec.box.low[k] + (2.0 if mutation.options[k] else 0.5)
            features[k, column] = nowhere if mutation.is_absent[k] else point[k]

    @kernel
    def add(self, point: Row, merit: float, serial: int, target: float) -> None:
        process = self.process
        if process.count == CAPACITY:
            self.thin()
        row = process.count
        copy(self.points[row], point)
        self.describe(point, process.features, row)
        self.merits[row], self.serials[row], process.targets[row] = merit, serial, target
        process.count += 1

    @kernel
    def thin(self) -> None:
        """Keep the latest points that are out, and the best of the others."""
        process, kept, room = self.process, 0, KEPT
        for row in range(CAPACITY - 1, -1, -1):
            self.is_kept[row] = self.serials[row] != ANSWERED and room > KEPT // 3
            room -= self.is_kept[row]
        rank(self.merits, CAPACITY, self.order)
        for row in self.order:
            if self.serials[row] == ANSWERED and room > 0:
                self.is_kept[row], room = True, room - 1
        for row in range(CAPACITY):
            if self.is_kept[row]:
                copy(self.points[kept], self.points[row])
                self.describe(self.points[kept], process.features, kept)
                self.merits[kept], self.serials[kept] = self.merits[row], self.serials[row]
                process.targets[kept], kept = process.targets[row], kept + 1
        process.count, process.factored, self.has_news = kept, 0, True

    @kernel
    def twin_of(self, point: Row) -> int:
        process = self.process
        self.describe(point, process.candidates, 0)
        for row in range(process.count):
            squared = 0.0
            for k in range(len(point)):
                gap = process.candidates[k, 0] - process.features[k, row]
                squared += 1.0 if gap != 0.0 and process.kinds[k] == UNORDERED else gap * gap
            if squared < TWINS:
                return row
        return NOWHERE

    @kernel
    def observe(self, serial: int, point: Row, merit: float) -> None:
        """Its own point stays where it was asked, so that it learns what a repair makes of it."""
        row = NOWHERE
        for each in range(self.process.count if serial != ANSWERED else 0):
            row = each if self.serials[each] == serial else row
        row = self.twin_of(point) if row == NOWHERE else row
        if row == NOWHERE:
            self.add(point, merit, ANSWERED, 0.0)
        elif merit < self.merits[row] or self.serials[row] != ANSWERED:
            self.merits[row], self.serials[row] = merit, ANSWERED
        else:
            return
        self.has_news, self.unlearnt = True, self.unlearnt + 1

    @kernel
    def warp(self) -> None:
        """Give the process normal scores for targets, with the better half spaced by value."""
        merits, order, targets, count = self.merits, self.order, self.process.targets, 0
        rank(merits, self.process.count, order)
        for place in range(self.process.count):
            if self.serials[order[place]] == ANSWERED:
                order[count], count = order[place], count + 1
        self.answered, first = count, 0
        for place in range(count):
            if place + 1 == count or merits[order[place + 1]] > merits[order[place]]:
                score = normal_score((0.5 * (first + place) + 0.5) / count)
                for tied in range(first, place + 1):
                    targets[order[tied]] = score
                first = place + 1
        if count <= 2:
            return
        best, median = merits[order[0]], merits[order[count // 2]]
        if is_feasible(median) and 0.0 < median - best < math.inf:
            low, high = targets[order[0]], targets[order[count // 2]]
            for row in order[: count // 2]:
                targets[row] = low + (high - low) * ((merits[row] - best) / (median - best))

    @kernel
    def fit(self) -> None:
        process = self.process
        if self.has_news:
            self.warp()
        process.condition()
        due = (process.count / CHEAP_COUNT) ** 2
        if self.unlearnt >= due and self.answered > 3:
            for _ in range(2 if due < 0.5 else 1):
                process.learn()
            self.unlearnt = 0
        self.has_news = False

    @kernel
    def weigh(self, point: Row, goal: float) -> None:
        """Put the best of the candidates in `point`, if it is the best so far."""
        process = self.process
        for lane in range(WIDTH):
            self.describe(self.candidates[lane], process.candidates, lane)
        process.predict()
        for lane in range(WIDTH):
            score = improvement(goal - process.means[lane], process.deviations[lane])
            score = score if process.nearest[lane] > 1e-12 and score >= 0.0 else -1.0
            if score > self.score:
                self.score = score
                copy(point, self.candidates[lane])

    @kernel
    def search(self, point: Row, held: int, place: float) -> bool:
        """Fill in the best point with coordinate `held` at that place. True if it is a new one."""
        self.fit()
        mutation, rng, self.score = self.mutation, self.mutation.rng, -math.inf
        goal = self.process.targets[self.order[0]] - MARGIN if self.answered else 0.0
        for turn in range(FAR_TURNS + NEAR_TURNS + CLIMBING_TURNS):
            for lane in range(WIDTH):
                candidate = self.candidates[lane]
                if turn < FAR_TURNS or self.answered == 0:
                    mutation.scatter(candidate)
                    if held != NO_AXIS:
                        candidate[held] = place
                else:
                    parent = self.order[int(PARENTS * self.answered * rng.uniform() ** 3)]
                    copy(candidate, self.points[parent] if turn < FAR_TURNS + NEAR_TURNS else point)
                    mutation.mutate(candidate, held)
            self.weigh(point, goal)
        return self.score >= 0.0

    @kernel
    def expect(self, point: Row, serial: int) -> None:
        """The point is going out."""
        self.fit()
        self.describe(point, self.process.candidates, 0)
        self.process.predict()
        self.add(point, math.inf, serial, self.process.means[0])

    @kernel
    def take_from(self, other: "Surrogate", held: int, place: float) -> None:
        """Start afresh, with the other's points that have coordinate `held` at that place."""
        self.process.forget()
        for row in range(other.process.count):
            if abs(other.process.features[held, row] - place) < 1e-9:
                self.add(other.points[row], other.merits[row], other.serials[row], 0.0)
        self.has_news, self.unlearnt = True, 0
