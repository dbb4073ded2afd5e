"""The page of one run, from its file."""

import time
from pathlib import Path

from driftswarm.files import replacing
from driftswarm.pages import html
from driftswarm.pages.document import Item, Section, counted, estimate
from driftswarm.run_report import (
    from_checkpoint,
    from_log,
    search_figures,
    tables,
    tracking,
    workers,
)
from driftswarm.run_report.recorded import Recorded
from driftswarm.run_report.search_figures import superlative
from driftswarm.warm_start.sources import is_checkpoint

GENERATOR = "driftswarm report"  # It shows that a page is ours to replace.


def _findings(run: Recorded) -> list[str]:
    if run.statuses is not None:
        return [f'The tracker\'s status is "{run.statuses.state[-1]}".']
    if run.is_online or not len(run.nfev):
        return []
    if not run.is_feasible.any():
        return ["No trial was feasible and had a finite value."]
    found = []
    for sign in run.signs:
        (row,), kind = run.best_rows(sign, 1), "reading" if run.is_noisy else "value"
        best = f"The {superlative(run, sign).lower()} {kind} is {run.fun[row]:.10g}"
        found.append(f"{best}, from trial {run.nfev[row]:,}.")
    if run.is_noisy:
        found.append("The objective is noisy, so that is likely to be too good.")
    if run.estimate is not None:
        found.append(
            f"The run's own estimate, with its standard error, is {estimate(*run.estimate[:2])}."
        )
    if run.is_dynamic:
        found.append("If the objective moves, an early value may no longer hold.")
    return found


def _lead(run: Recorded) -> list[str]:
    aim = {None: "", False: ", minimising", True: ", maximising"}[run.maximize]
    by = f" by {run.method}" if run.method else ""
    failed = f"; {run.failures:,} {'had no reading' if run.is_online else 'failed'}"
    extent = f"{counted(run.count, 'trial')}{by}{aim}{failed * bool(run.failures)}."
    lead, remarks = [" ".join([extent, *_findings(run)])], list(run.remarks)
    if run.maximize is None and run.is_feasible.any():
        lead.append(
            "The file does not tell whether the run minimised or maximised, so both ends are "
            "shown. Say which with --minimize or --maximize."
        )
    if run.calls and not run.calls[-1]["ended"]:
        last = workers.date(run.calls[-1]["started"] + run.calls[-1]["seconds"])
        remarks.append(f"The run is going on, or was killed. It was last seen at {last}.")
    return [*lead, " ".join([*remarks, f"Written at {workers.date(time.time())}."])]


def _best(run: Recorded) -> list[Item]:
    items: list[Item] = []
    if run.estimate is not None:
        values = {name: column[0] for name, column in run.estimate[2].items()}
        items.append(tables.point("The point of the estimate", values))
    for sign in run.signs:
        if len(rows := run.best_rows(sign, tables.SHOWN_TRIALS)):
            items.append(tables.trials(run, rows, f"{superlative(run, sign)} trials"))
            if run.variables and run.estimate is None:
                values = {name: column[rows[0]] for name, column in run.variables.items()}
                items.append(tables.point(f"Trial {run.nfev[rows[0]]:,} in full", values))
    return items


def _sections(run: Recorded) -> list[Section]:
    if not len(run.nfev):
        return []
    sections = [Section("Over time", tracking.over_time(run))] if run.is_dynamic else []
    if run.statuses is not None:
        sections.append(Section("Status", tracking.status(run.statuses)))
    if run.is_online:
        sections.append(Section("Latest trials", [tracking.latest_trials(run)]))
    else:
        scatter = search_figures.Scatter(run)
        sections.append(Section("Progress", [search_figures.progress(run, scatter)]))
        sections.append(Section("Best trials", _best(run)))
        if run.variables and len(run.nfev) > 1:
            sections.append(Section("Variables", [search_figures.against_variables(run, scatter)]))
    sections.append(Section("Failures", tables.failures(run)))
    if run.calls or not run.is_online:
        sections.append(Section("Workers", workers.items(run)))
    return [section for section in sections if section.items]


def _refuse_foreign(out: Path) -> None:
    if out.is_file() and out.stat().st_size:
        with out.open("rb") as file:
            if f'content="{GENERATOR}"'.encode() not in file.read(1000):
                raise FileExistsError(
                    f"{out} is not a run's report, and is left as it is; name another with --out"
                )


def write(
    source: Path, out: Path, maximize: bool | None = None, run: int | None = None
) -> list[str]:
    """Returns the opening paragraphs. `run` chooses among those that were appended to a log."""
    _refuse_foreign(out)
    if not is_checkpoint(source):
        recorded = from_log.read(source, run)
    elif run in (None, 1):
        recorded = from_checkpoint.read(source.resolve())
    else:
        raise ValueError(f"{source} is a checkpoint, which holds one run")
    if recorded.maximize is None:
        recorded.maximize = maximize
    elif maximize not in (None, recorded.maximize):
        raise ValueError(f"the run of {source} {'maximised' if recorded.maximize else 'minimised'}")
    lead = _lead(recorded)
    page = html.page(source.name, lead, _sections(recorded), GENERATOR)
    with replacing(out) as file:
        file.write(page.encode())
    return lead
