"""The move for outcomes that have constraints or residuals."""

from driftswarm.engine.method import Task
from driftswarm.methods.adaptive.move import Blackboard, Move


def jacobian_move(task: Task, board: Blackboard, batch_size: int) -> Move:
    """The first outcome that has constraints makes it active, if it has a `name`."""
    return Move.on(board)
