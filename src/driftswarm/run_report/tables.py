"""Tables of trials, and of failures."""

import collections
import itertools
import math
import re
from typing import Any

import numpy as np

from driftswarm.compiler.struct import Ints
from driftswarm.pages.document import Item, Table, Value, counted, duration
from driftswarm.run_report.drawing import as_text
from driftswarm.run_report.recorded import Column, Recorded

SHOWN_TRIALS, MOST_COLUMNS, MOST_VARIABLES, MOST_CAUSES = 10, 12, 500, 15
NAME_CHARACTERS, ERROR_CHARACTERS = 60, 400


def shortened(text: str, most: int = NAME_CHARACTERS) -> str:
    """The end of an error often says the most, so the middle goes."""
    return text if len(text) <= most else f"{text[: most // 2]} … {text[3 - most // 2 :]}"


def _entries(column: Column) -> list[str | Value]:
    if column.dtype == object:
        return [shortened(as_text(cell)) for cell in column]
    return [Value(as_text(cell)) for cell in column]


def _values(fun: Column) -> list[str | Value]:
    """With the digits that tell them apart, since the best trials lie close together."""
    distinct = len({*map(repr, fun)})
    digits = next(
        n for n in range(6, 18) if len({f"{v:.{n}g}" for v in fun}) == distinct or n == 12
    )
    return [Value(f"{value:.{digits}g}") for value in fun]


def trials(run: Recorded, rows: Ints, title: str, value_name: str = "Value") -> Table:
    columns: list[tuple[str, Any]] = [("Trial", [Value(f"{n:,}") for n in run.nfev[rows]])]
    columns.append((value_name, _values(run.fun[rows])))
    if run.violation[rows].any():
        columns.append(("Violation", _entries(run.violation[rows])))
    for group in (run.variables, run.extras):
        shown = itertools.islice(group.items(), MOST_COLUMNS)
        columns += [(shortened(name), _entries(column[rows])) for name, column in shown]
    if np.isfinite(seconds := run.seconds[rows]).any():
        columns.append(("Took", [Value(duration(s) if s >= 0 else "") for s in seconds]))
    caption = ""
    if len(run.variables) > MOST_COLUMNS:
        caption = f"The first {MOST_COLUMNS} of {len(run.variables):,} variables are shown."
    lines = map(list, zip(*(entries for _, entries in columns), strict=True))
    return Table(title, caption, [name for name, _ in columns], list(lines))


def point(title: str, values: dict[str, Any], most: int = MOST_VARIABLES) -> Table:
    """Each variable with all its digits, to be copied."""
    shown = itertools.islice(values.items(), most)
    rows: list[list[str | Value]] = [[shortened(name), shortened(_exact(x))] for name, x in shown]
    if len(values) > most:
        rows.append([f"and {len(values) - most:,} more", ""])
    return Table(title, "", ["Variable", "Value"], rows)


def _exact(cell: Any) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")


def _cause(error: str, value: float) -> str:
    if error:
        return error
    return "A constraint was NaN or infinite" if math.isfinite(value) else f"The value was {value}"


def failures(run: Recorded) -> list[Item]:
    if not run.failures:
        return ["No trial failed."]
    items: list[Item] = [f"{run.failures:,} of {counted(run.count, 'trial')} failed."]
    rows = np.flatnonzero(run.has_failed)
    causes = list(map(_cause, run.errors[rows].tolist(), run.fun[rows].tolist()))
    # A message often holds the point, and is the same failure for all that.
    kind_of = {cause: re.sub(r"-?\b\d[\d.]*(e[-+]\d+)?", "#", cause) for cause in set(causes)}
    groups = collections.defaultdict(list)
    for at, cause in enumerate(causes):
        groups[kind_of[cause]].append(at)
    lines: list[list[str | Value]] = []
    for members in sorted(groups.values(), key=len, reverse=True)[:MOST_CAUSES]:
        numbers = len(members), run.nfev[rows[members[0]]], run.nfev[rows[members[-1]]]
        example = shortened(causes[members[0]], ERROR_CHARACTERS)
        lines.append([*(Value(f"{number:,}") for number in numbers), example])
    caption = "Messages that differ only in their numbers count as one, and the first is shown."
    if len(groups) > MOST_CAUSES:
        caption += f" These are the commonest {MOST_CAUSES} of {len(groups):,}."
    if len(rows) < run.failures:
        caption += f" The file holds {len(rows):,} of the failures."
    header = ["Trials", "First", "Last", "Cause"]
    return items + [Table("Causes", caption, header, lines)] * bool(lines)
