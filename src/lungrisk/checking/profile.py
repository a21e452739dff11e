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
from lungrisk.models.catalogue import at_usual_horizon, known_variables, published_models
from lungrisk.people.batch import People
from lungrisk.people.follow_up import died_or_left_before
from lungrisk.people.ranges import variable_behind
from lungrisk.people.reasons import Reason, merged
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CANCER_SITES, NEVER, OUTCOME_VARIABLES, VARIABLES
from lungrisk.scoring.coverage import Shortfall, shortfalls_in
from lungrisk.scoring.file_checks import column_problems, count_file, refuse_repeated_ids
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.planning import require_someone_kept, sampled_plan
from lungrisk.scoring.problems import ColumnProblem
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
            "range": people.has_range(name) & people.unknown(name),
        }
        self.counts.update({state: int(rows.sum()) for state, rows in states.items()})
        values = people[name][known]
        self.low = values.min(initial=self.low)
        self.high = values.max(initial=self.high)
        if self.variable.kind in ("category", "flag"):
            self.levels.update(dict(enumerate(np.bincount(values.astype(np.intp)).tolist())))


@dataclass
class FileProfile:
    table: str
    plan: Plan
    # What would stop a run, by the variable concerned.
    problems: dict[str, ColumnProblem]
    variables: list[VariableProfile]
    unused: list[str]
    models: list[Shortfall]
    rows_read: int = 0
    people: int = 0
    impossible: dict[Reason, Occurrence] = field(default_factory=dict)
    repeated_ids: Occurrence = field(default_factory=Occurrence)


def plan_for_everything(
    table: Table, request: Request, *, one_row_each: bool = False
) -> tuple[Plan, dict[str, ColumnProblem]]:
    """A plan that reads every variable that the table has, and what would stop a run."""
    request = replace(request, reads_everything=True)
    usable = (model for model in published_models().values() if model.is_at_hand and not model.is_unverified)
    candidates = tuple(at_usual_horizon(model, None) for model in usable) if request.models is None else ()
    plan, sample = sampled_plan(table, request, request.models or (), candidates)
    counts = count_file(table, plan)
    if one_row_each:
        refuse_repeated_ids(table, plan, request, counts)
    wrong = column_problems(table, replace(plan, in_use=plan.in_use | frozenset(VARIABLES)), request, counts)
    # A column that only has the name of some unasked-for model's input is simply not used.
    asked_for = {*VARIABLES, *request.layout.entries, *replace(plan, models=request.models or ()).inputs}
    namesakes = {name for name in wrong if name in known_variables() and name not in asked_for}
    problems = {**plan.problems, **{name: problem for name, problem in wrong.items() if name not in namesakes}}
    # A column in the wrong codes may be why --where keeps nobody.
    if not problems:
        require_someone_kept(table, plan, sample)
    return replace(plan, mapping=plan.mapping.without(namesakes)), problems


def profile_table(table: Table, request: Request, on_progress: Callable[[int], None] | None = None) -> FileProfile:
    plan, problems = plan_for_everything(table, request)
    id_columns = plan.mapping.id_columns
    columns_read = list(dict.fromkeys([*plan.columns, *id_columns]))
    used = set(columns_read)
    profile = FileProfile(
        table=table.name,
        plan=plan,
        problems=problems,
        variables=_empty_profiles(plan),
        unused=[column for column in table.columns if column not in used],
        models=[Shortfall(model, "people") for model in plan.models],
    )
    ids = []
    for frame in table.batches(columns_read):
        prepared = plan.prepare(frame)
        profile.rows_read += frame.height
        _add_batch(profile, prepared.frame, prepared.people)
        if id_columns:
            ids.append(pl.DataFrame({"id": as_text(ids_of(prepared.frame, id_columns)), ROW: prepared.frame[ROW]}))
        if on_progress:
            on_progress(profile.rows_read)
    if ids:
        with_id = pl.concat(ids).filter(pl.col("id").str.strip_chars() != "")
        is_repeated = with_id["id"].str.replace_all(" ", "", literal=True).is_duplicated()
        profile.repeated_ids.add(is_repeated.to_numpy(), with_id[ROW])
    return profile


def _empty_profiles(plan: Plan) -> list[VariableProfile]:
    """For the variables that are read, then for those that are only derived."""
    given, available = plan.mapping.given, plan.available
    profiles = {
        name: VariableProfile(variable, []) for name, variable in canonical_variables(plan).items() if name in given
    }
    for source in plan.mapping.sources.values():
        profile = profiles.setdefault(variable_behind(source.variable), VariableProfile(source.variable, []))
        profile.columns += source.columns
    for name, variable in VARIABLES.items():
        if name in available and name not in CANCER_SITES:
            profiles.setdefault(name, VariableProfile(variable, []))
    return list(profiles.values())


def _add_batch(profile: FileProfile, frame: pl.DataFrame, people: People) -> None:
    profile.people += people.size
    as_read = profile.plan.mapping.read(frame)
    # Their dates lie before the start, as their `exclusion` says, and that is no fault.
    is_gone = died_or_left_before(people)
    for name in OUTCOME_VARIABLES:
        people.forget_remarks(name, is_gone)
    for variable_profile in profile.variables:
        variable_profile.add(as_read[variable_profile.variable.name], people)
    faults = [note for name in people.remarks for note in people.notes_on(name, "impossible")]
    for reason, rows in merged(faults).items():
        if rows.any():
            profile.impossible.setdefault(reason, Occurrence()).add(rows, frame[ROW])
    for total, shortfall in zip(profile.models, shortfalls_in(people, profile.plan.models), strict=True):
        total.absorb(shortfall)
