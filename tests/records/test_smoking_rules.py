"""Worked by hand from docs/methods/records.md. The index date is 1 April 2026, and people were born on 15 June 1962.

Dates are four years apart where they can be, since that is exactly 4 × 365.25 days.
"""

import pytest
from made_facts import INDEX_DAY, day, extracted, measured, row_of, status, value_and_range

import lungrisk
from lungrisk.records.facts import FactNote, Skip
from lungrisk.records.rules.notes import RuleNote


def ago(years):
    assert years % 4 == 0
    return INDEX_DAY - years // 4 * 1461


def notes_of(row):
    return (row["records_note"] or "").split("; ")


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ([], (None, None)),
        ([status(INDEX_DAY, "current")], ("current", 1)),
        ([status(INDEX_DAY + 1, "current")], (None, None)),
        ([status(ago(4), "never"), status(ago(4), "former")], ("former", 1)),
        ([status(ago(4), "current"), status(ago(0), "unknown")], ("current", 1)),
        ([status(ago(4), "never"), status(ago(0), "maybe_current")], ("former", 1)),
        ([status(ago(4), "never"), status(ago(0), "hint")], (None, None)),
        ([status(ago(4), "never"), status(None, "hint")], ("never", 0)),
        ([status(None, "never")], (None, None)),
        ([status(None, "current")], (None, 1)),
        ([status("1961-12-31", "current")], (None, 1)),
        ([status("1980-06-14", "never")], (None, None)),
        ([status("1980-06-15", "never")], ("never", 0)),
        ([status(ago(4), "never"), measured(ago(4), "pack_years", 0)], ("never", 0)),
        ([status(ago(4), "never"), measured(None, "pack_years", 3)], ("former", 1)),
        ([status(ago(4), "never"), measured(ago(8), "smoking_start_age", 16)], ("former", 1)),
        ([status(ago(4), "never"), measured(ago(8), "start_date", "1900-01-01")], ("never", 0)),
        ([measured(ago(4), "cigarettes_per_day", skipped=Skip.OVER_FIVE_PACKS)], (None, 1)),
        ([status(ago(8), "current"), measured(ago(4), "quit_date", skipped=Skip.NO_VALUE)], ("former", 1)),
        ([status(ago(8), "current"), measured(None, "quit_date", ago(4))], ("current", 1)),
    ],
)
def test_status_and_ever_smoked(record, expected):
    row = row_of(*record)
    assert (row["smoking_status"], row["ever_smoked"]) == expected


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ([status(INDEX_DAY - 730, "current")], (0, 0, 0)),
        ([status(INDEX_DAY - 731, "current")], (0, 0, 731 / 365.25)),
        ([status(ago(20), "current"), status(ago(12), "not_current"), status(ago(8), "former")], (None, 8, 20)),
        ([status(ago(20), "current"), status(ago(12), "not_current"), status(ago(8), "never")], (None, 12, 20)),
        ([status(ago(20), "ever"), status(ago(12), "not_current")], (None, 0, None)),
        ([status(ago(8), "maybe_current"), status(ago(8), "former")], (None, 0, None)),
        ([measured(ago(8), "quit_date", ago(12)), measured(ago(4), "quit_years", 16)], (20, 12, 20)),
        ([status(ago(12), "current"), measured(ago(8), "quit_date", ago(12))], (12, 12, 12)),
        ([status(ago(12), "current"), measured(ago(8), "quit_date", ago(12) - 1)], (None, 8, 12)),
        ([measured(ago(8), "quit_date", ago(8))], (8, 8, 8)),
        ([measured(ago(8), "quit_date", ago(8) + 1)], (None, 8, None)),
        ([measured(ago(8), "quit_date", "1900-01-01")], (None, 8, None)),
        ([measured(ago(4), "quit_years", low=5, high=10)], (None, 9, 14)),
        ([measured(ago(4), "quit_years", low=5)], (None, 9, None)),
        ([status(ago(20), "current"), measured(ago(4), "quit_years", low=5)], (None, 9, 20)),
    ],
)
def test_time_since_quitting(record, expected):
    assert value_and_range(row_of(*record), "quit_years") == expected


def test_a_partial_quit_date_is_a_range_that_stops_at_its_own_record():
    year = {"low": day("2022-01-01"), "high": day("2022-12-31"), "note": FactNote.PARTIAL_DATE}
    row = row_of(measured(ago(4), "quit_date", "2022-07-01", **year))
    assert value_and_range(row, "quit_years") == (4, 4, (1461 + 90) / 365.25)
    assert notes_of(row) == [FactNote.PARTIAL_DATE]


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ([measured(ago(8), "cigarettes_per_day", 30), status(ago(4), "current", 1, 9)], (30, 1, 30)),
        ([status(ago(8), "former", 40), measured(ago(4), "cigarettes_per_day", 10)], (10, 10, None)),
        ([measured(ago(4), "cigarettes_per_day", number) for number in (10, 15, 0, 201, -1)], (15, 10, 15)),
        ([measured(ago(4), "cigarettes_per_day", low=0.1, high=6.6)], (None, 0.1, 6.6)),
        ([status(None, "current", 20, 39)], (None, None, None)),
    ],
)
def test_cigarettes_per_day(record, expected):
    assert value_and_range(row_of(*record), "cigarettes_per_day") == expected


