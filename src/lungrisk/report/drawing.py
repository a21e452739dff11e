"""The style that all figures share, and turning one into a file.

Panels are placed by arithmetic, in inches. Matplotlib's layout engines take longer than all the statistics.
"""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from io import BytesIO

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath

from lungrisk.models.model import UNVERIFIED, ModelAt

WIDTH_INCHES = 7.6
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
_FONT_SIZE = 8.5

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
    "axes.titlesize": 9,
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
def text_inches(text: str, size: float = _FONT_SIZE) -> float:
    font = FontProperties(family="DejaVu Sans", size=size)
    return float(TextToPath().get_text_width_height_descent(text, font, ismath=False)[0]) / 72


def new_figure(height: float, width: float = WIDTH_INCHES) -> Figure:
    return Figure(figsize=(width, height))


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
