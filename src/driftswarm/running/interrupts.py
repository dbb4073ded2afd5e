"""Holding Ctrl-C back for the moment that it takes to write a trial or a checkpoint down."""

import contextlib
import functools
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any


class Interrupts:
    """While it is `installed`, a signal that comes inside a `with` block is handled at its end."""

    def __init__(self) -> None:
        self._is_held = False
        self._waiting: list[Callable[[], Any]] = []

    def __enter__(self) -> None:
        self._is_held = True

    def __exit__(self, *_: object) -> None:
        self._is_held = False
        while self._waiting:
            self._waiting.pop()()

    def _handle(self, handler: Callable[..., Any], *arguments: Any) -> None:
        if self._is_held:
            self._waiting.append(functools.partial(handler, *arguments))
        else:
            handler(*arguments)

    @contextlib.contextmanager
    def installed(self) -> Iterator[None]:
        is_main = threading.current_thread() is threading.main_thread()
        with contextlib.ExitStack() as restoring:
            for number in (signal.SIGINT, signal.SIGTERM) if is_main else ():
                if callable(handler := signal.getsignal(number)):
                    restoring.callback(signal.signal, number, handler)
                    signal.signal(number, functools.partial(self._handle, handler))
            yield
