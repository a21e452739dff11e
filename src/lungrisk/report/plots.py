"""The figures that draw curves."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import cycle
from statistics import median
from textwrap import wrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import LineStyleType

from lungrisk.report import formats
from lungrisk.report.drawing import (
    DASHED,
    GREY,
    INK,
    WIDTH_INCHES,
    SeriesStyle,
    new_figure,
    place,
    wrapped,
    wrapped_title,
)
from lungrisk.results import metrics
from lungrisk.results.metric import Metric
from lungrisk.results.table import ResultRow
from lungrisk.validation.analyses.calibration import CALIBRATION, CALIBRATION_CURVES, CALIBRATION_GROUPS
from lungrisk.validation.analyses.discrimination import AUC_BY_YEAR
from lungrisk.validation.analyses.net_benefit import DECISION_CURVES, NET_BENEFIT, SCREEN_ALL
from lungrisk.validation.analyses.risk_groups import INCIDENCE_CURVES
from lungrisk.validation.analyses.screening import SCREENING
from lungrisk.validation.analyses.thresholds import CAPTURE_CURVES
from lungrisk.validation.findings import Analysis
from lungrisk.wording import years

# By result column.
Styles = Mapping[str, SeriesStyle]
# Matplotlib's, for a line.
LineProperties = dict[str, object]

_MODEL_DASHES: tuple[LineStyleType, ...] = ("-", "-", (0, (4, 1)), (0, (4, 1, 1, 1)), (0, (1, 0.8)))
_RULE_DASHES = ((0, (5, 2)), (0, (1.2, 1.5)), (0, (6, 2, 1, 2)), (0, (9, 3)))
_RULE_MARKERS = "o^sDvP*X"
_PALE = "#a9b1bb"
# A calibration plot gets root scales if its middle group lies within this share of the axis.
_CROWDED = 1 / 12
_SUBGROUPS_ACROSS, _SUBGROUP_TITLE_INCHES = 3, 1.7
_INCIDENCE_INCHES, _AT_RISK_ROW_INCHES = 2.0, 0.14


def grid(
    panels: int, across: int, height: float | None = None, below: float = 0.46, title_lines: int = 2
) -> tuple[Figure, list[Axes]]:
    """Panels with room for a title and for both axes. Without a height they are square."""
    left, above = 0.58, 0.06 + 0.15 * title_lines
    width = min(WIDTH_INCHES / across - left - 0.16, 2.4 if height is None else 4.5)
    step_across, step_down = WIDTH_INCHES / across, above + (height or width) + below
    figure = new_figure(0.15 + step_down * math.ceil(panels / across))
    figure.page_breaks = [0.15 + row * step_down for row in range(1, math.ceil(panels / across))]
    # Half of the last tick's label lies beyond the panel.
    margin = (step_across - width - left) / 2 + left - 0.04
    places = []
    for number in range(panels):
        row, column = divmod(number, across)
        top = 0.15 + above + row * step_down
        places.append(place(figure, margin + column * step_across, top, width, height or width))
    return figure, places


def _lines_by_panel(columns: Sequence[str], styles: Styles) -> list[dict[str, LineProperties]]:
    """No more models in a panel than can be told apart."""
    panels = math.ceil(len(columns) / len(_MODEL_DASHES))
    size = math.ceil(len(columns) / panels)
    return [
        {
            column: {"label": styles[column].label, "color": styles[column].colour, "linestyle": dash, "linewidth": 1.3}
            for column, dash in zip(columns[start : start + size], _MODEL_DASHES, strict=False)
        }
        for start in range(0, len(columns), size)
    ]


def _plot(
    axes: Axes,
    rows: Sequence[ResultRow],
    x_of: Callable[[ResultRow], float],
    metric: Metric,
    properties: LineProperties,
    per: int = 100,
) -> None:
    """The curve of a metric. It breaks where points are withheld, and its label says so."""
    rows = [row for row in rows if row.has(metric) or row[metric].is_withheld]
    xs, ys = [x_of(row) for row in rows], [per * row[metric].estimate for row in rows]
    (line,) = axes.plot(xs, ys)
    line.set(**properties)
    is_shown = np.isfinite(xs) & np.isfinite(ys)
    if not is_shown.all():
        # Without markers, a point on its own leaves no trace.
        is_drawn = is_shown.any() if "marker" in properties else (is_shown[1:] & is_shown[:-1]).any()
        line.set_label(f"{line.get_label()}, {'partly withheld' if is_drawn else 'withheld'}")


def _per_cent(metric: Metric) -> Callable[[ResultRow], float]:
    return lambda row: 100 * row[metric].estimate


def _finish(axes: Axes, legend: str | None = None) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter("{x:g}")
    if legend:
        axes.legend(loc=legend, fontsize=7.5, labelspacing=0.3)  # type: ignore[call-overload]


def calibration_style(row: ResultRow, styles: Styles) -> SeriesStyle:
    style = styles[str(row.model)]
    return replace(style, label=f"{style.label}, off target {row.horizon:g} y") if row.details["off_target"] else style


def calibration(analysis: Analysis, styles: Styles, zoom: float | None = None) -> Figure:
    rows = analysis.rows(CALIBRATION)
    across = {1: 1, 2: 2, 3: 3, 4: 2, 5: 3, 6: 3}.get(len(rows), 4)
    figure, panels = grid(len(rows), across)
    groups_by_row = [analysis.rows(CALIBRATION_GROUPS, model=row.model, horizon=row.horizon) for row in rows]
    curves = [analysis.rows(CALIBRATION_CURVES, model=row.model, horizon=row.horizon) for row in rows]
    tops = list(map(_axis_top, groups_by_row, curves))
    # One scale serves all but a model that is far out, which would squeeze the others into a corner.
    shared_top = max(top for top in tops if top <= 1.6 * median(tops))
    for axes, row, groups, curve, top in zip(panels, rows, groups_by_row, curves, tops, strict=True):
        style = calibration_style(row, styles)
        _calibration_panel(axes, groups, curve, style, zoom or max(shared_top, top))
        axes.set_title("\n".join(wrap(style.label, 18 if len(rows) > 6 else 26)), size=8.5)
    return figure


def calibration_by_subgroup(
    analysis: Analysis, groups_by_subgroup: Mapping[str, list[ResultRow]], styles: Styles
) -> Figure:
    """From each subgroup's groups of risk. Models share a panel, as one for each would take too long to draw.

    As many as can be told apart make a block: their legend, and then a panel for each subgroup, with its own scale.
    """
    # Off target, a model has more than one row.
    rows = {f"{row.model} {row.horizon}": row for row in analysis.rows(CALIBRATION)}
    row_styles = {key: calibration_style(row, styles) for key, row in rows.items()}
    blocks = _lines_by_panel(list(rows), row_styles)
    titles = [wrapped_title(formats.subgroup(label), _SUBGROUP_TITLE_INCHES) for label in groups_by_subgroup]
    block_size = _SUBGROUPS_ACROSS * math.ceil((1 + len(titles)) / _SUBGROUPS_ACROSS)
    title_lines = max(len(title.splitlines()) for title in titles)
    figure, places = grid(block_size * len(blocks), _SUBGROUPS_ACROSS, title_lines=title_lines)
    for number, block in enumerate(blocks):
        legend, *panels = places[number * block_size : (number + 1) * block_size]
        lines = {key: line | {"marker": row_styles[key].marker, "ms": 3, "linewidth": 1} for key, line in block.items()}
        _legend_in_place_of(legend, lines.values())
        for axes, title, groups in zip(panels, titles, groups_by_subgroup.values(), strict=False):
            by_model = {key: [row for row in groups if f"{row.model} {row.horizon}" == key] for key in lines}
            _shared_calibration_panel(axes, by_model, lines)
            axes.set_title(title, size=8.5)
        for spare in panels[len(titles) :]:
            spare.remove()
    return figure


def _legend_in_place_of(axes: Axes, lines: Iterable[LineProperties]) -> None:
    handles = []
    for properties in lines:
        handle = Line2D([], [])
        handle.set(**properties | {"label": wrapped(str(properties["label"]), _SUBGROUP_TITLE_INCHES)})
        handles.append(handle)
    axes.set_axis_off()
    axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(-0.25, 1), handlelength=3)


def _shared_calibration_panel(
    axes: Axes, groups_by_model: Mapping[str, list[ResultRow]], lines: Mapping[str, LineProperties]
) -> None:
    """A line joins each model's groups of risk."""
    predicted_of = _per_cent(metrics.MEAN_RISK)
    every_group = [row for groups in groups_by_model.values() for row in groups]
    top = _axis_top(every_group, [])
    _mark_equality(axes, top)
    medians = []
    for key, groups in groups_by_model.items():
        shown = [row for row in groups if row.has(metrics.MEAN_RISK)]
        _mark_intervals(axes, shown, str(lines[key]["color"]), linewidth=0.8, alpha=0.4)
        _plot(axes, groups, predicted_of, metrics.OBSERVED_RISK, lines[key] | {"clip_on": False})
        if shown:
            medians.append(median(map(predicted_of, shown)))
    _finish_calibration(axes, every_group, top, middle=min(medians, default=top))


