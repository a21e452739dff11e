"""The calculator as a clinician meets it, on every programme, without a browser."""

import re

import pytest
from examples import A
from form_pages import DAY, WELL, Visit, calculator, words

from lungrisk.criteria.rules import published_rules

OWN_RULE = "ours: NOT (age < 50 OR age > 80 OR smoking_status = 'never') AND cigarettes_per_day * smoking_years > 400"
PROGRAMMES = [*published_rules(), "ours"]
FIRST_PAGE = ["symptoms", "prior_lung_cancer", "age", "smoking_status"]
OTHERWISE_WELL = WELL | dict.fromkeys(
    ("copd", "family_lung_cancer", "asbestos", "personal_cancer", "pneumonia", "tuberculosis"), 0
)
OTHERWISE_WELL |= {"sex": "male", "bmi": 27, "race": "white", "ethnicity": "white", "education": 4}
HEAVY = OTHERWISE_WELL | {"smoking_status": "current", "cigarettes_per_day": 30, "smoking_start_age": 16}
FORMER = WELL | {"age": 60, "smoking_status": "former", "cigarettes_per_day": 15, "smoking_start_age": 27}
JARGON = r"[a-z]_[a-z]|[<>=]|PLCO|LLP|\bAND\b|\bOR\b|\bnan\b|None|\d\.\d{3}"
# By the rules' own text: what else could make a never-smoker of 60 eligible.
ASKED_OF_NEVER_SMOKERS = {
    "china2021": ["copd", "asbestos", "family_lung_cancer"],
    "china2024": ["copd", "asbestos", "family_lung_cancer"],
    "taiwan2025": ["family_lung_cancer"],
}
# Each person, their verdict, and words that it must come with.
EDGES = {
    "too young": (HEAVY | {"age": 35}, "not eligible", "and you are 35"),
    "too old": (HEAVY | {"age": 85}, "not eligible", "and you are 85"),
    "never smoked": (OTHERWISE_WELL | {"age": 60, "smoking_status": "never"}, "not eligible", "for .*who"),
    "lung cancer": (HEAVY | {"age": 65, "prior_lung_cancer": 1}, "not for screening", "cancer team"),
    "other cancer": (HEAVY | {"age": 65, "personal_cancer": 1}, "eligible", "help to stop"),
    "symptoms": (HEAVY | {"age": 65, "symptoms": 1}, "See a doctor now", "Contact your doctor today"),
    "nothing known": ({}, "it depends", "Ask first about"),
}


@pytest.fixture(scope="module")
def client():
    with calculator(OWN_RULE) as client:
        yield client


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize("programme", PROGRAMMES)
def test_people_at_the_edges_get_few_questions_one_verdict_and_a_next_step(client, programme, edge):
    person, verdict, expected_words = EDGES[edge]
    if (programme, edge) == ("nccn", "too old"):
        verdict, expected_words = "eligible", "aged 50 or over"
    if edge == "too young" and not (programme != "ours" and published_rules()[programme].is_trial):
        verdict = "not eligible yet"
    visit = Visit(client, programme, person)
    assert (visit.verdict, visit.markup.count("<h1")) == (verdict, 1)
    assert re.search(expected_words, visit.advice)
    assert re.search(r"What to do next \w", visit.advice)
    assert not re.search(JARGON, visit.advice)
    if verdict not in ("eligible", "it depends"):
        further_questions = ASKED_OF_NEVER_SMOKERS.get(programme, []) if edge == "never smoked" else []
        assert visit.asked == FIRST_PAGE + further_questions
        # UKLS turns a never-smoker away on their risk.
        assert ("of 1,000" in visit.text) == ((programme, edge) == ("ukls", "never smoked"))


