"""The metrics of `plan`. docs/methods/planning.md defines them."""

from dataclasses import replace
from typing import Any

from lungrisk.results.metric import Better, Kind, Metric, declare
from lungrisk.results.metrics import share, statistic

_HIGHER, _LOWER = Better.HIGHER, Better.LOWER


def _people(id: str, label: str, **fields: Any) -> Metric:
    return declare(Metric(id, label, Kind.COUNT, "rounded", **{"low": 0, "total_of": "people", **fields}))


def _total(id: str, label: str, **fields: Any) -> Metric:
    """A sum of people's chances, or of their costs."""
    return statistic(id, label, "rounded", **{"low": 0, **fields})


def _ratio(id: str, label: str, better: Better) -> Metric:
    return statistic(id, label, "rounded", low=0, better=better, pooling="log")


def _difference(metric: Metric) -> Metric:
    label = f"{metric.label}, less the reference's"
    return declare(replace(metric, id=f"{metric.id}_difference", label=label, low=-metric.high))


POPULATION = _people("population", "People in the population")
ELIGIBLE = _people("eligible", "Eligible")
SCREENED = _total("screened", "Screened")
NOT_VALUED = _people("not_valued", "Selected, but not valued")
DEATHS_AVERTED = _total("deaths_averted", "Deaths averted", better=_HIGHER)
LIFE_YEARS = _total("life_years", "Life-years gained", better=_HIGHER)
DIAGNOSES = _total("diagnoses", "Cancers diagnosed")
EXTRA_DIAGNOSES = _total("extra_diagnoses", "Extra diagnoses")
FALSE_ALARMS = _total("false_alarms", "False alarms", better=_LOWER)

SCREENED_PER_DEATH = _ratio("screened_per_death_averted", "Screened per death averted", _LOWER)
SCREENED_PER_10_YEARS = _ratio("screened_per_10_life_years", "Screened per 10 life-years", _LOWER)
LIFE_YEARS_PER_DEATH = _ratio("life_years_per_death_averted", "Life-years per death averted", _HIGHER)
FALSE_ALARMS_PER_DEATH = _ratio("false_alarms_per_death_averted", "False alarms per death averted", _LOWER)
# Each is the first total, times the number, over the second.
RATIOS = {
    SCREENED_PER_DEATH: (SCREENED, 1, DEATHS_AVERTED),
    SCREENED_PER_10_YEARS: (SCREENED, 10, LIFE_YEARS),
    LIFE_YEARS_PER_DEATH: (LIFE_YEARS, 1, DEATHS_AVERTED),
    FALSE_ALARMS_PER_DEATH: (FALSE_ALARMS, 1, DEATHS_AVERTED),
}

SHARE_ELIGIBLE = share("share_eligible", "Share eligible", pooling="plain")
SHARE_OF_DEATHS = share("share_of_deaths_averted", "Share of avertable deaths", pooling="plain", better=_HIGHER)
SHARE_OF_LIFE_YEARS = share("share_of_life_years", "Share of gainable life-years", pooling="plain", better=_HIGHER)
LIFE_YEARS_GAP = statistic("life_years_gap", "Gap to the largest group", "per_cent", low=-1, high=1)

_YEARS = (1, 2, 3)
SCANS = tuple(_total(f"scans_year_{year}", f"Scans in year {year}") for year in _YEARS)
FALSE_ALARMS_BY_YEAR = tuple(_total(f"false_alarms_year_{year}", f"False alarms in year {year}") for year in _YEARS)
SCANNERS = tuple(_total(f"scanners_year_{year}", f"Scanners in year {year}") for year in _YEARS)

# Caring for a cancer found early may save more than all the rest costs.
_MONEY: dict[str, Any] = {"low": -float("inf"), "better": _LOWER}
COST = _total("cost", "Cost", **_MONEY)
COST_UNDISCOUNTED = _total("cost_undiscounted", "Cost, undiscounted", **_MONEY)
COST_OF_ASSESSMENTS = _total("cost_of_assessments", "Cost of assessments", **_MONEY)
COST_OF_INVITATIONS = _total("cost_of_invitations", "Cost of invitations", **_MONEY)
COST_OF_SCANS = _total("cost_of_scans", "Cost of scans", **_MONEY)
COST_OF_FALSE_ALARMS = _total("cost_of_false_alarms", "Cost of false alarms", **_MONEY)
COST_OF_DIAGNOSES = _total("cost_of_diagnoses", "Net cost of care", **_MONEY)
LIFE_YEARS_DISCOUNTED = _total("life_years_discounted", "Life-years, discounted", better=_HIGHER)
ICER = statistic("icer", "ICER", "rounded", better=_LOWER, is_in_results_csv=False)

# By the total that each is a difference of.
DIFFERENCES = {
    metric: _difference(metric)
    for metric in (ELIGIBLE, SCREENED, DEATHS_AVERTED, LIFE_YEARS, DIAGNOSES, FALSE_ALARMS, COST, LIFE_YEARS_DISCOUNTED)
}
NEWLY_ELIGIBLE = _people("newly_eligible", "Eligible, but not under the reference")
NO_LONGER_ELIGIBLE = _people("no_longer_eligible", "Eligible only under the reference")
