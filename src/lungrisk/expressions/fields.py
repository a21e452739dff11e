"""A variable as an expression sees it."""

from lungrisk.expressions.binding import Field
from lungrisk.expressions.tree import Type
from lungrisk.people.variable import Variable


def variable_field(variable: Variable) -> Field:
    if variable.kind == "number" and not variable.whole:
        return Field(variable.name, "number")
    kind: Type = "number"
    if variable.levels:
        kind = "text"
    elif variable.kind == "flag":
        kind = "truth"
    return Field(
        variable.name,
        kind,
        variable.levels,
        variable.value_of,
        variable.allowed,
        checks_bounds=variable.kind == "date",
    )
