"""Every kind of report in real Firefox, on a phone and on paper."""

import pytest
from report_pages import COMMANDS, MARK_PLACES, SCREEN_FAULTS, paper_faults, write_report


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("reports")


@pytest.mark.parametrize("kind", COMMANDS)
def test_nothing_is_clipped_on_a_phone(firefox, folder, kind):
    firefox.get(write_report(folder, kind))
    for width in (320, 390):
        firefox.set_viewport(width)
        assert firefox.execute_script("return innerWidth") == width
        assert firefox.execute_script(f"return ({SCREEN_FAULTS})()") == []


@pytest.mark.parametrize("kind", COMMANDS)
def test_nothing_is_cut_or_parted_on_paper(firefox, folder, kind):
    firefox.get(write_report(folder, kind))
    pairs = firefox.execute_script(f"return ({MARK_PLACES})()")
    assert {paper: paper_faults(firefox.pdf(paper), pairs) for paper in ("A4", "Letter")} == {"A4": [], "Letter": []}
