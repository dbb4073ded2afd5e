"""Jobs for other libraries. Swarms get the weights that our `pso` has by default."""

import random

import numpy as np

INERTIA, PULL = 0.4, 2.0


def _pygmo_job(problem, algorithm, particles):
    import pygmo

    def job():
        population = pygmo.population(problem, particles, seed=0)
        return pygmo.algorithm(algorithm).evolve(population).problem.get_fevals()

    return job


def _pygmo_options(evaluations, particles):
    # Variant 1 has an inertia weight, and neighbourhood 1 is the global best.
    weights = {"omega": INERTIA, "eta1": PULL, "eta2": PULL, "variant": 1, "neighb_type": 1}
    return weights | {"gen": evaluations // particles, "seed": 0}


def pygmo_built_in(function, dim, particles, evaluations):
    import pygmo

    algorithm = pygmo.pso(**_pygmo_options(evaluations, particles))
    return _pygmo_job(getattr(pygmo, function)(dim), algorithm, particles)


def pygmo_per_point(function, dim, particles, evaluations):
    import pygmo

    class Problem:
        def fitness(self, x):
            return (function(x),)

        def get_bounds(self):
            return [-5.0] * dim, [5.0] * dim

    return _pygmo_job(Problem(), pygmo.pso(**_pygmo_options(evaluations, particles)), particles)


def pygmo_batch(function, dim, particles, evaluations):
    import pygmo

    class Problem:
        def fitness(self, x):
            return function(x[None])

        def batch_fitness(self, flat):
            return function(flat.reshape(-1, dim))

        def get_bounds(self):
            return [-5.0] * dim, [5.0] * dim

    algorithm = pygmo.pso_gen(**_pygmo_options(evaluations, particles))
    algorithm.set_bfe(pygmo.bfe(pygmo.member_bfe()))
    return _pygmo_job(Problem(), algorithm, particles)


def evosax_jitted(function, dim, particles, evaluations, same_work=False):
    """Its PSO draws two numbers for a whole particle, and has no walls or limit of speed."""
    import jax
    import jax.numpy as jnp
    from evosax.algorithms import PSO

    jax.config.update("jax_enable_x64", True)

    def sphere(x):
        return jnp.sum(x * x, axis=1)

    def griewank(x):
        waves = jnp.prod(jnp.cos(x / jnp.sqrt(jnp.arange(1.0, dim + 1))), axis=1)
        return sphere(x) / 4000 - waves + 1

    objective, reach = {"sphere": (sphere, 100), "griewank": (griewank, 600)}[function]

    class SameWork(PSO):
        def _ask(self, key, state, params):
            x, bests = state.population, state.population_best
            own, social = PULL * jax.random.uniform(key, (2, *x.shape))
            leader = bests[jnp.argmin(state.fitness_best)]
            velocity = INERTIA * state.velocity + own * (bests - x) + social * (leader - x)
            velocity = jnp.clip(velocity, -reach / 10, reach / 10)
            held = jnp.clip(x + velocity, -reach, reach)
            return held, state.replace(velocity=jnp.where(held == x + velocity, velocity, 0.0))

    swarm = (SameWork if same_work else PSO)(population_size=particles, solution=jnp.zeros(dim))
    weights = {"inertia_coeff": INERTIA, "cognitive_coeff": PULL, "social_coeff": PULL}
    parameters, generations = swarm.default_params.replace(**weights), evaluations // particles

    def generation(state, key):
        points, state = swarm.ask(key, state, parameters)
        return swarm.tell(key, points, objective(points), state, parameters)[0], None

    @jax.jit
    def whole_run(key):
        points = jax.random.uniform(key, (particles, dim), minval=-reach, maxval=reach)
        state = swarm.init(key, points, objective(points), parameters)
        return jax.lax.scan(generation, state, jax.random.split(key, generations))[0].best_fitness

    def job():
        whole_run(jax.random.key(0)).block_until_ready()
        return particles * (generations + 1)

    return job


def deap_landscape(peaks, evaluations):
    from deap.benchmarks import movingpeaks

    settings = movingpeaks.SCENARIO_2 | {"npeaks": peaks, "lambda_": 0.0}
    landscape = movingpeaks.MovingPeaks(dim=5, random=random.Random(0), **settings)
    points = np.random.default_rng(0).uniform(0, 100, (evaluations, 5)).tolist()
    return lambda: len([landscape(point) for point in points])


def gmpb_landscape(evaluations):
    """Instance F2, in batches of 100."""
    import gmpb

    ranges = {"lb": -50.0, "ub": 50.0, "eta_range": (0.0, 50.0)}
    landscape = gmpb.GMPB(gmpb.GMPBConfig(d=5, m=10, change_frequency=5000, **ranges), seed=0)
    batches = np.random.default_rng(0).uniform(-50, 50, (evaluations // 100, 100, 5))
    return lambda: sum(len(landscape.evaluate_batch(batch)) for batch in batches)


def cmaes_ask_tell(function, dim, evaluations):
    import cmaes

    def job():
        optimizer = cmaes.CMA(np.ones(dim), 2.0, bounds=np.array([(-5.0, 5.0)] * dim), seed=0)
        size = optimizer.population_size
        for _ in range(evaluations // size):
            optimizer.tell([(x, function(x)) for x in (optimizer.ask() for _ in range(size))])
        return evaluations // size * size

    return job


PYSWARMS_FIRST_RUN = """
import pyswarms
swarm = pyswarms.single.GlobalBestPSO(10, 2, {"c1": 2.0, "c2": 2.0, "w": 0.4})
swarm.optimize(lambda x: (x * x).sum(axis=1), iters=10, verbose=False)
"""
