"""What `Optimizer.status` tells of the online tracker."""

from typing import Literal, NamedTuple

from driftswarm.methods.tracker.online.controller import Controller

Activity = Literal["starting", "tracking", "exploring", "holding", "lost"]


class Status(NamedTuple):
    """`noise` is a reading's standard deviation, and `drift` each variable's change in a trial.

    `dead_time` is how many trials later than told the readings have proved to be.
    """

    state: Activity
    noise: float
    drift: tuple[float, ...]
    dead_time: int


def activity_of(controller: Controller, is_away: bool) -> Activity:
    if controller.is_lost():
        return "lost"
    if is_away:
        return "exploring"
    if controller.is_holding():
        return "holding"
    return "tracking" if controller.has_model else "starting"
