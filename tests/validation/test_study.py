"""Who is studied, for what, and what the results table holds."""

import pandas as pd
import polars as pl
import pytest
from examples import result, table

import lungrisk
from lungrisk import LungriskError

TINY = table("""
    risk,lung_cancer,followup_years,smoking_status
    0.05,1,2,current
    0.02,1,4,current
    0.03,0,6,former
    0.01,0,6,former
    0.01,0,6,former
""")


@pytest.fixture(scope="module")
def plco():
    return lungrisk.simulate("plco", 8000, missing="none")


def test_a_tiny_cohort_by_hand():
    study = lungrisk.validate(TINY, models="column:risk", criteria="smokes: smoking_status = 'current'")
    assert study.results.columns == [
        *("cohort", "population", "subgroup", "model", "versus", "outcome", "horizon", "metric"),
        *("estimate", "se", "low", "high", "p", "n", "events"),
    ]
    expected = {"auc": 5 / 6, "harrell_c": 6 / 7, "eo": 0.12 / 2, "threshold": 0.03, "sensitivity": 1 / 2}
    expected |= {"specificity": 2 / 3, "selected": 2, "extra_cases": -1}
    assert {name: result(study, name, "risk_6y")["estimate"] for name in expected} == pytest.approx(expected)
    assert result(study, "sensitivity", "risk_6y")["versus"] == "smokes"
    rule = result(study, "sensitivity", "smokes")
    assert (rule["estimate"], rule["versus"], rule["subgroup"], rule["n"], rule["events"]) == (1, None, "all", 5, 2)


@pytest.mark.parametrize(("died_at", "observed"), [(1, 1 / 3), (4, 1 / 2)])
def test_a_death_competes_only_if_it_ended_the_follow_up_for_diagnosis(died_at, observed):
    rows = table(f"""
        risk,lung_cancer,followup_years,death,death_followup_years
        0.1,0,1,1,{died_at}
        0.2,1,2,0,7
        0.1,0,7,0,7
    """)
    assert result(lungrisk.validate(rows, models="column:risk"), "observed_risk")["estimate"] == pytest.approx(observed)


def test_a_lung_cancer_death_counts_where_death_means_other_deaths():
    rows = TINY.rename({"lung_cancer": "lung_cancer_death"}).with_columns(death=0)
    assert result(lungrisk.validate(rows, models="column:risk"), "observed_risk")["estimate"] == pytest.approx(0.4)


def test_the_cohort_table_describes_no_group_small_enough_to_show_a_person():
    rows = pl.concat([TINY] * 4).with_columns(age=pl.int_range(50, 70), risk=pl.Series([None] + [0.1] * 19))
    assert set(lungrisk.validate(rows, models="column:risk").tables["cohort"]["group"]) == {"studied"}


def test_a_ranking_score_is_ranked_and_matched_but_never_calibrated(plco):
    study = lungrisk.validate(plco, models="hunt_reduced", off_target=True, outcome="lung_cancer")
    metrics = set(study.results.filter(model="hunt_reduced_score")["metric"])
    assert {"auc", "harrell_c", "threshold", "extra_cases"} < metrics
    assert not metrics & {"eo", "slope", "mean_risk"}
    assert "decision_curves" not in study.tables


def test_people_with_an_earlier_lung_cancer_or_no_outcome_are_left_out_and_counted():
    rows = pl.concat([TINY] * 2).with_columns(
        prior_lung_cancer=pl.Series([1] + [0] * 9), followup_years=pl.Series([2, None, 6, 6, 6, 2, 4, 6, 6, -1])
    )
    flow = dict(lungrisk.validate(rows, models="column:risk").tables["flow"].select("step", "people").rows())
    assert flow["left out: had lung cancer before"] == 1
    assert flow["left out: outcome or follow-up time unknown or impossible"] == 2
    assert flow["studied"] == 7


def test_models_are_compared_on_the_same_people_and_calibrated_only_on_their_own_target():
    plco, options = lungrisk.simulate("plco", 8000), {"models": "plcom2012,bach,llpv3,lcdrat", "assume": "reference"}
    results = lungrisk.validate(plco, missing="complete", **options).results
    scored = lungrisk.score(plco, criteria=[], **options)
    assert set(results.filter(metric="auc", subgroup="all")["n"]) == {
        scored.select(pl.col("^.*y$")).drop_nulls().height
    }
    assert set(results.filter(metric="auc")["horizon"]) == {6}
    assert set(results.filter(metric="eo").select("model", "outcome", "horizon").rows()) == {
        ("plcom2012_6y", "lung_cancer", 6),
        ("bach_6y", "lung_cancer", 6),
        ("llpv3_5y", "lung_cancer", 5),
        ("lcdrat_6y", "lung_cancer_death", 6),
    }


def test_off_target_results_are_given_on_request_and_labelled(plco):
    study = lungrisk.validate(plco, models="llpv3", assume="reference", off_target=True)
    assert set(study.tables["calibration"].select("outcome", "horizon", "off_target").rows()) == {
        ("lung_cancer", 5, False),
        ("lung_cancer", 6, True),
        ("lung_cancer_death", 5, True),
        ("lung_cancer_death", 6, True),
    }
    assert study.results.filter(metric="eo", subgroup="all")["note"].to_list() == [None, *["off target"] * 3]


