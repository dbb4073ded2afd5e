"""The examples and the code in the docs run, and the docs' links lead somewhere."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from driftswarm.study.file import read
from driftswarm.study.papers import demo, dpsola

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
}
FENCED = re.compile(r"^```(.*?)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page, kind):
    """Code that cannot run alone is marked `python excerpt`."""
    return [code for marked, code in FENCED.findall(PAGES[page]) if marked == kind]


@pytest.fixture
def output_of(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")

    def output_of(script):
        monkeypatch.setattr(sys, "argv", [str(script)])
        runpy.run_path(str(script), run_name="__main__")
        return capsys.readouterr().out

    return output_of


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("constrained_design.py", "cost 6059.714, volume 750.000"),
        ("robertson.py", "5 of 5 fits are within 5%"),
    ],
)
def test_example(output_of, script, expected):
    assert expected in output_of(ROOT / "examples" / script)


def test_the_tracker_loses_under_half_as_much_solar_energy_as_hill_climbing(output_of, tmp_path):
    pytest.importorskip("pvlib")
    output = output_of(ROOT / "examples" / "solar_tracking.py")
    tracker, climber, _ = (100 - float(share) for share in re.findall(r"([\d.]+)%", output))
    assert tracker < climber / 2
    assert (tmp_path / "solar_tracking.png").stat().st_size > 0


def test_the_demo_shows_printed_figures_and_can_run_again(output_of, tmp_path, monkeypatch):
    monkeypatch.setattr(demo.Demo, "runs", 1)
    monkeypatch.setattr(dpsola, "EVALUATIONS", 450)
    output = output_of(ROOT / "examples" / "demo.py")
    rows = [row.split() for row in re.findall(r"^ +(?:As|Our) .*?  (.*)", output, re.MULTILINE)]
    assert rows[0] == ["ladabpso", "6.19", "1.86"]
    assert rows[4] == ["dpsola", "0.372", "2.22e-14"]
    assert [row[0] for row in rows[1:4]] == ["ladabpso", "ladabpso-plus", "tracker"]
    assert [row[0] for row in rows[5:]] == ["dpsola", "dpsola-plus", "adaptive"]
    report = (tmp_path / "demo" / "report.html").resolve()
    assert report.as_uri() in output
    assert "As printed" in report.read_text(encoding="utf-8")
    assert output_of(ROOT / "examples" / "demo.py") == output


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_a_pages_code_runs_from_top_to_bottom(output_of, page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    output = output_of(tmp_path / "page.py")
    assert output
    for shown in blocks(page, "text"):
        assert shown in output


def test_the_first_study_file_is_valid(tmp_path):
    (tmp_path / "peaks.toml").write_text(*blocks("docs/studies.md", "toml"))
    assert len(read(tmp_path / "peaks.toml").cells) == 4 * 3


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCED.sub("", PAGES[page]), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_and_named_scripts_lead_somewhere():
    broken = []
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
            target = ((ROOT / page).parent / file if file else ROOT / page).resolve()
            name = target.relative_to(ROOT.resolve()).as_posix()
            if not target.exists() or (anchor and anchor not in anchors(name)):
                broken.append((page, file, anchor))
        scripts = re.findall(r"\b(?:benchmarks|examples)/\w+\.\w+", text)
        broken += [(page, script) for script in scripts if not (ROOT / script).exists()]
    assert broken == []
