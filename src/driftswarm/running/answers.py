"""What the objective returned or raised, as a trial's answer."""

import math
from typing import Any

from driftswarm.engine.fit import FitLink
from driftswarm.engine.trial import describe
from driftswarm.outcome import Outcome, as_answer, as_answers, as_residuals
from driftswarm.parallel import TimedOutError, WorkerDiedError
from driftswarm.running.function import BATCH_DEMAND, Function, is_fault
from driftswarm.space import Space

Answer = float | Outcome | BaseException


class Answers:
    def __init__(self, function: Function, space: Space, skips_errors: bool) -> None:
        self._fit, self._space, self._skips_errors = function.fit, space, skips_errors
        self.first_error: str | None = None

    def of_point(self, returned: Any, error: BaseException | None) -> Answer:
        if type(returned) is float and self._fit is None:
            return returned
        if error is not None:
            return self.tolerated(error)
        try:
            if self._fit is not None:
                return _residuals(self._fit, returned, None)[0]
            return as_answer(returned)
        except (TypeError, OverflowError) as wrong:
            return self.tolerated(wrong)

    def of_batch(self, returned: Any, error: BaseException | None, rows: int) -> list[Answer]:
        """A batch that raised has one answer."""
        if error is not None:
            return [self.tolerated(error)]
        if self._fit is not None:
            return _residuals(self._fit, returned, rows)
        found = as_answers(returned, rows, BATCH_DEMAND)
        return found if isinstance(found, list) else found.tolist()

    def tolerated(self, error: BaseException) -> BaseException:
        """Raise the error, unless it is only to fail its trial."""
        is_lost = isinstance(error, TimedOutError | WorkerDiedError)
        is_skipped = self._skips_errors or self._space.excuses(error)
        if not is_lost and (not is_skipped or is_fault(error)):
            raise error
        self.first_error = self.first_error or describe(error)
        return error


def _residuals(fit: FitLink, returned: Any, rows: int | None) -> list[Answer]:
    """A failure may have any length, as a lone NaN has."""
    outcomes = as_residuals(returned, rows)
    for outcome in outcomes:
        if math.isfinite(outcome.value):
            fit.check(outcome.residuals)
    return list(outcomes)
