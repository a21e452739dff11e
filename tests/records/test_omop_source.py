"""The OMOP reader. The people are made up, and the values are worked by hand from docs/methods/records.md.

Concepts from 2,000,000,000 up are a site's own, which no code list has.
"""

import gzip
from functools import partial

import polars as pl
import pytest
from source_files import code_list, extracted, refusal, summary_of, values, write_files

omop_people = partial(extracted, format="omop")
omop_refusal = partial(refusal, format="omop")

PERSON = "person_id,gender_concept_id,year_of_birth,month_of_birth,day_of_birth,race_concept_id,ethnicity_concept_id"
HEADERS = {
    "person": PERSON,
    "observation": "person_id,observation_date,observation_concept_id,value_as_concept_id,"
    "observation_source_concept_id,observation_source_value,value_as_number",
    "measurement": "person_id,measurement_date,measurement_concept_id,value_as_number,unit_concept_id,"
    "unit_source_value,operator_concept_id,value_as_concept_id",
    "condition_occurrence": "person_id,condition_start_date,condition_concept_id,condition_source_concept_id,"
    "condition_source_value",
    "procedure_occurrence": "person_id,procedure_date,procedure_concept_id",
    "death": "person_id,death_date,cause_concept_id",
    "observation_period": "person_id,observation_period_end_date",
}
STATUS, HISTORY, FAMILY = 43054909, 1340204, 4210989
SMOKER, EX_SMOKER, NEVER_SMOKED, NOT_NOW = 4298794, 4310250, 4144272, 903651
LUNG_CANCER, RESPIRATORY_CANCER, COPD = 443388, 4311499, 255573
BMI, WEIGHT, HEIGHT = 3038553, 3025315, 3036277


def omop(tmp_path, people=1, **tables):
    """Men born on 10 May 1960, with ids from 1. A row may leave out its last, empty cells."""
    tables.setdefault("person", "\n".join(f"{number},8507,1960,5,10" for number in range(1, people + 1)))
    files = {}
    for name, text in tables.items():
        rows = [row.strip() for row in text.strip().splitlines()]
        padded = (row + "," * (HEADERS[name].count(",") - row.count(",")) for row in rows)
        files[f"{name}.csv"] = "\n".join([HEADERS[name], *padded])
    return write_files(tmp_path / "omop", files)


def add_vocabulary(folder, concepts, ancestors=None):
    """As Athena gives it: with tabs, no quoting, and the ending .csv."""
    files = {
        "CONCEPT.csv": "concept_id,concept_name,vocabulary_id,concept_code\n" + concepts.strip(),
        "CONCEPT_ANCESTOR.csv": ancestors and "ancestor_concept_id,descendant_concept_id\n" + ancestors.strip(),
    }
    return write_files(folder, files, "\t")


def test_synthea_people_have_their_expected_values(real_data):
    for expected in pl.read_csv(real_data / "records/omop.expected.csv", try_parse_dates=True).iter_rows(named=True):
        people = omop_people(real_data / "records/omop", as_of=expected.pop("as_of"), censor_date="2030-12-31")
        person = people.row(by_predicate=pl.col("id") == str(expected.pop("id")), named=True)
        assert {name: person[name] for name in expected} == expected


def test_a_person_table_is_enough_and_leaves_diseases_empty(tmp_path):
    folder = omop(
        tmp_path,
        person="""
        -9223372036854775807,8532,1960,4,1,8527,38003564
        9223372036854775806,8507,1960,4,2,8527,38003563
        9223372036854775807,0,1960,4,,2000000001,0
        4,8551,1960,0,99,8516
        5,8532,1960,2,30
        """,
    )
    people = omop_people(folder)
    assert values(people, "id", "sex", "race", "copd") == [
        ("-9223372036854775807", "female", "white", None),
        ("9223372036854775806", "male", "hispanic", None),
        ("9223372036854775807", None, None, None),
        ("4", None, "black", None),
        ("5", "female", None, None),
    ]
    # On 1 April 2026. A month stands for its 15th, and a year for 1 July.
    assert values(people, "age") == [66, 65, 65, 65, 66]
    assert values(people[2:4], "age_low", "age_high") == [(65, 66), (65, 66)]
    assert "no table observation, measurement, condition_occurrence" in summary_of(folder, tmp_path, format="omop")


