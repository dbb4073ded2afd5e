"""`driftswarm report` on a long log. Run: python benchmarks/run_report.py"""

import csv
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import hardware

ROWS, VARIABLES = 1_000_000, 5

with tempfile.TemporaryDirectory() as folder:
    log = Path(folder, "trials.csv")
    points = np.random.default_rng(0).normal(size=(ROWS, VARIABLES))
    with log.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["nfev", *(f"x{i}" for i in range(VARIABLES)), "fun", "error"])
        writer.writerows([n, *x.tolist(), float(x @ x), ""] for n, x in enumerate(points, 1))
    subprocess.run([sys.executable, "-m", "driftswarm", "report", log, "--minimize"], check=True)
    seconds = os.times().children_user + os.times().children_system
    sizes = [path.stat().st_size / 1e6 for path in (log, log.with_suffix(".html"))]
print(hardware())
print(f"{sizes[0]:.0f} MB in {seconds:.1f} s of processor time, to a page of {sizes[1]:.1f} MB")
