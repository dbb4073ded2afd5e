"""How large a paper's method may be: its particles, its memory, and its longest step."""

import dataclasses
from typing import NamedTuple

from driftswarm.compiler.lanes import WIDTH
from driftswarm.engine.method import MAX_PARTICLES, Method

MAX_SWARMS = 10_000
MAX_BYTES = 2**30
# Neither `max_time` nor Ctrl-C can end a step, and this many operations take a second or two.
MAX_OPERATIONS = 10**10
SCALAR = WIDTH  # What an operation on one number costs, where one on a coordinate costs 1.


class Size(NamedTuple):
    """The most that a method holds at once, and does between two batches."""

    particles: int
    trials: int = 0  # Rows of the batch for points that are no particle's position.
    swarms: int = 0
    numbers: int = 0  # Whatever else it stores.
    operations: int = 0  # Whatever else takes more than one pass over what it stores.

    def bytes(self, dim: int) -> int:
        # A particle has a position, a velocity and a best. The driver copies each row of the batch.
        points = 4 * self.particles + 2 * self.trials + 2 * self.swarms
        return 8 * (points * (dim + -dim % WIDTH) + self.numbers)

    def step(self, dim: int) -> int:
        return pairs(self.swarms, dim) + self.operations


def pairs(count: int, dim: int) -> int:
    """The operations that measure the distance between every two of so many points."""
    return count * count * (dim + SCALAR) // 2


def check_size(method: Method, size: Size, dim: int) -> None:
    """Refuse a method that is past a limit, naming the parameters that are not its defaults."""
    needs = {
        "particles": (size.particles, MAX_PARTICLES),
        "bytes of memory": (size.bytes(dim), MAX_BYTES),
        "operations in one step": (size.step(dim), MAX_OPERATIONS),
    }
    for unit, (needed, limit) in needs.items():
        if needed > limit:
            stated = ", ".join(
                f"{field.name}={getattr(method, field.name)!r}"
                for field in dataclasses.fields(method)
                if field.default not in (None, getattr(method, field.name))
            )
            raise ValueError(
                f"{type(method).__name__}({stated}) on {dim:,} variables needs up to {needed:,} "
                f"{unit}, past the limit of {limit:,}; give it fewer or smaller swarms"
            )
