"""Find the columns of a table of records, under their own names or those that a layout gives."""

from typing import Literal, overload

from lungrisk.errors import InputError
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import Table
from lungrisk.people.variable import plain_name

# Enough of each source's names that its header has more of them than a row of terms such as "Weight" or "Smoker".
_USUAL_COLUMNS = (
    *("date", "code", "system", "value", "unit", "pat_id", "contact_date"),
    *("person_id", "concept_name", "concept_code", "vocabulary_id"),
    *("patid", "medcodeid", "term", "snomedctconceptid", "numunitid", "obstypeid", "description"),
)
_OMOP_ENDINGS = ("concept_id", "_source_value")


def is_a_column_of_records(name: str, layout: Layout) -> bool:
    """`name` is a plain name."""
    renamed = (plain_name(column) for columns in layout.records.values() for column in columns)
    return name in _USUAL_COLUMNS or name.endswith(_OMOP_ENDINGS) or name in renamed


@overload
def column_named(table: Table, layout: Layout, name: str, *, required: Literal[True] = True) -> str: ...
@overload
def column_named(table: Table, layout: Layout, name: str, *, required: bool) -> str | None: ...
def column_named(table: Table, layout: Layout, name: str, *, required: bool = True) -> str | None:
    """Case and spacing do not count. One layout serves all the tables, so a table may still use the name itself."""
    names = ColumnNames(table)
    renames = layout.records.get(plain_name(name), ())
    column = next(filter(None, map(names.find, (*renames, name))), None)
    if column is None and required:
        raise missing_column(table, layout, name)
    return column


def missing_column(table: Table, layout: Layout, name: str) -> InputError:
    names = ColumnNames(table)
    if renames := layout.records.get(plain_name(name)):
        return InputError(f"{names.lacks(renames[0])} The layout gives that name for {name}.")
    return InputError(
        f'{names.lacks(name)} If it has another name, say so in a --layout: below [records], {name} = "that name".'
    )
