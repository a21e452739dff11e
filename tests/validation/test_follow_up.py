"""--censoring-by, the default check on censoring, --lag, and --where on what happened after baseline.

The calls in R are in stats/test_censoring_groups.py.
"""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from examples import result
from lost_to_follow_up import cohort

import lungrisk

PEOPLE = cohort(8000)
MEAN_RISK = PEOPLE["risk"].mean()
TIME = pl.col("followup_years")
WARNING = "Censoring depends on risk"


def validated(people=PEOPLE, **options):
    return lungrisk.validate(people, **{"models": "column:risk", "criteria": [], **options})


def estimate(study, metric, model="risk_6y", subgroup="all"):
    return result(study, metric, model, subgroup)["estimate"]


def test_the_opening_leads_with_censoring_that_depends_on_risk(tmp_path):
    study = validated(output=tmp_path)
    usual, within = MEAN_RISK / 0.08359108209, MEAN_RISK / 0.105079796478
    assert (estimate(study, "eo"), estimate(study, "eo_within_groups")) == pytest.approx((usual, within))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"<h1>{WARNING}: allowing for it, the E/O of risk is {within:.2f}</h1>" in page
    assert "were at higher risk than those who stayed" in str(study)
    assert "--censoring-by smoking_status" in str(study)
    assert "were at lower risk" in str(validated(cohort(8000, current_lost=40, former_lost=4)))
    assert WARNING in str(validated(min_cell=10))


def test_a_change_that_is_small_or_could_be_chance_does_not_lead():
    small = validated(cohort(8000, current_lost=20))
    assert 0.95 < estimate(small, "eo_censoring_ratio") < result(small, "eo_censoring_ratio", "risk_6y")["high"] < 1
    assert WARNING not in str(small)
    unclear = validated(cohort(200, current_lost=4, former_lost=4))
    assert abs(estimate(unclear, "eo_censoring_ratio") - 1) > 0.05
    assert WARNING not in str(unclear)


def test_censoring_by_reaches_subgroups_curves_and_net_benefit():
    study = validated(censoring_by="smoking_status", whole_follow_up=True)
    assert WARNING not in str(study)
    assert estimate(study, "eo") == pytest.approx(MEAN_RISK / 0.105761006843)
    assert estimate(study, "observed_risk", None, "sex=male") == pytest.approx(0.097989514486)
    # by_stratum(s, s$smoking_status), where s is the 5,342 with a risk of 4% or more
    benefit = study.tables["decision_curves"].filter(model="risk_6y", threshold=0.04)["net_benefit"].item()
    assert benefit == pytest.approx(5342 / 8000 * (0.1434180309 - (1 - 0.1434180309) * 0.04 / 0.96))
    crossed = validated(PEOPLE.rename({"sex": "site"}), censoring_by="smoking_status,site")
    assert estimate(crossed, "observed_risk", None) == pytest.approx(0.105875753057)


def test_a_group_that_is_not_followed_to_the_horizon_is_named():
    is_cut_short = (pl.col("sex") == "male") & (pl.col("smoking_status") == "current")
    people = PEOPLE.filter(~is_cut_short | (TIME < 5))
    with pytest.raises(lungrisk.InputError, match="Too few people with smoking_status=current and sex=male are"):
        validated(people, censoring_by="smoking_status,sex")
    study = validated(people, censoring_by="smoking_status,sex", models="column:risk@3", horizon=3)
    assert study.results.filter(metric="auc_by_year")["horizon"].max() == 4


def test_a_lag_with_one_horizon_assumes_a_constant_hazard_and_says_so(tmp_path):
    study = validated(lag=2, output=tmp_path)
    stay, gone = PEOPLE.filter(TIME > 2), PEOPLE.filter(TIME <= 2)
    # timepoints(with(d[d$followup_years > 2, ], cuminc(followup_years, status)), 6)
    assert estimate(study, "eo") == pytest.approx((1 - (1 - stay["risk"]) ** (4 / 6)).mean() / 0.05425607492)
    assert result(study, "eo", "risk_6y")["note"] == "risk after a lag of 2 years, assuming a constant hazard"
    assert "assuming a constant hazard: risk" in (tmp_path / "report.html").read_text(encoding="utf-8")
    flow = dict(study.tables["flow"].select("step", "people").iter_rows())
    assert flow["left out: had the outcome during the lag"] == gone["lung_cancer"].sum()
    assert flow["left out: died or left during the lag"] == (gone["lung_cancer"] == 0).sum()
    assert "are left out" not in str(study)


