"""The tables of a study's report."""

import math

import numpy as np

from driftswarm.pages.document import MISSING, Table, Value, counted, estimate, number
from driftswarm.study import statistics
from driftswarm.study.plan import spell
from driftswarm.study.results import Grid, Sample

MAX_COLUMNS = 8  # With more methods than this, they go down the page.


def score_title(score: str) -> str:
    return "Best value" if score == "fun" else score.replace("_", " ").capitalize()


def _testable(row: dict[str, Sample]) -> bool:
    return next(iter(row.values())).cell.runs >= statistics.least_runs(len(row) - 1)


def estimates(row: dict[str, Sample], score: str) -> list[Value]:
    """Each method's mean and interval on one problem, with the statistically best in bold."""
    losses = [sample.losses(score) for sample in row.values()]
    best = statistics.best(losses) if _testable(row) else statistics.least(losses)
    return [
        Value(
            estimate(*statistics.interval(sample.of(score))),
            bold=i in best and len(row) > 1,
            note=counted(len(sample.runs), "run") * (len(sample.runs) < sample.cell.runs),
        )
        for i, sample in enumerate(row.values())
    ]


def bold_rule(grid: Grid) -> str:
    if len(grid.methods) == 1:
        return ""
    if not _testable(next(iter(grid.rows.values()))):
        return f" Bold: the best mean.{_too_few(grid)}"
    return (
        " Bold: the best mean, and those not significantly worse (Wilcoxon signed-rank test on "
        "paired runs, 5% level, Holm's correction within each problem)."
    )


def _too_few(grid: Grid) -> str:
    needed = statistics.least_runs(len(grid.methods) - 1)
    return f" No difference can be significant with fewer than {needed} runs."


def _told(grid: Grid) -> dict[str, bool]:
    """Whether each method was told of changes in any run. Empty if no problem moves."""
    told: dict[str, bool] = {}
    for sample in grid.where(dynamic=True).samples:
        label = sample.cell.method.label
        told[label] = told.get(label, False) or bool(sample.scores["informed"].any())
    return told


def protocol(grid: Grid) -> str:
    return _budgets(grid) + _knowledge(grid)


def _budgets(grid: Grid) -> str:
    for label, row in grid.rows.items():
        if len(budgets := {sample.cell.max_evals for sample in row.values()}) > 1:
            return (
                f" Budgets are unequal: on {label}, from {min(budgets):,} to {max(budgets):,} "
                "evaluations."
            )
    return ""


def _knowledge(grid: Grid) -> str:
    told = _told(grid)
    if not any(told.values()):
        return " No method is told of changes." * bool(told)
    if all(told.values()):
        return " Methods are told of changes."
    names = [label for label in told if told[label]]
    named = ", ".join(names) if len(names) <= MAX_COLUMNS else counted(len(names), "method")
    return f" Told of changes: {named}."


def _oriented(
    title: str, caption: str, problems: list[str], methods: list[str], rows: list[list[Value]]
) -> Table:
    corner, down, across = "Problem", problems, methods
    if len(methods) > max(MAX_COLUMNS, len(problems)):
        corner, down, across = "Method", methods, problems
        rows = [list(column) for column in zip(*rows, strict=True)]
    labelled = zip(down, rows, strict=True)
    return Table(title, caption, [corner, *across], [[name, *row] for name, row in labelled])


def scores(grid: Grid, score: str) -> Table:
    runs = grid.samples[0].cell.runs
    caption = f"Mean and 95% interval over {counted(runs, 'run')}.{protocol(grid)}{bold_rule(grid)}"
    if score != "fun" and any(
        p.is_users and "best" not in p.settings for p in grid.problems.values()
    ):
        caption += " Where a problem gives no best value, errors are measured from 0."
    elif score != "fun" and any((sample.scores[score] < -1e-9).any() for sample in grid.samples):
        caption += " A negative error means that the problem's best value is not its optimum."
    rows = [estimates(row, score) for row in grid.rows.values()]
    return _oriented(score_title(score), caption, list(grid.rows), list(grid.methods), rows)


def wins_ties_losses(verdicts: list[int]) -> str:
    return " / ".join(str(verdicts.count(verdict)) for verdict in (-1, 0, 1))


def comparisons(grid: Grid, reference: str) -> tuple[Table, Table]:
    """The ranking, and the tests against the reference method behind its wins and losses."""
    methods = list(grid.methods)
    own = methods.index(reference)
    tests = [
        statistics.against(own, [sample.losses() for sample in row.values()])
        for row in grid.rows.values()
    ]
    losses = grid.mean_losses()
    ranks, p = statistics.friedman(losses)
    firsts = (losses == np.fmin.reduce(losses, axis=1, keepdims=True)).sum(axis=0)
    testable = _testable(next(iter(grid.rows.values())))
    ranking: list[list[str | Value]] = []
    for i in np.argsort(ranks, kind="stable").tolist():
        record = wins_ties_losses([row[i].verdict for row in tests if i != own])
        rank = Value(f"{ranks[i]:.2f}", bold=ranks[i] == ranks.min())
        ranking.append([methods[i], rank, Value(str(firsts[i]))])
        ranking[-1] += [Value(record * (i != own))] * testable
    caption = f"The mean rank over {counted(len(tests), 'problem')}; 1 is best"
    caption += "." if math.isnan(p) else f" (Friedman test: p = {number(p, 2)})."
    caption += _budgets(grid) + _knowledge(grid) * (len(set(_told(grid).values())) > 1)
    header = ["Method", "Mean rank", "Best mean in"]
    if testable:
        caption += f" Wins and losses are significant differences from {reference}."
        header.append("Wins / ties / losses")
    words = {-1: "better", 0: "", 1: "worse"}
    rows = [[Value(number(t.p, 2), note=words[t.verdict]) for t in row.values()] for row in tests]
    explained = (
        f"Each method against {reference}: p-values of the two-sided Wilcoxon signed-rank test on "
        "paired runs, after Holm's correction within each problem."
    )
    others = [method for method in methods if method != reference]
    return (
        Table("Ranking", caption, header, ranking),
        _oriented("Tests", explained, list(grid.rows), others, rows),
    )


def settings(grid: Grid) -> list[Table]:
    first_row = next(iter(grid.rows.values()))
    problems: list[list[str | Value]] = []
    for label, row in grid.rows.items():
        budgets = sorted({sample.cell.max_evals for sample in row.values()})
        entry, evaluations = grid.problems[label], " or ".join(f"{n:,}" for n in budgets)
        problems.append([label, entry.name, Value(evaluations), spell(entry.settings)])
    methods: list[list[str | Value]] = []
    for label in first_row:
        told = {
            "yes" if flag else "no"
            for row in grid.rows.values()
            if row[label].cell.period
            for flag in np.unique(row[label].scores["informed"])
        }
        entry = grid.methods[label]
        methods.append(
            [label, entry.name, ", ".join(sorted(told)) or MISSING, spell(entry.settings)]
        )
    return [
        Table(
            "Problems",
            "Every parameter, with its default.",
            ["Label", "Name", "Evaluations", "Parameters"],
            problems,
        ),
        Table(
            "Methods",
            "Built-in radii and speeds are fractions of each variable's range.",
            ["Label", "Name", "Told of changes", "Parameters"],
            methods,
        ),
    ]
