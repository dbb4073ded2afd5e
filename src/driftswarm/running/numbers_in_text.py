"""The one number in a line that was printed for people. Whatever is in doubt is refused."""

import math
import re
from typing import NamedTuple

MAX_CHARACTERS = 10_000
PICKING = "--pick NAME takes the number after that word, and --pick 2 or --pick=-1 goes by place"

_TOKEN = re.compile(
    r"""
    (?P<missing> [-+]? \b (?: nan (?:\(\w*\))? | inf (?:inity)? | (?-i:NA) ) (?![\w(]) )
    | (?P<word> [^\W\d]\w*+ (?: [-@] [0-9]++ )? (?! [.,][0-9] ) | [^\W\d]++ )  # As x2 and top-1.
    | (?P<comma> [-+]? (?: [0-9]{1,3} (?: ,[0-9]{3} )++ (?: \.[0-9]* )?
                         | (?: [0-9]{1,3} (?: \.[0-9]{3} )++ | [0-9]++ ) , [0-9]++ ) (?! \.[0-9] ) )
    | (?P<mantissa> [-+]? (?: [0-9]++ (?: \.[0-9]*+ )? | \.[0-9]++ ) )
      # Fortran writes D or Q for E, and leaves the letter out before three digits.
      (?: [edq] (?P<exponent> [-+]?[0-9]++ )
        | (?<= [0-9] ) (?P<wide> [-+][1-3][0-9]{2} ) (?! [0-9]|\.[0-9] ) )?
    """,
    re.VERBOSE | re.IGNORECASE,
)
_MAY_PRECEDE = re.compile(r"""(?:^|[\s:=(\[{"'$€£,;|≈]|[-=]>)\Z""")
_CHANGES_FROM_BEFORE = re.compile(r"(?:[-\u2013\u2014<≤≥^]|(?<![-=])>|[<>]=)\s*\Z")
_MAY_FOLLOW = re.compile(r"""(?![edq]\b)[a-zµΩ]*+(?:$|[\s)\]}",;|%°!]|['./](?![0-9]))""", re.I)
# A power of ten, a further group of digits, a fraction, or the rest of a complex number.
_CHANGES_FROM_AFTER = re.compile(
    r"\s*(?:[x\u00d7*·]\s*10|[ed]\s?[-+]?[0-9]|[-+/]\s+[0-9]|[ij]m?\b)", re.IGNORECASE
)
_GROUPED = re.compile(r"[-+]?[0-9]{1,3}\s[0-9]{3}(?![0-9])")
_WORD = re.compile(r"[^\W\d]\w*|%")


class Number(NamedTuple):
    value: float
    wording: str  # The words on either side, as in "loss # ms". Empty for a bare number.


def _tokens(line: str) -> list[re.Match[str]]:
    if len(line) > MAX_CHARACTERS:
        raise ValueError(f"which is not JSON, and is longer than {MAX_CHARACTERS:,} characters")
    return [found for found in _TOKEN.finditer(line) if not found["word"]]


def _refuse_commas(tokens: list[re.Match[str]]) -> None:
    for found in tokens:
        if found["comma"]:
            raise ValueError(
                f"where the comma in {found[0]} could mark decimals, thousands or a list; print "
                "numbers with a point and no separators, as LC_ALL=C often does"
            )


def _read(found: re.Match[str]) -> Number:
    _refuse_commas([found])
    before, after = found.string[: found.start()], found.string[found.end() :]
    is_clear = _MAY_PRECEDE.search(before[-2:]) and _MAY_FOLLOW.match(after)
    is_changed = _CHANGES_FROM_BEFORE.search(before.rstrip()[-2:])
    is_changed = is_changed or _CHANGES_FROM_AFTER.match(after)
    if not is_clear or is_changed or (found["wide"] and "." not in found["mantissa"]):
        raise ValueError(f"where {found[0]} may not be the whole number; print it by itself")
    if found["missing"]:
        value = float(found[0]) if "inf" in found[0].lower() else math.nan
    else:
        value = float(f"{found['mantissa']}e{found['exponent'] or found['wide'] or 0}")
    unit = _WORD.match(after.lstrip())
    label = [word for word in _WORD.findall(before) if word != "%"][-1:]
    wording = " ".join([*label, "#", *([unit[0]] if unit else [])])
    return Number(value, "" if wording == "#" else wording)


def _plain(line: str) -> str:
    """Without the index that R prints, and with ASCII's minus."""
    return re.sub(r"^\[1\]\s+", "", line.strip()).replace("\u2212", "-")


def only_number(line: str) -> Number | None:
    """None if there is no number. A ValueError's text can follow the line in a message."""
    if not (tokens := _tokens(line := _plain(line))):
        return None
    if len(tokens) > 1:
        raise ValueError(f"which has {len(tokens)} numbers; {PICKING}")
    if re.search(r"[\d:=]", line[tokens[0].end() :]):  # As in "epoch 3 loss: ****".
        raise ValueError(f"where more may follow {tokens[0][0]}; {PICKING}")
    return _read(tokens[0])


def number_at(line: str, place: int) -> float:
    """Places count from 1, or back from -1."""
    _refuse_commas(tokens := _tokens(_plain(line)))
    if abs(place) > len(tokens):
        raise ValueError(f"which has too few numbers for --pick {place}")
    return _read(tokens[place - (place > 0)]).value


def naming(name: str) -> re.Pattern[str]:
    """The name as a whole word, with what may stand between it and its number."""
    name = re.escape(name.rstrip(":= "))
    return re.compile(rf"""(?<![\w./@-]){name}(?![\w@]|[-./]\w)["']?\s*(?:[-=]>|[:=]|is\b)?\s*""")


def number_after(line: str, name: str) -> Number:
    first, *others = naming(name).finditer(line := _plain(line))
    if others:
        raise ValueError(f"which has {name!r} twice; give --pick more words, or a place")
    for found in _tokens(line):
        if found.start() >= first.end():
            between = line[first.end() : found.start()]
            if not re.fullmatch(r"""(?:[\w.]*\()?[\["'$€£]*\s*""", between):  # As tensor(.
                break
            if _GROUPED.match(line, found.start()):
                raise ValueError("where a space may mark thousands; give --pick a place")
            return _read(found)
    raise ValueError(f"where no number follows {name!r}")
