"""An outside program as an objective."""

import math
import pickle
import tracemalloc

import pytest

from driftswarm.running.printed import as_pick, read_output
from driftswarm.running.program import ProgramError, filled, program


def shell(script):
    with program(["sh", "-c", f"{script} # {{x}}"], ["x"], None) as objective:
        return objective({"x": 1.5})


def parse_outcome(output, pick=None):
    return read_output(output, as_pick(pick)).outcome


@pytest.mark.posix
def test_memory_stays_flat_however_much_is_printed():
    flood = "yes working | head -c 40000000"
    tracemalloc.start()
    try:
        assert shell(f"{flood} >&2; {flood}; echo {{x}}") == 1.5
        assert tracemalloc.get_traced_memory()[1] < 1e7
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("printed", [r"caf\351\n2\n", r"50%%\r2\r\n\r\n", r"\357\273\2772"])
@pytest.mark.posix
def test_the_last_line_is_found(printed):
    assert shell(f"printf '{printed}'") == 2


@pytest.mark.posix
def test_the_end_of_a_long_line_is_not_taken_for_a_number():
    with pytest.raises(ProgramError, match="last line of more than"):
        shell(r"printf x; yes 0 | head -c 3000000 | tr -d '\n'")


@pytest.mark.posix
def test_a_line_of_json_is_an_outcome():
    line = '{"value": {x}, "constraints": [-3, 0.25], "self": "inf nan", "mesh": [1, 2]}'
    outcome = shell(f"echo '{line}'")
    assert (outcome.value, outcome.constraints, outcome.violation) == (1.5, (-3, 0.25), 0.25)
    assert outcome.extras == {"self": "inf nan", "mesh": "[1, 2]"}


@pytest.mark.parametrize("value", ["null", "NaN", "nan", "-nan", '"nan"', "-inf", "9" * 400])
def test_json_can_report_a_failure(value):
    assert not math.isfinite(parse_outcome(f'{{"value": {value}}}').value)
    assert not math.isfinite(
        parse_outcome(f'{{"value": 1, "constraints": [{value}]}}').constraints[0]
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"loss": 1}', 'no "value"'),
        ('{"value": "1"}', '"value" must be a number'),
        ('{"value": true}', '"value" must be a number'),
        ('{"value": 1, "value": 2}', "twice"),
        ('{"value": 1, "constraints": [true]}', "must be a number"),
        ('{"value": 1, "constraints": {"a": 1}}', "must be a number"),
        ('{"value": 1, "constraint": [1]}', 'spelt "constraints"'),
        ("{'value': 1}", "double quotes"),
        ('{"value": 1', "Expecting"),
        pytest.param('{"value": ' + "[" * 100_000, "recursion|Stack", id="deep"),
        ("}", "one line of JSON"),
        ("[1, 2]", "2 numbers"),
    ],
)
def test_a_malformed_line_is_explained(line, message):
    with pytest.raises(ValueError, match=message):
        parse_outcome(line)


def test_an_absent_variable_takes_its_option_with_it_but_shifts_no_argument():
    command = ["fit", "--d={top_k}", "--top-k", "{top_k}", "-v", "{top_k}", "{a},{top_k}", "{b}"]
    assert filled(command, {"a": 1}, ["a", "top_k"]) == ["fit", "-v", "", "1,", "{b}"]


@pytest.mark.parametrize(
    ("output", "value"),
    [
        ("loss: 0.3", 0.3),
        ("[1] 0.3", 0.3),
        ('[1] "loss: -3e-04"', -3e-4),
        ("[1]", 1),
        (" 1.0D-3", 1e-3),
        ("F = -.25d+02", -25),
        (" 0.1234-100", 0.1234e-100),
        ("1.5+101", 1.5e101),
        ("\x1b[1;32m0.3\x1b[0m\n\x1b[0m\n \n", 0.3),
        ("\x1b]0;job 7\x07\x1b[38;5;196mloss\x1b(B\x1b[m=0.3", 0.3),
        ("10%\r90%\r\x1b[2Kloss 0.3\r\n", 0.3),
        ("x2 = 0.3", 0.3),
        ("top-1 accuracy: 93.5%", 93.5),
        ("f(x) -> \u22120.3", -0.3),
        ("The drag is 0.3.", 0.3),
        ("np.float64(0.3)", 0.3),
        ("time: 12ms", 12),
        ("E = -13.6 eV", -13.6),
        ("13.6eV", 13.6),
        ("g = 9.8 m/s²", 9.8),
        ("loss: -Inf", -math.inf),
        ("loss: nan", math.nan),
        ("-nan(ind)", math.nan),
        ("[1] NA", math.nan),
    ],
)
def test_a_number_is_read_as_programs_print_it(output, value):
    assert parse_outcome(output) == pytest.approx(value, rel=0, abs=0, nan_ok=True)


