"""A finished study, as `--min-cell` lets it be shown. Every count that it holds passes through here."""

from collections import Counter
from dataclasses import replace

from lungrisk.errors import InputError
from lungrisk.people.vocabulary import outcome_name
from lungrisk.results.disclosure import Disclosure
from lungrisk.validation.findings import Analysis, Findings, Study
from lungrisk.validation.sites import disclosed_pooling
from lungrisk.validation.source import CohortSource
from lungrisk.validation.threshold_rules import with_threshold_respelt


def disclosed_study(study: Study, disclosure: Disclosure) -> Study:
    shown = Study(study.design, tuple(_findings(findings, disclosure) for findings in study.cohorts), disclosure.limit)
    if not shown.analyses:
        raise InputError(f"{shown.cohorts[0].skipped[-1]} Use a larger cohort, or a longer --horizon.")
    of_shown_results = study.pooled and shown.with_cohorts_pooled().pooled
    if study.pooled and of_shown_results:
        return replace(shown, pooled=disclosed_pooling(study.pooled, of_shown_results, disclosure))
    return shown


def _findings(findings: Findings, disclosure: Disclosure) -> Findings:
    skipped = disclosure.sentences(findings.skipped)

    def large_enough(analyses: list[Analysis]) -> list[Analysis]:
        shown = []
        for analysis in analyses:
            if disclosure.is_small(analysis.n, analysis.events, analysis.n - analysis.events):
                skipped.append(_why_withheld(analysis, disclosure.limit))
            else:
                shown.append(_analysis(analysis, disclosure))
        return shown

    return replace(
        findings,
        source=disclosed_source(findings.source, disclosure),
        analyses=large_enough(findings.analyses),
        own_populations=large_enough(findings.own_populations),
        skipped=skipped,
    )


def _why_withheld(analysis: Analysis, limit: int) -> str:
    if analysis.outcome is None:
        return f"The cohort is withheld: it has fewer people than the {limit} of --min-cell."
    return (
        f"The analysis of {outcome_name(analysis.outcome)} among the {analysis.who} is withheld: it has fewer cases, "
        f"or non-cases, than the {limit} of --min-cell."
    )


def _analysis(analysis: Analysis, disclosure: Disclosure) -> Analysis:
    tables = disclosure.tables(analysis.tables)
    return replace(
        analysis,
        n=disclosure.count(analysis.n) or 0,
        events=disclosure.count(analysis.events) or 0,
        n_in_first_set=analysis.n_in_first_set and disclosure.count(analysis.n_in_first_set),
        tables={table: list(map(with_threshold_respelt, rows)) for table, rows in tables.items()},
    )


def disclosed_source(source: CohortSource, disclosure: Disclosure) -> CohortSource:
    return replace(
        source,
        assumed={text: people and disclosure.count(people) for text, people in source.assumed.items()},
        not_run={model: disclosure.sentence(why) for model, why in source.not_run.items()},
        remarks=tuple(disclosure.sentences(source.remarks)),
        warnings=tuple(dict.fromkeys(disclosure.sentences(source.warnings))),
        # The flow has these counts.
        filtered=Counter(),
    )
