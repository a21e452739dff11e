"""`tables.docx`: the tables, captions and Methods of a rendered report, as a Word file for a manuscript."""

import re
from io import BytesIO
from zipfile import ZipFile

import docx
from docx.document import Document
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.shared import Emu, Mm, Pt, RGBColor
from docx.table import _Cell, _Row
from docx.text.paragraph import Paragraph
from lxml import html

from lungrisk.report.downloads import zipped
from lungrisk.report.page_text import PageCell, PageTable, Phrase, parsed, phrases_of, plain, read_table

# A4 on its side, since an estimate and its interval share a line.
_SHEET_WIDTH, _SHEET_HEIGHT, _MARGIN = Mm(297), Mm(210), Mm(18)
_TABLE_TEXT, _TABLE_NOTE = "Table Text", "Table Note"
# A longer table may run over a sheet's end.
_MOST_ROWS_KEPT_TOGETHER = 20
# A longer cell wraps, and does not widen its column.
_MOST_LETTERS = 45
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def word_file(page: str) -> bytes:
    """Every table under its headings, with its notes and the warnings that open the page; and all of the Methods."""
    root = parsed(_NOT_IN_XML.sub(" ", page))
    title = plain(phrases_of(root.find(".//title")))
    document = _blank_document(title)
    document.add_heading(title, 0)
    # By level, those that nothing has yet been written under.
    waiting_headings: dict[int, str] = {}
    in_methods = False
    for block in root.xpath("//main//*[self::h2 or self::h3 or self::h4 or self::p or self::li or self::table]"):
        if block.tag == "h2":
            in_methods = block.get("id") == "methods"
        if block.tag in ("h2", "h3", "h4"):
            level = int(block.tag[1]) - 1
            waiting_headings = {above: text for above, text in waiting_headings.items() if above < level}
            waiting_headings[level] = plain(phrases_of(block))
        elif in_methods or block.tag == "table" or _is_a_caution(block) or _is_note_on_table(block):
            for level, text in waiting_headings.items():
                document.add_heading(text, level)
            waiting_headings = {}
            _add_block(document, block)
    return _undated_bytes(document)


def _is_a_caution(block: html.HtmlElement) -> bool:
    return "warning" in block.classes or "limits" in block.getparent().classes


def _is_note_on_table(block: html.HtmlElement) -> bool:
    """A note that is a `lead` is about what follows it."""
    if "note" not in block.classes or "lead" in block.classes:
        return False
    before = block.getprevious()
    return before is not None and (before.find("table") is not None or _is_note_on_table(before))


def _blank_document(title: str) -> Document:
    document = docx.Document()
    sheet = document.sections[0]
    sheet.orientation = WD_ORIENT.LANDSCAPE
    sheet.page_width, sheet.page_height = _SHEET_WIDTH, _SHEET_HEIGHT
    sheet.left_margin = sheet.right_margin = sheet.top_margin = sheet.bottom_margin = _MARGIN
    _set_styles(document)
    # The library's template comes with an author, dates and a picture of another document.
    properties = document.core_properties
    properties._element.clear()
    properties.title = title[:255]
    relationships = document.part.package.rels
    del relationships[next(key for key, link in relationships.items() if link.reltype == RELATIONSHIP_TYPE.THUMBNAIL)]
    return document


def _set_styles(document: Document) -> None:
    styles = document.styles
    for name in ("Title", "Heading 1", "Heading 2", "Heading 3", "Caption"):
        styles[name].font.color.rgb = RGBColor(0, 0, 0)
    styles["Title"].font.size = Pt(18)
    caption = styles["Caption"]
    caption.font.bold, caption.font.size = False, Pt(10)
    caption.paragraph_format.keep_with_next = caption.paragraph_format.keep_together = True
    caption.paragraph_format.space_before, caption.paragraph_format.space_after = Pt(14), Pt(4)
    for name, space in {_TABLE_TEXT: Pt(1), _TABLE_NOTE: Pt(4)}.items():
        style = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style = styles["Normal"]
        style.font.size = Pt(9)
        style.paragraph_format.line_spacing = 1
        style.paragraph_format.space_before = style.paragraph_format.space_after = space


