"""`--var` and `--x0`."""

import pytest

import driftswarm as ds
from driftswarm.cli.variables import parse_bounds, parse_start

MISTYPED = """
0,5:2,5 | 1:1,000:int | 1e-3:1e3,log | [0,5] | (0, 5) | [0,5) | ]0,5[ | {1,2} | <0,5> | [a,b]
Real(0, 5) | range(1,9) | 'a,b' | 0,5:2 | 0:2,5 | -0,5:0,5 | 1,000:2,000 | 1,10,log | 1,8:int
1,8,INT | 0,5-2,5 | 0,5..2,5 | 0,5;2,5 | 0,5 2,5 | 0,5 to 2,5 | 1..9,int | 1-9,log | 0:pi,log
1,2,...,9 | 1,2, | 1,000 | 100,000 | 0:1,b=0:1 | 0:1,5:6 | 0:9,step=3 | 0,9,step=3 | 0:1,
1 | 0..5 | 0-5 | [0:5] | 0:9:3 | 1:1,500:log | 0:1:lgo | :5
"""
HONEST = """
a,b | 1,2,4 | 0,5 | -1,1e-3,2.5 | linear,log | int,float | 0.5,sqrt,log2 | 1,2,auto | 16:9,4:3,3:4
001,002,010 | 10,100,1000 | 1-5,6-10 | 2020-01-01,2021-01-01 | 1.2.3,1.3.0 | -O2, | f(x),g(x)
a:1,b:2 | C:/a,D:/b | it's,its | a b,c d | <a>,<b>
"""


def cases(text):
    return [case.strip() for line in text.strip().splitlines() for case in line.split("|")]


@pytest.mark.parametrize("text", cases(MISTYPED))
def test_a_mistyped_range_is_refused(text):
    with pytest.raises(ValueError, match="write --var as"):
        parse_bounds([f"a={text}"])


@pytest.mark.parametrize("text", cases(HONEST))
def test_a_choice_is_kept(text):
    assert parse_bounds([f"a={text}"]) == {"a": ds.Choice(text.split(","))}


def test_ranges_and_marked_choices():
    assert parse_bounds(["a = -1:2.5", "b=1:1_000:INT:log", "c=1:2,1:4:choice"]) == {
        "a": ds.Real(-1, 2.5),
        "b": ds.Integer(1, 1000, log=True),
        "c": ds.Choice(["1:2", "1:4"]),
    }


@pytest.mark.parametrize("text", ["a=0,5", "a=[1]", "a=1,b=2", "a="])
def test_a_mistyped_start_is_refused(text):
    with pytest.raises(ValueError, match="one --x0 for each variable"):
        parse_start([text], parse_bounds(["a=0:9", "b=0:9"]))


def test_open_periodic_stepped_and_conditional_variables():
    texts = [
        "a=0:inf",
        "b=0:360:periodic:step=5",
        "c=x,y:when=b=5,10",
        "d=1:3:int:when=c=x:when=b=5",
    ]
    assert parse_bounds(texts) == {
        "a": ds.Real(0, float("inf")),
        "b": ds.Real(0, 360, periodic=True, step=5),
        "c": ds.Choice(["x", "y"], when={"b": [5, 10]}),
        "d": ds.Integer(1, 3, when={"c": ["x"], "b": [5]}),
    }


@pytest.mark.parametrize(
    "text", ["0:9:int:step=2", "0:9:int:periodic", "0:1:step=", "0:1:step=1:step=2"]
)
def test_flags_that_do_not_go_together_are_refused(text):
    with pytest.raises(ValueError, match="write --var as"):
        parse_bounds([f"a={text}"])
