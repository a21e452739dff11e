"""Which column of a table gives each variable: by the layout, by the variable's own name, or by a usual one."""

import re
from collections.abc import Mapping
from dataclasses import replace

from lungrisk.errors import InputError, UsageError
from lungrisk.expressions.tree import Type
from lungrisk.files.cells import as_words, code_key
from lungrisk.files.labels import through_labels, top_code
from lungrisk.files.layouts.layout import Entry, Layout
from lungrisk.files.layouts.scope import ColumnAbsent, LayoutScope
from lungrisk.files.mapping import APPROXIMATE, EMPTIED, ColumnMapping, MappedColumn, id_columns
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import PLAIN, Table
from lungrisk.people.derivation import with_derivable
from lungrisk.people.exclusions import is_cohort
from lungrisk.people.headers import named_by
from lungrisk.people.range_cells import read_range
from lungrisk.people.ranges import RangeColumn, range_columns, takes_a_range
from lungrisk.people.units import IN_CELLS_ONLY
from lungrisk.people.variable import UNREADABLE, Variable, plain_name, squashed
from lungrisk.people.vocabulary import OTHER_FORMS, VARIABLES
from lungrisk.wording import listed


def map_columns(names: ColumnNames, layout: Layout, variables: Mapping[str, Variable]) -> ColumnMapping:
    variables = {**variables, **range_columns(variables)}
    stated, skipped = _by_the_layout(names, layout, variables)
    sources = stated | _by_own_name(names, layout, variables, stated)
    if layout.needs_one_of and not sources.keys() & layout.needs_one_of:
        lacking = listed(dict.fromkeys(skipped.get(name, name) for name in layout.needs_one_of), "or")
        raise InputError(
            f"{names.table.name} does not fit the layout {layout.name}: it has no {lacking}. {layout.otherwise}"
        )
    rivals = {} if layout.knows_every_column else _by_usual_name(names, layout, variables, sources, stated)
    for name, columns in rivals.items():
        if column := _the_plain_one(variables[name], columns):
            sources[name] = replace(_from_column(variables[name], Entry((column,)), names), is_by_usual_name=True)
    if "ethnicity" not in stated and "hispanic" not in sources and _says_whether_hispanic(sources, names.table):
        column = str(sources.pop("ethnicity").column)
        sources["hispanic"] = replace(
            _from_column(VARIABLES["hispanic"], Entry((column,)), names), is_by_usual_name=True
        )
    return ColumnMapping(
        sources={name: sources[name] for name in variables if name in sources},
        id_columns=(ids := id_columns(names, layout)),
        has_usual_id=bool(ids) and not layout.id and not names.find("id"),
        styles={column: style for column, style in names.table.styles.items() if style != PLAIN},
        skipped={name: column for name, column in skipped.items() if name not in sources or name in stated},
        ambiguous={name: columns for name, columns in rivals.items() if name not in sources},
        emptied=names.find(EMPTIED),
        approximate=names.find(APPROXIMATE),
    )


def _says_whether_hispanic(sources: Mapping[str, MappedColumn], table: Table) -> bool:
    """In the US, a column Ethnicity beside the race holds nothing else."""
    if "ethnicity" not in sources or "race" not in sources:
        return False
    column = str(sources["ethnicity"].column)
    words = as_words(table.sample([column])[column], table.styles.get(column, PLAIN)).drop_nulls()
    return 2 * words.str.contains("(?i)hispanic|latin").sum() > len(words)


def _by_the_layout(
    names: ColumnNames, layout: Layout, variables: Mapping[str, Variable]
) -> tuple[dict[str, MappedColumn], dict[str, str]]:
    """The entries that can be read; and for each that lacks a column, that column."""
    scope, sources, skipped = LayoutScope(names, layout), {}, {}
    for name in (name for name in variables if name in layout.entries):
        variable, entry = variables[name], layout.entries[name]
        try:
            if entry.sql is None:
                sources[name] = _from_column(variable, entry, names)
            else:
                wants: dict[str, Type] = {"category": "text", "date": "number"}
                node = scope.entry(entry.sql, f"the layout's expression for {name}", wants.get(variable.kind))
                sources[name] = MappedColumn(variable, expression=node)
                if lacking := scope.lacking(entry.sql):
                    skipped[name] = lacking
        except ColumnAbsent as absence:
            if name not in layout.skippable:
                raise UsageError(f"The layout cannot give {name}: {names.lacks(absence.name)}") from None
            skipped[name] = absence.name
    return sources, skipped


