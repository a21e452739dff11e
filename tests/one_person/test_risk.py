import json
import subprocess
import sys

import pytest
from examples import A_PLCOM2012, GOLDEN, A, golden, people

import lungrisk
from lungrisk.report.person import per_cent
from lungrisk.scoring.typed import variables_for


def options(**changes):
    return [
        it
        for name, value in (A | changes).items()
        if value is not None
        for it in (f"--{name.replace('_', '-')}", value)
    ]


def test_the_library_and_the_command_give_scores_columns(run):
    found = json.loads(run("risk", *options(), "--json").stdout)
    assert found["plcom2012_6y"] == pytest.approx(A_PLCOM2012, abs=5e-9)
    assert found == lungrisk.risk(**A)
    assert found.items() >= lungrisk.score(people({}), criteria="uspstf2021,nhs_england").row(0, named=True).items()
    assert "PLCOm2012: 2.34% risk of lung cancer within 6 years." in run("risk", *options()).stdout


@pytest.mark.parametrize("model", ["plcom2012", "bach", "lcrat", "qcancer10_lung"])
def test_typed_people_match_outside_code(model):
    for row in golden(model).head(12).to_dicts():
        person = {name: it for name, it in row.items() if name in variables_for(())}
        found = lungrisk.risk(person, models=f"{model}@{row['horizon']:g}", criteria=[])
        assert found[f"{model}_{row['horizon']:g}y"] == pytest.approx(row["expected"], rel=1e-8)


@pytest.mark.parametrize(
    "gaps", [["cigarettes_per_day"], ["bmi", "copd"], ["smoking_status", "smoking_years"], ["age"]]
)
def test_a_gap_gives_the_bounds_and_the_questions_of_select(gaps):
    change = dict.fromkeys(gaps) | {"smoking_years": None if "smoking_years" in gaps else 19}
    selected = lungrisk.select(people(change, {}), criteria="nhs_england").row(0, named=True)
    found = lungrisk.risk(A | change, criteria="nhs_england")
    for name in ("plcom2012_6y_low", "plcom2012_6y_high", "llpv2_5y_low", "llpv2_5y_high"):
        assert found[name] == selected[name]
    for name in ("decision", "reason", "ask_about", "eligible_in_years"):
        assert found[f"nhs_england_{name}"] == selected[name]


def test_what_the_terminal_says(run):
    assert "Ask about cigarettes a day." in run("risk", *options(cigarettes_per_day=None), "-c", "uspstf2021").stdout
    assert "Eligible in 3 years" in run("risk", *options(age=47, smoking_years=30)).stdout
    assert (
        "USPSTF 2021: NOT FOR SCREENING. Has had lung cancer." in run("risk", *options(), "--prior-lung-cancer").stdout
    )
    assert "the model is meant for age 55 to 74" in run("risk", *options(age=85)).stdout
    assert "False alarm: 36.86% chance within 5 years" in run("risk", *options(), "--benefits").stdout


def test_breaks_are_taken_from_the_years_and_their_absence_is_said():
    person = {"age": 55, "smoking_status": "former", "smoking_start_age": 25, "quit_years": 7, "cigarettes_per_day": 20}
    assert "allow for no break" in repr(lungrisk.risk(person))
    assert [lungrisk.risk(person, break_years=it)["uspstf2021"] for it in (3, 3.5)] == ["yes", "no"]


def test_an_earlier_lung_cancer_is_told_beside_a_rules_yes():
    rows = lungrisk.score(people({"prior_lung_cancer": 1}, {}))
    assert rows["uspstf2021_note"].to_list() == ["has had lung cancer, so not for screening", None]
    assert "PLCOm2012" not in repr(lungrisk.risk(A, prior_lung_cancer=1))


def test_no_question_is_asked_that_another_answer_has_made_idle():
    asked = lungrisk.risk(age=62, smoking_status="former", smoking_years=30, copd=1)["nhs_england_ask_about"].split(
        ", "
    )
    assert "pneumonia" not in asked
    assert asked.index("family_lung_cancer") < asked.index("family_lung_cancer_early")


