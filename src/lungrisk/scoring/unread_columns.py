"""What a run says of the columns that it reads, and of those that it does not but that may hold what it needs."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from lungrisk.files.layouts.layout import Layout
from lungrisk.files.mapping import ColumnMapping, MappedColumn
from lungrisk.models.catalogue import RESULT_COLUMN, known_variables
from lungrisk.people.annotations import EXCLUSION
from lungrisk.people.derivation import with_derivable, with_sources
from lungrisk.people.exclusions import EXCLUSIONS, Exclusion, is_cohort
from lungrisk.people.headers import named_by, resembles
from lungrisk.people.ranges import range_columns
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.wording import first_few, listed

_MOST_NAMED, _MOST_PARTS_NAMED = 15, 3
# Columns that lungrisk writes, or knows from a survey.
_KNOWN_NAME = re.compile(r"survey_\w+|cancer_death|check_\w+|\w+_note|decision|reason|ask_about|true_(net_)?risk")
# Under such a header, yes or 1 need not mean what it does for the variable.
_MAY_BE_REVERSED = re.compile(r"alive|living|vital|never|\bnon|\bnot?\b|free|former|\bex\b|ever", re.IGNORECASE)
_RANGE_ENDINGS = {
    **dict.fromkeys(("topcoded", "topcode"), "capped"),
    **dict.fromkeys(("min", "lower", "lo"), "low"),
    **dict.fromkeys(("max", "upper", "hi"), "high"),
}


@dataclass(frozen=True)
class LookAlike:
    column: str
    variable: str
    # Whether the variable, or what would follow from it, has no other source.
    is_missed: bool

    @property
    def hint(self) -> str:
        if self.variable.endswith("_capped"):
            return (
                f"Column {self.column} is not read, so every {self.variable.removesuffix('_capped')} is taken as "
                f"exact. If it marks top codes, rename it {self.variable}, which can change the results."
            )
        return f"Column {self.column} is not read. If it holds {self.variable}, rename it or map it with --layout."

    @property
    def refusal(self) -> str:
        column = json.dumps(self.column, ensure_ascii=False)
        variable = VARIABLES.get(self.variable)
        entry = f"{{ from = {column} }}"
        cure = f"rename it {self.variable}, or put"
        if variable and may_be_reversed(self.column, variable):
            entry = f'{{ from = {column}, codes = {{ Yes = "...", No = "..." }} }}'
            entry += f"  # for each value of the column, {variable.allowed}: {variable.description.lower()}"
            cure = "put"
        elif variable and variable.unit:
            entry += f"  # in {variable.unit}; for another unit, add a scale"
        return (
            f"Column {self.column} is not read, but may hold {self.variable}, which the results depend on. If it does, "
            f"{cure} these lines in a file such as my.toml and add --layout my.toml:\n"
            f"  [columns]\n  {self.variable} = {entry}\n"
            f"If it holds something else, remove it, or start that file with: ignore = [{column}]"
        )


def may_be_reversed(column: str, variable: Variable) -> bool:
    return variable.kind in ("flag", "category") and bool(_MAY_BE_REVERSED.search(column))


def unread_columns(columns: Iterable[str], read: Collection[str], layout: Layout) -> list[str]:
    """Those that could be anything: not a known name, nor one that the layout has dealt with."""
    if layout.knows_every_column:
        return []
    known = {*known_variables(), *range_columns(known_variables()), *layout.ignore}
    keys = {column: plain_name(column) for column in columns if column not in read}
    return [
        column
        for column, key in keys.items()
        if key not in known and not _KNOWN_NAME.fullmatch(key) and not RESULT_COLUMN.fullmatch(key)
    ]


def look_alikes(
    unread: Collection[str], needed: Collection[str], given: Collection[str], variables: Mapping[str, Variable]
) -> list[LookAlike]:
    """The columns that resemble a variable which has none, if that is needed or would help to give what is."""
    wanted = [variables[name] for name in variables if name in with_sources(needed) and name not in given]
    nearest = {variable.name: nearest_column(unread, variable) for variable in wanted}
    column_for = {name: column for name, column in nearest.items() if column}
    lacking = set(needed) - with_derivable(given, for_everyone=True)
    gained = lacking & with_derivable({*given, *column_for}, for_everyone=True)
    missed = lacking & column_for.keys()
    if gained - column_for.keys():
        missed |= with_sources(gained) & column_for.keys()
    useful = {*needed, *with_sources(lacking)}
    # Of the variables that one column resembles, one that is needed itself says most.
    in_order = sorted(column_for, key=lambda name: (name not in missed, name not in needed))
    by_column = {column_for[name]: name for name in reversed(in_order) if name in useful}
    return [LookAlike(column, name, name in missed) for column, name in reversed(by_column.items())]


def look_alike_exclusions(unread: Collection[str], given: Collection[str]) -> list[LookAlike]:
    """For each exclusion, a column that may hold its flag or its date."""
    alikes = []
    for exclusion in EXCLUSIONS:
        variables = _variables_to_resemble(exclusion, given)
        columns = [column for column in unread if any(resembles(column, variable) for variable in variables)]
        if not columns:
            continue
        # A second column, as from a joined register of deaths, may know of people whom the first does not.
        named = [column for column in columns if _meaning(column) in (exclusion.flag, exclusion.date)]
        is_missed = bool(named) or (exclusion.flag not in given and exclusion.date not in given)
        column = (named or columns)[0]
        is_a_date = re.search(r"date|dt\b|dod|when|\bon$", column.lower())
        alikes.append(LookAlike(column, exclusion.date if is_a_date else exclusion.flag, is_missed))
    return alikes


def _variables_to_resemble(exclusion: Exclusion, given: Collection[str]) -> list[Variable]:
    """In a cohort, most such columns are of the follow-up, so only a plain name for the flag counts."""
    if not is_cohort(given):
        return [VARIABLES[exclusion.flag], VARIABLES[exclusion.date]]
    if exclusion.flag != "deceased":
        return [VARIABLES[exclusion.flag]]
    return [] if exclusion.outcome in given else [VARIABLES[exclusion.outcome]]


def second_columns(unread: Collection[str], read: Collection[str]) -> list[LookAlike]:
    """Those with a usual name of a variable that is read from another column."""
    return [LookAlike(column, _meaning(column), is_missed=False) for column in unread if _meaning(column) in read]


def _meaning(column: str) -> str:
    meaning = named_by(column)
    return meaning.variable if meaning else ""


def look_alike_ranges(unread: Collection[str], given: Collection[str]) -> list[LookAlike]:
    """Such as age_topcoded beside age."""
    alikes = []
    for column in unread:
        name, _, ending = plain_name(column).replace("top_cod", "topcod").rpartition("_")
        if name in given and ending in _RANGE_ENDINGS:
            alikes.append(LookAlike(column, f"{name}_{_RANGE_ENDINGS[ending]}", is_missed=False))
    return alikes


def nearest_column(unread: Collection[str], variable: Variable) -> str | None:
    """A usual name of one variable is no other's, except that "Died" may be of before or after the assessment."""
    for column in unread:
        meaning = None if variable.name == "death" else named_by(column)
        is_match = meaning.variable == variable.name if meaning else resembles(column, variable)
        if is_match:
            return column
    return None


