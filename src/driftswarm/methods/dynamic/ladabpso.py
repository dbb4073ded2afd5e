"""LADABPSO (Moradi Geshlag and Sheykhzadeh), after figure 4 of the paper.

"A New Particle Swarm Optimization Model based on Learning Automata Using Deluge Algorithm for
Dynamic Environments". The headings below are the figure's blocks. It maximises, and we minimise.
"""

from typing import Any, Literal, Self

from driftswarm.compiler.jit import inline, kernel, rarely
from driftswarm.compiler.phases import inline_phase, phase, then
from driftswarm.compiler.struct import Row
from driftswarm.engine.method import MAX_PARTICLES, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.actions import ACTIONS, weights_for
from driftswarm.parts.automata import Automata
from driftswarm.parts.deluge import Deluge
from driftswarm.parts.limits import SCALAR, Size
from driftswarm.parts.single_swarm import Swarm
from driftswarm.parts.skeleton import DynamicMethod, DynamicState

RESPONSES = ("restart", "keep-best", "reevaluate")
RESTART, KEEP_BEST, REEVALUATE = range(len(RESPONSES))


class LADABPSO(DynamicMethod):
    """Automata steer the particles, and a deluge keeps them diverse."""

    name = "ladabpso"

    particles: int = parameter(100, 1, MAX_PARTICLES)
    reward: float = parameter(0.01, 0, 1)
    penalty: float = parameter(0.01, 0, 1)
    p_max: float = parameter(0.6, 0, 1)
    p_min: float = parameter(0.3, 0, 1)
    interval: int | None = parameter(None, 1, 2**53)  # Unset: the problem's, or the mean gap seen.
    sweeps: int = parameter(1, 0, 10_000)
    rise: float = parameter(1 / 5000, 0)
    speed_limit: float = parameter(0.5, 0)
    response: Literal["restart", "keep-best", "reevaluate"] = "restart"
    update: Literal["particle", "iteration"] = "particle"
    continuation: Literal["coast", "pso"] = "coast"  # Only "pso" uses the inertia.
    initial_probabilities: Literal["equal", "random"] = "equal"
    automata_after_change: Literal["keep", "reset"] = "keep"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.p_min > self.p_max:
            raise ValueError(f"p_min ({self.p_min}) must not be above p_max ({self.p_max})")

    def fitted(self, task: Task) -> Self:
        return self.replace(interval=self.interval or task.period)

    def size(self, dim: int) -> Size:
        # Sweeps that mutate nothing follow each other in one step.
        draws = self.sweeps * self.particles * (dim + SCALAR)
        operations = int(min(draws, 1 / self.p_min) if self.p_min else draws) * SCALAR
        return Size(self.particles, trials=self.particles, operations=operations)

    def ladabpso_fields(self, task: Task) -> dict[str, Any]:
        fields = self.dynamic_fields(task, self.speed_limit)
        particles, size = fields["particles"], self.particles
        automata = Automata.equal(len(particles.values), len(ACTIONS), self.reward, self.penalty)
        return fields | {
            "swarm": Swarm.of(particles, self.update, size),
            "automata": automata,
            "deluge": Deluge.of(particles, size, self.rise),
            "coasts": self.continuation == "coast",
            "random_probabilities": self.initial_probabilities == "random",
            "resets_automata": self.automata_after_change == "reset",
            "response": RESPONSES.index(self.response),
            "interval": self.interval or 0,
            **self.pick("p_max", "p_min", "sweeps"),
        }

    def start(self, task: Task) -> "LadabpsoState":
        return LadabpsoState(**self.ladabpso_fields(task))


