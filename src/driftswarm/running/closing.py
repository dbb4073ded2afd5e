"""`noisy=True` for a static method that takes every reading as exact, as the papers' methods do.

Its last evaluations are kept back, and read its best point again.
"""

import math

import numpy as np

from driftswarm.engine.estimate import closing_readings, widening
from driftswarm.engine.search import Best
from driftswarm.running.ask_tell import AskTell
from driftswarm.running.limits import Limits
from driftswarm.running.scheduler import Scheduler


def kept_back(search: AskTell, limits: Limits) -> int:
    method = search.method
    if not search.search.noisy or method.averages_noise or method.dynamic or not limits.budget:
        return 0
    return count if 2 * (count := closing_readings(limits.budget)) <= limits.budget else 0


def read_again(search: AskTell, scheduler: Scheduler, limits: Limits) -> tuple[Best, float] | None:
    """The mean and its error. They come from the table, so a resumed run finds its own readings."""
    record, first = search.record, limits.evaluations
    variables = record.best_variables.copy()
    if not record.has_answer or record.nfev < first:
        return None
    scheduler.repeat(variables, first + limits.kept_back - record.nfev)
    table = search.trials.table(record)
    values = table.fun[(table.nfev > first) & (table.x == variables).all(axis=1)]
    if (count := len(values := values[np.isfinite(values)])) < 2:
        return None
    error = widening(count) * values.std(ddof=1) / math.sqrt(count)
    return Best(variables, float(values.mean()), 0), float(error)
