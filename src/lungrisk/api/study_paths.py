"""The paths among a study's options: cohorts, layouts, joins, model files and the folders of sites."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Any

from lungrisk.api.options import split
from lungrisk.errors import UsageError
from lungrisk.files.layouts.loading import built_in_layouts, built_in_text
from lungrisk.models.catalogue import MODEL_FILE

Options = dict[str, Any]
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")


@dataclass(frozen=True)
class StudyPaths:
    """Rewrites paths that start from `origin`: to start from `destination`, or else as absolute ones."""

    origin: Path
    destination: Path | None = None

    def rewritten(self, options: Options) -> Options:
        rewriters = {"data": self._cohort, "layout": self._layout, "join": self.path, "folders": self.path}
        paths = {key: _each(options[key], rewrite) for key, rewrite in rewriters.items() if key in options}
        paths |= {key: self._models(options[key]) for key in ("models", "match") if key in options}
        if "sweep" in options:
            paths["sweep"] = _each(options["sweep"], self._sweep)
        if isinstance(options.get("scenario"), str):
            paths["scenario"] = self.path(options["scenario"])
        return options | paths

    def path(self, text: str) -> str:
        absolute = self._absolute(text)
        if self.destination is None:
            return str(absolute)
        # The system follows links before it goes up by "..". A file keeps its name, which names its cohort.
        real, start = absolute.parent.resolve() / absolute.name, self.destination.resolve()
        is_on_same_drive = real.drive == start.drive
        return Path(os.path.relpath(real, start) if is_on_same_drive else real).as_posix()

    def _absolute(self, text: str) -> Path:
        """A file written on Windows is read alike on any system."""
        as_written = self.origin / Path(text).expanduser()
        if os.path.lexists(as_written):
            return as_written
        if _CONTROL_CHARACTER.search(text):
            raise UsageError(
                f"The path {text!r} has a backslash, which TOML reads with the next letter as a tab, a line break or "
                "the like. Write the path with /."
            )
        if PureWindowsPath(text).is_absolute() and not Path(text).is_absolute():
            raise UsageError(f"{text} is a path on Windows, and this is not. Give the path from the study file.")
        return self.origin / Path(text.replace("\\", "/")).expanduser()

    def _cohort(self, text: str) -> str:
        path, separator, layout = text.rpartition("::")
        return f"{self.path(path)}::{self._layout(layout)}" if separator else self.path(text)

    def _layout(self, text: str) -> str:
        if text.lower() in built_in_layouts():
            return text
        if text.isidentifier() and not self._absolute(text).is_file():
            # This refuses the name, which a file in the working directory could otherwise answer to.
            built_in_text(text)
        return self.path(text)

    def _sweep(self, text: str) -> str:
        model, _, thresholds = text.rpartition("=")
        return f"{self.path(model)}={thresholds}" if MODEL_FILE.fullmatch(model) else text

    def _models(self, value: object) -> object:
        texts: list[Any] = value if isinstance(value, list) else [value]
        if not all(isinstance(text, str) for text in texts):
            return value
        models = []
        for text in texts:
            file = MODEL_FILE.fullmatch(text)
            is_one_file = file is not None and os.path.isfile(self._absolute(file["path"]))  # noqa: PTH113 - Path raises on a long name
            names = [text] if is_one_file else split(text) or [text]
            models += [self.path(name) if MODEL_FILE.fullmatch(name) else name for name in names]
        return models


def _each(value: object, rewrite: Callable[[str], str]) -> object:
    """A value of the wrong type is left for the verb to refuse."""
    if isinstance(value, list):
        return [_each(path, rewrite) for path in value]
    if isinstance(value, Mapping):
        return {name: _each(path, rewrite) for name, path in value.items()}
    return rewrite(value) if isinstance(value, str) else value
