"""The spreadsheet page's requests. Its first three steps are tried in a browser, in test_workbench_journeys.py."""

import asyncio
import html
import io
import re
import tempfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import polars as pl
import pytest
from examples import A_PLCOM2012, GOLDEN, people
from starlette.datastructures import UploadFile
from starlette.testclient import TestClient
from workbench_files import (
    DECISIONS,
    HEADER,
    PEOPLE,
    clinic_list,
    columns_of,
    downloaded,
    filled_in,
    messages,
    sheet_of,
    workbook,
)

from lungrisk.web.app import create_app
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.workbench import uploads
from lungrisk.web.workbench.progress import streamed

RESULTS = ["decision", "reason", "ask_about", "depends_on_assumption", "eligible_in_years", "review_on"]
SMOKER = "62,current,40"
OF_A_SMOKER = "age,smoking_status,pack_years"


@pytest.fixture(scope="module")
def client():
    catalogue = ServerCatalogue.of(GOLDEN.parent / "models/format_1/logistic.json", "ours: my_logistic >= 0.02")
    return TestClient(create_app(catalogue), base_url="http://localhost:8000")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """No request may leave a file."""
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    # The reports keep their compiled templates there.
    assert [path for path in folder.iterdir() if not path.name.startswith("_jinja2")] == []


def shown(client, content, **options):
    last = messages(client, content, **options)[-1]
    assert "html" in last, last
    text = " ".join(html.unescape(re.sub("<[^>]+>", " ", last["html"])).split())
    assert not re.search(r"--\w|lungrisk-", text)
    return text


def from_csv(client, text, wanted="xlsx", **options):
    return downloaded(client, wanted, text.encode(), name="list.csv", **options)


def test_the_result_counts_each_decision_and_says_why(client):
    text = shown(client, clinic_list())
    assert "USPSTF 2021: 5 people in list.xlsx, as of 2026-04-01" in text
    assert "1 to invite meets USPSTF 2021 (1) 2 to ask first" in text
    assert all(f"depends on {question} (1)" in text for question in ("cigarettes a day", "years since quitting"))
    assert "1 not eligible age under 50 (1) 1 excluded has died (1)" in text
    assert ("read as an earlier lung cancer" in text, "read as death" in text) == (True, False)
    assert "000124 Zoë <b>Made-up</b> To ask first:" in text


def test_a_no_on_an_assumption_is_counted_apart_or_asked(client):
    # In Poland, COPD lowers the age limit from 55 to 50.
    content = f"id,{OF_A_SMOKER}\n1,52,current,40\n2,40,current,25\n".encode()
    options = {"name": "list.csv", "rule": "poland", "assume": ["reference"]}
    text = shown(client, content, **options)
    assert "0 to ask first 1 not eligible" in text
    assert re.search(r"1 not eligible on an assumption .*could change with COPD \(1\).* 0 excluded", text)
    assert "Other values could change 1 of the decisions" in text
    assert "1 to ask first" in shown(client, content, ask_assumed="on", **options)


def test_limited_places_go_to_the_highest_risk(client):
    content = people({"id": "light", "cigarettes_per_day": 15}, {"id": "heavy", "cigarettes_per_day": 40}).write_csv()
    columns = columns_of(from_csv(client, content, capacity="1", model="plcom2012"))
    assert (columns["decision"], columns["rank"]) == (["wait", "invite"], [2, 1])


def test_a_rule_and_a_model_from_start_up_decide_too(client):
    columns = columns_of(from_csv(client, people({}).write_csv(), rule="ours"))
    assert (columns["decision"], columns["my_logistic_6y"]) == (["invite"], [pytest.approx(A_PLCOM2012, abs=5e-9)])


def test_a_workbook_comes_back_cell_for_cell_with_the_decisions_beside(client):
    sheet = sheet_of(downloaded(client, "xlsx", clinic_list()))
    header, *rows = map(list, sheet.values)
    assert header == [*HEADER, *RESULTS]
    assert [row[: len(HEADER)] for row in rows] == PEOPLE
    assert [row[len(HEADER)] for row in rows] == DECISIONS
    assert (sheet["B4"].data_type, rows[2][-1]) == ("s", datetime(2030, 7, 4))


def test_ids_that_are_numbers_stay_numbers_with_their_zeros(client):
    content = workbook([HEADER, *([int(row[0]), *row[1:]] for row in PEOPLE)], id_format="000000")
    for wanted, first_id in (("xlsx", 123), ("calls", 124)):
        cell = sheet_of(downloaded(client, wanted, content))["A2"]
        assert (cell.value, cell.number_format) == (first_id, "000000")


