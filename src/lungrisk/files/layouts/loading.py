"""Load a layout: a built-in one by its name, or a user's TOML file."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import chain
from pathlib import Path
from typing import Any

from lungrisk.errors import ErrorKind, InputError, UsageError
from lungrisk.files.layouts.entries import as_names, exclusion_tables, read_entry, read_exclusion_entry
from lungrisk.files.layouts.layout import FixedWidth, Helper, Layout
from lungrisk.people.annotations import EXCLUSION
from lungrisk.people.ranges import RangeColumn, range_columns
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import OTHER_FORMS, VARIABLES
from lungrisk.wording import listed, suggestion

MOST_BYTES = 1_000_000
# A layout that states one of these replaces that of the layout on which it is based.
_TEXTS = ("title", "checked_on", "study", "otherwise", "spelling")
_LISTS = ("choices", "needs_one_of", "positions")


@cache
def built_in_layouts() -> dict[str, str]:
    """The text of each, by name."""
    paths = files(__package__).joinpath("built_in").iterdir()
    return dict(sorted((path.name.removesuffix(".toml"), path.read_text(encoding="utf-8")) for path in paths))


def built_in_text(name: str) -> str:
    known = built_in_layouts()
    if name.lower() not in known:
        raise UsageError(
            f"There is no layout {name}.{suggestion(name, known)} Name one of {listed(known, 'or')}, or a TOML file."
        )
    return known[name.lower()]


def load_layout(source: str, variables: Mapping[str, Variable]) -> Layout:
    """`variables` are those that it may map."""
    path = Path(source).expanduser()
    is_built_in = source.lower() in built_in_layouts() or (source.isidentifier() and not path.is_file())
    variables = {**variables, **range_columns(variables)}
    try:
        if is_built_in:
            return replace(_built_in(source, variables), name=source.lower())
        return replace(_layout(_users_document(path, variables), variables, path.parent), name=path.name, path=path)
    except OSError as error:
        raise InputError(
            f"Cannot read the layout {source}: {error.strerror}. Give a TOML file's path.", kind=ErrorKind.BAD_LAYOUT
        ) from None
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(
            f"The layout {source} is not valid TOML in UTF-8: {error}.", kind=ErrorKind.BAD_LAYOUT
        ) from None
    except InputError as error:
        raise InputError(f"In the layout {source}, {error}", kind=ErrorKind.BAD_LAYOUT) from None


def _built_in(name: str, variables: Mapping[str, Variable]) -> Layout:
    """The tests check its shape, since importing pydantic would add a tenth to a short command."""
    return _layout(tomllib.loads(built_in_text(name)), variables, Path())


def _users_document(path: Path, variables: Mapping[str, Variable]) -> dict[str, Any]:
    from lungrisk.files.layouts.file_format import check_layout

    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"there is more than {MOST_BYTES // 10**6} MB. It is probably not a layout.")
    document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    check_layout(document, variables)
    return document


def _layout(document: dict[str, Any], variables: Mapping[str, Variable], folder: Path) -> Layout:
    """`document` has the shape of a `LayoutFile`."""
    base = _built_in(document["based_on"], variables) if "based_on" in document else Layout()
    stated = {key: document[key] for key in _TEXTS if key in document}
    stated |= {key: as_names(document[key]) for key in _LISTS if key in document}
    expected = tuple(map(as_names, document.get("expected", [])))
    optional = chain(as_names(document.get("optional", [])), *expected)
    helpers = {name: _helper(helper) for name, helper in _by_plain_name(document, "helpers").items()}
    records = {name: as_names(names) for name, names in _by_plain_name(document, "records").items()}
    layout = replace(
        base,
        **stated,
        ignore=(*base.ignore, *map(plain_name, as_names(document.get("ignore", [])))),
        optional=(*base.optional, *map(plain_name, optional)),
        expected=(*base.expected, *expected),
        helpers={**base.helpers, **helpers},
        records={**base.records, **records},
        widths=tuple(document.get("widths", base.widths)),
        fixed_width=(*map(_fixed_width, document.get("fixed_width", [])), *base.fixed_width),
        joins=tuple(folder / Path(file).expanduser() for file in as_names(document.get("join", []))),
        censor_date=_censor_date(document.get("censor_date")),
    )
    return _with_entries(layout, document, variables)


def _with_entries(base: Layout, document: dict[str, Any], variables: Mapping[str, Variable]) -> Layout:
    columns, extra = _by_plain_name(document, "columns"), _by_plain_name(document, "extra")
    id_columns = columns.pop("id", base.id)
    if isinstance(id_columns, dict):
        raise InputError('`columns.id` must be text in quotes, as in id = "name", or a list of such.')

    # A model may have taken the name for a variable of its own.
    if EXCLUSION in columns and EXCLUSION not in variables:
        base = replace(base, exclusions=tuple(map(read_exclusion_entry, exclusion_tables(columns.pop(EXCLUSION)))))

    # The layout with which a model was developed must also serve when that model declares the variable.
    of_models = {name for name in variables.keys() - VARIABLES.keys() if not isinstance(variables[name], RangeColumn)}
    extras = {variable.name: variable for variable in base.extras}
    extras |= {name: Variable(name, "number", "Given by the layout") for name in extra if name not in of_models}
    declared = {**variables, **extras}
    entries = {name: read_entry(declared[name], entry) for name, entry in (columns | extra).items()}

    replaced = {*entries, *base.ignore}
    kept = {name: entry for name, entry in base.entries.items() if not replaced & {name, _subject(name, variables)}}
    skippable = (
        base.skippable.union(entries, ["id", EXCLUSION]) if document.get("skip_absent") else base.skippable - {*entries}
    )
    return replace(
        base, entries=kept | entries, id=as_names(id_columns), extras=tuple(extras.values()), skippable=skippable
    )


def _subject(name: str, variables: Mapping[str, Variable]) -> str:
    """The variable that an entry tells about: age_capped is about the age as that same layout reads it."""
    variable = variables.get(name)
    return variable.belongs_to if isinstance(variable, RangeColumn) else OTHER_FORMS.get(name, name)


def _by_plain_name(document: dict[str, Any], table: str) -> dict[str, Any]:
    values = {}
    for name, value in document.get(table, {}).items():
        if plain_name(name) in values:
            raise InputError(f"`{table}.{name}` is listed twice, in different spellings. Keep one.")
        values[plain_name(name)] = value
    return values


def _helper(helper: str | dict[str, str]) -> Helper:
    if isinstance(helper, str):
        return Helper(helper)
    ((across, sql),) = helper.items()
    return Helper(sql, across)


def _fixed_width(table: dict[str, Any]) -> FixedWidth:
    return FixedWidth(table["files"], {name: (first, last) for name, (first, last) in table["columns"].items()})


def _censor_date(value: object) -> float | None:
    day = None if value is None else VARIABLES["censor_date"].value_of(str(value))
    if value is not None and day is None:
        raise InputError(f"censor_date must be {VARIABLES['censor_date'].allowed}.")
    return day
