"""Each paper's method beside its printed figure, our mending of it, and our default.

python examples/demo.py [FOLDER]
"""

import csv
import statistics
import sys
from pathlib import Path

import driftswarm as ds
from driftswarm.study.papers import dpsola, paper_named

ROLES = ("as the paper describes it", "mended", "our default")


def compare(title, problem, methods, indicator, printed, runs, out, **settings):
    """`settings` are the paper's, for the first method."""
    study = {"title": title, "runs": runs, "problems": [problem]}
    entries = [{"name": name, "label": name} for name in methods]
    ds.study.run(study | {"methods": [entries[0] | settings, *entries[1:]]}, out)
    with (out / "runs.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    print(f"\n{title}: the mean of {runs} runs, and lower is better")
    print(f"  {methods[0] + ', as printed':42}{printed:10.3g}")
    for name, role in zip(methods, ROLES, strict=True):
        mean = statistics.mean(float(row[indicator]) for row in rows if row["method"] == name)
        print(f"  {f'{name}, {role}':42}{mean:10.3g}")
    print(f"  Open {(out / 'report.html').resolve().as_uri()}", flush=True)


def printed(paper, column, **cell):
    rows = paper_named(paper).printed_rows
    return next(float(row[column]) for row in rows if cell.items() <= row.items())


def main(folder="demo"):
    compare(
        "Offline error on 10 moving peaks",
        {"name": "moving-peaks", "peaks": 10, "change_every": 5000},
        ("ladabpso", "ladabpso-plus", "tracker"),
        "offline_error",
        printed("ladabpso", "offline_error", method="ladabpso", peaks="10", change_every="5000"),
        runs=10,
        out=Path(folder, "moving"),
    )
    setting = {"inertia": str(dpsola.BEST_INERTIA), "a_b": str(dpsola.BEST_WEIGHT)}
    compare(
        "Best value on Rosenbrock's valley in 25 variables",
        {"name": "rosenbrock", "max_evals": dpsola.EVALUATIONS},
        ("dpsola", "dpsola-plus", "adaptive"),
        "fun",
        printed("dpsola", "mean_best", function="rosenbrock", scheme="rp", **setting),
        runs=6,
        out=Path(folder, "static"),
        **dict(zip(("topology", "neighbours"), dpsola.FUNCTIONS["rosenbrock"].rp, strict=True)),
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
