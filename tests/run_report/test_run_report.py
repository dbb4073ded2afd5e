"""The page of one run, and its short form for notebooks."""

import base64
import html.parser
import json
import math
import re
import shutil
import subprocess
import sys
import xml.dom.minidom
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import driftswarm as ds
from driftswarm.cli.control_loop import ControlLoop
from driftswarm.cli.report import report
from driftswarm.run_report import from_checkpoint, from_log, search_figures

RELEASED = Path(__file__).parents[1] / "checkpoints" / "data" / "0.1.0"
HOSTILE = "<script>$x^{$</script>"
SPACE = {
    "rate": ds.Real(1e-4, 1, log=True),
    HOSTILE: ds.Choice(["=a", "007", len]),
    "n": ds.Integer(1, 4, when={HOSTILE: ["=a"]}),
}


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.words, self.figures = set(), [], {}
        self.feed(source)
        self.text = " ".join(" ".join(self.words).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "img":
            svg = base64.b64decode(
                dict(attributes)["src"].removeprefix("data:image/svg+xml;base64,")
            )
            xml.dom.minidom.parseString(svg)
            self.figures[dict(attributes)["alt"]] = svg.decode()

    def handle_data(self, data):
        self.words.append(data)


def page_of(name, **options):
    report(Path(name), **options)
    return Page(Path(name).with_suffix(".html").read_text("utf-8"))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def moody(p):
    if p["rate"] > 0.1:
        raise ValueError(f"{HOSTILE} at {p['rate']}")
    return ds.Outcome(-math.log(p["rate"]), [1e-3 - p["rate"]], note=HOSTILE)


def search(optimize=ds.maximize, fun=moody, max_evals=60, **options):
    method = ds.PSO(particles=20)
    return optimize(
        fun, SPACE, method=method, max_evals=max_evals, on_error="skip", rng=0, **options
    )


@pytest.mark.parametrize("name", ["run.csv", "run.ckpt"])
def test_a_page_tells_what_the_result_does(name):
    with ThreadPoolExecutor(3) as workers:
        for budget in (20, 60):
            result = search(max_evals=budget, log="run.csv", checkpoint="run.ckpt", workers=workers)
    page, trials = page_of(name), pd.DataFrame(result.trials)
    assert trials["fun"].max() > result.fun  # The highest value is infeasible.
    assert (
        f"60 trials by pso, maximising; {result.n_failed} failed. The best value is "
        f"{result.fun:.10g}, from trial {result.history['nfev'][-1]}."
    ) in page.text
    assert f"rate {result.x['rate']!r}" in page.text
    failed = trials[trials["error"] != ""]
    first, last = failed["nfev"].iloc[[0, -1]]
    assert f"{result.n_failed} {first} {last} {failed['error'].iloc[0]}" in page.text
    assert re.search(r"3 workers, busy \d+% of the time since the run was last resumed", page.text)
    assert "going on" not in page.text
    assert "script" not in page.tags
    assert f"Absent from {trials['n'].isna().sum()} of 60" in page.figures["Value against n"]
    assert "10^{-3}" in page.figures["Value against rate"]
    assert all(
        f"<!-- {label} -->" in page.figures[f"Value against {HOSTILE}"] for label in ("=a", "007")
    )


def test_a_run_that_goes_on_is_read_and_left_alone():
    values, seen = [], []

    def files():
        return {path: path.read_bytes() for path in Path().iterdir() if path.suffix != ".lock"}

    def watched(p):
        if len(values) == 30:
            before = files()
            seen.extend([from_log.read(Path("run.csv")), from_checkpoint.read(Path("run.ckpt"))])
            seen.append(files() == before and Path("run.ckpt.journal") in before)
        values.append(p["rate"])
        return p["rate"]

    assert search(ds.minimize, watched, log="run.csv", checkpoint="run.ckpt").n_failed == 0
    *runs, is_untouched = seen
    assert [(run.fun.tolist(), run.maximize) for run in runs] == [(values[:30], False)] * 2
    assert not runs[0].calls[-1]["ended"]
    assert is_untouched


def test_a_log_that_does_not_tell_its_direction_shows_both_ends():
    shutil.copy(RELEASED / "named.csv", ".")
    text = page_of("named.csv").text
    assert "lowest value is -9308.616242, from trial 12. The highest value is -0.0187601" in text
    assert "does not tell whether" in text
    assert "does not tell how busy" in text
    text = page_of("named.csv", maximize=True).text
    assert "The best value is -0.01876010869, from trial 8" in text
    assert "does not tell whether" not in text


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("killed", "37 trials by pso, minimising. The best value is 2.174086818, from trial 37."),
        (
            "named",
            "maximising. The best value is -0.01876010869, from trial 8. The file holds 1 of",
        ),
        ("infeasible", "0 trials"),
        ("tracker-optimizer", "does not tell the tracker's status"),
    ],
)
def test_released_checkpoints_report_what_they_have(name, said):
    shutil.copytree(RELEASED, ".", dirs_exist_ok=True)
    assert said in page_of(f"{name}.ckpt").text


