"""The step that matches a spreadsheet's columns, in real Chromium, by keyboard and at 320 px."""

import subprocess
import sys

import polars as pl
import pytest
from playwright.sync_api import expect
from test_browser import check_access, page  # noqa: F401

LIST = """\
Patient ID,DOB,Smoking,Cigs/day,Years smoked,Age last birthday,Status
007,02/04/1976,1,1,30,49,Active
008,01/02/1960,1,0.5,20,66,Active
009,03/03/1955,2,2,40,70,Active
010,04/05/1950,1,1,50,75,Deceased
"""


@pytest.fixture
def tab(page):  # noqa: F811
    page.set_viewport_size({"width": 320, "height": 740})
    return page


def open_list(tab, path):
    tab.goto("/file")
    tab.locator("#rule").select_option("uspstf2021")
    tab.locator("#as_of").fill("2026-03-01")
    tab.locator("#file").set_input_files(path)
    settle(tab)


def settle(tab):
    tab.locator(".matching[aria-busy=false]").wait_for()


def column(tab, name):
    return tab.get_by_role("group", name=name, exact=True)


def choose(tab, control, keys):
    """By typing the start of an option. The focus must be on the same control once the step is drawn again."""
    control.focus()
    identifier = control.get_attribute("id")
    tab.keyboard.type(keys)
    settle(tab)
    assert tab.evaluate("document.activeElement.id") == identifier


def test_a_list_is_matched_by_keyboard_and_the_command_line_takes_the_layout(tab, tmp_path):
    path = tmp_path / "list.csv"
    path.write_text(LIST)
    open_list(tab, path)
    check_access(tab)
    column(tab, "DOB").get_by_label("Order of dates").focus()
    tab.keyboard.type("Day")
    settle(tab)
    expect(column(tab, "DOB").get_by_label("Read as")).to_be_focused()
    check_access(tab)

    choose(tab, column(tab, "Smoking").get_by_label("“1” means"), "current")
    choose(tab, column(tab, "Smoking").get_by_label("“2” means"), "former")
    choose(tab, column(tab, "Cigs/day").get_by_label("Unit"), "packs")
    expect(column(tab, "Cigs/day")).to_contain_text("0.5 packs a day → 10 cigarettes a day")
    expect(tab.locator(".matching-status")).to_contain_text("must be settled")
    column(tab, "Status").get_by_role("button", name="Read it as a reason not to invite").press("Enter")
    expect(tab.locator(".matching-status")).to_contain_text("ready")
    expect(column(tab, "Status").get_by_label("Read as")).to_be_focused()
    check_access(tab)

    with tab.expect_download() as download:
        tab.get_by_role("button", name="Save the layout").press("Enter")
    layout = tmp_path / "layout.toml"
    download.value.save_as(layout)
    options = ["-c", "uspstf2021", "--as-of", "2026-03-01", "--date-order", "dmy", "--layout", layout]
    run = subprocess.run([sys.executable, "-m", "lungrisk", "select", path, *options], capture_output=True, check=True)
    # Aged 49; 10 pack-years; stopped at an unknown time; dead.
    decided = pl.read_csv(run.stdout, infer_schema=False).select("id", "decision").rows()
    assert decided == [("007", "no"), ("008", "no"), ("009", "ask"), ("010", "excluded")]

    path.write_text(LIST.replace("04/05/1950", "24/05/1950").replace("Deceased", "RIP"))
    open_list(tab, path)
    tab.get_by_label("Load a layout").set_input_files(layout)
    expect(column(tab, "Status")).to_contain_text("no meaning yet: “RIP”")


def test_what_the_keys_pass_over_leaves_no_trace_and_a_band_can_be_given(tab, tmp_path):
    path = tmp_path / "wide.csv"
    cells = {"age": [60, 61], "smoking_status": ["current"] * 2, "cigarettes_per_day": ["20", "lots"], "Q": [30, 40]}
    pl.DataFrame(cells | {f"x{number}": [1, 2] for number in range(300)}).write_csv(path)
    open_list(tab, path)
    tab.get_by_text("301 other columns").press("Enter")
    tab.get_by_label("Find a column").fill("q")
    expect(column(tab, "x1")).to_be_hidden()
    read_as = column(tab, "Q").get_by_label("Read as")
    choose(tab, read_as, "Age")
    expect(column(tab, "Q")).to_contain_text("30 → 30 years")
    choose(tab, read_as, "Time smoked")
    expect(column(tab, "age").get_by_label("Read as")).to_have_value("age")

    choose(tab, column(tab, "cigarettes_per_day").get_by_label("“lots” means"), "a band")
    tab.keyboard.press("Tab")
    tab.keyboard.type("30\n")
    expect(column(tab, "cigarettes_per_day")).to_contain_text("lots → 30 or more cigarettes a day")
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_large_workbook_is_sent_only_for_the_first_review_and_the_last(tab, tmp_path):
    path = tmp_path / "large.xlsx"
    cells = {"age": [60] * 5000, "smoking_status": [1] * 5000} | {f"x{number}": [1] * 5000 for number in range(8)}
    pl.DataFrame(cells).write_excel(path)
    tab.add_init_script("""
        const send = fetch;
        window.sent = [];
        window.fetch = (url, options) => (sent.push(options.body.get("file").name), send(url, options));
    """)
    open_list(tab, path)
    choose(tab, column(tab, "smoking_status").get_by_label("“1” means"), "current")
    expect(tab.locator(".matching-status")).to_contain_text("ready")
    assert tab.evaluate("sent") == ["large.xlsx", "copy.csv", "large.xlsx"]
