"""The contract between a method and the driver."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import Matrix, Row, Rows, Struct, Vector
from driftswarm.engine.box import Box, Codec
from driftswarm.engine.estimate import Estimate
from driftswarm.engine.fit import FitLink
from driftswarm.engine.merit import is_feasible
from driftswarm.engine.random import Random, Seed
from driftswarm.engine.settings import Settings

START = 0  # A batch method's first phase: there are no values to read yet.
UNASKED = -1  # The ticket of a point that the method did not propose, such as x0.
REPEAT = 2**62  # From this ticket up, a point is evaluated even if it was tried before, or is out.
MAX_PARTICLES = 1_000_000
MAX_COORDINATES = 100_000_000


class Batch(Struct):
    """The rows of `points` from `first` to `first + count - 1` wait for their `values`.

    A method keeps its positions in these rows, so that asking copies nothing. The driver may move
    a waiting row (to `x0`, or to where it was really measured). A failed or dropped row gets +inf.
    """

    points: Rows
    values: Vector
    first: int = 0
    count: int = 0

    @classmethod
    def of(cls, rows: int, dim: int) -> "Batch":
        """With one spare row."""
        if rows * dim > MAX_COORDINATES:
            raise ValueError(
                f"{rows:,} particles of {dim:,} variables are past the limit of "
                f"{MAX_COORDINATES:,} coordinates"
            )
        return cls(points=padded(rows + 1, dim), values=np.full(rows + 1, np.inf))

    @inline
    def ask(self, first: int, count: int) -> None:
        self.first, self.count = first, count

    @inline
    def ask_copy(self, point: Vector) -> None:
        """Ask for one point that is kept elsewhere, through the spare last row."""
        self.ask(len(self.values) - 1, 1)
        copy(self.points[self.first], point)

    @inline
    def answer(self) -> float:
        """The value of a batch of one."""
        return float(self.values[self.first])


class Incumbent(Struct):
    """A best point, in the box, with its value and the number of the evaluation behind it."""

    point: Vector
    value: float = math.inf
    evaluation: int = 0


class State(Struct):
    """A method at work: a resumable machine that minimises, and never calls the objective."""

    box: Box
    rng: Random
    informed: bool  # `react` will be called at every change, so probes are needless.
    evaluations: int = 0  # Outcomes that it has been given. Kept by the driver.
    changes: int = 0  # A method adds 1 when it detects a change; the driver, when it is told.
    converged: bool = False  # A method sets this to stop a run that has no budget.

    @kernel
    def react(self) -> None:
        """The problem has changed. No outcome will come for any point that is out."""

    @kernel
    def estimate(self, best: Incumbent) -> bool:
        """Fill in `best` and return True, if the best since the last known change will not do."""
        return False

    def foresee(self, evaluations: int, target: float) -> None:
        """The run will stop after so many more evaluations, or at this merit."""

    def action_probabilities(self) -> dict[str, float]:
        """The mean probability of each of the automata's actions."""
        return {}

    def status(self, codec: Codec) -> Any:
        """What `Optimizer.status` tells, if the method has anything to say."""
        return None


class BatchState(State):
    """A method that needs a whole batch before it can go on, as the papers' methods do.

    Its `react` leaves another batch in place of the one that waits.
    """

    batch: Batch
    phase: int = START

    def advance(self) -> None:
        """Read the values of the batch, and leave the next batch, of at least one row."""
        raise NotImplementedError


class Measurement(Struct):
    """All of an outcome, for a method that wants more than its merit."""

    resizable = ("constraints",)

    constraints: Vector  # Each is met at 0 or below. Empty until one is told; NaN if not told.
    value: float = math.inf  # Minimised, feasible or not. Infinite if there is none.
    violation: float = 0.0
    is_fresh: bool = True  # False if the point was never played: a repeat, or ruled out.

    @inline
    def breach(self, merit: float) -> float:
        """The largest constraint, which unlike the violation can be averaged. -inf if none."""
        breach = self.violation if merit < math.inf and not is_feasible(merit) else -math.inf
        for constraint in self.constraints:
            breach = constraint if constraint > breach else breach
        return breach


