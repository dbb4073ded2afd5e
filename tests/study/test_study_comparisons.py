"""The choice of indicator, the tests between all pairs, and the file for IOHanalyzer."""

import csv
import json
import re
import zipfile
from xml.etree import ElementTree

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.study import statistics
from driftswarm.study.reporting import pairs

# Each plays `steps` in turn and names `best`, on a problem whose error is x.
SCRIPTED = """
    import itertools
    def f(x, environment=0, lift=0): return float("nan") if x[0] == 9 else x[0]
    class Script:
        def __init__(self, bounds, maximize, rng, steps=(), best=0):
            self.steps, self.best = itertools.cycle(steps), [best]
        def ask(self): return [[next(self.steps)]]
        def tell(self, points, values): pass
"""
LABEL = "=a/../<b>$x$ 群"


def scripted(write, scripts, **keys):
    write("scripted.py", SCRIPTED)
    methods = [
        {"name": "scripted:Script", "label": label, "steps": steps, "best": best}
        for label, (steps, best) in scripts.items()
    ]
    problem = {"name": "scripted:f", "bounds": [[0, 9]], "change_every": 2, "environments": 2}
    return {"runs": 8, "problems": [problem], "methods": methods} | keys


def ranking(report):
    return re.findall(r"\n\| (\w+) \| \**\d\.\d\d\** \|", report.summary.split("**Ranking")[1])


def test_the_indicator_decides_the_ranks_and_tests_wherever_it_is_chosen(run, write, tmp_path):
    study = scripted(write, {"quick": ([2, 8], 5), "late": ([6, 1], 7), "steady": ([3, 3], 0)})
    assert ranking(run(study)) == ["quick", "steady", "late"]
    report = run(study | {"indicator": "Best error before change"})
    assert (report.computed, ranking(report)) == (0, ["late", "quick", "steady"])
    assert "| late | **1.00** | 1 | 1 / 0 / 0 |" in report.summary
    other = ds.study.report(report.folder, indicator="mean_trial_error")
    assert ranking(other) == ["steady", "late", "quick"]
    assert ds.study.report(report.folder).summary == report.summary
    with pytest.raises(ValueError, match="tracking_error: it needs audits"):
        ds.study.report(report.folder, indicator="tracking_error")
    audited = ds.study.run(study, report.folder, indicator="tracking_error", workers=1)
    assert ranking(audited) == ["steady", "quick", "late"]


def test_a_failed_evaluation_does_not_drop_its_run_from_the_tests(run, write):
    study = scripted(write, {"sound": ([2, 8], 0), "failing": ([1, 9], 0)})
    report = run(study | {"indicator": "mean_trial_error"})
    assert "| failing | 2.00 | 0 | 0 / 0 / 1 |" in report.summary


def test_a_problem_without_the_indicator_keeps_its_score(run, small):
    summary = run(small | {"indicator": "best value"}).summary
    assert "by best value, but by the usual score on 1 problem without it" in summary
    assert "**Offline error.**" in summary


def test_lucky_readings_are_never_the_indicator(run, write):
    write("lucky.py", "import random\ndef f(x): return random.random()")
    problem = {"name": "lucky:f", "bounds": [[0, 1]], "max_evals": 5}
    study = {"runs": 1, "problems": problem, "methods": "pso"}
    with pytest.raises(ValueError, match="true_value"):
        run(study | {"indicator": "offline_error"})
    with pytest.raises(ValueError, match="true_value"):
        ds.study.report(run(study).folder, indicator="offline_error")


