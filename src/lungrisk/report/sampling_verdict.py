"""What the opening of a report says of how the people were sampled."""

from lungrisk.cohorts.sampling import FEWEST_TELLING_CASES, MOST_RISK_IN_A_COHORT, most_times_expected
from lungrisk.report.formats import ResultFormatter
from lungrisk.report.lead import Lead
from lungrisk.report.phrases import TOO_FEW_EVENTS, is_anyone, model_names, named_or_counted, paragraph
from lungrisk.results import designs_metrics as matched
from lungrisk.results.metric import Metric
from lungrisk.results.metrics import EO, OBSERVED_RISK
from lungrisk.results.table import ResultRow
from lungrisk.validation.analyses.calibration import CALIBRATION, OBSERVED
from lungrisk.validation.analyses.matched_sets import MATCHED_DIFFERENCES, MATCHED_RANKING, MATCHED_SETS
from lungrisk.validation.findings import Analysis, Findings, Study


def case_cohort_weighting(subcohort: str) -> str:
    return (
        f"the cases count once, and the non-cases with {subcohort} = 1 represent the rest of the cohort. "
        "Intervals allow for that sampling."
    )


def about_sampling(study: Study, findings: Findings, analysis: Analysis) -> Lead | None:
    design = study.design
    if design.matched_set:
        return _about_matched_sets(study, findings, analysis)
    if design.subcohort:
        return Lead(f"A case-cohort sample: {case_cohort_weighting(design.subcohort)}")
    # Whole cohorts, such as one of uranium miners, can have five times the expected risk. They keep their headline.
    observed_risk = analysis.row(OBSERVED)[OBSERVED_RISK].estimate
    is_unlike_a_cohort = observed_risk > MOST_RISK_IN_A_COHORT
    times = most_times_expected(observed_risk)
    if design.weights or not _has_far_too_many_cases(analysis, times):
        return None
    return Lead(
        f"Is this file a sample? Its observed risk is over {times} times what every model expects, as when all the "
        "cases were taken and only some of the others. If so, the risks, calibration and net benefit below are wrong: "
        "give --subcohort and --cohort-size for a case-cohort study, --matched-set for a nested case-control study, "
        "or --weights. If it is a whole cohort, check the outcome and its times; if they are right, the results stand.",
        "Far more cases than any model expects: check whether this file is a sample" if is_unlike_a_cohort else "",
    )


def _has_far_too_many_cases(analysis: Analysis, times: float) -> bool:
    ratios = [row[EO] for row in analysis.rows(CALIBRATION) if not row.details["off_target"]]
    return bool(ratios) and all(
        ratio.estimate < 1 / times and ratio.has_events(FEWEST_TELLING_CASES) for ratio in ratios
    )


def _about_matched_sets(study: Study, findings: Findings, analysis: Analysis) -> Lead:
    formatter, counts = ResultFormatter(study.min_cell), analysis.row(MATCHED_SETS)

    def sets(metric: Metric) -> str:
        return formatter.number(counts, metric, withheld="a withheld number")

    sentences = [
        "A nested case-control sample: each case is compared with its own controls.",
        "Someone in several sets counts in each.",
        f"Sets used: {sets(matched.COMPLETE_SETS)}.",
    ]
    for metric in (matched.SETS_WITHOUT_CASE, matched.SETS_WITHOUT_CONTROL):
        if is_anyone(counts[metric]):
            sentences.append(f"{metric.label}, left out: {sets(metric)}.")
    sentences.append("What the sets were matched on earns no credit, so this concordance is not the cohort's AUC.")
    if not study.design.is_only_matched:
        return Lead(paragraph(*sentences, f"All other results are weighted by {study.design.weights}."))
    sentences.append(
        "Absolute risk, calibration, net benefit, the AUC, thresholds and the comparison with rules are left out: they "
        "need the whole cohort, for which these controls stand only with --weights."
    )
    return Lead(paragraph(*sentences), _matched_headline(findings, analysis))


def by_concordance(analysis: Analysis) -> list[ResultRow]:
    """From the highest down, and then those with none."""
    rows = analysis.rows(MATCHED_RANKING)
    return sorted(rows, key=lambda row: -row[matched.MATCHED_C].estimate if row.has(matched.MATCHED_C) else 1)


def _matched_headline(findings: Findings, analysis: Analysis) -> str:
    names = model_names(findings.source, analysis)
    first, *others = ranked = by_concordance(analysis)
    if any(row[matched.MATCHED_C].is_withheld for row in ranked):
        return "The ranking within matched sets is withheld"
    if not first[matched.MATCHED_C].has_events(TOO_FEW_EVENTS):
        return "Too few matched sets to judge the models"
    if not any(row[matched.MATCHED_C].low > 0.5 for row in ranked):
        return "Within matched sets, no model clearly ranks cases above their controls"
    if not others:
        return f"Within matched sets, {names[first.model]} ranks cases above their controls more often than chance"
    differences = analysis.rows(MATCHED_DIFFERENCES, model=first.model)
    behind = [names[row.versus] for row in differences if row[matched.MATCHED_C_DIFFERENCE].low > 0]
    if len(behind) == len(others):
        return f"Within matched sets, {names[first.model]} ranks people best"
    if behind:
        return f"Within matched sets, {names[first.model]} is ahead of {named_or_counted(behind)}, but not clearly best"
    return "Within matched sets, no model is clearly best"


def matched_rows(analysis: Analysis, formatter: ResultFormatter) -> list[list[str]]:
    """The table of the terminal."""
    shown = (matched.MATCHED_C, matched.MATCHED_ODDS_RATIO)
    rows = [
        [str(row.model), *(formatter.with_limits(row, metric) for metric in shown)] for row in by_concordance(analysis)
    ]
    return [["model", "concordance within sets", "odds ratio for one SD"], *rows]
