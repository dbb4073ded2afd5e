"""Trials that threads take, evaluate and hand back, without leaving compiled code."""

import math

from driftswarm.compiler.atomics import exchange, peek
from driftswarm.compiler.callbacks import call_python
from driftswarm.compiler.jit import call, inline, kernel, rarely, unlocked_kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Address, Ints, Matrix, Struct, Vector
from driftswarm.engine.dispatcher import NEEDS_ROOM, Dispatcher
from driftswarm.engine.objective import Objective
from driftswarm.engine.repeats import NOWHERE

LOCK, NEWS, HALT = SIGNALS = range(3)
OUT, ANSWERED, FAILED = range(3)  # What became of a job. A failed one has an error to be noted.
SPINS = 200_000  # About as long as it takes to sleep and wake.


class Jobs(Struct):
    """In order, job n has slot n of a ring, and only thread 0 runs the method, in its own cache.

    With `overlaps`, each thread has one slot, and runs the method whenever it is free.
    """

    dispatcher: Dispatcher
    overlaps: bool
    signals: Ints
    points: Matrix  # These three go by slot.
    values: Vector
    fates: Ints
    held: Ints  # The slot that each thread is evaluating. Otherwise an exception is the method's.
    nap_at: Address
    annotate_at: Address  # It notes the error of the slot `settling`.
    settling: int = 0
    handed: int = 0
    taken: int = 0
    settled: int = 0
    is_closing: bool = False  # No more points are handed out,
    is_over: bool = False  # and none is out.

    @unlocked_kernel
    def work(self, objective: Objective, thread: int, value: float, fate: int) -> None:
        """`value` and `fate` are those of the thread's last job, if its objective raised."""
        slot, signals = self.held[thread], self.signals
        while True:
            while exchange(signals, LOCK, 1):
                self.wait_while(LOCK, 1)
            self.held[thread] = NOWHERE
            if slot != NOWHERE:
                self.values[slot], self.fates[slot] = value, fate
                signals[NEWS] += 1
                if self.overlaps:
                    self.settle(slot)
            is_halted = peek(signals, HALT) > 0
            slot = self.held[thread] = NOWHERE if is_halted else self.take(thread)
            news, is_over = signals[NEWS], self.is_over or is_halted
            exchange(signals, LOCK, 0)
            if slot != NOWHERE:
                copy(objective.variables, self.points[slot])
                value, fate = call(objective.evaluate_at, objective), ANSWERED
            elif is_over:
                return
            else:
                self.wait_while(NEWS, news)

    @kernel
    def wait_while(self, signal: int, word: int) -> None:
        spins = 0
        while peek(self.signals, signal) == word and (
            signal == LOCK or not peek(self.signals, HALT)
        ):
            spins += 1
            if spins > SPINS:
                call_python(self.nap_at)

    @inline
    def take(self, thread: int) -> int:
        ring = len(self.values)
        if self.taken == self.handed and (self.overlaps or thread == 0):
            if self.overlaps:
                self.hand_out(thread)
            else:
                self.settle_in_order(False)
                while self.handed < self.settled + ring and self.hand_out(self.handed % ring):
                    pass
            is_stopped = self.dispatcher.driver.until == 0 and not self.overlaps
            self.is_over = self.handed == self.settled or is_stopped
            self.signals[NEWS] += self.is_over or self.handed > self.taken
        if self.taken == self.handed:
            return NOWHERE
        self.taken += 1
        return thread if self.overlaps else (self.taken - 1) % ring

    @kernel
    def hand_out(self, slot: int) -> bool:
        dispatcher, driver, out = (
            self.dispatcher,
            self.dispatcher.driver,
            self.handed - self.settled,
        )
        while driver.record.nfev + out < driver.until and not self.is_closing:
            if dispatcher.is_stalled():
                break
            count = dispatcher.hand_out(1, self.overlaps, True)
            if count == 1:
                copy(self.points[slot], dispatcher.outbox[0])
                self.fates[slot], self.handed = OUT, self.handed + 1
                return True
            if count == NEEDS_ROOM:
                dispatcher.in_flight.compact(len(dispatcher.in_flight.states))
            elif out > 0 and not self.overlaps:
                break
        return False

    @kernel
    def settle_in_order(self, skips_gaps: bool) -> None:
        """Up to the first job that has no answer. Those after a target are dropped uncounted."""
        while self.settled < self.taken and self.dispatcher.driver.until > 0:
            slot = self.settled % len(self.values)
            if self.fates[slot] != OUT:
                self.settle(slot)
            elif skips_gaps:
                self.settled += 1
            else:
                break

    @kernel
    def settle(self, slot: int) -> None:
        dispatcher, plain = self.dispatcher, self.dispatcher.plain
        if rarely(self.fates[slot] == FAILED):
            self.settling = slot
            call_python(self.annotate_at)
        dispatcher.match(self.points[slot : slot + 1], dispatcher.found)
        plain[0], self.settled = self.values[slot], self.settled + 1
        dispatcher.settle(dispatcher.found[0], self.points[slot], plain[:0], plain, math.nan)
