"""Reports in real Chromium, on a phone and on paper. Firefox takes every kind through the same checks."""

from xml.etree import ElementTree

import pytest
from report_pages import MARK_PLACES, PRACTICES, SCREEN_FAULTS, paper_faults, write_report

KINDS = ["select", "many_rules", "no_outcome", "plan"]
# 210 mm, less two margins of 15. Letter is wider.
A4_PIXELS = 680


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("reports")


@pytest.fixture(scope="module")
def page(browser):
    return browser.new_page()


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_clipped_on_a_phone(page, folder, kind):
    page.goto(write_report(folder, kind))
    page.emulate_media(media="screen")
    for width in (390, 320):
        page.set_viewport_size({"width": width, "height": 740})
        assert page.evaluate(SCREEN_FAULTS) == []


@pytest.mark.parametrize("kind", KINDS)
def test_the_first_figure_fits_a_phone_whole(page, folder, kind):
    page.goto(write_report(folder, kind))
    page.emulate_media(media="screen")
    page.set_viewport_size({"width": 320, "height": 740})
    assert 280 < page.locator("figure svg:visible").first.bounding_box()["width"] < 320


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_cut_or_parted_on_paper(page, folder, kind):
    page.goto(write_report(folder, kind))
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_PIXELS, "height": 740})
    # Chromium would shrink every sheet to fit the widest table.
    assert page.evaluate("document.documentElement.scrollWidth") <= A4_PIXELS
    pairs = page.evaluate(MARK_PLACES)
    faults = {paper: paper_faults(page.pdf(format=paper), pairs) for paper in ("A4", "Letter")}
    assert faults == {"A4": [], "Letter": []}


@pytest.mark.parametrize(("kind", "figure"), [("select", "decisions"), ("many_rules", "subgroups_*")])
def test_groups_whose_names_differ_only_at_the_end_are_named_in_full(folder, kind, figure):
    write_report(folder, kind)
    (path,) = (folder / kind / "figures").glob(f"{figure}.svg")
    text = " ".join("".join(ElementTree.parse(path).getroot().itertext()).split())
    assert [name for name in PRACTICES if name.replace("_", " ") not in text] == []
