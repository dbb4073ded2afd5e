"""Whether the functions are still those that a checkpoint's values came from.

No fingerprint of code sees a changed global or data file. Measuring stored points again does.
"""

import functools
import math
import statistics
from collections.abc import Callable

import numpy as np

from driftswarm.compiler.struct import Vector
from driftswarm.engine.repeats import is_coarse
from driftswarm.engine.trial import Trial
from driftswarm.running.ask_tell import AskTell

MOST_READINGS = 8
DEVIATIONS = 5.0  # Of the noise, by which a stored reading may differ from the mean of new ones.
ROUNDING = 1e-9  # A sum in another order, as on another number of threads, differs by less.


def reproduces(measure: Callable[[int], float], stored: float, luckiest_of: int = 1) -> bool:
    """Take readings, by number, until they explain the stored one. An exact function needs one.

    The stored value may be the least of many noisy ones, and so lie far below its mean.
    """
    luck, readings = math.sqrt(2.0 * math.log(luckiest_of)), []
    for number in range(MOST_READINGS):
        if not math.isfinite(reading := measure(number)):
            continue
        if math.isclose(reading, stored, rel_tol=ROUNDING):
            return True
        readings.append(reading)
        if len(readings) > 1:
            noise, gap = statistics.stdev(readings), statistics.fmean(readings) - stored
            if -DEVIATIONS * noise <= gap <= (DEVIATIONS + luck) * noise:
                return True
            if noise == 0.0 and not is_coarse(reading):
                return False
    return False


def _all_reproduce(measure: Callable[[], Vector], stored: Vector, luckiest_of: int = 1) -> bool:
    """For several numbers that one call gives."""
    reading = functools.cache(lambda _: measure())
    return all(
        len(reading(0)) == len(stored)
        and reproduces(lambda number, k=k: float(reading(number)[k]), value, luckiest_of)  # type: ignore[misc]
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
    for row in dict.fromkeys([0, 0 if search.method.dynamic else int(np.argmin(ranked.nfev))]):
        variables = ranked.x[row].copy()
        if feasibility and feasibility.violation_at(search.driver.codec, variables) > 0.0:
            return "constraint (a stored point is now infeasible)"

        def outcome(variables: Vector = variables) -> Vector:
            trial = measure(variables)
            return np.array([sign * trial.value, trial.violation])

        stored = np.array([sign * ranked.fun[row], ranked.violation[row]])
        if not _all_reproduce(outcome, stored, max(record.nfev, len(table.x)) if row == 0 else 1):
            return "objective (a stored point now has another value)"
    return None
