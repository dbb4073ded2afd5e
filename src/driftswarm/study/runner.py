"""Playing the runs that the store lacks, on any workers."""

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from rich import progress as bars
from rich.console import Console

from driftswarm import __version__
from driftswarm.parallel import Pool, Workers
from driftswarm.problems import Sphere
from driftswarm.problems.function import NOISY
from driftswarm.scoring import StagedRun
from driftswarm.study import indicators, modules, replay
from driftswarm.study.entries import build_method, build_problem
from driftswarm.study.plan import Cell, Entry, Plan
from driftswarm.study.play import TASK_SECONDS, Played, play_some
from driftswarm.study.store import Store

MAX_RUNS_PER_TASK = 2000

Task = list[tuple[Cell, int]]


class _Origin(NamedTuple):
    version: str
    source: str
    token: str


class _Compile(NamedTuple):
    method: Entry


def _work(origin: _Origin, task: Task | replay.Evidence | Cell | _Compile) -> list[Played] | bool:
    """A worker plays runs, checks stored ones, tries a problem for noise, or compiles a method."""
    if (origin.version, origin.source) != (__version__, modules.PACKAGE_DIGEST):
        raise ValueError(
            f"a worker has driftswarm {__version__} with sources {modules.PACKAGE_DIGEST}, and the "
            f"study {origin.version} with {origin.source}"
        )
    modules.begin_study(origin.token)
    with modules.noting_imports(), contextlib.suppress(SystemExit):  # Runs report their own.
        match task:
            case Cell():
                return replay.is_noisy(task)
            case replay.Evidence():
                return replay.holds(task)
            case _Compile():
                StagedRun(Sphere(dim=2), build_method(task.method), max_evals=1).play()
            case _:
                return play_some(task)
    return False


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

    def review(self, task: Task, played: list[Played]) -> None:
        """Fit the size of tasks to the pace of this one, and take back the runs that it left."""
        seconds = max(sum(each.seconds for each in played), 1e-6)
        fitting = int(0.8 * TASK_SECONDS * len(played) / seconds)
        self._size = max(1, min(fitting, 2 * self._size, MAX_RUNS_PER_TASK))
        starts = range(len(played), len(task), self._size)
        self.returned += (task[start : start + self._size] for start in starts)


def _compile(cells: list[Cell], pool: Pool) -> None:
    """Have one worker compile each method, or else every worker would. Runs report any fault."""
    for problem in {cell.problem.name: cell.problem for cell in cells}.values():
        with contextlib.suppress(Exception):
            build_problem(problem, 0).fresh()
    methods = {cell.method.name: cell.method for cell in cells if not cell.method.is_users}
    list(pool.run(map(_Compile, methods.values())))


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


def _with_noise_known(cells: list[Cell], pool: Pool) -> list[Cell]:
    """A problem that fails here is left for its runs to report."""
    users = {cell.problem.label: cell for cell in cells if cell.problem.is_users}
    noisy = set()
    for cell, is_noisy, error, _ in pool.run(users.values()):
        if error is None and is_noisy:
            if cell.period:
                raise ValueError(f"{cell.problem.label} gives one point two values. {NOISY}")
            noisy.add(cell.problem.label)
    return [dataclasses.replace(c, noisy=True) if c.problem.label in noisy else c for c in cells]


def _trusted(cells: list[Cell], store: Store, pool: Pool, bar: bars.Progress) -> dict[str, int]:
    """By key, the id of each cell's stored runs, if the user's code would still give them."""
    waiting = [(cell, ids) for cell in cells if (ids := store.candidates(cell))]
    trusted = {c.key: ids[0] for c, ids in waiting if not (c.problem.is_users or c.method.is_users)}
    while waiting := [(cell, ids) for cell, ids in waiting if ids and cell.key not in trusted]:
        line = bar.add_task("Checking stored runs", total=len(waiting))
        for evidence, holds, error, _ in pool.run(
            store.evidence(c, ids.pop(0)) for c, ids in waiting
        ):
            if error is None and holds:
                trusted[evidence.cell.key] = evidence.cell_id
            bar.advance(line)
        bar.remove_task(line)
    return trusted


def complete(plan: Plan, store: Store, workers: Workers, progress: bool) -> int:
    """Play and commit every run that is missing. Returns how many were played."""
    origin = _Origin(__version__, modules.PACKAGE_DIGEST, modules.study_token())
    with Pool(functools.partial(_work, origin), workers) as pool, _progress_bar(progress) as bar:
        plan = dataclasses.replace(plan, cells=_with_noise_known(plan.cells, pool))
        indicators.ranked_by(plan.indicator, plan.cells)  # Noise may rule it out.
        cells = list({c.key: c for c in sorted(plan.cells, key=lambda c: c.runs)}.values())
        ids = store.adopt(plan, _trusted(cells, store, pool, bar))
        wanted = [(cell, np.flatnonzero(store.missing(ids[cell.key], cell.runs))) for cell in cells]
        missing = [(cell, runs) for cell, runs in wanted if len(runs)]
        if not missing:
            return 0
        count, finished = sum(len(runs) for _, runs in missing), 0
        evaluations = sum(cell.max_evals * len(runs) for cell, runs in missing)
        line = bar.add_task("Compiling", total=evaluations)
        _compile([cell for cell, _ in missing], pool)
        bar.reset(line, description=f"0 of {count:,} runs")
        queue = _Queue(missing)
        while queue:
            for task, played, error, _ in pool.run(queue):
                if error is not None and len(task) > 1:  # Find the one that is to blame.
                    queue.returned += ([run] for run in task)
                    continue
                played = played if error is None else [Played.failed(error)]
                done = list(zip(task, played, strict=False))
                store.commit((ids[cell.key], run, each) for (cell, run), each in done)
                queue.review(task, played)
                finished += len(done)
                advance = sum(cell.max_evals for (cell, _), _ in done)
                bar.update(line, advance=advance, description=f"{finished:,} of {count:,} runs")
    return finished
