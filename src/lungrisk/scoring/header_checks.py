"""What a plan's header shows: how the columns are read, what may have been missed, and what stops the run."""

import json
import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from difflib import get_close_matches
from functools import partial
from itertools import chain

import polars as pl

from lungrisk.criteria.rules import published_rules
from lungrisk.expressions.evaluation import evaluate
from lungrisk.expressions.tree import column_of
from lungrisk.files.cells import as_text, by_labels, code_key
from lungrisk.files.exclusion_columns import ANY_OTHER
from lungrisk.files.mapping import ColumnMapping, Styles, file_references
from lungrisk.files.table import PLAIN, Table
from lungrisk.people.derivation import with_derivable, with_sources
from lungrisk.people.exclusion_words import DEAD, is_a_dated_death, plain_meaning
from lungrisk.people.exclusions import EXCLUSIONS, is_cohort
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import OUTCOME_VARIABLES
from lungrisk.scoring import unread_columns as columns
from lungrisk.scoring.checked_exclusion import with_emptiness
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.prepare import dates_without_a_day
from lungrisk.scoring.problems import ColumnProblem, ProblemKind
from lungrisk.scoring.request import Request
from lungrisk.scoring.unread_columns import LookAlike
from lungrisk.scoring.unread_exclusions import as_plain_words, hints_of_exclusions
from lungrisk.wording import listed

_SAYS_A_STATUS = re.compile(r"stat|outcome|note|comment|remark|flag|reason|active", re.IGNORECASE)
_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)
_OF_SOMETHING_ELSE = re.compile(
    r"spouse|partner|mother|father|parent|famil|marital|insur|consent|cover|order|refer", re.IGNORECASE
)
_MOST_WORDS = 50
_LEAST_LIKENESS = 0.8


def with_remarks(
    table: Table, request: Request, plan: Plan, variables: Mapping[str, Variable], relied_on: Collection[str]
) -> Plan:
    """`relied_on` are the inputs of the rules, and of the models that will run whatever the file holds."""
    mapping = plan.mapping
    unread = columns.unread_columns(table.columns, {*plan.columns, *mapping.id_columns}, request.layout)
    stated = {assumption.variable.name for assumption in plan.assumptions if not assumption.is_reference}
    given = plan.in_file | request.elsewhere | stated
    if request.reads_everything:
        # Nothing is scored, but a reference value would be saved in the place of the column's.
        relied_on = {assumption.variable.name for assumption in plan.assumptions} - stated
    elif request.is_study and is_cohort(given) and "death_date" not in given:
        relied_on = {*relied_on, "death"}
    like_exclusions = columns.look_alike_exclusions(unread, given) if plan.rules or request.is_study else []

    missed = [alike for alike in columns.look_alikes(unread, relied_on, given, variables) if alike.is_missed]
    missed += [alike for alike in like_exclusions if alike.is_missed and _excludes(request, alike)]
    if plan.as_of is not None and "smoking_years" in with_sources(relied_on):
        # The history would be taken to be of that day, however old it is.
        missed += columns.look_alikes(unread, ["baseline_date"], mapping.given, variables)
    problems = _refusals(missed, mapping, relied_on, given)
    if request.decides and not is_cohort(given) and given.isdisjoint(("deceased", "death_date")):
        problems |= _statuses_of_the_dead(table, plan, request)

    like_inputs = columns.look_alikes(unread, plan.inputs, given - stated, variables)
    hints = _hints(plan, unread, [*like_exclusions, *like_inputs], given)
    hints += _dates_that_need_a_day(plan, request, unread)
    hints += _columns_named_as_rules(plan)
    if request.decides:
        hints += hints_of_exclusions(table, plan, request.layout)
        hints += _unchecked_exclusions(plan, given)
    remarks = [*table.remarks, columns.columns_read(mapping), *columns.columns_absent(mapping, request.layout)]
    if not request.reads_everything:
        remarks += columns.columns_not_read(unread)
    problems = _lacking_columns(table, plan, request) | problems
    return replace(plan, remarks=tuple(remarks), hints=tuple(hints), problems=problems)


