"""Every recipe is fitted to every imputed set. Here each set is fitted alone, and pooled by hand with Rubin's rules."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from by_hand import ALONE, breslow_hazard, cohort, cox_fit, logistic_fit
from scipy.optimize import brentq
from scipy.stats import chi2

import lungrisk
from lungrisk.development.recipes import canpredict, cox
from lungrisk.development.recipes.mechanistic import KnokeRecipe
from lungrisk.development.training import TrainingSets
from lungrisk.models.catalogue import published_models
from lungrisk.models.engines import tsce
from lungrisk.people.batch import People
from lungrisk.people.vocabulary import CURRENT, FEMALE, FORMER, MALE

SETS = 3
OPTIONS = {"imputations": SETS, "holdout_where": "test", "criteria": []}


@pytest.fixture(scope="module")
def rows():
    """A third of the training people lack a BMI, and another third their amount smoked."""
    third = pl.int_range(pl.len()) % 3
    return cohort().with_columns(
        bmi=pl.when(pl.col("test") | (third != 0)).then("bmi"),
        cigarettes_per_day=pl.when(pl.col("test") | (third != 1)).then("cigarettes_per_day"),
    )


@pytest.fixture
def imputed_sets(monkeypatch):
    """Gives all the training sets of the run, whichever of them the recipe saw."""
    made, get = [], TrainingSets.__getitem__

    def spy(sets, number):
        made.append(sets)
        return get(sets, number)

    monkeypatch.setattr(TrainingSets, "__getitem__", spy)
    return lambda: [get(made[0], number) for number in range(SETS)]


def rubin(fits):
    """The mean of the estimates, and the variance within the sets plus (1 + 1/m) times that between them."""
    estimates = np.array([np.atleast_1d(estimate) for estimate, _ in fits])
    within = np.mean([np.atleast_2d(variance) for _, variance in fits], axis=0)
    deviations = estimates - estimates.mean(axis=0)
    between = deviations.T @ deviations / (SETS - 1)
    # The sets differ enough for the first alone, or the variance within, to fail the comparison.
    assert (np.diag(between) / np.diag(within)).max() > 1e-3
    return estimates.mean(axis=0), within + (1 + 1 / SETS) * between


def assert_pooled(table, fits):
    mean, variance = rubin(fits)
    assert table["estimate"].to_numpy() == pytest.approx(mean, rel=1e-5)
    assert table["se"].to_numpy() == pytest.approx(np.sqrt(np.diag(variance)), rel=1e-5)


def columns(people, *names):
    return np.column_stack([people.values[name] for name in names]).astype(float)


def cox_fits(sets, design):
    return [cox_fit(design(people), people.follow_up.time, people.is_case) for people in sets]


def pooled_log_hazard(sets, predictor):
    """Of the baseline, by 6 years."""
    hazards = [breslow_hazard(predictor(people), people.follow_up.time, people.is_case, 6) for people in sets]
    return np.mean(np.log(hazards))


def assert_pooled_baseline(content, sets, design):
    coefficients = list(content["coefficients"].values())
    log_hazard = pooled_log_hazard(sets, lambda people: design(people) @ coefficients - content.get("centre", 0))
    assert -np.log(content["baseline_survival"]["6"]) == pytest.approx(np.exp(log_hazard), rel=1e-6)


def test_cox_pools_both_causes_and_the_variance_of_its_wald_tests(rows, imputed_sets, monkeypatch):
    pooled, pooled_fit = [], cox.pooled_fit
    monkeypatch.setattr(cox, "pooled_fit", lambda *arguments: pooled.append(pooled_fit(*arguments)) or pooled[-1])
    built = lungrisk.develop(rows, recipe="cox", predictors="bmi,cigarettes_per_day", **ALONE | OPTIONS)
    sets = imputed_sets()

    def design(people):
        return columns(people, "bmi", "cigarettes_per_day")

    assert_pooled(built.tables["coefficients"], cox_fits(sets, design))
    assert_pooled_baseline(built.model, sets, design)
    deaths = [cox_fit(design(people), people.follow_up.time, people.follow_up.other_death) for people in sets]
    assert_pooled(built.tables["other_death_coefficients"], deaths)
    mean, variance = rubin(cox_fits(sets, design))
    assert chi2.isf(pooled[0].wald_p("bmi"), 1) == pytest.approx(mean[0] ** 2 / variance[0, 0], rel=1e-5)


def test_hunt_selects_by_the_votes_of_all_sets_and_pools_what_is_left(rows, imputed_sets, monkeypatch):
    votes = iter([["age", "LN(quit_years + 1)"], ["age", "LN(bmi + 1)"], ["age", "LN(bmi + 1)", "sex"]])
    monkeypatch.setattr(cox, "backward", lambda *_: next(votes))
    built = lungrisk.develop(rows, recipe="hunt", shrink=False, **ALONE | OPTIONS)

    def design(people):
        return np.column_stack([columns(people, "age"), np.log1p(columns(people, "bmi"))])

    assert list(built.model["coefficients"]) == ["age", "LN(bmi + 1)"]
    assert_pooled(built.tables["coefficients"], cox_fits(imputed_sets(), design))
    assert_pooled_baseline(built.model, imputed_sets(), design)


def canpredict_design(polynomials, terms, people):
    age, bmi, status, amount = columns(people, "age", "bmi", "smoking_status", "cigarettes_per_day").T
    factors = {
        "smoking=former": status == FORMER,
        "smoking=light": (status == CURRENT) & (amount < 10),
        "smoking=moderate": (status == CURRENT) & (amount >= 10) & (amount < 20),
        "smoking=heavy": (status == CURRENT) & (amount >= 20),
    }
    for name, values in {"age": np.floor(age), "bmi": bmi}.items():
        curve = polynomials[name]
        x = (values + curve["shift"]) / curve["scale"]
        first, second = (x**power if power else np.log(x) for power in curve["powers"])
        if curve["powers"][0] == curve["powers"][1]:
            second = first * np.log(x)
        factors |= {f"{name}_1": first - curve["centres"][0], f"{name}_2": second - curve["centres"][1]}
    products = [np.prod([factors[factor] for factor in term.split(":")], axis=0) for term in terms]
    return np.column_stack(products).astype(float)


def test_canpredict_pools_each_sex_before_and_after_its_retention_rule(rows, imputed_sets, monkeypatch):
    full_fits, retained = [], canpredict._retained
    monkeypatch.setattr(canpredict, "_retained", lambda fit, exempt: full_fits.append(fit) or retained(fit, exempt))
    # With few in a class of smoking, one set may have no case in it.
    rows = rows.with_columns(pl.col("cigarettes_per_day").clip(20))
    built = lungrisk.develop(rows, recipe="canpredict", **ALONE | OPTIONS)
    for sex, code, full in zip(("female", "male"), (FEMALE, MALE), full_fits, strict=True):
        sets = [people.take(people.values["sex"] == code) for people in imputed_sets()]
        polynomials = built.model[sex]["polynomials"]
        full_design = partial(canpredict_design, polynomials, [term.text for term in full.terms])
        assert_pooled(pl.DataFrame(full.rows()), cox_fits(sets, full_design))
        design = partial(canpredict_design, polynomials, built.model[sex]["coefficients"])
        assert_pooled(built.tables["coefficients"].filter(sex=sex), cox_fits(sets, design))
        assert_pooled_baseline(built.model[sex], sets, design)


def test_tsce_pools_its_multiplier(rows, imputed_sets):
    """With under 100 events the fit is the observed over the expected, whose log has a variance of 1 / observed."""
    built = lungrisk.develop(rows.head(600), recipe="tsce", outcome="lung_cancer", **ALONE | OPTIONS)
    published, fits = published_models()["tsce_cps_death"].formula, []
    for people in imputed_sets():
        batch = People(people.size, {name: values.astype(float) for name, values in people.values.items()})
        at_entry = tsce.cumulative_hazard(published.of(batch), batch, 0)
        at_exit = tsce.cumulative_hazard(published.of(batch), batch, people.follow_up.time)
        observed = people.is_case.sum()
        fits.append((np.log(observed / (at_exit - at_entry).sum()), 1 / observed))
    mean, variance = rubin(fits)
    _, multiplier, se = built.tables["coefficients"].select("term", "estimate", "se").row(0)
    assert multiplier == pytest.approx(np.exp(mean.item()), rel=1e-4)
    assert se / multiplier == pytest.approx(np.sqrt(variance.item()), rel=1e-4)


def test_knoke_pools_its_powers(rows, imputed_sets):
    built = lungrisk.develop(rows, recipe="knoke", outcome="lung_cancer", **ALONE | OPTIONS)
    recipe = KnokeRecipe()
    # There are no never-smokers, so their two parameters are not fitted.
    names = list(recipe.search_ranges)[2:]
    maxima = [recipe.maximum(names, people) for people in imputed_sets()]
    mean, variance = rubin([(maximum.at, maximum.variance) for maximum in maxima])
    place = names.index("b2")
    power = built.tables["coefficients"].filter(term="b2")
    assert power["estimate"].item() == pytest.approx(mean[place], rel=1e-3)
    assert power["se"].item() == pytest.approx(np.sqrt(variance[place, place]), rel=1e-3)


def plcom2012(people):
    batch = People(people.size, {name: values.astype(float) for name, values in people.values.items()})
    return published_models()["plcom2012"].formula(batch, 6)


def recalibrated(rows, **options):
    """Everyone is followed for 6 years or until the event, so the observed risk is a plain share."""
    is_case = (pl.col("lung_cancer") == 1) & (pl.col("followup_years") <= 6)
    rows = rows.drop("death", "death_followup_years").with_columns(
        lung_cancer=is_case.cast(int), followup_years=pl.when(is_case).then("followup_years").otherwise(7)
    )
    return lungrisk.recalibrate(rows, models="plcom2012", assume="reference", **OPTIONS | options).tables[
        "coefficients"
    ]


def test_recalibrate_pools_the_level(rows, imputed_sets):
    table, fits = recalibrated(rows), []
    for people in imputed_sets():
        survival, observed = 1 - plcom2012(people), people.is_case.mean()
        shift = brentq(lambda shift: np.mean(1 - survival ** np.exp(shift)) - observed, -5, 5)  # noqa: B023
        hazard = -np.log(survival) * np.exp(shift)
        residuals = people.is_case + np.expm1(-hazard)
        fits.append((shift, np.mean(residuals**2) / people.size / np.mean(hazard * np.exp(-hazard)) ** 2))
    assert_pooled(table, fits)


@pytest.mark.parametrize("added", [(), ("bmi",)])
def test_recalibrate_pools_the_logistic_slope_and_added_predictors(rows, imputed_sets, added):
    table, fits = recalibrated(rows, level="slope", add=added), []
    for people in imputed_sets():
        risks = plcom2012(people)
        x = [np.ones(people.size), np.log(risks / (1 - risks)), *(people.values[name] for name in added)]
        fits.append(logistic_fit(np.column_stack(x), people.is_case))
    assert_pooled(table, fits)


def test_recalibrate_pools_the_cox_slope_and_added_predictors(rows, imputed_sets):
    table, sets = recalibrated(rows, add="bmi", method="km"), imputed_sets()

    def design(people):
        return np.column_stack([np.log(-np.log1p(-plcom2012(people))), columns(people, "bmi")])

    assert_pooled(table[1:], cox_fits(sets, design))
    intercept, *coefficients = table["estimate"]
    assert intercept == pytest.approx(pooled_log_hazard(sets, lambda people: design(people) @ coefficients), abs=1e-6)
