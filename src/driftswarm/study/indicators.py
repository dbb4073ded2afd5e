"""The indicators by which a study can rank and test, and the problems that measure each."""

import dataclasses
from collections.abc import Sequence

from driftswarm.engine.settings import look_up
from driftswarm.study.plan import Cell

_EXACT = "a problem whose true values are known; give a noisy function its true_value"
NEEDS = {
    "offline_error": _EXACT,
    "best_error_before_change": _EXACT,
    "mean_trial_error": _EXACT,
    "tracking_error": "audits; name the indicator in the study file, and run the study again",
    "worst_trial_error": "a plant",
    "fun": "a static problem",
}


def named(name: object) -> str:
    """`best_value` is what the tables call `fun`."""
    return look_up("indicator", str(name), {key: key for key in NEEDS} | {"best_value": "fun"})


def is_measured(indicator: str, cell: Cell) -> bool:
    if indicator == "fun" or cell.noisy:  # The other indicators would reward lucky readings.
        return indicator == "fun" and not cell.period
    is_plant = cell.score == "mean_trial_error"
    if indicator == "tracking_error":  # A store of format 1 has no `audits`.
        return cell.audits > 0 or cell.score == indicator or is_plant
    return is_plant or indicator != "worst_trial_error"


def ranked_by(indicator: str | None, cells: Sequence[Cell]) -> list[Cell]:
    """The cells, with the indicator as the score of those that measure it."""
    if indicator is None:
        return list(cells)
    if not any(is_measured(indicator, cell) for cell in cells):
        raise ValueError(f"no problem here measures {indicator}: it needs {NEEDS[indicator]}")
    return [
        dataclasses.replace(cell, score=indicator) if is_measured(indicator, cell) else cell
        for cell in cells
    ]
