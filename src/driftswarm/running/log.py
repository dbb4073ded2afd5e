"""The CSV of every evaluation."""

import contextlib
import csv
import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from driftswarm.engine.trial import Trial
from driftswarm.files import replacing
from driftswarm.space import Space


def _cell(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text


def _line(cells: Iterable[Any]) -> bytes:
    csv.writer(text := io.StringIO()).writerow(cells)
    return text.getvalue().encode(errors="backslashreplace")


@contextlib.contextmanager
def reading_long_cells() -> Iterator[None]:
    """An error's text can pass the limit that `csv` sets for the whole process."""
    before = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(before)


class Log:
    """Rows are appended, so that neither resuming nor a second run loses any.

    An outcome's violation and keywords get their columns when they first come.
    """

    def __init__(self, path: str | os.PathLike[str], space: Space) -> None:
        self._path, self._space = Path(path).expanduser(), space
        self._header = [_cell(name) for name in ("nfev", *space.columns, "fun", "error")]
        self._plain = len(self._header)
        found = self._stored_header()
        if found and found[: self._plain] != self._header:
            raise ValueError(f"the log {path} exists with other columns, and is left as it is")
        self._file = self._path.open("ab", buffering=0)
        if not found:
            self._file.write(_line(self._header))
        elif not self._ends_with(b"\n"):
            self._file.write(b"\r\n")
        self._header = found or self._header

    def _stored_header(self) -> list[str]:
        if not self._path.is_file():
            return []
        with self._path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
            try:
                return next(csv.reader(file), []) or [""] * (self._path.stat().st_size > 3)
            except csv.Error:
                return [""]

    def _ends_with(self, ending: bytes) -> bool:
        with self._path.open("rb") as file:
            file.seek(max(self._path.stat().st_size - len(ending), 0))
            return file.read() == ending

    def _row(self, trial: Trial) -> bytes:
        space, variables = self._space, trial.variables
        is_plain = len(self._header) == self._plain and not (trial.note or trial.constraints)
        if is_plain and not space.is_named:  # Numbers need no quoting, and `csv` is slow.
            numbers = ",".join(map(repr, variables.tolist()))
            return f"{trial.number},{numbers},{trial.value},\r\n".encode()
        point = space.point(variables)
        values = map(_cell, map(point.get, space.names)) if space.is_named else point.tolist()
        more = {"violation": trial.violation} if trial.constraints else {}
        more |= trial.note or {}
        cells = [trial.number, *values, trial.value, _cell(more.pop("error", ""))]
        if more or len(self._header) > self._plain:
            named = {_cell(space.column(name)): _cell(value) for name, value in more.items()}
            if new := [name for name in named if name not in self._header[self._plain :]]:
                with contextlib.suppress(PermissionError):  # Another program holds the file.
                    self._widen(new)
            cells += map(named.get, self._header[self._plain :])
        return _line(cells)

    def _widen(self, names: list[str]) -> None:
        self._file.close()
        try:
            with (
                reading_long_cells(),
                replacing(self._path) as draft,
                self._path.open(newline="", encoding="utf-8-sig", errors="replace") as old,
            ):
                rows = csv.reader(old)
                draft.write(_line(next(rows) + names))
                draft.writelines(_line(row + [""] * len(names)) for row in rows)
            self._header += names
        finally:
            self._file = self._path.open("ab", buffering=0)

    def write(self, trial: Trial) -> None:
        row = self._row(trial)
        self._file.write(row)

    def ensure_last(self, trial: Trial) -> None:
        """A kill may have come between the journal's last record and its row."""
        if self._path.is_file() and not self._ends_with(self._row(trial)):
            self.write(trial)

    def close(self) -> None:
        self._file.close()
