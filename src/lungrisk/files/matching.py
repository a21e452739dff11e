"""Which column of a table gives each variable: by the layout, by the variable's own name, or by a usual one."""

import re
from collections.abc import Mapping
from dataclasses import replace

from lungrisk.errors import ErrorKind, InputError, UsageError
from lungrisk.expressions.tree import Type
from lungrisk.files.cells import as_words, code_key
from lungrisk.files.exclusion_columns import ExclusionColumn
from lungrisk.files.labels import through_labels, top_code
from lungrisk.files.layouts.layout import Entry, Layout
from lungrisk.files.layouts.scope import ColumnAbsent, LayoutScope
from lungrisk.files.mapping import APPROXIMATE, EMPTIED, ColumnMapping, MappedColumn, id_columns
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import PLAIN, Table
from lungrisk.people.annotations import ANNOTATIONS, EXCLUSION
from lungrisk.people.derivation import with_derivable
from lungrisk.people.exclusions import is_cohort
from lungrisk.people.headers import named_by
from lungrisk.people.range_cells import read_range
from lungrisk.people.ranges import RangeColumn, range_columns, takes_a_range
from lungrisk.people.units import IN_CELLS_ONLY
from lungrisk.people.variable import UNREADABLE, Variable, plain_name, squashed
from lungrisk.people.vocabulary import OTHER_FORMS, VARIABLES
from lungrisk.wording import listed

# What the expression for a variable of each kind must give.
_TYPE_OF_SQL: dict[str, Type] = {"category": "text", "date": "number"}


def map_columns(names: ColumnNames, layout: Layout, variables: Mapping[str, Variable]) -> ColumnMapping:
    variables = {**variables, **range_columns(variables)}
    stated, skipped = _by_the_layout(names, layout, variables)
    annotations = _annotations(names, layout, variables, stated)
    exclusion_columns = _exclusion_columns(names, layout, annotations.get(EXCLUSION))
    if exclusion_columns:
        annotations[EXCLUSION] = exclusion_columns[0].column
        # So that none is also read by a usual name, as "Vital status" would be.
        layout = replace(layout, ignore=(*layout.ignore, *(plain_name(source.column) for source in exclusion_columns)))
    if absent := _absent_exclusions(names, layout):
        skipped[EXCLUSION] = absent[0]
        if EXCLUSION not in layout.skippable:
            raise UsageError(
                f"The layout cannot give exclusion: {names.lacks(absent[0])}", kind=ErrorKind.LAYOUT_DOES_NOT_FIT
            )
    sources = stated | _by_own_name(names, layout, variables, stated)
    if layout.needs_one_of and not sources.keys() & layout.needs_one_of:
        lacking = listed(dict.fromkeys(skipped.get(name, name) for name in layout.needs_one_of), "or")
        raise InputError(
            f"{names.table.name} does not fit the layout {layout.name}: it has no {lacking}.",
            layout.otherwise,
            kind=ErrorKind.LAYOUT_DOES_NOT_FIT,
        )
    candidates = {} if layout.knows_every_column else _by_usual_name(names, layout, variables, sources, stated)
    for name, columns in candidates.items():
        if column := _best_column(variables[name], columns):
            sources[name] = _from_usual_name(variables[name], column, names)
    if "ethnicity" not in stated and "hispanic" not in sources and _says_whether_hispanic(sources, names.table):
        column = str(sources.pop("ethnicity").column)
        sources["hispanic"] = _from_usual_name(VARIABLES["hispanic"], column, names)
    ids = id_columns(names, layout)
    return ColumnMapping(
        sources={name: sources[name] for name in variables if name in sources},
        id_columns=ids,
        has_usual_id=bool(ids) and not layout.id and not names.find("id"),
        styles={column: style for column, style in names.table.styles.items() if style != PLAIN},
        skipped={name: column for name, column in skipped.items() if name not in sources or name in stated},
        ambiguous={name: columns for name, columns in candidates.items() if name not in sources},
        emptied=names.find(EMPTIED),
        approximate=names.find(APPROXIMATE),
        annotations=annotations,
        exclusion_columns=exclusion_columns,
    )


def absent_columns(names: ColumnNames, layout: Layout, variables: Mapping[str, Variable]) -> dict[str, str]:
    """By variable, or for the id, each column that the layout cannot do without and the table lacks."""
    lenient = replace(layout, skippable=frozenset(layout.entries))
    stated, skipped = _by_the_layout(names, lenient, {**variables, **range_columns(variables)})
    absent = {name: column for name, column in skipped.items() if name not in stated}
    for column in _absent_exclusions(names, layout):
        absent[EXCLUSION] = column
    for column in layout.id:
        if not names.find(column) and plain_name(column) not in layout.optional:
            absent["id"] = column
    return {name: column for name, column in absent.items() if name not in layout.skippable}


def _exclusion_columns(names: ColumnNames, layout: Layout, own_column: str | None) -> tuple[ExclusionColumn, ...]:
    """Those that the layout names, after the file's own column `exclusion`, which still counts."""
    codes_by_column = {}
    for entry in layout.exclusions:
        if column := next(filter(None, map(names.find, entry.columns)), None):
            codes_by_column[column] = entry.codes
    if codes_by_column and own_column:
        codes_by_column = {own_column: None} | codes_by_column
    styles = names.table.styles
    return tuple(ExclusionColumn(column, codes, styles.get(column, PLAIN)) for column, codes in codes_by_column.items())


def _absent_exclusions(names: ColumnNames, layout: Layout) -> list[str]:
    return ["/".join(entry.columns) for entry in layout.exclusions if not any(map(names.find, entry.columns))]


