"""What `risk --fhir` and a card say of the record: what was read, what was typed, and what to be wary of."""

import math
from collections.abc import Collection, Mapping
from datetime import date
from typing import Any

from lungrisk.consultation.health_record import HealthRecord, variable_of
from lungrisk.people.annotations import NOT_RECORDED, RECORDS_NOTE
from lungrisk.people.vocabulary import CANCER_SITES, VARIABLES
from lungrisk.records.sources.fhir.skips import FhirSkip
from lungrisk.report.person import ends_in_words, rounded_in_words, value_in_words
from lungrisk.selection.reasons import in_words
from lungrisk.wording import listed

_SAID_ELSEWHERE = ("baseline_date", "exclusion", "review_on", NOT_RECORDED, RECORDS_NOTE)


def _value_or_range(values: Mapping[str, Any], name: str) -> str | None:
    """As "40", "20 to 39" or "40 (40 to 42.5)". None if the record says nothing of it."""
    value = values.get(name)
    if name not in VARIABLES or isinstance(value, date | str):
        return None if value is None else str(value).replace("_", " ")
    variable = VARIABLES[name]
    low, high = values.get(f"{name}_low"), values.get(f"{name}_high")
    is_rounded = variable.kind == "number" and name not in ("height", "weight")
    spell = rounded_in_words if is_rounded else value_in_words
    shown = None if value is None else spell(variable, value)
    if low == high:
        return shown or (None if low is None else rounded_in_words(variable, low))
    low, high = -math.inf if low is None else low, math.inf if high is None else high
    ends = ends_in_words(variable, low, high)
    if value is not None and not round(low, 1) <= round(value, 1) <= round(high, 1):
        return f"{ends} (the latest record says {shown}, which conflicts with the others)"
    return f"{shown} ({ends})" if shown else ends


def _without_code(values: Mapping[str, Any]) -> list[str]:
    return str(values[NOT_RECORDED] or "").split()


def _what_was_read(values: Mapping[str, Any]) -> list[str]:
    unsaid = {*_SAID_ELSEWHERE, *_without_code(values)}
    if not values["deceased"]:
        unsaid.add("deceased")
    if values["smoking_status"] is not None:
        unsaid.add("ever_smoked")
    names = [name for name in dict.fromkeys(map(variable_of, values)) if name not in unsaid]
    return [f"{in_words(name)} {text}" for name in names if (text := _value_or_range(values, name))]


def _what_was_typed(record: HealthRecord, typed: Mapping[str, Any], used: Mapping[str, Any]) -> list[str]:
    recorded = record.values
    without_code = _without_code(recorded)
    typed_variables = dict.fromkeys(map(variable_of, typed))
    lines = []
    for name in typed_variables:
        text = None if name in without_code else _value_or_range(recorded, name)
        ending = f"in place of the record's {text}" if text else "which the record does not give"
        lines.append(f"Typed: {in_words(name)}, {ending}.")
    changed = dict.fromkeys(variable_of(name) for name, value in recorded.items() if used[name] != value)
    unsaid = {*typed_variables, *without_code, *_SAID_ELSEWHERE, "ever_smoked"}
    set_aside = [in_words(name) for name in changed if name not in unsaid and _value_or_range(recorded, name)]
    if set_aside:
        lines.append(f"That also overrides the record's {listed(set_aside)}.")
    return lines


def _no_code_line(used: Mapping[str, Any], typed: Mapping[str, Any]) -> list[str]:
    names = [name for name in _without_code(used) if name not in typed and used[name] is not None]
    if "personal_cancer" in names:
        names = [name for name in names if name not in CANCER_SITES]
    return [f"No code, so taken as no: {'; '.join(map(in_words, names))}."] if names else []


def _read_line(values: Mapping[str, Any]) -> str:
    return f"The record on {values['baseline_date']}: {'; '.join(_what_was_read(values)) or 'nothing'}."


def _note_lines(record: HealthRecord, unremarkable: Collection[FhirSkip]) -> list[str]:
    note = record.values[RECORDS_NOTE]
    lines = [f"Notes on the record: {note}."] if note else []
    skipped = [f"{why} ({count:,})" for why, count in record.skipped.most_common() if why not in unremarkable]
    if skipped:
        lines.append(f"Not used: {'; '.join(skipped)}.")
    return lines


def record_lines(record: HealthRecord, typed: Mapping[str, Any], used: Mapping[str, Any]) -> list[str]:
    """`used` are the record's values once the typed ones have taken their places."""
    return [
        _read_line(record.values),
        *_no_code_line(used, typed),
        *_what_was_typed(record, typed, used),
        *_note_lines(record, [FhirSkip.OTHER_TYPE]),
        *(f"Warning: {warning.removesuffix('.')}." for warning in record.warnings),
    ]


def reading_lines(record: HealthRecord) -> list[str]:
    """For a card. The warnings' cures are for a terminal, and searches that overlap give repeats."""
    values = record.values
    return [
        _read_line(values),
        *_no_code_line(values, {}),
        *_note_lines(record, [FhirSkip.OTHER_TYPE, FhirSkip.REPEATED]),
    ]


def record_columns(record: HealthRecord, typed: Mapping[str, Any]) -> dict[str, Any]:
    """For the flat result: the columns of `extract`, after record_."""
    columns = {
        name if name == RECORDS_NOTE else f"record_{name}": value.isoformat() if isinstance(value, date) else value
        for name, value in record.values.items()
    }
    return columns | {"records_warning": "\n".join(record.warnings) or None, "typed": " ".join(typed) or None}
