"""CMA-ES that goes on proposing while outcomes are missing."""

import math
from typing import Any

import numpy as np

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import copy, dot, padded
from driftswarm.compiler.lazy import lazy
from driftswarm.compiler.struct import Ints, Row, Rows, Vector
from driftswarm.engine.box import Box
from driftswarm.engine.random import Random
from driftswarm.methods.adaptive.tickets import Tickets
from driftswarm.parts.cma_es import CMAES

# Late pairs repeat a slope that was already followed, which the path reads as too small a scale.
# So the scale's logarithm falls by this much for each late point, per point of the generation.
LATE_DAMPING = 0.05


class PipelinedCMAES(CMAES):
    """A generation is made of the mirrored pairs that are complete. The others join the next.

    A pair's difference shows the slope at the centre that it was drawn about, which still serves
    when the centre has moved a step or two.
    """

    tickets: Tickets
    serials: Ints  # Of each point. Its value is NaN until its outcome comes.
    late_draws: Rows  # These three hold the incomplete pairs while it learns.
    late_serials: Ints
    late_values: Vector
    late: int = 0
    answered: int = 0

    @classmethod
    def with_tickets(cls, box: Box, rng: Random, capacity: int, tickets: Tickets) -> Any:
        plain = CMAES.within(box, rng, capacity)
        return cls(
            **{name: getattr(plain, name) for name in plain._fields},
            tickets=tickets,
            serials=np.zeros(capacity, np.int64),
            late_draws=padded(capacity // 2 + 1, box.dim),
            late_serials=np.zeros(capacity + 1, np.int64),
            late_values=np.zeros(capacity + 1),
        )

    @inline
    def has_room(self) -> bool:
        return self.count < len(self.values)

    @inline
    def send(self, point: Row) -> int:
        index = self.propose(point)
        self.serials[index], self.values[index] = self.tickets.issued, math.nan
        return index

    @inline
    def receive(self, index: int, serial: int, value: float) -> None:
        """The point may have moved up since it was sent, or have been given up."""
        for place in range(min(index, self.count - 1), -1, -1):
            if self.serials[place] == serial:
                self.values[place], self.answered = value, self.answered + 1
                return

    @inline
    def start_at(self, point: Row, width: float) -> None:
        self.restart(point, width)
        self.late = self.answered = 0

    @lazy
    def set_late_aside(self, least: int) -> int:
        """If so many points are in complete pairs, leave only those. Return how many they are."""
        values, complete = self.values, 0
        for first in range(0, self.count - 1, 2):
            complete += 2 * (not (math.isnan(values[first]) or math.isnan(values[first + 1])))
        is_stuck = not self.has_room() and self.tickets.is_overdue(self.serials[self.count - 1])
        if complete < least and not is_stuck:
            return complete
        kept = 0
        for first in range(0, self.count, 2):
            pair, size = first >> 1, min(2, self.count - first)
            if size == 2 and not (math.isnan(values[first]) or math.isnan(values[first + 1])):
                copy(self.draws[kept >> 1], self.draws[pair])
                copy(self.steps[kept >> 1], self.steps[pair])
                self.squares[kept >> 1] = self.squares[pair]
                for k in range(2):
                    values[kept + k], self.serials[kept + k] = (
                        values[first + k],
                        self.serials[first + k],
                    )
                kept += 2
            elif size == 2 and not self.tickets.is_overdue(self.serials[first + 1]):
                copy(self.late_draws[self.late >> 1], self.draws[pair])
                for k in range(2):
                    self.late_values[self.late + k] = values[first + k]
                    self.late_serials[self.late + k] = self.serials[first + k]
                self.late += 2
        self.count = self.answered = kept
        return kept

    @inline
    def has_complete(self, least: int) -> bool:
        """Whether `learn` would have so many points."""
        return (self.count if self.answered == self.count else self.set_late_aside(least)) >= least

    @inline
    def begin_generation(self) -> None:
        """After `learn`."""
        if self.late > 0:
            self.take_late_back()
        else:
            self.count = self.answered = 0

    @lazy
    def take_late_back(self) -> None:
        self.scale *= math.exp(-LATE_DAMPING * self.late / max(self.answered, 1))
        self.count, self.answered = self.late, 0
        for index in range(self.late):
            self.values[index], self.serials[index] = (
                self.late_values[index],
                self.late_serials[index],
            )
            self.answered += not math.isnan(self.values[index])
            if index & 1 == 0:
                draw = self.draws[index >> 1]
                copy(draw, self.late_draws[index >> 1])
                self.squares[index >> 1] = dot(draw, draw)
                self.transform(index >> 1)
        self.late = 0
