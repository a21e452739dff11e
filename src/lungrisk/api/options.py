"""Options as a user writes them, turned into a request."""

import os
from collections.abc import Iterable, Mapping
from datetime import date
from os import PathLike, fspath
from pathlib import Path

from lungrisk.criteria.rules import Rule, parse_rules
from lungrisk.errors import UsageError
from lungrisk.models.catalogue import MODEL_FILE, parse_models
from lungrisk.models.model import ModelAt
from lungrisk.people.variable import plain_name
from lungrisk.people.vocabulary import VARIABLES

Names = str | Iterable[str] | None
Assume = Names | Mapping[str, object]
FilePath = str | PathLike[str]
Day = str | date | None
Years = float | Iterable[float] | None
Models = FilePath | Iterable[FilePath] | None

DEFAULT_RULE = "uspstf2021"


def as_path(path: FilePath) -> Path:
    return Path(path).expanduser()


def each(option: Names) -> list[str]:
    if option is None:
        return []
    return [option] if isinstance(option, str) else [*option]


def each_path(option: FilePath | Iterable[FilePath] | None) -> list[str]:
    return [fspath(path) for path in ([option] if isinstance(option, str | PathLike) else option or ())]


def distinct_names(option: Names) -> tuple[str, ...]:
    """Each variable or column once, however it is spelt."""
    return tuple({plain_name(name): name for name in split(option)}.values())


def split(option: Names) -> list[str]:
    """One list from an option that may be repeated, and may hold commas."""
    return [item.strip() for value in each(option) for item in value.split(",") if item.strip()]


def _is_one_file(value: str) -> bool:
    named = MODEL_FILE.fullmatch(value)
    return named is not None and os.path.isfile(named["path"])  # noqa: PTH113 - Path raises on a long name


def chosen_models(models: Models, common_horizon: float | None = None) -> tuple[ModelAt, ...] | None:
    """None asks for the defaults. The path of a file stays whole, whatever commas it holds."""
    if models is None:
        return None
    values = each_path(models)
    items = [item for value in values for item in ([value] if _is_one_file(value) else split(value))]
    if values and not items:
        raise UsageError("-m is empty. Give it a value, or leave it out.")
    return parse_models(items, common_horizon)


def chosen_rules(criteria: Names) -> tuple[Rule, ...]:
    rules = each(DEFAULT_RULE if criteria is None else criteria)
    if rules and not split(rules):
        raise UsageError("-c is empty. Give it a value, or leave it out.")
    return parse_rules(rules)


def figure_formats(figures: Names) -> tuple[str, ...]:
    formats = tuple(dict.fromkeys(name for name in map(str.lower, split(figures)) if name != "svg"))
    if not {"pdf", "png"}.issuperset(formats):
        raise UsageError("--figures takes pdf, png or both. SVG is always written.")
    return formats


def table_formats(tables: Names) -> tuple[str, ...]:
    formats = tuple(dict.fromkeys(map(str.lower, split(tables))))
    if not {"docx"}.issuperset(formats):
        raise UsageError("--tables takes docx. CSV is always written.")
    return formats


def assumed(assume: Assume) -> tuple[str, ...]:
    return tuple(
        split([f"{name}={value}" for name, value in assume.items()] if isinstance(assume, Mapping) else assume)
    )


def day_of(option: str, value: Day) -> float | None:
    day = None if value is None else VARIABLES["baseline_date"].value_of(str(value))
    if value is not None and day is None:
        raise UsageError(f"{option} must be a date with the year first, such as 2026-03-01, not {value}.")
    return day
