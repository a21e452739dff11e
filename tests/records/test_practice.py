"""`simulate --records`, read with Polars alone. test_practice_truth.py holds it against `extract`."""

import csv
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import lungrisk
from lungrisk.records.codes import load_code_lists
from lungrisk.records.events import Coding
from lungrisk.simulation.practice import forms
from lungrisk.simulation.practice.coding import practice_codes

# More than one block.
PEOPLE = 20_000
INDEX_DATE = date(2026, 4, 1)
SMALL = ("simulate", "--records", "-n", 60, "-o", "practice")


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("practice")
    lungrisk.simulate(
        n=PEOPLE, records=True, events_per_person=20, hazard_scale=20, true_risk=1, parquet=True, output=folder
    )
    return lambda name: pl.read_parquet(folder / f"{name}.parquet")


@pytest.fixture(scope="module")
def events(table):
    return table("events").join(practice_codes().select("system", "code", "kind"), on=("system", "code"))


def contents(folder):
    return {
        file.relative_to(folder).as_posix(): file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()
    }


def test_each_code_means_to_the_code_lists_what_the_practice_uses_it_for():
    code_lists = load_code_lists()
    for kind, system, code in practice_codes()["kind", "system", "code"].rows():
        rows = [row for row in code_lists.rows_for(Coding(system, code)) if row.value != "exclude"]
        meanings = {meaning for row in rows for meaning in (row.variable, row.value)}
        word, _, detail = kind.partition(" ")
        if kind in ("unrelated", "look-alike"):
            assert meanings <= {"smoking_status", "unknown"}, code
        elif word in ("current", "former") and detail:
            assert [(row.value, row.low) for row in rows] == [(word, int(detail.rstrip("+").split("-")[0]))], code
        else:
            other_name = {"dependence": "maybe_current", "cessation advice": "hint", "lung_cancer": "prior_lung_cancer"}
            assert other_name.get(kind, detail or word) in meanings, code


def test_there_are_as_many_events_as_asked_and_about_ten_a_person_matter(events):
    assert events.height == 20 * PEOPLE
    assert 8 < events.filter(pl.col("kind") != "unrelated").height / PEOPLE < 12


def test_the_events_are_shuffled_across_the_whole_file(table):
    ids = table("events").filter(pl.col("id") <= PEOPLE).with_row_index()
    assert abs(ids.select(pl.corr("index", "id")).item()) < 0.01


def test_the_records_have_the_gaps_of_real_ones(table, events):
    patients = table("patients")
    assert set(events["system"]) == {"snomed", "read2", "loinc", "icd10"}
    assert set(events["date"].str.len_chars()) == {10, 7, 4, None}
    assert set(patients["birth_date"].str.len_chars()) == {10, 4}
    assert set(events.filter(kind="weight")["unit"]) == {"kg", "[lb_av]", None}
    assert set(events["kind"]) == set(practice_codes()["kind"]) - {"quit_years"}
    assert events.join(patients, on="id", how="anti").height > 50
    assert patients.join(events, on="id", how="anti").height > 200
    assert set(table("truth")["exclusion"]) == {None, "deceased", "lung_cancer", "left", "palliative", "recent_ct"}


def test_nothing_is_recorded_after_someone_dies_or_leaves(table, events):
    last_days = table("patients").select("id", last=pl.coalesce("death_date", "end_date").cast(pl.String))
    assert events.join(last_days, on="id").filter(pl.col("date") > pl.col("last")).is_empty()


def test_the_true_values_fit_together(table):
    smokers = table("truth").filter(pl.col("smoking_status") != "never")
    assert (
        smokers.select(
            (pl.col("cigarettes_per_day") * pl.col("smoking_years") / 20 - pl.col("pack_years")).abs().max()
        ).item()
        < 1e-9
    )
    assert ((smokers["quit_years"] == 0) == (smokers["smoking_status"] == "current")).all()
    assert (smokers["smoking_start_age"] + smokers["smoking_years"] + smokers["quit_years"] < smokers["age"] + 1).all()


