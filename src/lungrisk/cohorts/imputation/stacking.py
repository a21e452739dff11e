"""A file's imputed sets, one below the other, for another program to analyse."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lungrisk.cohorts.imputation.chain import Imputer, outcome_predictors
from lungrisk.cohorts.imputation.histories import NEVER_IMPUTED
from lungrisk.cohorts.imputation.ranges import without_top_codes
from lungrisk.cohorts.imputation.records import Records, as_observed, to_impute_from
from lungrisk.errors import InputError
from lungrisk.files.table import ROW, Table
from lungrisk.memory import Budget
from lungrisk.models.catalogue import known_variables
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import OTHER_FORMS, VARIABLES
from lungrisk.scoring.plan import Plan, Prepared
from lungrisk.scoring.results import ResultColumns, variable_column

SET, PERSON = "imputation", "row"
# Drawn beside the variables that they give, these would contradict them.
_NOT_DRAWN = (*NEVER_IMPUTED, *OTHER_FORMS, "height", "weight")
_TIMES = {"lung_cancer": ("followup_years",), "lung_cancer_death": ("death_followup_years", "followup_years")}


@dataclass(frozen=True)
class Stack:
    plan: Plan
    columns: ResultColumns
    variables: dict[str, Variable]
    batches: list[Records]
    imputer: Imputer
    # The outcomes that the imputation model holds.
    outcomes: list[str]

    def sets(self, count: int) -> Iterator[pl.DataFrame]:
        """A batch at a time. Set 0 is the people as they are."""
        for number in range(count + 1):
            drawn = self.imputer.draw(number) if number else {}
            for records in self.batches:
                yield self._frame(number, records.completed(self.plan, drawn) if number else self._with_gaps(records))

    def _with_gaps(self, records: Records) -> Prepared:
        """R and Stata take the gaps of set 0 for the cells that were imputed."""
        return replace(records.prepared, people=without_top_codes(records.prepared.people, self.imputer.targets))

    def _frame(self, number: int, prepared: Prepared) -> pl.DataFrame:
        leading = self.columns.leading(self.plan, prepared)
        values = {name: variable_column(it, prepared.people[name]) for name, it in self.variables.items()}
        person = leading.pop(ROW).cast(pl.Int64) + 1
        return pl.DataFrame({SET: np.full(person.len(), number), PERSON: person, **leading, **values})


def stack(
    table: Table, plan: Plan, columns: ResultColumns, variables: dict[str, Variable], *, with_outcome: bool, seed: int
) -> Stack:
    if "ever_smoked" in variables and "smoking_status" in plan.available:
        variables = variables | {"smoking_status": VARIABLES["smoking_status"]}
    batches, size, budget = [], 0, Budget(8 * len(variables), "Leave out columns that you do not need")
    budget.check(table.count() if plan.where is None else 0)
    for frame in table.batches(list(dict.fromkeys(plan.columns + columns.sources))):
        prepared = plan.prepare(frame)
        batches.append(Records(prepared, size + np.arange(prepared.people.size)))
        budget.check(size := size + prepared.people.size)
    if not size:
        raise InputError(f"--where keeps nobody in {table.name}. Widen it.")

    def whole(name: str, kind: type = np.float32) -> np.ndarray:
        return np.concatenate([as_observed(it.prepared.people, name, kind) for it in batches])

    predictors = {name: it for name, it in variables.items() if name in known_variables() and name not in _NOT_DRAWN}
    outcomes = [it for it in _TIMES if with_outcome and it in plan.available]
    columns_of_outcomes = [
        outcome_predictors(
            whole(it, float), next((whole(time, float) for time in _TIMES[it] if time in plan.available), None)
        )
        for it in outcomes
    ]
    values, ranges = to_impute_from({name: whole(name) for name in predictors}, batches)
    imputer = Imputer(
        variables=predictors,
        needed=[*predictors],
        values=values or {"": np.zeros(size)},
        ranges=ranges,
        predictors=[column for it in columns_of_outcomes for column in it],
        favoured=np.any([it[0] == 1 for it in columns_of_outcomes], axis=0) if outcomes else None,
        seed=seed,
    )
    if not imputer.counts:
        nothing = f"{table.name} has no gap that its other rows could fill, so there is nothing to impute."
        raise InputError(" ".join([nothing, *imputer.warnings()]))
    return Stack(plan, columns, variables, batches, imputer, outcomes)
