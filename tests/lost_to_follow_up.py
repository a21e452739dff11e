"""A made-up cohort in which current smokers, whose risk is higher, are lost sooner than former smokers."""

import numpy as np
import polars as pl


def cohort(people, current_lost=4, former_lost=40):
    """Those are mean years to loss. `risk` is the true six-year risk, with other deaths at 1% a year."""
    # The legacy generator never changes, so the numbers from R stay valid.
    random = np.random.RandomState(1)
    is_current, is_male = random.rand(2, people) < 0.5
    hazard = np.where(is_current, 0.03, 0.006) * random.uniform(0.5, 1.5, people)
    cancer, death = random.exponential(1 / hazard), random.exponential(100, people)
    lost = np.minimum(random.exponential(np.where(is_current, current_lost, former_lost)), 8)
    time = np.min([cancer, death, lost], axis=0)
    return pl.DataFrame(
        {
            "smoking_status": np.where(is_current, "current", "former"),
            "sex": np.where(is_male, "male", "female"),
            "risk": hazard / (hazard + 0.01) * -np.expm1(-6 * (hazard + 0.01)),
            "lung_cancer": (time == cancer).astype(int),
            "death": (time == death).astype(int),
            # Hundredths of a year make ties.
            "followup_years": np.ceil(time * 100) / 100,
        }
    )
