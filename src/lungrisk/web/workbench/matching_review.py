"""Go through a table as `select` would, and gather all that stands in its way."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from lungrisk.errors import LungriskError
from lungrisk.files.layouts.layout import Entry
from lungrisk.files.mapping import ColumnMapping
from lungrisk.files.matching import absent_columns, map_columns
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import Table
from lungrisk.models.catalogue import known_variables
from lungrisk.people.annotations import EXCLUSION
from lungrisk.people.ranges import variable_behind
from lungrisk.people.variable import plain_name
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.file_checks import column_problems, count_file, refuse_repeated_ids
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.planning import refuse_saturated_models, sampled_plan
from lungrisk.scoring.problems import ColumnProblem
from lungrisk.scoring.request import Request
from lungrisk.selection.returned_output import old_results, with_id_of_output
from lungrisk.web.workbench.matching_choices import ChosenLayout, Document


@dataclass
class Review:
    table: Table
    cells: pl.DataFrame
    request: Request
    mapping: ColumnMapping
    # None where an error stopped the planning.
    plan: Plan | None = None
    problems: list[ColumnProblem] = field(default_factory=list)
    error: LungriskError | None = None
    # By variable, the column that the layout requires and the file lacks.
    absent: dict[str, str] = field(default_factory=dict)
    # The columns that were matched by their names alone, and that the layout now names, by variable.
    matched_by_name: dict[str, str] = field(default_factory=dict)

    @cached_property
    def earlier_results(self) -> set[str]:
        return set(old_results(self.table.columns).values())

    @property
    def in_formulas(self) -> set[str]:
        """The columns that the layout's expressions read."""
        computed = (source for source in self.mapping.sources.values() if source.column is None)
        return {column for source in computed for column in source.columns}


def review_table(table: Table, request: Request) -> Review:
    cells = table.frame.collect(optimizations=table.optimizations)
    table = replace(table, frame=cells.lazy(), reads_every_field=False)
    stated = with_id_of_output(request.layout, table)
    # An absent column is one problem among others here, so it must not end the review.
    request = replace(request, layout=replace(stated, skippable=frozenset({"id", EXCLUSION, *stated.entries})))
    names = ColumnNames(table, stated.spelling)
    variables = {
        name: variable for name, variable in known_variables().items() if name in VARIABLES or name in stated.entries
    }
    variables |= {variable.name: variable for variable in stated.extras}
    review = Review(table, cells, request, map_columns(names, request.layout, variables))
    review.absent = absent_columns(names, stated, variables)
    try:
        _check(review)
    except LungriskError as error:
        review.error = error
    return review


def _check(review: Review) -> None:
    """The steps of `checked_plan`, none of which hides what the next would find."""
    table, models = review.table, review.request.models or ()
    plan, _ = sampled_plan(table, review.request, models)
    review.matched_by_name = _matched_by_name(plan, review.request)
    review.request = request = _with_matches(review.request, review.matched_by_name)
    plan, sample = sampled_plan(table, request, models)
    review.plan, review.mapping = plan, plan.mapping
    review.problems += plan.problems.values()
    counts = count_file(table, plan)
    review.problems += column_problems(table, plan, request, counts).values()
    refuse_repeated_ids(table, plan, request, counts)
    if not review.problems:
        refuse_saturated_models(plan, sample)


def _matched_by_name(plan: Plan, request: Request) -> dict[str, str]:
    """Those that a saved layout should name, so that next month's file cannot lack one unnoticed."""
    layout, mapping = request.layout, plan.mapping
    if layout.knows_every_column:
        return {}
    matches = {"id": mapping.id_columns[0]} if mapping.id_columns and not layout.id else {}
    for name, source in mapping.sources.items():
        # Once named, such a date would become the day of assessment.
        is_only_a_record_date = name == "baseline_date" and request.as_of is None
        is_used = variable_behind(source.variable) in plan.in_use
        if source.column and is_used and name not in layout.entries and not is_only_a_record_date:
            matches[name] = source.column
    return matches


def _with_matches(request: Request, matches: dict[str, str]) -> Request:
    layout = request.layout
    entries = {name: Entry((column,)) for name, column in matches.items() if name != "id"}
    ids = (matches["id"],) if "id" in matches else layout.id
    return replace(request, layout=replace(layout, entries={**layout.entries, **entries}, id=ids))


def document_to_save(chosen: ChosenLayout, review: Review) -> Document:
    """The choices, with the columns that were matched by name, and as `optional` those that nothing names."""
    if review.request.layout.knows_every_column:
        return chosen.document
    matches = {name: column if name == "id" else {"from": column} for name, column in review.matched_by_name.items()}
    complete = replace(chosen, entries=matches | chosen.entries)
    known = complete.mentioned | set(map(plain_name, review.in_formulas))
    others = [column for column in review.table.columns if plain_name(column) not in known]
    optional = {"optional": [*chosen.optional, *others]} if others else {}
    return replace(complete, settings=chosen.settings | optional).document
