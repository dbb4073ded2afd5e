"""Studies: grids of problems, methods and seeded runs, with a store and a report.

Workers import this package, so what only the report needs is imported when it is used.
"""

import os
from collections.abc import Mapping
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
    workers: "Workers" = -1,
    progress: bool = False,
) -> "Report":
    """Run a study, given as a TOML file or as a dict of the same, and write its report to `out`.

    Only runs that `out` lacks are played. `workers` is a number of processes (-1 for every core),
    a `concurrent.futures.Executor` or a Dask client.
    """
    from driftswarm.study.file import read

    return _carry_out(read(study), out, workers, progress)


def reproduce(
    paper: str,
    out: PathLike,
    *,
    quick: bool = False,
    runs: int | None = None,
    workers: "Workers" = -1,
    progress: bool = False,
) -> "Report":
    """Run the experiments of "ladabpso" or "dpsola", and report them beside the printed figures.

    `quick` samples a few cells, and `runs` sets the runs in each cell.
    """
    from driftswarm.study.papers import paper_named

    return _carry_out(paper_named(paper).plan(quick, runs), out, workers, progress)


def report(folder: PathLike) -> "Report":
    """Write the report again from the store alone, with the runs finished so far."""
    from driftswarm.study import store

    if not store.exists(Path(folder)):
        raise FileNotFoundError(f"{folder} holds no {store.FILE_NAME}")
    return _write(Path(folder), computed=0)


def _carry_out(plan: "Plan", out: PathLike, workers: "Workers", progress: bool) -> "Report":
    from driftswarm.study import folder, runner, store

    with folder.claimed(Path(out)):
        with store.opened(Path(out), create=True) as kept:
            computed = runner.complete(plan, kept, workers, progress)
        return _write(Path(out), computed)


def _write(out: Path, computed: int) -> "Report":
    from driftswarm.study import folder, papers, results, store
    from driftswarm.study.reporting import outputs

    with store.opened(out) as kept, folder.writing(out) as writer:
        found = results.Results(kept)
        compose = papers.paper_named(found.paper).contents if found.paper else outputs.contents
        return outputs.write(found, compose, writer, computed)
