"""A store's results for the study last run in it, arranged for tables and figures."""

import dataclasses
import functools
from collections.abc import Iterable

import numpy as np

from driftswarm.compiler.struct import Ints, Matrix, Vector
from driftswarm.pages.document import printable
from driftswarm.study import indicators, statistics
from driftswarm.study.plan import Cell, Entry
from driftswarm.study.store import History, Store


@dataclasses.dataclass(eq=False)
class Sample:
    """One cell's finished runs."""

    cell: Cell
    runs: Ints
    scores: dict[str, Vector]
    failures: dict[int, str]
    seconds: float
    _store: Store
    _id: int

    @property
    def values(self) -> Vector:
        return self.of(self.cell.score)

    def of(self, score: str) -> Vector:
        """An error that a failed evaluation spoilt ranks last: left out, it would flatter."""
        values = self.scores[score]
        is_ranked_error = score == self.cell.score != "fun"
        return np.where(np.isnan(values), np.inf, values) if is_ranked_error else values

    @functools.cached_property
    def mean(self) -> float:
        return statistics.interval(self.values)[0]

    def losses(self, score: str | None = None) -> Vector:
        """By run number, with the sign that makes less better. NaN for a run not finished."""
        score = score or self.cell.score
        sign = -1.0 if score == "fun" and self.cell.maximize else 1.0
        losses = np.full(self.cell.runs, np.nan)
        losses[self.runs] = sign * self.of(score)
        return losses

    def curves(self) -> dict[str, Matrix]:
        return self._store.curves(self._id, self.cell.runs)

    def histories(self) -> list[History]:
        return self._store.histories(self._id, self.cell.runs)


class Grid:
    """Samples by the label of their problem, then of their method. Every row has every method."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self.samples = list(samples)
        self.rows: dict[str, dict[str, Sample]] = {}
        self.problems: dict[str, Entry] = {}
        self.methods: dict[str, Entry] = {}
        for sample in self.samples:
            problem, method = sample.cell.problem, sample.cell.method
            self.rows.setdefault(problem.label, {})[method.label] = sample
            self.problems[problem.label], self.methods[method.label] = problem, method

    def where(self, *, dynamic: bool) -> "Grid":
        return Grid(sample for sample in self.samples if bool(sample.cell.period) == dynamic)

    def only(self, problems: Iterable[str] = (), methods: Iterable[str] = ()) -> "Grid":
        methods = list(methods or self.methods)
        return Grid(self.rows[row][method] for row in problems or self.rows for method in methods)

    def mean_losses(self) -> Matrix:
        """A row for each problem, and a column for each method."""
        rows = self.rows.values()
        return np.array([[statistics.mean(s.losses()) for s in row.values()] for row in rows])


class Results:
    def __init__(self, store: Store, indicator: str | None = None) -> None:
        plan, ids, self.version = store.plan()
        self.indicator = plan.indicator if indicator is None else indicators.named(indicator)
        self.title, self.paper, self.score_names = plan.title, plan.paper, store.scores()
        self.samples = []
        for cell, cell_id in zip(
            indicators.ranked_by(self.indicator, plan.cells), ids, strict=True
        ):
            columns = store.numbers(["run", "seconds", *self.score_names], cell_id, cell.runs).T
            scores = dict(zip(self.score_names, columns[2:], strict=True))
            runs, failures = columns[0].astype(np.int64), store.failures(cell_id, cell.runs)
            seconds = float(columns[1].sum())
            self.samples.append(Sample(cell, runs, scores, failures, seconds, store, cell_id))

    def grid(self, part: str = "main") -> Grid:
        return Grid(sample for sample in self.samples if sample.cell.part == part)

    @functools.cached_property
    def pairs(self) -> dict[str, statistics.Pairs]:
        """By problem, the tests between all pairs of methods. Empty with too many methods."""
        grid = self.grid()
        rows = grid.rows if len(grid.methods) <= statistics.MAX_PAIRED else {}
        return {
            label: statistics.all_pairs([sample.losses() for sample in row.values()])
            for label, row in rows.items()
        }

    @property
    def distinct(self) -> list[Sample]:
        """A cell that stands in several parts counts once."""
        by_size = sorted(self.samples, key=lambda sample: sample.cell.runs)
        return list({sample.cell.key: sample for sample in by_size}.values())

    @property
    def finished(self) -> int:
        return sum(len(sample.runs) for sample in self.distinct)

    @property
    def planned(self) -> int:
        return sum(sample.cell.runs for sample in self.distinct)

    @property
    def failures(self) -> list[str]:
        """A line for each cell and kind of failure."""
        lines = []
        for sample in self.distinct:
            by_error: dict[str, list[int]] = {}
            for run, error in sample.failures.items():
                by_error.setdefault(error, []).append(run)
            for error, runs in by_error.items():
                more = f" and {len(runs) - 1:,} more" * (len(runs) > 1)
                cell = f"{sample.cell.method.label} on {sample.cell.problem.label}"
                lines.append(printable(f"{cell}, run {runs[0]}{more}: {error}"))
        return lines
