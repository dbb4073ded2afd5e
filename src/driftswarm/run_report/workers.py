"""How busy the workers were."""

import datetime
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from driftswarm.compiler.struct import Vector
from driftswarm.pages.document import Item, Table, Value, counted, duration, time_unit
from driftswarm.run_report import drawing
from driftswarm.run_report.recorded import Recorded

Call = dict[str, Any]


def date(seconds: float) -> str:
    return f"{datetime.datetime.fromtimestamp(seconds, datetime.UTC):%Y-%m-%d %H:%M:%S} UTC"


def _bins(call: Call) -> tuple[Vector, Vector]:
    """Their edges in time and the seconds of work in each, without the start-up before any."""
    busy = np.array(call["busy"])
    edges = np.minimum(np.arange(len(busy) + 1) * call["width"], call["seconds"])
    # The trials of a batch end together, but were made one after another.
    room = np.diff(edges) * (call["workers"] or np.inf)
    for at in range(len(busy) - 1, 0, -1):
        excess = max(busy[at] - room[at], 0.0)
        busy[at - 1 : at + 1] += excess, -excess
    first = np.argmax(busy > 0)
    return edges[first:] - edges[first], busy[first:]


def mean_busy(call: Call) -> float:
    """In workers. Unfinished trials are not known, so the time that they may span is left out."""
    edges, busy = _bins(call)
    until = max(edges[-1] - (0 if call["ended"] else min(call["longest"], edges[-1] / 2)), 1e-12)
    return float(np.interp(until, edges, np.r_[0, np.cumsum(busy)]) / until)


def _share(call: Call) -> str:
    return f"{min(mean_busy(call) / call['workers'], 1):.0%}" if call["workers"] else ""


def _draw(calls: list[Call], axes: Axes) -> None:
    unit, size = time_unit(sum(_bins(call)[0][-1] for call in calls))
    start = 0.0
    for call in calls:
        edges, busy = _bins(call)
        at_once, along = busy / np.maximum(np.diff(edges), 1e-12), (start + edges) / size
        is_first, start = call is calls[0], start + edges[-1]
        axes.stairs(at_once, along, fill=True, color=drawing.BLUE, label="Busy" * is_first)
        if call["workers"]:
            label = "Available" * is_first
            axes.plot(along[[0, -1]], [call["workers"]] * 2, "--", c=drawing.ORANGE, label=label)
        if not is_first:
            axes.axvline(along[0], color=drawing.BLACK, linewidth=0.8)
    axes.set(xlabel=f"Time ({unit})", ylabel="Workers", ylim=(0, 1.08 * axes.get_ylim()[1]))
    axes.margins(x=0)
    drawing.legend(axes)


def items(run: Recorded) -> list[Item]:
    found: list[Item] = []
    if len(seconds := run.seconds[np.isfinite(run.seconds)]):
        found.append(
            f"The median trial took {duration(float(np.median(seconds)))}, and the longest "
            f"{duration(seconds.max())}. The {counted(len(seconds), 'timed trial')} took "
            f"{duration(seconds.sum())} in all."
        )
    if not (calls := run.calls):
        return [*found, "The file does not tell how busy any workers were."]
    last = calls[-1]
    if last["workers"]:
        said = f"{counted(last['workers'], 'worker')}, busy {_share(last)} of the time"
    else:
        said = f"The executor's size is not known. {mean_busy(last):.1f} trials ran at once"
    found.insert(0, f"{said}{' since the run was last resumed' * (len(calls) > 1)}.")
    caption = "From the first trial on." + " Lines mark where it was resumed." * (len(calls) > 1)
    caption += " Trials that had not finished are missing from the end." * (not last["ended"])
    found.append(drawing.wide_figure("Workers in use", caption, lambda a: _draw(calls, a), [1.8]))
    rows: list[list[str | Value]] = []
    for call in calls:
        times = _bins(call)[0][-1], sum(call["busy"]) / call["trials"], call["longest"]
        cells = (
            f"{call['trials']:,}",
            str(call["workers"] or ""),
            _share(call),
            *map(duration, times),
        )
        rows.append([date(call["started"]), *map(Value, cells)])
    header = ["Started", "Trials", "Workers", "Busy", "Lasted", "Mean trial", "Longest trial"]
    return [*found, Table("Each start of the run", "", header, rows)]
