"""What the user has said about how to open a file."""

import codecs
from collections.abc import Container
from dataclasses import dataclass, field

from lungrisk.errors import UsageError
from lungrisk.files.layouts.layout import Layout


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    layout: Layout = field(default_factory=Layout)
    # The names by which a header is recognised.
    known: Container[str] = ()
    separator: str | None = None
    encoding: str | None = None
    sheet: str | None = None


def one_character(separator: str | None) -> str | None:
    if separator in ("tab", "\\t"):
        return "\t"
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n'):
        raise UsageError(f"--separator takes one character such as ; or |, or the word tab, not {separator!r}.")
    return separator


def text_encoding(encoding: str | None) -> str | None:
    try:
        "".encode(encoding or "utf-8")
        return codecs.lookup(encoding).name if encoding else None
    except (LookupError, ValueError):
        raise UsageError(f"There is no text encoding {encoding}. Try cp1252, latin-1 or utf-16.") from None


def is_day_first(order: str | None) -> bool | None:
    if order not in (None, "dmy", "mdy"):
        raise UsageError(f"--date-order must be dmy or mdy, not {order}.")
    return None if order is None else order == "dmy"
