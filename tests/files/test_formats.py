"""Each format gives what the same people give as CSV. The files in saved_by_r come from its script."""

import gzip
import subprocess
import sys
from pathlib import Path

import openpyxl
import polars as pl
import pyreadstat
import pytest
from examples import A_PLCOM2012, people

import lungrisk
from lungrisk import InputError, LungriskError, UsageError
from lungrisk.files import reading

SAVED = Path(__file__).parent / "saved_by_r"
CSV = SAVED / "people.csv"
PEOPLE = pl.read_csv(CSV, schema_overrides={"id": pl.String, "birth_date": pl.Date})


def scored(data, **options):
    return lungrisk.score(data, models="plcom2012,bach,llpv2", assume="reference", as_of="2026-03-01", **options)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_the_csv_that_the_others_are_held_against():
    assert scored(CSV)["id"].to_list() == ["007", "Zoë", "9007199254740993"]
    assert scored(CSV)["plcom2012_6y"][0] == pytest.approx(A_PLCOM2012, abs=5e-9)


@pytest.mark.parametrize(
    "name", ["people.rds", "labelled.rds", "people.xpt", "people.sas7bdat", "people.dta", "people.sav"]
)
def test_files_of_statistics_packages(name, tmp_path):
    assert scored(SAVED / name).equals(scored(CSV))
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress((SAVED / name).read_bytes()))
    assert scored(tmp_path / f"{name}.gz").equals(scored(CSV))


def test_one_of_several_r_frames_is_named_and_midnight_keeps_its_day():
    with pytest.raises(InputError, match="--sheet: in_r or sites"):
        scored(SAVED / "two_frames.rda")
    assert scored(SAVED / "two_frames.rda", sheet="in_r").equals(scored(CSV))


def test_a_missing_extra_gives_its_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(UsageError, match=r'pip install ".\[r\]"'):
        scored(SAVED / "people.rds")


def test_a_workbook_with_a_title_a_codebook_and_blank_rows(tmp_path):
    first, *rest = PEOPLE.rows()
    rows = [["Cohort, 2026"], [], [None, *PEOPLE.columns], [None, *first], [], *([None, *row] for row in rest)]
    path = workbook(tmp_path / "a.xlsx", Codebook=[["name", "meaning"], ["sex", "at birth"]], People=rows)
    assert scored(path).equals(scored(CSV))


def test_of_two_sheets_of_people_one_must_be_named(tmp_path):
    rows = [PEOPLE.columns, *PEOPLE.rows()]
    path = workbook(tmp_path / "a.xlsx", North=rows[:2], South=rows)
    with pytest.raises(InputError, match="sheet North or South"):
        scored(path)
    assert scored(path, sheet="south").equals(scored(CSV))


def test_a_word_far_down_a_number_column_empties_only_its_row(tmp_path):
    rows = people(*[{"id": 12345678901}] * 1500, {"id": 2, "bmi": "see notes"})
    cells = [[int(value) if str(value).isdecimal() else value for value in row] for row in rows.rows()]
    rows.write_csv(tmp_path / "a.csv")
    for path in (workbook(tmp_path / "a.xlsx", People=[rows.columns, *cells]), tmp_path / "a.csv"):
        result = lungrisk.score(path, models="plcom2012")
        assert result.row(0)[:2] == ("12345678901", pytest.approx(A_PLCOM2012, abs=5e-9))
        assert result["plcom2012_6y"].is_null().arg_true().to_list() == [1500]
        assert result["plcom2012_6y_note"][-1].startswith("bmi is not")


def test_parquet_whole_or_in_parts(tmp_path):
    PEOPLE.write_parquet(tmp_path / "whole.parquet")
    for row, part in enumerate(("copd=0/part-2", "copd=1/part-1", "copd=0/part-10")):
        PEOPLE[row].drop("copd").write_parquet(tmp_path / f"parts/{part}.parquet", mkdir=True)
    (tmp_path / "parts/_SUCCESS").touch()
    assert scored(tmp_path / "whole.parquet").equals(scored(CSV))
    assert scored(tmp_path / "parts").equals(scored(CSV)[[0, 2, 1]])
    assert scored(tmp_path / "parts/*/part-*.parquet").equals(scored(CSV)[[0, 2, 1]])


