"""Bounds on a model's result in each region, from its own formula run on ranges."""

from typing import Any

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.expressions.possibilities import Possible
from lungrisk.models.application import FORMULA_ROWS, limits_of
from lungrisk.models.model import Model, ModelAt, NotBundled, Scale
from lungrisk.scoring.input_bounds import InputBounds
from lungrisk.spans import NotBoundable, Span, as_span, has_spans

# A bound is not computed in quite the steps of the value that it bounds.
_ROUNDING = 1e-12
# A span takes several NumPy calls for each step, so more people must share them.
_ROWS = 2 * FORMULA_ROWS


def risk_bounds(chosen: ModelAt, regions: InputBounds, among: Bools | None = None) -> Possible:
    """With `among`, the other regions get no result."""
    model = chosen.model
    may_be_outside, is_outside = _outside_the_limits(model, regions)
    is_wanted = ~is_outside if among is None else among & ~is_outside
    low, high = np.full((2, regions.size), np.nan)
    is_open = regions.any_open(model.inputs)
    has_open_age = regions.is_open("age")
    # Plain values are several times quicker than spans, and an open age is the slowest to bound.
    for group in (~is_open, is_open & ~has_open_age, is_open & has_open_age):
        rows = np.flatnonzero(group & is_wanted)
        for start in range(0, rows.size, _ROWS):
            part = rows[start : start + _ROWS]
            low[part], high[part] = _on_scale(_formula_bounds(chosen, regions, part), model.scale)
    return Possible(low, high, may_be_outside | np.isnan(low))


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


def _formula_bounds(chosen: ModelAt, regions: InputBounds, rows: Indices) -> Span:
    """All of the rows have an open input, or none has."""
    model = chosen.model
    assert not isinstance(model.formula, NotBundled), "a model is made ready when it is chosen"
    is_contiguous = rows[-1] - rows[0] < rows.size
    people = regions.as_people(model.inputs, slice(rows[0], rows[-1] + 1) if is_contiguous else rows)
    try:
        with np.errstate(all="ignore"):
            result = as_span(model.formula(people, chosen.horizon))
    except NotBoundable:
        return _bounds_of_each_kind_of_gap(chosen, regions, rows)
    if not has_spans(*people.values.values()):
        return result
    # An end that is NaN could be anything.
    return Span(np.fmax(result.low, -np.inf), np.fmin(result.high, np.inf))


def _bounds_of_each_kind_of_gap(chosen: ModelAt, regions: InputBounds, rows: Indices) -> Span:
    """Where a formula cannot be bounded, its result could be anything. One person's gap must not do that to another."""
    bounds = Span(np.full(rows.size, -np.inf), np.full(rows.size, np.inf))
    for name in chosen.model.inputs:
        is_open = regions.is_open(name)[rows]
        if is_open.any() and not is_open.all():
            for kind in (is_open, ~is_open):
                of_kind = _formula_bounds(chosen, regions, rows[kind])
                bounds.low[kind], bounds.high[kind] = of_kind.low, of_kind.high
            break
    return bounds


def _on_scale(result: Span, scale: Scale) -> tuple[Floats, Floats]:
    """The ends, with a margin for rounding; NaN where the whole range is off the scale."""
    low, high = result.low, result.high
    has_result = (high >= scale.low) & (low <= scale.high)
    if low is not high:
        margin = np.where(low < high, _ROUNDING, 0)
        if margin.any():
            low = low - margin * np.abs(low)
            high = high + margin * np.abs(high)
        low = np.maximum(low, scale.low)
        high = np.minimum(high, scale.high)
    if has_result.all():
        return low, high
    return np.where(has_result, low, np.nan), np.where(has_result, high, np.nan)
