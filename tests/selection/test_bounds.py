"""Blank the inputs of complete people at random: the truth must stay within the bounds."""

import json

import numpy as np
import polars as pl
import pytest
from examples import GOLDEN

import lungrisk
from lungrisk.criteria.rules import published_rules
from lungrisk.models.catalogue import known_variables, published_models
from lungrisk.people.vocabulary import CANCER_SITES, NOT_PREDICTORS, OTHER_FORMS

MODEL_FILES = GOLDEN.parent / "models/format_1"
SMOKING = ["cigarettes_per_day", "smoking_years", "quit_years", "smoking_start_age", "pack_years"]
SCOREABLE = [it.id for it in published_models().values() if it.evidence not in ("not public", "unverified")]


def complete_people(size, seed):
    """Consistent people, from the usual to the extreme, many of them at the edge of a rule."""
    random = np.random.default_rng(seed)
    left_out = {*NOT_PREDICTORS, "deceased", "prior_lung_cancer", "weight", *OTHER_FORMS}
    columns = {}
    for name, it in known_variables().items():
        if it.levels:
            columns[name] = random.choice(it.levels, size)
        elif it.kind == "flag":
            columns[name] = 1.0 * (random.random(size) < 0.25)
        elif name not in left_out:
            columns[name] = np.round(random.uniform(it.low, it.high, size), 0 if it.whole else 1)
    usual = random.random(size) < 0.8
    status = random.choice(["never", "former", "current"], size, p=[0.1, 0.45, 0.45])
    age = np.where(usual, random.integers(48, 82, size), random.uniform(18, 100, size).round(1))
    start = np.floor(random.uniform(5, np.where(usual, 30, age - 1)))
    quit = np.floor(random.uniform(0, np.where(usual, np.minimum(20, age - start), age - start))) * (status == "former")
    amount = np.where(usual, random.choice([5, 10, 15, 20, 30, 40], size), random.uniform(0.1, 200, size).round(1))
    smoked, relatives = status != "never", random.choice([0, 0, 0, 1, 2, 5], size)
    years = (age - start - quit).round(1) * smoked
    columns |= {
        "age": age,
        "smoking_status": status,
        "cigarettes_per_day": amount * smoked,
        "smoking_years": years,
        "quit_years": quit,
        "smoking_start_age": np.where(smoked, start, np.nan),
        "pack_years": (amount * years / 20).round(6),
        "bmi": np.where(usual, random.uniform(17, 40, size).round(1), columns["bmi"]),
        "townsend": random.uniform(-7, 11, size).round(1),
        "family_lung_cancer_count": relatives,
        "family_lung_cancer": 1 * (relatives > 0),
        "family_lung_cancer_early": columns["family_lung_cancer_early"] * (relatives > 0),
        "family_smoking_cancer": np.maximum(columns["family_smoking_cancer"], relatives > 0),
        "family_cancer_count": relatives + random.integers(0, 2, size),
        "copd": np.maximum(columns["emphysema"], columns["chronic_bronchitis"]),
        **{site: columns[site] * columns["personal_cancer"] for site in CANCER_SITES},
    }
    return pl.DataFrame({name: it for name, it in columns.items() if name not in left_out}).fill_nan(None)


def with_gaps(people, seed):
    """From one gap in a row to nearly all. Smoking goes blank more often, and often together."""
    random = np.random.default_rng(seed)
    share, of_smoking = random.choice([0.03, 0.15, 0.6], people.height), random.choice([0, 0.4, 0.8], people.height)
    blank = {it: random.random(people.height) < share + of_smoking * (it in SMOKING) for it in people.columns}
    # Race would otherwise be taken from an ethnicity that was drawn apart from it.
    blank["ethnicity"] |= blank["race"]
    return people.select(pl.when(pl.Series(~rows)).then(name) for name, rows in blank.items())


@pytest.fixture(scope="module")
def people():
    complete = complete_people(800, seed=1)
    return complete, with_gaps(complete, seed=2)


