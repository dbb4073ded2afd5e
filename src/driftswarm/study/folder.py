"""The `--out` folder: who may use it, and which of its files are ours to replace."""

import contextlib
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TextIO

import filelock

from driftswarm.files import replacing
from driftswarm.pages.document import CREATOR
from driftswarm.study import store

IOH_ROOT = "driftswarm-study"  # The first entry of the zip.

_LEAD = rb"of processor time, by driftswarm "
_SIGNATURES = {  # What shows that we wrote a file, in this release or an earlier one.
    "runs.csv": rb"\Aproblem,method,run,.*,problem_seed,method_seed\n",
    "pairs.csv": rb"\Aproblem_label,method_label,other_label,indicator,",
    "iohanalyzer.zip": rb"(?s)\APK.{28}" + IOH_ROOT.encode(),
    "report.html": _LEAD,
    "summary.md": _LEAD,
    "tables.md": _LEAD,
    "tables.tex": rb"\A% Needs \\usepackage\{amssymb",
}
_SIGNATURE_WITHIN = 2**20  # Bytes.
_DRAFT = re.compile(rf"\.({'|'.join(map(re.escape, _SIGNATURES))}|.+\.svg)\.(draft|\d+)")


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_SIGNATURE_WITHIN)


def _is_foreign(path: Path) -> bool:
    return path.exists() and not re.search(
        _SIGNATURES.get(path.name, CREATOR.encode()), _start_of(path)
    )


@contextlib.contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other studies out. The claim ends with the process."""
    has_study = store.exists(folder)
    for path in (folder / name for name in _SIGNATURES):
        with contextlib.suppress(PermissionError):  # It is open elsewhere; writing will tell.
            if _is_foreign(path) if has_study else path.exists():
                raise FileExistsError(
                    f"{path} is not from a study in this folder, and would be overwritten. "
                    "Move it, or choose another folder"
                )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        claim = filelock.FileLock(folder / "study.lock").acquire(blocking=False)
    except filelock.Timeout:
        raise BlockingIOError(
            f"another study is running in {folder}. Wait for it, or choose another folder"
        ) from None
    with claim:
        yield


class Writer:
    """Replaces outputs one by one. One that cannot be written does not stop the others."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.faults: list[str] = []

    def write(self, name: str, fill: Callable[[TextIO], object]) -> None:
        def encoded(draft: BinaryIO) -> None:
            fill(text := io.TextIOWrapper(draft, "utf-8", newline=""))
            text.detach()

        self.write_bytes(name, encoded)

    def write_bytes(self, name: str, fill: Callable[[BinaryIO], object]) -> None:
        """A full disk or a kill leaves the old file whole."""
        path = self.folder / name
        try:
            if _is_foreign(path):
                raise FileExistsError("a study did not write it, so it is left alone")
            path.parent.mkdir(exist_ok=True)
            with replacing(path) as draft:
                fill(draft)
        except OSError as error:
            self.faults.append(f"{path} ({error.strerror or error})")

    def remove_figures_but(self, names: set[str]) -> None:
        """The others showed another study. A copy under a new name is the user's."""
        for old in self.folder.glob("figures/*.svg"):
            with contextlib.suppress(OSError):
                signature = f"<dc:identifier>{old.stem}<".encode(errors="replace")
                if old.stem not in names and not _is_foreign(old) and signature in _start_of(old):
                    old.unlink()


@contextlib.contextmanager
def writing(folder: Path) -> Iterator[Writer]:
    """Reports take turns, since one may be asked for while a study runs."""
    with filelock.FileLock(folder / "report.lock"):
        for left in (*folder.glob(".*"), *folder.glob("figures/.*")):
            if _DRAFT.fullmatch(left.name):  # By a writer that was killed.
                with contextlib.suppress(OSError):
                    left.unlink()
        yield (writer := Writer(folder))
    if writer.faults:
        raise OSError(
            f"could not write {', '.join(writer.faults)}. The runs are stored, and any other "
            f"outputs are written. Once that is put right, run: driftswarm report {folder}"
        )
