"""The papers' experiments and the CEC 2027 competition, as built-in studies."""

from driftswarm.engine.settings import look_up
from driftswarm.study.papers.cec2027 import Competition
from driftswarm.study.papers.dpsola import DpsolaPaper
from driftswarm.study.papers.ladabpso import LadabpsoPaper
from driftswarm.study.papers.paper import Paper

__all__ = ["Competition", "Paper", "paper_named"]


def paper_named(name: str) -> Paper | Competition:
    papers: list[Paper | Competition] = [LadabpsoPaper(), DpsolaPaper(), Competition()]
    return look_up("paper", name, {paper.name: paper for paper in papers})
