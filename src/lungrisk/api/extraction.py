"""The verb `extract`, and the codes that it goes by."""

import logging
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import IO, Any

import polars as pl

from lungrisk.api.calls import checked_call
from lungrisk.api.opening import FRAME_NAME, Data, Joined, as_table, several
from lungrisk.api.options import Day, FilePath, Names, as_path, day_of, each, each_path, split
from lungrisk.api.output import as_callers_frame, target_of
from lungrisk.errors import UsageError
from lungrisk.files.formats.options import ReadOptions, is_day_first, one_character, text_encoding
from lungrisk.files.formats.pandas import is_pandas
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.layouts.loading import load_layout
from lungrisk.files.reading import has_sheets
from lungrisk.files.table import PLAIN, Table
from lungrisk.files.table_writing import check_table_target, write_table
from lungrisk.files.targets import check_file_target
from lungrisk.files.writing import all_or_nothing, write_bytes
from lungrisk.models.catalogue import known_variables
from lungrisk.people.variable import plain_name
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.progress import step
from lungrisk.records.codes import CodeLists, load_code_lists
from lungrisk.records.events import CodedRecords
from lungrisk.records.extraction import extract_records
from lungrisk.records.settings import ExtractionSettings
from lungrisk.records.sources.aurum import aurum_records
from lungrisk.records.sources.columns import is_a_column_of_records
from lungrisk.records.sources.fhir import fhir_records
from lungrisk.records.sources.generic import generic_records
from lungrisk.records.sources.omop import omop_records
from lungrisk.records.sources.social_history import social_history_stream
from lungrisk.report.extraction import ExtractionSummary
from lungrisk.report.record import record_path
from lungrisk.scoring.request import Request
from lungrisk.wording import listed, suggestion

FORMATS = ("generic", "omop", "aurum", "fhir")
Files = FilePath | Iterable[FilePath] | None

_log = logging.getLogger("lungrisk")


