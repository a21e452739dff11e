"""The figure of `select`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

from lungrisk.report.drawing import GREY, WIDTH_INCHES, new_figure, place, text_inches
from lungrisk.report.formats import count_in_a_cell
from lungrisk.report.selection_words import people_in_a_sentence, screening_ages
from lungrisk.results import metrics
from lungrisk.results.table import ResultRow
from lungrisk.selection.findings import SelectionFindings

_DECISION_COLOURS = {"invite": "#0072B2", "wait": "#56B4E9", "ask": "#E69F00", "no": "#d5dae0", "excluded": GREY}
_ASSUMED_NO_COLOUR = "#f3dcae"
_LONGEST_LABEL = 40
_BAR_THICKNESS = 0.72
# In inches.
_ROW_HEIGHT = 0.2
_TOP_OF_EVERYONE = 0.42
_TOP_OF_RATES = 1.65


def decisions_and_rates(findings: SelectionFindings, rates: Sequence[tuple[str, ResultRow]]) -> Figure:
    """One bar for everyone's decisions, over a bar for each group's rates. `rates` come with their labels.

    A withheld share is named, and not drawn.
    """
    # With its size, since a group of three can have the longest bar.
    labels = [f"{label[:_LONGEST_LABEL]} ({count_in_a_cell(row[metrics.PEOPLE])})" for label, row in rates]
    rows = [row for _, row in rates]
    notes = [_withheld_note(row, findings.decisions_with_a_rate) for row in rows]
    left = max(map(text_inches, labels)) + 0.15
    right = max(map(text_inches, notes)) + 0.3 if any(notes) else 0.3
    height = _ROW_HEIGHT * max(len(rows), 2)
    figure = new_figure(_TOP_OF_RATES + height + 0.5)
    _draw_everyone(place(figure, 0.15, _TOP_OF_EVERYONE, WIDTH_INCHES - 0.45, 2 * _ROW_HEIGHT), findings)

    axes = place(figure, left, _TOP_OF_RATES, WIDTH_INCHES - left - right, height)
    _draw_bars(axes, rows, findings.decisions_with_a_rate)
    for position, note in enumerate(notes):
        if note:
            axes.text(1.015, position, note, va="center", color=GREY, transform=axes.get_yaxis_transform())
    axes.set_yticks(range(len(rows)), labels)
    axes.tick_params(axis="y", length=0)
    axes.set_title(f"Rates among people {screening_ages(findings)}", loc="left")
    axes.set(xlim=(0, np.clip(axes.get_xlim()[1], 1, 100)), ylim=(len(rows) - 0.4, -0.6), xlabel="People, %")
    return figure


def _draw_everyone(axes: Axes, findings: SelectionFindings) -> None:
    everyone, totals = findings.everyone, findings.totals
    bars = _draw_bars(axes, [everyone], findings.decisions)
    legend = {f"{name}: {count_in_a_cell(everyone[metrics.DECIDED[name]])}": bar for name, bar in bars.items()}
    if totals[metrics.NO_ON_ASSUMPTION].estimate != 0:
        no_bar = bars["no"][0]
        length = min(100 * np.nan_to_num(totals[metrics.SHARE_NO_ON_ASSUMPTION].estimate), no_bar.get_width())
        label = f"of the no, on an assumption: {count_in_a_cell(totals[metrics.NO_ON_ASSUMPTION])}"
        legend[label] = axes.barh(0, length, _BAR_THICKNESS, no_bar.get_x(), color=_ASSUMED_NO_COLOUR)
    axes.set_xlim(0, 100)
    axes.set_axis_off()
    axes.set_title(f"Everyone: {people_in_a_sentence(everyone[metrics.PEOPLE])}", loc="left")
    axes.legend(legend.values(), legend.keys(), loc="upper left", bbox_to_anchor=(0, 0), ncols=3, borderaxespad=0)


def _draw_bars(axes: Axes, rows: Sequence[ResultRow], decisions: Sequence[str]) -> dict[str, BarContainer]:
    shares = np.nan_to_num([[row[metrics.SHARE_DECIDED[name]].estimate for row in rows] for name in decisions])
    # The shares of rounded counts can come to more than the whole, which would push the last off the axis.
    lengths = 100 * shares / np.maximum(shares.sum(axis=0), 1)
    starts = np.cumsum(lengths, axis=0) - lengths
    return {
        name: axes.barh(range(len(rows)), length, _BAR_THICKNESS, start, color=_DECISION_COLOURS[name])
        for name, length, start in zip(decisions, lengths, starts, strict=True)
    }


def _withheld_note(row: ResultRow, decisions: Sequence[str]) -> str:
    withheld = [name for name in decisions if row[metrics.SHARE_DECIDED[name]].is_withheld]
    if len(withheld) == len(decisions):
        return "withheld"
    return f"withheld: {', '.join(withheld)}" if withheld else ""
