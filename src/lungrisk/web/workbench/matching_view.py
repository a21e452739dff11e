"""What the page shows of a review: each column with its reading, its problems and the lists that cure them."""

from collections.abc import Callable
from dataclasses import dataclass, field

from lungrisk.checking.cell_readings import filled_cells, read_column
from lungrisk.errors import ErrorKind, LungriskError
from lungrisk.files.cells import is_number
from lungrisk.files.mapping import MappedColumn, ids_of
from lungrisk.models.catalogue import own_variables
from lungrisk.people.annotations import ANNOTATIONS, EXCLUSION, stated_kind
from lungrisk.people.derivation import with_derivable
from lungrisk.people.exclusion_words import header_excludes, is_a_status, is_of_another_subject
from lungrisk.people.exclusions import EXCLUSIONS, is_cohort
from lungrisk.people.ranges import variable_behind
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import OUTCOME_VARIABLES, VARIABLES
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.problems import ColumnProblem, ProblemKind
from lungrisk.scoring.unread_columns import second_columns, unread_columns
from lungrisk.scoring.unread_exclusions import (
    cells_that_exclude,
    columns_to_search,
    mentions_death_or_lung_cancer,
    read_only_for_deaths,
)
from lungrisk.web.workbench.matching_choices import (
    NOT_USED,
    Choice,
    ChosenLayout,
    ColumnMatch,
    DoWithout,
)
from lungrisk.web.workbench.matching_codes import CodeChoice, Options, code_choices, has_doubtful_header, unit_options
from lungrisk.web.workbench.matching_exclusions import exclusion_choices
from lungrisk.web.workbench.matching_review import Review
from lungrisk.web.workbench.matching_words import (
    classes_of,
    label_of,
    name_in_a_sentence,
    reading_in_words,
    units_of,
)
from lungrisk.web.workbench.problems import problem_for_the_page
from lungrisk.wording import first_few, listed

_SAMPLES = 4
_MOST_NOTES_SHOWN = 30
_OR_FROM = {
    "age": " (or the date of birth)",
    "bmi": " (or both height and weight)",
    "pack_years": " (or both the amount and the time smoked)",
    "smoking_years": " (or the age at starting)",
}
_ABOUT_DATES = (ErrorKind.DATE_ORDER_UNKNOWN, ErrorKind.DATE_ORDER_CONTRADICTED)


@dataclass
class MatchingObstacle:
    """Something that must be settled before going on."""

    text: str
    # By the words on its button.
    cures: dict[str, Choice] = field(default_factory=dict)


@dataclass
class ColumnView:
    name: str
    empty_rows: int
    # Each cell, with what it is read as if it is read.
    samples: list[tuple[str, str]]
    # A variable, `id` or NOT_USED; empty while that is in doubt, or where only formulas read it.
    match: str = NOT_USED
    is_needed: bool = False
    unknown_rows: int = 0
    unreadable_rows: int = 0
    unit: Options | None = None
    variable: Variable | None = None
    codes: list[CodeChoice] = field(default_factory=list)
    # The variables that a formula of the layout works out from it.
    formulas: dict[str, str] = field(default_factory=dict)
    obstacles: list[MatchingObstacle] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    asks_date_order: bool = False
    asks_about_repeats: bool = False
    is_new: bool = False

    @property
    def annotation(self) -> str:
        """What only a column of this name can be read as."""
        return plain_name(self.name) if plain_name(self.name) in ANNOTATIONS else ""

    @property
    def has_unexplained_codes(self) -> bool:
        return any(code.is_unexplained for code in self.codes)


@dataclass
class MatchingView:
    columns: dict[str, ColumnView] = field(default_factory=dict)
    # Those that belong to no column of the file.
    obstacles: list[MatchingObstacle] = field(default_factory=list)
    lacking: list[str] = field(default_factory=list)
    # The labels of what a column can be read as, by variable: for this programme, and for others.
    needed: dict[str, str] = field(default_factory=dict)
    not_needed: dict[str, str] = field(default_factory=dict)

    @property
    def is_ready(self) -> bool:
        return not self.obstacles and not any(column.obstacles for column in self.columns.values())


def view_of(review: Review, chosen: ChosenLayout, in_words: Callable[[LungriskError], str]) -> MatchingView:
    view = MatchingView({name: _column_view(review, chosen, name) for name in review.table.columns})
    for problem in review.problems:
        _place_problem(view, review, problem)
    if review.error is not None:
        _place_error(view, review, review.error, in_words(review.error))
    for name, column in review.absent.items():
        text = (
            f"The layout reads {name_in_a_sentence(name)} from “{column}”, which this file does not have. Say which "
            "column holds it now, or go on without it."
        )
        cure = DoWithout(variable=name, column=column if name == EXCLUSION else None)
        view.obstacles.append(MatchingObstacle(text, {f"Go on without “{column}”": cure}))
    if review.plan is not None:
        _ask_about_second_columns(view, review, review.plan, chosen)
        _ask_about_exclusions(view, review, review.plan)
        _ask_about_notes(view, review, review.plan, chosen)
        view.lacking = _lacking(review.plan, chosen)
    _offer_variables(view, review)
    return view


