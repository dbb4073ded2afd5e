"""An outside program as an objective."""

import math
import tracemalloc

import pytest

from driftswarm.running.printed import parse_outcome
from driftswarm.running.program import ProgramError, filled, run_program


def shell(script):
    return run_program({"x": 1.5}, ["sh", "-c", script])


def test_memory_stays_flat_however_much_is_printed():
    flood = "yes working | head -c 40000000"
    tracemalloc.start()
    try:
        assert shell(f"{flood} >&2; {flood}; echo {{x}}") == 1.5
        assert tracemalloc.get_traced_memory()[1] < 1e7
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("printed", [r"caf\351\n2\n", r"50%%\r2\r\n\r\n", r"\357\273\2772"])
def test_the_last_line_is_found(printed):
    assert shell(f"printf '{printed}'") == 2


def test_the_end_of_a_long_line_is_not_taken_for_a_number():
    with pytest.raises(ProgramError, match="last line of more than"):
        shell(r"printf x; yes 0 | head -c 3000000 | tr -d '\n'")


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
        ("[1, 2]", "not a number"),
    ],
)
def test_a_malformed_line_is_explained(line, message):
    with pytest.raises(ValueError, match=message):
        parse_outcome(line)


def test_an_absent_variable_takes_its_option_with_it_but_shifts_no_argument():
    command = ["fit", "--d={top_k}", "--top-k", "{top_k}", "-v", "{top_k}", "{a},{top_k}", "{b}"]
    assert filled(command, {"a": 1}, ["a", "top_k"]) == ["fit", "-v", "", "1,", "{b}"]
