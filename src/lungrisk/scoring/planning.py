"""Build a run's plan from the request, the header and the first rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import polars as pl

from lungrisk.errors import InputError
from lungrisk.expressions.binding import parse
from lungrisk.expressions.tree import Node, column_of, references
from lungrisk.files.dates import with_date_order
from lungrisk.files.mapping import ColumnMapping
from lungrisk.files.matching import map_columns
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import PLAIN, Table
from lungrisk.models.catalogue import default_models, known_variables, own_variables
from lungrisk.models.model import Model, ModelAt
from lungrisk.people.annotations import EXCLUSION
from lungrisk.people.assumptions import parse_assumptions
from lungrisk.people.derivation import with_derivable
from lungrisk.people.exclusions import is_cohort
from lungrisk.people.headers import named_by
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import OUTCOME_VARIABLES, VARIABLES
from lungrisk.scoring.checked_exclusion import CheckedExclusion
from lungrisk.scoring.checked_rule import CheckedRule
from lungrisk.scoring.coverage import Shortfall, require_someone_scored
from lungrisk.scoring.defaults import defaults_for_table
from lungrisk.scoring.file_checks import (
    count_batch,
    count_file,
    refuse_repeated_ids,
    refuse_wrong_columns,
    wrong_columns,
)
from lungrisk.scoring.header_checks import with_remarks
from lungrisk.scoring.model_set import ModelSet
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.prepare import DATES_THAT_GIVE, exclusion_variables, variables_in_use
from lungrisk.scoring.problems import refuse_problems
from lungrisk.scoring.request import Request
from lungrisk.scoring.scope import RuleScope, WhereScope
from lungrisk.wording import people_count


@dataclass(frozen=True)
class Planned:
    plan: Plan
    # The default models that cannot score enough of this file.
    passed_over: tuple[Shortfall, ...] = ()
    not_installed: tuple[Model, ...] = ()

    @property
    def not_run(self) -> dict[str, str]:
        """By id, each default model that is left out, with the reason and the cure."""
        reasons = {shortfall.model.model.id: str(shortfall) for shortfall in self.passed_over}
        for model in self.not_installed:
            reasons[model.id] = f"not installed. `lungrisk models install {model.id}` fetches it."
        return reasons


def make_plan(table: Table, request: Request, *, checks_later: bool = False) -> Planned:
    """With `checks_later`, the caller checks the whole file as it goes through it, which saves a pass."""
    candidates, not_installed = default_models(request.common_horizon) if request.models is None else ((), ())
    named = (*(request.models or ()), *request.extras)
    plan = checked_plan(table, request, named, candidates=candidates, checks_later=checks_later)
    require_someone_scored(replace(plan, models=named), table, request)
    if not candidates:
        return Planned(plan)
    chosen, passed_over = defaults_for_table(replace(plan, models=candidates), table, request)
    final, _ = sampled_plan(table, request, (*chosen, *named))
    refuse_problems(final.problems)
    # What a passed-over model lacks may be in a column that is not read.
    return Planned(replace(final, hints=plan.hints), passed_over, not_installed)


def checked_plan(
    table: Table,
    request: Request,
    models: tuple[ModelAt, ...],
    *,
    candidates: tuple[ModelAt, ...] = (),
    checks_later: bool = False,
) -> Plan:
    """A plan for these models, whether or not they can score anyone. `candidates` may yet be passed over."""
    plan, sample = sampled_plan(table, request, models, candidates)
    refuse_problems(plan.problems)
    # The first rows of a sorted file are not like the others, so they only show that it must be checked at once.
    if not checks_later or wrong_columns(plan, request, count_batch(plan, (), sample)):
        counts = count_file(table, plan)
        refuse_wrong_columns(table, plan, request, counts)
        if request.decides or request.is_study:
            refuse_repeated_ids(table, plan, request, counts)
    require_someone_kept(table, plan, sample)
    refuse_saturated_models(plan, sample)
    return plan


def require_someone_kept(table: Table, plan: Plan, sample: pl.DataFrame) -> None:
    """Every verb calls this before it writes. It reads on only until --where has kept someone."""
    if plan.where is None or plan.prepare(sample).people.size:
        return
    false = unknown = 0
    for kept, more_false, more_unknown in table.mapped(plan.columns, partial(_count_where, plan)):
        if kept:
            return
        false += more_false
        unknown += more_unknown
    raise InputError(
        f"--where keeps nobody of the {people_count(false + unknown)} in {table.name}: it is false for {false:,} "
        f"and unknown for {unknown:,}. Widen it. It is applied before --assume."
    )


def _count_where(plan: Plan, frame: pl.DataFrame) -> tuple[int, int, int]:
    prepared = plan.prepare(frame)
    return prepared.people.size, prepared.where_false, prepared.where_unknown


def refuse_saturated_models(plan: Plan, sample: pl.DataFrame) -> None:
    for chosen in plan.models:
        if not chosen.model.file:
            continue
        risks = replace(plan, models=(chosen,), rules=()).score(sample).risks[chosen.column].values
        known = risks[~np.isnan(risks)]
        if known.size and (np.mean(known == 1) > 0.01 or np.median(known) > 0.9):
            raise InputError(
                f"The model file {chosen.model.file} gives risks of 100%, or mostly over 90%. In a Cox model, check "
                'that "centre" is given, and that "baseline_survival" is the chance of staying free of the event.'
            )


def sampled_plan(
    table: Table, request: Request, models: tuple[ModelAt, ...], candidates: tuple[ModelAt, ...] = ()
) -> tuple[Plan, pl.DataFrame]:
    """The plan and the first rows. Its problems are not raised, and the whole file is not checked."""
    plan, variables = _plan_from_header(table, request, (*candidates, *models))
    sample = table.sample(plan.columns)
    if sample.is_empty():
        raise InputError(f"{table.name} has a header but no rows. It needs one row for each person.")
    plan = replace(plan, mapping=with_date_orders(plan, request, sample))
    unused = {name for name, source in plan.mapping.sources.items() if source.is_by_usual_name} - plan.in_use
    if unused:
        # Such as a column Gender, coded 1 and 2, where no model needs the sex.
        wrong = unused & wrong_columns(plan, request, count_batch(plan, (), sample)).keys()
        plan = replace(plan, mapping=plan.mapping.without(wrong))
    return with_remarks(table, request, plan, variables, replace(plan, models=models).inputs), sample


def with_date_orders(plan: Plan, request: Request, sample: pl.DataFrame) -> ColumnMapping:
    mapping = plan.mapping
    dates = [source.column for source in mapping.sources.values() if source.column and source.variable.kind == "date"]
    dates += [column_of(reference) for reference in plan.file_references if reference.type == "date"]
    if mapping.lapse_column:
        dates.append(mapping.lapse_column)
    stated = {}
    for column in dates:
        day_first = request.day_first
        meaning = named_by(column)
        if day_first is None and meaning is not None:
            day_first = meaning.day_first
        stated[column] = replace(mapping.styles.get(column, PLAIN), day_first=day_first)
    return replace(mapping, styles=with_date_order({**mapping.styles, **stated}, dates, sample))


def _plan_from_header(table: Table, request: Request, models: tuple[ModelAt, ...]) -> tuple[Plan, dict[str, Variable]]:
    """With the variables that the run knows of."""
    columns = ColumnNames(table, request.layout.spelling)
    model_set, variables = _models_and_variables(request, models, columns)
    mapping = _without_idle_dates(map_columns(columns, request.layout, variables), request)
    has_own_start = "baseline_date" in mapping.given and is_cohort(mapping.given)
    # The times of follow-up run from that date, so a study cannot take the people on another.
    as_of = None if request.is_study and has_own_start else request.as_of
    in_file = mapping.given if as_of is None else mapping.given | {"baseline_date"}
    _require_own_variables(columns, models, {*in_file, *_spoken_of(request)})
    answered = {name for update in request.updates for name in update.variables}
    where = _parse_where(request, variables, in_file | answered, columns)

    asked_for = {*model_set.inputs, *(variable.name for variable in request.also_read), *map(plain_name, request.keep)}
    if where is not None:
        asked_for.update(reference.key for reference in references(where))
    reads_outcomes = request.reads_everything or not asked_for.isdisjoint(OUTCOME_VARIABLES)
    exclusions = exclusion_variables(mapping.given, as_of)
    # Every predictor and exclusion is read, so that a person's results do not depend on what else the run asks for.
    unread = set() if reads_outcomes else set(OUTCOME_VARIABLES) - exclusions
    # A study imputes them instead.
    joined_for_some = () if request.is_study or request.imputes else mapping.not_joined
    assumptions = parse_assumptions(
        request.assume, variables, in_file | request.elsewhere, model_set.inputs, joined_for_some=joined_for_some
    )
    plan = Plan(
        mapping=mapping.without(unread),
        as_of=as_of,
        censor_date=request.censor_date,
        where=where,
        assumptions=assumptions,
        models=models,
        rules=model_set.rules,
        exclusions=model_set.exclusions,
        knows_exclusions=EXCLUSION in mapping.annotations or not in_file.isdisjoint(exclusions),
        in_file=frozenset(in_file),
        in_use=variables_in_use(asked_for, exclusions if model_set.rules else ()),
        reads_outcomes=reads_outcomes,
        dates_may_be_outcomes=request.is_study or request.reads_everything,
        imputes=request.imputes,
        updates=request.updates,
    )
    return plan, variables


def _spoken_of(request: Request) -> set[str]:
    """Another model's own variable counts only where the user speaks of it, since the file may mean something else."""
    assumed = (plain_name(assumption.partition("=")[0]) for assumption in request.assume)
    return {*VARIABLES, *request.layout.entries, *assumed}


