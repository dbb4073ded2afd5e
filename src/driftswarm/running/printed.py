"""An outcome as a line of text: a number, or a JSON object."""

import json
import math
import re
from typing import Any

from driftswarm.outcome import Outcome

EXAMPLE = '{"value": 1.5, "constraints": [-3.1]}'
# C, awk and R spell these otherwise than Python's JSON does. Strings are matched to be skipped.
_NOT_FINITE = re.compile(r'("(?:[^"\\]|\\.)*+"?)|[-+]?\b(nan|inf(?:inity)?)\b', re.IGNORECASE)


def _respelt(found: re.Match[str]) -> str:
    return found[1] or json.dumps(float(found[0]))


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise ValueError(f'"{name}" is given twice')
        fields[name] = value
    return fields


def _number(what: str, given: Any) -> float:
    if given is None or (isinstance(given, str) and given.lower() == "nan"):
        return math.nan
    if type(given) not in (int, float):
        raise ValueError(f"{what} must be a number or null")
    return float(str(given))  # A huge integer becomes infinite.


def _from_fields(fields: dict[str, Any]) -> Outcome:
    if "value" not in fields:
        raise ValueError('it has no "value"')
    value, constraints = _number('"value"', fields.pop("value")), fields.pop("constraints", None)
    for name in fields:
        if name.strip().lower() in ("constraint", "constraints"):  # It would bind nothing.
            raise ValueError(f'"{name}" must be spelt "constraints"')
    if constraints is not None:
        listed = constraints if isinstance(constraints, list) else [constraints]
        constraints = [_number('each of the "constraints"', each) for each in listed]
    outcome = Outcome(value, constraints)
    outcome.extras = {
        name: json.dumps(extra) if isinstance(extra, list | dict) else extra
        for name, extra in fields.items()
    }
    return outcome


def parse_outcome(line: str) -> float | Outcome:
    """Or a ValueError whose text can follow the line in a message."""
    line = line.strip()
    if not line.startswith("{"):
        try:
            return math.nan if line == "null" else float(line)
        except ValueError:
            raise ValueError(f"not a number, nor one line of JSON such as {EXAMPLE}") from None
    try:
        fields = json.loads(_NOT_FINITE.sub(_respelt, line), object_pairs_hook=_without_repeats)
        return _from_fields(fields)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not JSON such as {EXAMPLE}: {error}") from None
