"""`--var` and `--x0`: variables as the command line writes them."""

import dataclasses
import itertools
import re
from typing import Any

FORMS = (
    "NAME=LOW:HIGH, with :int, :log, :periodic or :step=SIZE after it if wanted, or NAME=A,B,C; "
    "either may end in :when=OTHER=A,B"
)
CHOICE_MARK = ":choice"

_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf)"
_FLAG = r"(?:int|integer|log|logarithmic|float|real|lin|linear|uniform|periodic|step\W*\d.*)"
_JOINT = r"(?:\s*(?:[:;~\u2013-]|\.\.+|to)\s*|\s+)"
_JOINED = rf"{_NUMBER}{_JOINT}(?:{_NUMBER}|{_FLAG})(?:{_JOINT}.*)?"
_RANGE = rf"(?:\w+=)?({_NUMBER})\s*:\s*({_NUMBER})(?::.*)?"


def _is(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(pattern, text, re.IGNORECASE)


def _is_cut(option: str) -> bool:
    """Whether a comma has split something in brackets or quotes, such as [0,5] or Real(0, 5)."""
    is_open = any(option.count(left) != option.count(right) for left, right in ("()", "[]", "{}"))
    has_lone_quote = any(option.startswith(q) and option.count(q) == 1 for q in "'\"")
    return is_open or has_lone_quote or bool(_is(rf"{_NUMBER}>", option))


def _has_thousands(options: list[str]) -> bool:
    """1,000 and 2,048, but not codes of one width such as 001,002."""
    return any(
        _is(r"[-+]?[1-9]\d?,0\d\d|[1-9]\d\d,000", ",".join(pair))
        for pair in itertools.pairwise(options)
    )


def _is_mistyped_range(options: list[str]) -> bool:
    if any(map(_is_cut, options)) or _has_thousands(options):
        return True
    if _is(rf"{_NUMBER}(\s*:\s*{_FLAG})+", options[-1]):
        return True
    ranges = [found for option in options if (found := _is(_RANGE, option))]
    rising = [float(found[1]) < float(found[2]) for found in ranges]
    if any(rising) and not (len(ranges) == len(options) and not all(rising)):  # As 3:4,16:9.
        return True
    numbers = [option for option in options if _is(_NUMBER, option)]
    joined = [option for option in options if _is(_JOINED, option)]
    others = [option for option in options if option not in numbers + joined]
    if numbers and (joined or any(_is(rf"(\.\.+|\u2026)({_NUMBER})?|", each) for each in others)):
        return True
    has_ends = len(numbers) > 1 or bool(joined) or ":" in options[0]
    return has_ends and bool(others) and bool(_is(_FLAG, options[-1]))


def _variable(name: str, text: str) -> Any:
    from driftswarm.space import Choice, Integer, Real

    refusal = f"write --var as {FORMS}; not {name}={text}"
    if "," in text or text.endswith(CHOICE_MARK):
        options = [option.strip() for option in text.removesuffix(CHOICE_MARK).split(",")]
        if not text.endswith(CHOICE_MARK) and _is_mistyped_range(options):
            raise ValueError(
                f"{refusal}. A range has no commas or brackets, as in {name}=0.5:1000:log. If you "
                f"mean a choice between the texts {', '.join(map(repr, options))}, "
                f"put {CHOICE_MARK} after them"
            )
        return Choice(options)
    try:
        low, high, *flags = (part.strip().lower() for part in text.split(":"))
        ends = float(low), float(high)
        steps = [float(found[1]) for flag in flags if (found := _is(r"step\s*=(.*)", flag))]
    except ValueError:
        raise ValueError(refusal) from None
    words = {"int", "log"} if "int" in flags else {"log", "periodic"}
    if sum(flag not in words for flag in flags) != len(steps) or len(steps) > ("int" not in flags):
        raise ValueError(refusal)
    if "int" in flags:
        return Integer(*ends, "log" in flags)
    return Real(*ends, "log" in flags, periodic="periodic" in flags, step=next(iter(steps), None))


def _values(name: str, text: str, bounds: dict[str, Any]) -> list[Any]:
    """A choice's options are text. Whatever is wrong, the space says so."""
    values: list[Any] = [value.strip() for value in text.split(",")]
    is_numeric = name in bounds and not hasattr(bounds[name], "options")
    return [float(value) if is_numeric and _is(_NUMBER, value) else value for value in values]


def _pairs(option: str, assignments: list[str]) -> dict[str, str]:
    pairs = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not name or not equals:
            raise ValueError(f"{option} takes a name, then =, then its value, not {assignment!r}")
        if name in pairs:
            raise ValueError(f"{option} {name} is given twice")
        pairs[name] = text
    return pairs


def parse_bounds(assignments: list[str]) -> dict[str, Any]:
    parts = {
        name: re.split(r"\s*:\s*when[\s=:]", text, flags=re.IGNORECASE)
        for name, text in _pairs("--var", assignments).items()
    }
    bounds = {name: _variable(name, text) for name, (text, *_) in parts.items()}
    for name, (_, *conditions) in parts.items():
        pairs = _pairs(":when", conditions).items()
        when = {other: _values(other, text, bounds) for other, text in pairs}
        bounds[name] = dataclasses.replace(bounds[name], when=when or None)
    return bounds


def _number(option: str, name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise ValueError(
            f"write one {option} for each variable, with one number such as {name}=0.5; "
            f"not {name}={text}"
        ) from None


def parse_numbers(option: str, assignments: list[str]) -> dict[str, float]:
    return {name: _number(option, name, text) for name, text in _pairs(option, assignments).items()}


def parse_start(assignments: list[str], bounds: dict[str, Any]) -> dict[str, Any]:
    start: dict[str, Any] = _pairs("--x0", assignments)
    for name, text in start.items():
        if name in bounds and not hasattr(bounds[name], "options"):
            start[name] = _number("--x0", name, text)
    return start
