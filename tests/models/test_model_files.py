"""The files in format_1 are what users have stored. They are never edited, and must always open."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from examples import A_PLCOM2012, ABSENT, golden, people, score_one

import lungrisk
from lungrisk import InputError, LungriskError

STORED = Path(__file__).parent / "format_1"


def changed(folder, kind, file_name="model.json", **changes):
    document = json.loads((STORED / f"{kind}.json").read_text()) | changes
    (folder / file_name).write_text(json.dumps({key: it for key, it in document.items() if it is not ABSENT}))
    return folder / file_name


@pytest.mark.parametrize(
    ("kind", "twin"),
    [("logistic", "plcom2012"), ("cox", "llpi"), ("tsce", "tsce_cps_death"), ("canpredict", "qcancer10_lung")],
)
def test_a_published_model_written_as_a_file_matches_outside_code(kind, twin):
    for (horizon,), rows in golden(twin).group_by("horizon"):
        scored = lungrisk.score(rows, models=f"{STORED / kind}.json@{horizon:g}", criteria=[])
        np.testing.assert_allclose(scored[f"my_{kind}_{horizon:g}y"], rows["expected"], rtol=1e-8)


@pytest.mark.parametrize(("status", "quit"), [("current", 0), ("former", 0), ("former", 10), ("never", 0)])
def test_knokes_equation_by_hand(status, quit):
    dose, years = (0, 0) if status == "never" else (20, 30)
    survival = 1
    for year in range(4):
        t, since_start = 62 + year, years + quit + year
        fading = math.exp(-(0.27 - 0.0028 * (62 - quit)) * max(quit + year - 2, 0)) if status == "former" else 1
        excess = 1.5e-13 * (t - 3) ** 2.4 * dose**0.87 * max(since_start - 3, 0) ** 2.9
        survival *= 1 - 9e-13 * (t - 3) ** 4.6 - fading * excess
    change = {"smoking_status": status, "quit_years": quit, "cigarettes_per_day": dose, "smoking_years": years}
    row = score_one(change, models=f"{STORED}/knoke.json@4")
    assert row["my_knoke_4y"] == pytest.approx(1 - survival, rel=1e-9)
    assert "has not been checked" in row["my_knoke_4y_note"]


def test_strata_and_competing_death_by_hand():
    own, other = np.diff(-np.log([[1, 0.99, 0.97], [1, 0.9, 0.8]]))
    by_year = own / (own + other) * (1 - np.exp(-own - other)) * [1, 0.99 * 0.9]
    scored = lungrisk.score(people({}, {"race": "asian"}), models=STORED / "cox_competing.json")
    assert scored["my_competing_2y"].to_list() == [pytest.approx(by_year.sum()), None]


def other_death(*years):
    """At a rate of 0.1 a year for the example person, who is 62."""
    survivals = {f"{year:g}": math.exp(-0.1 * year) for year in years}
    return {"coefficients": {"age - 62": 0.08}, "baseline_survival": survivals}


@pytest.mark.parametrize(
    ("kind", "years", "times"),
    [("tsce", (1, 2, 3), (1, 2, 2.5)), ("knoke", (1, 1.5, 2, 3), (1, 2)), ("trees", (6,), (6,))],
)
def test_other_deaths_compete_in_any_model_of_a_hazard(tmp_path, kind, years, times):
    def risk(file, time):
        return score_one({}, models=f"{file}@{time}")[f"my_{kind}_{time}y"]

    survival = np.array([1, *(1 - risk(STORED / f"{kind}.json", time) for time in times)])
    alive = np.exp(-0.1 * np.array([0, *times]))
    event, death = np.diff(-np.log([survival, alive]))
    expected = np.sum(event / (event + death) * -np.diff(survival * alive))
    assert risk(changed(tmp_path, kind, other_death=other_death(*years)), times[-1]) == pytest.approx(expected)


@pytest.mark.parametrize("kind", ["tsce", "knoke"])
def test_there_is_no_risk_beyond_the_baseline_of_other_deaths(tmp_path, kind):
    file = changed(tmp_path, kind, other_death=other_death(1, 2, 3))
    assert f"my_{kind}_3y" in score_one({}, models=file)
    with pytest.raises(LungriskError, match=r"3 (whole )?years"):
        score_one({}, models=f"{file}@4")


def test_an_input_of_other_deaths_alone_is_asked_for(tmp_path):
    file = changed(tmp_path, "tsce", other_death=other_death(6) | {"coefficients": {"bmi": 0.01}})
    assert score_one({"bmi": None}, models=file)["my_tsce_6y_note"] == "bmi missing"


def test_trees_by_hand():
    scored = lungrisk.score(people({}, {"age": 61.9}, {"bmi": None}), models=STORED / "trees.json")
    margins = np.array([0.5 - 0.125, -0.5 - 0.125, 0.5 + 0.25])
    assert scored["my_trees_6y"].to_list() == pytest.approx(1 - 0.99 ** np.exp(2 * margins - 0.1))


def test_a_recalibrated_model_by_hand():
    odds = math.exp(-0.6 + 0.2) * (A_PLCOM2012 / (1 - A_PLCOM2012)) ** 0.9
    assert score_one({}, models=STORED / "recalibrated.json")["my_recalibrated_6y"] == pytest.approx(odds / (1 + odds))


def test_a_recalibrated_model_runs_its_base_at_the_bases_own_horizon(tmp_path):
    base = json.loads((STORED / "cox_competing.json").read_text())
    file = changed(
        tmp_path, "recalibrated", base=base, base_horizon=1, horizon=2, intercept=0, slope=1, coefficients={}
    )
    first_year = math.log(0.99) / math.log(0.99 * 0.9) * (1 - 0.99 * 0.9)
    assert score_one({}, models=file)["my_recalibrated_2y"] == pytest.approx(first_year)


def test_a_recalibrated_model_scores_nobody_whom_its_base_would_not(tmp_path):
    # LLP is defined for ages 40 to 84.
    file = changed(tmp_path, "recalibrated", base="llp_simplified", base_horizon=5)
    scored = lungrisk.score(people({"age": 84}, {"age": 85}), models=file)
    assert scored["my_recalibrated_6y"].is_null().to_list() == [False, True]


@pytest.mark.parametrize(("sex", "other_sex"), [("female", "male"), ("male", "female")])
def test_an_undefined_class_leaves_out_just_the_smokers_of_that_sex_and_amount(tmp_path, sex, other_sex):
    equation = json.loads((STORED / "canpredict.json").read_text())[sex] | {"undefined_classes": ["moderate"]}
    rows = people(
        *({"sex": sex, "cigarettes_per_day": amount} for amount in (9, 10, 19, 20)),
        {"sex": other_sex, "cigarettes_per_day": 15},
        {"sex": sex, "cigarettes_per_day": 15, "smoking_status": "former", "quit_years": 3},
    )
    scored = lungrisk.score(rows, models=changed(tmp_path, "canpredict", **{sex: equation}), assume="reference")
    assert scored["my_canpredict_10y"].is_null().to_list() == [False, True, True, False, False, False]


def test_canpredicts_two_further_flags_multiply_the_hazard(tmp_path):
    male = json.loads((STORED / "canpredict.json").read_text())["male"]
    male["coefficients"] |= {"pneumonia": math.log(2), "venous_thromboembolism": math.log(3)}
    options = {"models": changed(tmp_path, "canpredict", id="canpredict", male=male), "assume": "reference"}
    well, ill = (score_one({"pneumonia": it, "venous_thromboembolism": it}, **options) for it in (0, 1))
    assert 1 - ill["canpredict_10y"] == pytest.approx((1 - well["canpredict_10y"]) ** 6)


def test_a_file_may_declare_its_own_variables_and_be_used_in_a_rule(tmp_path):
    variables = {
        "radon": {"type": "number", "range": [0, 9000]},
        "mine": {"type": "category", "levels": ["Coal", "uranium"]},
    }
    terms = {"LN(1 + radon)": 1, "mine = 'coal'": math.log(2)}
    path = changed(
        tmp_path, "logistic", "a, b@2.json", variables=variables, intercept=math.log(0.01), coefficients=terms
    )
    rows = people({"Radon": 4, "mine": "COAL"}, {"Radon": -1, "mine": "coal"})
    scored = lungrisk.score(rows, models=path, criteria="high: my_logistic > 0.05")
    assert scored.rows() == [
        (pytest.approx(0.1 / 1.1), None, "yes"),
        (None, "radon is not a number from 0 to 9000", "unknown"),
    ]


@pytest.mark.parametrize(
    ("term", "change", "risk"),
    [
        ("CASE WHEN bmi > 30 THEN 1 ELSE 0 END", {"bmi": None}, "bmi missing"),
        ("CASE WHEN sex = 'male' THEN 0 ELSE bmi END", {"bmi": None}, 0.5),
        ("sex = 'female' AND bmi > 30", {"bmi": None}, 0.5),
        ("COALESCE(bmi, 27) - 27", {"bmi": None}, 0.5),
        ("COALESCE(bmi, 27) - 27", {"bmi": 270}, "bmi is not a number from 10 to 100"),
        ("LN(bmi - 20)", {"bmi": 20}, "the model gives no result for these values"),
        ("0 * bmi", {"smoking_status": None}, "smoking_status missing"),
    ],
)
def test_a_gap_is_never_scored_as_a_value_and_matters_only_where_a_term_needs_it(tmp_path, term, change, risk):
    row = score_one(change, models=changed(tmp_path, "logistic", intercept=0, coefficients={term: 1}))
    assert (row["my_logistic_6y"] or row["my_logistic_6y_note"]) == risk


def test_every_command_takes_a_file_and_no_output_names_its_folder(run, tmp_path):
    path = changed(tmp_path, "logistic")
    assert "from the file model.json" in " ".join(run("models", "show", path).stdout.split())
    assert (
        run(
            "simulate", "--preset", "nlst", "-n", 2000, "--missing", "none", "--truth", path, "-o", "cohort.csv"
        ).exit_code
        == 0
    )
    assert run("validate", "cohort.csv", "-m", path, "--outcome", "lung_cancer", "-o", "out").exit_code == 0
    record = Path("out/run.json").read_text()
    assert [it["file"] for it in json.loads(record)["inputs"]] == ["cohort.csv", "model.json"]
    assert str(tmp_path) not in record + Path("out/report.html").read_text(encoding="utf-8")


def test_a_file_marked_unverified_is_treated_so(tmp_path):
    with pytest.raises(LungriskError, match="unverified parameters"):
        score_one({}, models=changed(tmp_path, "tsce", unverified=True), criteria="mine: my_tsce > 0.01")


def test_a_forgotten_centre_is_refused(tmp_path):
    with pytest.raises(InputError, match='check that "centre" is given'):
        score_one({}, models=changed(tmp_path, "cox", centre=ABSENT, coefficients={"age": 0.7}))


def test_a_misspelt_variable_is_not_hidden_by_a_term_that_allows_gaps(tmp_path):
    path = changed(
        tmp_path, "logistic", variables={"radom": {"type": "number"}}, coefficients={"COALESCE(radom, 0)": 1}
    )
    with pytest.raises(LungriskError, match="Did you mean radon"):
        score_one({"radon": 1}, models=path)


def test_a_file_cannot_pass_for_a_published_model(run, tmp_path):
    assert run("models", "show", changed(tmp_path, "logistic", name="PLCOm2012")).stdout.startswith("my_logistic (")


def test_two_files_cannot_share_a_column(tmp_path):
    with pytest.raises(LungriskError, match=r"both be named my_cox_8.7y"):
        score_one({}, models=[changed(tmp_path, "cox", centre=1), STORED / "cox.json"])


BROKEN = {
    "newer": ("cox", {"format_version": 2, "type": "trees"}, "version 2, .* Upgrade lungrisk"),
    "no version": ("cox", {"format_version": ABSENT}, "as the whole number 1"),
    "unknown type": ("cox", {"type": "weibull"}, "logistic, cox, tsce, knoke, canpredict, trees or recalibrated"),
    "misspelt key": ("cox", {"center": 3}, '"center" is not a key'),
    "missing key": ("logistic", {"intercept": ABSENT}, '"intercept" is missing'),
    "text for a number": ("cox", {"coefficients": {"age": "0.1"}}, '"coefficients" > "age" is wrong'),
    "not a number": ("logistic", {"intercept": math.nan}, "finite"),
    "unknown variable": ("cox", {"coefficients": {"smoking_year": 1}}, "Did you mean smoking_years"),
    "undeclared variable": ("cox", {"coefficients": {"xyz": 1}}, 'under "variables"'),
    "outcome as a term": ("cox", {"coefficients": {"followup_years": 1}}, "cannot be a predictor"),
    "category as a number": ("cox", {"coefficients": {"sex": 1}}, "is text, not a number"),
    "not in the language": ("cox", {"coefficients": {"RANDOM()": 1}}, "not allowed"),
    "risk for survival": ("cox", {"baseline_survival": {"5": 0.01, "8.7": 0.03}}, "cannot rise"),
    "no baseline": ("cox", {"horizon": 6}, 'no value at the "horizon" of 6'),
    "a published id": ("cox", {"id": "plcom2012"}, "already means something else"),
    "an id with a space": ("cox", {"id": "My model"}, "small letters"),
    "a common variable redeclared": ("cox", {"variables": {"bmi": {"type": "flag"}}}, "variables already"),
    "a range on a category": ("cox", {"defined_for": {"sex": [0, 1]}}, "can have no range"),
    "a horizon twice": ("cox", {"baseline_survival": {"8.7": 0.9, "8.70": 0.5}}, "appears twice"),
    "a term twice": ("cox", {"coefficients": {"age": 0.01, "AGE ": 0.01}}, "appears twice"),
    "a misspelt outcome": ("cox", {"outcome": "lung_cancer_deaths"}, "Did you mean lung_cancer_death"),
    "a level without quotes": ("cox", {"coefficients": {"sex=male": 1}}, "sex = 'male'"),
    "other deaths at other times": ("trees", {"other_death": other_death(5)}, "different horizons"),
    "other deaths at no whole year": ("knoke", {"other_death": other_death(0.5)}, "no baseline at a horizon"),
    "other deaths without a hazard": ("logistic", {"other_death": other_death(6)}, '"other_death" is not a key'),
    "a negative rate": ("knoke", {"parameters": {"a0": -1}}, '"a0" is wrong'),
    "a wrong term": (
        "canpredict",
        {"male": {"polynomials": {}, "coefficients": {"smoking=lots": 1}, "baseline_survival": {"10": 0.9}}},
        "needs a class of former, light",
    ),
}


@pytest.mark.parametrize(("kind", "changes", "message"), BROKEN.values(), ids=BROKEN)
def test_a_broken_file_is_refused_with_the_reason(tmp_path, kind, changes, message):
    with pytest.raises(InputError, match=f"^In the model file .*{message}"):
        score_one({}, models=changed(tmp_path, kind, **changes))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "nothing can be read"),
        (b"", "not valid JSON"),
        (b'{"format_version": 1,\n}', "not valid JSON: .* line "),
        (b"\x80\x04pickle", "not valid JSON"),
        (b"[" * 100_000, "not valid JSON"),
        (b"[]", "Is it a lungrisk model"),
        (b'{"coefficients": {"age": 1, "age": 2}}', '"age" appears twice'),
        (b" " * 20_000_001, "more than 20 MB"),
    ],
    ids=range(8),
)
def test_what_is_not_a_model_is_refused(tmp_path, content, message):
    if content is not None:
        (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match=message):
        score_one({}, models=tmp_path / "model.json")
