"""What a development says of its people, and how it refuses."""

import re

import polars as pl
import pytest
from by_hand import ALONE, cohort

import lungrisk
from lungrisk.api import development
from lungrisk.development.training import TrainingCounts, training_in_words
from lungrisk.results.disclosure import Disclosure

PLACE = pl.int_range(pl.len())


@pytest.fixture
def developed(monkeypatch):
    """What each run gives to its report."""
    runs, develop_model = [], development.develop_model

    def spy(*arguments, **options):
        runs.append(develop_model(*arguments, **options))
        return runs[-1]

    monkeypatch.setattr(development, "develop_model", spy)
    return runs


def numbers_in(sentences):
    return set(re.findall(r"\d[\d,]*(?:\.\d+)?%?", " ".join(sentences)))


def test_every_warning_can_be_said_without_its_counts(developed):
    people = cohort().head(600)
    people = people.with_columns(
        bmi=pl.when(PLACE % 3 > 0).then("bmi"),
        prior_lung_cancer=PLACE >= 463,
        lung_cancer=pl.when((PLACE >= 150) | (PLACE % 3 > 0)).then("lung_cancer"),
    )
    lungrisk.develop(people, recipe="cox", predictors="age,bmi,sex", holdout_where="test", imputations=2, **ALONE)
    (run,) = developed
    cases = people.slice(150, 313)["lung_cancer"].sum()
    assert (run.counts.people, run.counts.cases) == (313, cases)
    said = [*run.warnings, run.trained_on, run.content["population"]]
    # Left out: 137 of 450 for training, and 50 of the 150 held out.
    assert numbers_in(said) >= {"313", str(cases), "137", "30.4%", "33.3%"}
    without_counts = Disclosure(10).sentences(said)
    assert len(without_counts) == len(said)
    # Limits, the option --holdout 0, and the number of parameters.
    assert numbers_in(without_counts) <= {"100", "20%", "0", "3"}


def test_a_refusal_that_a_warning_quotes_is_said_without_its_counts(developed):
    people = cohort().with_columns(lung_cancer=pl.when("test").then(0).otherwise("lung_cancer"))
    lungrisk.develop(people, recipe="cox", predictors="age", holdout_where="test", **ALONE)
    warning = developed[0].warnings[-1]
    assert "150 people" in warning
    assert not numbers_in([Disclosure(10).sentence(warning)])


@pytest.mark.parametrize(
    ("counts", "words"),
    [
        (TrainingCounts(1200, None, None), "1,200 people."),
        (TrainingCounts(1200, 40, 40), "1,200 people, with 40 cases of lung cancer."),
        (
            TrainingCounts(1200, 40, 25),
            "1,200 people, with 40 cases of lung cancer in all follow-up (25 within 6 years).",
        ),
    ],
)
def test_the_training_people_in_words(counts, words):
    assert training_in_words(counts, "lung_cancer", 6) == words


@pytest.mark.parametrize(("name", "status", "amount"), [("light", "current", 5), ("former", "former", 25)])
def test_the_cure_for_a_smoking_class_without_cases_works_with_canpredict(name, status, amount):
    is_spared = (pl.col("lung_cancer") == 0) & (PLACE % 10 == 0)
    people = cohort().select(
        "age",
        "lung_cancer",
        "followup_years",
        "test",
        sex=pl.lit("male"),
        smoking_status=pl.when(is_spared).then(pl.lit(status)).otherwise(pl.lit("current")),
        cigarettes_per_day=pl.when(is_spared).then(amount).otherwise(15 + 10 * (PLACE % 2)),
    )
    options = {"recipe": "canpredict", "holdout_where": "test", **ALONE}
    with pytest.raises(lungrisk.InputError, match=f"For men: there is no case .* with smoking={name}") as refusal:
        lungrisk.develop(people, **options)
    (condition,) = re.findall('--where "(.*?)"', str(refusal.value))
    built = lungrisk.develop(people, where=condition, **options)
    assert built.tables["training_flow"].row(1) == ("left out: not meeting --where", people.filter(is_spared).height)
