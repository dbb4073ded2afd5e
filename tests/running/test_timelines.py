"""What a run records for its report."""

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.engine.trial import Trial
from driftswarm.run_report import from_checkpoint, workers
from driftswarm.running import status_history, timeline


def timed(monkeypatch, size, ends_and_seconds):
    clock = iter([0.0, *(end for end, _ in ends_and_seconds)])
    monkeypatch.setattr(timeline, "perf_counter", clock.__next__)
    line = timeline.Timeline(lambda: size)
    for _, seconds in ends_and_seconds:
        line.add(Trial(1, np.zeros(1), 0.0, seconds))
    line.end()
    return line.export()


def test_each_bin_holds_the_work_that_overlaps_it(monkeypatch):
    rng = np.random.default_rng(0)
    ends = np.sort(rng.uniform(0, 100, 300) ** 2)
    starts = ends * rng.uniform(0.5, 1, 300)
    call = timed(monkeypatch, None, list(zip(ends, ends - starts, strict=True)))
    edges = call["width"] * np.arange(len(call["busy"]) + 1)[:, None]
    overlaps = np.minimum(ends, edges[1:]) - np.maximum(starts, edges[:-1])
    assert timeline.BINS / 2 < len(call["busy"]) <= timeline.BINS
    np.testing.assert_allclose(call["busy"], overlaps.clip(0).sum(axis=1), atol=1e-6)


def test_the_mean_of_busy_workers(monkeypatch):
    """Of four workers, one works for all eight seconds and one for the last two."""
    assert workers.mean_busy(timed(monkeypatch, 4, [(8, 8), (8, 2)])) == pytest.approx(1.25)


def test_a_trackers_history_stays_small_and_covers_the_whole_run(monkeypatch, tmp_path):
    monkeypatch.setattr(status_history, "INTERVAL_SECONDS", 0)
    monkeypatch.setattr(status_history, "MOST_ROWS", 200)
    optimizer = ds.Optimizer([(-5, 5)], ds.Tracker(online=True), x0=[1], rng=0)
    states, noise = [], np.random.default_rng(0)
    for tick in range(3000):
        points = optimizer.ask(1)
        value = np.nan if 500 < tick < 560 else points[0, 0] ** 2 + noise.normal(0, 0.01)
        optimizer.tell(points, [value])
        states.append(optimizer.status.state)
    optimizer.save(tmp_path / "plant")
    kept = from_checkpoint.read(tmp_path / "plant").statuses
    assert len(kept.nfev) <= 200
    assert (kept.nfev[0], kept.nfev[-100:].tolist()) == (1, list(range(2901, 3001)))
    assert np.diff(kept.nfev).max() < 150
    assert kept.state.tolist() == [states[n - 1] for n in kept.nfev]
    assert states.index("holding") + 1 in kept.nfev
    assert kept.trials == {state: states.count(state) for state in states}


def test_a_long_error_does_not_keep_the_log_from_gaining_a_column(tmp_path):
    answers = iter([None, ds.Outcome(1, mass=2)])

    def wordy(x):
        if (answer := next(answers)) is None:
            raise ValueError("x" * 200_000)
        return answer

    ds.minimize(wordy, [(0, 1)], method="pso", max_evals=2, on_error="skip", log=tmp_path / "log")
    assert (tmp_path / "log").read_text().endswith(",1.0,,2\n")
