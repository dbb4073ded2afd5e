"""Whether an objective is still the one that a checkpoint's values came from."""

import math
import statistics
from collections.abc import Callable

MOST_READINGS = 8
DEVIATIONS = 5.0  # Of the noise, by which a stored reading may differ from the mean of new ones.
ROUNDING = 1e-9  # A sum in another order, as on another number of threads, differs by less.


def _is_coarse(reading: float) -> bool:
    """A count or a rounded reading can repeat by chance, even under noise."""
    return float(f"{reading:.6g}") == reading


def reproduces(measure: Callable[[], float], stored: float, luckiest_of: int = 1) -> bool:
    """Measure until the readings explain the stored one. An exact objective is called once.

    The stored value may be the least of many noisy ones, and so lie far below its mean.
    """
    luck, readings = math.sqrt(2.0 * math.log(luckiest_of)), []
    for _ in range(MOST_READINGS):
        if not math.isfinite(reading := measure()):
            continue
        if math.isclose(reading, stored, rel_tol=ROUNDING):
            return True
        readings.append(reading)
        if len(readings) > 1:
            noise, gap = statistics.stdev(readings), statistics.fmean(readings) - stored
            if -DEVIATIONS * noise <= gap <= (DEVIATIONS + luck) * noise:
                return True
            if noise == 0.0 and not _is_coarse(reading):
                return False
    return False
