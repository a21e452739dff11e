"""What `pool` prints and writes."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import polars as pl

from lungrisk.files.targets import RECORD_FILE, record_text
from lungrisk.report.formats import ResultFormatter
from lungrisk.report.overview import SYNTHETIC, assumptions_in_words
from lungrisk.report.record import Run, common_record
from lungrisk.report.sites import PooledView
from lungrisk.report.sites_verdict import pooled_summary
from lungrisk.report.tables import as_csv, finite, table_files, with_pooled_rows
from lungrisk.results.result import NO_RESULT
from lungrisk.validation.findings import labelled_if_synthetic
from lungrisk.validation.sites import POOLED, PooledResult, PooledSites, ResultKey
from lungrisk.validation.sites_agreement import differences_between, unchecked_models
from lungrisk.validation.sites_folders import SavedSite
from lungrisk.validation.sites_results_file import RESULTS_FILE
from lungrisk.wording import counted, listed, years


@dataclass(frozen=True)
class PoolReport:
    sites: Sequence[SavedSite]
    pooled: PooledSites
    run: Run

    @cached_property
    def view(self) -> PooledView:
        labels: dict[str, str] = {}
        notes: dict[str, str] = {}
        for site in self.sites:
            labels |= {column: model.label for column, model in (site.cohort.model_definitions or {}).items()}
            notes |= site.cohort.model_notes
        labels |= {column: f"{labels.get(column, column)}*" for column in notes}
        return PooledView(
            pooled=self.pooled,
            noun="site",
            labels=labels,
            # Each site has rounded its own results, and what is made of those needs no more rounding.
            formatter=ResultFormatter(),
            synthetic=any(site.run.synthetic for site in self.sites),
        )

    @cached_property
    def warnings(self) -> list[str]:
        warnings = [SYNTHETIC] if self.view.synthetic else []
        warnings += [
            f"Not the same at every site. {unlike.subject}: {unlike}." for unlike in differences_between(self.sites)
        ]
        if assumed := set.intersection(*(set(site.cohort.assumptions) for site in self.sites)):
            warnings.append(f"Assumed at every site, where not recorded: {assumptions_in_words(assumed)}.")
        warnings += self._on_design()
        if unchecked := unchecked_models(self.sites):
            warnings.append(
                f"Made elsewhere, so nothing shows that it is one model at every site: {listed(unchecked)}."
            )
        for site in self.sites:
            warnings += [f"* At {site.name}, {column}: {note}." for column, note in site.cohort.model_notes.items()]
        if self.pooled.withheld:
            warnings.append(f"Left out, because a site withheld them: {counted(self.pooled.withheld, 'result')}.")
        return warnings

    def _on_design(self) -> Iterator[str]:
        """What each site's own report opens with, since it changes the meaning of the results."""
        # Sites that differ in a lag or in sampling are refused, so the first speaks for all.
        options = self.sites[0].run.options
        if lag := options.get("lag"):
            yield (
                f"With a lag of {years(lag)}: only people who were then free of the outcome and still followed are "
                "studied, and risks run from then to the horizon."
            )
        if groups := options.get("censoring_by"):
            yield f"Each site estimated censoring within groups of {listed(groups)}."
        if options.get("subcohort"):
            yield "Case-cohort samples: the people counted are those sampled, and results stand for the whole cohorts."
        elif weighted := [site.name for site in self.sites if site.run.options.get("weights")]:
            yield f"Results are weighted, unlike the counts of people and cases, at: {listed(weighted)}."
        if rounded := [site.name for site in self.sites if site.run.options.get("min_cell")]:
            yield f"Counts, and the results made of them, were rounded by --min-cell at: {listed(rounded)}."

    @cached_property
    def results(self) -> pl.DataFrame:
        of_sites = pl.concat(
            site.table.with_columns(cohort=pl.lit(labelled_if_synthetic(site.name, synthetic=site.run.synthetic)))
            for site in self.sites
        )
        return with_pooled_rows(of_sites, self.pooled, synthetic=self.view.synthetic)

    @cached_property
    def tables(self) -> dict[str, pl.DataFrame]:
        """The page's tables as one: the main pooled rows of results.csv, each with its spread beside it."""
        main_results = (
            pooled for analysis in self.view.analyses for main in analysis.main_metrics for pooled in main.results
        )
        keys = list(ResultKey._fields)
        spreads = pl.DataFrame(list(map(_spread_cells, main_results)), infer_schema_length=None)
        spreads = spreads.cast({key: self.results.schema[key] for key in keys})
        means = self.results.filter(cohort=labelled_if_synthetic(POOLED, synthetic=self.view.synthetic))
        table = means.join(spreads, on=keys, nulls_equal=True, maintain_order="right")
        return {"pooled": finite(table).drop("subgroup", "imputed_min", "imputed_max", strict=False)}

    def summary(self) -> str:
        notes = "Brackets hold 95% intervals. E/O is predicted / observed, at the horizon in the model's name."
        return "\n\n".join(filter(None, ["\n".join(self.warnings), *map(pooled_summary, self.view.analyses), notes]))

    def files(self) -> dict[str, bytes]:
        """Each output, by its path in the folder."""
        from lungrisk.report.downloads import finished_page
        from lungrisk.report.sites_figures import pooled_sections
        from lungrisk.report.templating import templates

        sections, files = pooled_sections(self.view, self.run.figures)
        template = templates().get_template("sites_report.html")
        page = template.render(report=self, pooled_sections=sections, figure_numbers=count(1), table_numbers=count(1))
        files |= finished_page(page, self.run.tables)
        files[RESULTS_FILE] = as_csv(self.results).encode()
        files |= table_files(self.tables)
        return files | {RECORD_FILE: self._record(files).encode()}

    def _record(self, outputs: Iterable[str]) -> str:
        of_the_job = {
            "synthetic": self.view.synthetic,
            "options": {"figures": self.run.figures},
            "sites": [
                {"site": site.name, **site.run.model_dump(exclude={"cohorts"}), **site.cohort.model_dump()}
                for site in self.sites
            ],
            "differences": {unlike.subject: unlike.sites_by_value for unlike in differences_between(self.sites)},
            "results_withheld": self.pooled.withheld,
        }
        return record_text(common_record(self.run, outputs, of_the_job))


def _spread_cells(pooled: PooledResult) -> dict[str, object]:
    prediction = pooled.prediction or NO_RESULT
    return pooled.key._asdict() | {
        "metric": pooled.key.metric.id,
        "i2": pooled.i2.estimate,
        "prediction_low": prediction.low,
        "prediction_high": prediction.high,
        "sites": len(pooled.used),
    }
