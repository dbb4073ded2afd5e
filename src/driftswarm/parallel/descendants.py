"""Ending what a process started, also where that has left its process group."""

import contextlib
import time
from collections.abc import Iterable

import psutil


def _is_alive(process: psutil.Process) -> bool:
    try:
        return bool(process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def descendants(pids: Iterable[int]) -> list[psutil.Process]:
    """Of this process or any below it, in one pass over the system's processes."""
    parents, found = set(pids), []
    for process in psutil.Process().children(recursive=True) if parents else []:
        with contextlib.suppress(psutil.Error):
            if process.ppid() in parents:  # A parent is listed before its children.
                parents.add(process.pid)
                found.append(process)
    return found


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def terminate(pid: int, grace_seconds: float) -> None:
    """Ask a process and its descendants to end, and kill those that have not done so in time."""
    processes = []
    try:
        with contextlib.suppress(psutil.Error):
            processes = [root := psutil.Process(pid), *root.children(recursive=True)]
        for process in processes:
            with contextlib.suppress(psutil.Error):
                process.terminate()
        deadline = time.monotonic() + grace_seconds
        while any(map(_is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.01)
    finally:
        alive = list(filter(_is_alive, processes))
        kill(alive + descendants(process.pid for process in alive))
