"""The words and tables of a rendered page, read back from its HTML.

Whatever is made from these says what the page says: the same digits, the same counts withheld, and the same notices.
"""

import re
from dataclasses import dataclass

from lxml import html

DRAWING = re.compile(r"<svg\b.*?</svg>", re.DOTALL)
# Not a space that forbids a break.
_SPACES = re.compile(r"[ \t\r\n]+")


@dataclass(frozen=True)
class Phrase:
    text: str
    is_bold: bool


@dataclass(frozen=True)
class PageCell:
    text: str
    columns: int
    is_words: bool
    # A level of the variable above it.
    is_indented: bool
    is_bold: bool


@dataclass(frozen=True)
class PageTable:
    caption: list[Phrase]
    head: list[list[PageCell]]
    body: list[list[PageCell]]

    @property
    def rows(self) -> list[list[PageCell]]:
        return [*self.head, *self.body]

    @property
    def columns(self) -> int:
        return max(sum(cell.columns for cell in row) for row in self.rows)


def parsed(markup: str) -> html.HtmlElement:
    """A page or a part of one, without its drawings and the names of files, and with intervals beside estimates."""
    root = html.fromstring(DRAWING.sub("", markup))
    for file_name in root.find_class("file"):
        file_name.drop_tree()
    for line_break in root.iter("br"):
        line_break.tail = f" {line_break.tail or ''}"
    for small in root.xpath(".//td//small"):
        text = small.text_content().strip()
        small.clear(keep_tail=True)
        if text:
            small.text = f" {text}" if text.startswith("(") else f" ({text})"
    return root


def phrases_of(element: html.HtmlElement) -> list[Phrase]:
    """Its text, with spaces collapsed as a browser does."""
    phrases: list[Phrase] = []
    for node in element.xpath(".//text()"):
        text = _SPACES.sub(" ", node)
        if not phrases or phrases[-1].text.endswith(" "):
            text = text.lstrip(" ")
        if text:
            phrases.append(Phrase(text, is_bold=node.is_text and node.getparent().tag == "b"))
    return phrases


def plain(phrases: list[Phrase]) -> str:
    return "".join(phrase.text for phrase in phrases).strip()


def read_table(table: html.HtmlElement) -> PageTable:
    caption = table.find("caption")
    return PageTable(
        caption=[] if caption is None else phrases_of(caption),
        head=[_cells(row) for row in table.xpath("thead/tr")],
        body=[_cells(row) for row in table.xpath("tbody/tr | tfoot/tr | tr")],
    )


def _cells(row: html.HtmlElement) -> list[PageCell]:
    return [
        PageCell(
            text=plain(phrases_of(cell)),
            columns=int(cell.get("colspan", 1)),
            is_words=place == 0 or "words" in cell.classes,
            is_indented="level" in cell.classes,
            is_bold="strong" in row.classes or "strong" in cell.classes,
        )
        for place, cell in enumerate(row.xpath("th | td"))
    ]
