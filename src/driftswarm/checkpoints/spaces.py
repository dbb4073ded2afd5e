"""A description of a space that is the same in every process."""

import ast
import dataclasses
import re
from typing import Any

from driftswarm.space import Choice, Integer, Real, Space, Variable


def _literal(value: Any) -> str:
    """Python's own spelling, or a label in angle brackets if that would not read back."""
    try:
        if ast.literal_eval(repr(value)) == value:
            return repr(value)
    except (ValueError, SyntaxError):
        pass
    return f"<{getattr(value, '__qualname__', re.sub(r' at 0x[0-9a-fA-F]+', '', repr(value)))}>"


def _describe(variable: Variable) -> dict[str, Any]:
    if isinstance(variable, Choice):
        return {"kind": "Choice", "options": list(map(_literal, variable.options))}
    return {"kind": type(variable).__name__} | vars(variable)


def describe_space(space: Space) -> dict[str, Any]:
    names = list(map(_literal, space.names)) if space.is_named else None
    return {"names": names, "variables": list(map(_describe, space.variables))}


def space_from(described: dict[str, Any], objects_of: Space | None = None) -> Space:
    """A file has only labels for objects. With `objects_of`, they are looked up in that space."""
    known: dict[str, Any] = {}
    for variable in objects_of.variables if objects_of else ():
        known |= {_literal(option): option for option in getattr(variable, "options", ())}

    def value(literal: str) -> Any:
        if not literal.startswith("<"):
            return ast.literal_eval(literal)
        if objects_of is None:
            raise ValueError("the space holds objects that a file cannot; pass its bounds")
        return known.get(literal, literal)

    def variable_from(each: dict[str, Any]) -> Variable:
        if each["kind"] == "Choice":
            return Choice(list(map(value, each["options"])))
        kind = Integer if each["kind"] == "Integer" else Real
        return kind(**{field.name: each[field.name] for field in dataclasses.fields(kind)})

    variables = list(map(variable_from, described["variables"]))
    if described["names"] is None:
        return Space(variables)
    return Space(dict(zip(map(value, described["names"]), variables, strict=True)))
