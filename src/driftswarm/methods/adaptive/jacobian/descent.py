"""What the two local searches share: a base point, differences around it, and trials from it."""

import functools
import math
from typing import ClassVar

import numpy as np

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.methods.adaptive.jacobian.axes import Axes
from driftswarm.methods.adaptive.jacobian.resizable import Resizable

ENDED, PROBING, STEPPING = range(3)
SHORTENING = 0.97  # Of a stand-in for a late point, which must not be its twin.
FINEST = 3e-8  # A probe's share of a variable's magnitude: about the root of the rounding error.
# Slopes that lead nowhere may be a solver's noise, so they are measured again this much wider.
WIDENING, WIDEST = 300.0, 3e-3
LEAST_MAGNITUDE = 1e-3  # Of a variable's range.
FLAT = 1e-3  # Probes that `constraints=` has moved say nothing across a spread thinner than this.


class Descent(Resizable):
    """It asks for a round of probes, or for one trial, and goes on when it has their outputs.

    The outputs are the residuals, or else the value and the constraints.
    """

    resizable: ClassVar[tuple[str, ...]] = (
        *("base", "kept", "step", "aside"),
        *("probes", "offsets", "rules", "saved"),
    )

    takes_whole: ClassVar[bool] = False

    base: Vector  # In the box,
    kept: Vector  # as is the best trial from it.
    step: Vector  # Of the trial.
    aside: Vector  # A point that is worth trying, though nothing waits for it.
    probes: Matrix  # For each: its axis, and its step.
    offsets: Matrix  # The steps that each axis's probes really took.
    rules: Matrix  # From `Axes.rules`, at the base.
    saved: Matrix  # The `table`, unless it is too large to save.
    phase: int = ENDED
    share: float = FINEST  # Of the forward differences.
    rival: float = math.inf  # The best merit when the run began.
    merit: float = math.inf  # Of the base,
    kept_merit: float = math.inf  # and of the best trial, each by the search's own measure.
    earlier: float = math.inf  # The base's merit one and
    earliest: float = math.inf  # two steps ago.
    iterations: int = 0
    setbacks: int = 0  # Trials from this base that were shortened.
    has_converged: bool = False
    is_cut_short: bool = False  # It was still gaining, but so slowly that others get a turn.

    @functools.cached_property
    def axes(self) -> Axes:
        return Axes(vars(self)["task"], self.takes_whole)

    @property
    def table(self) -> Matrix:
        """Outputs: a row of slopes for each axis, then the base's, then the best trial's."""
        table: Matrix = vars(self).get("unsaved", self.saved)
        return table

    def allocate(self, width: int, is_saved: bool = True) -> None:
        table = np.zeros((len(self.axes) + 2, width))
        if is_saved:
            self.rebind(saved=table)
        else:
            vars(self)["unsaved"] = table
        self.phase = ENDED

    def keep(self, point: Vector, outputs: Vector, merit: float) -> None:
        self.rebind(kept=np.array(point))
        self.table[-1], self.kept_merit = outputs, merit

    def begin(self, rival: float, rng: np.random.Generator | None) -> None:
        """From the point that is kept. With `rng`, that is no guess but a shot in the dark."""
        self.rival, self.share, self.has_converged, self.is_cut_short = rival, FINEST, False, False
        self.iterations, self.merit, self.earlier = 0, math.inf, math.inf
        self.advance()

    def advance(self) -> None:
        """Make the best trial the base."""
        self.rebind(base=self.kept.copy())
        self.table[-2] = self.table[-1]
        self.earliest, self.earlier, self.merit = self.earlier, self.merit, self.kept_merit
        self.iterations += 1
        self.differentiate()

    def differentiate(self) -> None:
        count = len(self.axes)
        self.rebind(rules=self.axes.rules(self.base), offsets=np.zeros((count, count)))
        self.send_probes(self.probes_at(self.base))

    def probe_lengths(self, point: Vector) -> Vector:
        ranges = self.axes.ranges(point)
        return self.share * np.clip(self.axes.magnitudes(point), LEAST_MAGNITUDE * ranges, ranges)

    def probes_at(self, point: Vector) -> Matrix:
        """One along each axis: forwards, unless there is more room backwards."""
        (down, up), lengths = self.axes.room(point), self.probe_lengths(point)
        forwards, backwards = (
            np.maximum(self.rules[:, :1] + self.rules[:, 1:] * each, 0.0).sum(axis=0)
            for each in (lengths, -lengths)
        )
        is_back = np.where(up < lengths, -down > up, (backwards < forwards) & (-down >= lengths))
        steps = np.clip(np.where(is_back, -lengths, lengths), down, up)
        return np.column_stack([np.arange(len(steps)), steps])

    def send_probes(self, probes: Matrix) -> None:
        """Two along one axis make a central difference."""
        axes = probes[:, 0].astype(int)
        self.table[axes], self.offsets[axes] = 0.0, 0.0
        self.rebind(probes=probes, phase=PROBING)

    def widen(self) -> bool:
        """Measure the slopes again, more coarsely. False if that has been tried."""
        if self.share * WIDENING > WIDEST:
            return False
        self.share *= WIDENING
        self.differentiate()
        return True

    def trial(self, stand_ins: int = 0) -> Vector:
        return self.axes.moved(self.base, self.step * SHORTENING**stand_ins)

    def probe(self, centre: Vector, slot: int, stand_ins: int, is_reversed: bool) -> Vector:
        step = np.zeros(len(self.axes))
        step[int(self.probes[slot, 0])] = self.probes[slot, 1] * (-1 if is_reversed else 1)
        return self.axes.moved(centre, step * SHORTENING**stand_ins)

    def near(self, point: Vector, stand_ins: int) -> Vector:
        """A candidate for a start, or its stand-in."""
        if stand_ins == 0:
            return point
        return self.axes.moved(point, stand_ins * FINEST * self.axes.ranges(point))

    def take_probe(self, slot: int, point: Vector, outputs: Vector) -> bool:
        """False if the probe failed, and is worth trying on the other side."""
        changes, axis = outputs - self.table[-2], int(self.probes[slot, 0])
        if (is_unknown := np.isnan(changes)).any():
            if not np.isnan(self.table[-2, is_unknown]).all():
                return False
            changes[is_unknown] = 0.0
        step = self.axes.step(self.base, point)
        sign = math.copysign(1.0, step[axis])
        self.table[axis] += sign * changes
        self.offsets[axis] += sign * step
        return True

    def slopes(self) -> Matrix:
        """Turn the table's differences into slopes. An axis whose probes failed has none."""
        differences, lengths = self.table[:-2], abs(self.offsets).max(axis=0)
        lengths[lengths == 0.0] = math.inf
        if np.count_nonzero(self.offsets) > np.count_nonzero(self.offsets.diagonal()):
            differences[:] = np.linalg.pinv(self.offsets / lengths, rtol=FLAT) @ differences
        differences /= lengths[:, None]
        self.offsets[:] = np.eye(len(lengths))  # So that some axes can be probed again.
        return differences

    def try_step(self, step: Vector) -> None:
        self.rebind(step=step, aside=np.zeros(0), phase=STEPPING)

    def plan(self) -> None:
        """The probes are in. Try a step, or end."""
        raise NotImplementedError

    def judge(self, point: Vector, outputs: Vector | None, is_hurried: bool) -> None:
        """The trial is in. Try another, advance, or end.

        `is_hurried` says that probes around it are under way, so it had better be taken as it is.
        """
        raise NotImplementedError
