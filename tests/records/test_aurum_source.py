"""The CPRD Aurum reader. The people and medcodeids are made up, and the expected values are worked by hand."""

import gzip
from functools import partial

import pytest
from source_files import code_list, extracted, refusal, summary_of, values, write_files

import lungrisk

aurum_people = partial(extracted, format="aurum")
aurum_refusal = partial(refusal, format="aurum")

PATIENT, OBSERVATION = "study_Extract_Patient_001.txt", "study_Extract_Observation_001.txt"
PRACTICE, DICTIONARY = "study_Extract_Practice_001.txt", "202406_Lookups_CPRDAurum/202406_EMISMedicalDictionary.txt"
PATIENT_HEADER = "patid,pracid,gender,yob,mob,emis_ddate,regenddate,acceptable,cprd_ddate\n"
OBSERVATION_HEADER = "patid,obsid,obsdate,medcodeid,value,numunitid,obstypeid\n"
FILES = {
    PATIENT: PATIENT_HEADER
    + """9876543210987620001,20001,1,1960,,,,1,
        220001,20001,2,1955,2,05/01/2028,,0,02/01/2028
        320002,20002,3,1950,,03/02/2020,,1,
        420002,20002,2,1950,,,01/04/2026,1,""",
    OBSERVATION: OBSERVATION_HEADER
    + """9876543210987620001,1,01/03/2026,100000000000000011,,,7
        9876543210987620001,2,02/04/2026,200011,,,7
        9876543210987620001,3,01/01/2020,300011,,,4
        220001,4,01/01/2020,400011,80,1,10""",
    "part2/study_Extract_Observation_001.txt": OBSERVATION_HEADER
    + """220001,5,01/01/2020,500011,2,2,10
        220001,6,01/01/2020,600011,,,7
        320002,7,01/01/2019,300011,,,7
        420002,8,01/01/2019,13645005,,,7
        420002,9,01/01/2019,700011,30,999,10""",
    PRACTICE: "pracid,lcd\n20001,01/06/2029\n20002,01/02/2027",
    "part2/study_Extract_Practice_001.txt": "pracid,lcd\n20001,01/06/2029",
    DICTIONARY: """MedCodeId,Term,CleansedReadCode,SnomedCTConceptId
        800011,5" nail,,
        100000000000000011,Smoker,137S.00,77176002
        200011,"Ex smoker,137S.00,8517006
        300011,Lung cancer,B22..00,363358000
        400011,Weight,22A..00,27113001
        500011,Height",229..00,50373000
        600011,Ex-cigar smoker,137j.00,
        700011,BMI,22K..00,60621009
        13645005,Not the disease with this SNOMED code,,""",
    "202406_Lookups_CPRDAurum/NumUnit.txt": 'numunitid,Description\n3,"\n1,kg\n2,m',
    "202406_Lookups_CPRDAurum/ObsType.txt": "obstypeid,Description\n4,Family history\n7,Observation\n10,Value",
    "202406_Lookups_CPRDAurum/PatientType.txt": "patienttypeid,Description\n3,Regular",
    "hes_patient_21_000677.txt": "patid,gen_hesid\n220001,1",
}
COLUMNS = ("id", "sex", "age", "smoking_status", "bmi", "prior_lung_cancer", "family_lung_cancer", "copd", "exclusion")
# The first person's code for "ex-smoker" is of 2 April, a day late. The last has a BMI in a unit with no label.
EXPECTED = [
    ("9876543210987620001", "male", 65, "current", None, 0, 1, 0, None),
    ("220001", "female", 71, "former", 20, 0, 0, 0, None),
    ("320002", None, 75, None, None, 1, 0, 0, "deceased"),
    ("420002", "female", 75, None, None, 0, 0, 0, "left"),
]


def aurum(tmp_path, changes=None):
    return write_files(tmp_path / "aurum", FILES | (changes or {}), "\t")


def test_an_extract_as_cprd_gives_it(tmp_path):
    people = aurum_people(aurum(tmp_path), censor_date="2030-01-01")
    assert values(people, *COLUMNS) == EXPECTED
    assert values(people[:2], "death_date", "censor_date") == [(None, "2029-06-01"), ("2028-01-02", "2029-06-01")]
    assert values(people, "acceptable") == [1, 0, 1, 1]
    assert "CPRD marks 1 person as not acceptable" in summary_of(tmp_path / "aurum", tmp_path, format="aurum")
    assert len(lungrisk.select(tmp_path / "extracted.csv", criteria="uspstf2021", where="acceptable = 1")) == 3


