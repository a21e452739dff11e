"""Small made-up sources, written from indented blocks of CSV."""

import polars as pl
import pytest

import lungrisk
from lungrisk.errors import LungriskError

AS_OF = "2026-04-01"


def write_files(folder, files, separator=","):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        if text is not None:
            lines = (line.strip().replace(",", separator) for line in text.strip().splitlines())
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder


def code_list(folder, *rows):
    path = folder / "site_codes.csv"
    path.write_text("\n".join(["system,code,variable,value,low,high", *rows]) + "\n", encoding="utf-8")
    return path


def extracted(source, **options):
    return lungrisk.extract(source, **{"as_of": AS_OF} | options)


def summary_of(source, folder, **options):
    return str(extracted(source, output=folder / "extracted.csv", **options))


def refusal(source, **options):
    with pytest.raises(LungriskError) as error:
        extracted(source, **options)
    return str(error.value)


def values(people, *columns):
    """Rows of these columns, or a list if there is one. A date is text."""
    rows = people.select(columns).with_columns(pl.col(pl.Date).cast(pl.String))
    return rows.rows() if len(columns) > 1 else rows.to_series().to_list()
