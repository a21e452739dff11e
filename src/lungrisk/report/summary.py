"""The overview of the report, for a terminal."""

from lungrisk.report import formats
from lungrisk.report.calibration_verdict import at_own_horizon, calibrated_otherwise_within_ranges
from lungrisk.report.formats import UNROUNDED, ResultFormatter
from lungrisk.report.gains import matchings
from lungrisk.report.horizons import horizons_summary
from lungrisk.report.overview import SYNTHETIC, write_overview
from lungrisk.report.phrases import paragraph
from lungrisk.report.ranking_verdict import size_within_ranges
from lungrisk.report.sampling_verdict import matched_rows
from lungrisk.report.sites import view_of
from lungrisk.report.sites_verdict import pooled_summary
from lungrisk.results import metrics
from lungrisk.results.table import ResultTable
from lungrisk.validation.analyses import model_ranges
from lungrisk.validation.analyses.calibration import CALIBRATION
from lungrisk.validation.analyses.discrimination import RANKING
from lungrisk.validation.analyses.selection import SELECTION
from lungrisk.validation.findings import Analysis, Findings, Study
from lungrisk.wording import listed, years


def plain_summary(study: Study) -> str:
    formatter = ResultFormatter(study.min_cell)
    blocks = [SYNTHETIC] if study.synthetic else []
    if formatter.notice:
        blocks.append(formatter.notice)
    if pooled := view_of(study):
        blocks += map(pooled_summary, pooled.analyses)
    for findings in study.cohorts:
        blocks += _summary_of(study, findings, formatter)
    blocks += horizons_summary(study, formatter)
    notes = ["Brackets hold 95% intervals."]
    if any(analysis.outcome for _, analysis in study.analyses) and not study.design.is_only_matched:
        notes.insert(0, "* At the horizon in the model's name, for a model of that outcome.")
    if any(analysis.is_weighted for _, analysis in study.analyses):
        notes.append("Under survey weights, people selected and cases gained are totals in the population.")
    elif any(analysis.has_estimated_cases for _, analysis in study.analyses):
        notes.append("Cases gained allow for loss to follow-up.")
    return "\n\n".join([*blocks, paragraph(*notes)])


def _summary_of(study: Study, findings: Findings, formatter: ResultFormatter) -> list[str]:
    blocks = ["\n".join(findings.source.remarks)] if findings.source.remarks else []
    for analysis in findings.analyses:
        overview = write_overview(study, findings, analysis)
        blocks.append("\n".join([f"{overview.subject}. {overview.headline}.", *overview.warnings, overview.who]))
        if not study.design.is_only_matched:
            rows = model_rows(analysis, formatter) if analysis.outcome else _selection_rows(analysis, formatter)
            blocks.append(formats.aligned(rows))
        if study.design.matched_set:
            blocks.append(formats.aligned(matched_rows(analysis, formatter)))
        size = size_within_ranges(analysis)
        if size and (overview.is_in_doubt or calibrated_otherwise_within_ranges(analysis)):
            rows = _performance_rows(analysis, model_ranges.RANKING, model_ranges.CALIBRATION, formatter)
            blocks.append(f"Within the range of every model: {size}.\n{formats.aligned(rows)}")
    blocks += not_studied(study, findings)
    if findings.source.not_run and (findings is study.cohorts[0] or not study.design.cohort):
        blocks.append(models_not_run(findings))
    return blocks


def not_studied(study: Study, findings: Findings) -> list[str]:
    """A line for each analysis that was skipped."""
    opening = f"Not studied in {findings.cohort}" if len(study.cohorts) > 1 else "Not studied"
    return [f"{opening}. {why}" for why in findings.skipped]


def models_not_run(findings: Findings) -> str:
    return f"Not run: {listed(findings.source.not_run)}. The report says what each lacks."


def model_rows(analysis: Analysis, formatter: ResultFormatter = UNROUNDED) -> list[list[str]]:
    """With the gain on the first rule that any model is matched to."""
    headings, *rows = _performance_rows(analysis, RANKING, CALIBRATION, formatter)
    rule = analysis.first_matched_rule
    if rule is None:
        return [headings, *rows]
    for number, matching in enumerate(matchings(analysis, rule)):
        headings.append(matching.ages if number else paragraph(f"more cases than {rule}", matching.ages))
        for cells in rows:
            matched = analysis.row(matching.table, model=cells[0], versus=rule)
            cells.append(formatter.with_limits(matched, matching.variant(metrics.EXTRA_CASES)))
    return [headings, *rows]


def _performance_rows(
    analysis: Analysis, ranking: ResultTable, calibration: ResultTable, formatter: ResultFormatter
) -> list[list[str]]:
    rows = [["model", metrics.AUC.label, "predicted / observed*"]]
    for ranked in analysis.rows(ranking):
        calibrated = at_own_horizon(analysis, calibration, ranked.model)
        ratio = formatter.with_limits(calibrated, metrics.EO)
        if calibrated.results and calibrated.details["off_target"]:
            ratio += f" off target, at {years(calibrated.horizon or 0)}"
        rows.append([str(ranked.model), formatter.with_limits(ranked, metrics.AUC), ratio])
    return rows


def _selection_rows(analysis: Analysis, formatter: ResultFormatter) -> list[list[str]]:
    return [["selected by", "people", "share", "no answer"]] + [
        [
            str(row.model),
            formatter.with_limits(row, metrics.SELECTED),
            formatter.with_limits(row, metrics.SHARE_SELECTED),
            formatter.number(row, metrics.NO_ANSWER),
        ]
        for row in analysis.rows(SELECTION, versus=None)
    ]
