"""The online tracker on simulated plants. Name sections to run only those."""

import collections
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import psutil
from scipy.stats import gmean
from sections import run_sections
from timing import hardware, print_heading, print_row, seconds_each, show

import driftswarm as ds
from driftswarm.problems.plants import PLANTS
from driftswarm.scoring import StagedRun

ROOT = Path(__file__).parents[1]
SEEDS = range(5000, 5020)  # The tracker was tuned on seeds below 2000,
UNSEEN = ("solar-string", "rf-match", "fermenter", "nmr-shim", "beamline")  # and not on these.
ONLINE = ds.Tracker(online=True)
DAYS = [  # The day of the year, and the shadow's depth, width and passes.
    (171, 0.7, 1.3, 2),
    (15, 0.8, 0.9, 1),
    (110, 0.6, 2.6, 1),
    (230, 0.85, 1.7, 4),
    (290, 0.4, 3.1, 3),
    (140, 0.75, 2.0, 3),  # No constant was fitted on these two.
    (260, 0.55, 1.1, 5),
]


def size(plant):
    return abs(plant.optima).mean()


def regrets(plant, method=ONLINE):
    """Of each trial, as a percentage of the optimum."""
    return ds.run(plant, method, rng=plant.rng, audits=0, trace=True).trace * 100 / size(plant)


def runs(kind, method=ONLINE, seeds=SEEDS, **settings):
    return np.array([regrets(kind(rng=seed, **settings), method) for seed in seeds])


def tuned(kind, rival, **settings):
    grid = [rival(dither=d, gain=g) for d in (0.003, 0.01, 0.03, 0.08) for g in (0.1, 0.4)]
    best = min(grid, key=lambda method: runs(kind, method, range(100, 104), **settings).mean())
    return runs(kind, best, **settings)


def print_ratios(label, ratios):
    worst = max(ratios, key=ratios.get)
    print_row(label, f"{gmean(list(ratios.values())):.2f}", f"{ratios[worst]:.2f} (`{worst}`)")


def rivals():
    print_heading("Plant", "Tracker", "`extremum-seeking`", "`spsa`", "Ratio", "Worst trial")
    ratios, worsts = {}, {}
    for name, kind in PLANTS.items():
        ours, seeking, spsa = runs(kind), tuned(kind, ds.ExtremumSeeking), tuned(kind, ds.SPSA)
        ratios[name] = ours.mean() / min(seeking.mean(), spsa.mean())
        worsts[name] = np.median(ours.max(axis=1)) / np.median(seeking.max(axis=1))
        figures = (ours.mean(), seeking.mean(), spsa.mean(), ratios[name], worsts[name])
        print_row(f"`{name}`" + " *" * (name in UNSEEN), *(f"{each:.2f}" for each in figures))
    print_heading("Ratios", "Geometric mean", "Greatest")
    print_ratios("All", ratios)
    print_ratios("Not tuned on", {name: ratios[name] for name in UNSEEN})
    print_ratios("Worst trial", worsts)


def faults():
    """From 100 to 200 ticks after the fault, beside the same ticks without it."""
    cases = {
        "20 missing readings": ("missing", 20, 0.0),
        "200 missing readings": ("missing", 200, 0.0),
        "200 readings of 0": ("stuck", 200, 0.0),
        "One reading of -9999": ("stuck", 1, -9999.0),
        "A sensor frozen for 200 ticks": ("frozen", 200, 0.0),
        "A sensor rescaled by 1000 for good": ("rescaled", 100_000, 1000.0),
    }
    plain = {name: runs(kind) for name, kind in PLANTS.items()}
    print_heading("Fault", "Geometric mean", "Greatest")
    for label, (fault, ticks, value) in cases.items():
        settings = {"fault": fault, "fault_start": 300, "fault_ticks": ticks, "fault_value": value}
        after = np.arange(100, 200) + 300 + (0 if fault == "rescaled" else ticks)
        faulty = {name: runs(kind, **settings)[:, after].mean() for name, kind in PLANTS.items()}
        print_ratios(label, {name: faulty[name] / plain[name][:, after].mean() for name in PLANTS})


def over_rivals(settings_for):
    """Each plant's regret over the better rival's, which is tuned for the same settings."""
    ratios = {}
    for name, kind in PLANTS.items():
        settings = settings_for(kind)
        best = min(tuned(kind, rival, **settings).mean() for rival in (ds.ExtremumSeeking, ds.SPSA))
        ratios[name] = runs(kind, **settings).mean() / best
    return ratios


def coarse():
    print_heading("Readings rounded to", "Geometric mean", "Greatest")
    for share in (0.01, 0.05):
        ratios = over_rivals(lambda kind, share=share: {"resolution": share * size(kind(rng=0))})
        print_ratios(f"{share:.0%} of the optimum", ratios)


def play(plant, method=ONLINE, late=0, read=None):
    """Yield the optimizer and its trial, before each tick is played."""
    optimizer = ds.Optimizer(plant.space, method, x0=plant.x0, maximize=plant.maximize, rng=0)
    waiting = collections.deque()
    while not plant.done:
        points = optimizer.ask(1)
        yield optimizer, points[0]
        waiting.append((points, [(read or plant)(points[0])]))
        if len(waiting) > late:
            optimizer.tell(*waiting.popleft())


