"""The names and units of the columns, from a header that may have group titles above it and units below."""

import re
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from lungrisk.errors import InputError
from lungrisk.files.formats.header import Row, count_known
from lungrisk.files.formats.unit_rows import (
    has_only_words,
    is_row_of_descriptions,
    is_row_of_units,
    is_unit,
    unit_in,
)
from lungrisk.files.table import Style, usable_names
from lungrisk.people.variable import plain_name
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.wording import listed

# Below these titles, "Lung cancer" or "Age" is not the person's own.
_RELATIVES = re.compile(
    r"(family|fhx?|mother|father|parent(al)?|sibling|brother|sister|spouse|partner|(first_degree_)?relative|next_of_kin"
    r"|emergency_contact|carer|guardian)"
    r"['’]?s?(_(medical_|cancer_)?(history|hx)(_of.*)?|_members?|_details)?"
)
_PAST = re.compile(r"history|hx|prior|previous|past|comorbid")
# Below these, "Age" is not the age now.
_EVENTS = re.compile(
    r"(at_)?(lung_)?(cancer_|smoking_)?(cancer|diagnos(is|ed)|death|onset|cessation|(quit|stop|start|began)[a-z]*)"
    r"(_smoking)?"
)
# Any other known name means the same under every title, and a layout may rely on it.
_CHANGED_BY_TITLE = ("age", "lung_cancer", "cancer", "death")
_FILLER = re.compile(r" (history|hx|details|information|habits?)$", re.IGNORECASE)
_YES_OR_NO = re.compile(r"\(?y(es)? ?/ ?no?\)?", re.IGNORECASE)


@dataclass(frozen=True)
class Heading:
    names: list[str]
    units: list[str]
    last_line: int
    remarks: tuple[str, ...] = ()

    def styles(self, table: str) -> dict[str, Style]:
        columns = zip(usable_names(self.names, table), self.units, strict=True)
        return {name: Style(unit=unit) for name, unit in columns if unit}


def read_heading(header: Row, rows: Sequence[Row], known: Container[str], table: str) -> Heading:
    """`rows` are the first of the file, with the header among them."""
    heading = Heading(header.cells, [""] * len(header.cells), header.last_line)
    if header not in rows:
        return heading
    rows = [row for row in rows if row.filled and len(row.cells) == len(header.cells)]
    above = next((row for row in rows if row.last_line == header.line - 1), None)
    below = [row for row in rows if row.line > header.last_line]
    if above and (combined := _with_titles(above, header, known, table)):
        heading = combined
    elif below and (combined := _with_lower_names(header, below, known, table)):
        heading, below = combined, below[1:]
    return _with_units(heading, below, known, table) if below else heading


def _with_titles(above: Row, header: Row, known: Container[str], table: str) -> Heading | None:
    if any(cell.endswith(":") for cell in above.cells):
        return None
    first = next(place for place, cell in enumerate(header.cells) if cell)
    title = above.cells[first]
    if above.filled == 1 and title:
        # It is the title of the whole table, unless the first name needs it.
        name = header.cells[first]
        if _is_in(name, known) or not _is_in(_name_below(title, name, known), known):
            return None
    combined = _of_two_rows(above, header, known, table)
    return None if combined.names == header.cells else combined


def _with_lower_names(header: Row, below: Sequence[Row], known: Container[str], table: str) -> Heading | None:
    lower = below[0]
    if not has_only_words(lower) or all(is_unit(cell) for cell in lower.cells if cell):
        return None
    combined = _of_two_rows(header, lower, known, table)
    gain = count_known(combined.names, known) - header.known
    uses = Counter(header.cells)
    has_groups = any(name and (not title or uses[title] > 1) for title, name in _pairs(header, lower))
    if has_groups and not gain:
        # With no new name to show for it, the row must leave every known column to the upper one.
        is_header = all(is_unit(name) or not name for title, name in _pairs(header, lower) if _is_in(title, known))
        return combined if is_header and header.known else None
    return combined if gain > (0 if has_groups else 1) else None


def _pairs(upper: Row, lower: Row) -> list[tuple[str, str]]:
    return list(zip(upper.cells, lower.cells, strict=True))


def _is_in(name: str, known: Container[str]) -> bool:
    return plain_name(name) in known


