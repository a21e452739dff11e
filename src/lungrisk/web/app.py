"""Put the routes and the guards together."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.middleware.trustedhost import TrustedHostMiddleware

from lungrisk.version import __version__
from lungrisk.web import consultation, endpoints, workbench
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.guard import Guard

MOST_BYTES = 2_000_000


def create_app(catalogue: ServerCatalogue, *, token: str | None = None, own_host: str = "127.0.0.1") -> Guard:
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
    if token is None:
        # A web page can point a name of its own at this computer. It cannot know a token.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["localhost", "127.0.0.1", "[::1]", own_host])
    return Guard(app, token)
