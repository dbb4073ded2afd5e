"""Whether stored runs still hold for a user's problem and method.

No digest of code sees a data file, a setting in the environment or a module found by an odd
path. So a sample of the stored evaluations is made again, and for a method one run is played again.
"""

import contextlib
import functools
import math
from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.problems import Function
from driftswarm.study.entries import build_problem
from driftswarm.study.plan import Cell
from driftswarm.study.play import play, start

ROUNDING = 1e-12
NOISY_POINTS, REPEATS = 12, 6  # Where a value differs, so many points are read so many times.
LEAST_P = 1e-3  # For one point, so that an outlier or two are no proof of a change.
CHANGED_BELOW = 1e-5  # The p-value of all points together.
OPENING = 50  # Evaluations, in which a run that cannot be repeated will nearly always show it.


class Evidence(NamedTuple):
    """What the store holds of a cell."""

    cell: Cell
    cell_id: int
    readings: dict[int, Matrix]  # By run, as in `Played`.
    first_run: int
    first_scores: Vector


def _same(first: object, second: object) -> bool:
    a, b = np.array(first, float), np.array(second, float)
    return a.shape == b.shape and bool(np.isclose(a, b, ROUNDING, 0.0, equal_nan=True).all())


def _read(problem: Function, x: Vector, environment: float) -> float:
    with contextlib.suppress(Exception):
        return problem.value_at(x, environment)
    return math.nan


def within_noise(stored: Vector, repeats: Matrix) -> bool:
    """Whether each stored value could be one more of its row, by Student's and Fisher's tests."""
    from scipy import stats

    p_values = []
    for value, row in zip(stored, repeats, strict=True):
        row = row[np.isfinite(row)]
        if len(row) > 1 and math.isfinite(value):
            spread = row.std(ddof=1) * math.sqrt(1 + 1 / len(row))
            gap = abs(value - row.mean())
            p = 2 * stats.t.sf(gap / spread, len(row) - 1) if spread else _same(value, row[0])
            p_values.append(max(float(p), LEAST_P))
    return bool(p_values) and bool(stats.combine_pvalues(p_values).pvalue > CHANGED_BELOW)


def _problem_holds(cell: Cell, readings: dict[int, Matrix]) -> bool:
    points: list[tuple[Callable[[], float], float]] = []
    for run, rows in readings.items():
        problem = cast(Function, build_problem(cell.problem, cell.seeds(run)[0]))
        if not _same([problem.best_in(row[0]) for row in rows], rows[:, 1]):
            return False
        points += ((functools.partial(_read, problem, r[3:], r[0]), r[2]) for r in rows)
    odd = next((i for i, (read, value) in enumerate(points) if not _same(read(), value)), None)
    if odd is None:
        return True
    places = {odd, *np.linspace(0, len(points) - 1, NOISY_POINTS).astype(int).tolist()}
    stored = np.array([points[i][1] for i in places])
    repeats = np.array([[points[i][0]() for _ in range(REPEATS)] for i in places])
    if _same(repeats[:, 1:], repeats[:, :-1]):
        return _same(repeats[:, 0], stored)
    return within_noise(stored, repeats)


def _method_holds(cell: Cell, run: int, stored: Vector) -> bool:
    """A run that differs from itself says nothing about the stored one, which then stands."""

    def opening() -> float:
        staged = start(cell, run)
        staged.play(OPENING)
        return staged.problem.mean_trial_error

    if not _same(opening(), opening()):
        return True
    played = play(cell, run)
    if played.error is not None:
        return False
    return _same(played.scores, stored) or not _same(played.scores, play(cell, run).scores)


def is_noisy(cell: Cell) -> bool:
    return cast(Function, build_problem(cell.problem, cell.seeds(0)[0])).is_noisy()


def holds(evidence: Evidence) -> bool:
    cell = evidence.cell
    if not _problem_holds(cell, evidence.readings):
        return False
    return not cell.method.is_users or _method_holds(
        cell, evidence.first_run, evidence.first_scores
    )
