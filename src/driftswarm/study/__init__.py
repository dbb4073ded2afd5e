"""Studies: grids of problems, methods and seeded runs, with a store and a report.

Workers import this package, so what only the report needs is imported when it is used.
"""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from driftswarm.parallel import Workers
    from driftswarm.study.plan import Plan
    from driftswarm.study.reporting.outputs import Report

__all__ = ["report", "reproduce", "run"]

PathLike = str | os.PathLike[str]


def run(
    study: PathLike | Mapping[str, Any],
    out: PathLike,
    *,
    indicator: str | None = None,
    workers: "Workers" = -1,
    progress: bool = False,
) -> "Report":
    """Run a study, given as a TOML file or as a dict of the same, and write its report to `out`.

    Only runs that `out` lacks are played. `workers` is a number of processes (-1 for every core),
    a `concurrent.futures.Executor` or a Dask client. `indicator` overrides the study's own.
    """
    from driftswarm.study.file import read

    return _carry_out(read(study, indicator), out, workers, progress)


def reproduce(
    paper: str,
    out: PathLike,
    *,
    quick: bool = False,
    runs: int | None = None,
    methods: Sequence[str] = (),
    workers: "Workers" = -1,
    progress: bool = False,
) -> "Report":
    """Run the experiments of "ladabpso" or "dpsola" beside the printed figures, or "cec2027".

    "demo" is a few cells of both papers, beside our methods. `quick` takes a sample, and `runs`
    sets the runs in each cell. `methods` are further entrants for "cec2027": built-in names, or
    your own as "module:name".
    """
    from driftswarm.study import papers

    chosen = papers.paper_named(paper)
    if isinstance(chosen, papers.Competition):
        return _carry_out(chosen.plan(quick, runs, methods), out, workers, progress)
    if methods:
        raise ValueError(f"{chosen.name} has its paper's methods; only cec2027 takes others")
    return _carry_out(chosen.plan(quick, runs), out, workers, progress)


def report(folder: PathLike, *, indicator: str | None = None) -> "Report":
    """Write the report again from the store alone, with the runs finished so far.

    `indicator` is what this report ranks and tests by, such as "best_error_before_change".
    """
    from driftswarm.study import store

    if not store.exists(Path(folder)):
        raise FileNotFoundError(f"{folder} holds no {store.FILE_NAME}")
    return _write(Path(folder), 0, indicator)


def _carry_out(plan: "Plan", out: PathLike, workers: "Workers", progress: bool) -> "Report":
    from driftswarm.study import folder, runner, store

    with folder.claimed(Path(out)):
        with store.opened(Path(out), create=True) as kept:
            computed = runner.complete(plan, kept, workers, progress)
        return _write(Path(out), computed)


def _write(out: Path, computed: int, indicator: str | None = None) -> "Report":
    from driftswarm.study import folder, papers, results, store
    from driftswarm.study.reporting import outputs

    with store.opened(out) as kept, folder.writing(out) as writer:
        found = results.Results(kept, indicator)
        paper = papers.paper_named(found.paper) if found.paper else None
        if indicator is not None and isinstance(paper, papers.Paper):
            raise ValueError(
                f"{paper.name} is set beside printed figures, so its indicator is fixed"
            )
        return outputs.write(found, paper.contents if paper else outputs.contents, writer, computed)
