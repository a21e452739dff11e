"""Why someone is not to be invited on the index date. Nobody is dropped: `select` applies these."""

import math

import numpy as np

from lungrisk.people.dates import DAYS_A_YEAR
from lungrisk.records.rules.charts import Charts, Role, only
from lungrisk.records.rules.history import History
from lungrisk.records.rules.notes import RuleNote
from lungrisk.records.settings import ExtractionSettings

# The first that holds is given.
EXCLUSIONS_IN_ORDER = ("deceased", "lung_cancer", "left", "palliative", "recent_ct")


def write_exclusions(charts: Charts, settings: ExtractionSettings) -> None:
    lives = charts.lives
    has_died = lives.died <= lives.index_day
    charts.values["deceased"] = only(~np.isnan(lives.index_day), has_died.astype(float))
    charts.note(RuleNote.UNDATED_DEATH, has_died & np.isinf(lives.died))
    lung_cancer = _excluding_lung_cancer(charts, settings.lung_cancer_years)
    is_old_cancer = charts.past["prior_lung_cancer"].exists & ~lung_cancer.exists
    charts.note(RuleNote.OLD_LUNG_CANCER, is_old_cancer)
    palliative_care = _recent_palliative_care(charts, settings.palliative_years)
    scans = _dated_events(charts, "chest_ct")
    last_scan = np.fmax(scans.last_day, only(lives.scanned <= lives.index_day, lives.scanned))
    holds = {
        "deceased": charts.given_flag_or("deceased", has_died),
        # A given flag has no date, so it excludes unless the codes show that the cancer is old.
        "lung_cancer": charts.given_flag_or("prior_lung_cancer", lung_cancer.exists) & ~is_old_cancer,
        "left": lives.left <= lives.index_day,
        "palliative": palliative_care.exists,
        "recent_ct": lives.index_day - last_scan < settings.ct_days,
    }
    places = list(range(len(EXCLUSIONS_IN_ORDER)))
    exclusion = np.select([holds[reason] for reason in EXCLUSIONS_IN_ORDER], places, np.nan)
    is_for = {reason: exclusion == place for place, reason in enumerate(EXCLUSIONS_IN_ORDER)}

    charts.values["exclusion"] = exclusion
    charts.values["review_on"] = only(is_for["recent_ct"], last_scan + math.ceil(settings.ct_days))
    charts.values["chest_ct_date"] = last_scan
    if charts.with_evidence:
        charts.cite("chest_ct_date", Role.DECIDES, scans.on(last_scan))
        charts.cite("exclusion", Role.DECIDES, lung_cancer.of(is_for["lung_cancer"]))
        charts.cite("exclusion", Role.DECIDES, palliative_care.of(is_for["palliative"]))
        charts.cite("exclusion", Role.DECIDES, scans.on(last_scan).of(is_for["recent_ct"]))


def _excluding_lung_cancer(charts: Charts, years: float | None) -> History:
    """An undated code may be recent, and so may the cancer of a history code that follows no diagnosis."""
    facts = charts.past["prior_lung_cancer"]
    if years is None:
        return facts
    is_history = facts.means("history")
    recalls_diagnosis = is_history & (facts.day >= facts.where(~is_history).first_day[facts.person])
    is_old = charts.lives.index_day[facts.person] - facts.day > years * DAYS_A_YEAR
    return facts.where(~recalls_diagnosis & ~is_old)


def _dated_events(charts: Charts, variable: str) -> History:
    """The date of a history code is not that of the event."""
    facts = charts.past[variable]
    return charts.dated(variable, facts.where(~facts.means("history")))


def _recent_palliative_care(charts: Charts, years: float) -> History:
    latest = _dated_events(charts, "palliative").latest()
    is_discharged = latest.where(latest.means("ended")).exists
    is_recent = charts.lives.index_day - latest.last_day <= years * DAYS_A_YEAR
    return latest.of(is_recent & ~is_discharged)
