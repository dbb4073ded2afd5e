import itertools
import math

import numpy as np
import pytest
from scipy import stats

from driftswarm.pages.document import estimate
from driftswarm.study import statistics


@pytest.mark.parametrize("scale", [1.0, 1e-200, 1e200])
def test_interval_is_students_at_any_scale(scale):
    mean, half_width = statistics.interval(np.array([1.0, 2, 3, 4, 5]) * scale)
    assert mean / scale == pytest.approx(3)
    assert half_width / scale == pytest.approx(2.776445 * math.sqrt(2.5 / 5))


@pytest.mark.parametrize("seed", range(5))
def test_wilcoxon_agrees_with_counting_every_assignment_of_signs(seed):
    first, second = np.random.default_rng(seed).normal([[0], [0.5]], size=(2, 9))
    gaps = first - second
    ranks = np.abs(gaps).argsort().argsort() + 1
    observed = np.sign(gaps) @ ranks
    sums = np.array(list(itertools.product([-1, 1], repeat=9))) @ ranks
    expected = (pytest.approx(np.mean(np.abs(sums) >= abs(observed))), np.sign(observed))
    assert statistics.wilcoxon(first, second) == expected


@pytest.mark.parametrize("seed", range(5))
def test_wilcoxon_with_ties_agrees_with_counting_too(seed):
    gaps = np.random.default_rng(seed).choice([-2.0, -1, 1, 2, 3], 11)
    ranks = [np.sum(abs(gaps) < size) + (np.sum(abs(gaps) == size) + 1) / 2 for size in abs(gaps)]
    sums = np.array(list(itertools.product([-1, 1], repeat=11))) @ ranks
    expected = np.mean(np.abs(sums) >= abs(np.sign(gaps) @ ranks))
    assert statistics.wilcoxon(gaps, np.zeros(11)).p == pytest.approx(expected)


@pytest.mark.parametrize(("wins", "losses", "p"), [(21, 9, 0.043), (38, 22, 0.052), (3, 3, 1)])
def test_wilcoxon_of_equal_gaps_is_the_sign_test(wins, losses, p):
    runs = wins + losses
    found = statistics.wilcoxon(np.repeat([-1.0, 1.0], [wins, losses]), np.zeros(runs)).p
    tail = sum(math.comb(runs, k) for k in range(losses + 1)) / 2**runs
    assert found == pytest.approx(min(2 * tail, 1))
    assert round(found, 3) == p


def test_wilcoxon_pairs_by_run_and_skips_missing_and_equal_runs():
    first = np.array([1, np.nan, 30, 400, 5, np.inf, 7])
    second = np.array([2, 0, 32, 403, 5, np.inf, np.inf])
    assert statistics.wilcoxon(first, second) == (2 / 2**4, -1)
    assert statistics.wilcoxon(first, first) == (1, 0)


def test_wilcoxon_of_many_runs_is_normal():
    gaps = np.arange(1.0, 61) * np.where(np.arange(60) < 35, -1, 1)
    z = (35 * 36 / 2 - 60 * 61 / 4) / math.sqrt(60 * 61 * 121 / 24)
    assert statistics.wilcoxon(gaps, np.zeros(60)) == (pytest.approx(math.erfc(-z / 2**0.5)), 1)


def test_holm_by_hand():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize("others", [1, 2, 6])
def test_the_best_stand_out_from_the_least_runs_on(others):
    def best(runs):
        return statistics.best([np.arange(runs) * 100.0 + lag for lag in range(others + 1)])

    assert best(statistics.least_runs(others)) == {0}
    assert best(statistics.least_runs(others) - 1) == set(range(others + 1))


def test_a_method_without_runs_is_never_best():
    assert statistics.best([np.full(3, np.nan), np.ones(3)]) == {1}


def test_friedman_by_hand():
    ranks, p = statistics.friedman(np.array([[1, 2, 3], [1, 3, 2], [1, 2, np.nan], [2, 1, 3]]))
    assert ranks.tolist() == [1.25, 2, 2.75]
    assert math.isnan(p)


def test_friedmans_p_is_given_only_for_a_large_and_complete_table():
    losses = np.array([np.arange(7.0)] * 7 + [np.arange(7.0)[::-1]] * 4)
    half = 12 / (11 * 7 * 8) * 3**2 * 28 / 2  # Rank sums lie 3 (j - 4) from their mean.
    p = math.exp(-half) * (1 + half + half**2 / 2)  # Chi-square, with 6 degrees.
    assert statistics.friedman(losses)[1] == pytest.approx(p)
    for table in losses[1:], losses[:, 1:], np.where(losses == 6, np.nan, losses):
        assert math.isnan(statistics.friedman(table)[1])


@pytest.mark.parametrize(
    ("mean", "half_width", "text"),
    [
        (35.61, 1.24, "35.6 ± 1.2"),
        (1000.1234, 0.004, "1000.123 ± 0.004"),
        (1.38e-212, 2.01e-212, "1.38e-212 ± 2.0e-212"),
        (-0.5, math.nan, "-0.500"),
        (0.0, 0.0, "0 ± 0"),
        (math.inf, math.nan, "inf"),
    ],
)
def test_estimates_show_the_digits_that_matter(mean, half_width, text):
    assert estimate(mean, half_width) == text


def test_all_pairs_agree_with_scipy_and_holms_steps():
    samples = np.random.default_rng(0).normal([[0], [1], [3]], size=(3, 12))
    raw = {pair: stats.wilcoxon(*samples[list(pair)]).pvalue for pair in [(0, 1), (0, 2), (1, 2)]}
    tests, expected = statistics.all_pairs(list(samples)), 0
    for factor, (i, j) in zip([3, 2, 1], sorted(raw, key=raw.get), strict=True):
        expected = max(expected, factor * raw[i, j])
        assert tests[i, j] == (pytest.approx(expected), -1)
        assert tests[j, i] == (pytest.approx(expected), 1)


@pytest.mark.parametrize(("columns", "q"), [(2, 1.960), (3, 2.344), (4, 2.569), (10, 3.164)])
def test_the_critical_difference_has_the_tabulated_factor(columns, q):
    test = statistics.Nemenyi(np.zeros((14, columns)))
    assert test.critical_difference == pytest.approx(
        q * (columns * (columns + 1) / 84) ** 0.5, 3e-4
    )
    assert test.p(0, 1) == 1


def test_nemenyis_test_of_two_columns_is_the_normal_sign_test():
    test = statistics.Nemenyi(np.array([[0.0, 1]] * 12 + [[1, 0]] * 4))
    assert test.p(0, 1) == pytest.approx(2 * stats.norm.sf((12 - 4) / 16**0.5))


@pytest.mark.parametrize(
    ("rows", "groups"),
    [(2, [(1, 4)]), (4, [(1, 3), (2, 4)]), (10, [(1, 2), (2, 3), (3, 4)]), (23, [])],
)
def test_groups_are_the_longest_runs_that_do_not_differ(rows, groups):
    test = statistics.Nemenyi(np.tile([30.0, 10, 40, 20], (rows, 1)))  # 4.69 / sqrt(rows) differs.
    assert (test.ranks.tolist(), test.groups()) == ([3, 1, 4, 2], groups)
    assert (test.p(1, 2) < 0.05) == (groups != [(1, 4)])
