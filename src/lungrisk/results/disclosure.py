"""`--min-cell`: the one pass over finished results, before anything is written. It follows OpenSAFELY.

Small counts are withheld and the rest rounded. A result that is made of counts is worked out again from the rounded
ones, with its interval, because merely rounding it would show where in its five each count lies.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context

import numpy as np

from lungrisk.errors import UsageError, is_whole_number
from lungrisk.results.metric import Kind, Metric
from lungrisk.results.result import Formula, Result, Share
from lungrisk.results.table import ResultRow, Tables
from lungrisk.stats.estimate import Estimate, Z, exact_limits
from lungrisk.wording import SentenceWithCounts

ROUNDED_TO = 5
# The most by which rounding moves a whole number.
_ROUNDING_ERROR = ROUNDED_TO // 2
# A statistic on fewer cases, or people where there is no outcome, gets two significant digits.
FEWEST_FOR_THREE_DIGITS = 100


@dataclass(frozen=True)
class Disclosure:
    """`limit` is the smallest count that may be shown."""

    limit: int

    @classmethod
    def asked_for(cls, min_cell: int | None) -> "Disclosure | None":
        if min_cell is not None and not is_whole_number(min_cell, least=0):
            raise UsageError("--min-cell must be a whole number of people, such as 10.")
        return cls(int(min_cell)) if min_cell and min_cell > 1 else None

    def is_small(self, *counts: float) -> bool:
        # A mean over imputed sets, or a sum of shared places, may miss a whole number by a hair.
        return any(0 < round(count, 6) < self.limit for count in counts)

    def count(self, people: float) -> int | None:
        """None if it is withheld."""
        return None if self.is_small(people) else _rounded_count(people)

    def statistic(self, value: float, cases: int) -> float:
        """For one that has no `Result`, and that tells no count."""
        return _significant(value, digits_for(cases))

    def sentences(self, sentences: Iterable[str]) -> list[str]:
        return [text for text in map(self.sentence, sentences) if text]

    def sentence(self, text: str) -> str:
        return text.without_counts if isinstance(text, SentenceWithCounts) else text

    def tables(self, tables: Tables) -> Tables:
        return {table: [self.row(row) for row in rows] for table, rows in tables.items()}

    def row(self, row: ResultRow) -> ResultRow:
        return replace(row, results={metric: self.result(metric, result) for metric, result in row.results.items()})

    def result(self, metric: Metric, result: Result) -> Result:
        """It is built anew, so nothing exact is carried along."""
        sizes = {"n": self.count(result.n or 0), "events": self.count(result.events or 0)}
        if self._must_withhold(metric, result):
            return replace(Result(math.nan, is_withheld=True), **sizes)  # type: ignore[arg-type]
        made_of = result.made_of
        if not math.isfinite(result.estimate):
            shown = Estimate(math.nan)
        elif isinstance(made_of, Share):
            shown = _from_rounded_share(metric, result, made_of, self.limit)
        elif isinstance(made_of, Formula):
            shown = _from_rounded_formula(metric, result, made_of, self.limit)
        elif metric.kind is Kind.COUNT:
            shown = Estimate(_rounded_count(result.estimate))
        elif metric.kind is Kind.VALUE:
            shown = Estimate(_value_with_few_digits(result))
        else:
            size = result.events or result.n or max(result.describes)
            shown = _with_few_digits(metric, result.as_estimate(), digits_for(size))
        numbers = (shown.estimate, shown.se, shown.low, shown.high, shown.p)
        rounded = made_of and replace(made_of, heads=tuple(map(_rounded_count, made_of.heads)))
        return Result(*numbers, sizes["n"], sizes["events"], result.method, rounded)

    def _must_withhold(self, metric: Metric, result: Result) -> bool:
        people, cases, made_of = result.n or 0, result.events or 0, result.made_of
        counts = [people, *result.describes]
        if made_of is not None:
            is_difference = isinstance(made_of, Formula) and made_of.is_difference
            counts += made_of.heads[1:] if is_difference else made_of.heads
        elif metric.kind is Kind.COUNT:
            counts.append(result.estimate)
        elif not people and not result.describes:
            # Nothing says how many it is of.
            return True
        if metric.kind is Kind.STATISTIC and cases:
            counts += [cases, people - cases]
        return metric.reveals_counts or self.is_small(*counts)


def _rounded(number: float) -> int:
    return ROUNDED_TO * math.floor(number / ROUNDED_TO + 0.5)


def _rounded_count(people: float) -> int:
    """Under a limit below 5, some people must still not read as nobody."""
    return _rounded(people) or (ROUNDED_TO if people >= 2 else 0)


def _significant(number: float, digits: int, rounding: str = ROUND_HALF_EVEN) -> float:
    if not math.isfinite(number):
        return number
    return float(Context(prec=digits, rounding=rounding).create_decimal(f"{number:.12g}"))


def digits_for(cases: float) -> int:
    """By the rounded count, or the digits would tell 99 from 100."""
    return 3 if _rounded(cases) >= FEWEST_FOR_THREE_DIGITS else 2


def _value_with_few_digits(result: Result) -> float:
    """The last decimal of a mean must be worth ten people or more, or it would count those who have a rare value."""
    people = min(result.describes, default=result.n or 0)
    return round(_significant(result.estimate, 3), max(math.floor(math.log10(people / 10)), 0))


def _with_few_digits(metric: Metric, exact: Estimate, digits: int) -> Estimate:
    """Limits and p values are rounded outward, so that nothing seems surer than it is."""
    estimate, low, high = exact.estimate, exact.low, exact.high
    if metric.kind is Kind.COUNT:
        estimate, low, high = _rounded(estimate), float(np.floor(low)), float(np.ceil(high))
    else:
        estimate = _significant(estimate, digits)
        low, high = _significant(low, digits, ROUND_FLOOR), _significant(high, digits, ROUND_CEILING)
    estimate, low, high = np.clip([estimate, low, high], metric.low, metric.high).tolist()
    return Estimate(estimate, _significant(exact.se, 2), low, high, _significant(exact.p, 2, ROUND_CEILING))


def _with_new_limits(metric: Metric, old: Result, estimate: float, low: float, high: float) -> Estimate:
    """Any standard error and p value follow from the limits as they are shown, so that the two never disagree."""
    new = _with_few_digits(metric, Estimate(estimate, low=low, high=high), 3)
    if not math.isnan(old.se):
        new = replace(new, se=_significant((new.high - new.low) / (2 * Z), 2))
    if not math.isnan(old.p) and (metric.pooling != "log" or new.low > 0):
        to_scale = math.log if metric.pooling == "log" else float
        null = to_scale(metric.null)
        tested = Estimate(0, low=to_scale(new.low) - null, high=to_scale(new.high) - null).with_test_of_interval()
        new = replace(new, p=_significant(tested.p, 2, ROUND_CEILING))
    return new


def _from_rounded_share(metric: Metric, result: Result, share: Share, limit: int) -> Estimate:
    """Clopper-Pearson limits that hold for all the counts that round alike, widened as the design widened the old."""
    part, whole = share.heads
    rounded_part, rounded_whole = _rounded_count(part), _rounded_count(whole)
    if not part or not result.estimate:
        if metric.kind is Kind.COUNT or math.isnan(result.high) or not whole:
            return Estimate(0)
        return _with_new_limits(metric, result, 0, *exact_limits(0, rounded_whole - _ROUNDING_ERROR))

    def turned(number: float) -> float:
        """A share as the result has it, and back."""
        if not share.is_inverse:
            return number
        return 1 / number if number else math.inf

    # It holds the weights and the units, and is 1 for a plain share. For a count, it is that of one person.
    exact_factor = result.estimate / turned(part / whole)
    if metric.kind is Kind.COUNT:
        weight = _significant(exact_factor / whole, 3)
        if math.isclose(result.high - result.estimate, result.estimate - result.low):
            # A total with normal limits, as in a survey, is not bounded by the whole as a share is.
            return _from_rounded_formula(metric, result, Formula((part,), lambda people: weight * people), limit)
        factor = weight * rounded_whole
    else:
        factor = _significant(exact_factor, 3)
    estimate = factor * turned(rounded_part / rounded_whole)
    if math.isnan(result.low):
        return _with_few_digits(metric, Estimate(estimate), 3)

    width = abs(turned(result.high / exact_factor) - turned(result.low / exact_factor))
    plain_low, plain_high = exact_limits(min(part / whole, 1), whole)
    design_effect = max(round((width / (plain_high - plain_low)) ** 2, 1), 1)
    fewest, most = rounded_whole - _ROUNDING_ERROR, rounded_whole + _ROUNDING_ERROR
    lowest, _ = exact_limits((rounded_part - _ROUNDING_ERROR) / most, most / design_effect)
    _, highest = exact_limits(min((rounded_part + _ROUNDING_ERROR) / fewest, 1), fewest / design_effect)
    if metric.kind is Kind.COUNT:
        lowest, highest = lowest * fewest / rounded_whole, highest * most / rounded_whole
    low, high = sorted(factor * turned(end) for end in (lowest, highest))
    return _with_new_limits(metric, result, estimate, low, high)


def _from_rounded_formula(metric: Metric, result: Result, formula: Formula, limit: int) -> Estimate:
    """Moves the result by as much as rounding the counts moves its formula; a ratio, on the log scale."""
    to_scale, back = (math.log, math.exp) if metric.pooling == "log" else (float, float)
    exact = list(formula.heads)
    rounded = [float(_rounded_count(count)) for count in exact]
    if formula.is_difference:
        rounded[0] = _rounded(exact[0])
    if metric.pooling == "log" and not result.estimate:
        return Estimate(0)

    def at(heads: list[float]) -> float:
        return to_scale(formula.function(*heads))

    def moved_by_one(heads: list[float], place: int) -> float:
        return abs(at([*heads[:place], heads[place] + 1, *heads[place + 1 :]]) - at(heads))

    centre = to_scale(result.estimate) + at(rounded) - at(exact)
    if metric.kind is Kind.COUNT and moved_by_one(rounded, 0) != 1:
        # All the digits of a weighted total would show the mean weight, and so how many people it is the mean of.
        centre = _significant(centre, 3)
    if not math.isfinite(result.high - result.low) or not moved_by_one(exact, 0):
        return _with_few_digits(metric, Estimate(back(centre)), 3)

    # An interval's width tells how many people drive it, such as the cases on whom two selections disagree.
    margin = max(to_scale(result.high) - to_scale(result.estimate), to_scale(result.estimate) - to_scale(result.low))
    people = (margin / Z / moved_by_one(exact, 0)) ** 2
    margin = Z * moved_by_one(rounded, 0) * math.sqrt(max(_rounded(people), limit) + ROUNDED_TO / 2)
    margin += _ROUNDING_ERROR * sum(moved_by_one(rounded, place) for place in range(len(rounded)))
    return _with_new_limits(metric, result, back(centre), back(centre - margin), back(centre + margin))
