"""Values that are known only to lie in a range: the columns that state one, and working on its ends."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

import numpy as np

from lungrisk.arrays import Bools, Floats, anyone
from lungrisk.people.batch import People
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import NOT_PREDICTORS, VARIABLES

# A year or a month will do for these dates.
_MAY_BE_PARTIAL = ("birth_date", "quit_date", "death_date", "lung_cancer_date")


@dataclass(frozen=True, kw_only=True)
class RangeColumn(Variable):
    """`age_low`, `age_high` or `age_capped`."""

    belongs_to: str
    part: Literal["low", "high", "capped"]


def variable_behind(column: Variable) -> str:
    """The name of the variable that a column gives a value or a range for."""
    return column.belongs_to if isinstance(column, RangeColumn) else column.name


def takes_a_range(variable: Variable) -> bool:
    if variable.kind == "date":
        return variable.name in _MAY_BE_PARTIAL
    return variable.name not in NOT_PREDICTORS and not isinstance(variable, RangeColumn)


def range_columns(variables: Mapping[str, Variable]) -> dict[str, Variable]:
    """Those that may go with these variables, unless the name is itself a variable's."""
    columns: list[RangeColumn] = []
    for name, variable in variables.items():
        if variable.kind in ("number", "date") and takes_a_range(variable):
            columns += [_end_column(variable, "low"), _end_column(variable, "high")]
        if variable.kind == "number" and takes_a_range(variable):
            columns.append(
                RangeColumn(f"{name}_capped", "flag", f"{name} is a top code", belongs_to=name, part="capped")
            )
    return {column.name: column for column in columns if column.name not in variables}


def _end_column(variable: Variable, part: Literal["low", "high"]) -> RangeColumn:
    name = f"{variable.name}_{part}"
    description = f"The {part} end of {variable.name}"
    return RangeColumn(
        name,
        variable.kind,
        description,
        variable.unit,
        variable.low,
        variable.high,
        belongs_to=variable.name,
        part=part,
    )


def take_range_columns(people: People, variables: Mapping[str, Variable]) -> None:
    """Turn those columns into ranges. Their values have been checked."""
    columns = [column for column in variables.values() if isinstance(column, RangeColumn)]
    for name in dict.fromkeys(column.belongs_to for column in columns):
        given = {column.part: column.name for column in columns if column.belongs_to == name}
        low, high, capped = (people[given.get(part, "")] for part in ("low", "high", "capped"))
        people.values.setdefault(name, people[name])
        is_wrong = (low > high) | (people[name] > high)
        people.reject([name], Reason(ReasonKind.DISAGREES_WITH_ENDS, name), is_wrong)
        people.narrow(name, low, high, ~is_wrong)
        mark_capped(people, name, capped == 1)
        for end in given.values():
            # The value would otherwise pass for exact.
            for fault, rows in people.notes_on(end, "impossible"):
                people.reject([name], fault, rows)
            del people.values[end]


def give_range(people: People, name: str, low: Floats, high: Floats) -> None:
    """In place of a value that could not be read, wherever there is an end. A range of one number is that number."""
    rows = ~np.isnan(low) | ~np.isnan(high)
    people.fill(name, np.where(low == high, low, np.nan), rows)
    people.set_range(name, low, high, rows & (low != high))


def mark_capped(people: People, name: str, rows: Bools) -> None:
    rows = rows & np.isfinite(people[name])
    people.narrow(name, people[name], np.nan, rows)
    people.remark(name, "capped", Reason(ReasonKind.TOP_CODE, name), rows)


def fill_from_closed_ranges(people: People) -> None:
    """A range of one number is that number."""
    for name, (low, high) in people.ranges.items():
        people.fill(name, low, (low == high) & people.fillable(name))


def limits_of(variable: Variable) -> tuple[float, float]:
    """The lowest and highest value that is allowed."""
    if variable.kind in ("category", "flag"):
        return 0, max(len(variable.levels) - 1, 1)
    return variable.low, variable.high


def closed_ends(people: People, name: str, rows: Bools) -> tuple[Floats, Floats]:
    """In these rows, the range, with an open end at the variable's limit; elsewhere the value."""
    least, most = limits_of(VARIABLES[name])
    low = np.fmax(people.low(name), least)
    high = np.fmin(people.high(name), most)
    return np.where(rows, low, people[name]), np.where(rows, high, people[name])


def corners(people: People, names: Sequence[str], ranged: Callable[[str], Bools]) -> Iterator[tuple[Floats, ...]]:
    """Every choice of one end of each variable. What only rises or only falls in each is extreme at one of them."""
    choices: list[tuple[Floats, ...]] = []
    for name in names:
        rows = ranged(name)
        choices.append(closed_ends(people, name, rows) if anyone(rows) else (people[name],))
    return product(*choices)


def in_any(people: People, names: Iterable[str], which: Callable[[str], Bools]) -> Bools:
    """Those of whom `which` holds for one of these variables that have ranges."""
    rows = np.zeros(people.size, dtype=bool)
    for name in people.ranges.keys() & names:
        rows |= which(name)
    return rows


def outside_range(people: People, name: str, values: Floats) -> Bools:
    low, high = people.ranges.get(name, (np.nan, np.nan))
    return np.asarray((values < low) | (values > high))


def as_ranges(people: People, names: Iterable[str], *, only_inexact: bool = False) -> People:
    """These variables as a decision sees them: a range takes the place of the value beside it."""
    bounded = People(people.size, {name: people[name] for name in names}, people.remarks)
    for name in people.ranges.keys() & bounded.values.keys():
        rows = people.inexact(name) if only_inexact else people.has_range(name)
        low, high = people.ranges[name]
        bounded.fill(name, np.where(low == high, low, np.nan), rows)
        bounded.set_range(name, low, high, rows & (low != high))
    return bounded
