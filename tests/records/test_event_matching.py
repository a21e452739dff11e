"""The facts are worked by hand from docs/reference/code-lists.md. A pound is 0.45359237 kg, and an inch 2.54 cm."""

from collections import Counter
from datetime import date

import numpy as np
import polars as pl
import pytest
from coded_tables import ONE_PATIENT, day, facts_of, records_of

from lungrisk.records import keys, matching
from lungrisk.records.codes import load_code_lists
from lungrisk.records.events import STATED, CodeColumns, CodedRecords, Coding, EventStream
from lungrisk.records.facts import FACT_SCHEMA, FactNote, Skip
from lungrisk.records.matching import match_events

STATUS, AMOUNT = "smoking_status", "cigarettes_per_day"
HEADER = "id,date,system,code,value,unit\n"
CURRENT, FORMER, NEVER = "snomed 77176002", "snomed 8517006", "snomed 266919005"
STATUS_QUESTION, LUNG_CANCER = "loinc 72166-2", "snomed 363358000"
CIGARETTES, PACKS, WEIGHT, HEIGHT = "loinc 64218-1", "loinc 8663-7", "loinc 29463-7", "loinc 8302-2"
YEARS, START, QUIT_DATE = "loinc 88029-4", "snomed 266929003", "loinc 74010-0"


def said(facts):
    """What each fact has of a variable, a meaning, a number, a band and a reason to skip it."""
    assert facts.rows.schema == FACT_SCHEMA
    rows = facts.rows.select("variable", "meaning", pl.col("number").round(6), "low", "high", "skipped").rows()
    return sorted(tuple(cell for cell in row if cell is not None) for row in rows)


def one_event(code, value=None, unit=None, codes=()):
    system, code = code.rsplit(" ", 1)
    events = {"id": "a", "date": "2020-01-01", "system": system, "code": code, "value": value, "unit": unit}
    return facts_of(ONE_PATIENT, pl.DataFrame([events]), codes=codes)


def codings(cells):
    """Several are separated by semicolons, and an ancestor follows a ^."""
    words = cells[0].split(";") if cells[0] else []
    return [Coding(*word.lstrip("^").split(), word.startswith("^")) for word in words]


def from_a_reader(*batches, systems=()):
    frames = [pl.DataFrame({"id": "a", "date": "2020-01-01", "row": 1, "answer": None} | cells) for cells in batches]
    stream = EventStream(
        name="events",
        batches=lambda: iter(frames),
        code=CodeColumns(("code",), codings),
        answer=CodeColumns(("answer",), codings),
    )
    patients = records_of(ONE_PATIENT).patients
    records = CodedRecords(patients=patients, streams=[stream], has_diagnoses=True, systems=systems)
    return match_events(records, load_code_lists())


