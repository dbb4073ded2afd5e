"""The two papers' equations, against values worked by hand and plain NumPy."""

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.compiler.jit import kernel
from driftswarm.compiler.lanes import WIDTH
from driftswarm.engine.box import Codec
from driftswarm.engine.random import Random
from driftswarm.engine.search import Search
from driftswarm.parts.automata import Automata
from driftswarm.parts.deluge import Deluge
from driftswarm.parts.detection import differs

DIM = WIDTH  # One block, so that a plain reference can draw the same random numbers.


def started(method, dim=DIM, **options):
    return Search(method, Codec.between(np.zeros(dim), np.ones(dim)), rng=0, **options)


def bowl(points):
    return np.sum((points - 0.9) ** 2, axis=-1)


def waiting(search):
    return search.waiting_points()


def answer(search, values=None):
    """Tell the waiting batch these values, or the bowl's."""
    points = waiting(search)
    state, batch = search.state, search.state.batch
    batch.values[batch.first : batch.first + batch.count] = (
        bowl(points) if values is None else values
    )
    state.evaluations += batch.count
    state.advance()


def twin(rng):
    copy = Random.seeded(0, len(rng.pool) // 4)
    copy.restore(rng.export())
    return copy


def flown(x, v, limit):
    v = np.clip(v, -limit, limit)
    return np.clip(x + v, 0, 1), np.where((x + v < 0) | (x + v > 1), 0, v)


def reinforced(p, action, success, a, b):
    """DPSOLA's eqs. 6 and 7."""
    chosen = np.arange(len(p)) == action
    if success:
        return np.where(chosen, p + a * (1 - p), (1 - a) * p)
    return np.where(chosen, (1 - b) * p, b / (len(p) - 1) + (1 - b) * p)


def roulette(p, rng):
    return np.searchsorted(np.cumsum(p), rng.uniform())


class PlainSwarm:
    """A copy of a swarm that has just been scattered, to be stepped in NumPy."""

    def __init__(self, search):
        particles = search.state.particles
        self.rng, self.x, self.v = (
            twin(search.state.rng),
            waiting(search),
            particles.velocities.copy(),
        )
        self.f, self.limit = bowl(self.x), particles.speed_limit
        self.p, self.best = self.x.copy(), self.f.copy()

    def g(self):
        return self.p[self.best.argmin()]

    def draws(self):
        count = 2 * self.x.shape[1]
        first = self.rng.reserve(count)
        return np.reshape([self.rng.scaled(first + k, 1.0)[0] for k in range(count)], (2, -1))

    def pulls(self, i):
        r1, r2 = self.draws()
        return r1 * (self.p[i] - self.x[i]), r2 * (self.g() - self.x[i])

    def fly(self, i, v):
        self.x[i], self.v[i] = flown(self.x[i], v, self.limit)

    def evaluate(self, i):
        improved, self.f[i] = bowl(self.x[i]) < self.f[i], bowl(self.x[i])
        if self.f[i] < self.best[i]:
            self.p[i], self.best[i] = self.x[i], self.f[i]
        return improved


@pytest.mark.parametrize(
    ("success", "expected"),
    [(1.0, [0.45, 0.37, 0.18]), (0.0, [0.5, 0.24, 0.26]), (0.25, [0.4875, 0.2725, 0.24])],
)
def test_an_automatons_update_by_hand(success, expected):
    automata = Automata.equal(1, 3, reward=0.1, penalty=0.2)
    automata.probabilities[0], automata.chosen[0] = [0.5, 0.3, 0.2], 1
    kernel(Automata.reinforce)(automata, 0, success)
    np.testing.assert_allclose(automata.probabilities[0], expected)


@kernel
def play(automata, odds, rng, rounds):
    for _ in range(rounds):
        for i in range(len(automata.chosen)):
            automata.reinforce(i, 1.0 * (rng.uniform() < odds[automata.choose(i, rng)]))


def test_automata_reach_the_limits_that_theory_gives():
    odds = np.array([0.2, 0.8, 0.5, 0.6])
    penalising, inactive = Automata.equal(200, 4, 0.01, 0.01), Automata.equal(200, 4, 0.01, 0.0)
    for automata in (penalising, inactive):
        play(automata, odds, Random.seeded(0), 5000)
        np.testing.assert_allclose(automata.probabilities.sum(axis=1), 1)
    inverse = 1 / (1 - odds)  # L_RP settles in inverse proportion to the chance of a penalty.
    np.testing.assert_allclose(penalising.probabilities.mean(0), inverse / inverse.sum(), atol=0.01)
    assert inactive.probabilities[:, 1].mean() > 0.99


@pytest.mark.parametrize("dim", [1, 4, 5, 8, 9, 12, 13, 70])  # Every way that a row can end.
@pytest.mark.parametrize("update", ["iteration", "particle"])
def test_pso(update, dim):
    search = started(ds.PSO(particles=6, social=1.7, speed_limit=0.3, update=update), dim)
    swarm = PlainSwarm(search)
    for group in np.split(np.arange(60) % 6, 10 if update == "iteration" else 60):
        answer(search)
        for i in group:
            personal, social = swarm.pulls(i)
            swarm.fly(i, 0.4 * swarm.v[i] + 2 * personal + 1.7 * social)
        np.testing.assert_allclose(waiting(search), swarm.x[group], atol=1e-12)
        for i in group:
            swarm.evaluate(i)


def neighbours(topology, x, i):
    if topology == "fixed":
        return [j for j in range(len(x)) if j // 3 == i // 3]
    if topology == "ring":
        return [(i - 1) % len(x), i, (i + 1) % len(x)]
    return np.argsort(np.linalg.norm(x - x[i], axis=1))[:3]


@pytest.mark.parametrize("dim", [8, 10])
@pytest.mark.parametrize("topology", ["fixed", "ring", "euclidean"])
@pytest.mark.parametrize("kind", [ds.DGLCPSO, ds.DPSOLA])
def test_dglcpso_and_dpsola(kind, topology, dim):
    size, endgen, steered = 10, 8, kind is ds.DPSOLA
    settings = {"a": 1.1, "b": 0.9, "topology": topology, "neighbours": 3, "speed_limit": 0.2}
    method = kind(
        particles=size, **settings, **({"reward": 0.2, "penalty": 0.1} if steered else {})
    )
    search = started(method, dim, budget=size * (endgen + 1))
    swarm, odds, leaders = PlainSwarm(search), np.full((size, 3), 1 / 3), list(range(size))
    for k in range(1, endgen + 1):
        answer(search)
        q = 1 / (endgen + 1 - k)
        for i in range(size):
            candidates = [leaders[i], *neighbours(topology, swarm.x, i)]
            leaders[i] = min(candidates, key=swarm.best.__getitem__)  # Eq. 5.
        actions = [roulette(each, swarm.rng) if steered else 0 for each in odds]
        for i in range(size):
            personal, social = swarm.pulls(i)
            own, local = (1.1 + q) * personal, (0.9 - q) * (swarm.p[leaders[i]] - swarm.x[i])
            eq_3, eq_9, eq_10 = (
                0.4 * swarm.v[i] + own + local + 2 * social,
                own + local,
                own + 2 * social,
            )
            swarm.fly(i, (eq_3, eq_9, eq_10)[actions[i]])
        np.testing.assert_allclose(waiting(search), swarm.x, atol=1e-12)
        if steered:
            np.testing.assert_allclose(search.state.automata.probabilities, odds)
        for i in range(size):
            odds[i] = reinforced(odds[i], actions[i], swarm.evaluate(i), 0.2, 0.1)


def test_ladabpso_follows_figure_4():
    size, interval = 5, 40
    search = started(ds.LADABPSO(particles=size, interval=interval, reward=0.2, penalty=0.1))
    swarm, odds = PlainSwarm(search), np.full((size, 2), 0.5)

    def next_is(points):
        answer(search)
        np.testing.assert_allclose(waiting(search), points, atol=1e-12)

    for _ in range(8):
        for i in range(size):
            action = roulette(odds[i], swarm.rng)
            follow = 1.49618 * sum(swarm.pulls(i))  # Eq. 4.
            swarm.fly(i, (follow, swarm.v[i])[action])
            next_is([swarm.x[i]])
            odds[i] = reinforced(odds[i], action, swarm.evaluate(i), 0.2, 0.1)
        spent = search.state.evaluations + 1
        mutation = 0.3 * (interval - spent % interval) / interval + 0.3  # Eq. 5.
        level, draws = swarm.f.mean(), [swarm.draws() for _ in range(size)]
        mutants = {
            i: np.where(chance < mutation, fresh, swarm.x[i])
            for i, (chance, fresh) in enumerate(draws)
            if np.any(chance < mutation)
        }
        next_is(list(mutants.values()))
        for i, mutant in mutants.items():
            if bowl(mutant) < level:
                swarm.x[i] = mutant
                swarm.evaluate(i)
        next_is([swarm.g()])
    np.testing.assert_allclose(search.state.automata.probabilities, odds)


def until_the_probe(method):
    search = started(method)
    while search.state.evaluations < 200 or search.state.batch.first != 2 * method.particles:
        answer(search)
    return search


@pytest.mark.parametrize(
    ("response", "kept"), [("restart", 0), ("keep-best", 1), ("reevaluate", 9)]
)
def test_ladabpso_responds_to_a_probe_that_differs(response, kept):
    search = until_the_probe(ds.LADABPSO(particles=9, response=response))
    memories, odds = search.state.particles.bests.copy(), search.state.automata.probabilities.copy()
    answer(search, 77.0)
    assert np.all(waiting(search) == memories, axis=1).sum() == kept
    np.testing.assert_array_equal(search.state.automata.probabilities, odds)
    answer(search, 100.0)
    assert search.best().fun == 100


def test_ladabpso_learns_an_interval_that_it_is_not_given():
    state = started(ds.LADABPSO()).state
    state.evaluations = 700
    assert state.elapsed() == 0
    state.changes, state.last_change = 3, 600
    assert state.elapsed() == 0.5


def test_the_water_leaves_failures_out_and_rises_whatever_its_sign():
    deluge = Deluge(most_mutation=0.6, least_mutation=0.3, rise=1 / 5000)
    for sign in (1, -1):
        deluge.flood(np.array([40.0 * sign, np.inf, 60.0 * sign]))
        deluge.rain()
        assert deluge.level == pytest.approx(50 * sign - 0.01)


def test_rounding_is_not_a_change():
    assert not any(differs(*pair) for pair in [(1.0, 1 + 1e-15), (0.0, 0.0), (np.inf, np.inf)])
    assert all(differs(*pair) for pair in [(1.0, 1 + 1e-9), (0.0, 1e-300), (np.inf, 1.0)])


@pytest.mark.parametrize(("improving", "own_odds"), [(3, 0.55), (2, 0.4)])
def test_psola_is_rewarded_when_more_than_half_improve(improving, own_odds):
    search = started(ds.PSOLA(particles=4, reward=0.1, penalty=0.2))
    answer(search, 1.0)
    action = search.state.automata.chosen[0]
    answer(search, np.where(np.arange(4) < improving, 0.0, 2.0))
    assert search.state.automata.probabilities[0, action] == pytest.approx(own_odds)


@pytest.mark.parametrize(
    ("rule", "rewarded"), [("previous", 3), ("personal-best", 2), ("global-best", 1)]
)
def test_lapso2s_reward_rules(rule, rewarded):
    search = started(ds.LAPSO2(particles=4, reward=0.1, penalty=0, reward_rule=rule))
    answer(search, [5.0, 5.0, 5.0, 1.0])
    answer(search, 9.0)
    answer(search, [9.0, 7.0, 3.0, 0.0])
    assert np.sum(search.state.automata.probabilities[:, 0] != 0.5) == rewarded


@pytest.mark.parametrize(("kind", "moves"), [(ds.LAPSO2, False), (ds.LAPSO3, True)])
def test_lapso3_frees_a_particle_that_is_stuck(kind, moves):
    search = started(kind(particles=1))
    search.state.particles.velocities[:] = 0
    start = waiting(search)
    for _ in range(20):
        answer(search)
    assert np.any(waiting(search) != start) == moves


@pytest.mark.parametrize("scope", ["swarm", "particle"])
@pytest.mark.parametrize("style", ["adventurous", "conservative"])
def test_la_tuned(scope, style):
    search = started(ds.LATuned(particles=3, scope=scope, style=style, reward=0.3, penalty=0.1))
    swarm, marks, owners = PlainSwarm(search), (20, 10, 10), 1 if scope == "swarm" else 3
    sizes = marks if style == "adventurous" else (3, 3, 3)
    odds = [[np.full(size, 1 / size) for size in sizes] for _ in range(owners)]
    settings, actions = np.array([[10, 5, 5]] * owners), [None] * owners
    for _ in range(12):
        answer(search)
        for i in range(3):
            if i < owners:
                actions[i] = [roulette(p, swarm.rng) for p in odds[i]]
                nudged = np.clip(settings[i] + actions[i] - 1, 0, np.subtract(marks, 1))
                settings[i] = actions[i] if style == "adventurous" else nudged
            w, c1, c2 = settings[i % owners] * [0.05, 0.2, 0.2]
            personal, social = swarm.pulls(i)
            swarm.fly(i, w * swarm.v[i] + c1 * personal + c2 * social)
        np.testing.assert_allclose(waiting(search), swarm.x, atol=1e-12)
        improved = [swarm.evaluate(i) for i in range(3)]
        for i, success in enumerate([sum(improved) > 1.5] if owners == 1 else improved):
            odds[i] = [
                reinforced(*pair, success, 0.3, 0.1)
                for pair in zip(odds[i], actions[i], strict=True)
            ]
