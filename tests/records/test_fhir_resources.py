"""What each kind of FHIR resource gives."""

import csv
from datetime import date

import pytest
from made_fhir import (
    CURRENT,
    FORMER,
    ICD10,
    LOINC,
    NEVER,
    SNOMED,
    US_CORE,
    bmi,
    bundle,
    chest_ct,
    concept,
    condition,
    from_files,
    observation,
    parsed,
    patient,
    people_of,
    person_with,
    quantity,
    relative,
    smoking,
)

from lungrisk import InputError
from lungrisk.records.sources.fhir.skips import FhirSkip

PACKS = [{"code": concept(LOINC, "8663-7"), **quantity(1.5, "{packs}/d")}]


def years(start, end):
    return pytest.approx((date.fromisoformat(end) - date.fromisoformat(start)).days / 365.25, abs=1e-4)


def test_the_public_patients_give_their_expected_values(real_data):
    """The expected values are model-labelled: this project's reading of its rules."""
    folder = real_data / "fhir"
    rows = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))
    people = {}
    for source, as_of in (("bundles", "2020-04-01"), ("bundles", "2021-01-01"), ("bulk", "2020-04-01")):
        for person in people_of(from_files(folder / source, as_of=as_of), as_of):
            people[source, as_of, person["id"]] = person
    assert len(rows) == 8
    for row in rows:
        sources = ["bundles"] if row["file"].startswith("synthea") else ["bundles", "bulk"]
        for source in sources:
            person = people[source, row["as_of"], row["id"]]
            for name in row.keys() - {"file", "as_of", "note"}:
                is_number = row[name][:1].isdigit() and name != "id"
                expected = pytest.approx(float(row[name]), abs=1e-4) if is_number else row[name] or None
                assert person[name] == expected, (source, row["file"], name)
            assert person["records_note"] or not row["note"]


@pytest.mark.parametrize(
    "reference",
    [
        "Patient/7",
        "https://host.example/fhir/Patient/7",
        "Patient/7/_history/3",
        "https://host.example/Patient/7/_history/3",
        "urn:uuid:0c3151bd",
    ],
)
@pytest.mark.parametrize("together", [True, False])
def test_every_form_of_reference_names_the_patient(reference, together):
    patients = bundle(entry=[{"fullUrl": "urn:uuid:0c3151bd", "resource": patient()}])
    entry = {"resource": bmi(27, subject={"reference": reference})}
    documents = [bundle(entry=[entry, *patients["entry"]])] if together else [entry["resource"], patients]
    assert people_of(parsed(*documents))[0]["bmi"] == 27


@pytest.mark.parametrize("reference", ["Group/7", "Patient/77", "NotAPatient/7", None])
def test_a_reference_to_another_is_not_the_patients(reference):
    with pytest.raises(InputError, match="belongs to any patient"):
        person_with(bmi(27, subject={"reference": reference}))


def test_a_full_url_means_the_patient_of_its_own_bundle():
    def record(patient_id, value):
        measurement = bmi(value, id="1", subject={"reference": "urn:uuid:a"})
        return bundle(entry=[{"fullUrl": "urn:uuid:a", "resource": patient(id=patient_id)}, {"resource": measurement}])

    assert [(row["id"], row["bmi"]) for row in people_of(parsed(record("1", 21), record("2", 32)))] == [
        ("1", 21),
        ("2", 32),
    ]


@pytest.mark.parametrize(
    ("extensions", "gender", "sex"),
    [
        (
            [{"url": US_CORE + "sex", "valueCode": "248152002"}, {"url": US_CORE + "birthsex", "valueCode": "M"}],
            "female",
            "male",
        ),
        (
            [{"url": US_CORE + "birthsex", "valueCode": "UNK"}, {"url": US_CORE + "sex", "valueCode": "248153007"}],
            "female",
            "male",
        ),
        ([{"url": US_CORE + "individual-sex", "valueCoding": {"code": "248152002"}}], "male", "female"),
        ([], "other", None),
    ],
)
def test_sex_is_that_at_birth_before_the_administrative_gender(extensions, gender, sex):
    assert person_with(extension=extensions, gender=gender)["sex"] == sex


@pytest.mark.parametrize(
    ("races", "ethnicity", "race"),
    [
        (["2054-5"], "2186-5", "black"),
        (["2054-5"], "2135-2", "hispanic"),
        (["2106-3", "2028-9"], "2186-5", "other"),
        (["2028-9", "UNK"], "UNK", "asian"),
        (["ASKU"], "2186-5", None),
    ],
)
def test_race(races, ethnicity, race):
    def extension(name, codes):
        return {
            "url": US_CORE + name,
            "extension": [{"url": "ombCategory", "valueCoding": {"code": code}} for code in codes],
        }

    records = parsed(patient(extension=[extension("race", races), extension("ethnicity", [ethnicity])]))
    assert people_of(records)[0]["race"] == race
    assert any("Several races" in warning for warning in records.warnings) == (race == "other")


