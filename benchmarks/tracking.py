"""The offline tracker beside published figures and our swarms. Name sections to run only those."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
from published import BEST_ENTRIES, printed_errors
from scipy.stats import gmean
from sections import run_sections
from simulated_workers import run_on_workers
from timing import hardware, print_heading, print_row, seconds_each, show

import driftswarm as ds
from driftswarm.compiler.jit import inline
from driftswarm.compiler.struct import Row, Vector
from driftswarm.methods import METHODS, method_class
from driftswarm.problems import GDBG, GMPB, DynPortal, FreePeaks, MovingPeaks
from driftswarm.problems.landscape import Landscape
from driftswarm.scoring import StagedRun

SEEDS = range(5000, 5030)  # The tracker was tuned on seeds below 1000,
COMPETITION_RUNS = range(1, 32)  # and on the benchmarks that use these, on seeds above 100.
RACE = ((3, 1.5), (6, 1.3), (12, 1.15), (20, 1.08))  # After so many runs, the ratio that stays in.
RIVALS = [name for name in METHODS if ".methods.dynamic." in method_class(name).__module__]
CONDITIONS = {
    "Periods that vary by up to 80%": {"irregularity": 0.8},
    "Drift at every evaluation": {"drift": True},
    "Noise of 1% of the height range": {"noise": 0.4},
    **{f"{dim}-D": {"dim": dim} for dim in (1, 2, 10, 20)},
}
OTHER_LANDSCAPES = {
    "Scenario 1 (bells)": MovingPeaks.scenario(1),
    "Scenario 3 (a floor)": MovingPeaks.scenario(3),
    "Hilly peaks": MovingPeaks(shape="hilly"),
    "Shift 10": MovingPeaks(shift=10.0),
}


def errors(problem, method="tracker", informed=False, seeds=SEEDS):
    """On the competition's runs, the method's seeds lie farther from the landscapes'."""
    offset = len(SEEDS) if seeds[0] in SEEDS else 7000

    def error(seed):
        run = ds.run(problem.replace(rng=seed), method, rng=seed + offset, informed=informed)
        return run.tracking_error if problem.disturbed else run.offline_error

    with ThreadPoolExecutor(2) as threads:  # Compiled runs release the GIL.
        return np.array(list(threads.map(error, seeds)))


def best_rival(problem, informed, seeds):
    """Its name and errors. Rivals race on the same landscapes, and drop out when far behind."""
    found, done = {name: np.zeros(0) for name in RIVALS}, 0
    for runs, margin in (*RACE, (len(seeds), 1.0)):
        for name in found:
            found[name] = np.append(found[name], errors(problem, name, informed, seeds[done:runs]))
        least, done = min(each.mean() for each in found.values()), runs
        found = {name: each for name, each in found.items() if each.mean() <= margin * least}
    return next(iter(found.items()))


def mean_of(samples):
    return f"{samples.mean():.3f} ± {samples.std(ddof=1) / len(samples) ** 0.5:.3f}"


def print_ratios(label, ratios):
    print(f"\n{label}: geometric mean {gmean(ratios):.3f}, greatest {max(ratios):.3f}")


def paper():
    lowest, ratios = {}, []
    for (_, peaks, period), error in printed_errors().items():
        lowest[peaks, period] = min(error, lowest.get((peaks, period), error))
    counts, periods = (sorted(set(axis)) for axis in zip(*lowest, strict=True))
    print_heading("Peaks", *(f"Period {period}" for period in periods))
    for peaks in counts:
        means = [errors(MovingPeaks(peaks=peaks, change_every=u)).mean() for u in periods]
        pairs = [(mean, lowest[peaks, u]) for mean, u in zip(means, periods, strict=True)]
        ratios += [ours / printed for ours, printed in pairs]
        print_row(peaks, *(f"{ours:.2f} ({printed:.2f})" for ours, printed in pairs))
    print_ratios("Ours over the lowest printed", ratios)


def gmpb():
    print_heading("Instance", "Best entry", "Informed", "Detecting")
    ratios = []
    for name, entry in BEST_ENTRIES.items():
        both = [errors(GMPB.instance(name), informed=informed) for informed in (True, False)]
        ratios.append([samples.mean() / entry for samples in both])
        print_row(name, entry, *map(mean_of, both))
    for label, column in zip(("Informed", "Detecting"), zip(*ratios, strict=True), strict=True):
        print_ratios(label, column)


def against_rivals(works, informed=False, seeds=SEEDS):
    print_heading("Work", "`tracker`", "Best other", "Its error", "Ratio")
    ratios = []
    for label, problem in works.items():
        ours = errors(problem, "tracker", informed, seeds)
        best, theirs = best_rival(problem, informed, seeds)
        ratios.append(ours.mean() / theirs.mean())
        print_row(label, mean_of(ours), f"`{best}`", mean_of(theirs), f"{ratios[-1]:.2f}")
    return ratios


