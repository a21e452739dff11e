"""The codes of a statistics package's column, as text: labelled values, and gaps that say why they are missing.

Such a gap is never left empty, because an empty date of an event means that there was none.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from string import ascii_lowercase
from typing import Any

import polars as pl

from lungrisk.files.cells import SPECIAL_MISSING, as_text
from lungrisk.files.formats.date_formats import AsDates

_UNLABELLED_GAP = ".z"


@dataclass(frozen=True)
class Codes:
    # By stored value, or by special missing value, such as ".a".
    labels: Mapping[Any, Any]
    # SPSS's user-missing values, as ranges from low to high.
    missing: tuple[tuple[Any, ...], ...] = ()

    @cached_property
    def _gaps(self) -> dict[Any, str]:
        """Each labelled user-missing value is spelt as a special missing value, so that all formats read alike."""
        codes = [code for code in self.labels if any(low <= code <= high for low, high in self.missing)]
        return {code: f".{letter}" for code, letter in zip(codes, ascii_lowercase[:-1], strict=False)}

    @property
    def labels_by_text(self) -> dict[Any, Any]:
        return {self._gaps.get(code, code): label for code, label in self.labels.items()}

    def text(self, values: pl.Series, letters: pl.Series | None = None, as_dates: AsDates | None = None) -> pl.Series:
        """`letters` has the letter of each special missing value, where `values` is empty."""
        text = as_text(values)
        if as_dates:
            # A labelled number, or one beyond the calendar, is a code and no date.
            codes = [float(code) for code in self.labels if not SPECIAL_MISSING.fullmatch(str(code))]
            dates = as_text(as_dates(values)).fill_null(text)
            text = text.zip_with(values.cast(pl.Float64).is_in(codes).fill_null(False), dates)
        for low, high in self.missing:
            text = text.set(values.is_between(pl.lit(low), pl.lit(high)).fill_null(False), _UNLABELLED_GAP)
        for code, gap in self._gaps.items():
            text = text.set(values.eq_missing(code), gap)
        return text if letters is None else text.fill_null("." + letters)
