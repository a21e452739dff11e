"""The figure of `select`."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from lungrisk.report import formats
from lungrisk.report.drawing import GREY, WIDTH_INCHES, new_figure, place, text_inches

_DECISION_COLOURS = {"invite": "#0072B2", "wait": "#56B4E9", "ask": "#E69F00", "no": "#d5dae0", "excluded": GREY}


def decisions_by_group(counts: pl.DataFrame) -> Figure:
    """From the table `decisions` of a selection."""
    labels = ["Everyone" if row[0] == "all" else formats.subgroup(f"{row[0]}={row[1]}")[:40] for row in counts.rows()]
    height, left = 0.2 * max(counts.height, 2), max(map(text_inches, labels), default=0) + 0.15
    figure = new_figure(height + 0.95)
    axes, start = place(figure, left, 0.45, WIDTH_INCHES - left - 0.3, height), np.zeros(counts.height)
    for decision in counts.columns[3:]:
        share = 100 * (counts[decision] / counts["people"]).to_numpy()
        axes.barh(range(counts.height), share, 0.72, start, color=_DECISION_COLOURS[decision], label=decision)
        start += share
    axes.set_yticks(range(counts.height), labels)
    axes.tick_params(axis="y", length=0)
    axes.set(xlim=(0, 100), ylim=(counts.height - 0.4, -0.6), xlabel="People, %")
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=5, borderaxespad=0.2)
    return figure
