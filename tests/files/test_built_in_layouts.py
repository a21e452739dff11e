"""Made-up rows in each publisher's names and codes. The expected values are worked out by hand from the codebooks."""

import re

import polars as pl
import pytest
from examples import golden, table

import lungrisk
from lungrisk import InputError


def check_read(rows, layout, expected, **options):
    read = lungrisk.read(rows, layout=layout, **options)
    assert {name: read[name].to_list() for name in expected} == {
        name: [pytest.approx(value) if isinstance(value, float) else value for value in values]
        for name, values in expected.items()
    }
    assert read["check_note"].null_count() == read.height


def test_nlst():
    rows = table("""
        pid,age,gender,cigsmok,smokeday,smokeyr,pkyr,smokeage,age_quit,height,weight,race,ethnic,educat,rndgroup
        1,62,1,1,20,40,40,22,.N,70,200,1,2,5,1
        2,70,2,0,30,40,60,20,60,60,.M,2,1,95,2
    """).hstack(
        table("""
        diagcopd,diagemph,diagchro,famfather,fammother,fambrother,famsister,famchild,conflc,candx_days,canc_free_days
        0,0,0,0,0,0,0,0,2,.N,2922
        0,.M,1,1,0,1,.M,0,1,1461,1400
    """).hstack(table("death_days,fup_days,finaldeathlc\n.N,4383,.N\n2922,2922,1"))
    )
    expected = {
        "sex": ["male", "female"],
        "smoking_status": ["current", "former"],
        "quit_years": [0, 10],
        "bmi": [200 * 703.0696 / 70**2, None],
        "race": ["white", "hispanic"],
        "education": [4, None],
        "copd": [0, 1],
        "family_lung_cancer_count": [0, 2],
        "lung_cancer": [0, 1],
        "followup_years": [8, 4],
        "death": [0, 1],
        "death_followup_years": [12, 8],
        "lung_cancer_death": [0, 1],
        "arm": [1, 2],
    }
    check_read(rows, "nlst", expected)


def test_the_open_subset_of_nlst_is_explained_and_not_scored():
    with pytest.raises(InputError, match=r"open subset .* has no smoking amount"):
        lungrisk.score(table("pid,age,gender,race,cigsmok,can_scr\n1,62,1,1,1,0"), layout="nlst")


def test_plco():
    rows = table("""
        plco_id,age,sex,cig_stat,cigpd_f,cig_years,cig_stop,race7,educat,emphys_f,bronchit_f,lung_fh,lung_fh_cnt,lung_fh_age
        A-1,62,1,1,2,40,0,3,2,0,0,9,0,.N
        A-2,70,2,2,5,30,0.5,4,7,0,1,1,2,55
        A-3,60,2,0,0,0,.N,7,.F,.F,.F,0,0,.N
    """).hstack(
        table("""
        lung_cancer,lung_exitdays,mortality_exitstat,mortality_exitdays,d_dthl
        0,2922,2,4383,.N
        1,1461,1,2922,1
        0,1461,1,1461,0
    """)
    )
    expected = {
        "smoking_status": ["current", "former", "never"],
        "cigarettes_per_day": [20, 60, 0],
        "quit_years": [0, 0.5, 0],
        "race": ["hispanic", "asian", None],
        "education": [1, 6, None],
        "copd": [0, 1, None],
        "family_lung_cancer": [None, 1, 0],
        "family_lung_cancer_early": [None, 1, 0],
        "followup_years": [8, 4, 4],
        "death": [0, 1, 1],
        "lung_cancer_death": [0, 1, 0],
    }
    check_read(rows, "plco", expected)


