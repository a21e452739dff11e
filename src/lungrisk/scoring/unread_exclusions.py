"""The columns that are not read, but whose header or cells say that someone is not to be invited."""

import json
from collections import Counter
from collections.abc import Collection, Iterable

import polars as pl

from lungrisk.files.cells import as_text, by_labels
from lungrisk.files.layouts.layout import Layout
from lungrisk.files.mapping import Styles
from lungrisk.files.table import PLAIN, Table
from lungrisk.people import exclusion_words as words
from lungrisk.people.exclusions import is_cohort
from lungrisk.people.variable import plain_name
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.unread_columns import unread_columns

_TEXT_TYPES = (pl.String, pl.Categorical, pl.Enum)


def columns_to_search(table: Table, plan: Plan, layout: Layout) -> list[str]:
    """None in a cohort, where such words are of the follow-up."""
    if is_cohort(plan.in_file) or layout.knows_every_column:
        return []
    read = {*plan.columns, *plan.mapping.id_columns}
    searched = set(unread_columns(table.columns, read, layout))
    if "reason" not in layout.ignore and "ask_about" not in table.columns:
        # Outside an output, this name is the user's own.
        searched.update(column for column in table.columns if plain_name(column) == "reason" and column not in read)
    searched.discard("lungrisk_reason")
    return [column for column in table.columns if column in searched and not words.is_of_another_subject(column)]


def read_only_for_deaths(plan: Plan) -> list[str]:
    """Such a status may also say who has moved away."""
    source = plan.mapping.sources.get("deceased")
    if source is None or is_cohort(plan.in_file):
        return []
    of_conditions = {column for exclusion in plan.exclusions for column in exclusion.columns}
    return [column for column in source.columns if column not in {*plan.mapping.exclusion_column_names, *of_conditions}]


def as_plain_words(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().str.replace_all(r"[\W_]+", " ").str.strip_chars()


def mentions_death_or_lung_cancer(cells: pl.Series, styles: Styles) -> pl.Series:
    """For each row. Whose death or cancer it is, only a reader can tell."""
    text = as_text(by_labels(cells, styles.get(cells.name, PLAIN)))
    distinct = text.drop_nulls().unique()
    plain = as_plain_words(distinct).str.replace_all(words.NAME_OF_THE_SCREENING, "screen")
    return text.is_in(distinct.filter(plain.str.contains(words.DEATH_OR_LUNG_CANCER)).implode()).fill_null(False)


def cells_that_exclude(cells: pl.Series, styles: Styles, *, but_for_deaths: bool = False) -> list[str]:
    distinct = as_text(by_labels(cells, styles.get(cells.name, PLAIN))).drop_nulls().unique(maintain_order=True)
    plain = as_plain_words(distinct)
    says_so = plain.str.contains(words.SAYS_SO_AS_A_STATUS if words.is_a_status(cells.name) else words.SAYS_SO_ANYWHERE)
    if but_for_deaths:
        says_so &= ~plain.str.contains(rf"\b({words.DEAD})\b")
    return distinct.filter(says_so).to_list()


def hints_of_exclusions(table: Table, plan: Plan, layout: Layout) -> list[str]:
    """To keep a run quick, only a column that is named like a status is searched beyond its first rows."""
    unread = columns_to_search(table, plan, layout)
    searched = [*unread, *read_only_for_deaths(plan)]
    excluding = set(filter(words.header_excludes, searched))
    schema = table.frame.collect_schema()
    worded = [column for column in searched if column not in excluding and schema[column] in _TEXT_TYPES]
    statuses = list(filter(words.is_a_status, worded))
    others = [column for column in worded if column not in statuses]
    mentions: Counter[str] = Counter()

    def search_statuses(frame: pl.DataFrame) -> tuple[Collection[str], dict[str, int]]:
        notes = (frame[column] for column in statuses if column in unread)
        rows = {cells.name: int(mentions_death_or_lung_cancer(cells, table.styles).sum()) for cells in notes}
        return _excluding_among(statuses, table.styles, frame), rows

    if statuses:
        for columns, rows_by_column in table.mapped(statuses, search_statuses):
            excluding.update(columns)
            mentions.update(rows_by_column)
    if others:
        excluding.update(_excluding_among(others, table.styles, table.sample(others)))
    hints = [_hint(column) for column in table.columns if column in excluding]
    return hints + [_hint_of_mentions(column, rows) for column, rows in mentions.items() if rows]


def _excluding_among(columns: Iterable[str], styles: Styles, frame: pl.DataFrame) -> Collection[str]:
    """A status that says "deceased" stops the run, if nothing else tells of deaths."""
    return [column for column in columns if cells_that_exclude(frame[column], styles, but_for_deaths=True)]


def _hint_of_mentions(column: str, rows: int) -> str:
    """It goes into reports, so it gives no note and no id."""
    return (
        f"Column {column} mentions a death or lung cancer in {rows:,} {'row' if rows == 1 else 'rows'}. That may be "
        "someone else's, so nobody is excluded for it. Read the column before you invite, and record what is the "
        "person's own in a column deceased or prior_lung_cancer."
    )


def _hint(column: str) -> str:
    return (
        f"Column {column} seems to say that some people are not to be invited, and does not exclude them. Use "
        f"--exclude, or a --layout with exclusion = {{ from = {json.dumps(column, ensure_ascii=False)}, "
        "codes = { ... } } below [columns]. If it means something else, list it in the layout's `ignore`."
    )
