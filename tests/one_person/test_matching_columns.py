"""The step that matches a spreadsheet's columns, through its endpoint."""

import html
import json
import re
import tomllib

import polars as pl
import pytest
import xlsxwriter
from fastapi.testclient import TestClient

import lungrisk
from lungrisk.checking.draft import layout_text
from lungrisk.errors import ErrorKind, InputError, LungriskError
from lungrisk.files.layouts.loading import built_in_layouts
from lungrisk.web.app import create_app
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.workbench.matching import reading_options
from lungrisk.web.workbench.problems import for_the_page

FOR_A_TERMINAL = re.compile(r"--\w|toml|lungrisk-|/tmp|`|TMPDIR|Parquet|pandas|row\.names", re.IGNORECASE)
# By hand, for USPSTF 2021: 30 pack-years; 10 pack-years; too young; 40 pack-years.
PEOPLE = {
    "id": ["a", "b", "c", "d"],
    "age": [60, 61, 45, 70],
    "smoking_status": ["current"] * 4,
    "cigarettes_per_day": [20, 10, 20, 20],
    "smoking_years": [30, 20, 25, 40],
}
DECISIONS = ["invite", "no", "no", "invite"]


@pytest.fixture(scope="module")
def client():
    return TestClient(create_app(ServerCatalogue.of()), base_url="http://localhost")


def people(*without, **columns):
    return pl.DataFrame({name: cells for name, cells in (PEOPLE | columns).items() if name not in without})


def match(column, variable):
    return {"kind": "match", "column": column, "variable": variable}


def meanings(column, variable, said):
    return {"kind": "meanings", "column": column, "variable": variable, "meanings": said}


@pytest.fixture
def review(client, tmp_path):
    """Where the page is ready, `select` is run on its layout, and the answer has the decisions."""

    def review(table, *choices, rule="uspstf2021", name="list.csv", layout="", reading=None):
        content = table if isinstance(table, bytes) else table.write_csv().encode()
        settings = {"rule": rule, "as_of": "2026-03-01"}
        state = {"settings": settings, "choices": choices, "layout": layout, "reading": reading or {}}
        answer = client.post("/file/columns", files={"file": (name, content)}, data={"state": json.dumps(state)}).json()
        answer["obstacles"] = html.unescape(" ".join(re.findall(r'"obstacle">\s*<p>(.*?)</p>', answer["html"], re.S)))
        answer["cures"] = [
            json.loads(html.unescape(cure)) for cure in re.findall(r'data-choice="(.*?)"', answer["html"])
        ]
        answer["text"] = html.unescape(re.sub("<.*?>", "", answer["html"]))
        assert answer["ready"] != bool(answer["obstacles"])
        assert not FOR_A_TERMINAL.search(answer["obstacles"])
        if answer["ready"]:
            (tmp_path / name).write_bytes(content)
            options = reading_options({"layout": answer["layout"], **state["reading"]}, tmp_path)
            decided = lungrisk.select(tmp_path / name, criteria=rule, as_of="2026-03-01", **options)
            answer["decisions"] = decided["decision"].to_list()
        return answer

    return review


def test_values_are_shown_as_they_are_read(review):
    answer = review(people(smoking_status=["Ex-smoker", "vapes", None, "?"], **{"Weight (lb)": [154] * 4}))
    for shown in ("Ex-smoker → former", "154 lb → 69.9 kg", "1 empty, 1 read as empty, 1 cannot be read"):
        assert shown in answer["text"]


def test_what_the_file_lacks_is_said_and_does_not_block(review):
    answer = review(people("smoking_years"))
    assert "No column gives: time since quitting; pack-years" in answer["text"]
    assert answer["decisions"] == ["ask", "ask", "no", "ask"]


