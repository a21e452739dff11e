"""What a report says of censoring that depends on risk, and of a lag."""

from lungrisk.models.model import ModelAt
from lungrisk.report.formats import ResultFormatter
from lungrisk.report.lead import Lead
from lungrisk.report.phrases import model_names, paragraph
from lungrisk.results import metrics
from lungrisk.results.table import ResultRow
from lungrisk.results.time_metrics import EO_CENSORING_RATIO, EO_WITHIN_GROUPS
from lungrisk.validation.analyses.calibration import CALIBRATION
from lungrisk.validation.analyses.censoring import CENSORING
from lungrisk.validation.findings import Analysis, Findings, Study
from lungrisk.validation.lag import model_at_lag
from lungrisk.wording import listed, years

_MOST_CHANGE = 0.05
_CONSTANT_HAZARD = "assuming a constant hazard"
_NO_EARLY_DEATHS = "slightly low, as other deaths during the lag are not taken out"


def about_censoring(study: Study, findings: Findings, analysis: Analysis) -> Lead | None:
    lag = _about_the_lag(study.design.lag, analysis) if study.design.lag else ""
    moved = next(filter(_has_moved, analysis.rows(CENSORING)), None)
    if moved is None:
        return Lead(lag) if lag else None
    formatter = ResultFormatter(study.min_cell)
    name = model_names(findings.source, analysis)[moved.model]
    usual = analysis.row(CALIBRATION, model=moved.model, horizon=moved.horizon)
    higher, too_low = ("higher", "low") if moved[EO_CENSORING_RATIO].estimate < 1 else ("lower", "high")
    censored = "left follow-up early, or died," if study.design.method == "km" else "left follow-up early"
    if "smoking_status" in study.design.censoring_by:
        cure = "Add to --censoring-by what else the loss depends on, such as age or pack_years."
    else:
        cure = "Run again with --censoring-by smoking_status, and whatever else the loss depends on, such as age."
    text = paragraph(
        f"With censoring estimated within groups of risk and smoking status, the E/O of {name} is "
        f"{formatter.with_limits(moved, EO_WITHIN_GROUPS)}, not {formatter.with_limits(usual, metrics.EO)}.",
        f"People who {censored} were at {higher} risk than those who stayed, so the observed risk behind the other "
        f"results is too {too_low}.",
        cure,
        lag,
    )
    headline = f"Censoring depends on risk: allowing for it, the E/O of {name} is "
    return Lead(text, headline + formatter.number(moved, EO_WITHIN_GROUPS))


def _has_moved(row: ResultRow) -> bool:
    change = row[EO_CENSORING_RATIO]
    is_clear = change.low > 1 or change.high < 1
    return is_clear and abs(change.estimate - 1) > _MOST_CHANGE and row.has(EO_WITHIN_GROUPS)


def _caveat(model: ModelAt, lag: float) -> str:
    """On its risk after the lag; empty if there is none."""
    if model.is_risk and model_at_lag(model, lag) is None:
        return _CONSTANT_HAZARD
    return _NO_EARLY_DEATHS if model.is_risk and model.model.allows_for_other_death else ""


def _about_the_lag(lag: float, analysis: Analysis) -> str:
    sentences = [
        f"With a lag of {years(lag)}: only people who were then free of the outcome and still followed are studied, "
        "and risks run from then to the horizon. Rules and thresholds select by the risk at baseline."
    ]
    for caveat in (_CONSTANT_HAZARD, _NO_EARLY_DEATHS):
        if names := [model.label for model in analysis.models if _caveat(model, lag) == caveat]:
            sentences.append(f"Risks after the lag, {caveat}: {listed(names)}.")
    return paragraph(*sentences)


def lag_notes(lag: float, analysis: Analysis, row: ResultRow) -> list[str]:
    """For a row that rests on the size of a risk, which is one that can be off target."""
    if not lag or "off_target" not in row.details:
        return []
    caveats = [_caveat(model, lag) for model in analysis.models if model.column in (row.model, row.versus)]
    return [", ".join([f"risk after a lag of {years(lag)}", *filter(None, dict.fromkeys(caveats))])]
