"""A large workbook's table as plain CSV, which the browser keeps and sends back in its place.

Unpacking the workbook is most of a review, and would otherwise be done again for every choice.
"""

from pathlib import Path

import polars as pl
from pydantic import BaseModel, Field

from lungrisk.errors import ErrorKind, InputError
from lungrisk.files.table import Style, Table, usable_names
from lungrisk.web.workbench.uploads import MOST_CELLS

# A smaller workbook is read in a moment.
FEWEST_CELLS = 50_000


class CopyFacts(BaseModel):
    """What the workbook says besides its cells."""

    name: str
    columns: list[str] = Field(min_length=1)
    units: dict[str, str]
    day_zeros: dict[str, float | None]
    remarks: list[str]
    sheets: list[str]

    @classmethod
    def of(cls, table: Table, name: str, remarks: list[str], sheets: list[str]) -> "CopyFacts":
        units = {column: style.unit for column, style in table.styles.items()}
        day_zeros = {column: style.day_zero for column, style in table.styles.items()}
        return cls(name=name, columns=table.columns, units=units, day_zeros=day_zeros, remarks=remarks, sheets=sheets)

    def table_in(self, path: Path) -> Table:
        schema = dict.fromkeys(usable_names(self.columns, self.name), pl.String)
        try:
            cells = pl.read_csv(path, has_header=False, schema=schema, n_rows=MOST_CELLS // len(schema) + 1)
        except pl.exceptions.PolarsError:
            raise InputError("The copy is damaged.", kind=ErrorKind.UNREADABLE_FILE, file=self.name) from None
        styles = {column: Style(unit=unit, day_zero=self.day_zeros.get(column)) for column, unit in self.units.items()}
        return Table(cells.lazy(), self.name, styles=styles, remarks=tuple(self.remarks))
