"""Time `extract` on a made-up practice. Name parts to run only those, with any size: generic omop fhir:5000."""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from timing import apart, heading, lungrisk, measure, row

from lungrisk.records.codes import load_code_lists
from lungrisk.records.events import Coding
from lungrisk.simulation.practice.coding import practice_codes
from lungrisk.simulation.practice.forms import OMOP_EVENT_TABLES

EVENTS_PER_PERSON = 50
# With their own Patient resources, these people have a million.
FHIR_PEOPLE = 19_608
USUAL_PEOPLE = {"generic": (100_000, 1_000_000), "omop": (100_000,), "fhir": (FHIR_PEOPLE,)}
OPTIONS = "--as-of 2026-04-01 -o people.parquet"
# Polars keeps the events that have a listed code, and does nothing with them.
BASELINE = """
import json, sys, polars as pl
for file, column, codes in json.load(open(sys.argv[1])):
    print(pl.scan_parquet(file).filter(pl.col(column).is_in(codes)).collect().height)
"""
FHIR_SYSTEMS = {
    "snomed": "http://snomed.info/sct",
    "loinc": "http://loinc.org",
    "icd10": "http://hl7.org/fhir/sid/icd-10",
    "read2": "http://read.info/readv2",
}


def plan_scans(folder: Path) -> None:
    """For each form: the files that the baseline scans, with the column of codes and the codes to keep."""
    code_lists = load_code_lists()
    codes = practice_codes()
    is_listed = pl.Series(bool(code_lists.rows_for(Coding(*coding))) for coding in codes["system", "code"].rows())
    concepts = pl.read_parquet(folder / "omop/concept.parquet")["concept_id"].filter(is_listed).to_list()
    scans = {
        "generic": [("events.parquet", "code", codes["code"].filter(is_listed).to_list())],
        "omop": [
            (f"omop/{table.name}.parquet", f"{prefix}_source_concept_id", concepts)
            for prefix, table in OMOP_EVENT_TABLES.items()
        ],
    }
    for form, scan in scans.items():
        (folder / f"{form}.json").write_text(json.dumps(scan))


def write_bulk_export(folder: Path) -> None:
    """One file of NDJSON for each type of resource."""
    export = folder / "fhir"
    export.mkdir()
    pl.scan_parquet(folder / "patients.parquet").select(
        resourceType=pl.lit("Patient"), id=pl.col("id").cast(pl.String), gender="sex", birthDate="birth_date"
    ).sink_ndjson(export / "Patient.ndjson")

    codes = practice_codes().lazy().select("system", "code", "kind", "omop_table", "term")
    events = pl.scan_parquet(folder / "events.parquet").with_row_index("row").join(codes, on=("system", "code"))
    table, kind, value = pl.col("omop_table"), pl.col("kind"), pl.col("value")
    system = pl.col("system").replace_strict(FHIR_SYSTEMS)
    answer_system = pl.when(value.str.contains(".", literal=True)).then(pl.lit("read2")).otherwise(pl.lit("snomed"))
    answer = pl.struct(system=answer_system.replace_strict(FHIR_SYSTEMS), code=value)
    quantity = pl.struct(value=value.cast(pl.Float64), system=pl.lit("http://unitsofmeasure.org"), code="unit")
    observed = {"status": pl.lit("final"), "effectiveDateTime": pl.col("date")}
    is_observation = table.is_in(["observation", "measurement"])
    has_number = value.is_not_null() & ~kind.is_in(["status question", "quit_date"])
    shapes = (
        ("Condition", table == "condition", {"onsetDateTime": pl.col("date")}),
        ("Procedure", table == "procedure", {"status": pl.lit("completed"), "performedDateTime": pl.col("date")}),
        ("Observation", is_observation & value.is_null(), observed),
        ("Observation", has_number, observed | {"valueQuantity": quantity}),
        ("Observation", kind == "quit_date", observed | {"valueDateTime": value}),
        ("Observation", kind == "status question", observed | {"valueCodeableConcept": concept(answer)}),
    )
    for number, (resource_type, applies, elements) in enumerate(shapes):
        resources = (
            events.filter(applies)
            .collect()
            .select(
                resourceType=pl.lit(resource_type),
                id=pl.col("row").cast(pl.String),
                code=concept(pl.struct(system=system, code="code", display="term")),
                subject=pl.struct(reference="Patient/" + pl.col("id").cast(pl.String)),
                **elements,
            )
        )
        # FHIR leaves out an element that has no value.
        lines = resources.select(pl.struct(pl.all()).struct.json_encode().str.replace_all(r',"\w+":null', ""))
        lines.write_csv(export / f"{resource_type}.{number}.ndjson", include_header=False, quote_style="never")


def concept(coding: pl.Expr) -> pl.Expr:
    return pl.struct(coding=pl.concat_list(coding))


def time_extract(form: str, people: int, folder: str) -> None:
    lungrisk(f"simulate --records -n {people} --events-per-person {EVENTS_PER_PERSON} --parquet -o .", folder)
    if form == "fhir":
        apart(write_bulk_export, Path(folder))
    source = "patients.parquet --events events.parquet" if form == "generic" else f"{form} --format {form}"
    run = lungrisk(f"extract {source} {OPTIONS}", folder, 2)
    figures = (f"{people:,}", f"{people * EVENTS_PER_PERSON:,}", f"{run.seconds:.1f}", f"{run.mebibytes:,.0f}")
    if form == "fhir":
        row("FHIR, bulk NDJSON", *figures, "", "", "")
        return
    apart(plan_scans, Path(folder))
    scan = measure([sys.executable, "-c", BASELINE, f"{form}.json"], folder, 2)
    listed = sum(map(int, scan.output.split()))
    name = "generic, Parquet" if form == "generic" else "OMOP, Parquet"
    row(name, *figures, f"{listed:,}", f"{scan.seconds:.1f}", f"{run.seconds / scan.seconds:.1f}")


if __name__ == "__main__":
    heading("`extract`", "people", "events", "seconds", "peak MiB", "listed events", "Polars alone", "× Polars alone")
    for part in sys.argv[1:] or USUAL_PEOPLE:
        form, _, chosen = part.partition(":")
        for people in (int(chosen),) if chosen else USUAL_PEOPLE[form]:
            with TemporaryDirectory() as scratch:
                time_extract(form, people, scratch)
