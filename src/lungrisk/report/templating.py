"""What the templates of every page may use. A misspelt name raises."""

import json
from collections.abc import Callable
from functools import partial

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined

from lungrisk.criteria.rules import NEVER_ASKED
from lungrisk.people.vocabulary import outcome_name
from lungrisk.report import formats
from lungrisk.report.catalogue import prediction, provenance
from lungrisk.report.overview import SYNTHETIC
from lungrisk.results.metric import metric_named
from lungrisk.results.table import table_named
from lungrisk.version import __version__
from lungrisk.wording import listed, years


class _Declarations:
    """Gives `Metric.auc` or `Table.ranking`. Unlike a string, such a name can be checked without rendering."""

    def __init__(self, look_up: Callable[[str], object]) -> None:
        self._look_up = look_up

    def __getitem__(self, name: str) -> object:
        return self._look_up(name)


def _cache() -> FileSystemBytecodeCache | None:
    """Compiling the templates is a tenth of a small study's time. The cache holds nothing of a run."""
    try:
        return FileSystemBytecodeCache(pattern=f"lungrisk-{__version__}-%s.cache")
    except (OSError, RuntimeError):
        # Jinja refuses a temporary folder that it does not own, as on some network shares.
        return None


def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("lungrisk.report"),
        extensions=["jinja2.ext.do"],
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        bytecode_cache=_cache(),
    )
    environment.filters.update(
        years=years,
        listed=listed,
        outcome_name=outcome_name,
        next=next,
        prediction=prediction,
        provenance=provenance,
        as_json=partial(json.dumps, indent=2, ensure_ascii=False),
    )
    environment.globals.update(
        Metric=_Declarations(metric_named),
        Table=_Declarations(table_named),
        show=formats,
        version=__version__,
        synthetic_notice=SYNTHETIC,
        never_asked=NEVER_ASKED,
    )
    return environment
