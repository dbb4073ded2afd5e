import codecs
import re

import numpy as np
import pytest

from driftswarm.study.file import read

TEXT = """\
title = "Étude"
runs = 4

[[problems]]
name = "moving-peaks"
peaks = [10, 50]
change_every = 500
box = [0, 50]

[[problems]]
name = "gmpb"
instance = ["F2", "F8"]

[[methods]]
name = "ladabpso"
particles = [10, 20]
"""
SPHERE, PSO = {"name": "sphere", "dim": 2}, {"name": "pso"}


def labels(plan, side):
    return list(dict.fromkeys(getattr(cell, side).label for cell in plan.cells))


def test_lists_are_axes_unless_the_parameter_is_a_list(write):
    plan = read(write("study.toml", TEXT))
    assert labels(plan, "problem") == [
        "moving-peaks (peaks=10)",
        "moving-peaks (peaks=50)",
        "gmpb (instance=F2)",
        "gmpb (instance=F8)",
    ]
    assert labels(plan, "method") == ["ladabpso (particles=10)", "ladabpso (particles=20)"]
    assert plan.cells[0].problem.settings["box"] == [0, 50]
    assert [cell.period for cell in plan.cells[::2]] == [500, 500, 5000, 500]


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("ladabpso", " LADABPSO").replace("moving-peaks", "Moving Peaks").encode(),
        TEXT.replace("change_every = 500", "Change-Every = 5e2").replace("name", "Name").encode(),
        TEXT.replace("[[methods]]", "[methods]").encode(),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_plan(write, tmp_path, saved):
    (tmp_path / "saved.toml").write_bytes(saved)
    assert read(tmp_path / "saved.toml") == read(write("clean.toml", TEXT))


def test_a_syntax_error_shows_the_line(write):
    with pytest.raises(ValueError, match=re.escape(r"line 2, column 7): 'runs =\xa04'")):
        read(write("study.toml", TEXT.replace("runs = 4", "runs =\xa04")))


def test_another_encoding_is_refused_with_the_cure(tmp_path):
    (tmp_path / "study.toml").write_bytes(TEXT.encode("cp1252"))
    with pytest.raises(ValueError, match=r"study\.toml: .*saved as UTF-8"):
        read(tmp_path / "study.toml")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rnus": 3}, "unknown key 'rnus'; did you mean 'runs'?"),
        (
            {"methods": [PSO, PSO | {"particels": 5}]},
            "[[methods]] number 2: unknown key 'particels'",
        ),
        ({"methods": ["ladapso"]}, "did you mean 'ladabpso'?"),
        ({"methods": [{"nmae": "pso"}]}, "no name; its keys are nmae"),
        ({"methods": []}, "no methods"),
        ({"methods": [PSO, PSO]}, "pso is listed twice"),
        ({"methods": [PSO | {"seed": 3}]}, "seed belongs at the top"),
        ({"methods": [{"name": len}]}, "module:name"),
        ({"problems": [SPHERE | {"dim": []}]}, "dim is an empty list"),
        ({"problems": [SPHERE | {"dim": [2, 0]}]}, "dim must be at least 1"),
        ({"problems": [SPHERE | {"DIM": 3}]}, "dim is given twice"),
        ({"informed": "yes"}, "informed must be true or false"),
        ({"indicator": "ofline_error"}, "did you mean 'offline_error'?"),
        ({"indicator": "worst_trial_error"}, "it needs a plant"),
        ({"methods": [PSO | {"indicator": "fun"}]}, "indicator belongs at the top"),
        ({"problems": [SPHERE | {"audits": 0}]}, "audits must be at least 1"),
        ({"runs": 0}, "runs must be at least 1"),
        ({"runs": 10**6, "methods": ["pso", "dpsola", "dglcpso"]}, "runs = 1,000,000 in 3 cells"),
        (
            {
                "methods": [
                    PSO | {key: range(1, 2000) for key in ("particles", "social", "inertia")}
                ]
            },
            "particles has 1,999 values",
        ),
    ],
)
def test_a_mistake_is_refused_by_name(changes, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        read({"problems": [SPHERE], "methods": [PSO]} | changes)


def test_labels_show_what_differs():
    methods = [PSO, PSO | {"inertia": 0.7}, {"name": "dpsola", "label": "Mine", "particles": 9}]
    plan = read({"problems": [SPHERE | {"dim": np.arange(2, 4)}], "methods": methods})
    assert labels(plan, "method") == ["pso", "pso (inertia=0.7)", "Mine"]
    assert labels(plan, "problem") == ["sphere (dim=2)", "sphere (dim=3)"]


def test_budgets_are_equal_for_all_methods_and_spare_moving_problems():
    study = {"problems": [SPHERE, "moving-peaks"], "methods": ["pso", "ladabpso"]}
    assert [cell.max_evals for cell in read(study).cells] == [20_000] * 2 + [500_000] * 2
    study["max_evals"] = 100
    assert [cell.max_evals for cell in read(study).cells] == [100] * 2 + [500_000] * 2
    assert read(study | {"problems": ["moving-peaks"]}).cells[0].max_evals == 100


def test_informed_can_be_an_axis():
    plan = read({"informed": [False, True], "problems": ["gmpb"], "methods": ["ladabpso"]})
    assert [(cell.method.label, cell.informed) for cell in plan.cells] == [
        ("ladabpso (informed=false)", False),
        ("ladabpso (informed=true)", True),
    ]


def test_none_unsets_a_parameter():
    plan = read({"problems": {"name": "moving-peaks", "initial_height": "none"}, "methods": PSO})
    assert plan.cells[0].problem.settings["initial_height"] is None


def test_a_problem_that_alone_informs_says_so_and_cannot_belie_a_methods_label():
    study = {"problems": ["gmpb", {"name": "moving-peaks", "informed": True}], "methods": "mqso"}
    assert labels(read(study), "problem") == ["gmpb", "moving-peaks (informed=true)"]
    with pytest.raises(ValueError, match="informed differs between methods"):
        read(study | {"informed": [False, True]})
