"""Our errors beside the published ones. Name methods to run only those."""

import functools
import sys

import numpy as np
from published import COMPETITION, EDOLAB_GMPB, EDOLAB_MOVING_PEAKS, INSTANCES, printed_errors
from timing import print_heading, print_row

import driftswarm as ds
from driftswarm.problems import GMPB, MovingPeaks

RUNS = 30
FIRST_SEED = 1000
SETTINGS = [(10, 1000), (50, 1000), (10, 5000), (50, 5000)]  # Peaks, and the period.
BASELINES = {name: name for name in ("mqso", "amqso", "fmso", "cellular", "mpso", "hmso", "rpso")}
BASELINES["cellular, 100 particles"] = ds.CellularPSO(particles=100)
RIVALS = ("amp-de", "ftmpso", "acfpso", "cpso", "spmp")
BEFORE_CHANGE = "best_error_before_change"


@functools.cache
def runs(problem, method, informed):
    seeds = range(FIRST_SEED, FIRST_SEED + RUNS)
    return [ds.run(problem.replace(rng=s), method, rng=s + RUNS, informed=informed) for s in seeds]


def cell(problem, method, published, band, informed=False, indicator="offline_error"):
    """The mean and its standard error, then the published figure. Bold is outside the band."""
    errors = [getattr(run, indicator) for run in runs(problem, method, informed)]
    ours = f"{np.mean(errors):.2f} ± {np.std(errors, ddof=1) / RUNS**0.5:.2f}"
    if published is None:
        return ours
    gap = np.mean(errors) / published - 1
    return f"{ours} ({published:.2f}, " + (
        f"**{gap:+.0%}**)" if abs(gap) > band else f"{gap:+.0%})"
    )


def moving_peaks(wanted):
    printed = printed_errors()
    columns = [f"{peaks} peaks, period {period}" for peaks, period in SETTINGS]
    print_heading("Detecting", *columns, "Informed: 10 peaks, period 5000")
    for label, method in BASELINES.items():
        name = label.split(",")[0]
        if name in wanted:
            cells = [
                cell(MovingPeaks(peaks=n, change_every=u), method, printed.get((name, n, u)), 0.35)
                for n, u in SETTINGS
            ]
            informed = cell(MovingPeaks(peaks=10, change_every=5000), method, None, 0, True)
            print_row(label, *cells, informed)


def gmpb(wanted):
    print_heading("Informed", *INSTANCES, "Detecting: F2")
    for name, means in COMPETITION.items():
        if name in wanted:
            cells = [
                cell(GMPB.instance(instance), name, published, 0.2, informed=True)
                for instance, published in zip(INSTANCES, means, strict=True)
            ]
            print_row(name, *cells, cell(GMPB.instance("F2"), name, None, 0))


def edolab(wanted):
    peaks = MovingPeaks(initial_height=None)  # EDOLAB's first heights are uniform.
    columns = ("Moving Peaks: offline error", "Moving Peaks", *INSTANCES)
    print_heading("Informed", *columns, "Detecting, Moving Peaks: offline error")
    problems = [peaks, *map(GMPB.instance, INSTANCES)]
    for name in RIVALS:
        if name in wanted:
            offline, before = EDOLAB_MOVING_PEAKS.get(name, (None, None))
            figures = [before, *EDOLAB_GMPB.get(name, [None] * len(INSTANCES))]
            cells = [
                cell(problem, name, figure, 0.35, True, BEFORE_CHANGE)
                for problem, figure in zip(problems, figures, strict=True)
            ]
            first = cell(peaks, name, offline, 0.35, informed=True)
            print_row(name, first, *cells, cell(peaks, name, None, 0))


if __name__ == "__main__":
    for table in (moving_peaks, gmpb, edolab):
        table(sys.argv[1:] or [*BASELINES, *COMPETITION, *RIVALS])
