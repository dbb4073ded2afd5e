"""Words that threads share without the GIL."""

from typing import Any

from numba.core import types

from driftswarm.compiler.primitive import primitive
from driftswarm.compiler.rows_type import DATA_MEMBER
from driftswarm.compiler.struct import Ints


def _word(builder: Any, values: Any) -> Any:
    return builder.gep(builder.extract_value(values[0], DATA_MEMBER), [values[1]])


def _emit_peek(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    word = _word(builder, values)
    return builder.load_atomic(word, "acquire", 8, typ=word.type.pointee)


@primitive(types.int64, _emit_peek)
def peek(words: Ints, at: int) -> int:
    """The word as it is now, even in a loop."""
    return int(words[at])


def _emit_exchange(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    return builder.atomic_rmw("xchg", _word(builder, values), values[2], "acq_rel")


@primitive(types.int64, _emit_exchange)
def exchange(words: Ints, at: int, new: int) -> int:
    """Write the word and return what it was, in one step that no other access crosses."""
    old, words[at] = int(words[at]), new
    return old
