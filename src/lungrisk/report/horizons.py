"""The main results at each of several horizons, side by side. Of several cohorts, they are those of the combination."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from lungrisk.models.model import ModelAt
from lungrisk.people.vocabulary import outcome_name
from lungrisk.report import formats
from lungrisk.report.formats import ResultFormatter
from lungrisk.report.gains import matchings
from lungrisk.report.overview import write_overview
from lungrisk.report.phrases import paragraph
from lungrisk.results import metrics
from lungrisk.results.metric import Metric
from lungrisk.results.table import NO_ROW, ResultRow
from lungrisk.validation.analyses.calibration import CALIBRATION
from lungrisk.validation.analyses.discrimination import RANKING
from lungrisk.validation.findings import Analysis, Study
from lungrisk.wording import capitalised, years


@dataclass(frozen=True)
class ModelAtHorizon:
    """One row of the table."""

    model: ModelAt
    analysis: Analysis
    ranked: ResultRow
    # At this horizon if it was judged there, and otherwise at the model's own.
    calibrated: ResultRow
    matched: ResultRow = NO_ROW
    # The extra cases, as `matched` holds them; and the rule's name, with any age limits.
    gain: Metric = metrics.EXTRA_CASES
    versus: str = ""

    @property
    def remark_on_calibration(self) -> str:
        if not self.calibrated.results:
            return ""
        horizon = self.calibrated.horizon or 0
        off_target = "off target" if self.calibrated.details["off_target"] else ""
        return paragraph(off_target, "" if horizon == self.analysis.horizon else f"at {years(horizon)}")


@dataclass(frozen=True)
class HorizonTable:
    """One population and one outcome."""

    subject: str
    # A model's horizons are together, and the models are in the order of the first ranking.
    rows: list[ModelAtHorizon]

    @property
    def rules(self) -> list[str]:
        """What the extra cases are counted against. It is nearly always the same at every horizon."""
        return list(dict.fromkeys(row.versus for row in self.rows if row.versus))

    @property
    def gain_heading(self) -> str:
        is_weighted = any(row.analysis.is_weighted for row in self.rows)
        is_estimated = any(row.analysis.has_estimated_cases for row in self.rows)
        heading = f"cases than {self.rules[0]}" if len(self.rules) == 1 else "cases"
        if is_weighted:
            return f"{heading}, weighted"
        return f"{heading}, estimated" if is_estimated else heading

    def remark_on_gain(self, row: ModelAtHorizon) -> str:
        return f"than {row.versus}" if row.versus and len(self.rules) > 1 else ""


@dataclass(frozen=True)
class HorizonVerdict:
    """What a report would say first at a further horizon."""

    subject: str
    headline: str
    # Only those that have not been given already.
    warnings: list[str]


def horizon_tables(study: Study) -> list[HorizonTable]:
    """Empty with one horizon."""
    if not study.further_horizons:
        return []
    rule_names = {rule.id: rule.name for rule in study.rules}
    by_subject: dict[str, list[ModelAtHorizon]] = {}
    for _, alone in sorted(study.by_horizon.items()):
        for analysis in alone.cohorts[0].analyses:
            by_subject.setdefault(_subject(alone, analysis), []).extend(_models_in(analysis, rule_names))
    studies = study.by_horizon.values()
    subjects = dict.fromkeys(_subject(alone, analysis) for alone in studies for analysis in alone.cohorts[0].analyses)
    models = list(dict.fromkeys(model.model.id for alone in studies for model in alone.models))
    return [
        HorizonTable(subject, sorted(by_subject[subject], key=lambda row: models.index(row.model.model.id)))
        for subject in subjects
    ]


def _subject(study: Study, analysis: Analysis) -> str:
    outcome = outcome_name(str(analysis.outcome))
    who = "everyone" if analysis.who == "people" else analysis.who
    subject = f"{capitalised(outcome)} by horizon, in {who}"
    return f"{subject}, with all as one cohort" if len(study.cohorts) > 1 else subject


def _models_in(analysis: Analysis, rule_names: Mapping[str, str]) -> Iterator[ModelAtHorizon]:
    rule = analysis.first_matched_rule
    fair = matchings(analysis, rule)[0] if rule else None
    for model in analysis.models:
        ranked = analysis.row(RANKING, model=model.column)
        calibrated = analysis.row(CALIBRATION, model=model.column, horizon=analysis.horizon)
        if not calibrated.results:
            calibrated = analysis.row(CALIBRATION, model=model.column)
        if rule is None or fair is None:
            yield ModelAtHorizon(model, analysis, ranked, calibrated)
            continue
        matched = analysis.row(fair.table, model=model.column, versus=rule)
        gain = fair.variant(metrics.EXTRA_CASES)
        yield ModelAtHorizon(model, analysis, ranked, calibrated, matched, gain, paragraph(rule_names[rule], fair.ages))


def horizon_verdicts(study: Study) -> list[HorizonVerdict]:
    if not study.further_horizons:
        return []
    first = study.cohorts[0]
    said = {warning for analysis in first.analyses for warning in write_overview(study, first, analysis).warnings}
    verdicts = []
    for alone in study.further_horizons:
        for analysis in alone.cohorts[0].analyses:
            overview = write_overview(alone, alone.cohorts[0], analysis)
            warnings = [warning for warning in overview.warnings if warning not in said]
            verdicts.append(HorizonVerdict(overview.subject, overview.headline, warnings))
    return verdicts


def not_studied_further(study: Study) -> list[str]:
    """What was left out at a further horizon, and not at the first."""
    sentences = []
    for alone in study.further_horizons:
        for first, findings in zip(study.cohorts, alone.cohorts, strict=True):
            place = f" in {findings.cohort}" if len(study.cohorts) > 1 else ""
            opening = f"Not studied{place} at {years(alone.design.horizon)}."
            sentences += [f"{opening} {why}" for why in findings.skipped if why not in first.skipped]
    return sentences


def horizons_summary(study: Study, formatter: ResultFormatter) -> list[str]:
    """Blocks of text, for a terminal."""
    blocks = [
        "\n".join([f"{verdict.subject}. {verdict.headline}.", *verdict.warnings]) for verdict in horizon_verdicts(study)
    ]
    for table in horizon_tables(study):
        rows = [["model", "years", "people", "cases", metrics.AUC.label, "predicted / observed*"]]
        if table.rules:
            rows[0].append(f"more {table.gain_heading}")
        rows += [_cells(table, row, formatter) for row in table.rows]
        blocks.append(f"{table.subject}.\n{formats.aligned(rows)}")
    return blocks + not_studied_further(study)


def _cells(table: HorizonTable, row: ModelAtHorizon, formatter: ResultFormatter) -> list[str]:
    cells = [
        row.model.column,
        f"{row.analysis.horizon:g}",
        formats.whole(row.analysis.n),
        formats.whole(row.analysis.events),
        formatter.with_limits(row.ranked, metrics.AUC),
        paragraph(formatter.with_limits(row.calibrated, metrics.EO), row.remark_on_calibration),
    ]
    if table.rules:
        cells.append(paragraph(formatter.with_limits(row.matched, row.gain), table.remark_on_gain(row)))
    return cells
