"""How a file's people were sampled: which columns give its weights, strata and clusters, and whether they suffice."""

from dataclasses import replace
from typing import TypeVar

from lungrisk.cohorts.design import Design
from lungrisk.errors import InputError, UsageError
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import Table
from lungrisk.people.variable import plain_name
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.request import Request
from lungrisk.stats.survey import Survey
from lungrisk.wording import counted

AnyDesign = TypeVar("AnyDesign", bound=Design)
WEIGHT, STRATUM, PSU = "survey_weight", "survey_stratum", "survey_psu"
# With fewer, a design-based variance is itself too uncertain to give an interval.
FEWEST_DEGREES_OF_FREEDOM = 8
FEWEST_CLUSTERS = FEWEST_DEGREES_OF_FREEDOM + 1
# Of lung cancer within the horizon. A file with more is likely to hold all the cases, and a sample of the others.
MOST_RISK_IN_A_COHORT = 0.1
# With fewer, a handful of cases could make a cohort look like a sample by chance.
FEWEST_TELLING_CASES = 10
NOBODY_SAMPLED = (
    "Nobody has a weight above 0 with a stratum and a cluster. Check those columns; --unweighted passes over "
    f"{WEIGHT}, {STRATUM} and {PSU}."
)


def most_times_expected(observed_risk: float) -> int:
    """Observed over expected, beyond which a file may be a sample. Less is enough at a risk unlike a cohort's."""
    return 2 if observed_risk > MOST_RISK_IN_A_COHORT else 5


def without_body_weight(request: Request, design: Design) -> Request:
    """A column `weight` that `--weights` names is not also read as kilograms."""
    if design.weights and design.weights.lower() == "weight" and "weight" not in request.layout.entries:
        return replace(request, layout=replace(request.layout, ignore=(*request.layout.ignore, "weight")))
    return request


def design_for(table: Table, plan: Plan, request: Request, design: AnyDesign) -> AnyDesign:
    """The design, with this file's `survey_` columns wherever the options name no other."""
    names = ColumnNames(table, request.layout.spelling)

    def columns_of(name: str | None) -> list[str]:
        if name is None:
            return []
        if source := plan.mapping.sources.get(plain_name(name)):
            return source.columns
        column = names.find(name)
        return [column] if column and name not in request.layout.ignore else []

    present = {name: name for name in (WEIGHT, STRATUM, PSU) if not design.unweighted and columns_of(name)}
    # The user's own clusters need not lie within the survey's strata, which would then cut them apart.
    strata = design.strata or (None if design.cluster else present.get(STRATUM))
    cluster = design.cluster or present.get(PSU)
    is_nested = cluster and columns_of(STRATUM) and columns_of(cluster) == columns_of(PSU)
    if is_nested and columns_of(strata) != columns_of(STRATUM) and not (design.strata and design.cluster):
        option = "--cluster" if design.cluster else "--strata"
        raise UsageError(
            f"{cluster} is numbered within {STRATUM}, so without those strata it gives too few clusters, and false "
            f"intervals. Leave out {option}: the survey's own strata and clusters are used unless --unweighted."
        )
    return replace(design, weights=design.weights or present.get(WEIGHT), strata=strata, cluster=cluster)


def has_enough_clusters(survey: Survey) -> bool:
    return survey.degrees_of_freedom >= FEWEST_DEGREES_OF_FREEDOM and survey.effective_clusters >= FEWEST_CLUSTERS


def too_few_clusters(
    design: Design, clusters: int, who: str, cure: str = "", effective: int | None = None
) -> InputError:
    """`cure` is one more, to try first."""
    needed = f"{FEWEST_DEGREES_OF_FREEDOM} more clusters than strata" if design.strata else f"{FEWEST_CLUSTERS}"
    unequal = ""
    if effective is not None and effective < FEWEST_CLUSTERS <= clusters:
        unequal, needed = f", so unequal in size that they count as {effective}", f"{FEWEST_CLUSTERS}"
    if design.cluster != PSU:
        last_resort = "leave out --cluster"
    else:
        last_resort = f"remove the column {PSU}, or give --unweighted and no --cluster"
    cause = (
        f"Too few clusters: {who} lie in {counted(clusters, 'cluster')} of {design.cluster}{unequal}, and an "
        f"interval needs at least {needed}."
    )
    return InputError(" ".join(filter(None, [cause, cure, f"To take the people as independent, {last_resort}."])))
