"""`--leave-out`: internal-external cross-validation. Each site judges a model that was fitted without it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from lungrisk.arrays import Bools
from lungrisk.cohorts.budget import Budget
from lungrisk.cohorts.columns import NamedColumns
from lungrisk.cohorts.gather import Gathering, Purpose, gather
from lungrisk.cohorts.groups import known_levels_of
from lungrisk.cohorts.sample import Sample
from lungrisk.development.preparation import Task
from lungrisk.errors import UsageError
from lungrisk.models.model import ModelAt
from lungrisk.people.variable import plain_name
from lungrisk.results import metrics
from lungrisk.results.metric import Metric
from lungrisk.results.result import NO_RESULT, Result
from lungrisk.results.sites import pooled_over_sites
from lungrisk.results.table import ResultRow, ResultTable, Tables
from lungrisk.scoring.planning import Planned
from lungrisk.validation.analyses.calibration import CALIBRATION
from lungrisk.validation.analyses.discrimination import RANKING
from lungrisk.validation.findings import Analysis
from lungrisk.validation.study import MOST_COHORTS

# The pooled row has no site.
LEFT_OUT_SITES = ResultTable("left_out_sites", keys=("site",))
SITE_METRICS = {metrics.AUC: RANKING, metrics.EO: CALIBRATION, metrics.SLOPE: CALIBRATION}
# With fewer, a site's standard errors are too unsure to weight it by.
FEWEST_SITE_CASES = 10
_BYTES_EACH = 100


@dataclass(frozen=True)
class Sites:
    # By a label such as `site=north`: the rows of the file.
    rows: dict[str, Bools]
    # Whether someone whom `--where` keeps is at none.
    has_unplaced_people: bool


def find_sites(task: Task, column: str) -> Sites:
    """They are the levels that `validate --cohort` would make."""
    context = task.context
    in_model = [name for predictor in context.predictors for name in predictor.inputs]
    if context.strata:
        in_model.append(context.strata.name)
    if plain_name(column) in in_model:
        raise UsageError(
            f"A model fitted without one value of {column} cannot learn that value's effect or baseline. Take "
            f"{column} out of --predictors and --strata, or give --leave-out another column."
        )
    design = replace(context.design, by=(), cohort=column, matched_set=None)
    asked = Gathering(
        purpose=Purpose.SCORING,
        planned=Planned(task.plan),
        design=design,
        named=NamedColumns.find(task.table, task.plan, design, task.request.layout.spelling),
        outcomes=[],
        variables={},
        needed=(),
        imputable=(),
    )
    gathered = gather(
        task.table, asked, Budget(lambda headcount: _BYTES_EACH * headcount.people, "Do without --leave-out")
    )
    cure = f"--leave-out needs 2 to {MOST_COHORTS} values, such as sites or regions"
    try:
        levels = known_levels_of(Sample(gathered.cohort, np.arange(gathered.cohort.size)), column)
    except UsageError:
        raise UsageError(f"{cure}, and {column} has far more. Name a column with fewer.") from None
    if not 2 <= len(levels) <= MOST_COHORTS:
        raise UsageError(f"{cure}, and {column} has {len(levels)}. Name another column.")
    rows = {}
    for label, is_at_site in levels.items():
        rows[label] = np.zeros_like(gathered.is_kept)
        rows[label][gathered.is_kept] = is_at_site
    placed = sum(int(is_at_site.sum()) for is_at_site in levels.values())
    return Sites(rows, has_unplaced_people=placed < gathered.cohort.size)


def site_tables(by_site: Mapping[str, Analysis | None], model: ModelAt) -> Tables:
    """None is a site that could not judge its model, and has an empty row."""

    def row(site: str | None, results: dict[Metric, Result]) -> ResultRow:
        subgroup = f"left out: {site or 'pooled'}"
        return ResultRow(
            model=model.column, subgroup=subgroup, horizon=model.horizon, details={"site": site}, results=results
        )

    rows = []
    for site, analysis in by_site.items():
        results = {
            metric: analysis.row(table, model=model.column)[metric] if analysis else NO_RESULT
            for metric, table in SITE_METRICS.items()
        }
        rows.append(row(site, results))
    pooled: dict[Metric, Result] = {}
    for metric in SITE_METRICS:
        pooled |= pooled_over_sites(metric, [site_row[metric] for site_row in rows])
    if pooled:
        rows.append(row(None, pooled))
    return {LEFT_OUT_SITES: rows}
