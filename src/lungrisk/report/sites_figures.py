"""The pooled results of a page, with a forest plot for each main metric."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from lungrisk.report import formats
from lungrisk.report.drawing import INK, Drawings, SeriesStyle, house_style
from lungrisk.report.forest import ForestPanel, forest
from lungrisk.report.sites import MainMetric, PooledAnalysis, PooledView
from lungrisk.report.sites_verdict import SitesVerdict, sites_verdict
from lungrisk.results.metric import Metric
from lungrisk.validation.sites import POOLED, PooledResult

MOST_PLOTTED = 4
_SITE_COLOUR = "#0072B2"


@dataclass(frozen=True)
class ForestPlot:
    # Of its file, without the ending.
    name: str
    html: str
    panels: int


@dataclass(frozen=True)
class PooledSection:
    name: str
    analysis: PooledAnalysis
    verdict: SitesVerdict
    plots: dict[Metric, ForestPlot]


def pooled_sections(view: PooledView | None, endings: Sequence[str]) -> tuple[list[PooledSection], dict[str, bytes]]:
    """The sections, and their figures' files by path. `endings` are the formats besides SVG."""
    sections: list[PooledSection] = []
    drawings = Drawings(endings)
    with house_style():
        for analysis in view.analyses if view else []:
            name = re.sub(r"[^a-z0-9]+", "_", f"{analysis.population}_{analysis.outcome or 'selection'}".lower())
            if any(section.name == name for section in sections):
                name += f"_{analysis.horizon or 0:g}y".replace(".", "_")
            plots = {}
            for main in analysis.main_metrics:
                file_name = f"forest_{main.metric.id}_{name}"
                drawings.keep(file_name, forest_plot(analysis.view, main), analysis.view.notices)
                plots[main.metric] = ForestPlot(file_name, drawings.html[file_name], len(main.results[:MOST_PLOTTED]))
            sections.append(PooledSection(name, analysis, sites_verdict(analysis), plots))
    return sections, drawings.files


def forest_plot(view: PooledView, main: MainMetric) -> Figure:
    """A panel for each of the leading models, on one scale, with a row for each site."""
    plotted = main.results[:MOST_PLOTTED]
    rows = {site: SeriesStyle(site, _SITE_COLOUR, "s") for site in view.pooled.sites}
    rows[POOLED] = SeriesStyle("Pooled", INK, "D")
    ends = [
        end
        for pooled in plotted
        for result in (pooled.mean, *pooled.used.values())
        for end in (result.low, result.high)
    ]
    reach = tuple(end for end in ends if math.isfinite(end) and (end > 0 or main.metric.pooling != "log"))
    panels = [_panel(view, pooled, reach) for pooled in plotted]
    return forest(rows, panels, across=min(len(panels), 2), with_limits=True)


def _panel(view: PooledView, pooled: PooledResult, reach: tuple[float, ...]) -> ForestPanel:
    metric = pooled.key.metric
    # In words, since with few sites a bar for the prediction interval would squeeze all the others.
    spread = f"I² {view.i2(pooled)}"
    if pooled.prediction:
        spread += f"; a new {view.noun}: {view.prediction(pooled)}"
    return ForestPanel(
        title=f"{view.label_of(pooled)}\n{spread}",
        axis=metric.label,
        results={**pooled.by_site, POOLED: pooled.mean},
        show=formats.style_of(metric),
        formatter=view.formatter,
        reference=metric.reference_line,
        reach=reach,
        is_log=metric.pooling == "log",
        is_share=metric.style in ("per_cent", "risk"),
    )