@pytest.mark.parametrize(("lifts", "over"), [([0], "8 runs"), ([0, 1, 2], "3 problems")])
def test_all_pairs(run, write, lifts, over):
    study = scripted(write, {"a": ([1], 0), "b": ([1], 0), LABEL: ([2], 0)})
    study["problems"][0]["lift"] = lifts
    folder, count = run(study).folder, len(lifts)
    tables = (folder / "tables.md").read_text(encoding="utf-8")
    assert f"| a |  | 0 / {count} / 0 | **{count} / 0 / 0** |" in tables
    assert f"against the column's, over {over}." in tables
    with (folder / "pairs.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.reader(file))[1:]
    assert len(rows) == 6 * count
    assert [row[1:] for row in (rows[0], rows[1], rows[4])] == [
        ["a", "b", "offline_error", "1.0", "tie"],
        ["a", f"'{LABEL}", "offline_error", str(3 * 2 / 2**8), "better"],
        [f"'{LABEL}", "a", "offline_error", str(3 * 2 / 2**8), "worse"],
    ]
    drawing = ElementTree.parse(folder / "figures/critical-difference.svg").getroot()
    assert {LABEL, "1.50", "3.00"} <= set(drawing.itertext())


def test_the_figure_hangs_each_method_from_its_rank(monkeypatch):
    axes = pairs.panels.matplotlib.figure.Figure().add_subplot()
    monkeypatch.setattr(pairs.panels, "figure", lambda *given: given[4](axes, None))
    test = statistics.Nemenyi(np.tile([30.0, 10, 40, 20], (4, 1)))
    pairs.critical_difference(test, list("cadb"), "")
    elbows = {tuple(line.get_xydata()[-1]): line.get_xdata()[0] for line in axes.lines}
    hung = {text.get_text(): elbows[text.xy] for text in axes.texts if text.get_text().isalpha()}
    assert hung == {"a": 1, "b": 2, "c": 3, "d": 4}
    bars = [line.get_xdata() for line in axes.lines if line.get_linewidth() > 2]
    np.testing.assert_allclose(bars, [[1, 3], [2, 4]], atol=0.02)


def ioh_files(folder):
    with zipfile.ZipFile(folder / "iohanalyzer.zip") as archive:
        assert all(re.fullmatch(r"[\w/-]+(\.json|\.dat)?", name) for name in archive.namelist())
        for name in (name for name in archive.namelist() if name.endswith(".json")):
            description = json.loads(archive.read(name), parse_constant=pytest.fail)
            (scenario,) = description["scenarios"]
            text = archive.read(f"{name.rpartition('/')[0]}/{scenario['path']}").decode()
            _, *runs = text.split("evaluations raw_y error\n")
            yield description, scenario, [np.loadtxt(each.splitlines()) for each in runs]


def test_iohanalyzers_file_holds_a_static_runs_best_error_so_far(run, read_rows):
    problems = {"name": "sphere", "dim": [2, 3], "max_evals": 3000}
    folder = run(
        {"runs": 2, "problems": problems, "methods": {"name": "pso", "label": LABEL}}
    ).folder
    _, (description, scenario, runs) = ioh_files(folder)
    assert (description["function_id"], description["function_name"]) == (1, "sphere")
    assert (description["algorithm"]["name"], scenario["dimension"]) == (LABEL, 3)
    seed = int(read_rows(folder)[3]["method_seed"])
    again = ds.run(ds.problems.Sphere(3), "pso", rng=seed, max_evals=3000, trace=True)
    times = runs[1][:, 0].astype(int)
    assert {1, 10, 100, 3000} <= set(times)
    np.testing.assert_allclose(runs[1][:, 1], again.trace[times - 1], rtol=1e-11)
    assert scenario["runs"][1]["best"]["y"] == again.fun


def test_a_running_minimum_of_iohanalyzers_file_ends_at_the_offline_error(run, write):
    study = scripted(write, {"rising": ([3, 1, 7, 7], 0), "failing": ([9, 1], 0)}, runs=1)
    (_, _, [rising]), (_, _, [failing]) = ioh_files(run(study).folder)
    np.testing.assert_allclose(rising.T, [[1, 2, 3, 4], [4.5] * 4, [3, 2, 11 / 3, 4.5]])
    assert failing[-1, 1] > 1e308
