"""Keeping swarms off each other's peaks (Blackwell and Branke 2006)."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import squared_distance
from driftswarm.compiler.struct import Rows
from driftswarm.parts.extents import find_centroid
from driftswarm.parts.swarms import Swarms


@inline
def share_of_box(swarms: int, dim: int) -> float:
    """The side of a cube that holds one swarm's share of the box."""
    return math.pow(max(swarms, 1), -1.0 / dim)


@inline
def worse_of(swarms: Swarms, a: int, b: int) -> int:
    """In a tie, the later."""
    a, b = min(a, b), max(a, b)
    return a if swarms.best_values[a] > swarms.best_values[b] else b


@kernel
def exclude(swarms: Swarms, radius: float) -> None:
    """Mark the worse of every two swarms whose bests are closer than the radius.

    A swarm whose every value has failed has nothing to follow, and is marked too.
    """
    count, grown = swarms.count, radius > swarms.exclusion_radius
    swarms.exclusion_radius = radius
    all_moved = True  # While this holds, the earlier swarms have met this one already.
    for s in range(count):
        swarms.marked[s] |= swarms.best_values[s] == math.inf
        if not (grown or swarms.moved[s]):
            all_moved = False
            continue
        swarms.moved[s] = False
        other = s if all_moved else -1
        while True:
            other = swarms.index.first_near(swarms.bests[s], radius * radius, other + 1, count, s)
            if other == count:
                break
            swarms.marked[worse_of(swarms, s, other)] = True


@kernel
def next_rivals(swarms: Swarms, a: int, b: int) -> tuple[int, int]:
    """The next pair after this one whose bests are closer than both territories.

    Start from (0, 0). When no pair is left, the first of the two is the number of swarms.
    """
    bests, territories = swarms.bests, swarms.territories
    while a < swarms.count:
        b = swarms.index.first_near(bests[a], territories[a] ** 2, b + 1, swarms.count, a)
        if b == swarms.count:
            a = b = a + 1
        elif squared_distance(bests[a], bests[b]) < territories[b] ** 2:
            break
    return a, b


@kernel
def intrudes(swarms: Swarms, s: int, host: int, points: Rows, share: float) -> bool:
    """Whether more than this share of swarm s lies in the host's territory, round its centroid."""
    find_centroid(swarms, host, swarms.particles.bests)
    square, within = swarms.territories[host] ** 2, 0
    for i in swarms.members(s):
        within += squared_distance(points[i], swarms.centroid) < square
    return within / swarms.size(s) > share


@inline
def overlap(swarms: Swarms, a: int, b: int, points: Rows, share: float) -> bool:
    return intrudes(swarms, a, b, points, share) and intrudes(swarms, b, a, points, share)
