"""What holds for every request: the token, the headers, and no person's values in a log."""

import logging
import secrets
import traceback
from base64 import b64decode
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        b"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
]
HOOKS_PATH = "/cds-services"
_log = logging.getLogger("lungrisk")


@dataclass(frozen=True)
class Guard:
    app: ASGIApp
    token: str | None
    # It has every path under HOOKS_PATH, and checks its own callers.
    hooks: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        is_replaced = False

        async def send_guarded(message: Message) -> None:
            await send({**message, "headers": [*message["headers"], *_HEADERS]} if "headers" in message else message)

        async def send_explained(message: Message) -> None:
            nonlocal is_replaced
            if message.get("status") == 413 and "json" not in Headers(raw=message["headers"])["content-type"]:
                is_replaced = True
                limit = f"{scope[MAX_BODY_SIZE_SCOPE_KEY]:,}"
                fault = {"type": "too_long", "loc": ["body"], "msg": f"Send at most {limit} bytes at a time."}
                await JSONResponse({"detail": [fault]}, 413)(scope, receive, send_guarded)
            elif not is_replaced:
                await send_guarded(message)

        app = self.app
        if self.hooks is not None and f"{scope['path']}/".startswith(f"{HOOKS_PATH}/"):
            app = self.hooks
        elif self.token is not None and scope["path"] != "/healthz" and not has_token(Headers(scope=scope), self.token):
            detail = "Give the token: as `Authorization: Bearer TOKEN`, or as the password in a browser."
            refusal = JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": 'Basic realm="lungrisk"'})
            await refusal(scope, receive, send_guarded)
            return
        try:
            await app(scope, receive, send_explained)
        except ClientDisconnect:
            pass
        except Exception as error:
            # An exception's text may quote a value, so only its kind and its place are logged.
            _log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))


def has_token(headers: Headers, token: str) -> bool:
    scheme, _, text = headers.get("authorization", "").partition(" ")
    try:
        given = b64decode(text).partition(b":")[2] if scheme.lower() == "basic" else text.encode()
    except ValueError:
        return False
    return secrets.compare_digest(given, token.encode())
