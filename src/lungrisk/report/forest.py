"""Forest plots: one row a model, one panel a statistic."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from lungrisk.report import formats
from lungrisk.report.drawing import (
    DASHED,
    FAINT,
    GREY,
    LINE_INCHES,
    WIDTH_INCHES,
    SeriesStyle,
    new_figure,
    place,
    row_blocks,
    row_layout,
    text_inches,
    wrapped,
    wrapped_title,
)
from lungrisk.results.result import NO_RESULT, Result, as_result
from lungrisk.stats import Estimate

# In inches: above a panel for its title, below it for its axis, and between columns.
_ABOVE, _BELOW, _GAP = 0.24, 0.5, 0.14
_TOP, _WIDEST_LABEL = 0.12, 2.4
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
    formatter: formats.ResultFormatter = formats.UNROUNDED
    reference: float | None = None
    # Values that the axis must reach, so that panels can share a scale.
    reach: tuple[float, ...] = ()
    is_log: bool = False
    is_share: bool = False

    def result(self, row: str) -> Result:
        return as_result(self.results.get(row, NO_RESULT))

    def can_draw(self, row: str) -> bool:
        estimate = self.result(row).estimate
        return math.isfinite(estimate) and (estimate > 0 or not self.is_log)

    def low_estimate_high(self, row: str) -> tuple[float, float, float]:
        result = self.result(row)
        return result.low, result.estimate, result.high

    def number(self, row: str, *, with_limits: bool) -> str:
        if not self.can_draw(row):
            return ""
        result = self.result(row)
        show = self.formatter.limited(self.show, result)
        return formats.with_limits(result, show) if with_limits else show(result.estimate)

    def remark(self, row: str) -> str:
        return formats.WITHHELD_WORD if self.result(row).is_withheld else self.remarks.get(row, "no estimate")


def forest(
    rows: Mapping[str, SeriesStyle],
    panels: Sequence[ForestPanel],
    *,
    across: int,
    with_limits: bool,
    width: float = WIDTH_INCHES,
) -> Figure:
    labels = {row: wrapped(style.label, min(_WIDEST_LABEL, 0.45 * width)) for row, style in rows.items()}
    font_size = 7.5 if with_limits else 8.5
    label_width = max(map(text_inches, labels.values())) + 0.06
    numbers = [[panel.number(row, with_limits=with_limits) for row in rows] for panel in panels]
    number_widths = [
        max(text_inches(text, font_size) for texts in numbers[column::across] for text in texts) + _GAP
        for column in range(across)
    ]
    plot_width = (width - label_width - sum(number_widths) - _GAP * (across - 1)) / across
    panels = [_fitted(panel, plot_width + number_widths[index % across]) for index, panel in enumerate(panels)]
    above = _ABOVE + LINE_INCHES * max(panel.title.count("\n") for panel in panels)
    below = _BELOW + LINE_INCHES * max(panel.axis.count("\n") for panel in panels)
    row_inches = 0.23 if len(rows) < 10 else 0.173
    blocks = [list(rows)[block] for block in row_blocks(list(labels.values()), row_inches)]
    layouts = [row_layout([labels[row] for row in block], row_inches) for block in blocks]
    step = sum(above + layout.height + below for layout in layouts)

    figure = new_figure(_TOP + step * math.ceil(len(panels) / across), width)
    for index, panel in enumerate(panels):
        panels_above, column = divmod(index, across)
        left = label_width + column * (plot_width + _GAP) + sum(number_widths[:column])
        top = _TOP + panels_above * step
        for block, layout in zip(blocks, layouts, strict=True):
            axes = place(figure, left, top + above, plot_width, layout.height)
            axes.set_ylim(layout.height, 0)
            positions = dict(zip(block, layout.middles, strict=True))
            _draw(axes, rows, positions, panel, plot_width)
            along = axes.get_yaxis_transform()
            for row, position in positions.items():
                number = panel.number(row, with_limits=with_limits)
                axes.text(1 + 0.07 / plot_width, position, number, transform=along, va="center", size=font_size)
                if column == 0:
                    axes.text(-0.05 / plot_width, position, labels[row], transform=along, ha="right", va="center")
            if column == 0 and top > _TOP:
                figure.page_breaks.append(top)
            top += above + layout.height + below
    return figure


def _fitted(panel: ForestPanel, inches: float) -> ForestPanel:
    """With a title and an axis label that stay clear of the next panel's, and of the figure's edge."""
    return replace(panel, title=wrapped_title(panel.title, inches), axis=wrapped(panel.axis, inches))


def _draw(
    axes: Axes, rows: Mapping[str, SeriesStyle], positions: Mapping[str, float], panel: ForestPanel, inches: float
) -> None:
    """Draws the rows that have a position, on a scale that holds all."""
    along = axes.get_yaxis_transform()
    axes.hlines(list(positions.values()), 0, 1, transform=along, color=FAINT, linewidth=0.6, zorder=0)
    for row, position in positions.items():
        if panel.can_draw(row):
            style, values = rows[row], panel.low_estimate_high(row)
            axes.plot(values, [position] * 3, color=style.colour, lw=1.8, marker=style.marker, markevery=[1], ms=5)
        else:
            remark = axes.text(0.5, position, panel.remark(row), transform=along, ha="center", va="center")
            remark.set(color=GREY, size=7.5, bbox={"facecolor": "white", "edgecolor": "none", "pad": 0.5})
    span = list(panel.reach)
    for row in filter(panel.can_draw, rows):
        span += filter(math.isfinite, panel.low_estimate_high(row))
    if panel.reference is not None:
        axes.axvline(panel.reference, color=GREY, linewidth=0.9, linestyle=DASHED, zorder=1)
        span.append(panel.reference)
    _scale(axes, panel, span or [0.5, 1], inches)
    axes.set(title=panel.title, xlabel=panel.axis)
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
        spacings = (inches * math.log(right / left) / math.log(high / low) for left, right in pairwise(shown))
        has_room = all(spacing > _INCHES_PER_TICK for spacing in spacings)
        if has_room and ticks[0] / 1.5 < low and high < ticks[-1] * 1.5:
            return ticks
    return [1]
