"""A process that clears up after `kill -9`: it ends the running program, and removes a folder."""

import contextlib
import json
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator

from driftswarm.parallel.descendants import terminate
from driftswarm.parallel.worker import python_command

GRACE_SECONDS = 1.0  # For an interrupted program to clean up.


@contextlib.contextmanager
def watchdog(folder: str) -> Iterator[Callable[[int], None]]:
    """Gives a function that is told the running program's pid, or 0 when there is none."""
    process = subprocess.Popen(
        python_command(__name__, "watch"),
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Out of reach of the terminal's Ctrl-C.
    )

    def tell(news: int | str) -> None:
        assert process.stdin is not None
        with contextlib.suppress(OSError):  # The run goes on without it.
            process.stdin.write(f"{json.dumps(news)}\n".encode())

    with process:
        try:
            tell(folder)
            yield tell
        finally:
            process.kill()


def watch() -> None:
    """The pipe closes when its owner dies."""
    folder, pid = json.loads(sys.stdin.readline()), 0
    for line in sys.stdin:
        pid = int(line)
    if pid:
        terminate(pid, GRACE_SECONDS)
    shutil.rmtree(folder)
