"""Keep one consultation's answers in a session cookie, so that Back and reload need no second POST.

The cookie's path is the consultation's own random address. So two tabs never share answers, and the browser sends
them nowhere else.
"""

from collections.abc import Sequence
from urllib.parse import parse_qsl, quote, unquote, urlencode

from fastapi import Request, Response

# calculator.js writes the same cookie, in the same form.
_NAME = "answers"
# Browsers drop a cookie of over 4,096 bytes in silence.
_LONGEST = 3800

Fields = Sequence[tuple[str, str]]


def is_accepted(request: Request) -> bool:
    return _NAME in request.cookies


def read(request: Request) -> Fields:
    return parse_qsl(unquote(request.cookies.get(_NAME, "")), keep_blank_values=True)


def _encoded(fields: Fields) -> str:
    return quote(urlencode(fields), safe="")


def can_hold(fields: Fields) -> bool:
    return len(_encoded(fields)) <= _LONGEST


def write(request: Request, response: Response, path: str, fields: Fields) -> None:
    response.set_cookie(_NAME, _encoded(fields), path=path, samesite="lax", secure=request.url.scheme == "https")


def delete(response: Response, path: str) -> None:
    response.delete_cookie(_NAME, path=path)
