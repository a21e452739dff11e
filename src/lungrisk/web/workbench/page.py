"""The routes of the spreadsheet page. Nothing is kept between requests, so each download decides afresh."""

from collections.abc import Iterable
from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask
from starlette.datastructures import FormData

from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.pages import page
from lungrisk.web.workbench import matching
from lungrisk.web.workbench.choices import offered, text_of, texts_of
from lungrisk.web.workbench.deciding import decided
from lungrisk.web.workbench.downloads import CALL_SHEET, DOWNLOADS, SUMMARY, messages_of
from lungrisk.web.workbench.progress import Message, Progress, streamed
from lungrisk.web.workbench.result import result_html
from lungrisk.web.workbench.uploads import ENDINGS, MOST_BYTES, MOST_ROWS

# Or a proxy would hold the progress back until the end.
_UNBUFFERED = {"X-Accel-Buffering": "no"}


def routes(catalogue: ServerCatalogue) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    router.include_router(matching.routes(catalogue))

    @router.get("/file")
    async def show_page() -> Response:
        models = (*catalogue.defaults, *catalogue.own_models)
        limits = {"endings": ENDINGS, "most_bytes": MOST_BYTES, "most_rows": MOST_ROWS}
        return page("file.html", models, 200, **offered(catalogue), **limits)

    @router.post("/file/decisions", max_body_size=MOST_BYTES)
    async def decide(request: Request) -> Response:
        form = await request.form()
        lines = streamed(partial(_answer, catalogue, form))
        return StreamingResponse(lines, 200, _UNBUFFERED, "application/x-ndjson", BackgroundTask(form.close))

    return router


def _answer(catalogue: ServerCatalogue, form: FormData, progress: Progress) -> Iterable[Message]:
    """The download that is wanted, or else the result to show."""
    download = DOWNLOADS.get(text_of(form, "wanted"))
    with decided(
        catalogue, form, progress, with_calls=download is CALL_SHEET, with_summary=download is SUMMARY
    ) as file:
        if download is None:
            return [{"html": result_html(catalogue, file)}]
        return messages_of(download, file, texts_of(form, "contact"), progress)
