"""`report.html` with its figures, and the set of files that a validation writes."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from lungrisk.cohorts.flow import LeftOut, Stage
from lungrisk.cohorts.imputation.chain import CYCLES, MOST_FITTED
from lungrisk.criteria.rules import NEVER_ASKED
from lungrisk.people.dates import spell_date
from lungrisk.people.vocabulary import outcome_name
from lungrisk.report import arranging, formats
from lungrisk.report.catalogue import prediction, provenance
from lungrisk.report.drawing import Look, house_style, looks_for, notices_for, to_bytes, to_svg
from lungrisk.report.figures import MOST_SIDE_BY_SIDE, draw_figures, side_by_side
from lungrisk.report.gains import matchings
from lungrisk.report.opening import SYNTHETIC, Opening, subject_of, write_opening
from lungrisk.report.phrases import TOO_FEW_EVENTS
from lungrisk.report.record import RECORD_FILE, Run, run_record
from lungrisk.report.tables import as_csv, report_tables, results_table
from lungrisk.report.tripod import tripod_items
from lungrisk.report.verdicts import has_people_outside_ranges, slope_within_ranges, slopes_not_borne_out
from lungrisk.results.identifying import SMALLEST_GROUP
from lungrisk.results.table import ResultRow
from lungrisk.scoring.coverage import by_reason
from lungrisk.stats import needless_per_case
from lungrisk.validation.analyses.calibration import FEW_EVENTS
from lungrisk.validation.analyses.model_ranges import range_cautions
from lungrisk.validation.analyses.net_benefit import SHARE_FOR_A_CURVE
from lungrisk.validation.findings import Analysis, Findings, Study
from lungrisk.version import __version__
from lungrisk.wording import listed, years

REPORT_FILE = "report.html"


@dataclass(frozen=True)
class Section:
    name: str
    findings: Findings
    analysis: Analysis
    opening: Opening
    notices: str
    # SVG, by kind of figure.
    figures: dict[str, str] = field(default_factory=dict)


def report_files(study: Study, run: Run, page_name: str = REPORT_FILE) -> dict[str, bytes]:
    """Each output, by its path in the folder."""
    # The most distinct colours go to the models that lead.
    looks, rules = looks_for(study.models), {it.id: it.name for it in study.rules}
    files = {f"tables/{name}.csv": as_csv(table).encode() for name, table in report_tables(study).items()}
    files["results.csv"] = as_csv(results_table(study)).encode()

    def keep(section: Section, kind: str, figure: Figure) -> None:
        name = f"{kind}_{section.name}"
        section.figures[kind] = to_svg(figure, name, section.notices)
        files[f"figures/{name}.svg"] = section.figures[kind].encode()
        files.update({f"figures/{name}.{it}": to_bytes(figure, it, section.notices) for it in run.figures})

    sections, comparisons = _sections(study), list[Section]()
    with house_style():
        for section in sections:
            for kind, figure in draw_figures(section.analysis, looks, rules):
                keep(section, kind, figure)
        for section, figure in _side_by_side(sections, looks):
            keep(section, "cohorts", figure)
            comparisons.append(section)

    page = templates().get_template(REPORT_FILE)
    numbers = {"figure_numbers": count(1), "table_numbers": count(1)}
    facts = {"study": study, "design": study.design, "run": run, "sections": sections, "comparisons": comparisons}
    files[page_name] = page.render(**facts, **numbers, looks=looks, rule_names=rules).encode()
    return files | {RECORD_FILE: run_record(study, run, files).encode()}


def _sections(study: Study) -> list[Section]:
    sections = list[Section]()
    for findings, analysis in study.analyses:
        parts = [*[findings.cohort] * (len(study.cohorts) > 1), analysis.population, analysis.outcome or "selection"]
        name = "_".join(re.sub(r"[^a-z0-9]+", "_", part.lower())[:40].strip("_") for part in parts)
        name += f"_{len(sections)}" * any(section.name == name for section in sections)
        notices = notices_for(findings.source.models, synthetic=findings.source.synthetic)
        sections.append(Section(name, findings, analysis, write_opening(study, findings, analysis), notices))
    return sections


def _side_by_side(sections: list[Section], looks: Mapping[str, Look]) -> list[tuple[Section, Figure]]:
    """For each population and outcome that several cohorts have: its first section, and the figure."""
    alike: dict[str, list[Section]] = {}
    for it in (it for it in sections if it.analysis.outcome):
        alike.setdefault(subject_of(it.analysis), []).append(it)
    return [
        (same[0], side_by_side({it.findings.name: it.analysis for it in same}, looks))
        for same in alike.values()
        if len(same) > 1
    ]


class _Templates(Environment):
    def getitem(self, obj: Any, argument: Any) -> Any:
        """Filters such as `map` try an item first, and a line has an item of every name."""
        return (
            getattr(obj, argument)
            if isinstance(obj, ResultRow) and hasattr(obj, argument)
            else super().getitem(obj, argument)
        )


def templates() -> Environment:
    environment = _Templates(
        loader=PackageLoader("lungrisk.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"years": years, "listed": listed, "outcome_name": outcome_name, "next": next}
    environment.filters |= {"prediction": prediction, "provenance": provenance, "subject": subject_of}
    environment.filters["as_json"] = partial(json.dumps, indent=2, ensure_ascii=False)
    environment.tests["has_people_outside_ranges"] = has_people_outside_ranges
    environment.tests["holding"] = lambda row, metric: metric in row
    environment.tests["having_rows"] = lambda analysis, table: bool(analysis.rows(table))
    environment.globals.update(
        show=formats,
        arrange=arranging,
        Stage=Stage,
        LeftOut=LeftOut,
        version=__version__,
        synthetic_notice=SYNTHETIC,
        never_asked=NEVER_ASKED,
        fewest_described=SMALLEST_GROUP,
        by_reason=by_reason,
        spell_date=spell_date,
        needless_per_case=needless_per_case,
        tripod_items=tripod_items,
        matchings=matchings,
        range_cautions=range_cautions,
        slope_within_ranges=slope_within_ranges,
        slopes_not_borne_out=slopes_not_borne_out,
        cycles=CYCLES,
        most_fitted=MOST_FITTED,
        most_rules_in_opening=3,
        most_side_by_side=MOST_SIDE_BY_SIDE,
        few_events=FEW_EVENTS,
        too_few_events=TOO_FEW_EVENTS,
        share_for_a_curve=SHARE_FOR_A_CURVE,
    )
    return environment
