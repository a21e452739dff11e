"""How a cohort was read and scored."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from lungrisk.cohorts.age_limits import AgeLimits
from lungrisk.cohorts.flow import LeftOut
from lungrisk.criteria.rules import Rule
from lungrisk.models.catalogue import published_models
from lungrisk.models.model import Model, ModelAt

PUBLISHED = "published"


@dataclass(frozen=True, kw_only=True)
class CohortSource:
    models: tuple[ModelAt, ...]
    # Those, and the models that only a rule needs.
    results: tuple[ModelAt, ...]
    rules: tuple[Rule, ...]
    # `--where` and each rule's condition, as a report may show them.
    where: str | None
    conditions: Mapping[str, str]
    synthetic: bool
    records_deaths: bool
    layout: str = ""
    # By result column, what `definition_of` gave at the time of the study.
    definitions: Mapping[str, str | None] = field(default_factory=dict)
    # The result columns of models that were fitted to this very study.
    fitted_here: tuple[str, ...] = ()
    # The variables that were drawn; none in a study of complete cases.
    imputed: tuple[str, ...] = ()
    first_stage: Rule | None = None
    # By rule, for those that have any.
    age_limits: Mapping[str, AgeLimits] = field(default_factory=dict)
    as_of: float | None = None
    censor_date: float | None = None
    # The people for whom each was used; None where that is not known, or withheld.
    assumed: Mapping[str, int | None] = field(default_factory=dict)
    not_run: Mapping[str, str] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    # The people whom `--where` left out.
    filtered: Counter[LeftOut] = field(default_factory=Counter)

    @cached_property
    def unverified(self) -> set[str]:
        return {model.column for model in self.results if model.model.is_unverified}

    def with_warning(self, text: str) -> "CohortSource":
        return replace(self, warnings=(*self.warnings, text))


def definition_of(model: Model) -> str | None:
    """What tells two models of one name apart. None for risks made elsewhere, of which nothing is known.

    A file's SHA-256 is of its content, since its spacing and line ends may change on the way to a site.
    """
    if model.file is None:
        return PUBLISHED if model.outcome and model.id in published_models() else None
    try:
        content = json.loads(model.file.read_bytes())
    except (OSError, ValueError):
        # A model that is being developed has no file yet.
        return None
    return f"sha256:{hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()}"


def combined_source(sources: Sequence[CohortSource]) -> CohortSource:
    """With the models that every file has."""
    first = sources[0]
    if len(sources) == 1:
        return first
    shared = set.intersection(*({model.column for model in source.models} for source in sources))
    return CohortSource(
        models=tuple(model for model in first.models if model.column in shared),
        results=first.results,
        rules=first.rules,
        imputed=first.imputed,
        first_stage=first.first_stage,
        age_limits=first.age_limits,
        where=first.where,
        conditions=first.conditions,
        filtered=sum((source.filtered for source in sources), Counter[LeftOut]()),
        synthetic=any(source.synthetic for source in sources),
        records_deaths=any(source.records_deaths for source in sources),
        fitted_here=tuple(dict.fromkeys(column for source in sources for column in source.fitted_here)),
        assumed=dict.fromkeys(sorted(text for source in sources for text in source.assumed)),
        warnings=tuple(dict.fromkeys(text for source in sources for text in source.warnings)),
    )
