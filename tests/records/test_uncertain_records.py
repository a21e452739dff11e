"""Records that leave something open must give `ask` or an exclusion, and never a sure answer that may be wrong."""

import json
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

import lungrisk

SMOKER, EX_SMOKER, PACK_YEARS, QUIT_DATE = "snomed,77176002", "snomed,8517006", "snomed,401201003", "snomed,160625004"
ELIGIBLE = (f"2026-01-20,{SMOKER},,", f"2026-01-20,{PACK_YEARS},45,")


@pytest.fixture(autouse=True)
def in_an_empty_folder(run):
    pass


def write_events(name, events, person="a"):
    Path(name).write_text("id,date,system,code,value,unit\n" + "".join(f"{person},{event}\n" for event in events))
    return name


def person(*events, as_of="2026-04-01", **columns):
    patients = pl.DataFrame({"id": "a", "birth_date": "1960-01-01", **columns})
    people = lungrisk.extract(patients, events=write_events("events.csv", events), as_of=as_of)
    return people.row(0, named=True) | lungrisk.select(people, criteria="uspstf2021").row(0, named=True)


@pytest.mark.parametrize("amount", ["loinc,64218-1,20,", "snomed,230056004,20,/d", "loinc,8663-7,1,"])
def test_an_amount_after_quitting_may_be_a_relapse(amount):
    history = (f"2005-01-20,{EX_SMOKER},,", f"2025-01-20,{amount}")
    found = person(*history)
    assert (found["decision"], found["quit_years_low"]) == ("ask", 0)
    assert "relapse" in found["records_note"]
    # Beside "ex-smoker" it is what they once smoked.
    assert person(*history, f"2025-01-20,{EX_SMOKER},,")["decision"] == "no"
    assert person(*history, f"2025-04-01,{EX_SMOKER},,", f"2026-01-01,{EX_SMOKER},,")[
        "quit_years_low"
    ] == pytest.approx(365 / 365.25)


def test_a_possible_relapse_takes_no_invitation_away():
    found = person(
        f"2020-04-01,{QUIT_DATE},2020-04-01,", f"2020-04-01,{PACK_YEARS},45,", "2022-01-01,loinc,64218-1,20,"
    )
    assert (found["decision"], found["quit_years_low"]) == ("invite", 0)
    assert found["quit_years"] == found["quit_years_high"] == pytest.approx(2191 / 365.25)


@pytest.mark.parametrize(("value", "decision"), [("30,", "ask"), ("0,", "no"), (",", "no")])
def test_a_number_with_no_unit_on_a_smokers_code_may_be_the_greatest_amount(value, decision):
    lately = (f"2026-01-20,{SMOKER},5,/d", "2026-01-20,read2,137n.,40,years")
    assert person(f"1995-01-20,{SMOKER},{value}", *lately)["decision"] == decision


def test_a_year_of_quitting_is_the_whole_year():
    found = person(f"2015-01-01,{QUIT_DATE},2011,", f"2015-01-01,{PACK_YEARS},40,", as_of="2026-08-01")
    # From 31 December and from 1 January 2011.
    assert (found["quit_years_low"], found["quit_years_high"]) == pytest.approx((5327 / 365.25, 5691 / 365.25))
    assert found["decision"] == "ask"


def test_a_month_of_quitting_is_the_whole_month():
    found = person(f"2026-03-01,{QUIT_DATE},2024-02,")
    assert (found["quit_years_low"], found["quit_years_high"]) == pytest.approx((762 / 365.25, 790 / 365.25))


@pytest.mark.parametrize(
    ("date", "may_be_past"), [("2026", True), ("2026-04", True), ("2026-05", False), ("2027", False)]
)
def test_an_exclusion_whose_partial_date_may_be_past_holds(date, may_be_past):
    exclusions = [
        person(*ELIGIBLE, death_date=date)["exclusion"],
        person(*ELIGIBLE, end_date=date)["exclusion"],
        *(person(*ELIGIBLE, f"{date},{code},,")["exclusion"] for code in ("icd10,C34.9", "icd10,Z51.5", "cpt,71260")),
    ]
    assert exclusions == (["deceased", "left", "lung_cancer", "palliative", "recent_ct"] if may_be_past else [None] * 5)


def test_a_discharge_that_may_be_yet_to_come_lifts_no_exclusion():
    discharge = lungrisk.list_codes().filter(variable="palliative", value="0").row(0, named=True)
    care = (*ELIGIBLE, "2025-06-01,icd10,Z51.5,,")
    for year, exclusion in (("2026", "palliative"), ("2025", None)):
        assert person(*care, f"{year},{discharge['system']},{discharge['code']},,")["exclusion"] == exclusion


@pytest.mark.parametrize("code", ["icd10,C349 D", "icd10,C349-A", "icd10,C34.9†"])
def test_a_code_with_its_usual_suffix_still_excludes(code):
    assert person(*ELIGIBLE, f"2020-01-01,{code},,")["exclusion"] == "lung_cancer"


