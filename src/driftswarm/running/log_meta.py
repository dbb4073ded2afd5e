"""What a log's columns do not tell, in a small file beside it. Only the report reads it.

Its lines are JSON. The first describes the log's latest run. Each call of `minimize` in that run
has one more, which it rewrites in place. No run fails for want of this file.
"""

import contextlib
import json
import math
import os
from pathlib import Path
from time import perf_counter
from typing import Any, BinaryIO

from driftswarm.engine.trial import Trial
from driftswarm.running.ask_tell import AskTell
from driftswarm.running.timeline import Timeline
from driftswarm.space import Choice, Space

INTERVAL_SECONDS = 0.2
_SIGN = b'{"driftswarm_log": '


def path_beside(log: Path) -> Path:
    return log.with_name(f"{log.name}.meta")


def axes_of(space: Space) -> dict[str, list[Any] | None]:
    """By column: a variable's low, high and whether it is searched in logarithms, or no order."""
    return {
        name: None if isinstance(each, Choice) else [each.low, each.high, each.log]
        for name, each in zip(space.columns, space.variables, strict=True)
    }


def read(log: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The run and its calls, without any line that is damaged."""
    lines = []
    with contextlib.suppress(OSError):
        lines = path_beside(log).read_bytes().splitlines()
    entries = []
    for line in lines if lines and lines[0].startswith(_SIGN) else []:
        with contextlib.suppress(ValueError):
            entries.append(json.loads(line))
    return (entries[0], entries[1:]) if entries and "axes" in entries[0] else ({}, [])


class LogMeta:
    def __init__(self, log: str | os.PathLike[str], search: AskTell, timeline: Timeline) -> None:
        self._log, self._search, self._timeline = Path(log).expanduser(), search, timeline
        self._is_resumed = search.record.nfev > 0
        self._file: BinaryIO | None = None
        self._last: Trial | None = None
        self._due, self._offset, self._length = 0.0, 0, 0

    def add(self, trial: Trial) -> None:
        self._last = trial
        if perf_counter() >= self._due:
            self._due = math.inf
            with contextlib.suppress(OSError):
                self._file = self._file or self._opened()
                self._write(self._file, trial)
                self._due = perf_counter() + INTERVAL_SECONDS

    def _opened(self) -> BinaryIO:
        method, path = self._search.method, path_beside(self._log)
        run = {"driftswarm_log": 1, "maximize": self._search.record.sign < 0, "method": method.name}
        run |= {"dynamic": method.dynamic, "online": bool(getattr(method, "online", False))}
        first = json.dumps(run | {"axes": axes_of(self._search.space)}, default=float).encode()
        stored = path.read_bytes() if path.exists() else b""
        is_a_stream = not self._log.is_file() or self._log.parent == Path("/dev")  # As stdout.
        if is_a_stream or (stored and not stored.startswith(_SIGN)):
            raise FileExistsError(path)
        goes_on = self._is_resumed and stored.startswith(first)
        file = path.open("r+b" if goes_on else "wb", buffering=0)
        self._offset = len(stored) if goes_on else file.write(first)
        return file

    def _write(self, file: BinaryIO, last: Trial) -> None:
        """The last row shows whether the log is still the one that this file was written for."""
        call = {"last": [last.number, last.value], "noisy": bool(self._search.record.is_noisy)}
        line = f"\n{json.dumps(call | self._timeline.export())}".ljust(self._length)
        file.seek(self._offset)
        self._length = file.write(line.encode())

    def close(self) -> None:
        if self._file is not None and self._last is not None:
            with contextlib.suppress(OSError), self._file:
                self._write(self._file, self._last)
