"""A file's imputed sets, one below the other, for another program to analyse."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from lungrisk.arrays import Bools
from lungrisk.checking.canonical import NOTE, canonical_cells, canonical_columns, canonical_variables
from lungrisk.cohorts.budget import Budget, Headcount, drawing_bytes, record_bytes
from lungrisk.cohorts.columns import NamedColumns
from lungrisk.cohorts.design import Design
from lungrisk.cohorts.follow_up import USUAL_OUTCOMES, OutcomeColumns
from lungrisk.cohorts.gather import Gathered, Gathering, Purpose, gather
from lungrisk.cohorts.imputation.chain import Imputer, Values
from lungrisk.cohorts.imputation.histories import NEVER_IMPUTED
from lungrisk.cohorts.imputation.ranges import without_top_codes
from lungrisk.cohorts.imputation.records import Records
from lungrisk.cohorts.imputation.sets import imputer_for
from lungrisk.cohorts.sampling import design_for
from lungrisk.errors import InputError
from lungrisk.expressions.tree import column_of
from lungrisk.files.mapping import file_references
from lungrisk.files.table import ROW, Table
from lungrisk.models.catalogue import known_variables
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import OTHER_FORMS, VARIABLES
from lungrisk.scoring.file_checks import PERSON_COLUMN, SET_COLUMN
from lungrisk.scoring.plan import Plan, Prepared
from lungrisk.scoring.planning import Planned
from lungrisk.scoring.request import Request
from lungrisk.scoring.results import ResultColumns, choose_columns, variable_column
from lungrisk.threads import in_threads

# Drawn beside the variables that they give, these would contradict them.
_NOT_DRAWN = (*NEVER_IMPUTED, *OTHER_FORMS, "height", "weight")
# On average, in a frame of imputed sets.
_BYTES_A_CELL = 7
# Drawing a set takes longer than writing one.
_DRAWN_AHEAD = 2


@dataclass(frozen=True)
class _Batch:
    """Everyone is written, but only the people of `records` are completed."""

    prepared: Prepared
    records: Records
    has_record: Bools

    def completed(self, plan: Plan, drawn: Mapping[str, Values]) -> People:
        people = self.prepared.people.copy()
        people.put(self.has_record, self.records.completed(plan, drawn).people)
        return people


@dataclass(frozen=True, kw_only=True)
class Stack:
    plan: Plan
    batches: list[_Batch]
    # A batch's columns, with each row's position in ROW.
    cells_of: Callable[[Prepared], dict[str, pl.Series]]
    imputer: Imputer
    # The outcomes that the imputation model holds, and the options' columns and variables.
    outcomes: list[str]
    also_held: list[str]

    def sets(self, count: int) -> Iterator[pl.DataFrame]:
        """A batch at a time. Set 0 is the people as they are."""
        for batch in self.batches:
            # R and Stata take the gaps of set 0 for the cells that were imputed.
            yield self._frame(0, batch, without_top_codes(batch.prepared.people, self.imputer.targets))
        for number, drawn in enumerate(in_threads(self.imputer.draw, range(1, count + 1), ahead=_DRAWN_AHEAD), 1):
            for batch in self.batches:
                yield self._frame(number, batch, batch.completed(self.plan, drawn))

    def _frame(self, number: int, batch: _Batch, people: People) -> pl.DataFrame:
        cells = self.cells_of(replace(batch.prepared, people=people))
        person = cells.pop(ROW).cast(pl.Int64) + 1
        return pl.DataFrame({SET_COLUMN: np.full(person.len(), number), PERSON_COLUMN: person, **cells})


def stack_for_every_gap(table: Table, request: Request, plan: Plan, design: Design, *, is_streamed: bool) -> Stack:
    """Nobody is left out, so no outcome or sampling design is refused."""
    variables = canonical_variables(plan)
    columns = _leading_columns(table, plan, request.keep, list(variables))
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
    gathered = gather(table, asked, stack_budget(asked, table=table, keep=request.keep, is_streamed=is_streamed))
    design_rows = gathered.cohort.design_rows
    if design_rows is not None and not (design_rows["weight"] > 0).any():
        design = replace(design, weights=None)
    imputer = imputer_for({table.name: gathered}, design)
    if not imputer.counts:
        nothing = f"{table.name} has no missing value that its other rows could fill, so there is nothing to impute."
        raise InputError(" ".join([nothing, *imputer.warnings()]))
    return Stack(
        plan=plan,
        batches=[_Batch(part.prepared, part, np.ones(part.places.size, dtype=bool)) for part in gathered.records],
        cells_of=partial(_plain_cells, plan, columns, variables),
        imputer=imputer,
        outcomes=events,
        also_held=[design.weights] if design.weights else [],
    )


def stack_for_a_study(table: Table, keep: Sequence[str], gathered: Gathered, imputer: Imputer) -> Stack:
    """The sets that a study draws, written so that reading one gives its people back.

    So they have the study's own columns, and those that state a range or an impossible value which remains.
    """
    asked, design, plan = gathered.asked, gathered.asked.design, gathered.asked.plan
    variables = canonical_variables(plan)
    # A drawn variable may have no column in the file, as race has none beside ethnicity.
    variables |= {name: imputer.variables[name] for name in imputer.targets if name not in variables}
    names = [name for name in dict.fromkeys([*canonical_columns(table, plan), *variables]) if name != NOTE]
    of_rules = map(column_of, file_references(rule.condition for rule in plan.rules))
    columns = _leading_columns(table, plan, [*keep, *asked.named.columns.values(), *of_rules], names)
    return Stack(
        plan=plan,
        batches=_batches_of_study(table, gathered, columns),
        cells_of=partial(_cells_to_read_again, plan, columns, variables, names),
        imputer=imputer,
        outcomes=[] if design.impute_without_outcome else [outcome.event for outcome in asked.outcomes],
        also_held=[name for name in (design.weights, *asked.named.groupings, design.marker) if name],
    )


def _batches_of_study(table: Table, gathered: Gathered, columns: ResultColumns) -> list[_Batch]:
    """A study keeps the records only of those with gaps, and only in part, so the table is read again."""
    plan = gathered.asked.plan
    has_record = np.zeros(gathered.cohort.size, dtype=bool)
    for records in gathered.records:
        has_record[records.places] = True
    batches, start = [], 0
    for prepared in table.mapped([*plan.columns, *columns.sources], plan.prepare):
        rows = has_record[start : start + prepared.people.size]
        records = Records.for_scoring(plan, prepared, rows)
        batches.append(_Batch(prepared, replace(records, places=records.places + start), rows))
        start += prepared.people.size
    return batches


def stack_budget(asked: Gathering, *, table: Table, keep: Sequence[str], is_streamed: bool) -> Budget:
    """Unless they are streamed to a file, all the sets are in memory at the end."""
    plan = replace(asked.plan, where=None)
    leading = _leading_columns(table, plan, keep, list(canonical_variables(plan)))
    columns = list(dict.fromkeys([*plan.columns, *leading.sources]))
    # Its variables, the outcomes among the imputer's predictors, and the draws of the set that is being written.
    each = 8 * len(asked.variables) + 10 * len(asked.outcomes)
    if asked.purpose is not Purpose.WRITING:
        # A study's table is read again, for everyone's record.
        sample = plan.prepare(table.sample(columns))
        each += record_bytes(sample) // max(sample.people.size, 1)
    if not is_streamed:
        each += (asked.design.imputations + 1) * _BYTES_A_CELL * (len(columns) + 2)

    def working_bytes(headcount: Headcount) -> float:
        drawing = _DRAWN_AHEAD * drawing_bytes(headcount, asked.variables.values())
        return each * headcount.people + headcount.other_bytes + drawing

    return Budget(working_bytes, "Leave out columns that you do not need" if is_streamed else "Write to CSV or Parquet")


def _leading_columns(table: Table, plan: Plan, keep: Sequence[str], following: Sequence[str]) -> ResultColumns:
    # No rule's answer is written, so a column may have the name of one.
    columns = choose_columns(table, replace(plan, rules=()), keep, given=[*following, SET_COLUMN, PERSON_COLUMN])
    return replace(columns, numbers_rows=False)


def _plain_cells(
    plan: Plan, columns: ResultColumns, variables: Mapping[str, Variable], prepared: Prepared
) -> dict[str, pl.Series]:
    values = {name: variable_column(variable, prepared.people[name]) for name, variable in variables.items()}
    return columns.leading(plan, prepared) | values


def _cells_to_read_again(
    plan: Plan, columns: ResultColumns, variables: Mapping[str, Variable], names: list[str], prepared: Prepared
) -> dict[str, pl.Series]:
    people = prepared.people.copy()
    for chosen in plan.results:
        for name, stand_in in chosen.model.stand_ins.items():
            # The model passes over an assumed value where its stand-in is recorded. Written down, it would be used.
            is_recorded = (people[stand_in.variable] >= stand_in.at_least) & ~people.marked(
                stand_in.variable, "assumed"
            )
            people.clear(name, people.marked(name, "assumed") & is_recorded)
    return canonical_cells(plan, replace(prepared, people=people), columns, variables, names)
