"""BFGS that never waits for a slow or lost point."""

import math
from typing import Self

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.struct import Ints, Row
from driftswarm.engine.box import Box
from driftswarm.methods.adaptive.bfgs import BFGS
from driftswarm.methods.adaptive.tickets import Tickets

NO_SLOT = -1
LEAP_PROBE = 0.01  # Per square root of the expected gain, as the other probes are.
VARIANTS, SHORTENING = 8, 0.06  # Each stand-in for a slow point lies this much nearer.


class PipelinedBFGS(BFGS):
    """A point that later ones have overtaken gets a stand-in. The first outcome fills the slot."""

    tickets: Tickets
    serials: Ints  # Of each slot's latest point,
    attempts: Ints  # and how many it has had.
    first: int = 0  # An earlier serial belongs to earlier slots.
    wanted: int = 0
    sent: int = 0
    missing: int = 0

    @classmethod
    def within(cls, box: Box, axes: Ints, tickets: Tickets) -> Self:
        fields = cls.fields(box, axes)
        serials, attempts = np.zeros((2, len(fields["values"])), np.int64)
        return cls(**fields, tickets=tickets, serials=serials, attempts=attempts)

    @kernel
    def restart(self, point: Row, value: float) -> None:
        self.reset(point, value)
        self.open_slots()

    @inline
    def follow(self, point: Row, value: float) -> None:
        self.move_to(point, value)
        self.open_slots()

    @inline
    def leap(self, point: Row, value: float, gain: float) -> None:
        """Go on with the same directions, expecting such a gain. `value` may be infinite."""
        self.shift(point, 0.0, point, self.origin)
        self.directions.hold(self.origin)
        self.value, self.stride, self.gain, self.recent_gain = value, 0.0, gain, gain
        self.is_rough, self.strikes, self.is_central = False, 0, True
        self.plan_probes(LEAP_PROBE * math.sqrt(gain))
        self.open_slots()

    @inline
    def open_slots(self) -> None:
        self.wanted = self.missing = self.slots
        self.first, self.sent = self.tickets.issued, 0

    @inline
    def next_slot(self) -> int:
        if self.sent < self.wanted:
            return self.sent
        for slot in range(self.wanted if self.missing > 0 else 0):
            if self.serials[slot] < self.tickets.latest and math.isnan(self.values[slot]):
                return slot
        return NO_SLOT

    @inline
    def send(self, slot: int, point: Row) -> int:
        """Fill in the slot's point, and return the index by which `receive` knows it."""
        if slot == self.sent:
            self.sent, self.attempts[slot], self.values[slot] = slot + 1, 0, math.nan
        variant = self.attempts[slot] % VARIANTS
        self.attempts[slot] += 1
        self.serials[slot] = self.tickets.issued
        distance = self.distances[slot] or 1e-6 * variant * self.distances[0]  # 0 is the origin.
        self.place(slot, distance * (1.0 - SHORTENING * variant), point)
        return int(slot * VARIANTS + variant)

    @inline
    def receive(self, index: int, serial: int, value: float) -> None:
        slot = index // VARIANTS
        if serial >= self.first and math.isnan(self.values[slot]):
            self.values[slot] = value
            self.distances[slot] *= 1.0 - SHORTENING * (index % VARIANTS)
            self.missing -= 1

    @inline
    def can_learn(self) -> bool:
        return self.missing == 0 < self.wanted

    @kernel
    def learn(self) -> None:
        self.read()
        self.open_slots()
