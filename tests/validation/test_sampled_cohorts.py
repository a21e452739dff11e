"""Case-cohort and nested case-control studies, against R 4's survey and survival."""

import numpy as np
import polars as pl
import pytest
from sampled_cohorts import COHORT_SIZE, MODELS, case_cohort, cohort, nested

import lungrisk
from lungrisk.errors import InputError, UsageError
from lungrisk.stats.case_cohort import CaseCohort
from lungrisk.stats.matched import MatchedSets

SUBCOHORT = {"subcohort": "drawn", "cohort_size": COHORT_SIZE}
QUESTION = "Is this file a sample?"


def validate(people, **options):
    return lungrisk.validate(people, **{"models": MODELS, "outcome": "lung_cancer", **options})


def result(study, metric, *fields, model="good_6y", subgroup="all"):
    rows = study.results.filter(pl.col("model").eq_missing(model), metric=metric, subgroup=subgroup)
    return rows.select(fields or ("estimate", "se")).row(0)


def near(*values):
    return pytest.approx(values, rel=1e-6)


def test_a_case_cohort_sample_agrees_with_twophase():
    # s = twophase(id = list(~id, ~id), strata = list(NULL, ~lung_cancer), subset = ~drawn | lung_cancer, data = d),
    # with y for lung cancer by 6 years. Later cases are in the stratum of cases.
    study = validate(case_cohort(), **SUBCOHORT)
    # svymean(~y, s) and svyratio(~good, ~y, s)
    assert result(study, "observed_risk", model=None) == near(0.02325, 0.0023827210023)
    assert result(study, "eo") == near(1.35386474449, 0.14597593977)
    # svytotal(~z, s), with z each person's placement value less the AUC, over the weight of their class
    assert result(study, "auc") == near(0.683310593968, 0.029561612185)
    # svyratio(~good, ~y, subset(s, sex == "female"))
    women = near(1.3057327590, 0.2164526289)
    assert result(study, "eo", subgroup="sex=female") == women
    assert result(validate(case_cohort(), where="sex = 'female'", **SUBCOHORT), "eo") == women
    assert QUESTION not in repr(study)


def test_the_cases_are_those_that_were_sampled_whatever_outcome_is_studied():
    # svyratio(~good, ~death_by_6, s)
    deaths = validate(case_cohort(), outcome="lung_cancer_death", **SUBCOHORT)
    assert result(deaths, "eo") == near(2.92812607528, 0.45428051789)
    # svyratio(~good, ~y, s), with lung_cancer_death for lung_cancer in twophase
    of_deaths = validate(case_cohort("lung_cancer_death"), **SUBCOHORT)
    assert result(of_deaths, "eo") == near(1.50472199224, 0.38424600912)


@pytest.mark.parametrize("mark", [0, None])
def test_the_mark_of_a_case_changes_no_weight(mark):
    people = case_cohort().with_columns(drawn=pl.when(lung_cancer=1).then(mark).otherwise("drawn"))
    assert result(validate(people, **SUBCOHORT), "eo") == near(1.35386474449, 0.14597593977)


def test_the_bootstrap_has_both_phases():
    is_case = np.arange(300) < 100
    survey, random = CaseCohort(is_case, 10_000), np.random.default_rng(1)
    totals = np.array([survey.redrawn(random) * survey.weights for _ in range(2000)])
    assert totals.sum(axis=1) == pytest.approx(10_000)
    # Binomial: √(10,000 × 0.01 × 0.99).
    assert totals[:, is_case].sum(axis=1).std() == pytest.approx(9.95, rel=0.05)


def with_first_non_case(mark):
    people = case_cohort().sort("lung_cancer")
    return people.with_columns(drawn=pl.when(pl.int_range(pl.len()) == 0).then(mark).otherwise("drawn"))


@pytest.mark.parametrize(
    ("people", "options", "message"),
    [
        (case_cohort(), {"cohort_size": None}, "needs both"),
        (case_cohort(), {"subcohort": None}, "needs both"),
        (case_cohort(), {"cohort_size": "many"}, "whole number"),
        (case_cohort(), {"cohort_size": 400}, "has 536 rows"),
        (case_cohort(), {"cohort_size": 40_000}, "no random sample"),
        (case_cohort(), {"cohort_size": 1000}, "no random sample"),
        (case_cohort().filter(drawn=1), {}, "other cases are missing"),
        (with_first_non_case(0), {}, "neither the outcome nor drawn"),
        (with_first_non_case(None), {}, "drawn is empty for 1 person"),
        (with_first_non_case(2), {}, "must be 1 or 0"),
        (case_cohort(), {"weights": "age"}, "its own weights"),
        (case_cohort().with_columns(survey_weight=2), {}, "its own weights"),
        (case_cohort(), {"where": "drawn = 1"}, "cannot also choose"),
        (case_cohort(), {"by": "drawn"}, "cannot also choose"),
        (case_cohort(), {"matched_set": "age"}, "not both"),
        ([case_cohort(), case_cohort()], {}, "several files"),
    ],
)
def test_a_contradicted_case_cohort_design_is_refused(people, options, message):
    with pytest.raises((InputError, UsageError), match=message):
        validate(people, **SUBCOHORT | options)


