"""Put the routes and the guards together."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import JSONResponse
from starlette.routing import Route, Router

from lungrisk.version import __version__
from lungrisk.web import consultation, endpoints, workbench
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.guard import Guard

if TYPE_CHECKING:
    from lungrisk.web.hooks.service import HookService

MOST_BYTES = 2_000_000


def create_app(
    catalogue: ServerCatalogue,
    *,
    token: str | None = None,
    own_host: str = "127.0.0.1",
    hooks: "HookService | None" = None,
) -> Guard:
    hooks_app = None if hooks is None else hooks.app(token)
    if token is not None:
        return Guard(_pages_and_api(catalogue), token, hooks_app)
    if hooks is not None and hooks.clients is not None:
        # Other computers reach this server, even on loopback through a proxy, and nothing would guard the rest.
        health_check = Router([Route("/healthz", JSONResponse({"status": "ok"}))], redirect_slashes=False)
        return Guard(health_check, None, hooks_app)
    # A web page can point a name of its own at this computer. It cannot know a token.
    by_local_name = partial(TrustedHostMiddleware, allowed_hosts=["localhost", "127.0.0.1", "[::1]", own_host])
    return Guard(by_local_name(_pages_and_api(catalogue)), None, by_local_name(hooks_app) if hooks_app else None)


def _pages_and_api(catalogue: ServerCatalogue) -> FastAPI:
    app = FastAPI(
        title="lungrisk",
        version=__version__,
        max_body_size=MOST_BYTES,
        # These pages load scripts from outside; and telemetry would record the values of a refused request.
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        redirect_slashes=False,
        exception_handlers={RequestValidationError: endpoints.refused},
    )
    for module in (endpoints, consultation, workbench):
        app.include_router(module.routes(catalogue))
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    return app
