"""The ring move: sure on rugged or noisy ground, since it goes by the ranks of a wide sample."""

import math

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import blocks, copy, dot, fma, inside, padded, read, where, write
from driftswarm.compiler.struct import Row, Rows, Struct, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.method import Batch
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.climbers import FINEST_RADIUS, Climbers, step_from
from driftswarm.parts.algebra import mix, place_of_least

MOST_PAIRS = 6
STRIDE = 0.58  # The centre's step in 1-D, in radii.
SCOUT_STRIDE = 1.2
PERSISTENCE = 0.7  # Of the heading, from one move to the next.
OUTDONE = 3.0  # Jitters.
FAINT = 2.0  # A ring whose values span fewer jitters than this has seen only noise.


class Ring(Struct):
    """Particles in mirrored pairs, at right angles, one radius from the centre."""

    box: Box
    rng: Random
    batch: Batch
    climbers: Climbers
    axes: Rows  # One for each pair.
    values: Vector  # The particles'.
    pull: Row  # Towards the better particles; about 1 long.
    brevity: float  # Of a step, since more variables make the pull less sure.
    pace: float  # Of the radius's changes.
    target_success: float  # The radius holds when this share of the ring beats the centre.
    k: int = 0
    stride: float = 0.0
    jitter: float = 0.0
    stepped: bool = False
    faint: bool = False
    mean: float = 0.0
    spread: float = 0.0
    agreement: float = 0.0  # Of the pull with the heading.
    fittest: int = 0

    @classmethod
    def of(cls, climbers: Climbers, box: Box, rng: Random, batch: Batch) -> "Ring":
        pairs = min(box.dim, MOST_PAIRS)
        return cls(
            box=box,
            rng=rng,
            batch=batch,
            climbers=climbers,
            axes=padded(pairs, box.dim),
            values=np.zeros(2 * pairs),
            pull=padded(box.dim),
            brevity=box.dim**-0.35,
            pace=min(1.6, 0.7 * (5.0 / box.dim) ** 0.7),
            target_success=0.37 if box.dim > 1 else 0.48,
        )

    @kernel
    def begin(self, k: int, jitter: float, scouting: bool) -> int:
        """Plan the first rows of the batch, and return how many."""
        self.k, self.jitter, self.stepped = k, jitter, False
        self.stride = (SCOUT_STRIDE if scouting else STRIDE) * self.brevity
        if self.climbers.on_line[k]:
            self.climbers.forget_heading(k)
        centre, radius = self.climbers.centres[k], self.climbers.radii[k]
        for pair in range(len(self.axes)):
            self.draw_axis(pair)
            step_from(self.box, self.batch.points[2 * pair], centre, self.axes[pair], radius)
            step_from(self.box, self.batch.points[2 * pair + 1], centre, self.axes[pair], -radius)
        return 2 * len(self.axes)

    @inline
    def draw_axis(self, pair: int) -> None:
        axis = self.axes[pair]
        for at in blocks(len(axis)):
            write(axis, at, where(inside(at), self.rng.normals(), 0.0))
        for earlier in range(pair):
            mix(axis, 1.0, self.axes[earlier], -dot(axis, self.axes[earlier]))
        mix(axis, 1.0 / math.sqrt(dot(axis, axis) + 1e-300), axis, 0.0)

    @kernel
    def resume(self) -> int:
        """Read the planned rows and plan more. Return 0 when the move is over."""
        if self.stepped:
            self.settle()
            return 0
        climbers, k = self.climbers, self.k
        if not self.measure():
            climbers.levels[k], climbers.gains[k] = math.inf, 0.0
            climbers.radii[k] = max(0.5 * climbers.radii[k], FINEST_RADIUS)
            return 0
        self.steer()
        self.faint = max(abs(self.mean - climbers.levels[k]), self.spread) <= FAINT * self.jitter
        climbers.stalls[k] += self.faint
        copy(self.axes[0], self.batch.points[self.fittest])  # In case it is the new centre.
        step = self.stride * self.damping() * climbers.radii[k]
        step_from(self.box, self.batch.points[0], climbers.centres[k], self.pull, step)
        self.stepped = True
        return 1

    @inline
    def measure(self) -> bool:
        """Summarise the values that did not fail. False if all did."""
        values, finite, total, squares = self.values, 0, 0.0, 0.0
        for i in range(len(values)):
            values[i] = self.batch.values[i]
        self.fittest = place_of_least(values, len(values))
        for i in range(len(values)):
            if values[i] < math.inf:
                excess = values[i] - values[self.fittest]
                finite, total, squares = finite + 1, total + excess, squares + excess * excess
        if finite == 0:
            return False
        self.mean = values[self.fittest] + total / finite
        self.spread = math.sqrt(max(0.0, squares / finite - (total / finite) ** 2))
        return True

    @inline
    def steer(self) -> None:
        """Find the pull from the particles' ranks, and turn the heading towards it."""
        climbers, k, values, pull = self.climbers, self.k, self.values, self.pull
        centre, heading, size = climbers.centres[k], climbers.headings[k], len(values)
        unit = math.sqrt(3.0 / size) / (size * climbers.radii[k])
        for at in blocks(len(pull)):
            write(pull, at, 0.0)
        for i in range(size):
            lead = 0
            for other in range(size):
                lead += int(values[other] > values[i]) - int(values[other] < values[i])
            for at in blocks(len(pull)):
                offset = read(self.batch.points[i], at) - read(centre, at)
                write(pull, at, fma(offset, lead * unit, read(pull, at)))
        self.agreement = dot(heading, pull) * math.sqrt(self.box.dim)
        mix(heading, PERSISTENCE, pull, math.sqrt(1.0 - PERSISTENCE**2))

    @inline
    def growth(self, before: float, after: float) -> float:
        """The radius grows if the ring beats the centre, or keeps its heading.

        The centre is read before and after the ring, and both count, so that a trend cancels.
        """
        if self.faint:
            return 1.2
        successes = 0
        for value in self.values:
            successes += int(value < before) + int(value < after)
        surplus = successes / (2 * len(self.values)) - self.target_success
        return math.exp(self.pace * surplus + 0.08 * self.agreement)

    @inline
    def damping(self) -> float:
        """Shorter steps average the noise out."""
        return float(1.0 / (1.0 + 0.3 * self.climbers.stalls[self.k]))

    @inline
    def settle(self) -> None:
        climbers, k, value = self.climbers, self.k, self.batch.values[0]
        growth = self.growth(climbers.readings[k], value if value < math.inf else -math.inf)
        # In 1-D no other variable averages a ripple out, so the best point is the best guide.
        outdone = self.box.dim == 1 and self.values[self.fittest] < value - OUTDONE * self.jitter
        if value < math.inf and not outdone:
            copy(climbers.centres[k], self.batch.points[0])
        else:
            copy(climbers.centres[k], self.axes[0])
            value = self.values[self.fittest]
        climbers.take(k, value, self.jitter)
        level, root_dim = climbers.levels[k], math.sqrt(self.box.dim)
        gain = self.spread * root_dim * self.damping()  # The slope times the radius.
        summit = level + 0.5 * (self.mean - level) * self.damping() - gain
        climbers.summits[k] = min(level, 0.5 * (climbers.summits[k] + summit))
        climbers.gains[k] = 0.5 * (climbers.gains[k] + gain) * min(growth, 1.0)
        climbers.radii[k] = min(max(climbers.radii[k] * growth, FINEST_RADIUS), root_dim / 4)
