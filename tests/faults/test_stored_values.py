"""Errors, special gaps, dates and zeros, as workbooks and statistics packages store them."""

import re
import time
from datetime import UTC, date, datetime
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import lungrisk
from lungrisk import InputError
from lungrisk.files.formats.options import ReadOptions
from lungrisk.files.formats.workbooks import xlsx
from lungrisk.files.labels import top_code
from lungrisk.files.reading import open_table
from lungrisk.people.vocabulary import VARIABLES

BORN = date(1962, 3, 1)
JULY, JANUARY = date(1976, 7, 1), date(1976, 1, 1)


def cells(path):
    with open_table(path, ReadOptions(known={"id", *VARIABLES})) as table:
        return table.frame.collect()


def birth_dates(data, **options):
    read = lungrisk.read(data, as_of="2026-06-30", **options)
    return read["birth_date"].dt.date.to_list() if isinstance(read, pd.DataFrame) else read["birth_date"].to_list()


@pytest.mark.parametrize("ending", ["xlsx", "xlsb", "xls", "ods"])
@pytest.mark.parametrize("name", ["cells", "cells_1904"])
def test_the_cells_of_every_kind_of_workbook(faults, name, ending):
    """inputs/cells.py shows what they hold."""
    path = faults / f"{name}.{ending}"
    assert cells(path)["lung_cancer_date"].to_list() == [None, "#N/A", "#DIV/0!", "2012-01-01 00:00:00"]
    read = lungrisk.read(path, censor_date="2018-01-01")
    assert read.select("id", "birth_date", "family_lung_cancer", "bmi", "race").rows() == [
        ("000001", BORN, 1, 27.123456789012, "black"),
        ("000002", BORN, 0, 22.5, "black"),
        ("000030", None, 1, 30, None),
        ("000400", None, 0, 31, None),
    ]
    assert read["lung_cancer"].to_list() == [0, None, None, 1]
    assert "copd" not in read


@pytest.mark.parametrize("name", ["err.xls", "err.xlsx"])
def test_an_error_is_not_a_non_case(faults, name):
    assert lungrisk.read(faults / name, censor_date="2018-01-01")["lung_cancer"].to_list() == [None, 1]


def test_a_count_of_days_is_a_date_only_in_a_workbook_and_never_a_year(tmp_path):
    book = openpyxl.Workbook()
    for value in ("birth_date", 22706.5, 1957):
        book.active.append([value])
    book.save(tmp_path / "a.xlsx")
    counted, year = birth_dates(tmp_path / "a.xlsx")
    assert counted == BORN
    assert year is None or year.year == 1957
    (tmp_path / "a.csv").write_text("birth_date\n" + "22706\n" * 20)
    with pytest.raises(InputError, match="count of days"):
        birth_dates(tmp_path / "a.csv")


def rewritten(source, target, change):
    with ZipFile(source) as archive, ZipFile(target, "w") as copy:
        for member in archive.namelist():
            content = archive.read(member)
            copy.writestr(member, change(content.decode()) if "worksheets/sheet" in member else content)
    return target


def test_a_stray_cell_costs_no_memory(faults, tmp_path):
    # So far out, a grid would need 500 GB. Nor does the sheet own up to its size.
    def moved(xml):
        return re.sub("<dimension.*?>", "", xml).replace('"CQ1048576" t="s"><v>14', '"XFD1048576"><v>5')

    for path in (faults / "stray_cell.xlsx", rewritten(faults / "stray_cell.xlsx", tmp_path / "a.xlsx", moved)):
        assert lungrisk.read(path).select("id", "age", "smoking_years").rows() == [("1", 62, 40)]


@pytest.mark.parametrize("piece", [64, 2**21])
def test_cells_that_do_not_state_their_place(faults, tmp_path, monkeypatch, piece):
    monkeypatch.setattr(xlsx, "_BYTES_AT_ONCE", piece)
    path = rewritten(faults / "err.xlsx", tmp_path / "a.xlsx", lambda xml: re.sub(r' r="\w+"', "", xml))
    assert cells(path).rows()[0] == ("a", "62", "2010-01-01", "#VALUE!", "current", "40")


@pytest.mark.parametrize("ending", ["dta", "xpt", "sas7bdat", "rds"])
def test_a_special_missing_value_is_never_an_empty_date(faults, ending):
    """inputs/gaps_and_zones.R shows what they hold."""
    path = faults / f"special_gaps.{ending}"
    assert cells(path)["lung_cancer_date"].str.to_lowercase().to_list() == [None, "2012-01-01", ".a", ".n"]
    read = lungrisk.read(path, censor_date="2018-01-01")
    assert read.select("bmi", "lung_cancer").rows() == [(25, 0), (26, 1), (None, None), (None, None)]


