"""Write a table in the format that the ending of its name asks for."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from threading import Event
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

from lungrisk.errors import InputError, UsageError
from lungrisk.files.cells import as_text
from lungrisk.files.excel_writing import ISO_DATE, DropDown, write_excel
from lungrisk.files.parts import PARQUET_ENDINGS
from lungrisk.files.spreadsheet import as_inert
from lungrisk.files.targets import check_file_target, check_stream_target
from lungrisk.files.writing import draft_of, explained
from lungrisk.progress import counter, step

MOST_EXCEL_ROWS, MOST_EXCEL_COLUMNS, LONGEST_EXCEL_TEXT = 1_048_575, 16_384, 32_767
# Stata holds more, but its writer needs the whole table in memory, and fails on longer text.
MOST_STATA_ROWS, MOST_STATA_COLUMNS, LONGEST_STATA_TEXT = 10_000_000, 32_767, 2_000
_ENDINGS = (".csv", ".csv.gz", ".tsv", ".tsv.gz", *PARQUET_ENDINGS, ".xlsx", ".dta")
_STATA_WORDS = re.compile(
    r"_all|_b|byte|_coef|_cons|double|float|if|in|int|long|_[nN]|_pi|_pred|_rc|_skip|str\d+|strL|using|with"
)
# Text that is a number and nothing more: no leading zero, and no more digits than a float keeps.
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?$"


def is_ndjson(target: Path) -> bool:
    return target.name.lower().endswith((".ndjson", ".ndjson.gz"))


def check_table_target(target: Path | IO[bytes], inputs: Iterable[Path] = ()) -> None:
    if not isinstance(target, Path):
        check_stream_target(target, inputs)
    elif target.name.lower().endswith(_ENDINGS):
        check_file_target(target, inputs)
    elif is_ndjson(target):
        raise UsageError(
            f"Only `score` writes {target.name}, as FHIR RiskAssessments. This command writes a table: end the name "
            "with .csv, .csv.gz, .tsv, .parquet, .xlsx or .dta."
        )
    else:
        raise UsageError(
            f"Cannot tell the format of {target}. End its name with .csv, .csv.gz, .tsv, .parquet, .xlsx or .dta."
        )


def write_table(
    frame: pl.LazyFrame,
    target: Path | IO[bytes],
    optimizations: pl.QueryOptFlags | None = None,
    *,
    ids_are_numbers: bool = False,
    drop_downs: Mapping[str, DropDown] | None = None,
) -> None:
    """To a file, or as CSV to an open stream. Text and Parquet are streamed.

    A look-up in Excel finds a number only by a number, so it gets ids as the input stored them.
    """
    flags = optimizations or pl.QueryOptFlags()
    if not isinstance(target, Path):
        _write_to_stream(as_inert(_flat(frame)), target, flags)
        return
    with draft_of(target) as draft:
        if draft.suffix in PARQUET_ENDINGS:
            _write_parquet(frame, draft, flags)
        elif draft.suffix == ".xlsx":
            table = _collected(frame, flags, "Excel", MOST_EXCEL_ROWS, MOST_EXCEL_COLUMNS, LONGEST_EXCEL_TEXT)
            of_numbers = ["id"] if ids_are_numbers else []
            with step("Writing the workbook"):
                write_excel(
                    table,
                    draft,
                    of_numbers=of_numbers,
                    of_dates=_of_dates(table),
                    drop_downs=drop_downs,
                    on_progress=counter(table.height),
                )
        elif draft.suffix == ".dta":
            _write_stata(
                _collected(frame, flags, "Stata", MOST_STATA_ROWS, MOST_STATA_COLUMNS, LONGEST_STATA_TEXT), draft
            )
        else:
            sink = partial(
                pl.LazyFrame.sink_csv,
                path=draft,
                separator="\t" if draft.name.endswith((".tsv", ".tsv.gz")) else ",",
                compression="gzip" if draft.suffix == ".gz" else "uncompressed",
                optimizations=flags,
            )
            _sink_interruptibly(as_inert(_flat(frame)), sink)


def _write_to_stream(frame: pl.LazyFrame, stream: IO[bytes], flags: pl.QueryOptFlags) -> None:
    """Polars' own sink would hide a closed pipe in a plain OSError."""
    is_stopped = Event()
    batches = _until(is_stopped, frame).collect_batches(optimizations=flags)
    try:
        with explained("the output", "What was written of it is incomplete"):
            for number, batch in enumerate(batches):
                _write_all(stream, batch.write_csv(include_header=number == 0).encode())
            stream.flush()
    finally:
        # Wait for the query to end. If it called Python while that was closing, the process would abort.
        is_stopped.set()
        with suppress(Exception):
            for _ in batches:
                pass


