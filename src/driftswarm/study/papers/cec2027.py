"""The protocol of the CEC 2027 competition on dynamic optimisation."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from driftswarm.compiler.struct import Vector
from driftswarm.engine.settings import checked
from driftswarm.pages.document import Contents, Section, Table, Value, counted, number
from driftswarm.problems import dynportal, gmpb
from driftswarm.study import modules
from driftswarm.study.entries import Entrant, Kind, cells
from driftswarm.study.papers.paper import MAX_RUNS, SEED, entrant
from driftswarm.study.plan import Plan
from driftswarm.study.reporting import outputs, tables
from driftswarm.study.results import Grid, Results

SUITES = {"gmpb": ("GMPB", gmpb.INSTANCES), "dynportal": ("DynPORTAL", dynportal.INSTANCES)}
METHODS = ("tracker", "amp-pso", "spso-ap-ad")  # Ours, and two leaders of CEC 2025.
RUNS, ENVIRONMENTS = 31, 100
QUICK_RUNS, QUICK_ENVIRONMENTS = 3, 10
STATISTICS: dict[str, Callable[[Vector], Any]] = {
    "Best": np.min,
    "Worst": np.max,
    "Mean": np.mean,
    "Median": np.median,
    "Deviation": lambda errors: np.std(errors, ddof=1) if len(errors) > 1 else math.nan,
}
CAVEAT = (
    "On P1 to P12, run r meets the competition's landscapes of seed r. On F1 to F12 they are drawn "
    "from the same distribution, but are not the same ones. This is no entry: an entry must run on "
    "the organisers' platform."
)


class Competition:
    name = "cec2027"
    title = "The CEC 2027 competition on dynamic optimisation"

    def plan(self, quick: bool, runs: int | None, methods: Sequence[str] = ()) -> Plan:
        """Added methods come first, so that the tests are against the first of them."""
        runs = checked("runs", runs, int | None, 1, MAX_RUNS) or (QUICK_RUNS if quick else RUNS)
        modules.begin_study()
        names = (*([methods] if isinstance(methods, str) else methods), *METHODS)
        kinds = (Kind("method", str(name).strip(), str(Path.cwd())) for name in names)
        entrants = {kind.name: Entrant(kind.entry({}, kind.name), informed=True) for kind in kinds}
        length = QUICK_ENVIRONMENTS if quick else ENVIRONMENTS
        problems = (
            entrant("problem", suite, instance, {}, instance=instance, environments=length)
            for suite, (_, instances) in SUITES.items()
            for instance in instances
        )
        found = (cell for each in problems for cell in cells(each, entrants.values(), SEED, runs))
        numbered = [dataclasses.replace(cell, numbered=True) for cell in found]
        return Plan(self.title, numbered, self.name)

    def contents(self, results: Results) -> Contents:
        grid, usual = results.grid(), outputs.contents(results)
        cell = grid.samples[0].cell
        length = cell.problem.settings["environments"]
        size = f"All {len(grid.rows)} instances, with {counted(cell.runs, 'run')} of {length} "
        size += "environments on each."
        if (cell.runs, length) != (RUNS, ENVIRONMENTS):
            size += f" This is not the protocol, which has {RUNS} runs of {ENVIRONMENTS}."
        asked = Section("The competition's table", [_table(grid, suite) for suite in SUITES])
        return Contents([size, CAVEAT, *usual.lead], [asked, *usual.summary], usual.rest)


def _table(grid: Grid, suite: str) -> Table:
    (title, instances), first = SUITES[suite], grid.samples[0].cell
    rows: list[list[str | Value]] = []
    for method in grid.methods:
        samples = [grid.rows[instance][method] for instance in instances]
        for name, statistic in STATISTICS.items():
            values = [statistic(s.values) if len(s.runs) else math.nan for s in samples]
            rows.append([method, name, *(Value(number(value, 4)) for value in values)])
    caption = f"{tables.score_title(first.score)} over {counted(first.runs, 'run')}"
    caption += ", or those that are finished" * any(len(s.runs) < first.runs for s in grid.samples)
    caption += f". The standard deviation divides by n - 1.{tables.protocol(grid)}"
    return Table(title, caption, ["Method", "Statistic", *instances], rows)
