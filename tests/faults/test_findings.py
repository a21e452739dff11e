"""What a validation says first is true of the people that it is about, and no fact has two unlabelled figures."""

import json
import re
from html import unescape

import numpy as np
import polars as pl
import pytest
from examples import result, table

import lungrisk
from lungrisk.report import formats
from lungrisk.stats import Estimate

BINARY = {"method": "binary", "missing": "complete"}
SMOKES = "smokes: smoking_status = 'current' AND age BETWEEN 50 AND 80"


def words_of(study):
    page = unescape(study._repr_html_())
    return " ".join(re.sub(r"<(svg|style).*?</\1>|<[^>]+>", " ", page, flags=re.DOTALL).split())


def auc_by_pairs(risk, is_case):
    differences = risk[is_case][:, None] - risk[~is_case]
    return (differences > 0).mean() + (differences == 0).mean() / 2


@pytest.fixture(scope="module")
def dosed(tmp_path_factory):
    """`fitted` is made for doses of 0 to 1, and is backwards for the heavy doses from 2 to 3. `rival` never is."""
    model = tmp_path_factory.mktemp("dosed") / "fitted.json"
    model.write_text(
        json.dumps(
            {
                "format_version": 1,
                "id": "fitted",
                "type": "logistic",
                "outcome": "lung_cancer",
                "horizon": 6,
                "never_smokers": True,
                "variables": {"dose": {"type": "number"}, "signal": {"type": "number"}},
                "developed_for": {"dose": [0, 1]},
                "intercept": -2,
                "coefficients": {"signal": 1, "dose": 0},
            }
        )
    )

    def cohort(outside, noise=0.0, size=3000):
        random = np.random.default_rng(3)
        truth, is_outside = random.normal(size=size), np.arange(size) < outside
        columns = {"age": 60, "dose": 0.5 + 2 * is_outside, "signal": np.where(is_outside, -truth, truth)}
        columns["signal"] = columns["signal"] + noise * random.normal(size=size)
        risk = 1 / (1 + np.exp(2 - truth))
        return pl.DataFrame(columns | {"rival": risk, "lung_cancer": 1 * (random.random(size) < risk)})

    return cohort, {"models": [model, "column:rival"], "criteria": "old: age > 70", **BINARY}


def test_a_lead_that_comes_from_outside_a_models_range_is_no_verdict(dosed):
    cohort, options = dosed
    rows = cohort(outside=900)
    study = lungrisk.validate(rows, **options)
    inside = rows.filter(dose=0.5)
    expected = auc_by_pairs(inside["signal"].to_numpy(), inside["lung_cancer"].to_numpy() == 1)
    within = result(study, "auc", "fitted_6y", subgroup="within_ranges")
    assert (within["estimate"], within["n"]) == (pytest.approx(expected), 2100)
    assert "rival leads overall, but not clearly within the models' ranges" in str(study)
    assert f"{expected:.3f}" in str(study).partition("Within the range of every model: 2,100 people")[2]
    assert "ranks people best" not in str(study)


def test_a_lead_that_holds_within_the_ranges_is_a_verdict_under_min_cell_too(dosed):
    cohort, options = dosed
    study = lungrisk.validate(cohort(outside=3, noise=2), min_cell=10, **options)
    assert "rival ranks people best" in str(study)
    inside = study.results.filter(subgroup="within_ranges")
    assert inside.height > 0
    # Exact, these would give the three people outside away.
    assert (inside["n"] % 5 == 0).all()
    assert not {"outside_ranges", "losses"} & study.tables.keys()


def test_a_cohort_outside_a_models_range_gives_no_verdict(dosed):
    cohort, options = dosed
    assert "Too few cases within the models' ranges" in str(lungrisk.validate(cohort(outside=3000), **options))


@pytest.mark.parametrize("unweighted", [False, True])
def test_nhanes_names_no_winner_and_keeps_the_rules_ages(real_data, unweighted):
    options = {"models": "plcom2012,bach@6", "outcome": "cancer_death", "assume": "reference", "missing": "complete"}
    cohort = real_data / "cohorts/nhanes_2001_2018.csv.gz"
    summary = str(lungrisk.validate(cohort, where="age >= 50", unweighted=unweighted, by="sex", **options))
    assert "ranks people best" not in summary
    assert "Within the range of every model" in summary
    assert re.search(r"more cases than uspstf2021 at ages 50-80 +at any age", summary)


# The rule takes two people and finds one case. The model's top two are both cases, but only one is within its ages.
AGED = table("""
    age,smoking_status,risk,lung_cancer,weight_of
    85,former,0.9,1,1
    80.9,former,0.8,1,1
    49,former,0.7,0,1
    60,former,0.6,0,1
    70,current,0.2,1,1
    55,current,0.1,0,1
""")


