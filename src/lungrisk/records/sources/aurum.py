"""CPRD Aurum: a folder of tab-separated files, with CPRD's look-ups."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from lungrisk.errors import InputError
from lungrisk.files.cells import as_text
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.table import Table
from lungrisk.people.variable import plain_name
from lungrisk.records.codes import CodeLists
from lungrisk.records.events import CodeColumns, CodedRecords, Coding, Context, EventStream, Patients
from lungrisk.records.sources.columns import missing_column
from lungrisk.records.sources.folders import SourceFolder, find_tables
from lungrisk.records.sources.numbered import KEPT_DIGITS, exact_ids, exact_text, spoilt, whole_numbers
from lungrisk.records.sources.tables import SourceTable, birth_bounds, looked_up, refuse_bad_ids
from lungrisk.records.systems import damage_to
from lungrisk.wording import people_count

MEDCODE = "medcode"
# As in study_Extract_Observation_001. Linked data, such as hes_patient, must not be taken for these.
_EXTRACT = r"(.*extract_|(cprd_?)?(aurum_)?){}(_?\d+)*"
_FILE_NAMES = {
    "Patient": _EXTRACT.format("patient"),
    "Observation": _EXTRACT.format("observation"),
    "Practice": _EXTRACT.format("practice"),
    "dictionary": r".*(medical_?dictionary|aurum_?medical)(_?\d+)*",
    "NumUnit": r"(.*_)?num_?unit",
    "ObsType": r"(.*_)?obs_?type",
}
# Enough for a folder of look-ups, and a folder for each part of an extract.
_FOLDER_DEPTH = 2
_SEXES = {1: "male", 2: "female"}
_PATIENT_DATES = ("regenddate", "cprd_ddate", "emis_ddate")
# By chance, so many zeros in a row come once in a thousand.
_SUSPECT_ZEROS = 3


def aurum_records(
    folder: Path, layout: Layout, open_file: Callable[[Path], Table], code_lists: CodeLists
) -> CodedRecords:
    tables = find_tables(folder, _FILE_NAMES, open_file, source="CPRD Aurum", depth=_FOLDER_DEPTH)
    for table in ("Patient", "Observation"):
        if not tables.has(table):
            raise InputError(
                f"{folder} has no {table} file of CPRD Aurum. {tables.contents()} Give the folder that holds files "
                f"such as study_Extract_{table}_001.txt, or check --format."
            )
    dictionary = MedicalDictionary(tables, layout, has_medcode_list=MEDCODE in code_lists.variables_in)
    observations = [
        SourceTable(part, layout, ["patid", "obsdate", "medcodeid", "value", "numunitid", "obstypeid"])
        for part in tables.unquoted_parts("Observation")
    ]
    units = _labels(tables, layout, "NumUnit", "numunitid", "a weight or a height has no unit")
    types = _labels(tables, layout, "ObsType", "obstypeid", "a relative's disease would count as the person's own")
    family_types = [number for number, label in types.items() if plain_name(label) == "family_history"]
    patients = _patients(tables, layout)
    return CodedRecords(
        patients=patients,
        streams=[_stream(table, dictionary, units, family_types) for table in observations],
        has_diagnoses=True,
        files=tables.every_file(),
        warnings=_patient_warnings(patients),
    )


def _patients(tables: SourceFolder, layout: Layout) -> Patients:
    people = pl.concat(_people_in(part, layout) for part in tables.unquoted_parts("Patient"))
    refuse_bad_ids(people["patid"], "patid", f"The table Patient of {tables.path}")
    sex = looked_up(pl.col("gender"), _SEXES)
    passed_on = [name for name in ("pracid", "acceptable") if people[name].count()]
    born_from, born_to = birth_bounds(people["yob"], people["mob"])
    return Patients(
        columns=people.select(pl.col("patid").alias("id"), sex.alias("sex"), *passed_on),
        born_from=born_from,
        born_to=born_to,
        died=people["died"].to_numpy(),
        left=people["left"].to_numpy(),
        recorded_until=_last_collections(people, tables, layout).to_numpy() if tables.has("Practice") else None,
    )


def _people_in(part: Table, layout: Layout) -> pl.DataFrame:
    optional = ["pracid", "mob", "acceptable", "cprd_ddate", "emis_ddate"]
    table = SourceTable(part, layout, ["patid", "gender", "yob", "regenddate"], optional)
    if not table.has("cprd_ddate") and not table.has("emis_ddate"):
        raise missing_column(part, layout, "cprd_ddate")
    rows = table.whole()
    left, cprd_death, emis_death = (table.days(rows, name, day_first=True) for name in _PATIENT_DATES)
    return rows.select(
        exact_text(rows["patid"], part.name),
        *(whole_numbers(rows[name], part.name) for name in ("pracid", "gender", "yob", "mob", "acceptable")),
        left=left,
        died=cprd_death.fill_null(emis_death),
    )


def _last_collections(people: pl.DataFrame, tables: SourceFolder, layout: Layout) -> pl.Series:
    """Each part of an extract lists its practices again."""
    practices = []
    for part in tables.unquoted_parts("Practice"):
        table = SourceTable(part, layout, ["pracid", "lcd"])
        rows = table.whole()
        days = table.days(rows, "lcd", day_first=True)
        practices.append(pl.DataFrame({"pracid": whole_numbers(rows["pracid"], part.name), "lcd": days}))
    latest = pl.concat(practices).group_by("pracid").max()
    return people.join(latest, on="pracid", how="left", maintain_order="left")["lcd"]


def _patient_warnings(patients: Patients) -> list[str]:
    warnings = []
    if "acceptable" in patients.columns and (unacceptable := int((patients.columns["acceptable"] == 0).sum())):
        warnings.append(
            f"CPRD marks {people_count(unacceptable)} as not acceptable for research. They are kept: to leave them "
            'out of a later command, add --where "acceptable = 1".'
        )
    if patients.recorded_until is None:
        warnings.append("The folder has no Practice file, so follow-up does not end at the last collection (lcd).")
    elif uncollected := int(np.isnan(patients.recorded_until).sum()):
        warnings.append(
            f"The Practice files give no last collection (lcd) for {people_count(uncollected)}, so their follow-up "
            "does not end at it."
        )
    return warnings


def _only_look_up(tables: SourceFolder, name: str) -> Table:
    first, *others = tables.files[name]
    if others:
        raise InputError(f"{first} and {others[0]} are the same look-up. Keep only that of the extract's release.")
    return tables.unquoted_parts(name)[0]


def _labels(tables: SourceFolder, layout: Layout, name: str, key: str, otherwise: str) -> dict[int, str]:
    if not tables.has(name):
        raise InputError(f"{tables.path} has no {name}.txt, without which {otherwise}. Copy it from CPRD's look-ups.")
    table = SourceTable(_only_look_up(tables, name), layout, [key, "description"])
    rows = table.whole()
    labels = pl.DataFrame([whole_numbers(rows[key], table.name), as_text(rows["description"]).str.strip_chars()])
    return dict(labels.drop_nulls().iter_rows())


class MedicalDictionary:
    """A medcodeid looks like a SNOMED concept, but is not one."""

    def __init__(self, tables: SourceFolder, layout: Layout, *, has_medcode_list: bool) -> None:
        self._has_medcode_list = has_medcode_list
        self._codes: dict[str, tuple[str | None, str | None]] = {}
        if tables.has("dictionary"):
            self._codes = _dictionary_codes(_only_look_up(tables, "dictionary"), layout)
        elif not has_medcode_list:
            raise InputError(
                f"{tables.path} has no medical dictionary, so no medcodeid can be read. Copy CPRD's into it, under a "
                "name such as 202406_EMISMedicalDictionary.txt or CPRDAurumMedical.txt; or give --codes a list in "
                f"the system {MEDCODE}."
            )

    def codings(self, table: str, cells: tuple[Any, ...]) -> list[Coding]:
        if cells[0] is None:
            return []
        medcode = str(cells[0])
        if medcode not in self._codes:
            if damage_to(Coding(MEDCODE, medcode)):
                raise spoilt("medcodeid", table)
            return [Coding(MEDCODE, medcode)]
        snomed, read = self._codes[medcode]
        codes = {MEDCODE: medcode if self._has_medcode_list else None, "snomed": snomed, "read2": read}
        return [Coding(system, code) for system, code in codes.items() if code]


def _dictionary_codes(part: Table, layout: Layout) -> dict[str, tuple[str | None, str | None]]:
    table = SourceTable(part, layout, ["medcodeid", "snomedctconceptid"], ["cleansedreadcode"])
    rows = table.whole()
    medcodes, snomed_codes = (_unrounded(rows[name], table.name) for name in ("medcodeid", "snomedctconceptid"))
    read_codes = as_text(rows["cleansedreadcode"]).str.strip_chars()
    codes = pl.DataFrame([medcodes, snomed_codes, read_codes]).drop_nulls("medcodeid")
    return {medcode: (snomed, read) for medcode, snomed, read in codes.iter_rows()}


def _unrounded(cells: pl.Series, table: str) -> pl.Series:
    """A spreadsheet may also show a long number in full, with zeros for the digits that it has lost."""
    codes = exact_text(cells, table)
    last_digits = codes.unique().str.slice(KEPT_DIGITS).str.join().item()
    if len(last_digits) >= _SUSPECT_ZEROS and not last_digits.strip("0"):
        raise spoilt(cells.name, table)
    return codes


def _stream(
    table: SourceTable, dictionary: MedicalDictionary, units: Mapping[int, str], family_types: list[int]
) -> EventStream:
    def events(batch: pl.DataFrame) -> pl.DataFrame:
        unit_ids = whole_numbers(batch["numunitid"], table.name)
        # A unit that has no label is still a unit, so it must not be left empty.
        labels = {unit_id: units.get(unit_id, f"numunitid {unit_id}") for unit_id in unit_ids.drop_nulls().unique()}
        is_of_family = whole_numbers(batch["obstypeid"], table.name).is_in(family_types)
        return batch.select(
            "row",
            "value",
            id=exact_ids(batch["patid"], table.name),
            date="obsdate",
            medcodeid=exact_ids(batch["medcodeid"], table.name),
            unit=looked_up(pl.lit(unit_ids), labels),
            context=pl.when(is_of_family).then(pl.lit(Context.FAMILY.value)),
        )

    return EventStream(
        name=table.name,
        batches=lambda: map(events, table.batches()),
        code=CodeColumns(("medcodeid",), partial(dictionary.codings, table.name)),
        styles={"date": table.date_styles(["obsdate"], day_first=True)["obsdate"], "value": table.style("value")},
    )
