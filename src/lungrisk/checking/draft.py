"""Write a layout, or draft one from a file's own columns and values. A draft never decides what a code means."""

import json
import math
import re
import textwrap
from collections.abc import Mapping
from typing import Any

import polars as pl

from lungrisk.files.cells import as_words, code_key, has_text_form, is_number
from lungrisk.files.table import PLAIN, Table
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.unread_columns import nearest_column

MOST_COLUMNS_LISTED = 500
_MOST_CODES, _FEWEST_SHARING = 15, 10
_LIKE_AN_ID = re.compile(r"(?i)(^|[\W_])(id|subject)$")
_PREAMBLE = """\
# A draft layout, from the first rows of the file. Nothing in it has been decided for you.
# Replace each "?", and remove the # before each line that is right. Then add --layout with this file's name.
# A code that means unknown goes in `missing = [...]`, and `scale` multiplies a number into the unit shown.
"""


def layout_text(document: Mapping[str, Any]) -> str:
    """The TOML of a layout that has been read, or put together, as plain values."""
    tables = {name: table for name, table in document.items() if isinstance(table, dict)}
    lines = [f"{_key(name)} = {_inline(value)}" for name, value in document.items() if name not in tables]
    for name, table in tables.items():
        lines += ["", f"[{_key(name)}]", *(f"{_key(key)} = {_inline(value)}" for key, value in table.items())]
    return "\n".join(lines).lstrip() + "\n"


def _key(name: str) -> str:
    return name if re.fullmatch(r"\w+", name, re.ASCII) else _quoted(name)


def _inline(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_inline(part)}" for key, part in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    if isinstance(value, bool):
        return json.dumps(value)
    return _quoted(value) if isinstance(value, str) else str(value)


def draft_layout(table: Table, plan: Plan, wrong: set[str]) -> str:
    """`wrong` are the variables whose column is wrong as a whole."""
    read = {source.column: name for name, source in plan.mapping.sources.items() if source.column}
    guesses = _guesses(table, plan)
    placed = {*read, *guesses.values(), *plan.mapping.id_columns}
    others = [column for column in table.columns if column not in placed]
    sample = table.sample([*read, *guesses.values(), *others[:MOST_COLUMNS_LISTED]])

    def cells(column: str) -> pl.Series:
        if not has_text_form(sample[column]):
            return pl.Series(dtype=pl.String)
        return as_words(sample[column], table.styles.get(column, PLAIN)).drop_nulls()

    lines = [_PREAMBLE, "[columns]"]
    for column, name in read.items():
        lines.append(_entry(plan.mapping.sources[name].variable, column, cells(column), needs_scale=name in wrong))
    if guesses:
        lines.append("\n# These columns are guessed from their names alone.")
    for name, column in guesses.items():
        entry = f"id = {_quoted(column)}" if name == "id" else _entry(VARIABLES[name], column, cells(column))
        lines.append(f"# {entry}")
    has_a_column = {*plan.available, *guesses}
    absent = [name for name in VARIABLES if name not in has_a_column]
    if absent:
        listing = textwrap.wrap(", ".join(absent), 116, initial_indent="#   ", subsequent_indent="#   ")
        lines += ["\n# Variables with no column yet (the manual's page on variables defines them):", *listing]
    if others:
        lines.append("\n# The file's other columns:")
        lines += [f"#   {_quoted(column)}: {_describe_cells(cells(column))}" for column in others[:MOST_COLUMNS_LISTED]]
    return "\n".join(lines) + "\n"


def _guesses(table: Table, plan: Plan) -> dict[str, str]:
    taken = [*plan.columns, *plan.mapping.id_columns]
    unread = [column for column in table.columns if column not in taken]
    absent = [name for name in VARIABLES if name not in plan.mapping.given]
    guesses = {}
    like_ids = [column for column in unread if _LIKE_AN_ID.search(column)]
    if like_ids and not plan.mapping.id_columns:
        guesses["id"] = like_ids[0]
    for name in absent:
        free = [column for column in unread if column not in guesses.values()]
        nearest = nearest_column(free, VARIABLES[name])
        if nearest:
            guesses[name] = nearest
    return guesses


def _quoted(value: str) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _meaning(variable: Variable) -> str:
    is_class = variable.kind == "number" and variable.whole and variable.description[0].isdecimal()
    return variable.description if is_class else f"{variable.description}; {variable.unit or variable.allowed}"


def _entry(variable: Variable, column: str, cells: pl.Series, *, needs_scale: bool = False) -> str:
    one_spelling_each = {code_key(cell): cell for cell in cells.unique().sort()}
    words = sorted(one_spelling_each.values(), key=_numbers_first)
    # Every study numbers its classes of education in its own way.
    is_own_name = plain_name(column) == variable.name and variable.kind != "number"
    is_coded = variable.kind in ("category", "flag") or bool(variable.spellings)
    # Under another name even 0 and 1 are codes, which may be the other way round.
    is_unclear = any(variable.value_of(word) is None or (is_number(word) and not is_own_name) for word in words)
    if is_coded and is_unclear and len(words) <= _MOST_CODES:
        codes = ", ".join(_code_and_meaning(variable, word) for word in words)
        entry = f"{{ from = {_quoted(column)}, codes = {{ {codes} }} }}"
    elif needs_scale and variable.kind == "number":
        entry = f'{{ from = {_quoted(column)}, scale = "?" }}'
    else:
        entry = _quoted(column)
    line = f"{variable.name} = {entry}  # {_meaning(variable)}"
    return line if is_coded else f"{line}; found {_describe_cells(cells)}"


def _code_and_meaning(variable: Variable, word: str) -> str:
    """A plain word keeps its meaning."""
    code = word if word.isdecimal() and word.isascii() else _quoted(word)
    value = None if is_number(word) else variable.value_of(word)
    return f"{code} = {_quoted('?' if value is None else variable.spell(value))}"


def _numbers_first(word: str) -> tuple[float, str]:
    return (float(code_key(word)) if is_number(word) else math.inf, word)


def _describe_cells(cells: pl.Series) -> str:
    """Values are shown only where many share them, so that a layout that is passed on names nobody."""
    distinct = cells.unique()
    numbers = cells.cast(pl.Float64, strict=False)
    if cells.is_empty():
        return "no values"
    if len(distinct) <= _MOST_CODES:
        shared = cells.filter(cells.to_frame("cell").select(pl.len().over("cell") >= _FEWEST_SHARING).to_series())
        shown = [
            value if is_number(value) else _quoted(value[:40]) for value in sorted(shared.unique(), key=_numbers_first)
        ]
        if shown:
            return ", ".join(shown) + (" and rarer values" if len(shown) < len(distinct) else "")
    if numbers.count() < len(cells) / 2:
        return "text"
    if len(distinct) == len(cells):
        return "numbers, all different"
    if numbers.count() < 2 * _FEWEST_SHARING:
        return "numbers"
    # An extreme is one person's.
    low, high = numbers.drop_nulls().sort()[[_FEWEST_SHARING - 1, -_FEWEST_SHARING]]
    return f"numbers, mostly from {low:.3g} to {high:.3g}"