def test_smoking_is_the_concept_or_the_answer(tmp_path):
    observations = f"""
        1,2025-01-01,{SMOKER},0
        2,2025-01-01,{STATUS},{EX_SMOKER}
        3,2025-01-01,{STATUS},0
        4,2025-01-01,4005823,{NEVER_SMOKED}
        5,2025-01-01,{SMOKER},4188539
        6,2025-01-01,{SMOKER},45878245
        7,2025-01-01,0,0,{EX_SMOKER}
    """
    # Person 4 was asked "tobacco user?"; 5 has the answer yes, and 6 no.
    people = omop_people(omop(tmp_path, 7, observation=observations))
    assert values(people, "smoking_status") == ["current", "former", None, "never", "current", None, "former"]


def test_a_history_is_past_unless_the_source_says_more(tmp_path):
    observations = f"""
        1,2025-01-01,{HISTORY},{NOT_NOW}
        2,2025-01-01,{HISTORY},{NOT_NOW},{EX_SMOKER}
        3,2025-01-01,{HISTORY},{SMOKER},{SMOKER}
        4,2025-01-01,{HISTORY},{SMOKER},{STATUS}
        5,2025-01-01,{HISTORY},{LUNG_CANCER},{HISTORY}
        6,2027-01-01,{HISTORY},{LUNG_CANCER},45590885
        7,2027-01-01,{LUNG_CANCER}
        8,2025-01-01,{SMOKER}
    """
    people = omop_people(omop(tmp_path, 8, observation=observations, condition_occurrence=""), censor_date="2030-01-01")
    assert values(people[:4], "smoking_status", "ever_smoked") == [(None, 1), ("former", 1), (None, 1), (None, 1)]
    assert values(people[4:7], "exclusion", "lung_cancer_date") == [
        ("lung_cancer", None),
        (None, None),
        (None, "2027-01-01"),
    ]
    assert people["smoking_status"][7] == "current"


def test_nothing_under_family_history_is_the_persons_own(tmp_path):
    observations = f"""
        1,2025-01-01,{FAMILY},{LUNG_CANCER}
        2,2025-01-01,{FAMILY},{RESPIRATORY_CANCER},45590885
        3,2025-01-01,{FAMILY},{LUNG_CANCER},0,Z80.1
        4,2025-01-01,{FAMILY},{COPD},{COPD}
        4,2025-01-01,{FAMILY},{EX_SMOKER},{EX_SMOKER}
        4,2025-01-01,{HISTORY},0,0
    """
    people = omop_people(omop(tmp_path, 4, observation=observations, condition_occurrence=""), system="observation=icd")
    assert values(people, "family_lung_cancer") == [1, 1, 1, 0]
    assert set(values(people, "personal_cancer", "copd", "ever_smoked", "exclusion")) == {(0, 0, None, None)}


def test_operators_and_units(tmp_path):
    measurements = f"""
        1,2024-01-01,{BMI},25,9531,,4172703
        1,2025-01-01,{BMI},40,9531,,4172704
        2,2025-01-01,{WEIGHT},200,8739,kg,0
        2,2025-01-01,{HEIGHT},2,9546
        3,2025-01-01,{WEIGHT},80,0,kg
        3,2025-01-01,{HEIGHT},200,,cm
        4,2025-01-01,{BMI},30,8554,kg/m2
        5,2025-01-01,{BMI},30,0
    """
    folder = omop(tmp_path, 5, measurement=measurements)
    # 200 lb is 90.718 kg, over 2 m squared. Concept 8554 is per cent.
    assert values(omop_people(folder), "bmi") == [25, pytest.approx(22.68, abs=0.005), 20, None, 30]
    assert "a value with an operator such as < or > (1)" in summary_of(folder, tmp_path, format="omop")


