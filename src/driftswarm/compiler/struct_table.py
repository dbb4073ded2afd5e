"""Many structs of one class in one array, which is made, saved and restored in one piece."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from driftswarm.compiler.primitive import primitive
from driftswarm.compiler.struct import IntMatrix, Struct, numba_type

Kind = TypeVar("Kind", bound=Struct)


def table_of(kind: type[Struct], count: int, **columns: Any) -> IntMatrix:
    """The words of `count` structs. All fields must be scalars.

    Each has the class's defaults, but for the whole numbers that `columns` gives by field.
    """
    if references := [name for name, field in kind._fields.items() if field.is_reference]:
        raise TypeError(f"a table cannot hold {kind.__name__}: {references} are not scalars")
    table = np.tile(np.array(kind()._ints, np.int64), (count, 1))
    for name, column in columns.items():
        table[:, kind._fields[name].offset] = column
    return table


def _emit(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    return context.make_array(sig.args[0])(context, builder, values[0]).data


def viewer(kind: type[Kind]) -> Callable[[IntMatrix], Kind]:
    """A function that shows a row of a table as a struct. Writes to it go to the table."""

    @primitive(numba_type(kind), _emit)
    def view(row: IntMatrix) -> Kind:
        struct, words = kind.__new__(kind), row.data.cast("B")
        struct._ints, struct._floats = words.cast("q"), words.cast("d")
        struct._address = row.ctypes.data
        return struct

    return view