# By field, instance and place in the array: a current, a former and a never-smoker.
UKB = {
    (31, 0, 0): [1, 0, 0],
    (21003, 0, 0): [62, 65, 50],
    (53, 0, 0): ["2008-01-01"] * 3,
    (20116, 0, 0): [2, 1, 0],
    (20116, 1, 0): [1, 2, 2],
    (3436, 0, 0): [22, None, None],
    (3456, 0, 0): [-10, None, None],
    (2867, 0, 0): [None, 15, None],
    (2887, 0, 0): [None, 20, None],
    (2897, 0, 0): [None, 55, None],
    (22189, 0, 0): [-1, -3, 2.5],
    (21000, 0, 0): [1001, 4003, -3],
    (6138, 0, 0): [3, -7, -3],
    (6138, 0, 1): [1, None, None],
    (20002, 0, 0): [1065, 1398, None],
    (20002, 0, 1): [1472, None, None],
    (20107, 0, 0): [-17, 1, -17],
    (20107, 0, 1): [-27, 3, -21],
    (20110, 0, 0): [-27, 3, -27],
    (40006, 0, 0): ["C509", "C341", None],
    (40005, 0, 0): ["2009-01-01", "2016-01-01", None],
    (40006, 1, 0): [None, "C349", None],
    (40005, 1, 0): [None, "2012-01-01", None],
    (40000, 0, 0): [None, "2016-01-01", None],
    (40001, 0, 0): [None, "C349", None],
    (191, 0, 0): [None, None, "2012-01-01"],
}
FROM_UKB = {
    "id": ["1", "2", "3"],
    "sex": ["male", "female", "female"],
    "smoking_status": ["current", "former", "never"],
    "cigarettes_per_day": [0.5, 20, 0],
    "smoking_years": [40, 40, 0],
    "quit_years": [0, 10, 0],
    "townsend": [-1, -3, 2.5],
    "ethnicity": ["white", "other", None],
    "race": ["white", "black", None],
    "education": [5, 1, None],
    "copd": [1, 0, 0],
    "pneumonia": [0, 1, 0],
    "family_lung_cancer_count": [0, 2, None],
    "lung_cancer": [0, 1, 0],
    "followup_years": [12, 4, 4],
    "lung_cancer_death": [0, 1, 0],
    "death_followup_years": [12, 8, 4],
}


@pytest.mark.parametrize(
    ("eid", "spelling"),
    [
        ("eid", "{}-{}.{}"),
        ("f.eid", "f.{}.{}.{}"),
        ("n_eid", "n_{}_{}_{}"),
        ("participant.eid", "participant.p{}_i{}_a{}"),
    ],
)
def test_uk_biobank_in_each_spelling(tmp_path, eid, spelling):
    rows = {eid: [1, 2, 3]} | {spelling.format(*field): values for field, values in UKB.items()}
    pl.DataFrame(rows, strict=False).write_csv(tmp_path / "ukb.tab", separator="\t", null_value="NA")
    check_read(tmp_path / "ukb.tab", "ukb", FROM_UKB, censor_date="2020-01-01")


def test_uk_biobank_with_labels_and_several_answers_in_a_cell():
    rows = table("""
        eid,p31,p21022,p20116_i0,p3436_i0,p3456_i0,p21000_i0,p6138_i0,p20107_i0,p20110_i0
        1,Male,62,Current,22,Less than one a day,Indian,College or University degree,Stroke|Lung cancer,
        2,Female,50,Prefer not to answer,Do not know,,Do not know,None of the above,None of the above (group 2),Stroke
    """)
    expected = {
        "sex": ["male", "female"],
        "smoking_status": ["current", None],
        "pack_years": [1, None],
        "ethnicity": ["indian", None],
        "education": [5, 1],
        "family_lung_cancer": [1, 0],
    }
    check_read(rows, "ukb", expected)


@pytest.mark.parametrize("prefix", ["_", "X_"], ids=["sas", "r"])
def test_brfss(prefix):
    rows = table("""
        _AGE80,_SEX,_IMPRACE,EDUCA,_SMOKER3,LCSFIRST,LCSLAST,LCSNUMCG,_BMI5,CHCCOPD3,DIABETE4
        62,1,5,4,2,22,61,20,2730,2,3
        70,2,3,9,3,20,60,777,,1,1
        55,2,1,6,3,888,,,3100,7,4
    """).rename(lambda name: re.sub("^_", prefix, name))
    expected = {
        "race": ["hispanic", "asian", "white"],
        "education": [2, None, 5],
        "smoking_status": ["current", "former", "former"],
        "smoking_years": [40, 40, None],
        "quit_years": [0, 10, None],
        "cigarettes_per_day": [20, None, None],
        "bmi": [27.3, None, 31],
        "copd": [0, 1, None],
        "diabetes": [0, 1, 0],
    }
    check_read(rows, "brfss", expected)