def dynportal():
    works = {f"P{number}": DynPortal.instance(f"P{number}") for number in range(1, 13)}
    print_ratios("Ours over the best other", against_rivals(works, True, COMPETITION_RUNS))


def other_benchmarks():
    against_rivals({"Free Peaks": FreePeaks(), "GDBG": GDBG()}, True, COMPETITION_RUNS)


def conditions():
    for kind in (MovingPeaks, GMPB):
        print(f"\n{kind.name}")
        against_rivals(
            {label: kind(environments=40, **changes) for label, changes in CONDITIONS.items()}
        )


def landscapes():
    against_rivals(
        {label: each.replace(environments=40) for label, each in OTHER_LANDSCAPES.items()}
    )


def ablation():
    choices = ("automata", "random", "line", "ring")
    works = {
        f"Moving Peaks, {peaks} peaks, period {period}": MovingPeaks(
            peaks=peaks, change_every=period
        )
        for peaks, period in ((10, 500), (10, 5000), (200, 1000))
    } | {f"GMPB {name}": GMPB.instance(name) for name in ("F2", "F8", "F9")}
    print_heading("Work", *(f"`{choice}`" for choice in choices))
    for label, problem in works.items():
        print_row(label, *(mean_of(errors(problem, ds.Tracker(moves=each))) for each in choices))


def on_workers(problem, **settings):
    def run(seed):
        return run_on_workers(problem.replace(rng=seed), seed + len(SEEDS), **settings)

    with ThreadPoolExecutor(2) as threads:
        return np.array(list(threads.map(run, SEEDS))).T


def in_flight():
    schedules = {
        "2": {"workers": 2, "sigma": 1.0},
        "4": {"workers": 4, "sigma": 1.0},
        "16, in order": {"workers": 16},
        "16": {"workers": 16, "sigma": 1.0},
        "16, a tenth lost": {"workers": 16, "sigma": 1.0, "loss": 0.1},
        "64": {"workers": 64, "sigma": 1.0},
    }
    works = {
        "Moving Peaks": (MovingPeaks(), False),
        "Moving Peaks, informed": (MovingPeaks(), True),
        "Periods that vary": (MovingPeaks(irregularity=0.8, environments=40), False),
        "Drift": (MovingPeaks(drift=True, environments=40), False),
        "Noise": (MovingPeaks(noise=0.4, environments=40), False),
        "GMPB F2": (GMPB.instance("F2").replace(environments=40), False),
    }
    print_heading("Work", "One at a time", *schedules, "Repeats at 16")
    for label, (problem, informed) in works.items():
        alone = errors(problem, informed=informed)
        runs = {k: on_workers(problem, informed=informed, **each) for k, each in schedules.items()}
        ratios = [f"{found.mean() / alone.mean():.2f}" for found, _ in runs.values()]
        print_row(label, mean_of(alone), *ratios, f"{runs['16'][1].mean():.1%}")


class Replay(Landscape):
    """Gives recorded values, so that a run with the same seed costs only the method's own work."""

    values: Vector

    @inline
    def value(self, x: Row) -> float:
        return self.values[self.evaluations]


def replaying(problem):
    optimizer, values = ds.Optimizer(problem.bounds, maximize=True, rng=0), []
    while not problem.done:
        points = optimizer.ask()
        values += [problem(point) for point in points]
        optimizer.tell(points, values[-len(points) :])

    class Replayed(type(problem)):
        def build(self, generator, fields):
            return Replay(**fields, values=np.array(values))

    trials = [StagedRun(Replayed(**problem.parameters()), rng=0) for _ in range(6)]
    return lambda: trials.pop().play() or problem.budget


def cost():
    print(hardware())
    print_heading("Work", "Own time for an evaluation")
    works = {f"Moving Peaks, {peaks} peaks": MovingPeaks(peaks=peaks, rng=0) for peaks in (10, 200)}
    works |= {f"GMPB {name}": GMPB.instance(name, rng=0) for name in ("F2", "F5")}
    for label, problem in works.items():
        print_row(label, show(*seconds_each(replaying(problem))))
    trial = StagedRun(MovingPeaks(environments=20_000, rng=0), rng=0)
    for evaluations in (10**6, 10**8):
        trial.play(evaluations)
        resident = psutil.Process().memory_info().rss / 1e6
        print(f"After {evaluations:.0e} evaluations: {resident:.1f} MB resident")


if __name__ == "__main__":
    run_sections(
        paper, gmpb, dynportal, other_benchmarks, conditions, landscapes, ablation, in_flight, cost
    )
