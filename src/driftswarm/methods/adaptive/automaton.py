"""The learning automaton that chooses each point's move.

It is a pursuit automaton: after each round of evaluations, its probabilities move towards the
action that paid best. When none paid, they drift back to a prior that shares the long runs, which
pay only at their end.
"""

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Flags, Struct, Vector
from driftswarm.engine.random import Random

MOVES = ("cma-es", "bfgs", "mixed", "coordinate")
CMA_MOVE, BFGS_MOVE, MIXED_MOVE, COORDINATE_MOVE = range(len(MOVES))

PRIOR = (0.68, 0.22, 0.05, 0.1)
OPENING = (0.02, 0.97, 0.05, 0.01)  # If the problem is smooth, nothing is quicker than BFGS.
WHOLE_OPENING = (0.2, 0.4, 0.2, 0.4)  # But it cannot move integers and choices.
# A gain earns nothing below this share of the best value, or of CMA-ES's lag behind it. On a
# plateau, such gains are a simulation's noise.
NEGLIGIBLE = 1e-6
# Where BFGS gets most of the way down to the best value from any start, basins are few and wide,
# and many starts pay. Where it soon sticks, CMA-ES does. So the prior shifts with that share.
USUAL_DESCENT, CEDING, MOST_TAKEN, MOST_CEDED = 0.75, 4.0, 0.13, 0.45
REWARD_RATE, RETURN_RATE = 0.3, 0.05
# A winner's share beyond the prior. It fades over a long run of wins, which is more often a crawl
# than a sprint, and would starve the moves that could overtake it.
PRIZE, FADING_WINS = (0.9, 0.9, 0.9, 0.5), 100.0
JUMPS_HANDICAP = 3.0  # Jumps gain easily from any unfinished point, but not for long.
PENALTY = 0.3  # The share of its probability that a penalised move keeps.
SPARED = 0.3  # Below this there is no penalty, or a move whose searches end quickly would starve.


class PursuitAutomaton(Struct):
    rng: Random
    learns: bool
    round_length: int
    probabilities: Vector
    is_open: Flags  # Which moves have a point to offer now.
    is_allowed: Flags  # All, but in an ablation.
    gains: Vector  # How far each lowered the best value in this round,
    uses: Vector  # and in how many evaluations.
    wins: Vector  # Rounds won, of which each lost round forgets a tenth.
    used: int = 0

    @classmethod
    def of_kind(cls, kind: str, rng: Random, cells: Vector) -> "PursuitAutomaton":
        """`cells` is above 0 for each whole variable."""
        opening, equal = WHOLE_OPENING if cells.any() else OPENING, [1 / len(MOVES)] * len(MOVES)
        return cls(
            rng=rng,
            learns=kind == "automaton",
            round_length=8 * len(cells) + 16,  # A few steps of BFGS.
            probabilities=np.array({"automaton": opening, "prior": PRIOR, "random": equal}[kind]),
            is_open=np.ones(len(MOVES), np.bool_),
            is_allowed=np.ones(len(MOVES), np.bool_),
            gains=np.zeros(len(MOVES)),
            wins=np.zeros(len(MOVES)),
            uses=np.zeros(len(MOVES)),
        )

    @inline
    def choose(self) -> int:
        """Draw one of the open moves by roulette. The last is always open."""
        draw, move = 0.0, 0
        for each in range(len(MOVES)):
            self.is_open[each] &= self.is_allowed[each]
            draw += self.probabilities[each] * self.is_open[each]
        draw *= self.rng.uniform()
        for passed in range(len(MOVES) - 1):
            draw -= self.probabilities[passed] * self.is_open[passed]
            move += int(draw >= 0.0)
        return move

    @inline
    def count(self, move: int) -> None:
        self.uses[move] += 1.0
        self.used += 1

    @inline
    def penalize(self, move: int) -> None:
        if self.learns and self.probabilities[move] > SPARED:
            left = 1.0 - (1.0 - PENALTY) * self.probabilities[move]
            self.probabilities[move] *= PENALTY
            for each in range(len(MOVES)):
                self.probabilities[each] /= left

    @kernel
    def end_round(self, negligible: float, descent: float) -> None:
        """Pursue the move that gained most for each evaluation, if any gain was not negligible."""
        winner, best_yield = -1, 0.0
        for move in range(len(MOVES)):
            each = self.gains[move] / (self.uses[move] + 1.0)
            each /= JUMPS_HANDICAP if move == COORDINATE_MOVE else 1.0
            if self.gains[move] > negligible and each > best_yield:
                winner, best_yield = move, each
            self.gains[move] = self.uses[move] = 0.0
        self.used = 0
        ceded = min(max(CEDING * (descent - USUAL_DESCENT), -MOST_TAKEN), MOST_CEDED)
        prize, rate = 0.0, RETURN_RATE
        if winner >= 0:
            prize, rate = PRIZE[winner] / (1 + (self.wins[winner] / FADING_WINS) ** 2), REWARD_RATE
        for move in range(len(MOVES) if self.learns else 0):
            self.wins[move] = self.wins[move] + 1.0 if move == winner else 0.9 * self.wins[move]
            prior = PRIOR[move] + ceded * (int(move == BFGS_MOVE) - int(move == CMA_MOVE))
            goal = (1 - prize) * prior + prize * (move == winner)
            self.probabilities[move] += rate * (goal - self.probabilities[move])
