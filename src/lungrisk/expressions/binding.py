"""Check an expression against the allowed subset and the columns in scope, and build its tree."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from lungrisk.errors import LungriskError, UsageError
from lungrisk.expressions.syntax import hint_for, read_syntax
from lungrisk.expressions.tree import Call, Constant, Node, Reference, Type
from lungrisk.people.dates import read_date


@dataclass(frozen=True)
class Field:
    """What a name stands for."""

    key: str
    # None for a column of the file that is not a variable: its use decides how it is read.
    type: Type | None
    # A category is held as the position of its level.
    levels: tuple[str, ...] = ()
    # The value that a literal compared with this field stands for, or None if it can have no such value.
    value_of: Callable[[str], float | None] | None = None
    allowed: str = ""
    # False where `< 7` makes sense although `= 7` does not.
    checks_bounds: bool = True
    floored: bool = False
    # For a name that is short for an expression.
    stands_for: Node | None = None


Scope = Callable[[str], Field]

_COMPARISONS: dict[type[exp.Expr], str] = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
}
_ARITHMETIC = {
    exp.Add: "+",
    exp.Sub: "-",
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.Neg: "negate",
    exp.Abs: "abs",
    exp.Ceil: "ceil",
    exp.Exp: "exp",
    exp.Floor: "floor",
    exp.Greatest: "greatest",
    exp.Least: "least",
    exp.Ln: "ln",
    exp.Pow: "power",
    exp.Round: "round",
    exp.Sqrt: "sqrt",
}
_MOST_ARGUMENTS = {"ceil": 1, "floor": 1, "round": 2}
FUNCTIONS = (
    "ABS, CEIL, COALESCE, DATE, EXP, FLOOR, GREATEST, HAS, LEAST, LN, LOG10, NULLIF, POWER, ROUND, SQRT and STARTS_WITH"
)


def parse(text: str, scope: Scope, *, what: str, want: Type | None = None) -> Node:
    """The checked tree of `text`. `what` names it in an error; `want` is the type it must have."""
    try:
        syntax = read_syntax(text)
        binder = _Binder(scope)
        return binder.bind(syntax, want or binder.common_type([syntax]))
    except LungriskError as error:
        shown = text if len(text) <= 120 else text[:117] + "..."
        raise UsageError(f"Cannot use {what} `{shown}`: {error}{hint_for(text)}") from None


def _results_of(node: exp.Expr) -> list[exp.Expr] | None:
    """The parts whose value a choosing node takes on; None for any other node."""
    if isinstance(node, exp.Case):
        default = [node.args["default"]] if node.args.get("default") else []
        return [branch.args["true"] for branch in node.args["ifs"]] + default
    if isinstance(node, exp.Coalesce | exp.Nullif | exp.Paren):
        return list(node.iter_expressions())
    return None


@dataclass(frozen=True)
class _Binder:
    scope: Scope

    def field(self, node: exp.Expr) -> Field | None:
        node = node.unnest()
        if not isinstance(node, exp.Column):
            return None
        if node.table or not isinstance(node.this, exp.Identifier):
            raise UsageError(f'a name with a dot takes double quotes: "{node.sql()}".')
        return self.scope(node.name)

    def is_text(self, node: exp.Expr) -> bool:
        results = _results_of(node)
        if results is not None:
            return any(map(self.is_text, results))
        field = self.field(node)
        return field.type == "text" if field else node.is_string

    def common_type(self, nodes: Sequence[exp.Expr]) -> Type:
        return "text" if any(map(self.is_text, nodes)) else "number"

    def bind(self, node: exp.Expr, want: Type) -> Node:
        bound = self._bind(node, want)
        if bound.type == want or (bound.type, want) == ("truth", "number"):
            return bound
        if want == "truth":
            raise UsageError(f"`{node.sql()}` is not a condition. Compare it with a value.")
        given = "text" if bound.type == "text" else "a number"
        raise UsageError(f"`{node.sql()}` is {given}, not {_TYPE_IN_WORDS[want]}.")

    def _bind(self, node: exp.Expr, want: Type) -> Node:
        kind = type(node)
        if isinstance(node, exp.Paren):
            return self._bind(node.this, want)
        if isinstance(node, exp.Literal | exp.Boolean | exp.Null):
            return _constant(node, want)
        if field := self.field(node):
            return _column(field, want)
        if kind in _ARITHMETIC:
            operator, parts = _ARITHMETIC[kind], list(node.iter_expressions())
            if len(parts) > _MOST_ARGUMENTS.get(operator, len(parts)):
                raise UsageError(f"{operator.upper()} has too many arguments.")
            return Call(operator, tuple(self.bind(part, "number") for part in parts), "number")
        if isinstance(node, exp.Log):
            if node.expression is None or node.this.sql() != "10":
                raise UsageError("LOG means different things in different places. Write LN or LOG10.")
            return Call("log10", (self.bind(node.expression, "number"),), "number")
        if isinstance(node, exp.Case | exp.Coalesce | exp.Nullif):
            return self._choice(node, want)
        if isinstance(node, exp.Date):
            return self._date(node)
        if isinstance(node, exp.StartsWith):
            return self._cell_test("starts_with", node)
        if isinstance(node, exp.Anonymous) and node.name.upper() == "HAS":
            return self._cell_test("has", node)
        return self._condition(node)

    def _date(self, node: exp.Expr) -> Node:
        """DATE of a date in quotes, or of a column's cells as the file has them."""
        subject, *more = list(node.iter_expressions()) or [exp.Null()]
        day = _day_of(subject)
        if day is not None and not more:
            return Constant(day, "number")
        field = self.field(subject)
        if field is None or field.type is not None or more:
            raise UsageError("DATE takes a column of the file that is not a variable, or a date in quotes.")
        if field.stands_for is not None:
            return Constant(None, "number")
        return Call("floor", (Reference(field.key, "date"),), "number")

    def _cell_test(self, name: str, node: exp.Expr) -> Node:
        """HAS and STARTS_WITH, which read a column's cells as the file has them."""
        subject, *values = list(node.iter_expressions()) or [exp.Null()]
        field = self.field(subject)
        are_plain = all(value.is_string or value.is_number for value in values)
        if field is None or field.type is not None or not values or not are_plain:
            raise UsageError(
                f"{name.upper()} takes a column of the file that is not a variable, and then plain values."
            )
        if field.stands_for is not None:
            return Constant(None, "truth")
        texts = tuple(value.name if value.is_string else value.sql() for value in values)
        return Reference(field.key, "truth", (name, texts))

    def _choice(self, node: exp.Expr, want: Type) -> Node:
        null = Constant(None, want)
        if isinstance(node, exp.Coalesce):
            return Call("coalesce", tuple(self.bind(part, want) for part in node.iter_expressions()), want)
        if isinstance(node, exp.Nullif):
            same = self._compare("=", node.this, node.expression)
            return Call("case", (same, null, self.bind(node.this, want)), want)
        parts: list[Node] = []
        for branch in node.args["ifs"]:
            when = self._compare("=", node.this, branch.this) if node.this else self.bind(branch.this, "truth")
            parts += [when, self.bind(branch.args["true"], want)]
        default = node.args.get("default")
        return Call("case", (*parts, self.bind(default, want) if default else null), want)

    def _condition(self, node: exp.Expr) -> Node:
        if type(node) in _COMPARISONS:
            return self._compare(_COMPARISONS[type(node)], node.this, node.expression)
        if isinstance(node, exp.And | exp.Or | exp.Not):
            return Call(node.key, tuple(self.bind(part, "truth") for part in node.iter_expressions()), "truth")
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            low, high = node.args["low"], node.args["high"]
            return Call("and", (self._compare(">=", node.this, low), self._compare("<=", node.this, high)), "truth")
        if isinstance(node, exp.In) and node.expressions:
            return Call("or", tuple(self._compare("=", node.this, option) for option in node.expressions), "truth")
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null) and not node.args.get("negate"):
            field = self.field(node.this)
            untyped = field is not None and field.type is None
            subject = self.bind(node.this, "text" if untyped else self.common_type([node.this]))
            return Call("is_null", (subject,), "truth")
        cure = f" The functions are {FUNCTIONS}." if isinstance(node, exp.Func) else ""
        raise UsageError(f"`{node.sql()}` is not allowed.{cure}")

    def _compare(self, operator: str, left: exp.Expr, right: exp.Expr) -> Node:
        sides = (left, right)
        if any(isinstance(side, exp.Predicate) for side in sides):
            raise UsageError("comparisons cannot be chained. Write `age BETWEEN 55 AND 74`, or use AND.")
        if any(isinstance(side, exp.Null) for side in sides):
            raise UsageError("a comparison with NULL is never true. Write IS NULL or IS NOT NULL.")
        ordered = operator not in ("=", "<>")
        if operands := self._column_and_literal(left, right, ordered=ordered):
            return Call(operator, operands, "truth")
        if operands := self._column_and_literal(right, left, ordered=ordered):
            return Call(operator, operands[::-1], "truth")
        shared = self.common_type(sides)
        if shared == "text" and ordered:
            raise UsageError(
                "text has no order. Use =, <> or IN, or write a number without quotes, or a date as '2026-03-01'."
            )
        return Call(operator, tuple(self.bind(side, shared) for side in sides), "truth")

    def _column_and_literal(self, side: exp.Expr, other: exp.Expr, *, ordered: bool) -> tuple[Node, Node] | None:
        """Both as numbers, where `side` is a column that decides what the literal means: a date, a level or a flag."""
        field = self.field(side)
        if field is None:
            return None
        other = other.unnest()
        if field.levels and ordered:
            raise UsageError(f"{field.key} has no order. Use =, <> or IN.")
        if field.type is None and not field.stands_for:
            day = _day_of(other)
            if day is not None:
                return Reference(field.key, "date"), Constant(day, "number")
        if field.value_of and isinstance(other, exp.Literal):
            value = field.value_of(other.name)
            if value is not None:
                column = Reference(field.key, "number") if field.levels else _column(field, "number")
                return column, Constant(value, "number")
            if field.checks_bounds or not ordered:
                raise UsageError(f"{field.key.rpartition(':')[2]} is {field.allowed}, never {other.sql()}.")
        return None


_TYPE_IN_WORDS = {"number": "a number", "text": "text (which takes single quotes)"}


def _day_of(node: exp.Expr) -> float | None:
    """The day number, if this is a date in quotes."""
    if not node.is_string:
        return None
    day = read_date(node.name)
    return day if math.isfinite(day) else None


def _constant(node: exp.Expr, want: Type) -> Constant:
    if isinstance(node, exp.Null):
        return Constant(None, want)
    if isinstance(node, exp.Boolean):
        return Constant(float(node.this), "truth")
    if node.is_string:
        return Constant(node.name, "text")
    try:
        value = float(node.name)
    except ValueError:
        raise UsageError(f"`{node.name}` is not a number.") from None
    is_truth = want == "truth" and value in (0, 1)
    return Constant(value if math.isfinite(value) else None, "truth" if is_truth else "number")


def _column(field: Field, want: Type) -> Node:
    if field.stands_for is not None:
        return Constant(None, want) if field.type is None else field.stands_for
    if field.levels:
        words = (Constant(level, "text") for level in field.levels)
        return Call("level", (Reference(field.key, "number"), *words), "text")
    reference = Reference(field.key, field.type or want)
    return Call("floor", (reference,), "number") if field.floored else reference
