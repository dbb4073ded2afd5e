"""Intervals, paired tests and ranks. Less is better, and NaN marks a run that is missing."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from scipy import stats

from driftswarm.compiler.struct import Matrix, Vector

ALPHA = 0.05
EXACT_UP_TO = 50  # Pairs. With more, Wilcoxon's statistic is taken as normal.
EXACT_WITH_TIES_UP_TO = 300  # Ties make its distribution lumpy.
MAX_PAIRED = 40  # Methods. With more, not all pairs are tested.
FRIEDMAN_ABOVE = (10, 6)  # Rows and columns. With no more, SciPy calls its p-value unreliable.


def mean(values: Vector) -> float:
    present = values[~np.isnan(values)]
    return float(present.mean()) if len(present) else math.nan


@functools.cache
def _student(count: int) -> float:
    return float(stats.t.ppf(1 - ALPHA / 2, count - 1))


def interval(values: Vector) -> tuple[float, float]:
    """The mean, and half the width of Student's 95% interval for it."""
    centre, count = mean(values), len(values)
    if count < 2 or not np.isfinite(values).all():
        return centre, math.nan
    scale = float(np.abs(values).max()) or 1.0  # Squares of 1e-200 would underflow.
    return centre, _student(count) * scale * float(np.std(values / scale, ddof=1)) / count**0.5


class Comparison(NamedTuple):
    p: float
    lean: int  # -1 if the first tends to be less, 1 if the second does.

    @property
    def verdict(self) -> int:
        """`lean` where it is significant, and otherwise 0."""
        return self.lean * (self.p < ALPHA)


Pairs = dict[tuple[int, int], Comparison]
Key = TypeVar("Key")


@functools.lru_cache(maxsize=4096)
def _exact_p(signed_ranks: tuple[float, ...]) -> float:
    """The share of all assignments of signs that are as lopsided. SciPy's ignores ties."""
    doubled = [round(2 * rank) for rank in signed_ranks]  # Tied ranks may end in a half.
    lesser = min(sum(r for r in doubled if r > 0), sum(-r for r in doubled if r < 0))
    chances = np.zeros(lesser + 1)  # Of each sum of the positive ranks.
    chances[0] = 1.0
    for rank in map(abs, doubled):
        chances[rank:] += chances[:-rank].copy()
        chances /= 2
    return min(2 * float(chances.sum()), 1.0)


def wilcoxon(first: Vector, second: Vector) -> Comparison:
    """The two-sided signed-rank test, over the runs that both have and in which they differ."""
    differ = (first < second) | (first > second)
    gaps = first[differ] - second[differ]
    if len(gaps) == 0:
        return Comparison(1.0, 0)
    signed = np.sign(gaps) * stats.rankdata(np.abs(gaps))
    has_ties = len(np.unique(np.abs(gaps))) < len(gaps)
    if len(gaps) <= (EXACT_WITH_TIES_UP_TO if has_ties else EXACT_UP_TO):
        p = _exact_p(tuple(np.sort(signed).tolist()))
    else:
        p = float(stats.wilcoxon(signed, method="asymptotic").pvalue)
    return Comparison(p, int(np.sign(signed.sum())))


def holm(p_values: Sequence[float]) -> list[float]:
    order, adjusted = np.argsort(p_values), np.zeros(len(p_values))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(float(p), 1.0) for p in adjusted]


def _corrected(tests: dict[Key, Comparison]) -> dict[Key, Comparison]:
    adjusted = holm([test.p for test in tests.values()])
    return {key: tests[key]._replace(p=p) for key, p in zip(tests, adjusted, strict=True)}


def all_pairs(samples: Sequence[Vector]) -> Pairs:
    """Each sample compared with every other, with Holm's correction over the distinct pairs."""
    pairs = itertools.combinations(range(len(samples)), 2)
    tests = _corrected({(i, j): wilcoxon(samples[i], samples[j]) for i, j in pairs})
    return tests | {(j, i): test._replace(lean=-test.lean) for (i, j), test in tests.items()}


def against(reference: int, samples: Sequence[Vector]) -> dict[int, Comparison]:
    """Every other sample compared with this one, with Holm's correction over those tests."""
    others = [i for i in range(len(samples)) if i != reference]
    return _corrected({i: wilcoxon(samples[i], samples[reference]) for i in others})


def least(samples: Sequence[Vector]) -> set[int]:
    """The samples that share the least mean."""
    means = np.array([mean(sample) for sample in samples])
    return set(np.flatnonzero(means == np.fmin.reduce(means)).tolist())


def best(samples: Sequence[Vector]) -> set[int]:
    """Those with the least mean, and those that are not significantly worse."""
    leaders = least(samples)
    tests = against(min(leaders), samples) if leaders else {}
    return leaders | {i for i in tests if tests[i].verdict <= 0 and not np.isnan(samples[i]).all()}


def least_runs(comparisons: int) -> int:
    """With fewer runs than this, no test in a family of this size can be significant."""
    return math.floor(math.log2(2 * max(comparisons, 1) / ALPHA)) + 1


def friedman(losses: Matrix) -> tuple[Vector, float]:
    """Each column's mean rank over the rows, with a missing one last; and p, where it holds."""
    ranks = stats.rankdata(np.where(np.isnan(losses), np.inf, losses), axis=1)
    is_large = np.greater(ranks.shape, FRIEDMAN_ABOVE).all()
    testable = is_large and np.ptp(ranks) > 0 and not np.isnan(losses).any()
    p = stats.friedmanchisquare(*ranks.T).pvalue if testable else math.nan
    return ranks.mean(axis=0), float(p)


class Nemenyi:
    """The test between all pairs of columns, by their mean ranks over the rows (Demšar 2006)."""

    def __init__(self, losses: Matrix) -> None:
        self.rows, columns = losses.shape
        self.ranks = friedman(losses)[0]
        self._range = stats.studentized_range(columns, np.inf)
        self._scale = math.sqrt(columns * (columns + 1) / (12 * self.rows))
        self.critical_difference = float(self._range.ppf(1 - ALPHA)) * self._scale

    def p(self, first: int, second: int) -> float:
        return float(self._range.sf(abs(self.ranks[first] - self.ranks[second]) / self._scale))

    def groups(self) -> list[tuple[float, float]]:
        """The first and last rank of each longest run of columns of which no two differ."""
        ranks = np.sort(self.ranks)
        lasts = np.searchsorted(ranks, ranks + self.critical_difference, "right") - 1
        return [
            (float(ranks[first]), float(ranks[last]))
            for first, last in enumerate(lasts)
            if last > first and (first == 0 or last > lasts[first - 1])
        ]
