"""Sort people into the levels of a variable or a column. Every verb that makes groups does so here."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.errors import UsageError
from lungrisk.files.names import ColumnNames
from lungrisk.people.bands import MOST_CODES, MOST_LEVELS, UNKNOWN, Bands, bands_for, refuse_many
from lungrisk.people.dates import spell_date
from lungrisk.people.variable import MISSING_WORDS, plain_name
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.plan import Plan

if TYPE_CHECKING:
    from lungrisk.cohorts.sample import Sample

# Each of these is one thing, and the variables that measure it.
DEPRIVATION = ("imd_decile", "townsend")
ETHNICITY = ("ethnicity", "race")
_SMOKING = ("smoking_status",)
_USUAL = (("sex",), ("age",), DEPRIVATION, ETHNICITY, _SMOKING, ("cigarettes_per_day",), ("education",), ("bmi",))
_OTHER_NAMES = {"deprivation": DEPRIVATION, "smoking": _SMOKING}
CROSS = ":"
# An exponent must have a sign, so that a code such as 0E1 is no number.
_NUMBER = r"^[+-]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][+-][0-9]{1,3})?$"


@dataclass(frozen=True)
class VariableOrColumn:
    """What a name in an option such as `--by` means."""

    name: str
    is_variable: bool


def meaning_of(
    name: str, columns: ColumnNames, plan: Plan, variables: Collection[str], *, is_shown: bool = True
) -> VariableOrColumn:
    """One of `variables`, or else a column of the file. The id is refused if its values would be shown."""
    key = plain_name(name)
    synonyms = () if columns.find(name) else _OTHER_NAMES.get(key, ())
    for variable in (key, *synonyms):
        if variable in variables:
            return VariableOrColumn(variable, is_variable=True)
    id_columns = plan.mapping.id_columns
    column = id_columns[0] if key == "id" and len(id_columns) == 1 else columns.require(name, variables)
    if is_shown and (column,) == id_columns:
        raise UsageError(f"{name} is the id, and a report names nobody. Name a column that people share.")
    return VariableOrColumn(column, is_variable=False)


def crossed_names(name: str, columns: ColumnNames) -> tuple[str, ...]:
    """Both names of `sex:race`. A colon in the name of one of the file's columns crosses nothing."""
    pieces, names = name.split(CROSS), []
    while pieces:
        longest_first = range(len(pieces), 1, -1)
        length = next((length for length in longest_first if columns.find(CROSS.join(pieces[:length]))), 1)
        names.append(CROSS.join(pieces[:length]).strip())
        pieces = pieces[length:]
    if len(names) == 1:
        if "*" in name and not columns.find(name):
            raise UsageError(f"To cross variables in --by, join them with a colon: {name.replace('*', CROSS)}.")
        return (name,)
    if not all(names) or len(set(map(plain_name, names))) < len(names):
        raise UsageError(f"--by {name} must have a different name on each side of a colon, as in sex:race.")
    return tuple(names)


def refuse_many_combinations(name: str, combinations: int) -> None:
    if combinations > MOST_LEVELS:
        raise UsageError(f"{name} makes over {MOST_LEVELS} groups, which is the limit. Merge some values first.")


def split_into_levels(
    name: str, values: pl.Series, people: Floats | None = None, *, cut: bool = True
) -> tuple[tuple[str, ...], Indices]:
    """The labels in order, and the level of each value. `people` says how many have each, if not one.

    A variable's values are numbers, and a column's are text. Without `cut`, no numbers are put into bands.
    """
    if values.dtype == pl.String:
        numbers = as_numbers(values) if cut else None
        if numbers is None or numbers.drop_nulls().n_unique() <= MOST_CODES:
            return _split_words(name, values)
        # A column gets quarters even if it has the name of a variable.
        name, values = "", numbers
    bands = _bands(name, values.to_numpy(), people, cut=cut)
    return bands.labels, bands.of(values.to_numpy())


def as_numbers(words: pl.Series) -> pl.Series | None:
    """None unless every word is a number."""
    if not words.str.contains(_NUMBER).all():
        return None
    return words.str.replace(",", ".", literal=True).cast(pl.Float64)


