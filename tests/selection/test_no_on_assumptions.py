"""A `no` that rests on an assumption says which, names what to ask, and becomes `ask` on request."""

from datetime import date

import polars as pl
import pytest
from test_bounds import complete_people

import lungrisk

SMOKER = {"age": 52, "sex": "male", "smoking_status": "current", "cigarettes_per_day": 20, "smoking_years": 30}


def decide(people, rule, **options):
    """Each person's decision, reason and questions."""
    frame = people if isinstance(people, pl.DataFrame) else pl.DataFrame([SMOKER | person for person in people])
    selected = lungrisk.select(frame, criteria=rule, **options)
    return selected.select("decision", "reason", pl.col("ask_about").str.split(", ").fill_null([])).rows()


def test_it_names_the_assumptions_and_the_missing_records_that_matter_for_that_person():
    rule = "ours: age >= 50 AND (asbestos OR (family_lung_cancer AND age >= 60) OR (copd AND sex = 'female'))"
    listed = {"family_lung_cancer": 0, "copd": 0, "not_recorded": "family_lung_cancer copd"}
    rows = decide([listed, listed | {"age": 61}, listed | {"age": 45}], rule, assume="asbestos=0")
    assert [asked for _, _, asked in rows] == [["asbestos"], ["asbestos", "family_lung_cancer"], []]
    assert rows[0][1].endswith("; rests on assumed asbestos=0")
    assert rows[1][1].endswith("; rests on assumed asbestos=0; rests on no record of family history of lung cancer")
    assert rows[2][1] == "age under 50"


def test_those_that_matter_only_together_are_all_named_after_one_that_is_enough():
    rule = "ours: (asbestos AND copd) OR pneumonia"
    ((_, reason, asked),) = decide([{}], rule, assume=["asbestos=0", "copd=0", "pneumonia=0", "asthma=0"])
    assert asked == ["pneumonia", "asbestos", "copd"]
    assert reason.endswith("rests on assumed asbestos=0, copd=0 and pneumonia=0")


def test_an_assumption_that_is_the_riskiest_already_is_not_named():
    # PLCOm2012's coefficients for COPD and for an earlier cancer are positive.
    person = {"age": 56, "bmi": 27, "education": 4, "race": "white", "family_lung_cancer": 0}
    for copd, asked in ((0, ["personal_cancer", "copd"]), (1, ["personal_cancer"])):
        assumed = [f"copd={copd}", "personal_cancer=0"]
        ((decision, _, questions),) = decide([person], "ours: plcom2012 >= 0.02", assume=assumed)
        assert (decision, questions) == ("no", asked)


def test_a_detail_that_counts_only_after_another_answer_is_named_too():
    # The LLP model gives more weight to a relative's cancer before 60, once there is such a relative.
    person = {"age": 62, **dict.fromkeys(("asbestos", "pneumonia", "copd", "tuberculosis", "personal_cancer"), 0)}
    names = ["family_lung_cancer", "family_lung_cancer_early"]
    ((decision, _, asked),) = decide([person], "ours: llpv2 >= 0.02", assume=[f"{name}=0" for name in names])
    assert (decision, asked) == ("no", names)


def test_the_question_is_about_what_was_assumed_and_not_what_follows_from_it():
    ((_, reason, asked),) = decide([{"cigarettes_per_day": None}], "uspstf2021", assume="cigarettes_per_day=5")
    assert (reason, asked) == ("pack-years under 20; rests on assumed cigarettes_per_day=5", ["cigarettes_per_day"])


@pytest.mark.parametrize("rule", ["nhs_england", "china2021", "ontario"])
def test_once_its_questions_are_answered_it_rests_on_no_assumption(rule):
    flags = ["asbestos", "pneumonia", "copd", "personal_cancer", "family_lung_cancer"]
    truth = complete_people(600, seed=3)
    assumed = {"bmi": 27, "education": 4, "race": "white", "tuberculosis": 0}
    assumed |= {"family_lung_cancer_early": 0, "family_lung_cancer_count": 0}
    options = {"assume": [f"{name}={value}" for name, value in assumed.items()]}
    records = truth.select(*SMOKER, "quit_years", not_recorded=pl.lit(" ".join(flags)), **dict.fromkeys(flags, 0))
    questions = [asked if decision == "no" else [] for decision, _, asked in decide(records, rule, **options)]
    has_questions = pl.Series([bool(asked) for asked in questions])
    assert has_questions.sum() > 20

    answers = {"not_recorded": pl.Series([" ".join(set(flags) - set(asked)) for asked in questions])}
    for name in (*flags, *assumed):
        is_asked = pl.Series([name in asked for asked in questions])
        answers[name] = pl.when(is_asked).then(truth[name]).otherwise(0 if name in flags else None)
    answered = lungrisk.select(records.with_columns(**answers).filter(has_questions), criteria=rule, **options)
    still_no = answered.filter(decision="no")
    assert still_no.height > 3
    assert still_no["depends_on_assumption"].sum() == 0


def test_on_request_they_are_asked_but_the_excluded_stay_so():
    people = [{}, {"deceased": 1}, {"age": 47}, {"age": 60}, {"exclusion": 2}]
    frame = pl.DataFrame([SMOKER | {"baseline_date": "2026-04-01"} | person for person in people])
    options = {"criteria": "ours: age >= 55 OR (age >= 50 AND copd)", "assume": "copd=0"}
    columns = ("decision", "ask_about", "depends_on_assumption", "eligible_in_years", "review_on")
    assert lungrisk.select(frame, **options, ask_assumed=True).select(columns).rows() == [
        ("ask", "copd", 1, None, None),
        ("excluded", None, 0, None, None),
        ("no", None, 0, 8, date(2028, 4, 2)),
        ("invite", None, 0, None, None),
        ("ask", "exclusion, copd", 1, None, None),
    ]
    assert lungrisk.select(frame, **options)["review_on"][2] == date(2033, 4, 2)
