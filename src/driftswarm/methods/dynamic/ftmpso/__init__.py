"""FTMPSO (Yazdani and others 2013).

"A Novel Multi-Swarm Algorithm for Optimization in Dynamic Environments Based on Particle Swarm
Optimization". We follow EDOLAB's program, and the steps' numbers are ours. An iteration:

1. The finder swarm moves, and starts again if it is on a tracker's peak.
2. If it has converged, its best particles become a tracker, and it starts again.
3. The trackers that are awake move. Of the first two that are too close, the worse is deleted.
4. Trackers that have slowed down sleep, except the best.
5. The best tracker tries points in a shrinking cube round its best.

After a change, each tracker is scattered round its best, as widely as the shift has been.
"""

import math
from typing import Final, Self

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded, squared_distance
from driftswarm.compiler.phases import inline_phase, phase, then
from driftswarm.compiler.struct import Row, Rows, Vector
from driftswarm.engine.method import MAX_PARTICLES, Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.dynamic.ftmpso.swarms import FtmpsoSwarms
from driftswarm.parts.anchors import Anchors
from driftswarm.parts.exclusion import share_of_box
from driftswarm.parts.limits import MAX_SWARMS, Size
from driftswarm.parts.skeleton import DynamicMethod, DynamicState

EXCLUSION = 0.5  # Of the side of a tracker's share of the box.
ASSUMED_TRACKERS = 10  # Until there is one.
LAG = 2  # The finder's best is compared with that of so many iterations ago.
CLOUD, SCATTER = 0.2, 0.5  # Half-widths after a change, over the shift.
SHRINKING = 0.8  # The cloud shrinks by a uniform factor from this to 1.


