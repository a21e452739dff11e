"""Whether people who have the event are ranked above those who do not. Tied scores count a half."""

import math
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lungrisk.arrays import Floats, Indices, number_reached, sums_by
from lungrisk.errors import UsageError
from lungrisk.stats.checked import numbers
from lungrisk.stats.dominance import dominated
from lungrisk.stats.estimate import Estimate
from lungrisk.stats.incidence import from_the_end
from lungrisk.stats.outcome import Outcome, as_outcome
from lungrisk.stats.survey import Survey, standard_error

# Whole-number scores are looked up in a table, unless it would have more rows than this for each person.
_MOST_RANKS_EACH = 16


@dataclass(frozen=True)
class Concordance(Estimate):
    """An AUC or Harrell's C, with what `difference` needs to compare it with another."""

    # Each person's contribution to the error; their squares sum to the variance.
    influence: Floats = field(default_factory=lambda: np.empty(0), repr=False, compare=False)
    survey: Survey | None = field(default=None, repr=False, compare=False)
    # For Harrell's C: those that are concordant, discordant and tied in score.
    pairs: tuple[float, float, float] | None = None

    @property
    def alone(self) -> Estimate:
        """Without what it holds about each person."""
        return Estimate(**{part.name: getattr(self, part.name) for part in fields(Estimate)})


def _concordance(value: float, influence: Floats, outcome: Outcome, method: str) -> Concordance:
    result = outcome.result(value, _standard_error(influence, outcome.events, outcome.survey), method)
    return Concordance(**vars(result.with_normal_interval(0, 1)), influence=influence, survey=outcome.survey)


def _standard_error(influence: Floats, events: int, survey: Survey | None) -> float:
    # One case shows no spread among cases, and that is most of the error.
    return standard_error(influence, survey) if events > 1 else math.nan


def _undefined(outcome: Outcome, method: str) -> Concordance:
    return _concordance(math.nan, np.full(outcome.n, np.nan), outcome, method)


def ranks_among(case_values: Floats, values: Floats) -> Indices:
    """Odd for a value that a case has, even for those between. Every comparison involves a case."""
    distinct = np.unique(case_values)
    ranks = number_reached(distinct, values)
    a_case_has = np.append(np.nan, distinct).take(ranks) == values
    ranks *= 2
    ranks -= a_case_has
    return ranks


def _rank_table(score: NDArray[Any], outcome: Outcome) -> Indices | None:
    """The rank of each score, if they are small whole numbers. Looking it up is several times faster than a search."""
    if score.dtype != np.uint32 or score.shape != (outcome.n,):
        return None
    highest = int(score.max())
    if highest >= _MOST_RANKS_EACH * outcome.n:
        return None
    a_case_has = np.zeros(highest + 1, dtype=np.intp)
    a_case_has[score[outcome.cases]] = 1
    return np.asarray(2 * np.cumsum(a_case_has) - a_case_has)


def _ranks(score: ArrayLike, outcome: Outcome) -> Indices:
    given = np.asarray(score)
    if (rank_of := _rank_table(given, outcome)) is not None:
        return np.asarray(rank_of.take(given))
    values = numbers(score, "score", outcome.n)
    return ranks_among(values[outcome.cases], values)


def auc(score: ArrayLike, outcome: Outcome | ArrayLike) -> Concordance:
    """The chance that a case by the horizon outscores a non-case.

    The variance is DeLong's under `binary`. Otherwise people are weighted for censoring, and the variance
    takes those weights as known.
    """
    outcome = as_outcome(outcome)
    ranks = _ranks(score, outcome)
    placements = _placements(ranks[outcome.cases], sums_by(ranks, outcome.other_weights), outcome)
    if placements is None:
        return _undefined(outcome, _auc_method(outcome))
    influence = placements.other_influence.take(ranks)
    influence[outcome.cases] = placements.case_influence
    influence *= outcome.weights
    return _concordance(placements.auc, influence, outcome, _auc_method(outcome))


