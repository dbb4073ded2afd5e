import html.parser
import re
import unicodedata
from xml.etree import ElementTree

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.pages import panels
from driftswarm.study import store
from driftswarm.study.reporting import figures
from driftswarm.study.results import Results

LABEL = r"=1+1 <script>é</script> $\oops{ 50% a_b | *x* #1 & [y]"


class Page(html.parser.HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.links = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


def test_a_whole_report_in_which_labels_stay_text(small, tmp_path, read_rows):
    small["title"] = small["problems"][1]["label"] = LABEL
    small["problems"][0]["peaks"] = [1, 5]
    small["methods"] = [{"name": "ladabpso", "particles": 10, "label": LABEL}, "pso"]
    (tmp_path / "figures").mkdir()
    ours = panels.figure("outdated", "", "", {"": None}, lambda *_: None, {}).svg
    (tmp_path / "figures/outdated.svg").write_bytes(ours)
    (tmp_path / "figures/my-copy.svg").write_bytes(ours)
    (tmp_path / "figures/mine.svg").write_text("<svg/>")
    report = ds.study.run(small, out=tmp_path, workers=1)
    page = Page(report.html)
    assert "script" not in page.tags
    assert LABEL in page.texts
    assert all(link.startswith(("#", "data:")) for link in page.links)
    drawn = {file.stem: ElementTree.parse(file) for file in (tmp_path / "figures").iterdir()}
    assert drawn.pop("mine").getroot().tag == "svg"
    assert drawn.pop("my-copy")
    assert drawn.keys() == {
        "error-over-time",
        "offline-error",
        "convergence",
        "box-plots",
        "against-problem-peaks",
        "action-probabilities-1",
    }
    assert sum(link.startswith("data:") for link in page.links) == len(drawn)
    assert read_rows(tmp_path)[0]["method_label"] == f"'{LABEL}"
    assert (
        r"=1+1 \textless{}script\textgreater{}é\textless{}/script\textgreater{} "
        r"\$\textbackslash{}oops\{ 50\% a\_b \textbar{} {*}x{*} \#1 \& {[}y{]}"
    ) in (tmp_path / "tables.tex").read_text(encoding="utf-8")
    assert (
        r"| =1+1 \<script\>é\</script\> \$\\oops{ 50% a_b \| \*x\* \#1 \& \[y\] |" in report.summary
    )


def test_tables_show_the_statistics_of_the_rows(run, small, read_rows):
    methods = [{"name": "pso", "particles": 10, "max_evals": [10, 600]}]
    report = run(small | {"runs": 8, "methods": methods})
    rows = [row for row in read_rows(report.folder) if row["problem"] == "sphere"]
    poor = np.array([float(row["fun"]) for row in rows[:8]])
    mean, half_width = re.search(r"\| sphere \| (\S+) ± (\S+) \| \*\*", report.summary).groups()
    assert float(mean) == pytest.approx(poor.mean(), rel=0.01)
    assert float(half_width) == pytest.approx(2.3646 * poor.std(ddof=1) / 8**0.5, rel=0.01)
    assert "| pso (max_evals=600) | **1.00** | 2 | 2 / 0 / 0 |" in report.summary


@pytest.mark.parametrize(
    ("informed", "methods", "said"),
    [
        (False, ["ladabpso"], "No method is told of changes."),
        (True, ["ladabpso"], "Methods are told of changes."),
        (True, ["ladabpso", "pso"], "Told of changes: ladabpso."),  # pso takes no notice.
    ],
)
def test_a_table_says_who_was_told_of_changes(run, small, informed, methods, said):
    summary = run(small | {"runs": 1, "informed": informed, "methods": methods}).summary
    # The ranking says it too, if they differ.
    assert summary.count(said) == summary.lower().count("told") == len(methods)


def test_error_over_time_draws_the_mean_error_of_each_interval(run, small, read_rows, monkeypatch):
    report = run(small | {"runs": 1, "problems": small["problems"][0], "methods": "ladabpso"})
    row = read_rows(report.folder)[0]
    problem = ds.problems.MovingPeaks(
        change_every=200, environments=3, rng=int(row["problem_seed"])
    )
    trace = ds.run(problem, "ladabpso", rng=int(row["method_seed"]), trace=True).trace
    axes = panels.matplotlib.figure.Figure().add_subplot()
    monkeypatch.setattr(panels, "figure", lambda *given: given[4](axes, given[3]["moving-peaks"]))
    with store.opened(report.folder) as kept:
        figures.error_over_time(Results(kept).grid())
    assert axes.lines[0].get_ydata() == pytest.approx(trace.reshape(-1, 25).mean(axis=1))


def test_each_method_with_automata_has_a_figure_of_few_enough_lines(run, small, monkeypatch):
    methods = [{"name": ["la-tuned", "pso", "dpsola"], "particles": 5}]
    report = run(small | {"runs": 1, "methods": methods})
    monkeypatch.setattr(panels, "figure", lambda name, title, *rest: (title, len(rest[-1])))
    with store.opened(report.folder) as kept:
        assert list(figures.action_probabilities(Results(kept).grid())) == [
            ("Action probabilities of la-tuned", 8),  # Of 40.
            ("Action probabilities of dpsola", 3),
        ]


def test_awkward_results_are_drawn(write, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    code = """
        def f(x, t, value):
            return float(value) if x[0] > -0.5 else float("nan")
    """
    write("awkward.py", code)
    text = """
        runs = 2
        methods = [{name = "pso", particles = [2, 3]}]
        [[problems]]
        name = "awkward:f"
        bounds = [[-1, 1]]
        change_every = 6
        environments = 2
        value = [0, -1e300, "fails"]
    """
    report = ds.study.run(write("study.toml", text), tmp_path / "out", workers=1)
    assert report.finished > 0
    assert "n/a" in Page(report.html).texts


def test_problems_with_noise_or_drift_are_ranked_by_tracking_error(run, small, read_rows):
    problem = small["problems"][0] | {"noise": [0, 1]}
    report = run(small | {"runs": 1, "problems": problem, "methods": "ladabpso"})
    plain, noisy = read_rows(report.folder)
    assert plain["tracking_error"] == ""
    shown = re.search(r"Tracking error.*noise=1\) \| (\S+)", report.summary, re.DOTALL)[1]
    assert float(shown) == pytest.approx(float(noisy["tracking_error"]), rel=0.01)


def test_any_characters_in_a_label_give_valid_files(small, tmp_path, read_rows):
    label = "a\0b\x1b\r\ud800\uffff Δλώ 群れ é"
    shown = r"a\x00b\x1b\r\ud800\uffff Δλώ 群れ é"
    methods = {"name": "pso", "particles": 5, "label": label}
    problems = small["problems"][1] | {"label": label}
    study = {"title": label, "runs": 1, "problems": problems, "methods": methods}
    report = ds.study.run(study, tmp_path, workers=1)
    for figure in ("convergence", "box-plots"):  # The font has no kanji, so they stay text.
        drawing = ElementTree.parse(tmp_path / f"figures/{figure}.svg").getroot()
        assert shown in "".join(drawing.itertext())
    assert shown in Page(report.html).texts
    assert read_rows(tmp_path)[0]["method_label"] == shown
    for name in ("report.html", "runs.csv", "summary.md", "tables.md", "tables.tex"):
        text = (tmp_path / name).read_bytes().decode().replace("\n", "")
        assert not any(unicodedata.category(character)[0] == "C" for character in text)
    assert (r"$\mathrm{\Delta}$$\lambda$$\acute{\omega}$ \codepoint{7FA4}\codepoint{308C} é") in (
        tmp_path / "tables.tex"
    ).read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("last_line", "labels", "said"),
    [
        ("max_evals = 100", ["ladabpso", "mqso (max_evals=100)"], "from 100 to 600 evaluations"),
        (
            "informed = true",
            ["ladabpso (informed=false)", "mqso (informed=true)"],
            "Told of changes: mqso (informed=true).",
        ),
    ],
)
def test_a_setting_that_binds_to_the_last_method_shows_in_every_table(
    run, write, last_line, labels, said
):
    text = f"""
        runs = 1
        problems = [{{name = "moving-peaks", change_every = 200, environments = 3}}]
        [[methods]]
        name = "ladabpso"
        [[methods]]
        name = "mqso"
        {last_line}
    """
    summary = run(write("study.toml", text)).summary
    assert [summary.count(f"| {label} |") for label in labels] == [2, 2]
    assert summary.count(said) == 2
