"""The trials since the last snapshot, appended to a second file as each one finishes."""

import contextlib
import io
import json
import struct
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from driftswarm.engine.fit import MAX_SAVED_RESIDUALS
from driftswarm.engine.trial import Trial

_FRAME = struct.Struct("<II")  # A record's length and checksum.
# nfev, value, seconds, violation; how many variables, constraints and residuals.
_HEAD = struct.Struct("<qdddIII")
_FLOAT = np.dtype("<f8")


def _plain(other: Any) -> Any:
    return other.tolist() if hasattr(other, "tolist") else str(other)


_as_text = json.JSONEncoder(default=_plain, skipkeys=True).encode


def as_json(value: Any) -> bytes:
    """What JSON cannot hold is kept as its text."""
    return _as_text(value).encode()


def _record(trial: Trial, run: int) -> bytes:
    """Checksums start from the run's own number, so another run's records never pass."""
    number, variables, value, seconds, violation, constraints, note, residuals = trial
    count = 0 if residuals is None or len(residuals) > MAX_SAVED_RESIDUALS else len(residuals)
    record = _HEAD.pack(number, value, seconds, violation, len(variables), len(constraints), count)
    record += variables.astype(_FLOAT, copy=False).tobytes()
    if constraints:
        record += struct.pack(f"<{len(constraints)}d", *constraints)
    if residuals is not None:
        record += residuals[:count].astype(_FLOAT, copy=False).tobytes()
    if note:
        record += as_json(note)
    return _FRAME.pack(len(record), zlib.crc32(record, run)) + record


def encode(trials: Iterable[Trial], run: int) -> bytes:
    return b"".join(_record(trial, run) for trial in trials)


def decode(stored: bytes, run: int) -> list[Trial]:
    trials, at = [], 0
    while at + _FRAME.size <= len(stored):
        length, checksum = _FRAME.unpack_from(stored, at)
        record, at = stored[at + _FRAME.size : at + _FRAME.size + length], at + _FRAME.size + length
        if len(record) >= _HEAD.size and zlib.crc32(record, run) == checksum:
            number, value, seconds, violation, width, count, length = _HEAD.unpack_from(record)
            floats = np.frombuffer(record, _FLOAT, width + count + length, _HEAD.size).astype(float)
            note = json.loads(record[_HEAD.size + floats.nbytes :] or b"null")
            constraints = tuple(floats[width : width + count].tolist())
            residuals = floats[width + count :] if length else None
            trials.append(
                Trial(
                    number, floats[:width], value, seconds, violation, constraints, note, residuals
                )
            )
    return trials


def path_beside(checkpoint: Path) -> Path:
    return checkpoint.with_name(f"{checkpoint.name}.journal")


class Journal:
    def __init__(self, checkpoint: Path, run: int) -> None:
        self.path, self._run = path_beside(checkpoint), run
        self._file: io.FileIO | None = None

    def stored(self) -> bytes:
        with contextlib.suppress(FileNotFoundError):  # A live run removes it at any moment.
            return self.path.read_bytes()
        return b""

    def append(self, trial: Trial) -> None:
        if self._file is None:
            self._file = io.FileIO(self.path, "w")
        self._file.write(_record(trial, self._run))

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def clear(self) -> None:
        """If the file stays, the numbers of its records show that they are old."""
        self.close()
        with contextlib.suppress(OSError):
            self.path.unlink()
