"""Made-up people with all that could make two doors disagree: gaps, ranges, dates, exclusions and contradictions."""

import random

import polars as pl

AS_OF = "2026-03-01"
# The cells that each column may hold. None is an empty one.
_ALWAYS = {
    "age": [45, 55, 58, 62, 62, 67, 71, 74, 79, 86, "60-69", "80+", None],
    "sex": ["male", "F", "female", "M", None],
    "smoking_status": ["current", "current", "former", "ex-smoker", "never", "never", "non-smoker", None],
}
_OF_SMOKERS = {
    "cigarettes_per_day": [10, 15, 20, 20, 20, 30, 40, 12.5, "10-19", None],
    "smoking_years": [12, 20, 25, 30, 30, 35, 38, 40, 40, 70, None],
}
_SOMETIMES = {
    "bmi": [22, 27.5, 31, 24, 35, 29, 26, None],
    "race": ["white", "white", "black", "asian", None],
    "education": [2, 4, 6, "high school"],
    "copd": [0, 0, 0, 1, "yes", None],
    "emphysema": [0, 0, 0, 0, 1, None],
    "prior_breast_cancer": [0, 0, 1, None],
    "family_lung_cancer_count": [0, 0, 0, 1, 2, None],
    "prior_lung_cancer": [0, 0, 0, 0, 0, 1, None],
    "lung_cancer_date": [None, None, None, None, "2015-06-01", "2012", "2025-09-30", "2030-01-01"],
    "death_date": [None, None, None, None, None, "2025-12-24"],
    "baseline_date": ["2026-03-01", "2025-01-15", "2020-07-01", None],
}
_WITH_A_DAY = {"birth_date": [None, None, "1960-02-29", "1957", "1951-08"]}


def made_up_people(seed, size=12):
    """The records, all with the same names, and the options to score them with."""
    draw = random.Random(seed)
    options = {"assume": ["reference", "reference", None, "asbestos=1,bmi=27"][seed % 4]}
    options["as_of"] = AS_OF if seed % 3 == 0 else None
    columns = _ALWAYS | {name: cells for name, cells in _SOMETIMES.items() if draw.random() < 0.6}
    if options["as_of"]:
        columns |= _WITH_A_DAY
    records = []
    for number in range(size):
        record = {"id": f"p{number}"} | {name: draw.choice(cells) for name, cells in columns.items()}
        status = record["smoking_status"]
        record |= {name: None if status == "never" else draw.choice(cells) for name, cells in _OF_SMOKERS.items()}
        record["quit_years"] = draw.choice([1, 5, 14, 16, None]) if status in ("former", "ex-smoker") else None
        records.append(record)
    return records, options


def as_frame(records):
    """A column is text where its cells are of several kinds, or all empty."""
    frame = pl.DataFrame(records, infer_schema_length=None, strict=False)
    return frame.with_columns(pl.col(pl.Null).cast(pl.String))
