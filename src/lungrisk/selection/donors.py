"""The records from which chances are learnt: a bounded sample of a table, with its gaps imputed."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from io import BytesIO

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.cohorts.imputation.chain import Imputer
from lungrisk.cohorts.imputation.histories import PARENTS, asked_of, complete
from lungrisk.cohorts.imputation.hot_deck import AMOUNTS, STATUS, HotDeck, seeds_of
from lungrisk.cohorts.imputation.ranges import ranges_of_gaps
from lungrisk.files.table import ROW, Table
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER
from lungrisk.scoring.plan import Plan

MOST_SAMPLED, MOST_DONORS = 50_000, 15_000
# For each variable, among those of whom it is asked.
FEWEST_RECORDS = 30
SETS = 16
_CYCLES = 5


@dataclass(frozen=True)
class DonorSample:
    name: str
    plan: Plan
    frame: pl.DataFrame
    # The people whom --where keeps in the whole table.
    out_of: int

    @classmethod
    def of(cls, table: Table, plan: Plan) -> "DonorSample":
        """By id, so that neither the batches nor the order of the rows matter. Without ids, by row."""
        people = sum(table.mapped(plan.columns if plan.where else plan.columns[:1], partial(_count_kept, plan)))
        ids = plan.mapping.id_columns
        share = MOST_SAMPLED / max(people, 1)
        parts = table.mapped([*plan.columns, *ids], partial(_sampled_rows, plan, ids, share))
        frames = [pl.read_ipc(part) for part in parts] or [table.sample(plan.columns)]
        return cls(table.name, plan, pl.concat(frames), people)


def _count_kept(plan: Plan, frame: pl.DataFrame) -> int:
    return plan.prepare(frame).people.size if plan.where else frame.height


def _sampled_rows(plan: Plan, ids: tuple[str, ...], share: float, frame: pl.DataFrame) -> bytes:
    """As bytes, since a few rows of text would keep all of their batch's text in memory."""
    if share < 1:
        key = pl.concat_str(pl.col(ids).cast(pl.String), separator=" ", ignore_nulls=True) if ids else pl.lit("")
        key = pl.when(key == "").then(pl.col(ROW).cast(pl.String)).otherwise(key)
        frame = frame.filter(key.hash().cast(pl.Float64) < share * 2.0**64)
    if plan.where:
        frame = plan.prepare(frame).frame
    packed = BytesIO()
    frame.write_ipc(packed, compression="lz4")
    return packed.getvalue()


def evenly_chosen(people: People, names: Collection[str], rows: Bools, most: int) -> Indices:
    """The places of at most so many of those rows, in an order that depends on their values alone."""
    places = np.flatnonzero(rows)
    places = places[np.argsort(seeds_of(people, names)[places], kind="stable")]
    return places if places.size <= most else places[np.arange(most) * places.size // most]


def as_recorded(bounded: People, as_read: People, names: Collection[str]) -> People:
    """A value beside a range is the best there is of it, unless it is a top code. An assumed one is none."""
    people = People(bounded.size, {name: bounded[name] for name in names}, ranges=dict(bounded.ranges))
    for name in names:
        has_both = bounded.has_range(name) & ~as_read.unknown(name) & ~as_read.marked(name, "capped")
        values = np.fmin(np.fmax(as_read[name], bounded.low(name)), bounded.high(name))
        if name == "smoking_years":
            # Whoever still smokes has added the years since the record.
            values = np.where(as_read[STATUS] == CURRENT, np.fmax(values, bounded.high(name)), values)
        people.fill(name, values, has_both)
        is_assumed = bounded.marked(name, "assumed")
        people.fill(name, np.nan, is_assumed)
        people.drop_range(name, has_both | is_assumed)
    return people


@dataclass(frozen=True)
class Shortage:
    """Too few of those of whom a variable is asked have it."""

    records: int
    among: str


def shortages(people: People, names: Collection[str]) -> dict[str, Shortage]:
    short: dict[str, Shortage] = {}
    for name in names:
        has_record = ~people.unknown(name)
        if name == "cigarettes_per_day":
            # GP records code the amount as a band. A range of years, in contrast, may only follow from the age.
            has_record |= (people.low(name) > 0) & (people.high(name) <= 4 * people.low(name) + 5)
        for among, rows in _those_asked(name, people).items():
            if (records := int((has_record & rows).sum())) < FEWEST_RECORDS:
                short.setdefault(name, Shortage(records, among))
    return short


def _those_asked(name: str, people: People) -> dict[str, Bools]:
    """A never-smoker's history is complete, but tells nothing of a smoker's."""
    status = people[STATUS]
    if name == "quit_years":
        return {"former smokers": status == FORMER}
    if name in AMOUNTS:
        return {"ever-smokers": people.low(STATUS) > NEVER}
    if name in PARENTS and not people.unknown(PARENTS[name].name).all():
        return {f"people with {PARENTS[name].name}": people[PARENTS[name].name] == 1}
    return {"people": np.ones(people.size, dtype=bool)}


def fit_hot_deck(
    people: People, variables: Mapping[str, Variable], names: list[str]
) -> tuple[HotDeck, dict[str, Shortage]]:
    """For `names`, but those that one kind of smoker was never asked, which are returned beside it."""
    if not names:
        return HotDeck(variables, {}, None, None), {}
    imputer = _imputer(people, variables, names)
    imputer.refuse_suspect_blanks()
    unasked = {
        name: Shortage(
            int((imputer.donors(name) & (people[STATUS] == kind)).sum()),
            "current smokers" if kind == CURRENT else "former smokers",
        )
        for name, kind in imputer.unasked
    }
    to_draw = [name for name in names if name not in unasked]
    if {"cigarettes_per_day", "smoking_years"} <= set(to_draw):
        to_draw = [name for name in to_draw if name != "pack_years"]
    donors = {name: np.empty((SETS, people.size)) for name in to_draw}
    for number in range(SETS):
        completed = _completed_resample(people, variables, names, number)
        for name in to_draw:
            donors[name][number] = completed[name]
    return HotDeck.fit(variables, donors), unasked


def _imputer(people: People, variables: Mapping[str, Variable], names: list[str]) -> Imputer:
    ranges = {name: ends for name, ends in ranges_of_gaps(people).items() if name in names}
    values = {name: people[name] for name in names}
    return Imputer(variables=variables, needed=names, values=values, ranges=ranges, cycles=_CYCLES)


def _completed_resample(
    people: People, variables: Mapping[str, Variable], names: list[str], number: int
) -> dict[str, Floats]:
    """A bootstrap before imputing, since matching alone treats the few fuller records as if they were everyone."""
    resample = people.at(np.random.default_rng(number).integers(people.size, size=people.size))
    imputer = replace(_imputer(resample, variables, names), is_resample=True)
    complete(resample, imputer.draw(number) if imputer.targets else {}, ())
    return {name: np.where(asked_of(name, resample.values), resample[name], 0) for name in names}