def test_nhis_from_2019():
    rows = table("""
        HHX,AGEP_A,SEX_A,HISPALLP_A,EDUCP_A,SMKCIGST_A,SMKAGE_A,SMKQTNP_A,SMKQTTP_A,AVGNUMCIG_A,AVGPACKCIG_A,CIGNOW_A
        H1,62,1,2,7,1,22,,,P,3,10
        H2,70,2,6,10,3,20,6,3,15,,
        H3,99,9,7,99,4,,,,,,
    """)
    expected = {
        "id": ["H1", "H2", "H3"],
        "age": [62, 70, None],
        "race": ["white", "american_indian", "other"],
        "education": [4, 6, None],
        "cigarettes_per_day": [30, 15, 0],
        "smoking_years": [40, 49.5, 0],
    }
    check_read(rows, "nhis", expected)


@pytest.mark.parametrize("saved", ["with names", "without names", "with row names"])
def test_lcmodels_gives_that_package_s_results(tmp_path, saved):
    theirs = golden("lcmodels_format.lcmodels")
    rows = theirs[:, :21]
    if saved == "with row names":
        rows = rows.rename(lambda name: f"V{rows.columns.index(name)}").with_row_index("", 1)
    rows.write_csv(tmp_path / "in.csv", include_header=saved != "without names")
    ours = lungrisk.score(
        tmp_path / "in.csv", layout="lcmodels", models="lcdrat,lcrat,llpi,spitz,plcom2012,pittsburgh", benefits=True
    )
    places = {"lcdrat_5y": 2, "deaths_averted_5y": 3, "lcrat_5y": 4, "extra_diagnoses_5y": 5, "false_alarm_5y": 6}
    places |= {"false_alarms_mean": 7, "llpi_8.7y": 11, "spitz_1y": 12, "pittsburgh_6y": 14}
    assert {name: ours[name].to_list() for name in places} == {
        name: pytest.approx(theirs[:, 20 + place].to_list(), rel=1e-8) for name, place in places.items()
    }
    # lcmodels rounds PLCOm2012's constant 0.4021541613, which moves its risks by up to 3e-7.
    assert ours["plcom2012_6y"].to_list() == pytest.approx(theirs[:, 33].to_list(), rel=3e-7)


def test_lcrisks_gives_that_package_s_results():
    theirs = golden("lcmodels_format.lcrisks")
    ours = lungrisk.score(theirs[:, :23], layout="lcrisks", models="lcdrat,lyfs_ct")
    assert (1000 * ours["lcdrat_5y"]).to_list() == pytest.approx(theirs[:, 25].to_list(), rel=1e-8)
    assert ours["lyfs_ct_days"].to_list() == pytest.approx(theirs[:, 30].to_list(), rel=1e-8)


def test_columns_out_of_position_are_refused():
    rows = golden("lcmodels_format.lcrisks")[:, :10]
    with pytest.raises(InputError, match="reads 10 or 23 columns by position"):
        lungrisk.read(rows.with_row_index("id"), layout="lcrisks")
    with pytest.raises(InputError, match=r"Column 1 .* is named edu6"):
        lungrisk.read(rows[:, ::-1], layout="lcrisks")


def test_a_printed_layout_is_one_to_copy_and_says_how_it_was_checked(run, tmp_path):
    listing = run("layouts").stdout
    assert re.search("nlst .* made-up rows only", listing)
    assert re.search("nhanes .* the real files", listing)
    (tmp_path / "mine.toml").write_text(run("layouts", "lcmodels").stdout, encoding="utf-8")
    rows = golden("lcmodels_format.lcmodels")[:, :21]
    assert lungrisk.read(rows, layout="mine.toml").equals(lungrisk.read(rows, layout="lcmodels"))


def test_a_lung_cancer_in_uk_biobank_without_a_usable_date_is_never_a_non_case():
    rows = table("eid,21003-0.0,53-0.0,40006-0.0,40005-0.0\n1,60,2008-01-01,C341,\n2,60,2008-01-01,C341,13/05/12")
    read = lungrisk.read(rows, layout="ukb", censor_date="2020-01-01")
    assert read.select("lung_cancer", "followup_years").rows() == [(1, None), (None, None)]
