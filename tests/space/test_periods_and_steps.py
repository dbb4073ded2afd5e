import math
from decimal import Decimal

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.space import Space

ANGLE = ds.Real(0, 360, periodic=True)


def apart(one, other):
    return abs((np.asarray(one) - other + 180) % 360 - 180)


@pytest.mark.parametrize("method", ["adaptive", ds.PSO(particles=20)])
def test_an_optimum_beside_the_seam_is_found(method):
    def fun(x):
        return float(np.sum(apart(x, [359.5, 0.5]) ** 2))

    result = ds.minimize(fun, [ANGLE] * 2, method=method, x0=[365, -20], max_evals=3000, rng=0)
    assert result.x == pytest.approx([359.5, 0.5], abs=1e-3)
    angles = np.array([result.trials["x0"], result.trials["x1"]])
    assert angles[:, 0].tolist() == [5, 340]
    assert 0 <= angles.min() <= angles.max() < 360


@pytest.mark.parametrize(
    ("variable", "method"),
    [
        (ANGLE, ds.Tracker(online=True, max_step=[8])),
        (ANGLE, ds.Tracker(online=True, max_step=8 / 360)),
        (ds.Real(0, 360, periodic=True, step=0.5), ds.Tracker(online=True, max_step=[8])),
        (ANGLE, "spsa"),
    ],
)
def test_a_turning_optimum_is_followed_round_and_round(variable, method):
    optimizer = ds.Optimizer([variable], method, x0=[350], rng=0)
    angles, optima = [], 350 + 0.5 * np.arange(2200)
    for optimum in optima:
        point = optimizer.ask(1)
        optimizer.tell(point, [float(apart(point[0, 0], optimum) ** 2)], at=point - 360)
        angles.append(point[0, 0])
    assert apart(angles, optima)[100:].max() < 30
    if method != "spsa":
        assert apart(angles[1:], angles[:-1]).max() <= 8


@pytest.mark.parametrize(
    ("low", "high", "step"),
    [
        ("0", "2", "0.05"),
        ("-0.3", "0.75", "0.1"),
        ("1e-9", "2e-9", "1e-10"),
        ("1000.1", "1001", ".3"),
    ],
)
def test_steps_are_the_decimals_that_one_would_write(low, high, step):
    variable = ds.Real(float(low), float(high), step=float(step))
    result = ds.minimize(lambda x: x[0], [variable], max_evals=1000, noisy=False, rng=0)
    count = int((Decimal(high) - Decimal(low)) / Decimal(step)) + 1
    expected = [float(Decimal(low) + k * Decimal(step)) for k in range(count)]
    assert sorted(result.trials["x0"]) == expected
    assert "every point" in result.message


@pytest.mark.parametrize("parts", [3, 7, 12, 49])
@pytest.mark.parametrize("high", [1.0, 2 * math.pi])
def test_a_step_that_divides_the_range_reaches_its_end(high, parts):
    space = Space([ds.Real(0, high, step=high / parts)])
    codec = space.codec()
    (last,) = codec.variables_at(np.array(codec.box.high))
    assert codec.size() == parts + 1
    assert high - 1e-14 < last <= high
    assert space.vector([high], "x0") == last


def test_a_given_value_is_put_on_its_step_only_if_it_is_there():
    space = Space([ds.Real(0, 2, step=0.05), ds.Real(0, 24, step=0.5, periodic=True)])
    assert space.vector([7 * 0.05, 24 - 1e-12], "x0").tolist() == [0.35, 0]
    with pytest.raises(ValueError, match=r"0\.33 is not one of its steps of 0\.05"):
        space.vector([0.33, 0], "x0")


@pytest.mark.parametrize(
    ("variable", "message"),
    [
        (ds.Real(0, 1, step=0), "step must be above 0"),
        (ds.Real(0, 1, step=1e-17), "lost in rounding"),
        (ds.Real(0, 1, step=2), "longer than the range"),
        (ds.Real(1, 9, log=True, step=1), "a log scale cannot"),
        (ds.Real(0, None, periodic=True), "finite range"),
        (ds.Real(0, 360, periodic=True, step=7), "must divide the period"),
    ],
)
def test_what_has_no_meaning_is_refused(variable, message):
    with pytest.raises(ValueError, match=message):
        Space([variable])
