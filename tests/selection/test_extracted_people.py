"""What `extract` writes goes straight into the other verbs.

golden/records.csv is model-labelled: worked out from the rules of extraction, with the decision that each must get.
"""

from datetime import date

import numpy as np
import polars as pl
import pytest
from references import GOLDEN

import lungrisk

INDEX_DATE = "2026-04-01"
SMOKER = {"age": 62, "sex": "male", "smoking_status": "current", "cigarettes_per_day": 20, "smoking_years": 40}
EXTRACTED = SMOKER | {"baseline_date": INDEX_DATE, "deceased": 0, "prior_lung_cancer": 0, "exclusion": None}
EXTRACTED |= {"review_on": None, "chest_ct_date": None, "not_recorded": None, "records_note": None}


def frame_of(*changes, base=EXTRACTED):
    return pl.DataFrame([base | change for change in changes], infer_schema_length=None)


def decided(*changes, base=EXTRACTED, **options):
    selected = lungrisk.select(frame_of(*changes, base=base), criteria="uspstf2021", **options)
    return selected.select("decision", "reason").rows()


def test_the_golden_records_get_their_decisions_with_no_option_and_no_warning(caplog):
    golden = pl.read_csv(GOLDEN / "records.csv", infer_schema=False)
    people = golden.drop("uspstf2021", "tests").with_columns(
        baseline_date=pl.lit(INDEX_DATE), records_note=pl.lit("a note")
    )
    with caplog.at_level("WARNING", "lungrisk"):
        selected = lungrisk.select(people, criteria="uspstf2021")
    assert selected["decision"].to_list() == golden["uspstf2021"].to_list()
    assert selected["records_note"].equals(people["records_note"])
    # Everyone is 63, and no `no` still smokes. So only the recent CT lapses.
    assert selected.drop_nulls("review_on").select("id", "review_on").rows() == [("27", date(2026, 11, 3))]
    assert not caplog.records
    assert lungrisk.select(people, criteria="uspstf2021", as_of=INDEX_DATE).equals(selected)


@pytest.mark.parametrize(
    ("exclusion", "reason"),
    [
        ("deceased", "has died"),
        ("lung_cancer", "has had lung cancer"),
        ("left", "has left the practice"),
        ("Palliative ", "is having palliative care"),
        ("recent_ct", "has had a recent chest CT"),
        ("Opted out", "has an exclusion on record: Opted out"),
        ("yes", "has an exclusion on record: yes"),
    ],
)
def test_each_exclusion_has_its_reason_at_every_door(exclusion, reason):
    person = SMOKER | {"exclusion": exclusion}
    assert decided({}, {"exclusion": None}, base=person) == [("excluded", reason), ("invite", "meets USPSTF 2021")]
    scored = lungrisk.score(pl.DataFrame([person]), models=[], criteria="uspstf2021")
    assert scored["uspstf2021"].item() == "yes"
    assert scored["uspstf2021_note"].item().startswith(reason.partition(":")[0])
    alone = lungrisk.risk(person, criteria="uspstf2021")
    assert (alone["uspstf2021_decision"], alone["uspstf2021_note"]) == ("excluded", scored["uspstf2021_note"].item())


@pytest.mark.parametrize("cell", [0, 0.0, False, "0", "No", "none", "None", "not excluded", "N/A", " ", "unknown"])
def test_another_files_way_of_saying_no_exclusion_excludes_nobody(cell):
    assert decided({"exclusion": cell}, base=SMOKER) == [("invite", "meets USPSTF 2021")]


def test_an_unexplained_code_is_asked_about_and_a_layout_can_set_the_column_aside(tmp_path):
    assert [decision for decision, _ in decided({"exclusion": 1}, {"exclusion": 2}, base=SMOKER)] == ["excluded", "ask"]
    (tmp_path / "my.toml").write_text('ignore = ["exclusion"]')
    assert decided({"exclusion": 1}, base=SMOKER, layout=tmp_path / "my.toml")[0][0] == "invite"


@pytest.mark.parametrize(
    ("exclusion", "review_on", "as_of", "decision"),
    [
        ("recent_ct", "2026-11-03", None, "excluded"),
        ("recent_ct", "2026-11-03", "2026-11-02", "excluded"),
        ("recent_ct", "2026-11-03", "2026-11-03", "invite"),
        ("on holiday", "2026-11-03", "2027-01-01", "invite"),
        ("recent_ct", None, "2027-01-01", "excluded"),
        ("recent_ct", "1900-01-01", "2027-01-01", "excluded"),
        ("deceased", "2026-11-03", "2027-01-01", "excluded"),
        ("lung_cancer", "2026-11-03", "2027-01-01", "ask"),
    ],
)
def test_an_exclusion_lapses_on_its_day_of_review(exclusion, review_on, as_of, decision):
    person = EXTRACTED | {"exclusion": exclusion, "review_on": review_on}
    assert decided(person, as_of=as_of)[0][0] == decision
    assert lungrisk.risk(person, criteria="uspstf2021", as_of=as_of)["uspstf2021_decision"] == decision


