"""The published models, and how `-m` names a model."""

import pkgutil
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from importlib import import_module
from pathlib import Path

from lungrisk.arrays import Floats
from lungrisk.errors import InputError, UsageError
from lungrisk.models import published
from lungrisk.models.model import LONGEST_HORIZON, RISK, Horizons, Model, ModelAt, NotBundled
from lungrisk.people.batch import People
from lungrisk.people.variable import Variable, plain_name
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.wording import suggestion, years

DEFAULT_HORIZON = 6.0
MADE_ELSEWHERE = "A risk made elsewhere"
RESULT_COLUMN = re.compile(r"(?P<id>.+)_(?P<horizon>\d+(\.\d+)?)y")
MODEL_FILE = re.compile(r"(?P<path>.+\.json)(@(?P<horizon>[^/\\]*))?", re.IGNORECASE | re.DOTALL)


@cache
def published_models() -> dict[str, Model]:
    names = (module.name for module in pkgutil.iter_modules(published.__path__))
    modules = (import_module(f"{published.__name__}.{name}") for name in names)
    return dict(sorted((model.id, model) for module in modules for model in module.MODELS))


@cache
def known_variables() -> dict[str, Variable]:
    """The common variables, and those that a published model declares for itself."""
    return VARIABLES | own_variables(published_models().values())


def own_variables(models: Iterable[Model]) -> dict[str, Variable]:
    by_name: dict[str, Variable] = {}
    for variable in (variable for model in models for variable in model.own_variables):
        if by_name.setdefault(variable.name, variable) != variable:
            raise UsageError(f"Two of the models declare {variable.name} differently. Make them agree, or rename one.")
    return by_name


def find_model(name: str) -> Model:
    """By its id, or from its file. Its parameters may not be at hand."""
    models = published_models()
    if MODEL_FILE.fullmatch(name):
        return from_file(Path(name).expanduser())
    if plain_name(name) in models:
        return models[plain_name(name)]
    if Path(name).name != name or Path(name).suffix[1:].isalpha():
        raise UsageError(f"{name} is no model's id, and the name of a model file ends in .json.")
    raise UsageError(f"There is no model {name}.{suggestion(name, models)} `lungrisk models` lists them.")


def _base_named(name: str, horizon: float) -> ModelAt:
    """A model file never opens another."""
    if name.startswith("column:"):
        return _column_of_risks(name.partition(":")[2], horizon, None)
    if name not in published_models():
        raise UsageError(f'the "base" {name} is no published model.{suggestion(name, published_models())}')
    return at_horizon(published_models()[name], horizon)


def from_file(path: Path, content: object = None) -> Model:
    """`content` is that of a file which is not written yet."""
    from lungrisk.models.file_models import load_model

    model = load_model(path, known_variables(), _base_named, content)
    same_id = published_models().get(model.id)
    # Only a model whose coefficients are not public leaves its id to those who hold them.
    id_is_taken = same_id is not None and not (
        isinstance(same_id.formula, NotBundled) and same_id.formula.download is None
    )
    if id_is_taken or model.id in (*VARIABLES, *model.inputs) or RESULT_COLUMN.fullmatch(model.id):
        raise InputError(f'In the model file {path}, the "id" {model.id} already means something else. Choose another.')
    # A refit must not pass for the model that it is named after.
    is_namesake = any(
        other.name.lower() == model.name.lower() and other is not same_id for other in published_models().values()
    )
    return replace(model, name=model.id) if is_namesake else model


def at_horizon(model: Model, horizon: float) -> ModelAt:
    if model.horizons.supports(horizon):
        return ModelAt(model.ready(), horizon)
    if model.scale != RISK:
        raise UsageError(f"{model.id} gives {model.scale.words}, with no horizon to choose. Name it without one.")
    raise UsageError(
        f"{model.id} gives no risk at {years(horizon)}; its horizon is {model.horizons}. "
        f"Name one of those, as in {model.file or model.id}@{model.horizons.published:g}."
    )