def _add_block(document: Document, block: html.HtmlElement) -> None:
    if block.tag == "table":
        _add_table(document, read_table(block))
    elif block.tag == "li":
        _write(document.add_paragraph(style="List Bullet"), phrases_of(block))
    else:
        _write(document.add_paragraph(style=_TABLE_NOTE if "note" in block.classes else None), phrases_of(block))


def _write(paragraph: Paragraph, phrases: list[Phrase]) -> None:
    for phrase in phrases:
        paragraph.add_run(phrase.text).bold = phrase.is_bold or None


def _add_table(document: Document, table: PageTable) -> None:
    # Even an empty caption is needed: Word joins two tables that have nothing between them.
    _write(document.add_paragraph(style="Caption"), table.caption)
    grid = document.add_table(0, table.columns, "Table Grid")
    grid.autofit = False
    for column, width in zip(grid.columns, _column_widths(table), strict=True):
        column.width = width
    # The library searches all styles whenever it is given one by name.
    style_id = document.styles[_TABLE_TEXT].style_id
    is_short = len(table.rows) <= _MOST_ROWS_KEPT_TOGETHER
    for number, cells in enumerate(table.rows):
        row = grid.add_row()
        is_heading = number < len(table.head)
        for flag in ("w:cantSplit", "w:tblHeader") if is_heading else ("w:cantSplit",):
            row._tr.get_or_add_trPr().append(OxmlElement(flag))
        stays_with_next = is_heading or (is_short and number < len(table.rows) - 1)
        for cell, place in zip(cells, _places(row, cells), strict=True):
            paragraph = place.paragraphs[0]
            paragraph._p.style = style_id
            paragraph.paragraph_format.keep_with_next = stays_with_next or None
            if not cell.is_words:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            if cell.is_indented:
                paragraph.paragraph_format.left_indent = Mm(4)
            _write(paragraph, [Phrase(cell.text, is_bold=is_heading or cell.is_bold)])


def _places(row: _Row, cells: list[PageCell]) -> list[_Cell]:
    """Word's cell for each of the page's, merged where that spans columns."""
    free = list(row.cells)
    places = []
    for cell in cells:
        spanned, free = free[: cell.columns], free[cell.columns :]
        places.append(spanned[0].merge(spanned[-1]) if cell.columns > 1 else spanned[0])
    return places


def _column_widths(table: PageTable) -> list[Emu]:
    """Each column has room for its longest word, if the sheet allows. The rest is shared by the length of the cells."""
    longest_word, longest_cell = [1] * table.columns, [1] * table.columns
    for number, row in enumerate(table.rows):
        column = 0
        for cell in row:
            if cell.columns == 1:
                word = min(max(map(len, cell.text.split(" "))), _MOST_LETTERS)
                longest_word[column] = max(longest_word[column], word)
                # A heading may wrap.
                letters = word if number < len(table.head) else min(len(cell.text), _MOST_LETTERS)
                longest_cell[column] = max(longest_cell[column], letters)
            column += cell.columns
    letter, padding, room = Mm(1.8), Mm(4), _SHEET_WIDTH - 2 * _MARGIN
    least = [padding + letter * letters for letters in longest_word]
    if sum(least) >= room:
        return [Emu(room * width // sum(least)) for width in least]
    wanted = [letter * (cell - word + 1) for cell, word in zip(longest_cell, longest_word, strict=True)]
    spare = min(room - sum(least), 2 * sum(wanted))
    return [Emu(width + spare * more // sum(wanted)) for width, more in zip(least, wanted, strict=True)]


def _undated_bytes(document: Document) -> bytes:
    buffer = BytesIO()
    document.save(buffer)
    with ZipFile(buffer) as dated:
        return zipped({name: dated.read(name) for name in dated.namelist()})
