"""Which copies of a resource count, when it is in several files, in several versions, or among the deleted."""

from array import array
from collections import Counter
from collections.abc import Collection
from datetime import UTC, datetime

import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.records.sources.fhir.resources import Meta
from lungrisk.records.sources.fhir.skips import FhirSkip


def version_of(meta: Meta | None) -> float:
    """Greater for a newer one; 0 if nothing shows."""
    if meta is None:
        return 0
    try:
        if meta.last_updated is None:
            return float(int(meta.version_id or 0))
        updated = datetime.fromisoformat(meta.last_updated)
        return (updated if updated.tzinfo else updated.replace(tzinfo=UTC)).timestamp()
    except (ValueError, OverflowError):
        return 0


class Copies:
    """A few numbers for each clinical resource that was read. Its place here is its `serial`."""

    def __init__(self) -> None:
        self.owners = array("I")
        self._names = array("q")
        self._versions = array("d")
        self._is_retracted = array("B")
        self._contents = array("q")

    def add(self, owner: int, name: str, version: float, is_retracted: bool, content: int) -> int:
        self.owners.append(owner)
        self._names.append(hash(name))
        self._versions.append(version)
        self._is_retracted.append(is_retracted)
        self._contents.append(content)
        return len(self.owners) - 1

    def in_force(self, patient_ids: pl.Series, deleted: Collection[str], skipped: Counter[str]) -> Bools:
        """By serial. `patient_ids` has the id of each owner.

        The newest version wins, and then a retraction. Copies that nothing orders all count if they differ, because
        Bundles that are written by hand use an id more than once.
        """
        names = np.asarray(self._names)
        is_deleted = np.isin(names, np.array([hash(name) for name in deleted], np.int64))
        in_order = np.sort(names)
        repeated_names = in_order[1:][in_order[1:] == in_order[:-1]]
        serials = np.flatnonzero(pl.Series(names).is_in(pl.Series(repeated_names).implode()).to_numpy() & ~is_deleted)
        repeats = pl.DataFrame(
            {
                "serial": serials,
                "patient": patient_ids.gather(np.asarray(self.owners)[serials]),
                "name": names[serials],
                "version": np.asarray(self._versions)[serials],
                "is_retracted": np.asarray(self._is_retracted)[serials],
                "content": np.asarray(self._contents)[serials],
            }
        )
        for rank in ("version", "is_retracted"):
            repeats = repeats.filter(pl.col(rank) == pl.col(rank).max().over("patient", "name"))
        winners = repeats.unique(["patient", "name", "content"], keep="first")["serial"].to_numpy()
        is_in_force = ~is_deleted
        is_in_force[serials] = False
        is_in_force[winners] = True
        skipped += Counter({FhirSkip.DELETED: int(is_deleted.sum()), FhirSkip.REPEATED: len(serials) - len(winners)})
        return is_in_force
