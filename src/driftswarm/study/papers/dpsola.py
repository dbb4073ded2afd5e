"""The DPSOLA paper: tables II to IX, figure 1, its best setting varied, and our mending."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from driftswarm.compiler.struct import Matrix
from driftswarm.pages.document import Section, Table, Value, number
from driftswarm.problems import make_problem
from driftswarm.study import statistics
from driftswarm.study.entries import Entrant, cells
from driftswarm.study.papers import findings
from driftswarm.study.papers.dpsola_claims import (
    CLAIMS,
    COLUMNS,
    DPSOLA,
    FUNCTIONS,
    INERTIAS,
    RIVALS,
    WEIGHTS,
    Key,
    keys_at,
    least_mean,
)
from driftswarm.study.papers.findings import Means, Rule
from driftswarm.study.papers.mending import Mending
from driftswarm.study.papers.paper import SEED, Paper, entrant
from driftswarm.study.plan import Cell
from driftswarm.study.reporting import figures, tables
from driftswarm.study.results import Grid, Results, Sample

BEST_INERTIA, BEST_WEIGHT = 0.4, 1.0005
EVALUATIONS = 150 * (5000 + 1)  # The tables' "5000 evaluations" are iterations of 150 particles.
AUTHORS_SPEED_LIMIT = 0.3  # In each variable's own units, in the first author's code.
RULE = Rule(
    "A cell agrees if our mean best value is within a factor of 100 of the printed one, or both "
    "are below 1e-10.",
    low=0.01,
    high=100,
    floor=1e-10,
)
PLUS = Mending(
    "dpsola-plus",
    "DPSOLA+ (ours)",
    "DPSOLA+ is ours, not the paper's. It keeps the three searches and their automaton. All three "
    "have inertia, and more of it, and a few moves give way to a mutation of the global best. It "
    "has one setting for all functions.",
    {
        "No inertia in eqs. 9 and 10": {"keep_inertia": False},
        "No rise in inertia": {"inertia": BEST_INERTIA},
        "No mutation": {"mutation": 0},
        "No learning": {"reward": 0, "penalty": 0},
    },
)


def problem(function: str, moved: bool = False) -> Entrant:
    label = FUNCTIONS[function].label
    return entrant("problem", function, label, {}, moved=moved, max_evals=EVALUATIONS)


def method(key: Key, label: str = "", **fixed: Any) -> Entrant:
    """Without a `label`, it goes by its column and its setting."""
    axes = {"inertia": key.inertia}
    if key.weight is not None:
        axes["a"] = key.weight
        topology, size = getattr(FUNCTIONS[key.function], "rep" if key.column == "rep" else "rp")
        fixed |= {"b": key.weight, "topology": topology, "neighbours": size}
        fixed |= {"scheme": key.column} if key.column in DPSOLA else {}
    name = "dpsola" if key.column in DPSOLA else key.column
    shown = {} if label else axes
    return entrant("method", name, label or COLUMNS[key.column], shown, **axes | fixed)


def _best_setting(function: str, **fixed: Any) -> list[Entrant]:
    keys = keys_at(function, BEST_INERTIA, BEST_WEIGHT)
    return [method(key, COLUMNS[key.column], **fixed) for key in keys]


def _key(sample: Sample) -> Key:
    name, settings = sample.cell.method.name, sample.cell.method.settings
    column = settings["scheme"] if name == "dpsola" else name
    return Key(sample.cell.problem.name, column, settings["inertia"], settings.get("a"))


class DpsolaPaper(Paper):
    name = "dpsola"
    title = "Reproducing DPSOLA on eight static functions"
    source = (
        'tables II to IX of Hasanzadeh, Meybodi and Shiry Ghidary, "Improving Learning Automata '
        'based Particle Swarm: An Optimization Algorithm" (2011).'
    )
    runs, quick_runs = 10, 1

    def cells(self, runs: int, quick: bool) -> Iterator[Cell]:
        settings = (
            [(BEST_INERTIA, BEST_WEIGHT)] if quick else [*itertools.product(INERTIAS, WEIGHTS)]
        )
        for name in FUNCTIONS:
            keys = dict.fromkeys(key for setting in settings for key in keys_at(name, *setting))
            yield from cells(problem(name), map(method, keys), SEED, runs)
            yield from cells(problem(name), _best_setting(name), SEED, runs, "best setting")
            yield from cells(problem(name, moved=True), _best_setting(name), SEED, runs, "moved")
            yield from cells(problem(name), [PLUS.method()], SEED, runs, "mended")
            yield from cells(problem(name, True), PLUS.with_ablations(), SEED, runs, "ablations")
            low, high = make_problem(name).bounds[0]
            slow = _best_setting(name, speed_limit=AUTHORS_SPEED_LIMIT / (high - low))
            yield from cells(problem(name), slow, SEED, runs, "author's speed limit")
        psola = entrant("method", "psola", "PSOLA", {}, inertia=BEST_INERTIA)
        drawn = [*_best_setting("penalized-p16"), psola]
        yield from cells(problem("penalized-p16"), drawn, SEED, runs, "figure 1")

    @functools.cached_property
    def printed(self) -> dict[Key, float]:
        return {
            Key(
                row["function"],
                row["scheme"] or row["method"],
                float(row["inertia"]),
                float(row["a_b"]) if row["a_b"] else None,
            ): float(row["mean_best"])
            for row in self.printed_rows
        }

    def sections(self, results: Results) -> tuple[list[Section], list[Section]]:
        printed, best = self.printed, results.grid("best setting")
        measured = {_key(sample): sample.mean for sample in results.grid().samples}
        pairs = {
            label: [(mean, printed[key]) for key, mean in measured.items() if key.column == column]
            for column, label in COLUMNS.items()
        }
        found = Section(
            "Findings",
            [
                findings.claims_table(CLAIMS, printed, measured),
                findings.agreement_table(RULE, pairs),
                findings.agreement_figure(RULE, pairs, "best value"),
                _best_cells(printed, measured),
            ],
        )
        slow = results.grid("author's speed limit")
        ablations = results.grid("ablations")
        best = Grid([*best.samples, *results.grid("mended").samples])
        moved = Grid([*results.grid("moved").samples, *ablations.only((), [PLUS.label]).samples])
        others = [_moved(best, moved), _slowed(printed, slow)]
        mended = [_mended(moved, ablations)] if ablations.samples else []
        first = figures.convergence(results.grid("figure 1"), "figure-1")
        first.title = "Figure 1 of the paper"
        first.caption += " The paper states no setting for it; this is its best one."
        drawn = [
            first,
            figures.convergence(best),
            *figures.action_probabilities(best, len(FUNCTIONS)),
        ]
        return [found, Section("The best setting again", [*others]), *mended], [
            Section("The paper's tables", [_table(name, printed, measured) for name in FUNCTIONS]),
            Section("Figures", [*drawn]),
            Section("Settings", [tables.settings(best)[0]]),
        ]


def _compared(measured: float, printed: float, bold: bool) -> Value:
    good = RULE.agrees(measured, printed)
    return Value(number(measured), bold, f"printed {number(printed)}", good)


def _ranks(means: Matrix) -> list[str | Value]:
    ranks = statistics.friedman(means)[0]
    return ["Mean rank", *(Value(f"{rank:.2f}", rank == ranks.min()) for rank in ranks)]


def _table(function: str, printed: Means, measured: Means) -> Table:
    least = least_mean(measured, function, list(COLUMNS))
    rows: list[list[str | Value]] = []
    for inertia, weight in itertools.product(INERTIAS, WEIGHTS):
        keys = keys_at(function, inertia, weight)
        if keys[-1] in measured:
            values = [_compared(measured[k], printed[k], measured[k] == least) for k in keys]
            if rows and rows[-1][0] == str(inertia):
                values[0] = Value("")
            rows.append([str(inertia), str(weight), *values])
    table, label, rp, rep = FUNCTIONS[function]
    caption = (
        f"Mean best value; the least is bold. Neighbourhoods: {rp[0]} of {rp[1]} for DGLCPSO and "
        f"RP, {rep[0]} of {rep[1]} for ReP. {RULE.text}"
    )
    return Table(f"Table {table}: {label}", caption, ["Inertia", "a, b", *COLUMNS.values()], rows)


def _best_cells(printed: Means, measured: Means) -> Table:
    ours = np.array([[least_mean(measured, f, [column]) for column in COLUMNS] for f in FUNCTIONS])
    rows: list[list[str | Value]] = []
    for (name, function), row in zip(FUNCTIONS.items(), ours, strict=True):
        theirs = (least_mean({key: printed[key] for key in measured}, name, [c]) for c in COLUMNS)
        pairs = zip(row, theirs, strict=True)
        rows.append([function.label, *(_compared(a, b, a == row.min()) for a, b in pairs)])
    rows.append(_ranks(ours))
    caption = "Each method's best cell in each table; the least is bold."
    return Table("Best methods", caption, ["Function", *COLUMNS.values()], rows)


def _moved(origin: Grid, moved: Grid) -> Table:
    before, after = origin.mean_losses(), moved.mean_losses()
    rows: list[list[str | Value]] = []
    for label, old, new in zip(moved.rows, before, after, strict=True):
        pairs = zip(old, new, strict=True)
        rows.append(
            [label, *(Value(number(b), b == new.min(), f"was {number(a)}") for a, b in pairs)]
        )
    ranks = zip(statistics.friedman(before)[0], statistics.friedman(after)[0], strict=True)
    rows.append(["Mean rank", *(Value(f"{b:.2f}", note=f"was {a:.2f}") for a, b in ranks)])
    caption = (
        f"Mean best value at the paper's best setting (inertia {BEST_INERTIA}, a = b = "
        f"{BEST_WEIGHT}), with the optimum moved at random in each run; the least is bold. The "
        "second figure is with the optimum where the paper has it."
    )
    return Table("Moved optima", caption, ["Function", *moved.methods], rows)


def _mended(moved: Grid, ablations: Grid) -> Section:
    ours = moved.only(methods=[PLUS.label]).mean_losses()[:, 0]
    cases = {
        f"At least as good as {names}": list(ours <= moved.only((), labels).mean_losses().min(1))
        for names, labels in {
            "both PSO and DGLCPSO": [COLUMNS[column] for column in RIVALS],
            "DPSOLA with either scheme": [COLUMNS[column] for column in DPSOLA],
        }.items()
    }
    found = PLUS.cases_table(cases, "Functions", "By the means in the table of moved optima.")
    quantity = "best value, with moved optima,"
    parts = PLUS.ablation_table(ablations, list(ablations.rows), quantity, RULE.floor)
    return Section("Our mending", [PLUS.summary, found, parts])


def _slowed(printed: Means, grid: Grid) -> Table:
    rows: list[list[str | Value]] = []
    for label, row in grid.rows.items():
        least = min(sample.mean for sample in row.values())
        ours = (_compared(s.mean, printed[_key(s)], s.mean == least) for s in row.values())
        rows.append([label, *ours])
    caption = (
        "The paper states no limit on speed, and its first author's code has "
        f"{AUTHORS_SPEED_LIMIT} whatever the box. This is the best setting with that limit; the "
        "other tables have 5% of the range."
    )
    header = ["Function", *grid.methods]
    return Table("The author's speed limit", caption, header, [*rows, _ranks(grid.mean_losses())])