CONDITIONS = f"""
    1,2020-01-01,{RESPIRATORY_CANCER},0,C34.90
    2,2020-01-01,{RESPIRATORY_CANCER},0,1629
    3,2020-01-01,{RESPIRATORY_CANCER},45590885
    4,2020-01-01,{LUNG_CANCER},0,C78.00
    5,2020-01-01,{COPD},0,C34 was ruled out
    6,2020-01-01,0,0,V1582
    7,2020-01-01,0,0,15
"""


def test_the_source_value_decides_first_if_it_is_a_code(tmp_path):
    folder = omop(tmp_path, 7, condition_occurrence=CONDITIONS)
    people = omop_people(folder, system="condition=icd")
    assert values(people, "prior_lung_cancer") == [1, 1, 1, 0, 0, 0, 0]
    assert values(people[4:], "copd", "ever_smoked", "tuberculosis") == [(1, None, 0), (0, 1, 0), (0, None, 0)]
    assert "4311499" not in summary_of(folder, tmp_path, format="omop", system="CONDITION_OCCURRENCE=ICD")


def test_a_cancer_of_the_respiratory_tract_is_warned_of(tmp_path):
    folder = omop(tmp_path, 7, condition_occurrence=CONDITIONS)
    assert values(omop_people(folder)[:3], "prior_lung_cancer", "personal_cancer") == [(0, 1), (0, 1), (1, 1)]
    assert summary_of(folder, tmp_path, format="omop").count("--system condition=icd") == 1
    folder = omop(tmp_path, condition_occurrence=f"1,2020-01-01,{RESPIRATORY_CANCER},{RESPIRATORY_CANCER}")
    assert "has concept 4311499" in summary_of(folder, tmp_path, format="omop")


def test_concepts_are_read_through_the_vocabulary_and_then_by_their_ancestors(tmp_path):
    folder = omop(
        tmp_path,
        7,
        condition_occurrence=f"""
            1,2020-01-01,{RESPIRATORY_CANCER},2000000001
            2,2020-01-01,2000000003
            3,2020-01-01,2000000004
            4,2020-01-01,2000000005
            5,2020-01-01,2000000006
            6,2020-01-01,0,0
        """,
        measurement=f"7,2020-01-01,{WEIGHT},80000,8504\n7,2020-01-01,{HEIGHT},200,8582",
    )
    concepts = """
        0,No matching concept,SNOMED,13645005
        2000000000,5" nail,RxNorm,13645005
        2000000001,Upper lobe,ICD10CM,C34.10
        2000000002,"Asthma,SNOMED,195967001
        8504,gram,UCUM,g
    """
    ancestors = f"""
        {RESPIRATORY_CANCER},2000000003
        {LUNG_CANCER},2000000003
        {LUNG_CANCER},2000000004
        254591,2000000004
        2000000002,2000000005
        2000000000,2000000006
        {COPD},2000000005
        {SMOKER},2000000006
    """
    people = omop_people(add_vocabulary(folder, concepts, ancestors))
    # Person 3 has a kind of secondary lung cancer, 4 a kind of both asthma and COPD, and 5 a kind of smoker.
    assert values(people[:6], "prior_lung_cancer", "personal_cancer", "asthma", "copd", "ever_smoked") == [
        (1, 1, 0, 0, None),
        (1, 1, 0, 0, None),
        (0, 1, 0, 0, None),
        (0, 0, 1, 1, None),
        (0, 0, 0, 0, None),
        (0, 0, 0, 0, None),
    ]
    assert people["bmi"][6] == 20


def test_a_sites_own_concepts_can_be_listed(tmp_path):
    folder = omop(tmp_path, person="1,2000000001,1960,5,10,2000000002", procedure_occurrence="1,2026-01-01,2000000003")
    codes = code_list(
        tmp_path, "omop,2000000001,sex,female,,", "omop,2000000002,race,asian,,", "omop,2000000003,chest_ct,1,,"
    )
    assert values(omop_people(folder, codes=codes), "sex", "race", "exclusion") == [("female", "asian", "recent_ct")]