def _column_view(review: Review, chosen: ChosenLayout, name: str) -> ColumnView:
    mapping = review.mapping
    filled = filled_cells(review.cells[name])
    samples = [(cell, "") for cell in filled.head(1000).unique(maintain_order=True).head(_SAMPLES)]
    column = ColumnView(name, review.cells.height - len(filled), samples)
    sources = [source for source in mapping.sources.values() if name in source.columns]
    direct = [source for source in sources if source.column]
    column.is_needed = any(_is_needed(review, source) for source in sources)
    column.formulas = {
        source.variable.name: name_in_a_sentence(source.variable.name) for source in sources if not source.column
    }
    if name in mapping.id_columns:
        column.match, column.is_needed = "id", True
        column.asks_about_repeats = review.request.allow_repeated_ids
    elif name in mapping.exclusion_column_names:
        _add_exclusions(column, review, chosen)
    elif direct:
        column.match = direct[0].variable.name
        _add_reading(column, direct.pop(0), review, chosen)
    elif column.formulas:
        column.match = ""
    elif name in review.earlier_results and name != mapping.lapse_column:
        column.notes.append("A result of an earlier run. It is not used.")
    elif name in mapping.annotations.values():
        column.match = column.annotation
    if direct:
        column.notes.append(f"Also read as {listed(name_in_a_sentence(source.variable.name) for source in direct)}.")
    return column


def _is_needed(review: Review, source: MappedColumn) -> bool:
    if review.plan is None or not review.plan.rules:
        return True
    return variable_behind(source.variable) in review.plan.in_use or source.variable.name == "baseline_date"


def _add_reading(column: ColumnView, source: MappedColumn, review: Review, chosen: ChosenLayout) -> None:
    variable = source.variable
    try:
        reading = read_column(source, review.cells[column.name], review.mapping.styles)
    except LungriskError:
        # The review has met the same error, or will once the one before it is cured.
        return
    column.unknown_rows, column.unreadable_rows = reading.unknown_rows, reading.unreadable_rows
    unit = next((unit for unit, worth in units_of(variable).items() if worth == source.scale != 1), "")
    column.samples = [
        (f"{cell.cell} {unit}" if unit and is_number(cell.cell) else cell.cell, reading_in_words(variable, cell))
        for cell in reading.cells[:_SAMPLES]
    ]
    is_built_in = (
        variable.name in review.request.layout.entries.keys() - chosen.entries.keys() - review.matched_by_name.keys()
    )
    if is_built_in:
        column.notes.append("Its codes and unit are those of the built-in layout.")
        return
    finding = next(
        (problem.finding for problem in review.problems if problem.variables == (variable.name,) and problem.finding),
        None,
    )
    column.unit = unit_options(source, finding)
    column.variable = variable
    column.codes = code_choices(source, chosen.entries.get(variable.name, {}), reading, finding)
    needs_every_meaning = source.entry.closed or has_doubtful_header(source) or variable.name == "deceased"
    if needs_every_meaning and finding is None and column.is_needed and column.has_unexplained_codes:
        _ask_for_meanings(column)
    if len(source.entry.bands) > 1 and not classes_of(variable) and column.has_unexplained_codes:
        column.notes.append(
            "With two bands or more, every value is taken for a code. If the numbers here are amounts, keep one band, "
            "and give each other word a single amount or “unknown”."
        )


def _ask_for_meanings(column: ColumnView) -> None:
    codes = first_few([f"“{code.code}”" for code in column.codes if code.is_unexplained], _SAMPLES)
    column.obstacles.append(
        MatchingObstacle(f"“{column.name}” has values with no meaning yet: {codes}. Say what they mean.")
    )


def _add_exclusions(column: ColumnView, review: Review, chosen: ChosenLayout) -> None:
    entry = chosen.exclusion_entry(column.name)
    column.match, column.is_needed = EXCLUSION, True
    column.codes = exclusion_choices(review, column.name, entry or {})
    readings = [
        (code.code, code.options.labels[code.options.selected]) for code in column.codes if code.options.selected
    ]
    column.samples = readings[:_SAMPLES] or column.samples
    column.notes.append("An empty cell excludes nobody.")
    if entry is not None and column.has_unexplained_codes:
        _ask_for_meanings(column)


