"""What a plant's sensor makes of the true values."""

import numpy as np
import pytest
from scipy import signal, stats

from driftswarm.problems.plants import Database, NMRShim, PhotonSource, SolarString
from driftswarm.problems.plants.sensor import poisson_quantile


def readings(kind=SolarString, ticks=60, **settings):
    plant = kind(ticks=ticks, rng=0, **settings)
    return np.array([plant(x) for x in plant.solutions])


def test_lag_delay_and_rounding():
    true = SolarString(ticks=60, rng=0).optima
    assert readings(noise=0).tolist() == true.tolist()
    assert readings(noise=0, delay=3).tolist() == [true[0]] * 3 + true[:-3].tolist()
    assert readings(noise=0, resolution=100).tolist() == true.round(-2).tolist()
    kept = np.exp(-1 / 4)
    lagged = true[0] + signal.lfilter([1 - kept], [1, -kept], true - true[0])
    assert readings(noise=0, lag=4) == pytest.approx(lagged)


@pytest.mark.parametrize(
    ("settings", "spoil"),
    [
        ({"fault": "missing"}, lambda sound: np.nan),
        ({"fault": "stuck"}, lambda sound: 0),
        ({"fault": "stuck", "fault_value": -9999}, lambda sound: -9999),
        ({"fault": "frozen"}, lambda sound: sound[29]),
        ({"fault": "rescaled", "fault_value": 0.001}, lambda sound: sound[30:50] * 0.001),
    ],
)
def test_a_fault_spoils_its_own_ticks_alone(settings, spoil):
    expected = readings()
    expected[30:50] = spoil(expected)
    np.testing.assert_array_equal(readings(**settings), expected)


@pytest.mark.parametrize("kind", [SolarString, PhotonSource])
def test_a_setting_that_is_no_number_spoils_one_reading_of_a_lagging_sensor(kind):
    plant = kind(ticks=3, drift=0, lag=4, noise=float(kind is PhotonSource), rng=0)
    best, sound = plant.solutions[0], plant.fresh()
    found, expected = [plant(x) for x in (best, best * np.nan, best)], [sound(best) for _ in "123"]
    assert found == pytest.approx([expected[0], np.nan, expected[2]], nan_ok=True)


def test_scores_go_by_true_values():
    plant = SolarString(fault="missing", fault_start=0, lag=2, rng=0)
    assert np.isnan([plant(x) for x in plant.solutions[:20]]).all()
    assert plant.mean_trial_error == plant.worst_trial_error == 0


@pytest.mark.parametrize("mean", [0.0, 0.3, 120.0])
def test_counts_are_poisson(mean):
    shares = np.random.default_rng(0).random(50)
    counts = [poisson_quantile(mean, share) for share in shares]
    assert counts == stats.poisson.ppf(shares, mean).tolist()


def test_counts_spikes_and_tails():
    counts = readings(PhotonSource, 2000)
    assert (counts.mean(), counts.var()) == pytest.approx((120, 120), rel=0.1)
    latencies = readings(Database, 2000, drift=0)
    assert np.mean(latencies > 1.5 * np.median(latencies)) == pytest.approx(0.02, abs=0.01)
    assert stats.kurtosis(readings(NMRShim, 2000)) > 20


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"fault": "frozn"}, "did you mean 'frozen'"),
        ({"fault": "rescaled"}, "needs its factor"),
        ({"fault": "missing", "fault_start": 1000}, "below ticks"),
        ({"ticks": 10**9}, "ticks must be at most"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(ValueError, match=message):
        SolarString(**settings)
