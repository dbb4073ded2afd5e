"""A run from its checkpoint and journal, which are read without taking the run's lock."""

from pathlib import Path
from typing import Any

import numpy as np

from driftswarm.checkpoints import file, snapshot
from driftswarm.checkpoints.spaces import space_from
from driftswarm.compiler.struct import Matrix
from driftswarm.engine.trial import COLUMNS, Trial
from driftswarm.methods import METHODS, method_class
from driftswarm.result import columns_of
from driftswarm.run_report.recorded import Column, Recorded, Statuses, has_failed
from driftswarm.running import log_meta, status_history
from driftswarm.space import Choice, Space

ATTEMPTS = 3


def _with_journal(path: Path) -> tuple[file.Checkpoint, list[Trial]]:
    """A live run may save between the two reads, and begin another journal."""
    for _ in range(ATTEMPTS):
        stored = file.read(path)
        waiting, journaled = snapshot.unrecorded(path, stored)
        if not journaled or file.read_header(path)["nfev"] == stored.header["nfev"]:
            break
    return stored, waiting + journaled


def _column(values: Any, is_text: bool = False) -> Column:
    if isinstance(values, np.ndarray):
        return values.astype(float)
    if not is_text and all(each is None or type(each) in (int, float) for each in values):
        return np.array(values, float)
    return np.array(["" if each is None else str(each) for each in values], object)


def _variables(space: Space, points: Matrix) -> dict[str, Column]:
    columns = zip(space.columns, space.values(points), space.variables, strict=True)
    return {name: _column(values, isinstance(each, Choice)) for name, values, each in columns}


def _statuses(stored: file.Checkpoint, space: Space) -> Statuses | None:
    if not len(rows := stored.arrays.get("statuses", np.zeros(0))):
        return None
    trials, first_variable = stored.header["states"], len(status_history.COLUMNS)
    nfev, time, state, noise, fun = rows[:, :first_variable].T
    states = np.array(list(trials), object)[state.astype(int)]
    variables = _variables(space, rows[:, first_variable:])
    return Statuses(nfev.astype(np.int64), time, states, noise, fun, variables, trials)


def read(path: Path) -> Recorded:
    stored, unrecorded = _with_journal(path)
    header, arrays = stored
    # With any space to look objects up in, an object that is not found stays as its label.
    space = space_from(header["space"], objects_of=Space([(0, 1)]))
    table, is_noisy = snapshot.table_of(stored), "best.error" in arrays
    table = table.joined([*([] if len(table.x) else snapshot.best_of(stored)), *unrecorded])
    order = np.argsort(table.nfev, kind="stable")
    table = table.at(order[table.nfev[order] > 0])  # Without a warm start's rows.
    notes = snapshot.notes_of(stored) | {each.number: each.note or {} for each in unrecorded}
    columns = columns_of(table, notes, space)
    standard = {*space.columns, *map(space.column, COLUMNS)}
    count, remarks = header["nfev"] + len(unrecorded), []
    if len(table.nfev) < count and "statuses" not in arrays:
        remarks.append(f"The file holds {len(table.nfev):,} of the trials.")
    estimate = None
    if is_noisy:
        point = _variables(space, arrays["best.x"][None])
        estimate = float(arrays["best.fun"]), float(arrays["best.error"]), point
    is_ours = header["method"] in METHODS and not header.get("class")
    late = has_failed(table.fun, table.violation) & (table.nfev > header["nfev"])
    return Recorded(
        nfev=table.nfev,
        fun=table.fun,
        violation=table.violation,
        seconds=table.seconds,
        errors=_column(columns[space.column("error")], is_text=True),
        variables=_variables(space, table.x),
        extras={name: _column(each) for name, each in columns.items() if name not in standard},
        count=count,
        failures=header["n_failed"] + int(late.sum()),
        remarks=remarks,
        axes=log_meta.axes_of(space),
        calls=header.get("calls", []),
        maximize=header["maximize"],
        method=header["method"],
        is_dynamic=is_ours and method_class(header["method"]).dynamic,
        is_online=is_ours and bool(header["parameters"].get("online")),
        is_noisy=is_noisy or bool(header.get("noisy")),
        history=(arrays["history.nfev"], arrays["history.fun"]),
        estimate=estimate,
        statuses=_statuses(stored, space),
    )
