"""Instructions on the bits of a word."""

import numpy as np
from numba.core import cgutils, types

from driftswarm.compiler.primitive import primitive


@primitive(types.int64, lambda _, builder, __, values: builder.cttz(values[0], cgutils.true_bit))
def lowest_bit(word: np.int64) -> int:
    """The place of the lowest bit that is set. The word is not 0."""
    return (int(word) & -int(word)).bit_length() - 1
