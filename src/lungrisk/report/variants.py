"""The main results of a validation and its variants, side by side."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from lungrisk.files.targets import RECORD_FILE, record_text
from lungrisk.report import formats
from lungrisk.report.calibration_verdict import at_own_horizon
from lungrisk.report.formats import ResultFormatter
from lungrisk.report.gains import matchings
from lungrisk.report.overview import SYNTHETIC, subject_of, write_overview
from lungrisk.report.phrases import paragraph
from lungrisk.report.record import InputFile, Run, common_record
from lungrisk.report.summary import models_not_run, not_studied
from lungrisk.report.tables import as_csv, results_table
from lungrisk.results import metrics
from lungrisk.results.result import NO_RESULT, Result
from lungrisk.results.table import ALL
from lungrisk.validation.analyses.calibration import CALIBRATION
from lungrisk.validation.analyses.discrimination import RANKING
from lungrisk.validation.findings import Analysis, Findings, Study
from lungrisk.wording import listed

# Of the table and of the figure.
SENSITIVITY = "sensitivity"
_TABLE_FILE = f"tables/{SENSITIVITY}.csv"
COMPARISON_FILES = (RECORD_FILE, _TABLE_FILE, f"figures/{SENSITIVITY}.svg")
_MAIN_METRICS = (metrics.AUC, metrics.EO, metrics.EXTRA_CASES)
_HEADINGS = ("AUC", "E/O", "more cases")


@dataclass(frozen=True)
class _RunRemark:
    run: str
    text: str


@dataclass(frozen=True)
class _ModelInRun:
    run: str
    model: str
    # The outcome, horizon and people; with the cohort, where a run has several.
    subject: str
    # The rule against which extra cases are counted, with any age limits.
    versus: str
    # In the order of the main metrics.
    results: tuple[Result, Result, Result]
    formatter: ResultFormatter

    def cells(self) -> list[str]:
        auc = self.results[0]
        numbers = (
            formats.with_limits(result, self.formatter.limited(formats.style_of(metric), result))
            for metric, result in zip(_MAIN_METRICS, self.results, strict=True)
        )
        return [self.model, self.run, formats.whole(auc.n), formats.whole(auc.events), *numbers, self.versus]


@dataclass(frozen=True)
class VariantsReport:
    # By the name of the run, after `--min-cell` has been applied to each.
    studies: Mapping[str, Study]
    # The figure's formats besides SVG.
    figures: tuple[str, ...] = ()

    @cached_property
    def table(self) -> pl.DataFrame:
        """The main rows of each run's results.csv, unchanged."""
        wanted = [metric.id for metric in (*_MAIN_METRICS, metrics.EXTRA_CASES.variant(metrics.WITHIN_AGES))]
        tables = [
            results_table(study)
            .filter(pl.col("metric").is_in(wanted), subgroup=ALL)
            .select(pl.lit(name).alias("variant"), pl.exclude("subgroup"))
            for name, study in self.studies.items()
        ]
        return pl.concat(tables, how="diagonal")

    def summary(self) -> str:
        blocks = [SYNTHETIC] if self._is_synthetic else []
        blocks += self._disclosure_notices
        models = self._models(only_first_analysis=False)
        for subject, opening in self._openings().items():
            lines = [f"{subject}.", *self._with_their_runs(opening)]
            if rows := [model.cells() for model in models if model.subject == subject]:
                headings = ["model", "variant", "n", "events", *_HEADINGS, "than"]
                lines += ["", formats.aligned([headings, *rows])]
            blocks.append("\n".join(lines))
        if omissions := self._with_their_runs(self._omissions()):
            blocks.append("\n".join(omissions))
        if not models:
            return "\n\n".join([*blocks, "No run ranks a model, so there is nothing to set side by side."])
        notes = "Brackets hold 95% intervals. E/O is predicted / observed, at the horizon in the model's name."
        return "\n\n".join([*blocks, notes])

    def _openings(self) -> dict[str, list[_RunRemark]]:
        """By subject, the headline and the warnings with which each run's own report opens."""
        openings: dict[str, list[_RunRemark]] = {}
        for name, study in self._at_each_horizon:
            for findings, analysis in study.analyses:
                overview = write_overview(study, findings, analysis)
                opening = openings.setdefault(_subject(study, findings, analysis), [])
                opening += [_RunRemark(name, text) for text in (f"{overview.headline}.", *overview.warnings)]
        return openings

    def _omissions(self) -> Iterator[_RunRemark]:
        for name, study in self._at_each_horizon:
            for findings in study.cohorts:
                yield from (_RunRemark(name, line) for line in not_studied(study, findings))
                if findings.source.not_run:
                    yield _RunRemark(name, models_not_run(findings))

    def _with_their_runs(self, remarks: Iterable[_RunRemark]) -> list[str]:
        """Each text once, after the names of the runs that it is true of."""
        runs_by_text: dict[str, dict[str, None]] = {}
        for remark in remarks:
            runs_by_text.setdefault(remark.text, {})[remark.run] = None
        return [
            f"In {'every run' if len(runs) == len(self.studies) else listed(runs)}: {text}"
            for text, runs in runs_by_text.items()
        ]

    @cached_property
    def figure_files(self) -> dict[str, bytes]:
        """By format. Empty where no run ranks a model."""
        models = self._models(only_first_analysis=True)
        return self._forest_plot(models) if models else {}

    def files(self, study_file: InputFile) -> dict[str, bytes]:
        """Each output, by its path in the folder."""
        files = {_TABLE_FILE: as_csv(self.table).encode()}
        files |= {f"figures/{SENSITIVITY}.{ending}": content for ending, content in self.figure_files.items()}
        of_the_job = {"synthetic": self._is_synthetic, "variants": list(self.studies)}
        record = common_record(Run((study_file,), {}), files, of_the_job)
        return files | {RECORD_FILE: record_text(record).encode()}

    @property
    def _at_each_horizon(self) -> list[tuple[str, Study]]:
        return [(name, alone) for name, study in self.studies.items() for alone in study.by_horizon.values()]

    @property
    def _is_synthetic(self) -> bool:
        return any(study.synthetic for study in self.studies.values())

    @property
    def _disclosure_notices(self) -> list[str]:
        notices = {name: ResultFormatter(study.min_cell).notice for name, study in self.studies.items()}
        if len(set(notices.values())) == 1:
            return list(filter(None, set(notices.values())))
        return self._with_their_runs(_RunRemark(name, text or "Counts are exact.") for name, text in notices.items())

    @property
    def _on_disclosure_in_brief(self) -> list[str]:
        """A figure has room for one line."""
        notices = self._disclosure_notices
        return notices if len(notices) < 2 else ["The runs differ in min_cell."]

    def _models(self, *, only_first_analysis: bool) -> list[_ModelInRun]:
        """A model's runs are together, and the models are in the order of the main run's ranking."""
        models = list[_ModelInRun]()
        for name, study in self._at_each_horizon:
            for findings, analysis in study.analyses[:1] if only_first_analysis else study.analyses:
                subject = _subject(study, findings, analysis)
                models += _models_in(analysis, name, subject, ResultFormatter(study.min_cell))
        order = list(dict.fromkeys(model.model for model in models))
        return sorted(models, key=lambda model: order.index(model.model))

    def _forest_plot(self, models: list[_ModelInRun]) -> dict[str, bytes]:
        from lungrisk.report.drawing import GREY, INK, SeriesStyle, house_style, notices_for, to_bytes, to_svg
        from lungrisk.report.forest import ForestPanel, forest

        main = models[0]
        compared = [model for _, study in self._at_each_horizon for model in study.models]
        labels = {model.column: model.label for model in compared}
        rows = {}
        for number, model in enumerate(models):
            label = f"{labels[model.model]}: {model.run}"
            differences = [
                text for text in (model.subject, model.versus) if text not in (main.subject, main.versus, "")
            ]
            if differences:
                label += f" ({'; '.join(differences)})"
            rows[str(number)] = SeriesStyle(label, INK, "D") if model.run == main.run else SeriesStyle(label, GREY, "o")
        axes = ("AUC", "Predicted / observed", f"More cases than {main.versus or 'the rule'}")
        panels = [
            ForestPanel(
                title=main.subject if metric is metrics.AUC else "",
                axis=axes[place],
                results={row: model.results[place] for row, model in zip(rows, models, strict=True)},
                show=formats.style_of(metric),
                formatter=ResultFormatter(max(study.min_cell for study in self.studies.values())),
                reference=None if metric is metrics.AUC else metric.null,
                is_log=metric is metrics.EO,
            )
            for place, metric in enumerate(_MAIN_METRICS)
        ]
        notices = paragraph(notices_for(compared, synthetic=self._is_synthetic), *self._on_disclosure_in_brief)
        with house_style():
            figure = forest(rows, panels, across=1, with_limits=True)
            files = {"svg": to_svg(figure, SENSITIVITY, notices).encode()}
            return files | {ending: to_bytes(figure, ending, notices) for ending in self.figures}


def _subject(study: Study, findings: Findings, analysis: Analysis) -> str:
    return f"{subject_of(analysis)}, {findings.cohort}" if len(study.cohorts) > 1 else subject_of(analysis)


def _models_in(analysis: Analysis, run: str, subject: str, formatter: ResultFormatter) -> Iterator[_ModelInRun]:
    versus, extra_cases = "", {}
    if rule := analysis.first_matched_rule:
        fair = matchings(analysis, rule)[0]
        versus, extra_cases = paragraph(rule, fair.ages), fair.by_model(metrics.EXTRA_CASES)
    for ranked in analysis.rows(RANKING):
        model = str(ranked.model)
        calibrated = at_own_horizon(analysis, CALIBRATION, model)
        # Off target, the horizon is not that in the model's name. The CSV file has it, with its note.
        ratio = NO_RESULT if calibrated.details.get("off_target") else calibrated[metrics.EO]
        results = (ranked[metrics.AUC], ratio, extra_cases.get(model, NO_RESULT))
        yield _ModelInRun(run, model, subject, versus, results, formatter)
