"""With --min-cell, nothing that `develop` or `recalibrate` writes counts people exactly."""

import json
import re

import polars as pl
import pytest

import lungrisk

place = pl.int_range(pl.len())
VERBS = {
    "held out": lambda people, **options: lungrisk.develop(
        people, recipe="cox", predictors="age,pack_years,miner", models="bach", holdout=0.4, **options
    ),
    "bootstrap": lambda people, **options: lungrisk.recalibrate(people, models="bach@5", resamples=20, **options),
}


@pytest.fixture(scope="module")
def people():
    """Three had lung cancer before, and about 60 miners have 6 cases."""
    people = lungrisk.simulate("nlst", 3001, missing="none", seed=4)
    is_miner = pl.when(lung_cancer=1).then(pl.col("lung_cancer").cum_sum() <= 6).otherwise(place % 50 == 0)
    had_it = (place < 3).cast(pl.Int8)
    return people.with_columns(miner=is_miner, prior_lung_cancer=had_it, personal_cancer=had_it)


@pytest.fixture(scope="module", params=VERBS)
def runs(request, people, tmp_path_factory):
    """Without and with the option: the result, and its folder."""
    folders = [tmp_path_factory.mktemp("model") for _ in range(2)]
    options = {"assume": "reference", "outcome": "lung_cancer", "sensitivity": 0.8}
    return [
        (VERBS[request.param](people, min_cell=limit, output=folder, **options), folder)
        for limit, folder in zip((0, 10), folders, strict=True)
    ]


def counts_stated(result, folder):
    """By where they are."""
    counted = r"(?<![\d.−+-])(?<!fewer than )(\d[\d,]*) "
    counted += r"(?:people|person|cases?|events|(?:held-out|training) \w+)\b(?! found is| or more)"
    model, record = (json.loads((folder / name).read_text()) for name in ("model.json", "run.json"))
    texts = {name: (folder / name).read_text(encoding="utf-8") for name in ("report.html", "performance.html")}
    # The pages also describe published models and the methods.
    texts = {
        name: re.sub(r"<svg.*?</svg>|<h2[^>]*>Methods.*", "", text, flags=re.DOTALL) for name, text in texts.items()
    }
    texts |= {"terminal": str(result), "model": model["population"] + " ".join(model["notes"])}
    page = (folder / "performance.html").read_text(encoding="utf-8")
    texts["the model in the methods"] = re.search(r"Synthetic data: (\d[^<]*)", page)[1]
    stated = {where: [int(n.replace(",", "")) for n in re.findall(counted, text)] for where, text in texts.items()}
    tables = result.tables
    size, shares = tables["sample_size"].row(0, named=True), tables["training"].filter("is_share")
    stated["record"] = [*filter(None, record["training"].values())]
    stated["flow"] = tables["training_flow"]["people"].drop_nulls().to_list()
    stated["thresholds"] = [*tables["thresholds"]["events"], *tables["thresholds"]["n"]]
    stated["events a parameter"] = [round(size["events_per_parameter"] * size["parameters"])]
    stated["shares of the cases"] = (shares["mean_of_cases"] * size["events"]).drop_nulls().round().to_list()
    return {where: [count for count in counts if count not in (400, 100_000)] for where, counts in stated.items()}


def test_every_count_is_rounded_and_none_is_small(runs):
    exact, guarded = (counts_stated(*run) for run in runs)

    def with_exact_counts(stated):
        return {where for where, counts in stated.items() if any(count % 5 or 0 < count < 10 for count in counts)}

    assert len(with_exact_counts(exact)) >= len(exact) - 1
    assert with_exact_counts(guarded) == set()


def test_the_model_itself_is_unchanged(runs):
    exact, guarded = ({**result.model, "population": "", "notes": ""} for result, _ in runs)
    assert exact == guarded


def test_a_level_with_few_cases_has_no_hazard_ratio_or_equation(runs):
    (exact, _), (guarded, folder) = runs
    assert "<pre>" not in (folder / "report.html").read_text(encoding="utf-8")
    wide = exact.tables["coefficients"]["se"] > 10**-0.5
    assert wide.any() == ("miner" in exact.model.get("coefficients", ()))
    assert guarded.tables["coefficients"].filter(wide).drop("term").count().sum_horizontal().item() == 0


def test_too_few_held_out_cases_leave_the_model_unjudged(people):
    options = {"recipe": "cox", "predictors": "age", "models": [], "holdout": 0.15}
    result = lungrisk.develop(people, min_cell=30, **options)
    assert result.results is None
    assert "is withheld: it has fewer cases" in str(result)
    with pytest.raises(lungrisk.InputError, match="fewer people or cases than the 500 of --min-cell"):
        lungrisk.develop(people, min_cell=500, **options)


def test_a_report_never_quotes_the_values_of_a_column_that_is_wrong_among_those_held_out(people, tmp_path):
    """With or without --min-cell. One site gave its BMI in another unit, which few enough of the file have."""
    rows = people.with_columns(site=place % 100 < 4, bmi=pl.when(place % 100 < 4).then(271.828).otherwise("bmi"))
    options = {"recipe": "cox", "predictors": "age,bmi", "models": [], "holdout_where": "site"}
    result = lungrisk.develop(rows, output=tmp_path, **options)
    assert "A column cannot be used as it is" in str(result)
    assert not any("271.8" in (tmp_path / name).read_text(encoding="utf-8") for name in ("report.html", "run.json"))
