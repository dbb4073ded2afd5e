"""The default method for optima that move. `docs/tracking.md` says how it works."""

from typing import Literal

from driftswarm.engine.box import Codec
from driftswarm.engine.method import Method, State, Task
from driftswarm.engine.settings import parameter
from driftswarm.methods.tracker.max_step import MaxStep, checked_max_step
from driftswarm.methods.tracker.offline.state import OfflineState
from driftswarm.methods.tracker.offline.step_limit import StepLimitedState
from driftswarm.methods.tracker.online.state import OnlineState


class Tracker(Method):
    """Follows an optimum that moves, with nothing to tune: by swarms, or online by a model.

    `online` is for systems where every trial is played for real, so that the mean value counts.
    `explore` says whether it may then leap to untried ground; by default, only without `x0`.
    `max_step` limits the distance from one trial to the next, with each range counted as 1.
    Online, it may also be a list or dict of limits, in the variables' own units.
    Offline, `summits` bounds how many are remembered, and `moves` can overrule the automata.
    """

    name = "tracker"
    dynamic = responds = True

    online: bool = False
    explore: bool | None = None
    max_step: MaxStep = None
    summits: int = parameter(300, 3, 100_000)
    moves: Literal["automata", "random", "line", "ring"] = "automata"

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self)["max_step"] = checked_max_step(self.max_step)
        if not self.online and not isinstance(self.max_step, float | None):
            raise ValueError("a max_step for each variable needs online=True")
        if not self.online and self.explore is False:
            raise ValueError("explore=False needs online=True")

    @property
    def limits_steps(self) -> bool:
        return self.max_step is not None

    @property
    def takes_constraints(self) -> bool:
        return True

    def searched(self, codec: Codec) -> Codec:
        if codec.is_open.any() and isinstance(self.max_step, float):
            raise ValueError(
                "max_step as a fraction of the ranges needs finite bounds; "
                "with online=True it takes a list or dict of limits in the variables' own units"
            )
        if codec.is_open.any() and self.online and self.explore:
            raise ValueError("explore=True needs finite bounds, within which it may leap")
        return codec.of_one_turn() if self.online or self.limits_steps else codec

    def start(self, task: Task) -> State:
        if self.online:
            return OnlineState.of(task, self.explore, self.max_step)
        if isinstance(self.max_step, float):
            return StepLimitedState.within(self.max_step, task, self.summits, self.moves)
        return OfflineState.of(task, self.summits, self.moves)
