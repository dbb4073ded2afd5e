"""How far a swarm is spread, by which the papers tell that it has converged."""

import math

from driftswarm.compiler.jit import inline, kernel
from driftswarm.compiler.lanes import (
    any_lane,
    blocks,
    maximum,
    minimum,
    read,
    spread,
    squared_distance,
    write,
)
from driftswarm.compiler.struct import Rows
from driftswarm.parts.swarms import Swarms


@inline
def spans(swarms: Swarms, s: int, members: int, length: float) -> bool:
    """Whether the first particles of the swarm span this length along some axis."""
    positions, first = swarms.particles.positions, swarms.starts[s]
    for at in blocks(positions.shape[1]):
        low = high = read(positions[first], at)
        for i in range(first + 1, first + members):
            x = read(positions[i], at)
            low, high = minimum(low, x), maximum(high, x)
        if any_lane(high - low > length):
            return True
    return False


@inline
def is_wider(swarms: Swarms, s: int, members: int, distance: float) -> bool:
    """Whether two of the first particles of the swarm are further apart than this."""
    positions, first, farthest = swarms.particles.positions, swarms.starts[s], 0.0
    for i in range(first + 1, first + members):
        farthest = max(farthest, squared_distance(positions[i], positions[first]))
        if farthest > distance * distance:
            return True
    if farthest < (0.49 * distance) ** 2:  # All lie within half of it from the first.
        return False
    for i in range(first + 2, first + members):
        for j in range(first + 1, i):
            if squared_distance(positions[i], positions[j]) > distance * distance:
                return True
    return False


@inline
def find_centroid(swarms: Swarms, s: int, points: Rows) -> None:
    """Put that of the swarm's rows of `points` in `swarms.centroid`."""
    for at in blocks(len(swarms.centroid)):
        summed = spread(0.0)
        for i in swarms.members(s):
            summed = summed + read(points[i], at)
        write(swarms.centroid, at, summed * (1.0 / swarms.size(s)))


@kernel
def radius_of(swarms: Swarms, s: int) -> float:
    """The mean distance of the personal bests from their centroid."""
    find_centroid(swarms, s, swarms.particles.bests)
    summed = 0.0
    for i in swarms.members(s):
        summed += math.sqrt(squared_distance(swarms.particles.bests[i], swarms.centroid))
    return summed / swarms.size(s)
