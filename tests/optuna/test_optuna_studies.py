import math
import pickle
import subprocess
import sys
from collections import Counter

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution

from driftswarm.optuna import Sampler

optuna.logging.set_verbosity(optuna.logging.ERROR)
CENTRE = np.array([1.3, -2.1, 3.2])


def bowl(trial, low=-5, high=5):
    x = [trial.suggest_float(f"x{k}", low, high) for k in range(3)]
    return float(np.sum((x - CENTRE) ** 2))


def studied(objective, trials, seed=0, catch=(), **options):
    study = optuna.create_study(sampler=Sampler(seed), **options)
    study.optimize(objective, trials, catch=catch)
    return study


def params_of(study):
    return [trial.params for trial in study.trials]


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_it_solves_a_bowl_in_either_direction(direction, sign):
    study = studied(lambda trial: sign * bowl(trial), 40, direction=direction)
    assert abs(study.best_value) < 1e-8


def test_a_seed_repeats_a_study_and_a_used_sampler_starts_another_afresh():
    first = studied(bowl, 30, study_name="same")
    second = optuna.create_study(sampler=first.sampler, study_name="same")
    second.optimize(bowl, 30)
    assert params_of(first) == params_of(second) != params_of(studied(bowl, 30, seed=1))


def test_a_pickled_study_goes_on_exactly_with_a_trial_still_running():
    study = studied(bowl, 10)
    value = bowl(study.ask())
    copy = pickle.loads(pickle.dumps(study))
    for each in (study, copy):
        each.tell(10, value)
        each.optimize(bowl, 20)
    assert params_of(copy) == params_of(study)


def test_it_finds_the_best_of_every_kind_of_parameter():
    def objective(trial):
        assert trial.suggest_float("single", 2, 2) == 2
        return (
            math.log10(trial.suggest_float("fun", 1e-9, 1, log=True) / 1e-7) ** 2
            + abs(trial.suggest_float("violation", 0, 1, step=0.05) - 0.35)
            + abs(trial.suggest_int("nfev", -9, 9, step=3) - 6)
            + abs(math.log(trial.suggest_int("width", 1, 64, log=True) / 3))
            + abs(math.log(trial.suggest_categorical("batch", [64, 8, 32, 16]) / 16))
        )

    best = studied(objective, 400).best_params
    assert best.pop("fun") == pytest.approx(1e-7, rel=0.2)
    assert best == {"single": 2, "violation": 0.35, "nfev": 6, "width": 3, "batch": 16}


@pytest.mark.parametrize("wanted", range(7))
def test_choices_of_any_type_are_told_apart(wanted):
    choices = [None, True, 2, 2.5, math.nan, "", "nan"]

    def objective(trial):
        is_wrong = trial.suggest_categorical("choice", choices) is not choices[wanted]
        return is_wrong + trial.suggest_float("x", 0, 1)

    counts = Counter(repr(params["choice"]) for params in params_of(studied(objective, 60)))
    assert len(counts) == len(choices)
    assert counts.most_common(1)[0][0] == repr(choices[wanted])


def test_ranges_past_our_own_limits_are_searched_too():
    def objective(trial):
        seed = trial.suggest_int("seed", 0, 2**63 - 1)
        wide = trial.suggest_float("wide", -1e308, 1e308)
        return (seed / 2**63 - 0.2) ** 2 + (wide / 1e308 - 0.6) ** 2

    assert studied(objective, 40).best_value < 1e-8


def test_a_small_space_can_be_run_past_its_end():
    study = studied(lambda trial: trial.suggest_int("n", 0, 3), 20)
    assert {params["n"] for params in params_of(study)[:6]} == {0, 1, 2, 3}