def test_a_stated_duration_grows_by_the_smoking_seen_after_it_and_not_across_a_break():
    row = row_of(
        *(status(ago(years), "current") for years in (28, 20, 12, 8)),
        status(ago(16), "former"),
        status(ago(4), "former"),
        measured(ago(24), "smoking_years", 10),
    )
    # 10, and 24 to 20 and 12 to 8 years ago; or 10, and all of 24 to 4 years ago.
    assert value_and_range(row, "smoking_years") == (10, 18, 30)
    assert notes_of(row) == [RuleNote.OBSERVED_SMOKING]


def test_a_stated_date_of_starting_acts_as_a_record_of_smoking():
    row = row_of(measured(ago(4), "start_date", ago(44)), status(ago(4), "current"))
    assert value_and_range(row, "smoking_years") == (None, 40, None)
    assert row["smoking_start_age"] == pytest.approx((ago(44) - day("1962-06-15")) / 365.25)


def test_a_start_and_an_amount_are_enough_for_a_risk():
    smoker = [status(ago(0), "current"), measured(ago(0), "cigarettes_per_day", 20)]
    starts = [measured(ago(0), "start_date", ago(44)), measured(ago(0), "smoking_start_age", 19)]
    people = extracted([[*smoker, start] for start in starts], given={"sex": ["male"] * 2}).people
    typed = people.select("age", "sex", "smoking_status", "cigarettes_per_day", "asbestos", smoking_years=44)
    assert lungrisk.score(people, models="bach")["bach_10y"].to_list() == list(
        lungrisk.score(typed, models="bach")["bach_10y"]
    )


def test_a_stated_age_of_starting_counts_from_the_end_of_that_year_of_life():
    row = row_of(measured(ago(4), "smoking_start_age", 19), status("2022-06-15", "current"))
    assert (row["smoking_start_age"], row["smoking_years_low"]) == (19, 60 - 20)


def test_a_start_alone_shows_no_years_of_smoking():
    row = row_of(measured(ago(4), "smoking_start_age", 19), status(ago(4), "former"))
    assert value_and_range(row, "smoking_years") == (None, None, None)


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ({12: 15, 4: 15}, (15, 15, None)),
        ({12: 15, 4: 18}, (18, 18, 18)),
        ({12: 18, 4: 15}, (15, 18, None)),
        ({16: 18, 12: 15, 4: 18}, (18, 18, 18)),
        ({8: 15}, (15, 15, 15)),
    ],
)
def test_pack_years_are_final_only_if_first_stated_after_quitting(stated, expected):
    totals = (measured(ago(years), "pack_years", total) for years, total in stated.items())
    assert value_and_range(row_of(status(ago(8), "former"), *totals), "pack_years") == expected


def _former_smoker(daily, years, pack_years, **options):
    amounts = {"cigarettes_per_day": daily, "smoking_years": years, "pack_years": pack_years}
    facts = (measured(ago(4), name, number) for name, number in amounts.items())
    row = row_of(status(ago(4), "former"), *facts, **options)
    return [value_and_range(row, name) for name in amounts], notes_of(row)


def test_pack_years_may_be_rounded():
    assert _former_smoker(15, 25, 19) == ([(15, 15, 15), (25, 25, 25), (19, 19, 19)], [""])


@pytest.mark.parametrize(
    ("pack_years", "expected"),
    [
        (22, [(15, 15, None), (25, 25, None), (22, 22, None)]),
        (17, [(15, 15, None), (25, 25, None), (17, 17, None)]),
        (5, [(15, 15, None), (25, 25, None), (None, 5, None)]),
        (60, [(None, 15, None), (25, 25, None), (60, 60, None)]),
    ],
)
def test_ranges_that_cannot_all_hold_lose_their_upper_ends(pack_years, expected):
    assert _former_smoker(15, 25, pack_years) == (expected, [RuleNote.AMOUNTS_DISAGREE])


def test_open_ranges_drops_the_three_upper_ends():
    assert _former_smoker(20, 25, 25, open_ranges=True) == ([(20, 20, None), (25, 25, None), (25, 25, None)], [""])


def test_years_that_do_not_fit_before_quitting_show_a_relapse():
    row = row_of(status(ago(32), "former"), measured(ago(4), "smoking_years", 40))
    assert value_and_range(row, "quit_years") == (None, 0, None)
    assert value_and_range(row, "smoking_years") == (40, 40, None)
    assert notes_of(row) == [RuleNote.YEARS_OUTLAST_QUITTING]


def test_skipped_facts_are_counted_and_noted():
    record = [
        measured(ago(4), "cigarettes_per_day", skipped=Skip.OVER_FIVE_PACKS),
        measured(ago(4), "pack_years", 0),
        measured(None, "bmi", 30),
        measured(INDEX_DAY + 1, "weight", skipped=Skip.UNKNOWN_UNIT),
    ]
    result = extracted([record])
    assert result.skipped == {
        "over 5 packs a day": 1,
        "an amount of zero": 1,
        "no usable date": 1,
        "a date after the index date": 1,
    }
    assert notes_of(result.people.row(0, named=True)) == [
        "skipped a record of cigarettes_per_day with over 5 packs a day",
        "skipped a record of bmi with no usable date",
    ]
