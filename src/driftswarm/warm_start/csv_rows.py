"""The rows of a CSV file, with each cell read as its variable would have it."""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from driftswarm import spreadsheet
from driftswarm.engine.trial import COLUMNS
from driftswarm.space import Choice, Space
from driftswarm.spreadsheet import decimal_mark, digits, number, plain
from driftswarm.warm_start.rows import Row


def _option_reader(choice: Choice, mark: str) -> Callable[[str], Any]:
    """Text that is no option stays as it is, and so lies outside the space."""
    exact = {plain(str(option)): option for option in choice.options}
    folded = {text.casefold(): option for text, option in exact.items()} | {"": None}

    def option(cell: str) -> Any:
        if cell in exact or cell.casefold() in folded:
            return exact.get(cell, folded[cell.casefold()])
        if "\ufffd" in cell:
            raise UnicodeError
        try:
            return number(digits(cell), mark)
        except ValueError:
            return cell

    return option


def read(path: Path, space: Space) -> Iterator[Row]:
    with spreadsheet.reading(path) as content:
        yield from _rows(content, space)


def _rows(content: bytes, space: Space) -> Iterator[Row]:
    header, written, reader, delimiter = spreadsheet.sheet_of(
        content, space.columns, [*map(space.column, COLUMNS)]
    )
    lines = [(reader.line_num, list(map(plain, row))) for row in reader]
    lines = [(line, row) for line, row in lines if any(row) and row != written]
    variables = dict(zip(space.columns, space.variables, strict=True))
    choices = {name: each for name, each in variables.items() if isinstance(each, Choice)}
    numeric = {*variables, space.column("fun"), space.column("violation")} - choices.keys()
    for name in numeric | choices.keys():
        if header.count(name) > 1:
            raise ValueError(f"it has two columns {name!r}")
    rows = []
    for line, cells in lines:
        if any(cells[len(header) :]):
            raise spreadsheet.too_wide(line)
        named = zip(header, itertools.chain(cells, itertools.repeat("")), strict=False)
        rows.append((line, {n: digits(c) if n in numeric else c for n, c in named if n}))
    numbers = [(line, row[name]) for line, row in rows for name in row if name in numeric]
    mark = decimal_mark(numbers, delimiter)
    readers: dict[str, Callable[[str], Any]] = dict.fromkeys(numeric, lambda c: number(c, mark))
    readers |= {name: _option_reader(choice, mark) for name, choice in choices.items()}
    for line, row in rows:
        values: dict[str, Any] = {}
        for name, cell in row.items():
            try:
                values[name] = readers.get(name, str)(cell)
            except UnicodeError:
                raise ValueError(f"line {line} is not UTF-8; save the file as CSV UTF-8") from None
            except ValueError:
                raise spreadsheet.not_a_number(line, name, cell) from None
        yield Row(f"line {line}", values)
