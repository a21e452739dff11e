"""The overview that starts a report: the answer in plain words, and no more than the intervals support."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

from lungrisk.cohorts.design import Design
from lungrisk.cohorts.flow import Stage, Step
from lungrisk.criteria.rules import Rule
from lungrisk.models.model import UNVERIFIED
from lungrisk.people.vocabulary import CANCER_SITES, outcome_name
from lungrisk.report import formats
from lungrisk.report.calibration_verdict import calibration_verdict
from lungrisk.report.censoring_verdict import about_censoring
from lungrisk.report.formats import ResultFormatter
from lungrisk.report.gains import against_the_rule
from lungrisk.report.losses import left_out, loss_warnings
from lungrisk.report.phrases import TOO_FEW_EVENTS, is_anyone, model_names, paragraph, rule_is_withheld
from lungrisk.report.ranking_verdict import ranking_verdict
from lungrisk.report.sampling_verdict import about_sampling
from lungrisk.report.sites_verdict import about_sites
from lungrisk.results import metrics
from lungrisk.results.table import ResultRow
from lungrisk.validation.analyses.calibration import FEW_EVENTS
from lungrisk.validation.analyses.description import COHORT
from lungrisk.validation.analyses.flow import TOTALS
from lungrisk.validation.analyses.missing_values import GAP_PATTERNS, GAPS, NOTHING_MISSING
from lungrisk.validation.analyses.selection import SELECTION
from lungrisk.validation.findings import Analysis, Findings, Study
from lungrisk.validation.source import CohortSource
from lungrisk.wording import capitalised, counted, listed, people_count, years

SYNTHETIC = "Synthetic data: these people are made up, so this is no evidence about any real population."
NO_OUTCOME = (
    "The file has no outcome, so no model is judged. That needs lung_cancer or lung_cancer_death, or --outcome "
    "with another column of 0 and 1."
)
# The first that has a headline gives the report's.
_LEADS = (about_sampling, about_sites, about_censoring)
_NOT_THINGS_ONE_HAS = ("townsend", "urban", "inhales_smoke", "low_physical_activity", "quit_years")
_PLAIN_NAMES = {
    "family_cancer_count": "family history",
    "family_smoking_cancer": "family history",
    "bmi": "BMI",
    "copd": "COPD",
    "education": "education level",
    "family_lung_cancer": "family history",
    "family_lung_cancer_count": "family history",
    "family_lung_cancer_early": "early family history",
    "indoor_smoke_hours": "indoor smoke",
    "personal_cancer": "earlier cancer",
    "townsend": "Townsend score",
    **dict.fromkeys(CANCER_SITES, "earlier cancer of a listed site"),
}


@dataclass(frozen=True, kw_only=True)
class Overview:
    subject: str
    headline: str
    warnings: list[str]
    # Those of the warnings that tell of a heavy loss.
    losses: list[str]
    who: str
    ranking: str = ""
    # Whether the ranking within the models' ranges fails to bear out that in everyone.
    is_in_doubt: bool = False
    calibration: str = ""
    screening: list[str]


def write_overview(study: Study, findings: Findings, analysis: Analysis) -> Overview:
    source, formatter = findings.source, ResultFormatter(study.min_cell)
    writer = _Writer(study.design, source, analysis, formatter)
    names = model_names(source, analysis)
    losses = loss_warnings(analysis, names, study.min_cell)
    leads = [lead for about in _LEADS if (lead := about(study, findings, analysis))]
    overview = partial(
        Overview,
        subject=f"{findings.cohort}: {subject_of(analysis)}" if len(study.cohorts) > 1 else subject_of(analysis),
        warnings=[*(lead.text for lead in leads), *losses, *writer.warnings(), *source.warnings],
        losses=losses,
        who=writer.who(),
    )
    if analysis.outcome is None:
        return overview(headline=writer.selection_headline(), screening=list(map(writer.selection, source.rules)))
    if study.design.is_only_matched:
        return overview(headline=leads[0].headline, screening=[])
    verdict = ranking_verdict(analysis, names, formatter)
    return overview(
        headline=next((lead.headline for lead in leads if lead.headline), verdict.headline),
        ranking=verdict.text,
        is_in_doubt=verdict.is_in_doubt,
        calibration=calibration_verdict(analysis, names, study.design, formatter),
        screening=[against_the_rule(analysis, rule, names, formatter) for rule in source.rules],
    )


def subject_of(analysis: Analysis) -> str:
    if analysis.outcome is None:
        return "Who is selected"
    outcome = outcome_name(analysis.outcome)
    who = "everyone" if analysis.who == "people" else analysis.who
    return f"{capitalised(outcome)} within {years(analysis.horizon)}, in {who}"


def assumptions_in_words(assumed: Iterable[str]) -> str:
    """From assumptions such as `asbestos=0` and `bmi=27`."""
    absent, others = [], []
    for name, _, value in sorted(assumption.partition("=") for assumption in assumed):
        words = _PLAIN_NAMES.get(name, name.replace("_", " "))
        if name == "family_lung_cancer_count" and value != "0":
            others.append(f"{counted(int(value), 'affected relative')} where the number is not given")
        elif value == "0" and name not in _NOT_THINGS_ONE_HAS:
            absent.append(words)
        else:
            others.append(f"{words} {value.replace('_', ' ')}")
    if absent:
        others.insert(0, f"no {listed(dict.fromkeys(absent), 'or')}")
    return "; ".join(others)


@dataclass(frozen=True)
class _Writer:
    design: Design
    source: CohortSource
    analysis: Analysis
    formatter: ResultFormatter

    def warnings(self) -> Iterator[str]:
        analysis = self.analysis
        if unverified := [run.model.name for run in analysis.models if run.model.is_unverified]:
            yield f"With {UNVERIFIED}, so no evidence about the published model: {listed(unverified)}."
        if analysis.outcome is None:
            yield NO_OUTCOME
            return
        if fitted := [run.model.name for run in analysis.models if run.column in self.source.fitted_here]:
            yield f"Fitted to this study, or part of it, and so flattered: {listed(dict.fromkeys(fitted))}."
        if analysis.events < FEW_EVENTS:
            effect = "too few to choose between models" if analysis.events < TOO_FEW_EVENTS else "so intervals are wide"
            yield f"Few events: only {analysis.events}, {effect}. Read every figure with its interval."
        if analysis.has_times and not self.design.is_only_matched:
            yield from self._censoring_warning()
        if analysis.rows(GAPS) and self.design.impute_without_outcome:
            yield "Imputed without the outcome: this shows the models on records in use, not at their best."

    def _censoring_warning(self) -> Iterator[str]:
        horizon, censored = years(self.analysis.horizon), self.analysis.people_at(Stage.CENSORED)
        followed = self.analysis.flow[Step(Stage.FOLLOWED)]
        if self.design.method == "binary" and censored != 0:
            who = people_count(round(censored)) if censored > 0 else "anyone"
            yield (
                f"The binary method counts {who} censored before {horizon} as non-cases, "
                "so the observed risk is too low."
            )
        elif censored > 4 * followed.estimate or (followed.is_withheld and censored > 0):
            if followed.is_withheld:
                who = f"Fewer than {self.formatter.min_cell} people"
            else:
                who = f"Only {people_count(round(followed.estimate))}"
            yield (
                f"{who} were followed for the whole {horizon}, and they stand for "
                f"{censored:,.0f} who were not. A shorter --horizon would be safer."
            )

    def who(self) -> str:
        analysis = self.analysis
        people = f"{analysis.n:,} {analysis.who}"
        if traits := ", ".join(self._traits()):
            people += f" ({traits})"
        if analysis.outcome is not None:
            cases = counted(analysis.events, "case")
            people += f", with {cases} of {outcome_name(analysis.outcome)} within {years(analysis.horizon)}"
        sentences = [f"{people}."]
        if analysis.is_weighted:
            stood_for = self.formatter.number(analysis.row(TOTALS), metrics.WEIGHTED_PEOPLE)
            sentences.append(f"Their age, their sex and all results are weighted: they stand for {stood_for}.")
        sentences.append(self._imputation())
        if analysis.n_in_first_set is not None:
            sentences.append("Imputed values decide who is studied, so counts are means over the sets.")
        sentences.append(left_out(analysis))
        if self.source.assumed:
            sentences.append(f"Assumed where not recorded: {assumptions_in_words(self.source.assumed)}.")
        return paragraph(*sentences)

    def _traits(self) -> Iterator[str]:
        def studied(variable: str, level: str | None) -> ResultRow:
            return self.analysis.row(COHORT, variable=variable, level=level, group="studied")

        age, totals = studied("age", None), self.analysis.row(TOTALS)
        women, men = studied("sex", "female"), studied("sex", "male")
        never_smokers = studied("smoking_status", "never")
        if age.has(metrics.MEDIAN):
            yield f"median age {formats.whole(age[metrics.MEDIAN].estimate)}"
        if women.has(metrics.SHARE):
            yield f"{women[metrics.SHARE].estimate:.0%} women"
        elif men.has(metrics.SHARE) and not women[metrics.SHARE].is_withheld:
            yield f"{1 - men[metrics.SHARE].estimate:.0%} women"
        if never_smokers.has(metrics.SHARE):
            yield f"{never_smokers[metrics.SHARE].estimate:.0%} never-smokers"
        if totals.has(metrics.MEDIAN_FOLLOW_UP):
            yield f"median follow-up {years(round(totals[metrics.MEDIAN_FOLLOW_UP].estimate, 1))}"

    def _imputation(self) -> str:
        share_with_gaps = 1 - self.analysis.row(GAP_PATTERNS, missing=NOTHING_MISSING)[metrics.SHARE].estimate
        # What is left after a subtraction must not be a count that is withheld.
        if share_with_gaps * self.analysis.n > self.formatter.min_cell:
            return f"{formats.per_cent(share_with_gaps)} had missing values, imputed {self.design.imputations} times."
        return f"Missing values were imputed {self.design.imputations} times." if self.analysis.rows(GAPS) else ""

    def selection_headline(self) -> str:
        for rule in self.source.rules[:1]:
            row = self.analysis.row(SELECTION, model=rule.id)
            if row[metrics.SHARE_SELECTED].is_withheld:
                return f"The share that {rule.name} selects is withheld"
            if row.has(metrics.SHARE_SELECTED):
                bound = "at least " if is_anyone(row[metrics.NO_ANSWER]) else ""
                return f"{rule.name} selects {bound}{self.formatter.number(row, metrics.SHARE_SELECTED)} of people"
        return "Who is selected"

    def selection(self, rule: Rule) -> str:
        row = self.analysis.row(SELECTION, model=rule.id)
        if not row.has(metrics.SELECTED):
            return rule_is_withheld(rule.name)
        selected = row[metrics.SELECTED]
        weighted = "a weighted " if self.analysis.is_weighted else ""
        text = f"{rule.name} selects {weighted}{people_count(round(selected.estimate))} "
        text += f"(95% interval {formats.limits(selected, formats.whole)})."
        if row[metrics.NO_ANSWER].is_withheld:
            text += " It has no answer for some others, whose number is withheld."
        elif is_anyone(row[metrics.NO_ANSWER]):
            unanswered = self.formatter.number(row, metrics.NO_ANSWER)
            text += f" It has no answer for another {unanswered}, of whom some would qualify."
        return text
