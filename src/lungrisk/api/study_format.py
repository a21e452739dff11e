"""Read a study file: a verb, its options, and variants of them. Every later release must open format 1."""

import inspect
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lungrisk.api.development import develop, recalibrate
from lungrisk.api.planning import plan
from lungrisk.api.pooling import pool
from lungrisk.api.study_paths import Options, StudyPaths
from lungrisk.api.study_writing import FORMAT, UNSAVED, options_of
from lungrisk.api.validation import validate
from lungrisk.errors import UsageError
from lungrisk.files.toml_files import read_toml
from lungrisk.wording import listed, suggestion

MAIN = "main"
VERBS: dict[str, Callable[..., Any]] = {
    "validate": validate,
    "develop": develop,
    "recalibrate": recalibrate,
    "pool": pool,
    "plan": plan,
}
_SAFE_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}")
# The output has folders of the first names, and Windows can make none of the others.
_TAKEN_NAME = re.compile(rf"{MAIN}|tables|figures|con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


@dataclass(frozen=True)
class StudyFile:
    verb: str
    output: Path | None
    # The verb's arguments, with absolute paths: for the main run, and then for each variant.
    runs: dict[str, Options]


def read_study_file(path: Path) -> StudyFile:
    document = read_toml(path, "study file")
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
    options = options_of(VERBS[verb])
    if UNSAVED in document:
        raise UsageError(
            f"The run also had the options {document[UNSAVED]}, which were not saved: a frame, a fit, a pipe, "
            f"or a condition that could name someone. Add those keys, and take out {UNSAVED}."
        )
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
    paths = StudyPaths(folder)
    return StudyFile(
        verb=verb,
        output=None if output is None else Path(paths.path(output)),
        runs={name: paths.rewritten(arguments) for name, arguments in runs.items()},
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
