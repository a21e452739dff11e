"""FHIR as it is saved: in many files, more than once, in part, or spoilt."""

import contextlib
import copy
import gzip
import json

import pytest
from made_fhir import (
    CURRENT,
    ICD10,
    LOINC,
    US_CORE,
    bmi,
    bundle,
    chest_ct,
    concept,
    condition,
    from_files,
    ndjson,
    observation,
    parsed,
    patient,
    people_of,
    quantity,
    relative,
    smoking,
)

from lungrisk.errors import InputError
from lungrisk.records.sources.fhir import documents, event_store
from lungrisk.records.sources.fhir.skips import FhirSkip

RECORD = (
    smoking(CURRENT),
    bmi(27),
    condition(ICD10, "J44.9"),
    relative("BRO", age=50),
    observation("2093-3"),
    patient(),
)
AS_BUNDLE = json.dumps(bundle(*RECORD), indent=2)


def saved(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def updated(day):
    return {"lastUpdated": f"2026-01-{day:02}T00:00:00Z"}


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": AS_BUNDLE},
        {"a.json": "\ufeff" + AS_BUNDLE.replace("\n", "\r\n")},
        {"a.JSON.gz": gzip.compress(AS_BUNDLE.encode())},
        {"a.ndjson": AS_BUNDLE},
        {"a.ndjson": ndjson(bundle(bundle(*RECORD[:2]), bundle(*RECORD[2:])))},
        {"Patient.ndjson": ndjson(*RECORD[:3]), "Observation.ndjson.gz": gzip.compress(ndjson(*RECORD[3:]).encode())},
        {"a.json": ndjson(*RECORD).replace("\n", "\n\n\ufeff").rstrip("\n\ufeff")},
        {
            "type/part-0001": ndjson(*RECORD),
            "log.ndjson": '{"eventId": 1}\n7\n',
            "notes.txt": "Hello",
            "._a.json": b"\0",
        },
        {"a.json": AS_BUNDLE, "b.json": AS_BUNDLE, "c.ndjson": ndjson(*RECORD)},
    ],
    ids=["Bundle", "Windows", "gzip", "misnamed", "nested", "bulk", "joined", "clutter", "thrice"],
)
def test_every_container_gives_the_same_person(tmp_path, monkeypatch, files):
    monkeypatch.setattr(event_store, "BATCH_ROWS", 2)
    records = from_files(saved(tmp_path, files))
    (person,) = people_of(records)
    names = ("id", "age", "smoking_status", "bmi", "copd", "asthma", "family_lung_cancer_count")
    assert [person[name] for name in names] == ["7", 63, "current", 27, 1, 0, 1]
    assert records.warnings == []


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"meta": updated(1)}, {"meta": updated(2), "code": concept(ICD10, "R91.1")}),
        ({"meta": {"versionId": "9"}}, {"meta": {"versionId": "10"}, "code": concept(ICD10, "R91.1")}),
        ({}, {"verificationStatus": concept("", "entered-in-error")}),
    ],
)
def test_a_newer_version_replaces_an_older_in_any_order(old, new, order):
    versions = [condition(ICD10, "C34.9", id="c") | fields for fields in (old, new)]
    records = parsed(patient(), condition(ICD10, "I10"), *versions[::order])
    assert people_of(records)[0]["prior_lung_cancer"] == 0
    assert records.skipped[FhirSkip.REPEATED] == 1


def test_a_repeat_counts_once_and_a_reused_id_loses_nothing():
    first = bmi(20, id="1")
    nameless = [bmi(26, id=None), bmi(99, id=None, status="entered-in-error")]
    # The values of one day are averaged.
    assert people_of(parsed(bundle(patient(), first, first, bmi(29, id="1"), *nameless)))[0]["bmi"] == 25