@pytest.mark.parametrize("weights", [None, "weight_of"])
def test_the_gain_within_the_rules_ages_is_beside_the_unlimited_one(weights):
    study = lungrisk.validate(AGED, models="column:risk", criteria=SMOKES, weights=weights, **BINARY)
    expected = {"extra_cases": 1, "threshold": 0.8, "extra_cases_within_ages": 0, "threshold_within_ages": 0.6}
    expected |= {"sensitivity_within_ages": 1 / 3, "ppv_within_ages": 1 / 2}
    assert {name: result(study, name, "risk_6y")["estimate"] for name in expected} == pytest.approx(expected)
    rule = study.tables["screening_within_ages"]["as_a_rule"].item().replace("risk_6y >=", "risk >=")
    answers = lungrisk.score(AGED, models=[], criteria=rule)[rule.partition(":")[0]]
    assert answers.to_list() == ["no", "yes", "no", "yes", "no", "no"]


def test_an_age_of_80_or_more_is_outside_a_limit_of_80():
    # Without the case aged "80 or more", the model's two within the ages are a non-case and the rule's own case.
    rows = AGED.with_columns(age_capped=pl.col("age") == 80.9)
    study = lungrisk.validate(rows, models="column:risk", criteria=SMOKES, **BINARY)
    assert result(study, "threshold_within_ages", "risk_6y")["estimate"] == pytest.approx(0.2)


def test_the_opening_does_not_credit_a_model_with_the_old():
    rows = pl.concat([AGED] * 40)
    page = words_of(lungrisk.validate(rows, models="column:risk", criteria=SMOKES, **BINARY))
    assert "At the same number screened at ages 50-80, no model clearly finds more cases or fewer." in page
    assert "Without those age limits, the gain is +40 for risk." in page


@pytest.mark.parametrize(
    ("condition", "ages"),
    [
        ("age > 54 AND NOT age >= 75 AND COALESCE(weight_of, 0) = 1", "55-74"),
        ("age <= 74 AND ((smoking_status = 'current' AND age >= 50) OR (risk > 0.65 AND age >= 40))", "40-74"),
        ("age >= 60 AND risk < 0.7", "60 or more"),
        ("age >= 80 OR smoking_status = 'current'", None),
    ],
)
def test_a_rules_ages_are_read_from_its_condition(condition, ages):
    tables = lungrisk.validate(AGED, models="column:risk", criteria=f"mine: {condition}", **BINARY).tables
    assert (tables["screening_within_ages"]["ages"].item() if "screening_within_ages" in tables else None) == ages


def test_the_first_rule_leads_even_if_a_model_gains_more_on_the_second():
    study = lungrisk.validate(AGED, models="column:risk", criteria=[SMOKES, "poor: age = 55 OR age = 60"], **BINARY)
    assert "more cases than smokes" in str(study)


def plain_cohort(size=1000):
    place = np.arange(size)
    columns = {"age": 60, "smoking_status": "current", "risk": (place + 1) / (size + 1), "followup_years": 6.0}
    return pl.DataFrame(
        columns | {"lung_cancer": 1 * (place % 10 == 0), "sex": "male", "prs": place % 7, "place": place}
    )


@pytest.mark.parametrize(
    ("column", "value", "options", "reason"),
    [
        ("smoking_status", None, {"models": "column:risk,pittsburgh"}, "smoking status unknown"),
        ("prior_lung_cancer", 1, {}, "had lung cancer before"),
        ("lung_cancer", None, {}, "outcome or follow-up time unknown or impossible"),
        ("sex", None, {"where": "sex = 'male'"}, "not known to meet --where"),
    ],
)
def test_most_people_left_out_is_said_in_the_terminal(column, value, options, reason):
    rows = plain_cohort().with_columns(prior_lung_cancer=0, smoking_years=30, cigarettes_per_day=20)
    rows = rows.with_columns(pl.when(pl.col("place") < 700).then(value).otherwise(column).alias(column))
    summary = str(
        lungrisk.validate(rows, **{"models": "column:risk", "criteria": SMOKES} | options, missing="complete")
    )
    assert "70% of those who could have been studied are left out" in summary
    assert f"Left out, of 1,000 in all: {reason} (700)." in summary


def test_lost_cases_markers_and_answers_are_said_and_guarded():
    place = pl.col("place")
    rows = plain_cohort().with_columns(
        pl.when((place >= 400) | (pl.col("lung_cancer") == 0)).then("risk"),
        pl.when(place >= 904).then("prs"),
        invited=pl.when(place >= 520).then(place % 3 == 0),
    )
    options = {"models": "column:risk", "criteria": "column:invited", "marker": "prs"}
    summary = str(lungrisk.validate(rows, **options))
    assert "40% of the known cases are left out" in summary
    assert "The marker prs is unknown for 90% of those studied" in summary
    assert "invited has no answer for 50% of those studied" in summary
    assert "The marker prs is unknown for 90%" in str(lungrisk.validate(rows, min_cell=10, **options))


