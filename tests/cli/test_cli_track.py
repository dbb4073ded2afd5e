"""`driftswarm track`, beside an `Optimizer` that is told the same."""

import contextlib
import io
import json
import math
import shutil
import subprocess
import sys

import numpy as np
import pytest

import driftswarm as ds
from driftswarm.cli.control_loop import ControlLoop
from driftswarm.cli.readings import MAX_LINE_BYTES, MOST_WAITING, lines, parse

BOUNDS, X0 = {"volts": (0, 360), "taps": ds.Integer(1, 9)}, {"volts": 180.0, "taps": 3}
COMMAND = [sys.executable, "-m", "driftswarm", "track", "--var", "volts=0:360", "--x0", "volts=180"]
COMMAND += ["--online", "--max-step", "0.02", "--seed", "0"]
UNREADABLE = [
    *(b"", b"812,5", b"1_000", b"812 W", b"inf", b"1e999", b"9" * 400, b"\xff\x00\xfe", b"true"),
    *("٣".encode(), b'"812"', b"[812]", b"[" * 100_000, b"1" * 3 * MAX_LINE_BYTES),
    *(b'{"value": 1', b'{"value": "1"}', b'{"watts": 1}', b'{"value": 1, "constraint": [2]}'),
    *(b'{"value": 1, "constraints": 2}', b'{"value": 1, "constraints": [false]}'),
    *(b'{"value": 1, "at": {"amps": 2}}', b'{"value": 1, "at": {"volts": "x"}}'),
    *(b'{"value": 1, "at": {"volts": NaN}}', b'{"value": 1, "at": {"taps": 1%s}}' % (b"0" * 400)),
    *(b'{"value": 1, "trial": 1.5}', b'{"value": 1, "changed": "no"}'),
]


def optimizer():
    return ds.Optimizer(BOUNDS, "extremum-seeking", x0=X0, maximize=True, rng=0)


def converse(sent, late=0, state=None):
    """The lines that are written, and the reports."""
    reports = []
    loop = ControlLoop(optimizer(), late, state, reports.append)
    loop.resume(BOUNDS, ds.ExtremumSeeking(), True)
    if isinstance(sent, list):
        sent = lines(io.BytesIO(b"".join(line + b"\n" for line in sent)))
    return list(map(json.loads, loop.settings(sent))), reports


@pytest.mark.parametrize(
    "line",
    [b"812.5", b" +8.125E2\r\n", b"\xef\xbb\xbf812.5\n", b"0812.50", b'{"value": 812.5, "t": 0}'],
)
def test_the_forms_of_a_number(line):
    assert [reading.value for reading in parse(line)] == [812.5]


@pytest.mark.parametrize("line", [b"nan", b"-NaN", b"null", b"{}", b'{"value": NaN}'])
def test_the_forms_of_no_reading(line):
    (reading,) = parse(line)
    assert math.isnan(reading.value)


def test_it_tells_the_optimizer_what_it_reads():
    sent = [b"5", b'{"value": 9, "at": {"volts": 170}}', b'{"value": 20, "constraints": [1]}']
    sent += [b"null", b'{"value": 4, "changed": true}', b"3", b"6"]
    written, reports = converse(sent)
    twin = optimizer()
    for k, outcome in enumerate([5.0, 9.0, ds.Outcome(20, [1]), math.nan, 4.0, 3.0, 6.0]):
        (x,) = twin.ask(1)
        assert (written[k]["x"], written[k]["trial"]) == (x, k + 1)
        twin.tell([x], [outcome], at=[x | {"volts": 170}] if k == 1 else None)
        if k == 4:
            twin.notify_change()
    assert (written[0]["x"], written[0]["best"]) == (X0, None)
    assert written[3]["best"]["x"]["volts"] == 170
    assert written[-1]["best"] == twin.best._asdict()
    assert (written[-1]["x"], reports) == (twin.ask(1)[0], [])


