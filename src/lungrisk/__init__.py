"""Lung cancer risk models, screening rules, and their comparison on a cohort."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from lungrisk.errors import InputError, LungriskError, UsageError
from lungrisk.version import __version__

if TYPE_CHECKING:
    from lungrisk import stats
    from lungrisk.api.catalogue import install_model, list_criteria, list_layouts, list_models
    from lungrisk.api.checking import Check, check, read
    from lungrisk.api.development import Development, develop, recalibrate
    from lungrisk.api.extraction import extract, list_codes
    from lungrisk.api.imputation import impute
    from lungrisk.api.person import Risk, risk
    from lungrisk.api.planning import Planning, plan
    from lungrisk.api.plotting import plot_models
    from lungrisk.api.pooling import Pooling, pool
    from lungrisk.api.scoring import score
    from lungrisk.api.selection import select
    from lungrisk.api.simulation import demo, simulate
    from lungrisk.api.study_files import StudyRuns, run
    from lungrisk.api.validation import Validation, validate

__all__ = [
    "Check",
    "Development",
    "InputError",
    "LungriskError",
    "Planning",
    "Pooling",
    "Risk",
    "StudyRuns",
    "UsageError",
    "Validation",
    "__version__",
    "check",
    "demo",
    "develop",
    "extract",
    "impute",
    "install_model",
    "list_codes",
    "list_criteria",
    "list_layouts",
    "list_models",
    "plan",
    "plot_models",
    "pool",
    "read",
    "recalibrate",
    "risk",
    "run",
    "score",
    "select",
    "simulate",
    "stats",
    "validate",
]

# Each is imported on first use, so that a command starts without the libraries it does not need.
_HOMES = {
    "Validation": "validation",
    **dict.fromkeys(("Development", "develop", "recalibrate"), "development"),
    "Check": "checking",
    "check": "checking",
    "read": "checking",
    "list_layouts": "catalogue",
    "demo": "simulation",
    **dict.fromkeys(("extract", "list_codes"), "extraction"),
    "impute": "imputation",
    "install_model": "catalogue",
    "plot_models": "plotting",
    "list_criteria": "catalogue",
    "list_models": "catalogue",
    **dict.fromkeys(("Risk", "risk"), "person"),
    **dict.fromkeys(("Planning", "plan"), "planning"),
    **dict.fromkeys(("Pooling", "pool"), "pooling"),
    **dict.fromkeys(("StudyRuns", "run"), "study_files"),
    "score": "scoring",
    "select": "selection",
    "simulate": "simulation",
    "validate": "validation",
}


def __getattr__(name: str) -> Any:
    if name == "stats":
        return import_module("lungrisk.stats")
    if name not in _HOMES:
        raise AttributeError(f"module 'lungrisk' has no attribute {name!r}")
    return getattr(import_module(f"lungrisk.api.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
