"""Constraints at the edge: points are repaired, and those still infeasible get their value here."""

from typing import Any, NamedTuple

import numpy as np

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.constraints.forms import Constraint
from driftswarm.constraints.repair import WORST, Repair
from driftswarm.engine.record import INFEASIBLE
from driftswarm.engine.search import Search
from driftswarm.running.options import Options
from driftswarm.space import Space

MAX_SLOPES = 10_000_000  # Constraints times variables.
MAX_HELD = 128  # Constraints that one step holds at once.
STEPS = 20
SETBACKS = 3  # Steps that fail to halve the violation, even with fresh slopes.
_FAILED = float("nan")  # Told from a constraint's own NaN by identity.


class Screening(NamedTuple):
    """A batch after repair. It is made whole before it is used, so an interrupt cannot split it."""

    evaluation: int  # The count before the batch.
    points: Matrix
    violations: Vector


class Screen:
    def __init__(self, space: Space, search: Search, options: Options) -> None:
        if search.method.dynamic:
            raise ValueError(f"constraints need a static method, which {search.method.name} is not")
        self._constraints, self._space, self._search = options.constraints, space, search
        self._tolerance, self._skips_errors = options.constraint_tolerance, options.skips
        self._movable = np.flatnonzero((search.driver.codec.steps == 0) & options.repair).tolist()
        self._repair: Repair | None = None
        self._parts: list[tuple[Constraint, Vector]] = []
        self._has_slopes = False
        self.latest = Screening(-1, np.zeros((0, 0)), np.zeros(0))
        self.first_error: Exception | None = None
        search.record.feasible_below = INFEASIBLE

    def feasible(self, rows: list[int]) -> list[int]:
        """Answer the repaired batch's infeasible rows, and return the others."""
        driver, batch = self._search.driver, self._search.state.batch
        violations = self.latest.violations
        answers = driver.record.sign * INFEASIBLE * (1.0 + violations)
        driver.answers[: batch.count] = np.where(violations > 0.0, answers, np.nan)
        is_feasible = (violations == 0.0).tolist()
        return [row for row in rows if is_feasible[row]]

    def repair_batch(self) -> None:
        driver, batch = self._search.driver, self._search.state.batch
        points = batch.points[batch.first : batch.first + batch.count]
        evaluation = driver.state.evaluations - driver.told
        if self.latest.evaluation != evaluation:
            self._has_slopes = False  # They serve one batch, so a checkpoint need not hold them.
            repaired = np.array(points)
            violations = list(map(self._mend, repaired, driver.trials))
            self.latest = Screening(evaluation, repaired, np.array(violations))
        if driver.x0_waits and not np.array_equal(points[0], self.latest.points[0]):
            driver.x0_waits = False
        points[:] = self.latest.points
        driver.publish()

    def _call(self, constraint: Constraint, variables: Vector) -> Any:
        if not callable(constraint.function):
            return constraint.function @ variables
        try:
            return constraint.function(self._space.point(variables), *constraint.args)
        except Exception as error:
            if not self._skips_errors:
                raise
            self.first_error = self.first_error or error
            return _FAILED

    def _measure(self, variables: Vector) -> None:
        for constraint, values in self._parts:
            found = self._call(constraint, variables)
            if found is not _FAILED and (found is None or _length(found) != len(values)):
                raise ValueError(f"a constraint must give {len(values)} numbers, not {found!r}")
            values[:] = found

    def _allocate(self, variables: Vector) -> Repair | None:
        """The constraints show their lengths at the first point where none of them raises."""
        found = [self._call(constraint, variables) for constraint in self._constraints]
        if any(each is _FAILED for each in found):
            return None
        bounds = []
        for constraint, length in zip(self._constraints, map(_length, found), strict=True):
            if len(constraint.lower) not in (1, length):
                raise ValueError(f"a constraint gave {length} numbers for {len(constraint.lower)}")
            bounds.append(np.full((2, length), [constraint.lower, constraint.upper]))
        codec, (lower, upper) = self._search.driver.codec, np.hstack(bounds)
        count, dim = len(lower), codec.box.dim
        if count * dim > MAX_SLOPES:
            raise ValueError(f"constraints times variables must be at most {MAX_SLOPES:,}")
        magnitudes = np.nan_to_num(np.abs([lower, upper]), posinf=0.0).max(axis=0)
        repair = Repair(
            codec=codec,
            lower=lower,
            upper=upper,
            tolerances=np.maximum(self._tolerance, 8 * np.spacing(magnitudes)),
            variables=np.zeros(len(variables)),
            jacobian=np.zeros((count, dim)),
            basis=np.zeros((min(dim, count, MAX_HELD) + 1, dim)),
            **{name: np.zeros(count) for name in ("values", "base_values", "norms")},
            **{name: np.zeros(dim) for name in ("point", "base", "step", "loose")},
        )
        parts = np.split(repair.values, np.cumsum([each.shape[1] for each in bounds])[:-1])
        self._parts = list(zip(self._constraints, parts, strict=True))
        return repair

    def _mend(self, point: Vector, variables: Vector) -> float:
        """Move the point towards the constraints, and return the violation that is left."""
        repair = self._repair = self._repair or self._allocate(variables)
        if repair is None:
            return WORST
        repair.point[:] = point
        self._measure(variables)
        repair.accept()
        if self._movable and repair.violation() < WORST and not repair.is_mended():
            self._descend(repair)
            point[:] = repair.base
        return min(repair.violation(), WORST)

    def _descend(self, repair: Repair) -> None:
        is_stale, length, setbacks = not self._has_slopes, 1.0, 0
        for _ in range(STEPS):
            if is_stale:
                self._differentiate(repair)
            left = 1.0
            if repair.propose(length):
                self._measure(repair.variables)
                left = repair.review()
            setbacks += is_stale and left > 0.5
            if repair.is_mended() or setbacks == SETBACKS or (is_stale and left == 1.0):
                return
            length = length / 4 if is_stale and left > 1.0 else 1.0
            is_stale = left > 0.5

    def _differentiate(self, repair: Repair) -> None:
        for k in self._movable:
            repair.nudge(k)
            self._measure(repair.variables)
            repair.take_slopes(k)
        self._has_slopes = True


def _length(found: Any) -> int:
    return 1 if isinstance(found, float) else len(found) if type(found) is list else np.size(found)
