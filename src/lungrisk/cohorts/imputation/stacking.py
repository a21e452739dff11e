"""A file's imputed sets, one below the other, for another program to analyse."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from lungrisk.cohorts.columns import NamedColumns
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.follow_up import USUAL_OUTCOMES, OutcomeColumns
from lungrisk.cohorts.gather import Gathering, Purpose, gather
from lungrisk.cohorts.imputation.chain import Imputer
from lungrisk.cohorts.imputation.histories import NEVER_IMPUTED
from lungrisk.cohorts.imputation.ranges import without_top_codes
from lungrisk.cohorts.imputation.records import Records
from lungrisk.cohorts.imputation.sets import imputer_for
from lungrisk.cohorts.sampling import design_for
from lungrisk.errors import InputError
from lungrisk.files.table import ROW, Table
from lungrisk.memory import Budget
from lungrisk.models.catalogue import known_variables
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import OTHER_FORMS, VARIABLES
from lungrisk.scoring.plan import Plan, Prepared
from lungrisk.scoring.planning import Planned
from lungrisk.scoring.request import Request
from lungrisk.scoring.results import ResultColumns, variable_column

SET, PERSON = "imputation", "row"
# Drawn beside the variables that they give, these would contradict them.
_NOT_DRAWN = (*NEVER_IMPUTED, *OTHER_FORMS, "height", "weight")


@dataclass(frozen=True)
class Stack:
    plan: Plan
    columns: ResultColumns
    variables: dict[str, Variable]
    batches: list[Records]
    imputer: Imputer
    # The outcomes that the imputation model holds, and any column of survey weights.
    outcomes: list[str]
    weights: str | None

    def sets(self, count: int) -> Iterator[pl.DataFrame]:
        """A batch at a time. Set 0 is the people as they are."""
        for records in self.batches:
            # R and Stata take the gaps of set 0 for the cells that were imputed.
            people = without_top_codes(records.prepared.people, self.imputer.targets)
            yield self._frame(0, replace(records.prepared, people=people))
        for number in range(1, count + 1):
            drawn = self.imputer.draw(number)
            for records in self.batches:
                yield self._frame(number, records.completed(self.plan, drawn))

    def _frame(self, number: int, prepared: Prepared) -> pl.DataFrame:
        leading = self.columns.leading(self.plan, prepared)
        values = {name: variable_column(variable, prepared.people[name]) for name, variable in self.variables.items()}
        person = leading.pop(ROW).cast(pl.Int64) + 1
        return pl.DataFrame({SET: np.full(person.len(), number), PERSON: person, **leading, **values})


def stack(
    table: Table, request: Request, plan: Plan, columns: ResultColumns, variables: dict[str, Variable], design: Design
) -> Stack:
    """`variables` are those to write. Nobody is left out, so no outcome or sampling design is refused."""
    plan = replace(plan, imputes=True)
    if "ever_smoked" in variables and "smoking_status" in plan.available:
        variables = variables | {"smoking_status": VARIABLES["smoking_status"]}
    drawable = {name: variables[name] for name in variables if name in known_variables() and name not in _NOT_DRAWN}
    events = [] if design.impute_without_outcome else [event for event in USUAL_OUTCOMES if event in plan.available]
    design = replace(design, weights=design_for(table, plan, request, design).weights)
    asked = Gathering(
        purpose=Purpose.WRITING,
        planned=Planned(replace(plan, models=())),
        design=design,
        named=NamedColumns.find(table, plan, design, request.layout.spelling),
        outcomes=[OutcomeColumns.find(event, plan.available) for event in events],
        variables=drawable,
        needed=list(drawable),
        imputable=drawable,
        other_columns=columns.sources,
    )
    gathered = gather(table, asked, Budget(8 * len(variables), "Leave out columns that you do not need"))
    design_rows = gathered.cohort.design_rows
    if design_rows is not None and not (design_rows["weight"] > 0).any():
        design = replace(design, weights=None)
    imputer = imputer_for({table.name: gathered}, design)
    if not imputer.counts:
        nothing = f"{table.name} has no gap that its other rows could fill, so there is nothing to impute."
        raise InputError(" ".join([nothing, *imputer.warnings()]))
    return Stack(plan, columns, variables, gathered.records, imputer, events, design.weights)
