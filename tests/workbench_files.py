"""A clinic's made-up list, and what the spreadsheet page's requests give back."""

import base64
import io
import json
from datetime import datetime

import openpyxl

DAY = "2026-04-01"
HEADER = ["NHS number", "Name", "Phone", "DOB", "Smoking status", "Cigs/day", "Years smoked", "Years quit", "Deceased"]
# By hand, for USPSTF 2021 on DAY: 40 pack-years; amount unknown; 45 years old; dead; time of quitting unknown.
PEOPLE = [
    ["000123", "Ann Made-up", "07700 900001", datetime(1964, 3, 1), "current", 20, 40, None, "no"],
    ["000124", "Zoë <b>Made-up</b>", "+44 7700 900002", datetime(1963, 2, 13), "current", None, 40, None, "no"],
    ["000125", "=1+1", "07700 900003", datetime(1980, 7, 4), "current", 20, 25, None, "no"],
    ["000126", "Dev Made-up", None, datetime(1958, 11, 30), "former", 30, 40, 3, "yes"],
    ["000127", "Eve Made-up", "07700 900005", datetime(1956, 1, 2), "former", 20, 30, None, "no"],
]
DECISIONS = ["invite", "ask", "no", "excluded", "ask"]


def workbook(rows, id_format=None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells in book.active.iter_rows(min_row=2):
        cells[0].number_format = id_format or cells[0].number_format
        for cell in cells:
            if cell.data_type == "f":
                cell.data_type = "s"
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def clinic_list():
    return workbook([HEADER, *PEOPLE])


def sheet_of(content):
    return openpyxl.load_workbook(io.BytesIO(content)).active


def columns_of(content):
    return {header: cells for header, *cells in map(list, zip(*sheet_of(content).values, strict=True))}


def filled_in(content, column, by_row):
    """The workbook after someone has typed in one column. Rows count from 0, below the header."""
    rows = [list(row) for row in sheet_of(content).values]
    for number, typed in by_row.items():
        rows[number + 1][rows[0].index(column)] = typed
    return workbook(rows)


def messages(client, content, name="list.xlsx", answers=None, **fields):
    files = [("file", (name, content)), *(("answers", sheet) for sheet in (answers or {}).items())]
    answer = client.post("/file/decisions", files=files, data={"rule": "uspstf2021", "as_of": DAY} | fields)
    return [json.loads(line) for line in answer.text.splitlines()]


def downloaded(client, wanted, content, **options):
    lines = messages(client, content, wanted=wanted, **options)
    assert "name" in lines[-1], lines[-1]
    return b"".join(base64.b64decode(line["part"]) for line in lines if "part" in line)
