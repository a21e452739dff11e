"""Write a job's outputs all or not at all: each is drafted beside its place, and then all are moved in together."""

import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp

from lungrisk.errors import InputError, UsageError
from lungrisk.files.stopping import finish_regardless
from lungrisk.files.targets import check_file_target, check_folder_target
from lungrisk.wording import listed


@dataclass(frozen=True)
class _Change:
    """One file to be written or removed."""

    # As the user named it, and with links followed.
    target: Path
    destination: Path
    # A private folder on the same disk, so that a move from it cannot half succeed.
    staging: Path
    is_removal: bool

    @property
    def draft(self) -> Path:
        return self.staging / f"draft-{''.join(self.target.suffixes[-2:]).lower()}"

    @property
    def backup(self) -> Path:
        return self.staging / "earlier"

    def apply(self) -> None:
        if self.destination.is_file():
            if not self.is_removal:
                # A file of patient data that was private stays private.
                shutil.copymode(self.destination, self.draft)
            try:
                # With a second link, there is no moment at which the file is absent.
                self.backup.hardlink_to(self.destination)
            except OSError:
                self.destination.replace(self.backup)
        if self.is_removal:
            self.destination.unlink(missing_ok=True)
        else:
            self.draft.replace(self.destination)

    def undo(self) -> None:
        if self.backup.exists():
            if not (self.destination.exists() and self.destination.samefile(self.backup)):
                self.backup.replace(self.destination)
        elif not self.is_removal and not self.draft.exists():
            self.destination.unlink()


@dataclass
class _Transaction:
    changes: list[_Change] = field(default_factory=list)
    new_folders: list[Path] = field(default_factory=list)

    def add(self, target: Path, destination: Path, *, is_removal: bool = False) -> _Change:
        for other in self.changes:
            if destination.is_relative_to(other.destination) or other.destination.is_relative_to(destination):
                raise UsageError(f"Two outputs would both be written to {other.target}. Give one another name.")
        self.new_folders += [folder for folder in reversed(destination.parents) if not folder.exists()]
        destination.parent.mkdir(parents=True, exist_ok=True)
        staging = Path(mkdtemp(prefix=".lungrisk-", dir=destination.parent))
        self.changes.append(_Change(target, destination, staging, is_removal))
        return self.changes[-1]

    def commit(self) -> None:
        finish_regardless()
        begun = []
        try:
            for change in self.changes:
                begun.append(change)
                with explained(change.target):
                    change.apply()
        except BaseException:
            self._roll_back(begun)
            raise

    def _roll_back(self, begun: list[_Change]) -> None:
        stuck = []
        for change in reversed(begun):
            try:
                change.undo()
            except OSError:
                # Its staging folder may hold the only copy of the earlier file, so it stays.
                self.changes.remove(change)
                with suppress(OSError):
                    change.staging.rmdir()
                kept = f"the earlier file is now {change.backup}" if change.backup.exists() else "it is new"
                stuck.append(f"{change.target} ({kept})")
        if stuck:
            raise InputError(
                f"Cannot write {begun[-1].target}, nor undo the change to {listed(stuck)}. The outputs are "
                "incomplete. Check the disk, and run the job again."
            ) from None

    def clean_up(self) -> None:
        for change in self.changes:
            shutil.rmtree(change.staging, ignore_errors=True)
        for folder in reversed(self.new_folders):
            # Only an empty folder can be removed.
            with suppress(OSError):
                folder.rmdir()


_current = ContextVar[_Transaction | None]("transaction", default=None)


@contextmanager
def all_or_nothing() -> Iterator[_Transaction]:
    """Whatever is written inside this block appears when the outermost such block ends, unless that is by an error."""
    if (outer := _current.get()) is not None:
        yield outer
        return
    transaction = _Transaction()
    token = _current.set(transaction)
    try:
        yield transaction
        transaction.commit()
    finally:
        _current.reset(token)
        transaction.clean_up()


@contextmanager
def draft_of(target: Path) -> Iterator[Path]:
    """A path to write to, with the target's ending in lower case."""
    with all_or_nothing() as transaction, explained(target):
        # Writing through a link leaves the link in place.
        yield transaction.add(target, target.resolve()).draft


def written_draft(target: Path) -> Path:
    """Where a file that has been written in this `all_or_nothing` can be read before it is moved into place."""
    with all_or_nothing() as transaction:
        return next(change.draft for change in transaction.changes if change.target == target)


def write_bytes(target: Path, content: bytes, inputs: Iterable[Path] = ()) -> None:
    check_file_target(target, inputs)
    with draft_of(target) as draft:
        draft.write_bytes(content)


def write_folder(
    folder: Path, files: Mapping[str, bytes], *, earlier: Collection[str], inputs: Collection[Path]
) -> None:
    """Write these under their relative paths, in place of the `earlier` run's. Other files stay."""
    check_folder_target(folder, files, earlier, inputs)
    outdated = [name for name in earlier if name not in files and (folder / name).exists()]
    with all_or_nothing() as transaction:
        for name in (*files, *outdated):
            target = folder / name
            with explained(target):
                # A link among a job's files is replaced, since what it leads to is not the job's.
                change = transaction.add(target, target.parent.resolve() / target.name, is_removal=name not in files)
                if name in files:
                    change.draft.write_bytes(files[name])


@contextmanager
def explained(target: Path | str, outcome: str = "Nothing was replaced") -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(
            f"Cannot write {target}: {error.strerror or error}. {outcome}. Free some space, close it "
            "if another program has it open, or choose another place."
        ) from None