def _quoted_values(content):
    header, *rows = content.replace(b'"', b"").splitlines()
    return b"\n".join([header, *(b'"' + row.replace(b"\t", b'"\t"') + b'"' for row in rows)])


SAVERS = {
    "Windows": lambda content: content.replace(b"\n", b"\r\n").replace(b"nail", b"Sj\xf6gren") + b"\r\n",
    "BOM": lambda content: b"\xef\xbb\xbf" + content,
    "Stata": _quoted_values,
    "commas": lambda content: content.replace(b'"', b"").replace(b"\t", b","),
    "UTF-16": lambda content: content.replace(b'"', b"").decode().encode("utf-16"),
    "gzip": gzip.compress,
}


@pytest.mark.parametrize("saver", SAVERS)
def test_any_way_of_saving_gives_the_same_people(tmp_path, saver):
    folder = aurum(tmp_path)
    for path in list(folder.rglob("*.txt")):
        path.write_bytes(SAVERS[saver](path.read_bytes()))
        path.rename(path.with_name(path.name.lower() + (".gz" if saver == "gzip" else "")))
    assert values(aurum_people(folder), *COLUMNS) == EXPECTED


def test_medcode_rows_come_first_and_need_no_dictionary(tmp_path):
    codes = code_list(tmp_path, "medcode,100000000000000011,smoking_status,never,,")
    people = aurum_people(aurum(tmp_path), codes=codes)
    assert values(people[:2], "smoking_status", "copd") == [("never", 0), ("former", 0)]
    (tmp_path / "aurum" / DICTIONARY).unlink()
    people = aurum_people(tmp_path / "aurum", codes=codes)
    assert values(people[:2], "smoking_status", "copd") == [("never", None), (None, None)]


@pytest.mark.parametrize(
    ("file", "whole", "spoilt", "column"),
    [
        (OBSERVATION, "100000000000000011", "1E+17", "medcodeid"),
        (OBSERVATION, "100000000000000011", "100000000000000000", "medcodeid"),
        (OBSERVATION, "9876543210987620001", "9.87654E+18", "patid"),
        (PATIENT, "9876543210987620001", "9.87654E+18", "patid"),
        (DICTIONARY, "100000000000000011", "100000000000000000", "medcodeid"),
        (DICTIONARY, "60621009", "1.09248E+15", "snomedctconceptid"),
        (DICTIONARY, "60621009", "999000011000000000", "snomedctconceptid"),
    ],
)
def test_numbers_that_a_spreadsheet_has_spoilt_are_refused(tmp_path, file, whole, spoilt, column):
    folder = aurum(tmp_path, {file: FILES[file].replace(whole, spoilt)})
    assert f"Column {column} of {folder / file} has lost digits" in aurum_refusal(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({PATIENT: None}, "has no Patient file"),
        ({DICTIONARY: None}, "has no medical dictionary"),
        ({"202406_Lookups_CPRDAurum/ObsType.txt": None}, "has no ObsType.txt"),
        ({"202406_Lookups_CPRDAurum/NumUnit.txt": None}, "has no NumUnit.txt"),
        ({"CPRDAurumMedical.txt": FILES[DICTIONARY]}, "are the same look-up"),
        ({"study_Extract_Patient_002.txt": FILES[PATIENT]}, "4 rows whose patid is that of an earlier row"),
        ({"study_Extract_Observation_002.zip": "PK"}, "Unpack"),
        ({OBSERVATION: FILES[OBSERVATION] + "\n\n220001,10,01/01"}, "Line 7 of"),
        ({OBSERVATION: FILES[OBSERVATION].replace("medcodeid", "medcode")}, "has no column medcodeid"),
        ({PATIENT: FILES[PATIENT].replace("_ddate", "")}, "has no column cprd_ddate"),
        ({PATIENT: FILES[PATIENT].replace("01/04/2026", "01/04/26")}, "1 date that cannot be read, the first in row 4"),
    ],
)
def test_an_incomplete_or_damaged_extract_is_refused(tmp_path, changes, message):
    assert message in aurum_refusal(aurum(tmp_path, changes))


