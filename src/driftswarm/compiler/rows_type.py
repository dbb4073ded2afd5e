"""The compiler's types for padded rows.

A padded row starts on a cache line and is followed by zeros up to a whole block. Its blocks need
no masks, so a load can take its data straight from a store that is still in flight.
"""

import functools
import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import (
    lower_builtin,
    lower_cast,
    make_attribute_wrapper,
    models,
    register_model,
)

WIDTH = 8
DATA_MEMBER = 4  # Of an array: meminfo, parent, nitems, itemsize, data, shape, strides.
_PAIR = types.UniTuple(types.int64, 2)


class RowType(types.Array):
    @property
    def key(self) -> str:
        return "padded row"


class RowsType(types.Type):
    """It takes `rows[i]`, `rows[i, j]`, `len` and `shape`, and no negative index."""

    dtype, ndim = types.float64, 2


ROW, ROWS = RowType(types.float64, 1, "C", name="padded row"), RowsType("padded rows")
register_model(RowType)(models.ArrayModel)


@register_model(RowsType)
class _RowsModel(models.StructModel):
    def __init__(self, manager: Any, kind: RowsType) -> None:
        super().__init__(manager, kind, [("data", types.CPointer(types.float64)), ("shape", _PAIR)])


make_attribute_wrapper(RowsType, "shape", "shape")


def padded_length(length: int) -> int:
    return -(-length // WIDTH) * WIDTH


def has_padding(array: Any, address: int) -> bool:
    """Whether each row starts on a cache line, and has room for its last block."""
    row_bytes = padded_length(array.shape[-1]) * array.itemsize
    strides = (row_bytes, array.itemsize)[-array.ndim :]
    on_line = address % (WIDTH * array.itemsize) == 0
    return array.size == 0 or (array.base is not None and array.strides == strides and on_line)


def make_array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    """An array over memory that Python owns."""
    if kind == ROWS:
        return cgutils.make_anonymous_struct(builder, [data, cgutils.pack_array(builder, shape)])
    strides = [cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    items = functools.reduce(builder.mul, shape)
    extents = (cgutils.pack_array(builder, each) for each in (shape, strides))
    array = ir.Constant(context.get_value_type(kind), None)  # It has no owner to count.
    for member, value in enumerate((items, strides[-1], data, *extents), DATA_MEMBER - 2):
        array = builder.insert_value(array, value, member)
    return array


@lower_cast(RowType, types.Array)
def _forget_padding(context: Any, builder: Any, source: Any, target: Any, row: Any) -> Any:
    return row


def _element(context: Any, builder: Any, value: Any, i: Any, j: Any) -> Any:
    rows = context.make_helper(builder, ROWS, value)
    count, length = cgutils.unpack_tuple(builder, rows.shape)
    if context.enable_boundscheck:
        cgutils.do_boundscheck(context, builder, i, count)
        cgutils.do_boundscheck(context, builder, j, length)
    stride = builder.and_(builder.add(length, length.type(WIDTH - 1)), length.type(-WIDTH))
    return builder.gep(rows.data, [builder.add(builder.mul(i, stride), j)])


def _define(function: Any, result: Any, *operands: Any) -> Any:
    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            pairs = zip(arguments[1:], operands, strict=False)
            if arguments[0] == ROWS and all(self.context.can_convert(*pair) for pair in pairs):
                return signature(result, ROWS, *operands)
            return None

    infer_global(function, types.Function(Typing))
    return lower_builtin(function, RowsType, *map(type, operands))


@_define(len, types.int64)
def _count(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    return builder.extract_value(values[0], [1, 0])


@_define(operator.getitem, ROW, types.int64)
def _get_row(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    data = _element(context, builder, values[0], values[1], cgutils.intp_t(0))
    return make_array(context, builder, ROW, data, [builder.extract_value(values[0], [1, 1])])


@_define(operator.getitem, types.float64, _PAIR)
def _get_element(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    indices = cgutils.unpack_tuple(builder, values[1])
    return builder.load(_element(context, builder, values[0], *indices))


@_define(operator.setitem, types.none, _PAIR, types.float64)
def _set_element(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    indices = cgutils.unpack_tuple(builder, values[1])
    builder.store(values[2], _element(context, builder, values[0], *indices))
    return context.get_dummy_value()