@pytest.mark.parametrize(
    ("table", "said", "choices", "decisions"),
    [
        (
            people("age", **{"Age last birthday": PEOPLE["age"]}),
            "may hold age",
            [match("Age last birthday", "age")],
            DECISIONS,
        ),
        (
            people(**{"Vital status": [0, 0, 0, 1]}),
            "whether they have died",
            [match("Vital status", "not used")],
            DECISIONS,
        ),
        (
            people("age", **{"Patient age": [40] * 4, "Current age": PEOPLE["age"]}),
            "could each hold",
            [match("Current age", "age")],
            DECISIONS,
        ),
        (
            people(age=[40] * 4, **{"Current age": PEOPLE["age"]}),
            "could each hold",
            [match("Current age", "age")],
            DECISIONS,
        ),
        (
            people(smoking_status=[1, 1, 1, 2]),
            "not understood",
            [meanings("smoking_status", "smoking_status", {"1": "current", "2": "never"})],
            ["invite", "no", "no", "ask"],
        ),
        (
            people(cigarettes_per_day=[1.0, 0.5, 1.0, 1.0]),
            "packs",
            [{"kind": "unit", "column": "cigarettes_per_day", "variable": "cigarettes_per_day", "scale": 20}],
            DECISIONS,
        ),
        (
            people(cigarettes_per_day=[1, 2, 2, 2]),
            "packs",
            [meanings("cigarettes_per_day", "cigarettes_per_day", {"1": "1-9", "2": "30+"})],
            ["no", "invite", "no", "invite"],
        ),
        (
            people(cigarettes_per_day=[99, 99, 99, 99]),
            "are 99",
            [meanings("cigarettes_per_day", "cigarettes_per_day", {"99": "unknown"})],
            ["ask", "ask", "no", "ask"],
        ),
        (
            people("cigarettes_per_day", pack_years=[99, 99, 99, 99]),
            "are 99",
            [meanings("pack_years", "pack_years", {"99": "99"})],
            ["invite", "invite", "no", "invite"],
        ),
        (pl.DataFrame({"p": [45, 85], "q": [1, 2]}), "No column was understood", [match("p", "age")], ["no", "no"]),
    ],
)
def test_a_doubt_blocks_until_a_choice_settles_it(review, table, said, choices, decisions):
    assert said in review(table)["obstacles"]
    assert review(table, *choices)["decisions"] == decisions


def test_a_column_matched_elsewhere_is_no_longer_read_by_its_name(review):
    swapped = people(age=PEOPLE["smoking_years"], smoking_years=PEOPLE["age"])
    assert review(swapped, match("age", "smoking_years"), match("smoking_years", "age"))["decisions"] == DECISIONS
    assert review(swapped, match("smoking_years", "age"))["decisions"] == ["ask", "ask", "no", "ask"]


@pytest.mark.parametrize("notes", [0, 40])
def test_the_button_for_a_status_excludes_the_dead(review, notes):
    table = pl.concat([people("id")] * 10).with_columns(
        pl.Series("Patient's status", ["Deceased", *(f"seen {row}" if row < notes else "Active" for row in range(39))])
    )
    exclude = review(table)["cures"][0]
    assert review(table, exclude)["ready"] == (not notes)
    others = meanings("Patient's status", "exclusion", {"(any other)": "none"})
    answer = review(table, exclude, others)
    assert answer["decisions"] == ["excluded", *(DECISIONS * 10)[1:]]
    assert "seen" not in answer["layout"]
    later = table.with_columns(pl.col("Patient's status").replace("Deceased", "has moved away"))
    assert "no meaning yet: “has moved away”" in review(later, layout=answer["layout"])["obstacles"]


def test_no_way_of_writing_a_death_is_taken_for_alive(review):
    table = people(Status=["passed away", "gone", "dead", "Dec'd"])
    exclude = review(table)["cures"][0]
    assert "no meaning yet: “gone”." in review(table, exclude)["obstacles"]
    assert review(table, exclude, meanings("Status", "exclusion", {"gone": "left"}))["decisions"] == ["excluded"] * 4
    assert not review(table, match("Status", "deceased"))["ready"]
    for entry in (
        """deceased = { sql = "HAS(Status, 'dead')" }""",
        'exclusion = { from = "Status", codes = { "(any other)" = "none" } }',
    ):
        assert "“gone”" in review(table, exclude, layout=f"[columns]\n{entry}")["obstacles"]
        assert not review(table, layout=f"[columns]\n{entry}")["ready"]


