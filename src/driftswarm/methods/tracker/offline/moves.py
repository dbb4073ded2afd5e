"""The learning automata that choose each move."""

import math

from driftswarm.compiler.jit import inline
from driftswarm.compiler.struct import Struct
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random
from driftswarm.methods.tracker.offline import tuning
from driftswarm.methods.tracker.offline.climbers import SCOUT, Climbers
from driftswarm.methods.tracker.offline.jobs import LINE, RING, Job, Jobs
from driftswarm.methods.tracker.offline.line import Line
from driftswarm.methods.tracker.offline.ring import Ring
from driftswarm.parts.automata import Automata

ACTIONS = ("line", "ring")
CHOICES = (*ACTIONS, "random", "automata")
_LINE, _RING, _RANDOM, _AUTOMATA = range(len(CHOICES))


class Moves(Struct):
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
    distrust: float = 0.0  # The least probability of a ring, while restarts show lines to stall.

    @classmethod
    def of(cls, box: Box, rng: Random, jobs: Jobs, climbers: Climbers, choice: str) -> "Moves":
        return cls(
            rng=rng,
            climbers=climbers,
            line=Line.of(box, jobs, climbers),
            ring=Ring.of(box, rng, jobs, climbers),
            automata=Automata.equal(2, len(ACTIONS), tuning.LINE_REWARD, tuning.LINE_PENALTY),
            choice=CHOICES.index(choice),
        )

    @inline
    def doubt(self, scouting: bool) -> float:
        """From 0 to 1: how often line moves have failed lately."""
        return float(self.automata.probabilities[int(scouting), _RING])

    @inline
    def distrust_lines(self) -> None:
        """A line that zigzags into a kink looks as if it had arrived, until a restart tells."""
        self.distrust += tuning.DISTRUST * (1.0 - self.distrust)

    @inline
    def end_epoch(self) -> None:
        self.distrust *= tuning.DISTRUST_KEPT

    @inline
    def begin(self, job: Job, jitter: float) -> None:
        climbers, k, action = self.climbers, job.k, self.choice
        if action == _AUTOMATA:
            action = self.automata.choose(int(climbers.roles[k] == SCOUT), self.rng)
        elif action == _RANDOM:
            action = self.rng.below(len(ACTIONS))
        jitter, gain = climbers.with_rounding(k, jitter), climbers.gains[k]
        climbers.moves[k] += 1
        if action == _LINE and jitter < tuning.TOO_NOISY * gain and climbers.readings[k] < math.inf:
            job.kind = LINE
            self.line.begin(job, jitter / gain)
        else:
            job.kind = RING
            self.ring.begin(job)

    @inline
    def resume(self, job: Job, jitter: float, greatest_gain: float) -> bool:
        """Read the round and plan the next. False when the move is over."""
        if job.kind == RING:
            return self.ring.resume(job, jitter, greatest_gain)
        scouting = self.climbers.roles[job.k] == SCOUT
        if self.line.resume(job, self.doubt(scouting)):
            return True
        self.grade_line(job, int(scouting))
        return False

    @inline
    def grade_line(self, job: Job, automaton: int) -> None:
        automata, is_smooth = self.automata, self.line.search(job).is_smooth
        if not is_smooth and self.climbers.on_line[job.k]:
            self.climbers.forget_heading(job.k)
        automata.chosen[automaton] = _LINE
        automata.reinforce(automaton, 1.0 if is_smooth else 0.0)
        probabilities, least = automata.probabilities[automaton], tuning.LEAST_PROBABILITY
        most = 1.0 - max(least, self.distrust)
        probabilities[_LINE] = max(min(probabilities[_LINE], most), least)
        probabilities[_RING] = 1.0 - probabilities[_LINE]