def test_a_cut_gzip_file_is_refused(tmp_path):
    folder = aurum(tmp_path, {OBSERVATION: FILES[OBSERVATION] + "\n220001,4,01/01/2020,400011,80,1,10" * 2000})
    packed = gzip.compress((folder / OBSERVATION).read_bytes())
    (folder / "study_Extract_Observation_002.txt.gz").write_bytes(packed[:-20])
    assert "Check that it is whole" in aurum_refusal(folder)


def test_an_archive_beside_its_file_is_passed_over(tmp_path):
    folder = aurum(tmp_path, {"study_Extract_Observation_001.zip": "PK"})
    assert values(aurum_people(folder), *COLUMNS) == EXPECTED


def test_a_practice_with_no_last_collection_is_warned_of(tmp_path):
    folder = aurum(tmp_path, {PRACTICE: None})
    assert "no last collection (lcd) for 2 people" in summary_of(folder, tmp_path, format="aurum")


# An ex-smoker of 20 a day, with COPD and a relative's lung cancer, who is diagnosed and dies in follow-up.
AS_GENERIC = {
    "patients.csv": "id,birth_date,sex,death_date\n1,1960,male,2029-03-02",
    "events.csv": """id,date,code,value,unit
        1,2010-02-01,77176002,,
        1,2010-02-01,230056004,20,/d
        1,2015-02-01,77176002,,
        1,2018-02-01,8517006,,
        1,2020-02-01,60621009,27.5,kg/m2
        1,2021-02-01,13645005,,
        1,2021-02-01,429011007,,
        1,2028-02-01,363358000,,""",
}
AS_OMOP = {
    "person.csv": "person_id,year_of_birth,gender_concept_id\n1,1960,8507",
    "death.csv": "person_id,death_date\n1,2029-03-02",
    "observation.csv": """person_id,observation_date,observation_concept_id,value_as_concept_id,value_as_number
        1,2010-02-01,4298794,0,
        1,2010-02-01,40766929,0,20
        1,2015-02-01,43054909,4298794,
        1,2018-02-01,43054909,4310250,
        1,2020-02-01,3038553,0,27.5
        1,2021-02-01,4210989,443388,""",
    "condition_occurrence.csv": """person_id,condition_start_date,condition_concept_id
        1,2021-02-01,255573
        1,2028-02-01,443388""",
}
AS_AURUM = {
    "Patient.txt": PATIENT_HEADER + "1,1,1,1960,,,,1,02/03/2029",
    "Observation.txt": OBSERVATION_HEADER
    + """1,1,01/02/2010,11,20,1,7
        1,2,01/02/2015,11,,,7
        1,3,01/02/2018,12,,,7
        1,4,01/02/2020,13,27.5,2,7
        1,5,01/02/2021,14,,,7
        1,6,01/02/2021,15,,,4
        1,7,01/02/2028,15,,,7""",
    "MedicalDictionary.txt": "medcodeid,snomedctconceptid\n11,77176002\n12,8517006\n13,60621009\n14,13645005\n"
    "15,363358000",
    "NumUnit.txt": "numunitid,description\n1,/day\n2,kg/m2",
    "ObsType.txt": "obstypeid,description\n4,Family history",
}


def test_one_history_gives_one_person_in_every_form(tmp_path):
    pair = write_files(tmp_path / "generic", AS_GENERIC)
    follow_up = partial(extracted, censor_date="2030-01-01")
    forms = [
        follow_up(pair / "patients.csv", events=pair / "events.csv", system="snomed"),
        follow_up(write_files(tmp_path / "omop", AS_OMOP), format="omop"),
        follow_up(write_files(tmp_path / "cprd", AS_AURUM, "\t"), format="aurum"),
    ]
    # There are 2,981 days from 1 February 2018 to the index date, 4,077 from 2015, and 1,826 from 2010 to 2015.
    expected = {
        "age": 65,
        "age_low": 65,
        "age_high": 66,
        "sex": "male",
        "smoking_status": "former",
        "bmi": 27.5,
        "quit_years": None,
        "quit_years_low": 2981 / 365.25,
        "quit_years_high": 4077 / 365.25,
        "cigarettes_per_day": 20,
        "smoking_years_low": 1826 / 365.25,
        "copd": 1,
        "family_lung_cancer": 1,
        "personal_cancer": 0,
        "exclusion": None,
        "lung_cancer_date": "2028-02-01",
        "death_date": "2029-03-02",
    }
    for person in forms:
        assert values(person, *expected) == [pytest.approx(tuple(expected.values()), abs=1e-4)]
