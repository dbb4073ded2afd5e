"""The loop behind `driftswarm track`: one setting written for each line read, whatever it holds."""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from driftswarm.checkpoints import file, snapshot
from driftswarm.cli.readings import MOST_WAITING, Reading, parse
from driftswarm.cli.results import json_safe
from driftswarm.engine.method import Method
from driftswarm.optimizer import Optimizer
from driftswarm.outcome import Outcome


class ControlLoop:
    """Trials are numbered from 1. A reading is due from the trial `late` before the last."""

    def __init__(
        self, optimizer: Optimizer, late: int, state: Path | None, report: Callable[[str], None]
    ) -> None:
        self._optimizer, self._late, self._state, self._report = optimizer, late, state, report
        self._last = 0
        self._waiting: dict[int, dict[str, Any]] = {}  # The settings that have had no reading.
        self._is_saved = True

    def resume(self, bounds: dict[str, Any], method: Method, maximize: bool) -> None:
        if self._state is None or not file.has_content(self._state):
            return
        header = file.read_header(self._state)
        try:
            if "run" in header:
                raise snapshot.refuse(self._state, "command (minimize)")
            if header["maximize"] != maximize:
                raise snapshot.refuse(self._state, "direction")
            self._optimizer = Optimizer.load(self._state, bounds, method)
        except file.CheckpointError as error:  # This command has no warm start.
            advice = "To keep it, name another --state;"
            raise file.CheckpointError(re.sub("To go on from .*;", advice, str(error))) from None
        self._waiting = dict(header.get("track", []))
        self._last = max(self._waiting, default=0)

    def settings(self, lines: Iterable[bytes]) -> Iterator[str]:
        """A resumed loop begins by repeating its last setting, which may not have got out."""
        if not self._waiting:
            self._advance()
        yield self._line()
        for number, line in enumerate(lines, 1):
            try:
                readings = parse(line)
            except ValueError as error:
                self._report(f"line {number} counts as no reading: {error}")
                readings = [Reading()]
            for reading in readings:
                try:
                    self._take(reading)
                except (ValueError, OverflowError) as error:
                    self._report(f"line {number} counts as no reading: {error}")
            if any(reading.changed for reading in readings):
                self._optimizer.notify_change()
            self._advance()
            yield self._line()

    def _take(self, reading: Reading) -> None:
        trial = self._last - self._late if reading.trial is None else reading.trial
        if trial < 1 and reading.trial is None:  # The plant's reading from before the first trial.
            return
        if trial not in self._waiting:
            raise ValueError(f"trial {trial} is not waiting for one")
        x = self._waiting.pop(trial)
        outcome = Outcome(reading.value, reading.constraints)
        try:
            self._optimizer.tell([x], [outcome], at=[x | reading.at] if reading.at else None)
        except (ValueError, OverflowError):
            self._optimizer.tell([x], [math.nan])
            raise

    def _advance(self) -> None:
        """A setting is saved before it goes out, so a restart never steps from an older one."""
        if len(self._waiting) >= MOST_WAITING:
            self._take(Reading(trial=min(self._waiting)))
        self._last += 1
        (self._waiting[self._last],) = self._optimizer.ask(1)
        if self._state is not None:
            self._save(self._state)

    def _save(self, path: Path) -> None:
        checkpoint = self._optimizer.__getstate__()[0]
        checkpoint.header["track"] = list(self._waiting.items())
        was_saved, self._is_saved = self._is_saved, False
        try:
            file.write(path, checkpoint, patient=False)
            self._is_saved = True
        except OSError as error:
            if was_saved:
                self._report(f"cannot save the state, and goes on without: {error}")
        if self._is_saved and not was_saved:
            self._report("the state is being saved again")

    def _line(self) -> str:
        fields = {"x": self._waiting[self._last], "trial": self._last}
        known = {"status": self._optimizer.status, "best": self._optimizer.best}
        return json.dumps(fields | json_safe(known), allow_nan=False)