@pytest.mark.parametrize(
    ("code", "value", "unit", "expected"),
    [
        (WEIGHT, "154", "[lb_av]", ("weight", 69.853225)),
        (WEIGHT, 154, " LBS ", ("weight", 69.853225)),
        (WEIGHT, "70500", "g", ("weight", 70.5)),
        (WEIGHT, "11 st 2 lb", None, ("weight", 70.76041)),
        (WEIGHT, "70", None, ("weight", Skip.UNKNOWN_UNIT)),
        (WEIGHT, "70", "cm", ("weight", Skip.UNKNOWN_UNIT)),
        (WEIGHT, "heavy", "kg", ("weight", Skip.UNREADABLE)),
        (WEIGHT, date(2020, 1, 1), "kg", ("weight", Skip.UNREADABLE)),
        (WEIGHT, "NULL", "kg", ("weight", Skip.NO_VALUE)),
        (HEIGHT, 1.72, "m", ("height", 172)),
        (HEIGHT, "65", "[in_i]", ("height", 165.1)),
        (HEIGHT, "5.10", "ft", ("height", Skip.UNKNOWN_UNIT)),
        ("loinc 39156-5", "27,4", "Kg/m²", ("bmi", 27.4)),
        ("loinc 39156-5", "27.4", "NA", ("bmi", 27.4)),
        ("loinc 39156-5", "85", "%", ("bmi", Skip.UNKNOWN_UNIT)),
        (YEARS, "420", "mo", ("smoking_years", 35)),
        (YEARS, "35", "Year(s)", ("smoking_years", 35)),
        (YEARS, "35", None, ("smoking_years", Skip.UNKNOWN_UNIT)),
        (YEARS, "30-40", None, ("smoking_years", Skip.UNKNOWN_UNIT)),
        ("snomed 228486009", None, None, ("quit_years", Skip.NO_VALUE)),
        ("snomed 401201003", "30", None, ("pack_years", 30)),
        ("loinc 8664-5", "30", "{pack-years}", ("pack_years", 30)),
        ("loinc 8664-5", "30", None, ("pack_years", Skip.UNKNOWN_UNIT)),
        ("loinc 8664-5", "300", "packs/year", ("pack_years", Skip.UNKNOWN_UNIT)),
        (CIGARETTES, "20", "{cigarettes-per-day}", (AMOUNT, 20)),
        (CIGARETTES, "120", "/d", (AMOUNT, 120)),
        (CIGARETTES, "35", "cigs/week", (AMOUNT, 5)),
        (CIGARETTES, "1.5", "packs/day", (AMOUNT, 30)),
        (CIGARETTES, "20", "packs/day", (AMOUNT, Skip.OVER_FIVE_PACKS)),
        (CIGARETTES, "20 packs", None, (AMOUNT, Skip.OVER_FIVE_PACKS)),
        (CIGARETTES, "10", "g/d", (AMOUNT, Skip.UNKNOWN_UNIT)),
        (CIGARETTES, "40+", None, (AMOUNT, 40)),
        (PACKS, "1.5", "/d", (AMOUNT, 30)),
        (PACKS, "5", None, (AMOUNT, 100)),
        (PACKS, "5.5", None, (AMOUNT, Skip.OVER_FIVE_PACKS)),
        (PACKS, "0.5-1", None, (AMOUNT, 10, 20)),
        (PACKS, ".5 - 1", "{packs}/d", (AMOUNT, 10, 20)),
        (PACKS, "10-20", None, (AMOUNT, Skip.OVER_FIVE_PACKS)),
        (PACKS, "2-1", None, (AMOUNT, Skip.UNREADABLE)),
        (START, "16", None, ("smoking_start_age", 16)),
        (START, 16.0, "years", ("smoking_start_age", 16)),
        (START, "16", "/d", ("smoking_start_age", Skip.UNKNOWN_UNIT)),
        (START, "1976-03-01", None, ("start_date", day("1976-03-01"))),
        (START, 1976.0, None, ("start_date", day("1976-07-01"), day("1976-01-01"), day("1976-12-31"))),
        (QUIT_DATE, date(2001, 2, 3), None, ("quit_date", day("2001-02-03"))),
        (QUIT_DATE, "2001-02", None, ("quit_date", day("2001-02-15"), day("2001-02-01"), day("2001-02-28"))),
        (QUIT_DATE, "16", None, ("quit_date", Skip.UNREADABLE)),
        (QUIT_DATE, None, None, ("quit_date", Skip.NO_VALUE)),
        ("snomed 306597006", None, None, ("palliative", "ended")),
        ("ICD-10 Z51.5", None, None, ("palliative", "diagnosed")),
        ("http://snomed.info/sct 160605003", None, None, (STATUS, "current", 20, 39)),
        ("Read v2 9i8..00", None, None, ("ethnicity", "pakistani")),
    ],
)
def test_an_event_gives_its_fact_in_lungrisks_units(code, value, unit, expected):
    assert said(one_event(code, value, unit)) == [expected]


