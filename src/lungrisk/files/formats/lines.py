"""A quick pass over the bytes of a delimited file, which spares most files a slow one with a CSV parser."""

import csv
import gzip
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lungrisk.arrays import Bools, Indices
from lungrisk.files.formats.summary_rows import is_note, summary_line_pattern
from lungrisk.memory import reuse_freed_memory
from lungrisk.progress import counter
from lungrisk.threads import in_threads

# That of Python's own CSV reader.
LONGEST_FIELD = 131_072
# Large enough that the calls cost little, and small enough to stay in the processor's cache.
_BLOCK_BYTES = 2**21
_NEWLINE, _QUOTE = b'\n"'


@dataclass(frozen=True)
class RegularLines:
    """Lines of which each is plainly one full row."""

    count: int
    # Whether any could be a total or a note.
    may_have_summary: bool


def regular_lines(path: Path, separator: str, names: Sequence[str], skipped: int) -> RegularLines | None:
    """Of the lines after the `skipped`. None if any needs a closer look, as one with a quoted line break does."""
    reuse_freed_memory()
    count, has_label, last_line = 0, False, ""
    for block in in_threads(partial(_regular_block, separator, names), _blocks(path, skipped)):
        if block is None:
            return None
        count += block.lines
        has_label |= block.has_label
        last_line = block.last_line
    if not count:
        return RegularLines(0, may_have_summary=False)
    cells = next(csv.reader([last_line.replace("\r", "")], delimiter=separator))
    return RegularLines(count, has_label or not cells[0].strip() or is_note(cells, ids_have_spaces=False))


def _blocks(path: Path, skipped: int) -> Iterator[bytes]:
    """Whole lines, with a line break before the first and after the last. Only one that is too long may be cut."""
    report_bytes = counter(path.stat().st_size, "bytes")
    with path.open("rb") as stored:
        file = gzip.open(stored) if path.suffix.lower() == ".gz" else stored  # noqa: SIM115
        for _ in islice(file, skipped):
            pass
        while start := file.read(_BLOCK_BYTES):
            rest = file.readline(LONGEST_FIELD + 1)
            closing = b"" if (rest or start).endswith(b"\n") else b"\n"
            yield b"".join((b"\n", start, rest, closing))
            report_bytes(stored.tell())


@dataclass(frozen=True)
class _RegularBlock:
    lines: int
    has_label: bool
    last_line: str


def _regular_block(separator: str, names: Sequence[str], block: bytes) -> _RegularBlock | None:
    """Raises UnicodeError unless it is UTF-8."""
    characters = np.frombuffer(block, np.uint8)
    breaks = np.flatnonzero(characters == _NEWLINE)
    if np.diff(breaks).max() - 1 > LONGEST_FIELD:
        return None
    if not block.isascii():
        # Only for its error, on which the caller tries other encodings.
        block.decode()

    is_separator = characters == ord(separator)
    separators_before = _count_before(is_separator, breaks)
    if _QUOTE in block:
        quotes = np.flatnonzero(characters == _QUOTE)
        if not _quotes_are_plain(characters, quotes, breaks, separator):
            return None
        quoted = np.diff(_count_before(is_separator, quotes))[::2]
        quoted_so_far = np.concatenate([[0], quoted.cumsum()])
        separators_before -= quoted_so_far[np.searchsorted(quotes, breaks) // 2]
    if (np.diff(separators_before) != len(names) - 1).any():
        return None

    text = pl.Series([block]).cast(pl.String)
    blank_line = rf'\n[\s"{pl.escape_regex(separator)}]*\n'
    # Most blocks have neither, so one search is for both.
    has_label = text.str.contains(f"{blank_line}|{summary_line_pattern(separator)}").item()
    if (has_label and text.str.contains(blank_line).item()) or _repeats_header(block, separator.join(names)):
        return None
    return _RegularBlock(breaks.size - 1, has_label, block[breaks[-2] + 1 : -1].decode())


def _count_before(is_marked: Bools, places: Indices) -> NDArray[np.int64]:
    """As `is_marked.cumsum()[places]` for places that are not marked, but counting 64 at a time, as bits."""
    bits = np.packbits(is_marked, bitorder="little")
    words = np.concatenate([bits, np.zeros(-bits.size % 8, np.uint8)]).view("<u8")
    word, bit = places >> 6, (places & 63).astype(np.uint64)
    to_end_of_word = np.bitwise_count(words).cumsum(dtype=np.int64)[word]
    return np.asarray(to_end_of_word - np.bitwise_count(words[word] >> bit))


def _quotes_are_plain(characters: NDArray[np.uint8], quotes: Indices, breaks: Indices, separator: str) -> bool:
    """Whether each pair is on one line, and opens a field or follows another pair, as a doubled quote does."""
    if (np.searchsorted(quotes, breaks) % 2).any():
        return False
    return bool(np.isin(characters[quotes[::2] - 1], [ord(separator), _NEWLINE, _QUOTE]).all())


def _repeats_header(block: bytes, header: str) -> bool:
    unquoted = block.replace(b'"', b"").replace(b"\r", b"")
    return f"{header}\n".encode() in unquoted
