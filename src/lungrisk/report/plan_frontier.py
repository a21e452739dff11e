"""A frontier as a picture that can stand by itself on a slide."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from lungrisk.models.published.screening import LIMITS_OF_DEATHS_AVERTED, SHARE_OF_DEATHS_AVERTED
from lungrisk.planning import tables
from lungrisk.planning.frontiers import Frontier
from lungrisk.planning.strategies import Basis, Strategy
from lungrisk.report import formats
from lungrisk.report.drawing import (
    FAINT,
    GREY,
    INK,
    PHONE_INCHES,
    SeriesStyle,
    model_styles,
    new_figure,
    place,
    shortened,
    text_inches,
    wrapped,
)
from lungrisk.report.phrases import paragraph
from lungrisk.report.plan_labels import LabelPlacer, points_along
from lungrisk.report.plan_limits import heavy_loss, scenario_in_words
from lungrisk.report.plan_view import PlanView, model_name, spread_evenly
from lungrisk.results import plan_metrics as metrics
from lungrisk.stats.frontier import Status
from lungrisk.wording import counted

TITLES = {
    metrics.DEATHS_AVERTED: "Lung cancer deaths averted, by the number of people screened",
    metrics.LIFE_YEARS: "Life-years gained, by the number of people screened",
    metrics.LIFE_YEARS_DISCOUNTED: "Life-years gained, by the cost of screening",
}
_EFFECT_AXES = {
    metrics.DEATHS_AVERTED: "Deaths averted",
    metrics.LIFE_YEARS: "Life-years gained",
    metrics.LIFE_YEARS_DISCOUNTED: "Discounted life-years",
}
_UNITS = ((1e12, "trillions"), (1e9, "billions"), (1e6, "millions"), (1e3, "thousands"))
# With more strategies than this, only the reference and some of the efficient are named.
_MOST_ALL_NAMED, _MOST_EFFICIENT_NAMED = 14, 5
_FAMILY_MARKERS = ("o", "D", "^", "v", "P", "X")
_REFERENCE = SeriesStyle("The reference", INK, "*")
_RULE = SeriesStyle("Another rule", INK, "s")
_NOBODY = SeriesStyle("No screening", GREY, "h")
_OTHER_FAMILY = SeriesStyle("Other thresholds", GREY, "p")
_SYNTHETIC_COLOUR = "#B34700"


@dataclass(frozen=True)
class SheetSizes:
    """Sizes of type are in points, and the rest in inches."""

    width: float
    height: float
    type_size: float
    # Beside the plot. A phone has its key below.
    key_width: float

    @property
    def is_slide(self) -> bool:
        return self.key_width > 0

    @property
    def label_size(self) -> float:
        return 0.9 * self.type_size if self.is_slide else self.type_size

    @property
    def line(self) -> float:
        return 1.25 * self.type_size / 72


SLIDE = SheetSizes(width=40 / 3, height=7.5, type_size=16, key_width=3.1)
PHONE = SheetSizes(width=PHONE_INCHES, height=3.4, type_size=8, key_width=0)


@dataclass(frozen=True)
class _Mark:
    strategy: Strategy
    cost: float
    effect: float
    is_efficient: bool
    style: SeriesStyle

    @property
    def is_withheld(self) -> bool:
        return bool(np.isnan(self.cost + self.effect))


def can_be_drawn(view: PlanView, frontier: Frontier) -> bool:
    """Not if every strategy is withheld or gains nothing."""
    return any(row[frontier.effect].estimate > 0 for row in view.findings.rows(tables.FRONTIER, frontier=frontier.name))


def frontier_figure(view: PlanView, frontier: Frontier, sheet: SheetSizes) -> Figure:
    """On a phone it has no title and no footnote, since the page around it says as much."""
    marks = _marks(view, frontier)
    shown = [mark for mark in marks if not mark.is_withheld]
    key = _key(shown, view.labels[view.reference.name], sheet)
    if sheet.is_slide:
        figure = new_figure(sheet.height, sheet.width)
        top = _write_title(figure, view, frontier)
        below = _write_footnote(figure, _footnote(view, frontier, withheld=len(marks) - len(shown)))
        corner = (1 - sheet.key_width / sheet.width, 1 - top / sheet.height)
    else:
        lines_of_key = sum(str(entry.get_label()).count("\n") + 1.5 for entry in key)
        top, below = sheet.line, lines_of_key * sheet.line
        figure = new_figure(sheet.height + below, sheet.width)
        corner = (0.05, below / figure.get_figheight())
    left = 4.2 * sheet.line
    width = sheet.width - left - sheet.key_width - sheet.line
    height = figure.get_figheight() - top - below - 3.2 * sheet.line
    axes = place(figure, left, top, width, height)
    _draw_axes(axes, view, frontier, shown, sheet)
    # A withheld strategy breaks the line.
    line = np.array([(mark.cost, mark.effect) for mark in marks if mark.is_efficient])
    axes.plot(*line.T, color=GREY, linewidth=sheet.type_size / 8, zorder=2)
    _draw_marks(axes, shown, sheet)
    _write_labels(axes, view, shown, line, sheet)
    size = sheet.label_size
    figure.legend(
        handles=key, loc="upper left", bbox_to_anchor=corner, fontsize=size, borderaxespad=0, handlelength=1.4
    )
    return figure


def _marks(view: PlanView, frontier: Frontier) -> list[_Mark]:
    """In order of cost."""
    strategies, styles = {strategy.name: strategy for strategy in view.findings.strategies}, _styles(view)
    marks = []
    for row in view.findings.rows(tables.FRONTIER, frontier=frontier.name):
        name, is_efficient = str(row.model), row.details["status"] is Status.EFFICIENT
        cost, effect = row[frontier.cost].estimate, row[frontier.effect].estimate
        marks.append(_Mark(strategies[name], cost, effect, is_efficient, styles[name]))
    return marks


def _styles(view: PlanView) -> dict[str, SeriesStyle]:
    """By strategy. The thresholds of one model at one range of ages are a family, with a shape of its own."""
    colours = model_styles([strategy.model for strategy in view.strategies if strategy.model])
    families: dict[str, SeriesStyle] = {}
    styles = {}
    for strategy in view.findings.strategies:
        if strategy.basis is Basis.NOBODY:
            styles[strategy.name] = _NOBODY
        elif strategy.model is None:
            styles[strategy.name] = _REFERENCE if strategy is view.reference else _RULE
        else:
            family = f"{shortened(model_name(strategy.model))}, ages {strategy.ages}"
            if family not in families and len(families) < len(_FAMILY_MARKERS):
                colour = colours[strategy.model.column].colour
                families[family] = SeriesStyle(family, colour, _FAMILY_MARKERS[len(families)])
            styles[strategy.name] = families.get(family, _OTHER_FAMILY)
    return styles


def _marker(style: SeriesStyle, sheet: SheetSizes, *, is_filled: bool, scale: float = 1) -> dict[str, object]:
    size = sheet.type_size * (1.3 if style is _REFERENCE else 0.7 * scale)
    return {
        "linestyle": "",
        "marker": style.marker,
        "markersize": size,
        "markeredgecolor": style.colour,
        "markeredgewidth": sheet.type_size / 10,
        "markerfacecolor": style.colour if is_filled else "none",
    }


def _key(marks: list[_Mark], reference: str, sheet: SheetSizes) -> list[Line2D]:
    key = [Line2D([], [], color=GREY, linewidth=sheet.type_size / 8, label="Efficient frontier")]
    if not all(mark.is_efficient for mark in marks):
        key[0].set_label("Efficient frontier;\nhollow marks fall short")
    styles = dict.fromkeys(mark.style for mark in marks)
    first = [style for style in (_NOBODY, _REFERENCE, _RULE) if style in styles]
    for style in first + sorted(styles.keys() - first, key=lambda style: style.label):
        label = f"{shortened(reference)}, the reference" if style is _REFERENCE else style.label
        label = wrapped(label, (sheet.key_width or sheet.width) - 0.75, sheet.label_size)
        entry = Line2D([], [], label=label)
        entry.set(**_marker(style, sheet, is_filled=True))
        key.append(entry)
    return key


def _write_title(figure: Figure, view: PlanView, frontier: Frontier) -> float:
    """Gives the inches that it takes."""
    left = 0.4 / SLIDE.width
    figure.text(left, 1 - 0.3 / SLIDE.height, TITLES[frontier.effect], size=24, weight="bold", va="top")
    if view.findings.source.synthetic:
        subtitle, colour = "Synthetic data: these people are made up.", _SYNTHETIC_COLOUR
    else:
        subtitle, colour = "Filled marks are efficient: no mix of these strategies gains more for less.", GREY
    figure.text(left, 1 - 0.8 / SLIDE.height, subtitle, size=SLIDE.type_size, color=colour, va="top")
    return 1.3


def _footnote(view: PlanView, frontier: Frontier, *, withheld: int) -> str:
    findings = view.findings
    weakest, strongest = (formats.two(limit / SHARE_OF_DEATHS_AVERTED) for limit in LIMITS_OF_DEATHS_AVERTED)
    sentences = [
        "Three yearly CT screens, offered once, against no screening; deaths count for five years.",
        scenario_in_words(findings.scenario),
        f"At the 95% limits of the US trial NLST, gains are {weakest} to {strongest} times these.",
        "Gains are measured by LCDRAT and LYFS-CT, which favours selection by them.",
    ]
    if frontier.cost is metrics.COST:
        sentences.append(f"Costs and life-years are discounted by {view.discount} a year.")
    if not findings.design.is_weighted:
        sentences.append("Totals are of the people in one file, not of a nation.")
    if loss := heavy_loss(findings):
        sentences.append(loss)
    elif findings.former_amounts_were_not_asked:
        sentences.append("Former smokers' amounts were not recorded, so totals may be far too low.")
    if withheld:
        sentences.append(f"Withheld, and not drawn: {counted(withheld, 'strategy', 'strategies')}.")
    return paragraph(*sentences, view.formatter.notice)


def _write_footnote(figure: Figure, footnote: str) -> float:
    """Gives the inches that it takes."""
    size = 12
    text = wrapped(footnote, SLIDE.width - 0.8, size)
    figure.text(0.4 / SLIDE.width, 0.2 / SLIDE.height, text, size=size, color=GREY, va="bottom")
    return 0.2 + (text.count("\n") + 1) * 1.25 * size / 72


def _draw_axes(axes: Axes, view: PlanView, frontier: Frontier, marks: list[_Mark], sheet: SheetSizes) -> None:
    scenario = view.findings.scenario
    cost_title = "People screened"
    if frontier.cost is metrics.COST:
        cost_title = f"Discounted cost in {scenario.currency}, {scenario.price_year} prices"
    axes.set_xlim(_draw_axis(axes.xaxis, [mark.cost for mark in marks], cost_title, sheet))
    axes.set_ylim(_draw_axis(axes.yaxis, [mark.effect for mark in marks], _EFFECT_AXES[frontier.effect], sheet))
    axes.tick_params(labelsize=sheet.type_size)
    axes.grid(axis="y", color=FAINT, linewidth=0.8)
    axes.set_axisbelow(True)


def _draw_axis(axis: Axis, values: list[float], title: str, sheet: SheetSizes) -> tuple[float, float]:
    """Gives its ends, which leave room for labels."""
    least, most = min(0, *values), max(0, *values)
    span = most - least or 1
    low, high = least - 0.03 * span, least + 1.12 * span
    unit, unit_name = next(((size, name) for size, name in _UNITS if max(most, -least) >= 2 * size), (1, ""))
    locator = MaxNLocator(6 if sheet.is_slide else 4, steps=[1, 2, 5, 10])
    ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
    axis.set_ticks(ticks, [formats.rounded(tick / unit) for tick in ticks])
    axis.set_label_text(f"{title} ({unit_name})" if unit_name else title, size=sheet.type_size)
    return low, high


def _draw_marks(axes: Axes, marks: list[_Mark], sheet: SheetSizes) -> None:
    """One call for each kind of mark, however many strategies there are."""
    by_kind: dict[tuple[SeriesStyle, bool], list[tuple[float, float]]] = {}
    for mark in marks:
        by_kind.setdefault((mark.style, mark.is_efficient), []).append((mark.cost, mark.effect))
    scale = 1 if len(marks) <= _MOST_ALL_NAMED else 0.75
    for (style, is_efficient), points in by_kind.items():
        (drawn,) = axes.plot(*np.transpose(points), zorder=4 if style is _REFERENCE else 3)
        drawn.set(**_marker(style, sheet, is_filled=is_efficient, scale=scale))


def _to_be_named(view: PlanView, marks: list[_Mark]) -> list[_Mark]:
    """Those that matter most come first. The key names no screening."""
    marks = [mark for mark in marks if mark.style is not _NOBODY]
    reference = [mark for mark in marks if mark.strategy is view.reference]
    others = [mark for mark in marks if mark.strategy is not view.reference]
    if len(marks) > _MOST_ALL_NAMED:
        efficient = [mark for mark in others if mark.is_efficient]
        spread = spread_evenly(efficient, _MOST_EFFICIENT_NAMED)
        others = [mark for mark in efficient if mark in spread or mark.strategy in view.featured]
    return reference + sorted(others, key=lambda mark: (mark.strategy not in view.featured, not mark.is_efficient))


def _write_labels(axes: Axes, view: PlanView, marks: list[_Mark], line: np.ndarray, sheet: SheetSizes) -> None:
    to_inches = axes.transData + axes.figure.dpi_scale_trans.inverted()
    frame = axes.bbox.transformed(axes.figure.dpi_scale_trans.inverted())

    def in_plot(points: object) -> np.ndarray:
        return np.asarray(to_inches.transform(np.asarray(points)) - frame.min)

    def in_data(point: tuple[float, float]) -> tuple[float, float]:
        cost, effect = to_inches.inverted().transform(np.add(point, frame.min))
        return cost, effect

    segments = [points_along(*ends) for ends in pairwise(in_plot(line)) if np.isfinite(ends).all()]
    taken = in_plot([(mark.cost, mark.effect) for mark in marks])
    placer = LabelPlacer(frame.width, frame.height, sheet.line, taken, np.vstack([taken, *segments]))
    # Otherwise the key gives the ages.
    with_ages = len({strategy.ages for strategy in view.strategies if strategy.model}) > 1
    size = sheet.label_size
    for mark in _to_be_named(view, marks):
        weight = "bold" if mark.strategy is view.reference else "normal"
        label = wrapped(view.label(mark.strategy, with_ages=with_ages), 0.45 * frame.width, size, weight)
        across, up = in_plot((mark.cost, mark.effect))
        spot = placer.place((across, up), text_inches(label, size, weight), sheet.line * (label.count("\n") + 1))
        if spot is None:
            continue
        box, meeting = spot
        # The reader's font may be narrower than ours, so the text keeps to the side that its line meets.
        middle, height = box.middle
        side, edge = min(
            (("left", box.left), ("center", middle), ("right", box.right)), key=lambda end: abs(end[1] - meeting[0])
        )
        axes.text(*in_data((edge, height)), label, size=size, weight=weight, ha=side, va="center", zorder=5)
        axes.plot(*np.transpose([(mark.cost, mark.effect), in_data(meeting)]), color=GREY, linewidth=0.7, zorder=1)