@pytest.mark.parametrize(
    "line",
    ["epoch 3 loss 0.3", "epoch 3 loss nan", "0.3 ± 0.1", "1 234.5", "epoch 3 loss: ****", "3 x2"],
)
def test_several_numbers_are_refused_with_the_option_that_picks_one(line):
    with pytest.raises(ValueError, match="--pick NAME takes"):
        parse_outcome(line)


DOUBTFUL = (
    "0,3|-1,5e-3|1,234.5|1.234,5|1'234|1.#INF|-1.#IND00|0x1F|1.2.3|3/4|1.0E|1.0e+|1.0 E-3|2-100|"
    "1.5 x 10^3|1.5\u00d710\u207b\u00b3|1m30s|12:30|0.3-|- 0.3|\u20130.3|< 2e-16|1.0E+00-2.0E+00|"
    "0.5+2j|2j|10\u00b2|1 234.5|1\u202f234|****"
)


@pytest.mark.parametrize("number", DOUBTFUL.split("|"))
@pytest.mark.parametrize("pick", [None, "loss"])
def test_a_number_in_doubt_is_refused(number, pick):
    with pytest.raises(ValueError, match="printed"):
        parse_outcome(f"loss: {number}", pick)


@pytest.mark.parametrize(
    ("output", "pick", "value"),
    [
        ("epoch 3 loss 0.3 val_loss 0.4", "loss", 0.3),
        ("loss=0.9\nloss=0.3, lr=1e-3\nDone in 3 s", "loss", 0.3),
        ("train loss: 0.1 | val loss: 0.3", "val loss", 0.3),
        ("{'epoch': 3, 'loss': tensor(0.3, device='cuda:0')}", "loss", 0.3),
        ("[1] 4 0.3 7", "2", 0.3),
        ("3,0.3", "-1", 0.3),
        ("x2 = 5, f = 0.3", "2", 0.3),
    ],
)
def test_pick_chooses(output, pick, value):
    assert parse_outcome(output, pick) == value


def test_pick_names_a_key_of_json():
    outcome = parse_outcome('{"epoch": 3, "loss": 0.3}', "loss")
    assert (outcome.value, outcome.extras) == (0.3, {"epoch": 3})


@pytest.mark.parametrize(
    ("output", "pick", "message"),
    [
        ("loss 0.9\nloss diverged at step 7", "loss", "no number follows"),
        ("val_loss 0.3", "loss", "no line with"),
        ("train loss 0.1 val loss 0.3", "loss", "twice"),
        ("0,5 0,3", "2", "comma"),
        ("1 2", "3", "too few"),
        ("1 2", "0", "a place from 1"),
    ],
)
def test_a_pick_that_does_not_fit_is_refused(output, pick, message):
    with pytest.raises(ValueError, match=message):
        parse_outcome(output, pick)


@pytest.mark.parametrize(
    ("first", "same", "other"),
    [("loss: 1", "new best! loss: 2", "Error 2"), ("1 s", "2 s", "900 ms"), ("1", "2", "step 3")],
)
@pytest.mark.posix
def test_the_words_beside_the_number_must_stay_on_every_worker(first, same, other, capsys):
    with program(["sh", "-c", "echo '{line}'"], ["line"], None) as objective:
        worker = pickle.loads(pickle.dumps(objective))
        assert math.isnan(worker({"line": "nan"}))
        assert (objective({"line": first}), worker({"line": same})) == (1, 2)
        with pytest.raises(ProgramError, match=f"an earlier run printed '{first}'"):
            worker({"line": other})
    assert capsys.readouterr().err.count("reading 1.0 from") == (first != "1")


def test_the_words_beside_a_number_that_is_picked_by_place_may_change():
    assert [read_output(f"{kind} 0.3", -1).wording for kind in "ab"] == ["", ""]
