"""What `develop` and `recalibrate` write: the model file, its page, and the validation's own files."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from lungrisk.cohorts.flow import Stage
from lungrisk.cohorts.sampling import WEIGHT
from lungrisk.development.developed import Developed
from lungrisk.development.left_out_sites import LEFT_OUT_SITES
from lungrisk.development.markers import MARKER_GAIN
from lungrisk.development.model_file import MODEL_FILE_NAME, as_text
from lungrisk.development.optimism import SLOPE
from lungrisk.development.recipe import Row
from lungrisk.development.recipes.updating import UpdateRecipe
from lungrisk.files.targets import RECORD_FILE, record_text
from lungrisk.report import formats
from lungrisk.report.development_methods import methods_of
from lungrisk.report.equation import equation
from lungrisk.report.left_out_sites import LeftOutReport
from lungrisk.report.markers import MarkerReport
from lungrisk.report.overview import SYNTHETIC, assumptions_in_words, write_overview
from lungrisk.report.phrases import paragraph
from lungrisk.report.record import Run, cohort_record, common_record
from lungrisk.report.sampling_verdict import case_cohort_weighting
from lungrisk.report.summary import model_rows
from lungrisk.report.tables import finite, report_tables, table_files
from lungrisk.results import metrics
from lungrisk.results.metric import metric_named
from lungrisk.validation.analyses.calibration import CALIBRATION
from lungrisk.validation.analyses.discrimination import RANKING
from lungrisk.validation.analyses.flow import TOTALS
from lungrisk.validation.findings import Analysis, Findings
from lungrisk.wording import listed, years

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PERFORMANCE_FILE = "performance.html"
# Whatever a new model may add to the files of its study.
DEVELOPMENT_FILES = (
    r"model\.json|performance\.html|figures/(hazard_ratios|shapes|shap_\w+|left_out_sites)\.(svg|pdf|png)|"
    r"tables/(\w*coefficients|training|training_flow|optimism|shapes|shap_\w+|thresholds|sample_size|"
    r"proportional_hazards|tuning)\.csv"
)
NOT_COMPARED = "No other model was compared. Name one with -m; `lungrisk check` shows what each lacks."
# The figures that sum a model up, with their labels where they stand alone.
_MAIN_METRICS = {
    metrics.HARRELL_C: metrics.HARRELL_C.label,
    metrics.AUC: metrics.AUC.label,
    metrics.EO: "Predicted / observed",
    metrics.SLOPE: "Calibration slope",
}
_PARAMETERS_ARE_EXACT = f"The parameters in {MODEL_FILE_NAME} keep every digit, so that file needs a check of its own."


def _estimate_heading(coefficients: list[Row]) -> str:
    """The text above the table may give ratios, so a column of their logarithms says so."""
    if any("odds_ratio" in row for row in coefficients):
        return "coefficient (log odds ratio)"
    if any("hazard_ratio" in row for row in coefficients):
        return "coefficient (log hazard ratio)"
    return "estimate"


def _coefficient(value: float) -> str:
    return formats.WITHHELD_WORD if math.isnan(value) else f"{value:.6g}"


def _optimism_cells(row: Row) -> list[str]:
    metric = None if row["metric"] == SLOPE else metric_named(row["metric"])
    style = formats.style_of(metric) if metric else formats.three
    label = _MAIN_METRICS[metric] if metric else "Cox slope over all follow-up"
    return [label, *(style(row[column]) for column in ("apparent", "optimism", "corrected"))]


@dataclass(frozen=True)
class DevelopmentReport:
    developed: Developed
    run: Run

    @cached_property
    def own_tables(self) -> dict[str, pl.DataFrame]:
        tables = self.developed.tables
        return {name: finite(pl.DataFrame(rows, infer_schema_length=None)) for name, rows in tables.items()}

    @property
    def formatter(self) -> formats.ResultFormatter:
        return formats.ResultFormatter(self.developed.min_cell)

    @property
    def notices(self) -> list[str]:
        """What comes before any result."""
        notices = [SYNTHETIC] if self.developed.synthetic else []
        if self.developed.min_cell:
            notices.append(f"{self.formatter.notice} A dash may stand for what is withheld. {_PARAMETERS_ARE_EXACT}")
        return [*notices, *self.developed.warnings]

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        return self.own_tables | (report_tables(self.developed.study) if self.developed.study else {})

    @property
    def comparisons(self) -> list[tuple[Findings, Analysis]]:
        study, judged = self.developed.study, self.developed.judged
        compared = [pair for pair in (study.analyses if study else ()) if pair[0].is_comparison]
        if self.is_recalibration and judged:
            # First among the people who gave the main figures.
            compared.sort(key=lambda pair: pair[1].population != judged.population)
        return compared

    @property
    def is_recalibration(self) -> bool:
        return isinstance(self.developed.recipe, UpdateRecipe)

    @property
    def _adds_markers(self) -> bool:
        return self.is_recalibration and bool(self.developed.settings.predictors)

    @cached_property
    def marker(self) -> MarkerReport | None:
        developed, judged = self.developed, self.developed.judged
        if judged is None or not judged.rows(MARKER_GAIN):
            return None
        return MarkerReport(
            analysis=judged,
            markers=developed.settings.predictors,
            ratio_name="odds ratio" if developed.content["link"] == "logit" else "hazard ratio",
            is_held_out=developed.is_held_out,
            formatter=self.formatter,
        )

    @cached_property
    def left_out(self) -> LeftOutReport | None:
        judged, column = self.developed.judged, self.developed.design.leave_out
        if judged is None or column is None or not judged.rows(LEFT_OUT_SITES):
            return None
        return LeftOutReport(analysis=judged, column=column, formatter=self.formatter)

    @property
    def whose(self) -> str:
        return "held-out" if self.developed.is_held_out else "training"

    def judged_on(self) -> str:
        """Who gave the figures, and how their number follows from that of the people held out or in the file."""
        developed, judged = self.developed, self.developed.judged
        assert judged is not None
        text = f"{judged.n:,} {self.whose} {judged.who}, with {judged.events:,} cases within {years(judged.horizon)}."
        left_out = {step.words: people.whole_number for step, people in judged.flow.items() if step.leaves_out}
        lost = [f"{reason} ({formats.whole(people)})" for reason, people in left_out.items()]
        if developed.is_held_out and lost:
            text += f" Of the {judged.people_at(Stage.IN_ALL):,.0f} held out, these do not count: {'; '.join(lost)}."
        elif not developed.is_held_out and judged.n != developed.tables["training_flow"][-1]["people"]:
            text += " These are the people whom the saved model can score, so not quite those it was trained on."
        return text

    def performance(self) -> str:
        judged, column = self.developed.judged, self.developed.model.column
        rows = [judged.row(table, model=column) for table in (RANKING, CALIBRATION)] if judged else []
        return "; ".join(
            f"{label} {self.formatter.with_limits(row, metric)}"
            for metric, label in _MAIN_METRICS.items()
            for row in rows
            if row.has(metric)
        )

    def corrected(self) -> str:
        """Empty where people were held out."""
        corrected = {row["metric"]: row["corrected"] for row in self.developed.tables.get("optimism", ())}
        return "; ".join(
            f"{label} {formats.style_of(metric)(corrected[metric.id])}"
            for metric, label in _MAIN_METRICS.items()
            if math.isfinite(corrected.get(metric.id, math.nan))
        )

    def choices(self) -> Iterator[str]:
        """What was settled without being asked for, or assumed."""
        developed = self.developed
        if developed.why_not_held_out:
            yield (
                f"A test set of a quarter would have {developed.why_not_held_out}, so the model is trained on "
                "everyone, and its figures are corrected for optimism."
            )
        if columns := listed(
            filter(None, (developed.design.weights, developed.design.strata, developed.design.cluster))
        ):
            weighted = "are weighted, and " if developed.design.weights else ""
            text = f"The fit and its results {weighted}use {columns}."
            yield f"{text} --unweighted turns that off." if developed.design.weights == WEIGHT else text
        if subcohort := developed.design.subcohort:
            yield f"A case-cohort sample: in the fit and its results {case_cohort_weighting(subcohort)}"
        if developed.assumed:
            yield f"Assumed where not recorded: {assumptions_in_words(developed.assumed)}."

    def compared_on(self, analysis: Analysis) -> str:
        title, models = ("Before and after", "both") if self.is_recalibration else ("Beside other models", "all")
        if self._adds_markers:
            models = "all"
        text = f"{title}, in the {analysis.n:,} {self.whose} {analysis.who} whom {models} can score"
        members = analysis.row(TOTALS)[metrics.MEMBERS].estimate
        text += f", of {members:,.0f}." if members > analysis.n + 0.5 else "."
        if not self.developed.is_held_out:
            text += " The new model's figures are apparent, so this comparison favours it."
        return text

    @property
    def equation(self) -> str:
        base = self.developed.recipe.base if isinstance(self.developed.recipe, UpdateRecipe) else None
        return equation(self.developed.content, base.column if base else "", base_is_risk=bool(base and base.is_risk))

    def _coefficient_rows(self) -> list[list[str]]:
        coefficients = self.developed.tables["coefficients"]
        is_shrunk = "shrunk" in coefficients[0]
        headings = ["term", _estimate_heading(coefficients), "se"]
        rows = [[*headings, "shrunk, as saved"] if is_shrunk else headings]
        for row in coefficients:
            term = f"{row['sex']} {row['term']}" if "sex" in row else row["term"]
            rows.append([term, _coefficient(row["estimate"]), "" if math.isnan(row["se"]) else f"{row['se']:.3g}"])
            if is_shrunk:
                rows[-1].append(_coefficient(row["shrunk"]))
        return rows

    def __str__(self) -> str:
        developed, judged = self.developed, self.developed.judged
        opening = [*self.notices, *self.choices(), *developed.notes]
        opening.insert(int(developed.synthetic), f"{developed.model.column}, trained on {developed.trained_on}")
        blocks = ["\n".join(opening), "\n".join(developed.reading)]
        blocks += [str(section) for section in (self.marker, self.left_out) if section]
        blocks.append(formats.aligned(self._coefficient_rows()))
        if judged and developed.is_held_out:
            blocks.append(f"Judged on {self.judged_on()}\n{self.performance()}.")
        elif judged:
            blocks.append(
                f"Judged on {self.judged_on()}\nCorrected for optimism: {self.corrected()}.\n"
                f"Apparent, which flatters the model: {self.performance()}."
            )
        for _, analysis in self.comparisons[:1]:
            blocks.append(f"{self.compared_on(analysis)}\n{formats.aligned(model_rows(analysis, self.formatter))}")
        if judged and not self.comparisons:
            blocks.append(NOT_COMPARED)
        return "\n\n".join(blocks)

    def _figures(self) -> Iterator[tuple[str, "Figure"]]:
        from lungrisk.report import effects

        if self.left_out:
            yield "left_out_sites", self.left_out.figure()
        tables = self.own_tables
        kind, plain = self.developed.content["type"], tables["coefficients"]
        if kind == "canpredict":
            # A polynomial's terms mean nothing one by one.
            plain = plain.filter(~pl.col("term").str.contains(r"_[12](:|$)"))
        if kind in ("cox", "canpredict") and plain.height:
            yield "hazard_ratios", effects.hazard_ratios(plain)
        if "shapes" in tables:
            yield "shapes", effects.shapes(tables["shapes"])
        if "shap_importance" in tables:
            yield "shap_importance", effects.importance(tables["shap_importance"])
            yield "shap_curves", effects.contributions(tables["shap_curves"], tables["shap_importance"]["feature"])

    def files(self) -> dict[str, bytes]:
        """Each output, by its path in the folder."""
        from lungrisk.report.downloads import finished_page
        from lungrisk.report.drawing import Drawings, house_style, notices_for
        from lungrisk.report.page import report_files

        developed = self.developed
        # The Word file is that of the model's own page.
        of_study = replace(self.run, tables=())
        files = report_files(developed.study, of_study, page_name=PERFORMANCE_FILE) if developed.study else {}
        files.pop(RECORD_FILE, None)
        files |= table_files(self.own_tables)
        files[MODEL_FILE_NAME] = as_text(developed.content).encode()
        notice = paragraph(notices_for((), synthetic=developed.synthetic), self.formatter.notice)
        drawings = Drawings(self.run.figures)
        with house_style():
            for name, figure in self._figures():
                drawings.keep(name, figure, notice)
        files |= drawings.files | finished_page(self._page(drawings.html), self.run.tables, notices=notice)
        record = common_record(self.run, files, self._record())
        return files | {RECORD_FILE: record_text(record).encode()}

    def _page(self, drawings: dict[str, str]) -> str:
        from lungrisk.report.templating import templates

        developed, study = self.developed, self.developed.study
        headline = None
        # A model's own training people cannot show that it beats another. Nor is a marker's rival the published model.
        if study and developed.is_held_out and self.comparisons and not self._adds_markers:
            headline = write_overview(study, *self.comparisons[0]).headline
        methods = methods_of(developed) + [section.methods for section in (self.marker, self.left_out) if section]
        template = templates().get_template("develop.html")
        return template.render(
            report=self,
            developed=developed,
            figures=drawings,
            headline=headline,
            run=self.run,
            not_compared=NOT_COMPARED,
            model_rows=model_rows,
            methods=methods,
            coefficient=_coefficient,
            optimism_cells=_optimism_cells,
        )

    def _record(self) -> dict[str, Any]:
        developed, design = self.developed, self.developed.design
        options = {**self.run.options, **asdict(design), "min_cell": developed.min_cell, **asdict(developed.settings)}
        return {
            "synthetic": developed.synthetic,
            "recipe": developed.recipe.name,
            "options": options | developed.conditions | {"survey_strata": design.strata},
            "seed": design.seed,
            "training": {row["step"]: row["people"] for row in developed.tables["training_flow"]},
            "assumptions": developed.assumed,
            "imputed": developed.imputed,
            "warnings": developed.warnings,
            "notes": developed.notes,
            "cohorts": list(map(cohort_record, developed.study.cohorts)) if developed.study else [],
        }
