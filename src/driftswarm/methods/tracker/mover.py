"""The learning automata that choose each move."""

import math

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import padded
from driftswarm.compiler.struct import Struct
from driftswarm.engine.box import Box
from driftswarm.engine.method import Batch
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.climbers import Climbers
from driftswarm.methods.tracker.line import Line
from driftswarm.methods.tracker.ring import Ring
from driftswarm.parts.automata import Automata

ACTIONS = ("line", "ring")
CHOICES = (*ACTIONS, "random", "automata")
LINE, RING, RANDOM, AUTOMATA = range(len(CHOICES))
REWARD, PENALTY = 0.05, 0.15
LEAST_PROBABILITY = 0.02  # The ground may change, so neither move is ever given up.
TOO_NOISY = 0.04  # Jitter over gain, beyond which differences say nothing.
ROUNDING = 4e-16


class Mover(Struct):
    """One automaton serves the scouts and one the summits, as the ground may differ with scale.

    A ring makes slow headway on any ground, so only a line's outcome carries news. It is
    rewarded when the ground bears out its gradient, and penalised when it does not.
    """

    rng: Random
    climbers: Climbers
    line: Line
    ring: Ring
    automata: Automata
    choice: int
    automaton: int = 0
    action: int = RING

    @classmethod
    def of(cls, climbers: Climbers, box: Box, rng: Random, batch: Batch, choice: str) -> "Mover":
        dim = box.dim
        return cls(
            rng=rng,
            climbers=climbers,
            line=Line(
                box=box,
                batch=batch,
                climbers=climbers,
                gradient=padded(dim),
                direction=padded(dim),
                best_point=padded(dim),
            ),
            ring=Ring.of(climbers, box, rng, batch),
            automata=Automata.equal(2, len(ACTIONS), REWARD, PENALTY),
            choice=CHOICES.index(choice),
        )

    @inline
    def doubt(self, scouting: bool) -> float:
        return float(self.automata.probabilities[int(scouting), RING])

    @inline
    def begin(self, k: int, jitter: float, scouting: bool) -> int:
        """Plan the first rows of a move by climber k, and return how many."""
        climbers = self.climbers
        jitter += ROUNDING * abs(climbers.summits[k])
        self.automaton, self.action = int(scouting), self.choice
        if self.choice == AUTOMATA:
            self.action = self.automata.choose(self.automaton, self.rng)
        elif self.choice == RANDOM:
            self.action = self.rng.below(len(ACTIONS))
        legible = jitter < TOO_NOISY * climbers.gains[k] and climbers.readings[k] < math.inf
        if self.action == RING or not legible:
            return self.begin_ring(k, jitter, scouting)
        climbers.moves[k] += 1
        return self.line.begin(k, jitter / climbers.gains[k], self.doubt(scouting))

    @inline
    def begin_ring(self, k: int, jitter: float, scouting: bool) -> int:
        self.action = RING
        self.climbers.moves[k] += 1
        return self.ring.begin(k, jitter, scouting)

    @inline
    def resume(self) -> int:
        """Read the planned rows and plan more. Return 0 when the move is over."""
        if self.action == RING:
            return self.ring.resume()
        planned = self.line.resume()
        if planned == 0:
            self.grade_line()
        return planned

    @inline
    def grade_line(self) -> None:
        automata, i = self.automata, self.automaton
        if not self.line.smooth and self.climbers.on_line[self.line.k]:
            self.climbers.forget_heading(self.line.k)
        automata.chosen[i] = LINE
        automata.reinforce(i, 1.0 if self.line.smooth else 0.0)
        kept = min(max(automata.probabilities[i, LINE], LEAST_PROBABILITY), 1.0 - LEAST_PROBABILITY)
        automata.probabilities[i, LINE], automata.probabilities[i, RING] = kept, 1.0 - kept
