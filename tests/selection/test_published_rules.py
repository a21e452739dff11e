"""Published rules on and beside their bounds, worked by hand from each rule's conditions; and their dates."""

import html
import json
import re
from datetime import date

import pytest
from examples import people
from starlette.testclient import TestClient

import lungrisk
from lungrisk.web.app import create_app
from lungrisk.web.catalogue import ServerCatalogue

SMOKER = {"smoking_years": 30, "quit_years": 0, "asbestos": 0}
NEVER = {"smoking_status": "never", "cigarettes_per_day": 0, "smoking_years": 0}
# Enough for a risk of over 3% from the age of 54, so that only the other conditions decide.
HIGH_RISK = {"cigarettes_per_day": 40, "copd": 1, "personal_cancer": 1, "family_lung_cancer": 1}
GROUNDS_BESIDES_SMOKING = ("copd", "family_lung_cancer", "asbestos")


def aged(*ages, **changes):
    return [changes | {"age": age} for age in ages]


def smoked(years, **changes):
    """At 20 a day, unless changed, these are pack-years too."""
    return changes | {"smoking_years": years}


def stopped(years_ago):
    return {"age": 74, "smoking_status": "former", "quit_years": years_ago}


# Those who meet each rule, and those who do not, as changes to a smoker of 62 with 30 pack-years.
EDGES = {
    # Without race, the logit is -4.129373 + 0.031949 × (years - 27). It reaches that of 2%, -3.891820, at 34.44 years.
    "ontario": (
        [*aged(55, 75, 80, 80.9, **HIGH_RISK), smoked(20, **HIGH_RISK), smoked(34.5), smoked(34.5, race="asian")],
        [*aged(54.9, 81, **HIGH_RISK), smoked(19.9, **HIGH_RISK), smoked(34.4), smoked(34.4, race="black"), NEVER],
    ),
    # The logit is -4.142525 + 0.0317321 × (years - 27). It reaches that of 1.58%, -4.131819, at 27.34 years.
    "hanse": (
        [*aged(55, 79, 79.9, **HIGH_RISK), smoked(19, **HIGH_RISK), smoked(27.4), smoked(27.3, race="black")],
        [*aged(54.9, 80, **HIGH_RISK), smoked(27.3), smoked(27.4, race="asian"), NEVER],
    ),
    "china2024": (
        [
            *aged(50, 74.9),
            smoked(20),
            stopped(14.9),
            stopped(15) | {"copd": 1},
            *aged(50, 74.9, **NEVER, copd=1),
            *(NEVER | {ground: 1} for ground in GROUNDS_BESIDES_SMOKING),
        ],
        [*aged(49.9, 75), smoked(19.9), stopped(15), NEVER, *aged(49.9, 75, **NEVER, copd=1)],
    ),
    # 15 a day for 40 years is the guideline's 600 exactly.
    "japan2025": (
        [*aged(50, 74.9), smoked(40, cigarettes_per_day=15), stopped(15)],
        [*aged(49.9, 75), smoked(39.9, cigarettes_per_day=15), stopped(15.1), NEVER],
    ),
    "france2026": (
        [*aged(50, 74.9), smoked(20), stopped(14.9)],
        [*aged(49.9, 75), smoked(19.9), stopped(15), NEVER],
    ),
    "czechia": (
        [*aged(55, 74.9), smoked(20), stopped(28)],
        [*aged(54.9, 75), smoked(19.9), NEVER],
    ),
}


def cohort(*changes):
    return people(*(SMOKER | change for change in changes))


@pytest.fixture(scope="module")
def calculator():
    return TestClient(create_app(ServerCatalogue.of()), base_url="http://localhost:8000")


