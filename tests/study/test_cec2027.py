"""The competition's protocol and its table."""

import statistics
from pathlib import Path

import pytest

import driftswarm as ds
from driftswarm.study.papers import cec2027

INSTANCES = [f"{suite}{number}" for suite in "FP" for number in range(1, 13)]


def test_the_protocol():
    cells = cec2027.Competition().plan(False, None, ["MQSO", "tracker"]).cells
    assert [cell.method.label for cell in cells[:4]] == ["mqso", *cec2027.METHODS]
    assert [cell.problem.label for cell in cells[::4]] == INSTANCES
    assert {(c.runs, c.informed, c.max_evals / c.period) for c in cells} == {(31, True, 100)}
    assert [cells[-1].seeds(run)[0] for run in range(31)] == list(range(1, 32))


def test_the_table_is_that_of_runs_on_the_numbered_landscapes(run, write, tmp_path, monkeypatch):
    monkeypatch.setattr(cec2027, "METHODS", ())
    monkeypatch.setattr(cec2027, "SUITES", {"dynportal": ("DynPORTAL", ["P8"])})
    monkeypatch.setattr(cec2027, "QUICK_ENVIRONMENTS", 2)
    source = Path(__file__).parents[2] / "examples/own_method.py"
    write("entry.py", source.read_text(encoding="utf-8"))
    methods = ["entry:HillClimber"]
    report = ds.study.reproduce("cec2027", tmp_path / "out", quick=True, methods=methods, workers=1)
    from entry import HillClimber

    errors = []
    for number, line in enumerate(report.csv.read_text().splitlines()[1:], 1):
        problem = ds.problems.DynPortal.instance("P8", environments=2, rng=number)
        result = ds.run(problem, HillClimber, rng=int(line.split(",")[-1]), informed=True)
        errors.append(result.offline_error)
    expected = [min, max, statistics.mean, statistics.median, statistics.stdev]
    for name, statistic in zip(cec2027.STATISTICS, expected, strict=True):
        assert f"| entry:HillClimber | {name} | {statistic(errors):#.4g} |" in report.summary
    assert "This is not the protocol" in report.summary
    assert "must run on the organisers' platform" in report.summary


@pytest.mark.parametrize(
    ("paper", "method", "message"),
    [
        ("dpsola", "pso", "only cec2027"),
        ("cec2027", "mqs0", "did you mean 'mqso'"),
        ("cec2027", "absent:Method", "cannot import 'absent'"),
    ],
)
def test_a_wrong_method_is_refused_before_any_run(tmp_path, paper, method, message):
    with pytest.raises(ValueError, match=message):
        ds.study.reproduce(paper, tmp_path / "out", methods=[method])
    assert not (tmp_path / "out").exists()
