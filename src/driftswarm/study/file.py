"""Reading a study file into a plan. Everything is checked here, before the first run."""

import collections
import contextlib
import dataclasses
import itertools
import math
import os
import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from driftswarm.engine.settings import checked, look_up
from driftswarm.pages.document import printable
from driftswarm.scoring import AUDITS, MAX_EVALUATIONS
from driftswarm.study import indicators, modules
from driftswarm.study.entries import Entrant, Kind, Side, cells, plain
from driftswarm.study.plan import Plan

MAX_CELLS = 20_000
MAX_RUNS = 2_000_000  # Over all cells.
DEFAULT_RUNS = 30
_RUN_KEYS = ("informed", "max_evals")  # They may stand at the top, or in any table.
_KEYS = ("title", "runs", "seed", "indicator", "audits", *_RUN_KEYS, "problems", "methods")


class _Grid(NamedTuple):
    where: str
    kind: Kind
    stem: str
    values: dict[str, list[Any]]


@contextlib.contextmanager
def _naming(where: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:
        raise ValueError(f"{where}: {error}") from error.__cause__


def _by_known_keys(table: Mapping[str, Any], keys: Iterable[str], any_key: bool) -> dict[str, Any]:
    known, result = {key: key for key in keys}, {}
    for written, value in table.items():
        if written in _KEYS and written not in known and not any_key:
            raise ValueError(f"{written} belongs at the top of the file, above the first table")
        key = written if any_key or written in known else look_up("key", written, known)
        if key in result:
            raise ValueError(f"{key} is given twice")
        result[key] = value
    return result


def _axis(key: str, value: Any) -> list[Any]:
    if value == []:
        raise ValueError(f"{key} is an empty list")
    return value if isinstance(value, list) else [value]


def _grids(side: Side, tables: Any, shared: dict[str, Any], folder: str) -> Iterator[_Grid]:
    if not tables:
        raise ValueError(f"there are no {side}s; add a [[{side}s]] table with a name")
    for number, table in enumerate(_axis(side, tables), 1):
        where = f"[[{side}s]] number {number}"
        with _naming(where):
            table = table if isinstance(table, dict) else {"name": table}
            names = [value for key, value in table.items() if key.lower() == "name"]
            if not names:
                raise ValueError(f"it has no name; its keys are {', '.join(table) or 'none'}")
            for name in _axis("name", names[0]):
                kind = Kind(side, str(name).strip(), folder)
                keys = (
                    "name",
                    "label",
                    *_RUN_KEYS,
                    *["audits"] * kind.takes_audits,
                    *kind.takes_list,
                )
                given = shared | _by_known_keys(table, keys, kind.takes_any)
                stem = str(given.pop("label", "")) or kind.name.rpartition(":")[2]
                values = {
                    key: [value] if kind.takes_list.get(key) else _axis(key, value)
                    for key, value in given.items()
                    if key != "name"
                }
                yield _Grid(where, kind, stem, values)


def _size(grids: list[_Grid]) -> int:
    return sum(math.prod(map(len, grid.values.values())) for grid in grids)


def _varies(key: str, grids: list[_Grid]) -> bool:
    axis = grids[0].values.get(key, [])
    return len(axis) > 1 or any(grid.values.get(key, []) != axis for grid in grids)


def _audits(value: Any) -> int | None:
    count: int | None = checked("audits", value, int | None, 1, MAX_EVALUATIONS)
    return count


def _entrants(grids: list[_Grid], conditions: Iterable[str]) -> list[Entrant]:
    """Every combination, labelled by the parameters that vary among those with its stem.

    The `conditions` are in the label if they vary at all, or a table would hide an unfair race.
    """
    namesakes: dict[str, list[_Grid]] = collections.defaultdict(list)
    for grid in grids:
        namesakes[grid.stem].append(grid)
    unequal = [key for key in conditions if _varies(key, grids)]
    entrants: dict[str, Entrant] = {}
    for where, kind, stem, values in grids:
        varying = [key for key in values if key in unequal or _varies(key, namesakes[stem])]
        for combination in itertools.product(*values.values()):
            given = dict(zip(values, combination, strict=True))
            axes = {key: given[key] for key in varying}
            with _naming(where):
                informed = checked("informed", given.pop("informed", None), bool | None)
                budget = given.pop("max_evals", None)
                budget = checked("max_evals", budget, int | None, 1, MAX_EVALUATIONS)
                audits = _audits(given.pop("audits", None)) if kind.takes_audits else None
                entry = dataclasses.replace(kind.entry(given, stem), axes=axes)
                if entry.label in entrants:
                    raise ValueError(f"{entry.label} is listed twice; drop one, or give it a label")
            entrants[entry.label] = Entrant(entry, informed, budget, audits)
    return list(entrants.values())


def _moves(grid: _Grid) -> bool:
    return "change_every" in grid.values or getattr(grid.kind.built_in, "dynamic", False)


def _plan(study: Mapping[str, Any], folder: Path, title: str, indicator: str | None) -> Plan:
    study = _by_known_keys(plain(dict(study)), _KEYS, any_key=False)
    runs = checked("runs", study.get("runs", DEFAULT_RUNS), int, 1, MAX_RUNS)
    seed = checked("seed", study.get("seed", 0), int, 0)
    indicator = study.get("indicator") if indicator is None else indicator
    indicator = None if indicator is None else indicators.named(indicator)
    audits = _audits(study.get("audits", AUDITS if indicator == "tracking_error" else None))
    informed = {"informed": study.get("informed", False)}
    problems = list(_grids("problem", study.get("problems"), {}, str(folder)))
    methods = list(_grids("method", study.get("methods"), informed, str(folder)))
    if "max_evals" in study:
        for grid in [grid for grid in problems if not _moves(grid)] or problems:
            grid.values.setdefault("max_evals", _axis("max_evals", study["max_evals"]))
    size = _size(problems) * _size(methods)
    if size > MAX_CELLS:
        axes = [
            (len(axis), key) for grid in problems + methods for key, axis in grid.values.items()
        ]
        longest = ", ".join(f"{key} has {n:,} values" for n, key in sorted(axes)[:-4:-1] if n > 1)
        raise ValueError(f"the grid has {size:,} cells, past the limit of {MAX_CELLS:,}: {longest}")
    if size * runs > MAX_RUNS:
        raise ValueError(
            f"runs = {runs:,} in {size:,} cells is past the limit of {MAX_RUNS:,} runs in all"
        )
    if _varies("informed", methods) and any("informed" in grid.values for grid in problems):
        raise ValueError("informed differs between methods, so a problem cannot set it too")
    rivals, tasks = _entrants(methods, _RUN_KEYS), _entrants(problems, ["informed"])
    tasks = [task._replace(audits=task.audits or audits) for task in tasks]
    found = [cell for problem in tasks for cell in cells(problem, rivals, seed, runs)]
    indicators.ranked_by(indicator, found)
    return Plan(printable(str(study.get("title", title))), found, indicator=indicator)


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # The line as `repr` writes it shows what the eye misses, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = ": " + repr(text.split("\n")[int(place[1]) - 1][:200]) if place else ""
        raise ValueError(f"this is not TOML. {error}{line}") from None


def read(study: str | os.PathLike[str] | Mapping[str, Any], indicator: str | None = None) -> Plan:
    """The plan of a TOML file, or of a dict of the same. `indicator` overrides its own."""
    modules.begin_study()
    if isinstance(study, Mapping):
        return _plan(study, Path.cwd(), "Study", indicator)
    path = Path(study)
    with _naming(str(path)):
        try:
            text = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise ValueError(f"a TOML file must be saved as UTF-8 ({error})") from None
        return _plan(_parse(text), path.resolve().parent, path.stem, indicator)
