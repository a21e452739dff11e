"""With --min-cell, no output holds a small count, or counts whose difference is one."""

import json
import re

import numpy as np
import polars as pl
import pytest

import lungrisk
from lungrisk.cohorts.sample import Sample
from lungrisk.validation.disclosure import Ledger

LEAST = 10


def is_small(count):
    return count is not None and 0.001 < count < LEAST - 0.001


@pytest.fixture(scope="module", params=[1, 2])
def runs(request, tmp_path_factory):
    """Three people have no age, four were diagnosed before, one site has 12 people, and one arm few cases."""
    place = pl.int_range(pl.len())
    rows = lungrisk.simulate("nlst", 7000, missing="none", seed=request.param).with_columns(
        age=pl.when(place > 2).then("age"),
        copd=pl.when(place % 2000 > 0).then("copd"),
        emphysema=None,
        chronic_bronchitis=None,
        prior_lung_cancer=place.is_between(3, 6),
        personal_cancer=pl.col("personal_cancer") | place.is_between(3, 6).cast(pl.Int8),
        site=pl.when(place >= 20).then(place % 3).otherwise(9),
        arm=pl.when(place >= 150).then(place % 2).otherwise(2),
    )
    options = {
        "models": "plcom2012_simplified,pittsburgh",
        "missing": "complete",
        "criteria": "mine: pack_years >= 50",
        "method": "binary",
    }
    options |= {"outcome": "lung_cancer", "by": "site,race,sex", "cohort": "arm", "marker": "bmi", "sensitivity": 0.99}
    folder = tmp_path_factory.mktemp("guarded")
    return lungrisk.validate(rows, **options), lungrisk.validate(rows, min_cell=LEAST, output=folder, **options), folder


def small_counts(study):
    """What a reader finds, directly or by one subtraction, by the way it was found."""
    tables, results = study.tables, study.results.filter(pl.col("n").is_not_null())
    found = {"n": [*results["n"], *results["events"], *(results["n"] - results["events"])]}
    counted = "^(cases_(found|missed|.*_only)|selected|selected_by_both|selected_equal_sensitivity|no_answer)$"
    found["metric"] = results.filter(pl.col("metric").str.contains(counted))["estimate"]
    found["table"] = [*tables["flow"]["people"], *tables["cohort"]["people"], *tables["coverage"]["people"]]
    found["missed"] = results.filter(metric="cases_found").select(pl.col("events") - pl.col("estimate")).to_series()

    whole = tables["observed"].select("cohort", all_n="n", all_events="events")
    levels = (
        tables["subgroup_sizes"].group_by("cohort", pl.col("subgroup").str.extract("(.*)=")).agg(pl.sum("n", "events"))
    )
    rest = levels.join(whole, on="cohort")
    found["rest of a variable"] = [*(rest["all_n"] - rest["n"]), *(rest["all_events"] - rest["events"])]
    arms = whole.group_by(pl.col("cohort").str.starts_with("combined")).agg(pl.sum("all_events"))["all_events"]
    found["rest of the cohorts"] = [arms.max() - arms.min()]
    steps = tables["flow"].filter(pl.col("step").str.contains("^in all|^left out|^studied"))
    signed = pl.when(step="in all").then("people").otherwise(-pl.col("people")).sum()
    found["rest of the flow"] = steps.group_by("cohort").agg(signed)["people"]
    years = tables["auc_by_year"].drop_nulls("events").sort("horizon")
    found["one year"] = years.select(pl.col("events").diff().over("cohort", "model")).to_series()
    curves = tables["capture_curves"].join(whole, on="cohort").filter(model="plcom2012_simplified_6y")
    found["curve"] = curves.select((pl.col("sensitivity") * pl.col("all_events")).diff().over("cohort")).to_series()
    people = tables["cohort"].filter(pl.col("level") != "unknown", group="studied").join(whole, on="cohort")
    known = people.filter(pl.col("variable") != "quit_years").select(
        pl.col("all_n") - pl.col("people") / pl.col("share")
    )
    found["denominator"] = known.to_series()
    # Each boundary of a risk group is a point of the curve too.
    groups = tables["calibration_groups"].filter(model="plcom2012_simplified_6y").reverse()
    above = groups.select("cohort", cases=pl.col("events").cum_sum().over("cohort"))
    points = pl.concat(
        [above, curves.select("cohort", cases=(pl.col("sensitivity") * pl.col("all_events")).round().cast(pl.Int64))]
    )
    found["group against curve"] = points.sort("cases").select(pl.col("cases").diff().over("cohort")).to_series()
    return {way for way, counts in found.items() if any(map(is_small, counts))}


def test_every_way_to_a_small_count_is_closed(runs):
    plain, guarded, _ = runs
    assert small_counts(plain) >= {
        "n",
        "metric",
        "table",
        "missed",
        "one year",
        "curve",
        "denominator",
        "group against curve",
    }
    assert small_counts(guarded) == set()


def test_what_is_shown_is_unchanged_and_the_main_results_are_shown(runs):
    plain, guarded, _ = runs
    keys = ["cohort", "subgroup", "model", "versus", "horizon", "metric"]
    # Small risk groups are merged.
    kept = guarded.results.filter(~pl.col("subgroup").str.contains("risk_group"), pl.col("metric") != "log_rank")
    both = kept.drop_nulls("estimate").join(plain.results, on=keys, nulls_equal=True)
    assert both["estimate"].equals(both["estimate_right"])
    main = both.filter(cohort="arm=0 (synthetic)", subgroup="all", model="plcom2012_simplified_6y")
    assert set(main["metric"]) >= {"auc", "eo", "threshold", "sensitivity", "royston_d", "ici", "extra_cases"}


def test_the_page_and_the_record_hold_no_small_count(runs):
    _, guarded, folder = runs
    record = json.loads((folder / "run.json").read_text())
    assert not any(is_small(int(it)) for it in re.findall(r'": (\d+)\b(?!\.)', json.dumps(record["cohorts"])))
    page = re.sub(r"<svg.*?</svg>", "", (folder / "report.html").read_text(encoding="utf-8"), flags=re.DOTALL)
    assert "withheld" in page
    assert not re.search(r"\(\d\)|[ >]\d (people|person|cases?)\b", page.partition('id="methods"')[0] + str(guarded))


def test_a_risk_with_two_values_would_give_its_table_away():
    rows = pl.DataFrame({"risk": [0.1] * 50 + [0.03] * 450, "lung_cancer": ([1] * 7 + [0] * 43) * 10})
    with pytest.raises(lungrisk.InputError, match="risk_6y has so few values"):
        lungrisk.validate(rows, models="column:risk", method="binary", min_cell=LEAST)


def test_the_ledger_refuses_what_subtraction_would_give():
    place, ledger = np.arange(1000), Ledger(LEAST)
    sample = Sample(None, place)
    assert ledger.allows(sample, [place < 500, place < 0])
    assert not ledger.allows(sample, [place < 9])
    assert not ledger.allows(sample, [place < 700, place < 509])
    assert ledger.allows(sample, [place < 705, place < 510, place >= 497])
    levels = {"large": place >= 400, "middling": (place >= 100) & (place < 400), "next": (place >= 4) & (place < 100)}
    assert Ledger(LEAST).allowed_levels(sample, [place >= 0], levels | {"small": place < 4}) == ["large", "middling"]
