"""mQSO (Blackwell and Branke 2006).

"Multiswarms, Exclusion, and Anti-Convergence in Dynamic Environments". We do not have its text.
Sections 2.2 and 4.2 of the LADABPSO paper give its outline and settings, and the steps' numbers are
ours. An iteration:

1. Anti-convergence: if all swarms have converged, mark the worst.
2. Exclusion: of two swarms that are too close, mark the worse.
3. Each swarm in turn:
   a. probes its best, and after a change evaluates its memories again;
   b. starts again if it is marked;
   c. and otherwise moves its particles, one at a time.
"""

from typing import Self

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.phases import inline_phase, is_next, phase, then
from driftswarm.engine.method import Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.exclusion import exclude, share_of_box
from driftswarm.parts.extents import spans
from driftswarm.parts.limits import MAX_SWARMS, Size
from driftswarm.parts.quantum import QuantumMethod, QuantumSwarms
from driftswarm.parts.reevaluation import ask_memories, take_memories
from driftswarm.parts.skeleton import DynamicState


class MQSO(QuantumMethod):
    """A fixed number of swarms, kept apart, each with a cloud of quantum particles."""

    name = "mqso"

    swarms: int = parameter(10, 1, MAX_SWARMS)
    exclusion_radius: float | None = parameter(None, 0)  # Unset: 0.5 / swarms ** (1 / dim).
    convergence_radius: float | None = parameter(None, 0)  # Unset: the same. 0 turns it off.

    def fitted(self, task: Task) -> Self:
        radii = self.pick("exclusion_radius", "convergence_radius")
        usual = 0.5 * share_of_box(self.swarms, task.box.dim)
        return self.replace(**{name: usual for name, radius in radii.items() if radius is None})

    def size(self, dim: int) -> Size:
        particles = self.swarms * (self.neutral + self.quantum)
        return Size(particles, trials=particles, swarms=self.swarms)

    def start(self, task: Task) -> "MqsoState":
        return MqsoState(
            **self.quantum_fields(task, self.swarms),
            **self.pick("exclusion_radius", "convergence_radius"),
        )


class MqsoState(DynamicState):
    swarms: QuantumSwarms
    exclusion_radius: float
    convergence_radius: float
    responds_anew: bool = True

    @phase
    def initialise(self) -> None:
        swarms = self.swarms
        while not swarms.is_full():
            swarms.scatter(swarms.add(swarms.swarm_size), 0.0)
        swarms.ask(0, swarms.count)
        then(self.find_bests)

    @phase
    def find_bests(self) -> None:
        self.swarms.learn()
        self.iterate()

    @kernel
    def iterate(self) -> None:
        self.prevent_convergence()
        exclude(self.swarms, self.exclusion_radius)  # Step 2.
        self.begin_turn(0)

    @inline
    def prevent_convergence(self) -> None:
        """Step 1."""
        swarms = self.swarms
        for s in range(swarms.count):
            if spans(swarms, s, swarms.neutral, self.convergence_radius):
                return
        if self.convergence_radius > 0.0:
            swarms.marked[swarms.worst()] = True

    @inline
    def begin_turn(self, s: int) -> None:
        self.swarms.current = s
        self.probe(self.swarms.bests[s], self.swarms.best_values[s])

    @inline_phase
    def detect_change(self) -> None:
        """Step 3a."""
        swarms = self.swarms
        if self.has_changed(swarms.count):
            ask_memories(swarms, swarms.current, swarms.current + 1)
            then(self.recover_alone)
        else:
            self.search()

    @phase
    def recover_alone(self) -> None:
        self.recover()
        self.search()

    @inline
    def search(self) -> None:
        swarms = self.swarms
        if swarms.marked[swarms.current]:  # Step 3b.
            swarms.scatter(swarms.current, 0.0)
            then(self.end_restart)
        else:  # Step 3c.
            swarms.move_first(self.weights())
            then(self.learn)

    @phase
    def end_restart(self) -> None:
        self.swarms.learn()
        self.end_turn()

    @inline_phase
    def learn(self) -> None:
        """Step 3c, after each particle."""
        if not self.swarms.move_next(self.weights()):
            self.end_turn()

    @kernel
    def end_turn(self) -> None:
        if self.swarms.current + 1 < self.swarms.count:
            self.begin_turn(self.swarms.current + 1)
        else:
            self.iterate()

    @inline
    def respond(self) -> None:
        """When we are told of a change, all the swarms take step 3a's response at once."""
        if is_next(self.learn):
            self.swarms.abandon_moves()
        ask_memories(self.swarms, 0, self.swarms.count)

    @kernel
    def recover(self) -> None:
        take_memories(self.swarms)
        for s in self.swarms.asked():
            self.swarms.marked[s] = False  # The mark came from stale values.