def test_nested_conditions_are_learnt():
    def objective(trial):
        if trial.suggest_categorical("model", ["tree", "net", "line"]) != "net":
            return 1 + trial.suggest_float("penalty", 0, 1)
        widths = [trial.suggest_float(f"w{k}", 0, 1) for k in range(trial.suggest_int("n", 1, 3))]
        return abs(len(widths) - 2) / 4 + sum((width - 0.8) ** 2 for width in widths)

    study = studied(objective, 80)
    assert study.best_value < 1e-3
    assert study.sampler._search.space.conditions == {
        "penalty": ("model", ["0", "2"]),
        "n": ("model", ["1"]),
        "w0": ("n", [1, 2, 3]),
        "w1": ("n", [2, 3]),
        "w2": ("n", [3]),
    }


def test_a_parameter_may_depend_on_a_float():
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        return (x - 0.8) ** 2 + ((trial.suggest_float("y", 0, 1) - 0.3) ** 2 if x > 0.6 else 0.3)

    assert studied(objective, 100).best_value < 1e-4


def test_a_range_may_depend_on_another_parameter():
    def objective(trial):
        x = trial.suggest_float("x", 1, 10)
        y = trial.suggest_float("y", 0, x)
        assert y <= x
        return (x - 7) ** 2 + (y - 2) ** 2

    assert studied(objective, 60).best_value < 1e-6


@pytest.mark.parametrize(
    ("before", "after"),
    [((-1, 1), (-5, 5)), ((-5, 5), (0, 4)), ((-5, 5), (10, 11))],
)
def test_a_range_may_be_edited(before, after):
    study = studied(lambda trial: bowl(trial, *before), 30)
    study.optimize(lambda trial: bowl(trial, *after), 60)
    least = np.sum((np.clip(CENTRE, *after) - CENTRE) ** 2)
    assert min(trial.value for trial in study.trials[30:]) == pytest.approx(least, abs=1e-6)


@pytest.mark.parametrize("is_added", [True, False])
def test_values_from_before_a_parameter_came_or_went_are_not_believed(is_added):
    def wider(trial):
        return bowl(trial) + (trial.suggest_float("y", 0, 1) - 0.9) ** 2

    before, after = (bowl, wider) if is_added else (wider, bowl)
    study = studied(lambda trial: before(trial) - 100, 40)
    study.optimize(after, 40)
    assert study.trials[41].value < 0.2  # The best place is kept.
    assert min(trial.value for trial in study.trials[40:]) < 1e-8


@pytest.mark.parametrize("failure", ["raises", "raises early", math.nan, math.inf, "pruned"])
def test_it_goes_round_failures_even_from_its_first_trial(failure):
    def objective(trial):
        if failure == "raises early" and trial.suggest_float("x0", -5, 5) < 0.5:
            raise RuntimeError
        value = bowl(trial)
        if trial.params["x0"] >= 0.5:
            return value
        if isinstance(failure, float):
            return failure
        raise optuna.TrialPruned if failure == "pruned" else RuntimeError

    assert studied(objective, 100, catch=RuntimeError).best_value < 1e-4


