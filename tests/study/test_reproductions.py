import collections
import contextlib
import dataclasses
import sqlite3

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.pages import panels
from driftswarm.pages.document import Figure
from driftswarm.study.papers import dpsola, findings, ladabpso, paper_named
from driftswarm.study.papers.paper import Paper
from driftswarm.study.results import Grid, Sample


def main_cells(name):
    return [cell for cell in paper_named(name).plan(False, None).cells if cell.part == "main"]


def counts(claims, means):
    return [(sum(cases := list(claim.cases(means))), len(cases)) for claim in claims]


def test_the_first_paper_has_every_printed_cell():
    cells = main_cells("ladabpso")
    keys = [(cell.period, cell.problem.settings["peaks"], cell.method.name) for cell in cells]
    assert sorted(keys) == sorted(paper_named("ladabpso").printed)
    assert sum(cell.runs * cell.max_evals for cell in cells) == 7 * 9 * 100 * 100 * 19_000
    assert not any(cell.informed for cell in cells)


def test_the_second_paper_has_every_printed_cell_with_its_topology():
    cells = main_cells("dpsola")
    assert len({cell.key for cell in cells}) == len(paper_named("dpsola").printed) == 400
    assert {(cell.runs, cell.max_evals) for cell in cells} == {(10, 750_150)}
    found = collections.defaultdict(set)
    for cell in cells:
        if (settings := cell.method.settings).get("scheme"):
            place = cell.problem.name, cell.problem.settings["dim"], settings["scheme"]
            found[place].add((settings["topology"], settings["neighbours"]))
    assert found["schwefel-2.21", 30, "rp"] == {("euclidean", 5)}
    assert found["schwefel-2.21", 30, "rep"] == {("ring", 5)}
    assert found["penalized-p16", 100, "rep"] == {("fixed", 7)}


def test_the_best_setting_is_run_again_with_one_change():
    cells = [c for c in paper_named("dpsola").plan(False, None).cells if c.problem.name == "ackley"]
    best, moved, slow = (
        [cell for cell in cells if cell.part == part]
        for part in ("best setting", "moved", "author's speed limit")
    )
    assert {cell.key for cell in best} < {cell.key for cell in cells if cell.part == "main"}
    assert [cell.method for cell in moved] == [cell.method for cell in best]
    assert [cell.problem.settings["moved"] for cell in best + moved] == [False] * 4 + [True] * 4
    assert [cell.method.settings for cell in slow] == [
        cell.method.settings | {"speed_limit": 0.3 / 64} for cell in best
    ]


@pytest.mark.parametrize(("module", "beside"), [(ladabpso, "main"), (dpsola, "moved")])
def test_a_mending_meets_the_papers_problems_with_one_setting(module, beside):
    cells = paper_named(module.PLUS.name.removesuffix("-plus")).plan(False, None).cells
    ours = [cell for cell in cells if cell.method.label == module.PLUS.label]
    defaults = ds.methods.method_class(module.PLUS.name)().parameters()
    assert all(cell.method.settings == defaults for cell in ours)

    def conditions(some):
        return {(str(c.problem.identity), c.seed, c.runs, c.max_evals, c.informed) for c in some}

    assert conditions(cell for cell in cells if cell.part == beside) <= conditions(ours)


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (10, ["helps on 2 of 3", "helps on 1 of 3, harms on 1", *["adds nothing significant"] * 2]),
        (3, ["not tested"] * 4),
    ],
)
def test_what_each_part_adds_follows_from_the_runs(runs, expected):
    cells = [c for c in paper_named("dpsola").plan(False, runs).cells if c.part == "ablations"]
    factors = [[1, 2, 2, 1, 1], [1, 3, 0.5, 1, 1], [1, 2, 2, 2, 2]]
    scales = np.ravel(factors * np.array([[1], [1], [1e-12]]))  # The last row is below the floor.
    samples = [
        Sample(cell, np.arange(runs), {"fun": scale * np.arange(1.0, runs + 1)}, {}, 0, None, 0)
        for cell, scale in zip(cells, scales, strict=False)
    ]
    table = dpsola.PLUS.ablation_table(Grid(samples), "abc", "value", floor=1e-10)
    assert [row[-1] for row in table.rows[1:]] == expected


