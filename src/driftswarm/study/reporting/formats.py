"""Sections as Markdown, and runs as CSV. In each, a label stays text."""

import csv
import json
import math
import re
from collections.abc import Iterable
from typing import Any, TextIO

from driftswarm.pages.document import Section, Table, Value, one_line, printable
from driftswarm.study.results import Results


def _markdown_text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", one_line(text))


def _markdown_entry(entry: str | Value) -> str:
    if isinstance(entry, str):
        return _markdown_text(entry)
    text = f"**{entry.text}**" if entry.bold else entry.text
    return f"{text} ({entry.aside})" if entry.note else f"{text} {entry.aside}".strip()


def _markdown_table(table: Table) -> str:
    rows = [map(_markdown_entry, row) for row in table.lines]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines.insert(1, "|" + "".join("--:|" if right else "---|" for right in table.numeric))
    caption = f"**{_markdown_text(table.title)}.** {_markdown_text(table.caption)}"
    return "\n".join([caption.strip(), "", *lines])


def markdown(lead: Iterable[str], sections: list[Section]) -> str:
    blocks = [_markdown_text(paragraph) for paragraph in lead]
    for section in sections:
        items = [item for item in section.items if isinstance(item, str | Table)]
        blocks += [f"## {_markdown_text(section.title)}"] if items else []
        blocks += (_markdown_table(i) if isinstance(i, Table) else _markdown_text(i) for i in items)
    return "\n\n".join(blocks) + "\n"


def _csv_entry(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from reading text as a formula."""
    if isinstance(value, str):
        return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
    return json.dumps(value) if isinstance(value, list | dict) else value


def _score(name: str, value: float) -> Any:
    if math.isnan(value):
        return None
    return bool(value) if name == "informed" else int(value) if name == "nfev" else value


def write_csv(results: Results, file: TextIO) -> None:
    """A row for each finished run, with a column for each parameter that varies."""
    sides, names = ("problem", "method"), results.score_names
    axes = list(
        dict.fromkeys(
            (side, key)
            for side in sides
            for sample in results.samples
            for key in getattr(sample.cell, side).axes
        )
    )
    writer = csv.writer(file, lineterminator="\n")
    tail = ["problem_label", "method_label", *(f"{side}.{key}" for side, key in axes)]
    has_parts = results.paper is not None
    tail += ["part"] * has_parts
    writer.writerow([*sides, "run", *names, *map(one_line, tail), "problem_seed", "method_seed"])
    for sample in results.samples:
        cell = sample.cell
        values = {side: getattr(cell, side).settings | getattr(cell, side).axes for side in sides}
        described = [cell.problem.label, cell.method.label]
        described += [values[side].get(key) for side, key in axes] + [cell.part] * has_parts
        before = [_csv_entry(cell.problem.name), _csv_entry(cell.method.name)]
        after = list(map(_csv_entry, described))
        for row, run in enumerate(sample.runs.tolist()):
            scores = (_score(name, float(sample.scores[name][row])) for name in names)
            writer.writerow([*before, run, *scores, *after, *cell.seeds(run)])


def write_pairs(results: Results, file: TextIO) -> None:
    """A row for each problem and each ordered pair of methods."""
    writer, rows = csv.writer(file, lineterminator="\n"), results.grid().rows
    writer.writerow(["problem_label", "method_label", "other_label", "indicator", "p", "verdict"])
    for problem, tests in results.pairs.items():
        methods, score = list(rows[problem]), next(iter(rows[problem].values())).cell.score
        for (i, j), test in sorted(tests.items()):
            labels = map(_csv_entry, (problem, methods[i], methods[j]))
            writer.writerow([*labels, score, test.p, ("better", "tie", "worse")[test.verdict + 1]])
