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
_TYPES = {"xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "csv": "text/csv"}
# One file at a time bounds the memory, however many are sent.
_TURN = Lock()


def routes(offer: ServerCatalogue) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/file")
    async def ask() -> Response:
        return _page(offer)

    @router.post("/file", max_body_size=MOST_BYTES)
    async def take(request: Request) -> Response:
        async with request.form(max_files=1) as form:
            return await run_in_threadpool(_answer, offer, form)

    return router


def _page(offer: ServerCatalogue, status: int = 200, **found: Any) -> Response:
    facts = {"error": None, "checked": None} | found
    options = {"rules": [it.rule for it in offer.rules.values()], "layouts": built_in_layouts(), "endings": ENDINGS}
    limits = {"most_bytes": MOST_BYTES, "most_rows": MOST_ROWS}
    return page("file.html", (*offer.defaults, *offer.own_models), status, **facts, **options, **limits)


def _within_limit(rows: int) -> None:
    if rows > MOST_ROWS:
        raise InputError(f"This page takes up to {MOST_ROWS:,} people. For more, use `lungrisk score`.")


def _answer(offer: ServerCatalogue, form: FormData) -> Response:
    sent, typed = form.get("file"), {name: it for name, it in form.items() if isinstance(it, str) and it}
    ending = Path(sent.filename or "").suffix.lower() if isinstance(sent, UploadFile) else ""
    if not isinstance(sent, UploadFile) or ending not in ENDINGS:
        return _page(offer, 422, error=f"Choose a file whose name ends in {listed(ENDINGS, 'or')}.")
    allowed = {"layout": built_in_layouts(), "encoding": ("cp1252", "utf-16"), "format": _TYPES, "rule": offer.rules}
    if wrong := [name for name, values in allowed.items() if name in typed and typed[name] not in values]:
        return _page(offer, 422, error=f"Choose the {wrong[0]} from its list.")
    reading: dict[str, Any] = {it: typed.get(it) for it in ("layout", "encoding", "sheet", "as_of", "date_order")}
    reading["assume"] = "reference" if "assume" in typed else None
    with _TURN, TemporaryDirectory(prefix="lungrisk-") as folder:
        source = Path(folder, f"people{ending}")
        with source.open("wb") as copy:
            copyfileobj(sent.file, copy)

        def plain(text: object) -> str:
            return str(text).replace(str(source), "your file").replace(folder + os.sep, "")

        try:
            checked = check(source, on_progress=_within_limit, **reading)
            if typed.get("action") != "score" or checked.problems:
                facts = {"checked": plain(checked.summary), "error": "\n\n".join(map(plain, checked.problems))}
                return _page(offer, 422 if checked.problems else 200, **facts)
            return _scored(offer, source, typed, reading)
        except LungriskError as error:
            return _page(offer, 422, error=plain(error))


def _scored(offer: ServerCatalogue, source: Path, typed: dict[str, str], reading: dict[str, Any]) -> Response:
    if "rule" not in typed:
        raise InputError("Choose the programme whose rule to apply.")
    rule, kind = offer.rules[typed["rule"]].rule, typed.get("format", "xlsx")
    models = [f"{it.model.file or it.model.id}@{it.horizon:g}" for it in offer.own_models]
    target, criteria = source.with_name(f"scored.{kind}"), rule.id if rule.year else f"{rule.id}: {rule.condition}"
    score(source, models=models or None, criteria=criteria, keep="all", output=target, **reading)
    headers = {"Content-Disposition": f'attachment; filename="{target.name}"'}
    return Response(target.read_bytes(), media_type=_TYPES[kind], headers=headers)
