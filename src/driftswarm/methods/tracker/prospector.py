"""A second opinion on the leader, which may rest on a sharp ridge or in a mere ripple."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Struct
from driftswarm.engine.box import Box
from driftswarm.engine.method import Batch
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.archive import Archive
from driftswarm.methods.tracker.climbers import NONE, Climbers
from driftswarm.parts.automata import Automata
from driftswarm.parts.cma_es import CMAES

PROSPECT = 0  # The automaton's action; the other is to leave the leader alone.
FIRST_SHARE, LEAST_SHARE = 0.05, 0.03  # Of all evaluations.
REWARD, PENALTY = 0.3, 0.1
NARROWEST, WIDEST = 0.1, 30.0  # A run's first radius, in shifts.
MOST_POINTS = 32
# These three are in volatilities.
SETTLED = 0.02  # A leader with more than this left to gain is still climbing.
NOTABLE = 0.01  # A lead.
NEGLIGIBLE = 1e-3  # The spread of a cloud's values.
OVERTAKEN = 0.01  # A run ends when that spread has shrunk to this since it last led,
HOPELESS = 10.0  # or when it trails by this many spreads.


class Prospector(Struct):
    """Runs of `adaptive`'s cloud about the leader, each at a random width.

    An automaton sets their share of the evaluations. A run is rewarded if it gains more than the
    leader thought was left, and then hands the shape that it has learnt to the next.
    """

    rng: Random
    batch: Batch
    climbers: Climbers
    archive: Archive
    cloud: CMAES
    automata: Automata
    size: int
    credit: float  # Evaluations that it may spend.
    running: bool = False
    has_led: bool = False
    best: float = math.inf  # The tracker's, before this generation.
    leading_spread: float = 0.0

    @classmethod
    def of(cls, box: Box, rng: Random, batch: Batch, archive: Archive) -> "Prospector":
        size = min(2 * int(2.5 + 1.5 * math.log(box.dim)), MOST_POINTS)
        automata = Automata.equal(1, 2, REWARD, PENALTY)
        automata.probabilities[0] = FIRST_SHARE, 1.0 - FIRST_SHARE
        return cls(
            rng=rng,
            batch=batch,
            climbers=archive.climbers,
            archive=archive,
            cloud=CMAES.within(box, rng, size),
            automata=automata,
            size=size,
            credit=-20.0 * box.dim,  # At first, other summits matter more.
        )

    @inline
    def share(self) -> float:
        return max(float(self.automata.probabilities[0, PROSPECT]), LEAST_SHARE)

    @inline
    def earn(self, evaluations: int) -> None:
        self.credit = min(self.credit + self.share() * evaluations, 1.0)

    @inline
    def is_due(self, leader: int) -> bool:
        settled = self.climbers.gains[leader] < SETTLED * self.archive.volatility()
        return bool(self.running or (self.credit > 0.0 and settled))

    @kernel
    def begin(self, leader: int, best: float) -> int:
        """Plan the first rows of the batch, and return how many."""
        cloud, centre = self.cloud, self.climbers.centres[leader]
        if not self.running:
            radius = self.archive.shift() * NARROWEST * (WIDEST / NARROWEST) ** self.rng.uniform()
            width = min(radius / math.sqrt(len(centre)), 0.25)
            if self.has_led:
                cloud.move_to(centre, width)
            else:
                cloud.restart(centre, width)
            self.running, self.has_led = True, False
        for row in range(self.size):
            cloud.propose(self.batch.points[row])
        self.best, self.credit = best, self.credit - self.size
        return self.size

    @kernel
    def resume(self, leader: int) -> int:
        """Read the planned rows. Return the summit that holds a new best point, if there is one."""
        cloud, volatility = self.cloud, self.archive.volatility()
        for row in range(self.size):
            cloud.values[row] = self.batch.values[row]
        cloud.learn()
        fittest = cloud.order[0]
        lead = self.best - self.batch.values[fittest]
        is_notable = lead > NOTABLE * volatility + 2.0 * self.climbers.gains[leader]
        self.has_led |= is_notable
        if is_notable or cloud.generation == 1:
            self.leading_spread = cloud.spread
        if (
            cloud.spread <= max(OVERTAKEN * self.leading_spread, NEGLIGIBLE * volatility)
            or cloud.best - self.best > HOPELESS * cloud.spread
            or cloud.stale > 10 * len(cloud.centre)
            or cloud.has_collapsed()
        ):
            self.end()
        return self.claim(fittest, leader) if lead > 0.0 else NONE

    @inline
    def claim(self, row: int, leader: int) -> int:
        """A find moves the leader's summit if it is near, and otherwise is a new summit."""
        archive, climbers = self.archive, self.climbers
        point, value = self.batch.points[row], self.batch.values[row]
        if climbers.distance(leader, point) <= 2.0 * archive.shift():
            copy(climbers.centres[leader], point)
            climbers.take(leader, value, 0.0)
            climbers.summits[leader] = min(climbers.summits[leader], value)
            return leader
        k, radius = archive.vacancy(leader), self.cloud.width * math.sqrt(len(point))
        climbers.place(k, point, value, radius, min(self.best - value, archive.relief.mean))
        archive.epochs[k] = archive.epoch
        archive.admit(k)
        return k

    @inline
    def end(self) -> None:
        if self.running:
            self.automata.reinforce(0, 1.0 if self.has_led else 0.0)
        self.running = False
