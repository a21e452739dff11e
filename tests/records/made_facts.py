"""Facts written out by a test, so that the rules are tested apart from any reader or code list."""

from collections import Counter
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from lungrisk.records.events import Coding, Patients
from lungrisk.records.facts import FACT_SCHEMA, FACT_VARIABLES, Facts
from lungrisk.records.people import people_from
from lungrisk.records.settings import ExtractionSettings


def day(text):
    return (date.fromisoformat(text) - date(1970, 1, 1)).days


INDEX_DAY = day("2026-04-01")
BORN = day("1962-06-15")


class Fact(NamedTuple):
    day: int | None
    variable: str
    meaning: str | None = None
    number: float | None = None
    low: float | None = None
    high: float | None = None
    skipped: str | None = None
    note: str | None = None
    coding: int = 0


def _as_day(when):
    return day(when) if isinstance(when, str) else when


def status(when, meaning, low=None, high=None):
    return Fact(_as_day(when), "smoking_status", meaning, low=low, high=high)


def measured(when, variable, number=None, **more):
    return Fact(_as_day(when), variable, number=_as_day(number), **more)


def coded(when, variable, meaning="diagnosed", **more):
    return Fact(_as_day(when), variable, meaning, **more)


def extracted(
    records,
    *,
    born=(BORN, BORN),
    died=np.nan,
    left=np.nan,
    baseline=None,
    recorded_until=np.nan,
    given=None,
    uncoded=(),
    has_diagnoses=True,
    with_evidence=False,
    seed=None,
    **settings,
):
    """`records` has a list of facts for each person. With a `seed`, the facts are shuffled."""
    size = len(records)

    def for_everyone(days):
        return None if days is None else np.broadcast_to(np.asarray(days, dtype=float), size).copy()

    rows = [
        {**fact._asdict(), "person": person, "stream": 0, "row": row, "resource": None}
        for person, record in enumerate(records)
        for row, fact in enumerate(record, 1)
    ]
    frame = pl.DataFrame(rows, schema=FACT_SCHEMA)
    first_days = [
        min((-np.inf if fact.day is None else fact.day for fact in record), default=np.nan) for record in records
    ]
    facts = Facts(
        rows=frame if seed is None else frame.sample(fraction=1, shuffle=True, seed=seed),
        streams=("events.csv",),
        codings=tuple(Coding("made_up", f"code{place}") for place in range(3)),
        first_event=np.array(first_days, dtype=float),
        coded_variables=frozenset(FACT_VARIABLES.categories).difference(uncoded),
        lacking_systems={},
        events_read=len(rows),
        without_patient=0,
        with_patient=Counter(),
        matched=Counter(),
        unmatched=Counter(),
    )
    patients = Patients(
        columns=pl.DataFrame({"id": pl.Series(map(str, range(size)), dtype=pl.String), **(given or {})}),
        born_from=for_everyone(born[0]),
        born_to=for_everyone(born[1]),
        died=for_everyone(died),
        left=for_everyone(left),
        baseline=for_everyone(baseline),
        recorded_until=for_everyone(recorded_until),
    )
    return people_from(
        patients,
        facts,
        ExtractionSettings(**{"as_of": INDEX_DAY, **settings}),
        has_diagnoses=has_diagnoses,
        has_causes_of_death=True,
        with_evidence=with_evidence,
    )


def row_of(*record, **options):
    return extracted([record], **options).people.row(0, named=True)


def value_and_range(row, variable):
    return row[variable], row[f"{variable}_low"], row[f"{variable}_high"]
