"""Try to recover a small count from all that one run writes.

Five cohorts differ only in the cases of one small site: 3 to 7. The other sites have 100, which an attacker is taken
to know, so the site's count is out as soon as the total is. Every total from 103 to 107 rounds to 105.
"""

import json
import math
import re
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

import lungrisk

LIMIT, PEOPLE, CASES_ELSEWHERE, PLANTED = 10, 1500, 100, range(3, 8)
OPTIONS = {"models": "column:risk,column:rival", "criteria": "old: age >= 66", "method": "binary", "by": "site"}


def cohort(cases_at_small_site):
    """The risks are about twice too high, so that the ICI is the gap between the mean risk and the observed."""
    random, place = np.random.default_rng(5), np.arange(PEOPLE)
    age = random.integers(55, 75, PEOPLE)
    risk = 0.13 * np.exp((age - 65) / 20 + random.normal(0, 0.25, PEOPLE))
    is_small_site = place < 40
    chance = np.where(is_small_site, 0, risk)
    is_case = np.isin(place, random.choice(PEOPLE, CASES_ELSEWHERE, replace=False, p=chance / chance.sum()))
    return pl.DataFrame(
        {
            "age": np.where(is_small_site, 60, age),
            "smoking_status": "current",
            "site": np.where(is_small_site, "isle", np.where(place % 2, "north", "south")),
            "risk": risk,
            "rival": risk * random.uniform(0.6, 1.4, PEOPLE),
            "lung_cancer": (is_case | (place < cases_at_small_site)).astype(int),
            "followup_years": np.where(is_case | (place < cases_at_small_site), 1 + place % 5, 7),
        }
    )


@pytest.fixture(scope="module")
def runs():
    """Without and with the option, for each planted count."""
    return [[lungrisk.validate(cohort(cases), min_cell=limit, **OPTIONS) for cases in PLANTED] for limit in (0, LIMIT)]


def total_by_each_route(study):
    """The cases in all. Where a route needs more than is published, it gives them up to a constant."""
    tables, results = study.tables, study.results.filter(subgroup="all")

    def of(metric, model="risk_6y"):
        rows = results.filter(pl.col("model").eq_missing(model), metric=metric)
        return rows.row(0, named=True)

    observed, eo, people = of("observed_risk", None), of("eo"), PEOPLE
    expected = of("mean_risk")["estimate"] * people
    curve = tables["decision_curves"].filter(model="screen everyone")
    sensitivity = Fraction(of("sensitivity", "old")["estimate"]).limit_denominator(110)
    return {
        "events": observed["events"],
        "flow": tables["flow"].filter(step="cases by the horizon")["people"].item(),
        "cohort table": tables["cohort"].filter(variable="age", group="cases")["people"].item(),
        "non-cases": people - tables["cohort"].filter(variable="age", group="others")["people"].item(),
        "all_cases": of("all_cases", "old")["estimate"],
        "terminal": int(re.search(r"with (\d+) cases", str(study))[1]),
        "observed risk": observed["estimate"] * people,
        "its lower limit": observed["low"] * people,
        "its standard error": observed["se"] ** 2 * people**2,
        "E/O": expected / eo["estimate"],
        "the width of its interval": (2 * 1.96 / math.log(eo["high"] / eo["low"])) ** 2,
        "the denominator of a sensitivity": of("cases_found", "old")["estimate"] / float(sensitivity),
        "calibration in the large": CASES_ELSEWHERE * math.exp(of("citl")["estimate"] + 0.8),
        "ICI": expected - of("ici")["estimate"] * people,
        "Brier score": of("brier")["estimate"] * people,
        "decision curve": (curve["net_benefit"] * (1 - curve["threshold"]) + curve["threshold"]).mean() * people,
        "average net benefit": of("average_net_benefit", "screen everyone")["estimate"] * people / 100_000,
    }


def routes_that_tell_the_cohorts_apart(studies):
    """Those whose answer rises by half a case or more with each planted one."""
    totals = [total_by_each_route(study) for study in studies]
    return {route for route in totals[0] if totals[-1][route] - totals[0][route] > 0.5 * (len(totals) - 1)}


