"""Scoring over HTTP."""

import json
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from lungrisk.api.options import DEFAULT_RULE, assumed, day_of
from lungrisk.errors import LungriskError
from lungrisk.people.annotations import ANNOTATIONS
from lungrisk.people.ranges import range_columns
from lungrisk.people.variable import Variable, plain_name, squashed
from lungrisk.report.catalogue import model_facts, rule_facts
from lungrisk.scoring.defaults import defaults_for_people
from lungrisk.scoring.model_set import ModelSet
from lungrisk.scoring.typed import Record, WrongValue, by_plain_name, read_people
from lungrisk.web.catalogue import ServerCatalogue

MOST_PEOPLE = 5000
MOST_NAMES = 50
_LONGEST_TEXT, _LONGEST_ANNOTATION = 200, 2000
_MOST_ERRORS = 20
# Fewer people are scored sooner than a thread could take them over.
_WORTH_A_THREAD = 50
ModelOrRule = TypeVar("ModelOrRule")
Name = Annotated[str, Field(max_length=80)]


class ScoreOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    models: list[Name] | None = Field(
        None, max_length=MOST_NAMES, description="Default: those that can score most.", examples=[["plcom2012"]]
    )
    criteria: list[Name] | None = Field(
        None, max_length=MOST_NAMES, description=f"Default: {DEFAULT_RULE}.", examples=[["nhs_england"]]
    )
    units: dict[Name, Name] = Field(
        {}, max_length=MOST_NAMES, description="Of measurements.", examples=[{"cigarettes_per_day": "packs"}]
    )
    assume: list[Name] = Field(
        [], max_length=MOST_NAMES, description="As `--assume`.", examples=[["asbestos=0", "reference"]]
    )
    as_of: Name | None = Field(None, description="The day of assessment.", examples=["2026-03-01"])


class ScoreResponse(BaseModel):
    results: list[dict[str, float | int | str | None]] = Field(description="In the same order, with `score`'s columns.")


def _schema_of_variable(variable: Variable) -> dict[str, Any]:
    schema: dict[str, Any] = {"description": f"{variable.description}: {variable.allowed}"}
    if variable.levels:
        return schema | {"enum": [*variable.levels, None]}
    if variable.kind == "flag":
        return schema | {"enum": [0, 1, False, True, None]}
    if variable.kind == "date":
        return schema | {"type": ["string", "null"]}
    schema["type"] = ["integer" if variable.whole else "number", "null"]
    limits = {"minimum": variable.low, "maximum": variable.high}
    return schema | {name: limit for name, limit in limits.items() if math.isfinite(limit)}


def _schema_of_person(variables: Mapping[str, Variable]) -> dict[str, Any]:
    with_ranges = {**variables, **range_columns(variables)}
    properties = {name: _schema_of_variable(variable) for name, variable in with_ranges.items()}
    annotation = {"type": ["string", "null"], "maxLength": _LONGEST_ANNOTATION}
    properties = dict.fromkeys(ANNOTATIONS, annotation) | properties
    properties["id"] = {"type": ["string", "integer", "null"], "maxLength": _LONGEST_TEXT}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _fault(message: str, *place: str | int) -> RequestValidationError:
    return RequestValidationError([{"type": "value_error", "loc": ("body", *place), "msg": message}])


@contextmanager
def _blaming(*place: str | int) -> Iterator[None]:
    """Refuse the request for a fault in a person's value, or else for one at that place."""
    try:
        yield
    except WrongValue as error:
        raise _fault(str(error), "people", error.row, error.name) from None
    except LungriskError as error:
        raise _fault(str(error), *place) from None


async def refused(request: Request, error: Any) -> JSONResponse:
    """FastAPI's own answer repeats the values, and fails on those that JSON cannot hold."""

    def plain(part: object) -> object:
        return part if isinstance(part, int) else str(part)[:500].encode(errors="replace").decode()

    faults = error.errors()[:_MOST_ERRORS]
    detail = [
        {"type": fault["type"], "loc": [*map(plain, fault["loc"])], "msg": plain(fault["msg"])} for fault in faults
    ]
    return JSONResponse({"detail": detail}, 413 if faults[0]["type"] == "too_long" else 422)


