"""Name a table's columns by their place, for a layout that reads by position."""

from dataclasses import replace

from lungrisk.errors import ErrorKind, InputError
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.table import Table, unnamed
from lungrisk.people.variable import plain_name
from lungrisk.wording import listed


def named_by_position(table: Table, layout: Layout) -> Table:
    # R writes its row names first, under no name.
    columns = [name for name in table.columns if name != unnamed(1)]
    in_file = [plain_name(column) for column in columns]
    in_layout = [plain_name(name) for name in layout.positions]
    widths = layout.widths or (len(in_layout),)
    # Further columns are safe only where the names show which those are.
    fitting = [width for width in widths if width == len(columns) or in_file[:width] == in_layout[:width]]
    if not fitting:
        raise InputError(
            f"The layout {layout.name} reads {listed(map(str, widths), 'or')} columns by position, and {table.name} "
            f"has {len(columns)}.",
            "Remove any id or other extra column. The layout's `positions` give the order.",
            kind=ErrorKind.LAYOUT_DOES_NOT_FIT,
        )
    width = max(fitting)
    for place, name in enumerate(in_file):
        if name in in_layout[:width] and in_layout.index(name) != place:
            raise InputError(
                f"Column {place + 1} of {table.name} is named {columns[place]}, but the layout {layout.name} reads "
                f"that from column {in_layout.index(name) + 1}. Put the columns in its order, or rename this one."
            )
    renamed = dict(zip(columns[:width], layout.positions, strict=False))
    styles = {renamed.get(name, name): style for name, style in table.styles.items()}
    numbers = frozenset(renamed.get(name, name) for name in table.stored_as_numbers)
    return replace(table, frame=table.frame.rename(renamed), styles=styles, stored_as_numbers=numbers)
