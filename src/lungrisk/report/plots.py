"""The figures that draw curves."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from statistics import median
from textwrap import wrap

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from matplotlib.typing import LineStyleType

from lungrisk.report import formats
from lungrisk.report.drawing import DASHED, GREY, INK, WIDTH_INCHES, Look, new_figure, place
from lungrisk.results.table import ResultRow
from lungrisk.validation.analyses.net_benefit import SCREEN_ALL
from lungrisk.validation.findings import Analysis
from lungrisk.wording import years

_MODEL_DASHES: tuple[LineStyleType, ...] = ("-", "-", (0, (4, 1)), (0, (4, 1, 1, 1)), (0, (1, 0.8)))
_RULE_DASHES = ((0, (5, 2)), (0, (1.2, 1.5)), (0, (6, 2, 1, 2)), (0, (9, 3)))
_RULE_MARKERS = "o^sDvP*X"
_PALE = "#a9b1bb"
_CROWDED = 12


def grid(panels: int, across: int, height: float | None = None, below: float = 0.46) -> tuple[Figure, list[Axes]]:
    """Panels with room for a title of two lines and for both axes. Without a height they are square."""
    left, above = 0.58, 0.36
    width = min(WIDTH_INCHES / across - left - 0.16, 2.4 if height is None else 4.5)
    step_across, step_down = WIDTH_INCHES / across, above + (height or width) + below
    figure = new_figure(0.15 + step_down * math.ceil(panels / across))
    margin = (step_across - width - left) / 2 + left
    corners = ((margin + n % across * step_across, 0.15 + above + n // across * step_down) for n in range(panels))
    return figure, [place(figure, *corner, width, height or width) for corner in corners]


def _in_handfuls(columns: Sequence[str]) -> list[Sequence[str]]:
    """No more curves in a panel than can be told apart."""
    size = math.ceil(len(columns) / math.ceil(len(columns) / len(_MODEL_DASHES)))
    return [columns[start : start + size] for start in range(0, len(columns), size)]


def _styled(columns: Sequence[str], looks: Mapping[str, Look]) -> Iterator[tuple[str, dict[str, object]]]:
    for column, dash in zip(columns, _MODEL_DASHES, strict=False):
        yield column, {"label": looks[column].label, "color": looks[column].colour, "linestyle": dash, "linewidth": 1.3}


def _plot(axes: Axes, points: Sequence[tuple[float, float]], style: Mapping[str, object]) -> None:
    drawn = [point for point in points if not math.isnan(point[1])]
    (line,) = axes.plot([x for x, _ in drawn], [y for _, y in drawn])
    line.set(**style)


def _finish(axes: Axes, legend: str | None = None) -> None:
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axis.set_major_formatter("{x:g}")
    if legend:
        axes.legend(loc=legend, fontsize=7.5, labelspacing=0.3)  # type: ignore[call-overload]


def judged_label(line: ResultRow, look: Look) -> str:
    return look.label + f", off target {line.horizon:g} y" * bool(line.details["off_target"])


def calibration(analysis: Analysis, looks: Mapping[str, Look], zoom: float | None = None) -> Figure:
    judged = analysis.rows("calibration")
    count = len(judged)
    figure, panels = grid(count, count if count < 4 else 2 if count == 4 else 3 if count < 7 else 4)
    groups = [
        [
            group
            for group in analysis.rows("calibration_groups", model=it.model, horizon=it.horizon)
            if group.has("mean_risk")
        ]
        for it in judged
    ]
    tops = [
        105 * max((max(it["mean_risk"].estimate, it["observed_risk"].high) for it in own), default=0.01)
        for own in groups
    ]
    # One scale serves all but a model that is far out, which would squeeze the others into a corner.
    shared = max(top for top in tops if top <= 1.6 * median(tops))
    for axes, line, own, own_top in zip(panels, judged, groups, tops, strict=True):
        look, top = looks[str(line.model)], zoom or max(shared, own_top)
        own = [it for it in own if 100 * max(it["mean_risk"].estimate, it["observed_risk"].estimate) <= top]
        predicted, observed = (
            [100 * it["mean_risk"].estimate for it in own],
            [it["observed_risk"].as_estimate().times(100) for it in own],
        )
        curve = analysis.rows("calibration_curves", model=line.model, horizon=line.horizon)
        smooth = [(100 * it["predicted_risk"].estimate, 100 * it["observed_risk"].estimate) for it in curve]
        axes.plot([0, top], [0, top], color=GREY, linewidth=0.9, linestyle=DASHED)
        _plot(axes, smooth, {"color": look.colour, "linewidth": 1, "alpha": 0.45})
        axes.vlines(predicted, [it.low for it in observed], [it.high for it in observed], look.colour, linewidth=1.1)
        axes.plot(predicted, [it.estimate for it in observed], look.marker, color=look.colour, ms=3.5, clip_on=False)
        axes.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted risk, %", ylabel="Observed risk, %")
        axes.set_title("\n".join(wrap(judged_label(line, look), 18 if count > 6 else 26)), size=8.5)
        _finish(axes)
        if predicted and median(predicted) < top / _CROWDED:
            _spread_out(axes, top)
    return figure


def _spread_out(axes: Axes, top: float) -> None:
    """Square-root axes, where most groups would share one corner."""
    ticks = [it for it in (0, 0.05, 0.2, 1, 5, 15, 40) if it <= top and not 0 < it < top / 40]
    root = (lambda it: np.sqrt(np.maximum(it, 0)), np.square)
    axes.set_xscale("function", functions=root)
    axes.set_yscale("function", functions=root)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, [f"{it:g}" for it in ticks])
    axes.set(xlim=(0, top), ylim=(0, top), xlabel="Predicted, % (root scale)")


def decision_curves(analysis: Analysis, looks: Mapping[str, Look], rules: Mapping[str, str]) -> Figure:
    curves: dict[float, dict[str, list[tuple[float, float]]]] = {}
    for it in analysis.rows("decision_curves"):
        point = (100 * it.details["threshold"], 1000 * it["net_benefit"].estimate)
        curves.setdefault(it.horizon or 0, {}).setdefault(str(it.model), []).append(point)
    panels = [
        (horizon, columns)
        for horizon, of in sorted(curves.items())
        for columns in _in_handfuls(
            [str(it.model) for it in analysis.rows("net_benefit", horizon=horizon) if it.model in looks]
        )
    ]
    figure, places = grid(len(panels), min(len(panels), 2), height=2.4)
    for axes, (horizon, columns) in zip(places, panels, strict=True):
        of, styles = curves[horizon], dict(_styled(columns, looks))
        # More rules than dashes could not be told apart; the table has them all.
        for rule, dash in zip((it for it in rules if it in of), _RULE_DASHES, strict=False):
            styles[rule] = {"label": rules[rule], "color": INK, "linestyle": dash, "linewidth": 1.3}
        styles[SCREEN_ALL] = {"label": "Screen everyone", "color": _PALE, "linewidth": 1.3}
        for name, style in styles.items():
            _plot(axes, of.get(name, []), style)
        axes.axhline(0, color=GREY, linewidth=0.7)
        top = 1.08 * max(0.5, *(benefit for name in styles for _, benefit in of.get(name, [])))
        axes.set(xlim=(0, of[SCREEN_ALL][-1][0]), ylim=(-0.12 * top, top), title=f"Within {years(horizon)}")
        axes.set(xlabel="Risk threshold, %", ylabel="Net cases found per 1,000 people")
        _finish(axes, "upper right")
    return figure


def capture(analysis: Analysis, looks: Mapping[str, Look], rules: Mapping[str, str]) -> Figure:
    handfuls = _in_handfuls([*looks])
    figure, places = grid(len(handfuls), min(len(handfuls), 2), height=2.6)
    points = [
        (name, it) for rule, name in rules.items() if (it := analysis.row("screening", model=rule)).has("sensitivity")
    ]
    for axes, columns in zip(places, handfuls, strict=True):
        axes.plot([0, 100], [0, 100], color=_PALE, linewidth=0.9, linestyle=DASHED)
        for column, style in _styled(columns, looks):
            curve = analysis.rows("capture_curves", model=column)
            _plot(
                axes, [(100 * it["share_screened"].estimate, 100 * it["sensitivity"].estimate) for it in curve], style
            )
        for number, ((name, it), marker) in enumerate(zip(points, cycle(_RULE_MARKERS), strict=False)):
            found, share = it["sensitivity"].as_estimate().times(100), 100 * it["share_selected"].estimate
            # The legend has room for as many rules as there are markers.
            is_named = number < len(_RULE_MARKERS)
            axes.vlines(share, found.low, found.high, INK if is_named else _PALE, linewidth=0.9)
            style = {"label": name, "color": INK} if is_named else {"color": _PALE}
            _plot(
                axes, [(share, found.estimate)], {"marker": marker, "ms": 5, "linestyle": "", "clip_on": False, **style}
            )
        axes.set(xlim=(0, 100), ylim=(0, 100), xlabel="People screened, %", ylabel="Cases found, %")
        _finish(axes, "lower right")
    return figure


def auc_by_year(analysis: Analysis, looks: Mapping[str, Look]) -> Figure:
    handfuls = _in_handfuls([*looks])
    figure, places = grid(len(handfuls), min(len(handfuls), 2), height=1.9)
    values = [it["auc_by_year"].estimate for it in analysis.rows("auc_by_year") if it.has("auc_by_year")]
    spread = max(max(values) - min(values), 0.1)
    for axes, columns in zip(places, handfuls, strict=True):
        for column, style in _styled(columns, looks):
            curve = [(it.horizon or 0, it["auc_by_year"].estimate) for it in analysis.rows("auc_by_year", model=column)]
            _plot(axes, curve, {**style, "marker": looks[column].marker, "ms": 3})
        # The legend goes below the lowest curve.
        axes.set(ylim=(min(values) - spread * (0.2 + 0.16 * len(columns)), max(values) + spread / 10))
        axes.set(xlabel="Years of follow-up", ylabel="AUC")
        _finish(axes, "lower left")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure


def incidence(analysis: Analysis, looks: Mapping[str, Look]) -> Figure:
    """The numbers at risk stand below each panel."""
    curves: dict[str, dict[str, list[ResultRow]]] = {column: {} for column in looks}
    for it in (it for it in analysis.rows("incidence_curves") if it.model in looks):
        curves[str(it.model)].setdefault(it.subgroup, []).append(it)
    height, line_height = 2.0, 0.14
    figure, places = grid(len(looks), len(looks), height, below=0.75 + line_height * max(map(len, curves.values())))
    risks = [
        it["risk"].estimate for groups in curves.values() for lines in groups.values() for it in lines if it.has("risk")
    ]
    top = 105 * max([0.001, *risks])
    ticks = [*range(0, math.floor(analysis.horizon) + 1, math.ceil(analysis.horizon / 4))]
    for axes, (column, groups) in zip(places, curves.items(), strict=True):
        below = axes.get_xaxis_transform()
        axes.text(0, -0.55 / height, "People at risk", transform=axes.transAxes, size=7.5, weight="bold", va="center")
        for row, (number, lines) in enumerate(reversed([*enumerate(groups.values(), 1)]), 1):
            tint = 0.3 + 0.7 * number / len(groups)
            colour = tuple(1 - tint * (1 - it) for it in to_rgb(looks[column].colour))
            label = f"Group {number}" + {1: " (lowest)", len(groups): " (highest)"}.get(number, "")
            style = {
                "color": colour,
                "label": label,
                "linewidth": 1.3,
                "linestyle": _MODEL_DASHES[row % len(_MODEL_DASHES)],
            }
            _plot(axes, [(it.details["years"], 100 * it["risk"].estimate) for it in lines], style)
            down = -(0.55 + line_height * row) / height
            axes.text(
                -0.14, down, str(number), transform=axes.transAxes, size=7, ha="right", va="center", weight="bold"
            )
            for it in (it for it in lines if it.details["years"] in ticks):
                count = formats.whole(it["at_risk"].estimate)
                axes.text(it.details["years"], down, count, transform=below, size=7, ha="center", va="center")
        axes.set(
            xlim=(0, analysis.horizon * 1.03), title=looks[column].label, xlabel="Years", ylabel="Observed risk, %"
        )
        axes.set_ylim(0, top)
        _finish(axes, "upper left")
        axes.set_xticks(ticks)
    return figure
