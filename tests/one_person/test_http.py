import html
import re

import httpx2
import polars as pl
import pytest
import schemathesis
from examples import A_PLCOM2012, GOLDEN, A, people
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from starlette.testclient import TestClient

import lungrisk
from lungrisk.criteria.rules import published_rules
from lungrisk.web.app import create_app
from lungrisk.web.catalogue import ServerCatalogue

MODEL_FILE = GOLDEN.parent / "models/format_1/logistic.json"
TOKEN = "made-up-for-this-test"
FORM = {name: str(it) for name, it in A.items()} | {"baseline_date": "2026-03-01", "breaks": "0"}


def client_of(**options):
    app = create_app(ServerCatalogue.of(MODEL_FILE, "ours: my_logistic >= 0.02"), **options)
    return TestClient(app, base_url="http://localhost:8000")


@pytest.fixture(scope="module")
def client():
    return client_of()


def words(answer):
    return " ".join(html.unescape(re.sub("<[^>]+>", "", answer.text)).split())


def test_the_api_gives_what_score_gives(client):
    changes = [{"id": "007"}, {"id": "b", "bmi": None}, {"id": "c", "cigarettes_per_day": 999}]
    asked = {"models": ["plcom2012", "lcrat@3"], "criteria": ["uspstf2021", "poland"]}
    results = client.post("/api/score", json={"people": [A | it for it in changes], **asked}).json()["results"]
    assert results == lungrisk.score(people(*changes), **asked).to_dicts()
    assert results[0]["plcom2012_6y"] == pytest.approx(A_PLCOM2012, abs=5e-9)
    assert client.post("/api/score", json={"people": [A]}).json()["results"] == lungrisk.score(people({})).to_dicts()


def test_the_manuals_request_is_answered(client):
    page = (GOLDEN.parents[1] / "docs/how-to/calculator.md").read_text(encoding="utf-8")
    (request,) = re.findall(r"```json\n(.*?)```", page, re.DOTALL)
    answer = client.post("/api/score", content=request, headers={"Content-Type": "application/json"})
    # A current smoker of 62 with 40 pack-years.
    assert [(row["id"], row["uspstf2021"]) for row in answer.json()["results"]] == [("a", "yes")]


def test_what_was_given_at_start_up_goes_by_its_id(client):
    asked = {"people": [A], "models": ["my_logistic"], "criteria": ["ours"]}
    (found,) = client.post("/api/score", json=asked).json()["results"]
    assert (found["my_logistic_6y"], found["ours"]) == (pytest.approx(A_PLCOM2012, abs=5e-9), "yes")
    assert "my_logistic" in [it["id"] for it in client.get("/api/models").json()]
    assert "ours: eligible" in words(client.post("/programme/ours", data=FORM))


@pytest.mark.parametrize(
    ("change", "status", "place"),
    [
        ({"models": [str(MODEL_FILE.name)]}, 422, ["models", 0]),
        ({"models": ["bach", "column:age"]}, 422, ["models", 1]),
        ({"models": ["plcom2012@5"]}, 422, ["models", 0]),
        ({"criteria": ["mine: age > 1"]}, 422, ["criteria", 0]),
        ({"people": [A | {"age": 620.125}]}, 422, ["people", 0, "age"]),
        ({"people": [A, A | {"agee": 620.125}]}, 422, ["people", 1, "agee"]),
        ({"people": [A | {"sex": 1}]}, 422, ["people", 0, "sex"]),
        ({"people": [A | {"bmi": [620.125]}]}, 422, ["people", 0, "bmi"]),
        ({"people": []}, 422, ["people"]),
        ({"people": [{}] * 5001}, 413, ["people"]),
        ({"assume": ["bmi=heavy"]}, 422, ["assume"]),
        ({"as_of": "March"}, 422, ["as_of"]),
        ({"where": "age > 50"}, 422, ["where"]),
    ],
)
def test_a_wrong_request_is_refused_by_field_and_not_repeated(client, change, status, place):
    answer = client.post("/api/score", json={"people": [A]} | change)
    assert (answer.status_code, answer.json()["detail"][0]["loc"]) == (status, ["body", *place])
    assert "620.125" not in answer.text


def test_too_large_a_body_is_refused_with_or_without_a_length(server):
    headers = {"Content-Type": "application/json"}
    for content in (b" " * 2_000_001, iter([b" " * 1_000_001] * 2)):
        answer = httpx2.post(f"{server}/api/score", content=content, headers=headers, trust_env=False)
        assert (answer.status_code, answer.headers["cache-control"]) == (413, "no-store")


def test_the_host_is_checked_and_every_answer_is_guarded(client):
    assert client.get("/healthz", headers={"Host": "elsewhere.example"}).status_code == 400
    for path in ("/", "/file", "/programme/nlst", "/programme/none", "/openapi.json", "/docs"):
        answer = client.get(path)
        assert answer.headers["content-security-policy"].startswith("default-src 'none'")
        assert answer.headers["cache-control"] == "no-store"
        if "html" in answer.headers["content-type"]:
            assert all(it in answer.text for it in ("not a certified medical device", "Brock University", "Symptoms"))
            assert "://" not in re.sub(r"<p>Terms.*", "", answer.text)


