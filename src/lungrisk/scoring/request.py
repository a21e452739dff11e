"""What the user asks of a run."""

import re
from collections.abc import Container
from dataclasses import dataclass, field

from lungrisk.criteria.rules import Rule
from lungrisk.files.layouts.layout import Layout
from lungrisk.models.catalogue import known_variables
from lungrisk.models.model import ModelAt
from lungrisk.people.headers import named_by
from lungrisk.people.ranges import range_columns
from lungrisk.people.variable import Variable, plain_name
from lungrisk.scoring.updates import Update


@dataclass(frozen=True, kw_only=True)
class Request:
    # None asks for the default models.
    models: tuple[ModelAt, ...] | None = None
    # Results that come besides, whether the models are named or not.
    extras: tuple[ModelAt, ...] = ()
    rules: tuple[Rule, ...] = ()
    # Those of `--exclude`.
    exclusions: tuple[Rule, ...] = ()
    keep: tuple[str, ...] = ()
    # The horizon for default models; None for each one's published horizon.
    common_horizon: float | None = None
    # The outcomes of a study.
    also_read: tuple[Variable, ...] = ()
    # Whether people are decided on, so that the exclusions matter; or every variable is to be shown.
    decides: bool = False
    reads_everything: bool = False
    # Whether a `no` that rests on an assumption becomes `ask`.
    asks_assumed: bool = False
    # Files of answers that override the records, by id. Of two answers, the later file's holds.
    updates: tuple[Update, ...] = ()
    # Whether gaps will be imputed; and the variables that other cohorts can lend for that.
    imputes: bool = False
    elsewhere: frozenset[str] = frozenset()

    layout: Layout = field(default_factory=Layout)
    where: str | None = None
    assume: tuple[str, ...] = ()
    # Days since 1970.
    as_of: float | None = None
    censor_date: float | None = None
    day_first: bool | None = None
    allow_repeated_ids: bool = False

    @property
    def is_study(self) -> bool:
        return bool(self.also_read)

    @property
    def known_columns(self) -> Container[str]:
        """The names by which a file's header is recognised."""
        layout = self.layout
        mapped = [*layout.id, *layout.positions, *(name for entry in layout.entries.values() for name in entry.columns)]
        mapped += [name for entry in layout.exclusions for name in entry.columns]
        expressions = [entry.sql or "" for entry in layout.entries.values()]
        expressions += [helper.sql for helper in layout.helpers.values()]
        without_quoted_text = re.sub("'[^']*'", "", " ".join(expressions))
        mapped += re.findall(r"[A-Za-z_]\w+", without_quoted_text)
        of_models = [variable for chosen in self.models or () for variable in chosen.model.own_variables]
        variables = known_variables() | {variable.name: variable for variable in (*of_models, *self.also_read)}
        return _KnownNames(frozenset({"id", *variables, *range_columns(variables), *map(plain_name, mapped)}))


@dataclass(frozen=True)
class _KnownNames:
    exact: frozenset[str]

    def __contains__(self, name: object) -> bool:
        return name in self.exact or named_by(str(name)) is not None