@checked_call
def extract(
    data: "Data | Iterable[FilePath]",
    *,
    events: Joined = None,
    format: str = "generic",
    as_of: Day = None,
    censor_date: Day = None,
    codes: Files = None,
    system: Names = None,
    social_history: "Data | None" = None,
    palliative_years: float = 2,
    ct_days: float = 365,
    lung_cancer_years: float | None = None,
    open_ranges: bool = False,
    leave_empty: Names = None,
    output: FilePath | IO[bytes] | None = None,
    evidence: FilePath | None = None,
    layout: FilePath | None = None,
    date_order: str | None = None,
    sheet: Names = None,
    separator: str | None = None,
    encoding: str | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> Any:
    """Turn dated, coded health records into one row for each patient, as of an index date.

    `data` holds the patients, and `events` their coded events; each is a path, or a pandas or Polars frame. With
    another `format`, `data` is a folder, or FHIR files. The options are those of `lungrisk extract`.

    The result is the same kind of frame as `data`, or a Polars frame for a path. With `output`, the rows are written
    there instead, and a summary is returned.
    """
    arguments = dict(locals())
    settings, code_lists = settings_among(arguments), code_lists_of(codes)
    _check_source(format, arguments, settings)
    target = target_of(output)
    with all_or_nothing(), ExitStack() as stack:
        opener = _Opener(stack, arguments)
        records = _records_of(data, format, arguments, opener, code_lists, settings)
        inputs = [*records.files, *opener.paths, *(codes.path for codes in code_lists.lists if codes.path)]
        _check_targets(target, evidence, inputs)
        extraction = extract_records(
            records, code_lists, settings, with_evidence=evidence is not None, on_progress=on_progress
        )
        summary = ExtractionSummary(extraction)
        with step("Writing"):
            if evidence is not None and extraction.evidence is not None:
                write_table(extraction.evidence.lazy(), as_path(evidence))
            if target is not None:
                write_table(extraction.people.lazy(), target)
            if isinstance(target, Path):
                write_bytes(record_path(target), summary.record(format, inputs).encode())
    if target is not None:
        return summary
    _log.log(logging.WARNING if summary.warnings else logging.INFO, "%s", summary)
    people = as_callers_frame(extraction.people, data)  # type: ignore[arg-type]
    return people.set_axis(data.index) if is_pandas(data) and len(data) == len(people) else people


def list_codes(codes: Files = None) -> pl.DataFrame:
    """The clinical codes that `extract` uses: the starter lists, with any of your own in `codes`.

    The table has the format of a code list, so it can be saved, edited and given as `codes`.
    """
    columns = ("system", "code", "variable", "value", "low", "high", "meaning", "source")
    rows = [[getattr(row, column) for column in columns] for row in code_lists_of(codes).rows]
    schema = {column: pl.Float64 if column in ("low", "high") else pl.String for column in columns}
    return pl.DataFrame(rows, schema, orient="row")


def code_lists_of(codes: Files) -> CodeLists:
    return load_code_lists(each_path(codes))


def settings_among(arguments: Mapping[str, Any]) -> ExtractionSettings:
    """From a verb's `locals()`."""
    windows = {name: arguments[name] for name in ("palliative_years", "ct_days", "lung_cancer_years")}
    for name, window in windows.items():
        is_for_ever = window is None and name == "lung_cancer_years"
        if not is_for_ever and not (isinstance(window, int | float) and 0 <= window < math.inf):
            raise UsageError(f"--{name.replace('_', '-')} must be a number, 0 or more.")
    flags = [name for name, variable in VARIABLES.items() if variable.kind == "flag"]
    leave_empty = tuple(map(plain_name, split(arguments["leave_empty"])))
    for name in leave_empty:
        if name not in flags:
            raise UsageError(
                f"--leave-empty takes flags such as asbestos, and {name} is none.{suggestion(name, flags)}"
            )
    as_of, censor_date = day_of("--as-of", arguments["as_of"]), day_of("--censor-date", arguments["censor_date"])
    if as_of is not None and censor_date is not None and censor_date <= as_of:
        raise UsageError("--censor-date ends the follow-up that starts at --as-of, so it must be later.")
    return ExtractionSettings(
        as_of=as_of, censor_date=censor_date, open_ranges=arguments["open_ranges"], leave_empty=leave_empty, **windows
    )


def _check_source(format: str, arguments: Mapping[str, Any], settings: ExtractionSettings) -> None:
    if format not in FORMATS:
        raise UsageError(f"--format must be {listed(FORMATS, 'or')}, not {format}.")
    has_events = bool(several(arguments["events"])) or arguments["social_history"] is not None
    if format == "generic" and not has_events:
        raise UsageError(
            "Name the patients' events with --events; or, for a whole source, give --format omop, aurum or fhir."
        )
    if format != "generic" and has_events:
        raise UsageError(f"--format {format} holds its own events. Leave out --events and --social-history.")
    if format in ("aurum", "fhir") and arguments["system"]:
        raise UsageError(f"--format {format} says the system of each code. Leave out --system.")
    if format != "generic" and settings.as_of is None:
        raise UsageError("Give the index date, as in --as-of 2026-04-01. Nothing later reaches a predictor.")


def _check_targets(target: Path | IO[bytes] | None, evidence: FilePath | None, inputs: list[Path]) -> None:
    if target is not None:
        check_table_target(target, inputs)
    if isinstance(target, Path):
        check_file_target(record_path(target), inputs)
    if evidence is not None:
        check_table_target(as_path(evidence), inputs)
        if isinstance(target, Path) and as_path(evidence).resolve() == target.resolve():
            raise UsageError("--evidence and -o name the same file. Give each its own.")


def names_of_event_frames(count: int) -> list[str]:
    """Each has its own, since the events are counted and checked by their table's name."""
    return ["the events"] if count == 1 else [f"events[{place}]" for place in range(count)]


def _is_workbook(data: object) -> bool:
    return isinstance(data, str | PathLike) and has_sheets(as_path(data))


def _sheet_names(arguments: Mapping[str, Any]) -> list[str]:
    """One for each workbook, in the order in which they are opened."""
    names = each(arguments["sheet"])
    tables = (*several(arguments["data"]), *several(arguments["events"]), arguments["social_history"])
    workbooks = sum(map(_is_workbook, tables))
    if names and len(names) != workbooks:
        raise UsageError(
            f"Give one --sheet for each table that is in a workbook, here {workbooks}: first that of the patients, "
            "then of the events, then of any social history."
        )
    return names


class _Opener:
    """Opens tables with the user's options, and keeps them open until the run ends."""

    def __init__(self, stack: ExitStack, arguments: Mapping[str, Any]) -> None:
        name = arguments["layout"]
        self.layout = Layout() if name is None else load_layout(fspath(name), known_variables())
        self.paths = [self.layout.path] if self.layout.path else []
        self._stack = stack
        self._sheets = _sheet_names(arguments)
        self._day_first = is_day_first(arguments["date_order"])
        self._options = ReadOptions(
            layout=self.layout,
            known=_RecordColumns(self.layout),
            separator=one_character(arguments["separator"]),
            encoding=text_encoding(arguments["encoding"]),
        )

    def open(self, data: Data, name: str = FRAME_NAME) -> Table:
        sheet = self._sheets.pop(0) if self._sheets and _is_workbook(data) else None
        table = as_table(data, name, replace(self._options, sheet=sheet), self._stack)
        self.paths += table.paths
        if sheet:
            table = replace(table, name=f"{table.name}, sheet {sheet}")
        if self._day_first is None:
            return table
        styles = {name: replace(table.styles.get(name, PLAIN), day_first=self._day_first) for name in table.columns}
        return replace(table, styles=styles)


class _RecordColumns:
    """The names by which the header of a table of patients or events is recognised."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._of_people = Request(layout=layout).known_columns

    def __contains__(self, name: object) -> bool:
        return is_a_column_of_records(str(name), self._layout) or name in self._of_people


@step("Reading the records")
def _records_of(
    data: Any,
    format: str,
    arguments: Mapping[str, Any],
    opener: _Opener,
    code_lists: CodeLists,
    settings: ExtractionSettings,
) -> CodedRecords:
    systems, layout = split(arguments["system"]), opener.layout
    sources = several(data)
    if format != "generic" and not all(isinstance(source, str | PathLike) for source in sources):
        raise UsageError(f"--format {format} reads files, so give their path and not a frame.")
    if format == "fhir":
        assert settings.as_of is not None
        return fhir_records([as_path(source) for source in each_path(data)], settings.as_of, code_lists)
    if len(sources) != 1:
        raise UsageError("Give one file of patients, or one folder. Each file of events takes an --events of its own.")
    (source,) = sources
    if format == "omop":
        if not all("=" in system for system in systems):
            raise UsageError("For OMOP, --system names a table and its source codes' system, as in condition=icd.")
        by_table = {table.strip(): name.strip() for table, _, name in (system.partition("=") for system in systems)}
        return omop_records(as_path(fspath(source)), by_table, layout, opener.open, code_lists)  # type: ignore[arg-type]
    if format == "aurum":
        return aurum_records(as_path(fspath(source)), layout, opener.open, code_lists)  # type: ignore[arg-type]

    if len(systems) > 1:
        raise UsageError("--system names the one system of the events. For several, give them a column `system`.")
    patients = opener.open(source, "the patients")
    events = several(arguments["events"])
    tables = list(map(opener.open, events, names_of_event_frames(len(events))))
    records = generic_records(patients, tables, systems[0] if systems else None, layout)
    if arguments["social_history"] is None:
        return records
    contacts = social_history_stream(opener.open(arguments["social_history"], "the social history"), layout, code_lists)
    return replace(records, streams=[*records.streams, contacts])
