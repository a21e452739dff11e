"""Whose risks are the right size: in everyone, and within the models' ranges."""

from collections import defaultdict
from enum import Enum, auto

from lungrisk.people.vocabulary import outcome_name
from lungrisk.report.formats import ResultFormatter
from lungrisk.report.phrases import MOST_NAMED, TOO_FEW_EVENTS, ModelNames, each_model, named_or_counted, paragraph
from lungrisk.results.metrics import EO, SLOPE
from lungrisk.results.table import ResultRow, ResultTable
from lungrisk.validation.analyses import model_ranges
from lungrisk.validation.analyses.calibration import CALIBRATION
from lungrisk.validation.design import StudyDesign
from lungrisk.validation.findings import Analysis
from lungrisk.wording import listed, years


class _Verdict(Enum):
    OVER_PREDICTS = auto()
    UNDER_PREDICTS = auto()
    UNCLEAR = auto()
    TOO_FEW_EVENTS = auto()
    WITHHELD = auto()


def _verdict_on(row: ResultRow) -> _Verdict:
    ratio = row[EO]
    if ratio.is_withheld:
        return _Verdict.WITHHELD
    if not ratio.has_events(TOO_FEW_EVENTS):
        return _Verdict.TOO_FEW_EVENTS
    if ratio.low > 1:
        return _Verdict.OVER_PREDICTS
    return _Verdict.UNDER_PREDICTS if ratio.high < 1 else _Verdict.UNCLEAR


def at_own_horizon(analysis: Analysis, table: ResultTable, model: str | None, **wanted: object) -> ResultRow:
    """A model's row of another table, at the horizon of its first row of calibration."""
    return analysis.row(table, model=model, horizon=analysis.row(CALIBRATION, model=model).horizon, **wanted)


def within_ranges(analysis: Analysis, overall: ResultRow) -> ResultRow:
    """The counterpart of a row of calibration."""
    return analysis.row(model_ranges.CALIBRATION, model=overall.model, horizon=overall.horizon)


def calibrated_otherwise_within_ranges(analysis: Analysis) -> list[ResultRow]:
    """The rows of the models whose verdict on E/O is another there, and not just for want of people."""
    rows = []
    for model in analysis.models:
        overall = analysis.row(CALIBRATION, model=model.column)
        inside = within_ranges(analysis, overall)
        has_moved = not inside[EO].low <= overall[EO].estimate <= inside[EO].high
        is_another = _verdict_on(inside) not in (_Verdict.TOO_FEW_EVENTS, _Verdict.WITHHELD, _verdict_on(overall))
        if has_moved and is_another:
            rows.append(inside)
    return rows


def models_with_distorted_slopes(analysis: Analysis) -> list[str | None]:
    """Those whose slope lies outside the interval of that within the models' ranges."""
    models = []
    for row in analysis.rows(CALIBRATION):
        slope, inside = row[SLOPE].estimate, within_ranges(analysis, row)[SLOPE]
        if slope < inside.low or slope > inside.high:
            models.append(row.model)
    return list(dict.fromkeys(models))


def calibration_verdict(analysis: Analysis, names: ModelNames, design: StudyDesign, formatter: ResultFormatter) -> str:
    if not analysis.rows(CALIBRATION):
        outcome = outcome_name(str(analysis.outcome))
        text = f"Not judged: no model here gives the risk of {outcome} at a horizon that this cohort can show."
        could_be = not design.off_target and any(model.is_risk for model in analysis.models)
        return f"{text} The option --off-target judges risks regardless." if could_be else text

    # Each model's name, after the per cent by which it is out.
    by_verdict: dict[_Verdict, list[tuple[float, str]]] = defaultdict(list)
    for model in analysis.models:
        # A model's first row is at its own horizon.
        for row in analysis.rows(CALIBRATION, model=model.column)[:1]:
            name = names[row.model]
            if row.details["off_target"]:
                name += f" (off target, at {years(row.horizon or 0)})"
            by_verdict[_verdict_on(row)].append((100 * abs(row[EO].estimate - 1), name))

    sentences = [
        each_model("predict", by_verdict[_Verdict.OVER_PREDICTS], "%", "too many cases"),
        each_model("predict", by_verdict[_Verdict.UNDER_PREDICTS], "%", "too few cases"),
    ]
    for verdict, sentence in (
        (_Verdict.UNCLEAR, "For {}, the gap between predicted and observed could be chance."),
        (_Verdict.TOO_FEW_EVENTS, "There are too few events to judge {}."),
        (_Verdict.WITHHELD, "For {}, predicted / observed is withheld."),
    ):
        if by_verdict[verdict]:
            sentences.append(sentence.format(named_or_counted([name for _, name in by_verdict[verdict]])))
    otherwise = calibrated_otherwise_within_ranges(analysis)
    if len(otherwise) > MOST_NAMED:
        sentences.append(f"Within the models' ranges that changes for {len(otherwise)} models.")
    elif otherwise:
        ratios = listed(f"{formatter.number(row, EO)} for {names[row.model]}" for row in otherwise)
        sentences.append(f"Within the models' ranges that changes: predicted / observed is {ratios}.")
    return paragraph(*sentences)
