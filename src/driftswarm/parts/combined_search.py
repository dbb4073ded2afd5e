"""Velocities that follow three bests at once: the personal p, the local l and the global g.

v = inertia v + personal r1 (p - x) + local (l - x) + social r2 (g - x)
"""

from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import (
    HALF,
    Block,
    blocks,
    ends_in_half,
    fma,
    last_half,
    padded,
    read,
    spread,
)
from driftswarm.compiler.struct import Row, Rows, Struct
from driftswarm.parts.particles import Particles

TERMS = INERTIA, PERSONAL, FIXED_LOCAL, RANDOM_LOCAL, SOCIAL = range(5)


class Searches(Struct):
    """Numbered sets of weights. Looking one up spares a branch that no processor could predict."""

    particles: Particles
    weights: Rows
    random_local: bool  # Whether r1 multiplies the local term too.

    @classmethod
    def of(cls, particles: Particles, count: int, random_local: bool) -> "Searches":
        weights = padded(count, len(TERMS))
        return cls(particles=particles, weights=weights, random_local=random_local)

    @inline
    def define(
        self, search: int, inertia: float, personal: float, local: float, social: float
    ) -> None:
        weights = self.weights[search]
        weights[INERTIA], weights[PERSONAL], weights[SOCIAL] = inertia, personal, social
        weights[RANDOM_LOCAL if self.random_local else FIXED_LOCAL] = local

    @inline
    def step(self, i: int, search: int, local_best: Row, global_best: Row) -> None:
        """Update particle i's velocity by this search, and then x = x + v."""
        particles, weights = self.particles, self.weights[search]
        rng, dim, limit = particles.rng, particles.box.dim, spread(particles.speed_limit)
        position, velocity = particles.positions[i], particles.velocities[i]
        best = particles.bests[i]
        inertia, personal, social = weights[INERTIA], weights[PERSONAL], weights[SOCIAL]
        random_local, fixed_local = weights[RANDOM_LOCAL], weights[FIXED_LOCAL]
        r1 = rng.reserve(2 * dim)
        r2 = r1 + dim

        def move(at: Block) -> None:
            x, v = read(position, at), inertia * read(velocity, at)
            v = fma(rng.scaled(r1 + at[0], personal), read(best, at) - x, v)
            v = fma(rng.scaled(r1 + at[0], random_local, fixed_local), read(local_best, at) - x, v)
            v = fma(rng.scaled(r2 + at[0], social), read(global_best, at) - x, v)
            particles.fly(i, at, v, limit)

        for at in blocks(dim - HALF):
            move(at)
        if ends_in_half(dim):
            move(last_half(dim))
