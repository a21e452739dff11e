"""Made-up samples of one cohort, which R read as CSV files for the reference values."""

import numpy as np
import polars as pl

COHORT_SIZE = 4000
MODELS = "column:good,column:poor"


def cohort() -> pl.DataFrame:
    """Followed for 8 years, so some cases come after the horizon of 6. Half of the cases die of it."""
    random = np.random.RandomState(5)
    score = random.normal(size=COHORT_SIZE)
    onset = random.exponential(250 / 2**score)
    time = np.minimum(onset, 8).round(5)
    return pl.DataFrame(
        {
            "id": np.arange(COHORT_SIZE),
            "age": 60,
            "sex": np.where(random.rand(COHORT_SIZE) < 0.5, "female", "male"),
            "smoking_status": "current",
            "good": (0.024 * 2**score).round(5),
            "poor": (0.024 * 1.5 ** (score + 2 * random.normal(size=COHORT_SIZE))).clip(0.001, 0.9).round(3),
            "lung_cancer": (onset < 8).astype(int),
            "lung_cancer_death": ((onset < 8) & (random.rand(COHORT_SIZE) < 0.5)).astype(int),
            "followup_years": time,
            "drawn": (random.permutation(COHORT_SIZE) < 400).astype(int),
        }
    ).with_columns(death_followup_years=pl.when(lung_cancer_death=1).then("followup_years").otherwise(8))


def case_cohort(outcome: str = "lung_cancer") -> pl.DataFrame:
    return cohort().filter((pl.col("drawn") == 1) | (pl.col(outcome) == 1))


def nested() -> pl.DataFrame:
    """One to three controls from those at risk. Each row keeps the outcome that its person had in the end."""
    people, random = cohort().sort("followup_years", "id"), np.random.RandomState(6)
    sets = []
    for case in range(int(people["lung_cancer"].sum())):
        controls = case + 1 + random.choice(COHORT_SIZE - case - 1, 1 + case % 3, replace=False)
        sets.append(people[[case, *controls.tolist()]].with_columns(pair=case, is_case=pl.int_range(pl.len()) == 0))
    return pl.concat(sets)
