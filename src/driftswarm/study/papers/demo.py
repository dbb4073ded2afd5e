"""A few cells of both papers, beside our mended form of each method and our default."""

from collections.abc import Iterator, Mapping

from driftswarm.pages.document import Section, Table, Value, counted, number
from driftswarm.study.entries import cells
from driftswarm.study.papers import dpsola, ladabpso
from driftswarm.study.papers.dpsola_claims import Key
from driftswarm.study.papers.paper import SEED, Paper, entrant
from driftswarm.study.plan import Cell
from driftswarm.study.reporting import figures, tables
from driftswarm.study.results import Grid, Results

PEAKS, PERIODS = 10, (500, 5000)
# DPSOLA does as printed on the first, and not on the second.
FUNCTIONS = ("rosenbrock", "ackley")
MOVED = "Ackley, moved"
ROLES = ("As described", "Our mended form", "Our default")


def _key(function: str) -> Key:
    return Key(function, "rp", dpsola.BEST_INERTIA, dpsola.BEST_WEIGHT)


class Demo(Paper):
    name = "demo"
    title = "Two papers' methods, our mended forms and our defaults"
    runs, quick_runs = 30, 1

    def cells(self, runs: int, quick: bool) -> Iterator[Cell]:
        names = ("ladabpso", "ladabpso-plus", "tracker")
        methods = [entrant("method", name, name, {}) for name in names]
        for period in PERIODS:
            label = f"A change every {period:,}"
            peaks = entrant("problem", "moving-peaks", label, {}, peaks=PEAKS, change_every=period)
            yield from cells(peaks, methods, SEED, runs, "moving")
        ours = [entrant("method", name, name, {}) for name in ("dpsola-plus", "adaptive")]
        moved = entrant("problem", "ackley", MOVED, {}, moved=True, max_evals=dpsola.EVALUATIONS)
        for problem in (*map(dpsola.problem, FUNCTIONS), moved):
            theirs = dpsola.method(_key(problem.entry.name), "dpsola")
            yield from cells(problem, [theirs, *ours], SEED, min(runs, dpsola.DpsolaPaper.runs))

    def lead(self, results: Results) -> list[str]:
        return [
            "This is a sample of two papers' experiments, by their protocols. The first row of "
            "each table is what the paper prints, and the second is its method, implemented as "
            "the paper describes it. Lower is better.",
            "docs/reproduction.md says why those two can differ. For every cell and every claim, "
            "run: driftswarm reproduce ladabpso --out ladabpso (or dpsola).",
        ]

    def sections(self, results: Results) -> tuple[list[Section], list[Section]]:
        moving, static = results.grid("moving"), results.grid()
        first, second = ladabpso.LadabpsoPaper(), dpsola.DpsolaPaper()
        errors = {
            label: first.printed[problem.settings["change_every"], PEAKS, first.name]
            for label, problem in moving.problems.items()
        }
        values = {
            label: second.printed[_key(problem.name)]
            for label, problem in static.problems.items()
            if label != MOVED
        }
        on_moving = (
            f"{PEAKS} peaks in 5 variables, through 100 environments. A change comes after so many "
            "evaluations, and each method must detect it."
        )
        on_static = (
            f"{dpsola.EVALUATIONS:,} evaluations in 25 and 30 variables. dpsola has the paper's "
            "best setting and its RP scheme. The paper's optima lie at or beside the centre, where "
            "adaptive starts, so the last column moves one at random."
        )
        summary = [
            Section("LADABPSO on Moving Peaks", [_table(moving, errors, first, on_moving)]),
            Section("DPSOLA on static functions", [_table(static, values, second, on_static)]),
        ]
        drawn = [figures.error_over_time(moving), figures.convergence(static)]
        sources = [f"Printed figures are from {paper.source}" for paper in (first, second)]
        settings = [*tables.settings(moving), *tables.settings(static)]
        intervals = [tables.scores(moving, "offline_error"), tables.scores(static, "fun")]
        return summary, [
            Section("Figures", [*drawn]),
            Section("Intervals and tests", [*intervals]),
            Section("Settings", [*sources, *settings]),
        ]


def _table(grid: Grid, printed: Mapping[str, float], paper: Paper, protocol: str) -> Table:
    cell = grid.samples[0].cell
    theirs = (Value(number(printed[label]) if label in printed else "") for label in grid.rows)
    rows: list[list[str | Value]] = [["As printed", paper.name, *theirs]]
    for role, method in zip(ROLES, grid.methods, strict=True):
        rows.append(
            [role, method, *(Value(number(row[method].mean)) for row in grid.rows.values())]
        )
    runs = counted(cell.runs, "run") + f" (the paper has {paper.runs})" * (cell.runs != paper.runs)
    caption = f"The mean of {runs}. {protocol}"
    return Table(tables.score_title(cell.score), caption, ["", "Method", *grid.rows], rows)
