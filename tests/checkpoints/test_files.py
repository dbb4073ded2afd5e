"""No file is lost, whoever else wants it."""

import os
import signal

import numpy as np
import pytest

import driftswarm as ds
from driftswarm import files
from driftswarm.checkpoints import checkpointer

BOX = [(-5, 5)] * 2


def solve(path, function=lambda x: x @ x, **options):
    return ds.minimize(function, BOX, checkpoint=path, **{"max_evals": 50, "rng": 0} | options)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.ckpt"


@pytest.mark.parametrize("second", [solve, lambda path: ds.Optimizer(BOX, "pso").save(path)])
def test_a_checkpoint_in_use_is_refused(path, second):
    def intrude(x):
        with pytest.raises(ValueError, match="in use"):
            second(path)

    assert solve(path, callback=intrude).nfev == 50
    assert list(path.parent.iterdir()) == [path]


def test_an_optimizer_replaces_only_an_optimizers_file(path):
    optimizer = ds.Optimizer(BOX, "pso")
    path.touch()
    for _ in range(2):
        optimizer.save(path)
    with pytest.raises(ValueError, match="an Optimizer's"):
        solve(path)
    for write in (lambda: path.write_text("my thesis"), lambda: path.unlink() or solve(path)):
        write()
        before = path.read_bytes()
        with pytest.raises(ValueError, match="left as it is"):
            optimizer.save(path)
        assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["run.ckpt", "./run.ckpt", "run.ckpt.journal"])
def test_the_log_needs_a_file_of_its_own(path, name, monkeypatch):
    monkeypatch.chdir(path.parent)
    with pytest.raises(ValueError, match="a file each"):
        solve(path, log=name)
    assert list(path.parent.iterdir()) == []


def test_a_checkpoint_is_no_log(path):
    solve(path)
    before = path.read_bytes()
    with pytest.raises(ValueError, match="left as it is"):
        solve(None, log=path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("refused", [range(1), range(1, 30), range(1, 10**6)])
def test_a_replacement_that_is_refused_loses_nothing(path, refused, monkeypatch):
    attempts, replace, calls = iter(range(10**6)), os.replace, []

    def flaky(source, target):
        if str(target) == str(path) and next(attempts) in refused:
            raise PermissionError(13, "held by a scanner")
        replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", flaky)
        patch.setattr(files, "RETRY_SECONDS", (0, 0))
        patch.setattr(checkpointer, "INTERVAL_SECONDS", 0)
        patch.setattr(checkpointer, "RUNNING_TO_SAVING", 0)
        first = solve(path)
    assert solve(path, lambda x: calls.append(x) or x @ x).fun == first.fun == solve(None).fun
    assert len(calls) == 2


@pytest.mark.parametrize("save", [0, 1])
def test_ctrl_c_during_a_save_is_ctrl_c(path, save, monkeypatch):
    saves, savez = iter(range(100)), np.savez

    def interrupted(*arguments, **members):
        if next(saves) == save:
            signal.raise_signal(signal.SIGINT)
        savez(*arguments, **members)

    monkeypatch.setattr(np, "savez", interrupted)
    with pytest.raises(KeyboardInterrupt):
        solve(path)
    assert solve(path).fun == solve(None).fun
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_what_a_kill_left_is_cleared(path):
    for name in (".run.ckpt.draft", ".run.ckpt.lock"):
        path.with_name(name).write_text("half")
    solve(path)
    assert list(path.parent.iterdir()) == [path]


class Damped(ds.PSO):
    pass


def test_a_subclass_is_loaded_as_itself_or_refused(path):
    optimizer = ds.Optimizer(BOX, Damped(), rng=0)
    optimizer.save(path)
    with pytest.raises(ValueError, match="Damped; pass it as method"):
        ds.Optimizer.load(path)
    with pytest.raises(ValueError, match="another method"):
        ds.Optimizer.load(path, method="pso")
    np.testing.assert_array_equal(ds.Optimizer.load(path, method=Damped).ask(), optimizer.ask())
