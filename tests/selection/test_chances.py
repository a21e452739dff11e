"""`select --chances`. The expected chances are worked out by hand from how each file is made."""

import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import lungrisk
from lungrisk.errors import InputError
from lungrisk.files import table
from lungrisk.results import metrics
from lungrisk.selection import chances, donors

HISTORY = ["cigarettes_per_day", "smoking_years", "quit_years"]
MAN = {"age": 60, "sex": "male"}
SMOKER = MAN | {"smoking_status": "current", "smoking_years": 40, "quit_years": 0}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def people(*groups: tuple[int, dict]) -> pl.DataFrame:
    rows = [record for times, record in groups for _ in range(times)]
    return pl.DataFrame(rows, infer_schema_length=None).with_row_index("id")


# After 40 years, 10 a day are 20 pack-years. So half of these men qualify, and all of these women.
FULLER = [(100, SMOKER | {"cigarettes_per_day": amount}) for amount in (3, 7, 15, 30)]
WOMEN = (400, SMOKER | {"sex": "female", "cigarettes_per_day": 20})
NEVER = MAN | {"smoking_status": "never"}


def chances_of(data, criteria="uspstf2021", **options):
    return lungrisk.select(data, criteria=criteria, chances=True, **options)["chance"]


def test_a_chance_follows_what_is_known_of_the_person():
    asked = [
        SMOKER,
        SMOKER | {"sex": "female"},
        # 7, 15 or 30 a day.
        SMOKER | {"cigarettes_per_day_low": 5},
        # 3, 7 or 15.
        SMOKER | {"cigarettes_per_day_high": 19},
        # A third of the men have smoked.
        MAN,
        # Never-smokers' complete records say nothing of someone who has smoked.
        MAN | {"ever_smoked": 1},
        MAN | {"cigarettes_per_day": 30},
    ]
    data = people(*((1, person) for person in asked), *FULLER, WOMEN, (800, NEVER), (10, SMOKER))
    decided = lungrisk.select(data, criteria="uspstf2021", chances=True)
    assert decided["chance"][:7].to_list() == pytest.approx([1 / 2, 1, 2 / 3, 1 / 3, 1 / 6, 1 / 2, 1], abs=0.04)
    assert decided["chance"].max() == 0.999
    assert decided["chance"][7:-10].is_null().all()
    assert decided.drop("chance").equals(lungrisk.select(data, criteria="uspstf2021"))


def test_a_long_history_makes_a_recent_quitting_likelier():
    former = MAN | {"smoking_status": "former", "cigarettes_per_day": 40}
    # Everyone started at 20, so whoever smoked for 30 years quit 10 years ago, and not 25.
    histories = [(100, former | {"smoking_years": years, "quit_years": 40 - years}) for years in (15, 30)]
    data = people(*((1, former | known) for known in ({"smoking_years": 30}, {"smoking_years": 15}, {})), *histories)
    assert chances_of(data)[:3].to_list() == pytest.approx([1, 0, 1 / 2], abs=0.04)


def test_a_file_with_only_pack_years():
    smoker = MAN | {"smoking_status": "current"}
    data = people((1, smoker), (150, smoker | {"pack_years": 10}), (50, smoker | {"pack_years": 30}))
    assert chances_of(data)[0] == pytest.approx(1 / 4, abs=0.04)


def test_neither_the_order_nor_the_batches_matter(monkeypatch):
    data = lungrisk.simulate(preset="ukb", n=1500).select("id", "age", "sex", "smoking_status", *HISTORY)
    data = data.with_columns(pl.when(pl.int_range(pl.len()) % 8 > 0).then(pl.col(HISTORY)))
    monkeypatch.setattr(donors, "MOST_SAMPLED", 1000)
    first = lungrisk.select(data, criteria="uspstf2021", chances=True).sort("id")
    monkeypatch.setattr(table, "BATCH_ROWS", 200)
    monkeypatch.setattr(chances, "_DRAWS_AT_A_TIME", 2000)
    second = lungrisk.select(data.reverse(), criteria="uspstf2021", chances=True).sort("id")
    assert first["chance"].n_unique() > 20
    assert first.equals(second)


