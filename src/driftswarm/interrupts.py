"""Holding Ctrl-C back while something must not be split, such as the writing of a checkpoint."""

import contextlib
import functools
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any


class Interrupts:
    """While it is `installed`, a signal in a `with` block is handled as the innermost one ends."""

    def __init__(self) -> None:
        self._depth, self._is_installed = 0, False
        self._waiting: list[Callable[[], Any]] = []

    def __enter__(self) -> None:
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        while self._waiting:
            self._waiting.pop()()

    def _handle(self, handler: Callable[..., Any], *arguments: Any) -> None:
        if self._depth:
            self._waiting.append(functools.partial(handler, *arguments))
        else:
            handler(*arguments)

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        """Only the main thread handles signals."""
        with contextlib.ExitStack() as restoring:
            if is_main_thread() and not self._is_installed:
                restoring.callback(setattr, self, "_is_installed", False)
                self._is_installed = True
                for number in (signal.SIGINT, signal.SIGTERM):
                    if callable(handler := signal.getsignal(number)):
                        restoring.callback(signal.signal, number, handler)
                        signal.signal(number, functools.partial(self._handle, handler))
            yield


def is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