def _axis_top(groups: list[ResultRow], curve: list[ResultRow]) -> float:
    """In per cent: beyond every group; or, if the highest is withheld, beyond the smooth curve."""
    risks = [risk for row in groups for risk in (row[metrics.MEAN_RISK].estimate, row[metrics.OBSERVED_RISK].high)]
    if groups and groups[-1][metrics.MEAN_RISK].is_withheld:
        risks += [row[metrics.PREDICTED_RISK].estimate for row in curve]
    return 105 * max(filter(math.isfinite, risks), default=0.01)


def _calibration_panel(
    axes: Axes, groups: list[ResultRow], curve: list[ResultRow], style: SeriesStyle, top: float
) -> None:
    predicted_of, observed_of = _per_cent(metrics.MEAN_RISK), _per_cent(metrics.OBSERVED_RISK)
    shown = [row for row in groups if row.has(metrics.MEAN_RISK) and max(predicted_of(row), observed_of(row)) <= top]
    predicted = list(map(predicted_of, shown))
    _mark_equality(axes, top)
    faint: LineProperties = {"color": style.colour, "linewidth": 1, "alpha": 0.45}
    _plot(axes, curve, _per_cent(metrics.PREDICTED_RISK), metrics.OBSERVED_RISK, faint)
    _mark_intervals(axes, shown, style.colour, linewidth=1.1)
    axes.plot(predicted, list(map(observed_of, shown)), style.marker, color=style.colour, ms=3.5, clip_on=False)
    _finish_calibration(axes, groups, top, middle=median(predicted) if predicted else top)