def _write_all(stream: IO[bytes], content: bytes) -> None:
    """An unbuffered stream may take only a part, and say so by its count alone. Some streams give no count."""
    while content:
        written = stream.write(content) or len(content)
        content = content[written:]


def _sink_interruptibly(frame: pl.LazyFrame, sink: Callable[[pl.LazyFrame], object]) -> None:
    """Python sees no signal while its main thread is inside Polars, and a scheduler soon kills a job that lingers."""
    is_stopped = Event()
    with ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(sink, _until(is_stopped, frame)).result()
        finally:
            is_stopped.set()


def _until(is_stopped: Event, frame: pl.LazyFrame) -> pl.LazyFrame:
    """The same query, which fails at its next batch once it is stopped."""

    def unless_stopped(batch: pl.DataFrame) -> pl.DataFrame:
        if is_stopped.is_set():
            raise CancelledError
        return batch

    return frame.map_batches(unless_stopped, streamable=True)


def write_blocks(blocks: Iterator[pl.DataFrame], target: Path) -> None:
    """Stream frames that are made one at a time."""
    first = next(blocks)
    write_table(register_io_source(lambda *_: chain([first], blocks), schema=first.schema), target)


def _write_parquet(frame: pl.LazyFrame, path: Path, flags: pl.QueryOptFlags) -> None:
    # Zstandard's usual level takes a third longer, to make the file 3% smaller.
    sink = partial(pl.LazyFrame.sink_parquet, path=path, compression_level=1, optimizations=flags)
    try:
        _sink_interruptibly(frame, sink)
    except pl.exceptions.ComputeError as error:
        # Polars reports a full disk as a fault in the format.
        if "underlying IO error" in str(error) and "os error" in str(error):
            raise OSError(str(error).rpartition("IO error: ")[2]) from None
        raise


def _flat(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Only Parquet holds lists and the like."""
    not_flat = pl.selectors.nested() | pl.selectors.binary() | pl.selectors.duration() | pl.selectors.object()
    return frame.with_columns(not_flat.map_batches(as_text, pl.String, is_elementwise=True))


def _collected(
    frame: pl.LazyFrame, flags: pl.QueryOptFlags, program: str, rows: int, columns: int, longest: int
) -> pl.DataFrame:
    """The table in memory, with only the types that both programs hold."""
    cure = "Write .csv or .parquet instead."
    schema = _flat(frame).collect_schema()
    batches = [pl.DataFrame(schema=schema)]
    for batch in _flat(frame).collect_batches(optimizations=flags):
        batches.append(batch)
        if sum(map(len, batches)) > rows or len(schema) > columns:
            raise InputError(f"{program} output is limited to {rows:,} rows and {columns:,} columns. {cure}")
    table = pl.DataFrame(map(_typed, pl.concat(batches)))
    for cells in table.select(pl.selectors.string()):
        if (cells.str.len_bytes() > longest).any():
            raise InputError(
                f"Column {cells.name} has text longer than the {longest:,} bytes of {program} output. {cure}"
            )
    return table


def _typed(cells: pl.Series) -> pl.Series:
    """A column that came as text is written as numbers if that loses nothing. An id stays as it is."""
    if cells.dtype in (pl.Float64, pl.Boolean, pl.Date):
        return cells
    text = as_text(cells).replace("", None)
    is_text_id = cells.name == "id" and not cells.dtype.is_numeric()
    is_numeric = text.count() and text.str.contains(_PLAIN_NUMBER).all()
    return text.cast(pl.Float64) if is_numeric and not is_text_id else text


def _of_dates(table: pl.DataFrame) -> list[str]:
    """The columns of text that hold a date, as a workbook's dates are read. An id stays as it is."""
    texts = table.select(pl.selectors.string())
    return [cells.name for cells in texts if cells.name != "id" and cells.str.contains(ISO_DATE).any()]


@step("Writing the Stata file")
def _write_stata(table: pl.DataFrame, path: Path) -> None:
    """A name that Stata forbids is changed, and kept as the variable's label."""
    import pyreadstat

    names = [re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII) for name in table.columns]
    names = [_shortened(f"_{name}" if _STATA_WORDS.fullmatch(name) else name) for name in names]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise InputError(f"Two columns would both be named {repeated[0]} in Stata. Rename one, or write .csv instead.")
    labels: list[str | None] = [name.encode()[:80].decode(errors="ignore") for name in table.columns]
    try:
        pyreadstat.write_dta(table.rename(dict(zip(table.columns, names, strict=True))), path, column_labels=labels)
        # The writer does not notice a full disk.
        is_whole = path.read_bytes().endswith(b"</stata_dta>")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise OSError(str(error)) from None
    if not is_whole:
        raise OSError("the disk is full")


def _shortened(name: str) -> str:
    """The end tells a result from its note."""
    return name if len(name) <= 32 else f"{name[:19]}_{name[-12:]}"
