"""How the compiler types a struct, reads and writes its fields, and calls its methods."""

import functools
import inspect
from struct import Struct as Layout
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import (
    NativeValue,
    lower_builtin,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from driftswarm.compiler.cache import is_own
from driftswarm.compiler.rows_type import ROW, ROWS, has_padding, make_array

_WORD = ir.IntType(64)


class StructType(types.Type):
    def __init__(self, owner: Any) -> None:
        self.owner = owner
        # Symbols are named after types, and classes outside the package can be redefined.
        suffix = "" if is_own(owner) else f"@{id(owner)}"
        super().__init__(f"{owner.__module__}.{owner.__qualname__}{suffix}")


class Field:
    def __init__(self, kind: Any, offset: int, is_final: bool) -> None:
        self.kind, self.offset, self.is_final = kind, offset, is_final
        self.end = offset + 1 + getattr(kind, "ndim", 0)
        self.dtype = np.dtype(str(kind.dtype)) if hasattr(kind, "dtype") else None
        self.is_reference = self.dtype is not None or isinstance(kind, StructType)
        self.is_padded = kind in (ROW, ROWS)
        self._scalar = float if kind == types.float64 else int
        self._pack = Layout("d" if kind == types.float64 else f"{self.end - offset}q").pack

    def pack(self, name: str, value: Any) -> bytes:
        """The words that stand for the value."""
        if not self.is_reference:
            return self._pack(self._scalar(value))
        if self.dtype is None:
            if isinstance(value, self.kind.owner):
                return self._pack(value._address)
        elif isinstance(value, np.ndarray) and value.dtype == self.dtype:
            address = value.ctypes.data
            fits = has_padding(value, address) if self.is_padded else value.flags.carray
            if fits and value.ndim == self.kind.ndim:
                return self._pack(address, *value.shape)
        raise TypeError(f"field {name} must be a {self.kind}")


@register_model(StructType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: StructType) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@unbox(StructType)
def _unbox(kind: StructType, struct: Any, c: Any) -> Any:
    """From a struct, or from its address, which `bound` passes because that is quicker."""
    python, builder = c.pyapi, c.builder
    number = cgutils.alloca_once_value(builder, struct)
    is_address = builder.icmp_unsigned(
        "==", python.get_type(struct), python.get_c_object("PyLong_Type")
    )
    with builder.if_then(builder.not_(is_address)):
        builder.store(python.object_getattr_string(struct, "_address"), number)
        python.decref(builder.load(number))  # The struct holds it too.
    return NativeValue(
        builder.bitcast(python.long_as_voidptr(builder.load(number)), _WORD.as_pointer())
    )


@infer_getattr
class _Attributes(AttributeTemplate):
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        if name in kind.owner._fields:
            return kind.owner._fields[name].kind
        member: Any = getattr(kind.owner, name, None)
        method: Any = getattr(member, "_numba_type_", None)
        if method is None:
            return None

        class Method(AbstractTemplate):
            key = (StructType, name)

            def generic(self, arguments: Any, keywords: Any) -> Any:
                found = method.get_call_type(self.context, (kind, *arguments), keywords)
                return found.replace(pysig=found.pysig or inspect.signature(member)).as_method()

        return types.BoundFunction(Method, kind)


@functools.cache
def register_method(name: str) -> None:
    @lower_builtin((StructType, name), StructType, types.VarArg(types.Any))
    def emit(context: Any, builder: Any, sig: Any, values: Any) -> Any:
        method = context.get_function(getattr(sig.args[0].owner, name)._numba_type_, sig)
        return method(builder, values)


def set_apart(builder: Any, access: Any, group: str) -> Any:
    """Promise that this load or store overlaps none in another group."""
    metadata = builder.module.add_metadata
    kind = metadata([group, metadata(["driftswarm"]), _WORD(0)])
    access.set_metadata("tbaa", metadata([kind, kind, _WORD(0)]))
    return access


def _slot(builder: Any, struct: Any, offset: int, element: Any) -> Any:
    return builder.bitcast(builder.gep(struct, [_WORD(offset)]), element.as_pointer())


def _load_constant(builder: Any, struct: Any, offset: int, element: Any) -> Any:
    value = builder.load(_slot(builder, struct, offset, element))
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@lower_getattr_generic(StructType)
def _read(context: Any, builder: Any, owner: StructType, struct: Any, name: str) -> Any:
    field = owner.owner._fields[name]
    kind, offset = field.kind, field.offset
    if isinstance(kind, StructType):
        return _load_constant(builder, struct, offset, _WORD.as_pointer())
    if not field.is_reference:
        stored = _WORD if kind == types.boolean else context.get_value_type(kind)
        if field.is_final:
            value = _load_constant(builder, struct, offset, stored)
        else:
            value = set_apart(builder, builder.load(_slot(builder, struct, offset, stored)), name)
        return cgutils.is_not_null(builder, value) if kind == types.boolean else value
    element = context.get_data_type(kind.dtype)
    shape = [_load_constant(builder, struct, offset + 1 + axis, _WORD) for axis in range(kind.ndim)]
    data = _load_constant(builder, struct, offset, element.as_pointer())
    return make_array(context, builder, kind, data, shape)


@lower_setattr_generic(StructType)
def _write(context: Any, builder: Any, sig: Any, values: Any, name: str) -> None:
    field = sig.args[0].owner._fields[name]
    if field.is_reference:
        raise TypeError(f"field {name} is bound once; write into it instead")
    if field.is_final:  # A loop may have read it once, beforehand.
        raise TypeError(f"field {name} is Final, so a kernel cannot write it")
    value = context.cast(builder, values[1], sig.args[1], field.kind)
    if field.kind == types.boolean:
        value = builder.zext(value, _WORD)
    slot = _slot(builder, values[0], field.offset, value.type)
    set_apart(builder, builder.store(value, slot), name)
