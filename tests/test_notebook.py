"""The library as a notebook and R call it."""

import gc

import numpy as np
import pandas as pd
import polars as pl
import pytest

import lungrisk

OPTIONS = {"models": "pittsburgh", "outcome": "lung_cancer"}


@pytest.fixture(scope="module")
def cohort():
    return lungrisk.simulate("nlst", 1500, missing="none")


def as_pandas(frame):
    return pd.DataFrame({column.name: column.to_numpy() for column in frame})


def test_a_dict_names_the_cohorts_and_any_pandas_frame_gives_pandas(cohort):
    study = lungrisk.validate({"north": cohort.head(700), "south": as_pandas(cohort.tail(800))}, **OPTIONS)
    aucs = study.results.query("metric == 'auc' and subgroup == 'all'").set_index("cohort")["n"]
    assert (aucs["north (synthetic)"], aucs["south (synthetic)"]) == (700, 800)


def test_the_figures_are_those_that_are_saved(cohort, tmp_path):
    study = lungrisk.validate(cohort, output=tmp_path / "report", **OPTIONS)
    saved = {path.stem: path.read_text(encoding="utf-8") for path in (tmp_path / "report/figures").glob("*.svg")}
    assert len(saved) > 3
    assert {name: figure._repr_svg_() for name, figure in study.figures.items()} == saved
    name, figure = next(iter(study.figures.items()))
    assert figure.save(tmp_path / "one.svg").read_text(encoding="utf-8") == saved[name]


def test_a_fit_is_a_model_and_leaves_no_file(cohort, tmp_path):
    fit = lungrisk.recalibrate(cohort, models="pittsburgh", rate=300)
    by_file = lungrisk.score(cohort, models=[fit.save(tmp_path / "fit"), "bach"], assume="reference")
    assert lungrisk.score(cohort, models=[fit, "bach"], assume="reference").equals(by_file)
    assert fit.figures.keys() == {path.stem for path in (tmp_path / "fit/figures").glob("*.svg")}
    study, path = lungrisk.validate(cohort, models=fit, outcome="lung_cancer"), tmp_path / fit.__fspath__()
    del fit
    gc.collect()
    assert not path.exists()
    assert study.save(tmp_path / "study").exists()


def test_whole_numbers_may_come_as_r_gives_them():
    gaps = lungrisk.simulate("plco", 300.0, seed=2.0)
    assert gaps.equals(lungrisk.simulate("plco", 300, seed=2))
    assert lungrisk.impute(gaps, imputations=2.0, seed=np.int32(3)).equals(lungrisk.impute(gaps, imputations=2, seed=3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"imputations": 2.5}, "imputations takes a whole number, not 2.5"),
        ({"imputations": "5"}, "imputations takes a whole number, not '5'"),
        ({"imputation": 5}, "validate has no option imputation. Did you mean imputations?"),
        ({"horizon": [5, "6"]}, "horizon takes a number, or a list of them, not '6'"),
        ({"off_target": "no"}, "off_target takes True or False"),
        ({"by": 3}, "by takes a text, or a list of them, not 3"),
        ({"assume": [1]}, "assume takes a text, or a list of them, not 1"),
        ({"weights": np.ones(3)}, "weights takes one text, not a ndarray"),
        ({"models": [pl.Series([0.1])]}, "models takes a model's id, its file or a fit"),
        ({"output": 1}, "output takes a path"),
        ({"on_progress": 3}, "on_progress takes a function, not 3"),
    ],
)
def test_a_wrong_call_names_the_option(cohort, options, message):
    with pytest.raises(lungrisk.UsageError, match=message):
        lungrisk.validate(cohort, **options)
