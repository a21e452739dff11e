"""The style that all figures share, and turning one into a file.

Panels are placed by arithmetic, in inches. Matplotlib's layout engines take longer than all the statistics.
"""

import math
import re
import warnings
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from itertools import accumulate, pairwise
from textwrap import wrap

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

from lungrisk.models.model import UNVERIFIED, ModelAt

WIDTH_INCHES, PHONE_INCHES = 7.6, 3.0
# A further line of a label or a title.
LINE_INCHES = 0.15
INK, GREY, FAINT = "#1c2530", "#66707c", "#e3e7ec"
DASHED = (0, (3, 2))
UNVERIFIED_MARK = "†"

# Okabe and Ito's palette without its yellow and black, then Paul Tol's. So many cannot all be told apart,
# so a model is always named beside its marks, or has its own dash.
_COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255"),
    *("#44AA99", "#999933", "#AA4499", "#117733", "#CC6677", "#6699CC", "#661100", "#997700"),
)
_MARKERS = ("o", "s", "D", "^", "v", ">", "<")
_LONGEST_LABEL = 30
_FONT_SIZE, _TITLE_SIZE = 8.5, 9
# What fits on A4 and on Letter with a heading and a caption; and the rows of a panel that leave room for its axis.
_SHEET_INCHES, _BLOCK_INCHES = 8.4, 6.0

_STYLE = {
    "font.size": _FONT_SIZE,
    "font.sans-serif": ["DejaVu Sans"],
    "text.color": INK,
    # Hinting would make text wider in a picture than it was measured.
    "text.hinting": "no_hinting",
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "lungrisk",
    "savefig.dpi": 300,
    # Journals want fonts that can be edited.
    "pdf.fonttype": 42,
    "axes.titlesize": _TITLE_SIZE,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.7,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
}


@dataclass(frozen=True)
class SeriesStyle:
    """How one model, or one row of a forest plot, is named and drawn."""

    label: str
    colour: str
    marker: str


class ReportFigure(Figure):
    def __init__(self, width: float, height: float) -> None:
        super().__init__(figsize=(width, height))
        # Where paper may be cut without cutting a panel, in inches from the top.
        self.page_breaks: list[float] = []


@dataclass(frozen=True)
class RowLayout:
    """In inches from the top of the panel."""

    middles: list[float]
    height: float


def row_layout(labels: Sequence[str], row_inches: float) -> RowLayout:
    """A row grows with the lines of its label."""
    heights = [row_inches + LINE_INCHES * label.count("\n") for label in labels]
    margin = max(0.1 * row_inches, row_inches - sum(heights) / 2)
    edges = list(accumulate(heights, initial=margin))
    return RowLayout([(top + bottom) / 2 for top, bottom in pairwise(edges)], edges[-1] + margin)


def row_blocks(labels: Sequence[str], row_inches: float) -> list[slice]:
    """Rows that would not fit on one sheet go into several panels, each with its own axis."""
    layout = row_layout(labels, row_inches)
    block_inches = layout.height / math.ceil(layout.height / _BLOCK_INCHES)
    starts = [bisect_left(layout.middles, top) for top in np.arange(0, layout.middles[-1], block_inches)]
    return [slice(start, end) for start, end in pairwise(dict.fromkeys([*starts, len(labels)]))]


def shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 10]}…{label[-9:]}"


def model_styles(models: Sequence[ModelAt]) -> dict[str, SeriesStyle]:
    """By result column; a model keeps its colour throughout a report, at every horizon."""
    ids = list(dict.fromkeys(run.model.id for run in models))
    styles = {}
    for number, run in enumerate(models):
        label = shortened(run.label)
        if run.model.is_unverified:
            label += UNVERIFIED_MARK
        colour = _COLOURS[ids.index(run.model.id) % len(_COLOURS)]
        styles[run.column] = SeriesStyle(label, colour, _MARKERS[number % len(_MARKERS)])
    return styles


def notices_for(models: Iterable[ModelAt], *, synthetic: bool = False) -> str:
    """What a figure or a table must say, even when it is copied out of its page."""
    notices = ["Synthetic data."] if synthetic else []
    if any(run.model.is_unverified for run in models):
        notices.append(f"{UNVERIFIED_MARK} marks {UNVERIFIED}.")
    return " ".join(notices)


