"""The moves for outcomes that have constraints or residuals."""

from driftswarm.engine.method import Task
from driftswarm.methods.adaptive.jacobian.constraint_move import ConstraintMove
from driftswarm.methods.adaptive.jacobian.fit_move import FitMove
from driftswarm.methods.adaptive.move import Blackboard, Move

MAX_VARIABLES = 1000  # The cost of a step grows as the cube.


def jacobian_move(task: Task, board: Blackboard) -> Move:
    """The first outcome that has constraints makes it active, if it has a `name`."""
    codec = task.codec
    if task.box.dim > MAX_VARIABLES or (codec.is_whole | (codec.low == codec.high)).all():
        return Move.on(board)
    if task.fit is None:
        return ConstraintMove.for_task(task, board)
    return FitMove.for_task(task, board, task.fit)
