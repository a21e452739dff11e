"""What a column's header says: the variable that it names, in which unit, and the variables that it only resembles."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, lru_cache
from unicodedata import normalize

from lungrisk.people.units import IN_CELLS_ONLY
from lungrisk.people.variable import Variable, squashed
from lungrisk.people.vocabulary import ID_NAMES, VARIABLES

# What a header may add about how its cells are written, which changes nothing.
_FORMS = {
    "flag": ("yn", "yesno", "yesorno", "01", "10", "truefalse", "1yes", "1yes0no", "0no1yes"),
    "category": ("mf", "fm", "malefemale", "yn", "yesno"),
    "date": ("yyyymmdd", "yyyy"),
}
_DAY_FIRST = {"ddmmyyyy": True, "mmddyyyy": False}
_LEAST_LIKENESS = 0.88


@dataclass(frozen=True)
class Named:
    variable: str
    # As in the variable's `units`; empty if the header states none.
    unit: str = ""
    day_first: bool | None = None


def _spellings(variable: Variable) -> Iterator[tuple[str, Named]]:
    for name, unit in {variable.name: "", **variable.usual_names}.items():
        stem = squashed(name)
        if unit != "stated":
            for form in ("", *_FORMS.get(variable.kind, ())):
                yield stem + form, Named(variable.name, unit)
        if variable.kind == "date":
            for form, day_first in _DAY_FIRST.items():
                yield stem + form, Named(variable.name, day_first=day_first)
        for stated in (word for word in variable.units if word not in IN_CELLS_ONLY):
            # "Packs per day (packs)" says one thing twice, and "Packs per day (cigarettes)" two things.
            if unit in ("", "stated") or variable.units[stated] == variable.units[unit]:
                yield from ((stem + joint + stated, Named(variable.name, stated)) for joint in ("", "in"))


@cache
def _usual_headers() -> dict[str, Named]:
    headers = {spelling: meaning for variable in VARIABLES.values() for spelling, meaning in _spellings(variable)}
    return headers | dict.fromkeys(map(squashed, ID_NAMES), Named("id"))


def named_by(header: str) -> Named | None:
    """The variable of which this is a usual name, whatever its case and punctuation. "id" stands for the id."""
    # A sign is part of the meaning: "Age > 50" and "BMI %" are not an age and a BMI.
    return None if re.search(r"[<>≤≥%+]", header) else _usual_headers().get(squashed(header))


def resembles(header: str, variable: Variable) -> bool:
    """Whether it could well hold that variable: by its words, or as a misspelling of one of its names."""
    words, letters = _words_of(header)
    pattern, names = _likenesses(variable)
    alike = [name for name in names.get(letters[:1], ()) if abs(len(name) - len(letters)) <= 2]
    return bool(pattern.search(words) or (alike and get_close_matches(letters, alike, 1, _LEAST_LIKENESS)))


# A file may have tens of thousands of columns, each of which is held against each variable.
@lru_cache(maxsize=2**16)
def _words_of(header: str) -> tuple[str, str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Za-z])(?=\d)", " ", normalize("NFKC", header))
    return " ".join(re.findall(r"[^\W_]+", spaced.lower())), squashed(header)


@lru_cache(maxsize=2**10)
def _likenesses(variable: Variable) -> tuple[re.Pattern[str], dict[str, list[str]]]:
    """Its pattern, and its names by their first letter, which is seldom mistyped."""
    names: dict[str, list[str]] = {}
    for name in map(squashed, (variable.name, *variable.usual_names)):
        names.setdefault(name[:1], []).append(name)
    return re.compile(variable.resembles or rf"\b{re.escape(variable.name.replace('_', ' '))}\b"), names