def ambiguity(name: str, columns: list[str]) -> str:
    return (
        f"Columns {listed(columns)} are each a usual name of {name}. Remove or rename all but one; or say which to "
        f"read in a file such as my.toml, and add --layout my.toml:\n  [columns]\n  {name} = {json.dumps(columns[0])}\n"
        'If they are parts of one value, add them up there, as in height = { sql = "feet * 30.48 + inches * 2.54" }.'
    )


def columns_read(mapping: ColumnMapping) -> str:
    parts = [_read_as(source) for source in mapping.sources.values()]
    parts += [name for name in mapping.annotations if name != EXCLUSION or not mapping.exclusion_columns]
    if mapping.exclusion_columns:
        parts.append(f"{listed(mapping.exclusion_column_names)} as {EXCLUSION}")
    ids = mapping.id_columns
    if ids:
        parts.insert(0, "id" if [*map(plain_name, ids)] == ["id"] else f"{listed(ids)} as id")
    return f"Columns read: {'; '.join(parts)}."


def _read_as(source: MappedColumn) -> str:
    name = source.variable.name
    unit = f" (from {source.unit})" if source.unit else ""
    if source.column is None:
        return f"{name} from {first_few(source.columns, _MOST_PARTS_NAMED) or 'the layout'}"
    return name + unit if plain_name(source.column) == name else f"{source.column} as {name}{unit}"


def columns_not_read(unread: list[str]) -> list[str]:
    return [f"Not read as a variable: {first_few(unread, _MOST_NAMED)}."] if unread else []


def columns_absent(mapping: ColumnMapping, layout: Layout) -> list[str]:
    """Unless the variable follows from other columns, as it does in some years of a survey."""
    follows = with_derivable(mapping.given, for_everyone=True) - mapping.sources.keys()
    ranges = range_columns(known_variables())
    variables_of: dict[str, list[str]] = {}
    for name, column in mapping.skipped.items():
        if name not in follows and name not in ranges:
            variables_of.setdefault(column, []).append(name)
    absent = "; ".join(f"{column} (for {listed(names)})" for column, names in variables_of.items())
    return [f"The layout {layout.name} expects columns that the file lacks: {absent}."] if absent else []