def _by_own_name(
    names: ColumnNames, layout: Layout, variables: Mapping[str, Variable], stated: Mapping[str, MappedColumn]
) -> dict[str, MappedColumn]:
    taken, sources = {column for source in stated.values() for column in source.columns}, {}
    for name, variable in variables.items():
        if name in stated or name in layout.ignore or _is_coded(name, layout) or not (column := names.find(name)):
            continue
        # Beside a layout's entry, these would be in the file's own codes and units, which nothing explains.
        if isinstance(variable, RangeColumn):
            is_unexplained = column in taken or (variable.of in stated and stated[variable.of].is_converted)
        else:
            is_unexplained = variable == VARIABLES.get(name) and OTHER_FORMS.get(name) in stated
        if not is_unexplained:
            sources[name] = _from_column(variable, Entry((name,)), names)
    return sources


def _by_usual_name(
    names: ColumnNames,
    layout: Layout,
    variables: Mapping[str, Variable],
    sources: Mapping[str, MappedColumn],
    stated: Mapping[str, MappedColumn],
) -> dict[str, list[str]]:
    """The columns that bear a usual name of each variable that has none yet."""
    taken = {column for source in sources.values() for column in source.columns}
    settled = {*sources, *layout.ignore, *with_derivable(stated, for_everyone=True)}
    settled |= {form for form, gives in OTHER_FORMS.items() if gives in stated}
    if is_cohort(sources):
        # There, "Died" is more likely to be of the time after the assessment.
        settled.add("deceased")
    found: dict[str, list[str]] = {}
    for column in names.table.columns:
        is_free = column not in taken and plain_name(column) not in layout.ignore
        name = meaning.variable if is_free and (meaning := named_by(column)) else "id"
        # A model or a layout may have taken the variable's name for one of its own.
        if name != "id" and name not in settled and variables[name] == VARIABLES[name]:
            found.setdefault(name, []).append(column)
    return found


def _the_plain_one(variable: Variable, columns: list[str]) -> str | None:
    """The only one; or of the same measurement in several units, the one in the variable's own."""
    plain = [column for column in columns if variable.units.get(_unit_in_header(variable, column), 1) == 1]
    return columns[0] if len(columns) == 1 else plain[0] if len(plain) == 1 else None


def _unit_in_header(variable: Variable, column: str) -> str:
    meaning = named_by(column)
    return meaning.unit if meaning is not None and meaning.variable == variable.name else ""


def _is_coded(name: str, layout: Layout) -> bool:
    """Whether a column of this name is the raw material of an expression that could not be used."""
    sql = layout.entries.get(name, Entry()).sql or ""
    return name in map(plain_name, re.findall(r"\w+", sql))


def _from_column(variable: Variable, entry: Entry, names: ColumnNames) -> MappedColumn:
    column = next(filter(None, map(names.find, entry.columns)), None)
    if column is None:
        raise ColumnAbsent("/".join(entry.columns) or variable.name)
    style = names.table.styles.get(column, PLAIN)
    stated_units = (
        unit for unit in (squashed(style.unit), _unit_in_header(variable, column)) if unit not in IN_CELLS_ONLY
    )
    unit = next((unit for unit in stated_units if variable.units.get(unit, 1) != 1 and entry.scale is None), "")
    source = MappedColumn(variable, column, entry=through_labels(entry, variable, column, style.labels), unit=unit)
    unexplained = {
        code: label for code, label in style.labels.items() if entry.codes.keys().isdisjoint((code, code_key(label)))
    }
    highest = top_code(unexplained) if variable.kind == "number" and takes_a_range(variable) else None
    # Any other band, such as "under 5" on the code 5, takes the place of its code.
    bands = {code: read_range(variable, label) for code, label in unexplained.items() if code != code_key(str(highest))}
    codes = dict(source.entry.codes) | {
        code: UNREADABLE for code, band in bands.items() if band and band.low != band.high
    }
    capped_at = None if highest is None else highest * source.scale
    return replace(source, entry=replace(source.entry, codes=codes), top_code=capped_at)
