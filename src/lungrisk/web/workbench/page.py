"""The routes of the spreadsheet page."""

from fastapi import APIRouter, Response

from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.pages import page
from lungrisk.web.workbench.choices import offered
from lungrisk.web.workbench.uploads import ENDINGS, MOST_BYTES, MOST_ROWS


def routes(catalogue: ServerCatalogue) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/file")
    async def show_page() -> Response:
        models = (*catalogue.defaults, *catalogue.own_models)
        limits = {"endings": ENDINGS, "most_bytes": MOST_BYTES, "most_rows": MOST_ROWS}
        return page("file.html", models, 200, **offered(catalogue), **limits)

    return router
