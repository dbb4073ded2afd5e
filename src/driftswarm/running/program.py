"""An outside program as an objective. No shell is involved."""

import locale
import re
import shlex
import shutil
import subprocess
import sys
import threading
from collections.abc import Collection, Mapping
from typing import Any

from driftswarm.outcome import Outcome
from driftswarm.parallel.descendants import terminate
from driftswarm.parallel.futures import LONGEST_WAIT
from driftswarm.running.printed import parse_outcome

LINE_BYTES = 2**20  # The longest last line.
ERROR_BYTES = 2**16  # How much of a failed program's error output is shown.
CHUNK_BYTES = 2**16
GRACE_SECONDS = 1.0  # For an interrupted program to clean up.


class ProgramError(RuntimeError):
    """The program failed, or did not end its output with an outcome."""


def checked_command(command: list[str], names: Collection[str]) -> list[str]:
    for name in names:
        if not any(f"{{{name}}}" in word for word in command):
            raise ValueError(f"the command never uses the variable {{{name}}}")
    if "{" not in command[0] and shutil.which(command[0]) is None:
        raise ValueError(f"the program {command[0]!r} was not found, or is not executable")
    return command


class _Tail(threading.Thread):
    """Reads a stream to its end, and keeps only the last of it."""

    def __init__(self, stream: Any, size: int) -> None:
        super().__init__(daemon=True)
        self._stream, self._size = stream, size
        self.kept, self.is_cut = bytearray(), False
        self.start()

    def run(self) -> None:
        with self._stream:
            while chunk := self._stream.read(CHUNK_BYTES):
                self.kept += chunk
                if len(self.kept) > self._size:
                    del self.kept[: -self._size]
                    self.is_cut = True


def _run(words: list[str]) -> tuple[int, _Tail, _Tail]:
    """The exit status, the output and the error output."""
    pipe = subprocess.PIPE
    process = subprocess.Popen(words, 0, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
    try:
        output, errors = _Tail(process.stdout, LINE_BYTES), _Tail(process.stderr, ERROR_BYTES)
        reaper = threading.Thread(target=process.wait, daemon=True)
        reaper.start()
        for thread in (output, errors, reaper):
            while thread.is_alive():
                thread.join(LONGEST_WAIT)
    except BaseException:
        if process.returncode is None:
            terminate(process.pid, GRACE_SECONDS)
        raise
    return process.returncode, output, errors


def _last_outcome(output: _Tail) -> float | Outcome:
    _, newline, last = output.kept.rstrip().replace(b"\r", b"\n").rpartition(b"\n")
    if output.is_cut and not newline:
        raise ValueError(f"printed a last line of more than {LINE_BYTES:,} bytes")
    line = last.decode("utf-8-sig", "replace")
    try:
        return parse_outcome(line)
    except ValueError as error:
        raise ValueError(f"printed {line[:200]!r} on its last line, {error}") from None


def filled(command: list[str], point: Mapping[str, Any], names: Collection[str]) -> list[str]:
    """Braces around anything but a variable's name are left alone.

    A variable that does not apply takes its option with it, as in `--any={name}` or
    `--name {name}`. Anywhere else it is empty, so that no other argument changes its place.
    """
    placeholder = re.compile(r"\{(" + "|".join(map(re.escape, names)) + r")\}")
    dropped = set()
    for name in set(names) - point.keys():
        options = {
            dashes + text for dashes in ("-", "--") for text in (name, name.replace("_", "-"))
        }
        for k, word in enumerate(command):
            if re.fullmatch(r"[-\w.]+=" + re.escape(f"{{{name}}}"), word):
                dropped.add(k)
            elif word == f"{{{name}}}" and k > 0 and command[k - 1] in options:
                dropped |= {k - 1, k}
    kept = [word for k, word in enumerate(command) if k not in dropped]
    return [placeholder.sub(lambda found: str(point.get(found[1], "")), word) for word in kept]


def run_program(
    point: Mapping[str, Any], command: list[str], names: Collection[str] = ()
) -> float | Outcome:
    """`names` holds any variables that may be absent from the point."""
    words = filled(command, point, {*point, *names})
    status, output, errors = _run(words)
    trouble = f"exited with status {status}"
    if status == 0:
        try:
            return _last_outcome(output)
        except ValueError as error:
            trouble = str(error)
    shown = errors.kept.decode(locale.getencoding(), "replace")
    print("[...]" * errors.is_cut + shown, end="", file=sys.stderr, flush=True)
    raise ProgramError(f"{shlex.join(words)} {trouble}")
