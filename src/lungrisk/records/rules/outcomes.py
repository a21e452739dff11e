"""What happens after the index date. No other rule reads a later fact."""

import numpy as np

from lungrisk.arrays import Floats
from lungrisk.records.rules.charts import Charts, Role, only
from lungrisk.records.rules.notes import RuleNote


def write_outcomes(charts: Charts, censor_date: float) -> None:
    lives = charts.lives
    end = np.fmin(np.fmin(lives.left, lives.recorded_until), censor_date)
    # With no date of death, no later day is known to have been lived.
    end = np.where(np.isinf(lives.died), np.fmin(end, lives.baseline), end)
    death_date = only(np.isfinite(lives.died) & (lives.died <= end), lives.died)
    causes = charts.causes_of_death["prior_lung_cancer"].of(~np.isnan(death_date))

    charts.values["censor_date"] = end
    charts.values["death_date"] = death_date
    charts.values["lung_cancer_death"] = only(~np.isnan(lives.index_day), causes.exists.astype(float))
    charts.values["lung_cancer_date"] = _first_diagnosis(charts, end, only(causes.exists, death_date))
    charts.cite("lung_cancer_death", Role.DECIDES, causes)


def _first_diagnosis(charts: Charts, end: Floats, lung_cancer_death: Floats) -> Floats:
    """In someone with none before. As in a registry, a cancer known only from the cause of death is dated then."""
    name = "lung_cancer_date"
    is_at_risk = ~charts.given_flag_or("prior_lung_cancer", charts.past["prior_lung_cancer"].exists)
    codes = charts.later["prior_lung_cancer"].of(is_at_risk)
    codes = codes.where(codes.day <= end[codes.person])
    diagnoses = codes.where(~codes.means("history"))
    histories = codes.where(codes.means("history") & ~(codes.day >= diagnoses.first_day[codes.person]))
    is_known_at_death = is_at_risk & ~diagnoses.exists & (lung_cancer_death > charts.lives.index_day)

    charts.note(RuleNote.LATER_HISTORY, histories.exists)
    charts.note(RuleNote.DIAGNOSED_AT_DEATH, is_known_at_death)
    charts.cite(name, Role.DECIDES, diagnoses, on=diagnoses.first_day)
    charts.cite(name, Role.DECIDES, charts.causes_of_death["prior_lung_cancer"].of(is_known_at_death))
    charts.cite(name, Role.CONFLICTS, histories)
    return np.where(is_known_at_death, lung_cancer_death, diagnoses.first_day)
