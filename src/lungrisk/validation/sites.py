"""The results of several sites, matched and pooled. A site is any cohort that was studied on its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from lungrisk.results import metrics
from lungrisk.results.disclosure import Disclosure
from lungrisk.results.metric import Kind, Metric
from lungrisk.results.result import NO_RESULT, Result
from lungrisk.results.sites import is_poolable, pooled_over_sites, spread_metrics

POOLED = "pooled"
# A site may give a pair one way round only, with its own better model first. These can be turned.
_DIFFERENCES_OF_PAIRS = (
    metrics.AUC_DIFFERENCE,
    metrics.HARRELL_C_DIFFERENCE,
    metrics.PR_AUC_DIFFERENCE,
    metrics.AVERAGE_NET_BENEFIT_DIFFERENCE,
    metrics.EO_CLOSER_BY,
)
# Sites disagree where chance is an unlikely cause of their differences, and the lesser one. The p value is strict
# because a report asks this of many models and metrics.
DISAGREEMENT_P, DISAGREEMENT_I2 = 0.01, 0.5


class ResultKey(NamedTuple):
    """What a result is of, as in the columns of results.csv."""

    population: str
    subgroup: str
    model: str | None
    versus: str | None
    outcome: str | None
    horizon: float | None
    metric: Metric

    @property
    def swapped(self) -> "ResultKey":
        return self._replace(model=self.versus, versus=self.model)

    @property
    def is_of_a_risk_group(self) -> bool:
        """Each site cuts its own, into tenths or fifths, so those of one number are not alike."""
        return any(part.partition("=")[0] == "risk_group" for part in self.subgroup.split(", "))


class SiteResult(NamedTuple):
    key: ResultKey
    result: Result
    is_off_target: bool = False


@dataclass(frozen=True)
class PooledResult:
    key: ResultKey
    # Of each site that gives one, even if it cannot be pooled.
    by_site: Mapping[str, Result]
    # The metric and its spread.
    results: Mapping[Metric, Result]
    is_off_target: bool

    @property
    def mean(self) -> Result:
        return self.results[self.key.metric]

    @property
    def i2(self) -> Result:
        return self.results.get(spread_metrics(self.key.metric).i2, NO_RESULT)

    @property
    def prediction(self) -> Result | None:
        return self.results.get(spread_metrics(self.key.metric).prediction)

    @property
    def used(self) -> dict[str, Result]:
        return {site: result for site, result in self.by_site.items() if is_poolable(self.key.metric, result)}

    @property
    def sites_withheld(self) -> int:
        return sum(result.is_withheld for result in self.by_site.values())

    @property
    def sites_disagree(self) -> bool:
        return self.i2.p < DISAGREEMENT_P and self.i2.estimate >= DISAGREEMENT_I2


@dataclass(frozen=True)
class PooledSites:
    sites: tuple[str, ...]
    # What two sites or more could give.
    results: Mapping[ResultKey, PooledResult]
    # The sites' results that `--min-cell` had withheld.
    withheld: int


def pool_sites(sites: Mapping[str, Sequence[SiteResult]]) -> PooledSites:
    alike = _matched(sites)
    off_target = {row.key for rows in sites.values() for row in rows if row.is_off_target}
    pooled = {}
    for key, by_site in alike.items():
        if key.is_of_a_risk_group:
            continue
        turned_sites = alike.get(key.swapped, {}).keys() - by_site.keys()
        if turned_sites:
            # Those that put this model first are the sites where it did better.
            continue
        results = pooled_over_sites(key.metric, list(by_site.values()))
        if results:
            pooled[key] = PooledResult(key, by_site, results, key in off_target)
    withheld = sum(row.result.is_withheld for rows in sites.values() for row in rows)
    return PooledSites(tuple(sites), pooled, withheld)


def disclosed_pooling(exact: PooledSites, of_shown_results: PooledSites, disclosure: Disclosure) -> PooledSites:
    """A mean, τ² and I² could be solved for a site's exact counts, or for its withheld result.

    So whatever is made of counts, or has a part withheld, is worked out again from what the sites show.
    """
    shown = {}
    for key, again in of_shown_results.results.items():
        before = exact.results.get(key)
        is_safe = (
            before is not None
            and key.metric.kind is Kind.STATISTIC
            and before.used.keys() == again.used.keys()
            and not any(result.made_of for result in before.used.values())
        )
        results = before.results if before and is_safe else again.results
        # A sum of rounded counts is round already. Every group that the others describe has been judged at its site.
        if key.metric.kind is not Kind.COUNT:
            results = {
                metric: disclosure.result(metric, replace(result, describes=())) for metric, result in results.items()
            }
        shown[key] = replace(again, results=results)
    return replace(of_shown_results, results=shown)


def _matched(sites: Mapping[str, Sequence[SiteResult]]) -> dict[ResultKey, dict[str, Result]]:
    alike: dict[ResultKey, dict[str, Result]] = {}
    ambiguous = set()
    for site, rows in sites.items():
        for key, result, _ in rows:
            first = alike.setdefault(key, {}).setdefault(site, result)
            if abs(first.estimate - result.estimate) > 0:
                ambiguous.add(key)
    for key, by_site in alike.items():
        if key.metric in _DIFFERENCES_OF_PAIRS:
            for site, result in alike.get(key.swapped, {}).items():
                by_site.setdefault(site, _turned(result))
    return {key: by_site for key, by_site in alike.items() if key not in ambiguous}


def _turned(difference: Result) -> Result:
    """B less A, from A less B."""
    return replace(difference, estimate=-difference.estimate, low=-difference.high, high=-difference.low)
