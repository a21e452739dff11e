"""The declaration of a variable, and how one typed value of it is read.

Every value is held as a float: a category as the position of its level, a date as days since 1970,
an empty cell as NaN and a cell that cannot be read as UNREADABLE.
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import Literal
from unicodedata import normalize

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.people.dates import DAYS_A_YEAR, read_date
from lungrisk.wording import listed

Kind = Literal["number", "flag", "category", "date"]

UNREADABLE = math.inf
_LARGEST = np.finfo(float).max
# Nothing is there: an empty cell, or how a program writes one. SAS and Stata also write .A to .Z.
_EMPTY_WORDS = frozenset({"", "-", ".", "na", "n/a", "<na>", "nan", "nat", "null", "not applicable"})
BLANK_WORDS = _EMPTY_WORDS.union(["#n/a"], (f".{letter}" for letter in ("_", *ascii_lowercase)))
# An empty date of an event means that there was none. A failed look-up, or a special kind of gap, does not.
_NO_EVENT_WORDS = _EMPTY_WORDS.union(("none", "no", "never", "alive"))
MISSING_WORDS = BLANK_WORDS.union(
    ("?", "missing", "unknown", "not known", "don't know", "don’t know", "dont know", "do not know", "refused"),
    ("not answered", "not ascertained", "not recorded", "prefer not to answer", "prefer not to say"),
    ("n/k", "nk", "unk", "unsure", "not sure", "not stated", "not asked", "declined"),
)

_FLAG_WORDS = dict.fromkeys(("yes", "y", "true", "t", "present"), 1.0) | dict.fromkeys(
    ("no", "n", "false", "f", "absent"), 0.0
)
# A span of time that says its unit, as R and pandas store one.
_DAYS_IN = {"days": 1, "years": DAYS_A_YEAR}
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def plain_name(name: str) -> str:
    """The spelling under which names and words match: case, spaces and hyphens do not count.

    Nor do dots, which R puts for a space, unless they are decimal points; nor a mark at the end.
    """
    words = normalize("NFKC", name).strip().lower().rstrip(".?: ")
    return re.sub(r"([\s_-]|(?<!\d)\.|\.(?!\d))+", "_", words)


def plain_cell(text: str) -> str:
    # NFKC turns the full-width digits and letters of East Asian keyboards into plain ones.
    return normalize("NFKC", text).strip().lower().replace("−", "-")


def squashed(text: str) -> str:
    """Only the letters and digits, under which usual names and units match: "Cigs/day" is "cigsday"."""
    return re.sub(r"[\W_]+", "", plain_cell(text))


def read_number(text: str, *, decimal_comma: bool = False) -> float:
    """Read a decimal number. "1,234" could be either of two, so it needs `decimal_comma`."""
    if not _NUMBER.fullmatch(text) or (not decimal_comma and _COULD_BE_THOUSANDS.fullmatch(text)):
        return UNREADABLE
    return float(text.replace(",", "."))


@dataclass(frozen=True)
class Variable:
    name: str
    kind: Kind
    description: str
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    whole: bool = False
    levels: tuple[str, ...] = ()
    # Other words for a value, by their plain name.
    spellings: Mapping[str, str] = field(default_factory=dict, compare=False)
    # What `--assume reference` fills in; None where no value is safe to assume.
    reference: str | None = None
    # For a category: words that leave several neighbouring levels possible, with the first and the last of them.
    vague_words: Mapping[str, tuple[str, str]] = field(default_factory=dict, compare=False)
    # For a date: whether an empty one means that the event has not happened.
    is_event: bool = False

    # Other names of its column, each with the unit that the name implies, if any.
    usual_names: Mapping[str, str] = field(default_factory=dict, compare=False)
    # The units that a header or a cell may state, each with its worth in `unit`.
    units: Mapping[str, float] = field(default_factory=dict, compare=False)
    # A pattern for the words of a header that is none of its names, but may well mean it.
    resembles: str = field(default="", compare=False)

    @property
    def is_measurement(self) -> bool:
        """Otherwise its cells may well be codes."""
        return self.kind == "date" or (self.kind == "number" and not self.whole)

    @property
    def allowed(self) -> str:
        """The allowed values in words, to follow "is" or "is not"."""
        if self.kind == "category":
            return listed(self.levels, "or")
        if self.kind == "flag":
            return "0 or 1"
        if self.kind == "date":
            return "a date such as 1976-03-01"
        noun = "a whole number" if self.whole else "a number"
        return noun if math.isinf(self.high) else f"{noun} from {self.low:g} to {self.high:g}"

    def read(self, text: str, *, decimal_comma: bool = False) -> float:
        word = plain_cell(text).strip('"')
        if self.kind == "date":
            return math.nan if word in (_NO_EVENT_WORDS if self.is_event else BLANK_WORDS) else read_date(word)
        if word in MISSING_WORDS:
            return math.nan
        word = self.spellings.get(plain_name(word), word)
        if self.kind == "category":
            level = plain_name(word)
            return float(self.levels.index(level)) if level in self.levels else UNREADABLE
        if self.kind == "flag" and word in _FLAG_WORDS:
            return _FLAG_WORDS[word]
        if word.endswith(" days") and self.unit in _DAYS_IN:
            return read_number(word.removesuffix(" days"), decimal_comma=decimal_comma) / _DAYS_IN[self.unit]
        return read_number(word, decimal_comma=decimal_comma)

    def value_of(self, text: str) -> float | None:
        """The value that a user's word stands for, or None if it is not an allowed one."""
        value = self.read(text)
        return None if math.isnan(value) or self.disallows(np.array([value]))[0] else value

    def disallows(self, values: Floats) -> Bools:
        """Which values are outside the declaration. An unknown value is not."""
        if self.kind == "flag":
            return np.asarray((values != 0) & (values != 1) & ~np.isnan(values))
        outside = (values < max(self.low, -_LARGEST)) | (values > min(self.high, _LARGEST))
        if self.whole:
            outside |= values > np.floor(values)
        return outside

    def spell(self, value: float) -> str:
        return self.levels[int(value)] if self.kind == "category" else f"{value:g}"

    def word_for(self, value: float) -> str | None:
        """The name of a level, or of a numbered class such as education's."""
        if self.levels:
            return self.levels[int(value)]
        return next((word for word, number in self.spellings.items() if number == f"{value:g}"), None)


def flag(name: str, description: str, names: str = "", resembles: str = "") -> Variable:
    """A predictor that is 0 or 1, and 0 for the reference person."""
    return Variable(name, "flag", description, reference="0", usual_names=named(names), resembles=resembles)


def named(names: str, **in_unit: str) -> dict[str, str]:
    """Usual names from lists with commas: those that imply no unit, then those that imply each unit.

    The names under `stated` mean too many things alone, and count only with a unit after them.
    """
    lists = {"": names, **in_unit}
    return {name.strip(): unit for unit, text in lists.items() for name in text.split(",") if name.strip()}
