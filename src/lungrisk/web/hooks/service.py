"""The two endpoints of the service, and its refusals."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from lungrisk.errors import InputError
from lungrisk.web.guard import HOOKS_PATH, has_token
from lungrisk.web.hooks.callers import CallerCheck
from lungrisk.web.hooks.cards import card_of
from lungrisk.web.hooks.clients import HookClients
from lungrisk.web.hooks.prefetch import NotPrefetched, chart_of_call, prefetch_templates
from lungrisk.web.hooks.screening import ChartScreener

SERVICE_ID = "lungrisk"
MOST_BYTES = 20_000_000
_LONGEST_MESSAGE = 500
# FHIR's type of issue for each status.
_ISSUE_TYPES = {
    400: "invalid",
    401: "login",
    404: "not-found",
    405: "not-supported",
    412: "required",
    413: "too-long",
    500: "exception",
}


@dataclass(frozen=True)
class HookService:
    screener: ChartScreener
    clients: HookClients | None = None
    today: Callable[[], date] = date.today

    def cards_for(self, body: bytes) -> list[dict[str, Any]]:
        result = self.screener.screen(chart_of_call(body), self.today())
        return [card_of(result)] if result.needs_a_card else []

    def warm_up(self) -> None:
        """So that the first clinician waits no longer than the rest, and a wrong --assume is refused at the start."""
        smoking = {
            "resourceType": "Observation",
            "status": "final",
            "subject": {"reference": "Patient/1"},
            "effectiveDateTime": self.today().isoformat(),
            "code": {"coding": [{"system": "http://loinc.org", "code": "72166-2"}]},
            "valueCodeableConcept": {"coding": [{"system": "http://snomed.info/sct", "code": "8517006"}]},
        }
        patient = {"resourceType": "Patient", "id": "1", "birthDate": f"{self.today().year - 65}-01-01"}
        call = {"hook": "patient-view", "hookInstance": "1", "context": {"patientId": "1"}}
        self.cards_for(json.dumps(call | {"prefetch": {"patient": patient, "social": smoking}}).encode())

    def app(self, token: str | None) -> ASGIApp:
        """Callers give a JWT if there are clients, and otherwise the server's token, if it has one."""
        routes = [
            Route(HOOKS_PATH, self._discovery),
            Route(f"{HOOKS_PATH}/{SERVICE_ID}", self._call, methods=["POST"]),
        ]
        endpoints = Starlette(routes=routes, exception_handlers={HTTPException: _refused, 500: _failed})
        endpoints.router.redirect_slashes = False
        if self.clients is None:
            return _for_callers(endpoints, lambda headers, _: token is None or has_token(headers, token))
        check = CallerCheck(self.clients)
        return CORSMiddleware(
            _for_callers(endpoints, lambda headers, path: check.admits(headers.get("authorization", ""), path)),
            allow_origins=self.clients.origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization", "Content-Type"],
        )

    async def _discovery(self, request: Request) -> JSONResponse:
        service = {
            "hook": "patient-view",
            "id": SERVICE_ID,
            "title": "Lung cancer screening",
            "description": f"Says who is or may be eligible for lung cancer screening by {self.screener.rule_name}.",
            "prefetch": prefetch_templates(self.screener.code_lists),
        }
        return JSONResponse({"services": [service]})

    async def _call(self, request: Request) -> JSONResponse:
        body = await _body_within_limit(request)
        try:
            return JSONResponse({"cards": await run_in_threadpool(self.cards_for, body)})
        except InputError as error:
            return _operation_outcome(412 if isinstance(error, NotPrefetched) else 400, str(error))


def _for_callers(app: ASGIApp, admits: Callable[[Headers, str], bool]) -> ASGIApp:
    """The check comes before any of the body is read."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        if admits(Headers(scope=scope), scope["path"]):
            await app(scope, receive, send)
            return
        refusal = _operation_outcome(401, "Not authorised.")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        await refusal(scope, receive, send)

    return checked


async def _body_within_limit(request: Request) -> bytes:
    """Starlette's own limit answers in plain text."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MOST_BYTES:
            raise HTTPException(413, f"Send at most {MOST_BYTES:,} bytes: only what the prefetch asks for.")
    return bytes(body)


def _operation_outcome(status: int, diagnostics: str) -> JSONResponse:
    issue = {"severity": "error", "code": _ISSUE_TYPES[status], "diagnostics": diagnostics[:_LONGEST_MESSAGE]}
    return JSONResponse({"resourceType": "OperationOutcome", "issue": [issue]}, status)


async def _refused(request: Request, error: Any) -> JSONResponse:
    paths = f"There are only GET {HOOKS_PATH} and POST {HOOKS_PATH}/{SERVICE_ID}."
    refusal = _operation_outcome(error.status_code, paths if error.status_code in (404, 405) else error.detail)
    refusal.headers.update(error.headers or {})
    return refusal


async def _failed(request: Request, error: Exception) -> JSONResponse:
    return _operation_outcome(500, "The service failed, so nothing is known of this patient's eligibility.")
