"""Frozen, checked parameters, shared by methods and problems."""

import dataclasses
import difflib
import functools
import inspect
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from types import NoneType, UnionType
from typing import (
    Any,
    ClassVar,
    Literal,
    Self,
    TypeVar,
    Union,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np

Entry = TypeVar("Entry")
Function = TypeVar("Function", bound=Callable[..., Any])
# What other libraries call our options.
_SYNONYMS = (
    dict.fromkeys(("seed", "random_state", "random_seed"), "rng")
    | dict.fromkeys(("maxfev", "maxfun", "maxiter", "budget", "n_trials", "n_calls"), "max_evals")
    | dict.fromkeys(("n_jobs", "num_workers"), "workers")
    | {"vectorized": "batch", "init": "warm_start"}
)


def unknown(what: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that is not among the known ones."""
    known = list(known)
    if (ours := _SYNONYMS.get(str(name))) in known:
        return f"unknown {what} {name!r}; it is called {ours!r} here"
    if nearest := difflib.get_close_matches(str(name), known, n=1):
        return f"unknown {what} {name!r}; did you mean {nearest[0]!r}?"
    return f"unknown {what} {name!r}; choose from {', '.join(known)}"


def naming_unknown_options(function: Function) -> Function:
    """Have an unknown keyword refused with the name that was probably meant."""
    known = [name for name in inspect.signature(function).parameters if name != "self"]

    @functools.wraps(function)
    def checking(*positional: Any, **named: Any) -> Any:
        for option in named.keys() - known:
            raise TypeError(unknown("option", option, known))
        return function(*positional, **named)

    return cast(Function, checking)


def look_up(what: str, name: str, table: Mapping[str, Entry]) -> Entry:
    """The entry with this name, whatever its case, hyphens or underscores."""

    def plain(text: str) -> str:
        return "".join(filter(str.isalnum, text.lower()))

    if name in table:
        return table[name]
    for key, entry in table.items():
        if plain(key) == plain(name):
            return entry
    raise ValueError(unknown(what, name, table))


def parameter(
    default: Any = dataclasses.MISSING,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    kw_only: bool = True,
) -> Any:
    """A numeric field whose values lie from `low` to `high`, both included."""
    return dataclasses.field(default=default, kw_only=kw_only, metadata={"range": (low, high)})


def checked(
    name: str, value: Any, kind: Any, low: float = -math.inf, high: float = math.inf
) -> Any:
    """`value` as the annotated `kind`, or a ValueError that names it."""
    if kind is int or kind is float:
        return _number(name, value, kind, low, high)
    if kind is bool:
        if not isinstance(value, bool | np.bool_):
            raise ValueError(f"{name} must be true or false, not {value!r}")
        return bool(value)
    if get_origin(kind) in (Union, UnionType):
        if value is None and NoneType in get_args(kind):
            return None
        options = [option for option in get_args(kind) if option is not NoneType]
        return checked(name, value, options[0], low, high) if len(options) == 1 else value
    if get_origin(kind) is Literal:
        return look_up(name, str(value), {str(option): option for option in get_args(kind)})
    if get_origin(kind) is tuple:
        kinds = get_args(kind)
        if not isinstance(value, tuple | list | np.ndarray) or len(value) != len(kinds):
            raise ValueError(f"{name} must be {len(kinds)} numbers, not {value!r}")
        return tuple(checked(name, *pair, low, high) for pair in zip(value, kinds, strict=True))
    return value


def _number(name: str, value: Any, kind: Any, low: float, high: float) -> Any:
    is_number = isinstance(value, (float, int, numbers.Real)) and not isinstance(value, bool)
    if not is_number or not math.isfinite(value) or (kind is int and value != int(value)):
        wanted = "a whole number" if kind is int else "a finite number"
        raise ValueError(f"{name} must be {wanted}, not {value!r}")
    if not low <= value <= high:
        limit = f"at least {low:,}" if value < low else f"at most {high:,}"
        raise ValueError(f"{name} must be {limit}, not {value!r}")
    return kind(value)


_annotations: Callable[[type], dict[str, Any]] = functools.cache(get_type_hints)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(parameter,))
class Settings:
    """Each subclass is a frozen dataclass that checks its fields' names, types and ranges."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(cls, frozen=True, kw_only=True)

    def __new__(cls, *positional: Any, **named: Any) -> Self:
        known = [field.name for field in dataclasses.fields(cls)]
        for name in named:
            if name not in known:
                raise TypeError(unknown(f"{cls.__name__} parameter", name, known))
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            kind, limits = _annotations(type(self))[field.name], field.metadata.get("range", ())
            vars(self)[field.name] = checked(field.name, getattr(self, field.name), kind, *limits)

    def parameters(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def replace(self, **changes: Any) -> Self:
        return type(self)(**self.parameters() | changes)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **self.parameters()), ()
