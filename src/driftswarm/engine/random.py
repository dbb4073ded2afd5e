"""Seeded random numbers, made a poolful at a time by interleaved SFC64 generators."""

import math

import numpy as np

from driftswarm.compiler.elementary import log, near_cos, near_sin
from driftswarm.compiler.jit import inline, kernel, rarely
from driftswarm.compiler.lanes import (
    WIDTH,
    Lanes,
    aligned,
    blocks,
    fma,
    half_words,
    load,
    sqrt,
    store,
)
from driftswarm.compiler.struct import Struct, Vector, Words

Seed = int | np.random.SeedSequence | np.random.Generator | None

STREAMS = 128
ROUNDS = 4
SHEET = 2 * STREAMS * ROUNDS  # Each 64-bit word gives two numbers.
NORMAL_POOL = 128
_STEP, _MIDDLE = 2.0**-32, 0.5 + 2.0**-33


class Random(Struct):
    """Uniform numbers have 32 bits and lie strictly between 0 and 1."""

    words: Words  # SFC64's a, b and c, each for all streams.
    pool: Words
    normal_pool: Vector
    used: int
    counter: int = 0  # The same for all streams.
    normals_used: int = NORMAL_POOL

    @classmethod
    def seeded(cls, seed: Seed, most: int = WIDTH) -> "Random":
        """`most` is the largest count that will be passed to `reserve`."""
        size = SHEET * math.ceil(8 * most / SHEET)  # So that little is left over at a refill.
        words = aligned(3 * STREAMS).view(np.uint64)
        words[:] = np.random.default_rng(seed).integers(2**64, size=len(words), dtype=np.uint64)
        pool = aligned(size // 2).view(np.uint64)
        return cls(words=words, pool=pool, normal_pool=aligned(NORMAL_POOL), used=size)

    @kernel
    def refill(self) -> None:
        for first in range(0, len(self.pool), SHEET // 2):
            self.fill_sheet(self.pool[first:])
        self.used = 0

    @inline
    def fill_sheet(self, sheet: Words) -> None:
        words, counter = self.words, self.counter
        for k in range(STREAMS):
            a, b, c = words[k], words[STREAMS + k], words[2 * STREAMS + k]
            for turn in range(ROUNDS):
                word = a + b + np.uint64(counter + turn)
                a = b ^ (b >> np.uint64(11))
                b = c + (c << np.uint64(3))
                c = ((c << np.uint64(24)) | (c >> np.uint64(40))) + word
                sheet[turn * STREAMS + k] = word
            words[k], words[STREAMS + k], words[2 * STREAMS + k] = a, b, c
        self.counter += ROUNDS

    @kernel
    def refill_normals(self) -> None:
        """Box and Muller's transform, by the half angle. Short loops overlap better than one."""
        pool, half = self.normal_pool, NORMAL_POOL // 2
        for at in blocks(half):
            store(pool, at, log(self.uniforms()))
        for at in blocks(half):
            angle = self.scaled(self.reserve(WIDTH), math.pi, -0.5 * math.pi)
            radius, sine = sqrt(-8.0 * load(pool, at)), near_sin(angle)
            store(pool, at, radius * fma(sine, -sine, 0.5))
            store(pool[half:], at, radius * (sine * near_cos(angle)))
        self.normals_used = 0

    @inline
    def reserve(self, count: int) -> int:
        """Take this many numbers, and return the place of the first, for `scaled`."""
        if rarely(self.used + count > 2 * len(self.pool)):
            self.refill()
        self.used += count
        return self.used - count

    @inline
    def _take_normals(self, count: int) -> int:
        if rarely(self.normals_used > NORMAL_POOL - count):
            self.refill_normals()
        self.normals_used += count
        return self.normals_used - count

    @inline
    def uniform(self) -> float:
        half = self.reserve(1)
        word = np.int64(self.pool[half >> 1]) << (32 - 32 * (half & 1))
        return float(word >> 32) * _STEP + _MIDDLE

    @inline
    def uniforms(self) -> Lanes:
        return self.scaled(self.reserve(WIDTH), 1.0)

    @inline
    def scaled(self, place: int, factor: float, offset: float = -0.0) -> Lanes:
        """factor * u + offset, for the reserved numbers u from this place on. Adding -0 is free."""
        return fma(half_words(self.pool, place), factor * _STEP, factor * _MIDDLE + offset)

    @inline
    def normal(self) -> float:
        return float(self.normal_pool[self._take_normals(1)])

    @inline
    def normals(self) -> Lanes:
        return load(self.normal_pool, (self._take_normals(WIDTH), WIDTH))

    @inline
    def below(self, count: int) -> int:
        """A whole number from 0 to count - 1."""
        return int(self.uniform() * count)