def test_the_demo_has_cells_of_both_reproductions():
    def keys(name):
        return {cell.key for cell in paper_named(name).plan(False, None).cells}

    cells = paper_named("demo").plan(False, None).cells
    theirs = {cell.key for cell in cells if cell.method.name not in ("tracker", "adaptive")}
    assert len(theirs) == 10
    assert theirs <= keys("ladabpso") | keys("dpsola")


def test_the_rules_of_agreement():
    assert [ladabpso.RULE.agrees(ours, 10) for ours in (6.4, 6.6, 13.4, 13.6)] == [0, 1, 1, 0]
    assert [dpsola.RULE.agrees(ours, 1) for ours in (0, 0.009, 0.011, 99, 101)] == [0, 0, 1, 1, 0]
    assert dpsola.RULE.agrees(0, 1e-11)
    assert not dpsola.RULE.agrees(1e-9, 1e-212)


def test_verdicts_follow_the_means():
    printed = paper_named("ladabpso").printed
    assert counts(ladabpso.CLAIMS, printed)[2:5] == [(9, 9), (8, 8), (7, 7)]
    spoilt = {key: mean + 100 * (key[2] == "ladabpso") for key, mean in printed.items()}
    assert counts(ladabpso.CLAIMS, spoilt) == [(0, 45), (0, 25), (0, 9), (0, 8), (0, 7), (8, 8)]
    ideal = {
        key: (1 if key.column == "rp" else 10) * (key.weight or 1) / key.inertia
        for key in paper_named("dpsola").printed
    }
    verdicts = [findings.verdict(list(claim.cases(ideal))).text for claim in dpsola.CLAIMS]
    assert verdicts == ["holds"] * 4 + ["fails"] + ["holds"] * 3 + ["fails"]
    assert findings.verdict([True, True, False]).text == "holds in part"


@pytest.mark.parametrize(
    ("name", "module", "smaller", "cell"),
    [
        (
            "ladabpso",
            ladabpso,
            {"FEW_PEAKS": (1,), "FEW_PERIODS": (500,), "ITERATION_ENVIRONMENTS": 2},
            "printed 36.52",
        ),
        ("dpsola", dpsola, {"EVALUATIONS": 450}, "printed 1.38e-212"),
    ],
)
def test_a_quick_reproduction_says_that_it_is_a_sample(
    tmp_path, monkeypatch, name, module, smaller, cell
):
    for constant, value in smaller.items():
        monkeypatch.setattr(module, constant, value)
    monkeypatch.setattr(panels, "MAX_PANELS", 1)
    report = ds.study.reproduce(name, tmp_path, quick=True, workers=1)
    assert report.summary.startswith("This is a sample")
    assert cell in report.html.read_text(encoding="utf-8")
    assert (tmp_path / "summary.md").read_text(encoding="utf-8") == report.summary
    assert f"What each part of {module.PLUS.label} adds" in report.summary

    # The plan of 0.1.0 had no mending.
    plan = paper_named(name).plan(True, None)
    released = [cell for cell in plan.cells if cell.method.name != module.PLUS.name]
    monkeypatch.setattr(Paper, "plan", lambda *_: dataclasses.replace(plan, cells=released))
    monkeypatch.setattr(panels, "figure", lambda *texts, **_: Figure(*texts[:3], b"<svg/>"))
    older = ds.study.reproduce(name, tmp_path, workers=1).html.read_text(encoding="utf-8")
    assert cell in older
    assert module.PLUS.label not in older
    with contextlib.closing(sqlite3.connect(tmp_path / "results.sqlite")) as db, db:
        db.execute("DELETE FROM runs WHERE cell = 1")
    with pytest.raises(ValueError, match="run the reproduction again"):
        ds.study.report(tmp_path)
