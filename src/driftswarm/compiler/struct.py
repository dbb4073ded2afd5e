"""Mutable records that Python and kernels share.

A kernel sees a struct as one pointer to a row of 64-bit words: a word for each scalar or nested
struct, and a data pointer and shape for each array. Python owns all of the memory. No kernel
can rebind an array or a nested struct, so the compiler may hoist their loads out of any loop.
"""

import ctypes
import functools
from collections.abc import Callable, Iterator, Mapping
from typing import (
    Annotated,
    Any,
    ClassVar,
    Final,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np
from numba.core import types
from numpy.typing import NDArray

from driftswarm.compiler.jit import COMPILED, entry_point
from driftswarm.compiler.rows_type import ROW, ROWS
from driftswarm.compiler.struct_type import Field, StructType, register_method

Vector = Annotated[NDArray[np.float64], types.Array(types.float64, 1, "C")]
Matrix = Annotated[NDArray[np.float64], types.Array(types.float64, 2, "C")]
Row = Annotated[NDArray[np.float64], ROW]  # These two come from `lanes.padded`.
Rows = Annotated[NDArray[np.float64], ROWS]
Matrices = Annotated[NDArray[np.float64], types.Array(types.float64, 3, "C")]
Ints = Annotated[NDArray[np.int64], types.Array(types.int64, 1, "C")]
IntMatrix = Annotated[NDArray[np.int64], types.Array(types.int64, 2, "C")]
Flags = Annotated[NDArray[np.bool_], types.Array(types.boolean, 1, "C")]
Words = Annotated[NDArray[np.uint64], types.Array(types.uint64, 1, "C")]
Address = Annotated[int, types.uintp]  # Of a kernel: valid in one process, so never exported.

Arrays = dict[str, NDArray[Any]]  # What `export` gives.

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}


def numba_type(annotation: Any) -> Any:
    """The compiler's type for a scalar type, an array alias or a struct class."""
    if get_origin(annotation) is Annotated:
        return annotation.__metadata__[0]
    return _SCALARS.get(annotation) or annotation._numba_type_


def _accessor(name: str, field: Field) -> property:
    at = field.offset
    if field.is_reference:
        return property(lambda self: self._references[name])
    if field.kind == types.float64:
        return property(
            lambda self: self._floats[at],
            lambda self, value: self._floats.__setitem__(at, float(value)),
        )
    read = bool if field.kind == types.boolean else int
    return property(
        lambda self: read(self._ints[at]),
        lambda self, value: self._ints.__setitem__(at, int(value)),
    )


@dataclass_transform(kw_only_default=True, eq_default=False)
class Struct:
    """Subclass this with annotated fields, and with methods marked `kernel` or `inline`.

    A subclass's layout starts with its parent's, so it can stand wherever the parent can.
    """

    _fields: ClassVar[dict[str, Field]] = {}
    _defaults: ClassVar[dict[str, Any]] = {}
    _required: ClassVar[set[str]]
    _blank: ClassVar[dict[str, bytes]]  # The packed defaults, in the order of the fields.
    _size: ClassVar[int] = 0
    _numba_type_: ClassVar[StructType]
    unexported: ClassVar[tuple[str, ...]] = ()  # Fields that `export` and `restore` leave alone.
    resizable: ClassVar[tuple[str, ...]] = ()  # Unpadded arrays that `restore` may `rebind`.

    def __init_subclass__(cls) -> None:
        cls._fields, cls._defaults = dict(cls._fields), dict(cls._defaults)
        for name, annotation in get_type_hints(cls, include_extras=True).items():
            if get_origin(annotation) is ClassVar:
                continue
            if name not in cls._fields:
                is_final = get_origin(annotation) is Final
                kind = numba_type(get_args(annotation)[0] if is_final else annotation)
                cls._fields[name] = Field(kind, cls._size, is_final)
                cls._size = cls._fields[name].end
            if name in vars(cls):
                cls._defaults[name] = vars(cls)[name]
            setattr(cls, name, _accessor(name, cls._fields[name]))
        for name, member in vars(cls).items():
            if callable(member) and hasattr(member, "_numba_type_"):
                register_method(name)
        cls._required = cls._fields.keys() - cls._defaults.keys()
        cls._blank = dict.fromkeys(cls._fields, b"")
        cls._blank |= {
            name: cls._fields[name].pack(name, each) for name, each in cls._defaults.items()
        }
        cls._numba_type_ = StructType(cls)

    def __init__(self, **values: Any) -> None:
        fields = self._fields
        if not self._required <= values.keys() <= fields.keys():
            wrong = (self._required - values.keys()) | (values.keys() - fields.keys())
            raise TypeError(f"{type(self).__name__}: missing or unknown fields {sorted(wrong)}")
        packed = self._blank | {
            name: fields[name].pack(name, each) for name, each in values.items()
        }
        words = memoryview(bytearray(b"".join(packed.values())))
        self._ints, self._floats = words.cast("q"), words.cast("d")
        self._references = values
        self._address = ctypes.addressof(ctypes.c_char.from_buffer(words))

    def rebind(self, **arrays: Any) -> None:
        """Replace arrays, and any scalars that go with them, between calls into compiled code."""
        words = self._ints.tolist()
        for name, array in arrays.items():
            field = self._fields[name]
            words[field.offset : field.end] = memoryview(field.pack(name, array)).cast("q")
        packed = np.array(words, np.int64).data.cast("B").cast("q")
        # No call lies between these two, so neither does Ctrl-C.
        self._ints[:], self._references = packed, self._references | arrays

    def _leaves(self, prefix: str, seen: set[int]) -> Iterator[tuple[str, "Struct", str]]:
        for name, field in self._fields.items():
            value = getattr(self, name)
            is_repeated = field.is_reference and id(value) in seen
            if field.kind == types.uintp or name in self.unexported or is_repeated:
                continue
            if field.is_reference:
                seen.add(id(value))
            if isinstance(value, Struct):
                yield from value._leaves(f"{prefix}{name}.", seen)
            else:
                yield prefix + name, self, name

    def export(self) -> dict[str, NDArray[Any]]:
        """A copy of every field, nested ones included, by dotted name."""
        return {key: np.array(getattr(owner, name)) for key, owner, name in self._leaves("", set())}

    def restore(self, exported: Mapping[str, NDArray[Any]]) -> None:
        """Take the values that a struct of the same class and sizes exported."""
        leaves = list(self._leaves("", set()))
        for key, owner, name in leaves:
            shape = None if name in owner.resizable else np.shape(getattr(owner, name))
            if key not in exported or shape not in (None, exported[key].shape):
                raise ValueError(f"the stored state has no {key} of the right shape")
        for key, owner, name in leaves:
            if name in owner.resizable:
                owner.rebind(**{name: exported[key].copy()})
            elif owner._fields[name].is_reference:
                getattr(owner, name)[...] = exported[key]
            else:
                setattr(owner, name, exported[key].item())


def bound(function: Callable[..., Any], struct: Struct, *kinds: Any) -> Callable[..., Any]:
    """A struct's kernel for arguments of these kinds, at the least cost for each call from Python.

    It checks no types, and the caller must keep the struct alive.
    """
    compiled = entry_point(function, *map(numba_type, (type(struct), *kinds)))
    return functools.partial(compiled, struct._address if COMPILED else struct)


def prefixed(prefix: str, arrays: Mapping[str, Any]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """The inverse of `prefixed`."""
    start = f"{prefix}."
    return {name[len(start) :]: each for name, each in arrays.items() if name.startswith(start)}
