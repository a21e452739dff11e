"""`plan` on the people of golden/, whose outcomes are known from lcrisks; and what it refuses."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import lungrisk

HERE = Path(__file__).parent
PEOPLE_FILE = HERE / "golden/plan_people.csv"
PEOPLE = pl.read_csv(PEOPLE_FILE)
EXPECTED = PEOPLE.join(pl.read_csv(HERE / "golden/plan_people.expected.csv"), on="id", how="left")
PRICED = tomllib.loads((HERE / "stored_scenarios/everything.toml").read_text())
OVER_60, IS_OVER_60 = "old: age >= 60 AND smoking_status <> 'never'", pl.col("age") >= 60
IS_VALUED = pl.col("deaths_averted").is_not_null() & pl.col("age").is_between(40, 84)


def result(planning, strategy, metric, column="estimate", subgroup="all"):
    return planning.results.filter(strategy=strategy, subgroup=subgroup, metric=metric)[column].item()


def weighted_sum(value, *conditions):
    return pytest.approx(EXPECTED.filter(*conditions).select((pl.col("survey_weight") * value).sum()).item(), rel=1e-8)


def test_each_scale_moves_its_own_totals_and_no_others():
    scenario = {"uptake": 0.5, "risk_scale": 0.8, "false_alarm_scale": 0.34}
    planning = lungrisk.plan(PEOPLE, criteria=OVER_60, scenario=scenario)
    for metric, value in {
        "eligible": 1,
        "screened": 0.5,
        "deaths_averted": 0.4 * pl.col("deaths_averted"),
        "life_years": 0.4 * pl.col("life_years"),
        "extra_diagnoses": 0.4 * pl.col("extra_diagnoses"),
        "false_alarms": 0.17 * pl.col("false_alarms"),
    }.items():
        assert result(planning, "old", metric) == weighted_sum(value, IS_OVER_60, IS_VALUED), metric
    averted = EXPECTED.filter(IS_VALUED).select(pl.col("survey_weight") * pl.col("deaths_averted"), IS_OVER_60)
    share = 0.5 * averted.filter("age")["survey_weight"].sum() / averted["survey_weight"].sum()
    assert result(planning, "old", "share_of_deaths_averted") == pytest.approx(share, rel=1e-8)


def test_the_dead_the_excluded_and_the_unknown_enter_no_total():
    last_digit = pl.col("id") % 10
    people = PEOPLE.with_columns(
        deceased=last_digit == 1,
        prior_lung_cancer=last_digit == 2,
        exclusion=pl.when(last_digit == 3).then(pl.lit("palliative care")),
        bmi=pl.when(last_digit != 4).then("bmi"),
        age=pl.when(last_digit != 5).then("age"),
    )
    planning = lungrisk.plan(people, criteria=OVER_60, missing="complete")
    is_smoker, remains = pl.col("smoking_status") != "never", ~last_digit.is_between(1, 5)
    assert result(planning, "old", "deaths_averted") == weighted_sum(
        pl.col("deaths_averted"), IS_OVER_60, IS_VALUED, remains
    )
    assert result(planning, "old", "no_answer") == weighted_sum(1, last_digit == 5, is_smoker)
    not_valued = ~(remains & IS_VALUED) & (last_digit != 5)
    assert result(planning, "old", "not_valued") == weighted_sum(1, IS_OVER_60, is_smoker, not_valued)
    flow = planning.tables["flow"]
    assert flow["people"][0] == flow["people"][1:].sum() == 1000


def test_without_a_design_each_person_is_a_cluster():
    """The standard error of a total is √n times the standard deviation, with zeros for all who are not counted."""
    planning = lungrisk.plan(PEOPLE, criteria=OVER_60, unweighted=True)
    each = EXPECTED.select(pl.when(IS_OVER_60 & IS_VALUED).then("life_years").otherwise(0)).to_series()
    assert result(planning, "old", "life_years", "se") == pytest.approx(each.std() * np.sqrt(1000), rel=1e-8)


def test_who_gains_and_who_is_dropped_in_a_group():
    planning = lungrisk.plan(PEOPLE, criteria=OVER_60, sweep="lcdrat=0.01", by="sex:race")
    is_at_risk, in_group = pl.col("lcdrat") >= 0.01, (pl.col("sex") == "female") & (pl.col("race") == "black")
    for metric, value in {
        "newly_eligible": is_at_risk & ~IS_OVER_60,
        "no_longer_eligible": ~is_at_risk & IS_OVER_60,
        "life_years_difference": (is_at_risk.cast(int) - IS_OVER_60.cast(int)) * pl.col("life_years"),
    }.items():
        estimate = result(planning, "lcdrat_0.01", metric, subgroup="sex=female, race=black")
        assert estimate == weighted_sum(value, in_group, IS_VALUED), metric


def test_tied_people_all_go_in_when_matching():
    twice = pl.concat([PEOPLE, PEOPLE.with_columns(pl.col("id") + 1000)])
    planning = lungrisk.plan(twice, criteria="three: id IN (1, 2, 3)", match="lcdrat", unweighted=True)
    assert result(planning, "lcdrat_matched", "eligible") == 4
    second_highest = EXPECTED.filter(IS_VALUED)["lcdrat"].sort()[-2]
    assert result(planning, "lcdrat_matched", "threshold") == pytest.approx(second_highest, rel=1e-8)


def test_imputed_totals_are_near_the_complete_ones_with_wider_intervals_and_ratios_of_totals():
    complete = lungrisk.plan(PEOPLE, match="lcdrat")
    people = PEOPLE.with_columns(pl.when(pl.col("id") % 3 != 0).then(pl.col("cigarettes_per_day", "bmi")))
    imputed = lungrisk.plan(people, match="lcdrat", imputations=5)
    assert imputed.tables["population"]["population"][0] == complete.tables["population"]["population"][0]
    for name in ("uspstf2021", "lcdrat_matched"):
        deaths = result(imputed, name, "deaths_averted")
        assert abs(deaths - result(complete, name, "deaths_averted")) < result(complete, name, "deaths_averted", "se")
        assert result(imputed, name, "screened_per_death_averted") == pytest.approx(
            result(imputed, name, "screened") / deaths, rel=1e-12
        )
    assert result(imputed, "uspstf2021", "eligible", "se") > result(complete, "uspstf2021", "eligible", "se")


def test_other_illness_is_never_assumed_away(tmp_path):
    lungrisk.plan(PEOPLE.drop("stroke"), assume="reference", output=tmp_path / "basic")
    lungrisk.plan(PEOPLE.drop("stroke"), assume="stroke=0", output=tmp_path / "full")
    forms = [json.loads((tmp_path / name / "run.json").read_text())["life_gained_by"] for name in ("basic", "full")]
    assert forms == ["lyfs_ct_basic", "lyfs_ct"]


def test_the_trials_limits_scale_benefits_and_divide_icers():
    tables = lungrisk.plan(PEOPLE, criteria=OVER_60).tables
    moved = tables["effect_range"].filter(strategy="old").select("metric", "estimate", "^at_.*$").rows()
    factors = {metric: (weakest / estimate, strongest / estimate) for metric, estimate, weakest, strongest in moved}
    assert factors["deaths_averted"] == factors["life_years"] == pytest.approx((1 / 3, 267 / 204))
    assert factors["icer"] == pytest.approx((3, 204 / 267))
    assert "false_alarms" not in factors


def test_a_twin_is_named_and_a_zero_divisor_has_its_reason():
    planning = lungrisk.plan(PEOPLE, criteria=["uspstf2021", "same: uspstf2021", "nobody: age > 119"])
    twins = planning.tables["frontier"].filter(frontier="life_years").drop_nulls("twin")
    assert twins.select("strategy", "status", "twin").rows() == [
        ("nobody", "dominated", "none"),
        ("same", "dominated", "uspstf2021"),
    ]
    assert result(planning, "nobody", "screened_per_death_averted") is None
    assert result(planning, "nobody", "screened_per_death_averted", "note") == "no deaths averted to divide by"


def test_no_result_under_min_cell_gives_a_count_away():
    """`all_but_one` drops one of the 254 people of `most`, so its difference would be that person's risk."""
    ids = EXPECTED.filter(IS_VALUED)["id"].sort()
    rules = [f"most: id <= {ids[253]}", f"all_but_one: id <= {ids[252]}", f"few: id <= {ids[6]}"]
    planning = lungrisk.plan(PEOPLE, criteria=rules, unweighted=True, min_cell=10, scenario=PRICED | {"uptake": 1})
    per_death = result(planning, "most", "screened_per_death_averted")
    for count in (
        result(planning, "most", "screened"),
        result(planning, "most", "cost_of_invitations") / 20,
        result(planning, "most", "deaths_averted") * per_death,
    ):
        assert count == pytest.approx(255, abs=0.6)
    assert planning.results.filter(strategy="all_but_one")["estimate"].is_null().all()
    of_few = planning.results.filter(pl.col("metric").is_in(["eligible", "life_years", "cost"]), strategy="few")
    assert of_few.filter(subgroup="all")["estimate"].to_list() == [None] * 3
    assert result(planning, "all_but_one", "deaths_averted_difference") is None
    assert planning.tables["frontier"].filter(strategy="few")["status"].to_list() == [None] * 3
    assert planning.tables["frontier"].filter(versus="all_but_one", strategy="most")["icer"].is_null().all()