def test_fixed_width_with_fields_that_touch(tmp_path):
    (tmp_path / "people.txt").write_bytes(b"00762M2040\r\n\r\n00862M .40\r\n")
    (tmp_path / "my.toml").write_text("""
        [[fixed_width]]
        files = "*.txt"
        columns = { id = [1, 3], age = [4, 5], sex = [6, 6], cigarettes_per_day = [7, 8], smoking_years = [9, 10] }
    """)
    assert lungrisk.read(tmp_path / "people.txt", layout=tmp_path / "my.toml").select(
        "id", "age", "sex", "cigarettes_per_day", "smoking_years"
    ).rows() == [("007", 62, "male", 20, 40), ("008", 62, "male", None, 40)]
    (tmp_path / "people.txt").write_bytes(b"00762M2040\r\n00862M204")
    with pytest.raises(InputError, match="cut short"):
        lungrisk.read(tmp_path / "people.txt", layout=tmp_path / "my.toml")


@pytest.mark.parametrize("content", [CSV.read_bytes(), CSV.read_bytes().replace(b",", b"\t")], ids=["csv", "tsv"])
def test_standard_input(content):
    command = "-m lungrisk score - -m plcom2012,bach,llpv2 --assume reference --as-of 2026-03-01"
    done = subprocess.run([sys.executable, *command.split()], input=content, capture_output=True, check=True)
    assert done.stdout.decode() == scored(CSV).write_csv()


def stata(folder, column, codes, labels):
    rows = people(*({column: code} for code in codes))
    pyreadstat.write_dta(rows, folder / "a.dta", variable_value_labels={column: labels})
    return folder / "a.dta"


def test_a_label_says_whether_its_code_is_an_amount(tmp_path):
    path = stata(tmp_path, "cigarettes_per_day", [20, 95, 96, 99], {95: "95 or more", 96: "Varies", 99: "Unknown"})
    read = lungrisk.read(path)
    assert read["cigarettes_per_day"].to_list() == [20, 95, None, None]
    assert read["check_note"].is_not_null().to_list() == [False, False, True, False]


def test_labelled_amounts_and_top_codes_are_scaled_like_the_others(tmp_path):
    (tmp_path / "my.toml").write_text('[columns]\ncigarettes_per_day = { from = "packs", scale = 20 }')
    path = stata(tmp_path, "packs", [1, 2, 4], {2: "2: 1.5", 4: "4 or more"})
    read = lungrisk.read(path, layout=tmp_path / "my.toml")
    assert read["cigarettes_per_day"].to_list() == [20, 30, 80]
    assert read["cigarettes_per_day_capped"].fill_null(0).to_list() == [0, 0, 1]


def test_a_layout_that_contradicts_the_labels_is_refused(tmp_path):
    (tmp_path / "my.toml").write_text('[columns]\nsex = { codes = { 1 = "male", 2 = "female" } }')
    with pytest.raises(InputError, match='code 1 of sex as sex = male, but the file labels it "Female"'):
        lungrisk.read(stata(tmp_path, "sex", [1, 2], {1: "Female", 2: "Male"}), layout=tmp_path / "my.toml")


def test_labels_that_are_numbers_are_the_codes(tmp_path):
    (tmp_path / "my.toml").write_text('[columns]\nsex = { codes = { 0 = "male", 1 = "female" } }')
    read = lungrisk.read(stata(tmp_path, "sex", [1, 2], {1: "0", 2: "1"}), layout=tmp_path / "my.toml")
    assert read["sex"].to_list() == ["male", "female"]


