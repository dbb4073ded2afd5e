"""The options of `minimize` that say how evaluations are made, saved and shown."""

from numbers import Integral
from typing import Any, Literal

from driftswarm.engine.settings import Settings


class Options(Settings):
    workers: Any
    asynchronous: bool | None
    is_seeded: bool
    timeout: float | None
    on_error: Literal["raise", "skip"]
    log: Any
    callback: Any
    progress: bool | None

    @property
    def skips(self) -> bool:
        return self.on_error == "skip"

    @property
    def has_pool(self) -> bool:
        return bool(self.workers != 1 or self.timeout is not None)

    @property
    def has_own_workers(self) -> bool:
        """Whether it is ours to choose where evaluations run."""
        return self.workers != 1 and self.timeout is None and isinstance(self.workers, Integral)
