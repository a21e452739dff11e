import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from examples import A_PLCOM2012, ABSENT, people

import lungrisk
from lungrisk import spans
from lungrisk.files import table
from lungrisk.selection import output
from lungrisk.selection.run import SelectionRun

FORMER = {"smoking_status": "former"}


def decided(*changes, rule="uspstf2021", **options):
    return lungrisk.select(people(*changes), criteria=rule, **options)


def test_each_decision_has_its_reason():
    found = decided(
        {},
        {"age": 49, "smoking_years": 30},
        FORMER | {"smoking_years": 25, "quit_years": 16},
        {"smoking_status": "never", "cigarettes_per_day": 0, "smoking_years": 0},
        {"cigarettes_per_day": None},
        {"prior_lung_cancer": 1},
        {"deceased": 1, "age": None},
    )
    assert found.select("decision", "reason", "ask_about").rows() == [
        ("invite", "meets USPSTF 2021", None),
        ("no", "age under 50", None),
        ("no", "years since quitting over 15", None),
        ("no", "never smoked", None),
        ("ask", "depends on cigarettes a day", "cigarettes_per_day"),
        ("excluded", "has had lung cancer", None),
        ("excluded", "has died", None),
    ]


def test_a_gap_that_cannot_matter_is_not_asked_about():
    # At 60, 46 years of smoking leave at most 14 since quitting; and one year at 200 a day is 10 pack-years.
    found = decided(FORMER | {"age": 60, "smoking_years": 46}, {"smoking_years": 1, "cigarettes_per_day": None})
    assert found["decision"].to_list() == ["invite", "no"]


def test_an_impossible_value_is_asked_about_and_named():
    found = decided({"cigarettes_per_day": 999}).row(0, named=True)
    assert found["decision"] == "ask"
    assert "cigarettes_per_day is not a number from 0 to 200" in found["reason"]


def test_bounds_are_exact_where_the_model_is_monotone():
    # By hand: education moves the logit by -0.0812744 a level, from 4.
    logit = np.log(A_PLCOM2012 / (1 - A_PLCOM2012)) - 0.0812744 * np.array([2, -3])
    found = decided({"education": None}, {}, rule="mine: plcom2012 >= 0.0151")
    assert found.select("plcom2012_6y_low", "plcom2012_6y_high").row(0) == pytest.approx(1 / (1 + np.exp(-logit)))
    assert found.select("^plcom2012_6y(_low|_high)?$").row(1) == pytest.approx([A_PLCOM2012] * 3)
    assert found["decision"].to_list() == ["invite", "invite"]


@pytest.mark.parametrize("model", ["hunt", "bach", "lcrat", "qcancer10_lung"])
def test_bounds_are_near_the_extremes_of_a_model_that_is_not_monotone(model):
    options = {"models": model, "assume": "reference"}
    every = people(*({"cigarettes_per_day": it} for it in np.geomspace(1e-9, 200, 3000).clip(max=200)))
    risks = lungrisk.score(every, criteria=[], **options).to_series(0)
    found = decided({"cigarettes_per_day": None}, **options)
    assert found[f"{risks.name}_low"][0] <= risks.min()
    assert risks.max() <= found[f"{risks.name}_high"][0] <= 1.6 * risks.max()


def test_the_most_decisive_question_comes_first():
    found = decided({"cigarettes_per_day": None, "education": None, "copd": None}, rule="mine: plcom2012 >= 0.01")
    assert found["ask_about"][0].split(", ")[0] == "cigarettes_per_day"
    unknown = decided({"smoking_status": None, "cigarettes_per_day": None, "smoking_years": None}, {})
    assert unknown["ask_about"][0].startswith("smoking_status, ")


def test_a_decision_that_rests_on_an_assumption_is_marked():
    # COPD adds 0.355 to the logit: it takes A from 2.3% to 3.3%.
    found = [decided({"copd": ABSENT}, rule=f"mine: plcom2012 >= {it}", assume="copd=0") for it in (0.02, 0.03, 0.04)]
    assert [it.select("decision", "depends_on_assumption").row(0) for it in found] == [
        ("invite", 0),
        ("no", 1),
        ("no", 0),
    ]


def test_years_until_eligible():
    found = decided(
        {"age": 47, "smoking_years": 30},
        {"age": 55, "cigarettes_per_day": 10, "smoking_years": 36},
        {"age": 39, "smoking_years": 22},
        FORMER | {"age": 45, "smoking_years": 20, "quit_years": 11},
        {},
    )
    assert found["eligible_in_years"].to_list() == [3, 4, None, None, None]


@pytest.fixture(scope="module")
def cohort():
    return lungrisk.simulate("ukb", 40_000, missing="mar")