def test_rs_gaps(faults):
    read = lungrisk.read(faults / "addna.rds")
    assert read.select("sex", "cigarettes_per_day").rows() == [("male", 20), (None, None), ("female", 20)]
    stored = cells(faults / "special_gaps.rds")
    assert stored["smoking_years"].to_list() == [None, 40, 30, 20]
    assert stored["death_date"].to_list() == [None, "inf", "9999-12-31", "2012-01-01"]
    for dtype in ("int32", "Int64", float, object):
        read = lungrisk.read(pd.DataFrame({"age": pd.Series([62, -(2**31)], dtype=dtype)}))
        assert read[["age", "check_note"]].isna().to_numpy().tolist() == [[False, True], [True, True]]


def test_labelled_codes_among_dates(tmp_path):
    # Stata counts 18,993 days to 2012.
    rows = pl.DataFrame({"baseline_date": "2010-01-01", "lung_cancer_date": [None, 18993, 20000, -9]})
    labels = {"lung_cancer_date": {20000: "date unknown", -9: "not applicable"}}
    pyreadstat.write_dta(
        rows, tmp_path / "a.dta", variable_format={"lung_cancer_date": "%td"}, variable_value_labels=labels
    )
    assert lungrisk.read(tmp_path / "a.dta", censor_date="2018-01-01")["lung_cancer"].to_list() == [0, 1, None, 0]


def test_spss_user_missing_values_are_gaps_that_are_not_empty(tmp_path):
    rows = pl.DataFrame({"death_date": [None, 98.0, 99.0], "bmi": [25.0, 98.0, 99.0]})
    labels, missing = {98: "Could not be found"}, [{"lo": 98, "hi": 99}]
    pyreadstat.write_sav(
        rows,
        tmp_path / "a.sav",
        variable_format={"death_date": "EDATE10"},
        variable_value_labels=dict.fromkeys(rows.columns, labels),
        missing_ranges=dict.fromkeys(rows.columns, missing),
    )
    assert cells(tmp_path / "a.sav")["death_date"].to_list() == [None, ".a", ".z"]
    (tmp_path / "my.toml").write_text("""
        ignore = ["death_date"]
        [columns]
        copd = { sql = "bmi IS NULL" }
    """)
    read = lungrisk.read(tmp_path / "a.sav", layout=tmp_path / "my.toml")
    assert read.select("bmi", "copd", "check_note").rows() == [(25, 0, None), (None, 1, None), (None, 1, None)]


def test_only_its_label_or_a_layout_makes_a_user_missing_date_no_event(tmp_path):
    pyreadstat.write_sav(
        pl.DataFrame({"baseline_date": "2010-01-01", "lung_cancer_date": [None, 97.0, 98.0, 99.0]}),
        tmp_path / "a.sav",
        variable_value_labels={"lung_cancer_date": {97: "Not applicable", 98: "No cancer found"}},
        missing_ranges={"lung_cancer_date": [97, 98, 99]},
    )
    (tmp_path / "my.toml").write_text('[columns]\nlung_cancer_date = { missing = ["No cancer found"] }')
    read = lungrisk.read(tmp_path / "a.sav", layout=tmp_path / "my.toml", censor_date="2018-01-01")
    assert read["lung_cancer"].to_list() == [0, 0, 0, None]


def test_statas_dates_in_any_storage_type(faults):
    options = {"as_of": "2025-01-01", "models": "pittsburgh"}
    assert lungrisk.score(faults / "f_td.dta", **options).equals(lungrisk.score(faults / "l_td.dta", **options))
    assert birth_dates(faults / "f_td.dta")[0] == BORN


