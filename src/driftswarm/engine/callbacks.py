"""Calls from compiled code back into Python."""

import ctypes
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from driftswarm.compiler.jit import address_of, kernel, primitive
from driftswarm.compiler.lanes import copy, padded
from driftswarm.compiler.struct import Address, Matrix, numba_type
from driftswarm.engine.objective import Objective


def _emit_call_python(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    python = context.get_python_api(builder)
    lock = python.gil_ensure()
    answer = python.call_function_objargs(builder.inttoptr(values[0], python.pyobj), ())
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
        python.gil_release(lock)
        context.call_conv.return_exc(builder)
    value: ir.Value = python.float_as_double(answer)
    python.decref(answer)
    python.gil_release(lock)
    return value


@primitive(types.float64, _emit_call_python)
def call_python(address: int) -> float:
    """Call the Python object with this `id`, which returns a float. Its exceptions pass through."""
    return float(ctypes.cast(address, ctypes.py_object).value())


class PythonObjective(Objective):
    """The driver calls it, so a method that asks for one point at a time costs no more.

    Each point goes into a row of its own, which the function may edit or keep. A view of a row
    costs a third as much as a copy.
    """

    value_at: Address
    points: Matrix
    used: int = 0

    @classmethod
    def of(cls, value: Callable[[], float], points: Matrix) -> "PythonObjective":
        """`value` evaluates the next row of `points`."""
        objective = cls(
            evaluate_at=address_of(cls.evaluate, numba_type(cls)),
            variables=padded(points.shape[1]),
            value_at=id(value),
            points=points,
        )
        vars(objective)["kept_alive"] = value
        return objective

    def room(self) -> int:
        """How many more evaluations it can make."""
        return len(self.points) - self.used

    @kernel
    def evaluate(self) -> float:
        copy(self.points[self.used], self.variables)
        self.used += 1
        return call_python(self.value_at)
