"""Who gains and who is left out: the groups and strategies that the page shows, in words and as a figure."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from matplotlib.figure import Figure

from lungrisk.planning import tables
from lungrisk.planning.strategies import Strategy
from lungrisk.report import formats
from lungrisk.report.drawing import SeriesStyle
from lungrisk.report.forest import ForestPanel, forest
from lungrisk.report.plan_answer import could_be_chance
from lungrisk.report.plan_view import PlanView
from lungrisk.results import plan_metrics as metrics
from lungrisk.results.table import ALL, ResultRow

_MOST_GROUPS, _MOST_STRATEGIES = 16, 3
_COLOUR = "#0072B2"
_SHARES_DRAWN = (metrics.SHARE_ELIGIBLE, metrics.SHARE_OF_LIFE_YEARS)
_MORE_YEARS = metrics.DIFFERENCES[metrics.LIFE_YEARS]


@dataclass(frozen=True)
class ShownGrouping:
    name: str
    # Of its figure's file, without the ending.
    file_name: str
    strategies: list[Strategy]
    # The size of each group that is shown.
    sizes: list[ResultRow]
    groups_not_shown: int
    # By group and strategy.
    rows: dict[tuple[str, str | None], ResultRow]

    @property
    def shown_rows(self) -> list[ResultRow]:
        return [row for size in self.sizes for row in self.of_group(size.subgroup)]

    def of_strategy(self, strategy: Strategy) -> list[ResultRow]:
        return [self.rows[size.subgroup, strategy.name] for size in self.sizes]

    def of_group(self, group: str) -> list[ResultRow]:
        return [self.rows[group, strategy.name] for strategy in self.strategies]


def shown_groupings(view: PlanView) -> list[ShownGrouping]:
    """With the largest groups, the reference, and the first strategies of the answer. The files hold all."""
    findings = view.findings
    strategies = [view.reference, *view.featured] if view.has_reference_rule else view.featured
    strategies = (strategies or view.strategies)[:_MOST_STRATEGIES]
    rows = {(row.subgroup, row.model): row for row in findings.rows(tables.EQUITY)}
    by_grouping: dict[str, list[ResultRow]] = {}
    for size in findings.rows(tables.POPULATION):
        if size.subgroup != ALL:
            by_grouping.setdefault(size.details["grouping"], []).append(size)
    groupings: list[ShownGrouping] = []
    for name, sizes in by_grouping.items():
        file_name = "shares_" + (formats.in_a_file_name(name) or "group")
        while any(grouping.file_name == file_name for grouping in groupings):
            file_name += f"_{len(groupings)}"
        largest = {size.subgroup for size in sorted(sizes, key=_people_in, reverse=True)[:_MOST_GROUPS]}
        shown = [size for size in sizes if size.subgroup in largest]
        groupings.append(ShownGrouping(name, file_name, strategies, shown, len(sizes) - len(shown), rows))
    return groupings


def _people_in(size: ResultRow) -> float:
    return size[metrics.POPULATION].estimate if size.has(metrics.POPULATION) else 0


def equity_in_words(view: PlanView, grouping: ShownGrouping) -> Iterator[str]:
    """A paragraph for each strategy."""
    for strategy in grouping.strategies:
        label, rows = view.labels[strategy.name], grouping.of_strategy(strategy)
        sentences = list(_least_and_most(view, rows))
        if view.has_reference_rule and strategy is not view.reference:
            sentences += _gains_and_losses(rows)
        if sentences:
            yield " ".join([f"{label}:", *sentences])


def _least_and_most(view: PlanView, rows: list[ResultRow]) -> Iterator[str]:
    share = metrics.SHARE_OF_LIFE_YEARS
    rows = sorted((row for row in rows if row.has(share)), key=lambda row: row[share].estimate)
    if rows and rows[0][share].estimate < rows[-1][share].estimate:
        least, most = (f"{view.formatter.number(row, share)} ({_group(row)})" for row in (rows[0], rows[-1]))
        yield f"the groups shown get from {least} to {most} of the life-years that they could gain."


def _gains_and_losses(rows: list[ResultRow]) -> Iterator[str]:
    gaining, losing, unsure, withheld = [], [], [], []
    for row in rows:
        change = row[_MORE_YEARS]
        if change.is_withheld:
            withheld.append(_group(row))
        elif could_be_chance(change):
            unsure.append(_group(row))
        elif change.estimate > 0:
            gaining.append(_group(row))
        elif change.estimate < 0:
            losing.append(_group(row))
    for opening, groups in (
        ("More life-years than under the reference", gaining),
        ("Fewer life-years than under the reference", losing),
        ("A change that could be chance", unsure),
        ("Withheld, and so may gain or lose", withheld),
    ):
        if groups:
            yield f"{opening}: {'; '.join(groups)}."


def _group(row: ResultRow) -> str:
    """Its level alone, unless variables are crossed."""
    words = formats.subgroup(row.subgroup)
    return words if row.subgroup.count("=") > 1 else words.partition(": ")[2]


def shares_figure(view: PlanView, grouping: ShownGrouping) -> Figure:
    """A column of panels for each strategy, with one scale for each share."""
    styles = {size.subgroup: SeriesStyle(formats.subgroup(size.subgroup), _COLOUR, "o") for size in grouping.sizes}
    panels = []
    for metric in _SHARES_DRAWN:
        ends = [end for row in grouping.shown_rows for end in (row[metric].estimate, row[metric].high)]
        for strategy in grouping.strategies:
            panel = ForestPanel(
                title=view.labels[strategy.name],
                axis=metric.label,
                results={row.subgroup: row[metric] for row in grouping.of_strategy(strategy)},
                show=formats.rounded_per_cent,
                formatter=view.formatter,
                reach=(0, 0.1, *filter(math.isfinite, ends)),
                is_share=True,
            )
            panels.append(panel)
    return forest(styles, panels, across=len(grouping.strategies), with_limits=False)
