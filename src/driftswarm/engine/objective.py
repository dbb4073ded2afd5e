"""Objectives that compiled code calls through a pointer, so no method is compiled for each."""

import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import typeof
from numba.core import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from driftswarm.compiler.jit import address_of, allocating_kernel, kernel
from driftswarm.compiler.lanes import padded
from driftswarm.compiler.struct import Address, Row, Struct, Vector, Words, numba_type


class Objective(Struct):
    evaluate_at: Address  # Of a kernel that takes this struct and returns a float.
    variables: Row  # The point to evaluate, which the kernel may edit.
    changed: bool = False  # Set by a problem that moves, after an environment's last evaluation.


class _UsersObjective(Objective):
    vector: Vector  # The variables again, as the plain array that the function expects.
    arguments: Words  # The tuple as compiled code holds it, so new data needs no compiling.


def _slot(context: Any, builder: Any, sig: Any, values: Any, kind: Any) -> Any:
    words = context.make_array(sig.args[0])(context, builder, values[0])
    return builder.bitcast(words.data, context.get_value_type(kind).as_pointer())


def _borrowed(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """The value, with its arrays cut from their owners: Python keeps them alive, uncounted."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    for index, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
        part = _borrowed(context, builder, member, builder.extract_value(value, index))
        value = builder.insert_value(value, part, index)
    return value


@intrinsic
def _put(typing: Any, words: Any, kind: Any) -> Any:
    def emit(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        value = _borrowed(context, builder, kind, values[1])
        builder.store(value, _slot(context, builder, sig, values, kind))
        return context.get_dummy_value()

    return types.none(words, kind), emit


@functools.lru_cache(maxsize=32)
def _adapters(function: Callable[..., Any], kind: Any) -> tuple[Any, Any, int]:
    """The kernels that call the function and that store its `args`; and the size of those."""

    @intrinsic
    def fetch(typing: Any, words: Any) -> Any:
        def emit(context: Any, builder: Any, sig: Any, values: Any) -> Any:
            return builder.load(_slot(context, builder, sig, values, kind))

        return kind(words), emit

    def evaluate(objective: _UsersObjective) -> float:
        # Numba's `float` refuses what is no real number, but leaves a float32 as it is.
        return np.float64(float(function(objective.vector, *fetch(objective.arguments))))

    def put(objective: _UsersObjective, args: tuple[Any, ...]) -> None:
        _put(objective.arguments, args)

    # Compiled on its own first, the function does not inherit our ban on allocating.
    cast(Any, function).get_call_template((numba_type(Vector), *kind), {})
    context = cpu_target.target_context
    size = context.get_abi_sizeof(context.get_value_type(kind))
    return kernel(evaluate), allocating_kernel(put), size


def is_plain(value: Any) -> bool:
    """Whether it is a number, an array or a tuple of these, as compiled `args` must be."""
    if isinstance(value, tuple):
        return all(map(is_plain, value))
    return value is None or isinstance(value, int | float | complex | np.ndarray | np.number)


def compiled_objective(function: Callable[..., Any], dim: int, args: tuple[Any, ...]) -> Objective:
    """The objective for a user's `numba.njit` function of an array and of plain `args`."""
    evaluate, put, size = _adapters(function, typeof(args))
    variables = padded(dim)
    objective = _UsersObjective(
        evaluate_at=address_of(evaluate, numba_type(_UsersObjective)),
        variables=variables,
        vector=variables,
        arguments=np.zeros(size, np.uint64),
    )
    if args:
        put(objective, args)
    vars(objective)["kept_alive"] = (evaluate, args)
    return objective
