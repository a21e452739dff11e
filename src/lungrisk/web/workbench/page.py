"""The page that checks a spreadsheet and gives it back scored. The file is deleted before the answer is sent."""

import os
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile

from lungrisk.api.checking import check
from lungrisk.api.scoring import score
from lungrisk.errors import InputError, LungriskError
from lungrisk.files.layouts.loading import built_in_layouts
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.pages import page
from lungrisk.wording import listed

MOST_BYTES, MOST_ROWS = 20_000_000, 200_000
ENDINGS = (".xlsx", ".xls", ".ods", ".csv", ".tsv", ".txt")
_MEDIA_TYPES = {"xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "csv": "text/csv"}
_ENCODINGS = ("cp1252", "utf-16")
# One file at a time bounds the memory, however many are sent.
_ONE_AT_A_TIME = Lock()


def routes(catalogue: ServerCatalogue) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/file")
    async def ask() -> Response:
        return _page(catalogue)

    @router.post("/file", max_body_size=MOST_BYTES)
    async def take(request: Request) -> Response:
        async with request.form(max_files=1) as form:
            return await run_in_threadpool(_answer, catalogue, form)

    return router


def _page(
    catalogue: ServerCatalogue, status: int = 200, *, error: str | None = None, summary: str | None = None
) -> Response:
    return page(
        "file.html",
        (*catalogue.defaults, *catalogue.own_models),
        status,
        error=error,
        summary=summary,
        rules=[checked.rule for checked in catalogue.rules.values()],
        layouts=built_in_layouts(),
        endings=ENDINGS,
        most_bytes=MOST_BYTES,
        most_rows=MOST_ROWS,
    )


def _within_limit(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"This page takes up to {MOST_ROWS:,} people. For more, use `lungrisk score`.")


def _answer(catalogue: ServerCatalogue, form: FormData) -> Response:
    sent = form.get("file")
    ending = Path(sent.filename or "").suffix.lower() if isinstance(sent, UploadFile) else ""
    if not isinstance(sent, UploadFile) or ending not in ENDINGS:
        return _page(catalogue, 422, error=f"Choose a file whose name ends in {listed(ENDINGS, 'or')}.")
    typed = {name: text for name, text in form.items() if isinstance(text, str) and text}
    lists = {"layout": built_in_layouts(), "encoding": _ENCODINGS, "format": _MEDIA_TYPES, "rule": catalogue.rules}
    for name, choices in lists.items():
        if name in typed and typed[name] not in choices:
            return _page(catalogue, 422, error=f"Choose the {name} from its list.")
    reading: dict[str, Any] = {name: typed.get(name) for name in ("layout", "encoding", "sheet", "as_of", "date_order")}
    reading["assume"] = "reference" if "assume" in typed else None
    with _ONE_AT_A_TIME, TemporaryDirectory(prefix="lungrisk-") as folder:
        source = Path(folder, f"people{ending}")
        with source.open("wb") as copy:
            copyfileobj(sent.file, copy)

        def without_paths(text: object) -> str:
            return str(text).replace(str(source), "your file").replace(folder + os.sep, "")

        try:
            checked = check(source, on_progress=_within_limit, **reading)
            if typed.get("action") != "score" or checked.problems:
                problems = "\n\n".join(map(without_paths, checked.problems))
                return _page(
                    catalogue, 422 if problems else 200, error=problems, summary=without_paths(checked.summary)
                )
            return _scored(catalogue, source, typed, reading)
        except LungriskError as error:
            return _page(catalogue, 422, error=without_paths(error))


def _scored(catalogue: ServerCatalogue, source: Path, typed: dict[str, str], reading: dict[str, Any]) -> Response:
    if "rule" not in typed:
        raise InputError("Choose the programme whose rule to apply.")
    rule = catalogue.rules[typed["rule"]].rule
    criteria = rule.id if rule.year else f"{rule.id}: {rule.condition}"
    models = [f"{chosen.model.file or chosen.model.id}@{chosen.horizon:g}" for chosen in catalogue.own_models]
    kind = typed.get("format", "xlsx")
    target = source.with_name(f"scored.{kind}")
    score(source, models=models or None, criteria=criteria, keep="all", output=target, **reading)
    headers = {"Content-Disposition": f'attachment; filename="{target.name}"'}
    return Response(target.read_bytes(), media_type=_MEDIA_TYPES[kind], headers=headers)
