"""Ask and tell."""

import copy
import pickle

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.methods import METHODS

BOX = [(-5, 5)] * 2


def small(bounds=BOX, particles=4, **options):
    return ds.Optimizer(bounds, ds.PSO(particles=particles), rng=0, **options)


def values(points, centre=1.0):
    return ((np.asarray(points) - centre) ** 2).sum(axis=1)


@pytest.mark.parametrize("name", METHODS)
def test_order_repeats_and_delays_do_not_change_the_search(name):
    tidy, messy = (ds.Optimizer(BOX, name, rng=0) for _ in range(2))
    rng = np.random.default_rng(0)
    while tidy.nfev < 600:
        batch = tidy.ask()
        tidy.tell(batch, values(batch))
        out = []
        while len(out) < len(batch):
            out.extend(messy.ask(rng.integers(1, len(batch) - len(out) + 1)))
        np.testing.assert_array_equal(out, batch)
        if not messy._search.search.has_tickets:
            out.extend(messy.ask(2))
        for part in np.array_split(rng.permutation(out), 3):
            messy.tell(part, values(part))
    assert (messy.nfev, messy.best.fun) == (tidy.nfev, tidy.best.fun)


def test_untold_points_are_handed_out_again_in_turn():
    optimizer = small()
    points = optimizer.ask()
    optimizer.tell(points[1], 5.0)
    again = [optimizer.ask(1)[0] for _ in range(4)]
    np.testing.assert_array_equal(again, points[[0, 2, 3, 0]])


def test_a_second_answer_is_ignored_also_after_the_batch_has_ended():
    optimizer = small()
    points, again = optimizer.ask(), optimizer.ask(1)
    optimizer.tell(points, [4, 3, 2, 1])
    optimizer.tell(again, [-100])
    assert (optimizer.best.fun, optimizer.nfev) == (1, 4)
    with pytest.raises(ValueError, match="told before"):
        optimizer.tell(points[1:2], [-100])


def test_a_lost_answer_to_an_equal_point_costs_no_later_one():
    optimizer = small([(1, 1)], particles=1)
    optimizer.ask()
    for _ in range(10):
        optimizer.tell(optimizer.ask(), [1.0])
    assert optimizer.nfev == 10


def test_equal_points_are_matched_oldest_first():
    optimizer = small([(1, 1)])
    old = optimizer.ask(1)
    optimizer.notify_change()
    new = optimizer.ask(1)
    optimizer.tell([old[0], new[0]], [-100, 7])
    assert (optimizer.best.fun, optimizer.nfev) == (7, 1)


@pytest.mark.parametrize("name", METHODS)
def test_after_a_notified_change_old_values_are_gone(name):
    optimizer = ds.Optimizer(BOX, name, rng=0)

    def play(count, centre, floor):
        while optimizer.nfev < count:
            points = optimizer.ask()
            optimizer.tell(points, values(points, centre) + floor)

    play(3000, 1.0, 0.0)
    late = optimizer.ask()
    optimizer.tell(late[1:][-1:], values(late[1:][-1:]))
    optimizer.notify_change()
    count = optimizer.nfev
    optimizer.tell(late[:1], [-100.0])
    assert optimizer.nfev == count
    play(count + 1, -2.0, 50.0)
    assert optimizer.best.fun >= 50
    play(9000, -2.0, 50.0)
    np.testing.assert_allclose(optimizer.best.x, -2, atol=0.4 if name == "spsa" else 0.2)  # Dither.


def test_best_has_an_age_and_nan_gives_a_point_up():
    optimizer = small(maximize=True, x0=[0.1, 0.3])
    assert optimizer.best is None
    points = optimizer.ask()
    optimizer.tell(points, [9.0, np.nan, 2.0, 1.0])
    best = optimizer.best
    assert (best.x.tolist(), best.fun, best.age) == ([0.1, 0.3], 9.0, 3)
    assert len(optimizer.ask()) == 4


def test_the_method_learns_where_a_value_was_really_measured():
    optimizer = ds.Optimizer(BOX, ds.PSO(particles=1, inertia=0), rng=0)
    optimizer.tell(optimizer.ask(), [1.0], at=[[0.3, -4.1]])
    assert optimizer.best.x.tolist() == [0.3, -4.1]
    np.testing.assert_allclose(optimizer.ask(), [[0.3, -4.1]])


def test_with_at_a_measurement_that_was_never_asked_is_taken():
    optimizer = small()
    optimizer.tell([[1, 2]], [3.0], at=[[1, 2]])
    assert optimizer.best.x.tolist() == [1, 2]
    assert len(optimizer.ask()) == 3


@pytest.mark.parametrize(
    ("answers", "at"),
    [([1.0], None), ([1.0, None], None), ([1, 2], [[0, 0]]), ([1, 2], [[0, 0], [0, np.nan]])],
)
def test_a_bad_tell_changes_nothing(answers, at):
    optimizer = small()
    points = optimizer.ask(2)
    with pytest.raises((ValueError, TypeError), match="must"):
        optimizer.tell(points, answers, at=at)
    optimizer.tell(points, [2.0, 1.0])
    assert optimizer.nfev == 2


def test_a_dict_that_was_changed_after_asking_is_another_point():
    optimizer = ds.Optimizer({"a": (0, 1), "b": (0, 1)}, "pso", rng=0)
    (point,) = optimizer.ask(1)
    asked, point["a"] = dict(point), 0.5
    for changed in (point, dict(zip("ba", asked.values(), strict=True))):
        with pytest.raises(ValueError, match="never asked"):
            optimizer.tell(changed, [1.0])
    optimizer.tell(asked, [1.0])
    assert optimizer.best.x == asked


def test_named_variables_survive_saving(tmp_path):
    space = {"r": ds.Real(1, 1e6, log=True), "n": ds.Integer(1, 8), "k": ds.Choice([(1, 2), None])}
    optimizer = small(space)
    points = optimizer.ask(3)
    optimizer.tell(points[2], 5.0)
    optimizer.save(tmp_path / "saved")
    loaded = ds.Optimizer.load(tmp_path / "saved")
    for twin in (loaded, copy.deepcopy(optimizer), pickle.loads(pickle.dumps(optimizer))):
        twin.tell(points[:2], [4.0, 6.0])
        assert twin.best == (points[0], 4.0, 1)


def test_choices_among_objects_need_their_bounds_to_load(tmp_path):
    space = {"f": ds.Choice([min, max]), "x": (0, 1)}
    optimizer = small(space)
    optimizer.save(tmp_path / "saved")
    with pytest.raises(ValueError, match="pass its bounds"):
        ds.Optimizer.load(tmp_path / "saved")
    assert ds.Optimizer.load(tmp_path / "saved", space).ask() == optimizer.ask()


def test_the_default_method_reports_a_rounded_setting_exactly():
    optimizer = ds.Optimizer([(3, 360)], maximize=True, rng=0)
    for _ in range(500):
        points = optimizer.ask(1)
        optimizer.tell(points, -values(points.round(), 200), at=points.round())
        assert optimizer.best.x[0].is_integer()
