"""`constraints=` at work: each new point is repaired, and ruled out if it is still infeasible."""

import hashlib
from typing import Any, Self

import numpy as np

from driftswarm.compiler.struct import Arrays, Vector
from driftswarm.constraints.forms import Constraint, as_constraints
from driftswarm.constraints.repair import WORST, Repair
from driftswarm.constraints.rounding import Rounding
from driftswarm.engine.box import Codec
from driftswarm.engine.method import Method
from driftswarm.engine.search import Search
from driftswarm.engine.sequencer import Sequencer
from driftswarm.engine.settings import checked
from driftswarm.engine.trial import describe
from driftswarm.space import Space

MAX_SLOPES = 10_000_000  # Constraints times variables.
MAX_HELD = 128  # Constraints that one step holds at once.
STEPS = 20
# Rows that share a real variable each count on all of its reach, so that shrinks after a failure.
ROUNDINGS, SHRINKAGE, LEAST_REACH = 12, 0.25, 0.05
SETBACKS = 3  # Steps that fail to halve the violation, even with fresh slopes.
# A repair costs about (variables + 10) calls. A run may make one for each evaluation of its
# budget, and 20 more for each feasible point that it finds.
CALLS_BESIDE_SLOPES, REPAIRS_PER_EVALUATION, LEAST_CALLS = 10, 20, 1000
_FAILED = float("nan")  # Told from a constraint's own NaN by identity.


