"""Tests between all pairs of methods: their tables, and the critical-difference figure."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes

from driftswarm.pages import panels
from driftswarm.pages.document import Figure, Section, Table, Value, counted, number
from driftswarm.study import statistics
from driftswarm.study.reporting.tables import wins_ties_losses
from driftswarm.study.results import Grid, Results

LEAST_P = 1e-8  # SciPy integrates the studentized range to about 1e-11.
BAR_STEP = 0.4  # In the figure, one unit of height is a line of text.
INCHES_PER_LINE = 0.17


def section(results: Results) -> Section:
    grid = results.grid()
    return Section("All pairs", [*_items(grid, results.pairs)] if len(grid.methods) > 2 else [])


def _items(grid: Grid, pairs: dict[str, statistics.Pairs]) -> Iterator[str | Table | Figure]:
    methods = list(grid.methods)
    if not pairs:
        yield f"With more than {statistics.MAX_PAIRED} methods, not all pairs are tested."
        return
    # With one problem, its runs are the blocks within which methods are ranked.
    losses, noun = grid.mean_losses(), "problem"
    if len(grid.rows) == 1:
        losses, noun = np.transpose([sample.losses() for sample in grid.samples]), "run"
    complete = losses[~np.isnan(losses).any(axis=1)]
    if len(complete) > 1:
        test, over = statistics.Nemenyi(complete), counted(len(complete), noun)
        over += " for which every method has a result" * (len(complete) < len(losses))
        yield critical_difference(test, methods, over)
        yield _rank_tests(test, methods, over)
    needed = statistics.least_runs(math.comb(len(methods), 2))
    if grid.samples[0].cell.runs < needed:
        yield f"Within a problem, no pair can differ significantly with fewer than {needed} runs."
    else:
        yield _records(pairs, methods)


def _matrix(title: str, caption: str, methods: list[str], at: Callable[[int, int], Value]) -> Table:
    places = range(len(methods))
    rows = ([Value("") if i == j else at(i, j) for j in places] for i in places)
    labelled = zip(methods, rows, strict=True)
    return Table(title, caption, ["Method", *methods], [[name, *row] for name, row in labelled])


def _records(pairs: dict[str, statistics.Pairs], methods: list[str]) -> Table:
    def record(i: int, j: int) -> Value:
        verdicts = [tests[i, j].verdict for tests in pairs.values()]
        return Value(wins_ties_losses(verdicts), bold=sum(verdicts) < 0)

    caption = (
        "The problems on which the row's method is significantly better than the column's, level, "
        "and worse: Wilcoxon signed-rank test on paired runs, 5% level, with Holm's correction "
        "over all pairs within each problem. Bold: more wins than losses. pairs.csv has each test."
    )
    return _matrix("Wins / ties / losses", caption, methods, record)


def _rank_tests(test: statistics.Nemenyi, methods: list[str], over: str) -> Table:
    def entry(i: int, j: int) -> Value:
        p = test.p(i, j)
        word = "better" if test.ranks[i] < test.ranks[j] else "worse"
        text = number(p, 2) if p >= LEAST_P else f"< {number(LEAST_P, 1)}"
        return Value(text, note=word * (p < statistics.ALPHA))

    caption = f"p-values for the row's mean rank against the column's, over {over}."
    return _matrix("Nemenyi tests", caption, methods, entry)


def critical_difference(test: statistics.Nemenyi, methods: list[str], over: str) -> Figure:
    """Each method hangs from its mean rank, the better half to the left."""
    count, groups = len(methods), test.groups()
    order, half = np.argsort(test.ranks, kind="stable").tolist(), (count + 1) // 2
    labels = [panels.literal(label, 28) for label in methods]
    spacing = 0.4 + max(label.count("\n") + 1 for label in labels)
    first = 1.0 + BAR_STEP * len(groups)
    depth = first + spacing * (half - 0.5)
    right = max(count, 1 + test.critical_difference)

    def draw(axes: Axes, _: None) -> None:
        ink, margin = panels.COLOURS[6], 0.04 * (right - 1)
        axes.set(xlim=(1 - margin, right + margin), ylim=(depth, -3.2))
        axes.set_axis_off()
        axes.plot([1, count], [0, 0], color=ink, lw=0.8)
        for rank in range(1, count + 1):
            axes.plot([rank, rank], [0, -0.25], color=ink, lw=0.8)
            if count <= 20 or rank == 1 or rank % 5 == 0:
                axes.text(rank, -0.4, str(rank), ha="center", va="bottom")
        ends = [1, 1 + test.critical_difference]
        axes.plot(ends, [-2, -2], color=ink, lw=0.8, marker="|", markersize=6)
        axes.text(1, -2.4, f"Critical difference: {test.critical_difference:.2f}", va="bottom")
        for place, i in enumerate(order):
            is_left, rank = place < half, test.ranks[i]
            y = first + spacing * (place if is_left else count - 1 - place)
            edge, side = (1 - margin, "right") if is_left else (right + margin, "left")
            axes.plot([rank, rank, edge], [0, y, y], color=panels.COLOURS[0], lw=0.9)
            for text, points in (f"{rank:.2f}", 3), (labels[i], 33):
                away = -points if is_left else points, 0
                axes.annotate(text, (edge, y), away, "data", "offset points", ha=side, va="center")
        for level, group in enumerate(groups):
            y = 0.55 + BAR_STEP * level
            axes.plot([group[0] - margin / 8, group[1] + margin / 8], [y, y], color=ink, lw=2.6)

    caption = (
        f"Mean ranks over {over}; 1 is best. A bar joins methods whose ranks do not differ "
        "significantly, by Nemenyi's test at the 5% level."
    )
    name, height = "critical-difference", INCHES_PER_LINE * (depth + 1)
    return panels.figure(name, "Critical difference", caption, {"": None}, draw, {}, height / 1.3)