def _models_and_variables(
    request: Request, models: tuple[ModelAt, ...], columns: ColumnNames
) -> tuple[ModelSet, dict[str, Variable]]:
    wanted = known_variables().keys() if request.reads_everything else _spoken_of(request)
    variables = {name: variable for name, variable in known_variables().items() if name in wanted}
    variables |= {variable.name: variable for variable in (*request.layout.extras, *request.also_read)}
    variables |= own_variables(chosen.model for chosen in models)
    by_column = {chosen.column: chosen for chosen in models}
    rules = tuple(CheckedRule.of(rule, RuleScope(variables, columns, by_column)) for rule in request.rules)
    exclusions = tuple(
        CheckedExclusion.of(exclusion, RuleScope(variables, columns, by_column)) for exclusion in request.exclusions
    )
    model_set = ModelSet(models=models, rules=rules, exclusions=exclusions)
    variables |= own_variables(chosen.model for chosen in model_set.results)
    return model_set, variables


def _require_own_variables(columns: ColumnNames, models: tuple[ModelAt, ...], supplied: Collection[str]) -> None:
    """A user's own variable is in the file, or misspelt. A term that allows for gaps would hide that."""
    for name in own_variables(chosen.model for chosen in models):
        if name not in known_variables() and name not in supplied:
            columns.require(name)


def _parse_where(
    request: Request, variables: Mapping[str, Variable], in_file: Collection[str], columns: ColumnNames
) -> Node | None:
    if request.where is None:
        return None
    scope = WhereScope(variables, with_derivable(in_file) & variables.keys(), columns)
    return parse(request.where, scope, what="--where", want="truth")


def _without_idle_dates(mapping: ColumnMapping, request: Request) -> ColumnMapping:
    """A date under a usual name is left alone if nothing would follow from it, so that its spelling stops no run."""
    dates = {name for name, variable in mapping.variables.items() if variable.kind == "date"}
    idle = set()
    if request.as_of is None and "baseline_date" not in dates:
        idle = {date for date, name in DATES_THAT_GIVE.items() if name in mapping.given}
    elif request.as_of is None and dates == {"baseline_date"} and request.censor_date is None:
        idle = dates
    return mapping.without([name for name in idle & dates if mapping.sources[name].is_by_usual_name])
