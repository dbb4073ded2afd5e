"""mQSO (Blackwell and Branke 2006).

"Multiswarms, Exclusion, and Anti-Convergence in Dynamic Environments".
"""

from typing import Self

from driftswarm.compiler.jit import inline, kernel
from driftswarm.engine.method import START, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.exclusion import exclude, share_of_box
from driftswarm.parts.quantum import MOVE, RESPOND_ALONE, SCATTER, QuantumMethod, QuantumState
from driftswarm.parts.response import BEGIN, PROBE, RESPOND
from driftswarm.parts.swarms import MAX_SWARMS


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

    def start(self, task: Task) -> "MqsoState":
        return MqsoState(
            **self.quantum_fields(task, self.swarms, copies=True),
            **self.pick("exclusion_radius", "convergence_radius"),
        )


class MqsoState(QuantumState):
    exclusion_radius: float
    convergence_radius: float

    @kernel
    def between_turns(self) -> None:
        swarms, s = self.swarms, self.turn
        if self.phase == START:
            while swarms.count < len(swarms.best_values):
                swarms.scatter(swarms.add(self.size), 0.0)
            self.phase = BEGIN
            swarms.ask(0, swarms.count)
            return
        if self.phase == PROBE:
            if self.has_changed():
                self.phase = RESPOND_ALONE
                self.ask_memories(swarms.starts[s], self.size)
                return
        elif self.phase == RESPOND_ALONE:
            self.recover(s, s + 1)
        else:
            if self.phase == RESPOND:
                self.recover(0, swarms.count)
            elif self.phase != MOVE:
                swarms.learn()
            self.turn = s + 1 if self.phase in (MOVE, SCATTER) and s + 1 < swarms.count else 0
            if self.turn == 0:
                self.prevent_convergence()
                exclude(swarms, self.exclusion_radius)
            if self.probe():
                return
        if swarms.marked[self.turn]:
            self.phase = SCATTER
            swarms.scatter(self.turn, 0.0)
        else:
            self.start_moving()

    @inline
    def prevent_convergence(self) -> None:
        """When all swarms have converged, the worst is to start again."""
        for s in range(self.swarms.count):
            if self.swarms.spans(s, self.neutral, self.convergence_radius):
                return
        if self.convergence_radius > 0.0:
            self.swarms.marked[self.swarms.worst()] = True

    @kernel
    def react(self) -> None:
        self.interrupt()
        self.ask_memories(0, self.swarms.end())

    @kernel
    def recover(self, first: int, stop: int) -> None:
        self.take_memories(self.swarms.starts[first])
        for s in range(first, stop):
            self.swarms.elect(s)
            self.swarms.marked[s] = False  # The mark came from stale values.
