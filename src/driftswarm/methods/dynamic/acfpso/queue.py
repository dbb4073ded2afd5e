"""ACFPSO's queue of turns for one iteration."""

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Ints, Struct, Vector
from driftswarm.parts.algebra import rank
from driftswarm.parts.swarms import Swarms

NOBODY = -1


class Queue(Struct):
    turns: Ints  # The swarm that has each, or `NOBODY`.
    awake: Ints  # The swarms that take part in the draw,
    values: Vector  # their best values,
    order: Ints  # their order by those,
    draws: Ints  # and how often each place in that order is drawn.
    length: int = 0
    turn: int = 0

    @classmethod
    def of(cls, swarms: int) -> "Queue":
        turns, awake, order, draws = np.zeros((4, swarms + 1), np.int64)
        return cls(turns=turns, awake=awake, values=np.zeros(swarms), order=order, draws=draws)

    @kernel
    def draw(self, swarms: Swarms) -> None:
        """m turns among the m swarms that are awake but for the last, with weights m down to 1."""
        rng, last, m = swarms.particles.rng, swarms.count - 1, 0
        for s in range(last):
            self.awake[m], self.values[m], self.draws[m] = s, swarms.best_values[s], 0
            m += not swarms.asleep[s]
        rank(self.values, m, self.order)
        for _ in range(m):  # Of the m (m + 1) pairs, 2 (m - k) have k as the lesser.
            self.draws[min(rng.below(m), rng.below(m + 1))] += 1
        self.length, self.turn = 0, -1
        for place in range(m):
            for _ in range(self.draws[place]):
                self.append(self.awake[self.order[place]])
        if m > 0:
            self.append(swarms.best())
        self.append(last)

    @inline
    def append(self, s: int) -> None:
        self.turns[self.length], self.length = s, self.length + 1

    @inline
    def current(self) -> int:
        return int(self.turns[self.turn])

    @inline
    def advance(self) -> bool:
        """To the next turn that somebody has. False if there is none."""
        self.turn += 1
        while self.turn < self.length and self.current() == NOBODY:
            self.turn += 1
        return self.turn < self.length

    @inline
    def cancel_later_turns(self) -> None:
        """Those of the current swarm."""
        for turn in range(self.turn + 1, self.length):
            self.turns[turn] = NOBODY if self.turns[turn] == self.current() else self.turns[turn]

    @inline
    def renumber(self, gone: int) -> None:
        """Once that swarm has been removed."""
        for turn in range(self.turn, self.length):
            s = self.turns[turn]
            self.turns[turn] = NOBODY if s == gone else s - (s > gone)