@pytest.mark.parametrize(
    ("fields", "exclusion"),
    [
        ({"deceasedBoolean": True}, "deceased"),
        ({"deceasedBoolean": False}, None),
        ({"deceasedDateTime": "2026-03-01T23:30:00-08:00"}, "deceased"),
        ({"deceasedDateTime": "2026-03-02"}, None),
        ({"deceasedDateTime": "2026"}, "deceased"),
        ({"deceasedDateTime": "last spring"}, "deceased"),
    ],
)
def test_the_dead_are_excluded(fields, exclusion):
    assert person_with(**fields)["exclusion"] == exclusion


def test_the_latest_final_value_by_the_index_date_is_taken():
    person = person_with(
        bmi(21, "2026-03-02"),
        bmi(22, "2026-02-01", status="preliminary"),
        bmi(23, "2026-02-01", status="entered-in-error"),
        bmi(24, None, issued="2026-01-01T10:00:00Z", effectivePeriod={"start": "2020-01-01"}, status="corrected"),
        bmi(25, "2025-01-01", issued="2026-02-01T10:00:00Z"),
        bmi(26, "2026-02-01", focus=[{"reference": "RelatedPerson/1"}]),
        bmi(27, "2026-02-01", dataAbsentReason={"text": "refused"}),
        observation("39156-5", "2026-02-01", **quantity(28, "kg/m2", comparator=">")),
        observation("39156-5", "2026-02-01", valueString="29"),
    )
    assert person["bmi"] == 24


def test_components_and_units():
    weight = {"code": concept("urn:local", "W", LOINC, "29463-7"), **quantity(154, "[lb_av]")}
    weight["valueQuantity"]["unit"] = "kg"
    height = {"code": concept(LOINC, "8302-2"), "valueQuantity": {"value": 1.75, "unit": "m"}}
    person = person_with(observation("85353-1", component=[weight, height], dataAbsentReason={"text": "a panel"}))
    assert person["bmi"] == pytest.approx(154 * 0.45359237 / 1.75**2, abs=1e-3)


def test_a_range_is_a_band():
    ends = {"low": {"value": 10, "code": "/d"}, "high": {"value": 19, "code": "/d"}}
    person = person_with(smoking(CURRENT), observation("64218-1", valueRange=ends))
    assert [person[f"cigarettes_per_day{end}"] for end in ("", "_low", "_high")] == [None, 10, 19]


@pytest.mark.parametrize("value", [{"dataAbsentReason": {"text": "not applicable"}}, {"valueString": "still smokes"}])
def test_a_quit_date_that_is_not_given_makes_no_former_smoker(value):
    person = person_with(smoking(CURRENT), observation("74010-0", "2026-01-01", **value))
    assert person["smoking_status"] == "current"


def test_a_quit_date():
    person = person_with(smoking(FORMER), observation("74010-0", valueDateTime="2016-03-01T08:00:00Z"))
    assert person["quit_years"] == years("2016-03-01", "2026-03-01")


@pytest.mark.parametrize(
    ("value", "copd"),
    [
        ({}, 1),
        ({"valueBoolean": True}, 1),
        ({"valueBoolean": False}, 0),
        ({"valueCodeableConcept": concept(SNOMED, "373066001")}, 1),
        ({"valueCodeableConcept": concept(SNOMED, "373067005")}, 0),
    ],
)
def test_a_finding_that_is_denied_does_not_count(value, copd):
    assert person_with(observation("13645005", **value), bmi(25))["copd"] == copd


def test_the_answer_to_an_unknown_question_is_not_the_patients():
    family_history = observation("10157-6", valueCodeableConcept=concept(SNOMED, "363358000"))
    assert person_with(family_history)["exclusion"] is None


@pytest.mark.parametrize(
    ("codings", "lung_cancer"),
    [
        (("urn:local", "1", ICD10, "C34.11"), 1),
        ((SNOMED, "363346000", ICD10, "C34.11"), 1),
        (("urn:oid:2.16.840.1.113883.6.90", "C34.11"), 1),
        (("stated", "prior_lung_cancer", ICD10, "I10"), 0),
    ],
)
def test_any_coding_matches(codings, lung_cancer):
    assert person_with(condition(*codings))["prior_lung_cancer"] == lung_cancer


@pytest.mark.parametrize(("site", "cancer"), [("C44.9", 0), ("C43.9", 1)])
def test_a_coding_that_excludes_cancels_a_vaguer_one(site, cancer):
    assert person_with(condition(SNOMED, "363346000", ICD10, site))["personal_cancer"] == cancer


@pytest.mark.parametrize(
    ("fields", "copd"),
    [
        ({"clinicalStatus": concept("", "resolved")}, 1),
        ({"verificationStatus": concept("", "confirmed")}, 1),
        *(
            ({"verificationStatus": concept("", status)}, 0)
            for status in ("refuted", "entered-in-error", "provisional")
        ),
        ({"onsetDateTime": "2020", "recordedDate": "2026-04-01"}, 1),
        ({"recordedDate": "2026-04-01"}, 0),
    ],
)
def test_which_conditions_count(fields, copd):
    assert person_with(condition(ICD10, "J44.9", **fields), condition(ICD10, "I10"))["copd"] == copd


