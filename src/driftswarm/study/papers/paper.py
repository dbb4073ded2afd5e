"""What the reproductions share: their size, their printed figures, and their report's opening."""

import csv
import functools
from collections.abc import Iterator
from importlib import resources
from typing import Any, ClassVar

from driftswarm.engine.settings import checked
from driftswarm.pages.document import Contents, Section, counted
from driftswarm.study.entries import Entrant, Kind, Side
from driftswarm.study.plan import Cell, Plan
from driftswarm.study.results import Results

SEED = 1
MAX_RUNS = 1000

_kind = functools.cache(Kind)


def entrant(side: Side, name: str, stem: str, axes: dict[str, Any], **fixed: Any) -> Entrant:
    """`axes` show in its label. `fixed` may hold the run's `informed` and `max_evals` too."""
    informed, budget = fixed.pop("informed", None), fixed.pop("max_evals", None)
    return Entrant(_kind(side, name).entry(axes | fixed, stem, **axes), informed, budget)


class Paper:
    name: ClassVar[str]
    title: ClassVar[str]
    source: ClassVar[str]
    runs: ClassVar[int]  # In each cell, as printed.
    quick_runs: ClassVar[int]

    def cells(self, runs: int, quick: bool) -> Iterator[Cell]:
        raise NotImplementedError

    def sections(self, results: Results) -> tuple[list[Section], list[Section]]:
        """The summary, and the rest."""
        raise NotImplementedError

    @functools.cached_property
    def printed_rows(self) -> list[dict[str, str]]:
        text = (resources.files(__package__) / f"{self.name}.csv").read_text(encoding="utf-8")
        return list(csv.DictReader(line for line in text.splitlines() if line[0] != "#"))

    def plan(self, quick: bool, runs: int | None) -> Plan:
        runs = checked("runs", runs, int | None, 1, MAX_RUNS)
        cells = self.cells(runs or (self.quick_runs if quick else self.runs), quick)
        return Plan(self.title, list(cells), self.name)

    def contents(self, results: Results) -> Contents:
        if results.finished < results.planned:
            done = f"only {results.finished:,} of {results.planned:,} runs are finished"
            raise ValueError("; ".join([done, *results.failures[:1], "run the reproduction again"]))
        return Contents(self.lead(results), *self.sections(results))

    def lead(self, results: Results) -> list[str]:
        samples = results.grid().samples
        runs, cells, printed = samples[0].cell.runs, len(samples), len(self.printed_rows)
        share = "All" if cells == printed else f"{cells} of"
        size = f"{share} the paper's {printed} cells, with {counted(runs, 'run')} in each"
        size += f" instead of {self.runs}" * (runs != self.runs)
        if cells < printed or runs < self.runs:
            size = f"This is a sample, not the full reproduction. {size}"
        return [f"{size}.", f"Printed figures are from {self.source}"]