def test_notes_of_a_death_or_lung_cancer_are_shown_and_settled(review):
    table = people(Notes=["husband died", None, None, "lung cancer 2024, under oncology"])
    asked = review(table)
    assert "in 2 rows" in asked["obstacles"]
    assert "Id a: “husband died”" in asked["text"]
    settle, go_on = asked["cures"]
    assert not review(table, settle)["ready"]
    said = meanings("Notes", "exclusion", {"husband died": "none", table["Notes"][3]: "lung_cancer"})
    assert review(table, settle, said)["decisions"] == [*DECISIONS[:3], "excluded"]
    gone_on = review(table, go_on)
    assert gone_on["decisions"] == DECISIONS
    assert "in 2 rows" in review(table, layout=gone_on["layout"])["obstacles"]


def test_a_status_and_an_opt_out_block_until_they_are_explained(review):
    table = people(Status=["Moved away", "deceased", "GA", "active"], **{"Opted out": [None, None, None, "Y"]})
    assert "“Opted out” seems to say" in review(table)["obstacles"]
    choices = [match("Status", "exclusion"), match("Opted out", "exclusion")]
    assert "no meaning yet: “GA”." in review(table, *choices)["obstacles"]
    answer = review(table, *choices, meanings("Status", "exclusion", {"GA": "none"}))
    assert answer["decisions"] == ["excluded", "excluded", "no", "excluded"]
    assert "No column shows an earlier lung cancer," in answer["text"]
    assert review(table, layout=answer["layout"])["decisions"] == answer["decisions"]
    assert review(table, match("Status", "not used"), match("Opted out", "not used"))["decisions"] == DECISIONS
    lacking = review(table.drop("Opted out"), layout=answer["layout"])
    without = review(table.drop("Opted out"), *lacking["cures"], layout=answer["layout"])
    assert without["decisions"] == ["excluded", "excluded", "no", "invite"]


def test_a_status_that_is_read_only_for_deaths_is_asked_about(review):
    layout = '[columns]\ndeceased = { from = "Status", codes = { dead = "yes", moved = "no" } }'
    assert "not to be invited: “moved”" in review(people(Status=["dead", *["moved"] * 3]), layout=layout)["obstacles"]


def test_yes_is_not_taken_for_dead_in_a_column_named_alive(review):
    table = people(Alive=["Y", "Y", "Y", "N"])
    matched = review(table)["cures"][0]
    assert "no meaning yet: “N”, “Y”" in review(table, matched)["obstacles"]
    assert not review(table, matched, meanings("Alive", "deceased", {"Y": "no", "N": ""}))["ready"]
    explained = meanings("Alive", "deceased", {"Y": "no", "N": "yes"})
    assert review(table, matched, explained)["decisions"] == [*DECISIONS[:3], "excluded"]


def test_a_date_that_stands_for_none_is_asked_about(review):
    assert "31/12/9999 → did not happen" in review(people(DOD=["31/12/9999"] * 4))["text"]
    cell, code = "01/01/1900", "1900-01-01"
    table = people(DOD=[cell, cell, cell, "25/01/2020"])
    assert f"“{code}” means" in review(table)["text"]
    answer = review(table, meanings("DOD", "death_date", {code: "unknown"}))
    assert answer["decisions"] == [*DECISIONS[:3], "excluded"]


def test_the_order_of_dates_is_asked(review):
    table = people("age", DOB=["02/04/1976"] * 4)
    assert "Choose the order of dates" in review(table)["obstacles"]
    assert review(table, reading={"date_order": "dmy"})["decisions"] == ["no"] * 4
    assert review(table, reading={"date_order": "mdy"})["decisions"] == ["invite", "no", "invite", "invite"]


def test_repeated_ids_are_named(review):
    table = people(id=["a", "b", "b", "d"])
    assert "Repeated: b." in review(table)["text"]
    assert review(table, reading={"allow_repeated_ids": "on"})["decisions"] == DECISIONS


