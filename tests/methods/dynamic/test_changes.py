"""What every baseline and leader must do when the problem changes or fails."""

import itertools

import numpy as np
import pytest
from stepping import PROBE, Bench, cost

import driftswarm as ds

RESPONDING = ["mqso", "amqso", "fmso", "cellular", "mpso", "hmso", "rpso", "spso-ap-ad", "amp-pso"]
RESPONDING += ["amp-de", "ftmpso", "acfpso", "cpso", "spmp"]
ALL = [*RESPONDING, "pspso"]


@pytest.mark.parametrize("name", RESPONDING)
def test_a_change_is_detected_once_whenever_it_comes(name):
    bench = Bench(name)
    bench.run(2000)
    for changes in range(12):
        assert bench.state.changes == changes
        bench.peaks += 0.003
        bench.run(700 + 13 * changes)


@pytest.mark.parametrize("name", RESPONDING)
def test_only_a_detecting_method_probes(name):
    assert cost(Bench(name).run(1500), PROBE) > 0
    assert cost(Bench(name, informed=True).run(1500), PROBE) == 0


@pytest.mark.parametrize("informed", [False, True])
@pytest.mark.parametrize("name", ALL)
def test_one_moving_peak_is_followed(name, informed):
    problem = ds.problems.MovingPeaks(peaks=1, environments=20, rng=0)
    run = ds.run(problem, name, rng=0, informed=informed)
    assert run.informed == (informed and name != "pspso")
    assert run.best_error_before_change < 2.0  # Standing still loses about 6 at each change.


def play(optimizer, objective, evaluations):
    while evaluations > 0:
        points = optimizer.ask(evaluations)
        optimizer.tell(points, objective(points))
        evaluations -= len(points)


@pytest.mark.parametrize("name", ALL)
def test_the_best_is_soon_true_again_after_a_silent_change(name):
    bench, optimizer = Bench(name), ds.Optimizer([(0, 1)] * 3, name, rng=0)
    for rise in range(8):
        play(optimizer, lambda points, rise=rise: bench.values(points) + 50 * rise, 701)
        assert optimizer.best.fun == bench.values(optimizer.best.x[None])[0] + 50 * rise


@pytest.mark.parametrize("informed", [False, True])
@pytest.mark.parametrize("name", ALL)
def test_a_burst_of_notices_does_not_lose_the_peak(name, informed):
    bench = Bench(name)
    optimizer = ds.Optimizer([(0, 1)] * 3, name, informed=informed, rng=0)
    play(optimizer, bench.values, 6000)
    before = optimizer.best.fun
    for told in (0, 1, 0, 2, 1):
        optimizer.notify_change()
        play(optimizer, bench.values, told)
    optimizer.notify_change()
    play(optimizer, lambda points: bench.values(points) + 10, 250)
    assert 11 <= optimizer.best.fun < before + 11


@pytest.mark.parametrize(
    "method",
    [
        ds.MQSO(swarms=1, neutral=1, quantum=0),
        ds.AMQSO(max_swarms=2),
        ds.MPSO(max_children=1, parent_size=30, child_size=2),
        ds.HMSO(max_children=2, always_awake=0, convergence_radius=1),
        ds.FMSO(parent_size=1, child_size=1, max_children=1),
        ds.CellularPSO(particles=30, cells_per_particle=4, density=1, slices=2),
        ds.RPSO(particles=1, restarted=0),
        ds.SPSOAPAD(species=1, max_species=1, species_size=2),
        ds.AMPPSO(particles=2, min_particles=2, max_particles=5, variant="original"),
        ds.PSPSO(swarms=1, swarm_size=2, least_active=0),
        ds.AMPDE(particles=5, min_particles=5, max_particles=11),
        ds.FTMPSO(finder_size=1, tracker_size=1, max_trackers=1, cloud_trials=0),
        ds.ACFPSO(swarm_size=2, max_swarms=1),
        ds.CPSO(particles=3, swarm_size=2, convergence_radius=0.1),
        ds.SPMP(particles=2, min_particles=2, max_particles=7, max_logged=3),
    ],
    ids=lambda method: method.name,
)
@pytest.mark.parametrize("dim", [1, 100])
def test_the_smallest_capacities_hold(method, dim):
    for informed, period in itertools.product([False, True], [3, 400]):
        problem = ds.problems.MovingPeaks(dim=dim, change_every=period, environments=40, rng=0)
        run = ds.run(problem, method, rng=0, informed=informed)
        assert run.nfev == 40 * period
        assert np.isfinite(run.offline_error)


@pytest.mark.parametrize("name", ALL)
def test_the_search_goes_on_after_every_value_has_failed_for_a_while(name):
    bench, optimizer = Bench(name), ds.Optimizer([(0, 1)] * 3, name, rng=0)
    for _ in range(2):
        play(optimizer, lambda points: np.full(len(points), np.nan), 3000)
        play(optimizer, bench.values, 4000)
        assert optimizer.best.fun < 12.1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ds.SPSOAPAD(species=31), "max_species"),
        (lambda: ds.AMPPSO(max_particles=50), "max_particles"),
        (lambda: ds.FTMPSO(tracker_size=11), "finder_size"),
    ],
)
def test_a_start_above_the_capacity_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
