import contextlib
import os
import signal
import sys

import pytest

# Tests run side by side, and their matrices are small.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_runtest_setup(item):
    if os.name != "posix" and item.get_closest_marker("posix"):
        pytest.skip("needs POSIX signals, limits or a shell")


@pytest.fixture
def interrupting():
    """Ctrl-C after so many lines of driftswarm, counted from a call of the function `after`."""

    @contextlib.contextmanager
    def interrupted(lines, after=None):
        def trace(frame, event, _):
            nonlocal lines, after
            after = None if frame.f_code.co_name == after else after
            if "driftswarm" not in frame.f_globals.get("__name__", ""):
                return None
            is_counted = event == "line" and after is None
            lines -= is_counted
            if is_counted and lines == 0:
                signal.raise_signal(signal.SIGINT)
            return trace

        sys.settrace(trace)
        try:
            yield
        finally:
            sys.settrace(None)

    return interrupted
