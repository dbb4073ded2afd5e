"""Evolutionary programming's selection: the half with the most wins survives."""

import numpy as np

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import aligned, blocks, load, spread, store, where
from driftswarm.compiler.struct import Ints, Struct, Vector
from driftswarm.parts.particles import Particles
from driftswarm.parts.swarms import Swarms


class Tournament(Struct):
    """In each round, everyone meets whoever stands a random number of places further on."""

    particles: Particles
    distances: Ints  # One for each round.
    values: Vector  # Of the entrants, twice over, so that the places wrap.
    wins: Vector
    tally: Ints  # How many entrants have each number of wins.
    losers: Ints
    winners: Ints

    @classmethod
    def of(cls, particles: Particles, capacity: int, opponents: int) -> "Tournament":
        return cls(
            particles=particles,
            distances=np.zeros(opponents, np.int64),
            values=aligned(4 * capacity),
            wins=aligned(2 * capacity),
            tally=np.zeros(opponents + 1, np.int64),
            losers=np.zeros(capacity, np.int64),
            winners=np.zeros(capacity, np.int64),
        )

    @kernel
    def play(self, holders: int, challengers: int, count: int) -> None:
        """Count the wins of `count` rows from each of these two. No worse is a win."""
        values, entrants = self.values, 2 * count
        for k in range(count):
            values[k] = values[entrants + k] = self.particles.values[holders + k]
            values[count + k] = values[3 * count + k] = self.particles.values[challengers + k]
        for k in range(len(self.distances)):
            self.distances[k] = 1 + self.particles.rng.below(entrants - 1)
        for at in blocks(entrants):
            own, wins = load(values, at), spread(0.0)
            for k in range(len(self.distances)):
                opponent = load(values, (at[0] + self.distances[k], at[1]))
                wins = wins + where(opponent < own, 0.0, 1.0)
            store(self.wins, at, wins)

    @kernel
    def select(self, holders: int, challengers: int, count: int) -> None:
        """Challengers that survive take the rows of holders that do not. Holders win ties."""
        self.play(holders, challengers, count)
        for wins in range(len(self.tally)):
            self.tally[wins] = 0
        for k in range(2 * count):
            self.tally[int(self.wins[k])] += 1
        needed, places = len(self.distances), count  # Places left for those with just enough wins.
        while self.tally[needed] < places:
            places -= self.tally[needed]
            needed -= 1
        lost = won = 0
        for k in range(count):
            places -= self.wins[k] == needed
            self.losers[lost] = holders + k
            lost += self.wins[k] < needed + (places < 0)
        for k in range(count):
            places -= self.wins[count + k] == needed
            self.winners[won] = challengers + k
            won += self.wins[count + k] >= needed + (places < 0)
        for k in range(won):
            self.particles.clone(self.losers[k], self.winners[k])

    @inline
    def select_in_each(self, swarms: Swarms) -> None:
        """The challengers are the particles from 0 on, in the order of the swarms' own."""
        particles = self.particles
        for s in range(swarms.count):
            challengers = swarms.starts[s] - swarms.starts[0]
            best = particles.best_of(challengers, swarms.size(s))
            swarms.offer(s, particles.bests[best], particles.best_values[best])
            self.select(swarms.starts[s], challengers, swarms.size(s))