# 1 March 1962 is 790 days after the start of 1960, and 138,565 after 14 October 1582.
@pytest.mark.parametrize(
    ("ending", "display", "stored", "text"),
    [
        ("dta", "%tdDD/NN/CCYY", 790, "1962-03-01"),
        ("dta", "%-td", 790, "1962-03-01"),
        ("dta", "%dM_d,_CY", 790, "1962-03-01"),
        ("dta", "%tcDDmonCCYY_HH:MM", 790 * 86_400_000, "1962-03-01 00:00:00.000"),
        ("dta", "%tm", 26, "1962-03"),
        ("dta", "%9.0g", 790, "790"),
        ("xpt", "WORDDATE18.", 790, "1962-03-01"),
        ("xpt", "DTDATE9.", 790 * 86_400, "1962-03-01 00:00:00.000"),
        ("sav", "ADATE10", 138_565 * 86_400, "1962-03-01"),
    ],
)
def test_dates_in_any_display_format(tmp_path, ending, display, stored, text):
    write = {"dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport, "sav": pyreadstat.write_sav}[ending]
    write(pl.DataFrame({"born": [float(stored)]}), tmp_path / f"a.{ending}", variable_format={"born": display})
    assert cells(tmp_path / f"a.{ending}")["born"].to_list() == [text]


@pytest.fixture
def machine_in(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("this system cannot change its time zone")

    def move(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    yield move
    monkeypatch.undo()
    time.tzset()


def test_rs_times_with_no_zone_are_never_a_day_early(faults, machine_in):
    machine_in("Europe/London")
    assert lungrisk.read(faults / "tz.rds", as_of="2026-06-30")["age"].to_list() == [49]
    for frame in ("sydney", "est", "lost_new_york", "lost_utc"):
        assert birth_dates(faults / "zones.rda", sheet=frame) == [JULY, JANUARY]
    machine_in("America/New_York")
    for frame in ("lost_evening", "lost_utc"):
        assert birth_dates(faults / "zones.rda", sheet=frame) == [JULY, JANUARY]
    for path, frame in (("tz.rds", None), ("zones.rda", "lost_sydney")):
        with pytest.raises(InputError, match="may be a day early"):
            birth_dates(faults / path, sheet=frame)


@pytest.mark.parametrize("zone", ["Europe/London", "Europe/Oslo", "Pacific/Auckland"])
def test_midnights_keep_their_day_or_are_refused_once_in_utc(zone):
    local = pl.DataFrame({"birth_date": [JULY, JANUARY] * 10}).select(
        pl.all().cast(pl.Datetime).dt.replace_time_zone(zone)
    )
    in_pandas = pd.DataFrame({"birth_date": pd.to_datetime([JULY, JANUARY] * 10).tz_localize(zone)})
    assert birth_dates(local) == birth_dates(in_pandas) == [JULY, JANUARY] * 10
    utc = local.select(pl.all().dt.convert_time_zone("UTC"))
    for lost in (utc, utc.select(pl.all().dt.replace_time_zone(None)), utc.select(pl.all().dt.to_string("%FT%TZ"))):
        with pytest.raises(InputError, match="may be a day early"):
            birth_dates(lost)
    in_utc = in_pandas["birth_date"].dt.tz_convert("UTC")
    assert birth_dates(in_utc.dt.tz_convert(zone).dt.date.to_frame())[:2] == [JULY, JANUARY]


@pytest.mark.parametrize("times", [[(0, 0)], [(12, 0)], [(4, 0), (5, 0)], [(9, 0), (14, 30), (23, 0)], [(23, 41)]])
def test_other_times_in_utc_keep_their_day(times):
    rows = pl.DataFrame({"birth_date": [datetime(1976, 7, 1, *clock, tzinfo=UTC) for clock in times]})
    assert set(birth_dates(rows)) == {JULY}


def test_pandas_zero_from_sas_is_zero(faults):
    # In NHANES, a starting age of 0 means "never smoked regularly".
    first, second = lungrisk.read(faults / "zero.csv", layout="nhanes").drop("id").rows()
    assert first == second
    zero = np.float64(16) ** -65
    for frame in (pd.DataFrame({"copd": [zero, 1]}), pl.DataFrame({"copd": ["5.397605e-79", "1"]})):
        assert lungrisk.read(frame)["copd"].to_list() == [0, 1]


def test_a_layouts_code_0_takes_pandas_zero(tmp_path):
    (tmp_path / "my.toml").write_text('[columns]\nsex = { codes = { 0 = "male", 1 = "female" } }')
    assert lungrisk.read(pd.DataFrame({"sex": [16.0**-65]}), layout=tmp_path / "my.toml")["sex"].to_list() == ["male"]


@pytest.mark.parametrize(
    ("label", "is_top"),
    [
        *((label, True) for label in ("85 or older", "85 years and over", "85+", "85+ years", ">= 85", "At least 85")),
        *((label, False) for label in ("85 or less", "85 years", "80 or older", "85-89", "Refused")),
    ],
)
def test_a_label_that_marks_a_top_code(label, is_top):
    assert top_code({"1.0": "1 or less", "85.0": label, ".a": "Refused"}) == (85 if is_top else None)


def test_an_id_goes_back_to_excel_as_the_sheet_stored_it(tmp_path):
    options = {"criteria": "uspstf2021", "models": [], "output": tmp_path / "out.xlsx"}
    for padded, stored in ((True, (1, "000000")), (False, ("000001", "General"))):
        book = openpyxl.Workbook()
        book.active.append(["id", "age", "smoking_status", "pack_years"])
        book.active.append([1 if padded else "000001", 62, "current", 40])
        book.active["A2"].number_format = "000000"
        book.save(tmp_path / "a.xlsx")
        for verb in (lungrisk.score, lungrisk.select):
            verb(tmp_path / "a.xlsx", **options)
            cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"]
            assert (cell.value, cell.number_format) == stored
