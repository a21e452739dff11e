"""The files that the page gives back."""

from base64 import b64encode
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from lungrisk.web.workbench.deciding import DecidedFile
from lungrisk.web.workbench.progress import Message, Progress

_EXCEL = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_BYTES_IN_A_MESSAGE = 2**18


class PageFile(NamedTuple):
    subject: str
    ending: str
    media_type: str


WORKBOOK = PageFile("decisions", "xlsx", _EXCEL)
CSV = PageFile("decisions", "csv", "text/csv")
CALL_SHEET = PageFile("calls", "xlsx", _EXCEL)
SUMMARY = PageFile("summary", "html", "text/html")
DOWNLOADS = {"xlsx": WORKBOOK, "csv": CSV, "calls": CALL_SHEET, "summary": SUMMARY}


def messages_of(
    download: PageFile, decided: DecidedFile, contacts: Collection[str], progress: Progress
) -> Iterator[Message]:
    """They can be made after the folder has gone. `contacts` are the user's columns for a call sheet."""
    own_rows, decisions = decided.own_rows, decided.decisions
    path = decided.folder / f"download.{download.ending}"
    progress.tell("Writing")
    if download is WORKBOOK:
        own_rows.write_workbook(decisions, path, partial(progress.tell, "Writing", rows=decisions.height))
    elif download is CSV:
        own_rows.write_csv(decisions, path)
    elif download is CALL_SHEET:
        calls = decided.calls
        on_progress = partial(progress.tell, "Writing", rows=calls.height)
        own_rows.write_call_sheet(calls, decisions["decision"] == "ask", contacts, path, on_progress)
    else:
        path = decided.summary_page
    return _in_parts(path.read_bytes(), _file_name(download, decided), download.media_type)


def _file_name(download: PageFile, decided: DecidedFile) -> str:
    """A list that comes back does not gain the same words again."""
    stem = PurePath(decided.name).stem.partition(f" - {WORKBOOK.subject}")[0]
    words = filter(None, (stem, "-", download.subject, decided.options["as_of"]))
    return f"{' '.join(words)}.{download.ending}"


def _in_parts(content: bytes, name: str, media_type: str) -> Iterator[Message]:
    for start in range(0, len(content), _BYTES_IN_A_MESSAGE):
        yield {"part": b64encode(content[start : start + _BYTES_IN_A_MESSAGE]).decode()}
    yield {"name": name, "type": media_type}
