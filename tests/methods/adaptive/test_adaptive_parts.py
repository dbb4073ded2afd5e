"""Each of `adaptive`'s moves alone, against what algebra or statistics says it must do."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import lsq_linear

from driftswarm.compiler.lanes import as_row, padded
from driftswarm.engine.box import Codec
from driftswarm.engine.method import Measurement
from driftswarm.engine.random import Random
from driftswarm.methods.adaptive.automaton import (
    BFGS_MOVE,
    CMA_MOVE,
    COORDINATE_MOVE,
    MIXED_MOVE,
    USUAL_DESCENT,
    PursuitAutomaton,
)
from driftswarm.methods.adaptive.bisection import Bisection
from driftswarm.methods.adaptive.coordinates import JUMP, Coordinates
from driftswarm.methods.adaptive.line_search import LineSearch
from driftswarm.methods.adaptive.move import Blackboard
from driftswarm.methods.adaptive.pipelined_bfgs import NO_SLOT, PipelinedBFGS
from driftswarm.methods.adaptive.ravine import LEAP, RETURN, STAY, Ravine
from driftswarm.methods.adaptive.tickets import Tickets
from driftswarm.parts.algebra import rank
from driftswarm.parts.cma_es import CMAES
from driftswarm.parts.folding import fold, unfold

DIM = 5
BOX = Codec.between(np.zeros(DIM), np.ones(DIM)).box
MIDDLE, LOWEST = as_row(np.full(DIM, 0.5)), np.array([0.3, 0.6, 0.45, 0.7, 0.2])
ROOT = stats.ortho_group.rvs(DIM, random_state=0) * np.logspace(0, 3, DIM)
HESSIAN = ROOT @ ROOT.T


def valley(x):
    return np.sum(((x - LOWEST) @ ROOT) ** 2) / 2


def fill_slots(bfgs, function):
    point = padded(DIM)
    while (slot := bfgs.next_slot()) != NO_SLOT:
        bfgs.receive(bfgs.send(slot, point), 0, function(point))
    bfgs.learn()


def play(move, function, count):
    point = padded(DIM)
    for _ in range(count):
        ticket = move.propose(point)
        move.values[ticket] = function(point)
    move.learn()


def test_ranks_are_a_stable_sort():
    values, order = np.array([3, np.inf, 1, 3, -2, np.inf, 1, -9]), np.zeros(7, np.int64)
    rank(values, 7, order)
    np.testing.assert_array_equal(order, np.argsort(values[:7], kind="stable"))


def test_folding_is_a_mirror_with_rounded_corners():
    point, origin = padded(DIM), padded(DIM)
    fold(BOX, as_row([0.4, -0.05, 0.0, -0.4, 1.6]), 0.0, MIDDLE, point)
    np.testing.assert_allclose(point, [0.4, 0, 0.0125, 0.3, 0.5], atol=1e-15)
    wanted = as_row([0, 1e-9, 0.5, 0.97, 1])
    unfold(BOX, wanted, origin)
    fold(BOX, origin, 0.0, MIDDLE, point)
    np.testing.assert_allclose(point, wanted, rtol=1e-9)


def started_cma(width):
    cma = CMAES.within(BOX, Random.seeded(0), 10)
    cma.restart(MIDDLE, width)
    return cma


def test_cma_ess_points_are_mirrored_pairs_at_right_angles():
    cma, points = started_cma(0.01), padded(10, DIM)
    for point in points:
        cma.propose(point)
    steps = points - MIDDLE
    np.testing.assert_allclose(steps[::2], -steps[1::2], atol=1e-15)
    np.testing.assert_allclose(np.triu(steps[::2] @ steps[::2].T, 1), 0, atol=1e-15)


def test_cma_es_learns_the_inverse_hessian():
    cma = started_cma(0.1)
    for _ in range(250):
        play(cma, valley, 10)
    np.testing.assert_allclose(cma.centre, LOWEST, atol=1e-8)
    assert np.linalg.cond(cma.shape @ HESSIAN @ cma.shape.T) < 20 < np.linalg.cond(HESSIAN)


def test_random_ranks_neither_grow_nor_shrink_cma_es():
    cma, generator, growths = started_cma(1e-6), np.random.default_rng(0), []
    for _ in range(40):
        cma.restart(MIDDLE, 1e-6)
        for _ in range(40):
            play(cma, lambda x: generator.random(), 10)
        growths.append(np.log(cma.width / 1e-6))
    assert abs(np.mean(growths)) < 0.8  # On a slope, or in a bowl, it is past 7.


def started_bfgs(axes=range(DIM), start=MIDDLE):
    bfgs = PipelinedBFGS.within(BOX, np.array(axes), Tickets())
    bfgs.directions.lengths[:] = 0.01
    bfgs.restart(start, np.inf)
    return bfgs


def finished(bfgs, function):
    while not bfgs.has_ended():
        fill_slots(bfgs, function)
    return bfgs.origin


def test_bfgs_finds_the_minimum_and_conjugate_directions():
    bfgs = started_bfgs()
    while bfgs.value > 1e-18:
        fill_slots(bfgs, valley)
    np.testing.assert_allclose(bfgs.origin, LOWEST, atol=1e-8)
    rows = bfgs.directions.rows
    assert np.linalg.cond(rows @ HESSIAN @ rows.T) < 1e-3 * np.linalg.cond(HESSIAN)


def test_bfgs_moves_only_its_own_axes():
    axes, expected = [0, 2], MIDDLE.copy()
    expected[axes] -= np.linalg.solve(HESSIAN[axes][:, axes], (HESSIAN @ (MIDDLE - LOWEST))[axes])
    np.testing.assert_allclose(finished(started_bfgs(axes), valley), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_bfgs_ends_on_the_walls_that_bounded_least_squares_does(seed):
    generator = np.random.default_rng(seed)
    matrix, data = generator.normal(size=(7, DIM)), 2 * generator.normal(size=7)
    start = as_row(np.clip(generator.uniform(-1, 2, DIM), 0, 1))  # Mostly on walls.
    found = finished(started_bfgs(start=start), lambda x: np.sum((matrix @ x - data) ** 2))
    np.testing.assert_allclose(found, lsq_linear(matrix, data, (0, 1), "bvls").x, atol=1e-6)


def test_bfgs_widens_its_probes_for_an_objective_in_single_precision():
    found = finished(started_bfgs(), lambda x: float(np.float32(1 + valley(x.astype(np.float32)))))
    assert valley(found) < 1e-5


@pytest.mark.parametrize(("first", "points"), [(3.0, 1), (0.5, 2), (20.0, 2), (0.003, 4)])
def test_a_line_search_finds_a_parabolas_minimum(first, points):
    line = LineSearch.empty()
    line.first_wall = line.last_wall = 100
    line.begin(9.0, -6.0, first)
    line.add(line.next, (line.next - 3) ** 2)
    while line.goes_on():
        line.add(line.next, (line.next - 3) ** 2)
    assert (line.strides[line.best()], line.count - 1) == (pytest.approx(3), points)


def test_bisection_frees_each_variable_from_its_own_traps():
    def rastrigin(x):
        return np.sum(100 * (x - LOWEST) ** 2 + 10 - 10 * np.cos(20 * np.pi * (x - LOWEST)))

    board = Blackboard(
        box=BOX,
        rng=Random.seeded(0),
        tickets=Tickets(),
        measurement=Measurement(constraints=np.zeros(0)),
        best=as_row(MIDDLE),
        best_value=rastrigin(MIDDLE),
    )
    bisection, point = Bisection.along(board, np.arange(DIM)), padded(DIM)
    for _ in range(70 * DIM):
        axis = bisection.propose(point)
        assert np.flatnonzero(point != board.best).tolist() == [axis]
        bisection.accept(axis, point, value := rastrigin(point))
        if value < board.best_value:
            board.best[:], board.best_value = point, value
    np.testing.assert_allclose(board.best, LOWEST, atol=0.005)


def test_jumps_move_one_variable_by_a_cauchy_law_cut_off_at_the_walls():
    jumps, points = (
        Coordinates.within(BOX, Random.seeded(0), np.full(DIM, 0.016), 8),
        padded(1000, DIM),
    )
    for point in points:
        jumps.propose(as_row(LOWEST), point)
    assert np.all(np.sum(points != LOWEST, axis=1) == 1)
    law = stats.cauchy(LOWEST[0], JUMP).cdf
    edges = np.array([0.1, 0.2, 0.4, 0.6, 0.8])
    shares = np.mean(points[::DIM, :1] < edges, axis=0)
    expected = (law(edges) - law(0)) / (law(1) - law(0))
    assert shares == pytest.approx(expected, abs=0.012)  # Random ones would be off by 0.04.


def test_jumps_that_paid_are_tried_together():
    jumps, points = (
        Coordinates.within(BOX, Random.seeded(0), np.full(DIM, 0.016), 8),
        padded(4, DIM),
    )
    axes = [jumps.propose(MIDDLE, point) for point in points[:3]]
    jumps.keep(axes[0], points[0])
    jumps.keep(axes[2], points[2])
    jumps.propose(MIDDLE, points[3])
    assert points[3].tolist() == [points[0, 0], 0.5, points[2, 2], 0.5, 0.5]


def test_the_automaton_pursues_the_best_gain_for_each_evaluation():
    automaton = PursuitAutomaton.of_kind("automaton", Random.seeded(0), np.zeros(DIM))
    automaton.probabilities[:] = 0.25
    automaton.gains[[CMA_MOVE, BFGS_MOVE, COORDINATE_MOVE]] = 2, 3, 0.6
    automaton.uses[[CMA_MOVE, BFGS_MOVE, COORDINATE_MOVE]] = 9, 29, 1
    automaton.end_round(0.0, USUAL_DESCENT)
    # 0.7 * 0.25 + 0.3 * (0.1 * prior + 0.9 for CMA-ES)
    np.testing.assert_allclose(automaton.probabilities, [0.4654, 0.1816, 0.1765, 0.178])
    automaton.penalize(CMA_MOVE)
    np.testing.assert_allclose(automaton.probabilities * 0.67422, [0.13962, 0.1816, 0.1765, 0.178])


def test_the_roulette_passes_over_closed_moves():
    automaton = PursuitAutomaton.of_kind("prior", Random.seeded(0), np.zeros(DIM))
    automaton.is_open[[BFGS_MOVE, MIXED_MOVE]] = False
    counts = np.bincount([automaton.choose() for _ in range(4000)])
    assert counts[BFGS_MOVE] == 0
    assert counts / 4000 == pytest.approx([0.872, 0, 0, 0.128], abs=0.025)


def test_a_leap_follows_the_bend_of_the_valley_and_is_cut_if_it_fails():
    ravine, place = Ravine.of(2), padded(2)
    actions = []
    for leg, angle in enumerate((-0.1, 0.0, 0.1, 0.2)):
        place[:] = np.cos(angle), np.sin(angle)
        actions.append(ravine.end_leg(6 * leg, place, 10.0 - leg))
    assert actions == [STAY, STAY, STAY, LEAP]
    np.testing.assert_allclose(ravine.landing, [np.cos(0.3), np.sin(0.3)], atol=1.1e-3)  # 0.1 ** 3
    assert (ravine.end_leg(24, place, 7.5), ravine.reach) == (RETURN, 0.3)


def test_a_run_that_converges_does_not_leap():
    ravine, place = Ravine.of(2), padded(2)
    for leg in range(6):
        place[:] = 0.1**leg
        assert ravine.end_leg(6 * leg, place, 0.01**leg) == STAY
