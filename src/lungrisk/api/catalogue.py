"""The published models, rules and layouts, as plain data; and installing a model that is not bundled."""

from os import fspath
from pathlib import Path
from typing import Any

from lungrisk.api.options import FilePath
from lungrisk.criteria.rules import published_rules
from lungrisk.errors import UsageError
from lungrisk.files.layouts.loading import built_in_layouts, load_layout
from lungrisk.models.catalogue import find_model, known_variables, published_models
from lungrisk.models.model import NotBundled
from lungrisk.report.catalogue import model_facts, rule_facts


def list_models() -> list[dict[str, Any]]:
    """Each model's id, outcome, horizons, inputs, population, citation, terms of use and provenance."""
    return [model_facts(model) for model in published_models().values()]


def list_criteria() -> list[dict[str, Any]]:
    """Each rule's id, condition, source, year and notes, and the date on which it was last checked."""
    return [rule_facts(rule) for rule in published_rules().values()]


def list_layouts() -> list[dict[str, Any]]:
    """Each built-in layout's name, title, what it has been checked on, our choices in it, and its TOML text."""
    return [_layout_facts(name, text) for name, text in built_in_layouts().items()]


def _layout_facts(name: str, text: str) -> dict[str, Any]:
    layout = load_layout(name, known_variables())
    return {
        "name": layout.name,
        "title": layout.title,
        "checked_on": layout.checked_on,
        "choices": list(layout.choices),
        "toml": text,
    }


def install_model(model_id: str, source: FilePath | None = None) -> Path:
    """Fetch a model's parameters from its authors, or from the path or URL `source`. Returns where they are kept.

    That is the user's data folder, or the folder that the environment variable LUNGRISK_HOME names.
    """
    model = find_model(model_id)
    if not isinstance(model.formula, NotBundled):
        raise UsageError(f"{model.id} needs no installing. Name it with -m.")
    if model.formula.download is None:
        raise UsageError(f"{model.id} cannot be installed. {model.formula.cure}")
    return model.formula.download.install(None if source is None else fspath(source))
