"""A person's results depend on their record and the assumptions: not on what else is asked for, nor on the door."""

import json

import polars as pl
import pytest
from examples import A_PLCOM2012, A, people
from starlette.testclient import TestClient

import lungrisk
from lungrisk.web.app import create_app
from lungrisk.web.catalogue import ServerCatalogue

NO_EARLIER_CANCER = "mine: prior_lung_cancer = 0"
NOT_FOR_THEM = "has had lung cancer, and the model is for people who have not"


@pytest.fixture(scope="module")
def client():
    app = create_app(ServerCatalogue.of(criteria=NO_EARLIER_CANCER))
    return TestClient(app, base_url="http://localhost:8000")


@pytest.mark.parametrize(
    ("day", "as_of"), [({"baseline_date": "2020-01-01"}, None), ({}, "2020-01-01"), ({}, None)], ids=str
)
def test_a_date_of_lung_cancer_outranks_an_assumption_whatever_else_is_asked(client, day, as_of):
    records = [A | day | {"lung_cancer_date": date} for date in ("2015-01-01", "2015", None, "last spring")]
    frame, expected = pl.DataFrame(records), ["no", "no", "yes", "unknown"]
    options = {"assume": "reference", "as_of": as_of}
    for more in ({}, {"keep": "lung_cancer_date"}, {"models": "bach"}, {"models": []}, {"where": "age > 1"}):
        assert lungrisk.score(frame, criteria=NO_EARLIER_CANCER, **options, **more)["mine"].to_list() == expected
    for rules in ([], NO_EARLIER_CANCER):
        notes = lungrisk.score(frame, models="plcom2012", criteria=rules, **options)["plcom2012_6y_note"]
        assert notes.to_list() == [NOT_FOR_THEM, NOT_FOR_THEM, None, None]
    request = {"people": records, "criteria": ["mine"], "assume": ["reference"], "as_of": as_of}
    assert [row["mine"] for row in client.post("/api/score", json=request).json()["results"]] == expected
    for record, answer in zip(records[:3], expected, strict=False):
        assert lungrisk.risk(record, criteria=NO_EARLIER_CANCER, **options)["mine"] == answer


def test_a_date_of_death_answers_a_rule_on_the_flag():
    frame = people({"death_date": "2015-01-01", "deceased": 0}, {"death_date": None, "deceased": 0})
    assert lungrisk.score(frame, criteria="mine: deceased = 0")["mine"].to_list() == ["no", "yes"]


@pytest.mark.parametrize("start", [{"followup_years": 3}, {"Index date": "2010-01-01"}])
def test_a_diagnosis_during_follow_up_is_not_made_an_earlier_one(start):
    frame = people(start | {"lung_cancer_date": "2013-01-01"})
    assert lungrisk.score(frame, models="plcom2012")["plcom2012_6y_note"].to_list() == [None]


def test_a_saved_table_does_not_take_an_outcome_for_an_earlier_cancer():
    read = lungrisk.read(people({"lung_cancer_date": "2013-01-01", "prior_lung_cancer": 0}))
    assert read["prior_lung_cancer"].to_list() == [0]


@pytest.mark.parametrize(
    ("person", "fault"),
    [
        ({"age": None, "birth_date": "1945-06-01", "smoking_years": 90}, "smoking_years exceeds age"),
        ({"quit_date": "2005-06-01"}, "a current smoker has quit_years above 0"),
    ],
)
def test_someone_elses_old_record_undoes_no_contradiction(client, person, fault):
    records = [A | person | {"baseline_date": "2026-03-01"}, A | {"baseline_date": "2020-01-01"}]
    # Either date alone would give a no. A request is one batch, whereas a frame may be split.
    request = {"people": records, "criteria": ["nlst"], "models": ["plcom2012"], "as_of": "2026-03-01"}
    beside, _ = client.post("/api/score", json=request).json()["results"]
    (alone,) = client.post("/api/score", json=request | {"people": records[:1]}).json()["results"]
    assert (beside, beside["plcom2012_6y_note"], beside["nlst"]) == (alone, fault, "unknown")


def test_another_models_reference_value_fills_no_gap():
    # PLCOm2012 needs personal_cancer, and a 0 for that would make every site 0.
    frame = people({"prior_renal_cancer": None}, {"prior_renal_cancer": 0}).drop("personal_cancer")
    for models in ("qcancer10_lung", "qcancer10_lung,plcom2012"):
        row = lungrisk.score(frame, models=models, assume="reference").row(0, named=True)
        assert (row["qcancer10_lung_10y"], row["qcancer10_lung_10y_note"]) == (None, "prior_renal_cancer missing")
    assert row["plcom2012_6y"] == pytest.approx(A_PLCOM2012, abs=5e-9)


@pytest.mark.parametrize("rule", ["mine: emphysema = 1", "mine: emphysema = 1 AND lcrat >= 0"])
def test_one_models_stand_in_decides_nothing_else(rule):
    # LCRAT takes COPD for emphysema. This person may have chronic bronchitis instead.
    frame = people({"copd": 1})
    alone = lungrisk.select(frame, criteria=rule, models="spitz")
    beside = lungrisk.select(frame, criteria=rule, models="spitz,lcrat")
    assert beside.select("decision", "ask_about").row(0) == ("ask", "emphysema")
    assert beside.select(alone.columns).equals(alone)


