"""The tracker when every trial is played for real: stay on the best hill, and ration the rest."""

import math
from typing import Any

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import copy, padded, squared_distance
from driftswarm.compiler.struct import Row
from driftswarm.engine.method import START, Incumbent
from driftswarm.methods.tracker.climbers import NONE
from driftswarm.methods.tracker.climbing import Climbing
from driftswarm.methods.tracker.sightings import OWN_HILL, Sightings

LOOK, LEAD, SAMPLE, CHALLENGE = range(START + 1, START + 5)
ALLOWANCE = 0.025  # The regret that exploring may cost for each trial, in reliefs.
RESERVE = 5.0  # For each variable: the most allowance that can be saved, or overdrawn.
WAYPOINT_SHARE = 0.25  # Of their regret counts, or a long way would end exploring for too long.
DITHER = 0.002  # The leader's ring stays wide enough to feel this share of the relief.
CANDIDATES = 12


class OnlineState(Climbing):
    """The leader's ring never rests, so it follows drift and jumps without any probe.

    While the allowance lasts, single trials sample other ground. One that comes close to the
    leader's value starts a challenger, which takes over if it climbs higher.
    """

    sightings: Sightings
    candidate: Row
    allowance: float
    leader: int = 0  # The other climber is the challenger.
    challenging: bool = False
    clearance: float = 0.0  # Of the sample that waits.
    stretch: float = 1.0  # How much wider the challenger would search, were its steps free.
    last_reading: int = 0

    @classmethod
    def of(cls, fields: dict[str, Any]) -> "OnlineState":
        dim = fields["box"].dim
        sightings = Sightings.none(dim)
        return cls(**fields, sightings=sightings, candidate=padded(dim), allowance=RESERVE * dim)

    @inline
    def observe(self) -> None:
        batch, level, relief = self.batch, self.climbers.levels[self.leader], self.sightings.relief
        for row in range(batch.first, batch.first + batch.count):
            self.allowance = min(self.allowance + ALLOWANCE, RESERVE * self.box.dim)
            cost = min(max((batch.values[row] - level) / (relief + 1e-300), 0.1), 2.0)
            if level < math.inf and row == self.route.waypoint:
                self.sightings.note(batch.points[row], batch.values[row], level, self.evaluations)
                self.allowance -= WAYPOINT_SHARE * cost
            elif level < math.inf and self.phase in (SAMPLE, CHALLENGE):
                self.allowance -= cost

    @inline
    def proceed(self) -> None:
        planned = self.mover.resume() if self.phase in (LEAD, CHALLENGE) else 0
        if planned == 0:
            self.end_task()
            planned = self.next_task()
        self.batch.ask(0, planned)

    @inline
    def respond(self) -> None:
        climbers, leader = self.climbers, self.leader
        climbers.radii[leader] = max(climbers.radii[leader], 0.1 * OWN_HILL)
        copy(self.batch.points[0], climbers.centres[leader])
        self.phase, self.challenging = LOOK, False
        self.batch.ask(0, 1)

    @kernel
    def end_task(self) -> None:
        climbers, sightings, now = self.climbers, self.sightings, self.evaluations
        leader, challenger = self.leader, 1 - self.leader
        point, value, level = self.batch.points[0], self.batch.values[0], climbers.levels[leader]
        if self.phase == LOOK:
            climbers.take(leader, value, 0.0)
        if self.phase in (LOOK, LEAD):
            self.last_reading = now
        elif self.phase == SAMPLE:
            sightings.note(point, value, level, now)
            root_dim = math.sqrt(self.box.dim)
            radius = min(max(0.5 * self.clearance, 0.015), 0.15 * root_dim)
            gain = 4.0 * sightings.relief * radius / root_dim
            self.stretch = max(1.0, radius / self.widest())
            climbers.place(challenger, point, value, radius / self.stretch, gain / self.stretch)
            self.challenging = value - gain < level
        elif self.phase == CHALLENGE and not self.challenger_has_hope():
            sightings.note(climbers.centres[challenger], climbers.levels[challenger], level, now)
            self.challenging = False
        if self.challenging and climbers.levels[challenger] < level:
            self.leader, self.challenging, self.last_reading = challenger, False, now
            if level < math.inf:
                sightings.note(climbers.centres[leader], level, climbers.levels[challenger], now)

    @inline
    def widest(self) -> float:
        """The radius at which a ring needs no waypoints."""
        return 0.499 * self.route.max_step

    @inline
    def challenger_has_hope(self) -> bool:
        climbers, k = self.climbers, 1 - self.leader
        behind = climbers.levels[k] - climbers.levels[self.leader]
        apart = climbers.distance(k, climbers.centres[self.leader]) > climbers.radii[k]
        able = behind < 2.0 * self.stretch * climbers.gains[k]
        able &= climbers.moves[k] <= 4 * self.stretch * self.box.dim
        return bool(behind < 0.0 or (apart and able))

    @kernel
    def next_task(self) -> int:
        """Plan the first rows of the next task, and return how many."""
        climbers, leader, sightings = self.climbers, self.leader, self.sightings
        level, faintest = climbers.levels[leader], DITHER * sightings.relief
        solvent = self.allowance > -RESERVE * self.box.dim
        # With limited steps, a pause would cost the way there and back.
        if self.challenging and (solvent or self.route.is_limited()):
            self.phase = CHALLENGE
            return self.mover.begin(1 - leader, faintest, False)
        if level == math.inf or (solvent and not self.challenging):
            rival = sightings.rival(climbers.centres[leader], level, self.evaluations)
            if rival != NONE or self.allowance > 0.0 or level == math.inf:
                self.sample(rival)
                return 1
        self.phase = LEAD
        climbers.radii[leader] = min(climbers.radii[leader], self.widest())
        climbers.stalls[leader] = 0.0  # Damped steps would fall behind a drift.
        return self.mover.begin_ring(leader, faintest, False)

    @inline
    def sample(self, rival: int) -> None:
        """Plan a trial at the rival, or at the most appealing sighting or new point."""
        sightings, candidate, greatest = self.sightings, self.candidate, -1.0
        centre, level = self.climbers.centres[self.leader], self.climbers.levels[self.leader]
        self.phase, self.clearance = SAMPLE, 0.0
        if rival != NONE:
            copy(self.batch.points[0], sightings.points[rival])
            sightings.values[rival] = level  # In case the trial lands elsewhere.
            return
        lost = level == math.inf  # Then the map has no scale, and any point will do.
        for i in range(1 if lost else CANDIDATES + sightings.count):
            if i < CANDIDATES:
                self.box.scatter(candidate, self.rng)
            else:
                copy(candidate, sightings.points[i - CANDIDATES])
            appeal, clearance = sightings.appeal(candidate, centre, level, self.evaluations)
            waypoints = math.sqrt(squared_distance(candidate, centre)) / self.route.max_step
            appeal /= math.sqrt(1.0 + waypoints)  # They cost, but they also add to the map.
            if i == 0 or appeal > greatest:
                copy(self.batch.points[0], candidate)
                greatest, self.clearance = appeal, clearance

    @kernel
    def estimate(self, best: Incumbent) -> bool:
        copy(best.point, self.climbers.centres[self.leader])
        best.value, best.evaluation = self.climbers.levels[self.leader], self.last_reading
        return bool(best.value < math.inf)
