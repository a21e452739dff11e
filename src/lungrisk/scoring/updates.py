"""A file of answers that override the records, by id."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Update:
    # Of its file, without the folder.
    name: str
    # Of its people's answers, to tell it from another file.
    sha256: str
