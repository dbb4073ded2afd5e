"""The figures of a study's report."""

import collections
import itertools
import re
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes

from driftswarm.pages import panels
from driftswarm.pages.document import Figure
from driftswarm.pages.panels import count_evaluations, literal, log_if_wide
from driftswarm.study import statistics
from driftswarm.study.play import CURVE_RUNS, DETAILED_ENVIRONMENTS
from driftswarm.study.reporting.tables import score_title
from driftswarm.study.results import Grid, Sample

MAX_AXIS_FIGURES = 4
MAX_ACTION_PANELS = 6
MAX_TICKS = 12

Curves = dict[str, np.ndarray]
Row = dict[str, Sample]
Lines = dict[str, dict[float, Sample]]


def _over_runs(grid: Grid) -> str:
    runs = grid.samples[0].cell.runs
    return f"the first {CURVE_RUNS} runs" if runs > CURVE_RUNS else "the runs"


def error_over_time(grid: Grid) -> Figure:
    colours = panels.colours(grid.methods)

    def draw(axes: Axes, row: Row) -> None:
        drawn = []
        for label, sample in row.items():
            if (curves := sample.curves()) and (period := sample.cell.period):
                times = curves["evaluations"][0]
                times = times[times <= DETAILED_ENVIRONMENTS * period]
                sums = curves["error"].mean(axis=0)[: len(times)] * times
                # A step for each interval between samples; the first evaluation joins the first.
                edges, sums = np.r_[0, times[1:]], np.r_[0, sums[1:]]
                drawn.append(np.diff(sums) / np.diff(edges))
                axes.plot((edges[1:] + edges[:-1]) / 2, drawn[-1], color=colours[label])
        log_if_wide(axes, drawn, ratio=20)
        count_evaluations(axes)
        axes.set_ylabel("Current error")

    cell = grid.samples[0].cell
    is_whole = cell.max_evals <= DETAILED_ENVIRONMENTS * (cell.period or 0)
    span = "The whole run" if is_whole else f"The first {DETAILED_ENVIRONMENTS} environments"
    caption = f"{span}: the mean of {_over_runs(grid)}."
    return panels.figure("error-over-time", "Error over time", caption, grid.rows, draw, colours)


def convergence(grid: Grid, name: str = "convergence") -> Figure:
    colours, dynamic = panels.colours(grid.methods), bool(grid.samples[0].cell.period)
    quantity = "Offline error so far" if dynamic else "Error of the best value"

    def draw(axes: Axes, row: Row) -> None:
        drawn = []
        for label, sample in row.items():
            if curves := sample.curves():
                times = curves["evaluations"][0]
                kept = times >= min(sample.cell.period or 0, times[-1] / 10)
                low, middle, high = np.quantile(curves["error"][:, kept], [0.25, 0.5, 0.75], axis=0)
                axes.fill_between(times[kept], low, high, color=colours[label], alpha=0.15, lw=0)
                axes.plot(times[kept], middle, color=colours[label])
                drawn += [low, high]
        log_if_wide(axes, drawn, ratio=20)
        count_evaluations(axes)
        axes.set_ylabel(quantity)

    caption = f"The median of {_over_runs(grid)}, with the quartiles shaded."
    title = quantity if dynamic else "Convergence"
    return panels.figure(name, title, caption, grid.rows, draw, colours)


def box_plots(grid: Grid) -> Figure:
    colours = panels.colours(grid.methods)

    def draw(axes: Axes, row: Row) -> None:
        values = [sample.values[np.isfinite(sample.values)] for sample in row.values()]
        boxes = axes.boxplot(
            values,
            orientation="horizontal",
            tick_labels=[literal(label, 24) for label in row],
            widths=0.6,
            whis=(0, 100),
            patch_artist=True,
            medianprops={"color": "black"},
        )
        for box, label in zip(boxes["boxes"], row, strict=True):
            box.set(facecolor=(colours[label], 0.55), edgecolor=colours[label])
        log_if_wide(axes, values, "x")
        axes.invert_yaxis()
        axes.grid(False, axis="y")
        place = axes.get_subplotspec()
        axes.tick_params(labelleft=place is None or place.is_first_col())
        axes.set_xlabel(score_title(next(iter(row.values())).cell.score))

    caption = "The median, the quartiles and the whole range of the runs."
    height = 1.0 + 0.24 * len(colours)
    return panels.figure("box-plots", "Spread", caption, grid.rows, draw, {}, height)


def _tick_at(axes: Axes, places: list[float]) -> None:
    """Tick every place, and label those that have room."""
    along = np.log(places) if axes.get_xscale() == "log" else np.array(places)
    labels, taken = [], -np.inf
    for place, at in zip(places, along, strict=True):
        has_room = at - taken > np.ptp(along) / 12
        labels.append(f"{place:g}" * bool(has_room))
        taken = at if has_room else taken
    axes.set_xticks(places, labels)


