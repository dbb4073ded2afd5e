import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import driftswarm as ds

EXAMPLES = Path(__file__).parents[2] / "examples"


def study_of(name, **keys):
    problem = {"name": name, "bounds": [[-1, 1], [-1, 1]], "max_evals": 20} | keys
    return {"runs": 2, "problems": [problem], "methods": [{"name": "pso", "particles": 5}]}


@pytest.mark.parametrize("sign", [1, -1])
def test_a_time_varying_function_is_scored_by_the_definition(sign):
    calls = []

    def drifting(x, environment):
        calls.append((environment, abs(x[0] - environment / 10)))
        x += 100  # The search must not see this.
        return sign * (environment - calls[-1][1])

    problem = ds.problems.Function(
        drifting,
        [(0, 1)],
        maximize=sign > 0,
        best=lambda environment: sign * environment,
        change_every=30,
        environments=4,
    )
    result = ds.run(problem, ds.LADABPSO(particles=5), rng=0, informed=True)
    environments, gaps = np.transpose(calls)
    assert environments.tolist() == np.repeat(range(4), 30).tolist()
    errors = np.minimum.accumulate(gaps.reshape(4, 30), axis=1)
    assert result.offline_error == pytest.approx(errors.mean())
    assert result.best_error_before_change == pytest.approx(errors[:, -1].mean())
    assert result.informed


@pytest.mark.parametrize("error", [ZeroDivisionError("mine"), KeyboardInterrupt()])
def test_a_functions_exception_reaches_the_caller(error):
    def broken(x):
        raise error

    with pytest.raises(type(error)) as caught:
        ds.run(ds.problems.Function(broken, [(0, 1)]), "pso")
    assert caught.value is error


def test_the_example_study(run, read_rows, tmp_path):
    study = shutil.copytree(EXAMPLES, tmp_path / "examples") / "own_study.toml"
    study.write_text(study.read_text().replace("runs = 10", "runs = 2"))
    report = run(study)
    assert (report.finished, report.failures) == (32, [])
    rows = [row for row in read_rows(report.folder) if row["method"] == "own_method:HillClimber"]
    moving = [row for row in rows if "orbiting" in row["problem"]]
    assert {row["informed"] for row in moving} == {"True"}
    assert all(0 <= float(row["best_error_before_change"]) < 0.01 for row in moving)


def test_an_edit_to_the_module_or_its_imports_is_never_mixed_in(run, write, read_rows):
    def outcome():
        report = run(study_of("model:f"))
        return report.computed, {row["fun"] for row in read_rows(report.folder)}

    write("model.py", "def f(x):\n    from kit import level\n    return level.VALUE + 0")
    write("kit/level.py", "VALUE = 1")
    assert outcome() == (2, {"1.0"})
    write("unrelated.py", "")
    assert outcome() == (0, {"1.0"})
    write("kit/level.py", "VALUE = 2")
    assert outcome() == (2, {"2.0"})
    write("model.py", "def f(x):\n    from kit import level\n    return level.VALUE + 5")
    assert outcome() == (2, {"7.0"})
    write("model.py", "def f(x):\n    from kit import level\n    return level.VALUE + 0")
    assert outcome() == (0, {"2.0"})


def test_a_failed_run_is_reported_and_tried_again_while_the_rest_go_on(run, write):
    code = """
        import os, sys
        def f(x, how):
            if os.path.exists("broken"):
                return eval(how)
            return 1.0
    """
    write("flaky.py", code)
    marker = write("broken", "")
    study = study_of("flaky:f", how=["1", "1/0", "sys.exit(3)", "float('nan')", "'text'"])
    report = run(study)
    assert report.finished == 2
    assert "pso on f (how=1/0), run 0 and 1 more: ZeroDivisionError" in report.failures[0]
    assert len(report.failures) == 4
    assert "ZeroDivisionError" in report.html.read_text(encoding="utf-8")
    marker.unlink()
    report = run(study)
    assert (report.computed, report.finished, report.failures) == (8, 10, [])


def test_a_run_that_kills_its_worker_fails_alone(run, write):
    write("fatal.py", "import os\ndef f(x, dies):\n    return os._exit(1) if dies else 1.0")
    report = run(study_of("fatal:f", dies=[0, 0.0, False, 1]) | {"runs": 1}, workers=2)
    assert report.finished == 3
    assert [line.split(": ")[:2] for line in report.failures] == [
        ["pso on f (dies=1), run 0", "WorkerDiedError"]
    ]


def test_own_parameters_and_the_direction(run, write, read_rows):
    write("sums.py", "def f(x, weights=(), lift=0): return sum(weights) + lift")
    report = run(study_of("sums.py:f", weights=[1, 2], lift=[0, 10], maximize=True))
    assert [row["fun"] for row in read_rows(report.folder)] == ["3.0", "3.0", "13.0", "13.0"]
    write("walk.py", "def f(x): return x[0]")
    methods = [{"name": "pso", "particles": 5, "max_evals": [1, 200]}]
    summary = run(study_of("walk:f", maximize=True) | {"runs": 8, "methods": methods}).summary
    assert re.search(r"\| f \| [^*]+ \| \*\*", summary)


