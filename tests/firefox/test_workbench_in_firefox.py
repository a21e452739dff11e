"""The spreadsheet page in Firefox."""

from zipfile import is_zipfile

from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait
from workbench_files import DAY, clinic_list, columns_of, filled_in


def test_from_a_list_to_calls_and_back(firefox, server, tmp_path):
    wait = WebDriverWait(firefox, 30, poll_frequency=0.1)

    def find(selector):
        return wait.until(lambda _: firefox.find_element("css selector", selector))

    def decide():
        find("#decide[aria-disabled=false]").click()
        find("#headline")
        return [heading.text for heading in firefox.find_elements("css selector", ".group h4")]

    def download(wanted, subject):
        find(f"[data-wanted={wanted}]").click()
        path = firefox.downloads / f"list - {subject} {DAY}.xlsx"
        wait.until(lambda _: is_zipfile(path))
        return path.read_bytes()

    firefox.set_viewport(320)
    firefox.get(f"{server}/file")
    (tmp_path / "list.xlsx").write_bytes(clinic_list())
    find("#file").send_keys(str(tmp_path / "list.xlsx"))
    find("#as_of").clear()
    find("#as_of").send_keys(DAY)
    Select(find("#rule")).select_by_value("uspstf2021")
    assert decide() == ["1 to invite", "2 to ask first", "1 not eligible", "1 excluded"]
    assert firefox.execute_script("return document.documentElement.scrollWidth <= innerWidth")

    (tmp_path / "calls.xlsx").write_bytes(filled_in(download("calls", "calls"), "quit_years", {1: 21}))
    find("#call-sheets").send_keys(str(tmp_path / "calls.xlsx"))
    assert decide() == ["1 to invite", "1 to ask first", "2 not eligible", "1 excluded"]
    output = columns_of(download("xlsx", "decisions"))
    assert (output["NHS number"][0], output["decision"]) == ("000123", ["invite", "ask", "no", "excluded", "no"])