def test_the_summary_the_table_and_the_interval(run):
    people((100, SMOKER), (100, SMOKER | {"sex": "female"}), *FULLER, WOMEN).write_csv("people.csv")
    options = ["-c", "uspstf2021", "--chances", "--report", "page", "-o", "out.csv"]
    assert "the first 30% of calls would find about 40% of them" in run("select", "people.csv", *options).output
    # The 100 women come first, and then half of the 100 men qualify.
    calls = pl.read_csv("page/tables/calls.csv").filter(pl.col("per_cent_called").is_in([25, 50, 100]))
    assert calls["calls"].to_list() == [50, 100, 200]
    assert calls["qualifying"].to_list() == pytest.approx([50, 100, 150], abs=3)
    assert "Highest chance first" in Path("page/figures/calls.svg").read_text()
    assert "Whom to call first" in Path("page/report.html").read_text(encoding="utf-8")

    assert run("select", "people.csv", *options, "--min-cell", "15").exit_code == 0
    assert Path("page/tables/calls.csv").read_text().splitlines()[1] == "5,withheld,withheld,withheld"


def test_the_interval_allows_for_few_records():
    data = people((1000, SMOKER), *((10, record) for _, record in FULLER))
    summary = lungrisk.select(data, criteria="uspstf2021", chances=True, output="out.csv")
    (totals,) = summary.findings.tables[chances.CHANCES]
    half_width = (totals[metrics.QUALIFYING_HIGH].estimate - totals[metrics.QUALIFYING_LOW].estimate) / 2
    # A half, learnt from 40 people: 1.96 x 1000 x sqrt(1/4/40 + 1/4/1000) is 158. Luck alone would give 31.
    # Student's t makes that 180, and 16 sets estimate it within 0.45 to 1.63 times (99.9%, by chi-squared).
    assert 0.45 * 180 < half_width < 1.63 * 180


def test_too_few_records_are_refused_however_many_never_smoked():
    data = people((50, SMOKER), *((5, record) for _, record in FULLER), (500, NEVER))
    with pytest.raises(InputError, match=r"cigarettes_per_day for 20 ever-smokers, and 30 are needed.*--chances-from"):
        chances_of(data)


def test_an_input_that_nobody_has_is_refused_until_it_is_assumed_or_lent():
    rule = "ours: pack_years >= 20 AND education <= 2"
    data = people((1, SMOKER), *FULLER)
    with pytest.raises(InputError, match=r"cannot learn education, which nobody in the frame has.*--assume"):
        chances_of(data, rule)
    assert chances_of(data, rule, assume="education=1")[0] == pytest.approx(1 / 2, abs=0.04)
    reference = people(*((50, record | {"education": level}) for _, record in FULLER for level in (1, 5)))
    assert chances_of(data, rule, chances_from=reference)[0] == pytest.approx(1 / 4, abs=0.04)


def test_a_reference_takes_none_of_the_files_options():
    people(*FULLER).rename({"cigarettes_per_day": "q7"}).write_csv("survey.csv")
    Path("survey.toml").write_text('[columns]\ncigarettes_per_day = "q7"\n')
    data = people((1, SMOKER | {"town": "Leeds"}))
    chance = chances_of(data, chances_from="survey.csv::survey.toml", where="town = 'Leeds'")
    assert chance[0] == pytest.approx(1 / 2, abs=0.04)


def test_a_reference_of_smokers_cannot_say_who_has_smoked():
    with pytest.raises(InputError, match="has no never-smokers"):
        chances_of(people((1, MAN), (1, NEVER)), chances_from=people(*FULLER))


def test_those_who_meet_the_rule_and_those_whose_answer_cannot_be_learnt():
    heavy = SMOKER | {"cigarettes_per_day": 30}
    known = {"weight": 80, "fit": 1}
    asked = [(1, heavy | {"fit": 1}), (1, heavy | {"weight": 80}), (1, SMOKER | known)]
    data = people(*asked, *((times, record | known) for times, record in FULLER))
    summary = lungrisk.select(
        data, criteria="ours: pack_years >= 20 AND fit = 1", exclude="heavy: weight > 200", chances=True, output="o.csv"
    )
    assert pl.read_csv("o.csv")["chance"][:3].to_list() == [1, None, pytest.approx(1 / 2, abs=0.04)]
    assert "The chance is 1 for 1," in str(summary)
    assert "no chance given for 1 more" in str(summary)


