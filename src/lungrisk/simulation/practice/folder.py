"""Write a practice to a folder, all or nothing, in memory that does not grow with its size."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from lungrisk.errors import UsageError
from lungrisk.files.table_writing import write_blocks
from lungrisk.files.targets import check_folder_target
from lungrisk.files.writing import all_or_nothing, explained, write_folder
from lungrisk.people.dates import spell_date
from lungrisk.progress import counter, counting_rows, step
from lungrisk.simulation.practice import forms
from lungrisk.simulation.practice.coding import EVENT, Events, practice_codes
from lungrisk.simulation.practice.practice import Practice, PracticeBlock

_RECORD = "practice.json"
_OMOP_TABLES = (
    "person",
    "observation_period",
    "death",
    "concept",
    *(table.name for table in forms.OMOP_EVENT_TABLES.values()),
)
_TABLES = ("patients", "events", "truth", *(f"omop/{name}" for name in _OMOP_TABLES))
_ENDINGS = (".csv", ".parquet")


class _SavedBlocks:
    """The blocks on disk, so that each is drawn once and the events of all can be shuffled together."""

    def __init__(self, folder: Path, seed: int) -> None:
        self._folder = folder
        self._seed = seed
        self._event_counts: list[int] = []

    def add(self, block: PracticeBlock) -> None:
        number = len(self._event_counts)
        block.patients.write_ipc(self._folder / f"patients-{number}")
        block.truth.write_ipc(self._folder / f"truth-{number}")
        (self._folder / f"events-{number}").write_bytes(self._shuffled(block.events, number).tobytes())
        self._event_counts.append(block.events.size)

    def frames(self, name: str) -> Iterator[pl.DataFrame]:
        for number in range(len(self._event_counts)):
            yield pl.read_ipc((self._folder / f"{name}-{number}").read_bytes())

    def events(self, omop_table: str | None = None) -> Iterator[Events]:
        """Each batch has an equal share of every block."""
        blocks = range(len(self._event_counts))
        for batch in blocks:
            events = np.concatenate([self._share(block, batch) for block in blocks])
            if omop_table is not None:
                is_in_table = (practice_codes()["omop_table"] == omop_table).to_numpy()
                events = events.take(np.flatnonzero(is_in_table[events["code"]]))
            yield self._shuffled(events, batch)

    def _share(self, block: int, batch: int) -> Events:
        count, batches = self._event_counts[block], len(self._event_counts)
        first, end = count * batch // batches, count * (batch + 1) // batches
        return np.fromfile(self._folder / f"events-{block}", EVENT, end - first, offset=first * EVENT.itemsize)

    def _shuffled(self, events: Events, number: int) -> Events:
        return events.take(np.random.default_rng([self._seed, number]).permutation(events.size))


def write_practice(practice: Practice, folder: Path, ending: str) -> None:
    names = [table + ending for table in _TABLES]
    earlier = _earlier_files(folder)
    check_folder_target(folder, [*names, _RECORD], earlier)
    with all_or_nothing() as transaction, explained(folder):
        # Beside the output, since the system's temporary folder may be small, or in memory.
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        with TemporaryDirectory(prefix=".lungrisk-", dir=nearest) as scratch:
            saved = _SavedBlocks(Path(scratch), practice.simulation.seed)
            _save_blocks(practice, saved)
            hashes = {}
            for table, frames in _tables(saved).items():
                with step(f"Writing {table}{ending}"):
                    write_blocks(counting_rows(frames), folder / (table + ending))
                hashes[table + ending] = _sha256(transaction.changes[-1].draft)
        outdated = [name for name in earlier if name not in names]
        write_folder(folder, {_RECORD: _record(practice, hashes)}, earlier=outdated, inputs=())


def _save_blocks(practice: Practice, saved: _SavedBlocks) -> None:
    report_people, people = counter(practice.simulation.size), 0
    for block in practice.blocks():
        saved.add(block)
        people += block.truth.height
        report_people(people)


def _tables(saved: _SavedBlocks) -> dict[str, Iterator[pl.DataFrame]]:
    def omop_events(prefix: str) -> Iterator[pl.DataFrame]:
        first_id = 1
        for events in saved.events(prefix):
            yield forms.omop_events(events, prefix, first_id)
            first_id += events.size

    return {
        "patients": map(forms.generic_patients, saved.frames("patients")),
        "events": map(forms.generic_events, saved.events()),
        "truth": saved.frames("truth"),
        "omop/person": map(forms.omop_person, saved.frames("patients")),
        "omop/observation_period": map(forms.omop_observation_period, saved.frames("patients")),
        "omop/death": map(forms.omop_death, saved.frames("patients")),
        "omop/concept": iter([forms.omop_concept()]),
    } | {f"omop/{table.name}": omop_events(prefix) for prefix, table in forms.OMOP_EVENT_TABLES.items()}


def _record(practice: Practice, hashes: dict[str, str]) -> bytes:
    simulation = practice.simulation
    record = {
        "synthetic": True,
        "preset": simulation.preset.name,
        "n": simulation.size,
        "seed": simulation.seed,
        "as_of": spell_date(practice.index_day),
        "sha256": hashes,
    }
    return (json.dumps(record, indent=2) + "\n").encode()


def _earlier_files(folder: Path) -> list[str]:
    """Those of an earlier practice, which a new one replaces. One that has been changed since is the user's."""
    try:
        hashes = dict(json.loads((folder / _RECORD).read_bytes())["sha256"])
    except (OSError, ValueError, KeyError, TypeError):
        return []
    possible = (table + ending for table in _TABLES for ending in _ENDINGS)
    present = [name for name in possible if name in hashes and (folder / name).is_file()]
    for name in present:
        with explained(folder / name):
            is_changed = _sha256(folder / name) != hashes[name]
        if is_changed:
            raise UsageError(
                f"{folder / name} has changed since `simulate` wrote it, and would be lost. "
                "Move it, or give -o another folder."
            )
    return [_RECORD, *present]


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
