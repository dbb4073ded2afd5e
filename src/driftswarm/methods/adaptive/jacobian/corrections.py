"""Second-order corrections, which bring a trial of SQP back to the constraints.

A correction costs one evaluation where slopes cost one for each variable, and only a feasible point
is a result, so a trial may get several.
"""

import numpy as np
from numpy.linalg import norm

from driftswarm.compiler.struct import Flags, Matrix, Vector
from driftswarm.methods.adaptive.jacobian.resizable import Resizable

UNKNOWN = -1e100  # In place of a constraint that an outcome lacks.
OVERSHOOT = 0.3  # The first aims inside by this share of the error, and later ones by more.
MOST_COST = 0.3  # Of aiming inside, as a share of the step's gain. More would make a search crawl.


class Corrections(Resizable):
    resizable = ("normals", "constraints", "step")

    normals: Matrix  # The measured constraints' slopes, with Broyden's updates.
    constraints: Vector  # At the last trial,
    step: Vector  # and the step to it.
    count: int = 0  # Of this trial.

    def learn(self, step: Vector, constraints: Vector, binds: Flags) -> bool:
        """False if the corrections are leading away."""
        if self.count > 0:
            lengths, moved = norm(self.normals, axis=1) + 1e-100, step - self.step
            now = _errors(constraints, binds) / lengths
            before = _errors(self.constraints, binds) / lengths
            if self.count > 1 and now.max() > before.max():
                return False
            surprise = constraints - self.constraints - self.normals @ moved
            surprise[(constraints == UNKNOWN) | (self.constraints == UNKNOWN)] = 0.0
            self.normals[:] += np.outer(surprise, moved / (moved @ moved))
        self.rebind(constraints=constraints, step=step)
        return True

    def margins(self, binds: Flags, multipliers: Vector, gain: float) -> Vector:
        """How far inside each constraint to aim."""
        margins = OVERSHOOT * (self.count + 1) * _errors(self.constraints, binds)
        if gain > 0.0 and (cost := multipliers @ margins) > MOST_COST * gain:
            margins *= np.where(multipliers > 0.0, MOST_COST * gain / cost, 1.0)
        return margins


def _errors(constraints: Vector, binds: Flags) -> Vector:
    return np.where(binds, abs(constraints), np.maximum(constraints, 0.0))
