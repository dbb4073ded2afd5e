"""Logs as a run leaves them, and as people save them."""

import numpy as np
import pytest

from driftswarm.run_report import csv_columns, from_log


@pytest.fixture
def read(tmp_path):
    def reading(text):
        (tmp_path / "log.csv").write_bytes(text.encode())
        return from_log.read(tmp_path / "log.csv")

    return reading


@pytest.mark.parametrize(
    "text",
    [
        "nfev,x,fun,error\r\n2,-1,0.25,\r\n1,1500.5,3,\r\n",
        "\ufeffMy run\n\nNFEV;X;Fun;Error\n;mm;;\n1;1.500,5;3;\n;;;\n2;-1;0,25;",
        "fun\tx\n3\t1,500.5\nfun\tx\n0.25\t\u22121",
        ",nfev,x,fun,violation,seconds,error,mass\n0,1,1500.5,3,0,1,,7\n1,2,-1,0.25,0,1,,8\n",
    ],
)
def test_the_form_of_the_file_makes_no_difference(read, text):
    run = read(text)
    ((name, x),) = run.variables.items()
    assert (name.lower(), x.tolist(), run.fun.tolist()) == ("x", [1500.5, -1], [3, 0.25])
    assert (run.nfev.tolist(), run.failures, run.remarks) == ([1, 2], 0, [])


@pytest.mark.parametrize("length", range(1, 14))
def test_a_half_written_line_is_never_a_trial(read, length):
    start, row = "nfev,x,fun,error,violation,mass\r\n1,5,7,,0,1\r\n", "2,6,1.5e9,,48,1\r\n"
    run = read(start + row[:length])
    assert (run.fun.tolist(), run.remarks) == ([7], ["Left out as only half written: 1 line."])


def test_a_row_that_a_crash_cut_is_left_out_after_the_run_resumed(read):
    assert read("nfev,x,fun,error\n1,5,7,\n2,6,1.5\n2,6,1.5e9,\n").fun.tolist() == [7, 1.5e9]


def test_a_resumed_run_that_stepped_back_is_one_run(read):
    rows = "".join(f"{number},0,1,\n" for number in (2, 1, 3, 2, 1, 3, 4, 3, 4, 5))
    assert read(f"nfev,x,fun,error\n{rows}").nfev.tolist() == [1, 2, 3, 3, 4, 4, 5]


def test_a_variable_may_have_the_name_of_a_column(read):
    run = read("nfev,fun,error,violation,fun,error,violation_\n1,6,7,8,0.5,,\n2,6,7,8,1,,nan\n")
    assert list(run.variables) == ["fun", "error", "violation"]
    assert (run.fun.tolist(), run.is_feasible.tolist(), run.failures) == (
        [0.5, 1],
        [True, False],
        1,
    )


def test_text_that_first_comes_in_a_later_chunk(read, monkeypatch):
    monkeypatch.setattr(csv_columns, "CHUNK_CELLS", 0)
    run = read("k,fun\n" + "2,1\n,1\n" * 5 + "auto,1\n")
    assert run.variables["k"].tolist() == [2, ""] * 5 + ["auto"]


def test_a_long_error_is_read(read):
    run = read('nfev,x,fun,error\n1,2,nan,"' + "line\n" * 50_000 + '"\n')
    assert np.isnan(run.fun[0])
    assert run.errors[0].count("line") == 50_000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,loss\n1,2\n", "no column 'fun'"),
        ("x,fun\n1,2\n1,#DIV/0!\n", "line 3: fun must be a number"),
        ("x;fun\n1;2.500\n", "line 2: 2.500 could be"),
        ("x,fun\n1,5,2,5\n", "line 2 has more cells"),
    ],
)
def test_what_is_in_doubt_is_refused(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
