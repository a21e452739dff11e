"""The faults a user can mend. The command line prints their message and exits with 2.

LungriskError
├── UsageError   an option, a name or an expression
└── InputError   a file or a frame, or what it holds
"""

from numbers import Real


class LungriskError(ValueError):
    """A fault in the call or the input. The message names the cause and the cure."""


class UsageError(LungriskError):
    """An option, a name or an expression is wrong."""


class InputError(LungriskError):
    """A file or a frame cannot be read, written or used for this job."""


def is_whole_number(option: object, least: int) -> bool:
    return isinstance(option, Real) and float(option).is_integer() and float(option) >= least
