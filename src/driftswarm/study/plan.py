"""What a study consists of. These records are plain data: they go to workers and into the store."""

import dataclasses
import functools
import json
from typing import Any

import numpy as np

from driftswarm import __version__
from driftswarm.study.modules import PACKAGE_DIGEST


def spell(parameters: dict[str, Any]) -> str:
    return ", ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value)}"
        for key, value in parameters.items()
    )


@dataclasses.dataclass(frozen=True)
class Entry:
    """A problem or a method, with one value for each parameter."""

    name: str
    settings: dict[str, Any]  # Every parameter, defaults included.
    source: str  # The digest of a user's code.
    stem: str  # Its label, without the axes.
    axes: dict[str, Any]  # The parameters that tell it from others with the same stem.
    folder: str = ""  # Where a user's module is looked for first.

    @property
    def is_users(self) -> bool:
        return ":" in self.name

    @functools.cached_property
    def label(self) -> str:
        return self.label_without(None)

    def label_without(self, axis: str | None) -> str:
        rest = {key: value for key, value in self.axes.items() if key != axis}
        return f"{self.stem} ({spell(rest)})" if rest else self.stem

    @functools.cached_property
    def identity(self) -> dict[str, Any]:
        return {"name": self.name, "settings": self.settings, "source": self.source}


@dataclasses.dataclass(frozen=True)
class Cell:
    """One method on one problem, for runs 0 to `runs` - 1."""

    problem: Entry
    method: Entry
    seed: int
    runs: int
    informed: bool
    max_evals: int
    period: int | None  # None for a static problem.
    maximize: bool
    score: str  # The attribute of `Run` by which methods are ranked, unless another is chosen.
    part: str = "main"  # A paper's extra tables are further parts.
    noisy: bool = False  # Whether a user's static problem proved to be.
    audits: int = 0
    numbered: bool = False  # Whether the problem's seeds are 1, 2, 3, as in a competition.

    def seeds(self, run: int) -> tuple[int, int]:
        """Those of the problem and of the method."""
        problem, method = _seeds(self.seed, run)
        return run + 1 if self.numbered else problem, method

    @functools.cached_property
    def key(self) -> str:
        """Everything that a run's result depends on, but for its number."""
        entries = {"problem": self.problem.identity, "method": self.method.identity}
        rest = {"seed": self.seed, "informed": self.informed, "max_evals": self.max_evals}
        rest |= {"audits": self.audits, "numbered": self.numbered}
        package = {"version": __version__, "source": PACKAGE_DIGEST}
        return json.dumps(entries | rest | package, sort_keys=True)


@dataclasses.dataclass(frozen=True)
class Plan:
    title: str
    cells: list[Cell]
    paper: str | None = None
    indicator: str | None = None


@functools.lru_cache(maxsize=1024)
def _seeds(seed: int, run: int) -> tuple[int, int]:
    """Independent seeds for a run's problem and method, short enough to survive a spreadsheet."""
    problem, method = np.random.SeedSequence(seed, spawn_key=(run,)).generate_state(2, np.uint64)
    return int(problem) >> 16, int(method) >> 16
