"""What a name means in `--where` and in a rule."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from lungrisk.criteria.rules import published_rules
from lungrisk.errors import UsageError
from lungrisk.expressions.binding import Field, parse
from lungrisk.expressions.fields import variable_field
from lungrisk.expressions.tree import FILE_COLUMN
from lungrisk.models.catalogue import RESULT_COLUMN, at_horizon, published_models
from lungrisk.models.model import UNVERIFIED, Model, ModelAt
from lungrisk.people.variable import Variable, plain_name
from lungrisk.wording import suggestion

if TYPE_CHECKING:
    from lungrisk.files.names import ColumnNames

# Starts the key of a reference to a result column.
RISK = "risk:"


@dataclass(frozen=True)
class WhereScope:
    """Variables as read and derived, then the file's other columns."""

    variables: Mapping[str, Variable]
    available: Collection[str]
    columns: "ColumnNames"

    def __call__(self, name: str) -> Field:
        key = plain_name(name)
        if key in self.available:
            return variable_field(self.variables[key])
        if not self.columns.find(name) and _result_named(key, published_models()):
            raise UsageError("it picks people before they are scored. Put a risk in a rule, with -c.")
        if not self.columns.find(name) and key in published_rules():
            raise UsageError(f"it picks people before any rule is applied. Name {key} with -c, or write it out.")
        return Field(FILE_COLUMN + self.columns.require(name, self.available), None)


@dataclass(frozen=True)
class RuleScope:
    """Result columns and model ids, then variables, then the file's other columns, then the built-in rules."""

    variables: Mapping[str, Variable]
    columns: "ColumnNames | None"
    chosen: Mapping[str, ModelAt]
    # Every result that a rule has named so far.
    named: dict[str, ModelAt] = field(default_factory=dict)
    # The rule being read. It cannot name itself, so `-c column:nlst` needs that column.
    rule_id: str = ""

    def __call__(self, name: str) -> Field:
        key = plain_name(name)
        models = published_models() | {
            chosen.model.id: chosen.model for chosen in self.chosen.values() if chosen.model.file
        }
        result = self.chosen.get(key) or _result_named(key, models)
        if result is None and key in self.variables:
            return replace(variable_field(self.variables[key]), floored=key == "age")
        if result is None:
            return self._column_or_rule(name, [*self.variables, *self.chosen, *models])
        refuse_unverified(result.model)
        if not self.chosen.get(result.column, result).model.is_same_as(result.model):
            raise UsageError(f"it needs the model {result.model.id}, but {result.column} is your column. Rename that.")
        self.named[result.column] = result
        scale = result.model.scale
        allowed = Variable(result.column, "number", "", low=scale.low, high=scale.high)
        return Field(RISK + result.column, "number", value_of=allowed.value_of, allowed=scale.words)

    def _column_or_rule(self, name: str, other_names: list[str]) -> Field:
        key = plain_name(name)
        rules = {rule_id: rule for rule_id, rule in published_rules().items() if rule_id != self.rule_id}
        is_column = self.columns is not None and self.columns.find(name) is not None
        if key in rules and not is_column:
            condition = parse(rules[key].condition, self, what=f"the rule {key}", want="truth")
            return Field(key, "truth", stands_for=condition)
        known = [*other_names, *rules]
        if self.columns is None:
            raise UsageError(f"there is no variable or model {name}.{suggestion(key, known)}")
        return Field(FILE_COLUMN + self.columns.require(name, known), None)


def _result_named(key: str, models: Mapping[str, Model]) -> ModelAt | None:
    for model in models.values():
        if key in (model.id, ModelAt(model, model.horizons.published).column):
            return at_horizon(model, model.horizons.published)
    named = RESULT_COLUMN.fullmatch(key)
    return at_horizon(models[named["id"]], float(named["horizon"])) if named and named["id"] in models else None


def refuse_unverified(model: Model) -> None:
    """For a model that a rule or a strategy would select people by."""
    if model.is_unverified:
        raise UsageError(f"{model.id} has {UNVERIFIED}, so it may decide nobody's screening.")
