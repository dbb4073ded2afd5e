"""Plants whose optimum is known at every moment, and a loop to play the trackers."""

import collections

import numpy as np

import driftswarm as ds

SQUARE = [(-5.0, 5.0)] * 2
NOISE = np.random.default_rng(0).normal(size=(6000, 3))


def online(bounds=SQUARE, x0=(1.0, 0.0), rng=0, **options):
    return ds.Optimizer(bounds, ds.Tracker(online=True, **options), maximize=True, x0=x0, rng=rng)


def play(optimizer, measure, ticks, late=0, start=0):
    """One trial a tick. Returns the trials."""
    trials, waiting = [], collections.deque()
    for tick in range(start, start + ticks):
        points = optimizer.ask(1)
        waiting.append((points, [measure(points[0], tick)]))
        if len(waiting) > late:
            optimizer.tell(*waiting.popleft())
        trials.append(points[0])
    return trials if isinstance(trials[0], dict) else np.array(trials)


def circling(tick):
    return 1.5 * np.array([np.cos(tick / 1000), np.sin(tick / 1000)]).T


def bell(x, tick):
    return np.exp(-0.5 * ((x - circling(tick)) ** 2).sum(axis=-1))


def noisy_bell(x, tick):
    return bell(x, tick) + 0.01 * NOISE[tick, 0]


def regret(trials, start=0):
    return 1.0 - bell(trials, start + np.arange(len(trials)))


def two_hills(x, heights):
    return max(heights[0] - np.linalg.norm(x - 3.0), heights[1] - np.linalg.norm(x + 3.0))
