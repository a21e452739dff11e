"""How many people a selection takes, how well it captures the cases, and the threshold for a given yield."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from lungrisk.arrays import Bools, Floats
from lungrisk.errors import UsageError
from lungrisk.stats.checked import flags, numbers, shares
from lungrisk.stats.estimate import Estimate, Z, exact_limits
from lungrisk.stats.outcome import Outcome, as_outcome
from lungrisk.stats.survey import Survey, quantile_function, standard_error, weights_of


def _with_limits(value: float, se: float, even_trials: float, people: int) -> Estimate:
    """Clopper-Pearson's interval, on the effective number of people where there are weights (Korn and Graubard)."""
    trials = value * (1 - value) / se**2 if 0 < value < 1 and se > 1e-15 else even_trials
    # Shared places vary less than whole ones, but are no evidence of more people.
    return Estimate(value, se, *exact_limits(value, min(trials, people)), method="Clopper-Pearson")


def _share(in_part: Bools | Floats, weights: Floats, survey: Survey | None) -> Estimate:
    """`in_part` is how much of each person's weight is in the part."""
    total = weights.sum()
    if not total:
        return Estimate(math.nan)
    influence = weights * in_part
    value = min(float(influence.sum() / total), 1.0)
    influence -= value * weights
    se = standard_error(influence, survey) / float(total)
    return _with_limits(value, se, total**2 / (weights @ weights), int(np.count_nonzero(weights != 0)))


@dataclass(frozen=True)
class _WeightSums:
    """Without a survey, these three sums over each of two sets of people give the share that one is of both."""

    weight: float
    squares: float
    people: int

    @classmethod
    def among(cls, weights: Floats, rows: Bools) -> "_WeightSums":
        in_cell = weights * rows
        return cls(float(in_cell.sum()), float(in_cell @ in_cell), int(np.count_nonzero(in_cell != 0)))

    @classmethod
    def unweighted(cls, people: int) -> "_WeightSums":
        return cls(float(people), float(people), people)

    def share_beside(self, other: "_WeightSums") -> Estimate:
        total = self.weight + other.weight
        if not total:
            return Estimate(math.nan)
        value = self.weight / total
        se = math.sqrt((1 - value) ** 2 * self.squares + value**2 * other.squares) / total
        return _with_limits(value, se, total**2 / (self.squares + other.squares), self.people + other.people)


def _is_plain(selected: ArrayLike, survey: Survey | None) -> bool:
    return survey is None and isinstance(selected, np.ndarray) and selected.dtype == bool


def share_selected(selected: ArrayLike, survey: Survey | None = None) -> Estimate:
    """The share of people selected; with a survey, the share of the population that they stand for."""
    if _is_plain(selected, survey):
        rows = flags(selected, "selected")
        count = int(np.count_nonzero(rows))
        return replace(
            _WeightSums.unweighted(count).share_beside(_WeightSums.unweighted(rows.size - count)), n=rows.size
        )
    chosen = shares(selected, "selected")
    return replace(_share(chosen, weights_of(survey, chosen.size), survey), n=chosen.size)


def number_selected(selected: ArrayLike, survey: Survey | None = None) -> Estimate:
    """A plain count; with a survey, the total in the population that it stands for."""
    if survey is None:
        share = share_selected(selected)
        count = np.count_nonzero(selected) if _is_plain(selected, survey) else np.asarray(selected).sum()
        return replace(share.times(share.n), estimate=float(count))
    chosen = shares(selected, "selected")
    weighted = weights_of(survey, chosen.size) * chosen
    total = Estimate(float(weighted.sum()), standard_error(weighted, survey), n=chosen.size, method="survey")
    return total.with_normal_interval(0)


@dataclass(frozen=True)
class Accuracy:
    """How well a selection finds the cases: its two-by-two table, sensitivity, specificity and predictive values."""

    selected: Estimate
    share_selected: Estimate
    # The four cells are weighted for censoring, so they need not be whole.
    true_positives: float
    false_positives: float
    false_negatives: float
    true_negatives: float
    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate

    @property
    def cases(self) -> float:
        """The true positives and false negatives together."""
        return self.true_positives + self.false_negatives

    @property
    def number_needed_to_screen(self) -> Estimate:
        """For one case among those screened, not for one death prevented."""
        ppv = self.ppv
        value, low, high = (1 / share if share else math.inf for share in (ppv.estimate, ppv.high, ppv.low))
        value = value if ppv.estimate else math.nan
        return replace(ppv, estimate=value, se=ppv.se * value**2, low=low, high=high)


def accuracy(selected: ArrayLike, outcome: Outcome | ArrayLike) -> Accuracy:
    """`selected` is 0 or 1 for each person, or the share of a place that people tied at a threshold get."""
    outcome = as_outcome(outcome)
    if _is_plain(selected, outcome.survey):
        return _plain_accuracy(flags(selected, "selected", outcome.n), outcome)
    chosen, survey = shares(selected, "selected", outcome.n), outcome.survey
    not_chosen, case_weights = 1 - chosen, outcome.weights[outcome.cases]

    def share(in_part: Bools | Floats, weights: Floats) -> Estimate:
        return replace(_share(in_part, weights, survey), n=outcome.n, events=outcome.events)

    return Accuracy(
        replace(number_selected(chosen, survey), events=outcome.events),
        share(chosen, outcome.person_weights),
        true_positives=float((case_weights * chosen[outcome.cases]).sum()),
        false_positives=float(outcome.other_weights @ chosen),
        false_negatives=float((case_weights * not_chosen[outcome.cases]).sum()),
        true_negatives=float(outcome.other_weights @ not_chosen),
        sensitivity=replace(_sensitivity(chosen, outcome), n=outcome.n, events=outcome.events),
        specificity=share(not_chosen, outcome.other_weights),
        ppv=share(outcome.is_case, outcome.weights * chosen),
        npv=share(~outcome.is_case, outcome.weights * not_chosen),
    )


