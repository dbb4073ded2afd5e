"""A search as a checkpoint, and back."""

import contextlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from driftswarm import __version__
from driftswarm.checkpoints import format_1, journal
from driftswarm.checkpoints.file import Checkpoint, CheckpointError
from driftswarm.checkpoints.spaces import describe_space
from driftswarm.compiler.struct import Arrays, prefixed, under
from driftswarm.constraints.feasibility import Feasibility
from driftswarm.engine.in_flight import OPEN, WITHDRAWN
from driftswarm.engine.merit import merit_of
from driftswarm.engine.method import Method
from driftswarm.engine.trial import Trial
from driftswarm.engine.trials import Notes, Table
from driftswarm.running.ask_tell import AskTell
from driftswarm.space import Space

PRIVATE = "state"  # Arrays with this prefix belong to one version. The others are kept for ever.


def _parameters(method: Method) -> Any:
    return json.loads(journal.as_json(method.stated_parameters()))


def take(search: AskTell) -> Checkpoint:
    record, method, feasibility = search.record, search.method, search.feasibility
    header = {
        "version": __version__,
        "space": describe_space(search.space),
        "maximize": record.sign < 0,
        "method": method.name,
        "class": method.origin(),
        "parameters": _parameters(method),
        "budget": search.search.budget,
        "informed": search.search.state.informed,
        "noisy": search.search.noisy,
        "nfev": record.nfev,
        "n_failed": record.failures,
        "constraints": feasibility.describe() if feasibility else [],
    }
    best = {"x": record.best_variables.copy(), "fun": record.sign * record.best_value}
    best |= {"violation": record.best_violation, "nfev": record.best_evaluation}
    best |= {"error": record.best_error, "noise": record.best_noise} if record.is_noisy else {}
    arrays: Arrays = {
        "points": search.search.waiting_points(),
        "out": search.points_in_flight(OPEN),
        "ignored": search.points_in_flight(WITHDRAWN),
        "notes": np.frombuffer(journal.as_json(search.trials.notes), np.uint8),
    }
    arrays |= prefixed("best", {name: np.asarray(value) for name, value in best.items()})
    arrays |= prefixed("history", record.history())
    arrays |= prefixed("trials", search.trials.table(record)._asdict())
    if search.start is not None:
        arrays["start"] = search.start
    if feasibility and feasibility.sample:
        arrays |= prefixed("sample", dict(zip(("x", "values"), feasibility.sample, strict=True)))
    return Checkpoint(header, arrays | prefixed(PRIVATE, search.export()))


def table_of(stored: Checkpoint) -> Table:
    return Table(**under("trials", stored.arrays))


def notes_of(stored: Checkpoint) -> Notes:
    notes = json.loads(stored.arrays["notes"].tobytes())
    return {int(number): note for number, note in notes.items()}


def best_of(stored: Checkpoint) -> list[Trial]:
    """The best trial, if there is one."""
    best = under("best", stored.arrays)
    trial = Trial(
        int(best["nfev"]), best["x"], float(best["fun"]), violation=float(best["violation"])
    )
    return [trial] * (trial.number > 0)


def unrecorded(path: Path, stored: Checkpoint) -> tuple[list[Trial], list[Trial]]:
    """The trials that were paid for but are not in its table: waiting ones, and the journal's."""
    header, arrays = stored
    run = header.get("run", 0)
    records = journal.Journal(path, run).stored()
    waiting = journal.decode(arrays["waiting"].tobytes(), run) if "waiting" in arrays else []
    if header["driftswarm_format"] == 1:
        journaled = format_1.decode_journal(records, run, len(arrays["best.x"]))
    else:
        journaled = journal.decode(records, run)
    known = {trial.number for trial in waiting}
    return waiting, [t for t in journaled if t.number > header["nfev"] and t.number not in known]


def refuse(path: Path, what: str) -> CheckpointError:
    return CheckpointError(
        f"the checkpoint {path} is from a run with another {what}, and is left as it is. To go on "
        f"from its points, pass it as warm_start= with another checkpoint; "
        "to start afresh, delete it"
    )


def check(
    path: Path,
    stored: Checkpoint,
    space: Space,
    maximize: bool,
    method: Method,
    feasibility: Feasibility | None,
) -> None:
    """Refuse a file whose stated settings differ."""
    header = stored.header
    if header["space"] != describe_space(space):
        raise refuse(path, "space (bounds)")
    if header["maximize"] != maximize:
        raise refuse(path, "direction")
    # Another version may have other parameters, or other defaults.
    differs = header["version"] == __version__ and header["parameters"] != _parameters(method)
    origin = header.get("class", method.origin())
    if header["method"] != method.name or origin != method.origin() or differs:
        raise refuse(path, f"method ({origin or header['method']}, {header['parameters']})")
    old, new = header["constraints"], feasibility.describe() if feasibility else []
    if len(old) != len(new) or any(a not in (None, b) for a, b in zip(old, new, strict=True)):
        raise refuse(path, "set of constraints")


def resume(
    stored: Checkpoint,
    space: Space,
    method: Method,
    feasibility: Feasibility | None,
    **options: Any,
) -> tuple[AskTell, bool]:
    """The search, and whether it goes on exactly as it would have. `options` are `AskTell`'s."""
    header, arrays = stored
    options |= {name: header[name] for name in ("maximize", "budget", "informed")}
    options |= {"feasibility": feasibility, "table": table_of(stored), "start": arrays.get("start")}
    options.setdefault("noisy", header.get("noisy"))
    search = None
    if header["version"] == __version__:
        exact = AskTell(space, method, rng=0, **options)
        with contextlib.suppress(ValueError):
            exact.restore(under(PRIVATE, arrays))
            search = exact
    is_exact, search = search is not None, search or _carry_on(stored, space, method, options)
    search.trials.notes.update(notes_of(stored))
    if feasibility is not None and "sample.x" in arrays:
        feasibility.sample = arrays["sample.x"], arrays["sample.values"]
    return search, is_exact


def _carry_on(stored: Checkpoint, space: Space, method: Method, options: dict[str, Any]) -> AskTell:
    """Start the method afresh from the stored points, with the old counts, history and trials."""
    header, arrays = stored
    sign, best = -1.0 if header["maximize"] else 1.0, under("best", arrays)
    value, violation = sign * float(best["fun"]), float(best["violation"])
    has_best, table = merit_of(value, violation) < np.inf, options["table"]
    earlier = np.vstack([best["x"], table.best_first(sign).x[1:], arrays["points"]])
    x0 = earlier[0] if has_best else None
    if method.limits_steps:  # It must go on from where it stands.
        x0 = next(iter([*arrays["out"][-1:], *arrays["points"][:1], *table.x[-1:]]), x0)
    options = options | {"rng": header["nfev"], "x0": x0, "earlier": earlier if has_best else None}
    is_noisy = "error" in best and options["noisy"] is not False
    options["noisy"] = is_noisy or options["noisy"]
    search = AskTell(space, method, **options)
    record = search.record
    if has_best:
        record.note(earlier[0], value, violation, int(best["nfev"]))
    if is_noisy:
        record.best_error, record.best_noise = float(best["error"]), float(best["noise"])
        record.is_noisy = True
    record.history_length = length = len(arrays["history.nfev"])
    record.history_evaluations[:length] = arrays["history.nfev"]
    record.history_values[:length] = sign * arrays["history.fun"]
    record.nfev, record.failures = header["nfev"], header["n_failed"]
    search.dispatcher.repeats.rebuild()
    if options["is_users_loop"]:
        search.expect(arrays["ignored"], WITHDRAWN)
        search.expect(arrays["out"], OPEN)
    return search
