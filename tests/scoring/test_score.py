"""Which columns and rows `score` gives, for each kind of data."""

import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from examples import A_PLCOM2012, ABSENT, A, people, score_one

import lungrisk
from lungrisk import InputError, LungriskError
from lungrisk.api.options import chosen_rules
from lungrisk.files.table import BATCH_ROWS, Table
from lungrisk.scoring.planning import make_plan
from lungrisk.scoring.request import Request

RISK = pytest.approx(A_PLCOM2012, abs=5e-9)


def test_columns_name_the_model_and_its_horizon():
    scored = lungrisk.score(
        people({"ID": "007", "site": "x", "my_risk": 0.1}),
        models=["plcom2012,bach@5", "column:my_risk@6"],
        criteria=["nlst", "mine: my_risk_6y >= 0.1"],
        assume="reference",
        keep="site",
    )
    results = [name + ending for name in ("plcom2012_6y", "bach_5y", "my_risk_6y") for ending in ("", "_note")]
    assert scored.columns == ["id", "site", *results, "nlst", "mine"]
    assert scored.select("id", "my_risk_6y", "mine").row(0) == ("007", 0.1, "yes")


def test_unknown_is_not_no():
    rows = people({"cigarettes_per_day": None}, {"cigarettes_per_day": None, "age": 45}, {})
    assert lungrisk.score(rows, models=[])["uspstf2021"].to_list() == ["unknown", "no", "yes"]


def test_one_model_over_its_threshold_settles_nhs_england():
    row = score_one({}, models=[], criteria="nhs_england")
    assert (row["plcom2012_6y"], row["llpv2_5y"], row["nhs_england"]) == (RISK, None, "yes")


def test_default_models_are_those_that_score_most_smokers_and_the_rest_are_explained(tmp_path):
    def run(gaps):
        rows = people(*[{"bmi": None}] * gaps, *[{}] * (10 - gaps))
        return str(lungrisk.score(rows, output=tmp_path / "out.csv"))

    assert "plcom2012_6y: 8 scored, 2 not scored: bmi missing (2)" in run(gaps=2)
    assert "plcom2012: can score 7 of 10 ever-smokers aged 40-84: bmi missing (3)" in run(gaps=3)
    assert "--assume asbestos=0" in run(gaps=0)


def test_a_named_model_that_can_score_nobody_is_an_error_and_others_need_no_more_than_their_inputs():
    rows = people({"bmi": ABSENT, "asbestos": 0})
    assert lungrisk.score(rows, models="bach")["bach_10y"].item() > 0
    with pytest.raises(InputError, match=r"PLCOm2012 .* bmi missing .* --assume bmi=27"):
        lungrisk.score(rows, models="bach,plcom2012")


def test_a_column_that_may_hold_an_absent_variable_is_pointed_out():
    with pytest.raises(InputError, match=r"Column BMI at entry is not read, but may hold bmi"):
        lungrisk.score(people({"bmi": ABSENT, "BMI at entry": 27}), models="plcom2012")


def test_a_column_of_risks_never_takes_the_place_of_the_model_in_a_rule():
    with pytest.raises(LungriskError, match="plcom2012_6y is your column"):
        lungrisk.score(people({"plcom2012_6y": 0.5}), models="column:plcom2012_6y", criteria="nhs_england")


def test_a_no_says_what_else_would_have_qualified():
    scored = lungrisk.score(people({"age": 52, "asbestos": 0}, {}), models=[], criteria="poland")
    assert scored["poland"].to_list() == ["no", "yes"]
    assert scored["poland_note"].str.starts_with("not asked: radon").to_list() == [True, None]


def test_where_comes_before_assumptions_and_numbers_the_rows_it_keeps():
    rows = people({"bmi": None}, {"bmi": 20}, {})
    assert lungrisk.score(rows, models=[], where="bmi > 25", assume="bmi=30")["row"].to_list() == [3]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "plco2012"}, "Did you mean plcom2012"),
        ({"models": "plcom2012@5"}, "no risk at 5 years; its horizon is 6 years"),
        ({"models": "bach@2.5"}, "1 to 10 whole years"),
        ({"models": "lcrat@11"}, "any time up to 10 years"),
        ({"models": "bach@five"}, "as in bach@5"),
        ({"models": "column:nothing"}, "no column nothing"),
        ({"criteria": "uspstf2020"}, "Did you mean uspstf2021"),
        ({"criteria": "uspstf"}, "Did you mean uspstf2021 or uspstf2013"),
        ({"criteria": "age > 50"}, "needs a name"),
        ({"criteria": "nlst: age > 50"}, "another name"),
        ({"where": "age > 100"}, "keeps nobody"),
        ({"where": "plcom2012 > 0.01"}, "Put a risk in a rule"),
        ({"keep": "postcode"}, "no column postcode"),
        ({"as_of": "01/03/2026"}, "year first"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(LungriskError, match=message):
        lungrisk.score(people({}), **options)


def test_pandas_keeps_its_index_and_types_without_pyarrow():
    frame = pd.DataFrame([A, A | {"bmi": None}, A | {"age": 40}], index=["b", "b", "a"])
    frame = frame.astype({"sex": "category", "copd": "boolean", "education": "Int64", "age": "Sparse[int]"}).assign(
        id=[7, 8, 9]
    )
    scored = lungrisk.score(frame, models="plcom2012", where="age > 50", keep="sex")
    assert (list(scored.index), list(scored["id"]), scored["sex"].dtype) == (["b", "b"], [7, 8], "category")
    assert scored["plcom2012_6y"].iloc[0] == RISK
    assert np.isnan(scored["plcom2012_6y"].iloc[1])
    assert "pyarrow" not in sys.modules


def test_a_lazy_frame_gives_a_lazy_frame():
    assert lungrisk.score(people({}).lazy(), models="plcom2012").collect()["plcom2012_6y"].item() == RISK


def test_a_streamed_file_keeps_its_order_and_its_numbers(tmp_path):
    cohort = lungrisk.simulate("ukb", 2 * BATCH_ROWS + 5)
    cohort.write_csv(tmp_path / "in.csv")
    options = {"models": "plcom2012", "criteria": "nhs_england", "assume": "reference"}
    tally = lungrisk.score(tmp_path / "in.csv", output=tmp_path / "out.parquet", **options)
    streamed = pl.read_parquet(tmp_path / "out.parquet")
    assert streamed.equals(lungrisk.score(cohort.reverse(), **options).reverse())
    assert (tally.people, tally.scored["plcom2012_6y"]) == (cohort.height, streamed["plcom2012_6y"].count())
    assert streamed.filter(pl.col("plcom2012_6y").is_null())["plcom2012_6y_note"].null_count() == 0


def test_a_plan_can_be_sent_to_another_process():
    cohort = Table(lungrisk.simulate("plco", 200).lazy(), "cohort")
    plan = make_plan(cohort, Request(rules=chosen_rules("nhs_england"), assume=("reference",), where="age > 60")).plan
    batch = cohort.sample(plan.columns)
    here, there = plan.score(batch), pickle.loads(pickle.dumps(plan)).score(batch)
    assert len(here.risks) > 5
    for column, risks in here.risks.items():
        np.testing.assert_array_equal(there.risks[column].values, risks.values)


def test_the_public_names_exist():
    assert all(hasattr(lungrisk, name) for name in lungrisk.__all__)
