"""Pieces that several formulas share."""

import csv
from collections.abc import Callable, Iterable
from functools import cache, reduce
from importlib.resources import files

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.spans import has_spans, through

NO_TERMS_STATED = "Published in the paper; lungrisk knows of no terms that restrict its use."
# Few enough for a table of terms to stay in the processor's cache.
_CELLS_AT_ONCE = 50_000
# For fewer, it is the number of NumPy calls that takes the time.
FEW_PEOPLE = 100


def logistic(logit: Floats) -> Floats:
    return through(lambda value: 1 / (1 + np.exp(-value)), logit)


def cox_risk(baseline_survival: Floats | float, predictor: Floats) -> Floats:
    """1 − S₀^exp(predictor), without losing the digits of a small risk."""
    risk: Floats = -np.expm1(np.log(baseline_survival) * np.exp(predictor))
    return risk


def band(values: Floats, starts: Iterable[float]) -> Indices:
    """0 below the first start, 1 from it, and so on."""
    cuts = np.array(starts)
    if values.size < FEW_PEOPLE:
        return cuts.searchsorted(values, side="right")
    return np.asarray(cuts.size - sum((values < cut).view(np.int8) for cut in cuts), dtype=np.intp)


def by_band(values: Floats, by_start: dict[float, float], below: float = 0) -> Floats:
    """The coefficient of the last band that starts at or below each value."""
    coefficients = np.array([below, *by_start.values()], dtype=float)
    return through(lambda points: coefficients[band(points, list(by_start))], values, by_start.keys)


def predictors(terms: Iterable[tuple[Floats | Bools, tuple[float, ...]]]) -> Floats:
    """Σ term × coefficient for several equations at once; one row each."""
    columns, coefficients = zip(*terms, strict=True)
    if has_spans(*columns) or columns[0].size >= FEW_PEOPLE:
        products = (np.array(row)[:, None] * column for column, row in zip(columns, coefficients, strict=True))
        return reduce(np.add, products)  # type: ignore[no-any-return]
    return add_rows(np.array(coefficients, dtype=float)[:, :, None] * np.array(columns, dtype=float)[:, None])


def sum_in_order(terms_of: Callable[[slice], Floats], steps: int, people: int) -> Floats:
    """Each person's sum over the rows of a table with a column for each, made a few people at a time."""
    total = np.zeros(people)
    width = max(_CELLS_AT_ONCE // max(steps, 1), 1)
    for start in range(0, people if steps else 0, width):
        total[start : start + width] = add_rows(terms_of(slice(start, start + width)))
    return total


def add_rows(table: Floats) -> Floats:
    """A matrix product or `sum` would be shorter, but their last digits depend on the size of the batch."""
    # Both add in the same order. A running sum is the quicker for a few people, and a loop for many.
    return np.asarray(table.cumsum(axis=0)[-1] if table.shape[-1] < FEW_PEOPLE else reduce(np.add, table))


@cache
def parameter_table(name: str) -> list[dict[str, str]]:
    """The rows of a file in `published/tables`."""
    text = files(__package__).joinpath("published", "tables", name).read_text(encoding="utf-8")
    return list(csv.DictReader(text.splitlines()))
