"""The optimisers that `adaptive` is compared with. They are slow, so their results are stored."""

import contextlib
import json
import math
import tempfile
import warnings
from pathlib import Path

import numpy as np

STORE = Path(tempfile.gettempdir()) / "driftswarm-rivals"  # Delete it to run them again.


class SpentError(Exception):
    pass


class Watched:
    """The objective over the unit cube. It ends a run at the budget or the target."""

    def __init__(self, function, bounds, budget, target):
        self.function, self.budget, self.target = function, budget, target
        self.low, self.high = np.array(bounds, float).T
        self.nfev, self.best, self.improvements = 0, math.inf, []

    def __call__(self, unit):
        value = float(self.function(self.low + unit * (self.high - self.low)))
        self.nfev += 1
        if value < self.best:
            self.best = value
            self.improvements.append((self.nfev, value))
        if self.nfev == self.budget or value <= self.target:
            raise SpentError
        return value if value < 1e100 else 1e100


def pycma(objective, rng):
    """BIPOP active CMA-ES, started as in its BBOB papers: in the middle 80%, with sigma 20%."""
    import cma

    options = {"bounds": [0, 1], "verbose": -9, "seed": int(rng.integers(1, 2**31))}
    options |= {"tolx": 1e-14, "tolfun": 1e-11}  # The cube is smaller than most boxes.
    dim = len(objective.low)
    cma.fmin2(objective, lambda: rng.uniform(0.1, 0.9, dim), 0.2, options, restarts=9, bipop=True)


def scipy_de(objective, rng):
    """SciPy's defaults, with their final polish. It is started again until the budget is spent."""
    from scipy.optimize import differential_evolution

    differential_evolution(objective, [(0, 1)] * len(objective.low), rng=rng)


def slsqp(objective, rng):
    """SciPy's, from the centre, and then from anywhere in the middle 80%."""
    from scipy.optimize import minimize

    dim = len(objective.low)
    start = rng.uniform(0.1, 0.9, dim) if objective.nfev else np.full(dim, 0.5)
    span = objective.high - objective.low  # It does better in the problem's own units.
    options = {"bounds": [(0, each) for each in span], "options": {"ftol": 1e-11, "maxiter": 1000}}
    minimize(lambda x: objective(x / span), start * span, method="SLSQP", **options)


def improvements(rival, key, function, bounds, budget, target, seed):
    """The evaluations at which a rival's best value fell, each with that value."""
    path = STORE / f"{rival.__name__} {key} {budget} {seed}.json"
    if not path.exists():
        objective, rng = Watched(function, bounds, budget, target), np.random.default_rng(seed)
        with contextlib.suppress(SpentError), warnings.catch_warnings(action="ignore"):
            while True:
                rival(objective, rng)
        STORE.mkdir(exist_ok=True)
        path.write_text(json.dumps(objective.improvements))
    return json.loads(path.read_text())


def best_within(found, budget):
    return min((value for nfev, value in found if nfev <= budget), default=math.inf)
