"""Reasons are data: what is counted, merged and shown does not depend on how they are worded."""

import pickle

import polars as pl
import pytest

import lungrisk
from lungrisk.people import reasons
from lungrisk.people.reasons import Reason, ReasonKind

SMOKER = {"age": 62, "smoking_status": "current", "cigarettes_per_day": 20, "smoking_years": 40}


@pytest.mark.parametrize("kind", ReasonKind)
def test_every_kind_has_words_and_survives_the_trip_to_a_cluster(kind):
    reason = Reason(kind, "bmi", ("height", "weight"))
    assert "{" not in str(reason)
    assert {reason: 1}[pickle.loads(pickle.dumps(reason))] == 1


def test_one_fault_that_empties_two_inputs_is_said_and_counted_once(tmp_path):
    people = pl.DataFrame([SMOKER | {"sex": "male"}, SMOKER | {"sex": "male", "smoking_years": 70}])
    tally = lungrisk.score(people, models="bach", assume="asbestos=0", output=tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["bach_10y_note"][1] == "smoking_years exceeds age"
    assert "1 not scored: smoking_years exceeds age (1)\n" in str(tally)
    assert tally.assumed == {"asbestos=0": 1}


def test_rewording_every_reason_changes_no_result(monkeypatch, tmp_path):
    people = pl.DataFrame([SMOKER, SMOKER | {"age": None}, SMOKER | {"smoking_years": 70}])

    def results():
        tally = lungrisk.score(people, models="plcom2012", assume="reference", output=tmp_path / "out.csv")
        decided = lungrisk.select(people, criteria="nhs_england")
        reasons_given = decided["reason"].str.count_matches(";").to_list()
        cures = lungrisk.check(people).tables["models"]["cure"].to_list()
        return tally.assumed, tally.reasons, decided["decision"].to_list(), reasons_given, cures

    before = results()
    monkeypatch.setattr(reasons, "_SENTENCES", {kind: f"{kind.value} {{variable}} {{value}}" for kind in ReasonKind})
    assert results() == before
