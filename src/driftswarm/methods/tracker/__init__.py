"""The default method for optima that move. `docs/tracking.md` says how it works."""

from typing import Literal

from driftswarm.engine.method import Method, State, Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.tracker.climbing import climbing_fields
from driftswarm.methods.tracker.offline.state import OfflineState
from driftswarm.methods.tracker.offline.step_limit import StepLimitedState
from driftswarm.methods.tracker.online import OnlineState


class Tracker(Method):
    """Swarms that follow moving summits, with automata to choose their moves and nothing to tune.

    `online` is for systems where every trial is played for real, so that the mean value counts.
    `max_step` limits the distance from one trial to the next, with each range counted as 1.
    `summits` bounds how many are remembered. `moves` can overrule the automata, for comparisons.
    """

    name = "tracker"
    dynamic = responds = True

    online: bool = False
    max_step: float | None = None
    summits: int = parameter(300, 3, 100_000)
    moves: Literal["automata", "random", "line", "ring"] = "automata"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_step is not None and not 0.0 < self.max_step <= 1.0:
            raise ValueError(
                "max_step is a fraction of each variable's range, so it must be above 0 and at "
                f"most 1, not {self.max_step}"
            )

    @property
    def takes_constraints(self) -> bool:
        return True

    def start(self, task: Task) -> State:
        if self.online:
            return OnlineState.of(climbing_fields(task, 2, self.moves, self.max_step))
        if self.max_step is not None:
            return StepLimitedState.within(self.max_step, task, self.summits, self.moves)
        return OfflineState.of(task, self.summits, self.moves)