@pytest.mark.parametrize(
    ("stopped", "verdict", "said"),
    [
        # 15 a day needs 26⅔ years for 20 pack-years. From 27 to 60 is 33, so stopping 6⅓ years ago is the limit.
        ({"quit_year": 2019}, "it depends", "Ask about the month of stopping"),
        ({"quit_year": 2019, "quit_month": 12}, "eligible", "referred"),
        ({"quit_year": 2019, "quit_month": 2}, "not eligible", "pack-years"),
        ({"quit_year": 2019, "quit_month": 9}, "it depends", "Ask about the day of stopping"),
        ({"quit_year": 2019, "quit_month": 9, "quit_day": 30}, "eligible", "referred"),
        # At 60, stopping at 45 was 14 to 16 years ago.
        ({"quit_age": 45, "cigarettes_per_day": 40}, "it depends", "the month and year of stopping"),
        # 32 years less the time since stopping: 2020 is 5 to 6 years ago, so 26 to 27 again.
        ({"quit_year": 2020}, "eligible", "referred"),
        ({"quit_year": 2020, "breaks": 1}, "it depends", "Ask about the month of stopping"),
        ({"quit_year": 2020, "breaks": 0.5}, "it depends", "Ask about the month of stopping"),
        ({"quit_year": 2020, "breaks": 2}, "not eligible", "pack-years"),
        ({}, "it depends", "Eligible with up to 6 years since quitting. .* Ask about the time of stopping"),
        ({"breaks": 3}, "it depends", "Ask about the time of stopping"),
        # Even someone who stopped yesterday has smoked for only 23 years.
        ({"breaks": 10}, "not eligible", "at most 17.2 pack-years"),
        ({"quit_years": 10, "breaks": ""}, "not eligible", "at most 17.2 pack-years"),
        ({"quit_years": 1, "breaks": ""}, "it depends", "Eligible with 27 or more years smoked"),
    ],
)
def test_a_time_of_stopping_is_a_range_and_breaks_count(client, stopped, verdict, said):
    visit = Visit(client, "uspstf2021", FORMER | stopped)
    assert visit.verdict == verdict
    assert re.search(said, visit.advice)
    if "of stopping" in said:
        assert '#quit_years"' in visit.markup


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"age": 47}, "Check again when you are 50."),
        ({"birth_date": "1978-03-02"}, "Check again on 2 March 2028"),
        # 19 pack-years, at 20 a day, become 20 in a year.
        ({"age": 55, "cigarettes_per_day": 20, "smoking_start_age": 36}, "Check again on 5 January 2027"),
    ],
)
def test_someone_who_may_qualify_later_is_told_when_and_not_to_go_on_smoking(client, change, said):
    advice = Visit(client, "uspstf2021", HEAVY | change).advice
    assert said in advice
    assert "Do not go on smoking in order to qualify" in advice


def everything_answered(client, programme, person):
    form = {name: str(value) for name, value in (OTHERWISE_WELL | person).items()} | {"baseline_date": DAY}
    return client.post(f"/programme/{programme}", data=form).text


def test_each_model_is_shown_with_its_threshold(client):
    text = words(everything_answered(client, "nhs_england", A | {"asbestos": 1}))
    assert re.search(r"By PLCOm2012, .*? 2\.34%.*? asks for 1\.51% or more: met", text)
    assert re.search(r"By LLPv2, .*? asks for 2\.5% or more: met", text)


@pytest.mark.parametrize("unknown", [{}, {"bmi": ""}, {"bmi": "", "copd": "", "race": "", "ethnicity": ""}])
@pytest.mark.parametrize("programme", ["uspstf2021", "nhs_england"])
def test_above_the_age_limit_there_is_one_risk_with_its_caution(client, programme, unknown):
    text = words(everything_answered(client, programme, A | {"age": 82} | unknown))
    assert text.count("of 1,000 people like you") == 1
    assert "Take this figure with care: the model is meant for age 55 to 74" in text
    assert "Screening is not offered" in text
    assert not re.search("if they go on|averted|Other models", text)


