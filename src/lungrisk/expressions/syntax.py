"""Text in, sqlglot's syntax tree out, within the stated limits."""

import re

import sqlglot
from sqlglot import TokenType, exp
from sqlglot.errors import ParseError, TokenError

from lungrisk.errors import UsageError

MAX_CHARACTERS = 4000
MAX_DEPTH = 100

_HINTS = {
    r"\d\s*%\s*($|\)|and|or)": "Write a risk as a probability: 0.0151 for 1.51%.",
    "%in%": "Write IN (1, 2) for %in%.",
    r"is\.na|isna": "Write x IS NULL for a missing value.",
    r'(=|<>|in \()\s*"': "Text takes single quotes; double quotes name a column.",
    "&": "Write AND for &.",
    r"\|": "Write OR for |.",
    r"\w:\w": "Write x * y for an interaction.",
    r"\^|\*\*": "Write POWER(x, y) for x^y.",
    "=>": "Write >= for =>.",
    "=<": "Write <= for =<.",
}


def hint_for(text: str) -> str:
    """The cure for a symbol that other languages use, with a leading space."""
    return "".join(f" {hint}" for pattern, hint in _HINTS.items() if re.search(pattern, text.lower()))


def read_syntax(text: str) -> exp.Expr:
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"it is longer than {MAX_CHARACTERS:,} characters. Compute a column instead.")
    too_deep = UsageError(f"it nests too deeply (at most {MAX_DEPTH} levels). Use IN, or fewer brackets.")
    try:
        tokens = sqlglot.tokenize(text)
        if any(token.comments or token.token_type == TokenType.SEMICOLON for token in tokens):
            raise UsageError("comments (--, /*) and semicolons are not allowed.")
        if not tokens:
            raise UsageError("it is empty.")
        syntax = sqlglot.parse_one(text, into=exp.Condition)
    except TokenError:
        raise UsageError("a quote or a comment is not closed.") from None
    except ParseError as error:
        if isinstance(error.__cause__, RecursionError):
            raise too_deep from None
        place = error.errors[0].get("highlight") if error.errors else None
        cure = "" if hint_for(text) else ' A name with a space takes double quotes: "my column".'
        where = f" at `{place}`" if place else ""
        raise UsageError(f"it cannot be read{where}.{cure}") from None
    if any(node.depth > MAX_DEPTH for node in syntax.bfs()):
        raise too_deep
    return syntax
