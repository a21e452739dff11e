"""A study may choose its people only by what was known at baseline."""

from collections.abc import Iterator

from lungrisk.cohorts.design import Design
from lungrisk.errors import UsageError
from lungrisk.expressions.tree import FILE_COLUMN, Call, Node, Reference, column_of
from lungrisk.people.variable import Variable
from lungrisk.scoring.plan import Plan


def refuse_where_on_follow_up(plan: Plan, design: Design) -> None:
    """`lung_cancer IS NOT NULL` is allowed, since those whom it leaves out are never studied."""
    if plan.where is None:
        return
    of_follow_up = _follow_up_by_key(plan, design)
    for reference, asks_only_if_known in _uses(plan.where):
        variable = of_follow_up.get(reference.key)
        # That a date is known says that the event happened.
        if variable is None or (asks_only_if_known and variable.kind != "date"):
            continue
        raise UsageError(
            f"--where cannot use {column_of(reference)}: choosing people by what happened after baseline biases every "
            "result. To leave out the first years of follow-up, use `lungrisk validate --lag YEARS`; to end it "
            "sooner, --horizon or --censor-date."
        )


def _follow_up_by_key(plan: Plan, design: Design) -> dict[str, Variable]:
    """Each outcome and time, under its own name and that of the one column of the file that gives it."""
    by_key = {variable.name: variable for variable in design.variables}
    for variable in design.variables:
        source = plan.mapping.sources.get(variable.name)
        # Of several columns, one may be of baseline, such as the date of entry.
        if source is not None and len(source.columns) == 1:
            by_key[FILE_COLUMN + source.columns[0]] = variable
    return by_key


def _uses(node: Node) -> Iterator[tuple[Reference, bool]]:
    """Each reference, and whether it is in an IS NOT NULL."""
    match node:
        case Call("not", (Call("is_null", (Reference() as reference,)),)):
            yield reference, True
        case Call(arguments=arguments):
            for argument in arguments:
                yield from _uses(argument)
        case Reference():
            yield node, False