def _against(grid: Grid, side: str, axis: str) -> Figure | None:
    plots: dict[str, Lines] = collections.defaultdict(lambda: collections.defaultdict(dict))
    for sample in grid.samples:
        labels = {"problem": sample.cell.problem.label, "method": sample.cell.method.label}
        entry = getattr(sample.cell, side)
        if type(entry.axes.get(axis)) in (int, float):
            labels[side] = entry.label_without(axis)
            if sample.cell.score == "tracking_error":  # Never on one line with another score.
                labels["problem"] += ", tracking"
            plots[labels["problem"]][labels["method"]][entry.axes[axis]] = sample
    plots = {title: lines for title, lines in plots.items() if max(map(len, lines.values())) > 1}
    methods = list(dict.fromkeys(label for lines in plots.values() for label in lines))
    colours = panels.colours(methods[: panels.MAX_LINES])

    def draw(axes: Axes, lines: Lines) -> None:
        drawn, places = [], sorted({place for line in lines.values() for place in line})
        for label in (label for label in colours if label in lines):
            points = dict(sorted(lines[label].items()))
            means, errors = np.transpose([statistics.interval(s.values) for s in points.values()])
            axes.errorbar(list(points), means, errors, color=colours[label], marker="o")
            axes.set_ylabel(score_title(next(iter(points.values())).cell.score))
            drawn += [means, means + errors]
        log_if_wide(axes, drawn)
        log_if_wide(axes, [places] * (places[0] > 0), "x", ratio=15)
        if len(places) <= MAX_TICKS:
            _tick_at(axes, places)
        axes.set_xlabel(literal(axis))

    name = re.sub(r"[^a-z0-9]+", "-", f"against {side} {axis}".lower())
    caption = "Mean and 95% interval."
    if len(methods) > len(colours):
        caption += f" The first {len(colours)} of {len(methods)} lines are shown."
    shown = (s for lines in plots.values() for line in lines.values() for s in line.values())
    scores = {score_title(sample.cell.score) for sample in shown}
    title = f"{scores.pop() if len(scores) == 1 else 'Score'} against {axis}"
    return panels.figure(name, title, caption, plots, draw, colours) if plots else None


def against_axes(grid: Grid, leading: Grid, most: int = MAX_AXIS_FIGURES) -> Iterator[Figure]:
    """A figure for each numeric axis. Those of problems show only the `leading` methods."""
    axes = [(leading, "problem", key) for entry in grid.problems.values() for key in entry.axes]
    axes += [(grid, "method", key) for entry in grid.methods.values() for key in entry.axes]
    figures = filter(None, (_against(*axis) for axis in dict.fromkeys(axes)))
    return itertools.islice(figures, most)


def _action_curves(sample: Sample) -> Curves:
    """The mean over the runs: the evaluations, then each action's probability."""
    return {name: rows.mean(axis=0) for name, rows in sample.curves().items() if name != "error"}


def _actions(name: str, method: str, plots: dict[str, Curves]) -> Figure:
    swings: dict[str, float] = collections.defaultdict(float)
    for curves in plots.values():
        for action in list(curves)[1:]:
            swings[action] += np.ptp(curves[action])
    chosen = sorted(swings, key=swings.__getitem__, reverse=True)[: panels.MAX_LINES]
    colours = panels.colours(action for action in swings if action in chosen)

    def draw(axes: Axes, curves: Curves) -> None:
        for action in (action for action in colours if action in curves):
            axes.plot(curves["evaluations"], curves[action], color=colours[action])
        count_evaluations(axes)
        axes.set(ylabel="Probability", ylim=(0, 1 if len(chosen) == len(swings) else None))

    caption = f"The mean over its automata, and over at most {CURVE_RUNS} runs."
    if len(chosen) < len(swings):
        caption += f" Of {len(swings)} actions, the {len(chosen)} that change most are shown."
    return panels.figure(name, f"Action probabilities of {method}", caption, plots, draw, colours)


def action_probabilities(grid: Grid, most: int = MAX_ACTION_PANELS) -> Iterator[Figure]:
    """A figure for each method that has automata, on a spread of the problems."""
    problems, count = panels.spread_over(list(grid.rows), most), 0
    for method in grid.methods:
        plots = {problem: _action_curves(grid.rows[problem][method]) for problem in problems}
        if plots := {problem: curves for problem, curves in plots.items() if len(curves) > 1}:
            count += 1
            figure = _actions(f"action-probabilities-{count}", method, plots)
            if len(problems) < len(grid.rows):
                figure.caption += f" {len(plots)} of {len(grid.rows):,} problems are shown."
            yield figure


def standard(grid: Grid) -> list[Figure]:
    """Every figure that applies. With many methods, those with the best ranks stand for them."""
    ranks = statistics.friedman(grid.mean_losses())[0]
    chosen = np.sort(np.argsort(ranks, kind="stable")[: panels.MAX_LINES])
    leading = grid.only(methods=np.array(list(grid.methods), object)[chosen].tolist())
    moving, static = leading.where(dynamic=True), leading.where(dynamic=False)
    figures = [error_over_time(moving), convergence(moving, "offline-error")] if moving.rows else []
    figures += [convergence(static)] if static.rows else []
    figures.append(box_plots(leading))
    if len(chosen) < len(ranks):
        for figure in figures:
            figure.caption += f" The best {len(chosen)} of {len(ranks)} methods are shown."
    return [*figures, *against_axes(grid, leading), *action_probabilities(leading)]
