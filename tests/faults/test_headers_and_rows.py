"""Headers over two rows, units, totals, notes and encodings, in text and in workbooks."""

import csv
import gzip
import io

import openpyxl
import pytest

import lungrisk
from lungrisk import InputError
from lungrisk.files.formats.options import ReadOptions
from lungrisk.files.reading import open_table
from lungrisk.files.table import PLAIN
from lungrisk.people.vocabulary import VARIABLES

HEADER = "id,age,sex,smoking_status,cigarettes_per_day,weight"
PEOPLE = "a,62,F,current,20,70\nb,66,M,former,10,81\nc,55,M,current,30,95"


@pytest.fixture(params=["csv", "xlsx"])
def read(request, tmp_path):
    """The table and its rows, from these lines saved in either format."""

    def read(*lines):
        path, text = tmp_path / f"a.{request.param}", "\n".join(lines)
        if request.param == "csv":
            path.write_text(text, encoding="utf-8")
        else:
            book = openpyxl.Workbook()
            for row in csv.reader(io.StringIO(text)):
                book.active.append([int(cell) if cell.isdecimal() else cell or None for cell in row])
            book.save(path)
        with open_table(path, ReadOptions(known={"id", *VARIABLES})) as table:
            return table, table.frame.collect()

    return read


def test_merged_titles_lose_neither_the_ids_nor_the_exclusions(faults, run):
    done = run("select", faults / "merged_header.xlsx", "-c", "uspstf2021")
    decisions = [row[:2] for row in csv.reader(io.StringIO(done.stdout))][1:]
    assert decisions == [["A", "invite"], ["B", "excluded"], ["C", "excluded"]]
    assert "Read rows 1 and 2 of" in done.stderr


TWO_ROWS = {
    "most names below": ("id,Person,,Deceased", ",age,sex,", ["id", "age", "sex", "Deceased"]),
    "most names above": ("id,age,Smoking,", ",,Status,Years", ["id", "age", "Smoking Status", "Smoking Years"]),
    "titles repeated": ("id,Smoking,Smoking,age", ",Status,Years,", ["id", "Smoking Status", "Smoking Years", "age"]),
    "an event": (",,Lung cancer,", "id,age,Date,Stage", ["id", "age", "Lung cancer Date", "Lung cancer Stage"]),
    "a family's": (",,,Family history", "id,age,sex,Lung cancer", ["id", "age", "sex", "Family Lung cancer"]),
    "a spouse's": (",,,Spouse", "id,age,bmi,sex", ["id", "age", "bmi", "Spouse sex"]),
    "a past": (",,History,", "id,age,COPD,Lung cancer", ["id", "age", "COPD", "Prior Lung cancer"]),
    "another age": (",,,Diagnosis", "id,bmi,sex,Age", ["id", "bmi", "sex", "Diagnosis Age"]),
    "the same name twice": (",,Home,Work", "id,age,Phone,Phone", ["id", "age", "Home Phone", "Work Phone"]),
    "no known name below": ("id,age,Contact,", ",,Phone,Email", ["id", "age", "Phone", "Email"]),
    "wrapped": ("id,age,Smoking,Quit", ",,status,years", ["id", "age", "Smoking status", "Quit years"]),
    "long": (",,Smoking history,", "id,age,Status,Per day", ["id", "age", "Smoking Status", "Cigarettes Per day"]),
    "yes or no": ("id,age,Death,", ",,Y/N,Date", ["id", "age", "Death", "Death Date"]),
    "a title like an event": ("Lung cancer,,,", "id,age,sex,Date", ["id", "age", "sex", "Date"]),
    "a title in two cells": ("Lung cancer screening,,,North", "id,age,sex,copd", ["id", "age", "sex", "copd"]),
    "the table's title": ("Family history,,,", "id,age,sex,copd", ["id", "age", "sex", "copd"]),
}


@pytest.mark.parametrize(("upper", "lower", "names"), TWO_ROWS.values(), ids=TWO_ROWS)
def test_names_from_two_rows(read, upper, lower, names):
    table, rows = read(upper, lower, "a,62,1,1")
    assert (table.columns, rows.rows()) == (names, [("a", "62", "1", "1")])


def test_a_title_that_may_make_a_column_a_relatives_is_not_guessed(read):
    with pytest.raises(InputError, match='"Family history" may or may not cover the column "deceased"'):
        read(",,Family history,", "id,age,Lung cancer,deceased", "a,62,1,1")


