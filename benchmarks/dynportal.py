"""DynPORTAL's time for an evaluation, beside a plain Numba version with the same exact bound."""

import math

import numba
import numpy as np
from timing import hardware, print_heading, print_row, seconds_each, show

import driftswarm as ds
from driftswarm.compiler.jit import allocating_kernel, call, entry_point
from driftswarm.compiler.struct import Matrix, Vector, numba_type
from driftswarm.engine.objective import Objective
from driftswarm.problems import DynPortal

POINTS = 5000
KAPPA, POWER, P_MU, P_GAMMA, P_W, L_MU, L_W1, L_W2, W_MU, W_W, I_MU, I_W = range(12)
HEIGHT, P0, W_ETA, S_MU, S_B, S_Q, S_W = range(7)
SCALE, EPSILON = 0.1, 1e-12


@numba.njit
def chain(z, sines, sided, single, extras):
    dim = len(z)
    for j in range(dim):
        v, t = sided[j, int(z[j] < 0)], abs(z[j])
        g = math.log(t + EPSILON)
        waves = math.sin(v[L_W1] * g) + math.sin(v[L_W2] * g)
        z[j] = np.sign(z[j]) * math.exp(g + v[L_MU] * (1 - math.exp(-100 * t * t)) * waves)
    for kind in extras:
        if kind == 0:
            for j in range(dim):
                v, t = sided[j, int(z[j] < 0)], abs(z[j]) / SCALE
                z[j] *= 1 + v[P_MU] * (1 - math.exp(-v[P_GAMMA] * t)) * math.sin(v[P_W] * t)
        elif kind == 1:
            for j in range(dim):
                v, t = sided[j, int(z[j] < 0)], abs(z[j])
                angle = v[W_W] * t / SCALE
                u = (angle / single[W_ETA]) ** 2
                z[j] *= 1 - SCALE * v[W_MU] * u * math.exp(-u) * math.cos(angle) / (t + EPSILON)
        elif kind == 2:
            whole = 2 ** ((dim - 1) / 2)
            for j in range(dim):
                sines[j] = math.sin(sided[j, int(z[j] < 0), I_W] * z[j])
                whole *= sines[j] ** 2
            for j in range(dim):
                z[j] += sided[j, int(z[j] < 0), I_MU] * whole / sines[j] if sines[j] else 0.0
        elif kind == 3:
            r = 0.0
            for j in range(dim):
                r += z[j] ** 2
            r = math.sqrt(r)
            wave = r ** single[S_B] * math.sin(single[S_W] * r ** single[S_Q])
            for j in range(dim):
                z[j] *= 1 + single[S_MU] * wave / (r + EPSILON)


@numba.njit
def drop(z, sided, weights, is_form_b, outer_power):
    summed = 0.0
    for j in range(len(z)):
        side, square = int(z[j] < 0), z[j] ** 2 / 25
        summed += weights[side, j] * (square if is_form_b else square ** sided[j, side, POWER])
    return 50 * (summed**outer_power if is_form_b else summed)


@numba.njit
def plain(points, values, centres, rotations, sided, single, extras, forms, weights, bound):
    """The last winner first, then the others by falling height."""
    dim, order, winner = points.shape[1], np.argsort(-single[:, HEIGHT]), 0
    z, least = np.empty(dim), np.empty(dim)
    for n, x in enumerate(points):
        best, first = -math.inf, winner
        for place in range(-1, len(order)):
            k = first if place < 0 else order[place]
            if single[k, HEIGHT] <= best and place >= 0:
                break
            if k == first and place >= 0:
                continue
            for i in range(dim):
                a = 0.0
                for j in range(dim):
                    a += rotations[k, i, j] * (x[j] - centres[k, j])
                shrink, offset = bound[k, i, int(a < 0), 0], bound[k, i, int(a < 0), 1]
                z[i], least[i] = a, math.copysign(max(0.0, shrink * abs(a) - offset), a)
            shape = sided[k], weights[k], forms[k], single[k, P0]
            if place < 0 or single[k, HEIGHT] - drop(least, *shape) > best:
                chain(z, least, sided[k], single[k], extras[k])
                value = single[k, HEIGHT] - drop(z, *shape)
                if value > best:
                    best, winner = value, k
        values[n] = best


@allocating_kernel
def ours(landscape, points, values):
    for n in range(len(points)):
        for j in range(points.shape[1]):
            landscape.variables[j] = points[n, j]
        values[n] = call(landscape.evaluate_at, landscape)


def jobs_for(problem, points):
    """Both versions on the problem's first environment, once they are seen to agree."""
    state, peaks, dim = problem.landscape, problem.peaks, problem.dim
    tables = [
        np.ascontiguousarray(table)
        for table in (
            state.centres.T,
            state.rotations[:peaks].swapaxes(1, 2),
            state.sided[:peaks].reshape(peaks, -1, 2, dim).transpose(0, 3, 2, 1),
            state.single[:peaks],
            state.extras[:peaks],
            state.is_form_b,
            state.weights,
            5 * state.terms[:, :4].reshape(dim, 2, 2, peaks).transpose(3, 0, 2, 1),
        )
    ]
    compiled = entry_point(ours, *map(numba_type, (Objective, Matrix, Vector)))
    mine, theirs = np.zeros((2, len(points)))
    jobs = (
        lambda: compiled(state, points, mine) or len(points),
        lambda: plain(points, theirs, *tables) or len(points),
    )
    for job in jobs:
        job()
    np.testing.assert_allclose(mine, theirs, rtol=1e-4, atol=1e-4)  # Chains amplify rounding.
    return jobs


def trackers_points(problem):
    optimizer, points = ds.Optimizer(problem.bounds, maximize=True, rng=0), []
    while len(points) < POINTS:
        batch = optimizer.ask()
        optimizer.tell(batch, [problem.peek(x) for x in batch])
        points.extend(batch)
    return np.array(points)


def random_points(problem):
    return np.random.default_rng(0).uniform(*problem.box, (POINTS, problem.dim))


if __name__ == "__main__":
    print(hardware())
    print_heading("Instance", "Points", "Ours", "Plain Numba", "Ratio")
    for name in ("P2", "P5", "P10"):
        for label, points in (("Random", random_points), ("`tracker`'s", trackers_points)):
            problems = [
                DynPortal.instance(name, rng=run, environments=1, change_every=10**12)
                for run in range(1, 6)
            ]
            times = [seconds_each(*jobs_for(each, points(each))) for each in problems]
            mine, theirs = np.mean(times, axis=0)
            print_row(name, label, show(mine), show(theirs), f"{theirs / mine:.1f}")
