"""Keep people out of a summary. A value that few share, such as a name or a postcode, points to them."""

from collections import Counter
from collections.abc import Iterator, Mapping

import polars as pl

from lungrisk.expressions.tree import FILE_COLUMN, Call, Node, Reference, column_of, references
from lungrisk.files.cells import as_text
from lungrisk.files.table import Table
from lungrisk.scoring.plan import Plan

SMALLEST_GROUP = 10
OTHER_VALUES = "other values"


def with_small_groups_pooled(levels: Mapping[str, Counter[str]]) -> dict[str, Counter[str]]:
    """Decisions by level. The result is empty if no level can be shown."""
    shown, pooled = dict[str, Counter[str]](), Counter[str]()
    for level, decisions in levels.items():
        if decisions.total() >= SMALLEST_GROUP and level != OTHER_VALUES:
            shown[level] = decisions
        else:
            pooled += decisions
    return shown | {OTHER_VALUES: pooled} if shown and pooled else shown


def shown_condition(table: Table, plan: Plan, text: str, condition: Node) -> str:
    """A condition such as `name <> 'Ann Lee'` names someone, and a report never does."""
    matched = list(_matched_with_values(condition))
    columns = sorted({column_of(reference) for reference in matched if reference.key.startswith(FILE_COLUMN)})
    sample = table.sample(columns)
    identifying = [column for column in columns if _tells_people_apart(sample[column])]
    # Two bounds on a date of birth can be as exact as the date.
    is_bounded_twice = sum(reference.key == "birth_date" for reference in references(condition)) > 1
    if is_bounded_twice or any(reference.key == "birth_date" for reference in matched):
        identifying.append("birth_date")
    if any(column_of(reference) in plan.mapping.id_columns for reference in references(condition)):
        identifying.insert(0, "the id")
    return f"(a condition on {identifying[0]}, not shown)" if identifying else text


def _matched_with_values(node: Node) -> Iterator[Reference]:
    if isinstance(node, Reference) and node.test:
        yield node
    elif isinstance(node, Call) and node.operator in ("=", "<>"):
        yield from references(node)
    elif isinstance(node, Call):
        for argument in node.arguments:
            yield from _matched_with_values(argument)


def _tells_people_apart(cells: pl.Series) -> bool:
    """Whether most of those with a value are in groups too small to show. With none in sight, they may be."""
    values = as_text(cells).str.strip_chars()
    sizes = values.filter(values != "").unique_counts()
    return sizes.is_empty() or sizes.filter(sizes < SMALLEST_GROUP).sum() > sizes.sum() / 2
