"""The Methods of one development, in paragraphs that a paper could use."""

from collections.abc import Iterator

from lungrisk.development.developed import Developed
from lungrisk.wording import listed, years

_OBSERVED_RISK = {
    "aj": "with deaths from other causes as competing events",
    "km": "with deaths from other causes censored",
    "binary": "counting everyone without the event as a non-case",
}


def methods_of(developed: Developed) -> list[str]:
    paragraphs = (_people(developed), developed.methods, _judging(developed))
    return list(filter(None, map(" ".join, paragraphs)))


def _people(developed: Developed) -> Iterator[str]:
    design, conditions = developed.design, developed.conditions
    if conditions["where"]:
        yield f"We studied the people with {conditions['where']}."
    if conditions["holdout_where"]:
        yield f"We held out those with {conditions['holdout_where']}, and learned everything from the others."
    elif developed.is_held_out:
        units = "clusters" if design.cluster else "people"
        share = f"{100 * developed.settings.held_share:g}%"
        yield f"We held out a random {share} of the {units} (seed {design.seed}), and learned only from the others."
    elif developed.why_not_held_out:
        yield f"We held nobody out, because a quarter of the cohort had {developed.why_not_held_out}."
    else:
        yield "We held nobody out."
    yield f"The model was trained on {developed.trained_on}"
    if developed.assumed:
        yield f"Where it was unknown, we assumed {listed(developed.assumed)}."
    if developed.imputed:
        outcome = "without" if design.impute_without_outcome or developed.settings.rate else "with"
        yield (
            f"We imputed {listed(developed.imputed)} {design.imputations} times by chained equations, {outcome} the "
            "outcome, and pooled by Rubin's rules."
        )
    if design.weights:
        yield f"Each person was weighted by {design.weights}, in fitting the model and in judging it."
    if design.subcohort:
        yield (
            f"This was a case-cohort sample, with its subcohort marked by {design.subcohort}. In fitting the model and "
            "in judging it, cases had a weight of 1, and the subcohort's non-cases were weighted up to all the "
            "non-cases of the cohort. Variances came from Taylor linearisation in two phases: of the cohort, and of "
            "the subcohort within it."
        )
    elif design.is_survey and not developed.settings.rate:
        units = f"the clusters of {design.cluster}" if design.cluster else "people"
        within = f" within {design.strata}" if design.strata else ""
        yield f"Standard errors are robust, with {units}{within} as the sampling units."


def _judging(developed: Developed) -> Iterator[str]:
    design, tables = developed.design, developed.tables
    if "proportional_hazards" in tables:
        where = ", in the first imputed set" if developed.imputed else ""
        yield f"We checked proportional hazards by the score test against time{where}."
    if judged := developed.judged:
        whose = "held-out" if developed.is_held_out else "training"
        observed = _OBSERVED_RISK[design.method if judged.has_times else "binary"]
        yield f"We judged the model at {years(judged.horizon)} on the {whose} {judged.who}, {observed}."
    if "optimism" not in tables or developed.is_held_out:
        return
    if resamples := tables["optimism"][0].get("resamples"):
        units = "clusters" if design.cluster else "people"
        if design.subcohort:
            units = "the cases and of the subcohort's non-cases, drawn apart"
        repeated = "every step after imputation" if developed.imputed else "every step of the fit"
        yield (
            f"We corrected those figures for optimism by Harrell's bootstrap, repeating {repeated} in {resamples} "
            f"resamples of {units} (seed {design.seed})."
        )
    else:
        yield "We corrected those figures for optimism by five-fold cross-validation."