def _mark_equality(axes: Axes, top: float) -> None:
    axes.plot([0, top], [0, top], color=GREY, linewidth=0.9, linestyle=DASHED)


def _mark_intervals(
    axes: Axes, groups: list[ResultRow], colour: str, *, linewidth: float, alpha: float | None = None
) -> None:
    predicted = list(map(_per_cent(metrics.MEAN_RISK), groups))
    lows = [100 * row[metrics.OBSERVED_RISK].low for row in groups]
    highs = [100 * row[metrics.OBSERVED_RISK].high for row in groups]
    axes.vlines(predicted, lows, highs, colour, linewidth=linewidth, alpha=alpha)


def _finish_calibration(axes: Axes, groups: list[ResultRow], top: float, *, middle: float) -> None:
    """`middle` is the predicted risk of the middle group, in per cent."""
    if withheld := sum(row[metrics.MEAN_RISK].is_withheld for row in groups):
        remark = f"{withheld} of {len(groups)} groups withheld"
        axes.text(0.04, 0.98, remark, transform=axes.transAxes, va="top", color=GREY, size=7.5)
    axes.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted risk, %", ylabel="Observed risk, %")
    _finish(axes)
    if middle < top * _CROWDED:
        _use_root_scales(axes, top)


def _use_root_scales(axes: Axes, top: float) -> None:
    ticks = [tick for tick in (0, 0.05, 0.2, 1, 5, 15, 40) if tick <= top and not 0 < tick < top / 40]
    root = (lambda risk: np.sqrt(np.maximum(risk, 0)), np.square)
    axes.set_xscale("function", functions=root)
    axes.set_yscale("function", functions=root)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted, % (root scale)")


