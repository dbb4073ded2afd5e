"""HmSO (Kamosi, Hashemi and Meybodi 2010).

"A Hibernating Multi-Swarm Optimization Algorithm for Dynamic Environments".
"""

from driftswarm.compiler.jit import inline, kernel
from driftswarm.engine.method import MAX_PARTICLES, Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.dynamic.mpso import MPSO, MpsoState
from driftswarm.parts.swarms import MAX_SWARMS


class HMSO(MPSO):
    """mPSO whose converged children sleep until the next change, unless they lead."""

    name = "hmso"

    child_size: int = parameter(5, 1, MAX_PARTICLES)
    convergence_radius: float = parameter(0.0025, 0)
    always_awake: int = parameter(2, 0, MAX_SWARMS)  # This many of the best children.
    margin: float | None = parameter(None, 0)  # Instead: those within this much of the best value.

    def start(self, task: Task) -> "HmsoState":
        return HmsoState(
            **self.mpso_fields(task),
            **self.pick("convergence_radius", "always_awake"),
            by_margin=self.margin is not None,
            margin=self.margin or 0.0,
        )


class HmsoState(MpsoState):
    convergence_radius: float
    always_awake: int
    by_margin: bool
    margin: float

    @kernel
    def hibernate(self) -> None:
        children = self.children
        for s in range(children.count):
            if not children.asleep[s] and self.lags(children.best_values[s]):
                wide = children.is_wider(s, self.child_size, self.convergence_radius)
                children.asleep[s] = not wide

    @inline
    def lags(self, value: float) -> bool:
        values, ahead = self.children.best_values, 0
        for s in range(self.children.count):
            ahead += values[s] < value - self.margin
        if not self.by_margin:
            return ahead >= self.always_awake
        parent = self.particles.best_values[self.parent_best()]
        return bool(ahead > 0 or parent < value - self.margin)