def test_capacity_goes_to_the_highest_ratios_of_risk_to_threshold(cohort, tmp_path):
    options = {"criteria": "nhs_england", "assume": "reference"}
    free, limited = lungrisk.select(cohort, **options), lungrisk.select(cohort, capacity=500, **options)
    assert limited.drop("rank").filter(free["decision"] != "invite").equals(free.filter(pl.col("decision") != "invite"))
    ratio = free.select(pl.max_horizontal(pl.col("plcom2012_6y_low") / 0.0151, pl.col("llpv2_5y_low") / 0.025))
    invited, waiting = (ratio.filter(limited["decision"] == it).to_series() for it in ("invite", "wait"))
    assert (invited.len(), invited.min() >= waiting.max()) == (500, True)
    lungrisk.select(cohort, capacity=500, report=tmp_path / "out", **options)
    implied = json.loads((tmp_path / "out/run.json").read_text())["implied_thresholds"]
    assert implied["plcom2012_6y"] == pytest.approx(0.0151 * invited.min())


def test_capacity_breaks_ties_by_the_order_of_the_file_and_needs_a_model():
    found = decided({}, {"copd": 1}, {}, {}, capacity=2, models="plcom2012")
    assert found["decision"].to_list() == ["invite", "invite", "wait", "wait"]
    with pytest.raises(lungrisk.UsageError, match="-m plcom2012"):
        decided({}, capacity=2)


def test_a_decision_depends_on_that_person_alone(cohort):
    options = {"criteria": "nhs_england", "assume": "reference"}
    order = np.random.default_rng(1).permutation(cohort.height)[:300]
    together = lungrisk.select(cohort, **options)[order]
    assert lungrisk.select(cohort[order], **options).equals(together)
    for place in range(12):
        assert lungrisk.select(cohort[int(order[place])], **options).row(0) == together.row(place)


def test_the_page_counts_what_the_rows_say_and_names_nobody(cohort, run):
    cohort.head(3000).with_columns(site=pl.lit("<b>=north")).write_csv("people.csv")
    call = "select people.csv -c nhs_england --assume reference --keep sex --by site --report page -o out.csv"
    done = run(*call.split())
    rows, counts = pl.read_csv("out.csv"), pl.read_csv("page/tables/decisions.csv")
    asked = rows.filter(decision="ask", sex="female").height
    assert counts.filter(variable="sex", level="female")["ask"].item() == asked
    assert {"sex", "age", "race", "site"} <= set(counts["variable"].replace("ethnicity", "race"))
    expected = pl.read_csv("page/tables/expected.csv").row(0, named=True)
    assert expected["expected_low"] == pytest.approx(rows.filter(decision="invite")["plcom2012_6y_low"].sum())
    assert f"would change {rows['depends_on_assumption'].sum():,} of" in done.stderr
    page = Path("page/report.html").read_text(encoding="utf-8")
    assert "synthetic-1" not in page
    assert "<b>=north" not in page


def test_pandas_keeps_its_index():
    frame = pd.DataFrame(people({}, {"age": 45, "smoking_years": 5}).to_dicts(), index=["x", "y"])
    assert lungrisk.select(frame, criteria="nlst")["decision"].to_dict() == {"x": "invite", "y": "no"}


@pytest.mark.parametrize("rules", [None, "nlst,uspstf2021"])
def test_the_programme_is_the_users_to_choose(rules):
    with pytest.raises(lungrisk.UsageError, match="one rule"):
        decided({}, rule=rules)


def test_nhis_never_asked_former_smokers_their_amount(real_data):
    path = real_data / "cohorts/nhis_2017.csv.gz"
    found = lungrisk.select(path, criteria="uspstf2021", keep="cigarettes_per_day")
    eligible = lungrisk.score(path, models=[])["uspstf2021"] == "yes"
    assert dict(found.filter(eligible)["decision"].value_counts().rows()) == {"invite": 1078, "excluded": 4}
    asked = found.filter(decision="ask")
    about_amount = asked["ask_about"].str.contains("cigarettes_per_day")
    assert 1400 < about_amount.sum() < 1600
    assert asked.filter(about_amount)["cigarettes_per_day"].is_null().all()


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: a * b - a / (b - 1),
        lambda a, b: (a - b) ** 2 + np.abs(a) ** 0.5,
        lambda a, b: np.where((a > 0) & ~(b <= 1), np.exp(a), np.minimum(a, b)),
        lambda a, b: spans.through(np.cos, a, lambda: (-np.pi, 0, np.pi)) * (a == b),
    ],
)
def test_a_span_holds_every_result(formula):
    random = np.random.default_rng(1)
    low, value, high = np.sort(random.integers(-8, 9, (3, 2, 5000)) / 2, axis=0)
    with np.errstate(all="ignore"):
        found, truth = formula(*spans.Span(low, high)), formula(*value)
    assert not (np.isfinite(truth) & ((truth < found.low) | (truth > found.high))).any()
    assert np.isfinite(found.high).mean() > 0.2