def test_a_day_of_review_is_read_in_the_order_of_the_files_dates():
    person = {"exclusion": "recent_ct", "review_on": "03/11/2026"}
    assert decided(person, as_of="2026-06-01", date_order="dmy")[0][0] == "excluded"
    assert decided(person, as_of="2026-06-01", date_order="mdy")[0][0] == "invite"


def test_a_lung_cancer_that_the_extraction_passed_over_is_for_a_clinician():
    had = {"prior_lung_cancer": 1}
    (decision, reason), too_young, left = decided(had, had | {"age": 45}, had | {"exclusion": "left"})
    assert decision == "ask"
    assert "a clinician should decide" in reason
    assert (too_young[0], left) == ("no", ("excluded", "has left the practice"))
    # Any other file's empty exclusion says nothing of it, and nor does an extract of a later diagnosis.
    assert decided(had | {"exclusion": None}, base=SMOKER) == [("excluded", "has had lung cancer")]
    assert decided(had | {"lung_cancer_date": "2026-05-01"}, as_of="2026-06-01")[0][0] == "excluded"


def test_only_a_decision_treats_an_unrecorded_zero_as_assumed():
    listed = {"not_recorded": "asbestos copd"}
    people = frame_of({"copd": 0} | listed, {"copd": 0, "not_recorded": "asbestos"}, {"copd": 1} | listed)
    for rule in ("ours: copd", "ours: emphysema OR copd"):
        selected = lungrisk.select(people, criteria=rule)
        assert selected.select("decision", "depends_on_assumption").rows() == [("no", 1), ("no", 0), ("invite", 0)]
    assert lungrisk.select(people, criteria="ours: emphysema")["depends_on_assumption"].to_list() == [1, 0, 0]
    assert lungrisk.select(people, criteria="ours: copd OR age > 50")["depends_on_assumption"].sum() == 0
    assert lungrisk.score(people, models=[], criteria="ours: copd").row(0) == ("no", None)


def test_the_summary_counts_the_decisions_that_rest_on_no_code(tmp_path):
    people = frame_of({"copd": 0, "not_recorded": "copd"}, {"copd": 0})
    summary = lungrisk.select(people, criteria="ours: copd", output=tmp_path / "out.csv")
    assert "not_recorded. Another value would change 1 of the decisions (1 no)" in str(summary)


def test_a_saved_table_keeps_its_exclusions():
    saved = lungrisk.read(frame_of({"exclusion": "palliative"}, {"copd": 0, "not_recorded": "copd"}))
    selected = lungrisk.select(saved, criteria="ours: copd")
    assert selected.select("decision", "depends_on_assumption").rows() == [("excluded", 0), ("no", 1)]


def followed_up(size):
    """Smokers known only by ranges, of whom every tenth gets lung cancer."""
    draw = np.random.default_rng(1)
    band = draw.integers(3, size=size)
    is_former = draw.random(size) < 0.5
    quit = np.where(is_former, draw.uniform(1, 10, size), 0)
    return pl.DataFrame(
        {
            "age": draw.integers(55, 75, size),
            "smoking_status": np.where(is_former, "former", "current"),
            "cigarettes_per_day_low": np.array([1, 10, 20])[band],
            "cigarettes_per_day_high": np.array([9, 19, 39])[band],
            "smoking_years_low": draw.uniform(5, 30, size),
            "quit_years_low": quit,
            "quit_years_high": quit * 1.5,
            "copd": (draw.random(size) < 0.2).astype(int),
            "lung_cancer_date": ["2028-01-01" if row % 10 == 0 else None for row in range(size)],
        }
    ).with_columns(
        sex=pl.lit("male"),
        asbestos=0,
        baseline_date=pl.lit(INDEX_DATE),
        censor_date=pl.lit("2033-01-01"),
        not_recorded=pl.when(pl.col("copd") == 0).then(pl.lit("asbestos copd")).otherwise(pl.lit("asbestos")),
        **{name: pl.lit(None, pl.String) for name in ("cigarettes_per_day", "smoking_years", "quit_years")},
        **{name: pl.lit(None, pl.String) for name in ("smoking_years_high", "death_date", "exclusion", "records_note")},
    )


GONE = {
    "died before": {"exclusion": "deceased", "death_date": "2020-01-01"},
    "died on the day": {"exclusion": "deceased", "death_date": INDEX_DATE},
    "died, nobody knows when": {"exclusion": "deceased", "censor_date": INDEX_DATE},
    "left before": {"exclusion": "left", "censor_date": "2020-01-01"},
    "record ended before": {"censor_date": "2020-01-01"},
    "left on the day": {"exclusion": "left", "censor_date": INDEX_DATE},
}


