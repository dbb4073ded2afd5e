"""Calls from compiled code back into Python. Objects go by `id`, and exceptions pass through."""

import ctypes
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from driftswarm.compiler.primitive import primitive


def _object_at(address: int) -> Any:
    return ctypes.cast(address, ctypes.py_object).value


def _leave_if_null(context: Any, builder: Any, result: Any, lock: Any = None) -> Any:
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
        if lock is not None:
            context.get_python_api(builder).gil_release(lock)
        context.call_conv.return_exc(builder)
    return result


def _as_double(python: Any, number: Any) -> Any:
    value: ir.Value = python.float_as_double(number)
    python.decref(number)
    return value


def called_with_gil(context: Any, builder: Any, function: Callable[[], int]) -> Any:
    """Code that calls the function, which it holds in pickled form, and takes its integer."""
    python = context.get_python_api(builder)
    lock = python.gil_ensure()
    callee = python.unserialize(python.serialize_object(function))
    answer = python.call_function_objargs(_leave_if_null(context, builder, callee, lock), ())
    python.decref(callee)
    number = python.long_as_ulonglong(_leave_if_null(context, builder, answer, lock))
    python.decref(answer)
    python.gil_release(lock)
    return number


def _emit_call_python(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    python = context.get_python_api(builder)
    lock = python.gil_ensure()
    answer = python.call_function_objargs(builder.inttoptr(values[0], python.pyobj), ())
    value = _as_double(python, _leave_if_null(context, builder, answer, lock))
    python.gil_release(lock)
    return value


@primitive(types.float64, _emit_call_python)
def call_python(function: int) -> float:
    """Call a function that returns a float."""
    return float(_object_at(function)())


def _emit_call_holding_gil(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    python = context.get_python_api(builder)
    answer = python.call_function_objargs(builder.inttoptr(values[0], python.pyobj), ())
    return _as_double(python, _leave_if_null(context, builder, answer))


@primitive(types.float64, _emit_call_holding_gil)
def call_holding_gil(function: int) -> float:
    """`call_python`, for a caller that holds the GIL."""
    return call_python(function)


def _emit_call_on_next(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    python = context.get_python_api(builder)
    function, iterator, convert, kind = (builder.inttoptr(each, python.pyobj) for each in values)

    def applied(callee: Any, argument: Any) -> Any:
        answer = python.call_function_objargs(callee, (argument,))
        python.decref(argument)
        return _leave_if_null(context, builder, answer)

    argument = _leave_if_null(context, builder, python.iter_next(iterator))
    answer = cgutils.alloca_once_value(builder, applied(function, argument))
    is_subtype = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(ir.IntType(32), [python.pyobj] * 2), "PyType_IsSubtype"
    )
    is_float = builder.call(is_subtype, [python.get_type(builder.load(answer)), kind])
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, is_float)):
        builder.store(applied(convert, builder.load(answer)), answer)
    return _as_double(python, builder.load(answer))


@primitive(types.float64, _emit_call_on_next)
def call_on_next(function: int, iterator: int, convert: int, kind: int) -> float:
    """function(next(iterator)), through `convert` unless it is of the `kind`, which is float.

    It runs no Python frame of ours. The caller must hold the GIL, and the iterator must not end.
    """
    answer = _object_at(function)(next(_object_at(iterator)))
    return float(answer if isinstance(answer, _object_at(kind)) else _object_at(convert)(answer))
