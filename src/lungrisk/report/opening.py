"""The answer in plain words. It claims nothing that the intervals do not support."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from lungrisk.cohorts.design import Design
from lungrisk.cohorts.flow import Stage
from lungrisk.criteria.rules import Rule
from lungrisk.models.model import UNVERIFIED
from lungrisk.people.vocabulary import CANCER_SITES, outcome_name
from lungrisk.report import formats
from lungrisk.report.gains import against_the_rule
from lungrisk.report.losses import left_out, loss_warnings
from lungrisk.report.phrases import TOO_FEW_EVENTS, model_names, paragraph
from lungrisk.report.verdicts import calibration_verdict, ranking_verdict
from lungrisk.results.table import ResultRow
from lungrisk.validation.analyses.calibration import FEW_EVENTS
from lungrisk.validation.analyses.missing_values import NOTHING_MISSING
from lungrisk.validation.findings import Analysis, Findings, Study
from lungrisk.validation.source import CohortSource
from lungrisk.wording import counted, listed, people_count, years

SYNTHETIC = "Synthetic data: these people are made up, so this is no evidence about any real population."
NO_OUTCOME = (
    "The file has no outcome, so no model is judged. That needs lung_cancer or lung_cancer_death, or --outcome "
    "with another column of 0 and 1."
)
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
class Opening:
    subject: str
    headline: str
    warnings: list[str]
    # Those of the warnings that tell of a heavy loss.
    losses: list[str]
    who: str
    ranking: str = ""
    # Whether the ranking within the models' ranges fails to bear out that in everyone.
    is_in_doubt: bool = False
    level: str = ""
    screening: list[str]


def write_opening(study: Study, findings: Findings, analysis: Analysis) -> Opening:
    design, source = study.design, findings.source
    writer, names = _Writer(design, source, analysis), model_names(source, analysis)
    losses = loss_warnings(analysis, names)
    opening = partial(
        Opening,
        subject=f"{findings.cohort}: {subject_of(analysis)}" if len(study.cohorts) > 1 else subject_of(analysis),
        warnings=[*losses, *writer.warnings()],
        losses=losses,
        who=writer.who(),
    )
    if analysis.outcome is None:
        return opening(headline=writer.selection_headline(), screening=list(map(writer.selection, source.rules)))
    verdict = ranking_verdict(analysis, names)
    return opening(
        headline=verdict.headline,
        ranking=verdict.text,
        is_in_doubt=verdict.is_in_doubt,
        level=calibration_verdict(analysis, names, design),
        screening=[against_the_rule(analysis, rule, names) for rule in source.rules],
    )


def subject_of(analysis: Analysis) -> str:
    if analysis.outcome is None:
        return "Who is selected"
    outcome, who = outcome_name(analysis.outcome), "everyone" if analysis.who == "people" else analysis.who
    return f"{outcome[0].upper()}{outcome[1:]} within {years(analysis.horizon)}, in {who}"


def assumptions_in_words(assumed: Iterable[str]) -> str:
    """From items such as `asbestos=0` and `bmi=27`."""
    absent, others = [], []
    for name, _, value in sorted(item.partition("=") for item in assumed):
        words = _PLAIN_NAMES.get(name, name.replace("_", " "))
        if name == "family_lung_cancer_count" and value != "0":
            others.append(f"{counted(int(value), 'affected relative')} where the number is not given")
        elif value == "0" and name not in _NOT_THINGS_ONE_HAS:
            absent.append(words)
        else:
            others.append(f"{words} {value.replace('_', ' ')}")
    return "; ".join([f"no {listed(dict.fromkeys(absent), 'or')}"] * bool(absent) + others)


@dataclass(frozen=True)
class _Writer:
    design: Design
    source: CohortSource
    analysis: Analysis

    @property
    def events(self) -> int:
        return self.analysis.events

    def warnings(self) -> list[str]:
        analysis, found, horizon = self.analysis, [], years(self.analysis.horizon)
        if unverified := [it.model.name for it in analysis.models if it.model.is_unverified]:
            found.append(f"With {UNVERIFIED}, so no evidence about the published model: {listed(unverified)}.")
        if analysis.outcome is None:
            return [*found, NO_OUTCOME, *self.source.warnings]
        if fitted := [it.model.name for it in analysis.models if it.column in self.source.fitted_here]:
            found.append(f"Fitted to this study, or part of it, and so flattered: {listed(dict.fromkeys(fitted))}.")
        if self.events < FEW_EVENTS:
            effect = "too few to choose between models" if self.events < TOO_FEW_EVENTS else "so intervals are wide"
            found.append(f"Few events: only {self.events}, {effect}. Read every figure with its interval.")
        censored, followed = analysis.people_at(Stage.CENSORED), analysis.people_at(Stage.FOLLOWED)
        if self.design.method == "binary" and analysis.has_times and censored != 0:
            who = people_count(round(censored)) if censored > 0 else "anyone"
            found.append(
                f"The binary method counts {who} censored before {horizon} as non-cases, "
                "so the observed risk is too low."
            )
        elif censored > 4 * followed:
            found.append(
                f"Only {people_count(round(followed))} were followed for the whole {horizon}, and they stand for "
                f"{censored:,.0f} who were not. A shorter --horizon would be safer."
            )
        if analysis.rows("gaps") and self.design.impute_without_outcome:
            found.append("Imputed without the outcome: this shows the models on records in use, not at their best.")
        return [*found, *self.source.warnings]

    def who(self) -> str:
        analysis, totals = self.analysis, self.analysis.row("totals")

        def cell(variable: str, level: str | None) -> ResultRow:
            return analysis.row("cohort", variable=variable, level=level, group="studied")

        traits = [
            f"median age {formats.whole(it['median'].estimate)}" for it in [cell("age", None)] if it.has("median")
        ]
        if cell("sex", "female").has("share") or cell("sex", "male").has("share"):
            women = cell("sex", "female")["share"].estimate
            traits.append(f"{women if women >= 0 else 1 - cell('sex', 'male')['share'].estimate:.0%} women")
        if cell("smoking_status", "never").has("share"):
            traits.append(f"{cell('smoking_status', 'never')['share'].estimate:.0%} never-smokers")
        if totals.has("median_follow_up"):
            traits.append(f"median follow-up {years(round(totals['median_follow_up'].estimate, 1))}")
        text = f"{analysis.n:,} {analysis.who}" + (f" ({', '.join(traits)})" if traits else "")
        if analysis.outcome is not None:
            text += f", with {counted(self.events, 'case')} of {outcome_name(analysis.outcome)} within "
            text += years(analysis.horizon)
        text += "."
        sentences = [text]
        if analysis.is_weighted:
            stood_for = formats.whole(totals["weighted_people"].estimate)
            sentences.append(f"Their age, their sex and all results are weighted: they stand for {stood_for}.")
        if (whole := analysis.row("gap_patterns", missing=NOTHING_MISSING)["share"]).estimate < 1:
            sentences.append(
                f"{formats.per_cent(1 - whole.estimate)} had gaps, imputed {self.design.imputations} times."
            )
        elif analysis.rows("gaps"):
            sentences.append(f"Gaps in the records were imputed {self.design.imputations} times.")
        if analysis.n_in_first_set is not None:
            sentences.append("Imputed values decide who is studied, so counts are means over the sets.")
        sentences.append(left_out(analysis))
        if self.source.assumed:
            sentences.append(f"Assumed where not recorded: {assumptions_in_words(self.source.assumed)}.")
        return paragraph(*sentences)

    def selection_headline(self) -> str:
        rule = self.source.rules[0] if self.source.rules else None
        line = self.analysis.row("selection", model=rule and rule.id)
        share = line["share_selected"].estimate
        if not (rule and share >= 0):
            return "Who is selected"
        bound = "at least " if line["no_answer"].estimate >= 1 else ""
        return f"{rule.name} selects {bound}{formats.per_cent(share)} of people"

    def selection(self, rule: Rule) -> str:
        own = self.analysis.row("selection", model=rule.id)
        if not own.has("selected"):
            return f"The results of {rule.name} are withheld, because it selects fewer people than --min-cell."
        kind, selected = "a weighted " if self.analysis.is_weighted else "", own["selected"]
        text = f"{rule.name} selects {kind}{people_count(round(selected.estimate))} "
        text += f"(95% interval {formats.limits(selected, formats.whole)})."
        if (unanswered := own["no_answer"].estimate) >= 1:
            text += f" It has no answer for another {formats.whole(unanswered)}, of whom some would qualify."
        return text
