"""A user's function, and its `args`, held in words so that new data needs no compiling."""

import functools
import re
from collections.abc import Callable
from typing import Any, cast

from numba.core import types
from numba.core.errors import NumbaError as NumbaError
from numba.core.registry import cpu_target
from numba.extending import intrinsic


def _slot(context: Any, builder: Any, sig: Any, values: Any, kind: Any) -> Any:
    words = context.make_array(sig.args[0])(context, builder, values[0])
    return builder.bitcast(words.data, context.get_value_type(kind).as_pointer())


def _uncounted(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """The value, with its arrays cut from their owners: Python keeps them alive, uncounted."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    for index, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
        part = _uncounted(context, builder, member, builder.extract_value(value, index))
        value = builder.insert_value(value, part, index)
    return value


@intrinsic
def put(typing: Any, words: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        value = _uncounted(context, builder, kind, values[1])
        builder.store(value, _slot(context, builder, sig, values, kind))
        return context.get_dummy_value()

    return types.none(words, kind), emit


def fetcher(kind: Any) -> Any:
    """The function by which a kernel reads back a tuple of this type that was `put`."""

    @intrinsic
    def fetch(typing: Any, words: Any) -> Any:
        def emit(context: Any, builder: Any, sig: Any, values: Any) -> Any:
            return builder.load(_slot(context, builder, sig, values, kind))

        return kind(words), emit

    return fetch


def size_of(kind: Any) -> int:
    context = cpu_target.target_context
    return int(context.get_abi_sizeof(context.get_value_type(kind)))


def compile_for(function: Callable[..., Any], *kinds: Any) -> None:
    """Compile a user's function for arguments of these types, without calling it."""
    cast(Any, function).get_call_template(kinds, {})


# A call through a pointer, as to ctypes; a loop of `parallel=True`; a block of `objmode`.
_LEAVES_ITS_THREAD = re.compile(r"\bcall [^@\n]* %[^\s(]+\(|@numba_parallel_for|cached_objmode")
_WRAPPERS = ("_ZN7cpython", "cfunc.")


@functools.lru_cache(maxsize=32)
def is_reentrant(function: Callable[..., Any], *kinds: Any) -> bool:
    """Whether threads can share a user's function, if each has its own arguments."""
    compile_for(function, *kinds)
    overloads = cast(Any, function).overloads.values()
    return not any(each.objectmode for each in overloads) and not any(
        _LEAVES_ITS_THREAD.search(str(part))
        for each in overloads
        for part in each.library._get_module_for_linking().functions
        if not part.name.startswith(_WRAPPERS)
    )
