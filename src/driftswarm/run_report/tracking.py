"""A tracker's settings, readings and status over time."""

from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from driftswarm.compiler.struct import Flags, Ints, Vector
from driftswarm.pages import panels
from driftswarm.pages.document import Figure, Item, Table, Value, number
from driftswarm.run_report import drawing, tables
from driftswarm.run_report.drawing import BLUE, GREY, dots, sample
from driftswarm.run_report.recorded import Column, Recorded, Statuses
from driftswarm.run_report.workers import date

MOST_SETTINGS, MOST_CHANGES = 12, 15
STATE_COLOURS = {
    "starting": GREY,
    "tracking": drawing.GREEN,
    "exploring": BLUE,
    "holding": drawing.YELLOW,
    "lost": drawing.ORANGE,
}


class _Series(NamedTuple):
    nfev: Ints
    fun: Vector
    is_infeasible: Flags
    variables: dict[str, Column]


def _changes(statuses: Statuses) -> Ints:
    return np.flatnonzero(np.r_[True, statuses.state[1:] != statuses.state[:-1]])


def _draw_status(axes: Axes, statuses: Statuses) -> None:
    changes, states = _changes(statuses), list(statuses.trials)
    starts = statuses.nfev[changes]
    spans = np.c_[starts - 0.5, np.diff(starts, append=statuses.nfev[-1] + 1)]
    for place, state in enumerate(states):
        own = spans[statuses.state[changes] == state].tolist()
        axes.broken_barh(own, (place - 0.35, 0.7), color=STATE_COLOURS.get(state, GREY), lw=0.5)
    axes.set_yticks(range(len(states)), list(map(panels.literal, states)))
    axes.set_title("Status", weight="bold")


def _over_time(run: Recorded, series: _Series, title: str, caption: str) -> Figure:
    nfev, fun, is_infeasible, variables = series
    names, rows = list(variables)[:MOST_SETTINGS], sample(np.ones(len(nfev), np.bool_))
    scale, is_read = drawing.ValueAxis(fun[rows], []), np.isfinite(fun[rows])
    heights = [2.0, 0.5 + 0.16 * len(run.statuses.trials)] if run.statuses else [2.0]
    heights += [1.25] * len(names)

    def draw(top: Axes, *below: Axes) -> None:
        others = list(below)
        for is_out, colour, label in ((False, BLUE, "Reading"), (True, GREY, "Past a limit")):
            shown = rows[is_read & (is_infeasible[rows] == is_out)]
            scale.dots(top, nfev[shown], fun[shown], colour, label)
        drawing.rug(top, nfev[rows[~is_read]], label="No reading")
        scale.apply(top, "Reading")
        drawing.legend(top)
        if run.statuses:
            _draw_status(others.pop(0), run.statuses)
        for axes, name in zip(others, names, strict=True):
            places, labels = drawing.places_of(variables[name][rows])
            dots(axes, nfev[rows], places, BLUE)
            drawing.variable_axis(axes, "y", places, labels, run.axes.get(name))
            axes.set_title(panels.literal(name, 100), weight="bold")
        margin = 0.5 + (nfev[-1] - nfev[0]) / 100
        (top, *below)[-1].set(xlabel="Trial", xlim=(nfev[0] - margin, nfev[-1] + margin))

    if len(rows) < len(nfev):
        caption += f" The dots are a sample of {len(rows):,} trials."
    if len(names) < len(variables):
        caption += f" The first {len(names)} of {len(variables):,} settings are shown."
    return drawing.wide_figure(title, caption + scale.caption, draw, heights)


def over_time(run: Recorded) -> list[Item]:
    held = _Series(run.nfev, run.fun, run.violation > 0, run.variables)
    if (statuses := run.statuses) is None:
        caption = "The file does not tell the tracker's status." * run.is_online
        return [_over_time(run, held, "Readings and settings", caption)]
    # A checkpoint has its best trial too, however long ago that was.
    rows = np.flatnonzero(run.nfev - np.arange(len(run.nfev)) == run.nfev[-1] - len(run.nfev) + 1)
    variables = {name: column[rows] for name, column in run.variables.items()}
    latest = _Series(run.nfev[rows], run.fun[rows], held.is_infeasible[rows], variables)
    if not (is_older := statuses.nfev < latest.nfev[0]).any():
        return [_over_time(run, latest, "Readings, status and settings", "")]
    whole = _Series(
        statuses.nfev, statuses.fun, np.zeros(len(is_older), np.bool_), statuses.variables
    )
    sampled = (
        f"The file keeps {len(is_older):,} trials from all through it, without their constraints."
    )
    return [
        _over_time(run, whole, "The whole run", sampled),
        _over_time(run, latest, f"The latest {len(rows):,} trials", ""),
    ]


def status(statuses: Statuses) -> list[Item]:
    total = sum(statuses.trials.values())
    shares: list[list[str | Value]] = [
        [state, Value(f"{count:,}"), Value(f"{count / total:.1%}")]
        for state, count in statuses.trials.items()
    ]
    changes: list[list[str | Value]] = [
        [
            Value(f"{statuses.nfev[at]:,}"),
            date(statuses.time[at]),
            statuses.state[at],
            Value(number(statuses.noise[at])),
        ]
        for at in _changes(statuses)[::-1][:MOST_CHANGES]
    ]
    sampled = "The status is noted at most 2,000 times a second, so a quick simulation is sampled."
    return [
        Table("Trials in each state", sampled, ["State", "Trials", "Share"], shares),
        Table("The latest changes", "", ["Trial", "Seen at", "New state", "Noise"], changes),
    ]


def latest_trials(run: Recorded) -> Table:
    rows = np.arange(len(run.nfev))[::-1][: tables.SHOWN_TRIALS]
    return tables.trials(run, rows, "The latest trials", "Reading")