def _of_two_rows(upper: Row, lower: Row, known: Container[str], table: str) -> Heading:
    titles = _spread_titles(upper, lower)
    names, units = [], []
    widths = Counter(titles)
    for title, (written, name) in zip(titles, _pairs(upper, lower), strict=True):
        has_unit = bool(title) and widths[title] == 1 and is_unit(name)
        names.append(_name_above_unit(title, name, known) if has_unit else _name_below(title, name, known))
        units.append(unit_in(name) if has_unit else "")
        if not written and not upper.merged and _is_in(name, known) and not _is_in(names[-1], known):
            raise InputError(
                f'In the header of {table}, the title "{title}" may or may not cover the column "{name}". Write the '
                "names in one row, each in full."
            )
    uses = Counter(map(plain_name, names))
    for place, (title, name) in enumerate(zip(titles, lower.cells, strict=True)):
        if title and name and uses[plain_name(names[place])] > 1:
            names[place] = f"{title} {name}"
    joined = [f'"{name}"' for name, parts in zip(names, _pairs(upper, lower), strict=True) if name not in parts]
    remark = f"Read rows {upper.line + 1} and {lower.line + 1} of {table} as one header"
    remark += f", which gives the names {listed(joined)}." if joined else "."
    return Heading(names, units, lower.last_line, (remark,))


def _spread_titles(upper: Row, lower: Row) -> list[str]:
    """A title covers the cells merged with it or, in a file that shows no merging, those up to the next title."""
    titles: list[str] = []
    for place, (title, name) in enumerate(_pairs(upper, lower)):
        is_covered = place in upper.merged if upper.merged else place > 0 and bool(lower.cells[place - 1])
        titles.append(titles[-1] if name and is_covered and not title else title)
    return titles


def _name_below(title: str, name: str, known: Container[str]) -> str:
    """The lower name, unless it needs its title: "Smoking" above "Status", "Family history" above "Lung cancer"."""
    if not title or not name or plain_name(title) == plain_name(name):
        return name or title
    if _YES_OR_NO.fullmatch(name):
        return title
    together = f"{title} {name}"
    if _RELATIVES.fullmatch(plain_name(title)):
        readings = [together, f"{title} of {name}", f"Family {name}"]
        needs_title = True
    elif _is_in(name, known):
        if plain_name(name) not in _CHANGED_BY_TITLE:
            return name
        readings = [together, f"{name} at {title}", f"{name} {title}"]
        if _PAST.search(plain_name(title)) and plain_name(name) == "lung_cancer":
            readings.append(f"Prior {name}")
        needs_title = plain_name(name) == "age" and bool(_EVENTS.fullmatch(plain_name(title)))
    else:
        subject = _FILLER.sub("", title)
        readings = [together, f"{subject} {name}", f"{name} of {subject}", f"{name} {subject}"]
        if plain_name(subject) == "smoking":
            readings.append(f"Cigarettes {name}")
        needs_title = _is_in(subject, known)
    return next((reading for reading in readings if _is_in(reading, known)), together if needs_title else name)


def _name_above_unit(name: str, unit: str, known: Container[str]) -> str:
    """The unit may be the name's last word, as in "Smoking" above "years"."""
    together = f"{name} {unit_in(unit)}".strip()
    is_completed = _is_in(together, VARIABLES) or (_is_in(together, known) and not _is_in(name, known))
    return together if is_completed else name


def _with_units(heading: Heading, below: Sequence[Row], known: Container[str], table: str) -> Heading:
    row, *following = below
    if is_row_of_units(row, following):
        kind = "units"
    elif is_row_of_descriptions(row, heading.names, following):
        kind = "descriptions"
    else:
        return heading
    names: list[str] = []
    for place, (name, cell) in enumerate(zip(heading.names, row.cells, strict=True)):
        # One name over two units, as a height in feet and inches: neither column is the whole.
        if place and cell and row.cells[place - 1] and heading.names[place - 1] and not name:
            names[-1] = f"{heading.names[place - 1]} {row.cells[place - 1]}"
            names.append(f"{heading.names[place - 1]} {cell}")
        else:
            names.append(name and _name_above_unit(name, cell, known))
    return replace(
        heading,
        names=names,
        units=[unit_in(cell) or earlier for cell, earlier in zip(row.cells, heading.units, strict=True)],
        last_line=row.last_line,
        remarks=(*heading.remarks, f"Read row {row.line + 1} of {table} as {kind}, not as a person."),
    )
