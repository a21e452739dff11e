"""Whose an event is. Ids are text, so 007 is not 7; but the number 7 in one file is the text 7 in another."""

from functools import cached_property

import numpy as np
import polars as pl

from lungrisk.arrays import Indices
from lungrisk.errors import InputError
from lungrisk.files.cells import as_text
from lungrisk.records.keys import ABSENT, KeyIndex, keys_of
from lungrisk.records.systems import KEEP_AS_TEXT, SCIENTIFIC

_MOST_STRAYS = 10_000
_WITHIN_INT64 = (pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32)


class PatientIndex:
    def __init__(self, ids: pl.Series) -> None:
        self._ids = ids
        # The first of the events' ids that no patient has, from each table.
        self._strays: dict[str, pl.Series] = {}

    def places(self, ids: pl.Series, table: str) -> Indices:
        """Each id's place among the patients, or ABSENT."""
        ids = _without_decimals(ids, table)
        if ids.dtype in _WITHIN_INT64 and not ids.has_nulls():
            return self._places_of_numbers(ids)
        text = as_text(ids)
        places = self._by_text.places(keys_of(text))
        strays = np.flatnonzero(places == ABSENT)
        if strays.size:
            places[strays] = self._by_text.places(keys_of(id_text(text.gather(strays), table)))
        return places

    def note_strays(self, ids: pl.Series, table: str) -> None:
        known = self._strays.get(table, pl.Series(dtype=pl.String))
        if len(ids) and len(known) < _MOST_STRAYS:
            self._strays[table] = pl.concat([known, id_text(ids.head(_MOST_STRAYS), table)])

    def refuse_near_misses(self) -> None:
        """A program that takes ids for numbers drops their zeros and spaces, and part of a record then goes missing."""
        for table, strays in self._strays.items():
            if self._loose_ids.is_in(_loosely(strays).implode()).any():
                raise InputError(
                    f"Some ids in {table} differ from the patients' only in their zeros or spaces, as 7 or 7.0 does "
                    "from 007. Export both tables again with the id as text, written in one way."
                )

    @cached_property
    def _loose_ids(self) -> pl.Series:
        return _loosely(self._ids)

    def _places_of_numbers(self, ids: pl.Series) -> Indices:
        index, patient_places = self._by_number
        places = index.places(ids.cast(pl.Int64).to_numpy().view(np.uint64))
        return places if patient_places is None else patient_places[places]

    @cached_property
    def _by_text(self) -> KeyIndex:
        return KeyIndex(keys_of(self._ids))

    @cached_property
    def _by_number(self) -> tuple[KeyIndex, Indices | None]:
        """The ids that are plainly written numbers; and their places, unless that is all of them."""
        numbers = self._ids.cast(pl.Int64, strict=False)
        is_plain = numbers.cast(pl.String).eq_missing(self._ids)
        index = KeyIndex(numbers.filter(is_plain).to_numpy().view(np.uint64))
        return index, None if is_plain.all() else np.append(np.flatnonzero(is_plain.to_numpy()), ABSENT)


def id_text(ids: pl.Series, table: str) -> pl.Series:
    """Without padding. Refuses ids that have lost digits, since two people could then share one."""
    text = as_text(_without_decimals(ids, table)).str.strip_chars()
    if text.str.contains(f"^{SCIENTIFIC}$").any():
        raise InputError(f"Some ids in {table} have been turned into rounded numbers, as in 1.2E+15. {KEEP_AS_TEXT}")
    return text


def _loosely(ids: pl.Series) -> pl.Series:
    return ids.str.replace_all(" ", "", literal=True).str.strip_suffix(".0").str.strip_chars_start("0")


def _without_decimals(ids: pl.Series, table: str) -> pl.Series:
    """Statistics packages store ids as floats, and databases as decimals."""
    if ids.dtype.is_float():
        ids = ids.fill_nan(None)
        largest_exact = 2**24 if ids.dtype == pl.Float32 else 2**53
        if (ids.abs() > largest_exact).any():
            raise InputError(f"The ids in {table} are stored as decimal numbers, which lose digits. {KEEP_AS_TEXT}")
    elif not ids.dtype.is_decimal():
        return ids
    whole = ids.cast(pl.Int64, strict=False)
    return whole if whole.eq_missing(ids).all() else ids