def test_never_smokers_make_a_second_population():
    cohort = lungrisk.simulate("qresearch", 30_000, missing="none")
    study = lungrisk.validate(cohort, models="bach,llpv3", outcome="lung_cancer")
    assert set(study.tables["ranking"].select("population", "model").rows()) == {
        ("ever_smokers", "bach_6y"),
        ("ever_smokers", "llpv3_5y"),
        ("everyone", "llpv3_5y"),
    }


@pytest.mark.parametrize("name", ["plcom2012", "hunt_reduced"])
def test_a_printed_threshold_pasted_as_a_rule_selects_the_number_reported(plco, name):
    study = lungrisk.validate(plco, models=name, outcome="lung_cancer")
    matched = study.tables["screening"].row(1, named=True)
    answers = lungrisk.score(plco, models=[], criteria=matched["as_a_rule"]).to_series(-1)
    assert (answers == "yes").sum() == matched["selected"]


def test_pandas_in_gives_pandas_out_and_any_flag_can_be_the_outcome():
    rows = pd.DataFrame({"risk": [0.3, 0.1, 0.2], "Any cancer": [True, False, False]})
    results = lungrisk.validate(rows, models="column:risk", outcome="any cancer", method="binary").results
    assert results.query("metric == 'auc'")[["outcome", "estimate"]].to_numpy().tolist() == [["any_cancer", 1]]


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (TINY, {"horizon": 7}, "Give a --horizon of 6 or less"),
        (TINY, {"horizon": 1}, "no events of lung cancer within 1 year"),
        (TINY, {"horizon": 0}, "above 0"),
        (TINY, {"outcome": "stroke"}, "no column stroke"),
        (TINY, {"outcome": "age"}, "needs a column of 0 and 1"),
        (TINY, {"models": None}, "No model can score 80%"),
        (TINY.drop("lung_cancer"), {"sensitivity": 0.8}, "has no outcome to go with --sensitivity"),
        (TINY, {"sensitivity": "80%"}, "shares such as 0.8"),
        (TINY, {"sensitivity": 80}, "at most 1"),
        (TINY, {"by": "site"}, "no column site"),
        (TINY.with_row_index("id"), {"by": "id"}, "a report names nobody"),
        (TINY, {"weights": "smoking_status", "eo_interval": "poisson_log"}, "without a survey design"),
        (TINY.with_columns(w=-1), {"weights": "w"}, "negative weights"),
        (TINY.with_columns(w=pl.lit("high")), {"weights": "w"}, 'such as "high"'),
        (TINY.with_columns(psu=1), {"cluster": "psu"}, "lie in 1 cluster of psu"),
        (TINY.with_columns(prs=1), {"marker": "prs"}, "fewer than two values"),
        (TINY, {"resamples": 5}, "from 20"),
        (TINY, {"figures": "jpg"}, "pdf, png or both"),
        (TINY, {"min_cell": 3}, "withheld"),
        (TINY.drop("followup_years"), {}, "--method binary"),
        (TINY.with_columns(pl.col("lung_cancer").replace(0, None)), {}, "Give the others a 0"),
        (
            pl.concat([TINY] * 20 + [TINY[4].with_columns(pl.col("followup_years") * 10)]),
            {"horizon": 8},
            "Only 1 of 101.* 6 or less",
        ),
        (pl.concat([TINY] * 4).with_columns(pl.col("followup_years") * 365), {}, "0.0027378508 for days"),
    ],
)
def test_a_study_that_cannot_be_done_is_refused(rows, options, message):
    with pytest.raises(LungriskError, match=message):
        lungrisk.validate(rows, **{"models": "column:risk"} | options)


def test_several_files_are_studied_side_by_side_each_with_its_layout(tmp_path):
    cohort = lungrisk.simulate("nlst", 1500, missing="none")
    cohort.write_csv(tmp_path / "ours.csv")
    cohort.rename({"age": "AGE_P"}).write_parquet(tmp_path / "theirs.parquet")
    (tmp_path / "my.toml").write_text('[columns]\nage = "AGE_P"')
    files = [tmp_path / "ours.csv", f"{tmp_path / 'theirs.parquet'}::{tmp_path / 'my.toml'}"]
    study = lungrisk.validate(files, models="plcom2012", outcome="lung_cancer", output=tmp_path / "out")
    parts = study.results.partition_by("cohort", include_key=False, as_dict=True)
    assert list(parts) == [(f"{name} (synthetic)",) for name in ("pooled", "combined", "ours", "theirs")]
    assert parts["ours (synthetic)",].equals(parts["theirs (synthetic)",])


def test_threads_change_no_result(monkeypatch):
    rows, options = lungrisk.simulate("plco", 4000), {"models": "plcom2012,pittsburgh", "imputations": 2}
    alone = lungrisk.validate(rows, outcome="lung_cancer", **options).results
    monkeypatch.setattr("lungrisk.validation.analysis._WORTH_THREADS", 0)
    assert lungrisk.validate(rows, outcome="lung_cancer", **options).results.equals(alone)
