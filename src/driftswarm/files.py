"""Replacing a file so that a kill leaves either the old one or the new one."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

RETRY_SECONDS = (0.02, 0.1, 0.3, 1.0)  # On Windows, a virus scanner holds a new file for a moment.


@contextlib.contextmanager
def replacing(path: Path, patient: bool = True) -> Iterator[BinaryIO]:
    """The draft has a fixed name, so that killed runs leave no pile of them."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        for seconds in RETRY_SECONDS if patient else ():
            with contextlib.suppress(PermissionError):
                draft.replace(path)
                return
            time.sleep(seconds)
        draft.replace(path)
    except OSError as error:
        raise type(error)(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
