"""HmSO (Kamosi, Hashemi and Meybodi 2010).

"A Hibernating Multi-Swarm Optimization Algorithm for Dynamic Environments". As section 2.2 of the
LADABPSO paper tells it, it is mPSO with one more step:

6. Children that have converged, and lag behind, sleep until the next change.
"""

from driftswarm.compiler.jit import inline, kernel
from driftswarm.engine.method import MAX_PARTICLES, Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.dynamic.mpso import MPSO, MpsoState
from driftswarm.parts.extents import is_wider
from driftswarm.parts.limits import MAX_SWARMS, Size, pairs


class HMSO(MPSO):
    """mPSO whose converged children sleep until the next change, unless they lead."""

    name = "hmso"

    child_size: int = parameter(5, 1, MAX_PARTICLES)
    convergence_radius: float = parameter(0.0025, 0)
    always_awake: int = parameter(2, 0, MAX_SWARMS)  # This many of the best children.
    margin: float | None = parameter(None, 0)  # Instead: those within this much of the best value.

    def size(self, dim: int) -> Size:
        diameters = self.max_children * pairs(self.child_size, dim)
        return self.parent_child_size(dim, operations=diameters)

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

    @inline
    def end_iteration(self) -> None:
        self.exclude_children()
        self.hibernate()
        self.probe_sentinel()

    @kernel
    def hibernate(self) -> None:
        """Step 6."""
        children = self.children
        for s in range(children.count):
            if not children.asleep[s] and self.lags(children.best_values[s]):
                wide = is_wider(children, s, children.size(s), self.convergence_radius)
                children.asleep[s] = not wide

    @inline
    def lags(self, value: float) -> bool:
        values, ahead = self.children.best_values, 0
        for s in range(self.children.count):
            ahead += values[s] < value - self.margin
        if not self.by_margin:
            return ahead >= self.always_awake
        return bool(ahead > 0 or self.parent.best_value() < value - self.margin)
