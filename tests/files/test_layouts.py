import subprocess
import sys
from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from examples import A_PLCOM2012, ABSENT, people, table

import lungrisk
from lungrisk import InputError, LungriskError
from lungrisk.files.layouts.loading import built_in_layouts, load_layout
from lungrisk.models.catalogue import known_variables

RISK = pytest.approx(A_PLCOM2012, abs=5e-9)


def with_layout(folder, rows, layout, **options):
    (folder / "my.toml").write_text(layout)
    return lungrisk.score(rows, models="plcom2012", layout=folder / "my.toml", **options)


def test_a_layout_maps_names_codes_units_and_expressions(tmp_path):
    theirs = dict.fromkeys(("age", "smoking_status", "cigarettes_per_day", "smoking_years"), ABSENT)
    theirs |= {"PID": "x1", "AGE_P": 62, "cigsmok": 1, "packs": 1, "began": 22}
    layout = """
        [columns]
        id = "pid"
        age = "AGE_P"
        smoking_status = { from = "cigsmok", codes = { 0 = "former", 1 = "current" } }
        cigarettes_per_day = { from = "packs", missing = [99, -9], scale = 20 }
        smoking_years = { sql = "CASE WHEN cigsmok = 1 THEN AGE_P - began END" }
    """
    scored = with_layout(tmp_path, people(theirs, theirs | {"packs": 99}, theirs | {"cigsmok": 7}), layout)
    assert scored.row(0)[:3] == ("x1", RISK, None)
    assert scored["plcom2012_6y_note"][1] == "cigarettes_per_day missing"
    assert "smoking_status is not never, former or current" in scored["plcom2012_6y_note"][2]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"sex": (1, 2)}, r'(?s)Column sex .* not female or male. Found: 1, 2\..*codes = \{ 1 = "...", 2 = "..." \}'),
        ({"copd": (1, 2)}, "coded 1 and 2"),
        ({"cigarettes_per_day": (1, 1.5)}, "(?s)looks like packs a day.*scale = 20"),
        ({"height": (1.7, 1.8)}, "100 for metres"),
        ({"mine": (0.5, 2.4)}, "(?s)looks like per cent.*Found: 2.4\\..*scale = 0.01"),
        ({"weight": (150, 200)}, "looks like pounds"),
    ],
)
def test_a_column_wrong_as_a_whole_stops_the_run_with_its_cure(values, message):
    ((name, pair),) = values.items()
    rows = people(*({"mine": 0.1, "height": 175, name: value} for value in pair * 10))
    with pytest.raises(InputError, match=message):
        lungrisk.score(rows, models="plcom2012,column:mine")


def test_a_layouts_scale_overrules_the_unit_in_a_header(tmp_path):
    rows = table("age,Weight (lb)\n60,80")
    assert lungrisk.read(rows)["weight"][0] == pytest.approx(80 * 0.45359237)
    (tmp_path / "my.toml").write_text('[columns]\nweight = { from = "Weight (lb)", scale = 1 }')
    assert lungrisk.read(rows, layout=tmp_path / "my.toml")["weight"][0] == 80
    assert "(from lb)" in lungrisk.check(rows).summary
    assert "(from lb)" not in lungrisk.check(rows, layout=tmp_path / "my.toml").summary


def test_a_users_entry_needs_its_column_although_the_base_layout_skips_absent_ones(tmp_path):
    (tmp_path / "my.toml").write_text('based_on = "nhis"\n[columns]\nbmi = "body_mas"')
    with pytest.raises(LungriskError, match=r"cannot give bmi: .* no column body_mas\. Did you mean body_mass"):
        lungrisk.read(table("AGE_P,body_mass\n60,27"), layout=tmp_path / "my.toml")