def test_what_is_deleted_is_left_out(tmp_path):
    requests = [{"request": {"method": "DELETE", "url": url}} for url in ("Condition/c", "Patient/8", "Observation/c2")]
    export = ndjson(patient(), patient(id="8"), condition(ICD10, "C34.9", id="c"), condition(ICD10, "J44", id="c2"))
    records = from_files(saved(tmp_path, {"a.ndjson": export, "deleted/1.ndjson": ndjson(bundle(entry=requests))}))
    assert [(row["id"], row["prior_lung_cancer"], row["copd"]) for row in people_of(records)] == [("7", 0, 1)]
    assert records.skipped[FhirSkip.DELETED] == 2


@pytest.mark.parametrize("order", [1, -1])
def test_a_patient_in_two_bundles(order):
    def one_person(*copies):
        (person,) = people_of(parsed(*map(bundle, copies[::order])))
        return person

    assert one_person(patient(), patient(deceasedBoolean=True))["exclusion"] == "deceased"
    assert one_person(patient(meta=updated(1)), patient(meta=updated(2), birthDate="1952-05-20"))["age"] == 73
    with pytest.raises(InputError, match="same id but another date of birth"):
        one_person(patient(), patient(birthDate="1952-05-20"))


def test_two_servers_patients_are_not_taken_for_versions_of_one():
    entries = [
        {"fullUrl": f"https://{host}.example/Patient/7", "resource": patient(meta=updated(day), birthDate=born)}
        for host, day, born in (("a", 1, "1950"), ("b", 2, "1960"))
    ]
    with pytest.raises(InputError, match="read each source on its own"):
        parsed(bundle(entry=entries))


@pytest.mark.parametrize(
    ("second_page", "is_missing"), [({}, True), ({"self": "page2"}, False), ({"self": "p=2", "previous": "p=1"}, False)]
)
def test_a_missing_page_is_named(second_page, is_missing):
    first = bundle(patient(), link=[{"relation": "next", "url": "page2"}])
    second = bundle(link=[{"relation": relation, "url": url} for relation, url in second_page.items()])
    assert any("next page" in warning for warning in parsed(first, second).warnings) == is_missing


@pytest.mark.parametrize(("severity", "warnings"), [("error", 1), ("information", 0)])
def test_a_servers_error_is_a_warning_without_its_text(severity, warnings):
    outcome = {"resourceType": "OperationOutcome", "issue": [{"severity": severity, "diagnostics": "Jane Roe"}]}
    records = parsed(bundle(patient(), outcome))
    assert len(records.warnings) == warnings
    assert "Jane" not in str(records.warnings)


NAMED = ndjson(patient(name=[{"text": "Jane Roe"}]))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.ndjson", NAMED * 2 + NAMED[:-6], "a.ndjson, line 3 is cut short"),
        ("a.ndjson", NAMED[:-6] + "\n" + NAMED, "a.ndjson, line 1 is cut short"),
        ("a.ndjson", NAMED + "\nJane Roe\n" + NAMED, "a.ndjson, line 3 is cut short, or is not JSON"),
        ("a.ndjson", NAMED + '{"resourceType": "Encounter", "text": "Jane', "line 2 is cut short"),
        ("a.ndjson", NAMED + '{"resourceType": "Condition", "code": 1, "text": "Jane', "line 2 is cut short"),
        ("a.json", AS_BUNDLE[:-9], "a.json is cut short"),
        ("a.ndjson.gz", gzip.compress(NAMED.encode())[:-12], "a.ndjson.gz is cut short or damaged"),
        ("a.json", AS_BUNDLE.encode("utf-16"), "Save it as UTF-8"),
        ("a.json", "<Bundle/>", "_format=json"),
        ("a.json", json.dumps([patient()], indent=1), "is a JSON list"),
        ("a.json", ndjson(patient(id=None)), "Patient with no id"),
        ("a.json", ndjson(patient(birthDate=19620520)), r"line 1 has a Patient that is not valid FHIR .*birthDate"),
        ("a.json", ndjson(bundle(entry="Jane")), "Bundle that is not valid FHIR"),
        ("a.json", ndjson(bmi(20)), "no Patient"),
        ("a.json", "", "no Patient.*1 file is empty"),
        ("a.zip", b"PK", "unpack it first"),
        ("a.ndjson", NAMED + '{"a":' * 50_000, "line 2 is nested past the limit of 100"),
        ("a.json", '{\n"a":' + "[" * 100 + "]" * 100 + "}", "a.json is nested past"),
    ],
    ids=range(18),
)
def test_a_spoilt_file_is_refused_by_name_and_quotes_nobody(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message) as refusal:
        from_files(saved(tmp_path, {name: content}))
    assert "Jane" not in str(refusal.value)
    assert "1962" not in str(refusal.value).replace(str(tmp_path), "")


