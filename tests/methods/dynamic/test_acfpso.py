"""ACFPSO's turns, exclusion and response."""

import numpy as np
import pytest
from stepping import PROBE, Bench, started_state, swarms_at, tell

from driftswarm.methods.dynamic.acfpso import EXPLOITER, EXPLORER, TRACKER
from driftswarm.methods.dynamic.acfpso.queue import NOBODY, Queue


def test_turns_go_by_rank_and_then_to_the_best_and_the_free():
    swarms, queue = swarms_at(np.eye(5), [3, 0, 1, 2, 9], [1] * 5), Queue.of(5)
    swarms.asleep[1], turns = True, []
    for _ in range(2000):
        queue.draw(swarms)
        *drawn, best, free = queue.turns[: queue.length]
        assert (best, free, len(drawn)) == (1, 4, 3)
        assert drawn == sorted(drawn, key=[2, 3, 0].index)
        turns += drawn
    np.testing.assert_allclose(np.bincount(turns) / 6000, [1 / 6, 0, 3 / 6, 2 / 6], atol=0.02)
    swarms.asleep[:4] = True
    queue.draw(swarms)
    assert queue.turns[: queue.length].tolist() == [4]


@pytest.mark.parametrize(
    ("other", "classes", "gap", "loser"),
    [
        (1, (TRACKER, TRACKER), 0.29, 0),
        (1, (TRACKER, TRACKER), 0.31, NOBODY),
        (1, (EXPLORER, EXPLOITER), 0.9, 0),
        (1, (EXPLOITER, TRACKER), 0.9, 0),
        (1, (TRACKER, EXPLOITER), 0.9, NOBODY),
        (1, (TRACKER, EXPLOITER), 0.2, 0),
        (2, (EXPLOITER, EXPLORER), 0.9, 2),
        (2, (TRACKER, EXPLORER), 0.2, 2),
        (2, (TRACKER, EXPLORER), 0.9, NOBODY),
    ],
)
def test_who_gives_way_when_the_first_swarm_is_the_worse(other, classes, gap, loser):
    state = started_state("acfpso", 2)
    state.swarms.add(5)
    state.swarms.add(5)  # The free one.
    state.swarms.best_values[:3], state.classes[[0, 5 * other]] = [3, 2, 1], classes
    assert state.loser(0, other, gap) == state.loser(other, 0, gap) == loser


def test_classes_follow_the_extent_and_the_radius_the_trackers():
    bench, seen = Bench("acfpso"), set()
    state, swarms = bench.state, bench.state.swarms
    for _ in range(400):
        bench.until("classify")
        s, radius = state.queue.current(), state.radius
        name, rows = swarms.name(s), slice(5 * s, 5 * s + 5)
        improves = bench.values(bench.rows()) < state.particles.best_values[rows]
        memories = np.where(improves[:, None], bench.rows(), state.particles.bests[rows])
        extent = abs(memories - memories.mean(axis=0)).max()
        kind = TRACKER if extent <= 0.3 * radius else EXPLOITER if extent <= 0.8 * radius else 0
        bench.step()
        if bench.phase in ("classify", PROBE):
            assert state.classes[name] == kind
            seen.add(kind)
        if bench.phase == PROBE:
            assert state.radius == 1 / max(sum(map(state.is_tracker, range(swarms.count))), 1)
    assert seen == {EXPLORER, EXPLOITER, TRACKER}


def test_trackers_go_to_the_corners_of_the_mean_shift():
    bench = Bench("acfpso", informed=True)
    state, swarms = bench.state, bench.state.swarms
    bench.run(3000)
    trackers = [s for s in range(swarms.count - 1) if state.is_tracker(s)]
    assert len(trackers) >= 3
    for move, shift in [(0.0, [0.01, 0.01, 0.01]), ([0.03, -0.05, 0], [0.02, 0.03, 0.005])]:
        swarms.bests[: swarms.count] += move
        bests = swarms.bests[trackers].copy()
        state.react()
        gaps = bench.rows().reshape(-1, 5, 3)[trackers] - bests[:, None]
        np.testing.assert_allclose(abs(gaps), np.broadcast_to([[0] * 3] + [shift] * 4, gaps.shape))
        assert gaps.min() < 0 < gaps.max()
        tell(state, np.arange(5 * swarms.count))
