"""The figure of `select`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

from lungrisk.arrays import Floats
from lungrisk.report.drawing import (
    GREY,
    LINE_INCHES,
    WIDTH_INCHES,
    new_figure,
    place,
    row_blocks,
    row_layout,
    text_inches,
    wrapped,
    wrapped_title,
)
from lungrisk.report.formats import count_in_a_cell
from lungrisk.report.selection_words import people_in_a_sentence, screening_ages
from lungrisk.results import metrics
from lungrisk.results.table import ResultRow
from lungrisk.selection.findings import SelectionFindings

_DECISION_COLOURS = {"invite": "#0072B2", "wait": "#56B4E9", "ask": "#E69F00", "no": "#d5dae0", "excluded": GREY}
_ASSUMED_NO_COLOUR = "#f3dcae"
# In inches.
_BAR_THICKNESS = 0.144
_ROW_HEIGHT = 0.2
_TOP_OF_EVERYONE = 0.42
_TOP_OF_RATES = 1.3
_ABOVE_RATES, _BELOW_RATES = 0.35, 0.5


def decisions_and_rates(
    findings: SelectionFindings, rates: Sequence[tuple[str, ResultRow]], width: float = WIDTH_INCHES
) -> Figure:
    """One bar for everyone's decisions, over a bar for each group's rates. `rates` come with their labels.

    A withheld share is named, and not drawn.
    """
    is_narrow = width < WIDTH_INCHES
    rows = [row for _, row in rates]
    labels = [_label(name, row, findings.decisions_with_a_rate, 0.45 * width) for name, row in rates]
    left = max(map(text_inches, labels)) + 0.15
    plot_width = width - left - 0.2
    title = wrapped_title(f"Rates among people {screening_ages(findings)}", width - 0.2)
    above = _ABOVE_RATES + LINE_INCHES * title.count("\n")
    blocks = row_blocks(labels, _ROW_HEIGHT)
    layouts = [row_layout(labels[block], _ROW_HEIGHT) for block in blocks]
    # A narrow figure's legend is one long column.
    top = _TOP_OF_RATES + 0.7 if is_narrow else _TOP_OF_RATES
    figure = new_figure(top + sum(above + layout.height + _BELOW_RATES for layout in layouts), width)
    everyone = place(figure, 0.15, _TOP_OF_EVERYONE, width - 0.35, 2 * _ROW_HEIGHT)
    _draw_everyone(everyone, findings, legend_columns=1 if is_narrow else 3)

    longest = _lengths(rows, findings.decisions_with_a_rate).sum(axis=0).max()
    for block, layout in zip(blocks, layouts, strict=True):
        figure.page_breaks.append(top)
        axes = place(figure, left, top + above, plot_width, layout.height)
        _draw_bars(axes, rows[block], layout.middles, findings.decisions_with_a_rate)
        axes.set_yticks(layout.middles, labels[block])
        axes.tick_params(axis="y", length=0)
        axes.set_title(title, x=(0.15 - left) / plot_width)
        axes.set(xlim=(0, np.clip(1.05 * longest, 1, 100)), ylim=(layout.height, 0), xlabel="People, %")
        top += above + layout.height + _BELOW_RATES
    return figure


def _label(name: str, row: ResultRow, decisions: Sequence[str], inches: float) -> str:
    """With the group's size, since a group of three can have the longest bar."""
    lines = [f"{name} ({count_in_a_cell(row[metrics.PEOPLE])})", _withheld_note(row, decisions)]
    return wrapped("\n".join(filter(None, lines)), inches)


def _draw_everyone(axes: Axes, findings: SelectionFindings, legend_columns: int) -> None:
    everyone, totals = findings.everyone, findings.totals
    bars = _draw_bars(axes, [everyone], [0], findings.decisions)
    legend = {f"{name}: {count_in_a_cell(everyone[metrics.DECIDED[name]])}": bar for name, bar in bars.items()}
    if totals[metrics.NO_ON_ASSUMPTION].estimate != 0:
        no_bar = bars["no"][0]
        length = min(100 * np.nan_to_num(totals[metrics.SHARE_NO_ON_ASSUMPTION].estimate), no_bar.get_width())
        label = f"of the no, on an assumption: {count_in_a_cell(totals[metrics.NO_ON_ASSUMPTION])}"
        legend[label] = axes.barh(0, length, _BAR_THICKNESS, no_bar.get_x(), color=_ASSUMED_NO_COLOUR)
    axes.set_xlim(0, 100)
    axes.set_axis_off()
    axes.set_title(f"Everyone: {people_in_a_sentence(everyone[metrics.PEOPLE])}", loc="left")
    axes.legend(
        legend.values(), legend.keys(), loc="upper left", bbox_to_anchor=(0, 0), ncols=legend_columns, borderaxespad=0
    )


def _lengths(rows: Sequence[ResultRow], decisions: Sequence[str]) -> Floats:
    """In per cent, by decision and then by row."""
    shares = np.nan_to_num([[row[metrics.SHARE_DECIDED[name]].estimate for row in rows] for name in decisions])
    # The shares of rounded counts can come to more than the whole, which would push the last off the axis.
    lengths: Floats = 100 * shares / np.maximum(shares.sum(axis=0), 1)
    return lengths


def _draw_bars(
    axes: Axes, rows: Sequence[ResultRow], positions: Sequence[float], decisions: Sequence[str]
) -> dict[str, BarContainer]:
    lengths = _lengths(rows, decisions)
    starts = np.cumsum(lengths, axis=0) - lengths
    return {
        name: axes.barh(positions, length, _BAR_THICKNESS, start, color=_DECISION_COLOURS[name])
        for name, length, start in zip(decisions, lengths, starts, strict=True)
    }


def _withheld_note(row: ResultRow, decisions: Sequence[str]) -> str:
    withheld = [name for name in decisions if row[metrics.SHARE_DECIDED[name]].is_withheld]
    if len(withheld) == len(decisions):
        return "withheld"
    return f"withheld: {', '.join(withheld)}" if withheld else ""
