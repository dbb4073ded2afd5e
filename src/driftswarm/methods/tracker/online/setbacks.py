"""Whether to dither more widely when the readings have got worse."""

import math

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Struct, Vector
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.online import constants as c
from driftswarm.methods.tracker.online.dither import Dither
from driftswarm.parts.automata import Automata

ACTIONS = ("widen", "wait")
WIDEN = 0


class Setbacks(Struct):
    """A worse level may mean that the hill is sinking, or only that the sun has gone in.

    No local model can tell which, so an automaton learns whether widening pays on this plant.
    It is rewarded if the centre then travels far, as it does when the hill gives way, or if the
    ground is so flat that a wide dither costs little.
    """

    automaton: Automata
    rng: Random
    dither: Dither
    centre: Vector
    start: Vector  # The centre when the automaton last chose.
    level: float = 0.0  # Smoothed, since the model's overshoots.
    best: float = math.inf  # The best recent level.
    left: int = 0  # Readings until it is graded.

    @classmethod
    def of(cls, dither: Dither, rng: Random, centre: Vector) -> "Setbacks":
        automaton = Automata.equal(1, len(ACTIONS), c.SETBACK_REWARD, c.SETBACK_PENALTY)
        automaton.probabilities[0] = 1.0, 0.0
        start = np.zeros(len(centre))
        return cls(automaton=automaton, rng=rng, dither=dither, centre=centre, start=start)

    @kernel
    def stake(self, level: float, noise: float, usual: float) -> float:
        """What the dither may cost for the setback's sake. Costs are in units of the noise."""
        if self.best == math.inf:
            self.level = level
        level = self.level = self.level + c.SETBACK_RATE * (level - self.level)
        self.best = min(self.best, level)
        self.best += (level - self.best) / c.SETBACK_MEMORY
        stake, automaton = c.SETBACK_STAKE * (level - self.best) / noise, self.automaton
        if self.left == 0 and stake > c.SETBACK_THRESHOLD * usual:
            automaton.choose(0, self.rng)
            copy(self.start, self.centre)
            self.left = int(c.SETBACK_TICKS)
        if self.left == 0:
            return 0.0
        self.left -= 1
        if automaton.chosen[0] != WIDEN:
            return 0.0
        if self.left == 0:
            furthest = 0.0
            for k in range(len(self.centre)):
                furthest = max(furthest, abs(self.dither.coordinate(self.centre, self.start, k)))
            has_paid = furthest > c.ESCAPE or self.dither.longest() > c.BROAD
            automaton.reinforce(0, 1.0 if has_paid else 0.0)
        return min(stake, c.MOST_STAKE * usual)