def test_the_command_saves_what_the_library_gives_and_can_be_repeated(run):
    Path("prices.toml").write_bytes((HERE / "stored_scenarios/everything.toml").read_bytes())
    options = ["--sweep", "lcrat@5=1%", "--match", "lcdrat", "--ages", "50-80,55-74", "--scenario", "prices.toml"]
    assert run("plan", PEOPLE_FILE, *options, "-o", "out").exit_code == 0
    names = ["strategies", "differences", "frontier", "workload", "costs", "equity", "effect_range"]
    assert all(Path("out/tables", f"{name}.csv").exists() for name in names)
    saved = pl.read_csv("out/results.csv")
    assert saved.columns[:8] == ["strategy", "subgroup", "metric", "estimate", "se", "low", "high", "n"]
    assert not saved.select("strategy", "subgroup", "metric").is_duplicated().any()
    assert pl.read_csv("out/tables/strategies.csv")["strategy"].to_list()[2:] == [
        *("lcrat_0.01_50-80", "lcrat_0.01_55-74", "lcdrat_matched_50-80", "lcdrat_matched_55-74")
    ]
    assert json.loads(Path("out/run.json").read_text())["scenario"] == PRICED
    again = lungrisk.run("out/study.toml").runs["main"]
    assert again.results["estimate"].to_list() == saved["estimate"].to_list()
    assert "holds the results of `lungrisk plan`" in run("validate", PEOPLE_FILE, "-o", "out").output
    assert isinstance(lungrisk.plan(pd.read_csv(PEOPLE_FILE)).results, pd.DataFrame)


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ({"uptak": 0.5}, "there is no key uptak. Did you mean uptake"),
        ({"uptake": 1.2}, "uptake must be a share from 0 to 1"),
        ({"uptake": "50%"}, "uptake must be a share from 0 to 1"),
        ({"adherence": 55}, "adherence must be a share from 0 to 1"),
        ({"adherence": True}, "adherence must be a share"),
        ({"risk_scale": 0}, "risk_scale must be a multiple above 0"),
        ({"risk_scale": 66}, "risk_scale must be a multiple above 0 and up to 10"),
        ({"scans_per_scanner": 4.000}, "50 or more, written as 4000"),
        ({"scans_per_scanner": float("inf")}, "scans_per_scanner must be"),
        ({"discount": 0.03}, "currency, price_year and costs must be given too"),
        (PRICED | {"discount": 3.5}, "such as 0.035 for 3.5%"),
        (PRICED | {"price_year": "2015/16"}, "price_year must be one year"),
        (PRICED | {"costs": {"scan": 200}}, "no price for assessment, invitation, false_alarm and diagnosis"),
        (PRICED | {"costs": PRICED["costs"] | {"scan": -1}}, "scan must be a number, 0 or more"),
        (PRICED | {"costs": PRICED["costs"] | {"uptake": 1}}, r"uptake is in the wrong place. Put it above \[costs\]"),
        (PRICED | {"costs": PRICED["costs"] | {"biopsy": 1}}, "there is no key biopsy"),
        ({"uptake": "bmi"}, "uptake column, bmi, is below 0 or above 1"),
        ({"uptake": "turnout"}, "turnout"),
    ],
)
def test_a_wrong_scenario_is_refused_by_name(scenario, message):
    with pytest.raises(lungrisk.LungriskError, match=message):
        lungrisk.plan(PEOPLE, scenario=scenario)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sweep": "lcrat"}, "--sweep takes a model and its thresholds"),
        ({"sweep": "lcrat=1.5"}, "must be a probability from 0 to 1"),
        ({"sweep": "lcrat=0,01"}, "must be a probability from 0 to 1"),
        ({"sweep": "lyfs_ct=5%"}, "must be a number of days"),
        ({"sweep": "lcrat,bach=0.01"}, "one model"),
        ({"sweep": "lcrat=" + ",".join(f"0.{n:03}" for n in range(101)), "ages": "50-80,55-74"}, "203 strategies"),
        ({"ages": "50-80"}, "--ages limits only --sweep and --match"),
        ({"match": "lcdrat", "ages": "80-50"}, "the youngest and the oldest"),
        ({"match": "lcdrat", "ages": "50-90"}, "within 40-84"),
        ({"match": "lcdrat", "ages": "79-80"}, "No threshold of lcdrat at ages 79-80 selects as many"),
        ({"match": "lcdrat", "criteria": "nobody: age > 119"}, "nobody selects nobody"),
        ({"criteria": "none: age > 50"}, "Two strategies would be named none"),
        ({"where": "smoking_status = 'never'"}, "nobody|too few"),
    ],
)
def test_a_wrong_strategy_is_refused(options, message):
    with pytest.raises(lungrisk.LungriskError, match=message):
        lungrisk.plan(PEOPLE, **options)


def test_an_uptake_column_with_gaps_is_refused():
    people = PEOPLE.with_columns(pl.when(pl.col("id") > 3).then("uptake"))
    with pytest.raises(lungrisk.InputError, match="uptake, is empty for 3 people"):
        lungrisk.plan(people, scenario={"uptake": "uptake"})


def test_those_whom_where_leaves_out_are_counted():
    flow = lungrisk.plan(PEOPLE, where="age < 70").tables["flow"].select("step", "people").rows()
    assert flow[:2] == [("in all", 1000), ("left out: not meeting --where", PEOPLE.filter(pl.col("age") >= 70).height)]
