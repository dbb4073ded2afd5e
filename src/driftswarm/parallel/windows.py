"""Starting and ending workers on Windows, which has neither `fork` nor process groups."""

import contextlib
import multiprocessing
import os
import pickle
import subprocess
import sys
import threading
from multiprocessing.reduction import ForkingPickler
from typing import Any

import psutil

from driftswarm.parallel.worker import python_command, serve

NEW_PROCESS_GROUP = 0x200  # The console's Ctrl-C is for the owner to handle.


def _kill_children(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()


class Launcher:
    def __init__(self, count: int, environment: dict[str, str]) -> None:
        self._environment = environment
        self._processes: dict[int, subprocess.Popen[bytes]] = {}

    def start(self) -> tuple[int, Any]:
        near, far = multiprocessing.Pipe()
        with far:
            process = subprocess.Popen(
                python_command(__name__, "work", os.getpid()),
                stdin=subprocess.PIPE,
                env=self._environment,
                creationflags=NEW_PROCESS_GROUP,
            )
            self._processes[process.pid] = process
            assert process.stdin is not None
            with process.stdin:
                process.stdin.write(ForkingPickler.dumps(far))
        return process.pid, near

    def kill(self, pid: int) -> int | None:
        """End a worker and its children. Returns its exit code, if that is known."""
        if (process := self._processes.pop(pid, None)) is None:
            return None
        _kill_children(pid)
        process.kill()
        return process.wait()

    def close(self) -> None:
        for pid in list(self._processes):
            self.kill(pid)


def work(owner: int) -> None:
    threading.Thread(target=_end_with, args=(psutil.Process(owner),), daemon=True).start()
    serve(pickle.loads(sys.stdin.buffer.read()))


def _end_with(owner: psutil.Process) -> None:
    owner.wait()
    _kill_children(os.getpid())
    os._exit(1)