class Feasibility:
    def __init__(
        self, constraints: list[Constraint], space: Space, tolerance: float, repairs: bool
    ) -> None:
        self.constraints, self._space = constraints, space
        self.tolerance, self.repairs = tolerance, repairs
        self.skips_errors = False
        self.budget = 0  # Of evaluations.
        self.calls = 0  # Of each constraint.
        self.first_error: str | None = None
        # The first point measured and the values there, by which a checkpoint knows the functions.
        self.sample: tuple[Vector, Vector] | None = None
        self._repair: Repair | None = None
        self._parts: list[tuple[Constraint, Vector]] = []
        self._movable: list[int] = []
        self._has_slopes = self._has_whole_slopes = False
        self._rounding: Rounding | None = None

    @classmethod
    def of(
        cls, given: Any, space: Space, method: Method, tolerance: float, repairs: bool
    ) -> Self | None:
        tolerance = checked("constraint_tolerance", tolerance, float, 0)
        repairs = checked("repair", repairs, bool) and not method.limits_steps
        if not (constraints := as_constraints(given, len(space.names))):
            return None
        if not method.takes_constraints:
            raise ValueError(
                f"constraints need a static method or tracker, which {method.name} is not"
            )
        return cls(constraints, space, tolerance, repairs)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.constraints, self._space, self.tolerance, self.repairs)

    def describe(self) -> list[str]:
        """A digest of each one's numbers. Functions are known by `sample`."""
        digests = []
        for function, lower, upper, _ in self.constraints:
            matrix = np.zeros(0) if callable(function) else function.ravel()
            flat = np.concatenate([lower, upper, [self.tolerance], matrix])
            digests.append(hashlib.sha256(flat.tobytes()).hexdigest()[:32])
        return digests

    def export(self) -> Arrays:
        return {"calls": np.array(self.calls)}

    def restore(self, exported: Arrays) -> None:
        self.calls = int(exported["calls"])

    def allowance(self, nfev: int) -> int:
        """How many calls may have been made by now."""
        repairs = self.budget + REPAIRS_PER_EVALUATION * nfev
        return max(LEAST_CALLS, (len(self._space.names) + CALLS_BESIDE_SLOPES) * repairs)

    def repair_batch(self, search: Search, sequencer: Sequencer) -> None:
        """It changes nothing until all are done, so that an interrupt cannot split it."""
        driver, batch = search.driver, search.driver.batch
        points = np.array(batch.points[batch.first + sequencer.reached : batch.first + batch.count])
        variables = search.waiting_points()[sequencer.reached - driver.told :]
        violations, found = np.zeros(len(points)), search.nfev
        # Slopes serve one batch, so a checkpoint need not hold them.
        self._has_slopes = self._has_whole_slopes = False
        for k, (point, row) in enumerate(zip(points, variables, strict=True)):
            violations[k] = self._repair_point(driver.codec, point, row, self.allowance(found))
            found += bool(violations[k] == 0.0)
        sequencer.take_repairs(points, variables, violations)

    def values_at(self, variables: Vector) -> Vector:
        found = [self._call(constraint, variables) for constraint in self.constraints]
        return np.hstack([np.ravel(each) for each in found]).astype(float)

    def excesses(self, variables: Vector) -> Vector | None:
        """How far each value is above its upper bound, then below its lower. None on an error."""
        self.calls += 1
        above, below = [], []
        for constraint in self.constraints:
            if (found := self._call(constraint, variables)) is _FAILED:
                return None
            above.append(np.ravel(found) - constraint.upper)
            below.append(constraint.lower - np.ravel(found))
        return np.hstack(above + below)

    def violation_at(self, codec: Codec, variables: Vector) -> float:
        return self._repair_point(codec, codec.encode(variables), variables, allowance=0)

    def _call(self, constraint: Constraint, variables: Vector) -> Any:
        if not callable(constraint.function):
            return constraint.function @ variables
        try:
            found = constraint.function(self._space.point(variables), *constraint.args)
        except Exception as error:
            if not (self.skips_errors or self._space.excuses(error)):
                raise
            self.first_error = self.first_error or describe(error)
            return _FAILED
        if not isinstance(found, float):
            constraint.check_kind(found)
        return found

    def _measure(self, variables: Vector) -> None:
        self.calls += 1
        for constraint, values in self._parts:
            found = self._call(constraint, variables)
            if found is not _FAILED and (found is None or _length(found) != len(values)):
                raise ValueError(f"a constraint must give {len(values)} numbers, not {found!r}")
            values[:] = found

    def _allocate(self, codec: Codec, variables: Vector) -> Repair | None:
        """The constraints show their lengths at the first point where none of them raises."""
        found = [self._call(constraint, variables) for constraint in self.constraints]
        if any(each is _FAILED for each in found):
            self.calls += 1
            return None
        bounds = []
        for constraint, length in zip(self.constraints, map(_length, found), strict=True):
            if len(constraint.lower) not in (1, length):
                raise ValueError(f"a constraint gave {length} numbers for {len(constraint.lower)}")
            bounds.append(np.full((2, length), [constraint.lower, constraint.upper]))
        lower, upper = np.hstack(bounds)
        count, dim = len(lower), codec.box.dim
        if count * dim > MAX_SLOPES:
            raise ValueError(f"constraints times variables must be at most {MAX_SLOPES:,}")
        magnitudes = np.nan_to_num(np.abs([lower, upper]), posinf=0.0).max(axis=0)
        repair = Repair(
            codec=codec,
            lower=lower,
            upper=upper,
            tolerances=np.maximum(self.tolerance, 8 * np.spacing(magnitudes)),
            variables=np.zeros(len(variables)),
            jacobian=np.zeros((count, dim)),
            basis=np.zeros((min(dim, count, MAX_HELD) + 1, dim)),
            **{name: np.zeros(count) for name in ("values", "base_values", "norms")},
            **{name: np.zeros(dim) for name in ("point", "base", "step", "loose")},
        )
        parts = np.split(repair.values, np.cumsum([each.shape[1] for each in bounds])[:-1])
        self._parts = list(zip(self.constraints, parts, strict=True))
        self._movable = np.flatnonzero((codec.steps == 0) & self.repairs).tolist()
        is_counted = ~codec.is_unordered & (codec.high > codec.low)
        is_counted[codec.conditions.parents] = False
        wholes = np.flatnonzero((codec.steps > 0) & is_counted[codec.free] & self.repairs)
        if len(wholes):
            self._rounding = Rounding.beside(repair, wholes, np.array(self._movable, np.int64))
        return repair

    def _repair_point(
        self, codec: Codec, point: Vector, variables: Vector, allowance: int
    ) -> float:
        """Move the point towards the constraints, and return the violation that is left."""
        repair = self._repair = self._repair or self._allocate(codec, variables)
        if repair is None:
            return WORST
        repair.point[:] = point
        self._measure(variables)
        if self.sample is None and np.isfinite(repair.values).all():
            self.sample = variables.copy(), repair.values.copy()
        repair.accept()
        if repair.violation() < WORST and not repair.is_satisfied():
            self._descend(repair, allowance)
            if self._rounding is not None and repair.violation() > 0.0:
                self._round(self._rounding, allowance)
            if not np.array_equal(point, repair.base):
                point[:] = repair.base
                codec.decode_for_python(point, variables)
        return min(repair.violation(), WORST)

    def _descend(self, repair: Repair, allowance: int) -> None:
        is_stale, length, setbacks = not self._has_slopes, 1.0, 0
        for _ in range(STEPS if self._movable else 0):
            if self.calls + is_stale * len(self._movable) >= allowance:
                return
            if is_stale:
                self._take_slopes(repair, self._movable, repair.variables)
                self._has_slopes = True
            left = 1.0
            if repair.propose(length):
                self._measure(repair.variables)
                left = repair.review()
            setbacks += is_stale and left > 0.5
            if repair.is_satisfied() or setbacks == SETBACKS or (is_stale and left == 1.0):
                return
            length = length / 4 if is_stale and left > 1.0 else 1.0
            is_stale = left > 0.5

    def _round(self, rounding: Rounding, allowance: int) -> None:
        """The real variables were not enough. After each try of whole ones, they follow."""
        repair, axes = rounding.repair, [*rounding.wholes.tolist(), *self._movable]
        best, values, least = repair.base.copy(), repair.base_values.copy(), repair.violation()
        is_stale, reach = not self._has_whole_slopes, float(bool(self._movable))
        for _ in range(ROUNDINGS):
            if self.calls + is_stale * len(axes) >= allowance:
                break
            if is_stale:
                self._take_slopes(rounding, axes, repair.variables)
            self._has_whole_slopes, self._has_slopes = True, False  # The Jacobian is overwritten.
            if rounding.propose(reach):
                self._measure(repair.variables)
                repair.accept()
                if repair.violation() < WORST and not repair.is_satisfied():
                    self._descend(repair, allowance)
            if has_gained := repair.violation() < least:
                best, values, least = (
                    repair.base.copy(),
                    repair.base_values.copy(),
                    repair.violation(),
                )
            repair.base[:], repair.base_values[:] = best, values
            if least == 0.0 or (is_stale and not has_gained and reach < LEAST_REACH):
                break
            is_stale, reach = True, SHRINKAGE * reach

    def _take_slopes(self, taker: Repair | Rounding, axes: list[int], variables: Vector) -> None:
        for k in axes:
            taker.nudge(k)
            self._measure(variables)
            taker.take_slopes(k)


def _length(found: Any) -> int:
    return 1 if isinstance(found, float) else len(found) if type(found) is list else np.size(found)
