"""SPMP's log, cells and basins against plain versions."""

import collections
import itertools
import math

import numpy as np
import pytest
from stepping import started_state

from driftswarm.engine.method import Batch
from driftswarm.methods.dynamic.spmp.log import Log


def plain_cells(count, low, high, depth=0):
    if count == 1:
        return [(low, high)]
    is_cut = np.arange(len(low)) == depth % len(low)
    cut = low + (high - low) * (count // 2) / count
    lower = plain_cells(count // 2, low, np.where(is_cut, cut, high), depth + 1)
    return lower + plain_cells(count - count // 2, np.where(is_cut, cut, low), high, depth + 1)


def share_a_face(a, b):
    shared = np.minimum(a[1], b[1]) - np.maximum(a[0], b[0])
    return shared.min() > -1e-12 and np.sum(shared < 1e-12) == 1


def plain_map(points, scores, count, bests):
    """Each remaining basin's core volume and confidence by its height, and the trust."""
    boxes = plain_cells(count, np.zeros(points.shape[1]), np.ones(points.shape[1]))
    lows, highs = np.transpose(boxes, (1, 0, 2))
    held = collections.defaultdict(list)

    def cell_of(point):
        return np.argmax(((lows <= point) & (point < highs)).all(axis=1))

    for point, score in zip(points, scores, strict=True):
        held[cell_of(point)].append(score)
    f = {cell: np.mean(sorted(each)[-3:]) for cell, each in held.items()}
    faces = [(a, b) for a, b in itertools.permutations(f, 2) if share_a_face(boxes[a], boxes[b])]
    tops = {}
    for cell in sorted(f, key=f.get, reverse=True):
        best = max([cell, *(b for a, b in faces if a == cell)], key=f.get)
        tops[cell] = tops.get(best, cell)
    parts = collections.Counter(set(tops.values()))

    def way_up(top):
        up = [(a, b) for a, b in faces if tops[a] == top and f[tops[b]] > f[top]]
        score, _, heir = max(
            ((min(f[a], f[b]), f[b], tops[b]) for a, b in up), default=(-math.inf, 0, 0)
        )
        return f[top] - score, heir

    def cells(top):
        return [cell for cell in f if tops[cell] == top]

    def n(top):
        return sum(len(held[cell]) for cell in cells(top))

    finite = np.array([p for top in parts if (p := way_up(top)[0]) < math.inf])
    tau = np.std([*f.values()])
    if len(finite):
        tau = np.median(finite) + np.median(abs(finite - np.median(finite)))
    usual = np.median([len(each) for each in held.values()])
    while minor := [t for t in parts if way_up(t)[0] <= tau * (2 if n(t) < usual else 1)]:
        top = min(minor, key=f.get)
        heir = way_up(top)[1]
        tops |= dict.fromkeys(cells(top), heir)
        parts[heir] += parts.pop(top)

    volume, confidence = {}, {}
    for top, k in parts.items():
        p, own = way_up(top)[0], np.array([f[cell] for cell in cells(top)])
        depth, prominent = (own.std(), 1) if p == math.inf else (p / 2, p / (p + tau))
        volume[top] = np.sum(own >= f[top] - max(depth, tau)) / count
        confidence[top] = 0.5 * n(top) / (n(top) + usual) + 0.35 * prominent
        confidence[top] += 0.15 * len(own) / (len(own) + k + 3)
    occupied = {tops[cell] for cell in map(cell_of, bests) if cell in tops}
    vacant = [top for top in parts if top not in occupied]
    bar = sum(confidence[top] * n(top) for top in vacant) / max(sum(map(n, vacant)), 1)
    kept = [top for top in parts if top in occupied or confidence[top] >= bar - 1e-12]

    sizes = np.array([len(each) for each in held.values()])
    e = sizes.mean() / (sizes.mean() + math.sqrt(sizes.max() + 1))
    o = np.mean([confidence[top] for top in kept]) * math.sqrt(len(occupied) / len(kept))
    o *= min(1, len(kept) / len(bests))
    z = 0.3 * math.sqrt(len(f) / count) + 0.15 * sum(map(volume.get, kept)) + 0.35 * o + 0.2 * e
    return sorted((f[top], volume[top], confidence[top]) for top in kept), z * math.sqrt(o)


def mapped(points, scores, count, bests):
    state = started_state("spmp", points.shape[1])
    log, swarms = state.log, state.swarms
    log.points[: len(points)], log.scores[: len(points)], log.stop = points, scores, len(points)
    swarms.count = 0
    for best in bests:
        state.particles.bests[swarms.end()] = best
        swarms.rebuild_best(swarms.add(1))
    state.draw_map(count)
    return state


@pytest.mark.parametrize(
    ("dim", "count", "logged"), [(1, 37, 60), (2, 1, 5), (2, 75, 400), (3, 90, 120), (9, 333, 70)]
)
@pytest.mark.parametrize("seed", range(3))
def test_the_map_is_the_plain_one(dim, count, logged, seed):
    points = np.random.default_rng(seed).random((logged, dim))
    scores = np.sin(14 * points).sum(axis=1) + points[:, 0]
    basins = mapped(points, scores, count, points[:3]).basins
    tops = np.unique(basins.tops[: basins.cells.count].clip(0))
    tops = tops[basins.tops[tops] == tops]
    found = zip(
        basins.cells.scores[tops], basins.volumes[tops], basins.confidences[tops], strict=True
    )
    expected, trust = plain_map(points, scores, count, points[:3])
    np.testing.assert_allclose(sorted(found), expected)
    assert basins.trust == pytest.approx(trust)


@pytest.mark.parametrize(("dim", "width"), [(1, 0.02), (3, 1e-3), (20, 8e-5)])
@pytest.mark.parametrize(("window", "limit"), [(150, 1000), (1000, 50)])
def test_the_log_holds_the_last_evaluations_but_for_near_repeats(dim, width, window, limit):
    log, batch, rng = Log.of(limit, dim), Batch.of(10, dim), np.random.default_rng(0)
    log.restart(window)
    batch.ask(0, 10)
    batch.values[:9], kept = 1.0, []  # The tenth fails.
    for start in range(0, 600, 10):
        batch.points[:] = width * (rng.random((11, dim)) - 0.5)
        for time, point in enumerate(batch.points[:10].copy(), start + 1):
            kept = [(then, x) for then, x in kept if time - then < window]
            gaps = np.reshape([x for _, x in kept], (-1, dim)) - point
            if time % 10 and not (np.linalg.norm(gaps, axis=1) < 1e-4).any():
                kept = [*kept, (time, point)][-limit:]
        log.add_batch(batch, start + 10)
        slots = np.arange(log.first, log.stop) % len(log.scores)
        np.testing.assert_array_equal(log.points[slots], [x for _, x in kept])
    assert 100 < log.stop < 520


def test_guided_points_favour_cells_with_few_points_and_high_scores():
    points = np.array([[0.1]] * 50 + [[0.3]] * 10 + [[0.6]] * 10)
    state = mapped(points, [4.0] * 60 + [1.0] * 10, 4, points[:1])
    u = np.array([0.08 + 0.2 + 0.2, 0.336 + 0.36 + 0.2, 0.336 + 0.36 + 0.05, 0.4 + 0.4])
    weights, counts = 0.8 * u + 0.2 * u.max() - u.min(), np.zeros(4)
    for _ in range(10):
        state.clusters.count = 0
        state.basins.cells.draw(state.clusters, 1000, state.rng)
        counts += np.histogram(state.clusters.points, 4, (0, 1))[0]
    np.testing.assert_allclose(counts / 10_000, weights / weights.sum(), atol=0.015)