@pytest.mark.parametrize("pruner", [optuna.pruners.MedianPruner, optuna.pruners.HyperbandPruner])
@pytest.mark.parametrize("slope", [1, -1])
def test_pruned_trials_guide_it_and_never_lead(pruner, slope):
    def objective(trial):
        value = bowl(trial)
        for step in range(4):
            trial.report(value + slope * (3 - step), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        return value

    study = studied(objective, 60, pruner=pruner(), study_name="its name picks the brackets")
    assert study.get_trials(states=[optuna.trial.TrialState.PRUNED])
    assert study.best_value < 1e-4


def test_constraints_go_by_name_and_may_be_left_unset():
    def objective(trial):
        x, y = (trial.suggest_float(name, -5, 5) for name in "xy")
        constraints = {"disc": (x - 3) ** 2 + (y - 3) ** 2 - 2, "far": x - 100, "never": -math.inf}
        for name in list(constraints)[:: (-1) ** trial.number]:
            if name != "far" or trial.number > 5:
                trial.set_constraint(name, constraints[name])
        return x + y

    assert studied(objective, 100).best_value == pytest.approx(4, abs=1e-4)


@pytest.mark.parametrize("how", ["enqueued", "partly enqueued", "added"])
def test_it_follows_a_hint_into_a_narrow_well(how):
    def objective(trial):
        x, y = (trial.suggest_float(name, 0, 100) for name in "xy")
        return min(abs(x - 93) ** 2, 1) + ((y - 40) / 100) ** 2

    study = studied(objective, 15)
    if how == "added":
        ranges = dict.fromkeys("xy", FloatDistribution(0, 100))
        hint = optuna.create_trial(params={"x": 93.5, "y": 40}, distributions=ranges, value=0.25)
        study.add_trial(hint)
    else:
        study.enqueue_trial({"x": 93.5} | ({"y": 40} if how == "enqueued" else {}))
    study.optimize(objective, 85)
    assert study.best_value < 1e-3


def test_an_enqueued_value_outside_its_range_does_not_hold_the_search():
    study = optuna.create_study(sampler=Sampler(0))
    study.enqueue_trial({"x0": 1.3, "x1": -2.1})
    with pytest.warns(UserWarning, match="out of range"):
        study.optimize(lambda trial: bowl(trial, 0, 5), 50)
    assert min(trial.value for trial in study.trials[1:]) == pytest.approx(2.1**2)


def test_it_searches_the_rest_under_a_partly_fixed_sampler():
    with pytest.warns(optuna.exceptions.ExperimentalWarning):
        sampler = optuna.samplers.PartialFixedSampler({"x1": 0.0}, Sampler(0))
    study = optuna.create_study(sampler=sampler)
    study.optimize(bowl, 60)
    assert study.best_value == pytest.approx(2.1**2, abs=1e-4)


def test_threads_share_one_search():
    study = optuna.create_study(sampler=Sampler(0))
    study.optimize(bowl, 200, n_jobs=4)
    assert study.best_value < 0.1


def test_a_study_goes_on_from_a_database_that_another_sampler_wrote(tmp_path):
    options = {"storage": f"sqlite:///{tmp_path / 'study.db'}", "study_name": "bowl"}
    other = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    other.optimize(bowl, 20)
    optuna.create_study(**options).add_trials(other.trials)
    study = optuna.load_study(sampler=Sampler(0), **options)
    bowl(study.ask())  # Its process has died.
    study.optimize(bowl, 15)
    assert study.best_value < other.best_value / 4


def test_a_new_sampler_for_every_trial_still_gets_on():
    study = optuna.create_study()
    for _ in range(40):
        study.sampler = Sampler(0)
        study.optimize(bowl, 1)
    assert study.best_value < 0.1
    assert len({trial.value for trial in study.trials}) >= 38


@pytest.mark.parametrize("is_copied", [False, True])
def test_processes_with_one_seed_do_not_repeat_each_other(is_copied):
    storage = optuna.storages.InMemoryStorage()
    first = studied(bowl, 2 * is_copied, storage=storage)
    samplers = [pickle.loads(pickle.dumps(first.sampler)) for _ in range(3)]
    options = {"study_name": first.study_name, "storage": storage}
    studies = [optuna.load_study(sampler=sampler, **options) for sampler in samplers]
    for _ in range(20):
        running = [(trial := study.ask(), bowl(trial)) for study in studies]
        for study, answer in zip(studies, running, strict=True):
            study.tell(*answer)
    assert first.best_value < 0.1
    assert len({trial.value for trial in first.trials}) >= 48


def test_several_objectives_and_a_bad_seed_are_refused():
    with pytest.raises(ValueError, match="multi-objective"):
        studied(lambda trial: (bowl(trial), 0), 1, directions=["minimize"] * 2)
    with pytest.raises(ValueError, match="seed"):
        Sampler(-1)


def test_optuna_is_optional():
    program = (
        "import sys; sys.modules['optuna'] = None; import driftswarm; print('imported');"
        "driftswarm.optuna"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "imported\n"
    assert "pip install 'driftswarm[optuna]'" in done.stderr
