"""The one path to other processes and machines, for `workers=` and for studies."""

from driftswarm.parallel.finished import Finished, TimedOutError, WorkerDiedError
from driftswarm.parallel.pool import Pool, Workers

__all__ = ["Finished", "Pool", "TimedOutError", "WorkerDiedError", "Workers"]
