"""Which figures a report has, and those among them that are forest plots."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from matplotlib.figure import Figure

from lungrisk.report import formats, plots
from lungrisk.report.arranging import subgroups
from lungrisk.report.drawing import INK, Look, shortened
from lungrisk.report.forest import ForestPanel, forest
from lungrisk.report.gains import Matching, matchings
from lungrisk.report.phrases import paragraph
from lungrisk.report.verdicts import slope_within_ranges
from lungrisk.results.result import Result
from lungrisk.results.table import ResultRow
from lungrisk.validation.findings import Analysis
from lungrisk.wording import years

# Where a figure or a table has room for only a few models, it shows the leading ones.
MOST_SIDE_BY_SIDE = 5
_GROUPS_FOR_A_ZOOM, _ZOOM_PER_CENT = 20, 5


def draw_figures(
    analysis: Analysis, looks: Mapping[str, Look], rules: Mapping[str, str]
) -> Iterator[tuple[str, Figure]]:
    """Each with its kind; one with nothing to show is absent. `rules` gives each rule's name."""
    rows, names = (
        {it.column: looks[it.column] for it in analysis.models},
        {it: shortened(name) for it, name in rules.items()},
    )
    if analysis.outcome is None:
        yield "summary", _selection(analysis, looks, names)
        return
    compared = {rule: name for rule, name in names.items() if analysis.rows("screening", versus=rule)}
    leading = dict([*rows.items()][: 2 * MOST_SIDE_BY_SIDE])
    yield "summary", _summary(analysis, rows, compared)
    yield "auc", _ranking(analysis, rows)
    if len({it.horizon for it in analysis.rows("auc_by_year") if it.has("auc_by_year")}) > 1:
        yield "auc_by_year", plots.auc_by_year(analysis, leading)
    if analysis.rows("incidence_curves"):
        yield "risk_groups", plots.incidence(analysis, dict([*rows.items()][:2]))
    if compared:
        yield "screening", _screening(analysis, rows, compared)
    yield "capture", plots.capture(analysis, leading, names)
    if analysis.rows("calibration"):
        yield "eo", _level(analysis, rows)
        yield "calibration", plots.calibration(analysis, rows)
        groups = analysis.rows("calibration_groups")
        if len(groups) > _GROUPS_FOR_A_ZOOM / 2 * len(analysis.rows("calibration")):
            yield "calibration_zoom", plots.calibration(analysis, rows, _ZOOM_PER_CENT)
    if analysis.rows("decision_curves"):
        yield "decision_curves", plots.decision_curves(analysis, rows, names)
    if subgroups(analysis, rules):
        yield "subgroups", _subgroups(analysis, rows, compared)


def _by_model(lines: Sequence[ResultRow], metric: str) -> dict[str, Result]:
    """Of several lines for one model, the first."""
    return {str(it.model): it[metric] for it in lines[::-1]}


def _auc_panel(title: str, axis: str, results: Mapping[str, Result]) -> ForestPanel:
    return ForestPanel(title=title, axis=axis, results=results, show=formats.three)


def _ratio_panel(title: str, axis: str, results: Mapping[str, Result]) -> ForestPanel:
    return ForestPanel(title=title, axis=axis, results=results, show=formats.two, reference=1, is_log=True)


def _share_panel(title: str, axis: str, results: Mapping[str, Result], reference: float | None = None) -> ForestPanel:
    return ForestPanel(
        title=title, axis=axis, results=results, show=formats.per_cent, reference=reference, is_share=True
    )


def _summary(analysis: Analysis, rows: Mapping[str, Look], compared: Mapping[str, str]) -> Figure:
    panels = [_auc_panel("Ranking", "AUC (higher is better)", _by_model(analysis.rows("ranking"), "auc"))]
    if judged := analysis.rows("calibration"):
        is_off = any(analysis.row("calibration", model=it.model).details["off_target"] for it in judged)
        panel = _ratio_panel(
            "Size of the risks" + "\n(some off target)" * is_off, "Predicted / observed", _by_model(judged, "eo")
        )
        panels.append(replace(panel, remarks=dict.fromkeys(analysis.not_calibrated, "not judged")))
    for rule, name in [*compared.items()][:1]:
        fair = matchings(analysis, rule)[0]
        panels.append(_extra_cases(fair, f"Same number screened\n{fair.ages}".strip(), name))
    return forest(rows, panels, across=len(panels), with_limits=len(panels) < 3)


def _extra_cases(matching: Matching, title: str, rule_name: str) -> ForestPanel:
    results = matching.by_model("extra_cases")
    return ForestPanel(
        title=title, axis=f"More cases than {rule_name}", results=results, show=formats.signed, reference=0
    )


def _ranking(analysis: Analysis, rows: Mapping[str, Look]) -> Figure:
    best = analysis.models[0].column
    panels = [_auc_panel(f"AUC at {years(analysis.horizon)}", "AUC", _by_model(analysis.rows("ranking"), "auc"))]
    if behind := _by_model(analysis.rows("auc_differences", versus=best), "auc_difference"):
        panels.append(
            replace(
                _auc_panel("Against the first", "Difference in AUC", behind), remarks={best: "reference"}, reference=0
            )
        )
    return forest(rows, panels, across=len(panels), with_limits=True)


