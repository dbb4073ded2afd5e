"""What passes between `least_squares` and a method that can use residuals."""

from collections.abc import Callable

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.outcome import ShapeError

MAX_SAVED_RESIDUALS = 50_000  # A checkpoint and its journal leave out any more.


class FitLink:
    """Residuals go round the dispatcher, which would copy them for every row of a batch."""

    def __init__(self) -> None:
        # A method sets this. It takes the variables and the sum of squares there.
        self.covariance: Callable[[Vector, float], Matrix | None] | None = None
        self._count = 0
        self._waiting: dict[bytes, Vector] = {}

    def check(self, residuals: Vector) -> None:
        self._count = self._count or len(residuals)
        if len(residuals) != self._count:
            raise ShapeError(
                f"the function returned {len(residuals):,} residuals, but {self._count:,} before; "
                "their number must not change"
            )

    def leave(self, point: Vector, residuals: Vector, most: int) -> None:
        """For the outcome at this point in the box. At most so many wait for their turn."""
        if self.covariance is not None:
            self._waiting[point.tobytes()] = residuals
            while len(self._waiting) > most:
                del self._waiting[next(iter(self._waiting))]

    def residuals_at(self, point: Vector) -> Vector | None:
        return self._waiting.pop(point.tobytes(), None)
