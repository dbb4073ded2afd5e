"""What a worker does: play runs, and sample their curves."""

import dataclasses
import functools
import textwrap
import time
import traceback
from typing import Any, NamedTuple

import numpy as np

from driftswarm.compiler.struct import Matrix
from driftswarm.problems import Function
from driftswarm.problems.function import Reading
from driftswarm.scoring import Run, StagedRun
from driftswarm.study.entries import build_method, build_problem
from driftswarm.study.plan import Cell

CURVE_RUNS = 31  # Only a cell's first runs keep curves and readings.
LATER_READINGS = 2  # Of each run but the first, which keeps its whole sample.
SAMPLES = 100  # Over the whole run.
EVALUATIONS_PER_SAMPLE = 25  # At least, so that sampling is a small part of a tiny run.
SAMPLES_PER_DECADE = 20  # More, on a static problem, for the first tenth of a long run.
DETAILED_ENVIRONMENTS, SAMPLES_PER_ENVIRONMENT = 6, 20
TASK_SECONDS = 0.25

_NUMBERS = (bool, int, float, float | None)
SCORES = tuple(field.name for field in dataclasses.fields(Run) if field.type in _NUMBERS)


class Played(NamedTuple):
    """A finished run, or a failed one with its `error`."""

    seconds: float = 0.0
    scores: tuple[float | None, ...] = ()
    x: bytes = b""
    readings: Matrix | None = None  # Of a user's problem: rows of environment, best, value and x.
    series: tuple[str, ...] = ()
    samples: Matrix | None = None  # A row for each of the series.
    error: str | None = None  # A line that sums it up, then the traceback.

    @classmethod
    def failed(cls, error: BaseException) -> "Played":
        summary = textwrap.shorten(f"{type(error).__name__}: {error}", 300)
        text = "".join([summary, "\n", *traceback.format_exception(error)])
        return cls(error=text.encode(errors="replace").decode())


@functools.lru_cache(maxsize=64)
def _sample_times(budget: int, period: int | None) -> list[int]:
    count = min(SAMPLES, max(budget // EVALUATIONS_PER_SAMPLE, 1))
    times = {1, *(budget * i // count for i in range(1, count + 1))}
    if period:
        steps = min(SAMPLES_PER_ENVIRONMENT, max(period // EVALUATIONS_PER_SAMPLE, 2))
        times |= {period * i // steps for i in range(1, DETAILED_ENVIRONMENTS * steps + 1)}
    elif count == SAMPLES:
        decades = np.arange(1.0, np.log10(budget / 10), 1 / SAMPLES_PER_DECADE)
        times |= {round(10**decade) for decade in decades.tolist()}
    return sorted(at for at in times if 0 < at <= budget)


def _watch(staged: StagedRun, cell: Cell) -> tuple[tuple[str, ...], Matrix]:
    problem, rows = staged.problem, []
    actions: dict[str, float] = {}
    for at in _sample_times(cell.max_evals, cell.period):
        staged.play(at)
        if staged.search is not None:
            actions = staged.search.state.action_probabilities()
        error = problem.offline_error if cell.period else problem.current_error
        rows.append((at, error, *actions.values()))
    return ("evaluations", "error", *actions), np.array(rows, float).T


def start(cell: Cell, run: int) -> StagedRun:
    problem_seed, method_seed = cell.seeds(run)
    return StagedRun(
        build_problem(cell.problem, problem_seed),
        build_method(cell.method),
        rng=method_seed,
        informed=cell.informed,
        max_evals=cell.max_evals,
        audits=cell.audits,
    )


def _concluded(problem: Function, result: Run, cell: Cell, run: int) -> tuple[Run, Matrix | None]:
    """The result on a user's problem, and the readings to keep with it."""
    jumps = problem.dynamic and not problem.drift
    if not np.isfinite(result.fun if problem.drift else result.best_error_before_change):
        raise ValueError("no evaluation gave a finite value" + " in an environment" * jumps)
    readings = problem.readings
    if not problem.dynamic and (cell.noisy or problem.disturbed):
        # The best of many noisy readings is a lucky one. A new one is not.
        if np.isfinite(new := problem.value_at(result.x, 0)):
            result = dataclasses.replace(result, fun=new)
            readings.append(Reading(0, result.x, new))
    elif not problem.dynamic and result.fun == problem.landscape.sign * problem.landscape.highest:
        readings.append(Reading(0, result.x, result.fun))  # It is no method's estimate.
    kept = readings if run == 0 else readings[-LATER_READINGS:] if run < CURVE_RUNS else []
    rows = [[when, problem.best_in(when), value, *x] for when, x, value in kept]
    return result, np.array(rows) if rows else None


def play(cell: Cell, run: int) -> Played:
    started, readings = time.thread_time(), None
    try:
        staged = start(cell, run)
        curves: tuple[Any, ...] = _watch(staged, cell) if run < CURVE_RUNS else ()
        staged.play()
        result = staged.result()
        if isinstance(staged.problem, Function):
            result, readings = _concluded(staged.problem, result, cell, run)
    except (Exception, SystemExit) as error:
        return Played.failed(error)
    scores, x = tuple(getattr(result, name) for name in SCORES), result.x.astype("<f8").tobytes()
    return Played(time.thread_time() - started, scores, x, readings, *curves)


def play_some(runs: list[tuple[Cell, int]]) -> list[Played]:
    """The first of these runs, and as many more as start within `TASK_SECONDS`."""
    deadline, played = time.monotonic() + TASK_SECONDS, []
    for cell, run in runs:
        played.append(play(cell, run))
        if time.monotonic() > deadline:
            break
    return played
