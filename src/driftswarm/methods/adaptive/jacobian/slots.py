"""A round of points, of which any may be slow or lost."""

import numpy as np

from driftswarm.compiler.struct import Ints
from driftswarm.methods.adaptive.jacobian.descent import Growing
from driftswarm.methods.adaptive.tickets import Tickets

UNSENT, FILLED = -1, 2**62  # In place of a serial.


class Slots(Growing):
    """A point that later ones have overtaken gets a stand-in. The first outcome fills the slot."""

    resizable = ("serials", "attempts", "failures")

    tickets: Tickets
    serials: Ints  # Of each slot's latest point,
    attempts: Ints  # how many it has had,
    failures: Ints  # and how many of them failed.
    first: int = 0  # An earlier serial belongs to an earlier round.
    missing: int = 0

    def begin(self, count: int) -> None:
        serials, (attempts, failures) = np.full(count, UNSENT), np.zeros((2, count), np.int64)
        first = self.tickets.issued
        self.rebind(
            serials=serials, attempts=attempts, failures=failures, first=first, missing=count
        )

    def is_due(self) -> bool:
        if self.missing == 0:
            return False
        oldest = int(self.serials[self.serials.argmin()])
        return oldest == UNSENT or oldest < self.tickets.latest - self.tickets.delay / 2

    def send(self) -> tuple[int, int]:
        """The slot, and how many points it has had before."""
        slot = int(self.serials.argmin())
        self.serials[slot] = self.tickets.issued
        self.attempts[slot] += 1
        return slot, int(self.attempts[slot]) - 1

    def awaits(self, slot: int, serial: int) -> bool:
        return serial >= self.first and bool(self.serials[slot] != FILLED)

    def fill(self, slot: int) -> None:
        self.serials[slot] = FILLED
        self.missing -= 1

    def fail(self, slot: int) -> None:
        """It gets one more chance."""
        self.failures[slot] += 1
        if self.failures[slot] == 1:
            self.serials[slot] = UNSENT
        else:
            self.fill(slot)
