"""Noticing that the problem has changed."""

from driftswarm.compiler.jit import inline

# An objective may round differently from one batch to the next.
ROUNDING = 1e-12


@inline
def differs(stored: float, probed: float) -> bool:
    """Whether a second evaluation of a point shows a change."""
    return stored != probed and abs(probed - stored) > ROUNDING * min(abs(stored), abs(probed))
