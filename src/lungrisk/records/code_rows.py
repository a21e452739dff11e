"""One row of a code list, and the variables and values that it may give."""

from dataclasses import dataclass

from lungrisk.people.vocabulary import CANCER_SITES, VARIABLES
from lungrisk.records.facts import SMOKING_CLASSES

# The event's value is the measurement, or the answer.
QUESTION = "question"
EXCLUDE = "exclude"

DISEASES = (
    *("copd", "emphysema", "chronic_bronchitis", "asthma", "pneumonia", "tuberculosis", "asbestos", "diabetes"),
    *("personal_cancer", "prior_lung_cancer", *CANCER_SITES, "family_lung_cancer", "family_lung_cancer_early"),
)
DATE_QUESTIONS = ("start_date", "quit_date")
MEASUREMENTS = (
    *("cigarettes_per_day", "packs_per_day", "smoking_years", "pack_years", "quit_years", "smoking_start_age"),
    *("bmi", "height", "weight", *DATE_QUESTIONS),
)
# These explain other columns of a source, and are no events.
LOOKUPS = ("sex", "race", "unit")

# Any variable may also take `exclude`. A unit takes any text.
VALUES: dict[str, tuple[str, ...]] = {
    "smoking_status": (*SMOKING_CLASSES, QUESTION),
    **dict.fromkeys(MEASUREMENTS, (QUESTION,)),
    **dict.fromkeys(DISEASES, ("1", "history")),
    "palliative": ("1", "0"),
    "chest_ct": ("1",),
    "ethnicity": (*VARIABLES["ethnicity"].levels, QUESTION),
    "context": ("history", "family"),
    "sex": VARIABLES["sex"].levels,
    "race": VARIABLES["race"].levels,
    "unit": (),
}


@dataclass(frozen=True, kw_only=True)
class CodeRow:
    # Both are normalised. A prefix ends in *.
    system: str
    code: str
    variable: str
    value: str
    # Cigarettes a day, on a smoking status.
    low: float | None = None
    high: float | None = None
    # The code's own words.
    meaning: str = ""
    source: str = ""

    @property
    def has_band(self) -> bool:
        return self.low is not None or self.high is not None

    @property
    def in_words(self) -> str:
        """What it gives, such as "smoking_status current, 20 to 39 a day"."""
        if self.value == EXCLUDE:
            return f"not {self.variable}"
        words = self.variable if self.value in ("1", QUESTION) else f"{self.variable} {self.value}"
        if not self.has_band:
            return words
        top = "or more" if self.high is None else f"to {self.high:g}"
        return f"{words}, {self.low or 0:g} {top} a day"
