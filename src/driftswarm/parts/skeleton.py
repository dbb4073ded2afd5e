"""The skeleton of every paper's method.

A method is a series of phases, in its paper's order. Where the paper evaluates, a phase asks for
the points and names, with `then`, the phase that takes their values. If it asked for none, that
phase follows at once. Any other step is a plain call.

    initialise -> the method's phases, again and again

A method for problems that move gains the phases that detect a change, and respond to it:

    iterate -> the method's phases -> probe -> detect_change -> iterate
                                                    |              ^
                                                  react -> respond, recover
"""

import math
from typing import Any, Final

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.phases import is_next, phase, resume, resume_if_inline, then
from driftswarm.compiler.struct import Row
from driftswarm.engine.method import BatchState, Method, Task
from driftswarm.engine.settings import parameter
from driftswarm.parts.detection import differs
from driftswarm.parts.limits import Size, check_size
from driftswarm.parts.particles import Particles, Weights


class SwarmMethod(Method):
    def size(self, dim: int) -> Size:
        raise NotImplementedError

    def swarm_fields(self, task: Task, speed_limit: float = math.inf) -> dict[str, Any]:
        """The fields of a `SwarmState`, unless the method is too large."""
        size = self.size(task.box.dim)
        check_size(self, size, task.box.dim)
        fields = task.fields(size.particles + size.trials)
        particles = Particles.on(fields["batch"], size.particles, task.box, task.rng, speed_limit)
        weights = {name: getattr(self, name, 0.0) for name in Weights._fields}
        return fields | weights | {"particles": particles}


class SwarmState(BatchState):
    particles: Particles
    inertia: Final[float]  # The method's parameters of these names, if it has them.
    cognitive: Final[float]
    social: Final[float]

    @phase
    def initialise(self) -> None:
        """The first phase. There are no values yet."""
        raise NotImplementedError

    @kernel
    def advance(self) -> None:
        # A loop here would cost the methods that ask for one point at a time 4% of their speed.
        if not resume_if_inline(self) or self.batch.count == 0:
            self.resume_until_asked()

    @kernel
    def resume_until_asked(self) -> None:
        while resume(self) and self.batch.count == 0:
            pass

    @inline
    def weights(self) -> Weights:
        return Weights(self.inertia, self.cognitive, self.social)


class RespondingMethod(SwarmMethod):
    dynamic = responds = True

    def dynamic_fields(self, task: Task, speed_limit: float = math.inf) -> dict[str, Any]:
        return self.swarm_fields(task, speed_limit) | {"sentinel": padded(task.box.dim)}


class DynamicMethod(RespondingMethod):
    """One whose particles fly. The default weights are Clerc and Kennedy's constriction."""

    inertia: float = 0.729844
    cognitive: float = parameter(1.496180, 0)
    social: float = parameter(1.496180, 0)


class DynamicState(SwarmState):
    sentinel: Row  # The best point as of the last probe.
    sentinel_value: float = math.inf
    probed_value: float = math.inf  # The stored value of the point that is being probed.
    unaware: int = 0  # Probes that are yet to notice the change that was last counted.
    complete_at: int = 0  # The evaluation that completes the batch last given to `watch_batch`.
    responds_anew: bool = False  # To a change during a response. If not, it is asked for again.

    def iterate(self) -> None:
        """Take the first step of an iteration."""
        raise NotImplementedError

    def respond(self) -> None:
        """Ask for the response to a change: one point or more."""
        raise NotImplementedError

    def recover(self) -> None:
        """Take the values of the response."""
        raise NotImplementedError

    @inline
    def best(self) -> tuple[Row, float]:
        """The best point that the method holds, and its value, if it calls `probe_sentinel`."""
        return self.sentinel, math.inf

    @inline
    def probe(self, point: Row, value: float) -> None:
        """Evaluate a stored point again, if it has a value and nobody will tell us of a change."""
        self.probed_value = value
        if self.informed or value == math.inf:
            self.batch.ask(0, 0)
        else:
            self.batch.ask_copy(point)
        then(self.detect_change)

    @inline
    def probe_sentinel(self) -> None:
        """The very latest best could have been found after a change, and would then hide it."""
        self.probe(self.sentinel, self.sentinel_value)

    @phase
    def detect_change(self) -> None:
        if self.has_changed(1):
            self.react()
        else:
            self.begin_iteration()

    @inline
    def has_changed(self, probes: int) -> bool:
        """Read a probe, one of so many in an iteration. All notice a change, but it counts once."""
        if self.batch.count == 0:
            return False
        changed = differs(self.probed_value, self.batch.answer())
        if changed and self.unaware <= 0:
            self.changes += 1
            self.unaware = probes
        self.unaware -= 1
        return changed

    @kernel
    def react(self) -> None:
        if self.responds_anew or not is_next(self.end_response):
            self.respond()
        self.sentinel_value, self.unaware = math.inf, 0
        self.watch_batch()
        then(self.end_response)

    @phase
    def end_response(self) -> None:
        if self.responds_anew or not self.was_cut_short():  # Otherwise `react` follows.
            self.recover()
            self.begin_iteration()

    @kernel
    def begin_iteration(self) -> None:
        if not self.informed:
            point, value = self.best()
            if value < self.sentinel_value:
                copy(self.sentinel, point)
                self.sentinel_value = value
        self.iterate()

    @inline
    def watch_batch(self) -> None:
        self.complete_at = self.evaluations + self.batch.count

    @inline
    def was_cut_short(self) -> bool:
        """Whether a change came before the whole of the watched batch was evaluated."""
        return self.evaluations < self.complete_at