class FTMPSO(DynamicMethod):
    """A finder swarm looks for peaks, and leaves a tracker swarm on each."""

    name = "ftmpso"

    finder_size: int = parameter(10, 1, MAX_PARTICLES)
    tracker_size: int = parameter(5, 1, MAX_PARTICLES)
    max_trackers: int = parameter(200, 1, MAX_SWARMS)
    convergence_radius: float | None = parameter(None, 0)  # Unset: 0.5 / 10 ** (1 / dim).
    sleep_speed: float = parameter(0.004, 0)
    cloud_trials: int = parameter(20, 0, MAX_PARTICLES)
    initial_shift: float = parameter(0.01, 0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tracker_size > self.finder_size:
            raise ValueError(
                f"tracker_size ({self.tracker_size}) must not be above finder_size "
                f"({self.finder_size})"
            )

    def fitted(self, task: Task) -> Self:
        usual = EXCLUSION * share_of_box(ASSUMED_TRACKERS, task.box.dim)
        return self.replace(convergence_radius=usual) if self.convergence_radius is None else self

    def size(self, dim: int) -> Size:
        particles = self.finder_size + self.max_trackers * self.tracker_size
        selection = self.finder_size * self.tracker_size
        numbers = particles * (dim + 2)
        return Size(particles, swarms=self.max_trackers + 1, numbers=numbers, operations=selection)

    def start(self, task: Task) -> "FtmpsoState":
        fields = self.dynamic_fields(task)
        swarms = FtmpsoSwarms.empty(fields["particles"], self.max_trackers + 1)
        return FtmpsoState(
            **fields,
            **self.pick("finder_size", "tracker_size", "convergence_radius"),
            **self.pick("sleep_speed", "cloud_trials"),
            swarms=swarms,
            anchors=Anchors.of(swarms),
            history=padded(LAG, task.box.dim),
            shift_sums=np.zeros(len(swarms.names)),
            shift_counts=np.zeros(len(swarms.names)),
            shift=self.initial_shift,
            cloud_width=CLOUD * self.initial_shift,
        )


class FtmpsoState(DynamicState):
    swarms: FtmpsoSwarms
    anchors: Anchors
    history: Rows  # The finder's bests after its last steps.
    shift_sums: Vector  # Of the shifts that each tracker has seen, under its name.
    shift_counts: Vector
    finder_size: int
    tracker_size: int
    convergence_radius: float
    sleep_speed: Final[float]
    cloud_trials: int
    shift: float
    cloud_width: float
    exclusion_radius: float = 0.0
    finder_steps: int = 0  # Since it started again.
    current: int = 0  # The next tracker to look at in step 1, and the best in step 5.
    trials_left: int = 0

    @phase
    def initialise(self) -> None:
        self.add_finder()

    @kernel
    def iterate(self) -> None:
        """Step 1."""
        swarms, finder = self.swarms, self.swarms.finder()
        swarms.step(finder, self.weights())
        swarms.ask(finder, finder + 1)
        self.current, self.finder_steps = 0, self.finder_steps + 1
        then(self.avoid_trackers)

    @phase
    def avoid_trackers(self) -> None:
        swarms, finder = self.swarms, self.swarms.finder()
        swarms.learn()
        square = self.exclusion_radius**2
        near = swarms.index.first_near(swarms.bests[finder], square, self.current, finder, -1)
        if near < finder:
            self.current = near + 1
            self.restart_finder()
        elif self.finder_steps > 0 and swarms.best_values[finder] == math.inf:
            self.restart_finder()  # It has nothing to follow.
        elif self.has_converged():
            self.found_tracker()
        else:
            self.move_trackers()

    @inline
    def restart_finder(self) -> None:
        self.swarms.restart_finder()
        self.finder_steps = 0

    @inline
    def has_converged(self) -> bool:
        """Step 2."""
        best = self.swarms.bests[self.swarms.finder()]
        former = self.history[self.finder_steps % LAG]
        has_stayed = squared_distance(best, former) < self.convergence_radius**2
        copy(former, best)
        return has_stayed and self.finder_steps > LAG

    @kernel
    def found_tracker(self) -> None:
        swarms = self.swarms
        s = swarms.convert_finder(self.tracker_size)
        self.anchors.clear(s)
        self.shift_sums[swarms.name(s)] = self.shift_counts[swarms.name(s)] = 0.0
        self.add_finder()

    @kernel
    def add_finder(self) -> None:
        self.swarms.add(self.finder_size)
        self.update_exclusion_radius()
        self.restart_finder()
        then(self.learn_finder)

    @inline
    def update_exclusion_radius(self) -> None:
        trackers = self.swarms.finder() if self.swarms.finder() > 0 else ASSUMED_TRACKERS
        self.exclusion_radius = EXCLUSION * share_of_box(trackers, self.box.dim)

    @phase
    def learn_finder(self) -> None:
        self.swarms.learn()
        self.move_trackers()

    @inline
    def move_trackers(self) -> None:
        """Step 3."""
        self.swarms.step_first(self.weights())
        then(self.learn_trackers)

    @phase
    def learn_trackers(self) -> None:
        swarms = self.swarms
        swarms.learn()
        if swarms.step_next(self.weights()):
            return
        if swarms.exclude_one(self.exclusion_radius):
            self.update_exclusion_radius()
        if swarms.finder() == 0:
            self.probe_sentinel()
        else:
            self.put_to_sleep()
            self.trials_left = self.cloud_trials
            self.try_near_best()

    @inline
    def put_to_sleep(self) -> None:
        """Step 4."""
        swarms = self.swarms
        for s in range(swarms.finder()):
            swarms.asleep[s] = swarms.asleep[s] or swarms.is_slower(s, self.sleep_speed)
        self.current = swarms.best_tracker()
        swarms.asleep[self.current] = False

    @inline
    def try_near_best(self) -> None:
        """Step 5, through the batch's spare row."""
        if self.trials_left > 0:
            self.trials_left, spare = self.trials_left - 1, len(self.particles.values)
            self.swarms.sample_cube(spare, self.current, self.cloud_width)
            self.batch.ask(spare, 1)
            then(self.learn_trial)
        else:
            self.cloud_width *= SHRINKING + (1.0 - SHRINKING) * self.rng.uniform()
            self.probe_sentinel()

    @inline_phase
    def learn_trial(self) -> None:
        self.swarms.offer(self.current, self.batch.points[self.batch.first], self.batch.answer())
        self.try_near_best()

    @inline
    def best(self) -> tuple[Row, float]:
        return self.swarms.best_point()

    @inline
    def respond(self) -> None:
        swarms, particles = self.swarms, self.particles
        self.estimate_shift()
        self.cloud_width, width = CLOUD * self.shift, SCATTER * self.shift
        for s in range(swarms.finder()):
            swarms.asleep[s] = False
            for i in swarms.members(s):
                swarms.sample_cube(i, s, 0.0 if i == swarms.starts[s] else width)
                particles.shake(i, width)
        swarms.return_to_memories(swarms.finder())
        swarms.ask(0, swarms.count)

    @inline
    def estimate_shift(self) -> None:
        """The mean of all the shifts that the living trackers have seen."""
        summed = count = 0.0
        for s in range(self.swarms.finder()):
            name, (is_anchored, distance) = self.swarms.name(s), self.anchors.distance(s)
            self.shift_sums[name] += distance
            self.shift_counts[name] += is_anchored
            summed, count = summed + self.shift_sums[name], count + self.shift_counts[name]
            self.anchors.renew(s)
        if count > 0:
            self.shift = summed / count

    @inline
    def recover(self) -> None:
        self.swarms.learn_afresh()
