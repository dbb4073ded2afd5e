"""DPSOLA+: our mending of DPSOLA, and no paper's method. Three things differ.

1. All three searches keep the inertia. Eqs. 9 and 10 drop it, and the swarm collapses early.
2. The inertia is higher.
3. Now and then a move gives way to a mutation of the global best, since no search can leave a
   minimum once the swarm has gathered in it.
"""

from driftswarm.compiler.jit import inline, kernel, rarely
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.static.dpsola import DPSOLA, DpsolaState


class DPSOLAPlus(DPSOLA):
    """Ours: DPSOLA with inertia in every search, and a rare mutation."""

    name = "dpsola-plus"

    keep_inertia: bool = True
    inertia: float = 0.55  # Change 2.
    mutation: float = parameter(0.005, 0, 1)  # The share of all moves.

    def start(self, task: Task) -> "DpsolaPlusState":
        return DpsolaPlusState(**self.dpsola_fields(task), **self.pick("keep_inertia", "mutation"))


class DpsolaPlusState(DpsolaState):
    keep_inertia: bool
    mutation: float

    @inline
    def partial_inertia(self) -> float:
        """Change 1."""
        return self.inertia * self.keep_inertia

    @inline
    def search(self, i: int, search: int) -> None:
        if rarely(self.mutation > 0.0 and self.rng.uniform() < self.mutation):
            self.mutate(i)
        else:
            self.step(i, search)

    @kernel
    def mutate(self, i: int) -> None:
        """Change 3: go to the global best, with one coordinate drawn anew."""
        particles, axis = self.particles, self.rng.below(self.box.dim)
        particles.place(i, particles.bests[self.swarm.leader])
        particles.positions[i, axis] = self.box.low[axis] + self.rng.uniform()
