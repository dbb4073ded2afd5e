"""A progress line for terminals and notebooks. A thread draws it, so the loops pay nothing."""

import contextlib
import datetime
import functools
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator

from driftswarm.engine.record import Record
from driftswarm.running.limits import Limits

DELAY_SECONDS = 2.0
REFRESH_SECONDS = 0.25
BAR_WIDTH = 20
_drawing = threading.Lock()  # Of nested or simultaneous runs, only the first has a line.


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def _line(record: Record, limits: Limits, count: Callable[[], int], seconds: float) -> str:
    nfev = count()
    line = f"{nfev:,} evaluations, {datetime.timedelta(seconds=int(seconds))}"
    if record.has_answer:
        line += f", best {record.sign * record.best_value:.6g}"
    if limits.budget is None and not limits.max_time:
        return line
    done = min(max(nfev / limits.evaluations, seconds / (limits.max_time or math.inf)), 1)
    return f"[{'#' * int(done * BAR_WIDTH):<{BAR_WIDTH}}] {done:4.0%} {line}"


def _draw(describe: Callable[[float], str], ended: threading.Event, delay: float) -> None:
    started, line = time.perf_counter(), ""
    is_last = ended.wait(delay)
    while not is_last or delay == 0 or line:
        line = describe(time.perf_counter() - started).ljust(len(line))
        print(f"\r{line}", end="\n" * is_last, file=sys.stderr, flush=True)
        if is_last:
            return
        is_last = ended.wait(REFRESH_SECONDS)


@contextlib.contextmanager
def progress_line(
    record: Record, limits: Limits, count: Callable[[], int], wanted: bool | None
) -> Iterator[None]:
    """With `wanted` None, it appears only in long runs that someone is watching."""
    if not (_is_watched() if wanted is None else wanted) or not _drawing.acquire(blocking=False):
        yield
        return
    ended, delay = threading.Event(), 0 if wanted else DELAY_SECONDS
    describe = functools.partial(_line, record, limits, count)
    painter = threading.Thread(target=_draw, args=(describe, ended, delay), daemon=True)
    painter.start()
    try:
        yield
    finally:
        ended.set()
        _drawing.release()
        painter.join()