def test_a_sheet_is_chosen_from_a_list(review, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "two.xlsx") as book:
        people(age=[45] * 4).write_excel(book, "May")
        people().write_excel(book, "June")
    content = (tmp_path / "two.xlsx").read_bytes()
    assert '<option value="June">' in review(content, name="two.xlsx")["html"]
    assert review(content, name="two.xlsx", reading={"sheet": "June"})["decisions"] == DECISIONS


def test_next_months_changes_are_shown_and_not_guessed(review):
    coded = people(smoking_status=[1, 1, 1, 1], Ward=["x"] * 4)
    layout = review(coded, meanings("smoking_status", "smoking_status", {"1": "current"}))["layout"]
    again = review(coded, layout=layout)
    assert (again["layout"], again["decisions"]) == (layout, DECISIONS)
    assert "Not in the layout" not in again["text"]
    assert (
        "no meaning yet: “3”"
        in review(coded.with_columns(smoking_status=pl.Series([1, 1, 1, 3])), layout=layout)["obstacles"]
    )

    renamed = coded.rename({"age": "Patient age"})
    changed = review(renamed, layout=layout)
    assert "from “age”, which this file does not have" in changed["obstacles"]
    assert "“Patient age” is not in the layout" in changed["obstacles"]
    assert not review(renamed, changed["cures"][0], layout=layout)["ready"]
    assert review(renamed, changed["cures"][1], layout=layout)["decisions"] == DECISIONS


def test_an_output_comes_back_with_its_layout(review, tmp_path):
    table = people().rename({"id": "Ref"})
    layout = review(table, match("Ref", "id"))["layout"]
    output = lungrisk.select(table, criteria="uspstf2021", keep="all", **reading_options({"layout": layout}, tmp_path))
    answer = review(output.drop("Ref", strict=False), layout=layout)
    assert answer["decisions"] == DECISIONS
    assert "A result of an earlier run" in answer["text"]
    assert not re.search("eligible_in_years +Not in the layout", answer["text"])


def test_a_formula_is_kept(review):
    layout = '[columns]\ncigarettes_per_day = { sql = "cigarettes_per_day * 2" }'
    answer = review(people(), layout=layout)
    assert "A formula in the layout works out amount smoked" in answer["text"]
    assert answer["decisions"] == ["invite", "invite", "no", "invite"]


def test_a_built_in_layout_is_read_and_can_be_overruled(review):
    table = pl.DataFrame({"_AGE80": [79], "_SMOKER3": [3], "LCSFIRST": [18], "LCSLAST": [75], "LCSNUMCG": [20]})
    assert review(table, layout='based_on = "brfss"')["decisions"] == ["invite"]
    assert review(table, match("LCSNUMCG", "not used"), layout='based_on = "brfss"')["decisions"] == ["ask"]
    assert (
        "for files with other columns"
        in review(pl.DataFrame({"p": [1], "q": [2]}), layout='based_on = "brfss"')["obstacles"]
    )


@pytest.mark.parametrize(
    ("layout", "key"),
    [
        ('join = "list.csv"', "join"),
        ('based_on = "other/layout.toml"', "based_on"),
        ('[[fixed_width]]\nfiles = "*.csv"\ncolumns = { id = [1, 2] }', "fixed_width"),
    ],
)
def test_a_layout_that_names_a_file_is_refused(review, tmp_path, layout, key):
    assert f"“{key}”" in review(people(), layout=layout)["obstacles"]
    with pytest.raises(InputError, match=key):
        reading_options({"layout": layout}, tmp_path)


def test_names_and_codes_are_only_ever_text(review):
    name, code = '<i>"x"\\ = [\n\x7f', "<i>'y'\"\\ #"
    table = people("smoking_status", **{name: [code] * 4})
    answer = review(table, match(name, "smoking_status"), meanings(name, "smoking_status", {code: "current"}))
    assert answer["decisions"] == DECISIONS
    assert "<i>" not in answer["html"]