def test_deaths_and_periods_of_observation(tmp_path):
    deaths = f"1,2028-02-01,{COPD}\n1,2028-01-01,{LUNG_CANCER}\n2,2028-01-01,{COPD}\n3,,0"
    periods = "4,2029-01-01\n4,2010-01-01\n5,2020-01-01\n6,2010-01-01\n6,9999-12-31"
    people = omop_people(
        omop(tmp_path, 6, death=deaths, observation_period=periods, condition_occurrence=""), censor_date="2030-01-01"
    )
    assert values(people[:2], "death_date", "lung_cancer_death") == [("2028-01-01", 1), ("2028-01-01", 0)]
    assert values(people, "exclusion") == [None, None, "deceased", None, None, None]
    assert values(people[[3, 5]], "censor_date") == ["2029-01-01", "2030-01-01"]
    summary = summary_of(tmp_path / "omop", tmp_path, format="omop")
    assert "no date for 1 person" in summary
    assert "no coded cause for 1 person" in summary


def test_deaths_with_no_cause_are_not_deaths_from_something_else(tmp_path):
    people = omop_people(omop(tmp_path, death="1,2028-01-01,0", condition_occurrence=""), censor_date="2030-01-01")
    assert people.row(0, named=True).get("lung_cancer_death") is None


def _as_parquet_parts(table, path):
    (path.parent / path.stem).mkdir()
    for number, part in enumerate(table.iter_slices(1)):
        part.write_parquet(path.parent / path.stem / f"part-{number}.parquet")


def _as_numbered_files(table, path):
    for number, part in enumerate(table.iter_slices(1)):
        part.write_csv(path.with_stem(f"cdm.{path.stem}_{number:012}"))


def _floats(table):
    return table.cast({pl.Int64: pl.Float64})


SAVERS = {
    "capitals": lambda table, path: table.rename(str.upper).write_csv(
        path.with_name(path.name.upper()), include_bom=True
    ),
    "gzip": lambda table, path: path.with_suffix(".csv.gz").write_bytes(gzip.compress(table.write_csv().encode())),
    "parquet parts": _as_parquet_parts,
    "numbered files": _as_numbered_files,
    "floats": lambda table, path: _floats(table).write_parquet(path.with_suffix(".parquet")),
    "decimals": lambda table, path: table.cast({pl.Int64: pl.Decimal(38, 9)}).write_parquet(path.with_suffix(".pq")),
    "pandas": lambda table, path: _floats(table).write_csv(path),
    "R": lambda table, path: path.write_text(table.write_csv(null_value="NA").replace("100000,", "1e+05,")),
    "database": lambda table, path: table.write_csv(path.with_suffix(".tsv"), separator="\t", null_value="\\N"),
    "workbook": lambda table, path: table.write_excel(path.with_suffix(".xlsx")),
}


@pytest.mark.parametrize("saver", SAVERS)
def test_any_way_of_saving_gives_the_same_people(tmp_path, saver):
    folder = omop(
        tmp_path,
        person="100000,8507,1960,5,10,8527\n-2,8532,1955",
        observation=f"100000,2025-01-01,{STATUS},{SMOKER}\n-2,2025-01-01,{HISTORY},{NOT_NOW},{EX_SMOKER}",
        measurement=f"100000,2025-01-01,{BMI},27.5,9531\n-2,2025-01-01,{BMI},22",
        death="-2,2026-01-01",
    )
    for path in list(folder.iterdir()):
        table = pl.read_csv(path, try_parse_dates=True)
        path.unlink()
        SAVERS[saver](table, path)
    assert values(omop_people(folder), "id", "age", "sex", "race", "smoking_status", "bmi", "exclusion") == [
        ("100000", 65, "male", "white", "current", 27.5, None),
        ("-2", 70, "female", None, "former", 22, "deceased"),
    ]


