"""The memory of a study. The numbers are bytes a person."""

from collections.abc import Collection, Sequence

from lungrisk.cohorts.budget import Budget, Headcount, drawing_bytes
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.gather import Gathered, Gathering
from lungrisk.models.model import ModelAt
from lungrisk.people.variable import Variable
from lungrisk.threads import thread_count
from lungrisk.validation.design import StudyDesign

# The arrays that the analyses of one population share, and those of its complete cases.
_SHARED, _SHARED_A_MODEL = 57, 18
_COMPLETE_CASES, _COMPLETE_CASES_A_MODEL = 15, 10
# Each thread works on one analysis, and only one of them can have the largest.
_FIRST_THREAD, _FURTHER_THREAD, _THREAD_FOR_A_SURVEY = 130, 85, 160
# Who is in one population for one outcome, and who is left out.
_CHOICE_OF_PEOPLE = 14


def study_budget(asked: Gathering, earlier: Sequence[Gathered] = ()) -> Budget:
    """`earlier` are the study's other files, which are in memory already."""
    of_earlier = sum((file.headcount for file in earlier), Headcount())

    def working_bytes(headcount: Headcount) -> float:
        everyone = headcount + of_earlier
        size = imputing_bytes(asked, everyone)
        size += analysis_bytes(everyone, asked.plan.models, len(asked.outcomes), asked.design)
        if earlier:
            # Their combination is a copy: as recorded, as imputed, and the imputer's variables.
            size += everyone.array_bytes * (2.5 if everyone.with_gaps else 1)
        return size

    has_outcomes = len(asked.outcomes) > 1
    return Budget(working_bytes, "Name fewer models with -m" + (", or one --outcome" if has_outcomes else ""))


def imputing_bytes(asked: Gathering, headcount: Headcount) -> float:
    results = len(asked.plan.models) + len(asked.plan.rules)
    return imputed_set_bytes(headcount, asked.variables.values(), results, len(asked.outcomes))


def imputed_set_bytes(headcount: Headcount, variables: Collection[Variable], results: int, outcomes: int) -> float:
    """The imputer's predictors, the arrays in which a set differs from the record, and the next set being drawn."""
    if not headcount.with_gaps:
        return 0
    each = 10 * outcomes + 8 * results + 3 * len(variables) + 4
    return each * headcount.people + drawing_bytes(headcount, variables)


def analysis_bytes(headcount: Headcount, models: Sequence[ModelAt], outcomes: int, design: Design) -> float:
    """Populations are analysed in turn: the ever-smokers, and everyone by the models that can score them all."""
    for_everyone = sum(chosen.model.scores_never_smokers for chosen in models)
    populations = 2 if for_everyone and headcount.smokers < headcount.people else 1
    if isinstance(design, StudyDesign) and design.own_population:
        populations += len(models)
    if design.cohort:
        populations *= 2
    held = headcount.people * (8 + _CHOICE_OF_PEOPLE * populations * max(outcomes, 1))

    def working(people: float, models: int) -> float:
        each = _SHARED + _SHARED_A_MODEL * models + _FIRST_THREAD + _FURTHER_THREAD * (thread_count() - 1)
        if headcount.with_gaps:
            each += _COMPLETE_CASES + _COMPLETE_CASES_A_MODEL * models
        if design.is_survey:
            each += _THREAD_FOR_A_SURVEY * thread_count()
        return each * people

    if not outcomes:
        return held + working(headcount.people, len(models))
    of_everyone = working(headcount.scorable, for_everyone) if for_everyone else 0
    return held + max(working(min(headcount.smokers, headcount.scorable), len(models)), of_everyone)