@pytest.mark.parametrize("name", built_in_layouts())
def test_a_layout_is_written_back_with_all_its_entries(name):
    document = tomllib.loads(built_in_layouts()[name])
    assert tomllib.loads(layout_text(document)) == document


@pytest.mark.parametrize(
    ("name", "content", "layout", "said"),
    [
        ("a.csv", b"", "", "a.csv is empty"),
        ("a.csv", b"age,sex\n60,f,1,2\n61,m\n", "", "correct that row"),
        ("a.csv", bytes(range(256)) * 4, "", "The letters of a.csv cannot be read"),
        ("a.xlsx", b"PK not a workbook", "", "Cannot read a.xlsx as a workbook"),
        ("a.csv", b'age,height,sex\n60,"170,f\n61,180,m\n', "", "save it as an Excel workbook"),
        ("a.xlsx", b"", "", "a.xlsx is empty"),
        ("a.pdf", b"x", "", "Choose a file"),
        ("a.csv", b"age,DOD\n" + b"60,2020-06-01T23:00:00Z\n" * 30, "", "plain dates"),
        ("a.csv", b"DOB\n25/01/1960\n01/25/1960\n", "", "mixes the two orders"),
        ("a.csv", b"age\n60\n", "age,sex", "not a layout"),
        ("a.csv", b"age\n60\n", "[columns]\nagee = 3", "not a layout"),
        ("a.csv", b"age\n60\n", '[columns]\nage = { sql = "age +" }', "not a layout"),
    ],
)
def test_a_fault_has_a_cure_for_the_page(review, name, content, layout, said):
    assert said in review(content, name=name, layout=layout)["obstacles"]


@pytest.mark.parametrize("kind", ErrorKind)
def test_no_kind_of_error_keeps_the_terminals_cure(kind):
    assert not FOR_A_TERMINAL.search(for_the_page(InputError("It failed.", "Add --this.", kind=kind), {}))


@pytest.mark.parametrize(
    ("answers", "options", "said"),
    [
        ({"id": ["a", "b"], "smoking_status": [1, 2]}, {}, "as the call sheet asks"),
        ({"id": ["a"], "Cigs roughly": [5]}, {}, "(cigarettes_per_day)"),
        ({"id": ["a"], "Status": ["died"]}, {}, "Add a column named deceased"),
        ({"id": ["a"], "age": [61]}, {"allow_repeated_ids": True}, "could be anyone’s"),
    ],
)
def test_a_fault_in_a_file_of_answers_has_a_cure_for_the_page(tmp_path, answers, options, said):
    path = tmp_path / "upload.csv"
    pl.DataFrame(answers).write_csv(path)
    with pytest.raises(LungriskError) as raised:
        lungrisk.select(people(), criteria="uspstf2021", update=path, **options)
    message = for_the_page(raised.value, {path: "calls.csv"})
    assert said in message
    assert not FOR_A_TERMINAL.search(message)


def test_a_workbooks_working_copy_is_reviewed_as_the_workbook_is(client, tmp_path, monkeypatch):
    monkeypatch.setattr("lungrisk.web.workbench.matching.FEWEST_CELLS", 1)
    rows = [
        ["Notes", "DOB", "weight", "sex"],
        ["", "dd/mm/yyyy", "lb", ""],
        ['a,"b"\nc', 21916, 154, 1],
        [None, "01/02/1960", 160, 2],
    ]
    with xlsxwriter.Workbook(tmp_path / "list.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(rows):
            sheet.write_row(number, 0, row)

    def post(name, content, **state):
        state = json.dumps({"settings": {"rule": "nhs_england", "as_of": "2026-03-01"}, **state})
        return client.post("/file/columns", files={"file": (name, content)}, data={"state": state}).json()

    whole = post("list.xlsx", (tmp_path / "list.xlsx").read_bytes(), wants_copy=True)
    of_copy = post("copy.csv", whole["copy"]["cells"].encode(), copy_facts=whole["copy"]["facts"])
    assert of_copy == whole | {"copy": None}
    assert all(f"<b>{shown}</b>" in of_copy["html"] for shown in ("1 Jan 1960", "1 Feb 1960", "69.9 kg"))
