"""Objectives that compiled code calls through a pointer, so no method is compiled for each."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from driftswarm.compiler import arguments
from driftswarm.compiler.jit import address_of, allocating_kernel, kernel
from driftswarm.compiler.lanes import padded
from driftswarm.compiler.struct import Address, Row, Struct, Vector, Words, numba_type

_NO_ARGUMENTS = numba.typeof(())


class Objective(Struct):
    evaluate_at: Address  # Of a kernel that takes this struct and returns a float.
    variables: Row  # The point to evaluate, which the kernel may edit.
    changed: bool = False  # Set by a problem that moves, after an environment's last evaluation.


class _UsersObjective(Objective):
    vector: Vector  # The variables again, as the plain array that the function expects.
    arguments: Words


@functools.lru_cache(maxsize=32)
def _adapters(function: Callable[..., Any], kind: Any) -> tuple[Any, Any, int]:
    """The kernels that call the function and that store its `args`; and the size of those."""
    fetch, put = arguments.fetcher(kind), arguments.put

    def evaluate(objective: _UsersObjective) -> float:
        # Numba's `float` refuses what is no real number, but leaves a float32 as it is.
        return np.float64(float(function(objective.vector, *fetch(objective.arguments))))

    def store(objective: _UsersObjective, args: tuple[Any, ...]) -> None:
        put(objective.arguments, args)

    # Compiled on its own first, the function does not inherit our ban on allocating.
    arguments.compile_for(function, numba_type(Vector), *kind)
    return kernel(evaluate), allocating_kernel(store), arguments.size_of(kind)


def is_plain(value: Any) -> bool:
    """Whether it is a number, an array or a tuple of these, as compiled `args` must be."""
    if isinstance(value, tuple):
        return all(map(is_plain, value))
    return value is None or isinstance(value, int | float | complex | np.ndarray | np.number)


def compiled_objective(
    function: Callable[..., Any], dim: int, args: tuple[Any, ...], like: Any = None
) -> Objective:
    """The objective for a user's `numba.njit` function of an array and of plain `args`.

    If those are copies, the originals are `like`: a copy of a strided array has another type.
    """
    kind = numba.typeof(like or args) if args else _NO_ARGUMENTS
    evaluate, store, size = _adapters(function, kind)
    variables = padded(dim)
    objective = _UsersObjective(
        evaluate_at=address_of(evaluate, numba_type(_UsersObjective)),
        variables=variables,
        vector=variables,
        arguments=np.zeros(size, np.uint64),
    )
    if args:
        store(objective, args)
    vars(objective)["kept_alive"] = (evaluate, args)
    return objective
