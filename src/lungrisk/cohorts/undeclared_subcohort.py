"""Find the column that marks a subcohort, whatever its name, in a file that is passed off as a whole cohort."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.cohorts.sampling import FEWEST_TELLING_CASES
from lungrisk.files.cells import read_values
from lungrisk.files.table import PLAIN, ROW, Style, Table
from lungrisk.people.variable import Variable
from lungrisk.scoring.plan import Plan

# A sample is drawn to save measuring everyone, so a larger file is not read again to look for one.
_LARGEST_SAMPLE = 100_000


def column_of_a_subcohort(table: Table, plan: Plan, is_studied: Bools, is_case: Bools) -> str | None:
    """One that is 1 for every non-case and for some cases, but not for the other cases. The flags are by row."""
    unread = [column for column in table.columns if column not in (*plan.columns, *plan.mapping.id_columns)]
    is_non_case, is_case = is_studied & ~is_case, is_studied & is_case
    if not unread or is_studied.sum() > _LARGEST_SAMPLE or is_case.sum() <= FEWEST_TELLING_CASES:
        return None
    first_rows = table.sample(unread)
    plain = first_rows.select(pl.selectors.numeric() | pl.selectors.boolean() | pl.selectors.string()).drop(ROW)
    in_first_rows = _ones(plain.columns, table.styles, first_rows)
    candidates = [column for column, is_one in in_first_rows.items() if is_one[is_non_case[: is_one.size]].all()]
    batches = list(table.mapped(candidates, partial(_ones, candidates, table.styles))) if candidates else []
    for column in candidates:
        is_inside = np.concatenate([batch[column] for batch in batches])
        cases_inside, cases_outside = (is_case & is_inside).sum(), (is_case & ~is_inside).sum()
        if is_inside[is_non_case].all() and cases_outside >= FEWEST_TELLING_CASES and 0 < cases_inside < cases_outside:
            return column
    return None


def _ones(columns: Sequence[str], styles: Mapping[str, Style], frame: pl.DataFrame) -> dict[str, Bools]:
    return {
        column: read_values(frame[column], Variable(column, "flag", ""), styles.get(column, PLAIN)) == 1
        for column in columns
    }
