"""A plan's `report.html`, with its figures and its Word file."""

from dataclasses import asdict
from itertools import count

from lungrisk.cohorts.flow import Stage
from lungrisk.models.published import screening
from lungrisk.planning import resources
from lungrisk.planning.findings import PlanFindings
from lungrisk.planning.strategies import POPULATION_AGES, Basis
from lungrisk.report import page_tables, plan_limits
from lungrisk.report.downloads import finished_page
from lungrisk.report.drawing import Drawings, house_style, notices_for
from lungrisk.report.phrases import paragraph
from lungrisk.report.plan_answer import answer_parts, headline
from lungrisk.report.plan_equity import equity_in_words, shares_figure, shown_groupings
from lungrisk.report.plan_frontier import PHONE, SLIDE, TITLES, can_be_drawn, frontier_figure
from lungrisk.report.plan_view import PlanView
from lungrisk.report.record import Run
from lungrisk.report.templating import templates
from lungrisk.results import plan_metrics
from lungrisk.stats.frontier import Status

# What this page's templates may use, besides what `templates` gives to every page.
_PAGE_NAMES = {
    "Basis": Basis,
    "Column": page_tables.MetricColumn,
    "Stage": Stage,
    "Status": Status,
    "equity_in_words": equity_in_words,
    "frontier_titles": TITLES,
    "limits": plan_limits,
    "page_tables": page_tables,
    "plan_metrics": plan_metrics,
    "population_ages": POPULATION_AGES,
    "resources": resources,
    "screening": screening,
}


def page_files(findings: PlanFindings, run: Run) -> dict[str, bytes]:
    """By their paths in the folder."""
    view = PlanView(findings)
    notices = paragraph(notices_for((), synthetic=findings.source.synthetic), view.formatter.notice)
    groupings, drawings = shown_groupings(view), Drawings(run.figures)
    with house_style():
        for frontier in view.frontiers:
            if can_be_drawn(view, frontier):
                # Only the first is drawn twice, to save time. A slide's footnote has its notices, in larger type.
                for_phones = None if drawings.html else frontier_figure(view, frontier, PHONE)
                slide = frontier_figure(view, frontier, SLIDE)
                drawings.keep(f"frontier_{frontier.name}", slide, for_phones=for_phones)
        for grouping in groupings:
            drawings.keep(grouping.file_name, shares_figure(view, grouping), notices)

    template = templates().get_template("plan.html")
    page = template.render(
        _PAGE_NAMES,
        view=view,
        findings=findings,
        scenario=findings.scenario,
        prices=asdict(findings.scenario.costs) if findings.scenario.costs else {},
        run=run,
        headline=headline(view),
        answer=list(answer_parts(view)),
        groupings=groupings,
        drawings=drawings.html,
        section={"notices": notices},
        formatter=view.formatter,
        figure_numbers=count(1),
        table_numbers=count(1),
    )
    return drawings.files | finished_page(page, run.tables)
