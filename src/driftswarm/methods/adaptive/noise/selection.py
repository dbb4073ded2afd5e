"""Ranking and selection: which option leads, and which to try next."""

import math

import numpy as np

from driftswarm.compiler.jit import inline
from driftswarm.compiler.struct import Vector
from driftswarm.engine.random import Random
from driftswarm.parts.algebra import TINY


def standings(means: Vector, errors: Vector) -> tuple[int, Vector]:
    """The leader, judged cautiously, and how many standard errors each other is behind it."""
    with np.errstate(over="ignore"):
        leader = int(np.argmin(means + errors))
        lags = np.maximum(means - means[leader], 0.0) / (np.hypot(errors, errors[leader]) + TINY)
    lags[leader] = math.inf
    return leader, np.minimum(lags, 1e100)


def cumulative_chances(weights: Vector, leader: int, share: float) -> Vector:
    """The others divide this share among them."""
    chances = weights * (share / (weights.sum() + TINY))
    chances[leader] = 1.0 - chances.sum()
    return np.cumsum(chances)


@inline
def roulette(cumulative: Vector, rng: Random) -> int:
    place, chance = 0, rng.uniform()
    for k in range(len(cumulative) - 1):
        place += cumulative[k] < chance
    return place
