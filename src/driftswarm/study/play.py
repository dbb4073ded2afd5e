"""What a worker does: play runs, and sample their curves."""

import dataclasses
import functools
import textwrap
import time
import traceback
from typing import Any, NamedTuple

import numpy as np

from driftswarm import __version__
from driftswarm.compiler.struct import Matrix
from driftswarm.scoring import Run, StagedRun
from driftswarm.study.entries import build_method, build_problem
from driftswarm.study.plan import Cell, seeds

CURVE_RUNS = 31  # Only a cell's first runs keep curves.
SAMPLES = 100  # Over the whole run.
EVALUATIONS_PER_SAMPLE = 25  # At least, so that sampling is a small part of a tiny run.
DETAILED_ENVIRONMENTS, SAMPLES_PER_ENVIRONMENT = 6, 20
TASK_SECONDS = 0.25

_NUMBERS = (bool, int, float, float | None)
SCORES = tuple(field.name for field in dataclasses.fields(Run) if field.type in _NUMBERS)


class Outcome(NamedTuple):
    """A finished run, or a failed one with its `error`."""

    seconds: float = 0.0
    scores: tuple[float | None, ...] = ()
    x: bytes = b""
    series: tuple[str, ...] = ()
    samples: Matrix | None = None  # A row for each of the series.
    error: str | None = None  # A line that sums it up, then the traceback.

    @classmethod
    def failed(cls, error: BaseException) -> "Outcome":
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


def play(cell: Cell, run: int) -> Outcome:
    started = time.thread_time()
    problem_seed, method_seed = seeds(cell.seed, run)
    try:
        staged = StagedRun(
            build_problem(cell.problem, problem_seed),
            build_method(cell.method),
            rng=method_seed,
            informed=cell.informed,
            max_evals=cell.max_evals,
        )
        curves: tuple[Any, ...] = _watch(staged, cell) if run < CURVE_RUNS else ()
        staged.play()
        result = staged.result()
        if cell.problem.is_users and not np.isfinite(result.best_error_before_change):
            raise ValueError(
                "no evaluation gave a finite value" + " in an environment" * bool(cell.period)
            )
    except (Exception, SystemExit) as error:
        return Outcome.failed(error)
    scores = tuple(getattr(result, name) for name in SCORES)
    return Outcome(time.thread_time() - started, scores, result.x.astype("<f8").tobytes(), *curves)


def play_some(version: str, runs: list[tuple[Cell, int]]) -> list[Outcome]:
    """The first of these runs, and as many more as start within `TASK_SECONDS`."""
    if version != __version__:
        raise ValueError(f"a worker has driftswarm {__version__}, and the study {version}")
    deadline, outcomes = time.monotonic() + TASK_SECONDS, []
    for cell, run in runs:
        outcomes.append(play(cell, run))
        if time.monotonic() > deadline:
            break
    return outcomes