@pytest.mark.parametrize(
    ("code", "value", "unit", "expected"),
    [
        (CURRENT, "30", "/d", [(AMOUNT, 30), (STATUS, "current")]),
        (FORMER, 1, "packs per day", [(AMOUNT, 20), (STATUS, "former")]),
        (CURRENT, "10-19", "cigs/day", [(AMOUNT, 10, 19), (STATUS, "current")]),
        (CURRENT, "30", None, [("cigarettes_per_day", Skip.UNKNOWN_UNIT), (STATUS, "current")]),
        (FORMER, "30", "days", [(STATUS, "former")]),
        (NEVER, "30", "/d", [(STATUS, "never")]),
        # The Read code 1374. is a band, but here this is a number.
        (FORMER, "1374", None, [("cigarettes_per_day", Skip.UNKNOWN_UNIT), (STATUS, "former")]),
        (STATUS_QUESTION, "8517006", None, [(STATUS, "former")]),
        (STATUS_QUESTION, 428041000124106.0, None, [(STATUS, "current")]),
        (STATUS_QUESTION, "LA18978-9", None, [(STATUS, "never")]),
        (STATUS_QUESTION, "1375.", "/d", [(STATUS, "current", 20, 39)]),
        (STATUS_QUESTION, None, None, []),
        (STATUS_QUESTION, "Smoker", None, []),
        (STATUS_QUESTION, "363358000", None, []),
        ("loinc 11111-1", "77176002", None, []),
        # This concept is a question at some sites, and an answer at others.
        ("omop 4005823", None, None, [(STATUS, "maybe_current")]),
        ("omop 4005823", "4144272", None, [(STATUS, "never")]),
        ("omop 4005823", "No", None, []),
        ("omop 4210989", "443388", None, [("family_lung_cancer", "diagnosed")]),
        ("omop 4210989", "B22..", None, []),
    ],
)
def test_a_status_may_have_an_amount_or_be_an_answer(code, value, unit, expected):
    assert said(one_event(code, value, unit)) == expected


def test_an_answer_that_two_systems_read_differently_says_nothing(tmp_path):
    path = tmp_path / "site.csv"
    path.write_text("system,code,variable,value\nward,1,smoking_status,never\nclinic,1,smoking_status,current")
    assert said(one_event(STATUS_QUESTION, "1", codes=[str(path)])) == []


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"code": STATUS_QUESTION, "answer": f"local x;{FORMER}"}, [(STATUS, "former")]),
        ({"code": CURRENT, "answer": NEVER}, [(STATUS, "never")]),
        ({"code": LUNG_CANCER, "answer": "snomed 373067005"}, []),
        ({"code": WEIGHT, "answer": "snomed 75540009", "value": 90, "unit": "kg"}, [("weight", 90)]),
        ({"code": f"local x;{FORMER};{CURRENT}"}, [(STATUS, "former")]),
        ({"code": "omop 1340204", "answer": "omop 903651"}, [(STATUS, "ever")]),
        ({"code": CURRENT, "context": "history"}, [(STATUS, "ever")]),
        ({"code": NEVER, "context": "history"}, []),
        ({"code": LUNG_CANCER, "context": "history"}, [("prior_lung_cancer", "history")]),
        ({"code": "snomed 169069000", "context": "history"}, []),
        ({"code": "icd10 C34.1", "context": "family"}, [("family_lung_cancer", "diagnosed")]),
        ({"code": "icd10 Z80.1", "context": "family"}, [("family_lung_cancer", "diagnosed")]),
        ({"code": CURRENT, "context": "family", "value": 20, "unit": "/d"}, []),
        ({"code": LUNG_CANCER, "context": "cause of death"}, [("prior_lung_cancer", "cause of death")]),
        ({"code": "icd10 F17.2", "context": "cause of death"}, []),
        ({"code": "omop 1;^omop 255573;^omop 261325"}, [("copd", "diagnosed"), ("emphysema", "diagnosed")]),
        ({"code": "omop 1;^omop 443388;^omop 254591"}, [("personal_cancer", "diagnosed")]),
        ({"code": "omop 1;^omop 4187205;^omop 443388"}, [("prior_lung_cancer", "history")]),
        ({"code": "omop 4038238;^omop 443388"}, []),
        ({"code": "omop 1;^omop 3038553;^omop 4298794", "value": 30}, []),
        ({"code": f"{STATED} smoking_status=former"}, [(STATUS, "former")]),
        ({"code": f"{STATED} smoking_years", "value": "30"}, [("smoking_years", 30)]),
        ({"code": f"{STATED} packs_per_day", "value": "0.5-1"}, [(AMOUNT, 10, 20)]),
    ],
)
def test_a_readers_answers_contexts_and_ancestors(cells, expected):
    assert said(from_a_reader(cells)) == expected


