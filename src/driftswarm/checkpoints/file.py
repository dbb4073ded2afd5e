"""A JSON header and named arrays, in one `.npz` file that one process at a time may write."""

import contextlib
import errno
import json
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from driftswarm.checkpoints import format_1
from driftswarm.compiler.struct import Arrays
from driftswarm.files import replacing

FORMAT = 2


class CheckpointError(ValueError):
    """The file is damaged, in use, or belongs to another run."""


class Checkpoint(NamedTuple):
    header: dict[str, Any]
    arrays: Arrays


def resolved(path: str | os.PathLike[str]) -> Path:
    return Path(path).expanduser().resolve()


def has_content(path: Path) -> bool:
    """A temporary file that was just made has none."""
    return path.exists() and path.stat().st_size > 0


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, however that happens."""
    import filelock  # Most runs never need it.

    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    lock = path.with_name(f".{path.name}.lock")
    try:
        claim = filelock.FileLock(lock).acquire(blocking=False)
    except filelock.Timeout:
        raise CheckpointError(
            f"the checkpoint {path} is in use by another run; wait for it, or name another file"
        ) from None
    with claim:
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # `filelock` notices a lock that was unlinked.
                lock.unlink()


def write(path: Path, checkpoint: Checkpoint, patient: bool = True) -> None:
    header = checkpoint.header | {"driftswarm_format": FORMAT, "arrays": sorted(checkpoint.arrays)}
    members: dict[str, Any] = {"header": np.array(json.dumps(header).encode())} | checkpoint.arrays
    with replacing(path, patient) as file:
        np.savez(file, **members)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[dict[str, Any], Any]]:
    with path.open("rb") as file:
        try:
            with np.load(file, allow_pickle=False) as members:
                header = json.loads(members["header"].item())
                if header["driftswarm_format"] <= FORMAT:
                    yield header, members
                    return
        except Exception as error:  # Damage shows as many kinds of error.
            reason = f" ({error})" * zipfile.is_zipfile(path)
            raise CheckpointError(
                f"{path} is damaged or is not a checkpoint{reason}; it is left as it is"
            ) from error
    raise CheckpointError(
        f"the checkpoint {path} has format {header['driftswarm_format']}; upgrade driftswarm"
    )


def read_header(path: Path) -> dict[str, Any]:
    with _opened(path) as (header, _):
        return header


def read(path: Path) -> Checkpoint:
    """In the present format, whichever it was written in."""
    with _opened(path) as (header, members):
        if damaged := members.zip.testzip():
            raise ValueError(f"{damaged} fails its checksum")
        arrays = {name: members[name] for name in members if name != "header"}
        if header["arrays"] != sorted(arrays):
            raise ValueError("arrays are missing")
        if header["driftswarm_format"] == 1:
            format_1.upgrade(header, arrays)
    return Checkpoint(header, arrays)
