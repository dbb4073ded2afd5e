"""The files made from a store: the report, its tables and figures, and the data."""

import dataclasses
import operator
from collections.abc import Callable
from pathlib import Path

import numpy as np

from driftswarm.pages import html
from driftswarm.pages.document import Contents, Figure, Section, counted
from driftswarm.study.folder import Writer
from driftswarm.study.reporting import figures, formats, iohanalyzer, latex, pairs, tables
from driftswarm.study.results import Grid, Results

MAX_FAILURE_LINES = 20
_NOT_ERRORS = ("informed", "nfev", "fun")


@dataclasses.dataclass(frozen=True)
class Report:
    folder: Path
    finished: int  # Runs of this study that are in the store.
    computed: int  # Runs played by this call.
    failures: list[str]
    summary: str = dataclasses.field(repr=False)  # The main tables, as Markdown.

    @property
    def html(self) -> Path:
        return self.folder / "report.html"

    @property
    def csv(self) -> Path:
        return self.folder / "runs.csv"


def contents(results: Results) -> Contents:
    """Those of a user's study."""
    grid = results.grid()
    summary, details = Section("Results", []), Section("Further tables", [])
    for main in dict.fromkeys(sample.cell.score for sample in grid.samples):
        part = Grid(sample for sample in grid.samples if sample.cell.score == main)
        summary.items.append(tables.scores(part, main))
        if main != "fun" and (static := part.where(dynamic=False)).samples:
            details.items.append(tables.scores(static, "fun"))
        for score in results.score_names if main != "fun" else ():
            measured = any(not np.isnan(sample.scores[score]).all() for sample in part.samples)
            if measured and score not in (main, *_NOT_ERRORS):
                details.items.append(tables.scores(part, score))
    if len(grid.methods) > 1:
        ranking, tests = tables.comparisons(grid, next(iter(grid.methods)))
        summary.items.append(ranking)
        details.items.insert(0, tests)
    drawn = Section("Figures", [*figures.standard(grid)] if results.finished else [])
    rest = [pairs.section(results), drawn, details, Section("Settings", [*tables.settings(grid)])]
    return Contents(_chosen(results.indicator, grid), [summary], rest)


def _chosen(indicator: str | None, grid: Grid) -> list[str]:
    if indicator is None:
        return []
    said = f"Methods are ranked and tested by {tables.score_title(indicator).lower()}"
    others = {s.cell.problem.label for s in grid.samples if s.cell.score != indicator}
    but = f", but by the usual score on {counted(len(others), 'problem')} without it"
    return [f"{said}{but * bool(others)}."]


def _extent(results: Results) -> list[str]:
    samples, finished = results.distinct, results.finished
    evaluations = sum(float(sample.scores["nfev"].sum()) for sample in samples)
    seconds = sum(sample.seconds for sample in samples)
    spent = f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:.1f} minutes"
    lead = [
        f"{counted(finished, 'run')} in {counted(len(samples), 'cell')}, with seed "
        f"{samples[0].cell.seed}: {evaluations:,.0f} evaluations in {spent} of processor time, by "
        f"driftswarm {results.version}. In each run, every method meets the same landscape."
    ]
    if finished < results.planned:
        failed = sum(len(sample.failures) for sample in samples)
        lead.append(
            f"Incomplete: of {results.planned:,} runs, {failed:,} failed and "
            f"{results.planned - finished - failed:,} are still to be played. "
            "Means and tests leave them out."
        )
    return lead


def write(
    results: Results, compose: Callable[[Results], Contents], writer: Writer, computed: int
) -> Report:
    writer.write("runs.csv", lambda file: formats.write_csv(results, file))
    writer.write("pairs.csv", lambda file: formats.write_pairs(results, file))
    writer.write_bytes("iohanalyzer.zip", lambda file: iohanalyzer.write(results, file))
    lead, summary, rest = compose(results)
    lead, failures = lead + _extent(results), results.failures
    if failures:
        more = len(failures) - MAX_FAILURE_LINES
        lines = failures[:MAX_FAILURE_LINES] + [f"And {more:,} more."] * (more > 0)
        rest.insert(0, Section("Failed runs", [*lines]))
    sections = [section for section in summary + rest if section.items]
    texts = {
        "report.html": html.page(results.title, lead, sections),
        "summary.md": formats.markdown(lead, summary),
        "tables.md": formats.markdown(lead, sections),
        "tables.tex": latex.tables(sections),
    }
    drawn = [item for section in sections for item in section.items if isinstance(item, Figure)]
    texts |= {f"figures/{figure.name}.svg": figure.svg.decode() for figure in drawn}
    for name, text in texts.items():
        writer.write(name, operator.methodcaller("write", text))
    writer.remove_figures_but({figure.name for figure in drawn})
    return Report(writer.folder, results.finished, computed, failures, texts["summary.md"])
