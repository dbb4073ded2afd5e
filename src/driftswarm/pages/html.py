"""Sections as one self-contained page of HTML, in which a label stays text."""

import base64
from typing import Any

import jinja2

from driftswarm.pages.document import Figure, Gallery, Section, Table, printable


def _render(template: str, **contents: Any) -> str:
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters["base64"] = lambda content: base64.b64encode(content).decode()
    pages.tests["table"] = lambda item: isinstance(item, Table)
    pages.tests["figure"] = lambda item: isinstance(item, Figure)
    pages.tests["gallery"] = lambda item: isinstance(item, Gallery)
    return printable(pages.get_template(template).render(**contents))


def page(title: str, lead: list[str], sections: list[Section], generator: str = "") -> str:
    return _render(
        "report.html.jinja", title=title, lead=lead, sections=sections, generator=generator
    )


def fragment(lead: list[str], table: Table | None, figure: Figure | None) -> str:
    """For a notebook, whose own styles it takes and leaves alone."""
    return _render("fragment.html.jinja", lead=lead, table=table, figure=figure)
