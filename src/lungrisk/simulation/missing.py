"""Take away what the real cohort did not record."""

from typing import Literal

import numpy as np

from lungrisk.people.batch import People
from lungrisk.people.vocabulary import FORMER
from lungrisk.simulation.population import Sampler

Missing = Literal["none", "mcar", "mar"]

_SMOKING = ("smoking_status", "cigarettes_per_day", "smoking_years", "quit_years", "smoking_start_age", "pack_years")
# For a blanked variable, those that would give its value away.
_GIVEN_AWAY_BY = {
    "smoking_status": _SMOKING,
    "cigarettes_per_day": ("pack_years",),
    "smoking_years": ("pack_years", "smoking_start_age"),
    "quit_years": ("smoking_start_age",),
    "bmi": ("weight",),
    "family_lung_cancer": ("family_lung_cancer_count", "family_lung_cancer_early"),
}
# Under `mar`, older people and men have more missing values, at the same overall rate.
_LOADINGS = {"mcar": [0.0, 0, 0, 0], "mar": [-0.3, -0.3, 0, 0]}


def blank_values(people: People, sampler: Sampler, missing: Missing) -> None:
    if missing == "none":
        return
    preset, former = sampler.preset, people["smoking_status"] == FORMER
    blanks = [(name, former) for name in preset["absent_for_former"]]
    # One draw serves all the smoking variables, so that they go missing together.
    smoking_draw = sampler.uniform(_LOADINGS[missing])
    for name, rate in preset["missing"].items():
        rows = (smoking_draw if name in _SMOKING else sampler.uniform(_LOADINGS[missing])) < rate
        blanks.append((name, rows & former if name == "quit_years" else rows))
    for name, rows in blanks:
        for blanked in (name, *_GIVEN_AWAY_BY.get(name, ())):
            people.fill(blanked, np.nan, rows)
    for name in preset["absent"]:
        del people.values[name]
