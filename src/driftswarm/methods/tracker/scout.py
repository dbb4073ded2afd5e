"""Looking for summits that the archive lacks."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Row, Struct
from driftswarm.engine.box import Box
from driftswarm.engine.method import Batch
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.archive import Archive
from driftswarm.methods.tracker.climbers import NONE, Climbers
from driftswarm.parts.algebra import place_of_least

SEEDS = 4
FIRST_SEEDS = 16
REACH = 0.055  # The least first radius, in diagonals. The greatest is four times that.
CAPTURED = 0.4  # A scout with this share left of its way to a known summit is bound for it.
ARRIVED = 0.0018  # The radius of a scout that has found a summit, in diagonals.


class Scout(Struct):
    """One climber at a time starts from the best of a few random seeds."""

    box: Box
    rng: Random
    batch: Batch
    climbers: Climbers
    archive: Archive
    start: Row
    k: int = NONE
    seeds: int = 0

    @inline
    def sow(self, leader: int) -> int:
        """Plan the seeds, and return how many."""
        self.k = self.archive.vacancy(leader)
        self.seeds = SEEDS if self.seeds else FIRST_SEEDS
        for row in range(self.seeds):
            self.box.scatter(self.batch.points[row], self.rng)
        return self.seeds

    @kernel
    def set_out(self, best: float) -> bool:
        """Start from the best seed. False if the seeds show nothing but a plain."""
        values, finite, excess = self.batch.values, 0, 0.0
        fittest = place_of_least(values, self.seeds)
        value = values[fittest]
        for row in range(self.seeds):
            if values[row] < math.inf:
                finite, excess = finite + 1, excess + (values[row] - value)
        if finite == 0 or (finite > 1 and excess == 0.0):
            return False
        behind, spread = max(0.0, value - best), excess / finite
        self.archive.relief.add(behind + spread)
        radius = REACH * math.sqrt(self.box.dim) * 4.0 ** self.rng.uniform()
        copy(self.start, self.batch.points[fittest])
        self.climbers.place(self.k, self.start, value, radius, 0.3 * behind + spread)
        self.archive.epochs[self.k] = self.archive.epoch
        return True

    @kernel
    def captor(self) -> int:
        """The known, better summit that the scout is bound for, if there is one."""
        climbers, archive = self.climbers, self.archive
        centre, level, close = (
            climbers.centres[self.k],
            climbers.levels[self.k],
            2 * archive.shift(),
        )
        for other in range(archive.size):
            if archive.kept[other] and climbers.summits[other] < level:
                reach = max(CAPTURED * climbers.distance(other, self.start), close)
                if climbers.distance(other, centre) < reach:
                    return other
        return NONE

    @inline
    def has_arrived(self) -> bool:
        climbers, k = self.climbers, self.k
        tired = climbers.moves[k] > 10 * (self.box.dim + 3) or climbers.stalls[k] > 3.0
        return bool(climbers.radii[k] < ARRIVED * math.sqrt(self.box.dim) or tired)