def _split_words(name: str, words: pl.Series) -> tuple[tuple[str, ...], Indices]:
    """Numbers come first, by size, and then words. A level's label is the first of its spellings when sorted."""
    spellings: dict[Decimal | str, list[str]] = {}
    for word in words.drop_nulls().unique():
        if (key := _level_key(word)) not in MISSING_WORDS:
            spellings.setdefault(key, []).append(word)
    refuse_many(name, len(spellings))
    levels = [spellings[key] for key in sorted(spellings, key=lambda key: (isinstance(key, str), key))]
    labels = [min(map(_single_spaced, level)) for level in levels]
    level_of = {word: number for number, level in enumerate(levels) for word in level}
    return (*labels, UNKNOWN), words.replace_strict(level_of, default=len(levels), return_dtype=pl.Int64).to_numpy()


def _level_key(word: str) -> Decimal | str:
    """North and NORTH are one place, and 1 and 1.0 one code. A float would confuse two long codes."""
    if re.match(_NUMBER, word):
        return Decimal(word.replace(",", "."))
    return unicodedata.normalize("NFC", _single_spaced(word)).casefold()


def _single_spaced(word: str) -> str:
    return " ".join(word.split())


def _bands(name: str, values: Floats, people: Floats | None, *, cut: bool) -> Bands:
    if name not in VARIABLES or VARIABLES[name].kind != "date":
        return bands_for(name, values, people, cut=cut)
    has_many_days = np.unique(values[~np.isnan(values)]).size > MOST_LEVELS
    bands = bands_for(name, values, people, cut=cut and has_many_days)
    # The end of a quarter is someone's own date, so its label leaves that out.
    labels = (spell_date(start) if bands.is_exact else f"Q{number}" for number, start in enumerate(bands.starts, 1))
    return replace(bands, labels=(*labels, UNKNOWN))


def usual_groupings(sample: Sample) -> list[str]:
    """Of two measures of one thing, that which more people have on record."""

    @cache
    def people_with(name: str) -> int:
        return int(np.count_nonzero(~np.isnan(sample.as_recorded.trait(name))))

    best_recorded = (max(measures, key=people_with) for measures in _USUAL)
    return [name for name in best_recorded if people_with(name)]


def levels_of(sample: Sample, name: str, *, cut: bool = True) -> dict[str, Bools]:
    """By labels such as `sex=female`. Quarters are those of the file as recorded, and so the same throughout."""
    recorded = sample.as_recorded.cohort
    if name in recorded.words:
        labels, levels = split_into_levels(name, recorded.words[name], cut=cut)
        levels = levels[sample.rows]
    else:
        name = sample.cohort.meanings.get(name, name)
        bands = _bands(name, recorded.traits[name].astype(float), None, cut=cut)
        labels, levels = bands.labels, bands.of(sample.trait(name))
    # Two numbers that differ only by rounding error have one label, and are one level.
    levels = np.array([labels.index(label) for label in labels], dtype=np.min_scalar_type(len(labels))).take(levels)
    members = ((label, levels == level) for level, label in enumerate(labels))
    return {f"{name}={label}": rows for label, rows in members if rows.any()}


def known_levels_of(sample: Sample, name: str, *, cut: bool = False) -> dict[str, Bools]:
    """One for each value, such as the arms of a trial. Someone with no value is in none."""
    unknown = {f"{variable}={UNKNOWN}" for variable in (name, sample.cohort.meanings.get(name, name))}
    return {label: rows for label, rows in levels_of(sample, name, cut=cut).items() if label not in unknown}


def groups_of(sample: Sample, name: str) -> dict[str, Bools]:
    """For a name in `--by`. Crossed names give each combination that someone has, as `sex=female, race=black`."""
    return _combinations(name, [levels_of(sample, part) for part in sample.cohort.crossings.get(name, (name,))])


def known_groups_of(sample: Sample, name: str) -> dict[str, Bools]:
    """Those of `groups_of` in which no value is unknown."""
    parts = sample.cohort.crossings.get(name, (name,))
    return _combinations(name, [known_levels_of(sample, part, cut=True) for part in parts])


def _combinations(name: str, variables: list[dict[str, Bools]]) -> dict[str, Bools]:
    groups, *others = variables
    for levels in others:
        combined = {}
        for (group, in_group), (level, in_level) in product(groups.items(), levels.items()):
            in_both = in_group & in_level
            if in_both.any():
                combined[f"{group}, {level}"] = in_both
                refuse_many_combinations(name, len(combined))
        groups = combined
    return groups
