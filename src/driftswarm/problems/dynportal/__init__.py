"""DynPORTAL, in the form of the CEC 2027 competition on dynamic optimisation."""

from typing import Any, Self

import numpy as np

from driftswarm.engine.random import Seed
from driftswarm.engine.settings import look_up, parameter
from driftswarm.problems import gmpb
from driftswarm.problems.dynamic import MAX_LANDSCAPE_NUMBERS, DynamicProblem
from driftswarm.problems.dynportal.environments import SIDED, SINGLE, Environments
from driftswarm.problems.dynportal.landscape import LENGTH_SCALE, ChainedLandscape

# The competition varies the same things as on GMPB.
INSTANCES = {f"P{name[1:]}": changes for name, changes in gmpb.INSTANCES.items()}
MAX_COVER_TESTS = 1000


class DynPortal(DynamicProblem):
    """Rotated peaks, from cusps to bowls, each seen through a chain of rugged maps."""

    name = "dynportal"

    dim: int = parameter(5, 1, 1000)  # Interference grows as 2 ** (dim / 2).
    box: tuple[float, float] = (-50.0, 50.0)
    widths: tuple[float, float] = parameter((1.0, 100.0), 1e-6, 1e6)  # Kappa: only ratios matter.
    width_severity: float = parameter(1.0, 0)
    height_severity: float = parameter(8.0, 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.environments * self.peaks * self.numbers_per_peak > MAX_LANDSCAPE_NUMBERS:
            raise ValueError(
                f"{self.environments:,} environments of {self.peaks:,} peaks in {self.dim:,} "
                f"dimensions are past the limit of {MAX_LANDSCAPE_NUMBERS:,} stored numbers"
            )

    @classmethod
    def instance(cls, name: str, **changes: Any) -> Self:
        """One of the competition's instances, "P1" to "P12". With `rng=r` it is their run r."""
        return cls(**look_up("DynPORTAL instance", str(name), INSTANCES) | changes)

    @property
    def numbers_per_peak(self) -> int:
        return self.dim * (self.dim + 2 * len(SIDED) + 1) + len(SINGLE)

    def generator_for_method(self, rng: Seed) -> np.random.Generator:
        """The landscapes use a seed's own stream, whose first draws would be the centres."""
        if isinstance(rng, np.random.Generator):
            return rng
        return np.random.Generator(np.random.PCG64(rng).jumped(-1))

    def build(self, generator: np.random.Generator, fields: dict[str, Any]) -> ChainedLandscape:
        drawn = Environments(self, (*self.widths, self.width_severity))
        landscape = ChainedLandscape.through(drawn, fields | self.dynamic_fields(generator))
        landscape.scale = 1.0  # The competition tests at this scale, so its seeds need it too.
        for _ in range(MAX_COVER_TESTS):
            landscape.change()
            if not landscape.hides_a_peak():
                break
            drawn.place_peaks()
        drawn.draw_changes()
        landscape.scale = LENGTH_SCALE
        landscape.change()
        return landscape
