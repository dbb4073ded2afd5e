"""Kernels that few runs reach, and which are compiled only when one does."""

import functools
from collections.abc import Callable
from typing import Any, get_type_hints

from llvmlite import ir
from numba.core import cgutils, types

from driftswarm.compiler.callbacks import called_with_gil
from driftswarm.compiler.jit import Kernel, address_of, emit_call
from driftswarm.compiler.primitive import Function, primitive

_RESULTS = {type(None): types.none, int: types.int64, float: types.float64}


def _address(function: Callable[..., Any], *kinds: Any) -> int:
    return address_of(vars(function)["compiled"], *kinds)


def lazy(function: Function) -> Function:
    """A kernel that its callers reach through a pointer. Called from Python, it is Python."""
    result = _RESULTS[get_type_hints(function)["return"]]

    def emit(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        # Each kernel that links this in has a slot of its own.
        name = f"{function.__module__}.{function.__qualname__}{sig.args}"
        if (slot := builder.module.globals.get(name)) is None:
            slot = ir.GlobalVariable(builder.module, cgutils.intp_t, name)
            slot.linkage, slot.initializer = "internal", cgutils.intp_t(0)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load(slot))):
            find = functools.partial(_address, function, *sig.args)
            builder.store(called_with_gil(context, builder, find), slot)
        pointed = sig.replace(args=(types.uintp, *sig.args))
        return emit_call(context, builder, pointed, [builder.load(slot), *values])

    vars(function)["compiled"] = Kernel(function)
    return primitive(result, emit)(function)
