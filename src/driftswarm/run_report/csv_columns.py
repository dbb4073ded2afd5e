"""A CSV file of trials by column, read in chunks so that a million rows take seconds."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from driftswarm import spreadsheet
from driftswarm.run_report.recorded import Column
from driftswarm.spreadsheet import Sheet, decimal_mark, digits, number, plain

CHUNK_CELLS = 50_000
_NUMERIC = re.compile(r"[+-]?(\d*[.,]?\d+|\d{1,3}([.,]\d{3})+([.,]\d*)?)(e[+-]?\d+)?", re.I)
Lines = list[tuple[int, list[str]]]


def _mark(lines: Lines, value_at: int, delimiter: str) -> str:
    """The values settle it if they can, since a choice's text may only look like a number."""
    cells = [(at, line, digits(plain(c))) for line, row in lines for at, c in enumerate(row)]
    numbers = [(at, line, cell) for at, line, cell in cells if _NUMERIC.fullmatch(cell)]
    values = [(line, cell) for at, line, cell in numbers if at == value_at]
    if any(re.search("[.,]", cell) for _, cell in values):
        with contextlib.suppress(ValueError):
            return decimal_mark(values, delimiter)
    return decimal_mark([(line, cell) for _, line, cell in numbers], delimiter)


def _each(cells: Sequence[str], read: Callable[[str], object], kind: type) -> Column:
    """Equal cells are read once, and share their object."""
    known = {cell: read(cell) for cell in dict.fromkeys(cells)}
    return np.array(list(map(known.__getitem__, cells)), kind)


def _floats(cells: Sequence[str], mark: str) -> Column:
    joined = "\0".join(cells)
    if ".,".replace(mark, "") not in joined and "_" not in joined:
        with contextlib.suppress(ValueError):
            pointed = cells if mark == "." else joined.replace(",", ".").split("\0")
            return np.array([cell or "nan" for cell in pointed], float).reshape(len(cells))
    return _each(cells, lambda cell: number(digits(plain(cell)), mark), float)


class ColumnReader:
    """A column is of floats if it can be, unless it is among `text`. `ours` has places by name."""

    def __init__(self, sheet: Sheet, ours: dict[str, int], text: set[int]) -> None:
        self._sheet, self._ours, self._value_at = sheet, ours, ours["fun"]
        self._text = text | {ours.get("error", -1)}
        self._numeric = {*ours.values()} - self._text
        self._least_cells = self.cut_rows = 0

    def columns(self) -> list[Column]:
        width, mark = len(self._sheet.header), None
        parts: list[list[Column]] = [[] for _ in range(width)]
        for lines in self._chunks():
            mark = mark or _mark(lines, self._value_at, self._sheet.delimiter)
            for at, cells in enumerate(zip(*(row for _, row in lines), strict=True)):
                parts[at].append(self._column(at, cells, mark, lines))
        return list(map(_joined, parts))

    def _column(self, at: int, cells: Sequence[str], mark: str, lines: Lines) -> Column:
        # An empty violation is a trial without constraints, and NaN a failure.
        if at == self._ours.get("violation"):
            cells = [cell.strip() or "0" for cell in cells]
        if at not in self._text:
            with contextlib.suppress(ValueError):
                return _floats(cells, mark)
        for (line, _), cell in zip(lines, cells, strict=True) if at in self._numeric else ():
            try:
                _floats([cell], mark)
            except ValueError:
                name = self._sheet.header[at]
                raise spreadsheet.not_a_number(line, name, cell) from None
        return _each(cells, plain, object)

    def _chunks(self) -> Iterator[Lines]:
        reader, width, at = self._sheet.reader, len(self._sheet.header), self._value_at
        size, name = CHUNK_CELLS // width + 10, self._sheet.written[at].casefold()
        while lines := [(reader.line_num, row) for row in itertools.islice(reader, size)]:
            # Where rows go on past the value, one that does not was cut, maybe within the value.
            if 2 * sum(len(row) > at + 1 for _, row in lines) >= len(lines):
                self._least_cells = at + 2
            if lines := [
                (line, row)
                for line, row in lines
                if (len(row) == width and row[at].strip() and name not in row[at].casefold())
                or self._pad_if_trial(line, row)
            ]:
                yield lines

    def _pad_if_trial(self, line: int, row: list[str]) -> bool:
        """Give an unusual row the header's width, unless it is no trial."""
        cells, width = list(map(plain, row)), len(self._sheet.header)
        if not any(cells) or cells[1:width] == self._sheet.written[1:] != []:
            return False
        if any(cells[width:]):
            raise spreadsheet.too_wide(line)
        if len(row) < self._least_cells:
            self.cut_rows += 1
            return False
        row[:] = (row + [""] * width)[:width]
        # With neither a number nor a value, it may hold units or a note.
        return "nfev" not in self._ours or bool(
            (row[self._ours["nfev"]] + row[self._value_at]).strip()
        )


def _joined(parts: list[Column]) -> Column:
    if len({part.dtype for part in parts}) > 1:  # Text came after numbers, or before.
        parts = [
            part if part.dtype == object else np.where(np.isnan(part), "", part.astype(object))
            for part in parts
        ]
    return np.concatenate(parts or [np.zeros(0)])
