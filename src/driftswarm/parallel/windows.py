"""Starting and ending workers on Windows, which has neither `fork` nor process groups."""

import atexit
import multiprocessing.connection
import os
import subprocess
import sys
import threading
from typing import Any

import psutil

from driftswarm.parallel.descendants import descendants, kill
from driftswarm.parallel.worker import python_command, serve

assert sys.platform == "win32"


class Launcher:
    def __init__(self, count: int, environment: dict[str, str]) -> None:
        self._environment = environment
        self._processes: dict[int, subprocess.Popen[bytes]] = {}

    def start(self) -> tuple[int, Any]:
        near, far = multiprocessing.connection.Pipe()
        with far:
            os.set_handle_inheritable(far.fileno(), True)
            process = subprocess.Popen(
                python_command(__name__, "work", far.fileno(), os.getpid()),
                stdin=subprocess.DEVNULL,
                env=self._environment,
                startupinfo=subprocess.STARTUPINFO(lpAttributeList={"handle_list": [far.fileno()]}),
                creationflags=subprocess.CREATE_NEW_PROCESS_GROUP,  # Ctrl-C is the owner's.
            )
            self._processes[process.pid] = process
        return process.pid, near

    def kill(self, *pids: int) -> int | None:
        """End workers and their children. Returns the last one's exit code, if that is known."""
        processes = [self._processes.pop(pid) for pid in pids if pid in self._processes]
        children = descendants(process.pid for process in processes)
        for process in processes:
            process.kill()
        kill(children)
        statuses = [process.wait() for process in processes]
        return statuses[-1] if statuses else None

    def close(self) -> None:
        self.kill(*self._processes)


def work(handle: int, owner: int) -> None:
    # The connection's closing shows that the worker has died, so no child may keep it open.
    os.set_handle_inheritable(handle, False)
    threading.Thread(target=_end_with, args=(psutil.Process(owner),), daemon=True).start()
    connection: Any = multiprocessing.connection.PipeConnection(handle)
    atexit.register(connection.close)  # After the user's exit handlers, since the owner then kills.
    serve(connection)


def _end_with(owner: psutil.Process) -> None:
    owner.wait()
    kill(descendants([os.getpid()]))
    os._exit(1)