def test_a_ten_year_risk_is_not_shown_below_a_six_year_one(client):
    assert "if they go on" in everything_answered(client, "uspstf2021", A)
    # Bach knows none of these, and together they multiply PLCOm2012's odds by 8.
    burdened = {"copd": 1, "personal_cancer": 1, "family_lung_cancer": 1, "education": 1, "race": "black"}
    assert "if they go on" not in everything_answered(client, "uspstf2021", A | burdened)


def test_unknown_answers_give_the_tipping_point_and_a_labelled_usual_risk(client):
    visit = Visit(client, "uspstf2021", WELL | {"age": 62, "smoking_status": "current", "smoking_years": 40})
    assert "Eligible with 10 or more cigarettes a day" in visit.advice
    # By hand from A's logit of -3.730: 10 a day takes 0.911 and a BMI of 30 takes 0.082; one of 22 adds 0.137.
    assert "9 to 27 of 1,000 people like you in 6 years, for usual answers" in visit.text
    assert "cigarettes a day 10 to 20; BMI 22 to 30" in visit.text


@pytest.mark.parametrize(
    ("programme", "person", "reason"),
    [
        ("nelson", FORMER | {"quit_years": 5}, "more than 15 cigarettes a day for more than 25 years; or have smoked"),
        ("korea", FORMER, "It is for people who still smoke, and you have stopped"),
        ("taiwan2025", HEAVY | {"age": 35}, "aged 40 or over, and you are 35"),
        ("germany2024", HEAVY | {"age": 60, "breaks": 12}, "Ask the programme whether your break counts"),
        ("ours", HEAVY | {"age": 60, "cigarettes_per_day": 5}, "condition on cigarettes a day and years smoked"),
    ],
)
def test_a_reason_is_a_sentence(client, programme, person, reason):
    visit = Visit(client, programme, person)
    assert (visit.verdict == "eligible", reason in visit.advice) == (False, True)


def test_the_note_has_all_that_the_result_rests_on(client):
    person = {"age": 62, "smoking_status": "current", "grams": 50, "smoking_start_age": 17, "breaks": 5}
    visit = Visit(client, "uspstf2021", person)
    for said in (
        "years of breaks: 5",
        "never had lung cancer, which was not answered",
        "question on symptoms was not answered",
        "counts other tobacco as cigarettes",
        # 50 g a week is 100 / 7 a day.
        "cigarettes a day 14.3; years smoked 40; pack-years 28.6",
    ):
        assert said in visit.note


@pytest.mark.parametrize("age", range(55, 75, 2))
def test_the_table_of_benefits_adds_up(client, age):
    text = words(everything_answered(client, "uspstf2021", A | {"age": age, "smoking_years": 35}))
    without, screened, averted = map(int, re.search(r"Die of lung cancer (\d+) (\d+) (\d+) averted", text).groups())
    assert without - averted == screened


@pytest.mark.parametrize(
    ("change", "question", "message"),
    [
        ({"quit_years": 5, "breaks": 30}, "smoking_years", "breaks are longer"),
        ({"quit_years": 5, "smoking_years": 10}, "smoking_years", "give 28 years of smoking"),
        ({"quit_years": 5, "smoking_start_age": 70}, "smoking_years", "age at starting"),
        ({"quit_age": 70}, "quit_years", "exceeds age"),
        ({"quit_year": 1950}, "quit_years", "years since quitting"),
        ({"quit_year": 2026, "quit_month": 2}, "quit_years", "in the future"),
        ({"quit_month": 2}, "quit_years", "needs its year"),
        ({"quit_year": 2019, "quit_month": 2, "quit_day": 30}, "quit_years", "no such day"),
        ({"quit_year": 2019, "quit_years": 7}, "quit_years", "one way only"),
        ({"quit_years": 5, "grams": 700, "pipes": 1}, "cigarettes_per_day", "comes to 217.5"),
    ],
)
def test_an_error_is_under_its_own_question(client, change, question, message):
    errors = Visit(client, "uspstf2021", FORMER | change).errors
    assert message in errors[question]
    assert "_" not in errors[question]


