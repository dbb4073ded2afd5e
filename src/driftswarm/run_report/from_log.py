"""A run from its log, or from any CSV file with a column `fun`."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from driftswarm import spreadsheet
from driftswarm.compiler.struct import Ints, Vector
from driftswarm.engine.trial import COLUMNS
from driftswarm.pages.document import counted
from driftswarm.run_report.csv_columns import ColumnReader
from driftswarm.run_report.recorded import Column, Recorded, has_failed
from driftswarm.running import log_meta

ROUNDING = 1e-5  # A spreadsheet may have saved only so many of a value's digits.


def _places(header: list[str]) -> tuple[dict[str, int], list[int]]:
    """Where our own columns are, and the variables. A variable may have one of our names."""
    pairs = [at for at in range(len(header)) if header[at : at + 2] == ["fun", "error"]]
    if header[0] == "nfev" and pairs:
        value_at = pairs[-1]
        variables = list(range(1, value_at))
        ours = {"nfev": 0, "fun": value_at, "error": value_at + 1}
        for name in ("violation", "seconds"):
            written = name + "_" * (name in header[1:value_at])
            ours |= {name: header.index(written)} if written in header else {}
        return ours, variables
    if header.count("fun") > 1:
        raise ValueError("it has two columns 'fun'")
    ours = {name: header.index(name) for name in COLUMNS if name in header}
    others = [at for at, name in enumerate(header) if name and at not in ours.values()]
    is_as_trials = ours.get("violation") == ours["fun"] + 1  # Then an outcome's keywords follow.
    return ours, [at for at in others if at < ours["fun"] or not is_as_trials]


def _runs(nfev: Ints) -> list[slice]:
    """Each counts from 1, though workers finish out of turn and a resumed one may step back."""
    starts, seen = [0], set[int]()
    for row, number in enumerate(nfev.tolist() if np.any(np.diff(nfev) <= 0) else ()):
        if number in seen:
            starts.append(row)
            seen.clear()
        seen.add(number)
    parts = zip(starts, [*starts[1:], len(nfev)], strict=True)
    starts = [start for start, end in parts if start == 0 or 1 in nfev[start:end]]
    return list(map(slice, starts, [*starts[1:], len(nfev)]))


def _is_among(call: dict[str, Any], nfev: Ints, fun: Vector) -> bool:
    number, value = call["last"]
    return bool(np.isclose(fun[nfev == number], value, ROUNDING, 0, equal_nan=True).any())


def _columns(path: Path, choices: set[str], is_live: bool) -> tuple[list[dict[str, Column]], int]:
    """Our own, the variables and the others; and how many rows were only half written."""
    with spreadsheet.reading(path) as content:
        sheet = spreadsheet.sheet_of(content, ["fun"], list(COLUMNS))
        end = max(content.rfind(b"\n"), content.rfind(b"\r")) + 1
        lacks_cells = content.count(sheet.delimiter.encode(), end) + 1 < len(sheet.header)
        if is_cut := 0 < end < len(content) and (is_live or lacks_cells):
            sheet = spreadsheet.sheet_of(content[:end], ["fun"], list(COLUMNS))
        header, (ours, variables) = sheet.header, _places(sheet.header)
        reader = ColumnReader(sheet, ours, {at for at in variables if header[at] in choices})
        columns = reader.columns()
    others = sorted({*range(len(header))} - {*variables, *ours.values()})
    groups = [
        {header[at]: columns[at] for at in places if header[at]} for places in (variables, others)
    ]
    return [{name: columns[at] for name, at in ours.items()}, *groups], reader.cut_rows + is_cut


def read(path: Path, wanted: int | None = None) -> Recorded:
    """The last of the runs that were appended to it, or the `wanted` one."""
    # A live run writes its row first, so this must be read first to name no row still to come.
    run, calls = log_meta.read(path)
    axes = {spreadsheet.plain(name): axis for name, axis in run.get("axes", {}).items()}
    choices = {name for name, axis in axes.items() if axis is None}
    is_live = bool(calls) and not calls[-1]["ended"]
    (ours, variables, extras), cut = _columns(path, choices, is_live)
    remarks = [f"Left out as only half written: {counted(cut, 'line')}."] * (cut > 0)
    numbers = ours.get("nfev", np.zeros(0))
    is_numbered = "nfev" in ours and np.all((numbers >= 1) & (numbers < 2**53))
    nfev = numbers.astype(np.int64) if is_numbered else np.arange(1, len(ours["fun"]) + 1)
    runs = _runs(nfev)
    if wanted is not None and wanted > len(runs):
        raise ValueError(f"{path} has no run {wanted}; its last is run {len(runs)}")
    part = runs[(wanted or 0) - 1]
    if len(runs) > 1:
        remarks.append(
            f"The log holds {len(runs):,} runs. This is run {wanted or len(runs):,}, "
            "and --run shows another."
        )
    rows = part.start + np.argsort(nfev[part], kind="stable")
    nfev, fun = nfev[rows], ours["fun"][rows]
    calls = [call for call in calls if part is runs[-1] and _is_among(call, nfev, fun)]
    run = run if calls else {}

    def column(name: str, default: Any) -> Column:
        return ours[name][rows] if name in ours else np.full(len(rows), default)

    violation = column("violation", 0.0)
    return Recorded(
        nfev=nfev,
        fun=fun,
        violation=violation,
        seconds=column("seconds", math.nan),
        errors=column("error", ""),
        variables={name: each[rows] for name, each in variables.items()},
        extras={name: each[rows] for name, each in extras.items()},
        count=len(rows),
        failures=int(has_failed(fun, violation).sum()),
        remarks=remarks,
        axes=axes if calls else {},
        calls=calls,
        maximize=run.get("maximize"),
        method=run.get("method"),
        is_dynamic=run.get("dynamic", False),
        is_online=run.get("online", False),
        is_noisy=any(call["noisy"] for call in calls),
    )
