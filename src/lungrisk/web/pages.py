"""Render a page."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from lungrisk.models.model import ModelAt
from lungrisk.report import person, verdict
from lungrisk.selection.reasons import in_words
from lungrisk.version import __version__
from lungrisk.wording import capitalised, listed, years

_PEOPLE_IN_A_ROW = 50


def dots(first: int, last: int) -> str:
    """An SVG path with a point for each of these places in the array of 1,000."""
    cells = (divmod(place, _PEOPLE_IN_A_ROW) for place in range(first, last))
    return "".join(f"M{column}.5 {row}.5h0" for row, column in cells)


@cache
def _templates() -> Environment:
    loader = PackageLoader("lungrisk.web")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.globals |= {"say": person, "verdict": verdict, "version": __version__, "dots": dots}
    templates.filters |= {"in_words": in_words, "listed": listed, "years": years, "capitalize_first": capitalised}
    return templates


def page(name: str, models: Iterable[ModelAt], status: int = 200, **facts: Any) -> HTMLResponse:
    """`models` are those whose terms of use it shows."""
    terms: dict[str, list[str]] = {}
    for chosen in models:
        names = terms.setdefault(chosen.model.terms, [])
        if chosen.model.name not in names:
            names.append(chosen.model.name)
    return HTMLResponse(_templates().get_template(name).render(terms=terms, **facts), status)
