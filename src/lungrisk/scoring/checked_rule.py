"""A rule whose names have been looked up."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from lungrisk.criteria.rules import Rule
from lungrisk.errors import UsageError
from lungrisk.expressions.binding import parse
from lungrisk.expressions.evaluation import Column
from lungrisk.expressions.tree import FILE_COLUMN, Node, Reference, references
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.reasons import Note
from lungrisk.people.variable import Variable
from lungrisk.scoring.scope import RISK, RuleScope

# The values of a column that is not a variable.
Cells = Callable[[Reference], Column]


def no_cells(reference: Reference) -> Column:
    raise AssertionError("without a table, no rule can name a column")


@dataclass(frozen=True)
class CheckedRule:
    rule: Rule
    condition: Node
    models: tuple[ModelAt, ...]
    # The variables that it reads itself, not through a model.
    declarations: tuple[Variable, ...] = ()

    @classmethod
    def of(cls, rule: Rule, scope: RuleScope, *, what: str = "") -> "CheckedRule":
        """`what` names it in an error, if it is not a rule."""
        scope = replace(scope, rule_id=rule.id)
        condition = parse(rule.condition, scope, what=what or f"the rule {rule.id}", want="truth")
        if rule.id in scope.chosen or rule.id in scope.named:
            raise UsageError(f"{rule.id} names both a rule and a model's result. Give the rule another name.")
        keys = dict.fromkeys(reference.key for reference in references(condition))
        variables = tuple(scope.variables[key] for key in keys if not key.startswith((RISK, FILE_COLUMN)))
        return cls(rule, condition, tuple(scope.named.values()), variables)

    @property
    def variables(self) -> list[str]:
        return [variable.name for variable in self.declarations]

    @property
    def inputs(self) -> list[str]:
        """Its own variables, and those of its models."""
        return [*dict.fromkeys((*self.variables, *(name for chosen in self.models for name in chosen.model.inputs)))]

    def assumed(self, people: People) -> list[Note]:
        return [note for name in self.variables for note in people.notes_on(name, "assumed")]
