import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from examples import people

import lungrisk
from lungrisk import stats
from lungrisk.development.recipes import boosting

ALONE = {"models": [], "criteria": []}


@pytest.fixture(scope="module")
def plco():
    return lungrisk.simulate("plco", 24_000, missing="none", true_risk=6)


@pytest.fixture(scope="module")
def small(plco):
    return plco.head(6000).with_columns(region=pl.Series(["north", "south", "west"] * 2000))


def cox(rows, predictors, **options):
    split = {} if "holdout_where" in options else {"holdout": 0.25}
    return lungrisk.develop(rows, recipe="cox", predictors=predictors, **ALONE | split | options)


def held_out(built, metric, model=None):
    model = model or f"{built.model['id']}_6y"
    return built.results.filter(metric=metric, model=model, subgroup="all").row(-1, named=True)


def risks(rows, built, tmp_path, horizon=6):
    return lungrisk.score(rows, models=f"{built.save(tmp_path / 'out')}@{horizon}", criteria=[])[:, -2]


def test_the_miners_coefficients_are_those_of_coxph(real_data, run):
    options = "--recipe cox --outcome lung_cancer_death --holdout 0 --missing complete --resamples 20 -m bach -o out"
    predictors = "age,SQRT(pack_years),LN(1+radon_wlm)"
    done = run(
        "develop", real_data / "cohorts/uranium_miners_1965.csv.gz", "--predictors", predictors, *options.split()
    )
    coefficients = pl.read_csv("out/tables/coefficients.csv")
    assert coefficients["term"].to_list() == predictors.split(",")
    assert coefficients["estimate"].to_list() == pytest.approx([0.048988, 0.216413, 0.654061], abs=5e-7)
    assert "Corrected for optimism" in done.stdout
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert all(
        text in page for text in ("Riley", "Proportional hazards", "+ 0.65406118 × (LN(1+radon_wlm))", "The shape of")
    )


def test_the_saved_model_gives_the_engines_risks_with_strata_and_competing_death(small, tmp_path):
    built = cox(small, "age,pack_years", strata="sex", holdout_where="region = 'west'")
    rows = small.filter(pl.col("region") != "west")
    x, time = rows.select("age", "pack_years").to_numpy(), rows["followup_years"]
    died = (rows["death"] == 1) & (rows["lung_cancer"] == 0) & (rows["death_followup_years"] <= time + 1 / 365)
    cancer, other = (stats.cox(x, event, time, strata=rows["sex"]) for event in (rows["lung_cancer"], died))
    exact = np.where(rows["sex"] == "male", *(cancer.risk(x, 6, other=other, stratum=stratum) for stratum in (1, 0)))
    # The file has the baselines by the year, and not at each person's time.
    assert risks(rows, built, tmp_path).to_numpy() == pytest.approx(exact, rel=0.02)
    assert np.median(np.abs(risks(rows, built, tmp_path).to_numpy() / exact - 1)) < 0.002
    # What was judged before saving is what the file scores.
    again = risks(small.filter(region="west"), built, tmp_path)
    assert held_out(built, "mean_risk")["estimate"] == pytest.approx(again.mean(), rel=1e-14)


def test_nothing_is_learned_from_those_held_out():
    rows = lungrisk.simulate("ukb", 30_000).with_columns(test=pl.int_range(pl.len()) % 4 == 0)
    spoilt = rows.with_columns(
        pl.when("test").then(pl.col(name).shuffle(1)).otherwise(name).alias(name)
        for name in ("bmi", "lung_cancer", "sex")
    )
    options = {"holdout_where": "test", "imputations": 2}
    first, second = (cox(cohort, "age,sex,bmi,pack_years", **options) for cohort in (rows, spoilt))
    assert first.model == second.model
    assert held_out(first, "auc")["estimate"] != held_out(second, "auc")["estimate"]
    assert held_out(first, "auc")["n"] == 7500


@pytest.mark.parametrize("recipe", ["hunt", "owl", "canpredict"])
def test_shuffled_outcomes_give_chance(plco, recipe):
    outcomes = ["lung_cancer", "followup_years", "lung_cancer_death", "death", "death_followup_years"]
    shuffled = plco.head(12_000).with_columns(plco.select(outcomes).sample(12_000, shuffle=True, seed=1))
    options = {"hunt": {"shrink": False}, "owl": {"tune": False}}.get(recipe, {})
    auc = held_out(lungrisk.develop(shuffled, recipe=recipe, holdout=0.25, **ALONE, **options), "auc")
    assert abs(auc["estimate"] - 0.5) <= 3 * auc["se"]


def test_hunt_comes_near_the_true_risk_and_shrinks(plco):
    rows = plco.drop("indoor_smoke_hours", "daily_cough")
    built = lungrisk.develop(rows, recipe="hunt", models="column:true_risk@6", criteria=[], resamples=20, holdout=0.5)
    assert held_out(built, "auc", "true_risk_6y")["estimate"] - held_out(built, "auc")["estimate"] < 0.02
    fitted, factor = (
        built.tables["coefficients"],
        built.tables["optimism"].filter(metric="cox_slope")["corrected"][0],
    )
    assert 0.85 < factor < 1
    assert list(built.model["coefficients"].values()) == pytest.approx((fitted["estimate"] * factor).to_list())
    assert "indoor_smoke_hours and daily_cough" in str(built)


