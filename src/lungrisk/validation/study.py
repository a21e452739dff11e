"""A whole study: each cohort, and their combination, in each population and for each outcome."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate

import numpy as np

from lungrisk.cohorts.cohort import combined
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.groups import levels_of
from lungrisk.cohorts.lost_outcomes import refuse_blank_non_cases
from lungrisk.cohorts.sample import Sample
from lungrisk.errors import InputError, UsageError
from lungrisk.people.bands import UNKNOWN
from lungrisk.threads import in_threads
from lungrisk.validation.age_limits import age_limits_of
from lungrisk.validation.analysis import analyse
from lungrisk.validation.comparison import Comparison, OnResample
from lungrisk.validation.disclosure import Ledger
from lungrisk.validation.findings import CohortSource, Findings, Study
from lungrisk.validation.imputing import completed, imputer_for
from lungrisk.validation.intake import Intake
from lungrisk.validation.pooling import pooled
from lungrisk.validation.populations import (
    Chosen,
    NotStudied,
    Population,
    choose,
    own_populations,
    populations,
    whole_population,
)

COMBINED, COMPARED, IMPUTING = "combined", "compared", "imputation"
MOST_COHORTS = 20


@dataclass
class _Part:
    name: str
    sample: Sample
    source: CohortSource
    skipped: list[str]
    # Reasons for not scoring are counted file by file.
    is_whole_files: bool = True
    chosen: list[Chosen] = field(default_factory=list)
    own: list[Chosen] = field(default_factory=list)


def run_study(
    intakes: Sequence[Intake], design: Design, *, has_reference: bool, on_resample: OnResample | None = None
) -> Study:
    """`has_reference` says that the user named the models, so that the first is the one to hold the others against."""
    intakes = [_with_age_limits(intake) for intake in intakes]
    imputer = imputer_for(intakes, design)
    if imputer is None:
        return _one_set(intakes, design, has_reference, on_resample, with_records=True)
    studies = []
    for number, drawn in enumerate(in_threads(imputer.draw, range(1, design.imputations + 1), ahead=1), 1):
        if on_resample:
            on_resample(IMPUTING, number, design.imputations)
        # What is withheld depends on all that a set shows.
        with_records = number == 1 or design.min_cell > 1
        resampling = on_resample if number == 1 else None
        studies.append(
            _one_set(
                completed(intakes, imputer, drawn, is_first=number == 1),
                design,
                has_reference,
                resampling,
                with_records=with_records,
            )
        )
    study = pooled(studies)
    if not study.analyses:
        raise InputError(f"Cannot validate on {intakes[0].table}. {study.cohorts[0].skipped[-1]}")
    return study


def _with_age_limits(intake: Intake) -> Intake:
    limits = {checked.rule.id: ages for checked in intake.plan.rules if (ages := age_limits_of(checked.condition))}
    return replace(intake, source=replace(intake.source, age_limits=limits))


def _one_set(
    intakes: Sequence[Intake],
    design: Design,
    has_reference: bool,
    on_resample: OnResample | None,
    *,
    with_records: bool,
) -> Study:
    parts = _parts(intakes, design)
    # Each file has been judged as a whole, which can hide one level of --cohort.
    for part in parts if design.cohort else ():
        for event in part.sample.cohort.follow_up:
            follow_up = part.sample.follow_up(event)
            refuse_blank_non_cases(follow_up.event, follow_up.time, part.name, event)
    if design.lead is not None:
        parts = _alone_and_compared(parts[0], design.lead)
    elif len(parts) > 1:
        parts.append(_combination(intakes, parts, design))
    ledger = Ledger(design.min_cell)
    # Who is studied is settled for all before any detail is shown.
    for part in parts:
        whole = Comparison(
            design=design,
            ledger=ledger,
            sample=part.sample,
            event=None,
            horizon=design.horizon,
            models=part.source.models,
            rules=part.source.rules,
            on_resample=on_resample,
        )
        _choose_people(part, whole, has_reference)
    if not any(part.chosen for part in parts):
        raise InputError(f"Cannot validate on {intakes[0].table}. {parts[0].skipped[len(intakes[0].skipped)]}")
    cohorts = [_findings(part, with_records) for part in parts]
    return Study(design, (cohorts[-1], *cohorts[:-1]))


def _parts(intakes: Sequence[Intake], design: Design) -> list[_Part]:
    parts = []
    for intake, first in zip(intakes, accumulate((it.cohort.size for it in intakes), initial=0), strict=False):
        sample = Sample(intake.cohort, np.arange(intake.cohort.size), first)
        if design.cohort is None:
            parts.append(_Part(intake.name, sample, intake.source, [*intake.skipped]))
            continue
        source = replace(intake.source, filtered=Counter(), assumed=dict.fromkeys(intake.source.assumed))
        for label, rows in levels_of(sample.as_recorded, design.cohort, cut=False).items():
            if not label.endswith(f"={UNKNOWN}"):
                name = f"{intake.name}, " * (len(intakes) > 1) + label
                parts.append(_Part(name, sample.take(rows), source, [*intake.skipped], is_whole_files=False))
    if not 0 < len(parts) <= MOST_COHORTS:
        raise UsageError(
            f"That makes {len(parts)} cohorts, and there must be 1 to {MOST_COHORTS}. For many groups, use --by."
        )
    return parts


def _alone_and_compared(part: _Part, lead: str) -> list[_Part]:
    """The last comes first in a study."""
    source = replace(part.source, models=tuple(it for it in part.source.models if it.column == lead), not_run={})
    alone = _Part(part.name, part.sample, source, [*part.skipped])
    return [replace(part, name=f"{part.name}, {COMPARED}"), alone] if len(part.source.models) > 1 else [part]


def _combination(intakes: Sequence[Intake], parts: Sequence[_Part], design: Design) -> _Part:
    """With the models that every file has. Someone of an unknown `--cohort` is in it too."""
    cohort, sources = combined([it.cohort for it in intakes]), [it.source for it in intakes]
    belongs = np.zeros(cohort.size, dtype=np.intp)
    for number, part in enumerate(parts, 1):
        belongs[part.sample.rows + part.sample.first] = number
    source = sources[0]
    if len(sources) > 1:
        # A total would give away the one file's count that is withheld.
        hides_filtered = any(0 < people < design.min_cell for one in sources for people in one.filtered.values())
        source = CohortSource(
            models=tuple(it for it in source.models if it.column in cohort.risks),
            results=source.results,
            rules=source.rules,
            imputed=source.imputed,
            first_stage=source.first_stage,
            age_limits=source.age_limits,
            filtered=Counter() if hides_filtered else sum((one.filtered for one in sources), Counter[str]()),
            where=source.where,
            conditions=source.conditions,
            synthetic=any(it.synthetic for it in sources),
            records_deaths=any(it.records_deaths for it in sources),
            fitted_here=tuple(dict.fromkeys(column for it in sources for column in it.fitted_here)),
            assumed=dict.fromkeys(sorted(text for it in sources for text in it.assumed)),
            warnings=tuple(dict.fromkeys(text for it in sources for text in it.warnings)),
        )
    if not belongs.all():
        source = replace(source, warnings=(*source.warnings, "Some people belong to no cohort, and count only here."))
    part = _Part(COMBINED, Sample(cohort, np.arange(cohort.size), parts=belongs), source, [])
    if any(it.cohort.follow_up for it in intakes) and not (cohort.follow_up and source.models):
        part.skipped.append("The cohorts have no outcome, or no model, in common.")
    return part


def _choose_people(part: _Part, whole: Comparison, has_reference: bool) -> None:
    sample, models, events = part.sample, part.source.models, list(part.sample.cohort.follow_up)
    if part.name == COMBINED and part.skipped:
        return
    wanted: list[tuple[list[Chosen], Population, str | None]]
    wanted = [(part.chosen, it, event) for it in (populations(sample, models) if events else ()) for event in events]
    if whole.design.own_population and events:
        own = own_populations(sample, models, models[0] if has_reference else None)
        wanted += [(part.own, it, event) for it in own for event in events]
    for into, population, event in wanted or [(part.chosen, whole_population(sample, models), None)]:
        try:
            into.append(choose(replace(whole, event=event), population))
        except NotStudied as obstacle:
            owner = f"{population.models[0].label} in its own population: " * (into is part.own)
            part.skipped.append(f"{owner}{obstacle}")


def _findings(part: _Part, with_records: bool) -> Findings:
    source = part.source
    is_labelled = not source.synthetic or "synthetic" in part.name.lower()
    return Findings(
        cohort=part.name if is_labelled else f"{part.name} (synthetic)",
        source=source,
        analyses=[
            analyse(it, source, with_records=with_records, with_reasons=part.is_whole_files) for it in part.chosen
        ],
        own=[analyse(it, source, with_records=with_records, with_reasons=False, in_full=False) for it in part.own],
        skipped=list(dict.fromkeys(part.skipped)),
    )
