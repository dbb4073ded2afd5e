"""The examples run, and so does the code in the docs. The study tests run `own_study.toml`."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from driftswarm.study.papers import demo, dpsola

ROOT = Path(__file__).parents[1]
EXPECTED = {
    "constrained_design.py": "cost 6059.714, volume 750.000",
    "robertson.py": "5 of 5 fits are within 5%",
}


def output_of(script, folder):
    ran = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


@pytest.mark.parametrize("script", EXPECTED)
def test_example(script, tmp_path):
    assert EXPECTED[script] in output_of(ROOT / "examples" / script, tmp_path)


def test_the_tracker_loses_under_half_as_much_solar_energy_as_hill_climbing(tmp_path):
    output = output_of(ROOT / "examples" / "solar_tracking.py", tmp_path)
    tracker, climber, _ = (100 - float(share) for share in re.findall(r"([\d.]+)%", output))
    assert tracker < climber / 2
    assert (tmp_path / "solar_tracking.png").stat().st_size > 0


def test_the_demo_shows_printed_figures_and_can_run_again(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(demo.Demo, "runs", 1)
    monkeypatch.setattr(dpsola, "EVALUATIONS", 450)
    monkeypatch.setattr(sys, "argv", ["demo.py", str(tmp_path)])
    outputs = []
    for _ in range(2):
        runpy.run_path(str(ROOT / "examples" / "demo.py"))
        outputs.append(capsys.readouterr().out)
    assert outputs[0] == outputs[1]
    rows = re.findall(r"^ (?:As|Our) .*?  +(\S.*?) *$", outputs[0], re.MULTILINE)
    methods = [row.split()[0] for row in rows]
    assert rows[0].split() == ["ladabpso", "6.19", "1.86"]
    assert rows[4].split() == ["dpsola", "0.372", "2.22e-14"]
    assert methods[1:4] == ["ladabpso", "ladabpso-plus", "tracker"]
    assert methods[5:] == ["dpsola", "dpsola-plus", "adaptive"]
    assert (tmp_path / "report.html").as_uri() in outputs[0]
    assert "As printed" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page",
    ["README.md", "docs/fitting.md", "docs/optimising.md", "docs/plants.md", "docs/tracking.md"],
)
def test_a_pages_code_runs_from_top_to_bottom(page, tmp_path):
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    script = tmp_path / "page.py"
    script.write_text("\n".join(blocks), encoding="utf-8")
    output = output_of(script, tmp_path)
    for shown in re.findall(r"^```text\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        assert shown in output
