"""The models and rules that a request may name. No name is ever taken for a path or an expression."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from lungrisk.api.options import Models, Names, chosen_models, chosen_rules
from lungrisk.consultation.assessment import with_some_model
from lungrisk.criteria.rules import published_rules
from lungrisk.errors import UsageError
from lungrisk.models.catalogue import at_horizon, default_models, published_models
from lungrisk.models.model import Model, ModelAt
from lungrisk.people.variable import Variable
from lungrisk.scoring.checked_rule import CheckedRule
from lungrisk.scoring.model_set import ModelSet
from lungrisk.scoring.typed import model_set_of, variables_for
from lungrisk.wording import suggestion

_MODEL = re.compile(r"(?P<id>[a-z0-9_]{1,40})(@(?P<horizon>[0-9]{1,3}(\.[0-9]{1,3})?))?")


@dataclass(frozen=True)
class ServerCatalogue:
    # Those given at start-up.
    own_models: tuple[ModelAt, ...]
    rules: Mapping[str, CheckedRule]

    @classmethod
    def of(cls, models: Models = None, criteria: Names = None) -> "ServerCatalogue":
        own_models = chosen_models(models) or ()
        rules = {rule.id: rule for rule in chosen_rules(criteria or [])} | published_rules()
        checked_rules = model_set_of(own_models, [*rules.values()]).rules
        return cls(own_models, {checked.rule.id: checked for checked in checked_rules})

    @cached_property
    def models(self) -> dict[str, Model]:
        return published_models() | {chosen.model.id: chosen.model for chosen in self.own_models}

    @cached_property
    def defaults(self) -> tuple[ModelAt, ...]:
        return default_models(None)[0]

    @cached_property
    def variables(self) -> dict[str, Variable]:
        return variables_for(self.own_models)

    @cached_property
    def model(self) -> Callable[[str], ModelAt]:
        return lru_cache(256)(self._model)

    def _model(self, name: str) -> ModelAt:
        named = _MODEL.fullmatch(name.strip().lower())
        if named is None or named["id"] not in self.models:
            cure = suggestion(name, self.models) or " GET /api/models lists them."
            raise UsageError(f"This is not the id of a model, with an optional horizon as in bach@5.{cure}")
        model = self.models[named["id"]]
        at_start_up = (chosen.horizon for chosen in self.own_models if chosen.model is model)
        horizon = float(named["horizon"] or next(at_start_up, model.horizons.published))
        if model.file and not model.horizons.supports(horizon):
            raise UsageError(f"The horizon of {model.id} is {model.horizons}.")
        return at_horizon(model, horizon)

    def rule(self, name: str) -> CheckedRule:
        if name not in self.rules:
            cure = suggestion(name, self.rules) or " GET /api/criteria lists them."
            raise UsageError(f"This is not the id of a rule.{cure}")
        return self.rules[name]

    def programme(self, name: str) -> ModelSet:
        return with_some_model(ModelSet(rules=(self.rule(name),)))
