"""The disk cache of compiled code.

Numba's own cache watches one source file and shares an index between signatures, so it goes
stale after an edit elsewhere and can be corrupted by two writers. Here every entry is one
atomically written file, named by a hash of everything that its code depends on.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import shutil
import sys
import uuid
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, config, serialize, sigutils
from numba.core.runtime import rtsys

COMPILED_LAYERS = ("compiler", "engine", "constraints", "parts", "methods", "problems")
VERSIONS_KEPT = 8
_OWN_MODULES = tuple(f"driftswarm.{layer}." for layer in COMPILED_LAYERS)
_DIGEST_BYTES = hashlib.sha256().digest_size


def _fingerprint() -> str:
    versions = (sys.version, np.__version__, numba.__version__, llvmlite.__version__)
    flags = [getattr(config, name) for name in ("BOUNDSCHECK", "OPT", "DEBUGINFO_DEFAULT")]
    digest = hashlib.sha256(repr((versions, flags)).encode())
    for layer in COMPILED_LAYERS:
        for source in sorted((Path(__file__).parents[1] / layer).rglob("*.py")):
            digest.update(source.name.encode() + source.read_bytes())
    return digest.hexdigest()[:24]


# Taken at import, so that it describes the code that this process runs.
_ROOT = Path(getattr(config, "CACHE_DIR", "") or platformdirs.user_cache_dir()) / "driftswarm"
_FOLDER = _ROOT.absolute() / _fingerprint()


def is_own(definition: Any) -> bool:
    """Whether the fingerprint covers the source of this function or class."""
    return bool(definition.__module__.startswith(_OWN_MODULES))


@functools.cache
def _announce() -> None:
    print("driftswarm: compiling for first use; later runs start at once.", file=sys.stderr)


@functools.cache
def _mark_used() -> None:
    with contextlib.suppress(OSError):
        os.utime(_FOLDER)


def _create_folder() -> None:
    _FOLDER.mkdir(parents=True, exist_ok=True)
    by_last_use = sorted(_FOLDER.parent.glob("[0-9a-f]" * 24), key=os.path.getmtime)
    for folder in by_last_use[:-VERSIONS_KEPT]:
        shutil.rmtree(folder, ignore_errors=True)


class KernelCache(caching.NullCache):
    """The entries of one function. An unreadable entry is a miss; an unwritable one is skipped."""

    def __init__(self, function: Any, options: dict[str, bool]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__} {options}"

    def _path(self, signature: Any, context: Any) -> Path | None:
        arguments, _ = sigutils.normalize_signature(signature)
        if not all(is_own(kind.owner) for kind in arguments if hasattr(kind, "owner")):
            return None
        key = repr((self._name, [str(kind) for kind in arguments], context.codegen().magic_tuple()))
        return _FOLDER / hashlib.sha256(key.encode()).hexdigest()[:32]

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        path = self._path(sig, target_context)
        if path is None:
            return None
        try:
            stored = path.read_bytes()
        except OSError:
            stored = b""
        digest, payload = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
        if hashlib.sha256(payload).digest() != digest:
            _announce()
            return None
        _mark_used()
        rtsys.initialize(target_context)
        return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, sig: Any, cres: Any) -> None:
        path = self._path(sig, cres.target_context)
        if path is None or cres.library.has_dynamic_globals:
            return
        payload = serialize.dumps(cres._reduce())
        draft = path.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):
            if not _FOLDER.exists():
                _create_folder()
            draft.write_bytes(hashlib.sha256(payload).digest() + payload)
            try:
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
