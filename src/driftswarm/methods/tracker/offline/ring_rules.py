"""How a climber draws its rings and follows them: on its way to a summit, and once it is there."""

from driftswarm.compiler.struct import Struct
from driftswarm.methods.tracker.offline import tuning


class RingRule(Struct):
    pairs: int
    stride: float  # A step, in radii.
    pace: float  # The radius grows by pace * (success - target) + persistence * agreement,
    target: float  # on a logarithmic scale.
    persistence: float

    @classmethod
    def for_tracking(cls, dim: int) -> "RingRule":
        return cls(
            pairs=pairs_for(dim, tuning.PAIRS_GROWTH),
            stride=tuning.STRIDE * dim**-tuning.STRIDE_DECAY if dim > 1 else tuning.STRIDE_1D,
            pace=tuning.PACE * dim**-tuning.PACE_DECAY,
            target=tuning.TARGET_SUCCESS if dim > 1 else tuning.TARGET_SUCCESS_1D,
            persistence=tuning.HEADING_GROWTH,
        )

    @classmethod
    def for_cooling(cls, dim: int) -> "RingRule":
        """No ring reaches this target, so the radius falls steadily, whatever the ripples say."""
        pairs = pairs_for(dim, tuning.COOLING_PAIRS_GROWTH)
        pace = min(tuning.COOLING_PACE * pairs * dim**-tuning.COOLING_DECAY, tuning.FASTEST_COOLING)
        return cls(
            pairs=pairs,
            stride=tuning.COOLING_STRIDE * dim**-tuning.STRIDE_DECAY,
            pace=pace,
            target=tuning.COOLING_TARGET,
            persistence=tuning.COOLING_HEADING * pace,
        )


def pairs_for(dim: int, growth: float) -> int:
    """One for each variable, up to a full ring; then fewer, as frequent steps gain more."""
    wanted = round(tuning.FULL_RING * (dim / tuning.FULL_RING) ** growth)
    return int(min(dim, wanted, tuning.MOST_PAIRS))
