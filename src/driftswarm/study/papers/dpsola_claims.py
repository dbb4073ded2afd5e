"""The cells of the DPSOLA paper's tables, and what it claims of them."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from driftswarm.study.papers.findings import Claim, Means


class Function(NamedTuple):
    """A row of table I, with topologies and sizes. Dimensions and boxes are the defaults."""

    table: str
    label: str
    rp: tuple[str, int]  # DGLCPSO, for which none is given, takes it too.
    rep: tuple[str, int]


FUNCTIONS = {
    "sphere": Function("II", "Sphere", ("ring", 5), ("ring", 5)),
    "schwefel-1.2": Function("III", "Schwefel 1.2", ("ring", 5), ("ring", 5)),
    "schwefel-2.21": Function("IV", "Schwefel 2.21", ("euclidean", 5), ("ring", 5)),
    "rosenbrock": Function("V", "Rosenbrock", ("ring", 7), ("ring", 7)),
    "ackley": Function("VI", "Ackley", ("euclidean", 7), ("euclidean", 7)),
    "griewank": Function("VII", "Griewank", ("ring", 7), ("ring", 7)),
    "penalized-p8": Function("VIII", "Penalized P8", ("ring", 7), ("fixed", 7)),
    "penalized-p16": Function("IX", "Penalized P16", ("ring", 7), ("fixed", 7)),
}
UNIMODAL, MULTIMODAL = list(FUNCTIONS)[:4], list(FUNCTIONS)[4:]
COLUMNS = {"pso": "PSO", "dglcpso": "DGLCPSO", "rp": "DPSOLA RP", "rep": "DPSOLA ReP"}
DPSOLA, RIVALS = ("rp", "rep"), ("pso", "dglcpso")
INERTIAS, WEIGHTS = (0.1, 0.2, 0.3, 0.4, 0.5), (1.05, 1.005, 1.0005)


class Key(NamedTuple):
    function: str
    column: str
    inertia: float
    weight: float | None  # a and b, which PSO does not have.


def keys_at(function: str, inertia: float, weight: float) -> list[Key]:
    """A row of a function's table."""
    return [Key(function, c, inertia, None if c == "pso" else weight) for c in COLUMNS]


def least_mean(means: Means, function: str, columns: Sequence[str], **fixed: float) -> float:
    """The best of these columns' cells in a function's table."""
    keys = (key for key in means if key.function == function and key.column in columns)
    found = [means[k] for k in keys if all(getattr(k, name) == fixed[name] for name in fixed)]
    return min(found, default=math.nan)


def _ahead(
    functions: Sequence[str], first: Sequence[str], second: Sequence[str]
) -> Callable[[Means], list[bool]]:
    return lambda means: [
        least_mean(means, f, first) < least_mean(means, f, second) for f in functions
    ]


def _ahead_at_each_setting(means: Means) -> Iterator[bool]:
    for key in (key for key in means if key.column == "rp"):
        pso, dglcpso, rp, rep = (means[k] for k in keys_at(key.function, *key[2:]))
        yield min(rp, rep) < min(pso, dglcpso)


def _trend(
    axis: str, values: Sequence[float], is_true: Callable[[list[float]], bool]
) -> Callable[[Means], Iterator[bool]]:
    """A claim about DPSOLA's best cell at each value of an axis."""

    def cases(means: Means) -> Iterator[bool]:
        for function in FUNCTIONS:
            bests = [least_mean(means, function, DPSOLA, **{axis: value}) for value in values]
            if not np.isnan(bests).any():
                yield is_true(bests)

    return cases


CLAIMS = (
    Claim(
        "DPSOLA always beats PSO and DGLCPSO, by their best cells",
        _ahead(list(FUNCTIONS), DPSOLA, RIVALS),
    ),
    Claim("The same, setting by setting", _ahead_at_each_setting),
    Claim("It beats them on the first three functions", _ahead(UNIMODAL[:3], DPSOLA, RIVALS)),
    Claim("RP is the better scheme on unimodal functions", _ahead(UNIMODAL, ["rp"], ["rep"])),
    Claim("ReP is the better scheme on multimodal functions", _ahead(MULTIMODAL, ["rep"], ["rp"])),
    Claim(
        "The best inertia is 0.4 or 0.5",
        _trend("inertia", INERTIAS, lambda bests: min(bests[3:]) <= min(bests[:3])),
    ),
    Claim(
        "Results improve as inertia rises",
        _trend("inertia", INERTIAS, lambda bests: bests == sorted(bests, reverse=True)),
    ),
    Claim(
        "The best a and b are 1.0005",
        _trend("weight", WEIGHTS, lambda bests: bests[-1] == min(bests)),
    ),
    Claim(
        "ReP is best on Penalized P16 (figure 1)",
        _ahead(["penalized-p16"], ["rep"], ["rp", *RIVALS]),
    ),
)
