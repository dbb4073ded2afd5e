"""The move for spaces with integers and choices."""

from driftswarm.engine.method import Task
from driftswarm.methods.adaptive.move import Blackboard, Move


def mixed_move(task: Task, board: Blackboard, batch_size: int) -> Move:
    return Move.on(board)
