"""Tables that no outside code gives, worked out again from the rows."""

import numpy as np
import polars as pl
import pytest

import lungrisk
from lungrisk.results.metric import metric_named

PEOPLE = 1200
place = pl.int_range(pl.len())


@pytest.fixture(scope="module")
def people():
    """Nobody is censored. The rule has no answer for a tenth, and some die of other causes before and after year 6."""
    random = np.random.default_rng(8)
    risk = random.uniform(0.01, 0.2, PEOPLE)
    return pl.DataFrame({"risk": risk, "lung_cancer": (random.random(PEOPLE) < risk).astype(int)}).with_columns(
        rival=(1.5 * pl.col("risk")).shuffle(1),
        age=55 + place % 20,
        sex=pl.when(place % 3 == 0).then(pl.lit("female")).otherwise(pl.lit("male")),
        smoking_status=pl.when(place % 4 == 0).then(pl.lit("former")).otherwise(pl.lit("current")),
        quit_years=pl.when(place % 4 == 0).then(1 + place % 11).otherwise(0),
        invited=pl.when(place % 10 != 1).then(place % 7 < 3),
        death=(pl.col("lung_cancer") == 0) & (place % 13 < 2),
        followup_years=pl.when(lung_cancer=1).then(2.0).when(place % 13 == 0).then(3.0).otherwise(8.0),
    )


@pytest.fixture(scope="module")
def study(people):
    return lungrisk.validate(people, models="column:risk,column:rival", criteria="column:invited", missing="complete")


def cell(study, table, column, **keys):
    return study.tables[table].filter(**keys)[column].item()


def test_a_subgroup_is_screened_among_those_for_whom_the_rule_has_an_answer(people, study):
    women = people.filter(pl.col("invited").is_not_null(), sex="female")
    found = study.tables["subgroup_screening"].filter(subgroup="sex=female", model="invited").row(0, named=True)
    assert found["n"] == women.height
    assert found["sensitivity"] == pytest.approx(women.filter(lung_cancer=1)["invited"].mean())


def test_a_difference_in_net_benefit_is_the_first_less_the_second(people, study):
    answered, thresholds = people.drop_nulls("invited"), np.arange(1, 51) / 1000
    is_case = answered["lung_cancer"].to_numpy() == 1

    def average(selected):
        gains = np.where(is_case[:, None], 1, -thresholds / (1 - thresholds))
        return 100_000 * np.mean(selected * gains)

    by_model = average(answered["risk"].to_numpy()[:, None] >= thresholds)
    by_rule = average(answered["invited"].to_numpy()[:, None])
    found = cell(study, "net_benefit_differences", "average_net_benefit_difference", model="risk_6y", versus="invited")
    assert found == pytest.approx(by_model - by_rule)


def test_the_model_whose_eo_is_nearer_1_is_closer(people, study):
    errors = [abs(people[column].sum() / people["lung_cancer"].sum() - 1) for column in ("risk", "rival")]
    assert cell(study, "eo_improvements", "eo_closer_by", model="risk_6y") == pytest.approx(errors[1] - errors[0])
    assert cell(study, "eo_improvements", "ri_eo", model="risk_6y") == pytest.approx(1 - errors[0] / errors[1])


def test_years_since_quitting_are_those_of_former_smokers(people, study):
    found = study.tables["cohort"].filter(variable="quit_years", group="studied").select("people", "mean").row(0)
    former = people.filter(smoking_status="former")
    assert found == pytest.approx((former.height, former["quit_years"].mean()))


def test_the_flow_counts_only_deaths_by_the_horizon(people, study):
    died = people.filter(pl.col("death"), followup_years=3).height
    assert 0 < died < people["death"].sum()
    assert cell(study, "flow", "people", step="died of another cause by the horizon") == died
    assert cell(study, "flow", "people", step="followed to the horizon") == people.filter(followup_years=8).height


def test_every_result_lies_in_the_range_that_its_metric_declares(study):
    results = study.results.drop_nulls("estimate")
    assert results["metric"].n_unique() > 50
    for name, estimate in results.select("metric", "estimate").rows():
        assert metric_named(name).low <= estimate <= metric_named(name).high, name


def test_the_overlap_of_two_rules(people):
    rules = ["old: age >= 70", "women: sex = 'female'"]
    overlap = lungrisk.validate(people.select("age", "sex"), models=[], criteria=rules).tables["overlap"]
    is_old, is_woman = people["age"] >= 70, people["sex"] == "female"
    expected = "old", (is_old & is_woman).sum(), (is_old & ~is_woman).sum(), (~is_old & is_woman).sum()
    assert overlap.select("model", "selected_by_both", "only_by_model", "only_by_versus").row(0) == expected


def test_a_first_stage_sees_the_record_and_not_the_imputed_value():
    people = lungrisk.simulate("nlst", 1500, missing="none").with_columns(bmi=pl.when(place % 5 > 0).then("bmi"))
    options = {"models": "plcom2012", "assume": "reference", "outcome": "lung_cancer", "imputations": 2}
    triage = lungrisk.validate(people, first_stage="lean: bmi < 27", **options).tables["triage"]
    found = triage.filter(pl.col("versus").is_null()).select("contacted_for_a_gap", "contacts_saved").row(0)
    assert found == (300, (people["bmi"] >= 27).sum())
