"""Add another table's columns to the people of the first, by their id."""

from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from lungrisk.errors import InputError
from lungrisk.files.cells import as_text, by_labels, read_each
from lungrisk.files.ids import NO_ROW, IdIndex, ids_as_text, refuse_near_misses
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.mapping import id_columns
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import PLAIN, ROW, Style, Table
from lungrisk.people.variable import Variable, plain_name, squashed
from lungrisk.people.vocabulary import VARIABLES

_PLACE, _THEIRS = "\0place", "\0theirs "


def joined(main: Table, other: Table, layout: Layout) -> Table:
    """The first table's rows stay as they are, in number and in order."""
    places, id_of_other = _places_in_other(main, other, layout)
    main_columns = {plain_name(name): name for name in main.columns}
    added = {name: name for name in other.columns if name not in id_of_other}
    shared = {main_columns[plain_name(name)]: name for name in added if plain_name(name) in main_columns}
    added |= {theirs: _THEIRS + ours for ours, theirs in shared.items()}
    right = other.frame.select(pl.col(name).alias(alias) for name, alias in added.items())
    not_joined = places.is_null().to_numpy() if places.has_nulls() else None
    styles = {
        alias: replace(other.styles.get(name, PLAIN), origin=other.name, not_joined=not_joined)
        for name, alias in added.items()
    }
    left = pl.concat([main.frame, places.rename(_PLACE).to_frame().lazy()], how="horizontal")
    frame = left.join(right.with_row_index(_PLACE), on=_PLACE, how="left", maintain_order="left").drop(_PLACE)
    remark = f"Joined {other.name}: it has {places.count():,} of the {len(places):,} people."
    table = replace(
        main,
        frame=frame,
        paths=(*main.paths, *other.paths),
        styles={**styles, **main.styles},
        reads_every_field=main.reads_every_field or other.reads_every_field,
        remarks=(*main.remarks, *other.remarks, remark),
    )
    return _with_shared_merged(table, list(shared), other) if shared else table


def _places_in_other(main: Table, other: Table, layout: Layout) -> tuple[pl.Series, tuple[str, ...]]:
    """For each person of `main`, their row in `other`, or null; and the columns that hold the id there."""
    id_of_main, ours = _ids(main, layout)
    id_of_other, theirs = _ids(other, layout)
    if not layout.id and [*map(squashed, id_of_main)] != [*map(squashed, id_of_other)]:
        raise InputError(
            f"The id of {main.name} is {id_of_main[0]}, and that of {other.name} is {id_of_other[0]}. If they are the "
            'same, give them one name. If the files share another column, name it in a layout: id = "my_id".'
        )
    if _are_numbers(main, id_of_main) or _are_numbers(other, id_of_other):
        ours, theirs = _unpadded(ours), _unpadded(theirs)
    rows = IdIndex.of(theirs, other.name).rows_of(ours)
    places = pl.Series(rows).set(pl.Series(rows == NO_ROW), None).cast(pl.UInt32)
    refuse_near_misses(ours.filter(places.is_null()), main.name, theirs, other.name)
    if not places.count():
        raise InputError(f"No id of {main.name} is in {other.name}. Check that the two are about the same people.")
    return places, id_of_other


def _ids(table: Table, layout: Layout) -> tuple[tuple[str, ...], pl.Series]:
    columns = id_columns(ColumnNames(table, layout.spelling), layout)
    if not columns:
        raise InputError(
            f"{table.name} has no column {next(iter(layout.id), 'id')}, so it cannot be joined. Name the column that "
            'the files share in a layout: id = "my_id".'
        )
    frame = table.numbered(list(columns)).collect(optimizations=table.optimizations)
    return columns, ids_as_text(frame, columns)


def _are_numbers(table: Table, columns: tuple[str, ...]) -> bool:
    schema = table.frame.collect_schema()
    return any(schema[column].is_numeric() or column in table.stored_as_numbers for column in columns)


def _unpadded(ids: pl.Series) -> pl.Series:
    """A number cannot keep the zeros of 00233. They stay where they tell two people apart."""
    plain = ids.str.replace_all(r"\b0+(\d)", "$1")
    return plain if plain.n_unique() == ids.n_unique() else ids


def _with_shared_merged(table: Table, shared: list[str], other: Table) -> Table:
    """A column that both files have fills the first one's gaps. Where they disagree, using it is an error."""
    clashes, with_gaps = _compare_shared(table, shared, other)
    frame, styles = table.frame, dict(table.styles)
    for name in with_gaps - clashes.keys():
        ours, theirs = styles.get(name, PLAIN), styles.get(_THEIRS + name, PLAIN)
        if ours.labels == theirs.labels:
            ours = theirs = PLAIN
        else:
            styles[name] = replace(ours, labels={})
        both = (
            pl.col(column).map_batches(partial(_words, style=style), pl.String, is_elementwise=True)
            for column, style in ((name, ours), (_THEIRS + name, theirs))
        )
        frame = frame.with_columns(pl.coalesce(both).alias(name))
    styles = {name: style for name, style in styles.items() if not name.startswith(_THEIRS)}
    frame = frame.drop(pl.selectors.starts_with(_THEIRS))
    return replace(table, frame=frame, styles=styles, clashes={**table.clashes, **clashes})


def _compare_shared(table: Table, shared: list[str], other: Table) -> tuple[dict[str, str], set[str]]:
    """The message for each column on which the files disagree, and the columns with a gap that `other` can fill."""
    clashes: dict[str, str] = {}
    with_gaps = set()
    for batch in table.batches([*shared, *(_THEIRS + name for name in shared)]):
        for name in shared:
            ours = _words(batch[name], table.styles.get(name, PLAIN))
            theirs = _words(batch[_THEIRS + name], table.styles.get(_THEIRS + name, PLAIN))
            differing = _differ(name, ours, theirs).arg_true()
            if len(differing) and name not in clashes:
                row = differing[0]
                clashes[name] = (
                    f"{table.name} and {other.name} both have a column {name}, and disagree: in row "
                    f"{batch[ROW][row] + 1:,} of the first, {ours[row]} against {theirs[row]}. "
                    "Remove it from one of them. For `select` to take the second as newer, give it with --update."
                )
            if (ours.is_null() & theirs.is_not_null()).any():
                with_gaps.add(name)
    return clashes, with_gaps


def _differ(column: str, ours: pl.Series, theirs: pl.Series) -> pl.Series:
    """Two spellings of one value, such as F and female, do not."""
    variable = VARIABLES.get(plain_name(column), Variable(column, "number", ""))
    read = partial(variable.read, decimal_comma=True)
    our_values, their_values = read_each(ours, read), read_each(theirs, read)
    agree = (np.isfinite(our_values) & (our_values == their_values)) | np.isnan(their_values)
    return (ours != theirs) & ~pl.Series(agree)


def _words(cells: pl.Series, style: Style) -> pl.Series:
    return as_text(by_labels(cells, style)).str.strip_chars().replace("", None)
