"""Figures of what a fitted model makes of each predictor."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from lungrisk.report import formats
from lungrisk.report.drawing import DASHED, GREY, WIDTH_INCHES, SeriesStyle, new_figure, place, shortened, text_inches
from lungrisk.report.forest import ForestPanel, forest
from lungrisk.report.plots import grid
from lungrisk.stats import Estimate

_COLOURS = {"all": "#0072B2", "female": "#D55E00", "male": "#0072B2"}
_MOST_PANELS = 12
# As a multiple of the curve's own extremes.
_WIDEST_BAND = 10


def hazard_ratios(coefficients: pl.DataFrame) -> Figure:
    rows = {term: SeriesStyle(term, _COLOURS["all"], "o") for term in coefficients["term"]}
    parts = coefficients.partition_by("sex") if "sex" in coefficients.columns else [coefficients]
    panels = [
        ForestPanel(
            title=part["sex"][0].capitalize() if "sex" in part.columns else "For one unit of each term",
            axis="Hazard ratio",
            results={
                term: Estimate(ratio, low=low, high=high)
                for term, ratio, low, high in part.select("term", "^hazard_ratio.*$").drop_nulls().rows()
            },
            show=formats.two,
            reference=1,
            is_log=True,
        )
        for part in parts
    ]
    return forest(rows, panels, across=len(panels), with_limits=len(panels) == 1)


def shapes(curves: pl.DataFrame) -> Figure:
    parts = curves.partition_by("variable")
    figure, panels = grid(len(parts), 3, 1.5)
    for axes, part in zip(panels, parts, strict=True):
        for curve in part.partition_by("sex"):
            sex = curve["sex"][0]
            axes.plot(curve["value"], curve["hazard_ratio"], color=_COLOURS[sex], label=sex)
            if "hazard_ratio_low" in curve.columns:
                limits = curve["hazard_ratio_low"], curve["hazard_ratio_high"]
                axes.fill_between(curve["value"], *limits, color=_COLOURS[sex], alpha=0.18, linewidth=0)
        axes.axhline(1, color=GREY, linestyle=DASHED, linewidth=0.7)
        low, high = _range_of_ratios(part)
        axes.set(yscale="log", ylim=(low, high))
        axes.set_title(shortened(part["variable"][0]))
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 300 else (1,)))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
    panels[0].set_ylabel("Hazard ratio")
    if parts[0]["sex"][0] != "all":
        panels[0].legend()
    return figure


def _range_of_ratios(curves: pl.DataFrame) -> tuple[float, float]:
    """From a half to 2 at least, so that a weak effect looks weak. A very wide band is cut, to keep its curve clear."""
    ratios = np.append(curves["hazard_ratio"].drop_nulls(), 1)
    with_limits = np.append(curves.select("^hazard_ratio.*$").to_numpy(), 1)
    low = max(np.nanmin(with_limits), ratios.min() / _WIDEST_BAND)
    high = min(np.nanmax(with_limits), ratios.max() * _WIDEST_BAND)
    return min(low / 1.1, 0.48), max(high * 1.1, 2.1)


def importance(features: pl.DataFrame) -> Figure:
    labels = [shortened(feature) for feature in features["feature"]]
    height = 0.2 * max(features.height, 2)
    left = max(map(text_inches, labels)) + 0.15
    figure = new_figure(height + 0.7)
    axes = place(figure, left, 0.2, WIDTH_INCHES - left - 0.3, height)
    axes.barh(range(len(labels)), features["mean_absolute"], 0.7, color=_COLOURS["all"])
    axes.set_yticks(range(len(labels)), labels)
    axes.set(ylim=(len(labels) - 0.4, -0.6), xlabel="Mean absolute SHAP value, as a log hazard ratio")
    return figure


def contributions(curves: pl.DataFrame, order: Iterable[str]) -> Figure:
    by_feature = (curves.filter(feature=feature) for feature in order)
    parts = [part for part in by_feature if part.height > 1][:_MOST_PANELS] or [curves]
    figure, panels = grid(len(parts), 3, 1.2, below=0.3)
    for axes, part in zip(panels, parts, strict=True):
        axes.vlines(part["value"], part["low"], part["high"], color="#a9c8dd", linewidth=2)
        axes.plot(part["value"], part["mean"], "o", color=_COLOURS["all"], markersize=3)
        axes.axhline(0, color=GREY, linestyle=DASHED, linewidth=0.7)
        axes.set_title(shortened(part["feature"][0]))
    panels[0].set_ylabel("Log hazard ratio")
    return figure