def _annotations(
    names: ColumnNames, layout: Layout, variables: Mapping[str, Variable], stated: Mapping[str, MappedColumn]
) -> dict[str, str]:
    """But for a column that a layout or a model has another use for."""
    if layout.knows_every_column:
        return {}
    taken = {column for mapped in stated.values() for column in mapped.columns}
    columns = {name: names.find(name) for name in ANNOTATIONS if name not in variables and name not in layout.ignore}
    return {name: column for name, column in columns.items() if column and column not in taken}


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
    scope = LayoutScope(names, layout)
    sources, skipped = {}, {}
    for name, variable in variables.items():
        entry = layout.entries.get(name)
        if entry is None:
            continue
        try:
            if entry.sql is None:
                sources[name] = _from_column(variable, entry, names)
            else:
                node = scope.entry(entry.sql, f"the layout's expression for {name}", _TYPE_OF_SQL.get(variable.kind))
                sources[name] = MappedColumn(variable, expression=node)
                if lacking := scope.lacking(entry.sql):
                    skipped[name] = lacking
        except ColumnAbsent as absence:
            if name not in layout.skippable:
                raise UsageError(
                    f"The layout cannot give {name}: {names.lacks(absence.name)}", kind=ErrorKind.LAYOUT_DOES_NOT_FIT
                ) from None
            skipped[name] = absence.name
    return sources, skipped


def _by_own_name(
    names: ColumnNames, layout: Layout, variables: Mapping[str, Variable], stated: Mapping[str, MappedColumn]
) -> dict[str, MappedColumn]:
    taken = {column for mapped in stated.values() for column in mapped.columns}
    sources = {}
    for name, variable in variables.items():
        if name in stated or name in layout.ignore or _is_coded(name, layout):
            continue
        column = names.find(name)
        if not column:
            continue
        # Beside a layout's entry, these would be in the file's own codes and units, which nothing explains.
        if isinstance(variable, RangeColumn):
            is_unexplained = column in taken or (
                variable.belongs_to in stated and stated[variable.belongs_to].is_converted
            )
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
    taken = {column for mapped in sources.values() for column in mapped.columns}
    settled = {*sources, *layout.ignore, *with_derivable(stated, for_everyone=True)}
    settled |= {form for form, gives in OTHER_FORMS.items() if gives in stated}
    if is_cohort(sources):
        # There, "Died" is more likely to be of the time after the assessment.
        settled.add("deceased")
    candidates: dict[str, list[str]] = {}
    for column in names.table.columns:
        meaning = named_by(column)
        if meaning is None or column in taken or plain_name(column) in layout.ignore:
            continue
        name = meaning.variable
        # A model or a layout may have taken the variable's name for one of its own.
        if name != "id" and name not in settled and variables[name] == VARIABLES[name]:
            candidates.setdefault(name, []).append(column)
    return candidates


def _best_column(variable: Variable, columns: list[str]) -> str | None:
    """The only one; or of the same measurement in several units, the one in the variable's own."""
    if len(columns) == 1:
        return columns[0]
    in_own_unit = [column for column in columns if variable.units.get(_unit_in_header(variable, column), 1) == 1]
    return in_own_unit[0] if len(in_own_unit) == 1 else None


def _unit_in_header(variable: Variable, column: str) -> str:
    meaning = named_by(column)
    return meaning.unit if meaning is not None and meaning.variable == variable.name else ""


def _is_coded(name: str, layout: Layout) -> bool:
    """Whether a column of this name is the raw material of an expression that could not be used."""
    sql = layout.entries.get(name, Entry()).sql or ""
    return name in map(plain_name, re.findall(r"\w+", sql))


def _from_usual_name(variable: Variable, column: str, names: ColumnNames) -> MappedColumn:
    return replace(_from_column(variable, Entry((column,)), names), is_by_usual_name=True)


def _from_column(variable: Variable, entry: Entry, names: ColumnNames) -> MappedColumn:
    column = next(filter(None, map(names.find, entry.columns)), None)
    if column is None:
        raise ColumnAbsent("/".join(entry.columns) or variable.name)
    style = names.table.styles.get(column, PLAIN)
    unit = _other_unit(variable, column, style.unit) if entry.scale is None else ""
    mapped = MappedColumn(variable, column, entry=through_labels(entry, variable, column, style.labels), unit=unit)
    unexplained = {
        code: label for code, label in style.labels.items() if entry.codes.keys().isdisjoint((code, code_key(label)))
    }
    return _with_labelled_ranges(mapped, unexplained)


def _other_unit(variable: Variable, column: str, unit_below: str) -> str:
    """The unit that the row below the header states, or else the header; empty if it is the variable's own."""
    for unit in (squashed(unit_below), _unit_in_header(variable, column)):
        if unit not in IN_CELLS_ONLY and variable.units.get(unit, 1) != 1:
            return unit
    return ""


def _with_labelled_ranges(mapped: MappedColumn, labels: Mapping[str, str]) -> MappedColumn:
    variable = mapped.variable
    highest = top_code(labels) if variable.kind == "number" and takes_a_range(variable) else None
    codes = dict(mapped.entry.codes)
    for code, label in labels.items():
        # Any band but the top code, such as "under 5" on the code 5, takes the place of its code.
        band = None if code == code_key(str(highest)) else read_range(variable, label)
        if band and band.low != band.high:
            codes[code] = UNREADABLE
    capped_at = None if highest is None else highest * mapped.scale
    return replace(mapped, entry=replace(mapped.entry, codes=codes), top_code=capped_at)
