"""Bounds on a model's result in each box, from its own formula run on ranges."""

from typing import Any

import numpy as np

from lungrisk.arrays import Floats, Indices
from lungrisk.expressions.possibilities import Possible
from lungrisk.models.application import FORMULA_ROWS, limits_of
from lungrisk.models.model import ModelAt, NotBundled
from lungrisk.scoring.input_bounds import InputBounds
from lungrisk.spans import NotBoundable, Span, as_span

# A bound is not computed in quite the steps of the value that it bounds.
_ROUNDING = 1e-12
# A span takes several NumPy calls for each step, so more people must share them.
_ROWS = 2 * FORMULA_ROWS


def risk_bounds(chosen: ModelAt, boxes: InputBounds) -> Possible:
    model, everyone = chosen.model, boxes.as_people(boxes.low)
    may_be_outside, is_outside = np.zeros((2, boxes.size), dtype=bool)
    for limit in limits_of(model):
        try:
            outside: Any = limit(everyone)
        except NotBoundable:
            outside = Span(0, 1)
        surely, perhaps = (outside.low > 0, outside.high > 0) if isinstance(outside, Span) else (outside, outside)
        may_be_outside, is_outside = may_be_outside | perhaps, is_outside | surely

    low, high = np.full((2, boxes.size), np.nan)
    is_open = boxes.any_open(model.inputs)
    # Plain values are several times quicker than spans, and an open age is the slowest to bound.
    kind = np.where(is_outside, -1, is_open * (1 + boxes.is_open("age")))
    for rows in (np.flatnonzero(kind == it) for it in range(3)):
        for start in range(0, rows.size, _ROWS):
            _bound(chosen, boxes, rows[start : start + _ROWS], low, high)
    has_none = ~((high >= model.scale.low) & (low <= model.scale.high))
    margin = _ROUNDING * (low < high)
    if margin.any():
        low, high = low - margin * np.abs(low), high + margin * np.abs(high)
    low, high = np.maximum(low, model.scale.low), np.minimum(high, model.scale.high)
    low[has_none] = high[has_none] = np.nan
    return Possible(low, high, may_be_outside | has_none)


def _bound(chosen: ModelAt, boxes: InputBounds, rows: Indices, low: Floats, high: Floats) -> None:
    """Where a formula cannot be bounded, its result could be anything on its scale."""
    model = chosen.model
    assert not isinstance(model.formula, NotBundled), "a model is made ready when it is chosen"
    names = dict.fromkeys(model.inputs)
    low_ends, high_ends = ({it: ends[it] for it in names} for ends in (boxes.low, boxes.high))
    places = slice(rows[0], rows[-1] + 1) if rows[-1] - rows[0] < rows.size else rows
    part = InputBounds(boxes.owner, low_ends, high_ends, boxes.is_product).take(places)
    try:
        with np.errstate(all="ignore"):
            result = as_span(model.formula(part.as_people(names), chosen.horizon))
    except NotBoundable:
        result = as_span(np.full(rows.size, np.nan))
    low[places], high[places] = result.low, result.high
    if (is_open := part.any_open(names)).any():
        low[rows[is_open & np.isnan(result.low)]] = -np.inf
        high[rows[is_open & np.isnan(result.high)]] = np.inf