def _sensitivity(selected: Bools | Floats, outcome: Outcome) -> Estimate:
    if outcome.survey is None:
        return _share(selected[outcome.cases], outcome.weights[outcome.cases], None)
    # A design's variance is over everyone.
    return _share(selected, outcome.weights * outcome.is_case, outcome.survey)


def _plain_accuracy(chosen: Bools, outcome: Outcome) -> Accuracy:
    """The same in a fifth of the time, which a study's hundreds of subgroups need."""
    case_is_chosen, selected = chosen[outcome.cases], int(np.count_nonzero(chosen))
    if outcome.is_unweighted:
        cases_found = int(np.count_nonzero(case_is_chosen))
        true_positives = _WeightSums.unweighted(cases_found)
        false_positives = _WeightSums.unweighted(selected - cases_found)
        false_negatives = _WeightSums.unweighted(outcome.events - cases_found)
        true_negatives = _WeightSums.unweighted(outcome.n - selected - false_negatives.people)
    else:
        case_weights = outcome.weights[outcome.cases]
        true_positives = _WeightSums.among(case_weights, case_is_chosen)
        false_positives = _WeightSums.among(outcome.other_weights, chosen)
        false_negatives = _WeightSums.among(case_weights, ~case_is_chosen)
        true_negatives = _WeightSums.among(outcome.other_weights, ~chosen)

    def share(part: _WeightSums, rest: _WeightSums) -> Estimate:
        return replace(part.share_beside(rest), n=outcome.n, events=outcome.events)

    chosen_share = share(_WeightSums.unweighted(selected), _WeightSums.unweighted(outcome.n - selected))
    return Accuracy(
        replace(chosen_share.times(outcome.n), estimate=float(selected)),
        chosen_share,
        true_positives=true_positives.weight,
        false_positives=false_positives.weight,
        false_negatives=false_negatives.weight,
        true_negatives=true_negatives.weight,
        sensitivity=share(true_positives, false_negatives),
        specificity=share(true_negatives, false_positives),
        ppv=share(true_positives, false_positives),
        npv=share(true_negatives, false_negatives),
    )


@dataclass(frozen=True)
class Match:
    """A threshold that was chosen to match a number of people or a sensitivity."""

    # Selecting `score >= threshold` gives what was asked for, or more where scores tie.
    threshold: Estimate
    # The highest score that is not selected: any threshold above it selects the same people.
    next_score: float
    # 1 above the threshold and 0 below. To match a number, those on it share the places left, so the sum is exact.
    places: Floats = field(repr=False, compare=False)


def _next_below(values: Floats, threshold: float) -> float:
    return float(values.compress(values < threshold).max(initial=-math.inf))


def match_number(score: ArrayLike, criterion: ArrayLike, survey: Survey | None = None) -> Match:
    """The threshold at which a score selects as many people as a criterion.

    Its interval runs between the scores z√d places either side, d being the people on whom the two
    selections disagree: only they make the two numbers differ from one sample to the next.
    """
    values = numbers(score, "score")
    by_criterion = flags(criterion, "criterion", values.size)
    weights = None if survey is None else weights_of(survey, values.size)

    def weight_of(rows: Bools) -> float:
        return float(np.count_nonzero(rows) if weights is None else weights[rows].sum())

    wanted, total = weight_of(by_criterion), values.size if weights is None else weights.sum()
    if not wanted:
        raise UsageError("The criterion selects nobody, so there is no number to match.")
    from_the_top = quantile_function(-values, weights)

    def score_at(*numbers_selected: float) -> list[float]:
        return [-float(cut) for cut in from_the_top(np.array(numbers_selected) / total)]

    (threshold,) = score_at(wanted)
    above, tied = values > threshold, values == threshold
    share_of_a_place = (wanted - weight_of(above)) / weight_of(tied)
    places = above.astype(float)
    places[tied] = 1.0 if share_of_a_place > 1 - 1e-9 else share_of_a_place
    margin: float
    if weights is None:
        margin = math.ceil(Z * math.sqrt(np.abs(places - by_criterion).sum()))
    else:
        margin = Z * standard_error(weights * (places - by_criterion), survey)
    low, high = score_at(wanted + margin, wanted - margin)
    estimate = Estimate(threshold, low=low, high=high, n=values.size, method="order statistics")
    return Match(estimate, _next_below(values, threshold), places)


def match_sensitivity(score: ArrayLike, outcome: Outcome | ArrayLike, sensitivity: float) -> Match:
    """The highest threshold that finds at least this share of the cases. Its interval is Woodruff's."""
    outcome = as_outcome(outcome)
    values = numbers(score, "score", outcome.n)
    if not 0 < sensitivity <= 1 or not outcome.events:
        raise UsageError("The sensitivity must be above 0 and at most 1, and there must be a case.")

    from_the_top = quantile_function(-values[outcome.cases], outcome.weights[outcome.cases])

    def score_at(share: float) -> float:
        return -float(from_the_top([share])[0])

    threshold = score_at(sensitivity)
    selected = values >= threshold
    margin = Z * _sensitivity(selected, outcome).se
    low = high = math.nan
    if margin > 0:
        low, high = score_at(sensitivity + margin), score_at(sensitivity - margin)
    estimate = replace(outcome.result(threshold, method="order statistics"), low=low, high=high)
    return Match(estimate, _next_below(values, threshold), selected.astype(float))
