"""`warm_start=`: earlier trials, in any of the forms in which users have them."""

from typing import Any

from driftswarm.compiler.struct import Matrix
from driftswarm.engine.trials import Table
from driftswarm.space import Space


def as_warm_start(given: Any, space: Space, maximize: bool) -> tuple[Table, Matrix] | None:
    """The trials that have an outcome, the best first, and the points that have none."""
    if given is None:
        return None
    from driftswarm.warm_start.rows import sorted_out
    from driftswarm.warm_start.sources import rows_of

    try:
        return sorted_out(rows_of(given, space), space, -1.0 if maximize else 1.0)
    except ValueError as error:
        raise ValueError(f"warm_start: {error}") from None
