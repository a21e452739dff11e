"""Fit a Cox model's terms in every imputed set and pool them, or say which predictor stands in the way."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.development.predictors import Predictor, equals
from lungrisk.development.recipe import FitContext, Row, require_events
from lungrisk.development.training import TrainingData
from lungrisk.errors import InputError
from lungrisk.models.conditions import Equal
from lungrisk.models.engines.regression import values_of
from lungrisk.people.batch import People
from lungrisk.stats.estimate import chi_square
from lungrisk.stats.proportional import CannotFit, CoxFit, fit_cox
from lungrisk.stats.risk_sets import RiskSets
from lungrisk.wording import listed

# Of a level or a flag that only the recipe asks for.
FEWEST_CASES = 5


@dataclass(frozen=True)
class Term:
    text: str
    of: Callable[[People], Floats | Bools]
    # The predictor, whose terms are selected and tested together.
    group: str
    is_named: bool
    # True for a level, which can go while the others stay.
    is_level: bool = False


def terms_of(predictor: Predictor, people: TrainingData) -> list[Term]:
    variable, text = predictor.variable, predictor.text
    if variable is None or not variable.levels:
        return [Term(text, partial(values_of, predictor.node), text, predictor.is_named)]
    levels = levels_beside_reference(people.values[text], people, partial(equals, variable), predictor.is_named)
    return [Term(equals(variable, it), Equal(text, it), text, predictor.is_named, is_level=True) for it in levels]


def levels_beside_reference(
    values: Floats, people: TrainingData, spell: Callable[[float], str], is_named: bool
) -> list[float]:
    """The reference is the first level with some cases. A lone level is its own term, to be refused as constant."""
    levels = np.unique(values).tolist()
    cases = [int(people.is_case[values == it].sum()) for it in levels]
    if is_named and 0 in cases:
        raise InputError(_no_cases(spell(levels[cases.index(0)])))
    reference = next((it for it, count in zip(levels, cases, strict=True) if count >= FEWEST_CASES), levels[0])
    return [it for it in levels if it != reference] or levels


def _no_cases(text: str) -> str:
    return (
        f"There is no case among the training people with {text}, so its hazard ratio would be 0. Merge that "
        "category with another, by a predictor such as \"x IN ('a', 'b')\"; or leave those people out with --where."
    )


def _explained(fault: CannotFit, terms: Sequence[Term]) -> tuple[str, str]:
    """The cause and the cure."""
    text, *others = (terms[it].text for it in fault.columns)
    return {
        "constant": (f"{text} is the same for everyone in training, or within each stratum", "Leave it out."),
        "collinear": (f"{text} is collinear: it follows from {listed(others)}", "Leave out one of them."),
        "separation": (
            f"{text} separates the cases from the others, so its coefficient has no finite value",
            "Leave it out, or merge its categories; and check that it was recorded before the outcome.",
        ),
        "no convergence": (
            f"the fit does not converge, and the coefficient of {text} moves most",
            "Look for extreme values of it, take its logarithm, or leave it out.",
        ),
    }[fault.fault]


def risk_sets(people: TrainingData, context: FitContext) -> RiskSets:
    time, ties = np.asarray(people.follow_up.time), context.settings.ties or "efron"
    strata = np.unique(people.values[context.strata.name], return_inverse=True)[1] if context.strata else None
    return RiskSets(time, people.is_case, people.likelihood_weights, strata, ties)


def robust_by(people: TrainingData) -> Indices | None:
    return np.arange(people.size) if people.clusters is None and people.weights is not None else people.clusters


def fit_robustly(x: Floats, people: TrainingData, context: FitContext, start: Floats | None = None) -> CoxFit:
    """With a survey's strata, the variance is that of R's `svycoxph`; otherwise that of `coxph`."""
    if people.strata is None:
        return fit_cox(x, risk_sets(people, context), robust_by(people), start=start)
    fit = fit_cox(x, risk_sets(people, context), start=start)
    return replace(fit, variance=people.survey.covariance(fit.influences().T))


def fit_terms(terms: Sequence[Term], people: TrainingData, context: FitContext, start: Floats | None = None) -> CoxFit:
    return fit_robustly(people.table([term.of for term in terms]), people, context, start)


def proportionality(fit: CoxFit, groups: dict[str, list[int]], people: TrainingData) -> list[Row]:
    """The test takes each case for one, so it is scaled down to the effective number of cases."""
    weights = people.likelihood_weights
    scale = 1.0 if weights is None else float(weights[people.is_case].mean())
    tests = (
        chi_square(stats.Estimate(scale * test.estimate), test.df)
        for test in fit.proportional_hazards(list(groups.values()))
    )
    return [
        {"term": name, "chi2": test.estimate, "df": test.df, "p": test.p}
        for name, test in zip(groups, tests, strict=True)
    ]


def with_enough_cases(terms: Sequence[Term], people: TrainingData, notes: list[str]) -> list[Term]:
    kept, merged, left_out = list[Term](), list[str](), list[str]()
    for term, of_cases in zip(terms, people.take(people.is_case).table([term.of for term in terms]).T, strict=True):
        is_rare = np.isin(of_cases, (0, 1)).all() and np.count_nonzero(of_cases) < (
            1 if term.is_named else FEWEST_CASES
        )
        if not is_rare or not np.isin(values := people.table([term.of]), (0, 1)).all():
            kept.append(term)
        elif not values.any() and (term.is_named or term.text != term.group):
            # The fit will find it constant, and refuse it or drop its whole predictor.
            kept.append(term)
        elif term.is_named:
            raise InputError(_no_cases(term.text))
        else:
            (merged if term.is_level else left_out).append(term.text)
    reason = f"for having fewer than {FEWEST_CASES} cases"
    if merged:
        notes.append(f"We merged {listed(merged)} with the reference level, {reason}.")
    if left_out:
        notes.append(f"We left out {listed(left_out)}, {reason}.")
    return kept


def dropping(terms: Sequence[Term], fault: CannotFit, notes: list[str]) -> list[Term]:
    """The terms without the one at fault, unless the user named it."""
    cause, cure = _explained(fault, terms)
    blamed = next((terms[it] for it in fault.columns if not terms[it].is_named), None)
    kept = [it for it in terms if blamed and it is not blamed and (blamed.is_level or it.group != blamed.group)]
    if blamed is None or not kept:
        raise InputError(f"The model cannot be fitted: {cause}. {cure}")
    notes.append(f"We left out {blamed.text if blamed.is_level else blamed.group}, because {cause}.")
    return kept


@dataclass(frozen=True)
class Pooled:
    terms: list[Term]
    estimates: list[stats.Estimate]
    variance: Floats
    # Of the first set.
    centre: Floats
    proportionality: list[Row]

    @property
    def coefficients(self) -> Floats:
        return np.array([it.estimate for it in self.estimates])

    def wald_p(self, group: str) -> float:
        own = columns_by_group(self.terms)[group]
        statistic = self.coefficients[own] @ np.linalg.lstsq(self.variance[np.ix_(own, own)], self.coefficients[own])[0]
        return chi_square(stats.Estimate(float(statistic)), len(own)).p

    def rows(self) -> list[Row]:
        return [coefficient_row(term.text, it) for term, it in zip(self.terms, self.estimates, strict=True)]


def coefficient_row(term: str, it: stats.Estimate, ratio: str | None = "hazard_ratio") -> Row:
    row = {"term": term, "estimate": it.estimate, "se": it.se, "low": it.low, "high": it.high, "p": it.p}
    ends = {"": it.estimate, "_low": it.low, "_high": it.high} if ratio else {}
    return row | {f"{ratio}{end}": math.exp(min(value, 700)) for end, value in ends.items()}


def pooled_estimates(coefficients: Sequence[Floats], variances: Sequence[Floats]) -> list[stats.Estimate]:
    each = zip(np.transpose(coefficients), np.sqrt([np.diag(it) for it in variances]).T, strict=True)
    sets = [list(map(stats.Estimate, values.tolist(), errors.tolist())) for values, errors in each]
    return [stats.pool(it, null=0) if len(it) > 1 else it[0].with_normal_interval().with_test_against(0) for it in sets]


def columns_by_group(terms: Sequence[Term]) -> dict[str, list[int]]:
    return {group: [n for n, it in enumerate(terms) if it.group == group] for group in (it.group for it in terms)}


def pooled_fit(terms: Sequence[Term], sets: Sequence[TrainingData], context: FitContext, notes: list[str]) -> Pooled:
    first = sets[0]
    require_events(first, [it.text for it in terms if it.is_named])
    kept = with_enough_cases(terms, first, notes)
    if not kept:
        raise InputError(f"The model cannot be fitted: every term has under {FEWEST_CASES} cases. Add predictors.")
    require_events(first, [it.text for it in kept])
    del first
    while True:
        try:
            return _pooled(kept, sets, context)
        except CannotFit as fault:
            kept = dropping(kept, fault, notes)


def _pooled(terms: list[Term], sets: Sequence[TrainingData], context: FitContext) -> Pooled:
    coefficients, variances = list[Floats](), list[Floats]()
    for number, people in enumerate(sets):
        context.on_step(f"Fitting: {number + 1} of {len(sets)}")
        fit = fit_terms(terms, people, context, coefficients[0] if coefficients else None)
        if not number:
            centre, groups = fit.centre, {**columns_by_group(terms), "all terms": list(range(len(terms)))}
            checks = proportionality(fit, groups, people)
        coefficients.append(fit.coefficients)
        variances.append(fit.variance)
        # It holds the whole table of terms.
        del fit
    between = np.atleast_2d(np.cov(np.transpose(coefficients))) * (1 + 1 / len(sets)) if len(sets) > 1 else 0
    return Pooled(
        terms, pooled_estimates(coefficients, variances), np.mean(variances, axis=0) + between, centre, checks
    )


def baseline_hazards(
    predictor: Callable[[People], Floats], sets: Sequence[TrainingData], context: FitContext, horizons: Sequence[float]
) -> Floats:
    """A row for each stratum. It is estimated anew for the final coefficients, and pooled on the log scale."""
    found = [
        [it.at(np.array(horizons)) for it in risk_sets(people, context).baselines(people.table([predictor])[:, 0])]
        for people in sets
    ]
    with np.errstate(divide="ignore"):
        return np.asarray(np.exp(np.log(found).mean(axis=0)))


def predictor_of(terms: Sequence[Term], coefficients: Floats, centre: float) -> Callable[[People], Floats]:
    pairs = list(zip(terms, coefficients, strict=True))
    return lambda people: sum((it * term.of(people) for term, it in pairs), np.full(people.size, -centre))


@dataclass
class Derived(Sequence[TrainingData]):
    """The same sets, each changed as it is visited."""

    sets: Sequence[TrainingData]
    change: Callable[[TrainingData], TrainingData]

    def __len__(self) -> int:
        return len(self.sets)

    def __getitem__(self, number: int) -> TrainingData:  # type: ignore[override]
        return self.change(self.sets[number])


def for_other_death(people: TrainingData) -> TrainingData:
    died = people.follow_up.other_death & ~people.is_case
    return replace(people, follow_up=replace(people.follow_up, event=died.astype(float)))
