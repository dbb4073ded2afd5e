"""The papers' experiments, the CEC 2027 competition and the demo, as built-in studies."""

from driftswarm.engine.settings import look_up
from driftswarm.study.papers.cec2027 import Competition
from driftswarm.study.papers.demo import Demo
from driftswarm.study.papers.dpsola import DpsolaPaper
from driftswarm.study.papers.ladabpso import LadabpsoPaper
from driftswarm.study.papers.paper import Paper

__all__ = ["Competition", "Paper", "paper_named"]


def paper_named(name: str) -> Paper | Competition:
    papers: list[Paper | Competition] = [LadabpsoPaper(), DpsolaPaper(), Competition(), Demo()]
    return look_up("paper", name, {paper.name: paper for paper in papers})