def test_a_loss_in_one_of_several_cohorts_is_at_the_top_of_the_report():
    rows = plain_cohort().with_columns(
        pl.when(pl.col("place") >= 150).then("risk"), site=pl.when(pl.col("place") < 200).then(1).otherwise(2)
    )
    page = words_of(lungrisk.validate(rows, models="column:risk", criteria=SMOKES, cohort="site"))
    top, _, _ = page.partition("Contents")
    assert "75% of those who could have been studied are left out" in top


@pytest.fixture(scope="module")
def imputed():
    """Censored early, with a status that decides who is studied, and nearly no amounts for former smokers."""
    place, is_former = pl.int_range(pl.len()), pl.col("smoking_status") == "former"
    rows = lungrisk.simulate("plco", 5000, missing="none").select(
        "age", "smoking_status", "cigarettes_per_day", "smoking_years", "quit_years", "lung_cancer", "followup_years"
    )
    history = pl.col("cigarettes_per_day", "smoking_years", "quit_years")
    rows = rows.with_columns(
        pl.when(place % 5 > 0).then(history),
        smoking_status=pl.when(place % 5 > 0).then("smoking_status").when(place % 10 > 0).then(pl.lit("never")),
        followup_years=pl.when(place % 2 == 0, lung_cancer=0).then(1.0).otherwise("followup_years"),
    ).with_columns(pl.when(~is_former | (place % 14 == 1)).then("cigarettes_per_day"))
    return lungrisk.validate(rows, models="pittsburgh,plcom2012_simplified", imputations=3, by="smoking_status")


def test_an_input_that_is_mostly_imputed_is_said(imputed):
    assert re.search(r"the results rest on the imputation: cigarettes_per_day \([5-9]\d%\)", str(imputed))


def test_low_and_high_never_hold_a_range_over_imputations(imputed):
    spread = imputed.results.filter(pl.col("metric").is_in(["ici", "pr_auc", "hosmer_lemeshow"]), subgroup="all")
    assert spread.select("low", "high").null_count().row(0) == (6, 6)
    assert spread.select(pl.col("estimate").is_between("imputed_min", "imputed_max")).to_series().sum() == 6
    assert not {"people_low", "people_high"} & {*imputed.tables["flow"].columns}


def test_the_people_studied_are_one_number_or_labelled(imputed):
    assert imputed.results.filter(pl.col("metric").is_in(["auc", "no_answer"]), subgroup="all")["n"].n_unique() == 1
    assert set(imputed.tables["cohort"]["note"]) == {"in the first imputed set"}
    assert set(imputed.tables["flow"]["note"]) == {"mean over the imputed sets"}


def test_cases_found_are_labelled_and_have_their_own_total():
    # Half of the others are lost before the one case, which therefore stands for 5/3.
    rows = table("""
        age,smoking_status,risk,lung_cancer,followup_years
        60,current,0.5,1,3
        60,current,0.1,0,1
        60,former,0.2,0,1
        60,former,0.3,0,6
        60,former,0.4,0,6
    """)
    study = lungrisk.validate(rows, models="column:risk", criteria=SMOKES)
    cases_found, all_cases = result(study, "cases_found", "smokes"), result(study, "all_cases", "smokes")
    assert (cases_found["estimate"], all_cases["estimate"], cases_found["events"]) == pytest.approx((5 / 3, 5 / 3, 1))
    assert "estimated" in cases_found["note"]


def test_the_p_of_a_gain_agrees_with_its_interval():
    # Seven cases that only the model finds, against one. McNemar's p is 2 × (1 + 8) / 2⁸, or 0.07.
    kinds = [(0.9, 0, 1)] * 7 + [(0.1, 1, 1)] + [(0.1, 1, 0)] * 6 + [(0.1, 0, 1)] * 2
    rows = pl.DataFrame(kinds, schema=["risk", "invited", "lung_cancer"], orient="row")
    study = lungrisk.validate(rows, models="column:risk", criteria="column:invited", **BINARY)
    assert result(study, "mcnemar", "risk_6y")["p"] == pytest.approx(18 / 256)
    # Bonett and Price add a case to each side: 6 / 12, with a variance of (10 / 12 − 1 / 4) / 12, so z is 2.268.
    gain = result(study, "extra_cases", "risk_6y")
    assert gain["low"] > 0
    assert gain["p"] == pytest.approx(0.0233, abs=1e-4)


@pytest.mark.parametrize(
    ("low", "high", "shown"),
    [
        (0.010785, 0.010785, "no interval"),
        (0.010785, 0.01234, "1.07% to 1.24%"),
        (0.00999, 0.010785, "0.999% to 1.07%"),
    ],
)
def test_a_threshold_lies_within_its_limits(low, high, shown):
    assert formats.threshold_limits(Estimate(0.010785, low=low, high=high), "0.0107", formats.exact_per_cent) == shown