def test_runs_in_one_log_are_kept_apart():
    first = search(ds.minimize, max_evals=20, log="run.csv")
    search(ds.maximize, max_evals=30, log="run.csv")
    last, earlier = from_log.read(Path("run.csv")), from_log.read(Path("run.csv"), 1)
    assert (last.count, last.maximize, earlier.count, earlier.maximize) == (30, True, 20, None)
    np.testing.assert_array_equal(earlier.fun, first.trials["fun"])
    assert "holds 2 runs" in last.remarks[0]
    with pytest.raises(ValueError, match=r"run\.csv maximised"):
        report(Path("run.csv"), maximize=False)


def test_the_direction_of_a_log_that_was_replaced_is_not_believed():
    search(max_evals=30, log="run.csv")
    shutil.copy(RELEASED / "named.csv", "run.csv")
    assert from_log.read(Path("run.csv")).maximize is None


def test_files_that_are_not_ours_stay():
    for name in ("run.html", "run.csv.meta"):
        Path(name).write_text("mine")
    search(max_evals=5, log="run.csv")
    with pytest.raises(FileExistsError, match="--out"):
        report(Path("run.csv"))
    assert {Path(name).read_text() for name in ("run.html", "run.csv.meta")} == {"mine"}


@pytest.mark.parametrize(
    "rows",
    ["", "1,1,nan,\n", "1,,0,\n2,,0,\n", "1,1e308,1.7e308,\n2,-1e308,-1.7e308,\n3,inf,5e-324,\n"],
)
def test_awkward_values_are_drawn(rows):
    Path("run.csv").write_text(f"nfev,x,fun,error\n{rows}")
    assert f"{rows.count(chr(10))} trial" in page_of("run.csv").text


def test_a_large_run_is_sampled_but_keeps_its_best_and_its_telling_variables(monkeypatch):
    monkeypatch.setattr(search_figures, "MOST_PANELS", 2)
    table = pd.DataFrame(np.random.default_rng(0).random((20_000, 5)), columns=[*"abcde"])
    table["fun"] = (table["b"] - 0.5) ** 2 + table["e"] / 4
    table.to_csv("run.csv", index=False)
    page = page_of("run.csv", maximize=False)
    assert f"from trial {table['fun'].argmin() + 1:,}." in page.text
    assert list(page.figures)[1:] == ["Value against b", "Value against e"]
    assert Path("run.html").stat().st_size < 1e6


def test_a_trackers_page_shows_its_status_through_restarts():
    bounds, method, state = {"volts": (0, 10)}, ds.Tracker(online=True), Path("plant.ckpt")
    noise, written = np.random.default_rng(0), []

    def readings():
        for _ in range(25):
            yield b"%f" % (9 - (written[-1]["x"]["volts"] - 5) ** 2 + noise.normal(0, 0.01))

    for _ in range(2):
        optimizer = ds.Optimizer(bounds, method, maximize=True, x0={"volts": 4}, rng=0)
        loop = ControlLoop(optimizer, 0, state, print)
        loop.resume(bounds, method, True)
        for line in loop.settings(readings()):
            written.append(json.loads(line))
    states = [line["status"]["state"] for line in written]
    statuses = from_checkpoint.read(state).statuses
    assert statuses.nfev.tolist() == list(range(1, 51))
    np.testing.assert_allclose(statuses.fun, 9 - (statuses.variables["volts"] - 5) ** 2, atol=0.05)
    assert list(statuses.trials) == list(dict.fromkeys(states)) == ["starting", "tracking"]
    page = page_of(state)
    assert 'status is "tracking"' in page.text
    assert "<!-- volts -->" in page.figures["Readings, status and settings"]


def test_a_result_shows_itself_in_a_notebook_without_reading_its_trials():
    result = search()
    page = Page(result._repr_html_())
    assert f"{result.n_failed} failed. The best value is {result.fun:.10g}" in page.text
    assert f"the first failure was ValueError: {HOSTILE}" in page.text
    assert (list(page.figures), {"script", "style"} & page.tags) == (["Progress"], set())
    assert "trials" not in vars(result)
    assert "No success" in search(fun=lambda p: math.nan, max_evals=3)._repr_html_()


def test_nothing_heavy_is_imported_until_a_result_is_shown():
    code = (
        "import sys, driftswarm.optimize; sys.exit(bool({'matplotlib', 'jinja2'} & {*sys.modules}))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
