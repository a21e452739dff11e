"""The table of the horizons, as a forest plot."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from lungrisk.report import formats
from lungrisk.report.drawing import INK, SeriesStyle
from lungrisk.report.forest import ForestPanel, forest
from lungrisk.report.horizons import HorizonTable
from lungrisk.results import metrics
from lungrisk.wording import years


def horizons_figure(
    table: HorizonTable, styles: Mapping[str, SeriesStyle], formatter: formats.ResultFormatter
) -> Figure:
    """`styles` are by result column at the first horizon. A model keeps its colour at the others."""
    rows = {str(number): row for number, row in enumerate(table.rows)}
    by_model = {row.model.model.id: styles[row.model.column] for row in table.rows if row.model.column in styles}
    labels = {}
    for key, row in rows.items():
        style = by_model.get(row.model.model.id, SeriesStyle("", INK, "o"))
        labels[key] = SeriesStyle(f"{row.model.label}, by {years(row.analysis.horizon)}", style.colour, style.marker)
    remarks = {key: row.remark_on_calibration for key, row in rows.items() if row.remark_on_calibration}
    panels = [
        ForestPanel(
            title="Discrimination",
            axis=metrics.AUC.label,
            results={key: row.ranked[metrics.AUC] for key, row in rows.items()},
            show=formats.style_of(metrics.AUC),
            formatter=formatter,
        ),
        ForestPanel(
            title="Calibration",
            axis="Predicted / observed",
            results={key: row.calibrated[metrics.EO] for key, row in rows.items() if key not in remarks},
            remarks=dict.fromkeys(remarks, "see the table"),
            show=formats.style_of(metrics.EO),
            formatter=formatter,
            reference=metrics.EO.null,
            is_log=True,
        ),
    ]
    # One axis cannot serve gains that are counted against different things.
    if len(table.rules) == 1:
        gains = ForestPanel(
            title="Against the rule",
            axis=f"More {table.gain_heading}",
            results={key: row.matched[row.gain] for key, row in rows.items()},
            show=formats.style_of(metrics.EXTRA_CASES),
            formatter=formatter,
            reference=0,
        )
        panels.append(gains)
    return forest(labels, panels, across=len(panels), with_limits=False)
