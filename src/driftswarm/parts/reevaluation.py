"""Evaluating stored points again after a change, without moving the other particles."""

from driftswarm.compiler.jit import kernel
from driftswarm.compiler.lanes import (
    copy,
)
from driftswarm.parts.detection import differs
from driftswarm.parts.swarms import Swarms


@kernel
def ask_memories(swarms: Swarms, first: int, stop: int) -> None:
    """Ask for these swarms' personal bests again, through the rows after the particles'."""
    swarms.ask(first, stop)
    batch, spare = swarms.batch, len(swarms.particles.values)
    for k in range(batch.count):
        copy(batch.points[spare + k], swarms.particles.bests[batch.first + k])
    batch.ask(spare, batch.count)


@kernel
def take_memories(swarms: Swarms) -> bool:
    """Take the answer to `ask_memories`, and rebuild the bests. True if a value has changed."""
    batch, first, changed = swarms.batch, swarms.starts[swarms.turn], False
    for k in range(batch.count):
        changed |= differs(swarms.particles.best_values[first + k], batch.values[batch.first + k])
        copy(swarms.particles.bests[first + k], batch.points[batch.first + k])
        swarms.particles.best_values[first + k] = batch.values[batch.first + k]
    for s in swarms.asked():
        swarms.rebuild_best(s)
    return changed


@kernel
def ask_leaders(swarms: Swarms) -> None:
    """Ask for each swarm's first particle alone, through the rows after the particles'."""
    spare = len(swarms.particles.values)
    for s in range(swarms.count):
        copy(swarms.batch.points[spare + s], swarms.particles.positions[swarms.starts[s]])
    swarms.batch.ask(spare, swarms.count)


@kernel
def take_leaders(swarms: Swarms) -> None:
    """Take the answer to `ask_leaders`, and rebuild the bests."""
    batch = swarms.batch
    for s in range(swarms.count):
        swarms.particles.place(swarms.starts[s], batch.points[batch.first + s])
        swarms.particles.remember(swarms.starts[s], batch.values[batch.first + s])
        swarms.rebuild_best(s)