class TicketState(State):
    """A method that always has a new point, and takes outcomes in any order.

    An outcome may come late or never, so the method waits on none for ever.
    """

    max_constraints: ClassVar[float] = math.inf  # How many measured constraints it can take.

    measurement: Measurement  # Of the outcome that is being accepted.
    repair: Vector  # The move that `constraints=` last made to a point. The method may clear it.
    noisy_best: Estimate  # Once a method has given one, no single reading is the run's best.
    batch_size: int  # The most points that a caller who waits for all of them is given at once.
    has_more: bool = True  # `propose` clears this if the next point had better wait for outcomes.
    wants_repeat: bool = False  # So the run goes on, even if every point has been tried.

    def propose(self, point: Row) -> int:
        """Fill in a point, and return any number from 0 up by which to know its outcome."""
        raise NotImplementedError

    def accept(self, ticket: int, point: Row, value: float) -> None:
        """Take the merit at `point`, which may have been moved. The ticket may be `UNASKED`."""
        raise NotImplementedError


@dataclasses.dataclass(frozen=True, kw_only=True)
class Task:
    """What a method may know about its run."""

    box: Box
    rng: Random
    codec: Codec  # For settings that are stated in the variables' own units.
    steps: Vector  # For each coordinate, the width of an integer's or choice's cell; 0 if real.
    names: list[Any] | None = None  # Of the variables, if they have any.
    seed: Seed = None  # For a method that has a generator of its own.
    maximize: bool = False  # The user's direction. The method's values are minimised all the same.
    budget: int | None = None
    period: int | None = None  # Evaluations between changes, for a paper's method that needs it.
    informed: bool = False
    noisy: bool | None = None  # None if the user has not said.
    x0: Vector | None = None  # In the box. The driver makes it the first trial.
    earlier: Matrix | None = None  # A warm start's points in the box, from the best to the worst.
    fit: FitLink | None = None  # If the outcomes have residuals.
    rules: Callable[[Vector], Vector | None] | None = None  # `Feasibility.excesses`.

    def fields(self, rows: int) -> dict[str, Any]:
        """The fields that every `BatchState` has, with a batch of `rows`."""
        batch = Batch.of(rows, self.box.dim)
        return {"box": self.box, "rng": self.rng, "batch": batch, "informed": self.informed}

    def ticket_fields(self, batch_size: int) -> dict[str, Any]:
        """The fields that every `TicketState` has."""
        fields: dict[str, Any] = {"box": self.box, "rng": self.rng, "informed": self.informed}
        fields["noisy_best"] = Estimate(point=np.zeros(self.box.dim))
        measurement, repair = Measurement(constraints=np.zeros(0)), np.zeros(self.box.dim)
        return fields | {"measurement": measurement, "repair": repair, "batch_size": batch_size}


class Method(Settings):
    """A method's parameters. The first line of a subclass's docstring is its summary."""

    name: ClassVar[str]
    dynamic: ClassVar[bool] = False  # Meant for problems that move.
    responds: ClassVar[bool] = False  # Detects changes, and can be informed of them.
    skips_repeats: ClassVar[bool] = False  # Also where only some variables are whole.
    averages_noise: ClassVar[bool] = False  # It heeds `Task.noisy`, and gives a `noisy_best`.
    has_own_generator: ClassVar[bool] = False  # It uses `Task.seed`, not `Task.rng`.

    @property
    def takes_constraints(self) -> bool:
        return not self.dynamic

    @property
    def limits_steps(self) -> bool:
        """Whether each point must stay near the last, so that nothing may move it."""
        return False

    def searched(self, codec: Codec) -> Codec:
        """The translation between the variables and the box that it wants."""
        return codec

    def start(self, task: Task) -> State:
        raise NotImplementedError

    def fitted(self, task: Task) -> Self:
        """These parameters, with the ones that depend on the run filled in."""
        return self

    def default_budget(self, dim: int) -> int | None:
        """Evaluations when none are stated; None if the method stops by itself."""
        return 10_000 * dim

    def origin(self) -> str | None:
        """For a checkpoint: the name of the user's class or factory, unless it is one of ours."""
        return None if type(self).__module__.startswith("driftswarm.") else type(self).__qualname__

    def stated_parameters(self) -> dict[str, Any]:
        """For a checkpoint."""
        return self.parameters()

    def pick(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}
