"""Put the columns that a layout reads as `exclusion` into the words of a column of that name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.files.cells import as_text, code_key, read_each, without_special_labels
from lungrisk.files.table import PLAIN, Style
from lungrisk.people.annotations import EXCLUSION, UNEXPLAINED, is_bare_yes, stated_kind
from lungrisk.people.exclusion_words import cell_excludes
from lungrisk.people.reasons import ReasonKind
from lungrisk.people.variable import BLANK_WORDS, plain_name

# The code for every value that is not listed, as a column of notes needs.
ANY_OTHER = "(any other)"
# Of someone's reasons in several columns, the first of these is given.
_PRECEDENCE = (
    *(ReasonKind.DIED, ReasonKind.HAD_LUNG_CANCER, ReasonKind.LEFT, ReasonKind.PALLIATIVE),
    *(ReasonKind.OTHER_EXCLUSION, ReasonKind.RECENT_CT, ReasonKind.UNREADABLE_EXCLUSION, None),
)


@dataclass(frozen=True)
class ExclusionColumn:
    column: str
    # By `code_key`. None where the cells are taken as they are written.
    codes: Mapping[str, str] | None = None
    style: Style = PLAIN

    @property
    def can_lapse(self) -> bool:
        """`review_on` says nothing of any other column: it may be left from an earlier output."""
        return plain_name(self.column) == EXCLUSION

    def label_of(self, cell: str) -> str:
        return without_special_labels(self.style).labels.get(code_key(cell), cell).strip()

    def meaning_of(self, cell: str) -> str:
        label = self.label_of(cell)
        if self.codes is None:
            return label
        for key in (code_key(cell), code_key(label)):
            if key in self.codes:
                return self.codes[key]
        if not label or label.lower() in BLANK_WORDS:
            return "none"
        meaning = self.codes.get(ANY_OTHER, UNEXPLAINED)
        return UNEXPLAINED if stated_kind(meaning) is None and cell_excludes(label) else meaning

    def words(self, frame: pl.DataFrame, *, is_one_of_several: bool) -> pl.Series:
        def word_for(cell: str) -> str:
            meaning = self.meaning_of(cell)
            if is_bare_yes(meaning):
                return f"{self.column} = {self.label_of(cell)}"
            names_column = is_one_of_several and not self.can_lapse
            if names_column and stated_kind(meaning) is ReasonKind.OTHER_EXCLUSION:
                return f"{self.column} = {meaning}"
            return meaning

        text = as_text(frame[self.column])
        cells = text.drop_nulls().unique()
        return text.replace(cells, pl.Series([word_for(cell) for cell in cells], dtype=pl.String))


def exclusion_words(columns: Sequence[ExclusionColumn], frame: pl.DataFrame) -> pl.Series:
    words, *others = (column.words(frame, is_one_of_several=len(columns) > 1) for column in columns)
    for other in others:
        words = other.zip_with(pl.Series(_precedence(other) < _precedence(words)), words)
    return words.alias(EXCLUSION)


def never_lapses(columns: Sequence[ExclusionColumn], frame: pl.DataFrame) -> Bools:
    """Those for whom a column that `review_on` is not about has something to say."""
    lasting = [column for column in columns if not column.can_lapse]
    if not lasting:
        return np.zeros(frame.height, dtype=bool)
    return np.asarray(_precedence(exclusion_words(lasting, frame)) < _PRECEDENCE.index(None))


def _precedence(words: pl.Series) -> np.typing.NDArray[np.float64]:
    return np.nan_to_num(read_each(words, lambda word: _PRECEDENCE.index(stated_kind(word))), nan=len(_PRECEDENCE))
