"""Every imputed set counts. Each is analysed again here by textbook formulas, and pooled by Rubin's rules."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from scipy.stats import t

import lungrisk
from lungrisk.cohorts.imputation.chain import Imputer

PEOPLE, SETS = 600, 4
MODEL = {"format_version": 1, "id": "by_bmi", "type": "logistic", "outcome": "lung_cancer", "horizon": 6}
MODEL |= {"never_smokers": False, "intercept": 1.5, "coefficients": {"bmi": -0.12}}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The results, who is a case, and the risks in each set."""
    random = np.random.default_rng(3)
    bmi = random.normal(27, 4, PEOPLE).round(1)
    is_case = random.random(PEOPLE) < expit(1.5 - 0.12 * bmi)
    people = pl.DataFrame(
        {
            "age": random.integers(55, 75, PEOPLE),
            "smoking_status": "current",
            "bmi": pl.Series(np.where(random.random(PEOPLE) < 0.4, np.nan, bmi), nan_to_null=True),
            "lung_cancer": is_case.astype(int),
        }
    )
    model = tmp_path_factory.mktemp("model") / "weight.json"
    model.write_text(json.dumps(MODEL))
    draw, risks = Imputer.draw, {}

    def watched(imputer, number):
        drawn = draw(imputer, number)
        risks[number] = expit(1.5 - 0.12 * drawn["bmi"].astype(float).round(4))
        return drawn

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Imputer, "draw", watched)
        results = lungrisk.validate(people, models=model, criteria=[], method="binary", imputations=SETS).results
    assert len(risks) == SETS
    return results.filter(subgroup="all"), is_case, list(risks.values())


def delong(risk, is_case):
    pairs = (np.sign(risk[is_case, None] - risk[None, ~is_case]) + 1) / 2
    return pairs.mean(), sum(pairs.mean(axis).var(ddof=1) / pairs.shape[1 - axis] for axis in (0, 1))


def test_the_auc_is_pooled_on_the_logit_scale(study):
    results, is_case, risks = study
    aucs, variances = np.array([delong(risk, is_case) for risk in risks]).T
    within, between = np.mean(variances / (aucs * (1 - aucs)) ** 2), (1 + 1 / SETS) * logit(aucs).var(ddof=1)
    margin = t.ppf(0.975, (SETS - 1) * (1 + within / between) ** 2) * np.sqrt(within + between)
    expected = expit(logit(aucs).mean() + np.array([0, -margin, margin]))
    assert results.filter(metric="auc").select("estimate", "low", "high").row(0) == pytest.approx(expected, rel=1e-6)


def test_eo_is_pooled_on_the_log_scale(study):
    results, is_case, risks = study
    expected = np.exp(np.mean([np.log(risk.mean() / is_case.mean()) for risk in risks]))
    assert results.filter(metric="eo")["estimate"].item() == pytest.approx(expected, rel=1e-8)


def test_a_result_with_no_interval_gives_its_mean_and_its_range(study):
    results, _, risks = study
    means = [risk.mean() for risk in risks]
    found = results.filter(metric="mean_risk").select("estimate", "imputed_min", "imputed_max").row(0)
    assert found == pytest.approx((np.mean(means), min(means), max(means)), rel=1e-8)