def test_a_row_of_familiar_words_is_not_taken_for_the_header(tmp_path):
    folder = omop(tmp_path, observation=f"1,2025-01-01,{STATUS},{SMOKER},0,Smoking status,Smoker")
    write_files(folder, {"concept.csv": "concept_id,concept_name,vocabulary_id,concept_code\n8507,MALE,Gender,M"})
    assert values(omop_people(folder), "smoking_status") == ["current"]


def test_a_layout_renames_columns(tmp_path):
    folder = write_files(tmp_path / "omop", {"person.csv": "subject,born\n1,1960"})
    assert 'person_id = "that name"' in omop_refusal(folder)
    layout = tmp_path / "site.toml"
    layout.write_text('[records]\nperson_id = "subject"\nyear_of_birth = "born"')
    assert values(omop_people(folder, layout=layout), "id", "age") == [("1", 65)]


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("person_id", pl.Series([float(2**53)])),
        ("person_id", pl.Series(["1.09248E+15"])),
        ("gender_concept_id", pl.Series([38003563], dtype=pl.Float32)),
        ("gender_concept_id", pl.Series(["3.8e+07"]).str.replace("8", "80")),
    ],
)
def test_numbers_that_have_lost_digits_are_refused(tmp_path, column, cells):
    people = pl.DataFrame({"person_id": 1, "year_of_birth": 1960}).with_columns(cells.alias(column))
    people.write_parquet(tmp_path / "person.parquet")
    assert f"Column {column} of {tmp_path / 'person.parquet'} has lost digits" in omop_refusal(tmp_path)


def test_icd_codes_that_are_stored_as_numbers_are_refused(tmp_path):
    path = omop(tmp_path, condition_occurrence="1,2020-01-01,0,0,01409") / "condition_occurrence.csv"
    assert values(omop_people(path.parent, system="condition=icd"), "personal_cancer") == [0]
    pl.read_csv(path).write_parquet(path.with_suffix(".parquet"))
    assert "are the same table twice" in omop_refusal(path.parent)
    path.unlink()
    assert "stores ICD codes as numbers" in omop_refusal(path.parent, system="condition=icd")


@pytest.mark.parametrize(
    ("tables", "options", "message"),
    [
        ({"person": "1,8507,1960\n1,8507,1961"}, {}, "1 row whose person_id is that of an earlier row"),
        ({"person": "1,8507,1960\n,8507,1961"}, {}, "1 row with no person_id"),
        ({"person": ""}, {}, "has no people"),
        ({"person": "1,8507,1960\n2,MALE,1960"}, {}, "must hold whole numbers"),
        ({"death": "1,soon"}, {}, "1 date that cannot be read, the first in row 1"),
        ({}, {"system": "conditions=icd"}, "Did you mean condition?"),
        ({}, {"system": "condition=read"}, "a system that has no codes"),
        ({"procedure_occurrence": ""}, {"system": "procedure=cpt"}, "has no column procedure_source_value"),
        ({"condition_occurrence": "1,2020-01-01,0,0,1.09248E+15"}, {"system": "condition=snomed"}, "has lost digits"),
    ],
)
def test_bad_tables_and_options_are_refused(tmp_path, tables, options, message):
    assert message in omop_refusal(omop(tmp_path, **tables), **options)


def test_the_wrong_folder_is_refused(tmp_path):
    folder = omop(tmp_path)
    assert "has no OMOP table person. It holds omop." in omop_refusal(tmp_path)
    assert "is a file, but OMOP is read from a folder" in omop_refusal(folder / "person.csv")
    assert "does not exist" in omop_refusal(tmp_path / "absent")


def test_no_output_replaces_a_table(tmp_path):
    folder = add_vocabulary(omop(tmp_path), "8504,gram,UCUM,g")
    assert "would replace" in omop_refusal(folder, output=folder / "CONCEPT.csv")