def _look_up(field: str, names: list[str], find: Callable[[str], ModelOrRule]) -> tuple[ModelOrRule, ...]:
    chosen = []
    for name in dict.fromkeys(names):
        with _blaming(field, names.index(name)):
            chosen.append(find(name))
    return tuple(chosen)


def _worth_of_unit(catalogue: ServerCatalogue, name: str, unit: str) -> float:
    known = catalogue.variables[name].units if name in catalogue.variables else {}
    if squashed(unit) not in known:
        cure = f"Give one of {', '.join(known)}." if known else "Name a measurement, such as weight."
        raise _fault(f"That is no unit of this variable. {cure}", "units", name)
    return known[squashed(unit)]


def _records_and_ids(body: bytes) -> tuple[list[Record], dict[int, Any]]:
    """Each person's variables, and by row the ids of those who have one.

    The body has been validated, but is parsed again, since JSON's readers keep only the last of a repeated name.
    """
    records: list[Record] = []
    ids = {}
    for row, pairs in enumerate(dict(json.loads(body, object_pairs_hook=list))["people"]):
        record, id_pairs = [], []
        for name, value in pairs:
            longest = _LONGEST_ANNOTATION if name in ANNOTATIONS else _LONGEST_TEXT
            is_text = isinstance(value, str) and len(value) <= longest and value.isprintable()
            if not (is_text or value is None or isinstance(value, int | float)):
                raise _fault("Give a number, a short text or null.", "people", row, name)
            # Most names are too long to be worth a look.
            if len(name) < 5 and plain_name(name) == "id":
                id_pairs.append((name, value))
            else:
                record.append((name, value))
        records.append(record)
        if id_pairs:
            ids[row] = by_plain_name(id_pairs, row)["id"]
            if isinstance(ids[row], float | bool):
                raise _fault("An id is text, or a whole number.", "people", row, "id")
    return records, ids


def _score(catalogue: ServerCatalogue, options: ScoreOptions, body: bytes) -> JSONResponse:
    models = catalogue.defaults if options.models is None else _look_up("models", options.models, catalogue.model)
    rules = _look_up("criteria", [DEFAULT_RULE] if options.criteria is None else options.criteria, catalogue.rule)
    model_set = ModelSet(models=models, rules=rules)
    units = {name: _worth_of_unit(catalogue, name, unit) for name, unit in options.units.items()}
    with _blaming("as_of"):
        as_of = day_of("as_of", options.as_of)
    with _blaming("assume"):
        records, ids = _records_and_ids(body)
        typed = read_people(
            records,
            catalogue.variables,
            inputs=model_set.inputs,
            as_of=as_of,
            assume=assumed(options.assume),
            units=units,
        )
    if options.models is None:
        model_set = replace(model_set, models=defaults_for_people(typed.people, models))
    model_set = typed.completing(model_set)
    results = model_set.result_records(model_set.apply(typed.people))
    if ids:
        results = [{"id": ids.get(row)} | result for row, result in enumerate(results)]
    return JSONResponse({"results": results})


def routes(catalogue: ServerCatalogue) -> APIRouter:
    router = APIRouter()
    person_schema = WithJsonSchema(_schema_of_person(catalogue.variables))

    class ScoreRequest(ScoreOptions):
        people: list[Annotated[dict[str, Any], person_schema]] = Field(min_length=1, max_length=MOST_PEOPLE)

    refusals: dict[int | str, dict[str, Any]] = {400: {"description": "Not text"}, 413: {"description": "Too large"}}

    @router.post("/api/score", response_model=ScoreResponse, responses=refusals)
    async def score(asked: ScoreRequest, request: Request) -> JSONResponse:
        """Each person's risks, the notes on them, and each rule's answer: yes, no or unknown."""
        body = await request.body()
        if len(asked.people) < _WORTH_A_THREAD:
            return _score(catalogue, asked, body)
        return await run_in_threadpool(_score, catalogue, asked, body)

    @router.get("/api/models")
    def models() -> list[dict[str, Any]]:
        """Each model's id, outcome, horizons, inputs, citation and terms of use."""
        return [model_facts(model) for model in catalogue.models.values()]

    @router.get("/api/criteria")
    def criteria() -> list[dict[str, Any]]:
        """Each rule's id, condition and source."""
        return [rule_facts(checked.rule) for checked in catalogue.rules.values()]

    @router.get("/healthz")
    async def health() -> dict[str, Literal["ok"]]:
        return {"status": "ok"}

    return router