def test_an_unreadable_line_is_reported_and_counts_as_missing():
    written, reports = converse([b"1", b"2", *UNREADABLE, b"3"])
    assert written == converse([b"1", b"2", *[b"nan"] * len(UNREADABLE), b"3"])[0]
    assert [int(report.split()[1]) for report in reports] == list(range(3, len(UNREADABLE) + 3))
    assert "decimals with a point" in reports[1]


def test_late_readings_meet_their_own_trials():
    written, reports = converse([b"99", b"99", b"5", b"7", b"6"], late=2)
    assert written[-1]["best"] == {"x": written[1]["x"], "fun": 7, "age": 1}
    named = [b'{"trial": 1, "value": 5}', b'[{"trial": 2, "value": 7}]', b'{"trial":3,"value":6}']
    assert converse([b"[]", b"[]", *named]) == (written, reports) == (written, [])


def test_a_reading_that_never_comes_is_given_up():
    _, reports = converse([b"[]"] * MOST_WAITING + [b'{"trial": 1}', b'{"trial": 3}'])
    assert len(reports) == 1
    assert "trial 1 is not waiting" in reports[0]


@pytest.mark.parametrize("late", [0, 3])
def test_it_resumes_exactly_from_its_last_setting(late, tmp_path):
    sent = [b"%f" % value for value in np.random.default_rng(0).random(12)]
    whole, _ = converse(sent, late)
    assert converse(sent[:7], late, tmp_path / "state")[0] == whole[:8]
    assert converse(sent[7:], late, tmp_path / "state")[0] == whole[7:]


def test_a_failure_to_save_is_reported_once_and_stops_nothing(tmp_path):
    folder = tmp_path / "disk"
    folder.mkdir()

    def sent():
        shutil.rmtree(folder)
        yield from (b"1", b"2", b"3")
        folder.mkdir()
        yield b"4"

    written, (failure, recovery) = converse(sent(), state=folder / "state")
    assert written == converse([b"1", b"2", b"3", b"4"])[0]
    assert "cannot save" in failure
    assert "saved again" in recovery
    assert ds.Optimizer.load(folder / "state").nfev == 4


def test_the_state_of_another_plant_is_refused_and_kept(tmp_path):
    state = tmp_path / "state"
    converse([b"1"], state=state)
    saved, loop = state.read_bytes(), ControlLoop(optimizer(), 0, state, pytest.fail)
    with pytest.raises(ValueError, match=r"another direction.* To keep it, name another --state;"):
        loop.resume(BOUNDS, ds.ExtremumSeeking(), False)
    with pytest.raises(ValueError, match=r"another space.* To keep it, name another --state;"):
        loop.resume(BOUNDS | {"volts": (0, 400)}, ds.ExtremumSeeking(), True)
    assert state.read_bytes() == saved


@contextlib.contextmanager
def started(*options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, *options], bufsize=0, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def play(process, count):
    settings = []
    for _ in range(count):
        settings.append(json.loads(process.stdout.readline())["x"]["volts"])
        process.stdin.write(b"%f\n" % -abs(settings[-1] - 300))
    return settings


def test_through_a_pipe_with_a_kill(tmp_path):
    options = ("--maximize", "--state", tmp_path / "plant.ckpt")
    with started(*options) as first:
        settings = play(first, 40)
        with started(*options) as second:
            assert (second.wait(), second.stdout.read()) == (1, b"")
            assert b"in use" in second.stderr.read()
        first.kill()
        settings += [json.loads(line)["x"]["volts"] for line in first.stdout]
    with started(*options) as resumed:
        settings += play(resumed, 40)
        _, errors = resumed.communicate(b"12,5\n")
    assert resumed.returncode == 0
    assert b"line 41 counts as no reading" in errors
    assert settings[0] == 180
    assert abs(np.diff(settings)).max() <= 0.02 * 360 + 1e-9
    assert max(settings) > 250


def test_an_unread_stderr_holds_nothing_up():
    with started() as process:
        for trial in range(1, 2001):  # Their reports are more than a pipe holds.
            assert json.loads(process.stdout.readline())["trial"] == trial
            process.stdin.write(b"not a number\n")