def test_named_predictors_are_forced_into_a_reduced_hunt(small):
    built = lungrisk.develop(small, recipe="hunt", predictors="age,sex,pack_years", shrink=False, holdout=0.25, **ALONE)
    assert built.model["id"] == "local_hunt_reduced"
    assert list(built.model["coefficients"]) == ["age", "sex = 'male'", "LN(pack_years + 1)"]


def test_saved_trees_give_xgboosts_margins_without_it(plco, tmp_path, monkeypatch):
    boosters, trees = [], boosting._trees
    monkeypatch.setattr(boosting, "_trees", lambda booster, x: trees(boosters.append(booster) or booster, x))
    monkeypatch.setattr(
        boosting, "_GRID", [{"eta": 0.1, "max_depth": depth, "min_child_weight": 10} for depth in (2, 3)]
    )
    rows = plco.with_columns(marker=pl.when(pl.int_range(pl.len()) % 20 > 0).then(pl.col("true_risk").log()))
    rows = rows.with_columns(test=pl.int_range(pl.len()) % 4 == 1)
    options = {"models": "column:true_risk@6", "criteria": [], "holdout_where": "test"}
    built = lungrisk.develop(rows, recipe="owl", predictors="marker", method="km", **options)
    assert held_out(built, "auc", "true_risk_6y")["estimate"] - held_out(built, "auc")["estimate"] < 0.02
    assert built.tables["shap_importance"]["feature"][0] == "marker"
    assert built.tables["thresholds"].filter(horizon=6)["sensitivity"].to_list() == pytest.approx([0.8, 0.9], abs=0.01)

    rows = rows.filter(~pl.col("test"))
    model, read = built.model, lungrisk.read(rows, keep="marker")
    x = read.sql(
        f"SELECT {', '.join(f'({feature})::FLOAT AS f{n}' for n, feature in enumerate(model['features']))} FROM self"
    )
    margin = boosters[0].inplace_predict(x.to_numpy(), predict_type="margin")
    expected = 1 - model["baseline_survival"]["6"] ** np.exp(model["slope"] * margin.astype(float) - model["centre"])
    cuts = pl.DataFrame([node for tree in model["trees"] for node in tree if isinstance(node, dict)])
    for number, values in enumerate(x):
        assert not np.isin(cuts.filter(feature=number)["below"].cast(pl.Float32), values).any()
    monkeypatch.setitem(sys.modules, "xgboost", None)
    assert risks(rows, built, tmp_path).to_numpy() == pytest.approx(expected, rel=2e-5)
    with pytest.raises(lungrisk.UsageError, match=r"lungrisk\[boost\]"):
        lungrisk.develop(rows, recipe="owl")