def problems_of_an_update(
    table: Table, request: Request, plan: Plan, variables: Mapping[str, Variable], absent: Collection[str]
) -> dict[str, ColumnProblem]:
    """An answer in a column that is not read would be lost, so any that may hold an input stops the run.

    `absent` are the main file's columns that conditions read, and that the update lacks.
    """
    mapping = plan.mapping
    unread = columns.unread_columns(table.columns, {*plan.columns, *mapping.id_columns}, request.layout)
    wanted = with_sources({*plan.inputs, "baseline_date"}) - mapping.given
    nearest = {name: columns.nearest_column(unread, variables[name]) for name in variables if name in wanted}
    missed = [LookAlike(column, name, is_missed=True) for name, column in nearest.items() if column]
    missed += columns.look_alike_exclusions(unread, mapping.given)
    missed += columns.second_columns(unread, mapping.given)
    own_columns = {plain_name(column): column for column in map(column_of, plan.file_references) if column in absent}
    for column in unread:
        nearest_own = get_close_matches(plain_name(column), own_columns, n=1, cutoff=_LEAST_LIKENESS)
        missed += [LookAlike(column, own_columns[name], is_missed=True) for name in nearest_own]
    resembled: dict[str, list[str]] = {}
    for alike in missed:
        resembled.setdefault(alike.column, []).append(alike.variable)
    problems = {
        column: ColumnProblem(
            ProblemKind.LOOK_ALIKE,
            f"Column {column} of {table.name} is not read, but may hold answers about {listed(names, 'or')}. If it "
            "does, put them in a column of that name. If it holds something else, rename it notes, or remove it.",
            tuple(names),
            (column,),
            answers=table.name,
        )
        for column, names in resembled.items()
    }
    if mapping.given.isdisjoint(("deceased", "death_date")):
        for column, _ in _words_for_the_dead(table, plan, request):
            message = (
                f"Column {column} of {table.name} is not read, but says that someone has died. Add a column "
                "deceased, with yes for them."
            )
            problems[column] = ColumnProblem(
                ProblemKind.SAYS_DIED, message, ("deceased",), (column,), answers=table.name
            )
    return problems


def _refusals(
    missed: list[LookAlike], mapping: ColumnMapping, relied_on: Collection[str], given: Collection[str]
) -> dict[str, ColumnProblem]:
    """By variable: for a column that is not read but may be needed, and for several that could each be it."""
    problems = {
        alike.variable: ColumnProblem(ProblemKind.LOOK_ALIKE, alike.refusal, (alike.variable,), (alike.column,))
        for alike in missed
    }
    lacking = with_sources(relied_on) - with_derivable(given, for_everyone=True)
    for name in mapping.ambiguous.keys() & {*problems, *lacking}:
        rivals = mapping.ambiguous[name]
        problems[name] = ColumnProblem(
            ProblemKind.SEVERAL_COLUMNS, columns.ambiguity(name, rivals), (name,), tuple(rivals)
        )
    return problems


def _hints(plan: Plan, unread: list[str], look_alikes: list[LookAlike], given: Collection[str]) -> list[str]:
    """One for each column that is not read, but may hold a variable, its range, or a second copy of it."""
    used = plan.in_use & plan.mapping.given
    look_alikes = [*columns.look_alike_ranges(unread, used), *columns.second_columns(unread, used), *look_alikes]
    if "age" in given:
        look_alikes = [alike for alike in look_alikes if alike.variable != "birth_date"]
    return list({alike.column: alike.hint for alike in look_alikes}.values())


def _excludes(request: Request, alike: LookAlike) -> bool:
    """A study leaves out those with an earlier lung cancer."""
    return request.decides or (request.is_study and alike.variable == "prior_lung_cancer")


def _columns_named_as_rules(plan: Plan) -> list[str]:
    """Such a column may be last year's answers."""
    return [
        f"In {checked.rule.name}, {column} is the file's column, not the built-in rule. For the rule, rename it."
        for checked in plan.conditions
        for column in dict.fromkeys(map(column_of, file_references([checked.condition])))
        if plain_name(column) in published_rules() and plain_name(column) != checked.rule.id
    ]


def _words_for_the_dead(table: Table, plan: Plan, request: Request) -> list[tuple[str, str]]:
    """Each column and word, of those such as Status, whose name says nothing but whose cells do."""
    # An exclusion may read the column for another status, and leave the dead in.
    read = {*replace(plan, exclusions=()).columns, *plan.mapping.id_columns}
    unread = columns.unread_columns(table.columns, read, request.layout)
    worded = [column for column in unread if _SAYS_A_STATUS.search(column) and not _OF_SOMETHING_ELSE.search(column)]
    schema = table.frame.collect_schema()
    worded = [column for column in worded if schema[column] in _TEXT_TYPES]
    of_exclusions = file_references(exclusion.as_written.condition for exclusion in plan.exclusions)
    needed = list(dict.fromkeys([*worded, *plan.mapping.id_columns, *map(column_of, of_exclusions)]))
    by_batch = table.mapped(needed, partial(_words_in_a_batch, worded, table.styles, plan)) if worded else ()
    return sorted(set(chain.from_iterable(by_batch)))


def _statuses_of_the_dead(table: Table, plan: Plan, request: Request) -> dict[str, ColumnProblem]:
    pairs = _words_for_the_dead(table, plan, request)
    if not pairs:
        return {}
    column = pairs[0][0]
    codes = ", ".join(
        f'{json.dumps(word, ensure_ascii=False)} = "{meaning}"' for word, meaning in _plain_codes(table, column).items()
    )
    name = json.dumps(column, ensure_ascii=False)
    message = (
        f"Column {column} is not read, but says that someone has died. To exclude them, put these "
        "lines in a file such as my.toml and add --layout my.toml:\n"
        f"  [columns]\n  exclusion = {{ from = {name}, codes = {{ {codes} }} }}\n"
        'Nobody with another value is invited until you add it, as "deceased", "left", "yes" (another reason) or '
        f'"none" (may be invited). In a column of notes, "{ANY_OTHER}" stands for the rest.\n'
        f"If it means something else, remove it, or start that file with: ignore = [{name}]"
    )
    return {"deceased": ColumnProblem(ProblemKind.SAYS_DIED, message, ("deceased",), (column,))}


