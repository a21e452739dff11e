"""The opening of a plan's report, for a terminal."""

from lungrisk.planning import tables
from lungrisk.planning.findings import PlanFindings
from lungrisk.report import formats
from lungrisk.report.phrases import paragraph
from lungrisk.report.plan_answer import answer_parts, headline
from lungrisk.report.plan_limits import SCENARIO, different_models_warning, form_of_life_gained, plan_warnings
from lungrisk.report.plan_view import PlanView
from lungrisk.results import plan_metrics as metrics

_MOST_ROWS = 15
_COLUMNS = (metrics.SCREENED, metrics.DEATHS_AVERTED, metrics.LIFE_YEARS, metrics.FALSE_ALARMS)


def plan_summary(findings: PlanFindings) -> str:
    view = PlanView(findings)
    blocks = [
        "\n".join(plan_warnings(view)),
        headline(view),
        "\n".join(paragraph(f"{part.title}:", part.text, part.detail) for part in answer_parts(view)),
        _totals(view),
        "\n".join(findings.source.warnings),
        different_models_warning(findings),
        paragraph(SCENARIO, form_of_life_gained(findings), "The report gives the limits of this claim."),
    ]
    return "\n\n".join(filter(None, blocks))


def _totals(view: PlanView) -> str:
    """By the names that the files use. Of many strategies, only those that the answer tells of."""
    strategies = view.strategies
    if len(strategies) > _MOST_ROWS:
        strategies = [strategy for strategy in strategies if strategy is view.reference or strategy in view.featured]
    scenario = view.findings.scenario
    headings = ["strategy", *(metric.label.lower() for metric in _COLUMNS)]
    if scenario.costs:
        headings.append(f"cost, {scenario.currency}")
    rows = []
    for strategy in strategies:
        cells = [strategy.name, *(view.formatter.number(view.row(strategy), metric) for metric in _COLUMNS)]
        if scenario.costs:
            cells.append(view.formatter.number(view.row(strategy, tables.COSTS), metrics.COST))
        rows.append(cells)
    return formats.aligned([headings, *rows]) if rows else ""
