"""`report.html` with its figures, and the set of files that a validation writes."""

from dataclasses import dataclass, field
from itertools import count

from matplotlib.figure import Figure

from lungrisk.cohorts.cohort import NOT_SCORED, NOTED
from lungrisk.cohorts.flow import LeftOut, Stage
from lungrisk.cohorts.imputation.chain import CYCLES, MOST_FITTED
from lungrisk.files.targets import RECORD_FILE, REPORT_FILE
from lungrisk.people.dates import spell_date
from lungrisk.report import calibration_verdict, horizons, page_tables
from lungrisk.report.downloads import finished_page
from lungrisk.report.drawing import Drawings, house_style, model_styles, notices_for
from lungrisk.report.figures import MOST_SIDE_BY_SIDE, FigureKind, StudyFigures
from lungrisk.report.formats import ResultFormatter, in_a_file_name
from lungrisk.report.gains import matchings
from lungrisk.report.horizons_figure import horizons_figure
from lungrisk.report.overview import Overview, subject_of, write_overview
from lungrisk.report.phrases import TOO_FEW_EVENTS, paragraph
from lungrisk.report.ranking_verdict import has_people_outside_ranges
from lungrisk.report.record import Run, run_record
from lungrisk.report.sites import view_of
from lungrisk.report.sites_figures import pooled_sections
from lungrisk.report.tables import as_csv, report_tables, results_table, table_files
from lungrisk.report.templating import templates
from lungrisk.report.tripod import tripod_items
from lungrisk.results.disclosure import FEWEST_FOR_THREE_DIGITS, ROUNDED_TO
from lungrisk.scoring.coverage import by_reason
from lungrisk.stats import needless_per_case
from lungrisk.validation.analyses.calibration import CALIBRATION, FEW_EVENTS
from lungrisk.validation.analyses.model_ranges import range_cautions
from lungrisk.validation.analyses.net_benefit import SHARE_FOR_A_CURVE
from lungrisk.validation.analyses.subgroups import left_out_label
from lungrisk.validation.findings import Analysis, Findings, Study
from lungrisk.validation.sites_results_file import RESULTS_FILE

# What this page's templates may use, besides what `templates` gives to every page.
PAGE_NAMES = {
    "Column": page_tables.MetricColumn,
    "FigureKind": FigureKind,
    "LeftOut": LeftOut,
    "Stage": Stage,
    "page_tables": page_tables,
    "calibration": calibration_verdict,
    "horizons": horizons,
    "by_reason": by_reason,
    "has_people_outside_ranges": has_people_outside_ranges,
    "left_out_label": left_out_label,
    "matchings": matchings,
    "needless_per_case": needless_per_case,
    "range_cautions": range_cautions,
    "spell_date": spell_date,
    "subject_of": subject_of,
    "tripod_items": tripod_items,
    "not_scored": NOT_SCORED,
    "noted": NOTED,
    "cycles": CYCLES,
    "most_fitted": MOST_FITTED,
    "most_rules_in_overview": 3,
    "most_side_by_side": MOST_SIDE_BY_SIDE,
    "few_events": FEW_EVENTS,
    "too_few_events": TOO_FEW_EVENTS,
    "share_for_a_curve": SHARE_FOR_A_CURVE,
    "rounded_to": ROUNDED_TO,
    "fewest_for_three_digits": FEWEST_FOR_THREE_DIGITS,
}


@dataclass(frozen=True)
class Section:
    name: str
    findings: Findings
    analysis: Analysis
    overview: Overview
    notices: str
    # HTML.
    figures: dict[FigureKind, str] = field(default_factory=dict)


def report_files(study: Study, run: Run, page_name: str = REPORT_FILE) -> dict[str, bytes]:
    """Each output, by its path in the folder."""
    files = table_files(report_tables(study))
    files[RESULTS_FILE] = as_csv(results_table(study)).encode()
    drawings = Drawings(run.figures)

    def keep(section: Section, kind: FigureKind, figure: Figure) -> None:
        name = f"{kind}_{section.name}"
        # Drawing is most of a small study's time, so only the figure that gives the answer is drawn twice.
        for_phones = figures.summary(section.analysis, for_phones=True) if kind is FigureKind.SUMMARY else None
        drawings.keep(name, figure, section.notices, for_phones)
        section.figures[kind] = drawings.html[name]

    formatter = ResultFormatter(study.min_cell)
    # The most distinct colours go to the models that lead.
    styles = model_styles(study.models)
    rule_names = {rule.id: rule.name for rule in study.rules}
    figures = StudyFigures(styles, rule_names, formatter)
    sections = _sections(study, formatter)
    # Every figure needs people who stand for a cohort.
    drawn = [] if study.design.is_only_matched else sections
    horizon_notices, horizons_plot = _notices_on_every_horizon(study, formatter), ""
    with house_style():
        for table in horizons.horizon_tables(study)[:1]:
            name = f"horizons_{sections[0].name}"
            drawings.keep(name, horizons_figure(table, styles, formatter), horizon_notices)
            horizons_plot = drawings.html[name]
        for section in drawn:
            for kind, figure in figures.draw(section.analysis):
                keep(section, kind, figure)
        for alike in _shared_by_cohorts(drawn):
            by_cohort = {section.findings.name: section.analysis for section in alike}
            keep(alike[0], FigureKind.COHORTS, figures.side_by_side(by_cohort))

    of_all_cohorts, forest_plots = pooled_sections(view_of(study), run.figures)
    files |= drawings.files | forest_plots
    template = templates().get_template(REPORT_FILE)
    page = template.render(
        PAGE_NAMES,
        study=study,
        design=study.design,
        run=run,
        sections=sections,
        pooled_sections=of_all_cohorts,
        comparisons=[section for section in sections if FigureKind.COHORTS in section.figures],
        has_range_check=any(has_people_outside_ranges(section.analysis) for section in sections),
        has_calibration=any(section.analysis.rows(CALIBRATION) for section in sections),
        horizon_notices=horizon_notices,
        horizons_plot=horizons_plot,
        styles=styles,
        rule_names=rule_names,
        formatter=formatter,
        figure_numbers=count(1),
        table_numbers=count(1),
    )
    files |= finished_page(page, run.tables, name=page_name)
    return files | {RECORD_FILE: run_record(study, run, files).encode()}


def _sections(study: Study, formatter: ResultFormatter) -> list[Section]:
    sections = list[Section]()
    for findings, analysis in study.analyses:
        parts = [analysis.population, analysis.outcome or "selection"]
        if len(study.cohorts) > 1:
            parts.insert(0, findings.cohort)
        name = "_".join(map(in_a_file_name, parts))
        if any(section.name == name for section in sections):
            name += f"_{len(sections)}"
        notices = paragraph(notices_for(findings.source.models, synthetic=findings.source.synthetic), formatter.notice)
        sections.append(Section(name, findings, analysis, write_overview(study, findings, analysis), notices))
    return sections


def _notices_on_every_horizon(study: Study, formatter: ResultFormatter) -> str:
    models = [model for alone in study.by_horizon.values() for model in alone.models]
    return paragraph(notices_for(models, synthetic=study.synthetic), formatter.notice)


def _shared_by_cohorts(sections: list[Section]) -> list[list[Section]]:
    """The sections of each population and outcome that several cohorts have."""
    by_subject: dict[str, list[Section]] = {}
    for section in sections:
        if section.analysis.outcome:
            by_subject.setdefault(subject_of(section.analysis), []).append(section)
    return [alike for alike in by_subject.values() if len(alike) > 1]
