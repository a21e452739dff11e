"""Rates among those of screening age, worked by hand."""

import polars as pl
import pytest
from examples import people

import lungrisk
from lungrisk.files import table

# No age is too young for this history.
SMOKER = {"smoking_years": 20, "cigarettes_per_day": 40}
GAP = {"cigarettes_per_day": None}


def equity(rows, folder, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(table, "BATCH_ROWS", 10)
        lungrisk.select(rows, report=folder, **options)
    return pl.read_csv(folder / "tables/equity.csv")


def people_by_level(table, variable):
    return dict(table.filter(variable=variable).select("level", "people").rows())


@pytest.mark.parametrize(
    ("rule", "bands", "outside"),
    [
        ("nhs_england", {"55-59": 5, "60-64": 5, "65-69": 5, "70-74": 5}, {"under 55": 20, "over 74": 15}),
        ("australia2025", {"50-54": 5, "55-59": 5, "60-64": 5, "65-70": 6}, {"under 50": 15, "over 70": 19}),
        ("mine: age > 68", {"69-74": 6, "75-79": 5, "80 or more": 10}, {"under 69": 34}),
        ("mine: age < 47", {"up to 39": 5, "40-46": 7}, {"over 46": 43}),
        ("mine: age = 60", {"60": 1}, {"under 60": 25, "over 60": 29}),
        # The youngest whom any branch of the rule takes.
        ("poland", {f"{age}-{age + 4}": 5 for age in range(50, 75, 5)}, {"under 50": 15, "over 74": 15}),
        ("taiwan2025", {f"{age}-{age + 4}": 5 for age in range(40, 75, 5)}, {"under 40": 5, "over 74": 15}),
        ("mine: copd", {"up to 39": 5, **{f"{age}-{age + 4}": 5 for age in range(40, 80, 5)}, "80 or more": 10}, {}),
    ],
)
def test_bands_fit_the_rules_limits(rule, bands, outside, tmp_path):
    table = equity(people(*(SMOKER | {"age": age + 0.9} for age in range(35, 90))), tmp_path, criteria=rule)
    assert people_by_level(table, "age") == bands
    assert people_by_level(table, "not_in_rates") == outside | {"died or left": 0}
    assert people_by_level(table, "all") == {"all": sum(bands.values())}


def test_an_age_that_may_be_within_the_limits_counts_and_one_that_cannot_does_not(tmp_path):
    ages = ["62"] * 10 + ["60-64", "60-69", "50-59", "70+", None, "40-49", "80+"]
    table = equity(people(*(SMOKER | {"age": age} for age in ages)), tmp_path, criteria="nlst")
    assert sum(people_by_level(table, "age").values()) == 15
    # 60-69 is in two bands, but within the limits, and so needs no asking.
    assert table.filter(level="uncertain").select("people", "ask").row(0) == (4, 3)
    assert people_by_level(table, "not_in_rates") == {"under 55": 1, "over 74": 1, "died or left": 0}


def test_rates_leave_out_the_young_the_dead_and_the_departed_but_not_others_who_are_excluded(tmp_path):
    north = [{"age": 64}] * 2 + [{}] * 3 + [GAP] * 4 + [{"exclusion": "palliative"}]
    north += [{"age": 45}] * 7 + [{"exclusion": "left"}, {"exclusion": "deceased", "age": 45}]
    # Too few are of screening age for a group of their own, but the other table shows it.
    south = [{}] * 4 + [{"age": 45}] * 8
    sites = {"north": north, "south": south, "east": [GAP], "west": [{"age": 45}] * 10}
    rows = people(*(SMOKER | {"exclusion": "", "site": site} | row for site in sites for row in sites[site]))
    table = equity(rows, tmp_path, criteria="uspstf2021", models="plcom2012", capacity=2, by="site")
    assert table.filter(variable="site").drop("variable").rows() == [
        ("north", 10, 2, 3, 4, 0.2, 0.3, 0.4),
        ("south", 4, 0, 4, 0, 0, 1, 0),
        ("other values", 1, 0, 0, 1, 0, 0, 1),
    ]
    assert people_by_level(table, "not_in_rates") == {"under 50": 25, "over 80": 0, "died or left": 2}


@pytest.mark.parametrize(
    ("north", "south", "options", "is_named"),
    [
        # Asked, and people. By SciPy's fisher_exact, p is 0.00065, 0.11 and 0.033. The limit for two groups is 0.025.
        ((10, 100), (30, 100), {}, True),
        ((10, 100), (19, 100), {}, False),
        ((10, 100), (22, 100), {}, False),
        # Beyond chance, but under two points.
        ((0, 2000), (30, 2000), {}, False),
        ((0, 100), (9, 12), {}, True),
        ((0, 100), (9, 12), {"min_cell": 10}, False),
    ],
)
def test_a_group_is_named_for_missing_records_only_if_the_difference_is_real(north, south, options, is_named, tmp_path):
    rows = []
    for site, (asked, size) in {"north": north, "south": south}.items():
        rows += [GAP | {"site": site}] * asked + [{"site": site}] * (size - asked)
    summary = lungrisk.select(people(*rows), criteria="uspstf2021", by="site", output=tmp_path / "out.csv", **options)
    named = f"The group with most missing records is site: south, where {south[0] / south[1]:.1%} must be asked"
    assert (named in str(summary), "missing records" in str(summary)) == (is_named, is_named)
