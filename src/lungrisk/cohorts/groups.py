"""Sort people into the levels of a variable or a column."""

import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.cohorts.sample import Sample
from lungrisk.files.cells import code_key, is_number
from lungrisk.people.bands import MOST_CODES, UNKNOWN, bands_for, refuse_many

_USUAL = (
    *(("sex",), ("age",), ("imd_decile", "townsend"), ("ethnicity", "race")),
    *(("smoking_status",), ("cigarettes_per_day",), ("education",), ("bmi",)),
)


def usual_groupings(sample: Sample) -> list[str]:
    """Of two measures of one thing, that which more people have on record."""
    known = {name: np.count_nonzero(~np.isnan(sample.as_recorded.trait(name))) for names in _USUAL for name in names}
    return [name for names in _USUAL if known[name := max(names, key=known.__getitem__)]]


def levels_of(sample: Sample, name: str, *, cut: bool = True) -> dict[str, Bools]:
    """By labels such as `sex=female`. Quarters are those of the file as recorded, and so the same throughout."""
    variable, recorded = sample.cohort.meanings.get(name, name), sample.as_recorded.cohort
    if name not in recorded.words:
        whole, values = recorded.traits[variable].astype(float), sample.trait(variable)
    else:
        words = recorded.words[name]
        distinct = words.drop_nulls().unique().sort().to_list()
        numbers = {it: float(code_key(it)) for it in distinct} if all(map(is_number, distinct)) else {}
        if not (cut and len(numbers) > MOST_CODES):
            refuse_many(name, len(distinct))
            levels = _of_words(words.gather(sample.rows), sorted(distinct, key=lambda it: numbers.get(it, 0)))
            return {f"{name}={label}": rows for label, rows in levels.items() if rows.any()}
        whole = words.replace_strict(numbers, return_dtype=pl.Float64).to_numpy()
        values = whole[sample.rows]
    bands = bands_for(variable, whole, cut=cut)
    band = bands.of(values)
    return {f"{variable}={bands.labels[it]}": band == it for it in np.flatnonzero(np.bincount(band))}


def known_levels_of(sample: Sample, name: str) -> dict[str, Bools]:
    """One for each value, such as the arms of a trial. Someone with no value is in none."""
    unknown = {f"{variable}={UNKNOWN}" for variable in (name, sample.cohort.meanings.get(name, name))}
    return {label: rows for label, rows in levels_of(sample, name, cut=False).items() if label not in unknown}


def _of_words(words: pl.Series, distinct: list[str]) -> dict[str, Bools]:
    """North and NORTH are one place."""
    alike: dict[str, list[str]] = {}
    for word in distinct:
        alike.setdefault(word.casefold(), []).append(word)
    levels = {it[0]: words.is_in(it).fill_null(False).to_numpy() for it in alike.values()}
    return levels | {UNKNOWN: words.is_null().to_numpy()}
