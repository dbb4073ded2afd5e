"""A result as a notebook shows it. Its table of trials can be large, and is not touched."""

from typing import TYPE_CHECKING

from matplotlib.axes import Axes

from driftswarm.pages import panels
from driftswarm.pages.document import counted, estimate
from driftswarm.pages.html import fragment
from driftswarm.run_report import drawing, tables
from driftswarm.run_report.search_figures import steps

if TYPE_CHECKING:
    from driftswarm.result import Result

SHOWN_VARIABLES, SIZE = 10, (4.6, 2.6)


def html(result: "Result") -> str:
    nfev, fun = result.history["nfev"], result.history["fun"]
    scale = drawing.ValueAxis(fun, [])

    def draw(axes: Axes) -> None:
        steps(axes, nfev, scale(fun), result.nfev, drawing.ORANGE, "")
        scale.apply(axes, "Best so far")
        panels.count_evaluations(axes)

    failed = f"; {result.n_failed:,} failed" * bool(result.n_failed)
    lead = f"{counted(result.nfev, 'trial')} by {result.method}{failed}."
    point = figure = None
    if len(fun):
        value = (
            estimate(result.fun, result.fun_error) if result.fun_error > 0 else f"{result.fun:.10g}"
        )
        lead += f" The best value is {value}."
        figure = drawing.small_figure("Progress", draw, SIZE)
    if len(fun) or result.violation > 0:
        named = result.x.items() if isinstance(result.x, dict) else enumerate(result.x)
        prefix = "" if isinstance(result.x, dict) else "x"
        point = tables.point("", {f"{prefix}{name}": x for name, x in named}, SHOWN_VARIABLES)
    message = tables.shortened(result.message, tables.ERROR_CHARACTERS)
    return fragment(
        [lead, f"{'Success' if result.success else 'No success'}: {message}"], point, figure
    )
