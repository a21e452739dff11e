"""Parquet: one file, a folder of them, or a pattern."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from lungrisk.files.parts import find_parts
from lungrisk.files.table import Table, of_frame
from lungrisk.wording import counted


def read_parts(path: Path, name: str) -> Table:
    """Folders such as `sex=male` give a column."""
    parts, passed_over = find_parts(path, name)
    # Parts written one by one differ in their types and columns.
    table = of_frame(pl.concat(map(_part, parts), how="diagonal_relaxed"), name, tuple(parts))
    remarks = []
    if passed_over:
        remarks.append(
            f"Read {counted(len(parts), 'Parquet part')}, and passed over {counted(passed_over, 'other file')}."
        )
    if (path / "_temporary").is_dir() and not (path / "_SUCCESS").exists():
        remarks.append("Spark has not finished writing this folder, so those still in _temporary were not read.")
    return replace(table, remarks=tuple(remarks), expected_rows=table.count())


def _part(path: Path) -> pl.LazyFrame:
    """A folder's value stays text, as an id must."""
    keys = dict.fromkeys(
        (folder.partition("=")[0] for folder in path.parent.parts if folder.count("=") == 1), pl.String()
    )
    return pl.scan_parquet(path, glob=False, hive_partitioning=bool(keys), hive_schema=keys or None)


def read_parquet(path: Path, name: str) -> Table:
    table = of_frame(pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False), name, (path,))
    return replace(table, expected_rows=table.count())