def test_as_csv_it_opens_in_excel_with_its_letters_and_no_formula(client):
    lines = downloaded(client, "csv", clinic_list()).decode().splitlines()
    assert lines[0] == "\ufeff" + ",".join([*HEADER, *RESULTS])
    assert lines[3].startswith("000125,'=1+1,07700 900003,1980-07-04,current,20,25,,no,no,")


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["03/02/2020", "25/02/2020"], {}, [datetime(2020, 2, 3), datetime(2020, 2, 25)]),
        (["03/02/2020", "never"], {"date_order": "mdy"}, [datetime(2020, 3, 2), "never"]),
        (["03/02/2020", "04/02/2020"], {}, ["03/02/2020", "04/02/2020"]),
        (["3 Feb 2020", "2020-02-30"], {}, [datetime(2020, 2, 3), "2020-02-30"]),
        (["2020-02-03 14:30:00", "1899-12-30"], {}, [datetime(2020, 2, 3, 14, 30), "1899-12-30"]),
        (["20200203", "unknown"], {}, [20200203, "unknown"]),
        (["007", "8"], {}, ["007", "8"]),
        (["1234567890123456", "1e5"], {}, ["1234567890123456", "1e5"]),
    ],
)
def test_the_text_of_a_csv_file_becomes_a_date_or_a_number_only_where_it_is_one(client, cells, options, expected):
    text = f"seen,{OF_A_SMOKER}\n" + "".join(f"{cell},{SMOKER}\n" for cell in cells)
    assert columns_of(from_csv(client, text, **options))["seen"] == expected


@pytest.mark.parametrize("wanted", ["xlsx", "csv"])
@pytest.mark.parametrize(
    "text",
    [
        "id;age;smoking_status;pack_years;weight;height\n1;62;current;19,5;80,5;180\n2;62;current;20,5;91;170\n",
        "id,age,smoking_status,cigarettes_per_day,smoking_years\n,years,,packs,years\n1,62,current,0.4,40\n2,62,current,1,40\n",
        f"id,Reason,Decision,review_on,{OF_A_SMOKER}\n1,cough,none,soon,45,current,25\n2,age,none,soon,{SMOKER}\n",
    ],
    ids=["decimal commas", "a row of units", "our names for their columns"],
)
def test_an_output_comes_back_to_the_same_columns_and_decisions(client, text, wanted):
    first = columns_of(from_csv(client, text))
    again = columns_of(downloaded(client, "xlsx", from_csv(client, text, wanted), name=f"back.{wanted}"))
    assert again == first
    assert first.get("lungrisk_decision", first.get("decision"))[-2:] == ["no", "invite"]
    assert list(first)[:4] == re.split("[,;]", text)[:4]


def test_our_review_date_never_lifts_an_exclusion_that_is_typed_in_later(client):
    first = from_csv(client, f"id,{OF_A_SMOKER},exclusion\n1,49,current,30,\n2,{SMOKER},left\n")
    later = downloaded(client, "xlsx", filled_in(first, "exclusion", {0: "palliative"}), as_of="2028-04-01")
    assert columns_of(later)["decision"] == ["excluded", "excluded"]


def test_answers_come_back_on_call_sheets_or_in_the_output_and_none_is_lost(client):
    calls = downloaded(client, "calls", clinic_list(), contact=["Phone", "Name"])
    columns = columns_of(calls)
    assert list(columns)[:4] == ["id", "record_Name", "record_Phone", "questions"]
    assert (columns["id"], columns["record_Phone"]) == (["000124", "000127"], ["+44 7700 900002", "07700 900005"])
    monday = {"monday.xlsx": filled_in(calls, "cigarettes_per_day", {0: 15})}
    friday = {"friday.xlsx": filled_in(calls, "quit_years", {1: 21})}
    settled = ["invite", "invite", "no", "excluded", "no"]
    assert "friday.xlsx has answers for 1 person" in shown(client, clinic_list(), answers=monday | friday)
    output = downloaded(client, "xlsx", clinic_list(), answers=monday | friday)
    assert columns_of(output)["decision"] == settled

    problem = messages(client, output, answers=monday)[-1]["problem"]
    assert "used answers from friday.xlsx (1 person), which would now be lost. Add each" in problem
    assert columns_of(downloaded(client, "xlsx", output, answers=monday | friday)) == columns_of(output)
    typed_in = filled_in(filled_in(output, "Years quit", {4: 21}), "answers_used", {4: None})
    assert columns_of(downloaded(client, "xlsx", typed_in, answers=monday))["decision"] == settled


