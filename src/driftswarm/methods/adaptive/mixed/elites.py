"""The best point with each option of each unordered choice.

The best option may be the worst until its own settings are tuned, so each gets some of the search.
"""

import math

import numpy as np

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import Ints, Row, Rows, Struct, Vector
from driftswarm.methods.adaptive.mixed.mutation import Mutation

MOST_OPTIONS = 256  # Of all choices together. Those with the fewest come first.
OWED = 0.8  # The share of the model's points that is spread evenly over a lone choice's options.
NONE = -1


class Elites(Struct):
    """Each option has a slot. Those of one choice lie together, in order."""

    mutation: Mutation
    choices: Ints  # Their coordinates,
    firsts: Ints  # and their first slots.
    axes: Ints  # Each slot's coordinate,
    places: Vector  # and its place along that.
    points: Rows
    merits: Vector
    shares: Vector  # Of the model's points, that each option is owed,
    owed: Vector  # and how many it lacks.

    @classmethod
    def of(cls, mutation: Mutation) -> "Elites":
        codec, options = mutation.codec, mutation.options
        choices = np.argsort(options, kind="stable")[np.sum(options == 0) :]
        choices = choices[np.cumsum(options[choices]) <= MOST_OPTIONS]
        counts = options[choices]
        firsts, axes = np.cumsum(counts) - counts, np.repeat(choices, counts)
        ranks = np.arange(len(axes)) - np.repeat(firsts, counts)
        # If other variables depend on some choices, it is those whose options need tuning.
        is_parent = np.isin(codec.free[choices], codec.conditions.parents)
        weights = np.where(is_parent, 1.0, 1.0 / max(len(choices), 1))
        weights /= max(weights.sum(), 1.0)
        return cls(
            mutation=mutation,
            choices=choices,
            firsts=firsts,
            axes=axes,
            places=codec.box.low[axes] + (ranks + 0.5) / options[axes],
            points=padded(len(axes) + 1, len(options)),
            merits=np.full(len(axes), math.inf),
            shares=np.repeat(OWED * weights / counts, counts),
            owed=np.zeros(len(axes)),
        )

    @kernel
    def observe(self, point: Row, merit: float) -> None:
        for n, k in enumerate(self.choices):
            slot = self.firsts[n] + int(self.mutation.rank(k, point[k]))
            if merit <= self.merits[slot]:
                self.merits[slot] = merit
                copy(self.points[slot], point)

    @kernel
    def most_owed(self) -> int:
        """Give each option its share of one more point. Return one that then lacks a whole one."""
        chosen, most = NONE, 1.0
        for slot in range(len(self.owed)):
            self.owed[slot] += self.shares[slot]
            if self.owed[slot] >= most:
                chosen, most = slot, self.owed[slot]
        return chosen

    @kernel
    def pay(self, point: Row) -> None:
        for n, k in enumerate(self.choices):
            slot = self.firsts[n] + int(self.mutation.rank(k, point[k]))
            self.owed[slot] = max(self.owed[slot] - 1.0, -1.0)
