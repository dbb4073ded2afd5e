"""A figure made of small panels, in the report's style. Matplotlib's global state is left alone."""

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import matplotlib.figure
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator

from driftswarm.pages.document import CREATOR, Figure, printable

MAX_PANELS = 12
COLUMNS = 3
WIDE_RATIO = 50  # Of the greatest value to the least, for a log scale.
# Okabe and Ito's palette, which readers with colour blindness can tell apart, with grey for yellow.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#999999")
MAX_LINES = len(COLOURS)
STYLE = {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#666666",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e8ebee",
    "lines.linewidth": 1.4,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.08,
    "savefig.dpi": 160,  # For clouds of points, which would be too large as shapes.
    "svg.hashsalt": "driftswarm",
}

Content = TypeVar("Content")


def literal(label: str, width: int = 46, broken: bool = False) -> str:
    """Matplotlib would read dollar signs as mathematics. A long label breaks at its bracket."""
    label = printable(label)
    parts = label.replace(" (", "\n(", 1).splitlines() if broken or len(label) > width else [label]
    return "\n".join(textwrap.fill(part, width, max_lines=3) for part in parts).replace("$", r"\$")


def colours(labels: Iterable[str]) -> dict[str, str]:
    return {label: COLOURS[i % len(COLOURS)] for i, label in enumerate(labels)}


def log_if_wide(
    axes: Axes, values: Iterable[Any], axis: str = "y", ratio: float = WIDE_RATIO
) -> None:
    """A log scale where values span a wide range. Zeros then fall off its end."""
    flat = np.concatenate([np.ravel(part) for part in values] or [np.zeros(1)])
    flat = flat[np.isfinite(flat) & (flat != 0)]
    if len(flat) and flat.min() > 0 and flat.max() > ratio * flat.min():
        low, high = np.log10([flat.min(), flat.max()])
        margin = 0.05 * (high - low)
        limits = 10 ** np.clip([low - margin, high + margin], -307, 307)
        axes.set(**{f"{axis}lim": limits, f"{axis}scale": "log"})
        scale, is_short = getattr(axes, f"{axis}axis"), high - low < 2.5
        ticks = LogLocator(subs=(1, 2, 5)) if is_short else LogLocator(numticks=6)
        scale.set(major_locator=ticks, minor_locator=NullLocator())
        if is_short:
            scale.set_major_formatter("{x:g}")


def count_evaluations(axes: Axes) -> None:
    axes.set_xlabel("Evaluations")
    axes.xaxis.set(major_locator=MaxNLocator(5), major_formatter=EngFormatter(sep=""))
    axes.margins(x=0)


def spread_over(items: Sequence[Content], most: int) -> list[Content]:
    places = np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)
    return [items[place] for place in places]


def _font_has_all_of(page: matplotlib.figure.Figure) -> bool:
    glyphs = get_font(findfont(FontProperties())).get_charmap()
    used = {character for text in page.findobj(Text) for character in text.get_text()}
    return all(ord(character) in glyphs for character in used - {"\n"})


def drawn(
    size: tuple[float, float], draw: Callable[[matplotlib.figure.Figure], None], **metadata: str
) -> bytes:
    """The SVG of what `draw` puts on a page of so many inches."""
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of empty panels, and of glyphs that the font lacks.
        draw(page := matplotlib.figure.Figure(size, layout="constrained"))
        if not _font_has_all_of(page):  # The viewer's fonts then draw the text.
            matplotlib.rcParams["svg.fonttype"] = "none"
        page.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None} | metadata)
    return svg.getvalue()


def figure(
    name: str,
    title: str,
    caption: str,
    panels: Mapping[str, Content],
    draw: Callable[[Axes, Content], None],
    legend: Mapping[str, str],
    height: float = 2.4,
) -> Figure:
    """One panel for each entry of `panels`. `legend` gives the colour of each label."""
    shown = spread_over(list(panels), MAX_PANELS)
    if len(shown) < len(panels):
        caption += f" {len(shown)} of {len(panels):,} panels are shown."
    columns = 2 if len(shown) == 4 else min(COLUMNS, len(shown))
    rows, width = math.ceil(len(shown) / columns), (6.0, 9.0, 10.5)[columns - 1]
    room = 126 // columns  # For a title, in characters.
    height *= (1.3, 1.15, 1.0)[columns - 1]

    def draw_all(page: matplotlib.figure.Figure) -> None:
        for place, label in enumerate(shown, 1):
            axes = page.add_subplot(rows, columns, place)
            axes.set_title(literal(label, room, broken=max(map(len, shown)) > room))
            draw(axes, panels[label])
        if legend:
            handles = [Line2D([], [], color=colour, linewidth=2.5) for colour in legend.values()]
            labels = [literal(label, 40) for label in legend]
            lengths = [min(len(label), 40) + 8 for label in labels]  # With the handle and the gap.
            fits = sum(lengths) <= width * 14
            across = len(labels) if fits else max(1, int(width * 14 / max(lengths)))
            page.legend(handles, labels, loc="outside upper left", ncols=across)

    svg = drawn((width, rows * height + 0.4), draw_all, Creator=CREATOR, Identifier=name)
    return Figure(name, title, caption, svg)
