"""The opening of the report, for a terminal."""

from lungrisk.report import formats
from lungrisk.report.gains import matchings
from lungrisk.report.opening import SYNTHETIC, write_opening
from lungrisk.report.phrases import paragraph
from lungrisk.report.verdicts import calibrated_otherwise_within_ranges
from lungrisk.results.result import NO_RESULT
from lungrisk.results.table import ResultRow
from lungrisk.validation.findings import Analysis, Findings, Study
from lungrisk.wording import counted, listed, people_count, years


def plain_summary(study: Study) -> str:
    blocks = [SYNTHETIC] * study.synthetic + [
        block for findings in study.cohorts for block in _summary_of(study, findings)
    ]
    notes = ["Brackets hold 95% intervals."]
    if any(analysis.outcome for _, analysis in study.analyses):
        notes.insert(0, "* At the horizon in the model's name, for a model of that outcome.")
    if any(analysis.is_weighted for _, analysis in study.analyses):
        notes.append("Under survey weights, the people and cases in a table are totals in the population.")
    elif any(analysis.has_estimated_cases for _, analysis in study.analyses):
        notes.append("Cases gained allow for loss to follow-up.")
    return "\n\n".join([*blocks, paragraph(*notes)])


def _summary_of(study: Study, findings: Findings) -> list[str]:
    blocks = ["\n".join(findings.source.remarks)] if findings.source.remarks else []
    for analysis in findings.analyses:
        opening = write_opening(study, findings, analysis)
        lines = [f"{opening.subject}. {opening.headline}.", *opening.warnings, opening.who]
        blocks += [
            "\n".join(lines),
            formats.aligned(model_rows(analysis) if analysis.outcome else _selections(analysis)),
        ]
        if opening.is_in_doubt or calibrated_otherwise_within_ranges(analysis):
            blocks += _within_ranges(analysis)
    blocks += [f"Not studied{f' in {findings.cohort}' * (len(study.cohorts) > 1)}. {text}" for text in findings.skipped]
    if findings.source.not_run and (findings is study.cohorts[0] or not study.design.cohort):
        blocks.append(f"Not run: {listed(findings.source.not_run)}. The report says what each lacks.")
    return blocks


def model_rows(analysis: Analysis) -> list[list[str]]:
    """With the gain on the first rule that any model is matched to."""
    rows = [["model", "AUC", "predicted / observed*"]]
    rows += [_model_row(line, analysis.row("calibration", model=line.model)) for line in analysis.rows("ranking")]
    rule = analysis.first_matched_rule
    for number, matching in enumerate(matchings(analysis, rule) if rule else ()):
        gains = matching.by_model("extra_cases")
        rows[0].append(matching.ages if number else paragraph(f"more cases than {rule}", matching.ages))
        for row in rows[1:]:
            row.append(formats.with_limits(gains.get(row[0], NO_RESULT), formats.signed))
    return rows


def _model_row(ranked: ResultRow, judged: ResultRow) -> list[str]:
    ratio = formats.with_limits(judged["eo"], formats.two)
    if judged.details.get("off_target"):
        ratio += f" off target, at {years(judged.horizon or 0)}"
    return [str(ranked.model), formats.with_limits(ranked["auc"], formats.three), ratio]


def _within_ranges(analysis: Analysis) -> list[str]:
    """A block, unless its results are withheld or there are none."""
    auc = analysis.row("ranges_ranking")["auc"]
    if not (auc.n and auc.events):
        return []
    rows = [["model", "AUC", "predicted / observed*"]]
    for line in analysis.rows("ranges_ranking"):
        horizon = analysis.row("calibration", model=line.model).horizon
        rows.append(_model_row(line, analysis.row("ranges_calibration", model=line.model, horizon=horizon)))
    title = f"Within the range of every model: {people_count(auc.n)}, with {counted(auc.events, 'case')}."
    return [f"{title}\n{formats.aligned(rows)}"]


def _selections(analysis: Analysis) -> list[list[str]]:
    return [["selected by", "people", "share", "no answer"]] + [
        [
            str(it.model),
            formats.with_limits(it["selected"], formats.whole),
            formats.with_limits(it["share_selected"], formats.per_cent),
            formats.whole(it["no_answer"].estimate),
        ]
        for it in analysis.rows("selection", versus=None)
    ]