@pytest.mark.parametrize(("day", "answer"), [("2026-02-28", "no"), ("2026-03-01", "yes")])
def test_a_birthday_is_taken_on_the_day_given(day, answer):
    assert (
        lungrisk.risk(birth_date="1976-03-01", as_of=day, smoking_status="current", pack_years=30)["uspstf2021"]
        == answer
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (options(age=620), "age must be a number from 0 to 120"),
        (options(sex=1), "sex must be female or male"),
        (options(cigarettes_per_day=1, pack_years=40), "looks like packs"),
        (options(cigarettes_per_day=0), "is 0 for someone who has smoked"),
        ([*options(), "--age", 63], "age is given twice"),
        ([*options(), "-m", "plcom2012@5"], "gives no risk at 5 years"),
        ([*options(), "-c", "mine: agee > 5"], "Did you mean age?"),
        (["--birth-date", "1960-01-01"], "--as-of"),
        ([], "--age 62"),
    ],
)
def test_a_wrong_value_is_refused(run, arguments, message):
    done = run("risk", *arguments)
    assert (done.exit_code, message in done.stderr) == (2, True)


def test_a_model_file_may_have_variables_of_its_own(run, tmp_path):
    model = json.loads((GOLDEN.parent / "models/format_1/logistic.json").read_text())
    model |= {"variables": {"radon": {"type": "number"}}, "intercept": -2, "coefficients": {"radon": 0.5}}
    (tmp_path / "mine.json").write_text(json.dumps(model))
    done = run("risk", *options(), "-m", "mine.json", "--set", "radon=4", "--json")
    assert json.loads(done.stdout)["my_logistic_6y"] == 0.5


def test_a_risk_is_never_rounded_across_a_threshold():
    shown = [per_cent(it, [0.0151]) for it in (0.015096, 0.0151, 0.0151004, 0.02343)]
    assert shown == ["1.5096%", "1.51%", "1.51004%", "2.34%"]


def test_it_starts_without_the_heavy_libraries():
    code = "import sys, lungrisk; lungrisk.risk(age=60); print({'polars', 'scipy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_terminal_has_the_calculators_words():
    former = {"age": 60, "smoking_status": "former", "cigarettes_per_day": 15, "smoking_start_age": 27}
    by_year = repr(lungrisk.risk(former, quit_date="2019", as_of="2026-01-05", criteria="uspstf2021"))
    assert "IT DEPENDS. Depends on the month of stopping." in by_year
    assert "Ask about the time of stopping." in repr(lungrisk.risk(former, criteria="uspstf2021"))
    # 20 pack-years in 40 years is 10 a day.
    assert "Eligible with 10 or more cigarettes a day." in repr(lungrisk.risk(A | {"cigarettes_per_day": None}))
    both = repr(lungrisk.risk(A, asbestos=1, criteria="nhs_england"))
    assert "asks for 1.51% or more: met." in both
    assert "asks for 2.5% or more: met." in both
    assert both.count("help to stop") == repr(lungrisk.risk(A)).count("help to stop") == 1


def test_above_the_age_limit_the_terminal_gives_a_caution_and_no_other_models():
    text = repr(lungrisk.risk(A | {"age": 85, "bmi": None}, criteria="uspstf2021"))
    assert "the model is meant for age 55 to 74" in text
    assert "Other models" not in text


def test_a_break_is_taken_from_both_ends_of_a_year_of_stopping():
    # From 27 to some day of 2020 is 27 to 28 years. Less 1, at 15 a day, is 19.5 to 20.25 pack-years.
    former = {"age": 60, "smoking_status": "former", "cigarettes_per_day": 15, "smoking_start_age": 27}
    result = lungrisk.risk(former, quit_date="2020", as_of="2026-01-05", break_years=1)
    assert result["uspstf2021_decision"] == "ask"


@pytest.mark.parametrize(("break_years", "decision"), [(0, "invite"), (3, "ask")])
def test_a_break_leaves_germanys_rule_open_as_it_does_in_the_calculator(break_years, decision):
    smoker = {"age": 62, "smoking_status": "current", "cigarettes_per_day": 20, "smoking_start_age": 16}
    result = lungrisk.risk(**smoker, break_years=break_years, criteria="germany2024")
    assert result["germany2024_decision"] == decision
    assert ("break" in result["germany2024_reason"]) == (decision == "ask")
