"""A description of a space that is the same in every process."""

import ast
import re
from typing import Any

from driftswarm.space import Choice, Integer, Real, Space, Variable

_OPTIONAL = ("periodic", "step", "when")


def _literal(value: Any) -> str:
    """Python's own spelling, or a label in angle brackets if that would not read back."""
    try:
        if ast.literal_eval(repr(value)) == value:
            return repr(value)
    except (ValueError, SyntaxError):
        pass
    return f"<{getattr(value, '__qualname__', re.sub(r' at 0x[0-9a-fA-F]+', '', repr(value)))}>"


def _describe(variable: Variable) -> dict[str, Any]:
    """`periodic`, `step` and `when` are there only if they are set."""
    described = {"kind": type(variable).__name__} | vars(variable)
    if isinstance(variable, Choice):
        described["options"] = list(map(_literal, variable.options))
    whens = (variable.when or {}).items()
    described["when"] = [[_literal(name), list(map(_literal, values))] for name, values in whens]
    return {key: each for key, each in described.items() if each or key not in _OPTIONAL}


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
        when = {value(name): list(map(value, values)) for name, values in each.get("when", ())}
        fields = {key: each[key] for key in each.keys() - {"kind", "when"}}
        if each["kind"] == "Choice":
            return Choice(list(map(value, each["options"])), when=when or None)
        return (Integer if each["kind"] == "Integer" else Real)(**fields, when=when or None)

    variables = list(map(variable_from, described["variables"]))
    if described["names"] is None:
        return Space(variables)
    return Space(dict(zip(map(value, described["names"]), variables, strict=True)))
