"""Read a TOML file that a user wrote."""

import tomllib
from pathlib import Path
from typing import Any

from lungrisk.errors import InputError


def read_toml(path: Path, kind: str) -> dict[str, Any]:
    """`kind` names it in an error, as "study file" does."""
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the {kind} {path}: {error.strerror}. Give a TOML file's path.") from None
    except UnicodeError:
        raise InputError(f"The {kind} {path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"The {kind} {path} is not valid TOML: {error}. Write each line as key = value, with text in "
            'straight quotes (") and not curly ones, with / and not \\ in a path, and with plain numbers, as 0.6 for '
            "60% and 1200.5."
        ) from None
