"""The scheduler's shortcut for trials that need Python, but no worker."""

from time import perf_counter

from driftswarm.engine.search import CHUNK_SECONDS
from driftswarm.engine.trial import Trial
from driftswarm.running.ask_tell import AskTell
from driftswarm.running.function import Function
from driftswarm.running.limits import Limits
from driftswarm.running.scheduler import Scheduler

ONLY_ENTRY = 0  # Among the trials in flight.


def step_serially(
    function: Function, search: AskTell, limits: Limits, scheduler: Scheduler, pauses: bool
) -> None:
    """With no trial under way, make one after another for about 50 ms, or to a batch's end."""
    record, driver, interrupts = search.record, search.driver, scheduler.interrupts
    call, point_of, listeners = function.of_point(), search.space.point, scheduler.listeners
    batches, driver.until = driver.batches, limits.evaluations
    deadline = min(limits.deadline, perf_counter() + CHUNK_SECONDS)
    with interrupts:  # A move written in Python could be split.
        points = search.ask(1, False)
    while len(points):
        point, returned, raised = point_of(variables := points[0]), None, None
        started = perf_counter()
        try:
            returned = call(point)
        except Exception as error:
            raised = error
        now, number = perf_counter(), record.nfev + 1
        trial = Trial.of(
            number, variables, scheduler.answers.of_point(returned, raised), now - started
        )
        with interrupts:
            for listener in listeners:
                listener(trial)
            search.tell(ONLY_ENTRY, trial)
            if number >= driver.until or now >= deadline:
                return
            if (pauses and driver.batches != batches) or search.is_exhausted():
                return
            points = search.ask(1, False)