def test_every_route_to_the_count_works_without_the_option(runs):
    assert routes_that_tell_the_cohorts_apart(runs[0]) == total_by_each_route(runs[0][0]).keys()


def test_none_works_with_it(runs):
    assert routes_that_tell_the_cohorts_apart(runs[1]) == set()


def test_the_small_site_shows_its_people_but_nothing_of_its_cases(runs):
    for study in runs[1]:
        isle = study.results.filter(subgroup="site=isle")
        assert isle.filter(metric="observed_risk").select("n", "events", "estimate", "note").row(0) == (
            (40, None, None, "withheld")
        )
        assert isle["events"].is_null().all()
        assert isle.filter(pl.col("metric").is_in(["auc", "eo", "slope", "sensitivity"]))["estimate"].is_null().all()


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Gaps, censoring, two arms, and a few people in each of many corners."""
    place = pl.int_range(pl.len())
    rows = lungrisk.simulate("nlst", 5003, missing="none", seed=2).with_columns(
        bmi=pl.when(place % 700 > 0).then("bmi"),
        prior_lung_cancer=place.is_between(3, 6),
        personal_cancer=pl.col("personal_cancer") | place.is_between(3, 6).cast(pl.Int8),
        site=pl.when(place >= 20).then(place % 3).otherwise(9),
        arm=pl.when(place >= 150).then(place % 2).otherwise(2),
        wanted=pl.when(place != 11).then(place % 1000 != 12),
    )
    options = {"models": "plcom2012,bach", "assume": "reference", "outcome": "lung_cancer", "imputations": 2}
    options |= {"by": "site,race", "cohort": "arm", "marker": "bmi", "sensitivity": 0.9, "where": "wanted"}
    options["first_stage"] = "first: age >= 56"
    folder = tmp_path_factory.mktemp("guarded")
    return lungrisk.validate(rows, min_cell=LIMIT, output=folder, **options), folder


COUNTS = r"^(n|events|people|members|at_risk|no_answer|all_cases|risks_of_0_or_1|(contact|eligible|deaths)\w+|"
COUNTS += r"cases_\w+|selected|selected_by_both|selected_equal_sensitivity)$"


def test_every_count_in_every_file_is_rounded_and_none_is_small(awkward):
    _, folder = awkward
    counts = {}
    for file in (folder / "tables").iterdir():
        table = pl.read_csv(file, infer_schema_length=None).select(pl.selectors.matches(COUNTS))
        table = table.drop(pl.selectors.ends_with("_low", "_high", "_p"))
        counts |= {(file.name, column.name): column.drop_nulls().to_list() for column in table}
    record = json.dumps(json.loads((folder / "run.json").read_text())["cohorts"])
    # A horizon is written as 6.0.
    counts["run.json"] = [int(number) for number in re.findall(r'": (\d+)(?![\d.])', record)]
    assert len(counts) > 80
    assert {where for where, numbers in counts.items() if any(n % 5 or 0 < n < LIMIT for n in numbers)} == set()


def test_the_page_its_figures_and_the_terminal_count_nobody_exactly(awkward):
    study, folder = awkward
    page = re.sub(r"<svg.*?</svg>", "", (folder / "report.html").read_text(encoding="utf-8"), flags=re.DOTALL)
    findings = page.partition('id="methods"')[0] + str(study)
    stated = re.findall(r"(?<![\d.−+-])(\d[\d,]*) (?:people|person|cases?|ever-smokers)\b(?! found is)", findings)
    stated += re.findall(r"[a-z] \((\d[\d,]*)\)", findings)
    (figure,) = (folder / "figures").glob("risk_groups_combined*.svg")
    at_risk = re.findall(r">(\d{3}|\d,\d{3})<", figure.read_text(encoding="utf-8"))
    assert len(stated) > 10
    assert len(at_risk) > 10
    assert [number for number in stated + at_risk if int(number.replace(",", "")) % 5 or number == "5"] == []


def test_an_analysis_on_too_few_cases_is_withheld_whole(awkward):
    study, _ = awkward
    assert "arm=2 (synthetic)" not in study.results["cohort"]
    assert "Not studied in arm=2 (synthetic). The analysis of lung cancer among the ever-smokers is withheld" in str(
        study
    )


def test_a_cohort_with_too_few_cases_is_refused():
    with pytest.raises(lungrisk.InputError, match="fewer cases, or non-cases, than the 200 of --min-cell"):
        lungrisk.validate(cohort(3), min_cell=200, **OPTIONS)


@pytest.mark.parametrize("limit", [-1, 2.5, "ten"])
def test_the_limit_is_a_whole_number(limit):
    with pytest.raises(lungrisk.UsageError, match=r"min.cell (must be|takes) a whole number"):
        lungrisk.validate(cohort(3), min_cell=limit, **OPTIONS)


def test_a_risk_with_two_values_would_give_its_table_away():
    """With 7 cases at the higher value, and 63 at the lower."""
    rows = pl.DataFrame({"risk": [0.1] * 50 + [0.03] * 450, "lung_cancer": ([1] * 7 + [0] * 43) * 10})
    results = lungrisk.validate(rows, models="column:risk", criteria=[], method="binary", min_cell=LIMIT).results
    shown = results.filter(subgroup="all", model="risk_6y").drop_nulls("estimate")["metric"]
    assert set(shown) == {"eo"}


def test_the_threshold_of_a_rule_that_selects_three_people_is_one_of_their_risks():
    people = cohort(3).with_columns(invited=pl.int_range(pl.len()) < 3)
    study = lungrisk.validate(people, models="column:risk", criteria="column:invited", method="binary", min_cell=LIMIT)
    assert study.results.filter(metric="threshold")["note"].to_list() == ["withheld"]
    assert "at_least" not in study.tables["screening"].columns


def test_no_comparison_with_a_rule_gives_away_the_few_cases_that_it_finds():
    people = cohort(3).with_columns(invited=pl.int_range(pl.len()) < 40)
    study = lungrisk.validate(people, models="column:risk", criteria="column:invited", method="binary", min_cell=LIMIT)
    against = study.tables["net_benefit_differences"].filter(versus="invited")
    assert (against["note"].item(), against.select(pl.selectors.contains("benefit", "better")).width) == ("withheld", 0)


def test_under_weights_a_gain_of_less_than_three_cases_is_none():
    place = pl.int_range(pl.len())
    people = cohort(1).with_columns(invited=place < 4, survey_weight=100 + place % 9 * 100)
    study = lungrisk.validate(people, models="column:risk", criteria="column:invited", method="binary", min_cell=LIMIT)
    exact = lungrisk.validate(people, models="column:risk", criteria="column:invited", method="binary")
    assert 0 < abs(exact.results.filter(metric="extra_cases", subgroup="all")["estimate"].item()) < 2.5 * 500
    assert study.results.filter(metric="extra_cases", subgroup="all")["estimate"].item() == 0


def test_nine_in_ten_main_results_remain_in_subgroups_with_40_cases():
    people = lungrisk.simulate("plco", 15_000, missing="none")
    options = {"models": "plcom2012,bach,llpv2", "assume": "reference", "outcome": "lung_cancer"}
    exact, guarded = (lungrisk.validate(people, min_cell=limit, **options).results for limit in (0, LIMIT))
    main = ["auc", "eo", "observed_risk", "sensitivity", "specificity", "ppv", "selected", "cases_found"]
    is_main = pl.col("metric").is_in(main) & (pl.col("events") >= 40) & pl.col("estimate").is_not_null()
    both = exact.with_columns(shown=guarded["estimate"], low=guarded["low"], high=guarded["high"]).filter(is_main)
    assert both.height > 200
    assert both["shown"].is_not_null().mean() >= 0.9
    assert both.drop_nulls("low").select(pl.col("estimate").is_between("low", "high").all()).item()
