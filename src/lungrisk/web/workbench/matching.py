"""The step in which a user sees and corrects how each column is read. The browser holds the file and the choices."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, UploadFile

from lungrisk.api.opening import Reading, opened
from lungrisk.checking.draft import layout_text
from lungrisk.errors import InputError, LungriskError
from lungrisk.files.formats.excel import sheet_titles
from lungrisk.files.layouts.loading import MOST_BYTES as MOST_LAYOUT_BYTES
from lungrisk.files.layouts.loading import built_in_layouts
from lungrisk.files.reading import has_sheets
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.request import Request as RunRequest
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.pages import page
from lungrisk.web.workbench.matching_choices import Choice, ChosenLayout, read_document
from lungrisk.web.workbench.matching_copy import FEWEST_CELLS, CopyFacts
from lungrisk.web.workbench.matching_exclusions import fill_in_plain_meanings
from lungrisk.web.workbench.matching_review import Review, document_to_save, review_table
from lungrisk.web.workbench.matching_view import MatchingObstacle, MatchingView, mark_new_columns, view_of
from lungrisk.web.workbench.matching_words import label_of, name_in_a_sentence
from lungrisk.web.workbench.problems import for_the_page, with_users_names
from lungrisk.web.workbench.uploads import MOST_BYTES, in_turn, name_of, received, within_limit

_MOST_STATE_BYTES = 4 * MOST_LAYOUT_BYTES


class ProgrammeSettings(BaseModel):
    rule: str | None = None
    as_of: str | None = None
    assume: list[str] = []
    model: str | None = None


class MatchingState(BaseModel):
    settings: ProgrammeSettings = ProgrammeSettings()
    # The layout that was loaded, and each choice since, in order.
    layout: str = ""
    layout_name: str = ""
    choices: list[Choice] = []
    # Whether the browser still has the choices that this layout replaced.
    can_go_back: bool = False
    # The form fields for `reading_options`.
    reading: dict[str, str] = {}
    # The columns that are in view, which stay there so that none moves from under the user's hand.
    in_view: list[str] = []
    # Given where the file that is sent is the working copy of a workbook.
    copy_facts: CopyFacts | None = None
    wants_copy: bool = False


@dataclass
class MatchingStep:
    view: MatchingView = field(default_factory=MatchingView)
    sheets: list[str] = field(default_factory=list)
    rows: int = 0
    remarks: list[str] = field(default_factory=list)
    layout: str = ""
    working_copy: dict[str, Any] | None = None


def routes(catalogue: ServerCatalogue) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.post("/file/columns", max_body_size=MOST_BYTES)
    async def review_columns(request: Request) -> Response:
        async with request.form(max_files=1, max_part_size=_MOST_STATE_BYTES) as form:
            return await in_turn(partial(_answer, catalogue, form))

    return router


def reading_options(form_fields: Mapping[str, Any], folder: Path | str) -> dict[str, Any]:
    """The keyword arguments for `lungrisk.select` that say how the file is read."""
    texts = {name: text for name, text in form_fields.items() if isinstance(text, str) and text}
    if texts.get("date_order") not in (None, "dmy", "mdy"):
        raise InputError("Choose the order of dates from its list.")
    options: dict[str, Any] = {
        "sheet": texts.get("sheet"),
        "date_order": texts.get("date_order"),
        "allow_repeated_ids": "allow_repeated_ids" in texts,
    }
    if "layout" in texts:
        read_document(texts["layout"])
        options["layout"] = Path(folder, "layout.toml")
        options["layout"].write_bytes(texts["layout"].encode())
    return options


def _answer(catalogue: ServerCatalogue, form: FormData) -> Response:
    try:
        state = MatchingState.model_validate_json(str(form.get("state", "{}")))
    except ValidationError:
        return JSONResponse({"error": "These choices could not be read. Reload the page."}, 422)
    upload = form.get("file")
    step = MatchingStep()
    names: dict[Path, str] = {}
    try:
        with received(upload) as path:
            names[path] = name_of(upload) if isinstance(upload, UploadFile) else path.name
            _fill_in(step, catalogue, state, path, names)
    except LungriskError as error:
        step.view.obstacles.append(MatchingObstacle(for_the_page(error, names)))
    drawn = page("matching.html", (), 200, state=state, layouts=built_in_layouts(), label_of=label_of, **vars(step))
    html = bytes(drawn.body).decode()
    return JSONResponse({"html": html, "ready": step.view.is_ready, "layout": step.layout, "copy": step.working_copy})


def _fill_in(
    step: MatchingStep, catalogue: ServerCatalogue, state: MatchingState, path: Path, names: dict[Path, str]
) -> None:
    """As far as the file can be read, so that an error is still shown with the list of sheets."""
    if state.copy_facts:
        step.sheets = state.copy_facts.sheets
    elif has_sheets(path):
        step.sheets = sheet_titles(path)
    loaded = ChosenLayout.read(state.layout, catalogue.variables)
    chosen = deepcopy(loaded)
    for choice in state.choices:
        chosen.apply(choice)
    review = _review(catalogue, state, path, chosen)
    fill_in_plain_meanings(chosen, review)
    step.view = view_of(review, chosen, partial(for_the_page, names=names))
    mark_new_columns(step.view, review, loaded, chosen)
    if not state.settings.rule:
        step.view.obstacles.append(MatchingObstacle("Choose the programme, which says what is needed."))
    step.rows = review.cells.height
    step.remarks = [with_users_names(remark, names) for remark in review.table.remarks]
    step.layout = layout_text(document_to_save(chosen, review))
    is_large_workbook = has_sheets(path) and step.rows * review.cells.width >= FEWEST_CELLS
    if state.wants_copy and is_large_workbook and not review.request.layout.positions:
        cells = review.cells.write_csv(include_header=False)
        facts = CopyFacts.of(review.table, names[path], step.remarks, step.sheets)
        if len(cells.encode()) < MOST_BYTES - _MOST_STATE_BYTES:
            step.working_copy = {"cells": cells, "facts": facts.model_dump()}


def _review(catalogue: ServerCatalogue, state: MatchingState, path: Path, chosen: ChosenLayout) -> Review:
    settings = state.settings
    _check_settings(catalogue, settings)
    rules = [catalogue.rule(settings.rule)] if settings.rule else []
    models = [catalogue.model(settings.model)] if settings.model else []
    models += [model for checked in rules for model in checked.models if model.model.file]
    request = RunRequest(models=tuple(models), rules=tuple(checked.rule for checked in rules), decides=True)
    options = reading_options({**state.reading, "layout": layout_text(chosen.document)}, path.parent)
    reading = Reading(as_of=settings.as_of or None, assume=settings.assume, **options)
    people = state.copy_facts.table_in(path) if state.copy_facts else path
    with opened(people, request, reading) as (table, request):
        within_limit(table.count(), len(table.columns))
        return review_table(table, request)


def _check_settings(catalogue: ServerCatalogue, settings: ProgrammeSettings) -> None:
    """They arrive while they are still being typed, and `select` would name its options."""
    if settings.as_of and VARIABLES["baseline_date"].value_of(settings.as_of) is None:
        raise InputError("Give the date to decide as of in full, with all four digits of its year.")
    for assumption in settings.assume:
        name, _, value = assumption.partition("=")
        variable = catalogue.variables.get(name)
        if variable and variable.value_of(value) is None:
            raise InputError(f"What is assumed for {name_in_a_sentence(name)} must be {variable.allowed}. Correct it.")
