"""A search's progress, and its values against each variable."""

import functools

import numpy as np
from matplotlib.axes import Axes

from driftswarm.compiler.struct import Ints, Vector
from driftswarm.pages import panels
from driftswarm.pages.document import Figure, Gallery
from driftswarm.run_report import drawing
from driftswarm.run_report.drawing import BLUE, GREEN, GREY, ORANGE, ValueAxis, dots, sample
from driftswarm.run_report.recorded import Recorded

MOST_PANELS, MOST_STEPS, BINS = 30, 1500, 8


def superlative(run: Recorded, sign: float) -> str:
    return "Best" if run.maximize is not None else "Lowest" if sign > 0 else "Highest"


def steps(axes: Axes, nfev: Ints, fun: Vector, last: int, colour: str, label: str) -> None:
    if len(nfev):
        kept = panels.spread_over(range(len(nfev)), MOST_STEPS)
        along, values = np.r_[nfev[kept], last], np.r_[fun[kept], fun[-1]]
        axes.step(along, values, where="post", color=colour, label=label)


class Scatter:
    """A sample of the trials of each kind, which always has the best."""

    def __init__(self, run: Recorded) -> None:
        self._run, is_infeasible = run, ~run.is_feasible & ~run.has_failed
        self._best = [run.best_rows(sign, 1) for sign in run.signs]
        leading = np.concatenate([run.best_rows(sign, 20) for sign in run.signs])
        self.feasible = np.union1d(sample(run.is_feasible), leading[run.is_feasible[leading]])
        self._infeasible = sample(is_infeasible, drawing.MOST_POINTS // 2)
        self._failed = sample(run.has_failed, drawing.MOST_POINTS // 10)
        self.rows = np.unique(np.r_[self.feasible, self._infeasible, self._failed, leading])
        self.improvements = {sign: run.improvements(sign) for sign in run.signs}
        self.caption = ""
        if len(self.rows) < len(run.nfev):
            self.caption = f" The dots are a sample of {len(self.rows):,} trials."
        values = [run.fun[np.union1d(self.feasible, self._infeasible)]]
        values += [fun for _, fun in self.improvements.values()]
        self.scale = ValueAxis(np.concatenate(values), run.signs)
        self.caption += self.scale.caption

    def draw(self, axes: Axes, places: Vector, rings: bool) -> None:
        """`places` has a number for each of `rows`."""

        def at(rows: Ints) -> tuple[Vector, Vector]:
            return places[np.searchsorted(self.rows, rows)], self._run.fun[rows]

        self.scale.dots(axes, *at(self._infeasible), GREY, "Infeasible")
        self.scale.dots(axes, *at(self.feasible), BLUE, "Trial")
        drawing.rug(axes, at(self._failed)[0], label="Failed")
        for rows, colour in zip(self._best * rings, (ORANGE, GREEN), strict=False):
            place, value = at(rows)
            dots(axes, place, self.scale(value), colour, ms=8, mew=1.6, mfc="none", alpha=1)
        self.scale.apply(axes)


def progress(run: Recorded, scatter: Scatter) -> Figure:
    def draw(axes: Axes) -> None:
        scatter.draw(axes, run.nfev[scatter.rows].astype(float), rings=False)
        last = max(run.count, int(run.nfev.max(initial=0)))
        for (sign, (nfev, fun)), colour in zip(
            scatter.improvements.items(), (ORANGE, GREEN), strict=False
        ):
            steps(axes, nfev, scatter.scale(fun), last, colour, f"{superlative(run, sign)} so far")
        if run.estimate is not None and run.history is not None:
            steps(axes, run.history[0], scatter.scale(run.history[1]), last, GREEN, "Estimate")
        panels.count_evaluations(axes)
        axes.set(xlabel="Trial", xmargin=0.01)
        drawing.legend(axes)

    return drawing.wide_figure("The value of each trial", scatter.caption, draw)


def _association(places: Vector, ranks: Vector) -> float:
    """How far the values' mean rank differs between the octiles of a variable."""
    places = np.nan_to_num(places, nan=np.inf)
    bins = np.searchsorted(np.sort(places), places) * BINS // max(len(places), 1)
    sums, counts = np.bincount(bins, ranks - ranks.mean()), np.bincount(bins)
    return float(np.sum(sums**2 / np.maximum(counts, 1)))


def against_variables(run: Recorded, scatter: Scatter) -> Gallery:
    def draw(name: str, axes: Axes) -> None:
        places, labels = drawing.places_of(run.variables[name][scatter.rows])
        spread = np.random.default_rng(0).uniform(-0.28, 0.28, len(places)) * bool(labels)
        scatter.draw(axes, places + spread, rings=True)
        drawing.variable_axis(axes, "x", places, labels, run.axes.get(name))
        absent = 0 if labels else int(drawing.is_absent(run.variables[name]).sum())
        axes.set_title(panels.literal(name, 44), weight="bold")
        axes.set_xlabel(f"Absent from {absent:,} of {len(run.nfev):,} trials" if absent else "")

    names = list(run.variables)
    rings = (
        "the best" if run.maximize is not None else "the lowest (orange) and the highest (green)"
    )
    caption = f"Colours are as above, and a ring marks {rings}."
    caption += " The other variables change too, so this shows where the search went."
    if len(names) > MOST_PANELS:
        rows = scatter.feasible if len(scatter.feasible) else scatter.rows
        ranks = np.searchsorted(np.sort(run.fun[rows]), run.fun[rows]).astype(float)
        strengths = [
            _association(drawing.places_of(c[rows])[0], ranks) for c in run.variables.values()
        ]
        chosen = np.sort(np.argsort(np.negative(strengths), kind="stable")[:MOST_PANELS])
        caption += f" Of {len(names):,} variables, these {MOST_PANELS} go most with the value."
        names = [names[at] for at in chosen]
    figures = [
        drawing.small_figure(f"Value against {name}", functools.partial(draw, name))
        for name in names
    ]
    return Gallery("The value against each variable", caption + scatter.caption, figures)
