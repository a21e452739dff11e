"""A whole study: each cohort, and their combination, in each population and for each outcome."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from lungrisk.cohorts.cohort import combined
from lungrisk.cohorts.groups import known_levels_of
from lungrisk.cohorts.lost_outcomes import refuse_blank_non_cases
from lungrisk.cohorts.sample import Sample
from lungrisk.errors import InputError, UsageError
from lungrisk.memory import return_freed_memory, reuse_freed_memory
from lungrisk.validation.analysis import Scope, analyse
from lungrisk.validation.comparison import Comparison, OnResample
from lungrisk.validation.design import StudyDesign
from lungrisk.validation.findings import Analysis, Findings, Study
from lungrisk.validation.imputing import imputed_sets
from lungrisk.validation.intake import Intake
from lungrisk.validation.pooling import pooled_study
from lungrisk.validation.populations import (
    NotStudied,
    Population,
    StudiedPeople,
    choose_people,
    own_populations,
    populations,
    whole_population,
)
from lungrisk.validation.sites import POOLED
from lungrisk.validation.source import CohortSource, combined_source, definition_of
from lungrisk.wording import prefixed

COMBINED = "combined"
MOST_COHORTS = 20
# Each thread retains the most memory that it has used. That saves time, but is returned after a larger analysis.
_MOST_PEOPLE_RETAINED = 500_000


@dataclass
class _CohortInStudy:
    """A file, one level of `--cohort`, or the combination of them all."""

    name: str
    sample: Sample
    source: CohortSource
    skipped: list[str]
    is_whole_files: bool = True
    is_comparison: bool = False
    # The people of each analysis, once they are chosen.
    main: list[StudiedPeople] = field(default_factory=list)
    own_populations: list[StudiedPeople] = field(default_factory=list)


def run_study(
    intakes: Sequence[Intake], design: StudyDesign, *, has_reference: bool, on_resample: OnResample | None = None
) -> Study:
    """`has_reference` says that the user named the models, so that the first is the one to hold the others against."""
    reuse_freed_memory()
    by_set = list[Study]()
    for imputed_set in imputed_sets(intakes, design, on_resample):
        is_first = not by_set
        by_set.append(
            _study_of_one_set(imputed_set, design, has_reference, on_resample if is_first else None, is_first=is_first)
        )
        # Otherwise two sets would be in memory at once.
        del imputed_set
    if len(by_set) == 1:
        return by_set[0].with_cohorts_pooled()
    study = pooled_study(by_set)
    if not study.analyses:
        raise InputError(f"Cannot validate on {intakes[0].gathered.table}. {study.cohorts[0].skipped[-1]}")
    return study.with_cohorts_pooled()


def _study_of_one_set(
    intakes: Sequence[Intake],
    design: StudyDesign,
    has_reference: bool,
    on_resample: OnResample | None,
    *,
    is_first: bool,
) -> Study:
    cohorts = [cohort for intake in intakes for cohort in _cohorts_in(intake, design, is_one_file=len(intakes) == 1)]
    if not 0 < len(cohorts) <= MOST_COHORTS:
        raise UsageError(
            f"That makes {len(cohorts)} cohorts, and there must be 1 to {MOST_COHORTS}. For many groups, use --by."
        )
    first = cohorts[0]
    if design.lead is not None:
        cohorts = _alone_and_compared(first, design.lead)
    elif len(cohorts) > 1:
        cohorts.insert(0, _combination(intakes, cohorts))
    for cohort in cohorts:
        _choose_people(cohort, design, has_reference, on_resample)
    if not any(cohort.main for cohort in cohorts):
        raise InputError(f"Cannot validate on {intakes[0].gathered.table}. {first.skipped[len(intakes[0].skipped)]}")
    return Study(design, tuple(_findings(cohort, with_records=is_first) for cohort in cohorts))


def _cohorts_in(intake: Intake, design: StudyDesign, *, is_one_file: bool) -> Iterator[_CohortInStudy]:
    everyone = Sample(intake.cohort, np.arange(intake.cohort.size))
    if design.cohort is None:
        yield _CohortInStudy(intake.name, everyone, intake.source, [*intake.skipped])
        return
    # Those counts are of the whole file.
    source = replace(intake.source, filtered=Counter(), assumed=dict.fromkeys(intake.source.assumed))
    for label, rows in known_levels_of(everyone.as_recorded, design.cohort).items():
        name = label if is_one_file else f"{intake.name}, {label}"
        if name in (COMBINED, POOLED):
            name = f"{design.cohort}={label}"
        sample = everyone.take(rows)
        # The file has been judged as a whole, which can hide one level.
        for event in intake.cohort.follow_up:
            follow_up = sample.follow_up(event)
            refuse_blank_non_cases(follow_up.event, follow_up.time, name, event)
        yield _CohortInStudy(name, sample, source, [*intake.skipped], is_whole_files=False)


def _alone_and_compared(cohort: _CohortInStudy, lead: str) -> list[_CohortInStudy]:
    """A new model is first judged on everyone whom it can score, which its rivals might narrow."""
    if len(cohort.source.models) == 1:
        return [cohort]
    models = tuple(model for model in cohort.source.models if model.column == lead)
    alone = _CohortInStudy(
        cohort.name, cohort.sample, replace(cohort.source, models=models, not_run={}), [*cohort.skipped]
    )
    return [alone, replace(cohort, name=f"{cohort.name}, compared", is_comparison=True)]


def _combination(intakes: Sequence[Intake], cohorts: Sequence[_CohortInStudy]) -> _CohortInStudy:
    """Someone of an unknown `--cohort` is in it too."""
    everyone = combined([intake.cohort for intake in intakes])
    source = combined_source([intake.source for intake in intakes])
    if sum(cohort.sample.size for cohort in cohorts) < everyone.size:
        source = source.with_warning("Some people belong to no cohort, and count only here.")
    combination = _CohortInStudy(COMBINED, Sample(everyone, np.arange(everyone.size)), source, [])
    if any(intake.cohort.follow_up for intake in intakes) and not (everyone.follow_up and source.models):
        combination.skipped.append("The cohorts have no outcome, or no model, in common.")
    return combination


def _choose_people(
    cohort: _CohortInStudy, design: StudyDesign, has_reference: bool, on_resample: OnResample | None
) -> None:
    if cohort.name == COMBINED and cohort.skipped:
        return
    sample, models = cohort.sample, cohort.source.models
    events = list(sample.cohort.follow_up)
    everyone = Comparison(
        design=design,
        sample=sample,
        event=None,
        horizon=design.horizon,
        models=models,
        rules=cohort.source.rules,
        on_resample=on_resample,
    )

    def for_each_outcome(population: Population, opening: str = "") -> Iterator[StudiedPeople]:
        for event in events or (None,):
            try:
                yield choose_people(replace(everyone, event=event), population)
            except NotStudied as refusal:
                cohort.skipped.append(prefixed(opening, refusal.why))

    for population in populations(sample, models) if events else [whole_population(sample, models)]:
        cohort.main += for_each_outcome(population)
    if design.own_population and events:
        for population in own_populations(sample, models, models[0] if has_reference else None):
            opening = f"{population.models[0].label} in its own population: "
            cohort.own_populations += for_each_outcome(population, opening)


def _findings(cohort: _CohortInStudy, *, with_records: bool) -> Findings:
    in_full = Scope(with_records, with_reasons=cohort.is_whole_files)
    in_brief = Scope(with_records, with_reasons=False, in_full=False)
    definitions = {model.column: definition_of(model.model) for model in cohort.source.results}
    return Findings(
        name=cohort.name,
        source=replace(cohort.source, definitions=definitions),
        analyses=[_analysed(people, cohort.source, in_full) for people in cohort.main],
        own_populations=[_analysed(people, cohort.source, in_brief) for people in cohort.own_populations],
        skipped=list(dict.fromkeys(cohort.skipped)),
        is_comparison=cohort.is_comparison,
    )


def _analysed(people: StudiedPeople, source: CohortSource, scope: Scope) -> Analysis:
    analysis = analyse(people, source, scope)
    if people.comparison.sample.size > _MOST_PEOPLE_RETAINED:
        return_freed_memory()
    return analysis