def decision_curves(analysis: Analysis, styles: Styles, rules: Mapping[str, str]) -> Figure:
    def threshold_of(row: ResultRow) -> float:
        return 100 * float(row.details["threshold"])

    panels = []
    for horizon in sorted({row.horizon or 0 for row in analysis.rows(DECISION_CURVES)}):
        strategies = [str(row.model) for row in analysis.rows(NET_BENEFIT, horizon=horizon)]
        for lines in _lines_by_panel([column for column in strategies if column in styles], styles):
            # More rules than dashes could not be told apart; the table has them all.
            for rule, dash in zip((rule for rule in rules if rule in strategies), _RULE_DASHES, strict=False):
                lines[rule] = {"label": rules[rule], "color": INK, "linestyle": dash, "linewidth": 1.3}
            lines[SCREEN_ALL] = {"label": "Screen everyone", "color": _PALE, "linewidth": 1.3}
            panels.append((horizon, lines))
    figure, places = grid(len(panels), min(len(panels), 2), height=2.4)
    for axes, (horizon, lines) in zip(places, panels, strict=True):
        curves = {name: analysis.rows(DECISION_CURVES, model=name, horizon=horizon) for name in lines}
        for name, curve in curves.items():
            _plot(axes, curve, threshold_of, metrics.NET_BENEFIT, lines[name], per=1000)
        axes.axhline(0, color=GREY, linewidth=0.7)
        benefits = [1000 * row[metrics.NET_BENEFIT].estimate for curve in curves.values() for row in curve]
        top = 1.08 * max([0.5, *filter(math.isfinite, benefits)])
        axes.set(xlim=(0, threshold_of(curves[SCREEN_ALL][-1])), ylim=(-0.12 * top, top))
        axes.set(
            title=f"Within {years(horizon)}", xlabel="Risk threshold, %", ylabel="Net cases found per 1,000 people"
        )
        _finish(axes, "upper right")
    return figure


def capture(analysis: Analysis, styles: Styles, rules: Mapping[str, str]) -> Figure:
    panels = _lines_by_panel(list(styles), styles)
    figure, places = grid(len(panels), min(len(panels), 2), height=2.6)
    for axes, lines in zip(places, panels, strict=True):
        axes.plot([0, 100], [0, 100], color=_PALE, linewidth=0.9, linestyle=DASHED)
        for column, properties in lines.items():
            curve = analysis.rows(CAPTURE_CURVES, model=column)
            _plot(axes, curve, _per_cent(metrics.SHARE_SCREENED), metrics.SENSITIVITY, properties)
        _mark_rules(axes, analysis, rules)
        axes.set(xlim=(0, 100), ylim=(0, 100), xlabel="People screened, %", ylabel="Cases found, %")
        _finish(axes, "lower right")
    return figure


def _mark_rules(axes: Axes, analysis: Analysis, rules: Mapping[str, str]) -> None:
    share_of = _per_cent(metrics.SHARE_SELECTED)
    rows = [row for rule in rules for row in analysis.rows(SCREENING, model=rule)]
    for number, (row, marker) in enumerate(zip(rows, cycle(_RULE_MARKERS), strict=False)):
        # The legend has room for as many rules as there are markers.
        is_named = number < len(_RULE_MARKERS)
        colour, sensitivity = INK if is_named else _PALE, row[metrics.SENSITIVITY]
        axes.vlines(share_of(row), 100 * sensitivity.low, 100 * sensitivity.high, colour, linewidth=0.9)
        properties: LineProperties = {"marker": marker, "ms": 5, "linestyle": "", "clip_on": False, "color": colour}
        if is_named:
            properties["label"] = rules[str(row.model)]
        _plot(axes, [row], share_of, metrics.SENSITIVITY, properties)


