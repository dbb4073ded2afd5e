"""Whether the functions are still those that a checkpoint's values came from.

No fingerprint of code sees a changed global or data file. Measuring stored points again does.
"""

import functools
import math
import statistics
from collections.abc import Callable
from typing import Any

import numpy as np

from driftswarm.compiler.struct import Vector
from driftswarm.engine.repeats import is_coarse
from driftswarm.engine.trial import Trial
from driftswarm.running.ask_tell import AskTell

MOST_READINGS = 8
EARLY_TRIALS = 3  # Under noise one of them must be reproduced, as any might be an outlier.
DEVIATIONS = 5.0  # Of the noise, by which a stored reading may differ from the mean of new ones.
ROUNDING = 1e-9  # A sum in another order, as on another number of threads, differs by less.


def reproduces(
    measure: Callable[[int], float], stored: float, luckiest_of: int = 1, known_noise: float = 0.0
) -> bool:
    """Take readings, by number, until they explain the stored one. An exact function needs one.

    The stored value may be the least of many noisy ones, and so lie far below its mean.
    """
    luck, readings = math.sqrt(2.0 * math.log(luckiest_of)), []
    for number in range(MOST_READINGS):
        if not math.isfinite(reading := measure(number)):
            continue
        if math.isclose(reading, stored, rel_tol=ROUNDING, abs_tol=DEVIATIONS * known_noise):
            return True
        readings.append(reading)
        if len(readings) > 1:
            noise, gap = statistics.stdev(readings), statistics.fmean(readings) - stored
            if -DEVIATIONS * noise <= gap <= (DEVIATIONS + luck) * noise:
                return True
            if noise == 0.0 and not is_coarse(reading):
                return False
    return False


def _all_reproduce(measure: Callable[[], Vector], stored: Vector, *doubts: Any) -> bool:
    """`reproduces`, for several numbers that one call gives."""
    reading = functools.cache(lambda _: measure())
    return all(
        len(reading(0)) == len(stored)
        and reproduces(lambda number, k=k: float(reading(number)[k]), value, *doubts)  # type: ignore[misc]
        for k, value in enumerate(stored.tolist())
        if math.isfinite(value)
    )


def what_changed(
    search: AskTell, unrecorded: list[Trial], measure: Callable[[Vector], Trial]
) -> str | None:
    """The best point is measured, and one more, since a change may spare the value at a minimum."""
    record, feasibility, sign = search.record, search.feasibility, search.record.sign
    if feasibility is not None and feasibility.sample is not None:
        variables, values = feasibility.sample
        if not _all_reproduce(lambda: feasibility.values_at(variables), values):
            return "constraint (a stored point now gives other values)"
    table = search.trials.table(record)
    table = table.at(table.nfev > 0).joined(unrecorded)
    if search.method.dynamic:  # Its older values may be out of date already.
        table = table.at(table.nfev >= record.best_evaluation)
    ranked = table.best_first(sign)
    if len(ranked.x) == 0:
        return None
    stored = np.column_stack([sign * ranked.fun, ranked.violation])
    noise, early = float(np.nan_to_num(record.best_noise)), np.argsort(ranked.nfev, kind="stable")
    # In each group, one point must give what is stored for it: the luckiest of so many readings.
    groups = [[(ranked.x[0], stored[0], max(record.nfev, len(table.x)))]]
    if record.is_noisy:
        groups = [[(record.best_variables, np.array([record.best_value, 0.0]), 1)]]
        groups += [[(ranked.x[row], stored[row], 1) for row in early[:EARLY_TRIALS]]]
    elif early[0] != 0 and not search.method.dynamic:
        groups += [[(ranked.x[early[0]], stored[early[0]], 1)]]

    def outcome(variables: Vector) -> Vector:
        trial = measure(variables.copy())
        return np.array([sign * trial.value, trial.violation])

    for group in groups:
        if feasibility and feasibility.violation_at(search.driver.codec, group[0][0].copy()) > 0.0:
            return "constraint (a stored point is now infeasible)"
        if not any(
            _all_reproduce(functools.partial(outcome, variables), values, luck, noise)
            for variables, values, luck in group
        ):
            return "objective (a stored point now has another value)"
    return None
