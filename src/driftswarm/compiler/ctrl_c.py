"""Ctrl-C while compiling. LLVM calls back into Python, where an exception would be dropped."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any


class _Postponer:
    """A handler that keeps the signal until `deliver` is called."""

    def __init__(self, handler: Callable[[int, FrameType | None], Any]) -> None:
        self._handler, self._waiting = handler, False

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self._waiting = True

    def deliver(self) -> None:
        if self._waiting:
            self._waiting = False
            self._handler(signal.SIGINT, None)


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """Ctrl-C takes effect at the end of this block, or of the next one within it."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    postponer = handler if isinstance(handler, _Postponer) else _Postponer(handler)
    signal.signal(signal.SIGINT, postponer)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        postponer.deliver()