@pytest.mark.parametrize(
    ("name", "keys", "message"),
    [
        ("absent:f", {}, "cannot import 'absent'"),
        ("mine:fn", {}, "did you mean 'f'?"),
        ("unfinished:f", {}, "cannot import 'unfinished'"),
        ("__main__:f", {}, "a module that can be imported"),
        ("mine:f", {"bounds": [[1, 0]]}, "bounds[0] must run from low to high"),
        ("mine:f", {"bounds": [0, 1]}, "bounds[0] must be 2 numbers"),
        ("mine:f", {"bounds": []}, "bounds must hold"),
        ("mine:f", {"maximise": True}, "did you mean 'maximize'?"),
        ("mine:f", {"change_every": 10}, "cannot be called with (x, environment)"),
        ("mine:f", {"environments": 10}, "environments needs change_every"),
        ("mine:moving", {}, "cannot be called with (x)"),
    ],
)
def test_a_mistake_is_refused_before_any_run(run, write, tmp_path, name, keys, message):
    write("mine.py", "def f(x): return 0\ndef moving(x, t): return 0")
    write("unfinished.py", "def f(x:")
    with pytest.raises(ValueError, match=re.escape(message)):
        run(study_of(name, **keys))
    assert not (tmp_path / "out").exists()


NOISY = """
    import numpy as np
    rng = np.random.default_rng(0)
    def true(x, environment=0, level=0): return x @ x + level
    def f(x, environment=0, level=0): return true(x, environment, level) + rng.normal()
"""


@pytest.mark.parametrize("level", [0, 100])
def test_a_noisy_problem_that_moves_is_refused_or_scored_on_true_values(
    run, write, read_rows, level
):
    write("noisy.py", NOISY)
    keys = {"change_every": 10, "environments": 2, "level": level}
    with pytest.raises(ValueError, match=r"f gives one point two values.*true_value"):
        run(study_of("noisy:f", **keys))
    report = run(study_of("noisy:f", true_value="noisy:true", **keys))
    assert "Tracking error" in report.summary
    for row in read_rows(report.folder):
        assert level < float(row["offline_error"]) < level + 2
        assert level < float(row["tracking_error"]) < level + 2


def test_a_noisy_static_problem_is_not_scored_by_its_luckiest_reading(run, write, read_rows):
    def values(**keys):
        study = study_of("noisy:f", bounds=[[0, 1e-3]], max_evals=200, level=5, **keys)
        return [float(row["fun"]) for row in read_rows(run(study | {"runs": 16}).folder)]

    write("noisy.py", NOISY)
    assert np.mean(values()) == pytest.approx(5, abs=0.75)  # The least of 200 is near 2.3.
    assert values(true_value="noisy:true") == pytest.approx([5] * 16)


def test_noise_drift_x0_and_audits_are_keys_of_ones_own_problem(run, write, read_rows):
    write("ramp.py", "def f(x, t): return abs(x[0] - t / 2)")
    keys = {"change_every": 10, "environments": 2, "drift": True, "x0": [0.25, 0]}
    study = study_of("ramp:f", noise=[0, 0.5], audits=3, **keys)
    rows = read_rows(run(study).folder)
    assert [row["problem.noise"] for row in rows] == ["0", "0", "0.5", "0.5"]
    seed, method = int(rows[3]["problem_seed"]), int(rows[3]["method_seed"])
    problem = ds.problems.Function(
        lambda x, t: abs(x[0] - t / 2), [(-1, 1)] * 2, noise=0.5, rng=seed, **keys
    )
    again = ds.run(problem, ds.PSO(particles=5), rng=method, audits=3)
    assert float(rows[3]["tracking_error"]) == again.tracking_error
    assert run(study).computed == 0
    study["problems"][0]["audits"] = 4
    assert run(study).computed == 4


@pytest.mark.parametrize(
    "code",
    [
        "def f(x, noise, drift, x0, audits): return noise + drift + x0 + audits",
        "def f(x, Noise, DRIFT, x_0, audits): return Noise + DRIFT + x_0 + audits",
        "def f(x, **keys): return sum(keys.values())",
    ],
)
def test_a_function_that_takes_such_a_key_gets_it(run, write, read_rows, code):
    write("takes.py", code)
    study = study_of("takes:f", noise=1, drift=20, x0=[300, 400], audits=-5000) | {"runs": 1}
    rows = read_rows(run(study).folder)
    assert [(row["fun"], row["tracking_error"]) for row in rows] == [
        ("-4679.0", ""),
        ("-4579.0", ""),
    ]
