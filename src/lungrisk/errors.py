"""The faults a user can mend. The command line prints their message and exits with 2.

LungriskError
├── UsageError   an option, a name or an expression
└── InputError   a file or a frame, or what it holds
"""

from enum import Enum, auto
from numbers import Real


class ErrorKind(Enum):
    """The faults whose cure depends on where the user meets them: a page has no options, and a terminal no lists."""

    NOT_TEXT = auto()
    UNREADABLE_FILE = auto()
    NO_ROOM = auto()
    RAGGED_ROW = auto()
    STRAY_QUOTE = auto()
    SEVERAL_SHEETS = auto()
    SEVERAL_SHEETS_OF_ANSWERS = auto()
    DATE_ORDER_UNKNOWN = auto()
    DATE_ORDER_CONTRADICTED = auto()
    DATES_IN_ANOTHER_ZONE = auto()
    BAD_LAYOUT = auto()
    LAYOUT_DOES_NOT_FIT = auto()
    NO_ID = auto()
    REPEATED_IDS = auto()
    ANSWERS_FOR_REPEATED_IDS = auto()
    ANSWERS_NEED_THE_LAYOUT = auto()


class LungriskError(ValueError):
    """A fault in the call or the input. The message names the cause and the cure.

    Where it has a `kind`, `problem` is the message without the cure, and `file` and `column` say where.
    """

    def __init__(
        self, problem: str, cure: str = "", *, kind: ErrorKind | None = None, file: str = "", column: str | None = None
    ) -> None:
        super().__init__(f"{problem} {cure}" if cure else problem)
        self.problem = problem
        self.kind = kind
        self.file = file
        self.column = column


class UsageError(LungriskError):
    """An option, a name or an expression is wrong."""


class InputError(LungriskError):
    """A file or a frame cannot be read, written or used for this job."""


def is_whole_number(option: object, least: int) -> bool:
    return isinstance(option, Real) and float(option).is_integer() and float(option) >= least
