"""Small generic pairs, written as text."""

import io
from datetime import date, timedelta

import polars as pl

from lungrisk.files.layouts.layout import Layout
from lungrisk.files.table import of_frame
from lungrisk.records.codes import load_code_lists
from lungrisk.records.matching import match_events
from lungrisk.records.sources.generic import generic_records

ONE_PATIENT = "id,birth_date\na,1960-01-01"


def day(text):
    return (date.fromisoformat(text) - date(1970, 1, 1)).days


def spelt(days):
    return str(date(1970, 1, 1) + timedelta(days))


def as_table(rows, name):
    frame = pl.read_csv(io.StringIO(rows), infer_schema=False) if isinstance(rows, str) else rows
    return of_frame(frame.lazy(), name)


def records_of(patients, *events, system=None, layout=None):
    tables = [as_table(rows, "events.csv") for rows in events]
    return generic_records(as_table(patients, "patients.csv"), tables, system, layout or Layout())


def facts_of(patients, *events, system=None, codes=()):
    return match_events(records_of(patients, *events, system=system), load_code_lists(codes))
