"""The flags: diseases, exposure to asbestos, and family history. Each counts if it was ever recorded."""

from collections.abc import Collection

import numpy as np

from lungrisk.people.vocabulary import CANCER_SITES, VARIABLES
from lungrisk.records.rules.charts import Charts, Role, only
from lungrisk.records.rules.history import History
from lungrisk.records.rules.notes import Finding

FLAGS = (
    *("copd", "personal_cancer", "prior_lung_cancer", "family_lung_cancer"),
    *("emphysema", "chronic_bronchitis", "asthma", "pneumonia", "tuberculosis", "asbestos", "diabetes"),
    *CANCER_SITES,
)
_KNOWN_SITES = ("prior_lung_cancer", *CANCER_SITES)
_IMPLIED_BY = {
    "copd": ("emphysema", "chronic_bronchitis"),
    "personal_cancer": _KNOWN_SITES,
    "family_lung_cancer": ("family_lung_cancer_early",),
}


def write_flags(charts: Charts, zero_without_code: Collection[str]) -> None:
    """For the flags of `zero_without_code`, no code is taken for no disease, in someone who has any event."""
    has_cancer_of_unknown_site = _cancers_of_unknown_site(charts).exists
    charts.note(Finding.UNKNOWN_SITE, has_cancer_of_unknown_site)
    has_events = charts.lives.has_events
    for flag in FLAGS:
        facts = _recorded(charts, flag).plus(*(_recorded(charts, kind) for kind in _IMPLIED_BY.get(flag, ())))
        is_zero = ~facts.exists & has_events & (flag in zero_without_code)
        if flag in CANCER_SITES:
            is_zero &= ~has_cancer_of_unknown_site
        charts.values[flag] = only(facts.exists | is_zero, facts.exists.astype(float))
        charts.not_recorded[flag] = is_zero
        charts.cite(flag, Role.DECIDES, facts)


def write_family_details(charts: Charts) -> None:
    """Only a record of each relative gives these. No code says nothing of them."""
    early = _recorded(charts, "family_lung_cancer_early")
    charts.values["family_lung_cancer_early"] = only(early.exists, 1)
    charts.cite("family_lung_cancer_early", Role.DECIDES, early)

    name = "family_lung_cancer_count"
    counts = charts.past[name]
    counts = counts.where((counts.number > 0) & ~VARIABLES[name].disallows(counts.number))
    charts.values[name] = only(charts.values["family_lung_cancer"] == 1, counts.greatest(counts.number))
    charts.cite(name, Role.DECIDES, counts)


def _recorded(charts: Charts, flag: str) -> History:
    facts = charts.past[flag]
    return facts.where(~facts.means("ended"))


def _cancers_of_unknown_site(charts: Charts) -> History:
    """The facts of a cancer whose code gives no site as well."""
    cancers = _recorded(charts, "personal_cancer")
    first_site, *other_sites = (_recorded(charts, site) for site in _KNOWN_SITES)
    return cancers.where(~np.isin(cancers.person_and_code, first_site.plus(*other_sites).person_and_code))
