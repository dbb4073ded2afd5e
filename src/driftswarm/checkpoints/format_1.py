"""Checkpoints and journals of format 1, brought to the present format as they are read."""

import math
import struct
import zlib
from typing import Any

import numpy as np

from driftswarm.checkpoints import journal
from driftswarm.compiler.struct import Arrays, prefixed
from driftswarm.engine.trial import Trial
from driftswarm.engine.trials import Table

_INFEASIBLE = 1e200  # Under constraints, this times (1 + violation) stood for a violation.
_HEAD, _CHECK = struct.Struct("<qd"), struct.Struct("<I")


def upgrade(header: dict[str, Any], arrays: Arrays) -> None:
    width, sign = len(arrays["best.x"]), -1.0 if header["maximize"] else 1.0
    constraints = max(len(header.get("functions", [])) - 1, 0)
    header["constraints"] = [None] * constraints  # Their bounds were not kept.
    header["in_order"] = True

    value, violation = sign * float(arrays["best.fun"]), 0.0
    if constraints and _INFEASIBLE <= value < math.inf:
        value, violation = math.inf, max(value / _INFEASIBLE - 1.0, math.ulp(1.0))
    number = arrays["history.nfev"][-1] if len(arrays["history.nfev"]) else 0
    arrays |= prefixed("best", {"fun": np.array(sign * value), "violation": np.array(violation)})
    arrays["best.nfev"] = np.array(number)
    empty = Table(np.zeros(0, np.int64), np.zeros((0, width)), *np.zeros((3, 0)))
    arrays |= prefixed("trials", empty._asdict()) | {"notes": np.frombuffer(b"{}", np.uint8)}

    columns = (arrays.get(f"waiting.{name}", np.zeros(0)) for name in ("nfev", "x", "fun"))
    waiting = (Trial(int(n), x, float(fun)) for n, x, fun in zip(*columns, strict=True))
    arrays["waiting"] = np.frombuffer(journal.encode(waiting, header.get("run", 0)), np.uint8)

    points = arrays["points"]
    told, fresh = arrays.get("handouts.cursors", (0, 0))
    out = np.setdiff1d(np.arange(told, fresh), arrays.get("handouts.answered", [])).astype(int)
    again = dict(arrays.get("handouts.extra", np.zeros((0, 2), int)).tolist())
    repeats = [row for row in out.tolist() for _ in range(again.get(row, 0))]
    late = arrays.get("handouts.late", np.zeros((0, width)))
    owed = arrays.get("handouts.owed", np.zeros(0, int))
    arrays["out"] = points[[*out, *repeats]].reshape(-1, width)
    arrays["points"] = points[told:]
    arrays["ignored"] = np.repeat(late, owed, axis=0)


def decode_journal(stored: bytes, run: int, width: int) -> list[Trial]:
    size, trials = _HEAD.size + 8 * width, []
    for at in range(0, len(stored), size + _CHECK.size):
        record, check = stored[at : at + size], stored[at + size : at + size + _CHECK.size]
        if check == _CHECK.pack(zlib.crc32(record, run)):
            number, value = _HEAD.unpack_from(record)
            variables = np.frombuffer(record, "<f8", offset=_HEAD.size).astype(float)
            trials.append(Trial(number, variables, value))
    return trials
