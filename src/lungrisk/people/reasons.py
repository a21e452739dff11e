"""Why a value, a risk or a decision is as it is. A reason is data until it is shown, and is worded only here."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

from lungrisk.arrays import Bools
from lungrisk.wording import listed

# Starts the words for an assumption.
ASSUMED = "assumed "


class ReasonKind(Enum):
    # A value is unknown, or cannot be right.
    MISSING = auto()
    ONLY_A_RANGE = auto()
    NOT_ALLOWED = auto()
    CONTRADICTION = auto()
    IMPLIED_IMPOSSIBLE = auto()
    CONTRADICTS_RANGE = auto()
    DISAGREES_WITH_ENDS = auto()
    NO_DAY = auto()
    ENTERED_AFTER_CENSORING = auto()

    # A value is used, but was not simply read.
    ANSWERED = auto()
    ANSWER_MAY_BE_OLD = auto()
    ASSUMED = auto()
    NOT_RECORDED = auto()
    TAKEN_FROM = auto()
    TAKEN_FROM_DATE = auto()
    STAND_IN = auto()
    MIDDLE_OF_MONTH = auto()
    APPROXIMATE = auto()
    FROM_PARTIAL_DATE = auto()
    FROM_QUIT_AGE = auto()
    AGE_MOVED_ON = auto()
    SMOKING_MOVED_ON = auto()
    ZERO_MAY_BE_MISSING = auto()
    PACK_YEARS_MAY_BE_OLD = auto()
    BELOW_ITS_RANGE = auto()
    TOP_CODE = auto()

    # What a model says of a person.
    NOT_DEFINED = auto()
    NO_RESULT = auto()
    CAUTION = auto()
    UNVERIFIED = auto()
    SCORED_AS_UNKNOWN = auto()
    SCORED_AFTER_LUNG_CANCER = auto()

    # A person is not, or may not be, for screening.
    DIED = auto()
    HAD_LUNG_CANCER = auto()
    NOT_FOR_SCREENING = auto()
    LEFT = auto()
    PALLIATIVE = auto()
    RECENT_CT = auto()
    OTHER_EXCLUSION = auto()
    NAMED_EXCLUSION = auto()
    OPEN_EXCLUSION = auto()
    OLD_LUNG_CANCER = auto()
    UNREADABLE_EXCLUSION = auto()
    UNDATED_OUTCOME = auto()

    # What a rule says of a person.
    MEETS = auto()
    MEETS_WHATEVER_IS_UNKNOWN = auto()
    MEETS_BUT_WAITS = auto()
    MEETS_AND_MAY_GET_A_PLACE = auto()
    FAILS_CONDITION = auto()
    CONDITION_NOT_DEFINED = auto()
    FAILS_WHATEVER_IS_UNKNOWN = auto()
    RESTS_ON_ASSUMED = auto()
    RESTS_ON_NO_RECORD = auto()
    NOT_ASKED = auto()


# Where the whole sentence is the value, those are the words that a model, a rule or a contradiction declares.
_SENTENCES = {
    ReasonKind.MISSING: "{variable} missing",
    ReasonKind.ONLY_A_RANGE: "{variable} is known only as a range",
    ReasonKind.NOT_ALLOWED: "{variable} is not {value}",
    ReasonKind.CONTRADICTION: "{value}",
    ReasonKind.IMPLIED_IMPOSSIBLE: "{value} imply an impossible {variable}",
    ReasonKind.CONTRADICTS_RANGE: "{value} contradict the range of {variable}",
    ReasonKind.DISAGREES_WITH_ENDS: "{variable} does not agree with {variable}_low and {variable}_high",
    ReasonKind.NO_DAY: "{variable} has no day",
    ReasonKind.ENTERED_AFTER_CENSORING: "baseline_date is after the date of censoring",
    ReasonKind.ANSWERED: "{variable} is from {value}",
    ReasonKind.ANSWER_MAY_BE_OLD: "{variable} is from the record, which is newer than the answer",
    ReasonKind.ASSUMED: ASSUMED + "{variable}={value}",
    ReasonKind.NOT_RECORDED: "{variable} is 0 only because no code was recorded",
    ReasonKind.TAKEN_FROM: "{variable} taken from {value}",
    ReasonKind.TAKEN_FROM_DATE: "{variable} taken from {value}, since the two differ",
    ReasonKind.STAND_IN: "{value} used for {variable}",
    ReasonKind.MIDDLE_OF_MONTH: "{variable} has no day, so the middle of its month is used",
    ReasonKind.APPROXIMATE: "{variable} is approximate",
    ReasonKind.FROM_PARTIAL_DATE: "{variable} is from a {value} with no day",
    ReasonKind.FROM_QUIT_AGE: "quit_years is from quit_age, so within a year",
    ReasonKind.AGE_MOVED_ON: "age moved on from baseline_date",
    ReasonKind.SMOKING_MOVED_ON: "smoking taken to have stayed as it was on baseline_date",
    ReasonKind.ZERO_MAY_BE_MISSING: "{variable} is 0, which may stand for a gap",
    ReasonKind.PACK_YEARS_MAY_BE_OLD: (
        "pack_years is less than the amount and the start age imply, and may be out of date"
    ),
    ReasonKind.BELOW_ITS_RANGE: "{variable} is below {variable}_low, so it is out of date",
    ReasonKind.TOP_CODE: "{variable} is a top code, and may be higher",
    ReasonKind.NOT_DEFINED: "{value}",
    ReasonKind.NO_RESULT: "the model gives no result for these values",
    ReasonKind.CAUTION: "{value}",
    ReasonKind.UNVERIFIED: "{value}",
    ReasonKind.SCORED_AS_UNKNOWN: "{variable} unknown, so scored by the model's own branch for gaps",
    ReasonKind.SCORED_AFTER_LUNG_CANCER: "has had lung cancer, and the model is for people who have not",
    ReasonKind.DIED: "has died",
    ReasonKind.HAD_LUNG_CANCER: "has had lung cancer",
    ReasonKind.NOT_FOR_SCREENING: "has had lung cancer, so not for screening",
    ReasonKind.LEFT: "has left the practice",
    ReasonKind.PALLIATIVE: "is having palliative care",
    ReasonKind.RECENT_CT: "has had a recent chest CT",
    ReasonKind.OTHER_EXCLUSION: "has an exclusion on record",
    ReasonKind.NAMED_EXCLUSION: "excluded: {value}",
    ReasonKind.OPEN_EXCLUSION: "may be excluded: {value}",
    ReasonKind.OLD_LUNG_CANCER: "has had lung cancer but is not excluded for it, so a clinician should decide",
    ReasonKind.UNREADABLE_EXCLUSION: "the record of {variable} cannot be read",
    ReasonKind.UNDATED_OUTCOME: "{variable} is recorded, and nothing says when",
    ReasonKind.MEETS: "meets {value}",
    ReasonKind.MEETS_WHATEVER_IS_UNKNOWN: "meets {value}, whatever the unknown values are",
    ReasonKind.MEETS_BUT_WAITS: "meets {value}, but others are at higher risk",
    ReasonKind.MEETS_AND_MAY_GET_A_PLACE: "meets {value}, and may be at high enough risk for a place",
    ReasonKind.FAILS_CONDITION: "{value}",
    ReasonKind.CONDITION_NOT_DEFINED: "{value} is not defined for this person",
    ReasonKind.FAILS_WHATEVER_IS_UNKNOWN: "does not meet the rule, whatever the unknown values are",
    ReasonKind.RESTS_ON_ASSUMED: "rests on " + ASSUMED + "{value}",
    ReasonKind.RESTS_ON_NO_RECORD: "rests on no record of {value}",
    ReasonKind.NOT_ASKED: "not asked: {value}",
}


@dataclass(frozen=True, slots=True)
class Reason:
    """It holds only what its sentence shows, so two reasons that read alike are equal, and are counted once."""

    kind: ReasonKind
    variable: str = ""
    # Never a person's own value. A tuple names several variables.
    value: str | tuple[str, ...] = ""

    def __str__(self) -> str:
        value = self.value if isinstance(self.value, str) else listed(self.value)
        return _SENTENCES[self.kind].format(variable=self.variable, value=value)


# A reason, and the rows of which it is true.
Note = tuple[Reason, Bools]


def merged(notes: Iterable[Note]) -> dict[Reason, Bools]:
    """The rows of each reason. One fault can empty several inputs, and so be listed more than once."""
    rows_by_reason: dict[Reason, Bools] = {}
    for reason, rows in notes:
        rows_by_reason[reason] = rows_by_reason[reason] | rows if reason in rows_by_reason else rows
    return rows_by_reason
