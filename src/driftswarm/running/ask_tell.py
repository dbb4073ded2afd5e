"""A search that hands out trials and takes their outcomes, for `Optimizer` and the scheduler."""

import functools
import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from driftswarm.compiler.struct import Arrays, Ints, Matrix, Vector, bound, prefixed, under
from driftswarm.constraints.feasibility import Feasibility
from driftswarm.engine.dispatcher import NEEDS_REPAIR, Dispatcher
from driftswarm.engine.fit import FitLink
from driftswarm.engine.method import Method
from driftswarm.engine.repeats import ATTEMPTS, NOWHERE, Repeats
from driftswarm.engine.search import Search
from driftswarm.engine.trial import Trial
from driftswarm.engine.trials import Table, Trials, most_trials
from driftswarm.space import Space

_NOT_MOVED = np.zeros(0)


class AskTell:
    """`method` is as the user gave it, before the run filled anything in."""

    def __init__(
        self,
        space: Space,
        method: Method,
        feasibility: Feasibility | None,
        *,
        is_users_loop: bool,
        evaluations: int | None = None,
        table: Table | None = None,
        start: Vector | None = None,
        **options: Any,
    ) -> None:
        """`table` begins the table of trials, which needs room for `evaluations` at most.

        `start` gives open variables their scales. The `options` are those of `Search`.
        """
        self.space, self.method, self.feasibility = space, method, feasibility
        self.start, codec, width = start, space.codec(start), len(space.names)
        size = 0.0 if method.dynamic else codec.size()
        # A user's loop gets every point of a paper's method, and so does a noisy objective.
        noisy = options.get("noisy")
        self.remembers = bool(
            (size or codec.steps.any())
            if method.skips_repeats
            else size and not (is_users_loop or noisy)
        )
        self.earlier = 0 if table is None else int(np.sum(table.nfev == 0))
        head = min(most_trials(width, size > 0), evaluations or math.inf)
        head = 0 if is_users_loop and method.dynamic else head  # Its past is soon out of date.
        may_repeat = not self.remembers or (method.averages_noise and noisy is not False)
        head = head if may_repeat or not size else min(head, ATTEMPTS * size)
        self.trials = Trials.empty(width, int(head) + self.earlier)
        names = space.names if space.is_named else None
        options["rules"] = None if feasibility is None else feasibility.excesses
        self._fit: FitLink | None = options.get("fit")
        options["rng"] = generator = np.random.default_rng(options["rng"])
        self._start = functools.partial(Search, method, codec, names=names, **options)
        self._seed = generator.bit_generator, generator.bit_generator.state
        self.search = self._start(trials=self.trials)
        self.record, self.driver = self.search.record, self.search.driver
        if table is not None:
            self.trials.fill(table, self.record.sign)

    @classmethod
    def started(
        cls, space: Space, method: Method, warm: tuple[Table, Matrix] | None, **options: Any
    ) -> Self:
        """`warm` holds a warm start's trials, the best first, and its points without a value."""
        starts = [] if options.get("x0") is None else [options["x0"]]
        if warm is not None:
            known, options["given"] = warm
            starts += [*known.x[:1], *options["given"][:1]]
            options["earlier"] = known.x if len(known.x) else None
            options["table"] = None if method.dynamic else known
        return cls(space, method, start=next(iter(starts), None), **options)

    def defer_points(self, foreseen: tuple[int, float]) -> None:
        """Have the table get its points when it is read, by running the search again.

        `foreseen` is what the method is told of the run's end.
        """
        start, (source, state) = self._start, self._seed

        def replay(trials: Trials, values: Vector) -> None:
            again = type(source)()
            again.state = state
            search = start(trials=trials, rng=np.random.Generator(again))
            search.state.foresee(*foreseen)
            search.replay(values)

        self.trials.defer_points(replay)

    @functools.cached_property
    def dispatcher(self) -> Dispatcher:
        repeats = Repeats.of(self.trials, self.remembers, self.earlier, self.driver.codec.size())
        return Dispatcher.on(
            self.driver, repeats, self.feasibility is not None, self.method.skips_repeats
        )

    @property
    def is_dispatching(self) -> bool:
        return "dispatcher" in vars(self)

    @property
    def skips_points(self) -> bool:
        """Whether some points may be answered without an evaluation."""
        return self.remembers or self.earlier > 0 or self.feasibility is not None

    def is_exhausted(self) -> bool:
        return self.remembers and self.dispatcher.is_exhausted()

    @functools.cached_property
    def hand_out(self) -> Callable[[int, bool, bool], int]:
        return bound(Dispatcher.hand_out, self.dispatcher, int, bool, bool)

    @functools.cached_property
    def hand_out_again(self) -> Callable[[int], int]:
        return bound(Dispatcher.hand_out_again, self.dispatcher, int)

    @functools.cached_property
    def tell_values(self) -> Callable[[Matrix], bool]:
        return bound(Dispatcher.tell, self.dispatcher, Matrix)

    @functools.cached_property
    def _match(self) -> Callable[[Matrix, Ints], int]:
        return bound(Dispatcher.match, self.dispatcher, Matrix, Ints)

    @functools.cached_property
    def _settle(self) -> Callable[[int, Vector, Vector, Vector, float], None]:
        return bound(Dispatcher.settle, self.dispatcher, int, Vector, Vector, Vector, float)

    def ask(self, count: int, overlaps: bool, skips_repeats: bool = True) -> Matrix:
        """At most so many new points, of one batch. There are none if all of it cost nothing."""
        dispatcher = self.dispatcher
        while (found := self.hand_out(count, overlaps, skips_repeats)) < 0:
            if found == NEEDS_REPAIR and self.feasibility is not None:
                self.feasibility.repair_batch(self.search, dispatcher)
            else:
                dispatcher.in_flight.make_room(min(count, self.driver.batch.count))
        return dispatcher.outbox[:found].copy()

    def ask_again(self, count: int) -> Matrix:
        """Points of the batch that are still out."""
        dispatcher = self.dispatcher
        while (found := self.hand_out_again(count)) < 0:
            dispatcher.in_flight.make_room(min(count, self.driver.batch.count))
        return dispatcher.outbox[:found].copy()

    def match(self, points: Matrix) -> list[int]:
        """Each point's entry among the trials in flight, or `NOWHERE`."""
        found = np.empty(len(points), np.int64)
        self._match(points, found)
        entries: list[int] = found.tolist()
        return entries

    def entry_of(self, variables: Vector) -> int:
        self._match(variables[None], found := self.dispatcher.found)
        return int(found.item(0))

    def tell(self, entry: int, trial: Trial, is_moved: bool = False) -> None:
        """With `is_moved`, the trial was made at another point than the entry's."""
        if trial.constraints:
            self.expect_constraints(len(trial.constraints))
        self.trials.annotate(self.record, trial.note)
        is_moved |= entry == NOWHERE
        moved = self.driver.codec.encode(trial.variables) if is_moved else _NOT_MOVED
        if self._fit is not None and trial.residuals is not None:
            point = moved if is_moved else self.dispatcher.in_flight.points[entry]
            self._fit.leave(point, trial.residuals, len(self.driver.tickets))
        outcome = np.array((trial.value, trial.violation, *trial.constraints))
        self._settle(entry, trial.variables, moved, outcome, trial.seconds)

    def expect_constraints(self, count: int) -> None:
        dispatcher, state = self.dispatcher, self.driver.ticketed
        rows, known = dispatcher.constraints.shape
        if count > state.max_constraints:
            raise ValueError(
                f"{self.method.name} takes at most {state.max_constraints} measured constraints, "
                f"not {count}"
            )
        if count > known and self.search.has_tickets:
            wider = np.full((rows, count), np.nan)
            wider[:, :known] = dispatcher.constraints
            dispatcher.rebind(constraints=wider)
            state.measurement.rebind(constraints=np.zeros(count))

    def points_in_flight(self, state: int) -> Matrix:
        flight = self.dispatcher.in_flight
        return flight.variables[flight.with_state(state)]

    def expect(self, points: Matrix, state: int) -> None:
        """Take outcomes for points that another search handed out."""
        flight = self.dispatcher.in_flight
        flight.make_room(len(points))
        for variables in points:
            flight.add(variables, self.driver.codec.encode(variables), NOWHERE, NOWHERE, NOWHERE, 0)
            flight.states[flight.end - 1] = state

    def retry_failures(self) -> bool:
        """Have the points that only failed so far tried again. False if there are none."""
        rows = self.dispatcher.repeats.unsettled()
        if rows:
            self.search.try_first(self.trials.variables[rows])
            self.dispatcher.streak = 0
        return bool(rows)

    def notify_change(self) -> None:
        """A method that has no response of its own starts again from its best point."""
        self.dispatcher.inform()
        if self.search.nfev > 0:
            self.dispatcher.repeats.forget()
            if not self.search.method.responds:
                self.search.restart()

    def export(self) -> Arrays:
        """What only this version can read."""
        arrays = prefixed("search", self.search.export())
        arrays |= prefixed("dispatcher", self.dispatcher.export())
        arrays |= prefixed("repeats", self.dispatcher.repeats.export())
        return arrays | prefixed(
            "feasibility", self.feasibility.export() if self.feasibility else {}
        )

    def restore(self, exported: Arrays) -> None:
        self.search.restore(under("search", exported))
        self.dispatcher.restore(under("dispatcher", exported))
        self.dispatcher.repeats.restore(under("repeats", exported))
        self.dispatcher.repeats.rebuild()
        width = self.dispatcher.constraints.shape[1]
        self.driver.ticketed.measurement.rebind(constraints=np.zeros(width))
        if self.feasibility is not None:
            self.feasibility.restore(under("feasibility", exported))
