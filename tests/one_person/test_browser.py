"""The calculator in real Chromium."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from examples import A_PLCOM2012
from playwright.sync_api import expect

A_SMOKES = {"symptoms": "No", "ever had lung cancer": "No", "Do you smoke": "Yes, I smoke"}
A_OTHERWISE = {
    "your sex": "Male",
    "race or ethnic": "White",
    "education": "Some college or university",
    "COPD": "No",
    "asbestos": "No",
    "another cancer": "No",
    "child of yours": "No",
}


@pytest.fixture
def page(request, browser, server):
    """At a small phone's width. Nothing may go elsewhere, carry a value in its URL, or break the page's policy."""
    options = {"java_script_enabled": getattr(request, "param", True), "viewport": {"width": 320, "height": 740}}
    with browser.new_context(base_url=server, **options) as context:
        page = context.new_page()
        urls, complaints = [], []
        page.set_default_timeout(10_000)
        page.on("request", lambda sent: urls.append(sent.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", lambda error: complaints.append(str(error)))
        yield page
    assert all(url.startswith(server) and "?" not in url for url in urls)
    assert [complaint for complaint in complaints if "status of 422" not in complaint] == []


def check_access(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    violations = Axe().run(page).response["violations"]
    assert [violation["id"] for violation in violations if violation["impact"] in ("serious", "critical")] == []


def check_one_page(page):
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format=paper))) == 1


def answer(page, choices, **fields):
    for question, label in choices.items():
        page.get_by_role("group", name=question).get_by_label(label, exact=True).check()
    for label, text in fields.items():
        page.get_by_label(label.replace("_", " "), exact=True).fill(str(text))


def submit(page, button="Continue"):
    with page.expect_navigation():
        page.get_by_role("button", name=button).first.click()


def heading(page):
    return page.get_by_role("heading", level=1)


def as_a(page, programme="uspstf2021"):
    page.goto(f"/programme/{programme}")
    answer(page, A_SMOKES, Years=62)
    submit(page)
    answer(page, {}, Packs_of_20=1, Started_at_age=17, Years_of_breaks=5)
    submit(page)


def test_a_whole_consultation(page):
    page.goto("/")
    check_access(page)
    as_a(page)
    expect(heading(page)).to_have_text("USPSTF 2021: eligible")
    expect(heading(page)).to_be_focused()
    submit(page, "Answer the optional questions")
    # 5 ft 10 in is 177.8 cm, and 13 st 6 lb is 85.28 kg: a BMI of 26.97.
    answer(page, A_OTHERWISE, Feet=5, Inches=10, Stones=13, Pounds=6)
    check_access(page)
    submit(page)
    expect(page.get_by_role("heading", name="23 of 1,000 people like you in 6 years")).to_be_visible()
    assert float(page.locator("#plcom2012_6y").get_attribute("value")) == pytest.approx(A_PLCOM2012, rel=1e-3)
    assert page.locator("path.sure").get_attribute("d").count("M") == 23
    # By hand, 5 years take 0.389 from the logit: 2.34% becomes 1.60%.
    expect(page.get_by_role("row", name="5 years younger")).to_contain_text("16")
    expect(page.get_by_role("row", name="Die of lung cancer")).to_contain_text("3 averted")
    expect(page.get_by_text("if they go on")).to_contain_text("Bach")
    expect(page.get_by_text("Pittsburgh: ")).to_be_hidden()
    check_access(page)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy the note").click()
    expect(page.get_by_role("status")).to_have_text("Copied.")
    assert "PLCOm2012: 2.34% risk" in page.evaluate("navigator.clipboard.readText()")

    # A cookie that expires at -1 goes with the session.
    assert [cookie["expires"] for cookie in page.context.cookies()] == [-1]
    assert page.evaluate("localStorage.length + sessionStorage.length") == 0
    submit(page, "Next person")
    expect(page.get_by_label("Years", exact=True)).to_have_value("")
    assert not any("smoking" in cookie["value"] for cookie in page.context.cookies())


@pytest.mark.parametrize("page", [True, False], ids=["with scripts", "without scripts"], indirect=True)
def test_back_and_reload_lose_nothing_and_a_result_never_sits_beside_other_answers(page):
    as_a(page)
    page.reload()
    expect(heading(page)).to_have_text("USPSTF 2021: eligible")
    expect(page.locator("input:visible")).to_have_count(0)
    submit(page, "Change an answer")
    expect(page.locator(".decision, #note")).to_have_count(0)
    page.get_by_text("Rolling tobacco by weight").click()
    answer(page, {}, Packs_of_20="", Pipe_bowls_a_day=1)
    submit(page)
    expect(heading(page)).to_have_text("USPSTF 2021: not eligible")
    expect(page.locator(".answers")).to_contain_text("Pipe bowls a day: 1")
    page.go_back()
    page.reload()
    expect(page.get_by_label("Pipe bowls a day")).to_be_visible()
    expect(page.get_by_label("Years of breaks")).to_have_value("5")
    page.go_back()
    expect(heading(page)).to_have_text("USPSTF 2021: not eligible")


def test_a_reload_keeps_what_was_typed_but_not_sent_and_back_finds_the_first_answers(page):
    page.goto("/programme/uspstf2021")
    answer(page, A_SMOKES, Years=62)
    submit(page)
    answer(page, {}, Packs_of_20=1)
    page.reload()
    expect(page.get_by_label("Packs of 20")).to_have_value("1")
    page.go_back()
    expect(page.get_by_label("Years", exact=True)).to_have_value("62")
    expect(page.get_by_label("Yes, I smoke")).to_be_checked()


def test_the_fullest_result_prints_on_one_page(page):
    as_a(page, "nhs_england")
    submit(page, "Answer the optional questions")
    choices = {question: label for question, label in A_OTHERWISE.items() if question != "race or ethnic"}
    choices |= {"ethnic group": "Black Caribbean", "COPD": "Yes", "another cancer": "Yes", "symptoms": "Don’t know"}
    choices |= {"asbestos": "Yes", "child of yours": "Yes", "under 60": "Yes", "ever had lung cancer": "Don’t know"}
    page.get_by_text("Rolling tobacco by weight").click()
    answer(page, choices, Years=74, Packs_of_20=3.5, Pipe_bowls_a_day=2, Body_mass_index=20, Relatives=1)
    submit(page)
    expect(page.get_by_role("table")).to_have_count(3)
    check_access(page)
    check_one_page(page)
    # With lower risks, the gain from stopping is shown too.
    submit(page, "Change an answer")
    answer(page, {"under 60": "No", "another cancer": "No", "COPD": "No"}, Years=62, Packs_of_20=2, Body_mass_index=30)
    submit(page)
    expect(page.get_by_text("if they go on")).to_be_visible()
    check_one_page(page)


def test_symptoms_take_the_place_of_the_questions_and_the_verdict(page):
    page.goto("/programme/nhs_england")
    answer(page, {"symptoms": "Yes"})
    expect(page.get_by_role("note")).to_be_visible()
    expect(page.get_by_role("group")).to_have_count(1)
    submit(page)
    expect(heading(page)).to_have_text("See a doctor now")
    check_access(page)
    check_one_page(page)


def tab_to(page, selector):
    for _ in range(40):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"Tab does not reach {selector}")


def type_in(page, name, text):
    tab_to(page, f"[name={name}]")
    page.keyboard.type(text)


def enter(page):
    with page.expect_navigation():
        page.keyboard.press("Enter")


def test_a_journey_by_keyboard_alone_with_a_slip_and_a_year_of_stopping(page):
    page.goto("/")
    tab_to(page, "[href$=uspstf2021]")
    enter(page)
    for name in ("symptoms", "prior_lung_cancer"):
        tab_to(page, f"[name={name}]")
        page.keyboard.press("ArrowDown")
    type_in(page, "age", "600")
    tab_to(page, "[name=smoking_status]")
    page.keyboard.press("ArrowDown")
    type_in(page, "baseline_date", "01012026")
    enter(page)
    expect(page.get_by_role("alert")).to_be_focused()
    expect(page.get_by_role("alert")).to_contain_text("must be a number from 0 to 120")
    check_access(page)
    type_in(page, "age", "60")
    enter(page)
    for name, text in {"cigarettes_per_day": "15", "smoking_start_age": "27", "quit_year": "2019"}.items():
        type_in(page, name, text)
    enter(page)
    expect(heading(page)).to_have_text("USPSTF 2021: it depends")
    tab_to(page, "[formaction]")
    enter(page)
    expect(page.get_by_role("group", name="last stop")).to_be_focused()
    type_in(page, "quit_month", "12")
    enter(page)
    expect(heading(page)).to_have_text("USPSTF 2021: eligible")
