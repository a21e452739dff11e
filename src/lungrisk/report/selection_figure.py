"""The figure of `select`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from lungrisk.report.drawing import GREY, WIDTH_INCHES, new_figure, place, text_inches
from lungrisk.results.metrics import SHARE_DECIDED
from lungrisk.results.table import ResultRow

_DECISION_COLOURS = {"invite": "#0072B2", "wait": "#56B4E9", "ask": "#E69F00", "no": "#d5dae0", "excluded": GREY}
_LONGEST_LABEL = 40


def decisions_by_group(groups: Sequence[tuple[str, ResultRow]], decisions: Sequence[str]) -> Figure:
    """A bar for each group, which comes with its label. A withheld share is named beside the bar, and not drawn."""
    labels = [label[:_LONGEST_LABEL] for label, _ in groups]
    notes = [_withheld_note(row, decisions) for _, row in groups]
    left = max(map(text_inches, labels)) + 0.15
    right = max(map(text_inches, notes)) + 0.3 if any(notes) else 0.3
    height = 0.2 * max(len(groups), 2)
    figure = new_figure(height + 0.95)
    axes = place(figure, left, 0.45, WIDTH_INCHES - left - right, height)

    shares = np.nan_to_num([[row[SHARE_DECIDED[name]].estimate for _, row in groups] for name in decisions])
    # The shares of rounded counts can come to more than the whole, which would push the last off the axis.
    lengths = 100 * shares / np.maximum(shares.sum(axis=0), 1)
    starts = np.zeros(len(groups))
    for decision, length in zip(decisions, lengths, strict=True):
        axes.barh(range(len(groups)), length, 0.72, starts, color=_DECISION_COLOURS[decision], label=decision)
        starts += length
    for position, note in enumerate(notes):
        if note:
            axes.text(101.5, position, note, va="center", color=GREY)
    axes.set_yticks(range(len(groups)), labels)
    axes.tick_params(axis="y", length=0)
    axes.set(xlim=(0, 100), ylim=(len(groups) - 0.4, -0.6), xlabel="People, %")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, borderaxespad=0.2)
    return figure


def _withheld_note(row: ResultRow, decisions: Sequence[str]) -> str:
    withheld = [name for name in decisions if row[SHARE_DECIDED[name]].is_withheld]
    if len(withheld) == len(decisions):
        return "withheld"
    return f"withheld: {', '.join(withheld)}" if withheld else ""
