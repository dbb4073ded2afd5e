"""What `minimize` and `maximize` return."""

import dataclasses
import functools
import math
from typing import Any

from numpy.typing import NDArray

from driftswarm.engine.record import Record
from driftswarm.engine.search import Best, Search
from driftswarm.engine.trials import Notes, Table, Trials
from driftswarm.space import Point, Space

SHOWN_VARIABLES = 8


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Result:
    """`success` means that a finite, feasible point was found, and `target` reached if given."""

    x: Point
    fun: float
    nfev: int
    success: bool
    message: str
    n_failed: int
    violation: float  # Above 0 only if no feasible point was found.
    method: str
    history: dict[str, NDArray[Any]]  # Improvements, in the columns nfev and fun.
    fun_error: float  # Under noise, the standard error of `fun`; NaN if that is not known.

    @functools.cached_property
    def trials(self) -> dict[str, Any]:
        """The evaluations by column, for `pandas.DataFrame`."""
        source = vars(self).get("_source")  # A copy made by `dataclasses.replace` has none.
        return {} if source is None else _trials_up_to(self.nfev, *source)

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"trials": self.trials}
        state.pop("_source", None)
        return state

    def __repr__(self) -> str:
        is_named = isinstance(self.x, dict)
        values = list(self.x.values() if is_named else self.x)[:SHOWN_VARIABLES]
        shown = [f"{value:.6g}" if isinstance(value, float) else repr(value) for value in values]
        if is_named:
            shown = [f"{name!r}: {text}" for name, text in zip(self.x, shown, strict=False)]
        x = ", ".join(shown + ["..."] * (len(self.x) > SHOWN_VARIABLES))
        fields = [f"x={{{x}}}" if is_named else f"x=[{x}]", f"fun={self.fun:.6g}"]
        fields += [f"fun_error={self.fun_error:.2g}"] * (self.fun_error != 0)
        fields += [f"violation={self.violation:.3g}"] * (self.violation > 0)
        fields += [f"nfev={self.nfev}"] + [f"n_failed={self.n_failed}"] * (self.n_failed > 0)
        fields += [f"success={self.success}", f"message={self.message!r}"]
        return f"Result({', '.join(fields)})"

    def _repr_html_(self) -> str:
        from driftswarm.run_report import notebook

        return notebook.html(self)

    def plot(self, ax: Any = None) -> Any:
        """Draw the best value against evaluations, and return Matplotlib's axes."""
        from driftswarm.plot import plot_history

        return plot_history(self.history, self.nfev, self.method, ax)


def _trials_up_to(nfev: int, trials: Trials, record: Record, space: Space) -> dict[str, Any]:
    table = trials.table(record)
    return columns_of(table.at((table.nfev > 0) & (table.nfev <= nfev)), trials.notes, space)


def columns_of(table: Table, notes: Notes, space: Space) -> dict[str, Any]:
    """A keyword that an outcome lacked is None in its row."""
    rows = [notes.get(number, {}) for number in table.nfev.tolist()]
    others = {"fun": table.fun, "violation": table.violation, "seconds": table.seconds}
    others["error"] = [row.get("error", "") for row in rows]  # type: ignore[assignment]
    for name in dict.fromkeys(name for row in rows for name in row if name != "error"):
        others[name] = [row.get(name) for row in rows]  # type: ignore[assignment]
    columns = {space.column("nfev"): table.nfev}
    columns |= zip(space.columns, space.values(table.x), strict=True)
    return columns | {space.column(name): column for name, column in others.items()}


def result_of(
    search: Search,
    space: Space,
    reason: str,
    target: float | None = None,
    first_error: str | None = None,
    estimate: tuple[Best, float] | None = None,
) -> Result:
    """`estimate`, with its standard error, takes the place of the search's own best."""
    record, trouble, is_noisy = search.record, None, search.record.is_noisy or search.noisy
    is_estimate = estimate is not None or record.is_noisy
    own_error = math.nan if is_noisy and not record.is_noisy else record.best_error
    best, error = estimate or (search.best(), own_error)
    if best is not None:
        x, fun, violation = space.point(best.x), best.fun, 0.0
        if target is not None and record.sign * fun > record.sign * target:
            trouble = f"target ({target:g}) was missed"
    else:
        x = space.point(record.best_variables) if record.has_point else space.nowhere()
        fun, violation = math.nan, record.best_violation
        trouble = f"no finite value was found in {search.nfev:,} evaluations"
        trouble += " (each was NaN, infinite or an error)" * (record.failures > 0)
        if violation > 0 and not 0 < record.failures == search.nfev:
            trouble = f"no feasible point was found (least violation {violation:.3g})"
    message = reason if trouble is None else f"{trouble}; {reason}"
    if is_noisy and best is not None:
        how = "an estimate from fresh readings" if is_estimate else "likely to be too good"
        message += f"; the objective is noisy, and fun is {how}"
    if first_error is not None:
        message += f"; the first failure was {first_error}"
    result = Result(
        x=x,
        fun=fun,
        nfev=search.nfev,
        success=trouble is None,
        message=message,
        n_failed=record.failures,
        violation=violation,
        method=search.method.name,
        history=record.history(),
        fun_error=error,
    )
    vars(result)["_source"] = search.trials, record, space  # Most callers never ask for the table.
    return result
