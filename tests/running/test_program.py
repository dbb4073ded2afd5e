"""An outside program as an objective."""

import tracemalloc

import pytest

from driftswarm.running.program import ProgramError, run_program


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