def auc_by_year(analysis: Analysis, styles: Styles) -> Figure:
    panels = _lines_by_panel(list(styles), styles)
    figure, places = grid(len(panels), min(len(panels), 2), height=1.9)
    aucs = [row[metrics.AUC_BY_YEAR].estimate for row in analysis.rows(AUC_BY_YEAR) if row.has(metrics.AUC_BY_YEAR)]
    spread = max(max(aucs) - min(aucs), 0.1)
    for axes, lines in zip(places, panels, strict=True):
        for column, properties in lines.items():
            curve = analysis.rows(AUC_BY_YEAR, model=column)
            marked = properties | {"marker": styles[column].marker, "ms": 3}
            _plot(axes, curve, lambda row: row.horizon or 0, metrics.AUC_BY_YEAR, marked, per=1)
        # The legend goes below the lowest curve.
        axes.set(ylim=(min(aucs) - spread * (0.2 + 0.16 * len(lines)), max(aucs) + spread / 10))
        axes.set(xlabel="Years of follow-up", ylabel=metrics.AUC.label)
        _finish(axes, "lower left")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def incidence(analysis: Analysis, styles: Styles) -> Figure:
    rows = [row for row in analysis.rows(INCIDENCE_CURVES) if row.model in styles]
    # By result column, then by risk group.
    curves: dict[str, dict[str, list[ResultRow]]] = {column: {} for column in styles}
    for row in rows:
        curves[str(row.model)].setdefault(row.subgroup, []).append(row)
    below = 0.75 + _AT_RISK_ROW_INCHES * max(map(len, curves.values()))
    figure, places = grid(len(styles), len(styles), _INCIDENCE_INCHES, below)
    top = 105 * max([0.001, *(row[metrics.RISK_BY_THEN].estimate for row in rows if row.has(metrics.RISK_BY_THEN))])
    ticks = range(0, math.floor(analysis.horizon) + 1, math.ceil(analysis.horizon / 4))
    for axes, (column, groups) in zip(places, curves.items(), strict=True):
        _incidence_panel(axes, list(groups.values()), styles[column].colour, ticks)
        axes.set(xlim=(0, analysis.horizon * 1.03), ylim=(0, top))
        axes.set(title=styles[column].label, xlabel="Years", ylabel="Observed risk, %")
        _finish(axes, "upper left")
        axes.set_xticks(ticks)
    return figure


def _incidence_panel(axes: Axes, curves: list[list[ResultRow]], colour: str, ticks: range) -> None:
    """From the highest risk group down, with the numbers at risk below."""
    title_height = -0.55 / _INCIDENCE_INCHES
    axes.text(0, title_height, metrics.AT_RISK.label, transform=axes.transAxes, size=7.5, weight="bold", va="center")
    for position, curve in enumerate(reversed(curves), 1):
        group = len(curves) + 1 - position
        tint = 0.3 + 0.7 * group / len(curves)
        properties: LineProperties = {
            "color": tuple(1 - tint * (1 - channel) for channel in to_rgb(colour)),
            "label": f"Group {group}" + {1: " (lowest)", len(curves): " (highest)"}.get(group, ""),
            "linewidth": 1.3,
            "linestyle": _MODEL_DASHES[position % len(_MODEL_DASHES)],
        }
        _plot(axes, curve, lambda row: row.details["years"], metrics.RISK_BY_THEN, properties)
        height = -(0.55 + _AT_RISK_ROW_INCHES * position) / _INCIDENCE_INCHES
        axes.text(-0.14, height, str(group), transform=axes.transAxes, size=7, ha="right", va="center", weight="bold")
        for row in curve:
            year = row.details["years"]
            if year in ticks:
                at_risk = formats.whole(row[metrics.AT_RISK].whole_number)
                axes.text(year, height, at_risk, transform=axes.get_xaxis_transform(), size=7, ha="center", va="center")