@pytest.mark.parametrize("outcome", ["lung_cancer", pl.col("is_case").cast(int)], ids=["as it ended", "as matched"])
def test_matched_sets_agree_with_survival(outcome):
    # 13 rows repeat an id, and 4 controls become cases. R had the sets whose case came by 6 years.
    study = validate(nested().with_columns(lung_cancer=outcome), matched_set="pair")
    # concordance(Surv(one, case) ~ good + strata(pair), reverse = TRUE, cluster = pair, influence = 1). It adds the
    # influences of both people of a pair to their set, so its errors are twice those of sets drawn whole.
    assert result(study, "matched_c", "estimate", "se", "n", "events") == near(0.768817204, 0.074464816 / 2, 279, 93)
    assert result(study, "matched_c_difference") == near(0.13440860215, 0.09827946785 / 2)
    # clogit(case ~ I(log(good) / sd(log(good[case == 0]))) + strata(pair))
    assert result(study, "matched_odds_ratio", "estimate", "low", "high") == near(2.5393146, 1.8086707, 3.5651147)
    assert "Within matched sets, good ranks people best" in repr(study)


def test_concordance_by_hand():
    # Set 7: the case beats one control and ties one. Set 3: it loses. Set 5 has no case, and set 9 no control.
    sets = MatchedSets(np.array([7, 3, 7, 5, 3, 7, 9]), np.array([1, 1, 0, 0, 0, 0, 1], dtype=bool))
    concordance = sets.concordance(np.array([2.0, 1, 2, 9, 4, 0, 9]))
    assert (sets.complete, sets.without_case, sets.without_control) == (2, 1, 1)
    assert (concordance.estimate, concordance.se) == near(1.5 / 3, np.hypot(1.5 - 1, 0 - 0.5) / 3)


def test_a_control_does_not_take_the_place_of_a_case_who_is_left_out():
    people = nested().with_columns(lost=pl.col("is_case") & (pl.col("lung_cancer").sum().over("pair") > 1))
    expected = people.filter("is_case", ~pl.col("lost"), pl.col("followup_years") <= 8).height
    study = validate(people.with_columns(pl.col("lost").cast(int)), matched_set="pair", where="lost = 0", horizon=8)
    assert result(study, "matched_c", "events", model="good_8y") == (expected,)


def test_sets_of_several_files_stay_apart():
    study = validate([nested(), nested()], matched_set="pair")
    counts = study.tables["matched_sets"].filter(cohort="combined")
    assert counts["complete_sets"].to_list() == [2 * 93]


@pytest.mark.parametrize(
    ("people", "options", "message"),
    [
        (nested().with_columns(pair=pl.col("pair").replace(3, None)), {}, "pair is empty in 2 rows"),
        (nested().with_columns(pair=pl.int_range(pl.len())), {}, "both a case and a control"),
        (nested().unique("id").with_columns(pl.col("pair") // 10), {}, "never the first"),
        (pl.concat([nested(), nested().tail(1)]), {}, "twice in one set"),
        (nested().drop("followup_years", "death_followup_years"), {"method": "binary"}, "no times"),
        (nested().with_columns(stands_for=2), {"weights": "stands_for"}, "more than once"),
        (nested(), {"sensitivity": 0.8}, "only with --weights"),
        (nested(), {"outcome": "lung_cancer,lung_cancer_death"}, "one outcome"),
    ],
)
def test_a_contradicted_nested_design_is_refused(people, options, message):
    with pytest.raises((InputError, UsageError), match=message):
        validate(people, matched_set="pair", **options)


@pytest.mark.parametrize(("good", "poor", "is_asked"), [(5.1, 5.1, True), (4.9, 5.1, False), (1, 1, False)])
def test_the_opening_asks_only_when_every_model_expects_under_a_fifth(good, poor, is_asked):
    observed = 93 / COHORT_SIZE
    risks = {
        name: pl.col(name) / pl.col(name).mean() * observed / times for name, times in [("good", good), ("poor", poor)]
    }
    summary = repr(validate(cohort().with_columns(**risks)))
    assert (QUESTION in summary) == is_asked
    assert "good ranks people best" in summary


def test_the_question_is_the_headline_where_no_cohort_has_such_a_risk():
    summary = repr(validate(nested(), allow_repeated_ids=True))
    assert f"check whether this file is a sample.\n{QUESTION}" in summary


def test_matched_sets_alone_give_nothing_that_needs_a_cohort(tmp_path):
    study = validate(nested(), matched_set="pair", output=tmp_path)
    assert set(study.results["metric"]) == {"matched_c", "matched_c_difference", "matched_odds_ratio"}
    assert "0.769 (0.696 to 0.842)" in repr(study)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "0.769" in page
    assert "Observed risk" not in page


def test_a_case_cohort_sample_stands_for_its_cohort():
    assert "they stand for 4,000" in repr(validate(case_cohort(), **SUBCOHORT))


def with_a_fifth_of_cases():
    """All 93 cases and 372 others, with risks that are a third of that."""
    people = cohort()
    sample = pl.concat([people.filter(lung_cancer=1), people.filter(lung_cancer=0).head(372)])
    return sample.with_columns(pl.col(name).rank() / sample.height * 0.4 / 3 for name in ("good", "poor"))


def test_at_a_risk_that_no_cohort_has_twice_the_expected_raises_the_question():
    assert QUESTION in repr(validate(with_a_fifth_of_cases()))


def test_pooling_says_how_the_sites_sampled_and_rounded(tmp_path):
    for number, site in enumerate(("north", "south")):
        people = case_cohort().with_columns(pl.col("good") * (1 + number / 10))
        validate(people, **SUBCOHORT, lag=1, min_cell=10 if number else None, output=tmp_path / site)
    summary = repr(lungrisk.pool([tmp_path / "north", tmp_path / "south"]))
    assert "With a lag of 1 year" in summary
    assert "Case-cohort samples" in summary
    assert "rounded by --min-cell at: south." in summary
