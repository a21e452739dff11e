"""Fit a Cox model's terms in every imputed set and pool them, or say which predictor stands in the way."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Floats, Indices
from lungrisk.development.predictors import Predictor, equals
from lungrisk.development.recipe import FitContext, FitError, Formula, Row, baseline_survival, column_of, require_events
from lungrisk.development.training import TrainingData
from lungrisk.models.conditions import Equal
from lungrisk.models.engines.regression import values_of
from lungrisk.people.batch import People
from lungrisk.stats.estimate import chi_square
from lungrisk.stats.proportional import CannotFit, CoxFit, fit_cox
from lungrisk.stats.risk_sets import RiskSets
from lungrisk.wording import listed

# Of a level or a flag that only the recipe asks for.
FEWEST_CASES = 5
# Its exponential is still a finite number.
LARGEST_LOG_RATIO = 700
_CANNOT_FIT = "The model cannot be fitted"


@dataclass(frozen=True)
class Term:
    text: str
    formula: Formula
    # The predictor, whose terms are selected and tested together.
    group: str
    is_named: bool
    # True for a level, which can go while the others stay.
    is_level: bool = False


def terms_of(predictor: Predictor, people: TrainingData) -> list[Term]:
    variable, text, is_named = predictor.variable, predictor.text, predictor.is_named
    if variable is None or not variable.levels:
        return [Term(text, partial(values_of, predictor.node), text, is_named)]
    levels = levels_beside_reference(people.values[text], people, partial(equals, variable), is_named)
    return [Term(equals(variable, level), Equal(text, level), text, is_named, is_level=True) for level in levels]


def design_matrix(terms: Sequence[Term], people: TrainingData) -> Floats:
    """A row for each person, and a column for each term."""
    return people.table([term.formula for term in terms])


def columns_by_group(terms: Sequence[Term]) -> dict[str, list[int]]:
    columns: dict[str, list[int]] = {}
    for column, term in enumerate(terms):
        columns.setdefault(term.group, []).append(column)
    return columns


def levels_beside_reference(
    values: Floats, people: TrainingData, spell: Callable[[float], str], is_named: bool
) -> list[float]:
    """The reference is the first level with some cases. A lone level is its own term, to be refused as constant."""
    cases = {level: int(people.is_case[values == level].sum()) for level in np.unique(values).tolist()}
    for level, count in cases.items():
        if is_named and not count:
            raise NoCasesError(spell(level))
    with_enough = [level for level, count in cases.items() if count >= FEWEST_CASES]
    reference = (with_enough or list(cases))[0]
    return [level for level in cases if level != reference] or [reference]


class NoCasesError(FitError):
    def __init__(self, term: str) -> None:
        super().__init__(
            f"there is no case among the training people with {term}, so its hazard ratio would be 0",
            "Merge that category with another, by a predictor such as \"x IN ('a', 'b')\"; or leave those people out "
            "with --where.",
        )
        self.term = term


def _explained(fault: CannotFit, terms: Sequence[Term]) -> FitError:
    text, *others = (terms[column].text for column in fault.columns)
    cause, cure = {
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
    return FitError(cause, cure, opening=_CANNOT_FIT)


def risk_sets(people: TrainingData, context: FitContext) -> RiskSets:
    time = np.asarray(people.follow_up.time)
    strata = np.unique(people.values[context.strata.name], return_inverse=True)[1] if context.strata else None
    return RiskSets(time, people.is_case, people.likelihood_weights, strata, context.settings.ties or "efron")


def variance_clusters(people: TrainingData) -> Indices | None:
    """The units of a robust variance; None where the model's own variance holds."""
    if people.clusters is None and people.weights is not None:
        return np.arange(people.size)
    return people.clusters


def fit_robustly(x: Floats, people: TrainingData, context: FitContext, start: Floats | None = None) -> CoxFit:
    """With a survey's strata or a subcohort, the variance is that of R's `svycoxph`; otherwise that of `coxph`."""
    if people.strata is None and people.case_cohort is None:
        return fit_cox(x, risk_sets(people, context), variance_clusters(people), start=start)
    fit = fit_cox(x, risk_sets(people, context), start=start)
    return replace(fit, variance=people.survey.covariance(fit.influences().T))


def fit_terms(terms: Sequence[Term], people: TrainingData, context: FitContext, start: Floats | None = None) -> CoxFit:
    return fit_robustly(design_matrix(terms, people), people, context, start)


def proportionality(fit: CoxFit, groups: dict[str, list[int]], people: TrainingData) -> list[Row]:
    """The test takes each case for one, so it is scaled down to the effective number of cases."""
    weights = people.likelihood_weights
    scale = 1.0 if weights is None else float(weights[people.is_case].mean())
    rows = []
    for name, unscaled in zip(groups, fit.proportional_hazards(list(groups.values())), strict=True):
        test = chi_square(stats.Estimate(scale * unscaled.estimate), unscaled.df)
        rows.append({"term": name, "chi2": test.estimate, "df": test.df, "p": test.p})
    return rows


