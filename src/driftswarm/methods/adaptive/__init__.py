"""The default for static problems: DPSOLA's idea, an automaton choosing each particle's move."""

from typing import Literal

from driftswarm.engine.method import Method, Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.adaptive.noise.check import NoiseCheck
from driftswarm.methods.adaptive.start import exact_search

MAX_VARIABLES = 10_000  # BFGS holds a square matrix: 800 MB at this size.


class Adaptive(Method):
    """An automaton chooses among BFGS, CMA-ES and coordinate moves."""

    name = "adaptive"
    skips_repeats = True
    averages_noise = True

    particles: int | None = parameter(None, 1, 4096)  # Points in a batch. Unset: as few as pay.
    # The other two hold the probabilities still, to show what learning adds.
    steering: Literal["automaton", "prior", "random"] = "automaton"

    def default_budget(self, dim: int) -> None:
        return None

    def start(self, task: Task) -> NoiseCheck:
        if (dim := task.box.dim) > MAX_VARIABLES:
            raise ValueError(
                f"adaptive takes at most {MAX_VARIABLES:,} variables, not {dim:,}; try 'dpsola'"
            )
        return NoiseCheck.around(exact_search(task, self.particles, self.steering), task)
