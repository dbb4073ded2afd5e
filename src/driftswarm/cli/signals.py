"""A polite request to end, from `kill`, a batch system or a closed terminal."""

import contextlib
import signal
import sys
from collections.abc import Iterator
from types import FrameType

_REQUESTS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP", "SIGBREAK")]


@contextlib.contextmanager
def ending_as_on_ctrl_c() -> Iterator[None]:
    """Such a signal unwinds the block as Ctrl-C would. The exit status is 128 plus its number."""
    received: list[int] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        received.append(number)
        if len(received) == 1:  # `timeout` sends two, and the second would spoil the saving.
            handler = signal.getsignal(signal.SIGINT)
            (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, frame)

    handled = [each for each in _REQUESTS if signal.getsignal(each) == signal.SIG_DFL]  # Not nohup.
    for each in handled:
        signal.signal(each, interrupt)
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(128 + (received[0] if received else signal.SIGINT))
    finally:
        for each in handled:
            signal.signal(each, signal.SIG_DFL)
