"""The Cox engine and the searches built on it, against R's survival, riskRegression, mfp and rms."""

import numpy as np
import polars as pl
import pytest
from references import Reference

import lungrisk
from lungrisk import stats
from lungrisk.polynomials import polynomial_term, shift_and_scale
from lungrisk.stats.cox_search import POWERS, Deviances, backward, fractional_powers
from lungrisk.stats.proportional import fit_cox
from lungrisk.stats.risk_sets import RiskSets
from lungrisk.stats.sample_size import least_sample

R = Reference("")
ROWS = R.rows
FACTS = ROWS["lung_cancer"], ROWS["followup_years"]
SETS = RiskSets(FACTS[1].to_numpy(), FACTS[0].to_numpy() == 1)
TERMS = "age,sex,LN(pack_years+1),cigarettes_per_day,LN(quit_years+1),LN(bmi+1)"
X = ROWS.select(
    "age",
    pl.col("sex") == "male",
    pl.col("pack_years").log1p(),
    "cigarettes_per_day",
    pl.col("quit_years", "bmi").log1p(),
).to_numpy()


def engine():
    for ties in ("efron", "breslow"):
        fit = stats.cox(X, *FACTS, clusters=ROWS["cluster"], ties=ties)
        yield f"dev.cox.{ties}.coef", fit.coefficients
        yield f"dev.cox.{ties}.se", np.sqrt(np.diag(fit.model_variance))
        yield f"dev.cox.{ties}.se_cluster", fit.se
        yield f"dev.cox.{ties}.loglik_null_fit", [fit.null_log_likelihood, fit.log_likelihood]
        yield f"dev.cox.{ties}.risk6_first5", fit.risk(X[:5], 6)
    deaths = stats.cox(X, ROWS["death"] * (1 - FACTS[0]), FACTS[1], ties="breslow")
    yield "dev.cause_specific.risk6_first5", fit.risk(X[:5], 6, other=deaths)
    weighted = stats.cox(X, *FACTS, clusters=ROWS["cluster"], weights=ROWS["survey_weight"])
    yield "dev.cox.weighted.coef", weighted.coefficients
    yield "dev.cox.weighted.se_cluster", weighted.se


def searches():
    forms = Deviances(ROWS["pack_years"].to_numpy() / 10, X[:, :1], SETS)
    yield "dev.fp.deviance_omitted", forms.deviance(())
    yield "dev.fp.fp1_deviances", [forms.deviance((it,)) for it in POWERS]
    yield from zip(("dev.fp.fp2_deviance", "dev.fp.fp2_powers"), forms.best(2), strict=True)

    scaled, copd = {}, ROWS.select(pl.col("copd").cast(float)).to_numpy()
    for name in ("age", "pack_years", "quit_years", "bmi", "townsend"):
        shift, scale = shift_and_scale(ROWS[name].to_numpy())
        scaled[name] = (ROWS[name].to_numpy() + shift) / scale
        yield f"dev.mfp.{name}.shift_scale", [shift, scale]
    powers = fractional_powers(scaled, copd, SETS, 0.05)
    yield from ((f"dev.mfp.{name}.powers", it) for name, it in powers.items())
    columns = [polynomial_term(scaled[name], it, place) for name, it in powers.items() for place in range(len(it))]
    yield "dev.mfp.deviance", -2 * fit_cox(np.column_stack([copd, *columns]), SETS).log_likelihood

    more = ["copd", "asthma", "family_lung_cancer", "townsend"]
    groups = {name: [place] for place, name in enumerate(R.expected["dev.cox.terms"]["value"] + more)}
    yield "dev.backward_aic.kept", backward(np.column_stack([X, ROWS.select(more)]), SETS, groups)


def through_the_library():
    first = ROWS.head(500)
    whole = {"horizon": first.filter(lung_cancer=1)["followup_years"].max(), "method": "km", "holdout": 0}
    whole["unweighted"] = True
    built = lungrisk.develop(first, recipe="cox", predictors=TERMS, models=[], criteria=[], resamples=200, **whole)
    found = built.tables["optimism"].rows_by_key("metric", named=True, unique=True)
    yield "dev.bootstrap.c_apparent", found["harrell_c"]["apparent"]
    yield "dev.bootstrap.c_optimism", found["harrell_c"]["optimism"]
    yield "dev.bootstrap.slope_corrected", found["cox_slope"]["corrected"]


def recalibrations(r):
    rows = r.rows.select("risk_a", "risk_b", "lung_cancer", "followup_years", "death")
    for risk in ("risk_a", "risk_b"):
        options = {"models": f"column:{risk}@6", "holdout": 0, "resamples": 20, "criteria": []}
        by_cox = lungrisk.recalibrate(rows, level="slope", method="km", **options)
        yield f"{risk}.recalibrate.cox.slope_se", by_cox.tables["coefficients"].select("estimate", "se").row(1)
        yield f"{risk}.recalibrate.cox.h0", np.exp(by_cox.model["intercept"])
        yield f"{risk}.recalibrate.power.aj", np.exp(lungrisk.recalibrate(rows, **options).model["intercept"])


def test_every_reference_value_is_met(r):
    ours = dict(recalibrations(r))
    if "dev.cox.terms" in r.expected:
        ours |= dict([*engine(), *searches(), *through_the_library()])
    wanted = [key for key in r.expected if key.startswith("dev.") or ".recalibrate." in key]
    assert wanted
    # The terms are an input.
    for key in (it for it in wanted if it != "dev.cox.terms"):
        if key == "dev.backward_aic.kept":
            assert ours[key] == r.expected[key]["value"]
        else:
            r.check(key, ours[key])


def test_strata_and_the_check_of_proportional_hazards():
    # survival 3.5-3: coxph(Surv(followup_years, lung_cancer) ~ age + log1p(pack_years) + copd + strata(sex),
    # cluster = cluster); survfit(ctype = 1) at 6; and cox.zph(transform = "identity") without the clusters.
    x = ROWS.select("age", pl.col("pack_years").log1p(), "copd").to_numpy()
    fit = stats.cox(x, *FACTS, strata=ROWS["sex"], clusters=ROWS["cluster"])
    assert fit.coefficients == pytest.approx([0.0580616743962, 0.9929794512511, 0.4318093806681])
    assert fit.se == pytest.approx([0.00786921704465, 0.11073073340547, 0.17850654050400], rel=1e-5)
    risks = [fit.risk([[62, np.log(41), 0]], 6, stratum=it)[0] for it in (0, 1)]
    assert risks == pytest.approx([1 - 0.938944156659, 1 - 0.940499868780])
    tests = [it.estimate for it in fit.proportional_hazards([[0], [1], [2], [0, 1, 2]])]
    assert tests == pytest.approx([2.162574465943, 5.113392942048, 0.278795240625, 7.035553190750], rel=1e-4)


def test_rileys_criteria_by_hand():
    # 30 / (-0.1 ln(1 - 0.051 / 0.9)) = 5142.7. With 0.13455 events each, the greatest R² is 0.5546, the shrinkage
    # for the second aim 0.051 / (0.051 + 0.02773) = 0.6478, and 30 / (-0.3522 ln(1 - 0.07873)) = 1038.7.
    least = least_sample(30, 0.051, rate=0.065, mean_follow_up=2.07, horizon=2)
    assert (least.for_shrinkage, least.for_optimism, least.people) == (5143, 1039, 5143)