def test_an_assumed_no_is_drawn_afresh_or_left_empty():
    options = {"criteria": "ours: pack_years >= 20 AND education <= 2", "assume": "education=5", "ask_assumed": True}
    heavy = SMOKER | {"cigarettes_per_day": 30}
    assert chances_of(people((1, heavy), *FULLER), **options)[0] is None
    fuller = [(100, heavy | {"education": level}) for level in (1, 3, 4, 5)]
    assert chances_of(people((100, heavy), *fuller), **options)[0] == pytest.approx(1 / 4, abs=0.04)


def test_a_band_will_do_for_the_amount():
    bands = [{"cigarettes_per_day_low": low, "cigarettes_per_day_high": high} for low, high in ((1, 9), (20, 39))]
    data = people((1, SMOKER), (300, SMOKER | bands[0]), (100, SMOKER | bands[1]))
    assert chances_of(data)[0] == pytest.approx(1 / 4, abs=0.04)


def test_nobody_to_ask():
    assert chances_of(people((3, NEVER))).is_null().all()


def test_a_model_can_be_sent_to_a_cluster(monkeypatch):
    learnt_from = chances.ChanceModel.learnt_from
    monkeypatch.setattr(
        chances.ChanceModel, "learnt_from", lambda *args: pickle.loads(pickle.dumps(learnt_from(*args)))
    )
    assert chances_of(people((1, SMOKER), *FULLER))[0] == pytest.approx(1 / 2, abs=0.04)


def test_half_of_the_histories_in_nhanes(real_data):
    cohort = pl.read_csv(real_data / "cohorts/nhanes_2001_2018.csv.gz", infer_schema_length=None)
    cohort = cohort.filter(pl.col("age").is_between(50, 79), pl.col("smoking_status") != "never").drop_nulls(HISTORY)
    cohort = cohort.select("id", "age", "sex", "race", "smoking_status", *HISTORY)
    pack_years = pl.col("cigarettes_per_day") * pl.col("smoking_years") / 20
    truth = cohort.select("race", qualifies=(pack_years >= 20) & (pl.col("quit_years") <= 15))
    is_kept = pl.Series(np.random.default_rng(0).random(cohort.height) < 0.5)
    chance = chances_of(cohort.with_columns(pl.when(is_kept).then(pl.col(HISTORY))))
    asked = truth.with_columns(chance).drop_nulls("chance").sort("chance", descending=True, maintain_order=True)
    assert asked["chance"].mean() == pytest.approx(asked["qualifies"].mean(), abs=0.03)
    assert asked["qualifies"][: int(0.3 * asked.height)].sum() >= 0.45 * asked["qualifies"].sum()
    for _, group in asked.group_by("race"):
        # Both halves are samples, so a small group's means differ by luck: three standard errors.
        by_luck = 3 * group["qualifies"].std() * (2 / group.height) ** 0.5
        assert group["chance"].mean() == pytest.approx(group["qualifies"].mean(), abs=max(by_luck, 0.03))


def test_a_current_smokers_old_record_has_grown_since():
    """Of those known to have smoked for 18 to 30 years, whoever still smokes has smoked for 30."""
    smoker = MAN | {"smoking_status": "current", "cigarettes_per_day": 20}
    old_record = smoker | {"smoking_years": 18, "smoking_years_low": 18, "smoking_years_high": 30}
    assert chances_of(people((1, smoker), (100, old_record)))[0] == 0.999


@pytest.mark.parametrize("never_smokers", [0, 50])
def test_a_list_of_smokers_says_what_it_took_an_unknown_status_for(never_smokers):
    data = people((1, MAN), (10, SMOKER), *FULLER, (never_smokers, NEVER))
    summary = lungrisk.select(data, criteria="uspstf2021", chances=True, output="out.csv")
    assert ("taken to have smoked" in str(summary)) == (never_smokers == 0)
