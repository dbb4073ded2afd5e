"""The sum of squares of the linearised residuals, and its least within a radius.

Where residuals stay large, their own curvature matters. It is learnt from the steps, and added
while that foretells the gains better, as in NL2SOL (Dennis, Gay and Welsch, 1981).
"""

import numpy as np
from numpy.linalg import norm

from driftswarm.compiler.struct import Matrix, Vector
from driftswarm.methods.adaptive.jacobian import quadratic_program
from driftswarm.methods.adaptive.jacobian.resizable import Resizable
from driftswarm.parts.algebra import TINY

RESOLVED = 3e-7  # Forward differences cannot tell a singular value below this share from 0.
ROUNDING = 1e-11  # Nor is a step solved for one below this.
SLOW = 0.2  # A step that gains a greater share of the sum shows that the residuals are not large.


class LinearModel(Resizable):
    resizable = (
        *("factor", "gradient", "second_order", "rules", "room"),
        *("scaling", "basis", "curvatures", "taken"),
    )

    factor: Matrix  # R of the Jacobian's QR.
    gradient: Vector  # Of half the sum.
    second_order: Matrix
    rules: Matrix
    room: Matrix
    scaling: Vector  # Of the trust region.
    basis: Matrix  # The eigenvectors under that scaling, as steps,
    curvatures: Vector  # and their eigenvalues.
    taken: Vector  # The best step so far,
    gained: float = 0.0  # and its gain.
    is_augmented: bool = False

    def note(self, step: Vector, gain: float) -> None:
        self.rebind(taken=step, gained=gain)

    def measure(self, slopes: Matrix, residuals: Vector, carried: Vector | None) -> None:
        """`carried` is the gradient here by the last slopes, unless the search has just begun."""
        gradient, self.is_augmented = slopes @ residuals, False
        if carried is None:
            self.rebind(second_order=np.zeros((len(slopes),) * 2))
        else:
            error = self.promised(self.taken) - self.gained
            added = float(self.taken @ self.second_order @ self.taken)
            is_slow = self.gained < SLOW * float(residuals @ residuals)
            self.is_augmented = is_slow and abs(error - added) < 0.5 * abs(error)
            self.learn(gradient - carried, gradient - self.gradient, added)
        self.rebind(factor=np.array(np.linalg.qr(slopes.T, mode="r"), order="C"), gradient=gradient)

    def learn(self, own: Vector, whole: Vector, added: float) -> None:
        """From the gradient's change: that part which is the residuals' own, and the whole."""
        step, second = self.taken, self.second_order
        if (along := whole @ step) > 0.0:
            second *= min(abs(float(own @ step)) / (abs(added) + TINY), 1.0)
            surprise, whole = own - second @ step, whole / along
            half = np.outer(surprise - whole * (surprise @ step) / 2, whole)
            second += half + half.T

    def confine(self, rules: Matrix, room: tuple[Vector, Vector]) -> None:
        self.rebind(rules=rules.copy(), room=np.array(room))

    def factorise(self, scaling: Vector) -> None:
        """An axis is left out if it is flat, or if the descent presses it against its wall."""
        downhill = np.where(self.gradient > 0.0, self.room[0], self.room[1])
        is_pressed = (downhill == 0.0) & (len(self.rules) == 0)
        units = np.where(self.factor.any(axis=0) & ~is_pressed, 1.0 / scaling, 0.0)
        scaled = self.factor * units
        if self.is_augmented:
            hessian = scaled.T @ scaled + self.second_order * units * units[:, None]
            curvatures, vectors = np.linalg.eigh(hessian)
        else:
            curvatures, vectors = principal_axes(scaled)
        curvatures = np.maximum(abs(curvatures), ROUNDING**2 * abs(curvatures).max() + 1e-100)
        basis = np.ascontiguousarray(vectors * units[:, None])
        self.rebind(scaling=scaling, basis=basis, curvatures=curvatures)

    def resolved_gain(self, most: float) -> float:
        """Of the undamped step, in the directions that differences can resolve."""
        self.factorise(norm(self.factor, axis=0))
        self.curvatures[self.curvatures <= RESOLVED**2 * self.curvatures.max()] = 1e100
        step = self.solved(self.gradient, 0.0)
        return most if step is None else self.promised(step)

    def solved(self, gradient: Vector, damping: float) -> Vector | None:
        basis, rules = self.basis / np.sqrt(self.curvatures + damping), self.rules
        room = self.room[0], self.room[1]
        found = quadratic_program.solve(basis, gradient, rules[:, 1:], -rules[:, 0], room)
        return None if found is None else found[0]

    def promised(self, step: Vector) -> float:
        added = step @ self.second_order @ step if self.is_augmented else 0.0
        return float(-2.0 * self.gradient @ step - norm(self.factor @ step) ** 2 - added)

    def length(self, step: Vector) -> float:
        return float(norm(step * self.scaling))

    def step_within(self, radius: float) -> tuple[Vector | None, float]:
        """The step and its damping, which Hebden's iteration finds as if there were no walls."""
        step, damping = self.solved(self.gradient, 0.0), 0.0
        if step is not None and self.length(step) <= 1.1 * radius:
            return step, damping
        gradient = self.gradient @ self.basis
        for _ in range(20):
            parts = gradient / (self.curvatures + damping)
            if not (length := float(norm(parts))) > 1.1 * radius:
                break
            slope = float(parts @ (parts / (self.curvatures + damping)))
            damping += (length / radius - 1.0) * length**2 / slope
        return self.solved(self.gradient, damping), damping


def principal_axes(factor: Matrix) -> tuple[Vector, Matrix]:
    """The eigenvalues and eigenvectors of factor.T @ factor, without squaring its condition."""
    _, roots, vectors = np.linalg.svd(factor)
    return np.r_[roots**2, np.zeros(len(vectors) - len(roots))], vectors.T