def test_each_fact_keeps_its_own_person_date_row_and_number():
    events = (
        "b,2020-01-01,icd10,C44,,\na,2019,snomed,77176002,30,/d\nz,2020-01-01,icd10,J44,,\n"
        "b,,loinc,8663-7,9,\nb,2018-01-01,loinc,74010-0,2001,\na,2017-01-01,loinc,8663-7,2,"
    )
    facts = facts_of("id,dob\na,1960\nb,1960\nc,1960", HEADER, HEADER + events)
    rows = facts.rows.with_columns(code=pl.Series([facts.codings[place].code for place in facts.rows["coding"]]))
    partial = FactNote.PARTIAL_DATE
    assert sorted(rows["row", "variable", "code", "person", "day", "number", "note", "stream"].rows()) == [
        (2, AMOUNT, "77176002", 0, day("2019-07-01"), 30, partial, 1),
        (2, STATUS, "77176002", 0, day("2019-07-01"), None, partial, 1),
        (4, AMOUNT, "8663-7", 1, None, None, None, 1),
        (5, "quit_date", "74010-0", 1, day("2018-01-01"), day("2001-07-01"), partial, 1),
        (6, AMOUNT, "8663-7", 0, day("2017-01-01"), 40, None, 1),
    ]
    np.testing.assert_array_equal(facts.first_event, [day("2017-01-01"), -np.inf, np.nan])


def test_events_that_differ_only_in_their_value_are_not_read_alike():
    values = ["1", "", "1-2", "2-3", "lots", "6", "2"]
    facts = facts_of(ONE_PATIENT, HEADER + "".join(f"a,2020,loinc,8663-7,{value},\n" for value in values))
    assert facts.rows.sort("row")["number", "low", "skipped"].rows() == [
        (20, None, None),
        (None, None, Skip.NO_VALUE),
        (None, 20, None),
        (None, 40, None),
        (None, None, Skip.UNREADABLE),
        (None, None, Skip.OVER_FIVE_PACKS),
        (40, None, None),
    ]


def test_batches_of_different_columns_keep_their_resources_and_notes():
    note = FactNote.SMOKING_PERIOD
    facts = from_a_reader({"code": FORMER, "date": "2020", "resource": "Observation/1", "note": note}, {"code": NEVER})
    assert facts.rows["resource", "note"].rows() == [("Observation/1", note), (None, None)]


def test_every_event_is_counted_once():
    events = (
        "a,2020,SNOMED,8517006,,\na,2020,loinc,72166-2,8517006,\na,2020,loinc,72166-2,,\na,2020,loinc,72166-2,Mr X,\n"
        "a,1999,icd10,I10,,\nz,2020,icd10,I10,,\na,2020,dmd,8517006,,\na,2020,icd10,,,"
    )
    records = records_of(ONE_PATIENT, HEADER + events)
    progress = []
    facts = match_events(records, load_code_lists(), progress.append)
    assert (facts.events_read, facts.without_patient, progress) == (8, 1, [8])
    assert facts.matched == {Coding("snomed", "8517006"): 2, Coding("loinc", "72166-2"): 2}
    assert facts.unmatched == {Coding("icd10", "I10"): 1, Coding("dmd", "8517006"): 1, Coding("", ""): 1}
    assert records.skipped == {"a question with no answer": 1, "an answer that is in no code list": 1}
    assert records.warnings[0].startswith("No code list has the system of 1 event: dmd.")
    assert facts.first_event.tolist() == [day("1999-07-01")]


