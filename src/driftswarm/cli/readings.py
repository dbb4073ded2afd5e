"""The lines that `driftswarm track` reads."""

import difflib
import json
import math
import re
import reprlib
import sys
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO, NamedTuple

MAX_LINE_BYTES = 1_000_000
MOST_WAITING = 1000  # Trials without a reading. Beyond this, the oldest is given up.
# Stricter than `float`, which takes 1_000 and other scripts' digits, and looser than JSON.
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|[+-]?nan", re.ASCII | re.IGNORECASE)


class Reading(NamedTuple):
    value: float = math.nan
    constraints: Sequence[float] = ()
    at: dict[str, Any] | None = None  # The variables that were not as asked.
    trial: int | None = None  # None: the one whose reading is due.
    changed: bool = False


def lines(stream: BinaryIO) -> Iterator[bytes]:
    """Each line as it comes. One past the limit is cut short, and the rest is never held."""
    while line := stream.readline(MAX_LINE_BYTES + 1):
        rest = line
        while len(rest) > MAX_LINE_BYTES and not rest.endswith(b"\n"):
            rest = stream.readline(MAX_LINE_BYTES + 1)
        yield line


def parse(line: bytes) -> list[Reading]:
    """The line's readings, or a ValueError that says what is wrong with it."""
    if len(line) > MAX_LINE_BYTES:
        raise ValueError(f"it is longer than {MAX_LINE_BYTES:,} bytes")
    text = line.decode("utf-8-sig", "replace").strip()
    if _NUMBER.fullmatch(text):
        return [Reading(_number("the value", float(text)))]
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        hint = "; write decimals with a point" * bool(re.fullmatch(r"[+-]?[\d.]+,\d+", text))
        raise ValueError(f"{reprlib.repr(text)} is neither a number nor JSON{hint}") from None
    if not isinstance(parsed, list):
        return [_reading(parsed if isinstance(parsed, dict) else {"value": parsed})]
    if not all(isinstance(each, dict) and each.get("trial") is not None for each in parsed):
        raise ValueError("each reading in a list must be an object that names its trial")
    return list(map(_reading, parsed))


def _reading(given: dict[str, Any]) -> Reading:
    """Other keys are ignored, but a misspelt "constraints" must not pass for limits that hold."""
    fields = {key: given[key] for key in Reading._fields if key in given}
    for key in given.keys() - fields:
        if not fields or difflib.get_close_matches(key.lower(), Reading._fields, cutoff=0.85):
            raise ValueError(f"unknown key {reprlib.repr(key)}; use {', '.join(Reading._fields)}")
    for key, kind, wanted in (
        ("constraints", list, "a list of numbers"),
        ("at", dict, "an object of variables"),
        ("trial", int, "a whole number"),
        ("changed", bool, "true or false"),
    ):
        if fields.get(key) is not None and type(fields[key]) is not kind:
            raise ValueError(f"{key} must be {wanted}, not {reprlib.repr(fields[key])}")
    fields["value"] = _number("the value", fields.get("value"))
    fields["constraints"] = [_number("a constraint", c) for c in fields.get("constraints") or ()]
    return Reading(**fields)


def _number(what: str, value: Any) -> float:
    if value is None:
        return math.nan
    if type(value) not in (int, float) or abs(value) > sys.float_info.max:
        raise ValueError(f"{what} must be a finite number or null, not {reprlib.repr(value)}")
    return float(value)
