"""Our mending of a paper's method, and what each of its changes adds."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from driftswarm.pages.document import Table, Value, counted, number
from driftswarm.study import statistics
from driftswarm.study.entries import Entrant
from driftswarm.study.papers.paper import entrant
from driftswarm.study.plan import spell
from driftswarm.study.results import Grid


class Mending(NamedTuple):
    """Its cells are parts of their own, which a store written by 0.1.0 lacks."""

    name: str
    label: str
    summary: str
    ablations: dict[str, dict[str, Any]]  # Each takes one thing away.

    def method(self) -> Entrant:
        return entrant("method", self.name, self.label, {})

    def with_ablations(self) -> list[Entrant]:
        rest = (entrant("method", self.name, key, {}, **x) for key, x in self.ablations.items())
        return [self.method(), *rest]

    def cases_table(self, cases: dict[str, list[bool]], unit: str, caption: str) -> Table:
        rows: list[list[str | Value]] = [
            [text, Value(f"{sum(found)} of {len(found)}")] for text, found in cases.items()
        ]
        return Table(self.label, caption, ["Its result", unit], rows)

    def ablation_table(
        self, grid: Grid, problems: Sequence[str], quantity: str, floor: float = 0.0
    ) -> Table:
        """Values below `floor` are level."""
        tests = [
            statistics.against(0, [np.maximum(each.losses(), floor) for each in row.values()])
            for row in grid.rows.values()
        ]
        runs = grid.samples[0].cell.runs
        testable = runs >= statistics.least_runs(len(grid.methods) - 1)
        rows: list[list[str | Value]] = []
        for i, label in enumerate(grid.methods):
            verdicts = [row[i].verdict if i else 0 for row in tests]
            means = (
                Value(number(row[label].mean), note=("", "worse", "better")[verdict])
                for row, verdict in zip(grid.rows.values(), verdicts, strict=True)
            )
            worth = _worth(verdicts) if testable else "not tested"
            rows.append([label, spell(self.ablations.get(label, {})), *means, worth if i else ""])
        caption = (
            f"Mean {quantity} of {counted(runs, 'run')}, with one thing taken away in each row. "
            "Significant differences from the first row are marked (Wilcoxon signed-rank test on "
            "paired runs, 5% level, Holm's correction within each problem)."
        )
        caption += f" Values below {floor:g} count as level." * bool(floor)
        header = ["Method", "Setting", *problems, "What was taken away"]
        return Table(f"What each part of {self.label} adds", caption, header, rows)


def _worth(verdicts: list[int]) -> str:
    helps, harms = verdicts.count(1), verdicts.count(-1)
    text = f"helps on {helps} of {len(verdicts)}" if helps else "adds nothing significant"
    return text + f", harms on {harms}" * (harms > 0)
