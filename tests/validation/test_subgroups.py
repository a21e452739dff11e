"""Crossed subgroups, what each model gains in them, and their differences from the largest."""

import numpy as np
import polars as pl
import pytest

import lungrisk
from lungrisk.errors import UsageError
from lungrisk.report import plots

PEOPLE = 1500
OPTIONS = {"models": "column:risk,column:rival", "criteria": "column:invited", "missing": "complete"}
place = pl.int_range(pl.len())


def made_up_cohort():
    """Nobody is censored. Clusters differ in risk, so the groups' errors go together."""
    random = np.random.default_rng(17)
    risk = random.uniform(0.01, 0.3, PEOPLE)
    cluster = np.arange(PEOPLE) // 50
    is_case = random.random(PEOPLE) < risk * (0.3 + 0.35 * (cluster % 5))
    return pl.DataFrame({"risk": risk, "lung_cancer": is_case.astype(int), "psu": cluster}).with_columns(
        rival=pl.col("risk").reverse(),
        age=55 + place % 20,
        sex=pl.when(place % 3 == 0).then(pl.lit("female")).otherwise(pl.lit("male")),
        site=pl.when(place % 11 < 4).then(pl.lit("north")).otherwise(pl.lit("south")),
        smoking_status=pl.lit("current"),
        followup_years=pl.when(lung_cancer=1).then(2.0).otherwise(8.0),
        invited=place % 7 < 3,
        layer=pl.col("psu") % 2,
        wt=1 + place % 4,
    )


@pytest.fixture(scope="module")
def people():
    return made_up_cohort()


@pytest.fixture(scope="module")
def study(people):
    return lungrisk.validate(people, by="sex,sex:site", **OPTIONS)


def row_of(study, table, **keys):
    (row,) = study.tables[table].filter(**keys).iter_rows(named=True)
    return row


def test_crossed_names_give_each_combination_in_validate_and_in_select(people, study, caplog):
    sizes = people.group_by("sex", "site").len().rows()
    for sex, site, size in sizes:
        assert row_of(study, "subgroup_sizes", subgroup=f"sex={sex}, site={site}")["n"] == size
    lungrisk.select(people.drop("lung_cancer"), criteria="older: age >= 60", by="sex:site")
    counted = {tuple(line.split()[:2]) for line in caplog.text.splitlines() if line.startswith("sex:site=")}
    assert counted == {(f"sex:site={sex}:{site}", str(size)) for sex, site, size in sizes}


def test_a_column_with_a_colon_in_its_name_is_one_column(people):
    study = lungrisk.validate(people.rename({"site": "sex:age"}), by="sex:age,sex:age:sex", **OPTIONS)
    labels = set(study.tables["subgroup_sizes"]["subgroup"])
    assert {"sex:age=north", "sex:age=north, sex=male"} <= labels


@pytest.mark.parametrize(
    ("by", "cause"), [("psu:sex", "over 50 groups"), ("sex:sex", "different"), (":sex", "different")]
)
def test_a_crossing_that_cannot_be_used_is_refused(people, by, cause):
    people = people.with_columns(psu=pl.format("clinic {}", "psu"))
    with pytest.raises(UsageError, match=cause):
        lungrisk.validate(people, by=by, **OPTIONS)
    with pytest.raises(UsageError, match=cause):
        lungrisk.select(people.drop("lung_cancer"), criteria="older: age >= 60", by=by)


@pytest.mark.parametrize("column", ["risk", "rival"])
def test_extra_cases_are_at_the_threshold_of_everyone(people, study, column):
    threshold = people[column].sort(descending=True)[people["invited"].sum() - 1]
    women = people.filter(sex="female").with_columns(gain=(pl.col(column) >= threshold).cast(int) - pl.col("invited"))
    gains = women.filter(lung_cancer=1)["gain"]
    row = row_of(study, "subgroup_screening", subgroup="sex=female", model=f"{column}_6y")
    assert (row["extra_cases"], row["selected_difference"]) == pytest.approx((gains.sum(), women["gain"].sum()))
    # Bonett and Price 2012.
    cases = gains.len() + 2
    margin = 1.959964 * np.sqrt(((gains.abs().sum() + 2) / cases - (gains.sum() / cases) ** 2) / cases)
    assert row["extra_cases_high"] == pytest.approx((gains.sum() / cases + margin) * gains.len())


def contrasts(study):
    rows = study.results.filter(subgroup="sex=female", versus="sex=male", model="risk_6y")
    return {metric: (estimate, se) for metric, estimate, se in rows.select("metric", "estimate", "se").rows()}


