"""The built-in benchmarks."""

from typing import Any

from driftswarm.engine.settings import look_up
from driftswarm.problems import plants
from driftswarm.problems.dynportal import DynPortal
from driftswarm.problems.free_peaks import FreePeaks
from driftswarm.problems.function import Function
from driftswarm.problems.gdbg import GDBG
from driftswarm.problems.gmpb import GMPB
from driftswarm.problems.moving_peaks import MovingPeaks
from driftswarm.problems.problem import Problem
from driftswarm.problems.static import (
    Ackley,
    Griewank,
    PenalizedP8,
    PenalizedP16,
    Rastrigin,
    Rosenbrock,
    Schwefel12,
    Schwefel221,
    Sphere,
)

__all__ = [
    "GDBG",
    "GMPB",
    "PROBLEMS",
    "Ackley",
    "DynPortal",
    "FreePeaks",
    "Function",
    "Griewank",
    "MovingPeaks",
    "PenalizedP8",
    "PenalizedP16",
    "Problem",
    "Rastrigin",
    "Rosenbrock",
    "Schwefel12",
    "Schwefel221",
    "Sphere",
    "make_problem",
    "plants",
]

PROBLEMS: dict[str, type[Problem]] = {
    problem.name: problem
    for problem in (
        Sphere,
        Schwefel12,
        Schwefel221,
        Rosenbrock,
        Ackley,
        Griewank,
        PenalizedP8,
        PenalizedP16,
        Rastrigin,
        MovingPeaks,
        GMPB,
        FreePeaks,
        GDBG,
        DynPortal,
    )
}
PROBLEMS.update(plants.PLANTS)


def make_problem(name: str, /, **parameters: Any) -> Problem:
    """A problem by name. GMPB and DynPORTAL also take `instance`, and Moving Peaks `scenario`."""
    kind = look_up("problem", name, PROBLEMS)
    if issubclass(kind, GMPB | DynPortal) and "instance" in parameters:
        return kind.instance(parameters.pop("instance"), **parameters)
    if kind is MovingPeaks and "scenario" in parameters:
        return MovingPeaks.scenario(parameters.pop("scenario"), **parameters)
    return kind(**parameters)
