"""`plan` against lcrisks, R's survey and dampack, and the published totals. See golden/README.md."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import lungrisk
from lungrisk.stats import Survey
from lungrisk.stats.frontier import frontier
from lungrisk.stats.totals import totals_by_selection

HERE = Path(__file__).parent
GOLDEN = HERE / "golden"
PEOPLE = GOLDEN / "plan_people.csv"
AUGMENTED = "augmented: uspstf2021 OR (lyfs_ct_days >= 12 AND age >= 50 AND age <= 80)"
STRATEGIES = {
    "criteria": [
        "uspstf2013,uspstf2021,acs2023",
        *(f"lcrat_{cut[2:]}: lcrat_5y >= {cut} AND age >= 50 AND age <= 80" for cut in ("0.01", "0.02", "0.03")),
        AUGMENTED,
    ],
    "sweep": "lyfs_ct=8,16.2,30",
    "match": "lcdrat",
}
# A rule's name cannot hold a point.
NAMED_AS_IN_R = pl.col("strategy").str.replace("lcrat_0", "lcrat_0.0")
NAN_FOR_NO_ICER = pl.col("icer").fill_null(np.nan)


def close(expected):
    return pytest.approx(expected, rel=1e-8, abs=1e-12, nan_ok=True)


def by_key(results):
    rows = results.select("strategy", "subgroup", "metric", pl.col("estimate", "se").fill_null(np.nan)).iter_rows()
    return {row[:3]: row[3:] for row in rows}


def test_every_total_ratio_and_difference_and_its_error_is_that_of_survey():
    ours = by_key(lungrisk.plan(PEOPLE, **STRATEGIES).results.with_columns(NAMED_AS_IN_R))
    theirs = by_key(pl.read_csv(GOLDEN / "plan_totals.csv"))
    assert len(theirs) == 604
    for key, expected in theirs.items():
        assert ours[key] == close(expected), key


def test_a_sweep_within_ages_is_the_rule_written_out():
    ours = by_key(lungrisk.plan(PEOPLE, criteria="uspstf2013", sweep="lcrat@5=0.01,2%,.030", ages="50-80").results)
    theirs = by_key(pl.read_csv(GOLDEN / "plan_totals.csv").filter(pl.col("strategy").str.starts_with("lcrat")))
    assert len(theirs) == 165
    for key, expected in theirs.items():
        assert ours[key] == close(expected), key


def test_the_stored_scenario_gives_the_costs_and_the_frontier_of_dampack():
    planning = lungrisk.plan(PEOPLE, **STRATEGIES, scenario=HERE / "stored_scenarios/everything.toml")
    ours = by_key(planning.results.with_columns(NAMED_AS_IN_R))
    by_cost = planning.tables["frontier"].filter(frontier="cost").with_columns(NAMED_AS_IN_R, NAN_FOR_NO_ICER)
    for expected in pl.read_csv(GOLDEN / "plan_costs.csv").with_columns(NAN_FOR_NO_ICER).iter_rows(named=True):
        name = expected["strategy"]
        for metric in ("screened", "scans_year_1", "deaths_averted", "life_years_discounted"):
            assert ours[name, "all", metric][0] == close(expected[metric]), (name, metric)
        assert ours[name, "all", "cost"] == close((expected["cost"], expected["cost_se"]))
        standing = by_cost.filter(strategy=name).row(0, named=True)
        assert (standing["status"], standing["icer"]) == (expected["status"], close(expected["icer"]))
        # The scenario's adherence, which changes none of the above.
        assert ours[name, "all", "scans_year_3"][0] == close(0.55 * expected["scans_year_1"])
        assert ours[name, "all", "scanners_year_1"][0] == close(expected["scans_year_1"] / 5000)


def test_without_adherence_the_scans_are_at_the_trials_attendance():
    workload = lungrisk.plan(PEOPLE, criteria="uspstf2013", scenario={"uptake": "uptake"}).tables["workload"]
    expected = pl.read_csv(GOLDEN / "plan_costs.csv").filter(strategy="uspstf2013").select("^scans_year_.$")
    assert workload.filter(strategy="uspstf2013").select(expected.columns).row(0) == close(expected.row(0))


@pytest.mark.parametrize("table", pl.read_csv(GOLDEN / "plan_frontier.csv").partition_by("case"), ids=lambda t: t[0, 0])
def test_the_frontier_is_dampacks(table):
    standings = sorted(frontier(table["cost"].to_list(), table["effect"].to_list()), key=lambda s: s.strategy)
    assert [standing.status for standing in standings] == table["status"].to_list()
    assert [standing.icer for standing in standings] == close(table["icer"].cast(float).fill_null(np.nan).to_list())


@pytest.mark.parametrize("design", ["none", "strata", "clusters", "many clusters", "few clusters"])
def test_all_selections_at_once_get_the_variance_of_each_alone(design):
    """Against `Survey.covariance`, which other tests hold against R. There are more people than are summed at once."""
    random = np.random.default_rng(3)
    size = 12_000
    strata = None if design == "none" else random.integers(400 if design == "strata" else 2, size=size)
    clusters = {"clusters": 30, "many clusters": 900, "few clusters": 2}.get(design)
    clusters = clusters and random.integers(clusters, size=size)
    whole = Survey(random.uniform(1, 9, size), strata=strata, clusters=clusters, fewest_clusters=9)
    survey = whole.take(random.random(size) < 0.8)
    values = {name: random.random(survey.weights.size) for name in "ab"}
    selections = random.integers(-1, 2, (survey.weights.size, 3), dtype=np.int8)
    for selected, totals in zip(selections.T, totals_by_selection(values, selections, survey), strict=True):
        part, everyone = survey.weights * selected * values["a"], survey.weights * values["b"]
        ratio = part.sum() / everyone.sum()
        variance = survey.covariance((part - ratio * everyone)[None] / everyone.sum())[0, 0]
        estimate = totals.estimate(totals.selected("a") / totals.everyone("b"))
        assert (estimate.estimate, estimate.se) == close((ratio, np.sqrt(variance)))


def test_a_lonely_cluster_is_compared_with_the_mean_of_all():
    """By hand: clusters of 1 and 3 give 2 × (1 + 1), and a lonely 8 gives (8 − 4)²."""
    survey = Survey([1, 3, 8], strata=[1, 1, 2], clusters=[1, 2, 1])
    (totals,) = totals_by_selection({"people": np.ones(3)}, np.ones((3, 1), dtype=np.int8), survey)
    assert totals.estimate(totals.selected("people")).se == close(np.sqrt(4 + 16))


def test_the_published_totals_are_reached_on_a_later_year_of_the_survey(real_data):
    survey, published = real_data / "cohorts/nhis_2017_filled.csv.gz", pl.read_csv(GOLDEN / "plan_published.csv")
    runs = {
        "Cheung 2019": lungrisk.plan(survey, criteria="uspstf2013", sweep=["lcdrat=0.014", "lyfs_ct=16.2"]),
        "Landy 2021": lungrisk.plan(
            survey, criteria=["uspstf2013,uspstf2021", AUGMENTED], where="age >= 50 AND age <= 80"
        ),
    }
    names = {
        "lcdrat_5y >= 0.014": "lcdrat_0.014",
        "lyfs_ct_days >= 16.2": "days_16.2",
        "uspstf2021 or lyfs_ct_days >= 12": "augmented",
    }
    for source, planning in runs.items():
        ours = by_key(planning.results)
        for row in published.filter(source=source).iter_rows(named=True):
            subgroup = row["subgroup"].partition("; ")[2] or "all"
            estimate, _ = ours[names.get(row["strategy"], row["strategy"]), subgroup, row["metric"]]
            assert estimate == pytest.approx(row["reached"], rel=1e-5), row
            if row["difference_is"] == "relative":
                assert estimate == pytest.approx(row["published"], rel=0.05), row
            elif subgroup != "race=asian":
                assert estimate == pytest.approx(row["published"], abs=0.02 if subgroup == "all" else 0.025), row