def test_a_variable_is_coded_only_in_the_systems_that_have_its_codes():
    assert "copd" not in from_a_reader({"code": WEIGHT}).coded_variables
    assert "copd" in from_a_reader({"code": WEIGHT}, systems=["snomed"]).coded_variables
    assert "asthma" not in from_a_reader({"code": "read2 G20.."}).coded_variables
    facts = from_a_reader({"code": ["read2 G20..", "icd10 I10", WEIGHT, "ctv3 XE0Ub;snomed 38341003"]})
    assert facts.lacking_systems["asthma"] == ("read2",)
    assert facts.lacking_systems["prior_breast_cancer"] == ("ctv3", "read2", "snomed")
    assert facts.lacking_systems.keys().isdisjoint(["copd", "weight"])


def test_a_list_that_no_event_could_match_is_pointed_out(tmp_path):
    (tmp_path / "copd.csv").write_text("code\n13645005")
    records = records_of(ONE_PATIENT, HEADER + "a,2020,snomed,13645005,,")
    match_events(records, load_code_lists([f"{tmp_path / 'copd.csv'}::copd=snowmed"]))
    assert records.warnings == ["No event is in snowmed, the system of copd.csv."]


@pytest.mark.parametrize("id_type", [pl.Int64, pl.String])
@pytest.mark.parametrize("spacing", [1, 1000])
def test_many_batches_and_full_caches_agree_with_a_plain_join(monkeypatch, id_type, spacing):
    monkeypatch.setattr(keys, "MOST_CACHED", 50)
    monkeypatch.setattr("lungrisk.records.sources.generic.EVENTS_A_BATCH", 1000)
    monkeypatch.setattr(matching, "EVENTS_A_BATCH", 1000)
    random, size = np.random.default_rng(0), 12_000
    ids = random.choice(20_000 * spacing, 6000, replace=False) - 500
    patients = pl.DataFrame({"id": ids[:5000], "dob": "1960"})
    junk = random.integers(1, 400, size).astype(str)
    events = pl.DataFrame(
        {
            "id": random.choice(ids, size),
            "date": pl.Series(random.integers(0, 20_000, size)).cast(pl.Date).cast(pl.String),
            "code": np.where(random.random(size) < 0.4, "27113001", junk),
            "value": random.integers(40, 200, size),
            "unit": np.where(random.random(size) < 0.5, "kg", junk),
        }
    ).with_row_index("row", offset=1)
    facts = facts_of(patients, events.cast({"id": id_type}), system="snomed")

    linked = events.join(patients.with_row_index("person"), on="id").with_columns(
        day=pl.col("date").str.to_date().to_physical(), number=pl.when(unit="kg").then("value")
    )
    weights, columns = linked.filter(code="27113001"), ["row", "person", "day", "number"]
    assert facts.rows.sort("row")[columns].rows() == weights.sort("row")[columns].rows()
    counts = Counter(Coding("snomed", code) for code in linked["code"])
    assert (facts.matched + facts.unmatched, facts.without_patient) == (counts, size - len(linked))
    first = dict(linked.group_by("person").agg(pl.min("day")).rows())
    np.testing.assert_array_equal(facts.first_event, [first.get(person, np.nan) for person in range(5000)])


def test_junk_codes_are_forgotten_but_the_commonest_is_not(monkeypatch):
    monkeypatch.setattr(matching, "MOST_CACHED", 10)
    codes = ["common"] * 5 + [f"note {number}" for number in range(100)]
    facts = facts_of(ONE_PATIENT, pl.DataFrame({"id": "a", "date": "2020", "code": codes}), system="site")
    assert len(facts.unmatched) <= 20
    assert facts.unmatched.most_common(1) == [(Coding("site", "common"), 5)]
