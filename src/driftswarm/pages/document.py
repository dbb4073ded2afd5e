"""A report's contents, apart from their format."""

import dataclasses
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

MISSING = "n/a"
CREATOR = "a driftswarm study"  # In the metadata of each of its figures.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Value(NamedTuple):
    """A table's entry that we worded. A plain string is a label, and is never interpreted."""

    text: str
    bold: bool = False
    note: str = ""
    good: bool | None = None  # Adds a tick or a cross.

    @property
    def aside(self) -> str:
        mark = "" if self.good is None else "✓" if self.good else "✗"
        return f"{self.note} {mark}".strip()


@dataclasses.dataclass
class Table:
    title: str
    caption: str
    header: list[str]
    rows: list[list[str | Value]]

    @property
    def lines(self) -> list[Sequence[str | Value]]:
        return [self.header, *self.rows]

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it is aligned right."""
        return [isinstance(entry, Value) for entry in self.rows[0]]


@dataclasses.dataclass
class Figure:
    name: str  # Of its file.
    title: str
    caption: str
    svg: bytes
    narrow_svg: bytes = b""  # The same, drawn for a phone.


@dataclasses.dataclass
class Gallery:
    """Small figures, as many abreast as the screen has room for."""

    title: str
    caption: str
    figures: list[Figure]


Item = str | Table | Figure | Gallery


@dataclasses.dataclass
class Section:
    title: str
    items: list[Item]  # A string is a paragraph.


class Contents(NamedTuple):
    lead: list[str]  # The opening paragraphs.
    summary: list[Section]  # What the command prints.
    rest: list[Section]


def printable(text: str) -> str:
    """With Python's escapes for the characters that XML, TeX or UTF-8 cannot hold."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def number(value: float, digits: int = 3) -> str:
    if not math.isfinite(value):
        return MISSING if math.isnan(value) else str(value)
    if value == 0:
        return "0"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    if -3 <= int(exponent) < 5:
        return f"{value:.{max(digits - 1 - int(exponent), 0)}f}"
    return f"{mantissa}e{int(exponent)}"


def estimate(mean: float, half_width: float) -> str:
    """A mean and its interval, with enough digits to see the interval's size."""
    if not half_width > 0 or mean == 0:
        return number(mean) + ("" if math.isnan(half_width) else f" ± {number(half_width, 2)}")
    known = math.floor(math.log10(abs(mean))) - math.floor(math.log10(half_width)) + 1
    text = number(mean, min(max(known, 3), 10))
    if "e" in text or round(half_width, places := len(text.partition(".")[2])) == 0:
        return f"{text} ± {number(half_width, 2)}"
    return f"{text} ± {half_width:.{places}f}"


def time_unit(seconds: float) -> tuple[str, float]:
    """The one that suits such a time, and its length in seconds."""
    units = (
        ("days", 86400, 2),
        ("hours", 3600, 2),
        ("minutes", 60, 2),
        ("s", 1, 1),
        ("ms", 1e-3, 1),
    )
    return next(
        ((name, size) for name, size, least in units if seconds >= least * size), ("µs", 1e-6)
    )


def duration(seconds: float) -> str:
    name, size = time_unit(seconds)
    return f"{seconds / size:.1f} {name}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