def at_usual_horizon(model: Model, common_horizon: float | None) -> ModelAt:
    """The published horizon; or, where a run has a common one, the nearest that the model offers."""
    horizons = model.horizons
    return at_horizon(model, horizons.published if common_horizon is None else horizons.nearest(common_horizon))


def default_models(common_horizon: float | None) -> tuple[tuple[ModelAt, ...], tuple[Model, ...]]:
    """Those that are at hand, and those that are not installed."""
    defaults = [model for model in published_models().values() if model.is_default]
    absent = tuple(model for model in defaults if not model.is_at_hand)
    return tuple(at_usual_horizon(model, common_horizon) for model in defaults if model not in absent), absent


def parse_models(names: Iterable[str], common_horizon: float | None = None) -> tuple[ModelAt, ...]:
    """Read names such as `bach`, `bach@5`, `mine.json@5` and `column:my_risk@6`."""
    by_column: dict[str, ModelAt] = {}
    for name in names:
        chosen = _parse_model(name, common_horizon)
        earlier = by_column.setdefault(chosen.column, chosen)
        if not earlier.model.is_same_as(chosen.model):
            raise UsageError(
                f"Two of the models would both be named {chosen.column}. Rename a column, or change an id."
            )
    labels = Counter(chosen.label for chosen in by_column.values())
    return tuple(chosen if labels[chosen.label] == 1 else _named_by_id(chosen) for chosen in by_column.values())


def _named_by_id(chosen: ModelAt) -> ModelAt:
    return replace(chosen, model=replace(chosen.model, name=chosen.model.id))


def _name_and_horizon(text: str) -> tuple[str, float | None]:
    # A path may hold an @ of its own.
    if file := MODEL_FILE.fullmatch(text):
        name, horizon = file["path"], file["horizon"]
    elif "@" in text:
        name, horizon = (part.strip() for part in text.split("@", 1))
    else:
        name, horizon = text.strip(), None
    if horizon is None:
        return name, None
    if not re.fullmatch(r"\d+(\.\d+)?y?", horizon):
        raise UsageError(f"Cannot read the horizon in {text}. Write it in years, as in bach@5.")
    return name, float(horizon.removesuffix("y"))


def _parse_model(text: str, common_horizon: float | None) -> ModelAt:
    name, horizon = _name_and_horizon(text)
    if name.lower().startswith("column:"):
        return _column_of_risks(plain_name(name.partition(":")[2]), horizon, common_horizon)
    model = find_model(name)
    return at_usual_horizon(model, common_horizon) if horizon is None else at_horizon(model, horizon)


def _as_given(column: str, person: People, horizon: float) -> Floats:
    return person[column]


def _column_of_risks(column: str, horizon: float | None, common_horizon: float | None) -> ModelAt:
    if not column or column in VARIABLES:
        raise UsageError(f"column:{column} must name a column of risks from 0 to 1, as in column:my_risk@6.")
    model_id = column
    if named := RESULT_COLUMN.fullmatch(column):
        if horizon not in (None, float(named["horizon"])):
            raise UsageError(f"The name {column} says {named['horizon']} years, not {horizon:g}. Leave out the @.")
        model_id, horizon = named["id"], float(named["horizon"])
    if horizon is None:
        horizon = common_horizon or DEFAULT_HORIZON
    if not 0 < horizon <= LONGEST_HORIZON:
        raise UsageError(f"The horizon of column:{column} must be above 0 and at most {years(LONGEST_HORIZON)}.")
    model = Model(
        id=model_id,
        name=model_id,
        outcome=None,
        horizons=Horizons(horizon),
        inputs=(column,),
        formula=partial(_as_given, column),
        scores_never_smokers=True,
        own_variables=(Variable(column, "number", MADE_ELSEWHERE, low=0, high=1),),
        citation=f"Column {column} of the file",
        made_for="Not stated",
        population="Not stated",
        terms="Those of its maker",
        evidence="the user's",
        provenance="Made elsewhere, and used as given",
    )
    return ModelAt(model, horizon)
