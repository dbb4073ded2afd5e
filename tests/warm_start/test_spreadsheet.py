"""A warm start's CSV file, as people save it."""

import pytest

import driftswarm as ds
from driftswarm.space import Space
from driftswarm.warm_start import as_warm_start

SPACE = Space({"rate": (0, 5000), "kind": ds.Choice(["é", True, 0.5, "-x"])})


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "rows.csv").write_bytes(text.encode(encoding))
    known, untried = as_warm_start(tmp_path / "rows.csv", SPACE, False)
    return known.x.tolist(), known.fun.tolist(), untried.tolist()


@pytest.mark.parametrize(
    "text",
    [
        "rate,kind,fun\n1234.5,é,-0.25\n2,True,3\n4,0.5,\n5,-x,1e3",
        "\ufeffrate,kind,fun\r\n1234.5,é,-0.25\r\n2,TRUE,3\r\n4,0.5,\r\n5,'-x,1E+03\r\n,,\r\n",
        "sep=;\nrate;kind;fun\n1.234,5;é;-0,25\n2;True;3\n4;0,5;\n5;-x;1.000\n",
        'Runs of May\n\nFun,,Kind, Rate ,note\n\u22120.25,,é,"1,234.5",x\n'
        '3,,true,2\n#N/A,,.50,4\n"1,000",,-x,5',
        "rate\tkind\tfun\n1 234,5\té\t-0,25\n2\tTrue\t3\nrate\tkind\tfun\n4\t0.5\n5\t-x\t1000\n",
    ],
)
def test_each_form_gives_the_same_rows(tmp_path, text):
    assert read(tmp_path, text) == ([[1234.5, 0], [2, 1], [5, 3]], [-0.25, 3, 1000], [[4, 2]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('rate,kind,fun\n"1,234",é,3', "line 2: 1,234 could be a fraction or thousands"),
        ("rate;kind;fun\n1,5;é;2.5", "use one decimal mark"),
        ("rate,kind,fun\n1,5,é,3", "line 2 has more cells"),
        ("rate,kind,fun\n1,é,3\nTotal,,3", "line 3: rate must be a number, not 'Total'"),
        ("rate,kind,fun\n1,é,3%", "fun must be a number"),
        ("rate,kind,fun,fun\n1,é,3,4", "two columns 'fun'"),
        ("rate,kinds,fun\n1,é,3", "no column 'kind'"),
        ("", "no column 'rate'"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, text)


def test_another_encoding_matters_only_where_it_would_mislead(tmp_path):
    assert read(tmp_path, "rate,kind,fun,who\n1,True,3,Zoë", "cp1252") == ([[1, 1]], [3], [])
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(ValueError, match="UTF-8"):
            read(tmp_path, "rate,kind,fun\n1,é,3", encoding)
