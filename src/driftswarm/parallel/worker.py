"""What one of our own worker processes does."""

import contextlib
import pickle
import sys
from multiprocessing.connection import Connection

from driftswarm.parallel.calls import packed, timed_call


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


def serve(connection: Connection) -> None:
    """Load the function, then answer tasks until an empty message comes."""
    with contextlib.suppress(EOFError, OSError):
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
