"""A download under each table and figure of a page. The link holds the file, so it needs no folder and no script."""

import re
from base64 import b64encode
from collections.abc import Collection, Mapping
from io import BytesIO
from itertools import count
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import polars as pl

from lungrisk.files.spreadsheet import as_inert
from lungrisk.files.targets import REPORT_FILE
from lungrisk.report.page_text import DRAWING, PageCell, parsed, phrases_of, plain, read_table

_WORD_FILE = "tables.docx"
# The templates escape all text, so these tags are their own. A table is in a box that scrolls.
_TABLE = re.compile(r"(<table\b.*?</table>)(\s*</div>)?", re.DOTALL)
_FIGURE = re.compile(r"<figure\b.*?</figure>", re.DOTALL)


def finished_page(
    page: str, table_formats: Collection[str], *, name: str = REPORT_FILE, notices: str = ""
) -> dict[str, bytes]:
    """By file name: the page with its downloads, and its Word file if `table_formats` asks for one."""
    files = {name: with_downloads(page, notices).encode()}
    if "docx" in table_formats:
        from lungrisk.report.word import word_file

        files[_WORD_FILE] = word_file(page)
    return files


def with_downloads(page: str, notices: str = "") -> str:
    """`notices` go with each table, for a page whose captions do not hold them."""
    table_numbers, figure_numbers = count(1), count(1)

    def with_table_link(table: re.Match[str]) -> str:
        number = next(table_numbers)
        link = _link(f"table_{number}.csv", "text/csv", _as_shown(table[1], notices), f"table {number}", "CSV")
        return table[0] + link

    def with_figure_link(figure: re.Match[str]) -> str:
        number = next(figure_numbers)
        caption = plain(phrases_of(parsed(figure[0]).find("figcaption")))
        # Any later drawing is the same one, for a phone or in parts.
        drawing = DRAWING.findall(figure[0])[0]
        # A second copy of each drawing, if not compressed, would double the page.
        archive = zipped({f"figure_{number}.svg": drawing.encode(), f"figure_{number}.txt": caption.encode()})
        return figure[0] + _link(f"figure_{number}.zip", "application/zip", archive, f"figure {number}", "SVG, zipped")

    return _FIGURE.sub(with_figure_link, _TABLE.sub(with_table_link, page))


def zipped(files: Mapping[str, bytes]) -> bytes:
    """With no time of writing, so that the same files give the same bytes."""
    buffer = BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            member = ZipInfo(name)
            member.create_system = 3
            member.external_attr = 0o100644 << 16
            archive.writestr(member, content, ZIP_DEFLATED)
    return buffer.getvalue()


def _as_shown(markup: str, notices: str) -> bytes:
    """The table as CSV, with its caption below it. The byte order mark tells Excel that it is UTF-8."""
    table = read_table(parsed(markup))
    rows = [_spread(row) for row in table.rows]
    rows += [[note] for note in (plain(table.caption), notices) if note]
    padded = [[text or None for text in row] + [None] * (table.columns - len(row)) for row in rows]
    frame = pl.DataFrame(padded, schema={str(column): pl.String for column in range(table.columns)}, orient="row")
    return as_inert(frame).write_csv(include_header=False).encode("utf-8-sig")


def _spread(row: list[PageCell]) -> list[str]:
    """A cell that spans columns is in the first of them."""
    return [text for cell in row for text in [cell.text] + [""] * (cell.columns - 1)]


def _link(file_name: str, media_type: str, content: bytes, subject: str, file_format: str) -> str:
    address = f"data:{media_type};base64,{b64encode(content).decode()}"
    words = f"Download {subject} ({file_format})"
    return f'\n<p class="download"><a download="{file_name}" href="{address}">{words}</a></p>'
