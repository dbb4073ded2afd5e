"""Pin the project to the release of Numba that is installed. Run it from the project's root."""

import re
from importlib.metadata import version
from pathlib import Path

PINS = {
    "pyproject.toml": rb'(?<="numba==)\d+\.\d+',
    "src/driftswarm/compiler/__init__.py": rb'(?<=NUMBA_RELEASE = ")\d+\.\d+',
}

release = ".".join(version("numba").split(".")[:2])
for name, pin in PINS.items():
    content, count = re.subn(pin, release.encode(), Path(name).read_bytes())
    if count != 1:
        raise SystemExit(f"{name} should pin Numba once")
    Path(name).write_bytes(content)
print(f"Pinned to Numba {release}")
