"""What is particular to single models, and the commands that describe them."""

from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from examples import people, score_one, table

import lungrisk
from lungrisk import UsageError


@pytest.mark.parametrize("name", ["knoke", "canpredict"])
def test_a_model_without_public_coefficients_says_how_to_supply_them(run, name):
    people({}).write_csv("people.csv")
    refusal = run("score", "people.csv", "-m", name)
    assert refusal.exit_code == 2
    for text in (refusal.stderr, run("models", "show", name).stdout):
        assert all(words in " ".join(text.split()) for words in ("are not public", "model file", "to a cohort"))


def test_unverified_parameters_are_named_in_every_output(run):
    lungrisk.simulate("plco", 3000, missing="none", output="cohort.csv")
    scored = run("score", "cohort.csv", "-m", "tsce_incidence")
    studied = run("validate", "cohort.csv", "-m", "tsce_incidence", "--outcome", "lung_cancer", "-o", "out")
    drawn = run("models", "plot", "-m", "tsce_incidence", "-o", "out/plot.svg")
    made = run("simulate", "--preset", "nlst", "-n", "9", "--truth", "tsce_incidence", "-o", "made.csv")
    about_no_model = ("flow", "cohort", "totals", "observed", "subgroup_sizes", "study")
    files = [path for path in Path("out").rglob("*.*") if path.stem not in about_no_model]
    texts = [scored.stdout, scored.stderr, studied.stdout, drawn.stdout, made.stderr]
    assert all("unverified parameters" in text for text in texts)
    assert [path for path in files if "unverified parameters" not in path.read_text(encoding="utf-8")] == []
    assert "_like_" not in Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("models", [None, "tsce_incidence"])
def test_unverified_parameters_decide_nobodys_screening(models):
    with pytest.raises(UsageError, match="unverified parameters"):
        lungrisk.score(people({}), models=models, criteria="mine: tsce_incidence_6y > 0.01")


def test_a_score_has_no_horizon_to_choose():
    with pytest.raises(UsageError, match="gives a ranking score, with no horizon"):
        score_one({}, models="hunt_reduced@6")


def test_a_gap_in_one_row_never_moves_a_risk_to_another():
    rows = table("""
        age,smoking_start_age,smoking_years,quit_years,cigarettes_per_day,smoking_status
        60,,,0,20,current
        65,20,25,20,10,former
        70,15,55,0,30,current
    """)
    # lcmodels 2.0.0 gives these two values, but to the wrong people.
    expected = [None, pytest.approx(0.0037, abs=5e-5), pytest.approx(0.0518, abs=5e-5)]
    assert lungrisk.score(rows, models="hoggart")["hoggart_1y"].to_list() == expected
    shuffled = pd.DataFrame(rows[::-1].to_dict(as_series=False), index=[7, 7, 7])
    assert list(lungrisk.score(shuffled, models="hoggart")["hoggart_1y"][:2]) == expected[:0:-1]


@pytest.mark.parametrize("name", ["hoggart", "spitz", "pittsburgh", "korean_men"])
def test_someone_who_quit_this_year_counts_as_smoking(name):
    def scored(change):
        return list(score_one({"smoking_start_age": 20} | change, models=name, assume="reference").values())

    risk, note, _ = scored({"smoking_status": "former", "quit_years": 0.5})
    assert risk == scored({})[0] != scored({"smoking_status": "former", "quit_years": 1})[0]
    assert "quit under a year ago" in note


def test_qcancer_holds_bmi_to_its_range_and_says_so():
    def scored(change):
        row = score_one(change, models="qcancer10_lung", assume="reference")
        return row["qcancer10_lung_10y"], row["qcancer10_lung_10y_note"]

    assert scored({"bmi": 45})[0] == scored({"bmi": 40})[0]
    assert "bmi outside 20-40" in scored({"bmi": 45})[1]
    assert scored({"townsend": -7})[0] == pytest.approx(scored({"townsend": -7 + 1e-9})[0])
    assert scored({"age": 62.9})[0] == scored({})[0]


def test_an_earlier_cancer_does_not_say_where_it_was():
    known = dict.fromkeys(("townsend", "alcohol", "asthma", "asbestos"), 0) | {"ethnicity": "white"}
    scored = lungrisk.score(people(known, known | {"personal_cancer": 1}), models="qcancer10_lung")
    assert scored["qcancer10_lung_10y"].is_null().to_list() == [False, True]
    assert "prior_oral_cancer missing" in scored["qcancer10_lung_10y_note"][1]
    assert "breast" not in scored["qcancer10_lung_10y_note"][1]


def test_a_relative_with_lung_cancer_outranks_an_assumption_of_no_smoking_related_cancer():
    def spitz(change):
        return score_one(change, models="spitz", assume="reference")["spitz_1y"]

    assert spitz({"family_lung_cancer": 1}) == spitz({"family_smoking_cancer": 1}) > spitz({})


def test_a_models_own_variable_can_be_mapped_and_is_otherwise_left_alone(tmp_path):
    (tmp_path / "my.toml").write_text('[columns]\nfasting_glucose = { from = "mmol", scale = 18.016 }')
    options = {"models": "korean_men", "assume": "reference"}
    mapped = score_one({"mmol": 8}, layout=tmp_path / "my.toml", **options)
    assert mapped == score_one({"fasting_glucose": 144}, **options)
    towns = people(*[{"urban": "city"}] * 30)
    assert lungrisk.score(towns, models="plcom2012", where="urban = 'city'").height == 30


def test_the_plot_draws_the_five_people_of_ten_haaf(run):
    done = run("models", "plot")
    # By hand from the coefficients: 0.222779, 0.015426, 0.003015, 0.000785 and 0.000471.
    assert "plcom2012_6y 22% 1.5% 0.30% 0.079% 0.047%" in " ".join(done.stdout.split())
    drawn = "".join(ElementTree.parse("lungrisk-models.svg").getroot().itertext())
    assert all(words in drawn for words in ("Person 5", "PLCOm2012 (6 y)", "0.079%"))


def test_the_plot_draws_a_few_people_of_a_file_without_their_ids(run):
    people(*({"id": f"secret{row}", "age": 40 + row} for row in range(25))).write_csv("people.csv")
    assert "more than the 20 people" in run("models", "plot", "people.csv").stderr
    done = run("models", "plot", "people.csv", "--where", "age = 62", "-o", "one.svg")
    assert ("Row 23" in done.stdout, "2.3%" in done.stdout) == (True, True)
    assert "secret" not in Path("one.svg").read_text(encoding="utf-8")
    assert run("models", "plot", "people.csv", "--where", "age > 60", "-o", "few.png").exit_code == 0
    assert Path("few.png").read_bytes().startswith(b"\x89PNG")
