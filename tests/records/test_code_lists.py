"""What each code means is from its system's own description, as the list's column `meaning` has it."""

import hashlib
import pickle
import re

import pytest

from lungrisk.errors import LungriskError
from lungrisk.records.codes import load_code_lists
from lungrisk.records.events import Coding
from lungrisk.records.systems import damage_to, passes_verhoeff_check

HEADER = "system,code,variable,value,low,high\n"
LUNG_CANCER = "prior_lung_cancer; personal_cancer"
STARTER = load_code_lists()


@pytest.fixture
def with_list(tmp_path):
    def load(text, purpose="", encoding="utf-8"):
        (tmp_path / "site.csv").write_text(text, encoding=encoding)
        return load_code_lists([str(tmp_path / "site.csv") + purpose])

    return load


@pytest.mark.parametrize(
    ("system", "code", "meaning"),
    [
        ("icd10", "C34.90", LUNG_CANCER),
        ("ICD-10-CM", " c341 ", LUNG_CANCER),
        ("http://hl7.org/fhir/sid/icd-10", "C33X", LUNG_CANCER),
        ("icd10", "Z85.118", "prior_lung_cancer history; personal_cancer"),
        ("icd10", "C78.0", "personal_cancer"),
        ("icd10", "C44.91", "not personal_cancer"),
        ("icd10", "J44.81", "not copd"),
        ("icd10", "J17.0*", "pneumonia"),
        ("icd10", "Z515X", "palliative"),
        ("icd10", "F17.210", "smoking_status maybe_current"),
        ("icd10", "F17.220", "not smoking_status"),
        ("icd10", "COPD", None),
        ("icd10", "C*", None),
        ("icd10", "B22", None),
        ("ICD-10-PCS", "C34", None),
        ("ICD9", "162.9", LUNG_CANCER),
        ("icd9cm", "V1011", "prior_lung_cancer history"),
        ("icd", "1629", LUNG_CANCER),
        # Tuberculosis of the spine, 015.0, as Excel saves it.
        ("icd9cm", "15.0", None),
        ("icd9cm", "15", None),
        ("read2", "B22", "prior_lung_cancer"),
        ("read2", "B221100", "prior_lung_cancer"),
        ("read2", "H3…00", "copd"),
        ("read2", "137J.", "smoking_status current"),
        ("read2", "137j.", "smoking_status former"),
        ("read2", "1371.00", "smoking_status never"),
        ("read2", "1371.11", "smoking_status not_current"),
        ("read2", "1371.", "smoking_status not_current"),
        ("read2", "1376.00", "smoking_status current, 40 or more a day"),
        ("Read", "137J.", None),
        ("ctv3", "XE0oh", "smoking_status never"),
        ("ctv3", "XE0OH", None),
        ("ctv3", "H32z.", None),
        ("SNOMED CT", "1092481000000104", "pack_years"),
        ("snomed", "77176002.0", "smoking_status current"),
        ("snomed", "771760021", None),
        ("loinc", "77176002", None),
        ("HCPCS", "g0297", "chest_ct"),
    ],
)
def test_a_code_matches_by_the_rules_of_its_system(system, code, meaning):
    assert STARTER.meaning_of(Coding(system, code)) == meaning


def test_omop_concepts_explain_other_columns():
    assert STARTER.value_of("sex", Coding("omop", "8532")) == "female"
    assert STARTER.value_of("unit", Coding("omop", "8739")) == "[lb_av]"
    assert STARTER.value_of("race", Coding("omop", "8532")) is None
    assert STARTER.value_of("prior_lung_cancer", Coding("omop", "254591")) is None


def test_every_starter_code_has_a_source_and_a_right_check_digit():
    assert all(row.source and row.meaning for row in STARTER.rows)
    assert all(passes_verhoeff_check(row.code) for row in STARTER.rows if row.system == "snomed")


def test_the_check_digit_catches_every_wrong_last_digit():
    """2363 is the usual worked example of Verhoeff's scheme."""
    assert [digit for digit in range(10) if passes_verhoeff_check(f"236{digit}")] == [3]


def test_every_long_starter_code_is_refused_once_excel_has_rounded_it():
    codes = [row.code for row in STARTER.rows if row.system == "snomed" and len(row.code) > 15]
    rounded = {code[:15].ljust(len(code), "0") for code in codes}
    assert len(codes) > 5
    assert not any(damage_to(Coding("snomed", code)) for code in codes)
    assert all(damage_to(Coding("snomed", code)) for code in rounded - {*codes})


def test_a_sites_rows_replace_ours_and_the_longest_match_wins(with_list):
    rows = (
        "ICD-10,C44.9*,personal_cancer,1,,\nicd10,J4*,copd,exclude,,\nsnomed,77176002,Smoking status,Former,5,\n"
        "medcode,128130017,smoking_status,current,,\nomop,4005823,smoking_status,current,,\nread2,H33..00,asthma,1,,"
    )
    code_lists = pickle.loads(pickle.dumps(with_list(HEADER + rows)))
    for system, code, meaning in [
        ("icd10", "C44.91", "personal_cancer"),
        ("icd10", "C44.1", "not personal_cancer"),
        ("icd10", "J44.9", "copd"),
        ("snomed", "77176002", "smoking_status former, 5 or more a day"),
        ("medcodeid", "128130017", "smoking_status current"),
        ("omop", "4005823", "smoking_status current"),
        ("read2", "H33..", "asthma"),
        ("read2", "H33..11", None),
    ]:
        assert code_lists.meaning_of(Coding(system, code)) == meaning
    assert load_code_lists().meaning_of(Coding("icd10", "C44.91")) == "not personal_cancer"