class LadabpsoState(DynamicState):
    swarm: Swarm
    automata: Automata
    deluge: Deluge
    coasts: bool
    random_probabilities: bool
    resets_automata: bool
    response: int
    p_max: float
    p_min: float
    interval: int
    sweeps: int
    sweeps_done: int = 0
    last_change: int = 0
    responds_anew: bool = True

    # For each particle: initialise its automaton, velocity and position, and evaluate it.

    @phase
    def initialise(self) -> None:
        self.initialise_automata()
        self.swarm.scatter()
        then(self.find_bests)

    @kernel
    def initialise_automata(self) -> None:
        for i in range(len(self.automata.chosen)):
            if self.random_probabilities:
                self.automata.randomize(i, self.rng)
            else:
                self.automata.equalize(i)

    @phase
    def find_bests(self) -> None:
        self.swarm.remember_batch()
        self.iterate()

    # Repeat. If a change is detected: re-initialise, re-evaluate, and update pbest and gbest.

    @kernel
    def look_for_change(self) -> None:
        """The paper does not say how. We evaluate gbest again."""
        if self.swarm.has_best():
            self.probe(self.particles.bests[self.swarm.leader], self.swarm.best_value())
        else:
            self.swarm.scatter()
            then(self.find_bests)

    @inline
    def respond(self) -> None:
        swarm, particles = self.swarm, self.particles
        self.note_change()
        for i in range(swarm.size):
            if self.response == REEVALUATE or (self.response == KEEP_BEST and i == swarm.leader):
                particles.place(i, particles.bests[i])
                particles.forget(i)
            else:
                particles.scatter(i, particles.starting_speed())
        swarm.ask_all()

    @inline
    def note_change(self) -> None:
        self.last_change = self.evaluations
        if self.resets_automata:
            self.initialise_automata()

    @inline
    def recover(self) -> None:
        self.swarm.remember_batch()

    # For each particle: select an action, move, evaluate, and learn.

    @kernel
    def iterate(self) -> None:
        self.move()  # One compiled copy, for all but the moves that follow `learn`.

    @inline
    def move(self) -> None:
        swarm = self.swarm
        self.automata.expect(len(ACTIONS))
        for i in swarm.moving():
            action = self.automata.choose(i, self.rng)
            weights = weights_for(action, self.weights(), self.coasts)
            swarm.step(i, weights)  # Eq. 4 or the same velocity; eq. 2.
        swarm.ask_moving()
        then(self.learn)

    @inline_phase
    def learn(self) -> None:
        swarm = self.swarm
        self.automata.expect(len(ACTIONS))
        for i in swarm.moving():
            self.automata.reinforce(i, 1.0 * swarm.has_improved(i))  # Eq. 3.
            swarm.remember(i, swarm.value(i))  # pbest and gbest.
        swarm.end_turn()
        if rarely(swarm.is_first_turn()):
            self.begin_deluge()
        else:
            self.move()

    # The deluge: choose WL and Up. Repeat: mutate, accept what is beyond WL, and raise WL.

    @kernel
    def begin_deluge(self) -> None:
        self.deluge.choose_level(self.particles.values[: self.swarm.size])
        self.sweeps_done = 0
        self.mutate()

    @kernel
    def mutate(self) -> None:
        """No mutant depends on another's value, so a sweep over the swarm is one batch."""
        if self.sweeps_done == self.sweeps:  # The paper gives no stop criterion.
            self.look_for_change()
        else:
            probability = (self.p_max - self.p_min) * (1.0 - self.elapsed()) + self.p_min  # Eq. 5.
            corner, side = self.mutation_range()
            self.deluge.ask_mutants(probability, corner, side)
            then(self.accept)

    @inline
    def mutation_range(self) -> tuple[Row, float]:
        """The lowest corner and the side of the cube that coordinates are drawn from."""
        return self.box.low, 1.0

    @inline
    def elapsed(self) -> float:
        """Eq. 5's (iter mod interval) / interval, in evaluations, and at the time of the sweep."""
        if self.interval:
            return self.evaluations % self.interval / self.interval
        if self.last_change == 0:
            return 0.0
        return min((self.evaluations - self.last_change) * self.changes / self.last_change, 1.0)

    @phase
    def accept(self) -> None:
        deluge = self.deluge
        for mutant in deluge.mutants():
            if deluge.value(mutant) < deluge.level:
                self.swarm.remember(deluge.replace_parent(mutant), deluge.value(mutant))
        deluge.raise_level()
        self.sweeps_done += 1
        self.mutate()

    def action_probabilities(self) -> dict[str, float]:
        return self.automata.mean_probabilities(ACTIONS)
