"""What to tell the user of a column that is wrong as a whole: what it holds, and the layout that would mend it."""

import json
import math

import numpy as np
import polars as pl

from lungrisk.files.cells import as_text, by_labels
from lungrisk.files.mapping import MappedColumn, Styles
from lungrisk.files.table import PLAIN, Table
from lungrisk.people.batch import People
from lungrisk.people.column_checks import Finding
from lungrisk.people.dates import readings, spell_date
from lungrisk.people.exclusions import EXCLUSIONS

_VALUES_SHOWN = 8
_FROM_DAYS = ("...", "0.0027378508 for days, 0.0833333333 for months")
_USUAL_SCALES = {
    "cigarettes_per_day": ("20", "for packs; 1 to keep them as they are"),
    "height": ("...", "2.54 for inches, 100 for metres"),
    "weight": ("0.45359237", "for pounds; 1 to keep them as they are"),
    "fasting_glucose": ("18.016", "for mmol/L"),
    "bmi": ("0.01", "for BMI × 100"),
    "followup_years": _FROM_DAYS,
    "death_followup_years": _FROM_DAYS,
}


def explain(finding: Finding, mapped: MappedColumn, table: Table, styles: Styles, *, is_extra: bool) -> str:
    """`is_extra` says that no model declares the variable, so that a layout gives it under [extra]."""
    name = mapped.variable.name
    section = "extra" if is_extra else "columns"
    if mapped.column is None:
        return f"The layout's expression for {name} is wrong as a whole: {finding.text}. Correct it."
    read_as = "" if mapped.column == name else f", read as {name},"
    if finding.code is not None:
        cure = _cure(mapped, section, _entry_for_gap_code(mapped, finding.code, *finding.further_codes))
        return f"Column {mapped.column}{read_as} cannot be read as it is: {finding.text}.\n{cure}"
    cells = _commonest_cells(finding, mapped, table, styles)
    shown = ", ".join(sorted(cells[:_VALUES_SHOWN])) + (" and others" if len(cells) > _VALUES_SHOWN else "")
    problem = f"Column {mapped.column}{read_as} is wrong as a whole: {finding.text}. Found: {shown}."
    if mapped.variable.kind == "date":
        cure = "Save the dates with all four digits of the year, and not as a count of days."
        return f"{problem}\n{cure}\n{_how_to_ignore(mapped)}"
    date = next((exclusion.date for exclusion in EXCLUSIONS if exclusion.flag == name), None)
    if date and all(math.isfinite(min(readings(cell))) for cell in cells):
        return f"{problem}\nIf these are the dates of the event, rename the column {date}.\n{_how_to_ignore(mapped)}"
    if not mapped.variable.description:
        cure = "An expression reads it as a number. Correct the column, and write SAS's missing values as .N, not N."
        return f"{problem}\n{cure}"
    mixed = "If its rows differ in their unit or their codes, correct the file. "
    return f"{problem}\n{mixed}{_cure(mapped, section, _entry_for_values(mapped, sorted(cells[:_VALUES_SHOWN])))}"


def _commonest_cells(finding: Finding, mapped: MappedColumn, table: Table, styles: Styles) -> list[str]:
    """Every code needs a meaning, but of a measurement the values that fail say most."""
    variable, column = mapped.variable, str(mapped.column)

    def count(frame: pl.DataFrame) -> pl.DataFrame:
        people = People(frame.height)
        mapped.read_into(people, frame, styles)
        values = people[variable.name]
        cells = as_text(by_labels(frame[column], styles.get(column, PLAIN))).str.head(40)
        judged = pl.DataFrame({"cell": cells, "fails": variable.disallows(values) & variable.is_measurement})
        counts = judged.filter(pl.Series(~np.isnan(values))).group_by(pl.all()).len()
        return counts.top_k(10 * _VALUES_SHOWN, by=["fails", "len"])

    counts = pl.concat(table.mapped([column], count)).group_by("cell", "fails").sum()
    if counts["fails"].any() and (finding.cure == "values" or variable.high == 1):
        counts = counts.filter("fails")
    return counts.sort("len", "cell", descending=[True, False])["cell"].to_list()


def _entry_for_gap_code(mapped: MappedColumn, code: float, *further: float) -> str:
    if mapped.variable.kind == "date":
        meaning = "if it means that there was no such event" if mapped.variable.is_event else "if it means unknown"
        return f'missing = ["{spell_date(code)}"] }}  # {meaning}'
    codes = [f"{value:g}" for value in (code, *further)]
    as_real = ", ".join(f'"{value}" = {value}' for value in codes)
    return f"missing = [{', '.join(codes)}] }}  # if it means unknown; if it is real, write codes = {{ {as_real} }}"


def _entry_for_values(mapped: MappedColumn, cells: list[str]) -> str:
    variable = mapped.variable
    if variable.kind == "number" and not variable.whole:
        other = ("0.01", "for per cent") if variable.high == 1 else ("...", f"to {variable.unit or 'the right unit'}")
        scale, meaning = _USUAL_SCALES.get(variable.name, other)
        return f"scale = {scale} }}  # {meaning}; a code that means unknown goes in missing = [...]"
    codes = ", ".join(f'{code if code.isdecimal() else json.dumps(code)} = "..."' for code in cells)
    return f"codes = {{ {codes} }} }}  # each ... is {variable.allowed}"


def _cure(mapped: MappedColumn, section: str, entry: str) -> str:
    return (
        "Say what the values mean in a file such as my.toml, and add --layout my.toml:\n"
        f"  [{section}]\n  {mapped.variable.name} = {{ from = {json.dumps(mapped.column)}, {entry}\n"
        + _how_to_ignore(mapped)
    )


def _how_to_ignore(mapped: MappedColumn) -> str:
    return f"If the column holds something else, start a layout with: ignore = [{json.dumps(mapped.column)}]"
