"""Users' own code, named as `module:name`, and the digest that tells when it has been edited."""

import ast
import contextlib
import hashlib
import importlib
import importlib.util
import itertools
import sys
import sysconfig
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from driftswarm.engine.settings import unknown

_loaded: dict[str, tuple[str, str]] = {}  # The folder and digest that each module was loaded with.
_imported: set[str] = set()  # Every module that users' code has brought in since a study began.
_studies: list[str] = [""]  # The token of each study that this process has served.
_importing = threading.Lock()  # A Dask worker plays runs in several threads.
_PACKAGE = Path(__file__).parents[1]
_UNDIGESTED = {"cli", "pages", "papers", "reporting", "run_report"}


def digest(files: Iterable[Path]) -> str:
    sources = sorted(file.read_bytes().replace(b"\r\n", b"\n") for file in files)
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:16]


# Of all that can bear on a run. It is taken at import, so that it describes the code that runs.
PACKAGE_DIGEST = digest(
    file
    for file in _PACKAGE.rglob("*.py")
    if not _UNDIGESTED.intersection(file.relative_to(_PACKAGE).parts)
)


@contextlib.contextmanager
def noting_imports() -> Iterator[None]:
    before = set(sys.modules)
    try:
        yield
    finally:
        _imported.update(set(sys.modules) - before)


def _is_users(module: Any) -> bool:
    """Whether it is Python source, or a folder of such, that is not installed."""
    attributes = getattr(module, "__dict__", {})
    file = attributes.get("__file__")
    places = [Path(place) for place in ([file] if file else attributes.get("__path__", ()))]
    return any(
        place.suffix in (".py", "")
        and not any(part.endswith("-packages") for part in place.parts)
        and not (
            place.is_relative_to(_PACKAGE) or place.is_relative_to(sysconfig.get_path("stdlib"))
        )
        for place in places
    )


def begin_study(token: str | None = None) -> None:
    """Have users' modules imported afresh, once for each token: they may have read data."""
    with _importing:
        if token not in _studies:
            _studies.append(token or uuid.uuid4().hex)
            for name in [name for name in _imported.copy() if _is_users(sys.modules.get(name))]:
                _forget(name, getattr(sys.modules[name], "__file__", None))
            _imported.clear()
            _loaded.clear()


def study_token() -> str:
    return _studies[-1]


def _forget(module: str, file: str | Path | None) -> None:
    sys.modules.pop(module, None)
    # Bytecode would hide an edit that keeps the file's size and its time in seconds.
    with contextlib.suppress(OSError):
        if file:
            Path(importlib.util.cache_from_source(str(file))).unlink()


def _imports(file: Path, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            origin = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{origin}.{alias.name}" for alias in node.names)


def _files(module: str, folder: str) -> dict[str, Path]:
    """The module's source, and that of every module beside it which it imports, by name."""
    top = module.partition(".")[0]
    roots = (Path(root) for root in (folder, *sys.path))
    stem = module.replace(".", "/")
    names = (f"{stem}.py", f"{stem}/__init__.py")
    root = next((root for root in roots if any((root / name).is_file() for name in names)), None)
    if root is None or root.name.endswith("-packages") or top in sys.stdlib_module_names:
        return {}
    files: dict[str, Path] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        path, parent = root / name.replace(".", "/"), name.rpartition(".")[0]
        for file, package in ((path / "__init__.py", name), (Path(f"{path}.py"), parent)):
            if name not in files and name != "driftswarm" and file.is_file():
                files[name] = file
                waiting += (n for n in _imports(file, package) if not n.startswith("driftswarm."))
        waiting += [parent] if parent else []
    return files


def _split(reference: str) -> tuple[str, str]:
    module, _, name = (part.strip() for part in reference.partition(":"))
    module = module.removesuffix(".py").removeprefix("./").replace("/", ".")
    if module == "__main__" or not all(module.split(".")) or not name:
        raise ValueError(f"{reference!r} must be module:name, for a module that can be imported")
    return module, name


def source_digest(reference: str, folder: str) -> str:
    """Of the code as it is on disk now. An installed package counts by the one file named."""
    module = _split(reference)[0]
    try:
        files = list(_files(module, folder).values())
        if not files and (file := getattr(importlib.import_module(module), "__file__", None)):
            files = [Path(file)]
    except (ImportError, SyntaxError) as error:
        raise ValueError(f"cannot import {module!r} from {folder}: {error}") from error
    return digest(files)


def _import_afresh(module: str, folder: str) -> None:
    for stale, file in _files(module, folder).items():
        # Its packages go too: one with no __init__.py would keep it as an attribute.
        for name in itertools.accumulate(stale.split("."), "{}.{}".format):
            _forget(name, file if name == stale else None)
    # The folder stays on the path, for imports inside the user's functions.
    sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    importlib.invalidate_caches()
    try:
        with noting_imports():
            importlib.import_module(module)
    except Exception as error:
        raise ValueError(f"cannot import {module!r}: {error!r}") from error


def load(reference: str, folder: str, source: str) -> Callable[..., Any]:
    """The named object, from code with the digest `source`, never from an older import."""
    module, name = _split(reference)
    with _importing:
        if _loaded.get(module) != (folder, source) or module not in sys.modules:
            if source_digest(reference, folder) != source:
                raise ValueError(f"{module} is not the code that this study was started with")
            _import_afresh(module, folder)
            _loaded[module] = (folder, source)
        names = vars(sys.modules[module])
    found: Callable[..., Any] | None = names.get(name)
    if not callable(found):
        known = [key for key, value in names.items() if callable(value)]
        raise ValueError(unknown(f"function or class in {module}", name, known))
    return found
