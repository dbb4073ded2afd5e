"""The two papers' equations in plain NumPy, to step beside a method."""

import numpy as np
from stepping import started_state, tell, waiting

from driftswarm.compiler.lanes import WIDTH
from driftswarm.engine.random import Random

DIM = WIDTH  # One block, so that a plain reference can draw the same random numbers.


def started(method, dim=DIM, **options):
    return started_state(method, dim, **options)


def answer(state, values=None):
    """Tell the waiting batch these values, or the bowl's."""
    tell(state, bowl(waiting(state)) if values is None else values)


def bowl(points):
    return np.sum((points - 0.9) ** 2, axis=-1)


def twin(rng):
    copy = Random.seeded(0, len(rng.pool) // 4)
    copy.restore(rng.export())
    return copy


def flown(x, v, limit):
    v = np.clip(v, -limit, limit)
    return np.clip(x + v, 0, 1), np.where((x + v < 0) | (x + v > 1), 0, v)


def reinforced(p, action, success, a, b):
    """DPSOLA's eqs. 6 and 7."""
    chosen = np.arange(len(p)) == action
    if success:
        return np.where(chosen, p + a * (1 - p), (1 - a) * p)
    return np.where(chosen, (1 - b) * p, b / (len(p) - 1) + (1 - b) * p)


def roulette(p, rng):
    return np.searchsorted(np.cumsum(p), rng.uniform())


class PlainSwarm:
    """A copy of a swarm that has just been scattered, to be stepped in NumPy."""

    def __init__(self, state):
        particles = state.particles
        self.rng, self.x, self.v = (
            twin(state.rng),
            waiting(state),
            particles.velocities.copy(),
        )
        self.f, self.limit = bowl(self.x), particles.speed_limit
        self.p, self.best = self.x.copy(), self.f.copy()

    def g(self):
        return self.p[self.best.argmin()]

    def draws(self):
        count = 2 * self.x.shape[1]
        first = self.rng.reserve(count)
        return np.reshape([self.rng.scaled(first + k, 1.0)[0] for k in range(count)], (2, -1))

    def pulls(self, i):
        r1, r2 = self.draws()
        return r1 * (self.p[i] - self.x[i]), r2 * (self.g() - self.x[i])

    def fly(self, i, v):
        self.x[i], self.v[i] = flown(self.x[i], v, self.limit)

    def evaluate(self, i):
        improved, self.f[i] = bowl(self.x[i]) < self.f[i], bowl(self.x[i])
        if self.f[i] < self.best[i]:
            self.p[i], self.best[i] = self.x[i], self.f[i]
        return improved