@pytest.mark.parametrize(("emphysema", "decision"), [({}, "invite"), ({"emphysema": None}, "ask")])
def test_a_stand_in_settles_a_decision_only_where_the_input_has_no_column(emphysema, decision):
    person = A | {"copd": 1} | emphysema
    without, with_it = (lungrisk.risk(person | {"emphysema": flag}, models="lcrat")["lcrat_5y"] for flag in (0, 1))
    rule = f"mine: lcrat >= {(without + with_it) / 2}"
    assert lungrisk.select(pl.DataFrame([person]), criteria=rule)["decision"].to_list() == [decision]
    assert lungrisk.risk(person, criteria=rule)["mine_decision"] == decision


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("cigarettes_per_day", [1, 1.5, 0.5, 2], "looks like packs"),
        ("copd", [1, 1, 1, 2], "looks coded 1 and 2"),
        ("cigarettes_per_day", [20, 10, 15] + [99] * 3, "usual code for a missing value"),
        ("sex", [1, 2], "most of its values are not"),
    ],
)
def test_a_request_is_refused_for_the_columns_that_a_file_is(client, name, values, message):
    records = [A | {name: value} for value in values]
    with pytest.raises(lungrisk.InputError, match=message):
        lungrisk.score(pl.DataFrame(records, strict=False))
    answer = client.post("/api/score", json={"people": records})
    assert (answer.status_code, message in answer.text) == (422, True)


def test_a_stated_unit_does_not_excuse_a_code_for_a_gap(client):
    records = [A | {"cigarettes_per_day": amount} for amount in (20, 10, 15, 99, 99, 99)]
    answer = client.post("/api/score", json={"people": records, "units": {"cigarettes_per_day": "cigarettes"}})
    assert (answer.status_code, "usual code" in answer.text) == (422, True)


def test_one_wrong_value_among_several_people_costs_only_its_own_result(client):
    records = [A | {"bmi": 999}, A | {"bmi": None}]
    first, _ = client.post("/api/score", json={"people": records, "models": ["plcom2012"]}).json()["results"]
    assert first["plcom2012_6y_note"] == "bmi is not a number from 10 to 100"


def test_a_never_smoker_costs_a_request_no_default_model(client):
    never = A | {"smoking_status": "never", "cigarettes_per_day": 0, "smoking_years": 0}

    def results(*records):
        return client.post("/api/score", json={"people": records}).json()["results"]

    assert results(A, never)[0] == results(A)[0]
    assert results(A, never)[0]["plcom2012_6y"] == pytest.approx(A_PLCOM2012, abs=5e-9)
    assert [name for name in results(never)[0] if name.startswith("plco")] == ["plcoall2014_6y", "plcoall2014_6y_note"]


@pytest.mark.parametrize(
    "command",
    [
        ["score"],
        ["score", "-m", "bach", "-o", "out.csv"],
        ["select", "-c", "nlst"],
        ["select", "-c", "nlst", "-o", "out.csv", "--report", "out"],
        ["check"],
        ["check", "-o", "out.csv"],
        ["impute", "-o", "out.csv"],
        ["models", "plot", "-o", "out.svg"],
        ["validate", "-o", "out"],
        ["develop", "--recipe", "cox", "--predictors", "age", "-o", "out"],
        ["recalibrate", "-m", "plcom2012", "-o", "out"],
    ],
    ids=" ".join,
)
def test_a_where_that_keeps_nobody_stops_every_verb_before_it_writes(run, tmp_path, command):
    outcomes = [{"lung_cancer": 1, "followup_years": 2}, {"lung_cancer": 0, "followup_years": 7}]
    people(*outcomes, outcomes[1] | {"age": None}).write_csv(tmp_path / "people.csv")
    done = run(*command, "people.csv", "--where", "age > 90")
    assert (done.exit_code, done.stdout, [path.name for path in tmp_path.iterdir()]) == (2, "", ["people.csv"])
    assert "--where keeps nobody of the 3 people in people.csv: it is false for 2 and unknown for 1." in done.stderr


def test_a_where_may_keep_only_people_far_down_the_file():
    frame = people({}).sample(10_002, with_replacement=True).with_row_index("place")
    assert lungrisk.select(frame, criteria="nlst", where="place > 10000")["decision"].to_list() == ["invite"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--age", 60, "--set", "Age=75"], "age is given twice"),
        (["--smoking-status", "never", "--set", "Smoking status=current"], "smoking_status is given twice"),
        (["--set", "pack-years=10", "--set", "PACK_YEARS=30"], "pack_years is given twice"),
        (["--age", 60, "--set", "Patient age=75"], "Give it once, as age"),
    ],
)
def test_the_command_refuses_a_variable_given_twice(run, arguments, message):
    done = run("risk", *arguments)
    assert (done.exit_code, done.stdout, message in done.stderr) == (2, "", True)


def test_every_other_door_refuses_a_variable_given_twice(client):
    for person, keywords in (({"age": 60, "Age": 75}, {}), ({"age": 60}, {"age": 75}), ({"AGE": 60}, {"age": None})):
        with pytest.raises(lungrisk.InputError, match="age is given twice"):
            lungrisk.risk(person, **keywords)
    with pytest.raises(lungrisk.InputError, match="count as the same name"):
        lungrisk.score(people({"Age": 75}))
    for repeated in ('"age": 75', '"Age": 75', '"id": 1, "ID": 2'):
        body = f'{{"people": [{json.dumps(A)[:-1]}, {repeated}}}]}}'
        answer = client.post("/api/score", content=body, headers={"Content-Type": "application/json"})
        assert (answer.status_code, "is given twice" in answer.text) == (422, True)
    answer = client.post("/programme/nlst", data={"baseline_date": "2026-03-01", "age": ["60", "75"]})
    assert (answer.status_code, "age is given twice" in answer.text) == (422, True)
    # The same value twice leaves no doubt.
    assert lungrisk.risk(A, Age=62) == lungrisk.risk(A)