def test_a_link_to_a_file_that_is_gone_is_not_passed_over(tmp_path):
    (tmp_path / "again").symlink_to(tmp_path)
    (tmp_path / "Condition.ndjson").symlink_to(tmp_path / "gone")
    with pytest.raises(InputError, match=r"Cannot read .*Condition\.ndjson"):
        from_files(saved(tmp_path, {"a.ndjson": NAMED}))


def test_brackets_in_text_are_not_nesting(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "_BYTES_AT_ONCE", 64)
    at_the_limit = json.loads("[" * 99 + "]" * 99)
    resource = patient(text=["\\", '"' + "[{" * 200], deep=at_the_limit)
    assert from_files(saved(tmp_path, {"a.json": ndjson(resource)})).patients.columns.height == 1


@pytest.mark.parametrize(("limit", "value"), [("MOST_BYTES", 1000), ("MOST_CONTAINERS", 150)])
@pytest.mark.parametrize("indent", [None, 1])
def test_a_document_past_a_limit_is_refused(tmp_path, monkeypatch, limit, value, indent):
    monkeypatch.setattr(documents, limit, value)
    with pytest.raises(InputError, match="past the limit"):
        from_files(saved(tmp_path, {"a.json": json.dumps(bundle(patient(), entry=[{}] * 300), indent=indent)}))


def test_parsed_resources_have_the_same_limits():
    endless = patient()
    endless["contained"] = [endless]
    for resource in (endless, patient(deep=json.loads("[" * 100 + "]" * 100))):
        with pytest.raises(InputError, match="nested past"):
            parsed(resource)
    with pytest.raises(InputError, match="cannot be written as JSON"):
        parsed(patient(name=object()))


def test_a_malformed_resource_is_a_counted_skip_with_its_place(tmp_path):
    records = from_files(saved(tmp_path, {"a.ndjson": ndjson(patient(), condition("snomed", 363358000), {"a": 1})}))
    assert records.skipped == {FhirSkip.MALFORMED: 1, FhirSkip.NO_RESOURCE_TYPE: 1}
    assert "a.ndjson, line 2" in records.warnings[0]
    assert "363358000" not in records.warnings[0]


def _paths(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*path, key)
        yield from _paths(child, (*path, key))


@pytest.mark.parametrize("wrong", [None, "", "é\0", -1e300, True, [], {}, [None]], ids=repr)
def test_a_wrong_type_anywhere_is_no_crash(wrong):
    packs = [{"code": concept(LOINC, "8663-7"), **quantity(1, "/d")}]
    race = [{"url": US_CORE + "race", "extension": [{"url": "ombCategory", "valueCoding": {"code": "2106-3"}}]}]
    clinical = [
        smoking(CURRENT, None, effectivePeriod={"start": "1980", "end": "2020"}, component=packs, meta=updated(1)),
        condition(ICD10, "J44", onsetDateTime="2020", verificationStatus=concept("", "confirmed")),
        relative("FTH", age=50, date="2020"),
        chest_ct("2025-12-01"),
    ]

    def spoilt(resource, paths):
        for *parents, key in paths:
            changed = inner = copy.deepcopy(resource)
            for parent in parents:
                inner = inner[parent]
            inner[key] = wrong
            yield changed

    skippable = [changed for resource in clinical for changed in spoilt(resource, _paths(resource))]
    assert len(people_of(parsed(patient(), *skippable))) == 1
    container = bundle(patient(extension=race, meta=updated(1)), link=[{"relation": "next", "url": "a"}])
    for changed in spoilt(container, _paths(container)):
        with contextlib.suppress(InputError):
            parsed(changed)
