"""The Word file, and the downloads in the page."""

import csv
import io
import json
import re
from base64 import b64decode
from html import unescape
from xml.etree import ElementTree
from zipfile import ZipFile

import docx
import pytest

import lungrisk
from lungrisk.report.downloads import with_downloads
from lungrisk.report.word import word_file

OPTIONS = {"models": "plcom2012,bach", "assume": "reference", "outcome": "lung_cancer", "min_cell": 10}
PAGE = """<html><head><title>A study</title></head><body><main>
<p class="warning">Made up.</p><h2>Nothing here</h2><p>Prose.</p><h2>Results</h2>
<div class="scroll"><table><caption><b>Table 1.</b> Two
  models. <span class="file">ranking.csv</span></caption>
<thead><tr><th>Model</th><th>AUC</th><th>p</th></tr></thead><tbody>
<tr><th>=A1 &amp; B<br>off target</th><td>0.7<small>0.6 to 0.8</small></td><td>&lt;0.001<small></small></td></tr>
<tr><th colspan="2">withheld</th><td>1</td></tr>
</tbody></table></div><p class="note">A note.</p>
<h2 id="methods">Methods</h2><p><b>People.</b> We\x0b kept <code>age &gt; 50</code>.</p></main></body></html>"""
ROWS = [["Model", "AUC", "p"], ["=A1 & B off target", "0.7 (0.6 to 0.8)", "<0.001"]]


@pytest.fixture(scope="module")
def people():
    return lungrisk.simulate("plco", 6000, missing="none")


@pytest.fixture(scope="module")
def folder(people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    lungrisk.validate(people, tables="docx", output=folder, **OPTIONS)
    return folder


def downloads(page):
    return {name: b64decode(text) for name, text in re.findall(r'download="(.*?)" href="data:.*?,(.*?)"', page)}


def csv_rows(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))


def letters(text):
    return re.sub(r"[\s()']", "", text)


def test_a_small_page_in_word():
    document = docx.Document(io.BytesIO(word_file(PAGE)))
    texts = ["A study", "Made up.", "Results", "Table 1. Two models.", "A note.", "Methods"]
    assert [paragraph.text.strip() for paragraph in document.paragraphs] == [*texts, "People. We kept age > 50."]
    (table,) = document.tables
    assert [[cell.text for cell in row.cells] for row in table.rows] == [*ROWS, ["withheld", "withheld", "1"]]
    assert ["tblHeader" in row._tr.xml for row in table.rows] == [True, False, False]


def test_a_small_table_as_a_download_is_no_formula_and_keeps_its_notices():
    rows = csv_rows(downloads(with_downloads(PAGE.replace("\x0b", ""), "Synthetic data."))["table_1.csv"])
    assert rows[:3] == [ROWS[0], ["'=A1 & B off target", *ROWS[1][1:]], ["withheld", "", "1"]]
    assert rows[3:] == [["Table 1. Two models.", "", ""], ["Synthetic data.", "", ""]]


def test_every_table_of_a_report_is_in_word_and_in_a_download_as_the_page_shows_it(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    on_page = re.findall(r"<thead>.*?</tbody>", page, re.DOTALL)
    document, files = docx.Document(folder / "tables.docx"), downloads(page)
    assert len(on_page) > 10
    assert "withheld" in "".join(on_page)
    for number, (markup, in_word) in enumerate(zip(on_page, document.tables, strict=True), 1):
        shown = letters(unescape(re.sub(r"<[^>]+>", "", markup)))
        assert letters("".join(in_word._tbl.xpath(".//w:t/text()"))) == shown
        rows = csv_rows(files[f"table_{number}.csv"])[: markup.count("<tr")]
        assert letters("".join(map("".join, rows))) == shown
    captions = [paragraph.text for paragraph in document.paragraphs if paragraph.text.startswith("Table ")]
    # The checklist has no caption.
    assert ["Synthetic data." in caption for caption in captions] == [True] * (len(on_page) - 1)
    assert any(paragraph.text.startswith("Small counts. Counts of 1 to 9") for paragraph in document.paragraphs)


def test_each_figure_downloads_as_its_file(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    names, files = re.findall(r'<span class="file">(\w+)</span></figcaption>', page), downloads(page)
    assert len(names) == page.count("<figure") > 3
    for number, name in enumerate(names, 1):
        archive = ZipFile(io.BytesIO(files[f"figure_{number}.zip"]))
        assert archive.read(f"figure_{number}.svg") == (folder / f"figures/{name}.svg").read_bytes().strip()
        assert archive.read(f"figure_{number}.txt").startswith(f"Figure {number}. ".encode())


def test_the_word_file_has_no_author_and_no_date(folder):
    with ZipFile(folder / "tables.docx") as archive:
        properties = ElementTree.fromstring(archive.read("docProps/core.xml"))
        assert {member.date_time for member in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
    assert [element.tag.rpartition("}")[2] for element in properties] == ["title"]


def test_a_later_run_removes_the_word_file_but_never_the_users_own(people, folder, tmp_path):
    for name in ("run.json", "tables.docx"):
        (tmp_path / name).write_bytes((folder / name).read_bytes())
    assert "tables.docx" in json.loads((folder / "run.json").read_text())["outputs"]
    lungrisk.validate(people, output=tmp_path, **OPTIONS)
    assert not (tmp_path / "tables.docx").exists()
    (tmp_path / "tables.docx").write_text("mine")
    with pytest.raises(lungrisk.UsageError, match=r"tables\.docx"):
        lungrisk.validate("absent.csv", tables="docx", output=tmp_path, **OPTIONS)


def test_another_format_is_refused_before_the_file_is_read():
    with pytest.raises(lungrisk.UsageError, match="--tables takes docx"):
        lungrisk.validate("absent.csv", tables="xlsx")


def test_a_page_sent_alone_downloads_offline_without_scripts(browser, folder, tmp_path):
    alone = tmp_path / "report.html"
    alone.write_bytes((folder / "report.html").read_bytes())
    files = downloads(alone.read_text(encoding="utf-8"))
    page = browser.new_context(offline=True, java_script_enabled=False).new_page()
    page.goto(alone.as_uri())
    for name in ("table_1.csv", "figure_1.zip"):
        with page.expect_download() as started:
            page.click(f'a[download="{name}"]')
        assert (started.value.suggested_filename, started.value.path().read_bytes()) == (name, files[name])
    page.emulate_media(media="print")
    assert page.locator("a[download]:visible").count() == 0