def _ask_about_exclusions(view: MatchingView, review: Review, plan: Plan) -> None:
    """The command line only remarks on these."""
    of_deaths = read_only_for_deaths(plan)
    for name in (*columns_to_search(review.table, plan, review.request.layout), *of_deaths):
        column = view.columns[name]
        if column.obstacles or name in review.earlier_results:
            continue
        # Other deaths are asked about elsewhere, but a formula takes every word that it does not name for alive.
        may_miss_deaths = name in of_deaths and name in review.in_formulas
        cells = cells_that_exclude(review.cells[name], review.table.styles, but_for_deaths=not may_miss_deaths)
        if not cells and not header_excludes(name):
            continue
        quoted = ": " + first_few([f"“{cell[:40]}”" for cell in cells], _SAMPLES) if cells else ""
        text = f"“{name}” seems to say that some people are not to be invited{quoted}. Say what it means."
        if name not in of_deaths:
            column.match = ""
        column.obstacles.append(MatchingObstacle(text, _cures_for_an_exclusion(name, is_read=name in of_deaths)))


def _ask_about_notes(view: MatchingView, review: Review, plan: Plan, chosen: ChosenLayout) -> None:
    """Even where a loaded layout ignores them, since this file's notes are new."""
    if is_cohort(plan.in_file):
        return
    ignored = [name for name in view.columns if plain_name(name) in map(plain_name, chosen.ignore)]
    unread = {*columns_to_search(review.table, plan, review.request.layout), *ignored} - {*plan.columns}
    for name, column in view.columns.items():
        is_of_notes = is_a_status(name) and not is_of_another_subject(name) and name not in review.earlier_results
        if not is_of_notes or not (name in unread or column.match == EXCLUSION):
            continue
        mentions = _mentions_by_person(review, name)
        if not mentions:
            continue
        column.notes += mentions[:_MOST_NOTES_SHOWN]
        if len(mentions) > _MOST_NOTES_SHOWN:
            column.notes.append(f"And {len(mentions) - _MOST_NOTES_SHOWN:,} more.")
        if name not in unread or name in chosen.newly_unused or column.obstacles:
            continue
        rows = "1 row" if len(mentions) == 1 else f"{len(mentions):,} rows"
        text = (
            f"“{name}” mentions a death or lung cancer in {rows}, shown at that column. It may be someone else’s, so "
            "nobody is excluded for it unless you say so."
        )
        cures: dict[str, Choice] = {
            "Say what each note means": ColumnMatch(column=name, variable=EXCLUSION),
            "Go on, and exclude nobody for these notes": ColumnMatch(column=name, variable=NOT_USED),
        }
        column.match = ""
        column.obstacles.append(MatchingObstacle(text, cures))


def _mentions_by_person(review: Review, name: str) -> list[str]:
    """Each cell that mentions a death or lung cancer, with the id, or else the place in the list."""
    rows = mentions_death_or_lung_cancer(review.cells[name], review.table.styles).arg_true()
    people = [f"Person {row + 1:,} in the list" for row in rows]
    if review.mapping.id_columns:
        ids = ids_of(review.cells[rows], review.mapping.id_columns)
        people = [f"Id {person_id}" if person_id else place for person_id, place in zip(ids, people, strict=True)]
    return [f"{person}: “{cell}”" for person, cell in zip(people, review.cells[name][rows], strict=True)]


def _cures_for_an_exclusion(name: str, *, is_read: bool = False) -> dict[str, Choice]:
    cures: dict[str, Choice] = {
        f"Read it as {name_in_a_sentence(EXCLUSION)}": ColumnMatch(column=name, variable=EXCLUSION)
    }
    if not is_read:
        cures["It means something else"] = ColumnMatch(column=name, variable=NOT_USED)
    return cures


def _place_problem(view: MatchingView, review: Review, problem: ColumnProblem) -> None:
    text = problem_for_the_page(problem)
    if not problem.columns:
        view.obstacles.append(MatchingObstacle(text))
    for name in problem.columns:
        column = view.columns[name]
        variable = problem.variables[0]
        cures: dict[str, Choice] = {}
        if problem.kind is ProblemKind.SAYS_DIED:
            cures = _cures_for_an_exclusion(name)
        elif problem.kind is not ProblemKind.WRONG_AS_A_WHOLE:
            cures[f"Read it as {name_in_a_sentence(variable)}"] = ColumnMatch(column=name, variable=variable)
        elif column.match == variable and review.mapping.sources[variable].variable.kind == "date":
            column.notes.append("Dates need all four digits of the year. If these lack them, correct the file.")
        if cures and column.match == NOT_USED:
            column.match = ""
        column.obstacles.append(MatchingObstacle(text, cures))


