"""What a caller types besides answers, and how answers and reasons are shown."""

import openpyxl
import polars as pl
import pytest

import lungrisk
from lungrisk.errors import InputError
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.selection.plain_reasons import plainly

RECORD = pl.DataFrame({"id": "a", "age": 62, "smoking_status": "current", "smoking_years": 40})
INVITED = "meets USPSTF 2021"


def after_a_call(record=RECORD, keep=(), **cells):
    sheet = {"id": "a", "questions": "", "cigarettes_per_day": "20", "exclusion": "", "notes": ""} | cells
    return lungrisk.select(record, criteria="uspstf2021", update=pl.DataFrame(sheet), keep=list(keep))


@pytest.mark.parametrize(
    ("cells", "reason"),
    [
        *(({"exclusion": words}, "has died") for words in ("Died", "passed away in May")),
        ({"exclusion": "died", "notes": "died", "cigarettes_per_day": "died"}, "has died"),
        ({"exclusion": "moved away"}, "has left the practice"),
        ({"exclusion": "lung cancer"}, "has had lung cancer"),
        ({"exclusion": "palliative care"}, "is having palliative care"),
        ({"exclusion": "declined", "notes": "declined"}, "has an exclusion on record: declined"),
        ({"exclusion": "do not call back"}, "has an exclusion on record: do not call back"),
        *(({"exclusion": words}, INVITED) for words in ("No answer", "left message", "call back at 5", "voicemail")),
        ({"notes": "father died of lung cancer; declined to give weight"}, INVITED),
        ({"exclusion": "no", "notes": "declined at first"}, INVITED),
    ],
)
def test_only_a_reason_excludes(cells, reason):
    assert after_a_call(**cells)["reason"].to_list() == [reason]


@pytest.mark.parametrize(
    ("cells", "column"),
    [
        ({"notes": "declined, do not contact"}, "notes"),
        ({"notes": "wife says he died", "exclusion": "no answer"}, "notes"),
        ({"Comments": "declined", "prior_lung_cancer": "no"}, "Comments"),
        ({"cigarettes_per_day": "died"}, "cigarettes_per_day"),
        ({"exclusion": "voicemail, then declined"}, "exclusion"),
    ],
)
def test_a_reason_in_the_wrong_place_stops_the_run(cells, column):
    with pytest.raises(InputError, match=rf"In row \d .* the column {column} "):
        after_a_call(**cells)


def test_an_output_with_typed_answers_comes_back():
    record = RECORD.with_columns(exclusion=pl.lit(None, pl.String), Notes=pl.lit("deaf"))
    cells = {"cigarettes_per_day": "10-19", "exclusion": "frail; GP: agrees, too"}
    first = after_a_call(record, ["all"], **cells)
    assert first["answers_used"][0].endswith(": cigarettes_per_day=10-19, exclusion=frail GP agrees too")
    assert after_a_call(first, ["all"], **cells)["decision"].to_list() == ["excluded"]


def test_a_workbook_offers_reasons_and_takes_other_text(tmp_path):
    lungrisk.select(RECORD, criteria="uspstf2021", call_sheet=tmp_path / "calls.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "calls.xlsx").active
    (drop_down,) = sheet.data_validations.dataValidation
    assert sheet[str(drop_down.sqref)].offset(-1, 0).value == "exclusion"
    assert ("died" in drop_down.formula1, drop_down.showErrorMessage) == (True, False)


def test_plain_reasons_name_no_variable():
    unreadable = Reason(ReasonKind.NOT_ALLOWED, "birth_date", "a date such as 1976-03-01")
    assert plainly(unreadable) == "date of birth cannot be read or cannot be right"
    assert plainly(Reason(ReasonKind.FROM_PARTIAL_DATE, "quit_years", "quit_date")) == (
        "years since quitting is not exact, since only the year or month is given for the date of quitting"
    )
