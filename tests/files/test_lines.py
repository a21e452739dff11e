"""The quick pass over a text file's bytes, against a line-by-line reading of the same rules."""

import csv
import gzip
import re

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lungrisk
from lungrisk.files.formats import lines
from lungrisk.files.formats.lines import regular_lines
from lungrisk.files.spreadsheet import as_inert

NAMES = ["id", "age", "sex"]
ROWS = [f"p{number},6{number % 10},male" for number in range(12)]
PLAIN_FIELD = r'(?:"[^"]*")*[^",]*'


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("lines") / "people.csv"


def look(path, rows, *, ending="\n", last="\n"):
    path.write_bytes((ending.join(["id,age,sex", *rows]) + last).encode())
    return regular_lines(path, ",", NAMES, skipped=1)


def is_one_plain_row(line):
    has_three_fields = re.fullmatch(",".join([PLAIN_FIELD] * 3), line)
    return bool(has_three_fields and line.strip(' ",'))


fields = st.sampled_from(["", "7", "é", " ", '"a,b"', '"a""b"', '""', 'a"b', '"a', "x" * 61, '"' + "," * 70 + '"'])
some_lines = st.lists(st.lists(fields, min_size=2, max_size=4).map(",".join), min_size=1, max_size=2)


@settings(max_examples=150)
@given(some_lines, st.integers(0, len(ROWS)), st.sampled_from([7, 64, 2**20]), st.sampled_from(["\n", "\r\n"]))
def test_a_file_is_regular_only_if_each_line_is_one_plain_row(path, extra, place, block_bytes, ending):
    rows = [*ROWS[:place], *extra, *ROWS[place:]]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lines, "_BLOCK_BYTES", block_bytes)
        regular = look(path, rows, ending=ending, last=ending * (place % 2))
    assert (regular is not None) == all(map(is_one_plain_row, rows))
    if regular:
        assert regular.count == len(rows)
        assert {len(row) for row in csv.reader(rows)} == {3}


@pytest.mark.parametrize(
    "odd",
    [
        ["p,60", "q,60,male,1"],
        ['p,60,"a', 'b",60,male'],
        [""],
        [",,"],
        ["id,age,sex"],
        ['\ufeff"id","age","sex"\r'],
        ["p" * 140_000 + ",60,male"],
        ["é" * 140_000 + ",60,male"],
    ],
    ids=["short and long", "quoted break", "empty", "blank", "header", "quoted header", "long", "long and accented"],
)
@pytest.mark.parametrize("place", [0, 5, len(ROWS)])
def test_an_odd_line_is_found_wherever_it_is(path, monkeypatch, odd, place):
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 21)
    assert look(path, [*ROWS[:place], *odd, *ROWS[place:]]) is None


@pytest.mark.parametrize(
    ("line", "may_be_summary"),
    [("Total,60,", True), (',"Mean age",3', True), ("North subtotal,2,", True), ("totally,60,total", False)],
)
@pytest.mark.parametrize("place", [0, 5])
def test_a_label_is_found_only_at_the_start_of_a_line(path, monkeypatch, line, may_be_summary, place):
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 21)
    assert look(path, [*ROWS[:place], line, *ROWS[place:]]).may_have_summary == may_be_summary


def test_packed_text_is_checked_to_its_last_byte(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "_BLOCK_BYTES", 21)
    packed = tmp_path / "people.csv.gz"
    packed.write_bytes(gzip.compress("\n".join(["id,age,sex", *ROWS, "Zoë,60,female"]).encode("cp1252")))
    with pytest.raises(UnicodeError):
        regular_lines(packed, ",", NAMES, skipped=1)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["0", "1", None, "+1"], [0, 1, None, 1]),
        (["0", "1.0", "yes", "NA"], [0, 1, 1, None]),
        # Neither may wrap round to 0 or 1 in eight bits.
        (["0", "1", "256", "257", "1", "0"], [0, 1, None, None, 1, 0]),
    ],
)
def test_a_flag_is_read_alike_whatever_else_its_column_holds(cells, expected):
    assert lungrisk.read(pl.DataFrame({"age": "60", "copd": cells}))["copd"].to_list() == expected


def test_only_formulas_are_guarded():
    cells = pl.DataFrame({"text": ["=1+1", "-3", "plain", None, "-a"]})
    assert as_inert(cells)["text"].to_list() == ["'=1+1", "-3", "plain", None, "'-a"]