def _place_error(view: MatchingView, review: Review, error: LungriskError, text: str) -> None:
    if error.column not in view.columns:
        view.obstacles.append(MatchingObstacle(text))
        return
    column = view.columns[error.column]
    column.obstacles.append(MatchingObstacle(text))
    column.asks_date_order = error.kind in _ABOUT_DATES
    if error.kind is ErrorKind.REPEATED_IDS:
        column.asks_about_repeats = True
        ids = filled_cells(ids_of(review.cells, review.mapping.id_columns)).str.replace_all(" ", "", literal=True)
        repeated = ids.filter(ids.is_duplicated()).unique(maintain_order=True).to_list()
        column.notes.append(f"Repeated: {first_few(repeated, 10)}.")


def _ask_about_second_columns(view: MatchingView, review: Review, plan: Plan, chosen: ChosenLayout) -> None:
    """The command line only remarks on these, since it reads the column with the variable's own name."""
    unread = unread_columns(review.table.columns, {*plan.columns, *plan.mapping.id_columns}, review.request.layout)
    for alike in second_columns(unread, plan.in_use & plan.mapping.sources.keys()):
        column, first = view.columns[alike.column], plan.mapping.sources[alike.variable].column
        if first is None or alike.variable in chosen.entries or column.obstacles:
            continue
        variable = name_in_a_sentence(alike.variable)
        cures: dict[str, Choice] = {
            f"Read “{name}”": ColumnMatch(column=name, variable=alike.variable) for name in (first, column.name)
        }
        column.match = ""
        column.obstacles.append(
            MatchingObstacle(
                f"“{first}” and “{column.name}” could each hold {variable}. Choose which one to read.", cures
            )
        )


def mark_new_columns(view: MatchingView, review: Review, loaded: ChosenLayout, chosen: ChosenLayout) -> None:
    """Those that a loaded layout does not know. One that would be read by its name must be agreed to."""
    if (
        not (loaded.entries or loaded.exclusions)
        or "based_on" in loaded.settings
        or review.request.layout.knows_every_column
    ):
        return
    in_loaded, in_chosen = loaded.mentioned, chosen.mentioned
    for name, column in view.columns.items():
        if plain_name(name) in in_loaded or column.formulas or name in review.earlier_results:
            continue
        column.is_new = True
        is_a_guess = (
            column.is_needed and column.match not in (plain_name(name), "") and plain_name(name) not in in_chosen
        )
        if is_a_guess:
            variable = name_in_a_sentence(column.match)
            cure = ColumnMatch(column=name, variable=column.match)
            text = f"“{name}” is not in the layout. By its name, it holds {variable}. Say whether it does."
            column.obstacles.append(MatchingObstacle(text, {f"Read it as {variable}": cure}))


def _lacking(plan: Plan, chosen: ChosenLayout) -> list[str]:
    """What the programme needs and no column gives, with what follows from that."""
    if not plan.rules:
        return []
    assumed = {assumption.variable.name for assumption in plan.assumptions}
    given = plan.mapping.given | assumed | (plan.in_file & {"baseline_date"})
    absent = plan.inputs - with_derivable(given, for_everyone=True)
    sentences = []
    if absent:
        in_order = sorted(absent, key=lambda name: [*VARIABLES, name].index(name))
        subjects = "; ".join(name_in_a_sentence(name) + _OR_FROM.get(name, "") for name in in_order)
        sentences.append(f"No column gives: {subjects}. Where this could change a decision, the person must be asked.")
    # The plain meanings are filled in after the plan is made.
    coded = {stated_kind(str(meaning)) for entry in chosen.exclusions for meaning in entry.get("codes", {}).values()}
    unchecked = [exclusion.subject for exclusion in plan.unchecked_exclusions if exclusion.reason.kind not in coded]
    if unchecked and EXCLUSION not in map(plain_name, plan.mapping.exclusion_column_names):
        sentences.append(
            f"No column shows {listed(unchecked, 'or')}, so nobody is excluded for that. Check before you invite."
        )
    if not plan.mapping.id_columns:
        sentences.append("No column is the id, so there can be no call sheet, and no answers can be brought back.")
    return sentences


def _offer_variables(view: MatchingView, review: Review) -> None:
    of_exclusions = {name for exclusion in EXCLUSIONS for name in (exclusion.flag, exclusion.date)}
    needed = {"id", "baseline_date", EXCLUSION, *of_exclusions, *(review.plan.in_use if review.plan else ())}
    needed.update(own_variables(chosen.model for chosen in review.request.models or ()))
    unread = {*OUTCOME_VARIABLES, "synthetic"} - of_exclusions
    for name in sorted({*VARIABLES, *needed} - unread, key=label_of):
        group = view.needed if name in needed else view.not_needed
        group[name] = label_of(name)
