"""An earlier output of `select`, as `--since` holds it: the ids, and a byte or two for each."""

import hashlib
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lungrisk.arrays import Bools
from lungrisk.errors import InputError
from lungrisk.files.cells import as_text
from lungrisk.files.ids import IdIndex, ids_as_text
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import ROW, Table
from lungrisk.scoring.rule_bounds import DECISIONS
from lungrisk.selection.checksums import crc32_of_each
from lungrisk.wording import listed

# Places in DECISIONS.
DecisionCodes = NDArray[np.int8]
NO_DECISION = -1


@dataclass(frozen=True, eq=False)
class EarlierDecisions:
    index: IdIndex
    # The rest are in the order of the earlier output's rows.
    decisions: DecisionCodes
    # Who had a place in the queue; None without the column `rank`.
    is_ranked: Bools | None

    @classmethod
    def read(cls, table: Table) -> "EarlierDecisions":
        columns = _own_columns(table)
        # The empty batch gives the columns of a table with no rows.
        batches = [_read_batch(table.name, columns, table.sample(list(columns.values())).clear())]
        batches += table.mapped(list(columns.values()), partial(_read_batch, table.name, columns))
        rows = pl.concat(batches)
        if rows["id"].count() == 0:
            raise InputError(f"{table.name} has nobody with an id. Give --since the whole output of the earlier run.")
        is_ranked = rows["is_ranked"].to_numpy() if "rank" in columns else None
        return cls(IdIndex.of(rows["id"], table.name), rows["decision"].to_numpy(), is_ranked)

    def listed(self, is_wanted: Bools) -> pl.DataFrame:
        """Those people with their decision, in the earlier output's order."""
        people = pl.DataFrame({"id": self.index.sorted_ids, "row": self.index.rows})
        people = people.filter(pl.Series(is_wanted[self.index.rows.to_numpy()])).sort("row")
        decisions = self.decisions[people["row"].to_numpy()]
        return people.select("id", previous_decision=pl.Series(DECISIONS).gather(decisions))


def digest_of_decisions(table: Table) -> str:
    """A hash of who has which decision. Unlike a file's, it stays the same when Excel sorts and saves the rows."""
    columns = _own_columns(table)
    columns.pop("rank", None)
    sums = np.zeros(len(DECISIONS), dtype=np.int64)
    for of_batch in table.mapped(list(columns.values()), partial(_sums_of_ids, table.name, columns)):
        sums += of_batch
    by_decision = ",".join(f"{name}:{total}" for name, total in sorted(zip(DECISIONS, sums.tolist(), strict=True)))
    return hashlib.sha256(by_decision.encode()).hexdigest()


def _sums_of_ids(table_name: str, columns: dict[str, str], frame: pl.DataFrame) -> list[int]:
    """For each decision, the sum of its ids' CRC-32s. Polars' own hash may change with its version."""
    rows = _read_batch(table_name, columns, frame).drop_nulls("id")
    checksums, decisions = crc32_of_each(rows["id"]), rows["decision"].to_numpy()
    return [int((checksums * (decisions == code)).sum(dtype=np.int64)) for code in range(len(DECISIONS))]


def _own_columns(table: Table) -> dict[str, str]:
    """The table's spelling of `id`, `decision` and, if it has that, `rank`."""
    names = ColumnNames(table)
    columns = {name: column for name in ("id", "decision", "rank") if (column := names.find(name))}
    if "decision" not in columns:
        raise InputError(
            f"{table.name} has no column `decision`, so it is not an output of select. "
            "Give --since the file that the earlier run wrote with -o."
        )
    if "id" not in columns:
        raise InputError(
            f"{table.name} has no column `id`, so nobody in it can be found again. "
            "Run select again on the earlier records, with an id for each person."
        )
    return columns


def _read_batch(table_name: str, columns: dict[str, str], frame: pl.DataFrame) -> pl.DataFrame:
    codes = _decision_codes(as_text(frame[columns["decision"]]))
    wrong_rows = frame[ROW].filter(codes == NO_DECISION)
    if len(wrong_rows):
        raise InputError(
            f"Row {wrong_rows[0] + 1:,} of {table_name} has a decision that is none of {listed(DECISIONS, 'or')}. "
            "Put back what select wrote, and keep notes of your own in another column."
        )
    batch = {"id": ids_as_text(frame, (columns["id"],)), "decision": codes}
    if "rank" in columns:
        batch["is_ranked"] = (as_text(frame[columns["rank"]]).str.strip_chars() != "").fill_null(False)
    return pl.DataFrame(batch)


def _decision_codes(cells: pl.Series) -> pl.Series:
    decisions = cells.cast(pl.Enum(DECISIONS), strict=False)
    # Nearly always they are as `select` spelt them.
    if decisions.has_nulls():
        decisions = cells.str.strip_chars().str.to_lowercase().cast(pl.Enum(DECISIONS), strict=False)
    return decisions.to_physical().cast(pl.Int8).fill_null(NO_DECISION)