@pytest.mark.parametrize("rule", EDGES)
def test_score_and_select_answer_rightly_at_each_bound(rule):
    eligible, ineligible = EDGES[rule]
    everyone = cohort(*eligible, *ineligible)
    is_eligible = [place < len(eligible) for place in range(len(everyone))]
    answers = lungrisk.score(everyone, models=[], criteria=rule)[rule]
    assert answers.to_list() == ["yes" if meets else "no" for meets in is_eligible]
    decisions = lungrisk.select(everyone, criteria=rule)["decision"]
    assert decisions.to_list() == ["invite" if meets else "no" for meets in is_eligible]


@pytest.mark.parametrize(
    ("rule", "change", "ground"),
    [
        ("ontario", {"age": 81}, "referred year by year"),
        ("china2024", NEVER, "living or working with smokers"),
        ("france2026", smoked(19), "other smoking histories"),
    ],
)
def test_a_no_names_the_grounds_that_were_not_asked(rule, change, ground):
    refused, invited = lungrisk.select(cohort(change, HIGH_RISK), criteria=rule)["reason"]
    assert ground in refused
    assert ground not in invited


@pytest.mark.parametrize("ground", GROUNDS_BESIDES_SMOKING)
def test_select_asks_a_never_smoker_what_china_needs(ground):
    selected = lungrisk.select(cohort(NEVER | {ground: None}, {}), criteria="china2024")
    assert selected.select("decision", "ask_about").row(0) == ("ask", ground)


@pytest.mark.parametrize(
    ("options", "headline"),
    [
        ("", "IT DEPENDS"),
        ("--asbestos yes", "ELIGIBLE"),
        ("--copd no --family-lung-cancer no --asbestos no", "NOT ELIGIBLE"),
    ],
)
def test_risk_answers_a_never_smoker_under_chinas_rule(run, options, headline):
    shown = run("risk", "--age", 60, "--smoking-status", "never", "-c", "china2024", *options.split()).stdout
    assert f"China 2024: {headline}." in shown


@pytest.mark.parametrize("ground", GROUNDS_BESIDES_SMOKING)
def test_the_calculator_asks_a_never_smoker_what_china_needs(calculator, ground):
    form = {"age": "60", "smoking_status": "never", "prior_lung_cancer": "0", "baseline_date": "2026-03-01"}
    assert f'name="{ground}"' in calculator.post("/programme/china2024", data=form).text
    form |= dict.fromkeys(GROUNDS_BESIDES_SMOKING, "0")
    for answer, headline in (("1", "eligible"), ("0", "not eligible"), ("", "it depends")):
        page = calculator.post("/programme/china2024", data=form | {ground: answer}).text
        assert f"China 2024: {headline}</h1>" in page


def test_the_calculator_lists_hanse_among_the_trials(calculator):
    programmes, trials = html.unescape(calculator.get("/").text).split("Entry to a trial")
    assert "/programme/hanse" in trials
    assert "/programme/czechia" in programmes


def test_no_two_rules_share_a_name():
    names = [rule["name"] for rule in lungrisk.list_criteria()]
    assert len(set(names)) == len(names)


def test_every_rule_was_last_checked_on_a_date_no_earlier_than_its_year():
    for rule in lungrisk.list_criteria():
        assert date.fromisoformat(rule["last_checked"]).year >= rule["year"]


def test_the_date_of_the_last_check_is_shown(run, tmp_path):
    last_checked = next(rule["last_checked"] for rule in lungrisk.list_criteria() if rule["id"] == "czechia")
    assert re.search(rf"czechia +Czechia +2022 +{last_checked} ", run("criteria").stdout)
    assert f"Last checked {last_checked}" in run("criteria", "czechia").stdout
    assert json.loads(run("criteria", "czechia", "--json").stdout)["last_checked"] == last_checked
    cohort({}).write_csv(tmp_path / "people.csv")
    summary = run("select", "people.csv", "-c", "czechia").stderr
    assert re.search(rf"Source of czechia \(2022\): .* Last checked {last_checked}\.", summary)
    assert f"Last checked {last_checked}." in run("score", "people.csv", "-c", "czechia").stderr
    assert "Last checked" not in run("select", "people.csv", "-c", "mine: age > 50").stderr