def new_address(client):
    first_form = client.get("/programme/uspstf2021")
    assert first_form.url.path == "/programme/uspstf2021"
    assert 'name="age" value=""' in first_form.text
    return re.search(r'action="([^"]+)"', first_form.text)[1]


def test_back_from_the_result_shows_the_answers_and_a_bookmark_does_not(client):
    address = new_address(client)
    form = {"age": "62", "smoking_status": "current", "baseline_date": DAY}
    second_stage = client.post(address, data=form).url
    assert "more questions" in client.get(second_stage).text
    assert "eligible</h1>" in client.post(address, data=form | {"packs": "1", "smoking_years": "40"}).text
    assert 'name="packs" value="1"' in client.get(second_stage).text.split('id="answers"')[1]
    assert new_address(client) != address


@pytest.mark.parametrize("tobacco", [{"grams": 50}, {"ounces": 2}])
@pytest.mark.parametrize(("programme", "age", "start"), [("uspstf2021", 50, 22), ("korea", 60, 18)])
def test_exactly_enough_rolling_tobacco_is_enough(client, programme, age, start, tobacco):
    # 100 / 7 a day is 20 pack-years in 28 years, and 30 in 42.
    person = WELL | {"age": age, "smoking_status": "current", "smoking_start_age": start}
    assert Visit(client, programme, person | tobacco).verdict == "eligible"


def test_breaks_that_nobody_gave_are_no_answer(client):
    person = WELL | {"age": 70, "smoking_status": "current", "cigarettes_per_day": 20, "smoking_years": 26}
    assert "breaks: 0" not in Visit(client, "uspstf2021", person).text
    assert (
        'name="breaks" value=""'
        in client.post(
            "/programme/germany2024", data={"age": "70", "smoking_status": "current", "baseline_date": DAY}
        ).text
    )
    assert "break" in Visit(client, "germany2024", person | {"breaks": ""}).advice


def test_advice_does_not_mislead(client):
    assert "Eligible with 60" not in Visit(client, "nhs_england", WELL | {"age": 60, "smoking_status": "former"}).advice
    smoker = OTHERWISE_WELL | {"smoking_status": "current", "cigarettes_per_day": 20, "smoking_start_age": 18}
    assert "Check again when you are 55." in Visit(client, "poland", smoker | {"age": 52}).advice
    assert Visit(client, "uspstf2021", smoker | {"age": 49}).verdict == "not eligible yet"
    both_met = words(everything_answered(client, "nhs_england", A | {"asbestos": 1}))
    assert "1.51% or more in 6 years; or have" in both_met
    assert "This or LLPv2's threshold is enough" in both_met


def test_two_consultations_keep_their_answers_apart_and_next_person_forgets(client):
    client.cookies.clear()
    addresses = {age: new_address(client) for age in ("35", "85")}
    for age, address in addresses.items():
        assert client.post(address, data={"age": age, "baseline_date": DAY}).url.path == f"{address}/result"
    for age, address in addresses.items():
        assert f"you are {age}" in client.get(f"{address}/result").text
    client.post(addresses["35"], data={"go": "next_person"})
    assert 'name="age" value=""' in client.get(f"{addresses['35']}/result").text


def test_without_cookies_the_pages_carry_the_answers(client):
    address = new_address(client)
    form = {"age": "35", "baseline_date": DAY}
    client.cookies.clear()
    assert 'type="hidden" name="age" value="35"' in client.post(address, data=form).text
    assert 'id="answers"' in client.post(address, data=form | {"go": "questions"}).text


def test_a_usual_range_may_close_to_one_number(client):
    # From 20 to 45 allows 25 years at most, and 25 is the least of the usual answers.
    person = FORMER | {"age": 45, "smoking_start_age": 20, "breaks": ""}
    assert "years smoked 25;" in words(everything_answered(client, "korea", person | {"copd": ""}))
