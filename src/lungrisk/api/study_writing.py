"""The `study.toml` that a run saves beside its report, with which `lungrisk run` repeats it."""

import hashlib
import inspect
import os
import tomllib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import tomli_w

from lungrisk.api.options import chosen_rules
from lungrisk.api.study_paths import Options, StudyPaths
from lungrisk.criteria.rules import published_rules
from lungrisk.errors import UsageError

FORMAT = 1
STUDY_FILE = "study.toml"
# The key that lists the options which could not be saved.
UNSAVED = "unsaved_options"
_CONDITIONS, _RULES = ("where", "holdout_where"), ("criteria", "first_stage")


class _CannotBeSaved(Exception):
    """A frame or a fit is only in memory, and a pipe can be read only once."""


@dataclass(frozen=True)
class VerbCall:
    """A verb, and those of its options that are not at their defaults."""

    verb: str
    options: Options
    unsaved: tuple[str, ...]
    working_directory: Path
    defaults: Options

    @classmethod
    def of(cls, verb: Callable[..., Any], arguments: Mapping[str, Any]) -> "VerbCall":
        """From the verb's `locals()`."""
        parameters = inspect.signature(verb).parameters
        defaults = {name: parameters[name].default for name in options_of(verb)}
        options, unsaved = {}, []
        for name in defaults:
            try:
                value = _as_toml_value(arguments[name])
                if name in ("data", "join") and any(map(_is_pipe, _texts_in(value))):
                    raise _CannotBeSaved
                options[name] = value
            except _CannotBeSaved:
                unsaved.append(name)
        return cls(verb.__name__, _without_defaults(options, defaults), tuple(unsaved), Path.cwd(), defaults)

    def with_data(self, path: Path) -> "VerbCall":
        return replace(self, options=self.options | {"data": str(path)})

    def check_folder(self, folder: Path) -> None:
        """Refuses a folder with a study file that someone wrote or edited for another run."""
        path = folder / STUDY_FILE
        if path.exists() and not _is_as_saved(path) and not self._is_described_by(path):
            raise UsageError(
                f"{path} was written or edited by hand, for other options, and this run saves its own. "
                "Rename that file, or give the output another folder."
            )

    def study_file(self, folder: Path, record: Mapping[str, Any]) -> dict[str, bytes]:
        """By its name in the folder; nothing if the user's own file for this run is there. `record` is `run.json`."""
        self.check_folder(folder)
        if (folder / STUDY_FILE).exists() and not _is_as_saved(folder / STUDY_FILE):
            return {}
        call = self._without_private_conditions(set(_texts_in(record)))
        document: Options = {"format": FORMAT, "verb": self.verb}
        if call.unsaved:
            document[UNSAVED] = list(call.unsaved)
        document |= StudyPaths(self.working_directory, folder).rewritten(call.options)
        # A folder's name need not be valid UTF-8.
        body = tomli_w.dumps(document).encode(errors="replace").decode()
        return {STUDY_FILE: f"{_first_line(body)}\n{body}".encode()}

    def _without_private_conditions(self, recorded: set[str]) -> "VerbCall":
        """`run.json` leaves out a condition that could name someone, and so must this file."""
        private = [name for name in _CONDITIONS if self.options.get(name) and self.options[name] not in recorded]
        for name in _RULES:
            own_rules = [rule for rule in chosen_rules(self.options.get(name, [])) if rule.id not in published_rules()]
            if any(rule.condition not in recorded for rule in own_rules):
                private.append(name)
        options = {name: value for name, value in self.options.items() if name not in private}
        return replace(self, options=options, unsaved=(*self.unsaved, *private))

    def _is_described_by(self, path: Path) -> bool:
        try:
            document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
            given = {name: _as_toml_value(value) for name, value in document.items() if name in self.defaults}
            theirs = StudyPaths(path.absolute().parent, path.parent).rewritten(_without_defaults(given, self.defaults))
        except (OSError, ValueError, UsageError, _CannotBeSaved):
            return False
        ours = StudyPaths(self.working_directory, path.parent).rewritten(self.options)
        return document.get("verb") == self.verb and not self.unsaved and theirs == ours


def options_of(verb: Callable[..., Any]) -> list[str]:
    """The arguments that a study file may give, besides `output`."""
    return [name for name in inspect.signature(verb).parameters if name != "output" and not name.startswith("on_")]


def _without_defaults(options: Options, defaults: Options) -> Options:
    return {name: value for name, value in options.items() if value is not None and value != defaults[name]}


def _as_toml_value(value: object) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, PurePath | date):
        return str(value)
    if isinstance(value, Mapping):
        return {str(name): _as_toml_value(member) for name, member in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_as_toml_value, value))
    raise _CannotBeSaved


def _is_pipe(source: str) -> bool:
    path = source.rsplit("::", 1)[0]
    return path in ("-", "/dev/stdin") or (os.path.exists(path) and Path(path).is_fifo())  # noqa: PTH110 - Path raises on a long name


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(member)


def _first_line(body: str) -> str:
    """The checksum tells a file that may be replaced from one that holds someone's edits."""
    checksum = hashlib.sha256(body.encode()).hexdigest()[:12]
    return f"# Repeat this run with: lungrisk run {STUDY_FILE} -o DIR  (checksum {checksum})"


def _is_as_saved(path: Path) -> bool:
    try:
        first_line, _, body = path.read_text(encoding="utf-8").partition("\n")
    except (OSError, UnicodeError):
        return False
    return first_line == _first_line(body)
