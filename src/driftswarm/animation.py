"""A GIF of a method at work on a two-dimensional problem."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from PIL import Image
from scipy import ndimage, optimize

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.engine.method import Method
from driftswarm.engine.settings import checked
from driftswarm.files import replacing
from driftswarm.problems import Problem
from driftswarm.scoring import StagedRun

MAX_FRAMES = 1000
STATIC_EVALUATIONS = 3000
RECENT = 60  # The swarm is drawn as the points of this many evaluations.
RESOLUTION, LEVELS = 150, 20
CANDIDATE_SUMMITS = 10
MAX_MARKED_CHANGES = 30
FRAME_MILLISECONDS = 80
COMMENT = b"Drawn by driftswarm animate"
SWARM, BEST, OPTIMUM, INK = "#ffffff", "#ff7a1a", "#ffe14d", "#1d2329"
_SEA = matplotlib.colormaps["YlGnBu_r"](np.linspace(0.0, 0.8, LEVELS))[:, :3]


class Map(NamedTuple):
    heights: Matrix  # Higher is better.
    summit: Vector


class Frame(NamedTuple):
    evaluations: int
    environment: int
    map: Map | None  # If it is new in this frame.
    points: Matrix
    best: Vector  # The best point evaluated in this environment, as far as the method knows.
    error: float


def _survey(problem: Problem) -> Map:
    def depth(point: Any) -> float:
        return -problem.peek(point) if problem.maximize else problem.peek(point)

    xs, ys = (np.linspace(*limits, RESOLUTION) for limits in problem.bounds)
    heights = -np.array([[depth((x, y)) for x in xs] for y in ys])
    # The grid can miss the tip of a narrow peak by more than the gap to the next best.
    rows, columns = np.nonzero(heights == ndimage.maximum_filter(heights, 3))
    tops = np.argsort(-heights[rows, columns])[:CANDIDATE_SUMMITS]
    starts = zip(xs[columns[tops]], ys[rows[tops]], strict=True)
    ends = (
        optimize.minimize(depth, x, method="Nelder-Mead", bounds=problem.bounds) for x in starts
    )
    return Map(heights, min(ends, key=lambda end: end.fun).x)


def _palette() -> Image.Image:
    """With one palette and no dithering, a frame holds only the pixels that changed."""
    fades = [np.linspace(to_rgb(SWARM), to_rgb(colour), 10) for colour in (INK, BEST, OPTIMUM)]
    palette = Image.new("P", (1, 1))
    palette.putpalette((np.vstack([_SEA, *fades]) * 255).round().astype(np.uint8).tobytes())
    return palette


def frames(staged: StagedRun, count: int) -> Iterator[Frame]:
    """Play the run. A frame that falls on a change shows the moment before it."""
    assert staged.search is not None
    problem, search, shown = staged.problem, staged.search, -1
    points = np.full((RECENT, 2), np.nan)
    for end in np.unique(np.linspace(0, staged.budget, count + 1)[1:].astype(int)).tolist():
        end -= bool(problem.period and end % problem.period == 0)
        staged.play(end - RECENT)
        for evaluation in range(problem.nfev, end):
            search.waiting_rows()
            points[evaluation % RECENT] = search.waiting_points()[0]
            staged.play(evaluation + 1)
        new_map = _survey(problem) if problem.environment != shown else None
        shown, best = problem.environment, staged.result().x
        yield Frame(problem.nfev, shown, new_map, points.copy(), best, problem.current_error)


def _pictures(staged: StagedRun, played: list[Frame]) -> Iterator[Image.Image]:
    problem = staged.problem
    page = Figure((8.4, 3.9), dpi=100)
    canvas, land = FigureCanvasAgg(page), page.add_axes((0.01, 0.02, 0.445, 0.96))
    land.set(xlim=problem.bounds[0], ylim=problem.bounds[1])
    land.set_axis_off()
    plot = page.add_axes((0.55, 0.13, 0.42, 0.66))
    times = [frame.evaluations for frame in played]
    errors = np.array([frame.error for frame in played])
    errors = np.maximum(errors, min(errors[errors > 0], default=1.0))
    (curve,) = plot.semilogy(times, errors, color=BEST, linewidth=1.6)
    low, high = plot.get_ylim()
    low = min(low, high / 10)  # So that there is a power of ten to label.
    plot.set(xlim=(0, staged.budget), ylim=(low, high), xlabel="Evaluations", ylabel="Error")
    for before, frame in itertools.pairwise(played):
        if frame.map and problem.environment < MAX_MARKED_CHANGES:
            plot.axvline(before.evaluations, color=INK, alpha=0.15, linewidth=0.8, zorder=1)
    plot.spines[["top", "right"]].set_visible(False)
    plot.minorticks_off()
    dot: dict[str, Any] = {"linestyle": "", "markeredgecolor": INK, "markeredgewidth": 0.6}
    (optimum,) = land.plot([], [], marker="*", markersize=17, color=OPTIMUM, **dot)
    (swarm,) = land.plot([], [], marker="o", markersize=4.5, color=SWARM, **dot)
    (best,) = land.plot([], [], marker="o", markersize=7, color=BEST, **dot)
    names = ["Latest trials", "Best found", "Optimum"]
    page.legend(
        [swarm, best, optimum],
        names,
        loc=(0.48, 0.81),
        ncols=3,
        frameon=False,
        handletextpad=0.2,
        columnspacing=1.2,
    )
    status = page.text(0.495, 0.93, "", fontsize=11, color=INK)
    xs, ys = (np.linspace(*limits, RESOLUTION) for limits in problem.bounds)
    maps = np.array([frame.map.heights for frame in played if frame.map])
    levels = np.unique(np.quantile(maps, np.linspace(0, 1, LEVELS + 1) ** 0.35))
    levels = np.r_[levels, levels[-1] + 1] if len(levels) == 1 else levels
    for count, frame in enumerate(played, 1):
        if frame.map:
            for old in list(land.collections):
                old.remove()
            land.contourf(xs, ys, frame.map.heights, levels, colors=_SEA)
            optimum.set_data(*frame.map.summit[:, None])
        swarm.set_data(*frame.points.T)
        best.set_data(*frame.best[:, None])
        curve.set_data(times[:count], errors[:count])
        where = f", environment {frame.environment + 1}" * problem.dynamic
        status.set_text(f"{staged.result().method} on {problem.name}{where}")
        canvas.draw()  # type: ignore[no-untyped-call]
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]


def animate(
    problem: Problem,
    method: str | Method,
    out: str | os.PathLike[str],
    *,
    rng: int = 0,
    informed: bool = False,
    max_evals: int | None = None,
    frame_count: int = 120,
) -> None:
    """Write a GIF of the swarm, the landscape and the current error."""
    checked("frames", frame_count, int, 1, MAX_FRAMES)
    if len(problem.bounds) != 2:
        raise ValueError(f"an animation needs dim=2, not {len(problem.bounds)}")
    if Path(out).suffix.lower() != ".gif" or not Path(out).parent.is_dir():
        raise ValueError(f"{out} must be a .gif file in a folder that exists")
    if Path(out).exists() and COMMENT not in Path(out).read_bytes():
        raise FileExistsError(f"{out} was not drawn by animate; move it, or choose another name")
    budget = max_evals or problem.budget or STATIC_EVALUATIONS
    staged = StagedRun(problem, method, rng=rng, informed=informed, max_evals=budget)
    with matplotlib.style.context(["default", {"font.size": 9}]):
        pictures = _pictures(staged, list(frames(staged, frame_count)))
        palette = _palette()
        first, *rest = (p.quantize(palette=palette, dither=Image.Dither.NONE) for p in pictures)
    timing = {"duration": FRAME_MILLISECONDS, "loop": 0}
    with replacing(Path(out)) as gif:
        first.save(gif, "GIF", save_all=True, append_images=rest, comment=COMMENT, **timing)