def _screening(analysis: Analysis, rows: Mapping[str, Look], compared: Mapping[str, str]) -> Figure:
    panels = []
    for rule, name in compared.items():
        own = analysis.row("screening", model=rule)
        reference = own["sensitivity"].estimate if own.has("sensitivity") else None
        for matching in matchings(analysis, rule):
            title, found = f"Matched to {name}\n{matching.ages}".strip(), matching.by_model("sensitivity")
            panels += [
                _share_panel(title, "Cases found (dashed: the rule)", found, reference),
                _extra_cases(matching, paragraph("Cases gained", matching.ages), name),
            ]
    return forest(rows, panels, across=2, with_limits=True)


def _level(analysis: Analysis, rows: Mapping[str, Look]) -> Figure:
    judged = {str(number): it for number, it in enumerate(analysis.rows("calibration"))}
    looks = {
        key: replace(look := rows[str(it.model)], label=plots.judged_label(it, look)) for key, it in judged.items()
    }
    slopes = {key: it["slope"] for key, it in judged.items()}
    panels = [
        _ratio_panel("Predicted / observed", "E/O", {key: it["eo"] for key, it in judged.items()}),
        ForestPanel(title="Calibration slope", axis="Slope", results=slopes, show=formats.two, reference=1),
    ]
    if any(line.has("slope") for line in analysis.rows("ranges_calibration")):
        inside = {key: slope_within_ranges(analysis, line) for key, line in judged.items()}
        panels.append(
            ForestPanel(title="Slope within the ranges", axis="Slope", results=inside, show=formats.two, reference=1)
        )
    return forest(looks, panels, across=2, with_limits=True)


def _subgroups(analysis: Analysis, rows: Mapping[str, Look], compared: Mapping[str, str]) -> Figure:
    """The leading model that is calibrated, if any is; at the common threshold, beside the first rule."""
    column = next(iter(it.model for it in analysis.rows("calibration")), None) or analysis.models[0].column
    sizes, look = subgroups(analysis, compared), rows[column]
    groups = {it.subgroup: replace(look, label=formats.subgroup(it.subgroup)[:40]) for it in sizes}

    def across(table: str, metric: str, **wanted: object) -> dict[str, Result]:
        return {it.subgroup: it[metric] for it in analysis.rows(f"subgroup_{table}", **wanted)[::-1]}

    panels = [_auc_panel(look.label, "AUC", across("ranking", "auc", model=column))]
    if ratios := across("calibration", "eo", model=column):
        panels.append(_ratio_panel("", "Predicted / observed", ratios))
    for rule in [*compared][:1]:
        panels.append(_share_panel("", "Cases found", across("screening", "sensitivity", model=column, versus=rule)))
    reasons = {it.subgroup: formats.WITHHELD_WORD if it["observed_risk"].is_withheld else "too few" for it in sizes}
    return forest(groups, [replace(it, remarks=reasons) for it in panels], across=len(panels), with_limits=False)


def _selection(analysis: Analysis, looks: Mapping[str, Look], rules: Mapping[str, str]) -> Figure:
    """A model matched to a rule selects the rule's share, so only rules and published thresholds are drawn."""
    lines, rows = analysis.rows("selection", versus=None), {}
    for it in lines:
        if "of" in it.details:
            look = looks[it.details["of"]]
            rows[str(it.model)] = replace(
                look, label=f"{look.label} ≥ {formats.exact_per_cent(it.details['at_least'])}"
            )
        else:
            rows[str(it.model)] = Look(rules[str(it.model)], INK, "o")
    panel = _share_panel("Who is selected", "Share of everyone", _by_model(lines, "share_selected"))
    return forest(rows, [replace(panel, reach=(0,))], across=1, with_limits=True)


def side_by_side(analyses: Mapping[str, Analysis], looks: Mapping[str, Look]) -> Figure:
    """One population and outcome, by cohort."""
    columns = [*dict.fromkeys(model.column for it in analyses.values() for model in it.models)][:MOST_SIDE_BY_SIDE]
    rows, aucs, ratios = {}, {}, {}
    for column in columns:
        for cohort, it in ((name, it) for name, it in analyses.items() if it.rows("ranking", model=column)):
            key = f"{column} {cohort}"
            rows[key] = replace(looks[column], label=f"{looks[column].label}: {shortened(cohort)}")
            aucs[key] = it.row("ranking", model=column)["auc"]
            if judged := it.rows("calibration", model=column):
                ratios[key] = judged[0]["eo"]
    panels = [_auc_panel("Ranking", "AUC", aucs)]
    if ratios:
        panel = _ratio_panel("Size of the risks", "Predicted / observed", ratios)
        panels.append(replace(panel, remarks=dict.fromkeys(rows, "not judged")))
    return forest(rows, panels, across=len(panels), with_limits=True)
