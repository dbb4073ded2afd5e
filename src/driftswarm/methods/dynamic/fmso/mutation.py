"""FMSO's Cauchy mutations. A parent's member has step sizes where a particle has a velocity."""

import math

from driftswarm.compiler.elementary import exp
from driftswarm.compiler.jit import inline
from driftswarm.compiler.lanes import blocks, clip, fma, read, store, write
from driftswarm.parts.particles import Particles
from driftswarm.parts.sampling import cauchy
from driftswarm.parts.walls import clip_to_box

SMALLEST_STEP = 1e-5


@inline
def set_steps(particles: Particles, i: int, step: float) -> None:
    for at in blocks(particles.box.dim):
        store(particles.velocities[i], at, step)


@inline
def mutate_position(particles: Particles, mutant: int, i: int) -> None:
    """x' = x + v C, with a Cauchy number C for each coordinate."""
    box = particles.box
    for at in blocks(box.dim):
        x, v = read(particles.positions[i], at), read(particles.velocities[i], at)
        x = clip_to_box(box, at, fma(v, cauchy(particles.rng), x))
        write(particles.positions[mutant], at, x)


@inline
def step_rates(dim: int) -> tuple[float, float]:
    """t and t'."""
    return 1.0 / math.sqrt(2.0 * math.sqrt(dim)), 1.0 / math.sqrt(2.0 * dim)


@inline
def mutate_steps(particles: Particles, mutant: int, i: int, rates: tuple[float, float]) -> None:
    """v' = v exp(t' N + t N_j), with one normal number N, and another for each coordinate."""
    rng, steps, dim = particles.rng, particles.velocities, particles.box.dim
    own_rate, shared_rate = rates
    shared = shared_rate * rng.normal()
    for at in blocks(dim):
        step = read(steps[i], at) * exp(fma(rng.normals(), own_rate, shared))
        store(steps[mutant], at, clip(step, SMALLEST_STEP, 1.0))
