"""What one of our own worker processes does."""

import contextlib
import os
import pickle
import select
import sys
import time
from multiprocessing.connection import Connection

from driftswarm.parallel.calls import packed, timed_call

AWAKE_SECONDS = 0.002


def python_command(module: str, function: str, *arguments: int) -> list[str]:
    """Call a function of ours in a new Python, which never runs the user's main script."""
    path = [entry for entry in sys.path if isinstance(entry, str)]
    code = (
        f"import sys; sys.path[:] = sys.argv[1:]; import {module}; {module}.{function}{arguments}"
    )
    return [sys.executable, "-c", code, *path]


def _flush_output() -> None:
    """The worker may be killed during its next task."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()


def _stay_awake(connection: Connection) -> None:
    """A core that has gone idle takes longer to wake than the next task does to come."""
    if sys.platform == "linux":
        poller, end = select.poll(), time.perf_counter() + AWAKE_SECONDS
        poller.register(connection, select.POLLIN)
        while not poller.poll(0) and time.perf_counter() < end:
            os.sched_yield()


def serve(connection: Connection) -> None:
    """Load the function, then answer tasks until an empty message comes."""
    with contextlib.suppress(EOFError, OSError):
        connection.send_bytes(b"")  # A large function would block the owner until now.
        sys.path[:], sys.argv[:], pickled, is_timed = connection.recv()
        loaded = timed_call(pickle.loads, pickled)
        del pickled
        connection.send_bytes(packed(loaded._replace(value=None)))
        while message := connection.recv_bytes():
            finished = timed_call(pickle.loads, message)
            if is_timed:
                connection.send_bytes(b"")
            if finished.error is None:
                finished = timed_call(loaded.value, finished.value)
            _flush_output()
            connection.send_bytes(packed(finished))
            _stay_awake(connection)
