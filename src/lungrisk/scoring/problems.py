"""What stops a run because of how its columns are read."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto

from lungrisk.errors import InputError
from lungrisk.people.column_checks import Finding


class ProblemKind(Enum):
    NO_COLUMN_KNOWN = auto()
    LOOK_ALIKE = auto()
    SEVERAL_COLUMNS = auto()
    SAYS_DIED = auto()
    NEEDS_A_DAY = auto()
    WRONG_AS_A_WHOLE = auto()


@dataclass(frozen=True)
class ColumnProblem:
    kind: ProblemKind
    # With the cure, as the command line and the library give it.
    message: str
    variables: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    finding: Finding | None = None
    # The file of answers that it is about; empty for the main file.
    answers: str = ""


class WrongColumnsError(InputError):
    """Its message quotes people's values, so it belongs on a screen and never in a report."""

    problems: tuple[ColumnProblem, ...] = ()


def refuse_problems(problems: Mapping[str, ColumnProblem], *further_cures: str) -> None:
    if problems:
        error = WrongColumnsError("\n\n".join([*(problem.message for problem in problems.values()), *further_cures]))
        error.problems = tuple(problems.values())
        raise error