def _plain_codes(table: Table, column: str) -> dict[str, str]:
    """The meaning of each value that needs no asking, as a layout spells it."""
    by_batch = table.mapped([column], lambda frame: _distinct_words(frame[column], table.styles).to_list())
    words = sorted(set(map(code_key, chain.from_iterable(by_batch))))
    codes = {word: meaning for word in words if (meaning := plain_meaning(column, word))}
    dated = [word for word in words if is_a_dated_death(word)]
    return codes | dict.fromkeys(dated[:_MOST_WORDS], "deceased")


def _distinct_words(cells: pl.Series, styles: Styles) -> pl.Series:
    return as_text(by_labels(cells, styles.get(cells.name, PLAIN))).drop_nulls().unique()


def _words_in_a_batch(columns: list[str], styles: Styles, plan: Plan, frame: pl.DataFrame) -> list[tuple[str, str]]:
    """Each column and word. In a note, "died" may be said of anyone, so there it must be the whole cell."""
    for exclusion in plan.exclusions:
        checked = exclusion.as_applied
        if not checked.inputs and not checked.models:
            holds = evaluate(checked.condition, with_emptiness(plan.cells_of(frame)), frame.height)
            frame = frame.filter(pl.Series(holds != 1))
    pairs = []
    for column in columns:
        words = as_plain_words(_distinct_words(frame[column], styles))
        pattern = rf"\b({DEAD})\b" if "stat" in column.lower() else rf"^(patient )?({DEAD})$"
        pairs += [(column, word) for word in words.filter(words.str.contains(pattern))]
    return pairs


def _dates_that_need_a_day(plan: Plan, request: Request, unread: Collection[str]) -> list[str]:
    """What would be brought up to date, or would exclude someone, with --as-of."""
    given = plan.mapping.given
    hints = []
    has_births = "birth_date" in given or columns.second_columns(unread, ["birth_date"])
    if has_births and "age" in given and "baseline_date" not in plan.in_file and not request.is_study:
        hints.append("Ages are taken as they stand. To work them out from the dates of birth, add --as-of.")
    is_followed_up = is_cohort(plan.in_file) or "censor_date" in plan.in_file
    has_events = any(exclusion.date in given for exclusion in EXCLUSIONS)
    is_for_each_baseline = "baseline_date" in given and plan.past_events.until is None
    if request.decides and has_events and is_for_each_baseline and not is_followed_up:
        hints.append(
            "Each decision is for that person's baseline_date, so later events exclude nobody. To decide for one "
            "day, add --as-of."
        )
    return hints


def _unchecked_exclusions(plan: Plan, given: Collection[str]) -> list[str]:
    exclusion_columns = plan.mapping.exclusion_column_names
    who = "Nobody could be excluded"
    if exclusion_columns:
        who = f"Only the column {listed(exclusion_columns, 'or')} could exclude anyone"
    return [
        f"{who} for {exclusion.subject}: the file has no {exclusion.flag} or {exclusion.date}."
        for exclusion in plan.unchecked_exclusions
        if exclusion.flag not in given and exclusion.date not in given
    ]


def _lacking_columns(table: Table, plan: Plan, request: Request) -> dict[str, ColumnProblem]:
    """By the variable concerned."""
    given, available = plan.mapping.given, plan.available
    problems = {}
    if not given:
        first = listed([repr(column[:30]) for column in table.columns[:5]])
        message = (
            f"No column of {table.name} is named as a variable (age, sex, smoking_status and so on). Its header "
            f"starts with {first}. Rename the columns, map them with --layout, or give the --separator. "
            "`lungrisk layouts` lists those for NHANES, UK Biobank and others, and `lungrisk check FILE "
            "--write-layout my.toml` drafts one."
        )
        problems["header"] = ColumnProblem(ProblemKind.NO_COLUMN_KNOWN, message)
    for date, name in dates_without_a_day(plan.in_file, plan.in_use).items():
        if date in given:
            message = (
                f"{table.name} has {date} but no {name}. Give the day on which to take it, as in "
                "--as-of 2026-03-01, or add a baseline_date column."
            )
            problems[name] = ColumnProblem(ProblemKind.NEEDS_A_DAY, message, (name,))
    outcomes = given & set(OUTCOME_VARIABLES) if plan.reads_outcomes else set()
    has_dates = any(name.endswith("_date") for name in outcomes)
    # Outside a study, a date of death is a reason to exclude, and needs no follow-up.
    needs_dates = plan.censor_date is not None or (request.is_study and has_dates and not is_cohort(available))
    if outcomes and needs_dates and "baseline_date" not in available:
        message = (
            f"Follow-up from dates needs the day on which it starts, and {table.name} has no baseline_date. "
            "Add that column, or give one day for everyone with --as-of. If --censor-date is for another cohort, "
            "put it in that one's layout."
        )
        problems["baseline_date"] = ColumnProblem(ProblemKind.NEEDS_A_DAY, message, ("followup_years",))
    return problems
