"""Verdicts on a paper's claims, and how far our figures agree with its own."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from driftswarm.pages import panels
from driftswarm.pages.document import Figure, Table, Value

Means = Mapping[Any, float]
Pairs = Mapping[str, list[tuple[float, float]]]  # Each method's cells: measured, and printed.


class Claim(NamedTuple):
    """`cases` says, for each case that the claim covers, whether it is true of these means."""

    text: str
    cases: Callable[[Means], Iterable[bool]]


class Rule(NamedTuple):
    """Ours agrees from `low` to `high` times the printed figure, or if both are below `floor`."""

    text: str
    low: float
    high: float
    floor: float = 0.0

    def agrees(self, measured: float, printed: float) -> bool:
        solved = max(measured, printed) < self.floor
        return solved or self.low * printed <= measured <= self.high * printed


def _share(cases: list[bool]) -> Value:
    return Value(f"{sum(cases)} of {len(cases)}" if cases else "")


def verdict(cases: list[bool]) -> Value:
    if not cases:
        return Value("not tested")
    if all(cases):
        return Value("holds", good=True)
    return Value("holds in part") if sum(cases) > len(cases) / 2 else Value("fails", good=False)


def claims_table(claims: Iterable[Claim], printed: Means, measured: Means) -> Table:
    rows: list[list[str | Value]] = []
    for text, cases in claims:
        ours = list(cases(measured))
        rows.append([text, _share(list(cases(printed))), _share(ours), verdict(ours)])
    caption = (
        "The cases in which each claim is true of the means, in the paper's own tables and in "
        "ours. A claim holds if it is true in all of ours, and holds in part if in more than half."
    )
    return Table("Claims", caption, ["Claim", "Printed", "Measured", "Verdict"], rows)


def agreement_table(rule: Rule, pairs: Pairs) -> Table:
    everything = [pair for found in pairs.values() for pair in found]
    rows: list[list[str | Value]] = []
    for method, found in {**pairs, "All": everything}.items():
        misses = [ours < theirs for ours, theirs in found if not rule.agrees(ours, theirs)]
        counts = (Value(str(misses.count(lower))) for lower in (True, False))
        rows.append([method, _share([rule.agrees(*pair) for pair in found]), *counts])
    caption = f"{rule.text} The last two columns count the cells that do not agree."
    header = ["Method", "Cells that agree", "Ours is better", "Ours is worse"]
    return Table("Agreement with the printed tables", caption, header, rows)


def agreement_figure(rule: Rule, pairs: Pairs, quantity: str) -> Figure:
    colours = panels.colours(pairs)

    def draw(axes: Axes, _: None) -> None:
        points = {label: np.maximum(found, rule.floor).T for label, found in pairs.items()}
        for label, (measured, printed) in points.items():
            axes.plot(printed, measured, "o", color=colours[label], alpha=0.75, mew=0)
        for axis in "xy":
            panels.log_if_wide(axes, points.values(), axis, ratio=1)
        ends = np.array(axes.get_xlim())
        axes.fill_between(
            ends, rule.low * ends, rule.high * ends, color="#2e9e5b", alpha=0.13, lw=0
        )
        axes.plot(ends, ends, color="#666666", linewidth=0.6, zorder=1)
        axes.set(xlabel=f"Printed {quantity}", ylabel=f"Measured {quantity}")

    caption = "A point for each cell. Those in the band agree, and above it ours is worse."
    caption += f" Values below {rule.floor:g} are drawn there." * bool(rule.floor)
    title = "Measured against printed"
    return panels.figure("agreement", title, caption, {"": None}, draw, colours, height=3.3)
