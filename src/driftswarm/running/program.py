"""An outside program as an objective. No shell is involved."""

import contextlib
import dataclasses
import locale
import math
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from driftswarm.outcome import Outcome
from driftswarm.parallel.descendants import terminate
from driftswarm.parallel.futures import LONGEST_WAIT
from driftswarm.running.printed import Printed, read_output
from driftswarm.running.watchdog import GRACE_SECONDS, watchdog

LINE_BYTES = 2**20  # How much of the output is kept, and so the longest last line.
ERROR_BYTES = 2**16  # How much of a failed program's error output is shown.
CHUNK_BYTES = 2**16


class ProgramError(RuntimeError):
    """The program failed, or did not end its output with an outcome."""


def _check_command(command: list[str], names: Collection[str]) -> None:
    for name in names:
        if not any(f"{{{name}}}" in word for word in command):
            raise ValueError(f"the command never uses the variable {{{name}}}")
    if "{" not in command[0] and shutil.which(command[0]) is None:
        raise ValueError(f"the program {command[0]!r} was not found, or is not executable")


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


def _run(words: list[str], watch: Callable[[int], None]) -> tuple[int, _Tail, _Tail]:
    """The exit status, the output and the error output."""
    pipe = subprocess.PIPE
    process = subprocess.Popen(words, 0, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
    try:
        watch(process.pid)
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
    finally:
        watch(0)
    return process.returncode, output, errors


def _whole_lines(output: _Tail) -> str:
    text = output.kept.decode("utf-8-sig", "replace")
    if output.is_cut and not (text := re.sub(r"\A[^\r\n]*", "", text)).strip():
        raise ValueError(f"printed a last line of more than {LINE_BYTES:,} bytes")
    return text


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


def _unwatched(pid: int) -> None:
    """A worker's supervisor ends what the worker started."""


@dataclasses.dataclass
class Program:
    command: list[str]
    names: Collection[str]  # Of every variable, also those that may be absent from a point.
    pick: str | int | None
    folder: Path  # Which the workers share.
    watch: Callable[[int], None] = _unwatched

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, (self.command, self.names, self.pick, self.folder)

    def __call__(self, point: Mapping[str, Any]) -> float | Outcome:
        words = filled(self.command, point, self.names)
        status, output, errors = _run(words, self.watch)
        trouble = f"exited with status {status}"
        if status == 0:
            try:
                printed = read_output(_whole_lines(output), self.pick)
                self._check_wording(printed)
                return printed.outcome
            except ValueError as error:
                trouble = str(error)
        shown = errors.kept.decode(locale.getencoding(), "replace")
        print("[...]" * errors.is_cut + shown, end="", file=sys.stderr, flush=True)
        raise ProgramError(f"{shlex.join(words)} {trouble}")

    def _check_wording(self, printed: Printed) -> None:
        """`Error 2` must not pass where `loss: 0.3` stood before, nor `1.2 s` after `900 ms`."""
        outcome, line, wording = printed
        if not isinstance(outcome, Outcome) and not math.isfinite(outcome):
            return
        first = self.folder / "first"
        if not first.exists():
            draft = Path(tempfile.mkdtemp(dir=self.folder))
            (draft / "wording").write_text(f"{wording}\n{line}", "utf-8")
            with contextlib.suppress(OSError):  # Another worker's folder came first, and stays.
                draft.rename(first)
                if wording:
                    print(f"driftswarm: reading {outcome} from {line!r}.", file=sys.stderr)
        expected, _, earlier = (first / "wording").read_text("utf-8").partition("\n")
        if wording != expected:
            raise ValueError(
                f"printed {line!r}, but an earlier run printed {earlier!r}. The words on either "
                "side of the number must stay the same, unless --pick gives its place"
            )


@contextlib.contextmanager
def program(
    command: list[str], names: Collection[str], pick: str | int | None
) -> Iterator[Program]:
    """The objective. Nothing of it outlives this process, however that ends."""
    _check_command(command, names)
    with tempfile.TemporaryDirectory(prefix="driftswarm-") as folder, watchdog(folder) as watch:
        yield Program(command, list(names), pick, Path(folder), watch)