def check_sound(people, rule, models=()):
    complete, blanked = people
    truth = lungrisk.score(complete, criteria=rule, models=list(models))
    found = lungrisk.select(blanked, criteria=rule, models=list(models))
    for name in (it.removesuffix("_low") for it in found.columns if it.endswith("_low")):
        has_one = truth[name].is_not_null()
        within = (found[f"{name}_low"] <= truth[name]) & (truth[name] <= found[f"{name}_high"])
        assert within.fill_null(False).filter(has_one).all(), name
        assert has_one.sum() > 100
    answer = truth[rule.partition(":")[0]]
    assert set(answer.filter(found["decision"] == "invite")) <= {"yes"}
    assert "yes" not in set(answer.filter(found["decision"] == "no"))
    assert found.filter(decision="ask")["ask_about"].is_not_null().all()
    return truth, found


@pytest.mark.parametrize("rule", published_rules())
def test_no_decision_contradicts_the_complete_one(people, rule):
    truth, found = check_sound(people, rule)
    assert set(found["decision"]) == {"invite", "ask", "no"}
    # With nothing unknown, there is nothing to ask.
    decisions = lungrisk.select(people[0], criteria=rule)["decision"]
    assert decisions.to_list() == truth[rule].replace({"yes": "invite", "unknown": "no"}).to_list()


@pytest.mark.parametrize("model", SCOREABLE, indirect=True)
def test_every_model_stays_within_its_bounds(people, model):
    median = lungrisk.score(people[0], models=model.id, criteria=[]).to_series(0).median()
    check_sound(people, f"mine: {model.id} >= {median}")


@pytest.mark.parametrize("name", sorted(it.stem for it in MODEL_FILES.iterdir()))
def test_a_model_file_stays_within_its_bounds(people, name):
    own = pl.lit(1.5).alias("radon_wlm")
    check_sound([it.with_columns(own) for it in people], "mine: age >= 60", [str(MODEL_FILES / f"{name}.json")])


@pytest.mark.parametrize("name", ["canpredict", "knoke", "trees", "tsce"])
def test_a_model_in_which_other_deaths_compete_stays_within_its_bounds(people, name, tmp_path):
    document = json.loads((MODEL_FILES / f"{name}.json").read_text())
    years = document.get("female", document).get("baseline_survival", "123456")
    survivals = {year: 0.95 ** float(year) for year in years}
    document["other_death"] = {"coefficients": {"age - 62": 0.08}, "baseline_survival": survivals}
    (tmp_path / "model.json").write_text(json.dumps(document))
    _, found = check_sound(people, "mine: age >= 60", [str(tmp_path / "model.json")])
    without = lungrisk.select(people[1], criteria="mine: age >= 60", models=str(MODEL_FILES / f"{name}.json"))
    (high,) = (column for column in found.columns if column.endswith("y_high"))
    # Death takes risk away, so a higher bound would mean that the formula could not be bounded.
    assert (found[high] <= without[high] + 1e-9).all()


@pytest.mark.parametrize(
    "condition",
    [
        "NOT (bach_5y < 0.01 OR bmi > 30)",
        "plcom2012 BETWEEN 0.01 AND 0.03",
        "lcrat - lcdrat > 0.004",
        "CASE WHEN sex = 'male' THEN pack_years >= 30 ELSE SQRT(pack_years) * LN(age) > 18 END",
        "ABS(bmi - 27) / (quit_years - 5) < 1",
        "race IN ('black', 'asian') AND GREATEST(smoking_years, cigarettes_per_day) > 25",
    ],
)
def test_a_rule_need_not_be_monotone(people, condition):
    check_sound(people, f"mine: {condition}")


@pytest.mark.parametrize("model", ["hoggart", "plcom2012"])
def test_bounds_do_not_depend_on_the_gaps_of_others(people, model):
    """Hoggart cannot be bounded without the start age, and can without the amount."""
    smokers = people[0].filter(smoking_status="current").head(20)
    no_amount = smokers.drop("cigarettes_per_day", "pack_years")
    no_history = no_amount.drop("smoking_years", "smoking_start_age")
    together = pl.concat([no_amount, no_history, smokers], how="diagonal")
    rule = f"mine: {model} >= 0.01"
    alone = lungrisk.select(together.head(20), criteria=rule)
    assert lungrisk.select(together, criteria=rule).head(20).equals(alone)