def saved_as(folder, ending):
    if ending == "xlsx":
        return workbook(folder / "whole.xlsx", People=[PEOPLE.columns, *PEOPLE.rows()]).read_bytes()
    if ending == "parquet":
        PEOPLE.write_parquet(folder / "whole.parquet")
        return (folder / "whole.parquet").read_bytes()
    return gzip.compress(CSV.read_bytes()) if ending == "csv.gz" else (SAVED / f"people.{ending}").read_bytes()


@pytest.mark.parametrize("ending", ["xlsx", "parquet", "csv.gz", "rds", "xpt", "sas7bdat", "dta", "sav"])
def test_a_file_cut_short_never_loses_people_in_silence(tmp_path, ending):
    whole, path, refused = saved_as(tmp_path, ending), tmp_path / f"cut.{ending}", 0
    for length in range(1, len(whole), len(whole) // 25):
        path.write_bytes(whole[:length])
        try:
            assert scored(path).equals(scored(CSV)), length
        except LungriskError:
            refused += 1
    assert refused >= 20


@pytest.mark.parametrize("ending", ["xlsx", "parquet", "rds", "xpt", "sas7bdat", "dta", "sav", "zip"])
def test_a_file_of_another_kind_is_refused_by_name(tmp_path, ending):
    (tmp_path / f"a.{ending}").write_bytes(CSV.read_bytes())
    with pytest.raises(InputError, match=f"a.{ending}"):
        scored(tmp_path / f"a.{ending}")


def test_limits_on_what_is_read(tmp_path, monkeypatch):
    (tmp_path / "wide.csv").write_text("age,sex," + ",".join(f"c{value}" for value in range(50_000)) + "\n")
    with pytest.raises(InputError, match="50,002 columns, and the limit is 50,000"):
        scored(tmp_path / "wide.csv")
    people({}, {"id": "x" * 131_073}).write_csv(tmp_path / "long.csv")
    with pytest.raises(InputError, match="more than 131,072 characters"):
        scored(tmp_path / "long.csv")

    book = openpyxl.Workbook()
    for place in range(1, 3001):
        book.active.cell(place, place, "age")
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="runs to cell DKJ3000"):
        scored(tmp_path / "far.xlsx")

    monkeypatch.setattr(reading, "MOST_BYTES_READ_WHOLE", 1000)
    (tmp_path / "a.dta.gz").write_bytes(gzip.compress(bytes(5 * 2**20)))
    for path in (SAVED / "people.dta", tmp_path / "a.dta.gz"):
        with pytest.raises(InputError, match="the limit for a format that is not streamed"):
            scored(path)


def test_what_r_says_of_a_column_is_heeded():
    read = lungrisk.read(SAVED / "attributes.rds", keep="scaled")
    assert read.select("cigarettes_per_day", "followup_days", "scaled").rows() == [
        (20, 7, -1),
        (None, 14, 0),
        (None, None, 1),
    ]


def test_a_labelled_id_is_its_label(tmp_path):
    assert lungrisk.read(stata(tmp_path, "id", [2, 1], {1: "A3", 2: "B7"}))["id"].to_list() == ["B7", "A3"]


def test_a_spreadsheets_error_is_not_an_empty_date(tmp_path):
    dates = [None, "#VALUE!", "=Z1+1"]
    rows = [["age", "baseline_date", "lung_cancer_date"], *([60, "2000-01-01", cell] for cell in dates)]
    read = lungrisk.read(workbook(tmp_path / "a.xlsx", People=rows), censor_date="2010-01-01")
    assert read["lung_cancer"].to_list() == [0, None, None]


def test_parts_may_differ_in_types_and_columns(tmp_path):
    pl.DataFrame({"age": [61], "bmi": [None]}).write_parquet(tmp_path / "id=007/a.parquet", mkdir=True)
    pl.DataFrame({"copd": [1], "age": [62.5], "bmi": [27]}).write_parquet(tmp_path / "id=008/a.parquet", mkdir=True)
    read = lungrisk.read(tmp_path).select("id", "age", "bmi", "copd")
    assert read.rows() == [("007", 61, None, None), ("008", 62.5, 27, 1)]
