"""`results.sqlite`. Its format is described in docs/studies.md."""

import contextlib
import dataclasses
import itertools
import json
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from driftswarm import __version__
from driftswarm.compiler.struct import Flags, Matrix, Vector
from driftswarm.study.plan import Cell, Entry, Plan
from driftswarm.study.play import SCORES, Played
from driftswarm.study.replay import Evidence

FILE_NAME = "results.sqlite"
FORMAT = 2
APPLICATION_ID = int.from_bytes(b"drsw")
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS study (
    title TEXT NOT NULL, paper TEXT, version TEXT NOT NULL, indicator TEXT);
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
_READINGS = """
CREATE TABLE IF NOT EXISTS readings (
    cell INTEGER, run INTEGER, columns INTEGER, numbers BLOB, PRIMARY KEY (cell, run))
"""


class History(NamedTuple):
    """A run that kept curves."""

    run: int
    x: Vector
    curves: dict[str, Vector]


def _series(series: str, samples: bytes) -> dict[str, Vector]:
    names = json.loads(series)
    return dict(zip(names, np.frombuffer(samples, "<f8").reshape(len(names), -1), strict=True))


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
        if create:  # Reports need none of this, so they read an older store as it is.
            self._db.execute(_READINGS)
            for name in [name for name in SCORES if name not in self.scores()]:
                self._db.execute(f"ALTER TABLE runs ADD COLUMN {name}")
            if "indicator" not in self._columns("study"):
                self._db.execute("ALTER TABLE study ADD COLUMN indicator TEXT")
            if found < FORMAT:
                self._db.execute(f"PRAGMA user_version = {FORMAT}")

    def _columns(self, table: str) -> list[str]:
        return [row[1] for row in self._db.execute(f"PRAGMA table_info({table})")]

    def scores(self) -> list[str]:
        """The columns of `runs` that are numbers from `Run`."""
        return self._columns("runs")[4:]

    def _revisions(self, cell: Cell) -> Iterator[tuple[str, int | None]]:
        """The settings and id of each revision of the cell, and at last the next one's settings."""
        for revision in itertools.count():
            settings = f'{cell.key[:-1]}, "revision": {revision}}}' if revision else cell.key
            found = self._one("SELECT max(id) FROM cells WHERE settings = ?", settings)
            yield settings, found
            if found is None:
                return

    def _count(self, cell: int) -> int:
        return int(self._one("SELECT count(*) FROM runs WHERE cell = ?", cell))

    def candidates(self, cell: Cell) -> list[int]:
        """The ids of the cell's revisions that have runs, those with most first."""
        counted = [(self._count(found), found) for _, found in self._revisions(cell) if found]
        return [found for count, found in sorted(counted, reverse=True) if count]

    def evidence(self, cell: Cell, cell_id: int) -> Evidence:
        rows = self._db.execute("SELECT * FROM readings WHERE cell = ? ORDER BY run", (cell_id,))
        readings = {run: np.frombuffer(blob, "<f8").reshape(-1, n) for _, run, n, blob in rows}
        first = self._one("SELECT min(run) FROM runs WHERE cell = ?", cell_id)
        scores = self.numbers(list(SCORES), cell_id, first + 1)[0]
        return Evidence(cell, cell_id, readings, first, scores)

    def _empty_revision(self, cell: Cell) -> int:
        settings = next(
            s for s, found in self._revisions(cell) if not (found and self._count(found))
        )
        self._db.execute("INSERT OR IGNORE INTO cells (settings) VALUES (?)", (settings,))
        return int(self._one("SELECT id FROM cells WHERE settings = ?", settings))

    def adopt(self, plan: Plan, trusted: dict[str, int]) -> dict[str, int]:
        """Make this the study that reports show, and give each cell's id by its key.

        A cell that is not among the `trusted` starts with no runs. No result is touched.
        """
        db, ids = self._db, dict(trusted)
        with db:
            db.execute("DELETE FROM study")
            db.execute("DELETE FROM layout")
            study = plan.title, plan.paper, __version__, plan.indicator
            db.execute("INSERT INTO study VALUES (?, ?, ?, ?)", study)
            for cell in plan.cells:
                if cell.key not in ids:
                    ids[cell.key] = self._empty_revision(cell)
                description = json.dumps(cell, default=_described)
                db.execute("INSERT INTO layout VALUES (?, ?)", (ids[cell.key], description))
        return ids

    def plan(self) -> tuple[Plan, list[int], str]:
        """The study last adopted, its cells' ids, and the version of driftswarm that ran it."""
        study = self._db.execute("SELECT * FROM study").fetchone()
        if study is None:
            raise ValueError("the study has not begun; run it first")
        title, paper, version, *indicator = study  # Format 1 has none.
        ids, cells = [], []
        for cell, description in self._db.execute("SELECT * FROM layout ORDER BY rowid"):
            fields = json.loads(description)
            entries = {side: Entry(**fields[side]) for side in ("problem", "method")}
            ids.append(cell)
            cells.append(Cell(**fields | entries))
        return Plan(title, cells, paper, *indicator), ids, version

    def missing(self, cell: int, runs: int) -> Flags:
        flags = np.ones(runs, bool)
        done = self._db.execute("SELECT run FROM runs WHERE cell = ? AND run < ?", (cell, runs))
        flags[[run for (run,) in done]] = False
        return flags

    def commit(self, runs: Iterable[tuple[int, int, Played]]) -> None:
        """Keep these runs, given with their cell's id and their number: all of them, or none."""
        db, columns = self._db, ("cell", "run", "x", "seconds", *SCORES)
        marks = ", ".join("?" * len(columns))
        insert = f"INSERT OR IGNORE INTO runs ({', '.join(columns)}) VALUES ({marks})"
        with db:
            for cell, run, played in runs:
                db.execute("DELETE FROM failures WHERE cell = ? AND run = ?", (cell, run))
                if played.error is not None:
                    db.execute("INSERT INTO failures VALUES (?, ?, ?)", (cell, run, played.error))
                    continue
                db.execute(insert, (cell, run, played.x, played.seconds, *played.scores))
                if (rows := played.readings) is not None:
                    values = cell, run, rows.shape[1], rows.astype("<f8").tobytes()
                    db.execute("INSERT OR IGNORE INTO readings VALUES (?, ?, ?, ?)", values)
                if played.samples is not None:
                    curve = json.dumps(played.series), played.samples.astype("<f8").tobytes()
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

    def histories(self, cell: int, runs: int) -> list[History]:
        """In one query, since a study may be adding runs."""
        rows = self._select("run, x, series, samples", "runs NATURAL JOIN curves", cell, runs)
        return [History(run, np.frombuffer(x, "<f8"), _series(*curve)) for run, x, *curve in rows]

    def curves(self, cell: int, runs: int) -> dict[str, Matrix]:
        """For each series, a row for each run that kept curves."""
        found: dict[str, list[Any]] = {}
        for series, samples in self._select("series, samples", "curves", cell, runs):
            for name, row in _series(series, samples).items():
                found.setdefault(name, []).append(row)
        return {name: np.array(rows) for name, rows in found.items()}

    def failures(self, cell: int, runs: int) -> dict[int, str]:
        """The first line of each failed run's error."""
        rows = self._select("run, error", "failures", cell, runs)
        return {run: error.partition("\n")[0] for run, error in rows}


def _described(record: Cell | Entry) -> dict[str, Any]:
    """A store that is shared does not give away where its owner keeps their modules."""
    names = (field.name for field in dataclasses.fields(record))
    return {name: getattr(record, name) for name in names if name != "folder"}


def exists(folder: Path) -> bool:
    """A kill can leave an empty file."""
    return (folder / FILE_NAME).is_file() and (folder / FILE_NAME).stat().st_size > 0


@contextlib.contextmanager
def opened(folder: Path, create: bool = False) -> Iterator[Store]:
    path = folder / FILE_NAME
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
