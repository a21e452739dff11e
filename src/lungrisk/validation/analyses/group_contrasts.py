"""Each subgroup against the largest: the difference in AUC, and the ratio of E/O."""

from collections.abc import Iterator

import numpy as np

from lungrisk import stats
from lungrisk.arrays import Bools
from lungrisk.cohorts.groups import known_groups_of
from lungrisk.cohorts.sample import Sample
from lungrisk.results.groups_metrics import AUC_GROUP_DIFFERENCE, EO_GROUP_RATIO
from lungrisk.results.result import as_result, of_formula
from lungrisk.results.table import Order, ResultRow, ResultTable, Tables
from lungrisk.stats.group_contrasts import auc_difference, auc_of_group, eo_ratio, log_eo_of_group
from lungrisk.validation.comparison import Comparison
from lungrisk.validation.targets import Targets

AUC_DIFFERENCES = ResultTable("subgroup_auc_differences", order=Order.BY_AUC)
EO_RATIOS = ResultTable("subgroup_eo_ratios", keys=("off_target",))

# Who of everyone is in a subgroup, and those people.
Subgroup = tuple[Bools, Comparison]


def reference_group(sample: Sample, name: str) -> str | None:
    """The label of the largest group whose values are known. It goes by the records, to suit every imputed set."""
    recorded = sample.as_recorded
    is_counted = sample.everyone
    if sample.cohort.observed is not None:
        # Those whose smoking status is imputed are studied in only some sets.
        has_status = ~np.isnan(recorded.smoking_status)
        is_counted = has_status if has_status.any() else is_counted
    sizes = {label: np.count_nonzero(rows & is_counted) for label, rows in known_groups_of(recorded, name).items()}
    return max(sizes, key=lambda label: sizes[label], default=None)


def against_reference(everyone: Comparison, targets: Targets, groups: list[Subgroup], name: str) -> Tables:
    label = reference_group(everyone.sample, name)
    reference = next(((rows, group) for rows, group in groups if group.subgroup == label), None)
    if reference is None:
        return {}
    others = [(rows, group) for rows, group in groups if group.subgroup != label]
    survey = everyone.sample.survey
    return {
        AUC_DIFFERENCES: list(_auc_differences(others, reference, survey)),
        EO_RATIOS: list(_eo_ratios(others, reference, survey, targets)),
    }


def _auc_differences(others: list[Subgroup], reference: Subgroup, survey: stats.Survey | None) -> Iterator[ResultRow]:
    in_reference, largest = reference
    if largest.obstacle():
        return
    for model in largest.models:
        of_reference = auc_of_group(largest.sample.rank(model.column), largest.outcome, in_reference)
        # The difference tells of the reference group too, so whatever would withhold its AUC withholds this.
        guarded = largest.row(model.column, {AUC_GROUP_DIFFERENCE: largest.number(0)})[AUC_GROUP_DIFFERENCE]
        described = (largest.events, largest.sample.size - largest.events, *guarded.describes)
        for rows, group in others:
            if group.obstacle():
                continue
            of_group = auc_of_group(group.sample.rank(model.column), group.outcome, rows)
            result = as_result(auc_difference(of_group, of_reference, survey), describes=described)
            yield group.row(model.column, {AUC_GROUP_DIFFERENCE: result}, largest.subgroup)


def _eo_ratios(
    others: list[Subgroup], reference: Subgroup, survey: stats.Survey | None, targets: Targets
) -> Iterator[ResultRow]:
    in_reference, whole_reference = reference
    for largest, off_target in targets.within(whole_reference):
        of_reference = {
            column: log_eo_of_group(largest.sample.risk(column), largest.outcome, in_reference) for column in off_target
        }
        for rows, whole_group in others:
            group = whole_group.at(largest.horizon)
            if group.obstacle():
                continue
            counts = (group.events, group.sample.size, largest.events, largest.sample.size)
            for column, is_off_target in off_target.items():
                of_group = log_eo_of_group(group.sample.risk(column), group.outcome, rows)
                ratio = eo_ratio(of_group, of_reference[column], survey)
                results = {EO_GROUP_RATIO: of_formula(ratio, _ratio_of_counts, *counts)}
                yield group.row(column, results, largest.subgroup, off_target=is_off_target)


def _ratio_of_counts(cases: float, people: float, reference_cases: float, reference_people: float) -> float:
    return (people / cases) / (reference_people / reference_cases)
