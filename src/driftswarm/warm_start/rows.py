"""Rows of named values, sorted into earlier trials and points still to try."""

import math
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from driftswarm.compiler.struct import Matrix
from driftswarm.engine.trial import COLUMNS
from driftswarm.engine.trials import Table, most_trials
from driftswarm.outcome import Outcome, as_number
from driftswarm.space import Space, Variable

MOST_ROWS = 2_000_000


class Row(NamedTuple):
    place: str  # For a message, such as "line 12".
    cells: dict[str, Any]


def _is_missing(value: Any) -> bool:
    return value is None or str(value) in ("nan", "<NA>", "")


def _check_columns(names: set[str], space: Space) -> None:
    """Values under another name would be paid for again, in silence."""
    others = names - {*space.columns, *map(space.column, COLUMNS)}
    if others and space.column("fun") not in names:
        raise ValueError(
            f"it has no column {space.column('fun')!r}. If {min(others)!r} or another holds the "
            "objective's values, rename it; to have the points tried, keep only the variables"
        )


def _restored(value: Any, variable: Variable) -> Any:
    """A DataFrame turns an option None into NaN."""
    is_lost = _is_missing(value) and not isinstance(value, str)
    return None if is_lost and any(o is None for o in getattr(variable, "options", ())) else value


def _values(row: Row, space: Space) -> list[Any]:
    values = list(map(_restored, map(row.cells.get, space.columns), space.variables))
    absent = space.absent_from(values)
    for i, (name, variable) in enumerate(zip(space.columns, space.variables, strict=True)):
        if i in absent:
            continue
        if name not in row.cells:
            raise ValueError(f"variable {name!r} is missing; it has {', '.join(row.cells)}")
        value, options = row.cells[name], getattr(variable, "options", ())
        if _is_missing(value) and not any(map(_is_missing, options)):
            raise ValueError(f"variable {name!r} has no value")
        if isinstance(value, str) and not options:
            raise ValueError(f"variable {name!r} must be a number, not {value!r}")
    return values


def _outcome(row: Row, space: Space) -> tuple[float, float] | None:
    """The value and the violation. None if there is no value, and the point never failed."""
    value, violation, nfev = (row.cells.get(space.column(n)) for n in ("fun", "violation", "nfev"))
    violation = 0.0 if _is_missing(violation) else as_number(violation)
    if isinstance(value, Outcome):
        return value.value, value.violation
    if not _is_missing(value):
        return as_number(value), violation
    has_failed = isinstance(value, float) and not _is_missing(nfev)
    return (math.nan, violation) if has_failed or violation else None


def sorted_out(rows: Iterable[Row], space: Space, sign: float) -> tuple[Table, Matrix]:
    known, untried, outside, width = [], {}, [], len(space.names)
    names: set[str] = set()
    for count, row in enumerate(rows, 1):
        if count > MOST_ROWS:
            raise ValueError(f"it has more than {MOST_ROWS:,} rows")
        names.update(row.cells)
        try:
            values, outcome = _values(row, space), _outcome(row, space)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{row.place}: {error}") from None
        try:
            variables = space.vector(values, row.place)
        except ValueError as error:
            outside.append(str(error))
            continue
        if outcome is None:
            untried[variables.tobytes()] = variables
        else:
            known.append((*outcome, *variables))
    _check_columns(names, space)
    if outside:
        print(
            f"driftswarm: {len(outside):,} of the warm start's {count:,} rows lie outside the "
            f"bounds, such as {outside[0]}.",
            file=sys.stderr,
        )
    columns = np.array(known).reshape(-1, 2 + width)
    unknown = np.full(len(known), np.nan)
    fun, violations, x = columns[:, 0], columns[:, 1], columns[:, 2:]
    table = Table(np.zeros(len(known), np.int64), x, fun, violations, unknown)
    table = table.best_first(sign).at(slice(most_trials(width)))
    return table, np.array(list(untried.values())).reshape(-1, width)
