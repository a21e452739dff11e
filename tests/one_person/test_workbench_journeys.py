"""The spreadsheet page in real Chromium, at a phone's width."""

import io
from datetime import UTC, datetime

import polars as pl
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from workbench_files import DAY, DECISIONS, clinic_list, columns_of, filled_in

WITH_CODES = "Chart,Name,Age,Smoking status,Pack years,Years quit\n01,Ann,62,C,40,\n02,Bo,62,X,40,\n03,Cy,62,X,40,20\n"


@pytest.fixture
def page(browser, server):
    """Nothing may go elsewhere, carry a value in its URL, or break the page's policy."""
    size = {"width": 320, "height": 740}
    with browser.new_context(viewport=size, base_url=server, timezone_id="Pacific/Auckland") as context:
        page, urls, complaints = context.new_page(), [], []
        page.set_default_timeout(20_000)
        page.on("request", lambda request: urls.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        # Playwright starts to catch file choosers some time after the first listener, and would miss a quick key.
        page.on("filechooser", lambda chooser: None)
        # It is already the next day in Auckland.
        page.clock.set_fixed_time(datetime(2026, 3, 31, 20, tzinfo=UTC))
        page.goto("/file")
        yield page
    assert all(url.removeprefix("blob:").startswith(server) and "?" not in url for url in urls)
    assert complaints == []


def as_upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def check_access(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    assert [violation["id"] for violation in Axe().run(page).response["violations"]] == []


def tab_to(page, selector, key="Tab"):
    for _ in range(150):
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
        page.keyboard.press(key)
    pytest.fail(f"The keyboard does not reach {selector}")


def choose_by_keyboard(page, name, content):
    with page.expect_file_chooser() as chooser:
        page.keyboard.press("Space")
    chooser.value.set_files(as_upload(name, content))


def download_by_keyboard(page, selector):
    tab_to(page, selector)
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    return download.value


def decide(page):
    page.locator("#decide[aria-disabled=false]").press("Enter")
    page.wait_for_selector("#headline:focus, #problem:focus")


def counts(page):
    return page.locator(".group h4").all_inner_texts()


def test_from_a_list_to_calls_and_back_by_keyboard_alone(page):
    expect(page.get_by_label("Decide as of")).to_have_value(DAY)
    tab_to(page, "#file")
    choose_by_keyboard(page, "list.xlsx", clinic_list())
    tab_to(page, "#rule")
    page.keyboard.type("USPSTF 2021")
    page.wait_for_selector("#decide[aria-disabled=false]")
    tab_to(page, "#decide")
    decide(page)
    assert counts(page) == ["1 to invite", "2 to ask first", "1 not eligible", "1 excluded"]
    check_access(page)

    output = download_by_keyboard(page, "[data-wanted=xlsx]")
    assert output.suggested_filename == f"list - decisions {DAY}.xlsx"
    assert columns_of(output.path().read_bytes())["decision"] == DECISIONS
    calls = download_by_keyboard(page, "[data-wanted=calls]").path().read_bytes()
    assert list(columns_of(calls))[:4] == ["id", "record_Name", "record_Phone", "questions"]
    tab_to(page, "#shown")
    page.keyboard.type("To ask")
    people = page.locator("#preview table:visible tbody th").all_inner_texts()
    assert people == ["000124 Zoë <b>Made-up</b>", "000127 Eve Made-up"]

    tab_to(page, "#call-sheets", "Shift+Tab")
    choose_by_keyboard(page, "calls.xlsx", filled_in(calls, "cigarettes_per_day", {0: 15}))
    expect(page.locator("#result-area")).to_be_empty()
    tab_to(page, "#decide")
    decide(page)
    assert counts(page) == ["2 to invite", "1 to ask first", "1 not eligible", "1 excluded"]

    output = download_by_keyboard(page, "[data-wanted=xlsx]").path().read_bytes()
    tab_to(page, "#answer-list button", "Shift+Tab")
    page.keyboard.press("Enter")
    tab_to(page, "#file", "Shift+Tab")
    choose_by_keyboard(page, "output.xlsx", output)
    decide(page)
    expect(page.locator("#problem")).to_contain_text("answers from calls.xlsx (1 person), which would now be lost")
    check_access(page)


def test_a_dropped_file_is_matched_and_the_saved_layout_gives_the_same_on_the_command_line(page, run, tmp_path):
    dropped = page.evaluate_handle(
        "text => { const files = new DataTransfer(); files.items.add(new File([text], 'codes.csv')); return files }",
        WITH_CODES,
    )
    page.locator("#drop").dispatch_event("drop", {"dataTransfer": dropped})
    page.locator("#rule").select_option("uspstf2021")
    expect(page.locator("#matching-to-settle")).to_contain_text("Smoking status", timeout=20_000)
    page.locator("#decide").press("Enter")
    expect(page.locator("#status")).to_contain_text("not settled")
    page.get_by_label("“C” means").select_option("current")
    page.get_by_label("“X” means").select_option("former")
    decide(page)
    with page.expect_download() as layout:
        page.get_by_role("button", name="Save the layout").click()
    with page.expect_download() as output:
        page.get_by_role("button", name="The same as CSV").click()

    layout.value.save_as(tmp_path / "layout.toml")
    (tmp_path / "codes.csv").write_text(WITH_CODES)
    printed = run("select", "codes.csv", "-c", "uspstf2021", "--as-of", DAY, "--layout", "layout.toml").stdout
    in_terminal = pl.read_csv(io.StringIO(printed))
    assert in_terminal["decision"].to_list() == ["invite", "ask", "no"]
    assert pl.read_csv(output.value.path()).select(in_terminal.columns).equals(in_terminal)


def test_each_choice_withdraws_the_result_and_only_those_in_view_apply(page):
    content = b"id,age,smoking_status,cigarettes_per_day,smoking_years\n1,52,current,20,30\n2,70,current,,50\n"
    page.locator("#file").set_input_files(as_upload("list.csv", content))
    page.locator("#rule").select_option("poland")
    page.get_by_text("Assumptions:").click()
    expect(page.locator("#reference-values li:visible")).to_have_count(3)
    # In Poland, COPD lowers the age limit from 55 to 50.
    for change, expected in (
        (page.locator("#reference").check, "1 not eligible on an assumption"),
        (lambda: page.locator("#stated [data-variable=copd] select").select_option("yes"), "1 to invite"),
        (lambda: page.locator("#capacity").fill("1"), "0 waiting for a place"),
    ):
        change()
        expect(page.locator("#result-area")).to_be_empty()
        decide(page)
        assert expected in counts(page)
    expect(page.get_by_label("Give the places by")).to_have_value("plcom2012")
    check_access(page)
    page.locator("#capacity").fill("")
    page.locator("#rule").select_option("uspstf2021")
    expect(page.locator("#assumed")).to_have_text("none")


def test_a_file_of_another_kind_is_refused_at_once(page):
    page.locator("#file").set_input_files(as_upload("letter.docx", b"words"))
    expect(page.locator("#file-problem")).to_contain_text("letter.docx cannot be read here")


def test_without_javascript_the_page_says_that_it_needs_it(browser, server):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(f"{server}/file")
        assert "This page needs JavaScript" in page.locator("main").inner_text()
        expect(page.locator("#decide")).to_be_hidden()
