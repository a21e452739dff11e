"""`review_on`: worked by hand, and held against what `select --as-of` itself decides on the days before and on it."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import lungrisk

TODAY = date(2026, 4, 1)
SMOKER = {"baseline_date": "2026-04-01", "smoking_status": "current", "cigarettes_per_day": 20, "smoking_years": 25}
FORMER = {"smoking_status": "former", "quit_years": 5}
CT = {"exclusion": "recent_ct", "review_on": "2026-11-03"}


def reviewed(person, rule="uspstf2021", **options):
    day = lungrisk.select(pl.DataFrame([SMOKER | person]), criteria=rule, **options)["review_on"].item()
    return day and str(day)


@pytest.mark.parametrize(
    ("person", "day"),
    [
        ({"birth_date": "1976-09-14"}, "2026-09-14"),
        ({"birth_date": "1980-02-29"}, "2030-03-01"),
        ({"birth_date": "1977"}, "2027-01-01"),
        ({"birth_date": "1996-01-05", "smoking_years": 10}, "2046-01-05"),
        ({"age": 49}, "2026-04-02"),
        ({"age": 47}, "2028-04-02"),
        # Half of the 365 days to the next 1 April, rounded up.
        ({"age": 49.5}, "2026-10-01"),
        # Half a pack a day gives the missing 2 pack-years in 4 years.
        ({"age": 60, "cigarettes_per_day": 10, "smoking_years": 36}, "2030-04-01"),
        # It would take 40 years.
        ({"age": 60, "cigarettes_per_day": 5, "smoking_years": 40}, None),
        ({"age": 81}, None),
        ({"age": 45, "smoking_status": "never", "cigarettes_per_day": 0, "smoking_years": 0}, None),
        ({"age": 45, "smoking_status": None, "cigarettes_per_day": None, "smoking_years": None}, "2030-04-02"),
        (FORMER | {"birth_date": "1981-04-01", "quit_years": 10, "smoking_years": 21}, "2031-04-01"),
        (FORMER | {"birth_date": "1981-04-02", "quit_years": 10, "smoking_years": 21}, None),
        (FORMER | {"age": 60, "smoking_years": 19}, None),
        ({"age": 49, "deceased": 1}, None),
        ({"age": 60}, None),
        ({"age": 60, "cigarettes_per_day": None}, None),
    ],
)
def test_the_first_day_on_which_someone_could_qualify(person, day):
    assert reviewed(person) == day


def test_a_whole_age_counts_from_its_own_record_and_not_from_the_day_of_assessment():
    assert reviewed({"age": 47}, as_of="2027-09-09") == "2028-04-02"


def test_a_smoker_may_have_stopped_once_the_record_is_over_two_years_old():
    assert reviewed({"age": 60}, "ours: smoking_status = 'former'", as_of="2027-09-09") == "2028-04-02"


@pytest.mark.parametrize(
    ("person", "day"),
    [
        (CT | {"age": 60}, "2026-11-03"),
        (CT | {"birth_date": "1976-06-01"}, "2026-11-03"),
        (CT | {"birth_date": "1977-06-01"}, "2027-06-01"),
        (CT | {"birth_date": "1945-11-04"}, "2026-11-03"),
        (CT | {"birth_date": "1945-11-03"}, None),
        (CT | {"age": 60, "prior_lung_cancer": 1}, None),
        (CT | {"age": 60, "death_date": "2026-01-01"}, None),
        (CT | {"age": 60, "exclusion": "deceased"}, None),
        (CT | {"age": 60, "exclusion": "lung_cancer", "prior_lung_cancer": 1}, "2026-11-03"),
        (CT | {"age": 60, "exclusion": "lung_cancer", "lung_cancer_date": "2020-01-01"}, None),
        (CT | {"age": 60, "review_on": "2026-04-01"}, None),
        (CT | {"age": 60, "review_on": "9999-12-31"}, None),
        (CT | {"age": 60, "review_on": None}, None),
    ],
)
def test_an_exclusion_that_lapses(person, day):
    assert reviewed(person) == day


@pytest.mark.parametrize(
    ("person", "condition", "day"),
    [
        ({"birth_date": "1973-06-01"}, "age < 55", "2028-06-01"),
        (FORMER | {"age": 60, "quit_years": 1}, "smoking_status = 'former' AND quit_years < 3", "2028-04-01"),
        ({"age": 60, "scanned": "2026-01-01"}, "baseline_date - DATE(scanned) < 365", "2027-01-01"),
        ({"age": 76}, "age > 75", None),
        (CT | {"age": 60, "opted_out": 1}, "opted_out", None),
        ({"age": 49, "opted_out": 1}, "opted_out", None),
        ({"age": 49, "weight": None}, "weight > 200", "2026-04-02"),
    ],
)
def test_a_condition_of_exclusion_may_lapse(person, condition, day):
    assert reviewed(person, exclude=f"ours: {condition}") == day


def test_someone_who_will_be_excluded_by_then_does_not_become_eligible():
    people = pl.DataFrame([SMOKER | {"birth_date": "1979-04-01", "smoking_years": years} for years in (26, 27)])
    selected = lungrisk.select(people, criteria="uspstf2021", exclude="ours: pack_years >= 30")
    assert selected.select("eligible_in_years", "review_on").rows() == [(3, date(2029, 4, 1)), (None, date(2029, 4, 1))]


def test_a_rule_that_speaks_of_gaps():
    rule = "ours: age >= 50 AND bmi IS NULL"
    assert [reviewed({"age": 48, "bmi": bmi}, rule) for bmi in (None, 25)] == ["2027-04-02", None]


def test_without_a_day_of_assessment_there_is_none():
    people = pl.DataFrame([SMOKER | {"age": 49}]).drop("baseline_date")
    assert "review_on" not in lungrisk.select(people, criteria="uspstf2021").columns
    assert lungrisk.select(people, criteria="uspstf2021", as_of=TODAY)["review_on"].item() == date(2026, 4, 2)


def varied_people(size, seed=1):
    """Ages and times since quitting in every form, on records up to three years old, with ranges and gaps."""
    draw = np.random.default_rng(seed)
    people = []
    for _ in range(size):
        recorded = TODAY - timedelta(int(draw.choice([0, draw.integers(1100)])))
        age = int(draw.integers(42, 78))
        born = recorded - timedelta(int(365.25 * age + draw.integers(2, 360)))
        person = {"baseline_date": recorded, "sex": draw.choice(["male", "female"]), "bmi": draw.choice(["24", None])}
        forms = [{"birth_date": born}, {"birth_date": born.year}, {"age": age}, {"age": age + 0.4}]
        person |= draw.choice([*forms, {"age": f"{age}-{age + 4}"}])
        status = draw.choice(["current", "current", "former", "former", None])
        amount, years = int(draw.choice([4, 7, 10, 15, 20])), int(draw.integers(8, age - 28))
        person["smoking_status"] = status
        person["cigarettes_per_day"] = draw.choice([amount, amount, amount, f"1-{amount}", None])
        person |= draw.choice([{"smoking_years": years}] * 3 + [{"pack_years": amount * years / 20}, {}])
        if status == "former":
            quit = int(draw.integers(1, 16))
            person |= draw.choice([{"quit_years": quit}, {"quit_date": recorded - timedelta(quit * 360)}, {}])
        if draw.random() < 0.1:
            person |= {"exclusion": "recent_ct", "review_on": TODAY + timedelta(int(draw.integers(1, 900)))}
        people.append({name: None if value is None else str(value) for name, value in person.items()})
    return pl.DataFrame(people, infer_schema_length=None)


def is_due(people, day, **options):
    return lungrisk.select(people, as_of=day, **options)["decision"].is_in(["invite", "ask"]).to_numpy()


RUNS = {
    "pack-years": {"criteria": "uspstf2021"},
    "strict limits": {"criteria": "germany2024", "exclude": "young: age < 53"},
    "risks": {"criteria": "nhs_england", "assume": "reference"},
    "asking": {"criteria": "british_columbia", "assume": "reference", "ask_assumed": True},
    "assumed smoking": {"criteria": "uspstf2013", "assume": ["cigarettes_per_day=15", "quit_years=12"]},
}


@pytest.mark.parametrize("options", RUNS.values(), ids=RUNS)
def test_nobody_is_invited_or_asked_before_their_day(options):
    people = varied_people(200)
    today = lungrisk.select(people, as_of=TODAY, **options)
    waiting = today["decision"].is_in(["no", "excluded"])
    people, today = people.filter(waiting), today.filter(waiting)
    review_on = today["review_on"].fill_null(date.max).to_numpy()
    became_due = np.zeros(people.height, dtype=bool)
    for days in (1, 200, 731, 1826, 3000, 7000):
        day = TODAY + timedelta(days)
        due = is_due(people, day, **options)
        assert (review_on[due] <= np.datetime64(day)).all()
        became_due |= due
    assert became_due.sum() > 20
    certain = today.filter(pl.col("eligible_in_years").is_not_null())
    assert all(
        day <= date(2026 + years, 4, 1) for day, years in certain.select("review_on", "eligible_in_years").rows()
    )


@pytest.mark.parametrize("run", ["pack-years", "risks"])
def test_they_are_on_the_day_itself_and_not_on_the_day_before(run):
    people = varied_people(24, seed=2)
    days = lungrisk.select(people, as_of=TODAY, **RUNS[run])["review_on"]
    assert days.count() >= 5
    for row, day in enumerate(days):
        if day is not None:
            assert [is_due(people[row], when, **RUNS[run]).item() for when in (day - timedelta(1), day)] == [
                False,
                True,
            ]


@pytest.mark.parametrize(
    ("on_record", "answered", "day"),
    [(None, "2026-09-01", "2026-09-01"), ("recent_ct", "2026-09-01", "2026-11-03"), ("recent_ct", None, None)],
)
def test_an_answer_may_bring_another_exclusion(on_record, answered, day):
    update = pl.DataFrame({"id": [1], "exclusion": ["abroad"], "review_on": [answered]})
    assert reviewed(CT | {"id": 1, "age": 60, "exclusion": on_record}, update=update) == day
