"""The columns that `extract` writes beside the variables: who is excluded and until when, and which zeros are gaps.

They are no variables: a rule or `--where` sees their text, and a model or a layout may take a name for its own use.
"""

from collections.abc import Callable, Collection
from typing import Protocol

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.people.batch import People
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.people.variable import Variable, plain_name

EXCLUSION = "exclusion"
REVIEW_ON = Variable("review_on", "date", "The day on which an exclusion lapses")
NOT_RECORDED = "not_recorded"
RECORDS_NOTE = "records_note"
ANNOTATIONS = (EXCLUSION, REVIEW_ON.name, "chest_ct_date", NOT_RECORDED, RECORDS_NOTE)

# Where `People.values` holds what they say. No variable's name has a space.
STATED_EXCLUSION, LAPSES_ON, IS_EXTRACTED = "stated exclusion", "lapses on", "is extracted"
SAYS_NOT_EXCLUDED = "says not excluded"
# The record's own baseline_date, which gives way to the day of assessment.
RECORDED_ON = "recorded on"

# What a cell of `exclusion` can come to. Each is held as its place here.
STATED_KINDS = (
    ReasonKind.DIED,
    ReasonKind.HAD_LUNG_CANCER,
    ReasonKind.LEFT,
    ReasonKind.PALLIATIVE,
    ReasonKind.RECENT_CT,
    ReasonKind.OTHER_EXCLUSION,
    ReasonKind.UNREADABLE_EXCLUSION,
)
# Stands for a value that a layout's codes do not list.
UNEXPLAINED = "unexplained_code"
_KIND_OF_WORD = {
    UNEXPLAINED: ReasonKind.UNREADABLE_EXCLUSION,
    # In any other column, these would be gaps.
    "declined": ReasonKind.OTHER_EXCLUSION,
    "refused": ReasonKind.OTHER_EXCLUSION,
    "deceased": ReasonKind.DIED,
    "lung_cancer": ReasonKind.HAD_LUNG_CANCER,
    "left": ReasonKind.LEFT,
    "palliative": ReasonKind.PALLIATIVE,
    "recent_ct": ReasonKind.RECENT_CT,
}
_NOT_EXCLUDED = {
    *("none", "nil", "nothing", "no_exclusion", "no_exclusions", "not_excluded", "none_recorded", "none_known"),
    *("eligible", "include", "included", "ok"),
}
_AS_A_FLAG = Variable(EXCLUSION, "flag", "Is excluded")


class ReadEach(Protocol):
    def __call__(self, name: str, read: Callable[[str], float]) -> Floats:
        """Apply `read` to each cell of an annotation. NaN for an empty cell."""


def read_annotations(people: People, given: Collection[str], read_each: ReadEach) -> None:
    """Once the variables have been read. `review_on` is left to the caller, who knows how dates are written."""
    if EXCLUSION in given:
        people.values[STATED_EXCLUSION] = read_each(EXCLUSION, _read_exclusion)
    if EXCLUSION in given and RECORDS_NOTE in given:
        people.values[IS_EXTRACTED] = np.ones(people.size)
    if NOT_RECORDED in given:
        _mark_unrecorded(people, read_each)


def _read_exclusion(text: str) -> float:
    kind = stated_kind(text)
    return np.nan if kind is None else STATED_KINDS.index(kind)


def stated_kind(text: str) -> ReasonKind | None:
    """Of a cell of `exclusion`. Another file's column of this name may be a flag, or say that there is none."""
    word = plain_name(text)
    if word in _KIND_OF_WORD:
        return _KIND_OF_WORD[word]
    number = _AS_A_FLAG.read(text)
    if number == 0 or word in _NOT_EXCLUDED or np.isnan(number):
        return None
    is_unexplained_code = np.isfinite(number) and number != 1
    return ReasonKind.UNREADABLE_EXCLUSION if is_unexplained_code else ReasonKind.OTHER_EXCLUSION


def is_bare_yes(text: str) -> bool:
    """Whether it excludes, and gives no reason."""
    return _AS_A_FLAG.read(text) == 1


def _mark_unrecorded(people: People, read_each: ReadEach) -> None:
    """Only a 0, since the user may have put an answer in its place."""
    # The first is for an empty cell.
    lists: list[list[str]] = [[]]

    def place_of(text: str) -> float:
        lists.append(text.split())
        return len(lists) - 1

    places = np.nan_to_num(read_each(NOT_RECORDED, place_of)).astype(np.intp)
    for name in sorted(people.values.keys() & set().union(*lists)):
        is_listed = np.array([name in names for names in lists])[places]
        people.remark(name, "unrecorded", Reason(ReasonKind.NOT_RECORDED, name), is_listed & (people[name] == 0))
