"""What the figures of a run share: samples of the rows, and axes for values and variables."""

import collections
import contextlib
import math
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from driftswarm.compiler.struct import Flags, Ints, Vector
from driftswarm.pages import panels
from driftswarm.pages.document import Figure
from driftswarm.run_report.recorded import Column

BLUE, ORANGE, GREEN, PINK, YELLOW, _, BLACK, GREY = panels.COLOURS
WIDTHS, SMALL = (10.0, 3.8), (3.5, 2.4)  # Inches.
MOST_POINTS, MOST_OPTIONS = 5000, 12
LARGEST = 1e150  # Matplotlib overflows near the end of the floats.
# So few values, if they stretch an axis so much, are cut off.
OUTLYING_SHARE, OUTLYING_RATIO = 0.1, 20


def small_figure(
    title: str, draw: Callable[[Axes], None], size: tuple[float, float] = SMALL
) -> Figure:
    return Figure(title, title, "", panels.drawn(size, lambda page: draw(page.subplots())))


def wide_figure(
    title: str, caption: str, draw: Callable[..., None], heights: Sequence[float] = (2.6,)
) -> Figure:
    """`draw` is given axes of each height, one above another."""

    def draw_all(page: matplotlib.figure.Figure) -> None:
        draw(*page.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0])

    wide, narrow = (panels.drawn((width, sum(heights) + 0.5), draw_all) for width in WIDTHS)
    return Figure(title, title, caption, wide, narrow)


def sample(is_wanted: Flags, most: int = MOST_POINTS) -> Ints:
    """At random, since an even stride could keep step with a swarm's size or a dither."""
    rows = np.flatnonzero(is_wanted)
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def dots(axes: Axes, x: Any, y: Any, colour: str, **style: Any) -> None:
    usual: dict[str, Any] = {"marker": "o", "ms": 2.2 if len(x) > 1500 else 3.2, "mew": 0}
    usual |= {"alpha": 0.6, "rasterized": len(x) > 100}
    if len(x):
        axes.plot(x, y, ls="", color=colour, **usual | style)


def rug(axes: Axes, x: Any, **style: Any) -> None:
    """Failures have no value, so they are ticks along the top."""
    along = axes.get_xaxis_transform()
    dots(axes, x, np.full(len(x), 0.975), PINK, marker="|", ms=7, mew=1, transform=along, **style)


def legend(axes: Axes) -> None:
    if len(axes.get_legend_handles_labels()[0]) > 1:
        across = 6 if axes.figure.bbox.width > 5 * axes.figure.dpi else 3
        axes.legend(
            loc="lower left", bbox_to_anchor=(0, 1), ncols=across, borderaxespad=0, columnspacing=1
        )


class ValueAxis:
    """Logarithmic if the values allow. Otherwise a few far worse ones must not flatten the rest."""

    def __init__(self, values: Vector, signs: list[float]) -> None:
        values = np.clip(values[np.isfinite(values)], -LARGEST, LARGEST)
        self._values, self._low, self._high = values, -LARGEST, LARGEST
        self.caption = ""
        if not len(values):
            return
        low, high, positive = values.min(), values.max(), values[values > 0]
        self._is_log = low >= 0 and len(positive) > 0 and high > panels.WIDE_RATIO * positive.min()
        if self._is_log:
            self._low = positive.min() / (3 if low == 0 else 1)
            self.caption = " Triangles stand for zeros." * bool(low == 0)
        elif len(signs) == 1:
            losses = signs[0] * values
            best, usual = losses.min(), np.quantile(losses, 1 - OUTLYING_SHARE, method="lower")
            # A search that has converged has most of its values at the best, which sets no scale.
            early = np.median(losses[: max(len(losses) // 50, 20)])
            if 0 < OUTLYING_RATIO * (span := max(usual, early) - best) < losses.max() - best:
                self._low, self._high = sorted([signs[0] * best, signs[0] * (best + 2 * span)])
                self.caption = " Triangles stand for values far beyond the axis."

    def __call__(self, values: Vector) -> Vector:
        return np.clip(values, self._low, self._high)

    def dots(self, axes: Axes, x: Any, values: Vector, colour: str, label: str) -> None:
        shown = self(values)
        dots(axes, x[shown == values], shown[shown == values], colour, label=label)
        for marker, is_beyond in (("^", values > shown), ("v", values < shown)):
            dots(axes, x[is_beyond], shown[is_beyond], colour, marker=marker, ms=4.5)

    def apply(self, axes: Axes, label: str = "Value") -> None:
        if len(self._values) and self._is_log:
            panels.log_if_wide(axes, [self(self._values)])
        axes.set_ylabel(label)
        axes.margins(y=0.1)  # Room for the failures.


def is_absent(column: Column) -> Flags:
    absent: Flags = column == "" if column.dtype == object else np.isnan(column)
    return absent


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    return "" if math.isnan(cell) else f"{cell:.0f}" if _is_whole(cell) else f"{cell:.6g}"


def _is_whole(cell: float) -> bool:
    return abs(cell) < 2**53 and cell == int(cell)


def places_of(column: Column) -> tuple[Vector, list[str]]:
    """Numbers along an axis, and for a choice their labels. The rarest options share a place."""
    if column.dtype != object:
        return np.clip(column, -LARGEST, LARGEST), []
    texts = list(map(as_text, column))
    labels = [text for text, _ in collections.Counter(texts).most_common()]
    has_others = len(labels) > MOST_OPTIONS
    labels, numbers = sorted(labels[: MOST_OPTIONS - has_others]), None
    with contextlib.suppress(ValueError):
        numbers = np.array([text or "nan" for text in texts], float)
        labels.sort(key=lambda text: float(text or "inf"))
    if has_others and numbers is not None:
        return places_of(numbers)
    place = {label: float(at) for at, label in enumerate(labels)}
    places = np.array([place.get(text, len(labels)) for text in texts])
    return places, [label or "(none)" for label in labels] + ["(others)"] * has_others


def variable_axis(
    axes: Axes, side: str, places: Vector, labels: list[str], known: list[Any] | None
) -> None:
    """`known` holds the bounds and the scale, if the file tells them."""
    axis, finite = getattr(axes, f"{side}axis"), places[np.isfinite(places)]
    if labels:
        is_crowded = side == "x" and len(labels) * max(map(len, labels)) > 34
        slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        short = [label if len(label) < 17 else f"{label[:15]}…" for label in labels]
        axis.set_ticks(range(len(labels)), list(map(panels.literal, short)), **slant)
        axes.set(**{f"{side}lim": (-0.6, len(labels) - 0.4)})
    elif len(finite):
        if known and known[2] and finite.max() > 4 * finite.min():
            panels.log_if_wide(axes, [finite], side, ratio=1)
        elif (
            not known
            and finite.min() > 0
            and finite.max() > 1e3 * finite.min()
            and (np.quantile(finite, 0.1) < finite.max() / 100)
        ):
            panels.log_if_wide(axes, [finite], side)
        else:
            axis.set_major_locator(MaxNLocator(5, integer=bool(np.all(finite % 1 == 0))))
