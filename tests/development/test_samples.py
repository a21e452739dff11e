"""New models from case-cohort and nested samples, against R 4's survey and survival.

d is `cohort()`, y is lung cancer by 6 years, and
s = twophase(id = list(~id, ~id), strata = list(NULL, ~lung_cancer), subset = ~drawn | lung_cancer, data = d).
"""

import docx
import numpy as np
import polars as pl
import pytest
from sampled_cohorts import COHORT_SIZE, case_cohort, cohort, nested

import lungrisk
from lungrisk.errors import InputError, UsageError
from lungrisk.stats.case_cohort import CaseCohort

SUBCOHORT = {"subcohort": "drawn", "cohort_size": COHORT_SIZE}
QUICK = {"outcome": "lung_cancer", "criteria": [], "resamples": 20}
QUESTION = "Is this file a sample?"
PLACE = pl.int_range(pl.len())


def develop(people, **options):
    return lungrisk.develop(people, **{"recipe": "cox", "predictors": "LN(good),sex", "models": [], **QUICK, **options})


def recalibrate(people, **options):
    return lungrisk.recalibrate(people, **{"models": "column:good", **QUICK, **options})


def estimates(fit):
    """With their errors. R's sex is male, whichever level is the reference here."""
    rows = fit.tables["coefficients"].select("term", "estimate", "se").rows()
    return [value for term, estimate, se in rows for value in (-estimate if "female" in term else estimate, se)]


def near(*values):
    return pytest.approx(values, rel=1e-5)


def test_a_cox_model_agrees_with_svycoxph():
    fit = develop(case_cohort(), **SUBCOHORT)
    # svycoxph(Surv(followup_years, lung_cancer) ~ log(good) + I(sex == "male"), s); cch(method = "LinYing") has the
    # same coefficients.
    assert estimates(fit) == near(0.938311475017, 0.14742029345, -0.038684681458, 0.20297343710)
    # survfit of the weighted coxph, for a man with good = 0.05
    man = pl.DataFrame({"age": 60, "sex": "male", "smoking_status": "current", "good": 0.05})
    assert lungrisk.score(man, models=fit)["local_cox_6y"][0] == pytest.approx(0.03568526436, rel=1e-3)
    assert "A case-cohort sample" in repr(fit)
    assert f"the non-cases with {SUBCOHORT['subcohort']} = 1 represent the rest of the cohort" in repr(fit)


def test_the_training_people_and_those_held_out_keep_the_weights_of_the_whole_sample():
    people = case_cohort().with_columns(early=(pl.col("id") < 1000).cast(int), rival="good")
    fit = develop(people, holdout_where="early = 1", models="column:rival", **SUBCOHORT)
    # The weighted coxph of id >= 1000, and svytotal(z, s), with z its unweighted dfbeta and 0 for the others
    assert estimates(fit) == near(0.730316728947, 0.15894004058, 0.070505201835, 0.22918591208)
    # svyratio(~good, ~y, subset(s, id < 1000))
    eo = fit.results.filter(metric="eo", model="rival_6y", subgroup="all")
    assert eo.select("estimate", "se").row(0) == near(1.2272832631, 0.27803837445)


def test_a_site_left_out_keeps_the_weights_of_the_whole_sample():
    people = case_cohort().with_columns(site=pl.when(pl.col("id") < 1000).then(pl.lit("a")).otherwise(pl.lit("b")))
    sites = develop(people, leave_out="site", **SUBCOHORT).results.filter(metric="eo", subgroup="left out: site=a")
    without = develop(people, where="site = 'b'", holdout=0, **SUBCOHORT)
    at_site = lungrisk.validate(people, models=without, where="site = 'a'", outcome="lung_cancer", **SUBCOHORT)
    expected = at_site.results.filter(metric="eo", subgroup="all").select("estimate", "se").row(0)
    assert sites.select("estimate", "se").row(0) == near(*expected)


def test_the_level_has_the_error_of_the_subcohort():
    # uniroot for the shift a; with h = -log1p(-good) * exp(a), SE(svyratio(~I(y - 1 + exp(-h)), ~I(h * exp(-h)), s))
    assert estimates(recalibrate(case_cohort(), **SUBCOHORT)) == near(-0.30993246580, 0.11005167791)


def test_an_added_marker_agrees_with_svyglm(tmp_path):
    fit = recalibrate(case_cohort(), models="column:poor", add="LN(good)", tables="docx", output=tmp_path, **SUBCOHORT)
    # svyglm(y ~ qlogis(poor) + log(good), s, family = quasibinomial)
    assert estimates(fit) == near(
        -0.411020450462, 0.62986302299, 0.099987875395, 0.14783845016, 0.853269085099, 0.19528923377
    )
    cells = pl.col("metric").is_in(["below_in_both", "moved_up", "moved_down", "above_in_both"])
    assert fit.results.filter(cells)["estimate"].sum() == pytest.approx(COHORT_SIZE)
    word = docx.Document(tmp_path / "tables.docx")
    assert any("This was a case-cohort sample" in paragraph.text for paragraph in word.paragraphs)
    assert any(cell.text == "0.85327" for table in word.tables for row in table.rows for cell in row.cells)


def test_imputed_sets_keep_the_weights():
    people = case_cohort().with_columns(bmi=pl.when(PLACE % 4 > 0).then(20 + PLACE % 13))
    fit = develop(people, predictors="LN(good),bmi", imputations=2, **SUBCOHORT)
    risks = lungrisk.score(cohort().with_columns(bmi=26), models=fit)["local_cox_6y"]
    assert fit.tables["training_flow"]["people"][-1] == people.height
    assert risks.mean() == pytest.approx(93 / COHORT_SIZE, rel=0.1)