def _is_flag(values: Floats) -> bool:
    return bool(np.isin(values, (0, 1)).all())


def with_enough_cases(terms: Sequence[Term], people: TrainingData, notes: list[str]) -> list[Term]:
    """Without the flags and levels that too few cases have."""
    kept: list[Term] = []
    merged: list[str] = []
    left_out: list[str] = []
    for term, in_cases in zip(terms, design_matrix(terms, people.take(people.is_case)).T, strict=True):
        fewest = 1 if term.is_named else FEWEST_CASES
        if not _is_flag(in_cases) or np.count_nonzero(in_cases) >= fewest:
            kept.append(term)
            continue
        in_everyone = column_of(people, term.formula)
        if not _is_flag(in_everyone):
            kept.append(term)
        elif not in_everyone.any() and (term.is_named or term.text != term.group):
            # The fit will find it constant, and refuse it or drop its whole predictor.
            kept.append(term)
        elif term.is_named:
            raise NoCasesError(term.text)
        elif term.is_level:
            merged.append(term.text)
        else:
            left_out.append(term.text)
    reason = f"for having fewer than {FEWEST_CASES} cases"
    if merged:
        notes.append(f"We merged {listed(merged)} with the reference level, {reason}.")
    if left_out:
        notes.append(f"We left out {listed(left_out)}, {reason}.")
    return kept


def without_faulty_term(terms: Sequence[Term], fault: CannotFit, notes: list[str]) -> list[Term]:
    """A term that the user named is never dropped, and nor is the last: then the fault is raised, in words."""
    error = _explained(fault, terms)
    droppable = [terms[column] for column in fault.columns if not terms[column].is_named]
    if not droppable:
        raise error
    faulty = droppable[0]
    if faulty.is_level:
        kept = [term for term in terms if term is not faulty]
    else:
        kept = [term for term in terms if term.group != faulty.group]
    if not kept:
        raise error
    notes.append(f"We left out {faulty.text if faulty.is_level else faulty.group}, because {error.cause}.")
    return kept


@dataclass(frozen=True)
class PooledCoxFit:
    terms: list[Term]
    estimates: list[stats.Estimate]
    variance: Floats
    # These two are of the first set.
    term_means: Floats
    proportionality: list[Row]
    coefficients_by_set: list[Floats]
    variances_by_set: list[Floats]

    @property
    def coefficients(self) -> Floats:
        return np.array([coefficient.estimate for coefficient in self.estimates])

    def log_ratio(self, differences: Floats) -> stats.Estimate:
        """Between two people whose terms differ by these amounts. It is pooled as a coefficient is."""
        if not differences.any():
            return stats.Estimate(0.0, 0.0, low=0.0, high=0.0)
        contrast = differences[None, :]
        values = [contrast @ coefficients for coefficients in self.coefficients_by_set]
        return pooled_estimates(values, [contrast @ variance @ contrast.T for variance in self.variances_by_set])[0]

    def wald_p(self, group: str) -> float:
        columns = columns_by_group(self.terms)[group]
        coefficients = self.coefficients[columns]
        variance = self.variance[np.ix_(columns, columns)]
        statistic = coefficients @ np.linalg.lstsq(variance, coefficients)[0]
        return chi_square(stats.Estimate(float(statistic)), len(columns)).p

    def rows(self) -> list[Row]:
        return [coefficient_row(term.text, estimate) for term, estimate in zip(self.terms, self.estimates, strict=True)]


def coefficient_row(term: str, coefficient: stats.Estimate, ratio: str | None = "hazard_ratio") -> Row:
    """`ratio` names the columns of the coefficient's exponential, if that has a meaning."""
    row: Row = {
        "term": term,
        "estimate": coefficient.estimate,
        "se": coefficient.se,
        "low": coefficient.low,
        "high": coefficient.high,
        "p": coefficient.p,
    }
    if ratio:
        logs = {ratio: coefficient.estimate, f"{ratio}_low": coefficient.low, f"{ratio}_high": coefficient.high}
        row |= {column: math.exp(min(log, LARGEST_LOG_RATIO)) for column, log in logs.items()}
    return row


def pooled_estimates(coefficients: Sequence[Floats], variances: Sequence[Floats]) -> list[stats.Estimate]:
    """Each coefficient by Rubin's rules. Both arguments have an entry for each imputed set."""
    errors = np.sqrt([np.diag(variance) for variance in variances])
    pooled = []
    for values_by_set, errors_by_set in zip(np.transpose(coefficients).tolist(), errors.T.tolist(), strict=True):
        by_set = list(map(stats.Estimate, values_by_set, errors_by_set))
        if len(by_set) > 1:
            pooled.append(stats.pool(by_set, null=0))
        else:
            pooled.append(by_set[0].with_normal_interval().with_test_against(0))
    return pooled


