"""The figure of `select --chances`."""

from collections.abc import Sequence

from matplotlib.figure import Figure

from lungrisk.report.drawing import DASHED, FAINT, GREY, WIDTH_INCHES, new_figure, place
from lungrisk.results.metrics import SHARE_FOUND
from lungrisk.results.table import ResultRow


def calls_against_people_found(calls: Sequence[ResultRow], width: float = WIDTH_INCHES) -> Figure:
    """A withheld share is not drawn."""
    called = [0, *(row.details["per_cent_called"] for row in calls)]
    found = [0, *(100 * row[SHARE_FOUND].estimate for row in calls)]
    figure = new_figure(3.4, width)
    axes = place(figure, 0.7, 0.25, width - 1, 2.6)
    axes.plot(called, found, color="#0072B2", marker="o", markersize=3, clip_on=False, label="Highest chance first")
    axes.plot([0, 100], [0, 100], color=GREY, linestyle=DASHED, linewidth=1, label="In any order")
    axes.set(xlim=(0, 100), ylim=(0, 100), xticks=range(0, 101, 20 if width < WIDTH_INCHES else 10))
    axes.set(xlabel="Calls made, % of those to ask", ylabel="Found, % of those who would qualify")
    axes.grid(color=FAINT, linewidth=0.6)
    axes.legend(loc="lower right")
    return figure