def test_a_list_with_no_id_is_decided_and_told_what_a_call_sheet_needs(client):
    text = shown(client, f"{OF_A_SMOKER}\n{SMOKER}\n62,current,\n".encode(), name="list.csv")
    assert ("Person 2 To ask first:" in text, "A call sheet needs a column" in text) == (True, True)


def test_the_summary_page_names_nobody(client):
    page = downloaded(client, "summary", clinic_list()).decode()
    assert "Of 5 people: 1 to invite, 2 to ask, 1 not eligible, 1 excluded" in page
    assert not re.search("Made-up|000123|lungrisk-", page)


def test_progress_is_told_in_rows(client):
    lines = messages(client, clinic_list())
    assert {"stage": "Deciding", "done": 5, "rows": 5} in lines


def archive(xml):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("xl/worksheets/sheet1.xml", xml)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "make", "fields", "message"),
    [
        ("a.exe", lambda: b"x", {}, "whose name ends in"),
        ("my list.xlsx", lambda: b"not a workbook", {}, "my list.xlsx"),
        ("../a::b*.csv", lambda: b"age\n", {}, "a::b*.csv has a header but no rows"),
        ("a.csv", lambda: b"one,two\n1,2\n", {}, "No column was understood"),
        ("a.csv", lambda: b"id,age\n1,60\n1,61\n", {}, "Keep one row for each person"),
        ("a.csv", lambda: b"age\n60\n", {"rule": "mine: age > 1"}, "Choose the programme"),
        ("a.csv", lambda: b"age\n60\n", {"capacity": "1", "model": "model.json"}, "Choose the model"),
        ("a.csv", lambda: b"age\n60\n", {"capacity": "1.5"}, "whole number"),
        ("a.csv", lambda: b"age\n60\n", {"as_of": "March"}, "Give the date"),
        ("a.csv", lambda: b"age\n60\n", {"assume": ["bmi=heavy"]}, "assumptions in step 2"),
        ("a.csv", lambda: b"age\n" + b"60\n" * 200_001, {}, "up to 200,000 people"),
        ("a.csv", lambda: b"age\n" + b"60\n" * 1_000_000, {}, "up to 200,000 people"),
        ("a.xlsx", lambda: archive(b"<row><c><v>1</v></c></row>" * 201_000), {}, "up to 200,000 people"),
        ("a.xlsx", lambda: archive(b"<c></c>" * 8_001_000), {}, "up to 8,000,000 cells"),
        ("a.xlsx", lambda: archive(b" " * 101_000_000), {}, "once it is unpacked"),
    ],
)
def test_a_refusal_has_a_cure_for_the_page(client, name, make, fields, message):
    problem = messages(client, make(), name=name, **fields)[-1]["problem"]
    assert message in problem
    assert not re.search(r"--\w|lungrisk-", problem)


def test_a_stray_cell_far_from_the_list_is_no_obstacle(client, faults):
    content = (faults / "stray_cell.xlsx").read_bytes()
    assert pl.read_csv(downloaded(client, "csv", content))["decision"].is_not_null().all()


def test_work_stops_and_its_files_go_when_the_browser_leaves(scratch):
    has_left, stages = threading.Event(), []

    def job(progress):
        with uploads.received(UploadFile(io.BytesIO(b"age\n60\n"), filename="list.csv")):
            for stage in ("first", "second"):
                progress.tell(stage)
                stages.append(stage)
                has_left.wait(10)
        return []

    async def leave_midway():
        lines = streamed(job)
        while "first" not in await anext(lines):
            pass
        assert len(list(scratch.glob("*/list.csv"))) == 1
        await lines.aclose()
        has_left.set()
        await uploads.in_turn(lambda: None)

    # Playwright may have an event loop running in this thread.
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, leave_midway()).result()
    assert stages == ["first"]


def test_reasons_are_in_plain_words(client):
    content = b"id,DOB,smoking_status,pack_years\n1,1960-01-01,current,40\n2,1960-13-45,current,40\n"
    text = shown(client, content, name="list.csv")
    assert text.count("date of birth cannot be read") == 3
    assert "birth_date" not in text
