"""Moving whole variables onto the constraints: a real step, rounded, and corrected unit by unit.

Slopes are by each variable's value, so the predictions are exact for linear constraints.
"""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Ints, Matrix, Struct, Vector
from driftswarm.constraints.repair import DIFFERENCE, Repair

# A unit move is numbered 2 * n for whole variable n to go down, and 1 more for it to go up.
NO_MOVE = -1
MOST_PAIRED = 128  # Moves, among which every pair is tried.
ESCAPES, TENURE = 12, 4  # Moves that gain nothing, and for how many their variable then rests.
MOST_WORK = 20_000_000  # Products in one rounding.


class Rounding(Struct):
    """Python evaluates the constraints at `repair.variables`, as for any repair."""

    repair: Repair  # Its Jacobian is filled from `slopes`.
    wholes: Ints  # The coordinates that move by units,
    reals: Ints  # and those that move freely.
    slopes: Matrix  # For each coordinate, of each constraint.
    ranks: Vector
    goals: Vector  # Where the continuous step would put each whole variable.
    changes: Vector  # Of its value, by each move; 0 if it cannot be made.
    costs: Vector  # How much each move adds to the squared distance from the goals.
    resting: Ints  # The escape up to which each variable stays still.
    predicted: Vector  # Each constraint's value at `ranks`,
    least: Vector  # and the range from which the real variables could bring it in.
    most: Vector
    weights: Vector
    nudged: float = 0.0  # The change of value that the last `nudge` made.

    @classmethod
    def beside(cls, repair: Repair, wholes: Ints, reals: Ints) -> "Rounding":
        count, dim = repair.jacobian.shape
        return cls(
            repair=repair,
            wholes=wholes,
            reals=reals,
            slopes=np.zeros((dim, count)),
            ranks=np.zeros(len(wholes)),
            goals=np.zeros(len(wholes)),
            changes=np.zeros(2 * len(wholes)),
            costs=np.zeros(2 * len(wholes)),
            resting=np.zeros(len(wholes), np.int64),
            predicted=np.zeros(count),
            least=np.zeros(count),
            most=np.zeros(count),
            weights=np.zeros(count),
        )

    @kernel
    def change(self, k: int, rank: float, other: float) -> float:
        codec = self.repair.codec
        return codec.value(codec.free[k], other) - codec.value(codec.free[k], rank)

    @inline
    def neighbour(self, k: int, rank: float) -> float:
        codec = self.repair.codec
        return rank + 1.0 if rank < codec.high[codec.free[k]] else rank - 1.0

    @kernel
    def nudge(self, k: int) -> None:
        repair, codec = self.repair, self.repair.codec
        if codec.steps[k] == 0.0:
            repair.nudge(k)
            self.nudged = math.copysign(DIFFERENCE, repair.point[k] - repair.base[k])
            return
        rank = codec.own(k, repair.base[k])
        copy(repair.point, repair.base)
        repair.point[k] = codec.place(k, self.neighbour(k, rank))
        self.nudged = self.change(k, rank, self.neighbour(k, rank))
        codec.decode_for_python(repair.point, repair.variables)

    @kernel
    def take_slopes(self, k: int) -> None:
        for i in range(len(self.predicted)):
            slope = (self.repair.values[i] - self.repair.base_values[i]) / self.nudged
            self.slopes[k, i] = slope if math.isfinite(slope) else 0.0

    @kernel
    def relax(self) -> None:
        """Solve the linearised constraints as if every variable were real."""
        repair, codec = self.repair, self.repair.codec
        for k in range(codec.box.dim):
            rate = 1.0
            if codec.steps[k] > 0.0:
                rank = codec.own(k, repair.base[k])
                other = self.neighbour(k, rank)
                rate = self.change(k, rank, other) / (codec.place(k, other) - codec.place(k, rank))
            for i in range(len(self.predicted)):
                repair.jacobian[i, k] = rate * self.slopes[k, i]
        repair.take_norms()
        repair.solve()

    @kernel
    def put(self, n: int, rank: float) -> None:
        """Give whole variable n this rank, and price its two moves from there."""
        codec, k, goal = self.repair.codec, self.wholes[n], self.goals[n]
        change, i = self.change(k, self.ranks[n], rank), codec.free[k]
        for row in range(len(self.predicted)):
            self.predicted[row] += change * self.slopes[k, row]
        self.ranks[n], place = rank, codec.place(k, rank)
        for move in range(2 * n, 2 * n + 2):
            other = min(max(rank + 2 * (move % 2) - 1, codec.low[i]), codec.high[i])
            there = codec.place(k, other)
            self.changes[move] = self.change(k, rank, other)
            added = (there - goal) ** 2 - (place - goal) ** 2
            self.costs[move] = max(added, 1e-6 * (there - place) ** 2)

    @kernel
    def round(self, reach: float) -> None:
        repair, codec, box = self.repair, self.repair.codec, self.repair.codec.box
        for i in range(len(self.predicted)):
            self.predicted[i] = repair.base_values[i]
            self.least[i] = repair.lower[i] - 0.5 * repair.tolerances[i]
            self.most[i] = repair.upper[i] + 0.5 * repair.tolerances[i]
            is_known = repair.norms[i] > 0.0 and math.isfinite(self.predicted[i])
            self.weights[i] = 1.0 / repair.norms[i] if is_known else 0.0
            for k in self.reals:
                down = max(box.low[k] - repair.base[k], repair.step[k] - reach) * self.slopes[k, i]
                up = min(box.high[k] - repair.base[k], repair.step[k] + reach) * self.slopes[k, i]
                self.least[i] -= max(down, up)
                self.most[i] -= min(down, up)
        for n, k in enumerate(self.wholes):
            self.ranks[n], self.resting[n] = codec.own(k, repair.base[k]), 0
            self.goals[n] = repair.base[k] + repair.step[k]
            self.put(n, codec.own(k, self.goals[n]))

    @inline
    def excess(self, one: int, other: int) -> float:
        """The weighted sum of squares that is left after none, one or two moves."""
        total = 0.0
        for i in range(len(self.predicted)):
            value = self.predicted[i]
            if one != NO_MOVE:
                value += self.changes[one] * self.slopes[self.wholes[one // 2], i]
            if other != NO_MOVE:
                value += self.changes[other] * self.slopes[self.wholes[other // 2], i]
            if self.weights[i] > 0.0:
                total += (
                    max(self.least[i] - value, value - self.most[i], 0.0) * self.weights[i]
                ) ** 2
        return total

    @inline
    def is_allowed(self, move: int, escapes: int) -> bool:
        return bool(self.changes[move] != 0.0 and self.resting[move // 2] <= escapes)

    @inline
    def make(self, move: int) -> None:
        self.put(move // 2, self.ranks[move // 2] + 2 * (move % 2) - 1)

    @kernel
    def make_single(self, left: float, escapes: int) -> bool:
        """The move that gains most for its cost, if any gains."""
        chosen, best = NO_MOVE, 0.0
        for move in range(len(self.changes)):
            if self.is_allowed(move, escapes):
                gain = left * (1.0 - 1e-9) - self.excess(move, NO_MOVE)
                if gain > best * self.costs[move]:
                    chosen, best = move, gain / self.costs[move]
        if chosen != NO_MOVE:
            self.make(chosen)
        return chosen != NO_MOVE

    @kernel
    def make_pair(self, left: float, escapes: int) -> bool:
        """The two moves that leave least, and of those the cheapest, if they gain."""
        moves, first, second, cheapest = len(self.changes), NO_MOVE, NO_MOVE, 0.0
        start, least = escapes * MOST_PAIRED, left * (1.0 - 1e-8)
        for a in range(start, start + min(moves, MOST_PAIRED)):
            for b in range(start, a * self.is_allowed(a % moves, escapes)):
                one, other = a % moves, b % moves
                if one // 2 != other // 2 and self.is_allowed(other, escapes):
                    after, cost = self.excess(one, other), self.costs[one] + self.costs[other]
                    if after < least * (1.0 - 1e-9) or (after <= least and cost < cheapest):
                        first, second, least, cheapest = one, other, after, cost
        if first != NO_MOVE:
            self.make(first)
            self.make(second)
        return first != NO_MOVE

    @kernel
    def escape(self, escapes: int) -> bool:
        """The least harmful move that has an effect. As in tabu search, it is not soon undone."""
        chosen, least = NO_MOVE, math.inf
        for move in range(len(self.changes)):
            has_effect = False
            for slope in self.slopes[self.wholes[move // 2]]:
                has_effect |= slope != 0.0
            if has_effect and self.is_allowed(move, escapes):
                after = self.excess(move, NO_MOVE) + 1e-3 * self.costs[move]
                chosen, least = (move, after) if after < least else (chosen, least)
        if chosen != NO_MOVE:
            self.make(chosen)
            self.resting[chosen // 2] = escapes + 1 + min(TENURE, max(len(self.wholes) // 3, 1))
        return chosen != NO_MOVE

    @kernel
    def propose(self, reach: float) -> bool:
        """Put the nearest whole numbers that seem to do on trial. False if none would move.

        It counts on the real variables to go up to `reach` beyond their part of the step.
        """
        repair, codec, escapes, has_moved = self.repair, self.repair.codec, 0, False
        self.relax()
        self.round(reach)
        moves, least = len(self.changes), math.inf
        copy(repair.point, repair.base)
        for _ in range(
            min(2 * moves + 8 * ESCAPES, 1 + MOST_WORK // (moves * len(self.predicted)))
        ):
            left = self.excess(NO_MOVE, NO_MOVE)
            if left > 0.0 and (self.make_single(left, escapes) or self.make_pair(left, escapes)):
                continue
            if left < least:
                least, has_moved = left, self.write_point()
            if left == 0.0 or escapes == ESCAPES or not self.escape(escapes):
                break
            escapes += 1
        if self.excess(NO_MOVE, NO_MOVE) < least:
            has_moved = self.write_point()
        codec.decode_for_python(repair.point, repair.variables)
        return has_moved

    @kernel
    def write_point(self) -> bool:
        repair, codec, has_moved = self.repair, self.repair.codec, False
        for n, k in enumerate(self.wholes):
            is_moved = self.ranks[n] != codec.own(k, repair.base[k])
            repair.point[k] = codec.place(k, self.ranks[n]) if is_moved else repair.base[k]
            has_moved |= is_moved
        for k in self.reals:
            moved = repair.base[k] + repair.step[k]
            repair.point[k] = min(max(moved, codec.box.low[k]), codec.box.high[k])
        return has_moved
