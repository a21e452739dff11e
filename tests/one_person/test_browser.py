"""The calculator in real Chromium."""

import os
import re
import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from examples import A_PLCOM2012
from playwright.sync_api import expect, sync_playwright

A_BY_LABEL = {
    "ever had lung cancer": "No",
    "Do you smoke": "Yes, I smoke",
    "race or ethnic": "White",
    "education": "Some college or university",
    "COPD": "No",
    "another cancer": "No",
    "child of yours": "No",
}


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no browser: install Chromium, and put it on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser, server):
    """At a phone's width. Nothing may go elsewhere, carry a value in its URL, or break the page's policy."""
    with browser.new_context(viewport={"width": 360, "height": 740}, base_url=server) as context:
        page, urls, complaints = context.new_page(), [], []
        page.set_default_timeout(10_000)
        page.on("request", lambda it: urls.append(it.url))
        page.on("console", lambda it: complaints.append(it.text))
        page.on("pageerror", lambda it: complaints.append(str(it)))
        yield page
    assert all(it.startswith(server) and "?" not in it for it in urls)
    assert [it for it in complaints if "status of 422" not in it] == []


def check_access(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    violations = Axe().run(page).response["violations"]
    assert [it["id"] for it in violations if it["impact"] in ("serious", "critical")] == []


def answer(page, choices, **fields):
    for question, label in choices.items():
        page.get_by_role("group", name=question).get_by_label(label, exact=True).check()
    for label, text in fields.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(str(text))


def submit(page, button="See the result"):
    with page.expect_navigation():
        page.get_by_role("button", name=button).click()


def open_optional_questions(page):
    if page.get_by_role("button", name="Add these answers").is_hidden():
        page.get_by_text("Optional questions").click()


def as_a(page, **fields):
    page.goto("/programme/uspstf2021")
    answer(page, A_BY_LABEL, **{"Years": 62, "Packs_of_20": 1, "Started_at_age": 17, "Years_of_breaks": 5} | fields)


def test_a_whole_consultation(page):
    page.goto("/")
    check_access(page)
    page.get_by_role("link", name="USPSTF 2021").click()
    expect(page.get_by_role("group").first).to_contain_text("ever had lung cancer")
    expect(page.get_by_role("group", name="asbestos")).to_have_count(0)
    check_access(page)
    as_a(page, Body_mass_index=27)
    submit(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("USPSTF 2021: eligible")
    expect(page.get_by_role("heading", level=1)).to_be_focused()
    expect(page.get_by_role("heading", name="23 of 1,000 people like you in 6 years")).to_be_visible()
    assert float(page.locator("#plcom2012_6y").get_attribute("value")) == pytest.approx(A_PLCOM2012, abs=5e-9)
    assert page.locator("path.sure").get_attribute("d").count("M") == 23
    # By hand, 5 years take 0.389 from the logit: 2.34% becomes 1.60%.
    expect(page.get_by_role("row", name="5 years younger")).to_contain_text("16")

    open_optional_questions(page)
    answer(page, {"your sex": "Male", "asbestos": "No"})
    submit(page, "Add these answers")
    expect(page.get_by_role("row", name="Die of lung cancer")).to_contain_text("3 averted")
    expect(page.get_by_text("if they go on")).to_contain_text("Bach")
    expect(page.get_by_text("Pittsburgh: ")).to_be_hidden()
    check_access(page)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy the note").click()
    expect(page.get_by_role("status")).to_have_text("Copied.")
    assert "PLCOm2012: 2.34% risk" in page.evaluate("navigator.clipboard.readText()")
    assert (page.context.cookies(), page.evaluate("localStorage.length + sessionStorage.length")) == ([], 0)


def test_the_fullest_result_prints_on_one_page(page):
    page.goto("/programme/nhs_england")
    choices = {it: label for it, label in A_BY_LABEL.items() if it != "race or ethnic"}
    choices |= {"ethnic group": "Black Caribbean", "your sex": "Male", "COPD": "Yes", "another cancer": "Yes"}
    choices |= {"asbestos": "Yes", "child of yours": "Yes", "under 60": "Yes"}
    answer(page, choices, Years=74, Packs_of_20=3.5, Started_at_age=12, Body_mass_index=20)
    submit(page)
    open_optional_questions(page)
    answer(page, {}, Relatives=1)
    submit(page, "Add these answers")
    expect(page.get_by_role("table")).to_have_count(3)
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


def test_dont_know_gives_a_range_and_the_question(page):
    as_a(page, Body_mass_index=27)
    answer(page, {"how much in a day": "Don’t know"})
    submit(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("USPSTF 2021: it depends")
    expect(page.get_by_role("heading", name=re.compile(r"^0 to \d+ of 1,000"))).to_be_visible()
    page.get_by_role("link", name="Find out about cigarettes a day").click()
    expect(page.get_by_role("group", name="how much in a day")).to_be_focused()


def test_feet_stones_and_a_year_of_stopping(page):
    # 5 ft 10 in is 177.8 cm, and 13 st 6 lb is 85.28 kg: a BMI of 26.97. From 16 to 55, less 5, is 34 years.
    as_a(page, Feet=5, Inches=10, Stones=13, Pounds=6, Started_at_age=16, Date_of_this_assessment="2026-06-01")
    answer(page, {"Do you smoke": "I used to"}, In_the_year=2019)
    submit(page)
    expect(page.locator("#note")).to_have_value(re.compile("years smoked 34; pack-years 34; .* quitting 7; BMI 27;"))


def test_a_wrong_entry_is_named_kept_and_mended_by_keyboard(page):
    as_a(page, Years=620)
    submit(page)
    expect(page.get_by_role("alert")).to_be_focused()
    expect(page.get_by_role("alert")).to_contain_text("must be a number from 0 to 120")
    expect(page.get_by_label("Packs of 20")).to_have_value("1")
    check_access(page)
    for key in ("Tab", "Enter", "Tab", "6", "2"):
        page.keyboard.press(key)
    with page.expect_navigation():
        page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("USPSTF 2021: eligible")