def test_a_date_excludes_and_a_record_that_cannot_be_read_is_asked_about():
    dates = ["2025-05-01", "2026-04-01", "9999-12-31", "1900-01-01", "unknown", None]
    found = decided(*({"death_date": it} for it in dates), {"prior_lung_cancer": "maybe"}, as_of="2026-03-01")
    assert found["decision"].to_list() == ["excluded", "invite", "invite", "ask", "ask", "invite", "ask"]
    assert found["ask_about"].drop_nulls().to_list() == ["deceased", "deceased", "prior_lung_cancer"]
    assert decided({"lung_cancer_date": "2020-01-05"})["reason"][0] == "has had lung cancer"


def test_the_edge_of_a_life_and_an_amount_of_0_without_a_status():
    found = decided(FORMER | {"age": 60, "smoking_years": 45}, {"smoking_status": None, "cigarettes_per_day": 0}, {})
    assert found["decision"].to_list() == ["invite", "ask", "invite"]


def test_a_question_is_one_that_the_file_has_a_column_for():
    only_product = {"cigarettes_per_day": ABSENT, "smoking_years": ABSENT}
    assert (
        decided(only_product | {"pack_years": None}, only_product | {"pack_years": 30})["ask_about"][0] == "pack_years"
    )
    british = [{"race": ABSENT, "ethnicity": it} for it in (None, "white")]
    assert decided(*british, rule="mine: plcom2012 >= 0.02")["ask_about"][0] == "ethnicity"


def test_any_failed_condition_is_named():
    assert decided({"copd": 1}, rule="mine: NOT copd")["reason"][0] == "has COPD"
    assert decided({}, rule="mine: age + bmi > 100")["reason"][0] == "the condition on age and BMI is not met"


def test_a_place_can_rest_on_an_assumption():
    # COPD adds 0.355 to the logit, and a year of age 0.078: it would lift 62 above 64, but not 55.
    rows = ({"copd": ABSENT, "age": it} for it in (74, 64, 62, 55))
    found = decided(*rows, models="plcom2012", assume="copd=0", capacity=2)
    assert found["decision"].to_list() == ["invite", "invite", "wait", "wait"]
    assert found["depends_on_assumption"][[0, 2, 3]].to_list() == [0, 1, 0]


def test_an_ask_names_a_contradiction_that_only_one_model_sees():
    person = {"age": 60, "sex": "male", "smoking_status": "current", "cigarettes_per_day": 20, "smoking_years": 40}
    people = pl.DataFrame([person | {"family_smoking_cancer": 0, "family_lung_cancer": 1}])
    decided = lungrisk.select(people, criteria="s: spitz_1y > 0.01").row(0, named=True)
    assert "family_smoking_cancer is 0 but a relative had lung cancer" in decided["reason"]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"id": pl.col("id").clip(upper_bound=598)}, "1 row with the id of an earlier row"),
        ({"bmi": pl.when(pl.col("id") >= 100).then(pl.lit("tall")).otherwise(pl.lit("25"))}, "bmi"),
    ],
)
def test_a_file_that_is_wrong_after_its_first_rows_leaves_nothing_written(change, problem, tmp_path, monkeypatch):
    monkeypatch.setattr(table, "SAMPLE_ROWS", 100)
    rows = people(*[{}] * 600).with_columns(id=pl.int_range(600)).with_columns(**change)
    targets = {"output": tmp_path / "out.csv", "call_sheet": tmp_path / "calls.csv", "report": tmp_path / "page"}
    with pytest.raises(lungrisk.InputError, match=problem):
        lungrisk.select(rows, criteria="nhs_england", assume="reference", **targets)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("rule", ["nhs_england", "mine: bach >= 0.02"])
def test_a_batch_with_many_regions_is_decided_in_parts(rule, monkeypatch):
    """An unknown status alone can make three regions of each person."""
    sizes = []
    select = SelectionRun.select
    monkeypatch.setattr(SelectionRun, "select", lambda run, *rows: sizes.append(len(rows[0])) or select(run, *rows))
    # As one batch: Polars would split the rows by its number of threads.
    monkeypatch.setattr(table.Table, "streamed", lambda rows, names, work, _: work(rows.sample(names)).lazy())
    monkeypatch.setattr(output, "_ROWS_AT_A_TIME", 10)
    monkeypatch.setattr(output, "_FEW_REGIONS", 50)
    decided(*[{"sex": "male"}] * 25, rule=rule)
    assert sizes == [0, 25]
    gaps = {"sex": "male", "smoking_status": None, "race": None, "cigarettes_per_day": None}
    rows = people(*({**gaps, "age": age} for age in range(50, 75)))
    in_parts = lungrisk.select(rows, criteria=rule)
    assert sizes[2:] == [0, 10, 10, 5]
    monkeypatch.undo()
    assert in_parts.equals(lungrisk.select(rows, criteria=rule))
