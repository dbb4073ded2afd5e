"""The curves as a zip of IOHprofiler's files, which IOHanalyzer and iohinspector read."""

import json
import zipfile
from typing import Any, BinaryIO

import numpy as np

from driftswarm.pages.document import printable
from driftswarm.study.folder import IOH_ROOT
from driftswarm.study.results import Results
from driftswarm.study.store import History

FORMAT_VERSION = "0.3.3"  # IOHexperimenter's: from this one on, readers expect `raw_y`.
COLUMNS = ("evaluations", "raw_y", "error")


def write(results: Results, file: BinaryIO) -> None:
    """Paths hold numbers alone, so that no label is ever a file's name."""
    grid = results.grid()
    methods = {label: number for number, label in enumerate(grid.methods, 1)}
    functions: dict[str, int] = {}
    with zipfile.ZipFile(file, "w") as archive:

        def add(path: str, text: str) -> None:
            archive.writestr(zipfile.ZipInfo(f"{IOH_ROOT}/{path}"), text, zipfile.ZIP_DEFLATED, 1)

        archive.mkdir(IOH_ROOT)
        for sample in grid.samples:
            problem, method = sample.cell.problem, sample.cell.method
            name = problem.label_without(None if problem.is_users else "dim")
            function = functions.setdefault(name, len(functions) + 1)
            if not (histories := sample.histories()):
                continue
            blocks, runs = zip(*map(_run, histories), strict=True)
            dim = len(histories[0].x)
            stem, folder = f"IOHprofiler_f{function}_DIM{dim}", f"method_{methods[method.label]}"
            path = f"data_f{function}/{stem}.dat"
            description = {
                "version": FORMAT_VERSION,
                "suite": "driftswarm",
                "function_id": function,
                "function_name": printable(name),
                "maximization": False,
                "algorithm": {"name": printable(method.label), "info": printable(method.name)},
                "attributes": COLUMNS,
                "scenarios": [{"dimension": dim, "path": path, "runs": runs}],
            }
            add(f"{folder}/{stem}.json", json.dumps(description))
            add(f"{folder}/{path}", "".join(blocks))


def _run(history: History) -> tuple[str, dict[str, Any]]:
    """Its block of the data file, and its description."""
    errors = np.nan_to_num(history.curves["error"], nan=np.finfo(float).max)  # JSON has no inf.
    # Readers take a running minimum, which would flatter an offline error that rises again.
    settled = np.maximum.accumulate(errors[::-1])[::-1].tolist()
    times = history.curves["evaluations"].astype(int).tolist()
    block = "".join(map("{} {:.12g} {:.12g}\n".format, times, settled, errors.tolist()))
    x, y = np.nan_to_num(history.x).tolist(), settled[-1]
    best = {"evals": times[settled.index(y)], "y": y, "x": x}
    description = {"instance": history.run + 1, "evals": times[-1], "best": best}
    return f"{' '.join(COLUMNS)}\n{block}", description
