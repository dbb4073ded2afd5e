"""A CSV file of trials, as a spreadsheet saves it or a person types it."""

import contextlib
import csv
import io
import itertools
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from driftswarm.running.log import reading_long_cells

MAX_BYTES = 1_000_000_000
DELIMITERS = ",;\t|"
TITLE_ROWS = 30  # That may stand above the header.
NO_VALUE = {"", "-", "na", "n/a", "#n/a", "null", "none"}
_GROUPED = r"[+-]?[1-9]\d{{0,2}}(?:{mark}\d{{3}})+"
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # A fraction, or thousands.


def plain(cell: str) -> str:
    """Without padding, or the apostrophe that keeps a spreadsheet from running it."""
    return unicodedata.normalize("NFKC", cell).replace("\u200b", "").strip().removeprefix("'")


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", " ", plain(name)).casefold()


def _header(cells: list[str], ours: list[str]) -> list[str]:
    """A name in another case is taken as ours, unless ours is there too."""
    names = list(map(plain, cells))
    by_key = {_key(name): name for name in ours if name not in names}
    return [name if name in ours else by_key.get(_key(name), name) for name in names]


class Sheet(NamedTuple):
    header: list[str]
    written: list[str]  # The header as the file spells it.
    reader: Any  # A `csv.reader` that stands at the first row.
    delimiter: str


def sheet_of(content: bytes, needed: list[str], optional: list[str]) -> Sheet:
    """The header is the first row that has every needed name, by whichever delimiter."""
    nearest: list[str] = []
    for delimiter in DELIMITERS:
        text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", "replace", newline="")
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        for cells in itertools.islice(reader, TITLE_ROWS):
            header = _header(cells, needed + optional)
            if set(needed) <= set(header):
                return Sheet(header, list(map(plain, cells)), reader, delimiter)
            nearest = max(nearest, header, key=lambda names: len({*names} & {*needed}))
    missing = next(name for name in needed if name not in nearest)
    raise ValueError(f"it has no column {missing!r}. It must be CSV in UTF-8, with a header")


def digits(cell: str) -> str:
    return re.sub(r"(?<=\d)[ '\u2019](?=\d{3})", "", cell.replace("\u2212", "-"))


def decimal_mark(cells: list[tuple[int, str]], delimiter: str) -> str:
    """Any number that can be read in only one way settles it for the file."""
    marks: dict[str, tuple[int, str]] = {}
    for line, cell in cells:
        if (found := re.findall("[.,]", cell)) and not _EITHER.fullmatch(cell):
            is_grouping = found.count(found[-1]) > 1
            marks.setdefault(
                ".,".replace(found[-1], "") if is_grouping else found[-1], (line, cell)
            )
    if len(marks) > 1:
        (one, first), (other, second) = marks.values()
        raise ValueError(
            f"line {one} has {first} but line {other} has {second}; use one decimal mark"
        )
    for line, cell in cells if not marks else ():
        if "," in cell or ("." in cell and delimiter == ";"):
            raise ValueError(
                f"line {line}: {cell} could be a fraction or thousands; "
                "save the numbers with another count of decimals"
            )
    return next(iter(marks), ".")


def number(cell: str, mark: str) -> float | None:
    if cell.casefold() in NO_VALUE:
        return None
    grouping = ".,".replace(mark, "")
    if grouping in cell and not re.match(
        _GROUPED.format(mark=re.escape(grouping)) + r"(?!\d)", cell
    ):
        raise ValueError(cell)
    return float(cell.replace(grouping, "").replace(mark, "."))


@contextlib.contextmanager
def reading(path: Path) -> Iterator[bytes]:
    """The content, in a block whose errors will name the file."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is past the limit of {MAX_BYTES:,} bytes")
    try:
        with reading_long_cells():
            yield path.read_bytes()
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None


def too_wide(line: int) -> ValueError:
    return ValueError(f"line {line} has more cells than the header; quote any decimal comma")


def not_a_number(line: int, name: str, cell: str) -> ValueError:
    return ValueError(f"line {line}: {name} must be a number, not {cell!r}")
