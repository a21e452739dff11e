"""Where an output may go: never over an input, over another job's results, or among the parts of an input."""

import json
import os
import stat
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from lungrisk.errors import InputError, UsageError

RECORD_FILE = "run.json"
REPORT_FILE = "report.html"
_guards = ContextVar[tuple[Callable[[Path], None], ...]]("guards", default=())


@contextmanager
def guarded_by(guard: Callable[[Path], None]) -> Iterator[None]:
    """For an open input that is more than a list of files, such as a folder or a pipe. `guard` refuses an output."""
    token = _guards.set((*_guards.get(), guard))
    try:
        yield
    finally:
        _guards.reset(token)


def check_file_target(path: Path, inputs: Iterable[Path] = ()) -> None:
    """For an output that is one file."""
    with _as_refusal(path):
        _check_replaceable(path, inputs)
        real = path.resolve()
        _check_writable(real.parent, path)
    if not real.exists():
        return
    # A job's files are in its folder, or one below.
    for folder in real.parents[:2]:
        if real.relative_to(folder).as_posix() in recorded_files(folder, "outputs"):
            raise UsageError(
                f"{path} is one of the results that {folder / RECORD_FILE} records, and the others would no longer "
                "agree with it. Give -o another name."
            )


def check_folder_target(
    folder: Path,
    names: Collection[str] = (),
    earlier: Collection[str] = (),
    inputs: Collection[Path] = (),
    *,
    subfolders: Iterable[str] = (),
) -> None:
    """Refuse whatever would stop `write_folder`, so that a job can ask before its work.

    `names` are the files that are sure to be written, and `subfolders` those that are sure to get some. Of those
    files, only what an `earlier` run wrote may exist, and none may be one of the `inputs`.
    """
    with _as_refusal(folder):
        _check_folder(folder)
        for name in names:
            if name not in earlier and (folder / name).exists():
                raise UsageError(
                    f"{folder / name} would be replaced, and there is no record that lungrisk wrote it. "
                    "Move it, or give the output another folder."
                )
        changed = [folder / name for name in (*names, *earlier) if name in names or (folder / name).exists()]
        below = {folder / name for name in subfolders} | {file.parent for file in changed}
        for subfolder in sorted(below - {folder}):
            _check_folder(subfolder)
        for file in changed:
            _check_replaceable(file, inputs)


@contextmanager
def _as_refusal(target: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _unwritable(target, error.strerror or str(error)) from None


def _unwritable(target: Path, cause: str) -> InputError:
    return InputError(f"Cannot write {target}: {cause}. Nothing was replaced. Choose another place.")


def _check_folder(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise UsageError(
            f"{folder} is a file, where the output needs a folder. Move it, or give the output another name."
        )
    with _as_refusal(folder):
        _check_writable(_resolved(folder), folder)


def _check_writable(folder: Path, target: Path) -> None:
    """By trying, since permission bits do not tell of a read-only disk or a network share. The folder may be new."""
    nearest = next((place for place in (folder, *folder.parents) if place.exists()), folder)
    if nearest.is_file():
        raise _unwritable(target, f"{nearest} is a file, not a folder")
    TemporaryDirectory(prefix=".lungrisk.", dir=nearest).cleanup()


def _resolved(path: Path) -> Path:
    try:
        return path.resolve()
    except RuntimeError:
        raise UsageError(f"A link in {path} leads back to itself. Give the output another name.") from None


def _check_replaceable(path: Path, inputs: Iterable[Path]) -> None:
    if _resolved(path).is_dir():
        raise UsageError(f"{path} is a folder, and the output is a file. Give -o another name.")
    if path.exists() and not path.is_file():
        raise UsageError(f"{path} is a pipe or a device, which the output would replace. Give -o a file's name.")
    if path.exists() and any(input_file.exists() and path.samefile(input_file) for input_file in inputs):
        raise UsageError(f"The output would replace the input {path}. Give -o another name.")
    for guard in _guards.get():
        guard(path)


def check_stream_target(stream: IO[Any] | None, inputs: Iterable[Path]) -> None:
    """As in `lungrisk score people.csv >> people.csv`."""
    written = file_behind(stream)
    for input_file in inputs:
        if written and input_file.exists() and os.path.samestat(written, input_file.stat()):
            raise UsageError(
                f"The output is redirected onto the input {input_file}. Send it to another file. If that was with >, "
                "the shell has already emptied the input, so restore it from a copy."
            )


def file_behind(stream: IO[Any] | None) -> os.stat_result | None:
    """None for a terminal, a pipe, or a stream in memory."""
    if stream is None:
        return None
    try:
        status = os.fstat(stream.fileno())
    except (OSError, ValueError, AttributeError):
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def recorded_files(folder: Path, key: str) -> list[Any]:
    """The `inputs` or `outputs` of the job whose results are in this folder, if any."""
    try:
        return list(json.loads((folder / RECORD_FILE).read_text(encoding="utf-8"))[key])
    except (OSError, ValueError, KeyError, TypeError):
        return []


def record_text(record: Mapping[str, Any]) -> str:
    return json.dumps(record, indent=2, ensure_ascii=False) + "\n"
