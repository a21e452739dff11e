"""The flags: diseases, exposure to asbestos, and family history. Each counts if it was ever recorded."""

from collections.abc import Collection

import numpy as np

from lungrisk.people.vocabulary import CANCER_SITES
from lungrisk.records.rules.charts import Charts, Role, only
from lungrisk.records.rules.history import History
from lungrisk.records.rules.notes import RuleNote

MAIN_FLAGS = ("copd", "personal_cancer", "prior_lung_cancer", "family_lung_cancer")
OTHER_FLAGS = (
    *("emphysema", "chronic_bronchitis", "asthma", "pneumonia", "tuberculosis", "asbestos", "diabetes"),
    *CANCER_SITES,
)
FLAGS = (*MAIN_FLAGS, *OTHER_FLAGS)
_KNOWN_SITES = ("prior_lung_cancer", *CANCER_SITES)
_IMPLIED_BY = {
    "copd": ("emphysema", "chronic_bronchitis"),
    "personal_cancer": _KNOWN_SITES,
    "family_lung_cancer": ("family_lung_cancer_early",),
}


def write_flags(charts: Charts, zero_without_code: Collection[str]) -> None:
    """For the flags of `zero_without_code`, no code is taken for no disease, in someone who has any event."""
    has_cancer_of_unknown_site = _cancers_of_unknown_site(charts).exists
    charts.note(RuleNote.UNKNOWN_SITE, has_cancer_of_unknown_site)
    has_events = charts.lives.has_events
    for flag in FLAGS:
        facts = charts.past[flag].plus(*(charts.past[kind] for kind in _IMPLIED_BY.get(flag, ())))
        is_zero = ~facts.exists & has_events & (flag in zero_without_code)
        if flag in CANCER_SITES:
            is_zero &= ~has_cancer_of_unknown_site
        charts.values[flag] = only(facts.exists | is_zero, facts.exists.astype(float))
        charts.not_recorded[flag] = is_zero
        charts.cite(flag, Role.DECIDES, facts)


def write_early_family_history(charts: Charts) -> None:
    """An ordinary code of family history gives no age, so this flag is never 0."""
    name = "family_lung_cancer_early"
    charts.values[name] = only(charts.past[name].exists, 1)
    charts.cite(name, Role.DECIDES, charts.past[name])


def _cancers_of_unknown_site(charts: Charts) -> History:
    """The facts of a cancer whose code gives no site as well."""
    cancers = charts.past["personal_cancer"]
    first_site, *other_sites = (charts.past[site] for site in _KNOWN_SITES)
    return cancers.where(~np.isin(cancers.person_and_code, first_site.plus(*other_sites).person_and_code))