@pytest.mark.parametrize(
    ("row", "unit"),
    [
        (",years,,,per day,lb", "lb"),
        ("text,,,,,lb", "lb"),
        (",-,,,-,-", ""),
        ("-,(years),M/F,never/former/current,(n),(kg)", "kg"),
        ("text,yrs,code,code,cigs/day,pounds", "pounds"),
        ("Number,Age at visit,Sex at birth,Do you smoke?,How many?,Weight in pounds", "pounds"),
    ],
)
def test_a_row_of_units_is_no_person_and_keeps_its_units(read, row, unit):
    table, rows = read(HEADER, row, PEOPLE)
    assert rows.equals(read(HEADER, PEOPLE)[1])
    assert table.styles.get("weight", PLAIN).unit == unit
    assert table.remarks[0].startswith("Read row 2 of")


def test_a_row_of_units_gives_the_order_of_day_and_month(tmp_path):
    for form, month in (("dd/mm/yyyy", 3), ("MM/DD/YYYY", 1)):
        (tmp_path / "a.csv").write_text(f"id,birth_date\n,{form}\na,01/03/1976\n")
        assert lungrisk.read(tmp_path / "a.csv", as_of="2026-01-01")["birth_date"][0].month == month


@pytest.mark.parametrize(
    "below",
    [
        "Total,183,,,60,246",
        "TOTAL,,,,,",
        "Total (n = 3),,,,60,",
        ",183,,,60,246",
        "Total,999,,,,",
        "\nMean,61,,,20,82\nMax,66,,,30,95\nCount,3,3,3,3,3",
        "Total,3",
        "\nSource: the clinic, 2026\n* Ages are as at the first visit",
        "Total,183,,,60,246\nAll data are provisional,,,,,",
        "(3 rows affected)",
    ],
)
def test_totals_and_notes_are_skipped_and_said(read, below):
    table, rows = read(HEADER, PEOPLE, below)
    assert rows["id"].to_list() == ["a", "b", "c"]
    assert table.remarks[0].startswith("Skipped")


def test_subtotals_between_people(read):
    _, rows = read(HEADER, PEOPLE, "North Total,183,,,60,", "d,50,F,never,,60\ne,51,F,never,,61", "South Total,101,,,,")
    assert rows["id"].to_list() == [*"abcde"]


@pytest.mark.parametrize(
    "person",
    [
        *("Total,61,F,current,20,82", "Sum,70,,,20,80", "Max,66,,,30,95", "Mean,58,,,,", ",60,,,20,80"),
        *("d,,,,,", "#12,,,,,", "Max,,,,,", "d,,M,,,", "d,unknown,F,never,none,not weighed", "cm,62,,,,", "d,,,,1/2,"),
    ],
)
def test_someone_who_only_resembles_such_a_row_is_kept(read, person):
    for lines in ((person, PEOPLE), (PEOPLE, person)):
        table, rows = read(HEADER, *lines)
        assert (rows.height, table.remarks) == (4, ())


def test_a_row_cut_short_is_no_note(tmp_path):
    for end in ("d", "d,6", "Note: see below\nd,62,F,never,,60"):
        (tmp_path / "a.csv").write_text(f"{HEADER}\n{PEOPLE}\n{end}")
        with pytest.raises(InputError, match=r"Line 5 .* but the header has 6"):
            lungrisk.read(tmp_path / "a.csv")


@pytest.mark.parametrize(
    ("encoding", "said", "separator"),
    [("cp1252", "cp1252", ","), ("cp1252", "cp1252", ";"), ("utf-16", "UTF-16", "\t")],
)
def test_excels_text_files_open_with_no_option(tmp_path, run, encoding, said, separator):
    (tmp_path / "a.txt").write_bytes("id,age\r\nRøe,62\r\nO’Néil€²,63\r\n".replace(",", separator).encode(encoding))
    done = run("score", "a.txt", "-c", "uspstf2021")
    assert [row.split(",")[0] for row in done.stdout.splitlines()] == ["id", "Røe", "O’Néil€²"]
    assert f"Read a.txt as {said}" in done.stderr


def test_the_only_accent_may_be_on_the_last_line(tmp_path):
    text = "id,age,remark\n" + f"a,62,{'x' * 1000}\n" * 5000 + "Røe,63,\n"
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(text.encode("cp1252")))
    with open_table(tmp_path / "a.csv.gz", ReadOptions(known=VARIABLES)) as table:
        assert table.frame.collect()["id"][-1] == "Røe"


def test_damaged_utf8_is_not_read_as_another_encoding(tmp_path):
    (tmp_path / "a.csv").write_bytes("id,age\nZoë,62\n".encode() + b"R\xf8e,63\n")
    with pytest.raises(InputError, match="--encoding"):
        lungrisk.read(tmp_path / "a.csv")


def test_what_was_decided_about_a_joined_file_is_said(tmp_path, run):
    (tmp_path / "a.csv").write_text("id,age\nRøe,62\n", encoding="utf-8")
    (tmp_path / "b.csv").write_text("id,pack_years\nRøe,40\n", encoding="cp1252")
    assert "Read b.csv as cp1252" in run("score", "a.csv", "--join", "b.csv", "-c", "uspstf2021").stderr
