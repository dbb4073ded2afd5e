"""Playing the runs that the store lacks, on any workers."""

import collections
import contextlib
import functools
from collections.abc import Iterator
from typing import Self

import numpy as np
from rich import progress as bars
from rich.console import Console

from driftswarm import __version__
from driftswarm.parallel import Pool, Workers
from driftswarm.problems import Sphere
from driftswarm.scoring import StagedRun
from driftswarm.study.entries import build_method, build_problem
from driftswarm.study.plan import Cell, Plan
from driftswarm.study.play import TASK_SECONDS, Outcome, play_some
from driftswarm.study.store import Store

MAX_RUNS_PER_TASK = 2000

Task = list[tuple[Cell, int]]


class _Queue:
    """Tasks of about `TASK_SECONDS`. Every cell's run k goes out before any cell's run k + 1."""

    def __init__(self, missing: list[tuple[Cell, np.ndarray]]) -> None:
        self._cells = [cell for cell, _ in missing]
        runs = np.concatenate([runs for _, runs in missing])
        owners = np.repeat(np.arange(len(missing)), [len(runs) for _, runs in missing])
        self._waiting = np.column_stack((owners, runs))[np.argsort(runs, kind="stable")]
        self.returned: collections.deque[Task] = collections.deque()
        self._size = 1

    def __bool__(self) -> bool:
        return bool(self.returned) or len(self._waiting) > 0

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Task:
        if self.returned:
            return self.returned.popleft()
        if not self:
            raise StopIteration
        rows, self._waiting = self._waiting[: self._size], self._waiting[self._size :]
        return [(self._cells[owner], run) for owner, run in rows.tolist()]

    def review(self, task: Task, outcomes: list[Outcome]) -> None:
        """Fit the size of tasks to the pace of this one, and take back the runs that it left."""
        seconds = max(sum(outcome.seconds for outcome in outcomes), 1e-6)
        fitting = int(0.8 * TASK_SECONDS * len(outcomes) / seconds)
        self._size = max(1, min(fitting, 2 * self._size, MAX_RUNS_PER_TASK))
        starts = range(len(outcomes), len(task), self._size)
        self.returned += (task[start : start + self._size] for start in starts)


def _compile(cells: list[Cell]) -> None:
    """Fill the cache of compiled code once, or else every worker would. Runs report any fault."""
    for problem in {cell.problem.name: cell.problem for cell in cells}.values():
        with contextlib.suppress(Exception):
            build_problem(problem, 0).fresh()
    for method in {cell.method.name: cell.method for cell in cells}.values():
        if not method.is_users:
            with contextlib.suppress(Exception):
                StagedRun(Sphere(dim=2), build_method(method), max_evals=1).play()


@contextlib.contextmanager
def _progress_bar(shown: bool) -> Iterator[bars.Progress]:
    console = Console(stderr=True)
    columns = (
        bars.TextColumn("{task.description}"),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("elapsed,"),
        bars.TimeRemainingColumn(),
        bars.TextColumn("left"),
    )
    with bars.Progress(
        *columns,
        console=console,
        disable=not shown,
        refresh_per_second=2,
        speed_estimate_period=120,
    ) as bar:
        yield bar


def complete(plan: Plan, store: Store, workers: Workers, progress: bool) -> int:
    """Play and commit every run that is missing. Returns how many were played."""
    ids = dict(zip((cell.key for cell in plan.cells), store.adopt(plan), strict=True))
    longest = {cell.key: cell for cell in sorted(plan.cells, key=lambda cell: cell.runs)}
    wanted = [(c, np.flatnonzero(store.missing(ids[c.key], c.runs))) for c in longest.values()]
    missing = [(cell, runs) for cell, runs in wanted if len(runs)]
    count, played = sum(len(runs) for _, runs in missing), 0
    with (
        Pool(functools.partial(play_some, __version__), workers) as pool,
        _progress_bar(progress and count > 0) as bar,
    ):
        if not missing:
            return 0
        evaluations = sum(cell.max_evals * len(runs) for cell, runs in missing)
        line = bar.add_task("Compiling", total=evaluations)
        _compile([cell for cell, _ in missing])
        bar.reset(line, description=f"0 of {count:,} runs")
        queue = _Queue(missing)
        while queue:
            for task, outcomes, error, _ in pool.run(queue):
                if error is not None and len(task) > 1:  # Find the one that is to blame.
                    queue.returned += ([run] for run in task)
                    continue
                outcomes = outcomes if error is None else [Outcome.failed(error)]
                done = list(zip(task, outcomes, strict=False))
                store.commit((ids[cell.key], run, outcome) for (cell, run), outcome in done)
                queue.review(task, outcomes)
                played += len(done)
                advance = sum(cell.max_evals for (cell, _), _ in done)
                bar.update(line, advance=advance, description=f"{played:,} of {count:,} runs")
    return played
