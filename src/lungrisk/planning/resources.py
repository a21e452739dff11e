"""The scans and the money that a strategy needs."""

from lungrisk.planning.population import DIAGNOSES, FALSE_ALARMS, PEOPLE, SCREENED
from lungrisk.planning.scenario import Prices, Scenario
from lungrisk.results import plan_metrics as metrics
from lungrisk.results.metric import Metric
from lungrisk.stats.totals import Total, Totals

# Of the 26,722 people in the CT arm of NLST, the shares who came to each round. The trial's effect includes that.
ATTENDANCE = (26_309 / 26_722, 24_715 / 26_722, 24_102 / 26_722)
# The middle of the five years in which cancers are counted.
YEAR_OF_DIAGNOSIS = 2.5


def workload(totals: Totals, scenario: Scenario) -> dict[Metric, Total]:
    """A scan is as likely to give a false alarm whatever the adherence."""
    first, adherence = ATTENDANCE[0], scenario.adherence
    attendance = ATTENDANCE if adherence is None else (first, first * adherence, first * adherence)
    scans = [totals.selected(SCREENED) * share for share in attendance]
    false_alarms = [totals.selected(FALSE_ALARMS) * (share / sum(ATTENDANCE)) for share in attendance]
    needs = dict(zip((*metrics.SCANS, *metrics.FALSE_ALARMS_BY_YEAR), (*scans, *false_alarms), strict=True))
    if capacity := scenario.scans_per_scanner:
        needs |= {metric: of_year * (1 / capacity) for metric, of_year in zip(metrics.SCANNERS, scans, strict=True)}
    return needs


def costs(totals: Totals, prices: Prices, discount: float, *, assessments: int) -> dict[Metric, Total]:
    """Each part, at the trial's attendance, and then their sum.

    `assessments` is 1, or 0 without screening. In a difference of strategies it is the difference of those.
    """
    present_value = 1 / (1 + discount)
    scans_each = sum(share * present_value**year for year, share in enumerate(ATTENDANCE))
    parts = {
        metrics.COST_OF_ASSESSMENTS: totals.everyone(PEOPLE) * (prices.assessment * assessments),
        metrics.COST_OF_INVITATIONS: totals.selected(PEOPLE) * prices.invitation,
        metrics.COST_OF_SCANS: totals.selected(SCREENED) * (prices.scan * scans_each),
        metrics.COST_OF_FALSE_ALARMS: totals.selected(FALSE_ALARMS)
        * (prices.false_alarm * scans_each / sum(ATTENDANCE)),
        metrics.COST_OF_DIAGNOSES: totals.selected(DIAGNOSES) * (prices.diagnosis * present_value**YEAR_OF_DIAGNOSIS),
    }
    first, *others = parts.values()
    return parts | {metrics.COST: sum(others, first)}
