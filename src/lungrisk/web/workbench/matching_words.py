"""Variables, units and values as the step that matches columns names them."""

import math
from collections.abc import Mapping
from datetime import date

from lungrisk.checking.cell_readings import CellReading
from lungrisk.models.catalogue import known_variables
from lungrisk.people import units
from lungrisk.people.dates import spell_date
from lungrisk.people.range_cells import Range
from lungrisk.people.variable import Variable

# Where a variable's description is too long for a list, or needs its name beside it.
_LABELS = {
    "not used": "Not used",
    "id": "Id of the person",
    "birth_date": "Date of birth",
    "baseline_date": "Date of the record",
    "ever_smoked": "Has ever smoked",
    "cigarettes_per_day": "Amount smoked",
    "smoking_years": "Time smoked",
    "quit_years": "Time since quitting",
    "quit_date": "Date or year of quitting",
    "quit_age": "Age at quitting",
    "pack_years": "Pack-years",
    "race": "Race (US groups)",
    "hispanic": "Hispanic or Latino",
    "ethnicity": "Ethnic group (UK groups)",
    "education": "Education",
    "personal_cancer": "Any earlier cancer",
    "prior_lung_cancer": "Earlier lung cancer",
    "family_lung_cancer_early": "Lung cancer in a relative before 60",
    "imd_decile": "Deprivation decile (1 is most deprived)",
    "townsend": "Townsend score",
    "alcohol": "Alcohol",
    "deceased": "Whether they have died",
    "lung_cancer_date": "Date of lung cancer",
    "death_date": "Date of death",
    "exclusion": "A reason not to invite",
    "review_on": "Date on which an exclusion ends",
    "chest_ct_date": "Date of a chest CT",
    "not_recorded": "What the record does not say",
    "records_note": "Note on the record",
}
_KEEP_THEIR_CAPITAL = ("copd", "hispanic", "townsend")
_ALCOHOL = ("none", "under 1 unit a day", "1 to 2 a day", "3 to 6 a day", "7 to 9 a day", "over 9 a day")
# By a variable's own unit: the others that a column may be in, each with its worth in that one.
_OTHER_UNITS = {
    "cigarettes a day": {"packs a day": units.CIGARETTES["packs"], "cigarettes a week": units.CIGARETTES["week"]},
    "years": {unit: units.YEARS[unit] for unit in ("months", "weeks", "days")},
    "cm": {unit: units.HEIGHT[unit] for unit in ("metres", "inches")},
    "kg": {unit: units.WEIGHT[unit] for unit in ("lb", "stone")},
    "kg/m²": {"kg/m² × 100": 0.01},
    "mg/dL": {"mmol/L (glucose)": 18.016},
}
_MOST_CLASSES = 21


def label_of(name: str) -> str:
    variable = known_variables().get(name)
    return _LABELS.get(name) or (variable.description if variable else name)


def name_in_a_sentence(name: str) -> str:
    label = label_of(name)
    return label if name in _KEEP_THEIR_CAPITAL else label[:1].lower() + label[1:]


def units_of(variable: Variable) -> Mapping[str, float]:
    """Its own comes first. Empty for what is no measurement."""
    if variable.kind != "number" or variable.whole:
        return {}
    if variable.high == 1:
        return {"a fraction of 1": 1, "per cent": 0.01}
    return {variable.unit or "as written": 1, **_OTHER_UNITS.get(variable.unit, {})}


def classes_of(variable: Variable) -> dict[str, str]:
    """The words for each value, by a layout's spelling of it. Empty for a measurement or a date."""
    if variable.kind == "flag":
        return {"yes": "yes", "no": "no"}
    if variable.kind == "category":
        return {level: level.replace("_", " ") for level in variable.levels}
    if variable.whole and variable.high - variable.low < _MOST_CLASSES:
        values = range(int(variable.low), int(variable.high) + 1)
        return {str(value): value_in_words(variable, value) for value in values}
    return {}


def vague_classes_of(variable: Variable) -> dict[Range, str]:
    """One spelling for each run of levels that a word can leave open."""
    runs = reversed([*variable.vague_words.items()])
    return {Range(*map(variable.levels.index, levels)): word for word, levels in runs}


def value_in_words(variable: Variable, value: float) -> str:
    if variable.kind == "date":
        return _date_in_words(value)
    if variable.kind == "flag":
        return "yes" if value else "no"
    if variable.name == "alcohol":
        return _ALCOHOL[int(value)]
    if word := variable.word_for(value):
        return word.replace("_", " ")
    return f"{_rounded(value)} {variable.unit}".strip()


def band_in_words(variable: Variable, band: Range) -> str:
    low, high = band
    if variable.kind != "number":
        conjunction = "to" if variable.kind == "date" else "or"
        return f"{value_in_words(variable, low)} {conjunction} {value_in_words(variable, high)}"
    if not math.isfinite(high):
        return f"{_rounded(low)} or more {variable.unit}".strip()
    start = f"{_rounded(low)} to" if math.isfinite(low) else "up to"
    return f"{start} {_rounded(high)} {variable.unit}".strip()


def gap_in_words(variable: Variable) -> str:
    return "did not happen" if variable.is_event else "unknown"


def reading_in_words(variable: Variable, reading: CellReading) -> str:
    if reading.is_unreadable:
        return "cannot be read" if math.isinf(reading.value) or variable.kind != "number" else "impossible"
    if reading.band is not None:
        return band_in_words(variable, reading.band)
    return gap_in_words(variable) if math.isnan(reading.value) else value_in_words(variable, reading.value)


def _date_in_words(day: float) -> str:
    """With the month's name, so that a wrong order of day and month shows."""
    when = date.fromisoformat(spell_date(day))
    return f"{when.day} {when:%b} {when.year}"


def _rounded(number: float) -> str:
    return f"{round(number, 1 if abs(number) >= 10 else 2):g}"