def auc_alone(score: NDArray[Any], outcome: Outcome) -> Estimate:
    """As `auc(score, outcome).alone`. With ranks for scores and no weights, one count of the people gives it all."""
    rank_of = _rank_table(score, outcome) if outcome.is_unweighted and 1 < outcome.events < outcome.n else None
    if rank_of is None:
        return auc(score, outcome).alone
    case_ranks = rank_of[score[outcome.cases]]
    others_at_rank = sums_by(rank_of, sums_by(score, None))
    others_at_rank -= sums_by(case_ranks, None, others_at_rank.size)
    placements = _placements(case_ranks, others_at_rank, outcome)
    assert placements is not None
    variance = others_at_rank @ placements.other_influence**2 + placements.case_influence @ placements.case_influence
    return outcome.result(placements.auc, math.sqrt(variance), _auc_method(outcome)).with_normal_interval(0, 1)


def _auc_method(outcome: Outcome) -> str:
    if outcome.survey:
        return "survey"
    return "DeLong" if outcome.method == "binary" else "IPCW"


class _Placements(NamedTuple):
    auc: float
    # For each unit of weight: of a non-case at each rank, and of each case.
    other_influence: Floats
    case_influence: Floats


def _placements(case_ranks: Indices, others_at_rank: Floats, outcome: Outcome) -> _Placements | None:
    """None without both cases and others."""
    cases_at_rank = sums_by(case_ranks, outcome.weights[outcome.cases], others_at_rank.size)
    case_total, other_total = cases_at_rank.sum(), others_at_rank.sum()
    if not case_total or not other_total:
        return None
    others_below = (np.cumsum(others_at_rank) - others_at_rank / 2) / other_total
    cases_above = (case_total - np.cumsum(cases_at_rank) + cases_at_rank / 2) / case_total
    value = min(float((cases_at_rank * others_below).sum() / case_total), 1.0)
    if _auc_method(outcome) == "DeLong":
        # DeLong's two variances divide by n − 1.
        case_total, other_total = (math.sqrt(count * max(count - 1, 1)) for count in (case_total, other_total))
    return _Placements(value, (cases_above - value) / other_total, (others_below[case_ranks] - value) / case_total)


def _from_the_top(score: ArrayLike, outcome: Outcome, weights: Floats) -> tuple[Floats, Floats]:
    """The share of cases, and the sum of these weights, down to each score that a case has, and to those between."""
    ranks, rows = _ranks(score, outcome), outcome.cases
    people = sums_by(ranks, weights)
    cases = np.cumsum(sums_by(ranks[rows], outcome.weights[rows], people.size)[::-1])
    return cases / (cases[-1] or math.nan), np.cumsum(people[::-1])


def pr_auc(score: ArrayLike, outcome: Outcome | ArrayLike) -> Estimate:
    """The area under the precision-recall curve, as average precision. Chance gives the observed risk."""
    outcome = as_outcome(outcome)
    recall, selected = _from_the_top(score, outcome, outcome.weights)
    precision = recall * (outcome.weights @ outcome.is_case) / np.where(selected > 0, selected, np.inf)
    return outcome.result(float(np.diff(recall, prepend=0) @ precision), method="average precision")


def capture_curve(score: ArrayLike, outcome: Outcome | ArrayLike, shares: ArrayLike) -> Floats:
    """The share of cases among each share of people with the highest scores. Tied people share the last places."""
    outcome = as_outcome(outcome)
    captured, selected = _from_the_top(score, outcome, outcome.person_weights)
    wanted = numbers(shares, "shares", low=0, high=1)
    return np.asarray(np.interp(wanted, np.append(0, selected / selected[-1]), np.append(0, captured)))


