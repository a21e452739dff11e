"""Scoring over HTTP."""

from collections.abc import Callable
from typing import Annotated, Any, Literal, TypeVar

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema

from lungrisk.api.options import DEFAULT_RULE
from lungrisk.errors import LungriskError
from lungrisk.people.ranges import range_columns
from lungrisk.people.variable import Variable, plain_name, squashed
from lungrisk.report.catalogue import model_facts, rule_facts
from lungrisk.scoring.typed import WrongValue, able_defaults, as_records, knowing, read_people
from lungrisk.web.catalogue import ServerCatalogue, model_set

MOST_PEOPLE, MOST_NAMES, _LONGEST_TEXT, _MOST_ERRORS = 5000, 50, 200, 20
# Fewer are scored sooner than a thread could take them over.
_WORTH_A_THREAD = 50
Found = TypeVar("Found")
Name = Annotated[str, Field(max_length=80)]


class Results(BaseModel):
    results: list[dict[str, float | int | str | None]] = Field(description="In the same order, with `score`'s columns.")


def _schema_of(variable: Variable) -> dict[str, Any]:
    about = {"description": f"{variable.description}: {variable.allowed}"}
    if variable.levels:
        return about | {"enum": [*variable.levels, None]}
    if variable.kind != "number":
        return about | (
            {"enum": [0, 1, False, True, None]} if variable.kind == "flag" else {"type": ["string", "null"]}
        )
    limits = {name: it for name, it in (("minimum", variable.low), ("maximum", variable.high)) if abs(it) < 1e300}
    return about | {"type": ["integer" if variable.whole else "number", "null"], **limits}


def _fault(message: str, *place: str | int) -> RequestValidationError:
    return RequestValidationError([{"type": "value_error", "loc": ("body", *place), "msg": message}])


async def refused(request: Request, error: Any) -> JSONResponse:
    """FastAPI's own answer repeats the values, and fails on those that JSON cannot hold."""

    def plain(part: object) -> object:
        return part if isinstance(part, int) else str(part)[:500].encode(errors="replace").decode()

    faults = error.errors()[:_MOST_ERRORS]
    detail = [{"type": it["type"], "loc": [*map(plain, it["loc"])], "msg": plain(it["msg"])} for it in faults]
    return JSONResponse({"detail": detail}, 413 if faults[0]["type"] == "too_long" else 422)


def _each(field: str, names: list[str], find: Callable[[str], Found]) -> list[Found]:
    found = []
    for name in dict.fromkeys(names):
        try:
            found.append(find(name))
        except LungriskError as error:
            raise _fault(str(error), field, names.index(name)) from None
    return found


def _worth(offer: ServerCatalogue, name: str, unit: str) -> float:
    known = offer.variables[name].units if name in offer.variables else {}
    if squashed(unit) not in known:
        cure = f"Give one of {', '.join(known)}." if known else "Name a measurement, such as weight."
        raise _fault(f"That is no unit of this variable. {cure}", "units", name)
    return known[squashed(unit)]


def _scored(
    offer: ServerCatalogue,
    people: list[dict[str, Any]],
    models: list[str] | None,
    rules: list[str],
    units: dict[str, str],
) -> JSONResponse:
    chosen, checked = _each("models", models or [], offer.model), _each("criteria", rules, offer.rule)
    ids = []
    for row, person in enumerate(people):
        for name, value in person.items():
            is_text = isinstance(value, str) and len(value) <= _LONGEST_TEXT and value.isprintable()
            if not (is_text or value is None or isinstance(value, int | float)):
                raise _fault("Give a number, a short text or null.", "people", row, name)
        ids.append([person.pop(name) for name in [*person] if len(name) < 5 and plain_name(name) == "id"])
        if any(isinstance(it, float | bool) for it in ids[-1]):
            raise _fault("An id is text, or a whole number.", "people", row, "id")
    try:
        batch = read_people(
            people, offer.variables, units={name: _worth(offer, name, unit) for name, unit in units.items()}
        )
    except WrongValue as error:
        raise _fault(str(error), "people", error.row, error.name) from None
    wanted = knowing(model_set(able_defaults(batch, offer.defaults) if models is None else chosen, checked), batch)
    records = as_records(wanted, wanted.apply(batch))
    if any(ids):
        records = [{"id": own[0] if own else None} | it for own, it in zip(ids, records, strict=True)]
    return JSONResponse({"results": records})


def routes(offer: ServerCatalogue) -> APIRouter:
    router, variables = APIRouter(), {**offer.variables, **range_columns(offer.variables)}
    properties = {name: _schema_of(variable) for name, variable in variables.items()}
    properties["id"] = {"type": ["string", "integer", "null"], "maxLength": _LONGEST_TEXT}
    person = WithJsonSchema({"type": "object", "properties": properties, "additionalProperties": False})

    class Scoring(BaseModel):
        model_config = ConfigDict(extra="forbid")

        people: list[Annotated[dict[str, Any], person]] = Field(min_length=1, max_length=MOST_PEOPLE)
        models: list[Name] | None = Field(
            None, max_length=MOST_NAMES, description="Default: those that can score most.", examples=[["plcom2012"]]
        )
        criteria: list[Name] | None = Field(
            None, max_length=MOST_NAMES, description=f"Default: {DEFAULT_RULE}.", examples=[["nhs_england"]]
        )
        units: dict[Name, Name] = Field(
            {}, max_length=MOST_NAMES, description="Of measurements.", examples=[{"cigarettes_per_day": "packs"}]
        )

    refusals: dict[int | str, dict[str, Any]] = {400: {"description": "Not text"}, 413: {"description": "Too large"}}

    @router.post("/api/score", response_model=Results, responses=refusals)
    async def score(asked: Scoring) -> JSONResponse:
        """Each person's risks, the notes on them, and each rule's answer: yes, no or unknown."""
        rules = [DEFAULT_RULE] if asked.criteria is None else asked.criteria
        arguments = (offer, asked.people, asked.models, rules, asked.units)
        is_small = len(asked.people) < _WORTH_A_THREAD
        return _scored(*arguments) if is_small else await run_in_threadpool(_scored, *arguments)

    @router.get("/api/models")
    def models() -> list[dict[str, Any]]:
        """Each model's id, outcome, horizons, inputs, citation and terms of use."""
        return [model_facts(it) for it in offer.models.values()]

    @router.get("/api/criteria")
    def criteria() -> list[dict[str, Any]]:
        """Each rule's id, condition and source."""
        return [rule_facts(it.rule) for it in offer.rules.values()]

    @router.get("/healthz")
    async def health() -> dict[str, Literal["ok"]]:
        return {"status": "ok"}

    return router
