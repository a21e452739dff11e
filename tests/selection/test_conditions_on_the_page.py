import polars as pl
import pytest

import lungrisk

SIZE = 60


def page_with(condition, folder):
    people = pl.DataFrame(
        {
            "birth_date": [f"1960-01-{day % 28 + 1:02}" for day in range(SIZE)],
            "smoking_status": "current",
            "pack_years": 40,
            "carer": ["Zq Example", *[None] * (SIZE - 1)],
            "site": ["north", "south"] * (SIZE // 2),
        }
    )
    lungrisk.select(people, criteria="uspstf2021", exclude=f"on hold: {condition}", as_of="2026-04-01", report=folder)
    return (folder / "report.html").read_text(encoding="utf-8") + (folder / "run.json").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("condition", "private"),
    [("carer = 'Zq Example'", "Zq Example"), ("birth_date BETWEEN '1960-01-07' AND '1960-01-07'", "1960-01-07")],
)
def test_an_exclusion_that_points_to_someone_is_named_but_not_shown(tmp_path, condition, private):
    page = page_with(condition, tmp_path)
    assert "Also excluded, as “on hold”" in page
    assert private not in page


@pytest.mark.parametrize(("condition", "shown"), [("site = 'north'", "north"), ("birth_date < '1960-01-07'", "01-07")])
def test_any_other_is_shown(tmp_path, condition, shown):
    assert shown in page_with(condition, tmp_path).partition("Also excluded")[2].partition("</p>")[0]