@pytest.fixture(scope="module")
def trial():
    return lungrisk.simulate(preset="nlst", n=3000, missing="none")


def test_a_lag_uses_the_yearly_risks_and_selects_by_those_at_baseline(trial):
    options = {"models": "bach@6,plcom2012", "outcome": "lung_cancer", "assume": "reference"}
    study = validated(trial, lag=2, criteria="high: plcom2012_6y >= 0.02", **options)
    risks = lungrisk.score(trial.filter(TIME > 2), models="bach@6,bach@2,plcom2012", assume="reference")
    later = (risks["bach_6y"] - risks["bach_2y"]) / (1 - risks["bach_2y"])
    assert estimate(study, "mean_risk", "bach_6y") == pytest.approx(later.mean())
    assert "other deaths during the lag" in result(study, "eo", "bach_6y")["note"]
    assert "bach_2y" not in study.results["model"]
    assert estimate(study, "selected", "plcom2012_6y >= 0.0151") == (risks["plcom2012_6y"] >= 0.0151).sum()
    selected = risks["plcom2012_6y"].filter(risks["plcom2012_6y"] >= 0.02)
    assert estimate(study, "selected", "high") == selected.len()
    assert result(study, "threshold", "plcom2012_6y", versus="high")["estimate"] == selected.min()


def test_the_risk_at_the_lag_is_of_each_imputed_set(trial):
    options = {"models": "bach@6", "outcome": "lung_cancer", "assume": "reference", "lag": 2}
    gaps = trial.with_columns(sex=pl.when(pl.int_range(pl.len()) % 10 > 0).then("sex"))
    whole, imputed = (
        result(validated(people, imputations=2, **options), "mean_risk", "bach_6y") for people in (trial, gaps)
    )
    assert imputed["n"] == whole["n"]
    assert imputed["estimate"] == pytest.approx(whole["estimate"], rel=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lag": 6}, "under the horizon of 6 years, not 6"),
        ({"lag": -1}, "0 or more"),
        ({"lag": np.nan}, "0 or more"),
        ({"lag": 3, "models": "column:risk@3"}, "predicts nothing beyond a lag of 3 years"),
        ({"censoring_by": "sex", "method": "binary"}, "ignores censoring"),
        ({"lag": 2, "method": "binary", "people": PEOPLE.drop("followup_years")}, "--lag needs an outcome and its"),
        ({"censoring_by": "sex", "people": PEOPLE.select("sex", "risk")}, "--censoring-by needs an outcome"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises((lungrisk.UsageError, lungrisk.InputError), match=message):
        validated(**options)


@pytest.mark.parametrize("command", ["validate -m plcom2012", "develop --recipe hunt", "recalibrate -m plcom2012"])
@pytest.mark.parametrize("where", ["followup_years > 2", "age > 50 AND NOT death", "lung_cancer IS NULL OR age > 60"])
def test_where_cannot_use_what_happened_later(run, trial, command, where):
    trial.write_csv("trial.csv")
    done = run(*command.split(), "trial.csv", "--assume", "reference", "--where", where, "-o", "out")
    assert done.exit_code == 2
    assert "--lag YEARS" in done.stderr


def test_where_cannot_use_it_under_another_name(run):
    PEOPLE.rename({"followup_years": "fu"}).with_columns(stroke="death").write_csv("people.csv")
    Path("my.toml").write_text('[columns]\nfollowup_years = "fu"\n', encoding="utf-8")
    options = {"layout": "my.toml", "outcome": "stroke"}
    for name in ("fu", "stroke"):
        with pytest.raises(lungrisk.UsageError, match=f"--where cannot use {name}"):
            validated("people.csv", where=f"{name} > 0", **options)
    study = validated("people.csv", where="sex = 'male' AND fu IS NOT NULL", **options)
    assert result(study, "auc", "risk_6y")["n"] == (PEOPLE["sex"] == "male").sum()
