"""LADABPSO (Moradi Geshlag and Sheykhzadeh), after figure 4 of the paper.

"A New Particle Swarm Optimization Model based on Learning Automata Using Deluge Algorithm for
Dynamic Environments".
"""

import math
from typing import Literal, Self

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy
from driftswarm.compiler.struct import Ints
from driftswarm.engine.method import MAX_PARTICLES, START, BatchState, Method, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.automata import Automata
from driftswarm.parts.deluge import Deluge
from driftswarm.parts.detection import differs
from driftswarm.parts.particles import Particles, Pulls
from driftswarm.parts.steering import ACTIONS, CONTINUE, FOLLOW, steered

RESPONSES = ("restart", "keep-best", "reevaluate")
RESTART, KEEP_BEST, REEVALUATE = range(len(RESPONSES))
SCATTER, PROBE, MOVE, DELUGE = range(START + 1, START + 5)


class LADABPSO(Method):
    """Automata steer the particles, and a deluge keeps them diverse."""

    name = "ladabpso"
    dynamic = responds = True

    particles: int = parameter(100, 1, MAX_PARTICLES)
    inertia: float = 0.729844  # Used only when `continuation` is "pso".
    cognitive: float = parameter(1.496180, 0)
    social: float = parameter(1.496180, 0)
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
    continuation: Literal["coast", "pso"] = "coast"
    initial_probabilities: Literal["equal", "random"] = "equal"
    automata_after_change: Literal["keep", "reset"] = "keep"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.p_min > self.p_max:
            raise ValueError(f"p_min ({self.p_min}) must not be above p_max ({self.p_max})")

    def fitted(self, task: Task) -> Self:
        return self.replace(interval=self.interval or task.period)

    def start(self, task: Task) -> "LadabpsoState":
        size = self.particles
        fields = task.fields(2 * size)  # The particles, then their mutants.
        return LadabpsoState(
            **fields,
            particles=Particles.on(fields["batch"], size, task.box, task.rng, self.speed_limit),
            automata=Automata.equal(size, len(ACTIONS), self.reward, self.penalty),
            deluge=Deluge(most_mutation=self.p_max, least_mutation=self.p_min, rise=self.rise),
            parents=np.zeros(size, np.int64),
            size=size,
            stride=1 if self.update == "particle" else size,
            coasts=self.continuation == "coast",
            random_probabilities=self.initial_probabilities == "random",
            resets_automata=self.automata_after_change == "reset",
            response=RESPONSES.index(self.response),
            interval=self.interval or 0,
            **self.pick("inertia", "cognitive", "social", "sweeps"),
        )


class LadabpsoState(BatchState):
    particles: Particles
    automata: Automata
    deluge: Deluge
    parents: Ints  # The particle behind each mutant.
    size: int
    stride: int  # How many particles move between updates of the global best.
    inertia: float
    cognitive: float
    social: float
    coasts: bool
    random_probabilities: bool
    resets_automata: bool
    response: int
    interval: int
    sweeps: int
    sweeps_left: int = 0
    leader: int = 0
    last_change: int = 0

    @kernel
    def advance(self) -> None:
        i = self.batch.first
        if self.phase == MOVE and i + self.stride < self.size:  # Every second evaluation.
            self.learn(i)
            self.move(i + 1)
            self.batch.ask(i + 1, 1)
        else:
            self.between_moves()

    @kernel
    def between_moves(self) -> None:
        batch = self.batch
        if self.phase == MOVE:
            for i in range(batch.first, self.size):
                self.learn(i)
            self.deluge.flood(self.particles.values)
            self.sweeps_left = self.sweeps
            self.sweep()
        elif self.phase == DELUGE:
            self.accept_mutants()
            self.deluge.rain()
            self.sweep()
        elif self.phase == PROBE:
            if differs(self.particles.best_values[self.leader], batch.answer()):
                self.changes += 1
                self.react()
            else:
                self.start_moving()
        elif self.phase == SCATTER:
            for i in range(self.size):
                self.remember(i, batch.values[i])
            self.start_moving()
        else:
            self.reset_automata()
            self.scatter(RESTART)

    @kernel
    def react(self) -> None:
        self.last_change = self.evaluations
        if self.resets_automata:
            self.reset_automata()
        self.scatter(self.response)

    @kernel
    def reset_automata(self) -> None:
        for i in range(self.size):
            self.automata.probabilities[i, FOLLOW] = self.automata.probabilities[i, CONTINUE] = 0.5
            if self.random_probabilities:
                self.automata.randomize(i, self.rng)

    @kernel
    def scatter(self, response: int) -> None:
        particles = self.particles
        for i in range(self.size):
            if response == REEVALUATE or (response == KEEP_BEST and i == self.leader):
                copy(particles.positions[i], particles.bests[i])
                particles.forget(i)
            else:
                particles.scatter(i, particles.starting_speed())
        self.phase = SCATTER
        self.batch.ask(0, self.size)

    @inline
    def remember(self, i: int, value: float) -> None:
        particles = self.particles
        if value < particles.best_values[self.leader]:
            self.leader = i
        particles.remember(i, value)

    @kernel
    def start_moving(self) -> None:
        for i in range(self.stride):
            self.move(i)
        self.phase = MOVE
        self.batch.ask(0, self.stride)

    @inline
    def move(self, i: int) -> None:
        pulls = Pulls(self.inertia, self.cognitive, self.social)
        pulls = steered(pulls, self.automata.choose(i, self.rng), self.coasts)  # Eq. 4.
        self.particles.step(i, self.particles.bests[self.leader], pulls)

    @inline
    def learn(self, i: int) -> None:
        value = self.batch.values[i]
        self.automata.reinforce(i, 1.0 * (value < self.particles.values[i]))
        self.remember(i, value)

    @inline
    def elapsed(self) -> float:
        """How much of the interval between changes has passed."""
        if self.interval:
            return self.evaluations % self.interval / self.interval
        if self.last_change == 0:
            return 0.0
        return min((self.evaluations - self.last_change) * self.changes / self.last_change, 1.0)

    @kernel
    def sweep(self) -> None:
        """Ask for the next sweep's mutants, or else begin the next iteration.

        No mutant depends on another's value, so a sweep is one batch.
        """
        self.deluge.schedule(self.elapsed())
        while self.sweeps_left > 0:
            self.sweeps_left -= 1
            count = 0
            for i in range(self.size):
                self.parents[count] = i
                mutant = self.batch.points[self.size + count]
                count += self.deluge.mutate(self.particles.positions[i], mutant, self.box, self.rng)
            if count > 0:
                self.phase = DELUGE
                self.batch.ask(self.size, count)
                return
            self.deluge.rain()
        if self.particles.best_values[self.leader] == math.inf:  # There is nothing to follow yet.
            self.scatter(RESTART)
        elif self.informed:
            self.start_moving()
        else:
            self.phase = PROBE
            self.batch.ask_copy(self.particles.bests[self.leader])

    @kernel
    def accept_mutants(self) -> None:
        for mutant in range(self.batch.count):
            row, i = self.size + mutant, self.parents[mutant]
            if self.deluge.accepts(self.batch.values[row]):
                copy(self.particles.positions[i], self.batch.points[row])
                self.remember(i, self.batch.values[row])

    def action_probabilities(self) -> dict[str, float]:
        return self.automata.mean_probabilities(ACTIONS)