def with_the_gone(cohort):
    others = cohort.filter(pl.col("lung_cancer_date").is_null()).head(60)
    gone = [others.with_columns(**{name: pl.lit(cell) for name, cell in cells.items()}) for cells in GONE.values()]
    return pl.concat([cohort, *gone])


def test_a_study_draws_within_ranges_and_leaves_out_only_those_who_had_died_or_left():
    cohort = followed_up(400)
    # Another cohort's column may say what became of people later.
    cohort[1, "exclusion"] = "left"
    cohort[2, "exclusion"] = "palliative"
    study = lungrisk.validate(with_the_gone(cohort), models="bach", horizon=5, imputations=2, resamples=0)
    flow = dict(study.tables["flow"].select("step", "people").rows())
    assert flow["left out: had died or left by the start"] == 360
    assert flow["studied"] == 400
    assert flow["cases by the horizon"] == 40


def test_check_finds_no_fault_in_those_who_had_died_or_left():
    assert "Impossible" not in str(lungrisk.check(with_the_gone(followed_up(100))))
    assert "Impossible" in str(lungrisk.check(with_the_gone(followed_up(100)).drop("exclusion")))


@pytest.mark.parametrize("total", ["smoking_years", "pack_years"])
def test_a_total_below_its_own_range_is_scored_with_a_note_and_imputed_within_the_range(total):
    # The value and its ends: within rounding, outgrown, a minimum, an estimate within a band; then some donors.
    rows = [
        (39.5, 40, 40.2),
        (25, 40, 45),
        (30, 30, None),
        (33, 30, 45),
        *[(41 + row % 4, None, None) for row in range(30)],
    ]
    names = (total, f"{total}_low", f"{total}_high")
    people = frame_of(*({"smoking_years": None} | dict(zip(names, row, strict=True)) for row in rows), base=SMOKER)
    scored = lungrisk.score(people, models="bach", assume="asbestos=0")
    assert scored["bach_10y"][1] < scored["bach_10y"][2]
    assert scored["bach_10y_note"].str.contains("out of date").to_list()[:4] == [False, True, False, False]
    drawn = lungrisk.impute(people, imputations=2).filter(imputation=1)[total]
    assert (drawn[0], drawn[3]) == (39.5, 33)
    assert drawn[1:3].is_between(41, 44).all()


def test_a_study_imputes_a_total_that_is_out_of_date():
    def predicted(stated):
        cohort = followed_up(200).with_columns(smoking_years_low=30, smoking_years_high=30, smoking_years=stated)
        study = lungrisk.validate(cohort, models="bach", horizon=5, imputations=2, resamples=0)
        return study.results.filter(metric="eo")["estimate"][0]

    assert predicted(stated=12) == pytest.approx(predicted(stated=30))


def test_an_extract_carries_the_birthday_on_which_to_review():
    patients = pl.DataFrame({"id": ["1", "2", "3"], "birth_date": ["1976-09-14", "1977-03", "1978"]})
    events = pl.DataFrame({"id": ["1"], "date": ["2025-01-01"], "system": ["snomed"], "code": ["77176002"]})
    people = lungrisk.extract(patients, events=events, as_of=INDEX_DATE)
    days = lungrisk.select(people, criteria="uspstf2021")["review_on"]
    assert days.to_list() == [date(2026, 9, 14), date(2027, 3, 1), date(2028, 1, 1)]


def test_an_exclusion_that_has_lapsed_does_not_return_with_the_output():
    people = pl.DataFrame({"id": [1, 2], "exclusion": "recent_ct", "review_on": ["2026-03-01", "2026-09-01"]})
    people = people.with_columns(age=60, smoking_status=pl.lit("current"), pack_years=40)
    first = lungrisk.select(people, criteria="uspstf2021", as_of="2026-04-01", keep="all").select(people.columns)
    for day, decisions in (("2026-04-01", ["invite", "excluded"]), ("2026-09-01", ["invite", "invite"])):
        assert lungrisk.select(first, criteria="uspstf2021", as_of=day)["decision"].to_list() == decisions


@pytest.mark.parametrize("column", ["rank", "review_on"])
def test_a_kept_column_is_not_written_over(column):
    people = pl.DataFrame({"id": [1], "age": 60, "smoking_status": "current", "pack_years": 40, column: "mine"})
    with pytest.raises(lungrisk.UsageError, match=f"two columns named {column}"):
        lungrisk.select(people, criteria="uspstf2021", models="pittsburgh", capacity=1, as_of=INDEX_DATE, keep="all")
