"""Tables as LaTeX that every engine compiles, whatever a label holds."""

import re
import unicodedata
from collections.abc import Iterator

from driftswarm.pages.document import Section, Table, Value, one_line

MAX_TEXT = 60  # Characters. A column with a longer entry is wrapped.
_PREAMBLE = (
    r"% Needs \usepackage{amssymb, booktabs, graphicx}",
    "% XeLaTeX and LuaLaTeX take other scripts from the font; pdfLaTeX shows their code points.",
    r'\providecommand{\codepoint}[1]{\ifdefined\Umathchar\symbol{"#1}\else{[U+#1]}\fi}',
)
_SMALL_GREEK = r"""\alpha \beta \gamma \delta \varepsilon \zeta \eta \theta \iota \kappa \lambda \mu
\nu \xi o \pi \rho \varsigma \sigma \tau \upsilon \varphi \chi \psi \omega"""
_CAPITAL_GREEK = r"""A B \Gamma \Delta E Z H \Theta I K \Lambda M
N \Xi O \Pi P - \Sigma T \Upsilon \Phi X \Psi \Omega"""  # Unicode leaves a gap before sigma.
_MATHEMATICS = (
    {chr(0x3B1 + i): name for i, name in enumerate(_SMALL_GREEK.split())}
    | {chr(0x391 + i): rf"\mathrm{{{name}}}" for i, name in enumerate(_CAPITAL_GREEK.split())}
    | {"±": r"\pm", "✗": r"\times", "≤": r"\leq", "≥": r"\geq", "∞": r"\infty", "→": r"\to"}
)
_SPELLINGS = (
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}  # They would join the \\ before.
    | {character: f"${name}$" for character, name in _MATHEMATICS.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "✓": r"\checkmark{}",
    }
)
# What pdfLaTeX reads as UTF-8 with no package: these, and Latin letters under these accents.
_READABLE = "ßæÆøØœŒłŁ°µ²³·§©£€…—“”\u00d7\u2013\u2018\u2019"
_ACUTE = "\u0301"
_ACCENTS = {_ACUTE, *"\u0300\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"}
_LATIN_END = 0x180


def _spelt(character: str) -> str:
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if letter in _MATHEMATICS and marks == [_ACUTE]:
        return rf"$\acute{{{_MATHEMATICS[letter]}}}$"
    is_latin = ord(character) < _LATIN_END and letter.isascii() and _ACCENTS.issuperset(marks)
    if is_latin or character in _READABLE:
        return character
    return rf"\codepoint{{{ord(character):04X}}}"


def _text(text: str) -> str:
    return "".join(map(_spelt, unicodedata.normalize("NFC", one_line(text))))


def _entry(entry: str | Value) -> str:
    if isinstance(entry, str):
        return _text(entry)
    text, aside = (
        re.sub(r"(?<=\d)e(-?\d+)", r"${}\\times 10^{\1}$", _text(part))
        for part in (entry.text, entry.aside)
    )
    text = rf"\textbf{{\boldmath {text}}}" if entry.bold else text
    if entry.note:
        return (
            rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\[-.5ex]\scriptsize {aside}\end{{tabular}}"
        )
    return f"{text} {aside}".strip()


def _columns(table: Table) -> Iterator[str]:
    for right, *entries in zip(table.numeric, *table.rows, strict=True):
        wraps = not right and max(map(len, entries)) > MAX_TEXT
        yield r"p{.6\linewidth}" if wraps else "lr"[right]


def tables(sections: list[Section]) -> str:
    lines = list(_PREAMBLE)
    for table in (item for s in sections for item in s.items if isinstance(item, Table)):
        header, *rows = (" & ".join(map(_entry, row)) + r" \\" for row in table.lines)
        lines += [
            "",
            r"\begin{table}\centering",
            rf"\caption{{{_entry(f'{table.title}. {table.caption}')}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join(_columns(table))}}}",
            *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
            r"\end{tabular}}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"