def test_a_resample_has_as_many_non_cases_and_a_binomial_number_of_cases():
    survey, random = CaseCohort(np.arange(300) < 100, 10_000), np.random.default_rng(1)
    resamples = [survey.resampled_rows(random) for _ in range(1000)]
    assert {int((rows >= 100).sum()) for rows in resamples} == {200}
    # √(10,000 × 0.01 × 0.99)
    assert np.std([(rows < 100).sum() for rows in resamples]) == pytest.approx(9.95, rel=0.08)


SMOKING = {"cigarettes_per_day": 20, "smoking_years": 40}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"recipe": "tsce", "predictors": None}, "tsce recipe takes no --subcohort"),
        ({"predictors": "drawn"}, "the model cannot use it"),
        ({"holdout_where": "drawn = 1"}, "cannot also choose"),
        ({"leave_out": "drawn"}, "cannot also choose"),
        ({"whole_cohort": True}, "not both"),
        ({"impute_without_outcome": True}, "leave out --impute-without-outcome"),
        ({"cohort_size": 40_000}, "no random sample"),
    ],
)
def test_what_contradicts_a_case_cohort_sample_is_refused(options, message):
    with pytest.raises((InputError, UsageError), match=message):
        develop(case_cohort().with_columns(**SMOKING), **SUBCOHORT | options)


def one_row_each():
    return nested().sort("is_case", descending=True).unique("id", keep="first", maintain_order=True).drop("drawn")


def test_matched_sets_need_weights():
    with pytest.raises(UsageError, match="add --weights"):
        recalibrate(one_row_each(), matched_set="pair")
    people = one_row_each().with_columns(stands_for=pl.when(lung_cancer=1).then(1).otherwise(14))
    fit = recalibrate(people, matched_set="pair", weights="stands_for")
    assert {"matched_c", "eo"} <= set(fit.results["metric"])


@pytest.mark.parametrize("name", ["subcohort", "in.subcohort", "SubCo"])
@pytest.mark.parametrize("outcome", ["lung_cancer", "lung_cancer_death"])
def test_a_column_that_marks_a_subcohort_stops_the_fit(name, outcome):
    with pytest.raises(InputError, match=f"give --subcohort {name} and --cohort-size"):
        develop(case_cohort().rename({"drawn": name}), outcome=outcome)


def test_a_cohort_is_a_sample_once_those_without_the_marker_are_left_out():
    was_measured = (pl.col("subcohort") == 1) | (pl.col("lung_cancer") == 1)
    people = cohort().rename({"drawn": "subcohort"}).with_columns(prs=pl.when(was_measured).then("poor"))
    with pytest.raises(InputError, match="looks like a case-cohort sample"):
        develop(people, predictors="prs", missing="complete")


@pytest.mark.parametrize("name", ["pair", "_set", "Matched set", "match_id"])
def test_a_column_of_matched_sets_stops_the_fit(name):
    with pytest.raises(InputError, match="looks like a nested case-control sample"):
        develop(one_row_each().rename({"pair": name}), holdout=0.5)


def test_a_whole_cohort_may_have_a_subcohort_and_pairs():
    people = cohort().rename({"drawn": "subcohort"}).with_columns(pair=PLACE // 2, set=PLACE % 3)
    assert QUESTION not in repr(develop(people, holdout=0.5))


def test_far_more_cases_than_expected_stop_a_recalibration_unless_the_cohort_is_whole():
    with pytest.raises(InputError, match=r"looks like a sample.* what good_6y expects.*--whole-cohort"):
        recalibrate(case_cohort().drop("drawn"))
    assert QUESTION not in repr(recalibrate(case_cohort(), whole_cohort=True, holdout=0.5))


def test_where_the_file_cannot_show_it_the_fit_asks():
    # As among miners: eight times the expected risk, and 3% are cases.
    assert QUESTION in repr(recalibrate(cohort().with_columns(pl.col("good") / 11), holdout=0.5))
    assert QUESTION in repr(develop(case_cohort().drop("drawn"), holdout=0.5))


def test_uranium_miners_are_not_refused_for_their_risk(real_data):
    miners = real_data / "cohorts/uranium_miners_1965.csv.gz"
    options = {"assume": "reference", "missing": "complete", "holdout": 0.1, "criteria": []}
    assert QUESTION in repr(lungrisk.recalibrate(miners, models="llpv3", **options))


def test_a_subcohort_is_known_by_its_shape_whatever_its_name():
    cohort = lungrisk.simulate("nlst", 3000, missing="none").with_columns(sel=PLACE % 4 == 0, consented=1)
    cohort = cohort.with_columns(cancer_free=1 - pl.col("lung_cancer"))
    sample = cohort.filter(pl.col("sel") | (pl.col("lung_cancer") == 1))
    with pytest.raises(lungrisk.InputError, match="--subcohort sel and"):
        lungrisk.develop(sample, recipe="cox", predictors="age", **QUICK)
    options = {"models": "pittsburgh", "outcome": "lung_cancer", "criteria": []}
    assert "Everyone without sel = 1 is a case" in str(lungrisk.validate(sample, **options))
    assert "case-cohort" not in str(lungrisk.validate(cohort, **options))
