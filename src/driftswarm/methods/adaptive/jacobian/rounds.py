"""The points that a local search waits for, of which any may be slow or lost."""

import math
from collections.abc import Callable

import numpy as np

from driftswarm.compiler.struct import Ints, Matrix, Vector
from driftswarm.methods.adaptive.jacobian.descent import ENDED, PROBING, STEPPING, Descent
from driftswarm.methods.adaptive.jacobian.resizable import Resizable
from driftswarm.methods.adaptive.tickets import Tickets

UNSENT, FILLED = -1, 2**62  # In place of a serial.
HURRY = 0.5  # With this share of its probes sent, a trial that gains is not corrected first.
CENTRE = 0  # The slot of a trial. The probes' come after it.


class Slots(Resizable):
    """A point that a later one has overtaken gets a stand-in. The first outcome fills the slot."""

    resizable = ("serials", "attempts", "failures")

    tickets: Tickets
    serials: Ints  # Of each slot's latest point,
    attempts: Ints  # how many it has had,
    failures: Ints  # and how many of them failed.
    first: int = 0  # An earlier serial belongs to an earlier round.
    missing: int = 0

    def begin(self, count: int, kept: int = 0) -> None:
        """So many new slots, after those that are kept."""
        attempts, failures = np.zeros((2, kept + count), np.int64)
        serials, first = np.full(kept + count, UNSENT), self.first if kept else self.tickets.issued
        serials[:kept], attempts[:kept] = self.serials[:kept], self.attempts[:kept]
        self.rebind(serials=serials, attempts=attempts, failures=failures)
        self.first, self.missing = first, kept + count

    def is_due(self) -> bool:
        latest = max(self.tickets.latest, 0)
        return self.missing > 0 and bool(self.serials[self.serials.argmin()] < latest)

    def send(self) -> tuple[int, int]:
        """The slot, and how many points it has had before."""
        slot = int(self.serials.argmin())
        self.serials[slot] = self.tickets.issued
        self.attempts[slot] += 1
        return slot, int(self.attempts[slot]) - 1

    def awaits(self, slot: int, serial: int) -> bool:
        return serial >= self.first and bool(self.serials[slot] != FILLED)

    def fill(self, slot: int) -> None:
        self.missing -= bool(self.serials[slot] != FILLED)
        self.serials[slot] = FILLED

    def reopen(self, slot: int) -> None:
        self.missing += bool(self.serials[slot] == FILLED)
        self.serials[slot] = UNSENT

    def fail(self, slot: int) -> None:
        """It gets one more chance."""
        self.failures[slot] += 1
        (self.reopen if self.failures[slot] == 1 else self.fill)(slot)


class Rounds(Resizable):
    """Workers that are free while a trial is out probe around it, in case it becomes the base."""

    resizable = ("early",)

    descent: Descent
    slots: Slots
    early: Matrix  # Each such probe's point and outputs, or NaN.

    def may_probe_early(self) -> bool:
        descent = self.descent
        is_plain = len(descent.saved) > 0 == len(descent.rules)
        return descent.phase == STEPPING and len(self.slots.serials) == 1 and is_plain

    def send(self, point: Vector) -> int:
        descent, slots = self.descent, self.slots
        if not slots.is_due():
            descent.rebind(probes=descent.probes_at(descent.trial()))
            shape = len(descent.probes), len(point) + descent.table.shape[1]
            self.rebind(early=np.full(shape, math.nan))
            slots.begin(len(descent.probes), kept=1)
            # A stand-in would be no centre for them.
            slots.serials[CENTRE] += int(2 * slots.tickets.delay) + len(descent.probes)
        slot, stand_ins = slots.send()
        if slot != CENTRE:
            centre = descent.base if descent.phase == PROBING else descent.trial()
            point[:] = descent.probe(centre, slot - 1, stand_ins, bool(slots.failures[slot]))
        elif descent.phase == STEPPING:
            point[:] = descent.trial(stand_ins)
        else:
            point[:] = descent.aside
            descent.rebind(aside=np.zeros(0))
            slots.fill(CENTRE)
        return slot

    def take(self, slot: int, point: Vector, outputs: Vector | None) -> None:
        descent, slots = self.descent, self.slots
        if slot == CENTRE:
            if descent.phase == STEPPING:  # Else it is a late stand-in.
                self.judge(np.array(point), outputs)
        elif outputs is None:
            slots.fail(slot)
        elif descent.phase == STEPPING:
            self.early[slot - 1] = np.r_[point, outputs]
            slots.fill(slot)
        else:
            (slots.fill if descent.take_probe(slot - 1, point, outputs) else slots.fail)(slot)
        if descent.phase == PROBING and slots.missing == (slots.serials[CENTRE] != FILLED):
            self.run(descent.plan)

    def judge(self, point: Vector, outputs: Vector | None) -> None:
        descent, slots, probes = self.descent, self.slots, self.descent.probes
        sent = np.count_nonzero(slots.attempts[1:])
        is_centre = sent > 0 and np.array_equal(point, descent.trial())
        is_hurried = bool(is_centre and sent >= HURRY * len(probes))
        _guarded(descent, lambda: descent.judge(point, outputs, is_hurried))
        if not (is_centre and descent.phase == PROBING and np.array_equal(descent.base, point)):
            self.begin()
            return
        descent.send_probes(probes)
        (slots.reopen if len(descent.aside) else slots.fill)(CENTRE)
        for k in np.flatnonzero(~np.isnan(self.early[:, 0])).tolist():
            if not descent.take_probe(k, *np.split(self.early[k], [len(point)])):
                slots.fail(k + 1)

    def run(self, phase: Callable[[], None]) -> None:
        _guarded(self.descent, phase)
        self.begin()

    def begin(self) -> None:
        descent = self.descent
        self.slots.begin({ENDED: 0, STEPPING: 1, PROBING: 1 + len(descent.probes)}[descent.phase])
        if descent.phase == PROBING and len(descent.aside) == 0:
            self.slots.fill(CENTRE)


def _guarded(descent: Descent, phase: Callable[[], None]) -> None:
    """Overflows are common far from a minimum, and only end that search."""
    try:
        with np.errstate(all="ignore"):
            phase()
    except (np.linalg.LinAlgError, ArithmeticError):
        descent.phase = ENDED
    if descent.phase == STEPPING and not np.isfinite(descent.step).all():
        descent.phase = ENDED