def test_canpredict_fits_each_sex_and_keeps_practices_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("lungrisk.development.recipes.canpredict._SEARCHED_OTHERS", 3000)
    rows = lungrisk.simulate("qresearch", 200_000, missing="none").with_columns(practice=pl.int_range(pl.len()) // 2000)
    built = lungrisk.develop(rows, recipe="canpredict", cluster="practice", holdout=0.25, **ALONE)
    assert held_out(built, "harrell_c")["estimate"] > 0.85
    assert dict(built.tables["training_flow"].rows())["held out"] == 25 * 2000
    for sex in ("female", "male"):
        assert {"age_1", "age_2", "smoking=heavy"} <= built.model[sex]["coefficients"].keys()
        assert list(built.model[sex]["baseline_survival"]) == [str(year) for year in range(1, 11)]
    assert "Deaths from other causes compete" in (built.save(tmp_path).parent / "report.html").read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize("recipe", ["tsce", "knoke"])
def test_a_likelihood_fit_recovers_the_truth(recipe, tmp_path):
    truth = {"nu0": 8e-8, "g0": 0.095, "prom_c": 0.15, "prom_p": 0.5}
    rest = {"cells": 1e7, "mu0": 8e-8, "alpha0": 3, "init_c": 0, "init_p": 0, "conv_c": 0, "conv_p": 0, "lag": 5}
    content = dict.fromkeys(("female", "male"), truth | rest)
    if recipe == "knoke":
        truth = {"b1": 2.4, "b2": 0.87, "b3": 2.9, "c0": 0.27, "c1": 0.0028}
        content = {"parameters": truth | {"a0": 9e-13, "a1": 4.6, "b0": 1.5e-13, "lag": 0}}
    heading = {"format_version": 1, "id": "truth", "type": recipe, "outcome": "lung_cancer", "never_smokers": True}
    (tmp_path / "truth.json").write_text(json.dumps(heading | content))
    rows = lungrisk.simulate("plco", 25_000, missing="none", truth=str(tmp_path / "truth.json"))
    built = lungrisk.develop(rows, recipe=recipe, outcome="lung_cancer", holdout=0.1, **ALONE)
    coefficients = built.tables["coefficients"].filter(pl.col("term").is_in(list(truth)))
    assert coefficients["term"].to_list() == list(truth)
    assert ((coefficients["estimate"] - pl.Series(truth.values())).abs() < 3 * coefficients["se"]).all()


@pytest.mark.parametrize(
    ("predictors", "options", "message"),
    [
        ("age,1", {}, "1 is the same for everyone.*Leave it out"),
        ("age,bmi,2*age+bmi", {}, r"2\*age\+bmi is collinear: it follows from age and bmi"),
        ("age,told", {}, "told separates the cases.*before the outcome"),
        ("age,spared", {}, "no case among the training people with spared = 'some'.*Merge"),
        ("age,sex", {"strata": "sex"}, "sex = 'male' is the same .* within each stratum"),
        ("age,bmi,copd,pack_years", {"where": "age = 55"}, r"Too few events.*\(age, bmi, copd, pack_years\)"),
        ("age,followup_years", {}, "followup_years is an outcome"),
        ("age,job", {}, "Fewer than 10 training people have job = mayor"),
        ("age,radon", {}, "no column radon"),
        ("age,asbestos", {}, "has no asbestos"),
        ("age", {"id": "canpredict"}, "already names a published model"),
        ("age", {"horizon": 40}, "Give a --horizon of"),
        ("age", {"tune": False}, "takes no --tune"),
        ("age", {"holdout_where": "age > 100"}, "true of nobody"),
        (None, {}, "needs --predictors"),
    ],
)
def test_what_cannot_be_fitted_is_named_with_its_cure(small, predictors, options, message):
    is_spared = (pl.col("lung_cancer") == 0) & (pl.col("age") % 7 == 0)
    rows = small.drop("asbestos").with_columns(
        job=pl.when(pl.int_range(pl.len()) < 5).then(pl.lit("mayor")).otherwise(pl.lit("other")),
        told="lung_cancer",
        spared=pl.when(is_spared).then(pl.lit("some")).otherwise(pl.lit("none")),
    )
    with pytest.raises(lungrisk.LungriskError, match=message):
        cox(rows, predictors, **options)


def test_people_with_an_unreadable_predictor_are_announced(small):
    rows = small.with_columns(
        crp=pl.when(pl.int_range(pl.len()) < 30).then(pl.lit("haemolysed")).otherwise(pl.col("bmi").cast(str))
    )
    assert "Left out of training: 30 people (crp is not a number)." in str(
        cox(rows, "age,crp", holdout=0, resamples=20)
    )


def test_a_fit_that_runs_out_of_steps_is_no_model(small, monkeypatch):
    monkeypatch.setattr("lungrisk.stats.proportional._MOST_STEPS", 1)
    with pytest.raises(lungrisk.InputError, match=r"does not converge.*of age moves most.*logarithm"):
        cox(small, "age")


def test_a_level_that_training_never_saw_gets_no_risk(small, tmp_path):
    built = cox(small, "age,region", holdout_where="region = 'west'")
    assert "could not be judged" in str(built)
    scored = lungrisk.score(small.head(3), models=built.save(tmp_path), criteria=[])
    assert scored["local_cox_6y"].is_null().to_list() == [False, False, True]
    assert scored["local_cox_6y_note"][2] == "defined only for region north or south"


@pytest.fixture(scope="module")
def halved():
    """Two cohorts at half of PLCOm2012's risk."""
    options = {"missing": "none", "truth": "plcom2012", "hazard_scale": 0.5, "competing_death": False}
    return [lungrisk.simulate("nlst", 20_000, seed=seed, **options) for seed in (1, 2)]


@pytest.mark.parametrize(
    "options",
    [{}, {"level": "slope"}, {"level": "slope", "method": "km"}, {"add": "sex,LN(bmi)"}, {"models": "hunt_reduced"}],
)
def test_a_recalibrated_model_is_right_on_a_fresh_cohort(halved, options, tmp_path):
    first, fresh = halved
    built = lungrisk.recalibrate(first, **{"models": "plcom2012", "criteria": [], "holdout": 0.05} | options)
    outcome = stats.Outcome(fresh["lung_cancer"], fresh["followup_years"], horizon=6)
    ratio = stats.expected_to_observed(risks(fresh, built, tmp_path), outcome)
    assert ratio.estimate == pytest.approx(1, abs=0.17)


def test_a_registrys_rate_needs_no_outcome_and_a_file_can_be_recalibrated_again(tmp_path):
    rows = people(*({"age": age} for age in range(56, 75)))
    once = lungrisk.recalibrate(rows, models="plcom2012", rate=200)
    assert risks(rows, once, tmp_path).mean() == pytest.approx(1 - np.exp(-6 * 0.002))
    twice = lungrisk.recalibrate(rows, models=tmp_path / "out/model.json", rate=100, horizon=5, id="again")
    (tmp_path / "out/model.json").rename(tmp_path / "gone.json")
    assert risks(rows, twice, tmp_path / "second", 5).mean() == pytest.approx(1 - np.exp(-5 * 0.001))
    assert once.results is None
