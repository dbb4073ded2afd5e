"""`checkpoint=`: resuming a run, and saving it as it goes."""

import secrets
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np

from driftswarm.checkpoints import archive, snapshot
from driftswarm.checkpoints.identity import PYTHON, describe_function, digest
from driftswarm.checkpoints.remeasure import reproduces
from driftswarm.engine.method import Method
from driftswarm.engine.search import Search
from driftswarm.running.careful import Careful, Evaluation
from driftswarm.running.function import Function
from driftswarm.running.journal import Journal
from driftswarm.running.options import Options
from driftswarm.running.screen import Screening
from driftswarm.space import Space

INTERVAL_SECONDS = 0.5
RUNNING_TO_SAVING = 30  # The least ratio of their times.
_EXTRA = "run."


class Keeper:
    def __init__(self, function: Function, space: Space, method: Method, options: Options) -> None:
        self._path = Path(options.checkpoint).expanduser().resolve()
        self._space, self._method = space, method
        self._function, self._options = function, options
        self._functions = self._describe()
        self._stored = archive.read(self._path) if self._path.exists() else None
        self._run = self._stored.header.get("run", 0) if self._stored else secrets.randbits(32)
        self._journal, self._is_exact, self._due = Journal(self._path, self._run), False, 0.0

    def _describe(self) -> list[dict[str, str]]:
        """The objective, then each constraint."""
        described = [describe_function(self._function.fun, self._function.args)]
        for function, *data in self._options.constraints:
            data.append(self._options.constraint_tolerance)
            linear = {"name": "linear", "code": "", "data": digest([function, data])}
            described.append(describe_function(function, (data,)) if callable(function) else linear)
        return described

    def _check_functions(self, header: dict[str, Any]) -> None:
        stored = header.get("functions", [])
        if len(stored) != len(self._functions):
            raise snapshot.refuse(self._path, "objective or set of constraints")
        for k, (old, new) in enumerate(zip(stored, self._functions, strict=True)):
            what = f"{'constraint' if k else 'objective'} ({old['name']}"
            if old["name"] != new["name"]:
                raise snapshot.refuse(self._path, f"{what})")
            if old["code"] != new["code"] and header["python"] == PYTHON:
                raise snapshot.refuse(self._path, f"{what}, with other code)")
            if new["data"] not in (old["data"], old.get("data_at_end")):
                raise snapshot.refuse(self._path, f"{what}, with other arguments)")

    def resumed(self, maximize: bool) -> Search | None:
        if self._stored is None:
            return None
        snapshot.check(self._path, self._stored, self._space, maximize, self._method)
        self._check_functions(self._stored.header)
        search, self._is_exact = snapshot.resume(self._stored, self._space, self._method)
        return search

    def attach(self, search: Search, careful: Careful) -> None:
        """Restore what the search alone does not hold, and begin to save."""
        self._search, self._ledger, self._careful = search, careful.ledger, careful
        if self._stored is not None:
            self._check_best_point()
            self._restore(self._stored.arrays)
            nfev = search.nfev + len(careful.unabsorbed())
            how = "" if self._is_exact else ", from the points that another version stored"
            print(
                f"driftswarm: resuming {self._path} after {nfev:,} evaluations{how}.",
                file=sys.stderr,
            )
        self.save()
        careful.listeners.append(self._journal.append)

    def _check_best_point(self) -> None:
        record = self._search.record
        if record.best_value < record.feasible_below and not reproduces(
            lambda: record.sign * self._careful.measure(record.best_variables),
            record.best_value,
            self._search.nfev,
        ):
            raise snapshot.refuse(self._path, "objective (its best point now has another value)")

    def _restore(self, arrays: archive.Arrays) -> None:
        careful, memo, extra = self._careful, self._ledger.memo, snapshot.under(arrays, _EXTRA)
        columns = arrays["waiting.nfev"].tolist(), arrays["waiting.x"], arrays["waiting.fun"]
        paid = [*map(Evaluation, *columns), *self._journal.read(len(self._space.names))]
        careful.finished = {each.number: each for each in paid}
        if not self._is_exact:
            careful.credit_unabsorbed()
            return
        self._ledger.streak = int(extra["streak"])
        if count := len(extra["memo.keys"]):
            memo.keys[:count], memo.answers[:count] = extra["memo.keys"], extra["memo.answers"]
            memo.keep(count)
        if careful.screen is not None:
            evaluation = int(extra["evaluation"])
            careful.screen.latest = Screening(evaluation, extra["points"], extra["violations"])

    def tick(self) -> None:
        if time.perf_counter() >= self._due:
            self.save()

    def save(self) -> None:
        started, memo, paid = time.perf_counter(), self._ledger.memo, self._careful.unabsorbed()
        header, arrays = snapshot.take(self._search, self._space, self._method)
        header |= {"run": self._run, "python": PYTHON, "functions": self._functions}
        arrays["waiting.nfev"] = np.array([each.number for each in paid], np.int64)
        arrays["waiting.x"] = np.array([each.variables for each in paid])
        arrays["waiting.fun"] = np.array([each.value for each in paid])
        extra: dict[str, Any] = {"streak": self._ledger.streak}
        extra |= {"memo.keys": memo.keys[: memo.count], "memo.answers": memo.answers[: memo.count]}
        if self._careful.screen is not None:
            extra |= self._careful.screen.latest._asdict()
        archive.write(
            self._path, archive.Archive(header, arrays | snapshot.prefixed(extra, _EXTRA))
        )
        self._journal.clear()
        ended = time.perf_counter()
        self._due = ended + max(INTERVAL_SECONDS, RUNNING_TO_SAVING * (ended - started))

    def close(self) -> None:
        # An objective may write into its arguments, and is still the same objective.
        for start, end in zip(self._functions, self._describe(), strict=True):
            start["data_at_end"] = end["data"]
        self.save()
