"""What `driftswarm minimize` prints at the end."""

import json
import math
from typing import Any

from driftswarm.engine.trial import COLUMNS
from driftswarm.result import Result


def json_safe(value: Any) -> Any:
    """JSON has no NaN. A named tuple becomes an object."""
    value = value._asdict() if hasattr(value, "_asdict") else value
    if isinstance(value, dict):
        return {name: json_safe(each) for name, each in value.items()}
    if isinstance(value, tuple):
        return list(map(json_safe, value))
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _has_point(result: Result) -> bool:
    return math.isfinite(result.fun) or result.violation > 0


def _extras(result: Result, count: int) -> dict[str, Any]:
    """The other keys that the program printed in the best trial, of so many variables."""
    trials = result.trials
    names = list(trials)[count + len(COLUMNS) :]
    if not names or not _has_point(result):
        return {}
    fun, violation = list(trials.values())[count + 1 : count + 3]
    scores, best = (violation, result.violation) if result.violation > 0 else (fun, result.fun)
    for row in (scores == best).nonzero()[0]:
        if all(trials[name][row] == value for name, value in result.x.items()):
            return {name: trials[name][row] for name in names if trials[name][row] is not None}
    return {}


def as_json(result: Result, variables: int, with_trials: bool) -> str:
    fields = {"x": result.x if _has_point(result) else None}
    for name in ("fun", "fun_error", "violation", "nfev", "n_failed", "success", "message"):
        fields[name] = json_safe(getattr(result, name))
    fields["extras"] = json_safe(_extras(result, variables))
    if with_trials:
        rows = zip(*result.trials.values(), strict=True)
        fields["trials"] = [
            dict(zip(result.trials, map(json_safe, row), strict=True)) for row in rows
        ]
    return json.dumps(fields, indent=2)


def as_text(result: Result, variables: int) -> str:
    lines = []
    if _has_point(result):
        is_feasible = math.isfinite(result.fun)
        lines = [
            f"best value: {result.fun}" if is_feasible else f"least violation: {result.violation}"
        ]
        lines[0] += f" +/- {result.fun_error:.2g}" * (result.fun_error > 0)
        lines += [f"  {name} = {value}" for name, value in result.x.items()]
        lines += [f"{name}: {value}" for name, value in _extras(result, variables).items()]
    lines.append(f"evaluations: {result.nfev:,} ({result.n_failed:,} failed); {result.message}")
    return "\n".join(lines)