def test_a_practices_own_columns():
    assert person(*ELIGIBLE, **{"Deduction Date": "2025-01-13"})["exclusion"] == "left"
    scanned = person(*ELIGIBLE, chest_ct_date="2025-12-01")
    assert (scanned["exclusion"], str(scanned["review_on"])) == ("recent_ct", "2026-12-01")
    assert person(*ELIGIBLE, chest_ct_date="2026-04-02")["chest_ct_date"] is None
    assert person(*ELIGIBLE, Age="45")["age"] in (66, "66")


@pytest.mark.parametrize(
    ("other_id", "message"), [("9434765919", "zeros or spaces"), ("H123", "No event in hospital.csv")]
)
def test_one_file_with_other_ids_cannot_lose_its_exclusions(other_id, message):
    patients = pl.DataFrame({"id": "943 476 5919", "birth_date": "1960-01-01"})
    files = [
        write_events("practice.csv", ELIGIBLE, "943 476 5919"),
        write_events("hospital.csv", ["2020-01-01,icd10,C349,,"], other_id),
    ]
    with pytest.raises(lungrisk.InputError, match=message):
        lungrisk.extract(patients, events=files, as_of="2026-04-01")


def test_the_summary_says_what_cannot_be_found(run):
    Path("patients.csv").write_text("id,birth_date\na,1960-01-01")
    write_events("events.csv", ["2020-01-01,read2,137P.,,", "2020-01-01,read2,B22.. Lung cancer,,"])
    said = run("extract", "patients.csv", "--events", "events.csv", "--as-of", "2026-04-01").stderr
    assert "Words stand in place of the code in 1 event" in said
    assert "listed for chest_ct, so none can exclude" in said


def test_the_patients_and_events_may_be_sheets_of_one_workbook(run):
    sheets = {
        "Events": [["id", "date", "system", "code"], ["a", "2020-01-01", "icd10", "C34.9"]],
        "Patients": [["id", "birth_date"], ["a", "1960-01-01"]],
    }
    with xlsxwriter.Workbook("practice.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in enumerate(rows):
                sheet.write_row(place, 0, row)
    command = ("extract", "practice.xlsx", "--events", "practice.xlsx", "--as-of", "2026-04-01", "--sheet", "Patients")
    assert "one --sheet for each table that is in a workbook, here 2" in run(*command).stderr
    assert ",lung_cancer," in run(*command, "--sheet", "Events").stdout


@pytest.mark.parametrize(
    ("status", "period", "exclusion"),
    [
        ("in-progress", {"start": "2023-01-01"}, "palliative"),
        ("completed", {"start": "2023-01-01", "end": "2026-03-01"}, "palliative"),
        ("completed", {"start": "2023-01-01", "end": "2027-03-01"}, "palliative"),
        ("completed", {"start": "2023-01-01", "end": "2023-06-01"}, None),
        ("in-progress", {"start": "2026-05-01"}, None),
    ],
)
def test_palliative_care_in_fhir_counts_from_its_last_day(status, period, exclusion):
    care = {
        "resourceType": "Procedure",
        "status": status,
        "subject": {"reference": "Patient/a"},
        "code": {"coding": [{"system": "http://snomed.info/sct", "code": "103735009"}]},
        "performedPeriod": period,
    }
    patient = {"resourceType": "Patient", "id": "a", "birthDate": "1960-01-01"}
    Path("chart.ndjson").write_text(f"{json.dumps(patient)}\n{json.dumps(care)}\n")
    assert lungrisk.extract("chart.ndjson", format="fhir", as_of="2026-04-01")["exclusion"][0] == exclusion


@pytest.mark.parametrize(
    ("variable", "code", "unit"), [("pack_years", PACK_YEARS, ""), ("smoking_years", "read2,137n.", "years")]
)
def test_a_total_that_cannot_be_read_may_be_the_greatest(variable, code, unit):
    history = (f"2020-01-01,{QUIT_DATE},2019-01-01,", f"2020-01-01,{code},10,{unit}")
    assert person(*history)[f"{variable}_high"] == 10
    assert person(*history, f"2021-01-01,{code},lots,{unit}")[f"{variable}_high"] is None


@pytest.mark.parametrize("in_a_workbook", [False, True], ids=["frames", "sheets"])
def test_tables_with_no_file_of_their_own_are_each_checked_for_their_ids(in_a_workbook):
    patients = pl.DataFrame({"id": "a", "birth_date": "1960-01-01"})
    practice = pl.DataFrame({"id": "a", "date": "2020-01-01", "system": "icd10", "code": "J44.9"})
    tables = {"Practice": practice, "Hospital": practice.with_columns(id=pl.lit("H123"), code=pl.lit("C34.9"))}
    options, name = {"events": list(tables.values())}, r"events\[1\]"
    if in_a_workbook:
        with xlsxwriter.Workbook("events.xlsx") as book:
            for sheet, table in tables.items():
                table.write_excel(book, sheet)
        options, name = {"events": ["events.xlsx"] * 2, "sheet": list(tables)}, "events.xlsx, sheet Hospital"
    with pytest.raises(lungrisk.InputError, match=f"No event in {name} belongs"):
        lungrisk.extract(patients, as_of="2026-04-01", **options)
