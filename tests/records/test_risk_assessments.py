"""`score -o risks.ndjson`."""

import gzip
import json
import math
from pathlib import Path

import pytest
from fhir.resources.R4B.riskassessment import RiskAssessment

HEADER = (
    "id,age,sex,smoking_status,cigarettes_per_day,smoking_years,quit_years,bmi,race,education,"
    "copd,personal_cancer,family_lung_cancer"
)
# At PLCOm2012's centres, so that its logit is the constant and the term for a current smoker (Tammemägi 2013, table 2).
CENTRED = "62,male,current,20,27,0,27,white,4,0,0,0"
LOGIT = -4.532506 + 0.2597431 - 1.822606 * (10 / 20 - 0.4021541613) - 0.0308572 * (0 - 10)
PER_CENT = 100 / (1 + math.exp(-LOGIT))


@pytest.fixture
def written(run):
    def score(rows, *options, header=HEADER, name="risks.ndjson"):
        Path("people.csv").write_text("\n".join([header, *rows]) + "\n", encoding="utf-8")
        done = run("score", "people.csv", "-o", name, *options)
        assert done.exit_code == 0, done.output
        content = Path(name).read_bytes()
        lines = (gzip.decompress(content) if name.endswith(".gz") else content).splitlines()
        for line in lines:
            RiskAssessment.model_validate_json(line)
            assert b"null" not in line
        score.summary = done.stderr
        return [json.loads(line) for line in lines]

    return score


def test_the_risk_is_a_percentage_over_its_period(written):
    (resource,) = written([f"7,{CENTRED}"], "-m", "plcom2012", "--as-of", "2028-02-29", name="risks.ndjson.gz")
    assert resource["status"] == "final"
    assert resource["subject"] == {"reference": "Patient/7"}
    assert resource["prediction"] == [
        {
            "outcome": {"text": "Lung cancer", "coding": [{"system": "http://snomed.info/sct", "code": "363358000"}]},
            "probabilityDecimal": pytest.approx(PER_CENT, rel=1e-6),
            "whenPeriod": {"start": "2028-02-29", "end": "2034-02-28"},
            "rationale": "1.56% risk of lung cancer within 6 years.",
        }
    ]


def test_each_person_has_their_own_day_and_no_risk_is_given_without_one(written):
    rows = [f"1,{CENTRED},2020-05-06", f"2,{CENTRED},"]
    dated, undated = written(rows, "-m", "plcom2012", header=HEADER + ",baseline_date")
    assert dated["prediction"][0]["whenPeriod"] == {"start": "2020-05-06", "end": "2026-05-06"}
    assert "prediction" not in undated
    assert "baseline_date missing" in undated["note"][0]["text"]


def test_an_empty_risk_says_why_and_an_assumption_is_kept(written):
    rows = [f"1,{CENTRED.replace(',4,', ',,')}", f"2,{CENTRED.replace('27,white', ',white')}"]
    assumed, empty = written(rows, "-m", "plcom2012", "--as-of", "2026-03-01", "--assume", "education=4")
    assert assumed["note"] == [{"text": "assumed education=4"}]
    assert (empty["status"], empty["note"]) == ("cancelled", [{"text": "No risk is given: bmi missing"}])
    assert "prediction" not in empty


def test_any_id_gives_a_valid_subject(written):
    ids = ["007", "Patient/a.1", "943 476 5919", "a_b", "é" * 3, "9" * 65, ""]
    resources = written([f"{patient},{CENTRED}" for patient in ids], "-m", "plcom2012", "--as-of", "2026-03-01")
    assert [resource["subject"] for resource in resources] == [
        {"reference": "Patient/007"},
        {"reference": "Patient/a.1"},
        *({"type": "Patient", "identifier": {"value": patient}} for patient in ids[2:-1]),
        {"display": "Row 7, which has no id"},
    ]


def test_resources_have_their_own_ids_which_a_second_run_repeats(written):
    options = ("-m", "plcom2012,pittsburgh", "--as-of", "2026-03-01", "--allow-repeated-ids")
    first, second = ([resource["id"] for resource in written([f"1,{CENTRED}"] * 2, *options)] for _ in range(2))
    assert first == second
    assert len(set(first)) == 4


def test_death_is_text_only_and_what_is_no_risk_is_left_out(written):
    options = (
        "-m",
        "tsce_cps_death@2.5,lyfs_ct_basic",
        "--as-of",
        "2026-03-01",
        "--assume",
        "reference,assessment_year=2026",
    )
    (resource,) = written([f"1,{CENTRED},35"], *options, header=HEADER + ",smoking_start_age")
    (prediction,) = resource["prediction"]
    assert prediction["outcome"] == {"text": "Lung cancer death"}
    # Two years, and then 183 days.
    assert prediction["whenPeriod"]["end"] == "2028-08-31"
    assert "Not written" in written.summary


def test_an_unverified_model_the_dead_and_the_made_up_are_marked(written):
    options = ("-m", "tsce_incidence", "--as-of", "2026-03-01", "--assume", "reference")
    (resource,) = written([f"1,{CENTRED},35,1,1"], *options, header=HEADER + ",smoking_start_age,deceased,synthetic")
    assert resource["status"] == "preliminary"
    assert "unverified parameters" in resource["note"][0]["text"]
    assert "has died" in resource["note"][0]["text"]
    assert resource["meta"]["security"][0]["code"] == "HTEST"


@pytest.mark.parametrize(
    ("command", "header", "message"),
    [
        ("score", HEADER, "--as-of 2026"),
        ("score --as-of 2026-03-01", HEADER.replace("id,", "visit,", 1), "Add a column id"),
        ("score --as-of 2026-03-01 -c uspstf2021", HEADER, "Leave out -c"),
        ("score --as-of 2026-03-01 --keep age", HEADER, "Leave out --keep"),
        ("score --as-of 2026-03-01 --benefits", HEADER, "Leave out --benefits"),
        ("score --as-of 2026-03-01 -m plcom2012", HEADER, "repeated-ids"),
        ("select -c uspstf2021", HEADER, "Only `score` writes risks.ndjson"),
        ("check", HEADER, "Only `score` writes risks.ndjson"),
    ],
)
def test_a_refusal_leaves_an_earlier_file(run, command, header, message):
    second_id = 1 if "repeated" in message else 2
    Path("people.csv").write_text(f"{header}\n1,{CENTRED}\n{second_id},{CENTRED}\n")
    Path("risks.ndjson").write_text("earlier")
    done = run(*command.split(), "people.csv", "-o", "risks.ndjson")
    assert done.exit_code == 2
    assert message in done.stderr
    assert Path("risks.ndjson").read_text() == "earlier"