def pooled_variance(coefficients: Sequence[Floats], variances: Sequence[Floats]) -> Floats:
    """The whole matrix, by Rubin's rules."""
    within: Floats = np.mean(variances, axis=0)
    if len(coefficients) == 1:
        return within
    between = np.atleast_2d(np.cov(np.transpose(coefficients)))
    return within + (1 + 1 / len(coefficients)) * between


def pooled_fit(
    terms: Sequence[Term], sets: Sequence[TrainingData], context: FitContext, notes: list[str]
) -> PooledCoxFit:
    """Of the terms that can be fitted. The notes gain the reason for each that cannot."""
    kept = _supported_terms(terms, sets[0], notes)
    while True:
        try:
            return _fit_each_set(kept, sets, context)
        except CannotFit as fault:
            kept = without_faulty_term(kept, fault, notes)


def _supported_terms(terms: Sequence[Term], people: TrainingData, notes: list[str]) -> list[Term]:
    require_events(people, [term.text for term in terms if term.is_named])
    kept = with_enough_cases(terms, people, notes)
    if not kept:
        raise FitError(f"every term has under {FEWEST_CASES} cases", "Add predictors.", opening=_CANNOT_FIT)
    require_events(people, [term.text for term in kept])
    return kept


def _fit_each_set(terms: list[Term], sets: Sequence[TrainingData], context: FitContext) -> PooledCoxFit:
    coefficients: list[Floats] = []
    variances: list[Floats] = []
    for number, people in enumerate(sets, 1):
        context.on_step(f"Fitting: {number} of {len(sets)}")
        fit = fit_terms(terms, people, context, start=coefficients[0] if coefficients else None)
        if number == 1:
            term_means = fit.centre
            groups = columns_by_group(terms) | {"all terms": list(range(len(terms)))}
            proportionality_tests = proportionality(fit, groups, people)
        coefficients.append(fit.coefficients)
        variances.append(fit.variance)
        # It holds the whole design matrix.
        del fit
    return PooledCoxFit(
        terms=terms,
        estimates=pooled_estimates(coefficients, variances),
        variance=pooled_variance(coefficients, variances),
        term_means=term_means,
        proportionality=proportionality_tests,
        coefficients_by_set=coefficients,
        variances_by_set=variances,
    )


def baseline_hazards(
    predictor: Callable[[People], Floats], sets: Sequence[TrainingData], context: FitContext, horizons: Sequence[float]
) -> Floats:
    """A row for each stratum. It is estimated anew for the final coefficients, and pooled on the log scale."""
    hazards_by_set = []
    for people in sets:
        baselines = risk_sets(people, context).baselines(column_of(people, predictor))
        hazards_by_set.append([baseline.at(np.array(horizons)) for baseline in baselines])
    with np.errstate(divide="ignore"):
        return np.asarray(np.exp(np.log(hazards_by_set).mean(axis=0)))


def linear_predictor(terms: Sequence[Term], coefficients: Floats, centre: float) -> Callable[[People], Floats]:
    def predictor(people: People) -> Floats:
        products = (coefficient * term.formula(people) for term, coefficient in zip(terms, coefficients, strict=True))
        return sum(products, np.full(people.size, -centre))

    return predictor


@dataclass(frozen=True)
class BaselineGrid:
    """Where a model file gives the baseline survival."""

    horizons: list[float]
    # Their conditions; none for a model with one baseline.
    strata: list[str] = field(default_factory=list)


def hazard_content(
    terms: list[Term],
    coefficients: Floats,
    term_means: Floats,
    sets: Sequence[TrainingData],
    context: FitContext,
    grid: BaselineGrid,
) -> dict[str, Any]:
    """One cause's part of the model file."""
    centre = float(term_means @ coefficients)
    hazards = baseline_hazards(linear_predictor(terms, coefficients, centre), sets, context, grid.horizons)
    survivals = [baseline_survival(grid.horizons, in_stratum) for in_stratum in hazards]
    content: dict[str, Any] = {
        "centre": centre,
        "coefficients": {term.text: value for term, value in zip(terms, coefficients.tolist(), strict=True)},
    }
    if grid.strata:
        content["strata"] = dict(zip(grid.strata, survivals, strict=True))
    else:
        content["baseline_survival"] = survivals[0]
    return content


@dataclass
class TransformedSets(Sequence[TrainingData]):
    """The same imputed sets, each transformed as it is visited, so that only one is held at a time."""

    sets: Sequence[TrainingData]
    transform: Callable[[TrainingData], TrainingData]

    def __len__(self) -> int:
        return len(self.sets)

    def __getitem__(self, number: int) -> TrainingData:  # type: ignore[override]
        return self.transform(self.sets[number])