def test_a_token_is_needed_beyond_loopback_and_then_for_everything(run):
    assert "LUNGRISK_TOKEN" in run("serve", "--host", "0.0.0.0").stderr
    guarded = client_of(token=TOKEN)
    assert [guarded.get(it).status_code for it in ("/", "/api/models", "/healthz")] == [401, 401, 200]
    assert guarded.get("/", auth=("anyone", "wrong")).status_code == 401
    assert guarded.get("/", auth=("anyone", TOKEN)).status_code == 200
    assert guarded.get("/api/models", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200


def test_a_failure_logs_no_value(client, monkeypatch, caplog):
    monkeypatch.setattr("lungrisk.web.endpoints.read_people", lambda people, _, **__: float(dict(people[0])["sex"]))
    assert client.post("/api/score", json={"people": [A]}).status_code == 500
    assert ("ValueError" in caplog.text, "male" in caplog.text) == (True, False)


def test_schemathesis_finds_no_server_error(server):
    @given(schemathesis.openapi.from_url(f"{server}/openapi.json")["/api/score"]["POST"].as_strategy())
    @settings(max_examples=15, suppress_health_check=list(HealthCheck))
    def send(case):
        case.call_and_validate(checks=[schemathesis.checks.not_a_server_error])

    send()


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"smoking_years": "", "smoking_start_age": "17", "breaks": "5"}, "years smoked 40; pack-years 40"),
        ({"smoking_years": "", "smoking_start_age": "17", "breaks": ""}, "Depends on years smoked"),
        ({"cigarettes_per_day": "", "packs": "1,5"}, "cigarettes a day 30;"),
        # 70 g a week is 20 a day; 2 bowls are 5, and a large cigar 4.
        ({"cigarettes_per_day": "1", "grams": "70", "pipes": "2", "large_cigars": "1"}, "cigarettes a day 30;"),
        ({"bmi": "", "height": "200", "pounds": "220.462"}, "BMI 25;"),
        ({"smoking_status": "former", "smoking_years": "30", "quit_year": "2011"}, "Ask about the month of stopping"),
        ({"smoking_status": "former", "smoking_years": "30", "quit_age": "42"}, "you stopped at least 19"),
        ({"age": "", "birth_date": "1976-03-02", "smoking_years": "30"}, "Check again on 2 March 2026"),
        ({"age": "", "birth_date": "1976-03-01", "smoking_years": "30"}, "USPSTF 2021: eligible"),
        ({"smoking_status": "never"}, "you have never smoked"),
        ({"prior_lung_cancer": "1", "age": "x"}, "USPSTF 2021: not for screening"),
        ({"bmi": "", "feet": "5.10"}, "Give whole feet"),
        ({"cigarettes_per_day": "1"}, "Take this figure with care"),
        ({"cigarettes_per_day": "", "pipes": "4"}, "This counts other tobacco as cigarettes"),
        ({"packs": "1"}, "Answer in one way only"),
        ({"smoking_start_age": "16"}, "give 46 years of smoking, which is not the total"),
        ({"smoking_years": "70"}, "Check this: years smoked exceeds age"),
        ({"bmi": "", "feet": "2", "weight": "80"}, "height must be a number from 100 to 250"),
        ({"smoking_status": "former", "quit_year": "2030"}, "in the future"),
        ({"age": '"><b>'}, "must be a number from 0 to 120"),
    ],
)
def test_the_form_does_the_arithmetic_or_names_the_fault(client, change, shown):
    answer = client.post("/programme/uspstf2021", data=FORM | change)
    assert shown in words(answer)
    assert '"><b>"' not in answer.text


def test_benefits_are_those_of_ncis_software(client):
    # The figures of lcmodels.
    row = pl.read_csv(GOLDEN / "screening_outcomes.csv").row(0, named=True)
    form = {name: str(it) for name, it in row.items()} | {"baseline_date": "2026-03-01"}
    form |= {"copd": form["emphysema"], "family_lung_cancer": str(min(row["family_lung_cancer_count"], 1))}
    text = words(client.post("/programme/nccn", data=form))
    for column, label in (("deaths_averted", "averted"), ("extra_diagnoses", "extra"), ("fp_any", "more")):
        assert f"{1000 * row[f'expected_{column}']:.0f} {label}" in text


_ANSWERS = st.sampled_from(
    ["", "", "0", "1", "2", "17", "30", "55", "62", "200", "2019", "former", "never", "-1", "1e999"]
)
_FIELDS = [*FORM, "smoking_start_age", "quit_year", "quit_age", "quit_years", "packs", "feet", "stones", "asbestos"]


@given(st.sampled_from([*published_rules()]), st.dictionaries(st.sampled_from(_FIELDS), _ANSWERS, max_size=4))
def test_any_form_gets_a_result_or_a_message(client, rule, change):
    answer = client.post(f"/programme/{rule}", data=FORM | change)
    assert {200: "A note for the record", 422: "Check your answers"}[answer.status_code] in answer.text


def test_several_people_are_checked_as_a_file_is_until_the_request_states_the_unit(client):
    def answer(amounts, **more):
        rows = [A | {"cigarettes_per_day": amount} for amount in amounts]
        return client.post("/api/score", json={"people": rows, "models": [], **more})

    assert answer([1]).json()["results"] == [{"uspstf2021": "no"}]
    refused = answer([1, 1.5])
    assert (refused.status_code, "looks like packs" in refused.text) == (422, True)
    for unit, expected in {"packs": "yes", "cigarettes": "no"}.items():
        stated = answer([1, 1.5], units={"cigarettes_per_day": unit})
        assert stated.json()["results"] == [{"uspstf2021": expected}] * 2
    assert answer([1], units={"cigarettes_per_day": "cartons"}).status_code == 422


def test_an_extracted_row_is_scored_with_its_exclusion_however_long_its_notes(client):
    person = A | {"exclusion": "left", "not_recorded": "copd", "records_note": "a long note; " * 40}
    (result,) = client.post("/api/score", json={"people": [person]}).json()["results"]
    assert result["uspstf2021_note"] == "has left the practice"
