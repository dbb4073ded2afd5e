"""The outcome in what a program prints: a number, alone or among words, or a JSON object."""

import contextlib
import json
import math
import re
from typing import Any, NamedTuple

from driftswarm.outcome import Outcome
from driftswarm.running import numbers_in_text

EXAMPLE = '{"value": 1.5, "constraints": [-3.1]}'
# C, awk and R spell these otherwise than Python's JSON does. Strings are matched to be skipped.
_NOT_FINITE = re.compile(r'("(?:[^"\\]|\\.)*+"?)|[-+]?\b(nan|inf(?:inity)?)\b', re.IGNORECASE)
# A terminal's colours and cursor moves, its titles and links, and its other escapes.
_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*+[ -/]*+[@-~]|\][^\x07\x1b\n]*+(?:\x07|\x1b\\)|[ -/]*+[0-~])|[\x0e\x0f]"
)
SHOWN_CHARACTERS = 200


class Printed(NamedTuple):
    outcome: float | Outcome
    line: str
    wording: str  # The words round the number, if there are any.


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


def _from_fields(fields: dict[str, Any], key: str) -> Outcome:
    if key not in fields:
        raise ValueError(f'it has no "{key}", and --pick NAME takes another key')
    value, constraints = _number(f'"{key}"', fields.pop(key)), fields.pop("constraints", None)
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


def _from_json(line: str, key: str) -> Outcome:
    try:
        fields = json.loads(_NOT_FINITE.sub(_respelt, line), object_pairs_hook=_without_repeats)
        return _from_fields(fields, key)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not JSON such as {EXAMPLE}: {error}") from None


def _parse(line: str, pick: str | int | None) -> tuple[float | Outcome, str]:
    if isinstance(pick, int):
        return numbers_in_text.number_at(line, pick), ""
    if pick is not None:
        is_json = re.match(r'{\s*"', line)
        return (_from_json(line, pick), "") if is_json else numbers_in_text.number_after(line, pick)
    if line.startswith("{"):
        return _from_json(line, "value"), ""
    with contextlib.suppress(ValueError):
        return math.nan if line == "null" else float(line), ""
    if (number := numbers_in_text.only_number(line)) is None:
        raise ValueError(
            f"not a number, nor one line of JSON such as {EXAMPLE}; "
            "--pick NAME finds a number on an earlier line"
        )
    return number


def as_pick(given: str | None) -> str | int | None:
    """What `--pick` says: a word, or a place."""
    if given is not None and not given.strip("-+0:= "):
        raise ValueError(f"--pick takes a word, or a place from 1 or back from -1, not {given!r}")
    return int(given) if given and re.fullmatch(r"[-+]?\d+", given) else given


def read_output(output: str, pick: str | int | None = None) -> Printed:
    """From the last line that is not blank, or the last with the word `pick`.

    A ValueError's text can follow the command in a message.
    """
    output, where = _ESCAPES.sub("", output).replace("\r", "\n").rstrip(), " on its last line"
    at = len(output)
    if isinstance(pick, str):
        found = numbers_in_text.naming(pick).finditer(output)
        at, where = max((each.start() for each in found), default=-1), ""
        if at < 0:
            raise ValueError(f"printed no line with the word {pick!r}")
    line = output[output.rfind("\n", 0, at) + 1 :].partition("\n")[0].strip()
    shown = line[:SHOWN_CHARACTERS]
    try:
        outcome, wording = _parse(line, pick)
    except ValueError as error:
        raise ValueError(f"printed {shown!r}{where}, {error}") from None
    return Printed(outcome, shown, wording)
