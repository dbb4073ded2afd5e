"""The search under noise: which part proposes each point, and which takes each outcome."""

import functools
import math
from typing import Any, Self

import numpy as np

from driftswarm.compiler.callbacks import call_python
from driftswarm.compiler.jit import inline, kernel, rarely
from driftswarm.compiler.lanes import copy, dot, padded
from driftswarm.compiler.struct import Address, Ints, Row, Vector
from driftswarm.engine.estimate import Estimate
from driftswarm.engine.merit import is_feasible
from driftswarm.engine.method import REPEAT, Task, TicketState
from driftswarm.methods.adaptive.noise.choices import Choices
from driftswarm.methods.adaptive.noise.delegate import Budget, Delegate
from driftswarm.methods.adaptive.noise.grid import Grid
from driftswarm.methods.adaptive.noise.plan import Plan
from driftswarm.methods.adaptive.noise.planner import Planner
from driftswarm.methods.adaptive.noise.race import Race
from driftswarm.methods.adaptive.noise.readings import OPEN, Readings
from driftswarm.methods.adaptive.noise.samples import Samples
from driftswarm.methods.adaptive.noise.strategy import Strategy
from driftswarm.methods.adaptive.state import AdaptiveState
from driftswarm.methods.adaptive.tickets import Tickets, index_of, move_of, serial_of

SAMPLE, CENTRE, READING, RACED = range(4)  # In a ticket, in place of a move.


class NoisySearch(TicketState):
    """Its own points are all marked as repeats, so that none is answered from the table."""

    exact: Delegate  # The exact search goes on beside it, to find other valleys.
    budget: Budget
    tickets: Tickets
    plan: Plan
    strategy: Strategy
    samples: Samples
    readings: Readings
    grid: Grid
    race: Race
    choices: Choices
    axes: Ints  # The strategy's coordinates.
    ordered: Row  # A point of the strategy's,
    snapped: Row  # and one of the box.
    fills_batches: bool
    review_at: Address = 0

    @classmethod
    def beside(cls, exact: AdaptiveState, task: Task, budget: Budget, estimate: Estimate) -> Self:
        dim, rng, tickets, grid = task.box.dim, task.rng, Tickets(), Grid.of(task.codec)
        choices = Choices.on(grid, rng)
        # The strategy needs one coordinate, even if the choices overwrite it.
        axes = np.flatnonzero(~choices.is_choice) if len(choices.axes) < dim else choices.axes[:1]
        shared: dict[str, Any] = {
            "measurement": exact.measurement,
            "repair": exact.repair,
            "noisy_best": estimate,
        }
        search = cls(
            **task.ticket_fields(exact.batch_size) | shared,
            exact=Delegate.to(exact),
            budget=budget,
            tickets=tickets,
            plan=Plan(challenger=padded(dim)),
            strategy=Strategy.within(task.box.low[axes], task.steps[axes], rng, tickets),
            samples=Samples.empty(dim),
            readings=Readings.empty(estimate, budget, tickets, dim),
            grid=grid,
            race=Race.on(grid, rng),
            choices=choices,
            axes=axes,
            ordered=padded(len(axes)),
            snapped=padded(dim),
            fills_batches=exact.fills_batches,
        )
        review = search.planner.review
        vars(search)["kept_alive"], search.review_at = review, id(review)
        return search

    @functools.cached_property
    def planner(self) -> Planner:
        return Planner(self)

    @kernel
    def propose(self, point: Row) -> int:
        plan, strategy, readings = self.plan, self.strategy, self.readings
        has_learnt = not strategy.has_moved and strategy.can_learn()
        if has_learnt:
            strategy.learn()
        is_due = self.evaluations >= (plan.due if has_learnt else plan.overdue)
        is_closing = self.budget.left() < plan.closing_readings
        if rarely(is_due or is_closing != plan.is_closing):
            call_python(self.review_at)
        if strategy.has_moved:
            strategy.follow()
        ticket = self.choose(point)
        is_last = self.budget.left() == plan.closing_readings
        is_awaited = readings.status == OPEN and readings.sent == readings.wanted
        if is_last or (is_awaited and plan.is_closing):
            self.has_more = self.fills_batches
        return ticket

    @inline
    def choose(self, point: Row) -> int:
        plan, strategy, readings = self.plan, self.strategy, self.readings
        if readings.is_short() or (plan.is_closing and readings.is_standing()):
            readings.send(point)
            return REPEAT + self.tickets.issue(READING, 0)
        chance = self.rng.uniform() if plan.exact_share + plan.race_share > 0.0 else 1.0
        if chance < plan.race_share:
            self.race.propose(point)
            return REPEAT + self.tickets.issue(RACED, 0)
        if chance < plan.race_share + plan.exact_share or not strategy.cma.has_room():
            return self.exact.propose(self, point)
        if strategy.needs_level:
            strategy.needs_level = False
            self.expand(strategy.centre, self.choices.leading, point)
            return REPEAT + self.tickets.issue(CENTRE, 0)
        index = strategy.cma.send(self.ordered)
        if index & 1 == 0 and len(self.choices.axes) > 0:  # A mirrored pair shares its choices.
            self.choices.draw()
        self.expand(self.ordered, self.choices.drawn, point)
        self.has_more = self.fills_batches or strategy.cma.count != strategy.population
        return REPEAT + self.tickets.issue(SAMPLE, index)

    @inline
    def expand(self, ordered: Row, options: Vector, point: Row) -> None:
        if len(self.choices.axes) == 0:
            copy(point, ordered)
            return
        for j, k in enumerate(self.axes):
            point[k] = ordered[j]
        for k in self.choices.axes:
            point[k] = options[k]

    @kernel
    def accept(self, ticket: int, point: Row, value: float) -> None:
        plan, readings, measurement = self.plan, self.readings, self.measurement
        if len(self.race.counts) > 0 and (measurement.is_fresh or ticket >= REPEAT):
            self.race.observe(point, value, measurement)
        if ticket < REPEAT:
            self.exact.accept(ticket, point, value)
            if measurement.is_fresh:
                plan.watch(point, value)
            if measurement.is_fresh and plan.is_exact_alone and not plan.is_slight:
                self.remember(point, value)
            readings.offer(point, value, measurement)
            if plan.is_exact_alone and self.exact.state.converged and not plan.is_exact_done:
                plan.is_exact_done, plan.estimate_due, plan.overdue = True, 0.0, 0.0
            return
        kind, serial = move_of(ticket - REPEAT), serial_of(ticket - REPEAT)
        self.tickets.redeem(serial)
        if kind == SAMPLE:
            self.strategy.cma.receive(index_of(ticket - REPEAT), serial, value)
        elif kind == CENTRE:
            self.strategy.level = value if value < math.inf else math.nan
        elif kind == READING and serial >= readings.first:
            was_open = readings.status == OPEN
            readings.receive(point, value, measurement)
            if was_open and readings.status != OPEN and plan.awaits_verdict(readings):
                plan.overdue = 0
        readings.offer(point, value, measurement)
        if not (kind == READING and plan.is_challenged):
            self.remember(point, value)

    @kernel
    def remember(self, point: Row, merit: float) -> None:
        samples = self.samples
        copy(self.snapped, point)
        if len(self.grid.axes) > 0:
            self.grid.snap(self.snapped)
        samples.add(self.snapped, merit)
        if (merit < math.inf and not is_feasible(merit)) or dot(self.repair, self.repair) > 0.0:
            samples.bound_at = samples.count
