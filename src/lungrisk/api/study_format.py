"""Read a study file: a verb, its options, and variants of them. Every later release must open format 1."""

import inspect
import os
import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lungrisk.api.development import develop, recalibrate
from lungrisk.api.options import split
from lungrisk.api.pooling import pool
from lungrisk.api.validation import validate
from lungrisk.errors import InputError, UsageError
from lungrisk.files.layouts.loading import built_in_layouts, built_in_text
from lungrisk.models.catalogue import MODEL_FILE
from lungrisk.wording import listed, suggestion

FORMAT = 1
MAIN = "main"
VERBS: dict[str, Callable[..., Any]] = {
    "validate": validate,
    "develop": develop,
    "recalibrate": recalibrate,
    "pool": pool,
}
_SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}")
# The output has folders of the first names, and Windows can make none of the others.
_TAKEN_NAME = re.compile(rf"{MAIN}|tables|figures|con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)

Options = dict[str, Any]


@dataclass(frozen=True)
class StudyFile:
    verb: str
    output: Path | None
    # The verb's arguments, with absolute paths: for the main run, and then for each variant.
    runs: dict[str, Options]


def read_study_file(path: Path) -> StudyFile:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the study file {path}: {error.strerror}. Give a TOML file's path.") from None
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"The study file {path} is not valid TOML in UTF-8: {error}.") from None
    try:
        return _study_file(document, path.absolute().parent)
    except UsageError as error:
        raise UsageError(f"In {path}: {error}") from None


def _study_file(document: Options, folder: Path) -> StudyFile:
    version, verb = document.get("format"), document.get("verb")
    if type(version) is int and version > FORMAT:
        raise UsageError(f"Format {version} is newer than this release reads. Upgrade lungrisk.")
    if type(version) is not int or version != FORMAT:
        raise UsageError(f"Start the file with format = {FORMAT}.")
    if not isinstance(verb, str) or verb not in VERBS:
        raise UsageError(f'The verb must be {listed(VERBS, "or")}, as in verb = "validate".')
    parameters = inspect.signature(VERBS[verb]).parameters
    options = [name for name in parameters if name != "output" and not name.startswith("on_")]
    _refuse_unknown(document, [*options, "format", "verb", "output", "variant"], verb)

    main = {key: value for key, value in document.items() if key in options}
    runs = {MAIN: main}
    variants = document.get("variant", [])
    if not isinstance(variants, list) or not all(isinstance(variant, dict) for variant in variants):
        raise UsageError("Start each variant with [[variant]], in double brackets.")
    for variant in variants:
        name = _name_of(variant, runs)
        _refuse_unknown(variant, [*options, "name", "unset"], f"The variant {name}")
        runs[name] = _varied(main, variant)
    for name, arguments in runs.items():
        for option in options:
            if parameters[option].default is inspect.Parameter.empty and option not in arguments:
                raise UsageError(f"The run {name} lacks {option}, which {verb} needs. Add that key.")

    output = document.get("output")
    if output is not None and not (isinstance(output, str) and output):
        raise UsageError('output takes a folder\'s path, as in output = "results".')
    return StudyFile(
        verb=verb,
        output=None if output is None else Path(_path(output, folder)),
        runs={name: _with_absolute_paths(arguments, folder) for name, arguments in runs.items()},
    )


def _refuse_unknown(keys: Iterable[str], known: Collection[str], owner: str) -> None:
    for key in keys:
        if key not in known:
            raise UsageError(f"{owner} takes no key {key}.{suggestion(key, known) or ' Take it out.'}")


def _name_of(variant: Options, earlier: Iterable[str]) -> str:
    name = variant.get("name")
    if not isinstance(name, str) or not _SAFE_NAME.fullmatch(name):
        raise UsageError('Give each variant a name of up to 60 letters, digits, - and _, as in name = "lag-1".')
    # Some disks do not tell capitals from small letters.
    if _TAKEN_NAME.fullmatch(name) or name.lower() in map(str.lower, earlier):
        raise UsageError(f"The name {name} is taken. Give that variant another.")
    return name


def _varied(main: Options, variant: Options) -> Options:
    name, unset = variant["name"], variant.get("unset", [])
    if not isinstance(unset, list) or not all(isinstance(key, str) for key in unset):
        raise UsageError(f'In the variant {name}, unset takes a list of keys, as in unset = ["where"].')
    for key in unset:
        if key not in main:
            cure = suggestion(key, main) or " Take it out."
            raise UsageError(f"The variant {name} unsets {key}, which is no option of the main run.{cure}")
        if key in variant:
            raise UsageError(f"The variant {name} both sets and unsets {key}. Keep one.")
    return {key: value for key, value in (main | variant).items() if key not in ("name", "unset", *unset)}


def _with_absolute_paths(arguments: Options, folder: Path) -> Options:
    placers = {"data": _cohort, "layout": _layout, "join": _path, "folders": _path}
    placed = {key: _each_placed(arguments[key], place, folder) for key, place in placers.items() if key in arguments}
    if "models" in arguments:
        placed["models"] = _models(arguments["models"], folder)
    return arguments | placed


def _each_placed(value: object, place: Callable[[str, Path], str], folder: Path) -> object:
    """A value of the wrong type is left for the verb to refuse."""
    if isinstance(value, list):
        return [_each_placed(path, place, folder) for path in value]
    if isinstance(value, Mapping):
        return {name: _each_placed(path, place, folder) for name, path in value.items()}
    return place(value, folder) if isinstance(value, str) else value


def _path(text: str, folder: Path) -> str:
    return str(folder / Path(text).expanduser())


def _cohort(text: str, folder: Path) -> str:
    path, separator, layout = text.rpartition("::")
    return f"{_path(path, folder)}::{_layout(layout, folder)}" if separator else _path(text, folder)


def _layout(text: str, folder: Path) -> str:
    if text.lower() in built_in_layouts():
        return text
    if text.isidentifier() and not (folder / text).is_file():
        # This refuses the name, which a file in the working directory could otherwise answer to.
        built_in_text(text)
    return _path(text, folder)


def _models(value: object, folder: Path) -> object:
    texts: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        return value
    models = []
    for text in texts:
        file = MODEL_FILE.fullmatch(text)
        is_one_file = file is not None and os.path.isfile(_path(file["path"], folder))  # noqa: PTH113 - Path raises on a long name
        names = [text] if is_one_file else split(text) or [text]
        models += [_path(name, folder) if MODEL_FILE.fullmatch(name) else name for name in names]
    return models
