"""Each form of a warm start, as rows of named values."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from driftswarm.checkpoints import file, snapshot
from driftswarm.checkpoints.spaces import space_from
from driftswarm.result import Result, columns_of
from driftswarm.space import Space
from driftswarm.warm_start import csv_rows
from driftswarm.warm_start.rows import Row


def is_checkpoint(path: Path) -> bool:
    """By its first bytes, so that a damaged one is called that."""
    if not path.is_file():  # Reading a pipe would use it up.
        return False
    with path.open("rb") as stream:
        is_zip = stream.read(4) == b"PK\3\4"
    if is_zip and path.suffix.lower() in (".xlsx", ".xlsm", ".ods"):
        raise ValueError(f"{path} is a workbook; save its sheet as CSV")
    return is_zip


def rows_of(given: Any, space: Space) -> Iterable[Row]:
    if isinstance(given, str | os.PathLike):
        path = file.resolved(given)
        return _stored(path, space) if is_checkpoint(path) else csv_rows.read(path, space)
    if isinstance(given, Result) or (isinstance(given, Mapping) and "trials" in given):
        given = given.trials if isinstance(given, Result) else given["trials"]  # SciPy's form.
    if hasattr(given, "columns"):
        given = {name: given[name].to_list() for name in given.columns}
    if isinstance(given, Mapping):
        is_table = all(np.iterable(each) and not isinstance(each, str) for each in given.values())
        return _by_row(given) if is_table else _listed([given], space)
    if not np.iterable(given):
        raise ValueError(f"it takes a result, trials, a DataFrame, dicts or a path, not {given!r}")
    return _listed(given, space)


def _by_row(columns: Mapping[Any, Any]) -> Iterator[Row]:
    if len({len(column) for column in columns.values()}) > 1:
        raise ValueError("its columns must have the same length")
    names = list(map(str, columns))
    for number, values in enumerate(zip(*columns.values(), strict=True)):
        yield Row(f"row {number}", dict(zip(names, values, strict=True)))


def _listed(rows: Iterable[Any], space: Space) -> Iterator[Row]:
    for number, row in enumerate(rows):
        if hasattr(row, "keys"):
            cells = {str(name): value for name, value in dict(row).items()}
            if not space.is_named and "x" in cells and "x0" not in cells:
                cells |= _named(cells.pop("x"), space, number)
        else:
            cells = _named(row, space, number)
        yield Row(f"row {number}", cells)


def _named(point: Any, space: Space, number: int) -> dict[str, Any]:
    values = list(point) if np.iterable(point) else [point]
    if len(values) != len(space.columns):
        raise ValueError(
            f"row {number} must hold {len(space.columns)} variables, not {len(values)}"
        )
    return dict(zip(space.columns, values, strict=True))


def _stored(path: Path, space: Space) -> Iterator[Row]:
    stored = file.read(path)
    best, (waiting, journaled) = snapshot.best_of(stored), snapshot.unrecorded(path, stored)
    table = snapshot.table_of(stored)
    table = table.joined([*([] if len(table.x) else best), *waiting, *journaled])
    return _by_row(columns_of(table, {}, space_from(stored.header["space"], objects_of=space)))