def harrell_c(score: ArrayLike, outcome: Outcome | ArrayLike) -> Concordance:
    """Of pairs in which one has the event first, the share in which that one scores higher.

    Follow-up is cut at the horizon and competing events are censored, whatever the outcome's method. At a
    tied time an event comes before a censoring, and two events make no pair.
    """
    outcome = as_outcome(outcome)
    if outcome.time is None:
        raise UsageError("Harrell's C needs times. Give them to Outcome, or use auc.")
    time = outcome.time
    cases = outcome.cases[np.argsort(time[outcome.cases], kind="stable")]
    if not cases.size:
        return _undefined(outcome, "Harrell")
    # Most people outlast every case, and then only their rank matters. So one row stands for all those of a rank.
    leaves_early = outcome.is_case | (time < time[cases[-1]])
    early = np.flatnonzero(leaves_early)
    everyones_ranks = _ranks(score, outcome)
    outlasting = sums_by(everyones_ranks, outcome.person_weights * ~leaves_early)
    ranks = np.append(everyones_ranks[early], np.arange(outlasting.size))
    weights = np.append(outcome.person_weights[early], outlasting)
    case_times, cases = time[cases], np.searchsorted(early, cases)
    case_weights = weights[cases]
    # A person makes a pair with each of the first `earlier` cases.
    earlier = np.append(number_reached(case_times, time[early]), np.full(outlasting.size, cases.size))
    earlier[cases] = np.searchsorted(case_times, case_times, side="left")
    if not earlier[weights > 0].any():
        return _undefined(outcome, "Harrell")

    # Each person's pairs as the later of the two, and each case's as the earlier.
    pairs = np.append(0, np.cumsum(case_weights)).take(earlier)
    case_pairs = from_the_end(sums_by(earlier, weights, cases.size + 1))[1:]
    against, case_discordant, case_ties = _pairs_against(ranks, cases, earlier, weights)
    pairs[cases] += case_pairs
    against[cases] += case_discordant + case_ties / 2

    total = float(case_weights @ case_pairs)
    discordant = float(case_weights @ case_discordant)
    tied = float(case_weights @ case_ties)
    value = min(max((total - discordant - tied / 2) / total, 0.0), 1.0)
    by_row = ((1 - value) * pairs - against) / total
    influence = by_row[early.size :].take(everyones_ranks)
    influence[early] = by_row[: early.size]
    influence *= outcome.person_weights
    concordant = total - discordant - tied
    return replace(_concordance(value, influence, outcome, "Harrell"), pairs=(concordant, discordant, tied))


def _pairs_against(ranks: Indices, cases: Indices, earlier: Indices, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The weight of the pairs that count against the score. The cases are in order of time.

    First, for each person: the earlier cases that score lower, and half of those that tie. Then, for each case:
    the later people who score higher; and those who tie.
    """
    case_weights, case_ranks = weights[cases], ranks[cases]
    by_score = np.argsort(case_ranks, kind="stable")
    places = np.argsort(by_score)
    cases_at_rank = np.bincount(case_ranks, minlength=ranks.max() + 1)
    lower = (np.cumsum(cases_at_rank) - cases_at_rank).take(ranks)
    against, case_discordant = dominated(places, case_weights, earlier, lower, weights)

    # The earlier cases that have a person's own score are a run in the order of the scores.
    tied = np.flatnonzero((cases_at_rank > 0).take(ranks))
    slots = cases.size + 1
    start = lower[tied]
    end = np.searchsorted((case_ranks * slots)[by_score] + by_score, ranks[tied] * slots + earlier[tied])
    weight_before = np.append(0, np.cumsum(case_weights[by_score]))
    against[tied] += (weight_before[end] - weight_before[start]) / 2
    case_ties = np.cumsum(sums_by(start, weights[tied], slots) - sums_by(end, weights[tied], slots))[places]
    return against, case_discordant, case_ties


def difference(first: Concordance, second: Concordance) -> Estimate:
    """First minus second, for two AUCs or two Cs on the same people, with a two-sided test."""
    if (first.n, first.events, first.method) != (second.n, second.events, second.method):
        raise UsageError("A paired difference needs the same statistic on the same people and outcome.")
    se = _standard_error(first.influence - second.influence, first.events, first.survey)
    result = Estimate(first.estimate - second.estimate, se, n=first.n, events=first.events, method=first.method)
    return result.with_normal_interval(-1, 1).with_test_against(0)