@pytest.mark.parametrize(("ended", "status"), [("2010-01-01", None), ("2026-06-01", "current")])
def test_a_smoking_condition_that_has_ended_is_not_current(ended, status):
    person = person_with(condition(SNOMED, CURRENT, onsetDateTime="1990-01-01", abatementDateTime=ended))
    assert (person["smoking_status"], person["ever_smoked"]) == (status, 1)


@pytest.mark.parametrize(
    ("status", "review_on"), [("completed", date(2026, 12, 1)), ("not-done", None), ("in-progress", None)]
)
def test_only_a_completed_scan_defers(status, review_on):
    assert person_with(chest_ct("2025-12-01", status))["review_on"] == review_on


@pytest.mark.parametrize("issued", ["2020-01-01T00:00:00Z", None])
def test_a_former_smokers_period(issued):
    period = {"start": "1980-01-01", "end": "2015-01-01"}
    person = person_with(smoking(FORMER, None, issued=issued, effectivePeriod=period, component=PACKS))
    assert person["cigarettes_per_day"] == 30
    assert person["smoking_years"] == years("1980-01-01", "2015-01-01")
    assert person["quit_years"] == years("2015-01-01", "2026-03-01")


def test_a_former_smoker_did_not_quit_on_the_day_of_starting():
    person = person_with(smoking(FORMER, None, effectivePeriod={"start": "1980-01-01"}, component=PACKS))
    assert person["ever_smoked"] == 1
    assert not person["quit_years_low"]


def test_a_period_without_packs_is_when_the_status_held():
    person = person_with(smoking(FORMER, None, effectivePeriod={"start": "2015-01-01", "end": "2020-01-01"}))
    assert person["smoking_years"] is None
    assert person["quit_years_low"] == years("2015-01-01", "2026-03-01")


@pytest.mark.parametrize(
    ("later", "until"),
    [
        ([], "2026-03-01"),
        ([smoking(FORMER, "2026-04-01")], "2026-03-01"),
        ([smoking(FORMER, "2021-01-01")], "2020-01-01"),
    ],
)
def test_a_current_smokers_period_runs_on_unless_they_stopped(later, until):
    period = {"start": "1980-01-01", "end": "2020-01-01"}
    record = smoking(CURRENT, None, issued="2020-01-01T00:00:00Z", effectivePeriod=period, component=PACKS)
    assert person_with(record, *later)["smoking_years"] == years("1980-01-01", until)


def test_a_period_that_is_recorded_later_gives_nothing():
    record = smoking(CURRENT, None, issued="2026-04-01T00:00:00Z", effectivePeriod={"start": "1980"}, component=PACKS)
    person = person_with(smoking(NEVER), record)
    assert (person["smoking_status"], person["smoking_years"]) == ("never", None)


@pytest.mark.parametrize(
    ("relatives", "expected"),
    [
        ([relative("FTH", age=59), relative("SIS")], (1, 2, 1)),
        ([relative("FTH", age=60), relative("BRO", age=70), relative("BRO", age=71)], (1, 3, 0)),
        ([relative("FTH", age=60), relative("SIS")], (1, 2, None)),
        ([relative("MTH"), relative("NMTH", deceasedAge={"value": 55, "code": "a"})], (1, 1, 1)),
        ([relative("DAU", "Z80.1")], (1, 1, None)),
        ([relative("FTH", age=70), relative("SIS", age=50, date="2026-04-01")], (1, 1, 0)),
        ([relative("SIS", age=50, date="2026-04-01")], (0, None, None)),
        ([relative("STPFTH"), relative("HBRO"), relative("GRMTH")], (0, None, None)),
        ([relative("FTH", "C61"), relative("MTH", status="entered-in-error")], (0, None, None)),
    ],
)
def test_first_degree_relatives(relatives, expected):
    person = person_with(condition(ICD10, "I10"), *relatives)
    assert tuple(person.get(f"family_lung_cancer{part}") for part in ("", "_count", "_early")) == expected
    assert (person["personal_cancer"], person["exclusion"]) == (0, None)


def test_no_condition_means_no_disease_only_in_a_whole_record():
    resources = (patient(), smoking(NEVER))
    next_page = [{"relation": "next", "url": "page2"}]
    assert people_of(parsed(bundle(*resources)))[0]["copd"] == 0
    assert people_of(parsed(*resources))[0]["copd"] is None
    assert people_of(parsed(bundle(*resources, link=next_page)))[0]["copd"] is None
    search = [{"resource": resources[0], "search": {"mode": "include"}}, {"resource": resources[1]}]
    assert people_of(parsed(bundle(entry=search)))[0]["copd"] is None
    assert people_of(parsed(*resources, has_every_condition=True))[0]["copd"] == 0


def test_skips_are_counted():
    records = parsed(patient(), {"resourceType": "Encounter"}, bmi(20, status="registered"), relative("AUNT"))
    assert records.skipped == {FhirSkip.OTHER_TYPE: 1, FhirSkip.NOT_ESTABLISHED: 1, FhirSkip.NOT_FIRST_DEGREE: 1}
