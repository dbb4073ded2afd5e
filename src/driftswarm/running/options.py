"""The options of `minimize` that say how evaluations are made, saved and shown."""

from typing import Any, Literal

from driftswarm.constraints.forms import Constraint
from driftswarm.engine.settings import Settings, parameter


class Options(Settings):
    constraints: list[Constraint]
    constraint_tolerance: float = parameter(low=0)
    repair: bool
    workers: Any
    timeout: float | None
    on_error: Literal["raise", "skip"]
    checkpoint: Any
    log: Any
    callback: Any
    progress: bool | None

    @property
    def skips(self) -> bool:
        return self.on_error == "skip"

    @property
    def need_python(self) -> bool:
        """Whether every evaluation must pass through Python."""
        has_pool = self.workers != 1 or self.timeout is not None
        return has_pool or bool(self.constraints) or self.log is not None