@pytest.mark.parametrize(("encoding", "separator"), [("utf-8-sig", ";"), ("utf-16", "\t"), ("cp1252", ",")])
def test_a_list_is_read_however_it_was_saved(with_list, encoding, separator):
    text = "Value,CODE,Meaning,System,Variable\n1,007,Asthme sévère,site,asthma\n".replace(",", separator)
    site = with_list(text, encoding=encoding).lists[1]
    assert site.terms == ("site 007 Asthme sévère: asthma",)
    assert (site.name, site.sha256) == ("site.csv", hashlib.sha256(site.path.read_bytes()).hexdigest())


def test_a_list_of_one_variable_gives_prefixes_in_icd(with_list):
    code_lists = with_list("id,icd10_code,term\nC45,x,Mesothelioma\nZ8511,x,History", "::prior_lung_cancer=ICD10")
    assert code_lists.meaning_of(Coding("icd10", "C45.0")) == LUNG_CANCER
    assert code_lists.value_of("prior_lung_cancer", Coding("icd10", "Z85.118")) == "history"


def test_a_list_of_one_variable_is_read_from_the_column_of_its_system(with_list):
    text = "readcode,medcodeid,snomedcode\nH33..,301485011,195967001"
    for system, code in {"read2": "H33..", "medcode": "301485011", "snomed": "195967001"}.items():
        assert [row.code for row in with_list(text, f"::asthma={system}").lists[1].rows] == [code]


def test_categories_replace_our_rows_unless_ours_say_the_same_more_finely(with_list):
    text = "CTV3Code,Description,Category\n1375.,a,S\n137R.,b,E\nXE0oh,c,N\nXaXP9,d,N\n137H.,e,M"
    code_lists = with_list(text, "::smoking_status=ctv3,S=current,E=former,N=not_current,M=exclude")
    assert [code_lists.meaning_of(Coding("ctv3", code)) for code in ("1375.", "137R.", "XE0oh", "XaXP9", "137H.")] == [
        "smoking_status current, 20 to 39 a day",
        "smoking_status former",
        "smoking_status never",
        "smoking_status not_current",
        "not smoking_status",
    ]


def test_the_column_of_categories_may_be_named(with_list):
    code_lists = with_list("Code,Grouping_16,Grouping_6\n9S6..,8,3", "::ethnicity=ctv3,column=grouping_16,8=indian")
    assert code_lists.value_of("ethnicity", Coding("ctv3", "9S6..")) == "indian"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("snomed,13645005,cpod,1,,", "cannot give the variable cpod. Did you mean copd?"),
        ("snomed,13645005,copd,yes,,", "copd cannot be yes. Give 1, history or exclude."),
        ("snomed,60621009,bmi,,,", "bmi cannot be empty. Give question or exclude."),
        ("snomed,1.09248E+15,copd,1,,", "the code 1.09248E+15 has been turned into a rounded number"),
        ("snomed,1092481000000100,copd,1,,", "has lost its digits after the 15th"),
        ("loinc,Feb-02,height,question,,", "has been turned into a date"),
        ("snomed,1364*,copd,1,,", "1364* is a prefix"),
        ("ctv3,H3*,copd,1,,", "H3* is a prefix"),
        ("icd10,13645005,copd,1,,", "13645005 is not a code of icd10"),
        ("read2,H3%,copd,1,,", "A prefix ends in *"),
        ("icd10,*,copd,1,,", "the code is empty"),
        (",J44,copd,1,,", "the system is empty"),
        ("icd10,J44,copd,1,5,", "only a smoking_status has them"),
        ("site,1,smoking_status,current,20,10", "the smaller first"),
        ("site,1,smoking_status,current,ten,", "must be numbers"),
        ("icd10,j45,asthma,exclude,,", "J45 gives not asthma, but earlier asthma"),
    ],
)
def test_a_wrong_row_is_refused_with_its_place(with_list, row, message):
    with pytest.raises(LungriskError, match=r"site\.csv, row 2 below the header: .*" + re.escape(message)):
        with_list(f"{HEADER}icd10,J45,asthma,1,,\n{row}")


@pytest.mark.parametrize(
    ("text", "purpose", "message"),
    [
        ("code,term\nJ44,COPD", "", "has no column system, variable or value"),
        (HEADER, "", "has no codes"),
        ("term,notes\nCOPD,x", "::copd=icd10", "has no column of codes"),
        ("code\nJ44", "::copd", "Write FILE::variable=system"),
        ("code\nJ44", "::icd10=copd", "cannot give the variable icd10"),
        ("code\n137R.", "::smoking_status=ctv3", "must say what each category of the file means"),
        ("code\n137R.", "::smoking_status=ctv3,S=current", "which column of the code list"),
        ("code,category\n137R.,S", "::smoking_status=ctv3,S=smoker", "smoking_status cannot be smoker"),
        ("code,category\n137R.,S", "::smoking_status=ctv3,E=former", "Add ,S=VALUE to --codes"),
        ("code,grouping_16,grouping_6\n9S6..,8,3", "::ethnicity=ctv3,8=indian", "Add ,column=NAME"),
    ],
)
def test_a_list_that_cannot_be_used_is_refused(with_list, text, purpose, message):
    with pytest.raises(LungriskError, match=re.escape(message)):
        with_list(text, purpose)
