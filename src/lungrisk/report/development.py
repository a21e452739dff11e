"""What `develop` and `recalibrate` write: the model file, its page, and the validation's own files."""

import json
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import polars as pl

from lungrisk.cohorts.flow import Stage
from lungrisk.cohorts.sampling import WEIGHT
from lungrisk.development.job import Developed
from lungrisk.development.model_file import MODEL_FILE_NAME, as_text
from lungrisk.development.optimism import SLOPE
from lungrisk.development.recipes.updating import UpdateRecipe
from lungrisk.report import formats
from lungrisk.report.development_methods import methods_of
from lungrisk.report.equation import equation
from lungrisk.report.opening import SYNTHETIC, assumptions_in_words, write_opening
from lungrisk.report.record import RECORD_FILE, Run, cohort_record, common_record
from lungrisk.report.summary import model_rows
from lungrisk.report.tables import as_csv, finite, report_tables
from lungrisk.validation.findings import Analysis, Findings
from lungrisk.wording import listed, years

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PERFORMANCE_FILE = "performance.html"
# Whatever a new model may add to the files of its study.
DEVELOPMENT_FILES = (
    r"model\.json|performance\.html|figures/(hazard_ratios|shapes|shap_\w+)\.(svg|pdf|png)|tables/(\w*coefficients|"
    r"training|training_flow|optimism|shapes|shap_\w+|thresholds|sample_size|proportional_hazards)\.csv"
)
NOT_COMPARED = "No other model was compared. Name one with -m; `lungrisk check` shows what each lacks."
METRICS = {
    "harrell_c": "Harrell's C",
    "auc": "AUC",
    "eo": "Predicted / observed",
    "slope": "Calibration slope",
    SLOPE: "Cox slope over all follow-up",
}


def format_of(metric: str) -> formats.Format:
    return formats.two if metric in ("eo", "slope") else formats.three