def late():
    def regret(kind, late, max_step):
        plants = [kind(rng=seed) for seed in SEEDS[:10]]
        for plant in plants:
            collections.deque(play(plant, ONLINE.replace(max_step=max_step), late), 0)
        return np.mean([plant.mean_trial_error for plant in plants])

    kinds = {name: kind for name, kind in PLANTS.items() if name != "database"}  # Too coarse.
    plain = {name: regret(kind, 0, None) for name, kind in kinds.items()}
    print_heading("Ticks late, `max_step`", "Geometric mean", "Greatest")
    for case in [(0, 0.05), (3, None), (3, 0.05), (10, None), (10, 0.05)]:
        ratios = {name: regret(kind, *case) / plain[name] for name, kind in kinds.items()}
        print_ratios(", ".join(map(str, case)), ratios)


def sluggish():
    """Dead time over the same plant's regret without it, and lag over the better rival's."""
    plain = {name: runs(kind).mean() for name, kind in PLANTS.items()}
    print_heading("Dead time that is not told", "Geometric mean", "Greatest")
    for delay in (1, 3, 10, 20):
        ratios = {
            name: runs(kind, delay=delay).mean() / plain[name] for name, kind in PLANTS.items()
        }
        print_ratios(delay, ratios)
    print_heading("The sensor's time constant", "Geometric mean", "Greatest")
    for lag in (3.0, 8.0):
        print_ratios(f"{lag:g}", over_rivals(lambda kind, lag=lag: {"lag": lag}))


def constraints():
    print_heading("The dryer's limits are", "Regret", "Trials past a limit")
    for label, is_told in (("Fined in the reading", False), ("Told as constraints", True)):
        errors, past = [], []
        for seed in SEEDS:
            plant = PLANTS["dryer"](rng=seed, fined=not is_told)

            def read(x, plant=plant, is_told=is_told):
                value, limits = plant.measure(x)
                return ds.Outcome(value, constraints=limits) if is_told else value

            past += [max(plant.true_constraints(x)) > 0 for _, x in play(plant, read=read)]
            errors.append(plant.mean_trial_error / size(plant))
        print_row(label, f"{np.mean(errors):.1%}", f"{np.mean(past):.1%}")


def automaton():
    """Regret with its choice overruled, over that with the automaton."""

    def regret(kind, choice):
        total = 0.0
        for seed in SEEDS:
            run = StagedRun(kind(rng=seed), ONLINE, rng=seed, audits=0)
            automaton = run.search.state.steering.setbacks.automaton
            if choice is not None:
                automaton.probabilities[0], automaton.penalty_rate = choice, 0.0
            run.play()
            total += run.result().mean_trial_error
        return total

    print_heading("After a setback", "Geometric mean", "Greatest")
    for label, choice in (("Always widen", (1, 0)), ("Never widen", (0, 1))):
        print_ratios(label, {n: regret(k, choice) / regret(k, None) for n, k in PLANTS.items()})


def solar():
    example = runpy.run_path(ROOT / "examples" / "solar_tracking.py")
    harvest, track, climb = (example[name] for name in ("harvest", "track", "climb"))
    print_heading("Day, depth, width, passes", "Tracker", "Hill climbing")
    for day in DAYS:
        curves = example["power_curves"](*day)
        ours = np.mean([harvest(curves, track(curves, seed)) for seed in SEEDS])
        theirs = harvest(curves, climb(curves))
        print_row(", ".join(map(str, day)), f"{1 - ours:.1%}", f"{1 - theirs:.1%}")


def cost():
    print(hardware())
    print_heading("Variables", "A trial, with a sphere's evaluation")
    for dim in (2, 6, 12, 30, 100, 300):
        sphere, trials = ds.problems.Sphere(dim, moved=True, rng=0), 100 + 1_000_000 // dim**2

        def job(sphere=sphere, trials=trials):
            return ds.run(sphere, ONLINE.replace(explore=False), max_evals=trials, rng=0).nfev

        print_row(dim, show(*seconds_each(job)))
    run = StagedRun(ds.problems.MovingPeaks(environments=1000, rng=0), ONLINE, rng=0)
    for trials in (10**4, 3 * 10**6):
        run.play(trials)
        print(f"After {trials:,} trials: {psutil.Process().memory_info().rss / 1e6:.1f} MB")


def picture():
    """Write docs/outage.png."""
    plant = PLANTS["engine"](fault="stuck", fault_start=600, fault_ticks=200, rng=SEEDS[0])
    readings = []

    def read(x):
        readings.append(plant(x))
        return readings[-1]

    seen = [(x, optimizer.status.state) for optimizer, x in play(plant, read=read)]
    trials, states = (np.array(column) for column in zip(*seen, strict=True))
    figure, panels = plt.subplots(3, figsize=(9, 6), sharex=True, layout="constrained")
    panels[0].plot(readings, ".", markersize=2, label="Reading")
    panels[0].plot(plant.optima, "k", linewidth=1, label="Best possible")
    panels[0].set_ylabel("Torque (N m)")
    for i, (panel, name) in enumerate(zip(panels[1:], plant.variables, strict=False)):
        panel.plot(trials[:, i], ".", markersize=2, label="Trial")
        panel.plot(plant.solutions[:, i], "k", linewidth=1, label="Optimum")
        panel.set_ylabel(name.replace("_", " ").capitalize())
    for panel in panels:
        shade = {"transform": panel.get_xaxis_transform(), "color": "orange", "alpha": 0.2}
        panel.fill_between(range(len(states)), 0, 1, states == "holding", label="Holding", **shade)
    for panel in panels[:2]:
        panel.legend(markerscale=4)
    panels[-1].set_xlabel("Tick")
    figure.savefig(ROOT / "docs" / "outage.png", dpi=100)


if __name__ == "__main__":
    run_sections(
        rivals, faults, coarse, late, sluggish, constraints, automaton, solar, cost, picture
    )
