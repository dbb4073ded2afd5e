"""A report's contents, apart from their format."""

import dataclasses
import math
from collections.abc import Sequence
from typing import NamedTuple

from driftswarm.study.plan import printable

MISSING = "n/a"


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


@dataclasses.dataclass
class Section:
    title: str
    items: list[str | Table | Figure]  # A string is a paragraph.


class Contents(NamedTuple):
    lead: list[str]  # The opening paragraphs.
    summary: list[Section]  # What the command prints.
    rest: list[Section]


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


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