@dataclass(frozen=True)
class DevelopmentReport:
    found: Developed
    run: Run

    @cached_property
    def own_tables(self) -> dict[str, pl.DataFrame]:
        return {name: finite(pl.DataFrame(it, infer_schema_length=None)) for name, it in self.found.tables.items()}

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        return self.own_tables | (report_tables(self.found.study) if self.found.study else {})

    @property
    def comparisons(self) -> list[tuple[Findings, Analysis]]:
        study, judged = self.found.study, self.found.judged
        compared = [pair for pair in (study.analyses if study else ()) if pair[0].is_comparison]
        if self.is_recalibration and judged:
            # First among the people who gave the main figures.
            compared.sort(key=lambda pair: pair[1].population != judged.population)
        return compared

    @property
    def is_recalibration(self) -> bool:
        return isinstance(self.found.recipe, UpdateRecipe)

    @property
    def whose(self) -> str:
        return "held-out" if self.found.is_held_out else "training"

    def judged_on(self) -> str:
        """Who gave the figures, and how their number follows from that of the people held out or in the file."""
        found, judged = self.found, self.found.judged
        assert judged is not None
        text = f"{judged.n:,} {self.whose} {judged.who}, with {judged.events:,} cases within {years(judged.horizon)}."
        lost = [f"{step.words} ({people.estimate:,.0f})" for step, people in judged.flow.items() if step.leaves_out]
        if found.is_held_out and lost:
            text += f" Of the {judged.people_at(Stage.IN_ALL):,.0f} held out, these do not count: {'; '.join(lost)}."
        elif not found.is_held_out and judged.n != found.tables["training_flow"][-1]["people"]:
            text += " These are the people whom the saved model can score, so not quite those it was trained on."
        return text

    def performance(self) -> str:
        judged, column = self.found.judged, self.found.model.column
        lines = [judged.row(table, model=column) for table in ("ranking", "calibration")] if judged else []
        return "; ".join(
            f"{name} {formats.with_limits(line[metric], format_of(metric))}"
            for metric, name in METRICS.items()
            for line in lines
            if metric != SLOPE and line.has(metric)
        )

    def corrected(self) -> str:
        """Empty where people were held out."""
        rows = {row["metric"]: row["corrected"] for row in self.found.tables.get("optimism", ())}
        return "; ".join(
            f"{name} {format_of(metric)(rows[metric])}"
            for metric, name in METRICS.items()
            if metric != SLOPE and math.isfinite(rows.get(metric, math.nan))
        )

    def choices(self) -> Iterator[str]:
        """What was settled without being asked for, or assumed."""
        found = self.found
        if found.why_not_held_out:
            yield (
                f"A test set of a quarter would have {found.why_not_held_out}, so the model is trained on everyone, "
                "and its figures are corrected for optimism."
            )
        if columns := listed(filter(None, (found.design.weights, found.design.strata, found.design.cluster))):
            text = f"The fit and its results {'are weighted, and ' if found.design.weights else ''}use {columns}."
            yield f"{text} --unweighted turns that off." if found.design.weights == WEIGHT else text
        if found.assumed:
            yield f"Assumed where not recorded: {assumptions_in_words(found.assumed)}."

    def compared_on(self, analysis: Analysis) -> str:
        title, models = ("Before and after", "both") if self.is_recalibration else ("Beside other models", "all")
        text = f"{title}, in the {analysis.n:,} {self.whose} {analysis.who} whom {models} can score"
        members = analysis.row("totals")["members"].estimate
        text += f", of {members:,.0f}." if members > analysis.n + 0.5 else "."
        if not self.found.is_held_out:
            text += " The new model's figures are apparent, so this comparison favours it."
        return text

    @property
    def equation(self) -> str:
        base = self.found.recipe.base if isinstance(self.found.recipe, UpdateRecipe) else None
        return equation(self.found.content, base.column if base else "", base_is_risk=bool(base and base.is_risk))

    def __str__(self) -> str:
        found, judged = self.found, self.found.judged
        opening = [SYNTHETIC] if found.synthetic else []
        opening.append(f"{found.model.column}, trained on {found.trained_on}")
        is_shrunk = "shrunk" in found.tables["coefficients"][0]
        rows = [
            [
                " ".join(filter(None, (it.get("sex"), it["term"]))),
                f"{it['estimate']:.6g}",
                f"{it['se']:.3g}".replace("nan", ""),
                *[f"{it.get('shrunk', 0):.6g}"] * is_shrunk,
            ]
            for it in found.tables["coefficients"]
        ]
        blocks = [
            "\n".join([*opening, *found.warnings, *self.choices(), *found.notes]),
            "\n".join(found.reading),
            formats.aligned([["term", "estimate", "se", *["shrunk, as saved"] * is_shrunk], *rows]),
        ]
        if judged and found.is_held_out:
            blocks.append(f"Judged on {self.judged_on()}\n{self.performance()}.")
        elif judged:
            blocks.append(
                f"Judged on {self.judged_on()}\nCorrected for optimism: {self.corrected()}.\n"
                f"Apparent, which flatters the model: {self.performance()}."
            )
        for _, analysis in self.comparisons[:1]:
            blocks.append(f"{self.compared_on(analysis)}\n{formats.aligned(model_rows(analysis))}")
        if judged and not self.comparisons:
            blocks.append(NOT_COMPARED)
        return "\n\n".join(blocks)

    def _figures(self) -> Iterator[tuple[str, "Figure"]]:
        from lungrisk.report import effects

        tables = self.own_tables
        kind, plain = self.found.content["type"], tables["coefficients"]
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
        from lungrisk.report.drawing import house_style, to_bytes, to_svg
        from lungrisk.report.page import REPORT_FILE, report_files, templates

        found, study, notice = self.found, self.found.study, "Synthetic data." * self.found.synthetic
        files = report_files(study, self.run, page_name=PERFORMANCE_FILE) if study else {}
        files.pop(RECORD_FILE, None)
        files |= {f"tables/{name}.csv": as_csv(it).encode() for name, it in self.own_tables.items()}
        files[MODEL_FILE_NAME], figures = as_text(found.content).encode(), dict[str, str]()
        with house_style():
            for name, figure in self._figures():
                figures[name] = to_svg(figure, name, notice)
                files[f"figures/{name}.svg"] = figures[name].encode()
                files |= {f"figures/{name}.{it}": to_bytes(figure, it, notice) for it in self.run.figures}
        record = {
            "synthetic": found.synthetic,
            "recipe": found.recipe.name,
            "options": {
                **self.run.options,
                **asdict(found.design),
                **asdict(found.settings),
                **found.conditions,
                "survey_strata": found.design.strata,
            },
            "seed": found.design.seed,
            "training": {it["step"]: it["people"] for it in found.tables["training_flow"]},
            "assumptions": found.assumed,
            "imputed": found.imputed,
            "warnings": found.warnings,
            "notes": found.notes,
            "cohorts": [cohort_record(it) for it in study.cohorts] if study else [],
        }
        record = common_record(self.run, [*files, REPORT_FILE], record)
        # A model's own training people cannot show that it beats another.
        headlines = (
            [write_opening(study, *compared) for compared in self.comparisons] if study and found.is_held_out else []
        )
        facts = {"report": self, "found": found, "figures": figures, "headlines": headlines, "metrics": METRICS}
        page = (
            templates()
            .get_template("develop.html")
            .render(
                **facts,
                run=self.run,
                alone=NOT_COMPARED,
                model_rows=model_rows,
                methods=methods_of(found),
                format_of=format_of,
            )
        )
        return files | {
            REPORT_FILE: page.encode(),
            RECORD_FILE: json.dumps(record, indent=2, ensure_ascii=False).encode() + b"\n",
        }