def test_later_lung_cancers_follow_the_true_risk_and_are_coded_on_the_day(table, events):
    people = table("truth").join(table("patients").select("id", "end_date"), on="id")
    year_on = date(2027, 4, 1)
    followed = people.filter(
        ~pl.col("exclusion").is_in(["deceased", "lung_cancer", "left"]).fill_null(False),
        pl.col("end_date").is_null() | (pl.col("end_date") > year_on),
    )
    expected = followed["true_risk"].sum()
    assert expected > 100
    assert abs((followed["lung_cancer_date"] <= year_on).sum() - expected) < 3 * expected**0.5

    coded = events.filter(kind="lung_cancer").select("id", lung_cancer_date=pl.col("date").str.to_date())
    later = coded.filter(pl.col("lung_cancer_date") > INDEX_DATE)
    assert_frame_equal(later, people.select("id", "lung_cancer_date").drop_nulls(), check_row_order=False)


def test_the_omop_tables_hold_every_event_once(table):
    row_ids = [table(f"omop/{name}")[f"{name}_id"] for name, _ in forms.OMOP_EVENT_TABLES.values()]
    assert sum(ids.n_unique() for ids in row_ids) == sum(map(len, row_ids)) == 20 * PEOPLE


def test_the_seed_decides_the_files_and_the_clock_does_not(run):
    for folder, options in {"first": (), "again": ("--as-of", "2026-04-01"), "other": ("--seed", 2)}.items():
        assert run(*SMALL[:-1], folder, *options).exit_code == 0
    assert contents("first") == contents("again")
    assert contents("first")["events.csv"] != contents("other")["events.csv"]
    with Path("first/patients.csv").open() as file:
        assert {patient["synthetic"] for patient in csv.DictReader(file)} == {"1"}


@pytest.mark.parametrize(("preset", "seed"), [("qresearch", 1), ("nlst", 2), ("hunt", 3)])
def test_a_practice_of_one(run, preset, seed):
    assert run("simulate", "--records", "--preset", preset, "-n", 1, "--seed", seed, "-o", "one").exit_code == 0
    assert pl.read_csv("one/truth.csv").height == 1


def test_a_new_practice_replaces_an_earlier_one_and_nothing_else(run):
    run(*SMALL)
    Path("practice/people.csv").write_text("mine")
    assert run(*SMALL, "--parquet").exit_code == 0
    assert [name for name in contents("practice") if not name.endswith((".parquet", ".json"))] == ["people.csv"]


@pytest.mark.parametrize("is_an_earlier_practice", [False, True])
@pytest.mark.parametrize("name", ["patients.csv", "omop/person.csv"])
def test_a_file_of_the_users_is_never_replaced(run, name, is_an_earlier_practice):
    if is_an_earlier_practice:
        run(*SMALL)
    Path("practice/omop").mkdir(parents=True, exist_ok=True)
    Path("practice", name).write_text("mine")
    before = contents(".")
    done = run(*SMALL)
    assert done.exit_code == 2
    assert name in done.output
    assert contents(".") == before


def test_a_failure_part_of_the_way_leaves_nothing(run, monkeypatch):
    def full_disk():
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(forms, "omop_death", lambda patients: full_disk())
    done = run(*SMALL)
    assert done.exit_code == 2
    assert "No space left" in done.output
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--records -o practice.csv", "give it a folder"),
        ("--records -o practice --missing none", "--missing does not go with --records"),
        ("--records -o practice --events-per-person 5", "from 20 to 200, not 5"),
        ("--records -o practice --as-of 1026-04-01", "--as-of"),
        ("--records -o practice --as-of soon", "--as-of"),
        ("--preset plco -o people.csv --as-of 2026-04-01", "are for --records"),
        ("-o people.csv", "Give --preset"),
    ],
)
def test_options_that_cannot_be_met_are_refused(run, options, message):
    done = run("simulate", "-n", 10, *options.split())
    assert done.exit_code == 2
    assert message in done.output
    assert not list(Path().iterdir())
