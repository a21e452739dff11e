"""Go through a table once, and count what is given, derived, missing and impossible."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from lungrisk.arrays import Bools, Floats
from lungrisk.checking.canonical import canonical_variables
from lungrisk.files.cells import as_text
from lungrisk.files.mapping import ids_of
from lungrisk.files.table import ROW, Table
from lungrisk.models.application import Scorer
from lungrisk.models.catalogue import at_usual_horizon, known_variables, published_models
from lungrisk.people.batch import People
from lungrisk.people.ranges import RangeColumn
from lungrisk.people.reasons import Reason, merged
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CANCER_SITES, NEVER, VARIABLES
from lungrisk.scoring.coverage import Shortfall
from lungrisk.scoring.file_checks import column_problems, count_file, refuse_repeated_ids
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.planning import sampled_plan
from lungrisk.scoring.request import Request

EXAMPLE_ROWS = 3


@dataclass
class Occurrence:
    people: int = 0
    # The first few, counted from 1 for the first person.
    rows: list[int] = field(default_factory=list)

    def add(self, rows: Bools, positions: pl.Series) -> None:
        self.people += int(rows.sum())
        self.rows += (positions.gather(np.flatnonzero(rows)[: EXAMPLE_ROWS - len(self.rows)]) + 1).to_list()


@dataclass
class VariableProfile:
    variable: Variable
    # Empty where it is only derived.
    columns: list[str]
    counts: Counter[str] = field(default_factory=Counter)
    low: float = np.inf
    high: float = -np.inf
    levels: Counter[float] = field(default_factory=Counter)

    def add(self, as_read: Floats, people: People) -> None:
        name = self.variable.name
        assumed = people.marked(name, "assumed")
        known = ~people.unknown(name) & ~assumed
        states = {
            "given": known & ~np.isnan(as_read),
            "derived": known & np.isnan(as_read),
            "assumed": assumed,
            "impossible": people.marked(name, "impossible"),
            # Someone who never started has no age of starting to give.
            "missing": people.fillable(name) & ~((name == "smoking_start_age") & (people["smoking_status"] == NEVER)),
        }
        states["range"] = people.has_range(name) & people.unknown(name)
        self.counts.update({state: int(rows.sum()) for state, rows in states.items()})
        values = people[name][known]
        self.low, self.high = values.min(initial=self.low), values.max(initial=self.high)
        if self.variable.kind in ("category", "flag"):
            self.levels.update(dict(enumerate(np.bincount(values.astype(np.intp)).tolist())))


@dataclass
class FileProfile:
    table: str
    plan: Plan
    # What would stop a run, by the variable concerned.
    problems: dict[str, str]
    variables: list[VariableProfile]
    unused: list[str]
    models: list[Shortfall]
    rows_read: int = 0
    people: int = 0
    impossible: dict[Reason, Occurrence] = field(default_factory=dict)
    repeated_ids: Occurrence = field(default_factory=Occurrence)


def plan_for_everything(table: Table, request: Request, *, one_row_each: bool = False) -> tuple[Plan, dict[str, str]]:
    """A plan that reads every variable that the table has, and what would stop a run."""
    request = replace(request, reads_everything=True)
    usable = (model for model in published_models().values() if model.is_at_hand and not model.is_unverified)
    candidates = tuple(at_usual_horizon(model, None) for model in usable) if request.models is None else ()
    plan, _ = sampled_plan(table, request, request.models or (), candidates)
    counts = count_file(table, plan)
    if one_row_each:
        refuse_repeated_ids(table, plan, request, counts)
    wrong = column_problems(table, replace(plan, in_use=plan.in_use | frozenset(VARIABLES)), request, counts)
    # A column that only has the name of some unasked-for model's input is simply not used.
    asked_for = {*VARIABLES, *request.layout.entries, *replace(plan, models=request.models or ()).inputs}
    namesakes = {name for name in wrong if name in known_variables() and name not in asked_for}
    problems = {name: text for name, text in wrong.items() if name not in namesakes}
    return replace(plan, mapping=plan.mapping.without(namesakes)), {**plan.problems, **problems}


def survey(table: Table, request: Request, on_progress: Callable[[int], None] | None = None) -> FileProfile:
    plan, problems = plan_for_everything(table, request)
    sources, ids = plan.mapping.sources, list(plan.mapping.id_columns)
    read = {
        name: VariableProfile(one, []) for name, one in canonical_variables(plan).items() if name in plan.mapping.given
    }
    for source in sources.values():
        name = source.variable.of if isinstance(source.variable, RangeColumn) else source.variable.name
        read.setdefault(name, VariableProfile(source.variable, [])).columns += source.columns
    derived = [one for name, one in VARIABLES.items() if name in plan.available and name not in (*read, *CANCER_SITES)]
    found = FileProfile(
        table.name,
        plan,
        problems,
        [*read.values(), *(VariableProfile(variable, []) for variable in derived)],
        [column for column in table.columns if column not in {*plan.columns, *ids}],
        [Shortfall(model, "people") for model in plan.models],
    )
    seen = []
    for frame in table.batches(list(dict.fromkeys(plan.columns + ids))):
        prepared = plan.prepare(frame)
        found.rows_read += frame.height
        _add(found, prepared.frame, prepared.people)
        if ids:
            seen.append(
                pl.DataFrame({"id": as_text(ids_of(prepared.frame, plan.mapping.id_columns)), ROW: prepared.frame[ROW]})
            )
        if on_progress:
            on_progress(found.rows_read)
    if seen:
        named = pl.concat(seen).filter(pl.col("id").str.strip_chars() != "")
        found.repeated_ids.add(
            named["id"].str.replace_all(" ", "", literal=True).is_duplicated().to_numpy(), named[ROW]
        )
    return found


def _add(found: FileProfile, frame: pl.DataFrame, people: People) -> None:
    found.people += people.size
    as_read, scorer = found.plan.mapping.read(frame), Scorer(people)
    for variable in found.variables:
        variable.add(as_read[variable.variable.name], people)
    faults = [note for name in people.remarks for note in people.notes_on(name, "impossible")]
    for reason, rows in merged(faults).items():
        if rows.any():
            found.impossible.setdefault(reason, Occurrence()).add(rows, frame[ROW])
    for shortfall in found.models:
        shortfall.add(scorer.readiness(shortfall.model.model), np.ones(people.size, dtype=bool))
