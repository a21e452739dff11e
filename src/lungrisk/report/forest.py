"""Forest plots: one row a model, one panel a statistic."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from lungrisk.report import formats
from lungrisk.report.drawing import DASHED, FAINT, GREY, WIDTH_INCHES, Look, new_figure, place, text_inches
from lungrisk.results.result import NO_RESULT, Result, as_result
from lungrisk.stats import Estimate

# In inches: above a panel for its title, below it for its axis, and between columns.
_ABOVE, _BELOW, _GAP = 0.24, 0.5, 0.14
_INCHES_PER_TICK = 0.26
# Round numbers for a log axis, from the finest set to the coarsest. Each holds 1.
_RATIO_TICKS = (
    [step / 10 for step in range(5, 21)],
    [0.4, 0.6, 0.8, 1, 1.2, 1.5, 2, 2.5],
    [0.1, 0.2, 0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5, 10],
    [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50],
    *([base**power for power in range(-6, 7)] for base in (10.0, 100.0, 1e4)),
)


@dataclass(frozen=True, kw_only=True)
class ForestPanel:
    title: str
    axis: str
    # By row. A row without a result shows its remark instead.
    results: Mapping[str, Result | Estimate]
    remarks: Mapping[str, str] = field(default_factory=dict)
    show: formats.Format
    reference: float | None = None
    # Values that the axis must reach, so that panels can share a scale.
    reach: tuple[float, ...] = ()
    is_log: bool = False
    is_share: bool = False

    def drawn(self, row: str) -> Result | Estimate | None:
        result = self.results.get(row)
        return (
            result if result and math.isfinite(result.estimate) and not (self.is_log and result.estimate <= 0) else None
        )


def forest(
    rows: Mapping[str, Look],
    panels: Sequence[ForestPanel],
    *,
    across: int,
    with_limits: bool,
    width: float = WIDTH_INCHES,
) -> Figure:
    def number(panel: ForestPanel, row: str) -> str:
        result = panel.drawn(row)
        return (
            ""
            if not result
            else formats.with_limits(as_result(result), panel.show)
            if with_limits
            else panel.show(result.estimate)
        )

    numbers = [[number(panel, row) for row in rows] for panel in panels]
    size = 7.5 if with_limits else 8.5
    labels = max(text_inches(look.label) for look in rows.values()) + 0.06
    beside = [
        max(text_inches(it, size) for panel in numbers[column::across] for it in panel) + _GAP
        for column in range(across)
    ]
    plot_width = (width - labels - sum(beside) - _GAP * (across - 1)) / across
    plot_height = max(len(rows), 2) * (0.235 if len(rows) < 10 else 0.175)
    above = _ABOVE + 0.15 * max(panel.title.count("\n") for panel in panels)
    step = above + plot_height + _BELOW

    figure = new_figure(0.12 + step * math.ceil(len(panels) / across), width)
    for count, (panel, texts) in enumerate(zip(panels, numbers, strict=True)):
        line, column = divmod(count, across)
        left = labels + column * (plot_width + _GAP) + sum(beside[:column])
        axes = place(figure, left, 0.12 + line * step + above, plot_width, plot_height)
        _draw(axes, rows, panel, plot_width)
        for row, (look, text) in enumerate(zip(rows.values(), texts, strict=True)):
            axes.text(1 + 0.07 / plot_width, row, text, transform=axes.get_yaxis_transform(), va="center", size=size)
            if not column:
                axes.text(
                    -0.05 / plot_width, row, look.label, transform=axes.get_yaxis_transform(), ha="right", va="center"
                )
    return figure


def _draw(axes: Axes, rows: Mapping[str, Look], panel: ForestPanel, inches: float) -> None:
    span = [*panel.reach, *([] if panel.reference is None else [panel.reference])]
    along = axes.get_yaxis_transform()
    axes.hlines(range(len(rows)), 0, 1, transform=along, color=FAINT, linewidth=0.6, zorder=0)
    for row, (key, look) in enumerate(rows.items()):
        if result := panel.drawn(key):
            values = (result.low, result.estimate, result.high)
            axes.plot(
                values, [row] * 3, color=look.colour, linewidth=1.8, marker=look.marker, markevery=[1], markersize=5
            )
            span += filter(math.isfinite, values)
        else:
            remark = panel.remarks.get(key, "no estimate")
            remark = formats.WITHHELD_WORD if as_result(panel.results.get(key, NO_RESULT)).is_withheld else remark
            backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
            axes.text(0.5, row, remark, transform=along, ha="center", va="center", color=GREY, size=7.5, bbox=backing)
    if panel.reference is not None:
        axes.axvline(panel.reference, color=GREY, linewidth=0.9, linestyle=DASHED, zorder=1)
    _scale(axes, panel, span or [0.5, 1], inches)
    axes.set(title=panel.title, xlabel=panel.axis, ylim=(len(rows) - 0.4, -0.6))
    axes.yaxis.set_visible(False)
    axes.spines["left"].set_visible(False)


def _scale(axes: Axes, panel: ForestPanel, span: list[float], inches: float) -> None:
    low, high = min(span), max(span)
    if panel.is_log:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        pad = max((high / low) ** 0.08, 1.03)
        low, high = low / pad, high * pad
        ticks, spec = _log_ticks(low, high, inches), "g"
    else:
        pad = (high - low) * 0.08 or 0.05
        low, high = low - pad, high + pad
        locator = MaxNLocator(3 if inches < 1.7 else 4, steps=[1, 2, 5, 10], integer=high - low > 3)
        ticks = list(locator.tick_values(low, high))
        decimals = math.ceil(-math.log10(ticks[1] - ticks[0]) - 1e-9)
        spec = f"z.{max(decimals - 2, 0)}%" if panel.is_share else f"z,.{max(decimals, 0)}f"
    ticks = [tick for tick in ticks if low <= tick <= high]
    axes.set_xticks(ticks, [f"{tick:{spec}}".replace("-", "−") for tick in ticks])
    axes.set_xlim(low, high)


def _log_ticks(low: float, high: float, inches: float) -> list[float]:
    """The finest set that spans the axis and leaves room for its labels."""
    for ticks in _RATIO_TICKS:
        shown = [tick for tick in ticks if low <= tick <= high]
        has_room = all(inches * math.log(b / a) / math.log(high / low) > _INCHES_PER_TICK for a, b in pairwise(shown))
        if has_room and ticks[0] / 1.5 < low and high < ticks[-1] * 1.5:
            return ticks
    return [1]
