"""The compiler's types for `lanes`, and the LLVM code of their operations."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import RefType, iternext_impl
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin, models, register_model

from driftswarm.compiler.rows_type import ROW, WIDTH
from driftswarm.compiler.struct_type import set_apart

Emitter = Callable[..., Any]

_INT, _INDEX = ir.IntType(64), ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.DoubleType(), WIDTH), ir.VectorType(_INT, WIDTH)
_BITS = ir.VectorType(ir.IntType(1), WIDTH)


class _LanesType(types.Type):
    pass


class _BlocksType(types.SimpleIteratorType):
    pass


LANES, MASK = _LanesType("lanes"), _LanesType("mask")
BLOCKS = _BlocksType("blocks", types.UniTuple(types.int64, 2))


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS if kind == LANES else _BITS)


@register_model(_BlocksType)
class _BlocksModel(models.StructModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        members = [("start", types.EphemeralPointer(types.int64)), ("length", types.int64)]
        super().__init__(manager, kind, members)


def emit_blocks(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    blocks = context.make_helper(builder, BLOCKS)
    blocks.start = cgutils.alloca_once_value(builder, _INT(0))
    blocks.length = context.cast(builder, values[0], sig.args[0], types.int64)
    return blocks._getvalue()


@lower_builtin("iternext", _BlocksType)
@iternext_impl(RefType.UNTRACKED)
def _next_block(context: Any, builder: Any, sig: Any, values: Any, result: Any) -> None:
    blocks = context.make_helper(builder, BLOCKS, values[0])
    start = builder.load(blocks.start)
    result.set_valid(builder.icmp_signed("<", start, blocks.length))
    result.yield_(cgutils.pack_array(builder, [start, builder.sub(blocks.length, start)]))
    builder.store(builder.add(start, _INT(WIDTH), flags=["nsw"]), blocks.start)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(order))(order))


def _repeat(builder: Any, scalar: Any) -> Any:
    empty = ir.VectorType(scalar.type, WIDTH)(None)
    return _shuffle(builder, builder.insert_element(empty, scalar, _INDEX(0)), [0] * WIDTH)


def _as_lanes(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, _LanesType):
        return value
    return _repeat(builder, context.cast(builder, value, kind, types.float64))


def on_lanes(operation: Emitter) -> Emitter:
    """An emitter that applies `operation`, with scalar arguments repeated in every lane."""

    def emit(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        pairs = zip(sig.args, values, strict=True)
        return operation(builder, *(_as_lanes(context, builder, *pair) for pair in pairs))

    return emit


def _intrinsic(builder: Any, name: str, result: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def builtin(name: str) -> Emitter:
    return lambda builder, *lanes: _intrinsic(builder, f"llvm.{name}.v{WIDTH}f64", _FLOATS, lanes)


def larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def power_of_two(builder: Any, whole: Any) -> Any:
    # Adding 2^52 leaves the biased exponent in the lowest bits.
    biased = builder.bitcast(builder.fadd(whole, _FLOATS(2.0**52 + 1023)), _INTS)
    return builder.bitcast(builder.shl(biased, _INTS(52)), _FLOATS)


def binary_exponent(builder: Any, positive: Any) -> Any:
    biased = builder.lshr(builder.bitcast(positive, _INTS), _INTS(52))
    offset = builder.or_(biased, builder.bitcast(_FLOATS(2.0**52), _INTS))
    return builder.fsub(builder.bitcast(offset, _FLOATS), _FLOATS(2.0**52 + 1023))


def flip_sign(builder: Any, value: Any, marks: Any) -> Any:
    signs = builder.shl(builder.bitcast(marks, _INTS), _INTS(63))
    return builder.bitcast(builder.xor(builder.bitcast(value, _INTS), signs), _FLOATS)


def emit_either(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    yes, no = (context.make_array(ROW)(context, builder, row) for row in values[1:])
    data = builder.select(values[0], yes.data, no.data)
    data.set_metadata("unpredictable", builder.module.add_metadata([]))
    yes.data = data
    return yes._getvalue()


def reduction(combine: Emitter) -> Emitter:
    def fold(builder: Any, lanes: Any) -> Any:
        while (half := lanes.type.count // 2) > 0:
            halves = (_shuffle(builder, lanes, list(range(at, at + half))) for at in (0, half))
            lanes = combine(builder, *halves)
        return builder.extract_element(lanes, _INDEX(0))

    return on_lanes(fold)


def following(builder: Any, block: Any, after: Any) -> Any:
    order = ir.VectorType(_INDEX, WIDTH)(list(range(1, WIDTH + 1)))
    return builder.shuffle_vector(block, after, order)


def emit_half_words(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    data = context.make_array(sig.args[0])(context, builder, values[0]).data
    first = builder.gep(builder.bitcast(data, _INDEX.as_pointer()), [values[1]])
    halves = builder.load(
        builder.bitcast(first, ir.VectorType(_INDEX, WIDTH).as_pointer()), align=4
    )
    return builder.sitofp(set_apart(builder, halves, "pool"), _FLOATS)


def emit_any(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    return cgutils.is_not_null(builder, builder.bitcast(values[0], ir.IntType(WIDTH)))


def emit_inside(context: Any, builder: Any, sig: Any, values: Any) -> Any:
    remaining = _repeat(builder, builder.extract_value(values[0], 1))
    inside = builder.icmp_signed("<", _INTS(list(range(WIDTH))), remaining)
    return builder.and_(inside, _extent(context, sig.args[-1]))


def _has_avx512(context: Any) -> bool:
    return "+avx512f" in context.codegen().magic_tuple()[2]


def _extent(context: Any, block: Any) -> Any:
    """The lanes that a block can have. LLVM drops the work on those that a `Half` lacks."""
    is_half = isinstance(block, types.BaseNamedTuple) and not _has_avx512(context)
    count = WIDTH // 2 if is_half else WIDTH
    return _BITS([lane < count for lane in range(WIDTH)])


def _access(
    context: Any,
    builder: Any,
    sig: Any,
    values: Any,
    whole: bool,
    transfer: Emitter,
    in_pieces: Emitter | None = None,
) -> None:
    """Call `transfer(pointer, mask)` for the block values[1] of the row values[0]."""
    row = sig.args[0]
    if (row.dtype, row.ndim, row.layout) != (types.float64, 1, "C"):
        raise TypeError(f"lanes need a contiguous row of floats, not {row}")
    data = context.make_array(row)(context, builder, values[0]).data
    element = builder.gep(data, [builder.extract_value(values[1], 0)])
    pointer = builder.bitcast(element, _FLOATS.as_pointer())
    mask = emit_inside(context, builder, signature(MASK, sig.args[1]), values[1:])
    if whole and row == ROW:
        transfer(pointer, _extent(context, sig.args[1]))
        return
    if _has_avx512(context):
        transfer(pointer, mask)
        return
    # Other processors mask slowly, so only a row's last block is masked.
    is_full = builder.icmp_signed(">=", builder.extract_value(values[1], 1), _INT(WIDTH))
    with builder.if_else(is_full, likely=True) as (full, partial):
        with full:
            transfer(pointer, _BITS(True))
        with partial:
            (in_pieces or transfer)(pointer, mask)


def emit_load(context: Any, builder: Any, sig: Any, values: Any, whole: bool = False) -> Any:
    result = cgutils.alloca_once(builder, _FLOATS)

    def transfer(pointer: Any, mask: Any) -> None:
        arguments = (pointer, _INDEX(8), mask, _FLOATS(0.0))
        lanes = _intrinsic(builder, f"llvm.masked.load.v{WIDTH}f64.p0", _FLOATS, arguments)
        builder.store(set_apart(builder, lanes, "[]"), result)

    _access(context, builder, sig, values, whole, transfer)
    return builder.load(result)


def emit_store(context: Any, builder: Any, sig: Any, values: Any, whole: bool = False) -> Any:
    lanes = _as_lanes(context, builder, sig.args[2], values[2])

    def transfer(pointer: Any, mask: Any) -> None:
        arguments = (lanes, pointer, _INDEX(8), mask)
        access = _intrinsic(builder, f"llvm.masked.store.v{WIDTH}f64.p0", ir.VoidType(), arguments)
        set_apart(builder, access, "[]")

    def in_pieces(pointer: Any, mask: Any) -> None:
        """Four, two and one lanes, as needed: without AVX-512, a masked store is very slow."""
        rest, count = lanes, builder.extract_value(values[1], 1)
        pointer = builder.bitcast(pointer, ir.DoubleType().as_pointer())
        for size in (4, 2, 1):
            low, high = (_shuffle(builder, rest, list(range(at, at + size))) for at in (0, size))
            written = builder.and_(count, _INT(size))
            is_needed = cgutils.is_not_null(builder, written)
            with builder.if_then(is_needed):
                piece = builder.store(low, builder.bitcast(pointer, low.type.as_pointer()), align=8)
                set_apart(builder, piece, "[]")
            rest, pointer = builder.select(is_needed, high, low), builder.gep(pointer, [written])

    _access(context, builder, sig, values, whole, transfer, in_pieces)
    return context.get_dummy_value()


def _define(function: Any, operation: Emitter, result: Any = LANES, operand: Any = LANES) -> None:
    class Typing(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, keywords: Any) -> Any:
            fitting = all(kind == operand or isinstance(kind, types.Number) for kind in arguments)
            return signature(result, *arguments) if fitting and operand in arguments else None

    infer_global(function, types.Function(Typing))
    for kinds in [(operand,), (operand, operand), (operand, types.Number), (types.Number, operand)]:
        lower_builtin(function, *kinds)(on_lanes(operation))


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), getattr(ir.IRBuilder, _instruction))
_define(operator.neg, ir.IRBuilder.fneg)
_define(abs, builtin("fabs"))
_define(operator.lt, lambda builder, a, b: builder.fcmp_ordered("<", a, b), MASK)
_define(operator.gt, lambda builder, a, b: builder.fcmp_ordered(">", a, b), MASK)
_define(operator.and_, ir.IRBuilder.and_, MASK, MASK)
