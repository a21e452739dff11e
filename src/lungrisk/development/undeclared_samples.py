"""Refuse a file that shows itself to be a sample of a cohort, where no option says how it was sampled.

A model that is fitted to all the cases and some of the others gives risks several times too high, and looks well
calibrated in that file.
"""

import re

import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.cohorts.follow_up import USUAL_OUTCOMES
from lungrisk.cohorts.sampling import FEWEST_TELLING_CASES, MOST_RISK_IN_A_COHORT, most_times_expected
from lungrisk.cohorts.undeclared_subcohort import column_of_a_subcohort
from lungrisk.development.preparation import Task, Training
from lungrisk.development.recipes.updating import UpdateRecipe
from lungrisk.development.training import TrainingData
from lungrisk.errors import InputError
from lungrisk.files.cells import as_words, read_values
from lungrisk.files.table import PLAIN, Style
from lungrisk.models.model import ModelAt
from lungrisk.people.variable import Variable, plain_name
from lungrisk.validation.design import StudyDesign

_CURES = (
    "For a case-cohort sample, give --subcohort COLUMN and --cohort-size N; for any other, give --weights. If these "
    "people are a whole cohort, give --whole-cohort."
)
_AS_WHEN = "as when all the cases were taken and only some of the others"
_TOO_HIGH = "Fitted to a sample as to a cohort, a model's risks are far too high, however well calibrated it looks."
_SUBCOHORT_NAME = re.compile(r".*sub_?coh.*|(.*_)?subco(_.*)?")
_SET_NAME = re.compile(
    r"_?(match(ed|ing)?(_?(set|pair|group))?|((case|risk|cc|ncc)_?)?(set|pair))(_?(id|no|num|number))?"
)
# A whole cohort of uranium miners has six times the expected risk, and a tenth of them are cases in the end.
_MOST_CASES_IN_ALL_FOLLOW_UP = 0.2
# Of those outside the subcohort, in a sample. It is all of them, unless only their deaths are studied.
_LEAST_SHARE_OF_CASES = 1 / 3


def check_is_a_cohort(task: Task, training: Training, event: str) -> list[str]:
    """Refuses a sample, and gives a warning where the file leaves it in doubt.

    It is the people trained on who count: a cohort becomes a sample once those without a marker are left out.
    """
    _refuse_by_column(task, training)
    if event not in USUAL_OUTCOMES:
        return []
    people, design, recipe = training.sets[0], task.context.design, task.recipe
    sign = _far_more_than_expected(people, recipe.base, event, design) if isinstance(recipe, UpdateRecipe) else None
    is_rich_in_cases = people.cases_within(design.horizon) > MOST_RISK_IN_A_COHORT * people.size
    if sign and (is_rich_in_cases or people.is_case.mean() > _MOST_CASES_IN_ALL_FOLLOW_UP):
        raise InputError(f"{task.table.name} looks like a sample: {sign}, {_AS_WHEN}. {_TOO_HIGH} {_CURES}")
    if is_rich_in_cases:
        sign = f"over {MOST_RISK_IN_A_COHORT:.0%} of the people are cases"
    return [f"Is this file a sample? Here {sign}, {_AS_WHEN}. {_TOO_HIGH} {_CURES}"] if sign else []


def _refuse_by_column(task: Task, training: Training) -> None:
    table, split, sets = task.table, training.split, training.sets
    is_trained_on = split.is_training.copy()
    is_trained_on[split.is_training] = sets.is_usable(sets.completed(0))
    if column := column_of_a_subcohort(table, task.plan, is_trained_on, split.is_case):
        raise _case_cohort_sample(table.name, column)
    # Such a name needs less proof.
    of_subcohort = [column for column in table.columns if _SUBCOHORT_NAME.fullmatch(plain_name(column))]
    of_sets = [column for column in table.columns if _SET_NAME.fullmatch(plain_name(column))]
    if not of_subcohort and not of_sets:
        return
    cells = pl.concat(table.batches([*of_subcohort, *of_sets]))
    for column in of_subcohort:
        marks = read_values(cells[column], Variable(column, "flag", ""), table.styles.get(column, PLAIN))
        if _marks_a_subcohort(marks[is_trained_on] == 1, split.is_case[is_trained_on]):
            raise _case_cohort_sample(table.name, column)
    for column in of_sets:
        if _marks_matched_sets(cells[column], table.styles.get(column, PLAIN), split.is_case, is_trained_on):
            raise InputError(
                f"{table.name} looks like a nested case-control sample: most values of {column} have one case and its "
                f"controls. {_TOO_HIGH} Keep one row for each person, and give --weights: a column that is 1 for a "
                "case and, for a control, 1 over their chance of ever being taken. If these people are a whole "
                "cohort, give --whole-cohort."
            )


def _case_cohort_sample(table: str, column: str) -> InputError:
    return InputError(
        f"{table} looks like a case-cohort sample: those without {column} = 1 were taken for being cases. {_TOO_HIGH} "
        f"{_CURES.replace('COLUMN', column)}"
    )


def _marks_a_subcohort(is_inside: Bools, is_case: Bools) -> bool:
    """In a whole cohort, cases are as common outside its subcohort as inside."""
    if not is_inside.any() or is_case[~is_inside].sum() < FEWEST_TELLING_CASES:
        return False
    return bool(is_case[~is_inside].mean() > max(_LEAST_SHARE_OF_CASES, 2 * is_case[is_inside].mean()))


def _marks_matched_sets(cells: pl.Series, style: Style, is_case: Bools, is_trained_on: Bools) -> bool:
    """In a cohort that is matched on an exposure, few sets have a case; and in a large group, many people are cases."""
    rows = pl.DataFrame({"set": as_words(cells, style), "is_case": is_case, "is_trained_on": is_trained_on})
    sets = rows.group_by("set").agg(cases=pl.col("is_case").sum(), size=pl.len(), trained=pl.col("is_trained_on").sum())
    matched = sets.drop_nulls("set").filter(pl.col("cases") == 1, pl.col("size") > 1)
    return matched.height >= FEWEST_TELLING_CASES and bool(2 * matched["trained"].sum() > is_trained_on.sum())


def _far_more_than_expected(people: TrainingData, base: ModelAt, event: str, design: StudyDesign) -> str | None:
    """A clause that says so, if the observed risk is that, as far as both horizons reach."""
    horizon = min(base.horizon, design.horizon)
    # A model of deaths expects fewer than are diagnosed; and without times, so does one with a shorter horizon.
    expects_fewer = (base.model.outcome, event) == ("lung_cancer_death", "lung_cancer") or (
        people.follow_up.time is None and horizon < design.horizon
    )
    if not base.is_risk or expects_fewer or people.cases_within(horizon) < FEWEST_TELLING_CASES:
        return None
    observed = people.outcome(horizon, design.method).observed_risk().estimate
    expected = float(np.mean(people.risks(base))) * horizon / base.horizon
    times = most_times_expected(observed)
    return (
        f"the observed risk is over {times} times what {base.column} expects" if observed > times * expected else None
    )