@contextmanager
def house_style() -> Iterator[None]:
    """Draw and save inside this, whatever the user's own Matplotlib settings are."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        # Text stays text in the SVG, so the reader's fonts supply any letter that ours lacks.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


@cache
def text_inches(text: str, size: float = _FONT_SIZE, weight: str = "normal") -> float:
    """The width of its longest line."""
    font = FontProperties(family="DejaVu Sans", size=size, weight=weight)
    widths = (TextToPath().get_text_width_height_descent(line, font, ismath=False)[0] for line in text.splitlines())
    return float(max(widths, default=0)) / 72


def wrapped(text: str, inches: float, size: float = _FONT_SIZE, weight: str = "normal") -> str:
    """The whole text, on as many lines as it needs."""
    fitted, letters = text, max(map(len, text.split("\n")))
    while letters > 1 and (widest := text_inches(fitted, size, weight)) > inches:
        letters = max(1, min(letters - 1, math.ceil(letters * inches / widest)))
        fitted = "\n".join(part for line in text.splitlines() for part in wrap(line, letters))
    return fitted


def wrapped_title(text: str, inches: float) -> str:
    return wrapped(text, inches, _TITLE_SIZE, "bold")


def new_figure(height: float, width: float = WIDTH_INCHES) -> ReportFigure:
    return ReportFigure(width, height)


def place(figure: Figure, left: float, top: float, width: float, height: float) -> Axes:
    across, down = figure.get_size_inches()
    return figure.add_axes((left / across, 1 - (top + height) / down, width / across, height / down))


def to_bytes(figure: Figure, kind: str, notices: str) -> bytes:
    """`kind` is svg, png or pdf."""
    notice = figure.text(0.998, 1 - 0.02 / figure.get_figheight(), notices, ha="right", va="top", color=GREY, size=7.5)
    buffer = BytesIO()
    undated = {"svg": ("Creator", "Date", "Format", "Type"), "pdf": ("CreationDate",)}.get(kind, ())
    figure.savefig(buffer, format=kind, metadata=dict.fromkeys(undated))
    notice.remove()
    # These are narrower than the font the layout was measured in, so nothing comes to overlap.
    return buffer.getvalue().replace(b"'DejaVu Sans'", b"Helvetica, Arial") if kind == "svg" else buffer.getvalue()


def to_svg(figure: Figure, name: str, notices: str) -> str:
    """An SVG that works as a file and inside a page: `name` keeps its ids apart from other figures'."""
    svg = to_bytes(figure, "svg", notices).decode()
    return re.sub(r'(\sid="|href="#|"url\(#)', rf"\g<1>{name}-", svg[svg.index("<svg") :])


def in_page(figure: Figure, svg: str, for_phones: str = "") -> str:
    """The HTML of a figure, given its SVG, and perhaps one drawn at a phone's width.

    A browser would cut a figure that is taller than a sheet through its labels, so that is printed in parts.
    """
    kind = "drawing"
    others = ""
    if for_phones:
        kind += " has-phone"
        others += f'<div class="phone">{for_phones}</div>'
    cuts = _cuts(figure)
    if len(cuts) > 2:
        kind += " has-parts"
        drawing_id = re.findall(r'<g id="([^"]+)"', svg)[0]
        for top, bottom in pairwise(cuts):
            size = f"{72 * figure.get_figwidth():.1f} {72 * (bottom - top):.1f}"
            use = f'<use href="#{drawing_id}" y="{-72 * top:.1f}"/>'
            others += f'<div class="part"><svg viewBox="0 0 {size}">{use}</svg></div>'
    return f'<div class="{kind}">{svg}</div>{others}'


@dataclass(frozen=True)
class Drawings:
    """The figures of a page, as HTML and as files."""

    # The formats besides SVG.
    endings: Sequence[str] = ()
    # By the name of a figure's file.
    html: dict[str, str] = field(default_factory=dict)
    # By their paths in the folder.
    files: dict[str, bytes] = field(default_factory=dict)

    def keep(self, name: str, figure: Figure, notices: str = "", for_phones: Figure | None = None) -> None:
        svg = to_svg(figure, name, notices)
        self.html[name] = in_page(figure, svg, to_svg(for_phones, f"{name}-phone", "") if for_phones else "")
        self.files[f"figures/{name}.svg"] = svg.encode()
        for ending in self.endings:
            self.files[f"figures/{name}.{ending}"] = to_bytes(figure, ending, notices)


def _cuts(figure: Figure) -> list[float]:
    """The top, the fewest page breaks that let each part fit a sheet, and the bottom."""
    breaks = figure.page_breaks if isinstance(figure, ReportFigure) else []
    cuts = [0.0]
    for page_break, following in pairwise([*breaks, figure.get_figheight()]):
        if following - cuts[-1] > _SHEET_INCHES:
            cuts.append(page_break)
    return [*cuts, figure.get_figheight()]
