"""The assumptions on which a `no` rests, in words and as questions. A 0 that stands for no record is one of them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.people.batch import People
from lungrisk.people.reasons import Note, Reason, ReasonKind
from lungrisk.scoring.input_bounds import HISTORY
from lungrisk.scoring.rule_bounds import NO, RuleBounds
from lungrisk.selection.questions import Question, open_inputs, put_family_history_first, without_assumptions
from lungrisk.selection.reasons import in_words

# The variables that have their value from one assumption, each with its rows.
_Filled = Mapping[str, Bools]
# An answer of yes about family history leaves these to be assumed in turn.
_FAMILY_DETAILS = ("family_lung_cancer_count", "family_lung_cancer_early")
# A relative change in a bound that is more than rounding.
_LEAST_RISE = 1e-9


def assumptions_behind_no(bounds: RuleBounds) -> tuple[list[Note], dict[str, Question]]:
    """For people whose `no` would be open if nothing were assumed."""
    unassumed = replace(bounds, people=without_assumptions(bounds)[0])
    is_open = _inputs_that_may_matter(unassumed)
    assumptions = _assumptions(bounds)
    ranks = {reason: _rank(bounds, unassumed, filled, is_open) for reason, filled in assumptions.items()}
    # A rule that speaks of gaps itself can hang on a value in a way that no bound shows.
    has_none = np.all([np.isnan(rank) for rank in ranks.values()], axis=0)
    questions: dict[str, Question] = {}
    for reason, filled in assumptions.items():
        rank = ranks[reason]
        rank[has_none & np.any(list(filled.values()), axis=0)] = 0
        asked = {reason.variable: rank}
        for name in _FAMILY_DETAILS:
            if name in filled and name != reason.variable:
                asked[name] = np.where(filled[name] & is_open[name], rank, np.nan)
        for name, its_rank in asked.items():
            question = Question(its_rank.copy(), np.zeros(rank.size))
            if not np.isnan(its_rank).all():
                questions[name] = question.joined_with(questions[name]) if name in questions else question
    put_family_history_first(questions)
    return list(_notes({reason: ~np.isnan(rank) for reason, rank in ranks.items()})), questions


def _assumptions(bounds: RuleBounds) -> dict[Reason, _Filled]:
    """A derived value has the reason of the assumption that it follows from."""
    assumptions: defaultdict[Reason, dict[str, Bools]] = defaultdict(dict)
    for name in bounds.variables:
        for reason, rows in bounds.people.notes_on(name, "assumed", "unrecorded"):
            if rows.any():
                assumptions[reason][name] = rows | assumptions[reason].get(name, False)
    return dict(sorted(assumptions.items(), key=lambda assumption: (assumption[0].variable, assumption[0].value)))


def _inputs_that_may_matter(unassumed: RuleBounds) -> dict[str, Bools]:
    """Those that an open condition reads. The parts of a smoking history limit one another, so they go together."""
    is_open = open_inputs(unassumed)
    has_open_history = np.any([is_open[name] for name in HISTORY], axis=0)
    return is_open | dict.fromkeys(HISTORY, np.asarray(has_open_history))


def _rank(bounds: RuleBounds, unassumed: RuleBounds, filled: _Filled, is_open: Mapping[str, Bools]) -> Floats:
    """NaN where this assumption cannot matter.

    One that could change the decision by itself comes first; between equals, that which could raise a risk most.
    """
    rank = np.full(bounds.people.size, np.nan)
    rows = np.any([is_filled & is_open[name] for name, is_filled in filled.items()], axis=0)
    if not rows.any():
        return rank
    alone = bounds.of_rows(rows, _with_values_of(unassumed.people, bounds.people, filled).take(rows))
    rise = _rise(_highest_risks(bounds)[:, rows], _highest_risks(alone))
    is_enough = alone.decisions() != NO
    rank[rows] = is_enough + rise / (1 + rise)

    # Where only a model reads it, it may be at its riskiest value already, whatever the others are.
    is_read_by_rule = any(name in bounds.rule.variables or name in HISTORY for name in filled)
    is_idle = np.zeros_like(rows)
    is_idle[rows] = ~is_enough & (rise < _LEAST_RISE)
    if is_idle.any() and not is_read_by_rule:
        others = bounds.of_rows(is_idle, _with_values_of(bounds.people, unassumed.people, filled).take(is_idle))
        rise = _rise(_highest_risks(others), _highest_risks(unassumed)[:, is_idle])
        rank[is_idle] = np.where(rise < _LEAST_RISE, np.nan, 0)
    return rank


def _with_values_of(source: People, people: People, filled: _Filled) -> People:
    """`people`, but with what `source` has for those variables and rows."""
    changed = People(people.size, dict(people.values), ranges=dict(people.ranges))
    for name, rows in filled.items():
        changed.fill(name, source[name], rows)
        low, high = source.ranges.get(name, (np.nan, np.nan))
        changed.set_range(name, low, high, rows)
    return changed


def _highest_risks(bounds: RuleBounds) -> Floats:
    """A row for each of the rule's models."""
    return np.array([bounds.risk(model).high for model in bounds.rule.models]).reshape(-1, bounds.people.size)


def _rise(before: Floats, after: Floats) -> Floats:
    """For each person, the largest change in a model's result, as a share of what it was."""
    with np.errstate(all="ignore"):
        shares = np.nan_to_num(np.abs(after - before) / np.abs(before), posinf=1e9)
    return np.asarray(np.where(np.isnan(before) != np.isnan(after), 1, shares).max(axis=0, initial=0))


def _notes(rows_by_assumption: Mapping[Reason, Bools]) -> Iterator[Note]:
    """One for each set of assumed values that someone has, and one for each set of missing records."""
    assumed, unrecorded = {}, {}
    for reason, rows in rows_by_assumption.items():
        if reason.kind is ReasonKind.ASSUMED:
            assumed[f"{reason.variable}={reason.value}"] = rows
        else:
            unrecorded[in_words(reason.variable)] = rows
    for kind, rows_by_words in ((ReasonKind.RESTS_ON_ASSUMED, assumed), (ReasonKind.RESTS_ON_NO_RECORD, unrecorded)):
        for words, rows in _sets_of(rows_by_words):
            yield Reason(kind, value=words), rows


def _sets_of(rows_by_words: Mapping[str, Bools]) -> Iterator[tuple[tuple[str, ...], Bools]]:
    remaining = np.any(list(rows_by_words.values()), axis=0)
    while remaining.any():
        example = remaining.argmax()
        is_alike = np.all([rows == rows[example] for rows in rows_by_words.values()], axis=0)
        yield tuple(words for words, rows in rows_by_words.items() if rows[example]), is_alike
        remaining &= ~is_alike
