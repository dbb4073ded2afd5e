"""`results.sqlite`. Its format is described in docs/studies.md."""

import contextlib
import dataclasses
import json
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from driftswarm import __version__
from driftswarm.compiler.struct import Flags, Matrix
from driftswarm.study.plan import Cell, Entry, Plan
from driftswarm.study.play import SCORES, Outcome

FILE_NAME = "results.sqlite"
FORMAT = 1
APPLICATION_ID = int.from_bytes(b"drsw")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS study (title TEXT NOT NULL, paper TEXT, version TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS layout (cell INTEGER NOT NULL, description TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS cells (id INTEGER PRIMARY KEY, settings TEXT NOT NULL UNIQUE);
CREATE TABLE IF NOT EXISTS runs (
    cell INTEGER, run INTEGER, x BLOB, seconds REAL, PRIMARY KEY (cell, run));
CREATE TABLE IF NOT EXISTS curves (
    cell INTEGER, run INTEGER, series TEXT, samples BLOB, PRIMARY KEY (cell, run));
CREATE TABLE IF NOT EXISTS failures (
    cell INTEGER, run INTEGER, error TEXT, PRIMARY KEY (cell, run));
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._db = connection

    def _one(self, query: str, *values: Any) -> Any:
        return self._db.execute(query, values).fetchone()[0]

    def check_format(self, path: Path, create: bool) -> None:
        if create and self._one("SELECT count(*) FROM sqlite_master") == 0:
            self._db.executescript(_SCHEMA)
        if self._one("PRAGMA application_id") != APPLICATION_ID:
            raise ValueError(f"{path} does not hold a driftswarm study")
        if (found := self._one("PRAGMA user_version")) > FORMAT:
            raise ValueError(f"{path} has format {found}, which needs a later driftswarm")

    def scores(self) -> list[str]:
        """The columns of `runs` that are numbers from `Run`."""
        return [row[1] for row in self._db.execute("PRAGMA table_info(runs)")][4:]

    def adopt(self, plan: Plan) -> list[int]:
        """Make this the study that reports show, and give each cell's id. No result is touched."""
        db, ids = self._db, []
        with db:
            db.execute("DELETE FROM study")
            db.execute("DELETE FROM layout")
            db.execute("INSERT INTO study VALUES (?, ?, ?)", (plan.title, plan.paper, __version__))
            present = self.scores()
            for name in SCORES:
                if name not in present:
                    db.execute(f"ALTER TABLE runs ADD COLUMN {name}")
            for cell in plan.cells:
                db.execute("INSERT OR IGNORE INTO cells (settings) VALUES (?)", (cell.key,))
                ids.append(self._one("SELECT id FROM cells WHERE settings = ?", cell.key))
                description = json.dumps(cell, default=_described)
                db.execute("INSERT INTO layout VALUES (?, ?)", (ids[-1], description))
        return ids

    def plan(self) -> tuple[Plan, list[int], str]:
        """The study last adopted, its cells' ids, and the version of driftswarm that ran it."""
        study = self._db.execute("SELECT title, paper, version FROM study").fetchone()
        if study is None:
            raise ValueError("the study has not begun; run it first")
        ids, cells = [], []
        for cell, description in self._db.execute("SELECT * FROM layout ORDER BY rowid"):
            fields = json.loads(description)
            entries = {side: Entry(**fields[side]) for side in ("problem", "method")}
            ids.append(cell)
            cells.append(Cell(**fields | entries))
        return Plan(study[0], cells, study[1]), ids, study[2]

    def missing(self, cell: int, runs: int) -> Flags:
        flags = np.ones(runs, bool)
        done = self._db.execute("SELECT run FROM runs WHERE cell = ? AND run < ?", (cell, runs))
        flags[[run for (run,) in done]] = False
        return flags

    def commit(self, outcomes: Iterable[tuple[int, int, Outcome]]) -> None:
        """Keep these runs, given with their cell's id and their number: all of them, or none."""
        db, columns = self._db, ("cell", "run", "x", "seconds", *SCORES)
        marks = ", ".join("?" * len(columns))
        insert = f"INSERT OR IGNORE INTO runs ({', '.join(columns)}) VALUES ({marks})"
        with db:
            for cell, run, outcome in outcomes:
                db.execute("DELETE FROM failures WHERE cell = ? AND run = ?", (cell, run))
                if outcome.error is not None:
                    db.execute("INSERT INTO failures VALUES (?, ?, ?)", (cell, run, outcome.error))
                    continue
                db.execute(insert, (cell, run, outcome.x, outcome.seconds, *outcome.scores))
                if outcome.samples is not None:
                    curve = json.dumps(outcome.series), outcome.samples.astype("<f8").tobytes()
                    db.execute(
                        "INSERT OR IGNORE INTO curves VALUES (?, ?, ?, ?)", (cell, run, *curve)
                    )

    def _select(self, columns: str, table: str, cell: int, runs: int) -> sqlite3.Cursor:
        query = f"SELECT {columns} FROM {table} WHERE cell = ? AND run < ? ORDER BY run"
        return self._db.execute(query, (cell, runs))

    def numbers(self, columns: list[str], cell: int, runs: int) -> Matrix:
        """A row for each finished run. SQLite keeps NaN as NULL."""
        quoted = ", ".join('"{}"'.format(name.replace('"', '""')) for name in columns)
        rows = self._select(quoted, "runs", cell, runs)
        row_type: Any = np.dtype((np.float64, len(columns)))
        return np.fromiter(rows, row_type).reshape(-1, len(columns))

    def curves(self, cell: int, runs: int) -> dict[str, Matrix]:
        """For each series, a row for each run that kept curves."""
        found: dict[str, list[Any]] = {}
        for series, samples in self._select("series, samples", "curves", cell, runs):
            names = json.loads(series)
            rows = np.frombuffer(samples, "<f8").reshape(len(names), -1)
            for name, row in zip(names, rows, strict=True):
                found.setdefault(name, []).append(row)
        return {name: np.array(rows) for name, rows in found.items()}

    def failures(self, cell: int, runs: int) -> dict[int, str]:
        """The first line of each failed run's error."""
        rows = self._select("run, error", "failures", cell, runs)
        return {run: error.partition("\n")[0] for run, error in rows}


def _described(record: Cell | Entry) -> dict[str, Any]:
    """A store that is shared does not give away where its owner keeps their modules."""
    names = (field.name for field in dataclasses.fields(record) if field.name != "folder")
    return {name: getattr(record, name) for name in names}


@contextlib.contextmanager
def opened(folder: Path, create: bool = False) -> Iterator[Store]:
    path = folder / FILE_NAME
    if create:
        folder.mkdir(parents=True, exist_ok=True)
    elif not path.is_file():
        raise FileNotFoundError(f"{folder} holds no {FILE_NAME}")
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=60)) as connection:
            store = Store(connection)
            store.check_format(path, create)
            yield store
    except sqlite3.OperationalError as error:
        raise OSError(
            f"{path}: {error}. Is the disk full, or read-only? The runs stored so far are safe, "
            "and the same command goes on from them"
        ) from error
    except sqlite3.DatabaseError as error:
        raise ValueError(f"{path} cannot be read: {error}") from error
