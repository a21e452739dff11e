"""Phrases that messages, screens and reports share."""

from collections.abc import Iterable
from difflib import get_close_matches


def listed(items: Iterable[str], conjunction: str = "and") -> str:
    """Join as "a, b and c"."""
    *first, last = [*items] or [""]
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters as they are."""
    return text[:1].upper() + text[1:]


def first_few(names: list[str], most: int) -> str:
    """As "a, b and 3 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(number: int, singular: str, plural: str | None = None) -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def people_count(number: int) -> str:
    return counted(number, "person", "people")


def years(number: float) -> str:
    return f"{number:g} year{'' if number == 1 else 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, with a leading space; empty if none is near."""
    names = list(known)
    # A name cut short may start several versions, and the nearest spelling need not be the one meant.
    versions = [other for other in names if len(name) > 2 and other.startswith(name.lower())]
    nearest = versions if 1 < len(versions) <= 5 else get_close_matches(name.lower(), names, n=1, cutoff=0.6)
    return f" Did you mean {listed(nearest, 'or')}?" if nearest else ""


class SentenceWithCounts(str):
    """A sentence that counts people, with what `--min-cell` may say in its place. That may be nothing."""

    without_counts: str

    def __new__(cls, text: str, without_counts: str = "") -> "SentenceWithCounts":
        sentence = super().__new__(cls, text)
        sentence.without_counts = without_counts
        return sentence


def prefixed(opening: str, sentence: str) -> str:
    """Plain joining would forget that a sentence counts people."""
    if isinstance(sentence, SentenceWithCounts):
        return SentenceWithCounts(opening + sentence, opening + sentence.without_counts)
    return opening + sentence
