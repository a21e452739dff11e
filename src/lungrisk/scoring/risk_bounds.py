"""Bounds on a model's result in each region, from its own formula run on ranges."""

from typing import Any

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.expressions.possibilities import Possible
from lungrisk.models.application import FORMULA_ROWS, limits_of
from lungrisk.models.model import Model, ModelAt, NotBundled
from lungrisk.scoring.input_bounds import InputBounds
from lungrisk.spans import NotBoundable, Span, as_span

# A bound is not computed in quite the steps of the value that it bounds.
_ROUNDING = 1e-12
# A span takes several NumPy calls for each step, so more people must share them.
_ROWS = 2 * FORMULA_ROWS


def risk_bounds(chosen: ModelAt, regions: InputBounds) -> Possible:
    model = chosen.model
    may_be_outside, is_outside = _outside_the_limits(model, regions)
    low, high = np.full((2, regions.size), np.nan)
    is_open = regions.any_open(model.inputs)
    has_open_age = regions.is_open("age")
    # Plain values are several times quicker than spans, and an open age is the slowest to bound.
    for group in (~is_open, is_open & ~has_open_age, is_open & has_open_age):
        rows = np.flatnonzero(group & ~is_outside)
        for start in range(0, rows.size, _ROWS):
            _fill_bounds(chosen, regions, rows[start : start + _ROWS], low, high)
    has_no_result = ~((high >= model.scale.low) & (low <= model.scale.high))
    margin = np.where(low < high, _ROUNDING, 0)
    if margin.any():
        low = low - margin * np.abs(low)
        high = high + margin * np.abs(high)
    low = np.maximum(low, model.scale.low)
    high = np.minimum(high, model.scale.high)
    low[has_no_result] = high[has_no_result] = np.nan
    return Possible(low, high, may_be_outside | has_no_result)


def _outside_the_limits(model: Model, regions: InputBounds) -> tuple[Bools, Bools]:
    """The regions for part of which the model may not be defined, and those for all of which it is not."""
    people = regions.as_people(regions.low)
    in_part, in_whole = np.zeros((2, regions.size), dtype=bool)
    for limit in limits_of(model):
        try:
            outside: Any = limit(people)
        except NotBoundable:
            outside = Span(0, 1)
        in_part |= outside.high > 0 if isinstance(outside, Span) else outside
        in_whole |= outside.low > 0 if isinstance(outside, Span) else outside
    return in_part, in_whole


def _fill_bounds(chosen: ModelAt, regions: InputBounds, rows: Indices, low: Floats, high: Floats) -> None:
    """Where a formula cannot be bounded, its result could be anything on its scale."""
    model = chosen.model
    assert not isinstance(model.formula, NotBundled), "a model is made ready when it is chosen"
    low_inputs = {name: regions.low[name] for name in model.inputs}
    high_inputs = {name: regions.high[name] for name in model.inputs}
    is_contiguous = rows[-1] - rows[0] < rows.size
    places = slice(rows[0], rows[-1] + 1) if is_contiguous else rows
    part = InputBounds(regions.person, low_inputs, high_inputs, regions.is_product).take(places)
    try:
        with np.errstate(all="ignore"):
            result = as_span(model.formula(part.as_people(model.inputs), chosen.horizon))
    except NotBoundable:
        result = as_span(np.full(rows.size, np.nan))
    low[places], high[places] = result.low, result.high
    is_open = part.any_open(model.inputs)
    if is_open.any():
        low[rows[is_open & np.isnan(result.low)]] = -np.inf
        high[rows[is_open & np.isnan(result.high)]] = np.inf
