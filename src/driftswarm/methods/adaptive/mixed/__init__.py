"""The move for spaces with integers and choices."""

from driftswarm.engine.method import Task
from driftswarm.methods.adaptive.mixed.modelled import ModelledSteps
from driftswarm.methods.adaptive.mixed.steps import MixedSteps
from driftswarm.methods.adaptive.move import Blackboard, Move

MOST_MODELLED = 64  # Variables. With more, a hundred points teach a model too little.


def mixed_move(task: Task, board: Blackboard) -> Move:
    if not task.steps.any():
        return Move.on(board)
    return (ModelledSteps if task.box.dim <= MOST_MODELLED else MixedSteps).of(task, board)