def test_a_column_that_holds_something_else_can_be_ignored(tmp_path):
    rows = people(*[{"weight": 12_345.6}] * 20)
    assert with_layout(tmp_path, rows, 'ignore = ["weight"]')["plcom2012_6y"][0] == RISK


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ("[columns", "not valid TOML"),
        ('age = "AGE_P"', r"below a line `\[columns\]`"),
        ('[columns]\nAGE_P = "age"', "The variable goes left"),
        ('[columns]\nage = "years"', "no column years"),
        ("[columns]\nage = { form = 'x' }", r"`columns.age.form` .* takes only from, codes.* Did you mean from\?"),
        ("[columns]\nagee = 'x'", r"my.toml, `columns.agee` is not a variable.* Did you mean age\?"),
        ("[columns]\nskip_absent = true", r"belongs above `\[columns\]`"),
        ("[columns]\nage = 62", "`columns.age` must be a column's name in quotes"),
        ("[columns]\nage = 'a'\nAGE = 'b'", "`columns.AGE` is listed twice"),
        ("[columns]\nid = { from = 'a' }", "`columns.id` must be text"),
        ("[columns]\nage = { sql = 'a', scale = 2 }", "`columns.age` takes `sql` alone"),
        ("[columns]\nbmi = { scale = '1' }", "`columns.bmi.scale` must be a number above 0"),
        ("[columns]\nbmi = { scale = true }", "above 0"),
        ("[columns]\nbmi = { scale = inf }", "above 0"),
        ("[columns]\nbmi = { missing = 99 }", r"`columns.bmi.missing` must be a list of codes: \[99\]"),
        ("[columns]\nsex = { scale = 2 }", "takes `codes`, not `scale`"),
        ("[columns]\nsex = { codes = { 1 = 'male' }, missing = [1] }", "code 1 of sex is given two meanings"),
        ("[extra]\nAge = 'x'", r"`extra.Age` is one of lungrisk's variables. Put it below `\[columns\]`"),
        ("[helpers]\nill = { most = 'visit' }", "`helpers.ill` must be an expression in quotes, or such as"),
        ("ingore = ['bmi']", r"`ingore` is not understood. Did you mean ignore\?"),
        ("ignore = [1]", "`ignore` must be text in quotes, or a list"),
        ("skip_absent = 1", "`skip_absent` must be true or false"),
        ("columns = 'age'", r"Write a line `\[columns\]` of its own"),
        ("spelling = 'uk'", '`spelling` must be "ukb"'),
        ("censor_date = 'soon'", "censor_date must be a date"),
        ("positions = ['a']\nwidths = [2]", "none more than `positions` has"),
        ("positions = ['a']\nwidths = [true]", "`widths` must be a list of numbers"),
        ("[[fixed_width]]\nfile = 'a'\ncolumns = { a = [1, 2] }", r"Did you mean files\?"),
        ("[[fixed_width]]\nfiles = 'a'", "`fixed_width.columns` is missing. Write"),
        ("[[fixed_width]]\nfiles = 'a'\ncolumns = { a = [0, 2] }", "`fixed_width.columns.a` must be its first"),
        ("[[fixed_width]]\nfiles = 'a'\ncolumns = { a = [3, 2] }", "first and last character"),
        ("[columns]\nsex = { codes = { 1 = 'mail' } }", "must be female or male"),
        ("[columns]\nbmi = { scale = 0 }", "above 0"),
        ("[columns]\nbmi = { sql = 'AVG(bmi)' }", "not allowed"),
    ],
)
def test_a_bad_layout_is_refused(tmp_path, layout, message):
    with pytest.raises(LungriskError, match=message):
        with_layout(tmp_path, people({}), layout)


@pytest.mark.parametrize("name", built_in_layouts())
def test_a_built_in_layout_can_be_copied_as_a_users_own(tmp_path, name):
    # Nothing else checks the shape of a built-in one.
    (copy := tmp_path / "copy.toml").write_text(built_in_layouts()[name], encoding="utf-8")
    as_copied, built_in = (load_layout(source, known_variables()) for source in (str(copy), name))
    assert repr(replace(as_copied, name=name, path=None)) == repr(built_in)


def test_a_built_in_layout_needs_no_pydantic():
    code = "import sys, lungrisk; lungrisk.list_layouts(); print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_a_stored_layout_still_opens():
    rows = table("a,b,c,d,e,f\na1,62,1,40,0,1.5\na2,62,0,30,5,98\na3,62,0,30,5,99")
    read = lungrisk.read(rows, layout=Path(__file__).parent / "stored_layouts/every_key.toml")
    assert read["cigarettes_per_day"].to_list() == [30, 0.5, None]
    first = read.select("id", "sex", "baseline_date", "copd", "daily_cough", "survey_weight").row(0)
    assert first == ("a1", "female", date(2000, 1, 1), 1, 0, 8512)


def test_a_layout_past_its_limits_is_refused(tmp_path):
    with pytest.raises(InputError, match="more than 1 MB"):
        with_layout(tmp_path, people({}), "#" * 1_000_001)
    doubling = "\n".join(f'h{number + 1} = "h{number} + h{number}"' for number in range(60))
    with pytest.raises(LungriskError, match="too large or too deep"):
        with_layout(tmp_path, people({}), f'[helpers]\nh0 = "age"\n{doubling}')


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("word + 0 IS NOT NULL", None),
        ("COALESCE(word, 0)", None),
        ("word = 1 OR zero = 1", None),
        ("CASE WHEN word = 1 THEN 1 ELSE 0 END", None),
        ("CASE WHEN zero = 0 THEN word END", None),
        ("COALESCE(zero, word)", 0),
        ("word = 1 OR zero = 0", 1),
        ("word = 1 AND zero = 1", 0),
        ("CASE WHEN HAS(word, 'alive') THEN 1 ELSE word END", 1),
    ],
)
def test_an_unreadable_cell_makes_a_result_impossible_only_if_it_is_needed(tmp_path, sql, expected):
    (tmp_path / "my.toml").write_text(f'[columns]\ncopd = {{ sql = "{sql}" }}')
    read = lungrisk.read(table("word,zero\nalive,0"), layout=tmp_path / "my.toml")
    assert (read["copd"][0], read["check_note"][0]) == (expected, "copd is not 0 or 1" if expected is None else None)
