"""Static problems. Boxes and default dimensions are those of DPSOLA's table I."""

from typing import Any, ClassVar

import numpy as np

from driftswarm.compiler.lanes import as_row
from driftswarm.compiler.struct import Vector
from driftswarm.engine.settings import parameter
from driftswarm.problems import formulas
from driftswarm.problems.problem import MAX_DIM, Problem

MOVED_WITHIN = 0.8  # A moved optimum is uniform in this central part of the box.


class StaticProblem(Problem):
    """The least value is 0, at `solution`."""

    formula: ClassVar[type[formulas.Formula]]
    reach: ClassVar[float]  # Each variable runs from -reach to reach.
    centre: ClassVar[float] = 0.0  # Each coordinate of the standard optimum.

    dim: int = parameter(30, 1, MAX_DIM, kw_only=False)
    moved: bool = False

    @property
    def bounds(self) -> list[tuple[float, float]]:
        return [(-self.reach, self.reach)] * self.dim

    @property
    def solution(self) -> Vector:
        assert isinstance(self.landscape, formulas.Formula)
        return self.landscape.offset + self.centre

    def build(self, generator: np.random.Generator, fields: dict[str, Any]) -> formulas.Formula:
        offset = np.zeros(self.dim)
        if self.moved:
            offset = MOVED_WITHIN * self.reach * generator.uniform(-1, 1, self.dim) - self.centre
        return self.formula(
            **fields,
            inverse_roots=as_row(1 / np.sqrt(np.arange(self.dim, dtype=np.float64) + 1)),
            offset=as_row(offset),
            moved=self.moved,
        )


def _dimension(default: int, least: int = 1) -> Any:
    return parameter(default, least, MAX_DIM, kw_only=False)


class Sphere(StaticProblem):
    """The sum of squares."""

    name, formula, reach = "sphere", formulas.Sphere, 100.0
    dim: int = _dimension(150)


class Schwefel12(StaticProblem):
    """The sum of squared running sums: one valley, not along the axes."""

    name, formula, reach = "schwefel-1.2", formulas.Schwefel12, 100.0


class Schwefel221(StaticProblem):
    """The largest magnitude of any variable."""

    name, formula, reach = "schwefel-2.21", formulas.Schwefel221, 100.0


class Rosenbrock(StaticProblem):
    """A narrow, curved valley."""

    name, formula, reach, centre = "rosenbrock", formulas.Rosenbrock, 100.0, 1.0
    dim: int = _dimension(25, least=2)


class Ackley(StaticProblem):
    """A funnel in a rippled plain."""

    name, formula, reach = "ackley", formulas.Ackley, 32.0


class Griewank(StaticProblem):
    """A bowl with ripples that couple the variables."""

    name, formula, reach = "griewank", formulas.Griewank, 600.0
    dim: int = _dimension(150)


class PenalizedP8(StaticProblem):
    """Levy and Montalvo's first function, with a penalty outside [-10, 10]."""

    name, formula, reach, centre = "penalized-p8", formulas.PenalizedP8, 50.0, -1.0
    dim: int = _dimension(100)


class PenalizedP16(StaticProblem):
    """Levy and Montalvo's second function, with a penalty outside [-5, 5]."""

    name, formula, reach, centre = "penalized-p16", formulas.PenalizedP16, 50.0, 1.0
    dim: int = _dimension(100)


class Rastrigin(StaticProblem):
    """A bowl with a deep local minimum at every grid point."""

    name, formula, reach = "rastrigin", formulas.Rastrigin, 5.12
