"""Cohorts, subgroups, own populations, markers, resampling, and files without an outcome."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from examples import people, result, table
from polars.testing import assert_frame_equal

import lungrisk


@pytest.fixture(scope="module")
def cohort():
    return lungrisk.simulate("plco", 6000, missing="none").with_columns(arm=pl.int_range(pl.len()) % 2 + 1)


def studied(rows, **options):
    return lungrisk.validate(rows, **{"models": "plcom2012", "outcome": "lung_cancer"} | options)


def test_each_arm_is_as_if_studied_alone_and_the_combination_as_the_whole_file(cohort):
    # Its quarters are those of the file, so that they are the same in every arm.
    cohort = cohort.drop("townsend")

    def by_cohort(study):
        """Only the pooled rows need a note."""
        return study.results.drop("note", strict=False).partition_by("cohort", include_key=False)

    _, *parts = by_cohort(studied(cohort, cohort="arm"))
    alone = [by_cohort(studied(people))[0] for people in (cohort, cohort.filter(arm=1), cohort.filter(arm=2))]
    _, *files = by_cohort(studied([cohort.filter(arm=1), cohort.filter(arm=2)]))
    for by_column, by_file, expected in zip(parts, files, alone, strict=True):
        assert_frame_equal(by_column, expected)
        assert_frame_equal(by_file, expected)


def test_an_arm_without_events_is_explained_and_the_others_are_studied(cohort):
    rows = cohort.with_columns(lung_cancer=pl.col("lung_cancer") * (pl.col("arm") - 1))
    study = studied(rows, cohort="arm")
    assert set(study.results["cohort"]) == {"combined (synthetic)", "arm=2 (synthetic)"}
    assert "Not studied in arm=1 (synthetic). There are no events" in str(study)


def test_subgroups_share_one_threshold_and_add_up(cohort):
    study = studied(cohort, method="binary")
    threshold = result(study, "threshold", "plcom2012_6y", versus="uspstf2021")["estimate"]
    scored = cohort.with_columns(risk=lungrisk.score(cohort, models="plcom2012")["plcom2012_6y"])
    expected = {
        "sex=female": pl.col("sex") == "female",
        "age=60-69": pl.col("age").is_between(60, 69),
        "cigarettes_per_day=11-29": pl.col("cigarettes_per_day").is_between(11, 29),
        "bmi=25 to 30": pl.col("bmi").is_between(25, 30, "left"),
        "education=4": pl.col("education") == 4,
    }
    for label, rows in expected.items():
        found, own = result(study, "selected", "plcom2012_6y", label), scored.filter(rows)
        assert (found["estimate"], found["n"]) == ((own["risk"] >= threshold).sum(), own.height)
    sizes = study.tables["subgroup_sizes"].filter(~pl.col("subgroup").str.starts_with("uspstf"))
    assert set(sizes.group_by(pl.col("subgroup").str.extract("(.*)=")).agg(pl.sum("n"))["n"]) == {6000}


def test_by_takes_any_column_and_cuts_a_measurement_into_quarters(cohort):
    sites = pl.Series(["North", "north ", "South", None] * 1500)
    study = studied(cohort.with_columns(site=sites, prs=pl.int_range(pl.len()) % 100), by="Site,prs")
    sizes = dict(study.tables["subgroup_sizes"].select("subgroup", "n").rows()[:-1])
    quarters = ["prs=Q1 (up to 24)", "prs=Q2 (up to 49)", "prs=Q3 (up to 74)", "prs=Q4 (over 74)"]
    assert sizes == {"Site=North": 3000, "Site=South": 1500, "Site=unknown": 1500} | dict.fromkeys(quarters, 1500)


def test_equal_sensitivity_takes_the_fewest_people_who_hold_as_many_cases():
    rows = table("risk,lung_cancer,invited\n.9,1,0\n.8,0,1\n.7,1,1\n.6,0,1\n.5,0,1\n.4,1,1\n.3,0,0")
    study = lungrisk.validate(rows, models="column:risk", criteria="column:invited", method="binary")
    metrics = ("threshold_equal_sensitivity", "selected_equal_sensitivity", "selected_difference", "selected_by_both")
    assert [result(study, it, "risk_6y")["estimate"] for it in metrics] == [0.7, 3, -2, 4]


def test_published_thresholds_and_deaths_are_counted_at_one_selection(cohort):
    study = studied(cohort, models="plcom2012,bach", outcome=None, method="binary", assume="reference")
    taken = cohort.filter(lungrisk.score(cohort, models="plcom2012")["plcom2012_6y"] >= 0.0151)
    deaths = taken.filter(pl.col("death_followup_years") <= 6, lung_cancer_death=1).height
    found = [result(study, it, "plcom2012_6y >= 0.0151", outcome="lung_cancer") for it in ("selected", "deaths_found")]
    assert [it["estimate"] for it in found] == pytest.approx([taken.height, deaths])
    assert set(study.tables["published_thresholds"]["of"]) == {"plcom2012_6y"}


def test_a_marker_that_doubles_risk_with_each_third():
    third = np.tile([0, 1, 2], 600)
    rows = pl.DataFrame({"risk": np.repeat([0.1, 0.2], 900), "prs": third + np.arange(1800) / 1e4})
    rows = rows.with_columns(lung_cancer=np.arange(1800) % 900 // 3 < 15 * 2**third)
    marker = lungrisk.validate(rows, models="column:risk", marker="prs", method="binary").tables["marker"]
    assert marker.select("risk_group", "marker_third", "n", "events").rows()[3:] == [
        (2, 1, 300, 15),
        (2, 2, 300, 30),
        (2, 3, 300, 60),
    ]
    assert marker["risk_ratio"].to_list() == [None, pytest.approx(2), pytest.approx(4)] * 2
    # Katz's interval.
    margin = 1.959964 * (1 / 60 - 1 / 300 + 1 / 15 - 1 / 300) ** 0.5
    assert marker["risk_ratio_high"][-1] == pytest.approx(4 * np.exp(margin))


def test_each_model_in_its_own_population_beside_the_first_at_its_horizon():
    rows = lungrisk.simulate("qresearch", 40_000, missing="none")
    study = studied(rows, models="qcancer10_lung,bach@10,llpv3", own_population=True, assume="reference")
    own = study.tables["ranking"].filter(pl.col("population").is_in(["own_bach_10y", "own_llpv3_5y"]))
    assert set(own.select("population", "horizon", "model").rows()) == {
        ("own_bach_10y", 10, "bach_10y"),
        ("own_bach_10y", 10, "qcancer10_lung_10y"),
        ("own_llpv3_5y", 5, "llpv3_5y"),
        ("own_llpv3_5y", 5, "qcancer10_lung_5y"),
    }
    where = "age BETWEEN 45 AND 69"
    alone = studied(rows, models="qcancer10_lung@10,bach@10", horizon=10, where=where, assume="reference")
    for metric in ("auc", "royston_d", "eo"):
        found = result(study, metric, "bach_10y", population="own_bach_10y")
        assert found["estimate"] == result(alone, metric, "bach_10y", population="ever_smokers")["estimate"]


def test_a_model_is_flagged_on_the_study_it_was_fitted_to(cohort, tmp_path):
    (tmp_path / "my.toml").write_text('study = "plco"')
    study = studied(cohort, models="plcom2012,pittsburgh,hunt_reduced", layout=tmp_path / "my.toml")
    notes = dict(study.tables["ranking"].select("model", "note").rows())
    assert (notes["plcom2012_6y"], notes["hunt_reduced_score"]) == ("fitted to this study", None)
    assert "Fitted to this study, or part of it, and so flattered: " in str(study)


def test_resampling_is_asked_for_seeded_and_announced(run, cohort):
    rows, options = cohort[:2000], {"models": "plcom2012,pittsburgh", "resamples": 20}
    first, other = studied(rows, **options), studied(rows, **options, seed=2)
    assert result(studied(rows), "ici", "plcom2012_6y")["low"] is None
    for metric in ("ici", "pr_auc", "average_net_benefit"):
        found, reseeded = (result(it, metric, "plcom2012_6y") for it in (first, other))
        assert found["low"] < found["high"] != reseeded["high"]
        assert found["estimate"] == reseeded["estimate"]
    for metric in ("auc_permutation", "eo_closer_by", "average_net_benefit_difference"):
        assert 1 / 21 <= result(first, metric, "plcom2012_6y", versus="pittsburgh_6y")["p"] <= 1

    rows.write_csv("cohort.csv")
    arguments = "-m plcom2012,pittsburgh --outcome lung_cancer --resamples 20 --figures pdf,png -o out"
    assert run("validate", "cohort.csv", *arguments.split()).exit_code == 0
    assert_frame_equal(pl.read_csv("out/results.csv", schema=first.results.schema), first.results)
    assert json.loads(Path("out/run.json").read_text())["seed"] == 1
    figure = Path("out/figures/capture_ever_smokers_lung_cancer")
    assert (figure.with_suffix(".pdf").read_bytes()[:4], figure.with_suffix(".png").read_bytes()[1:4]) == (
        b"%PDF",
        b"PNG",
    )


def test_without_an_outcome_everyone_counts_towards_who_is_selected(tmp_path):
    never = {"smoking_status": "never", "cigarettes_per_day": 0, "smoking_years": 0}
    changes = [{}, {"bmi": None}, {"age": 81}, never, {"cigarettes_per_day": None}, {"weight": 0}]
    rows = people(*({"weight": 10.0**number} | it for number, it in enumerate(changes)))
    study = lungrisk.validate(rows, models="plcom2012", weights="weight", output=tmp_path)
    threshold = "plcom2012_6y >= 0.0151"
    assert [result(study, it, "uspstf2021")["estimate"] for it in ("selected", "no_answer")] == [11, 10_000]
    assert [result(study, it, threshold)["estimate"] for it in ("selected", "no_answer")] == [101, 10_010]
    overlap = study.tables["overlap"].filter(model="uspstf2021", versus=threshold)
    assert overlap.select("selected_by_both", "only_by_model", "only_by_versus").row(0) == (1, 10, 100)
    assert "<h1>USPSTF 2021 selects at least 0.1% of people</h1>" in (tmp_path / "report.html").read_text(
        encoding="utf-8"
    )