def test_groups_are_independent_without_a_survey(people):
    study = lungrisk.validate(people, by="sex", method="binary", **OPTIONS)
    # riskRegression::Score(list(risk), lung_cancer ~ 1, metrics = "auc") in each sex; the variances add.
    assert contrasts(study)["auc_group_difference"] == pytest.approx((-0.01098064649, 0.03492614722))
    women, men = (people.filter(sex=sex) for sex in ("female", "male"))
    ratio = women["risk"].sum() / women["lung_cancer"].sum() / (men["risk"].sum() / men["lung_cancer"].sum())
    variance = sum(1 / group["lung_cancer"].sum() - 1 / group.height for group in (women, men))
    assert contrasts(study)["eo_group_ratio"] == pytest.approx((ratio, ratio * np.sqrt(variance)))


def test_a_survey_gives_the_covariance_between_groups(people):
    study = lungrisk.validate(people, by="sex", weights="wt", strata="layer", cluster="psu", **OPTIONS)
    # design <- svydesign(~psu, strata = ~layer, weights = ~wt); e and o are the risk and the outcome in each sex.
    # svycontrast(svytotal(~ef + of + em + om, design), quote(ef / of / (em / om)))
    assert contrasts(study)["eo_group_ratio"] == pytest.approx((1.00246815, 0.1248490327))
    # SE(svytotal(~z, design)), where z is each person's centred placement value, from all pairs; negative for men.
    assert contrasts(study)["auc_group_difference"] == pytest.approx((-0.005633994615, 0.03724482942))


def test_the_reference_is_the_largest_group_on_record_in_every_imputed_set(people):
    # The unknown outnumber both sexes, which are nearly level.
    sex = pl.when(place < 301).then(pl.lit("male")).when(place < 601).then(pl.lit("female"))
    people = people.with_columns(sex=sex, cigarettes_per_day=10 + place % 25, smoking_years=25 + place % 17, asbestos=0)
    study = lungrisk.validate(people, models="bach", by="sex", missing="impute", imputations=4)
    assert study.tables["subgroup_auc_differences"].select("subgroup", "versus").rows() == [("sex=female", "sex=male")]


def test_min_cell_withholds_a_contrast_whose_reference_has_few_cases(people):
    few_men = people.with_columns(
        lung_cancer=pl.when((pl.col("sex") == "female") | (place < 90)).then("lung_cancer").otherwise(0)
    )
    assert 1 < few_men.filter(sex="male")["lung_cancer"].sum() < 10
    study = lungrisk.validate(few_men, by="sex", min_cell=10, **OPTIONS)
    assert contrasts(study) == dict.fromkeys(("auc_group_difference", "eo_group_ratio"), (None, None))
    gains = study.results.filter(subgroup="sex=male", metric="extra_cases")
    assert gains["estimate"].to_list() == [None, None]


def test_centiles_of_risk_leave_out_those_with_few_people_beyond(people, study):
    row = row_of(study, "risk_distribution", subgroup="sex=female", model="risk_6y")
    expected = np.quantile(people.filter(sex="female")["risk"], [0.05, 0.5, 0.95])
    assert [row["risk_p5"], row["risk_p50"], row["risk_p95"]] == pytest.approx(expected)
    small = row_of(study, "risk_distribution", subgroup="sex=female, site=north", model="risk_6y")
    assert small["n"] < 200
    assert small["risk_p95"] is None


def test_the_report_has_the_tables_and_a_plot_for_each_group(study, tmp_path):
    study.save(tmp_path / "report")
    page = (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
    for text in ("Which model finds most", "subgroup_eo_ratios.csv", "risk_distribution.csv", "sex: male, site: north"):
        assert text in page
    assert len(list((tmp_path / "report" / "figures").glob("subgroup_calibration_*.svg"))) == 1


def test_each_groups_panel_has_the_risk_groups_of_every_model(people, monkeypatch):
    figures, draw = [], plots.calibration_by_subgroup

    def draw_and_keep(*arguments):
        figures.append(draw(*arguments))
        return figures[-1]

    monkeypatch.setattr(plots, "calibration_by_subgroup", draw_and_keep)
    assert lungrisk.validate(people, by="sex", **OPTIONS).figures
    (panel,) = (axes for axes in figures[0].axes if axes.get_title("left") == "sex: female")
    women = people.filter(sex="female")
    _equality, *lines = panel.lines
    drawn = {line.get_label().split()[0]: line.get_xdata() for line in lines}
    assert drawn.keys() == {"risk", "rival"}
    for model, means in drawn.items():
        # The groups are of equal size.
        expected = 100 * np.sort(women[model]).reshape(len(means), -1).mean(axis=1)
        assert means == pytest.approx(expected)
