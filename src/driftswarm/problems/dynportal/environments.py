"""DynPORTAL's parameters, drawn for a whole run ahead.

The competition's landscapes come from NumPy's generator, which kernels cannot hold. The order and
the shape of every draw here are the competition's, so that a seed gives the same landscapes.
"""

import math
from itertools import combinations

import numpy as np

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.problems.dynamic import DynamicProblem

PERIODIC, WAVELET, INTERFERENCE, SHELLS = range(4)  # The maps that may follow the log-sine map.
MAX_EXTRAS = 3
MUTATION_CHANCE = 0.1
TURN_SEVERITY = math.pi / 8

# The range and the step of each of the maps' parameters, in the order of their draws.
MAP_WALKS = {
    "P.mu": (0.1, 0.7, 0.03),
    "P.gamma": (0.002, 0.2, 0.01),
    "P.w": (0.05, 1.0, 0.05),
    "L.mu": (0.1, 1.0, 0.0225),
    "L.w1": (5.0, 50.0, 2.25),
    "L.w2": (5.0, 50.0, 2.25),
    "W.mu": (10.0, 50.0, 2.0),
    "W.w": (0.3, 1.0, 0.035),
    "W.eta": (10.0, 24.0, 0.7),
    "I.mu": (10.0, 20.0, 0.5),
    "I.w": (0.1, 0.7, 0.03),
    "S.mu": (0.1, 0.5, 0.08),
    "S.b": (0.4, 0.7, 0.015),
    "S.q": (0.4, 1.2, 0.04),
    "S.w": (0.1, 10.0, 0.5),
}
EXPONENT_WALK = (0.2, 1.2, 0.1)

# A sided parameter has a value for each sign of each coordinate, and a single one for the peak.
SINGLE = ("h", "P0", "W.eta", "S.mu", "S.b", "S.q", "S.w")
SIDED = ("kappa", "p", *(name for name in MAP_WALKS if name not in SINGLE))


def mirrored(values: Vector, low: float, high: float) -> Vector:
    span = high - low
    outside = (values < low) | (values > high)
    values[outside] = high - abs((values[outside] - low) % (2 * span) - span) if span else low
    return values


def turn(rows: Matrix, i: int, j: int, angle: float) -> None:
    """Multiply by the Givens rotation G(i, j, angle), from the left."""
    cosine, sine = math.cos(angle), math.sin(angle)
    rows[i], rows[j] = cosine * rows[i] - sine * rows[j], sine * rows[i] + cosine * rows[j]


class Environments:
    """Each array is indexed by environment, then by peak. At first only the start is drawn."""

    def __init__(self, problem: DynamicProblem, kappa_walk: tuple[float, float, float]) -> None:
        rng = np.random.default_rng(problem.rng)
        self.problem, self.rng = problem, rng
        self.walks = MAP_WALKS | {
            "h": (*problem.heights, problem.height_severity),
            "kappa": kappa_walk,
            "p": EXPONENT_WALK,
            "P0": EXPONENT_WALK,
        }
        # Drift moves only centres and heights, which the landscape does itself.
        count, peaks, dim = 1 if problem.drift else problem.environments, problem.peaks, problem.dim
        self.centres = np.zeros((count, peaks, dim))
        self.rotations = np.zeros((count, peaks, dim, dim))  # Transposed: a row holds a column.
        self.sided = np.zeros((count, peaks, len(SIDED), 2, dim))  # The side for >= 0 is first.
        self.single = np.zeros((count, peaks, len(SINGLE)))
        self.extras = np.full((count, peaks, MAX_EXTRAS), -1)

        self.place_peaks()
        self.draw("kappa", "P0", "p")
        self.is_form_b = rng.integers(2, size=peaks).astype(bool)
        rng.random(2 * peaks)  # The competition draws these and does not use them.
        for columns in self.rotations[0]:
            columns[:] = np.eye(dim)
            for i, j in combinations(range(dim), 2):
                turn(columns, i, j, -rng.uniform(-math.pi, math.pi))
        self.chains = [[int(rng.integers(4)) for _ in range(rng.integers(4))] for _ in range(peaks)]
        self.store_chains(0)
        self.draw(*MAP_WALKS)

    def values(self, name: str) -> Matrix:
        """A view of a parameter, in which each environment's values have the shape of its draw."""
        if name in SINGLE:
            return self.single[:, :, SINGLE.index(name)]
        return self.sided[:, :, SIDED.index(name)].swapaxes(1, 2)

    def draw(self, *names: str) -> None:
        for name in names:
            first = self.values(name)[0]
            first[:] = self.rng.uniform(*self.walks[name][:2], first.shape)

    def place_peaks(self) -> None:
        self.centres[0] = self.rng.uniform(*self.problem.box, self.centres[0].shape)
        self.draw("h")

    def step(self, now: int, *names: str) -> None:
        for name in names:
            values, (low, high, severity) = self.values(name), self.walks[name]
            moved = values[now - 1] + severity * self.rng.standard_normal(values.shape[1:])
            values[now] = mirrored(moved, low, high)

    def draw_changes(self) -> None:
        rng, problem = self.rng, self.problem
        rng.random(problem.peaks)  # Also unused.
        for now in range(1, len(self.centres)):
            moves = rng.standard_normal(self.centres[0].shape)
            moves *= problem.shift / np.linalg.norm(moves, axis=1, keepdims=True)
            self.centres[now] = mirrored(self.centres[now - 1] + moves, *problem.box)
            self.step(now, "h", "kappa", "p", "P0")
            self.rotations[now] = self.rotations[now - 1]
            for columns in self.rotations[now] if problem.dim > 1 else ():
                i, j = rng.choice(problem.dim, 2, replace=False)
                turn(columns.T, i, j, TURN_SEVERITY * rng.standard_normal())
            for chain in self.chains:
                self.mutate(chain)
            self.store_chains(now)
            self.step(now, *MAP_WALKS)

    def mutate(self, chain: list[int]) -> None:
        rng = self.rng
        if rng.random() < MUTATION_CHANCE and chain:
            del chain[rng.integers(len(chain))]
        if rng.random() < MUTATION_CHANCE and len(chain) < MAX_EXTRAS:
            chain.append(int(rng.integers(4)))
        if rng.random() < MUTATION_CHANCE and chain:
            kind = int(rng.integers(4))
            chain[rng.integers(len(chain))] = kind
        if rng.random() < MUTATION_CHANCE and len(chain) > 1:
            rng.shuffle(chain)

    def store_chains(self, now: int) -> None:
        self.extras[now] = [chain + [-1] * (MAX_EXTRAS - len(chain)) for chain in self.chains]
