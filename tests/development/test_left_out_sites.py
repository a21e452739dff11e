"""`develop --leave-out`."""

import numpy as np
import polars as pl
import pytest
from development.marker_cohort import marker_cohort

import lungrisk
from lungrisk.development.holdout import held_out_part
from lungrisk.files.table import Style, Table

COHORT = marker_cohort()
ROW = pl.int_range(pl.len())
OPTIONS = {"recipe": "cox", "predictors": "score,prs", "horizon": 6, "resamples": 20, "models": []}


def developed(cohort=COHORT, **options):
    return lungrisk.develop(cohort, **OPTIONS | options)


def result(fit, metric, subgroup):
    found = fit.results.filter(metric=metric, subgroup=subgroup).row(0, named=True)
    return [found[key] for key in ("estimate", "low", "high")]


def test_a_site_is_judged_as_if_it_alone_were_held_out():
    with_gaps = COHORT.with_columns(prs=pl.when(ROW % 5 > 0).then("prs"))
    fit = developed(with_gaps, leave_out="site", imputations=2)
    held_out = developed(with_gaps, holdout_where="site = 'south'", imputations=2)
    for metric in ("auc", "eo"):
        assert result(fit, metric, "left out: site=south") == pytest.approx(result(held_out, metric, "all"))
    assert fit.model["coefficients"] == developed(with_gaps, holdout=0, imputations=2).model["coefficients"]


def test_the_pooled_results_are_those_of_r(tmp_path):
    """Half of one site's cases are missed."""
    is_missed = (pl.col("site") == "west") & (ROW % 2 == 0)
    cohort = COHORT.with_columns(lung_cancer=pl.when(is_missed).then(0).otherwise("lung_cancer"))
    fit = developed(cohort, leave_out="site", method="km", output=tmp_path)
    # For each site: coxph(Surv(followup_years, lung_cancer) ~ score + prs) on the others, predictRisk at 6 years, the
    # AUC by Score and O by survfit. Then metafor::rma(test = "adhoc") of the logit AUCs, and of the log E/Os.
    assert result(fit, "auc", "left out: pooled") == pytest.approx([0.7366657, 0.6768702, 0.7888478], rel=2e-3)
    assert result(fit, "eo", "left out: pooled") == pytest.approx([1.0250316, 0.4987411, 2.1066835], rel=2e-3)
    assert "The sites differ in predicted / observed" in str(fit)
    assert "site=west" in (tmp_path / "figures/left_out_sites.svg").read_text()


def test_a_site_with_too_few_cases_is_named():
    case_number = pl.col("lung_cancer").cum_sum()
    site = (
        pl.when((ROW < 200) & (pl.col("lung_cancer") == 0))
        .then(pl.lit("none"))
        .when(ROW.is_between(200, 250))
        .then(pl.lit("few"))
        .when(case_number != 100)
        .then("site")
    )
    text = str(developed(COHORT.with_columns(site=site), leave_out="site"))
    assert "No model could be judged on site=none" in text
    assert "too few cases at site=few" in text
    assert "Some people have no site" in text
    assert text.count("not judged") == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"holdout": 0.3}, "without --holdout"),
        ({"holdout_where": "age > 70"}, "without --holdout"),
        ({"predictors": "score,site"}, "cannot learn"),
        ({"strata": "site"}, "cannot learn"),
        ({"where": "site = 'west'"}, "site has 1"),
        ({"leave_out": "clinic"}, "clinic has 21"),
        ({"leave_out": "noise"}, "noise has far more"),
        ({"leave_out": ["site"]}, "leave_out takes one text"),
    ],
)
def test_a_wrong_call_is_refused(options, message):
    with pytest.raises(lungrisk.UsageError, match=message):
        developed(COHORT.with_columns(clinic=ROW % 21), **{"leave_out": "site"} | options)


def test_a_part_of_a_table_knows_whom_a_joined_file_lacks():
    style = Style(not_joined=np.array([True, False, False, True]))
    table = Table(pl.LazyFrame({"prs": [None, 1, 2, None]}), "cohort", styles={"prs": style})
    part = held_out_part(table, np.array([False, False, True, True]))
    assert part.styles["prs"].not_joined.tolist() == [False, True]
