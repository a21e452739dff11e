"""The pages of one consultation: the programme, the questions in stages, and the result.

The result is a page of its own with nothing to edit, so it can never differ from the answers that it shows.
"""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Path, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from lungrisk.consultation.assessment import Assessment, ModelResult, RuleResult, apply_model, assess, published
from lungrisk.consultation.what_if import Driver, ScreeningEffects, drivers, quitting, screening_effects
from lungrisk.models.model import ModelAt
from lungrisk.people.vocabulary import NEVER
from lungrisk.report.person import risks_to_show, threshold_lines
from lungrisk.scoring.model_set import ModelSet
from lungrisk.scoring.typed import TypedPeople
from lungrisk.web import answers_cookie
from lungrisk.web.answers import DATE, FormAnswers
from lungrisk.web.answers_cookie import Fields
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.pages import page
from lungrisk.web.questions import (
    EQUIVALENTS_SOURCE,
    FIRST_QUESTIONS,
    SMOKING_QUESTIONS,
    FormQuestion,
    asked_as,
    questions_for,
)

_LONGEST_ANSWER = 60
# The field that says which button was pressed.
_BUTTON = "go"
_Visit = Annotated[str, Path(pattern="^[0-9a-f]{16}$")]


@dataclass(frozen=True)
class ResultPage:
    eligibility: RuleResult
    assessment: Assessment
    # The name of the question in the form that would settle most, if the decision is open.
    first_question: str | None
    risks: list[ModelResult]
    # By result column.
    drivers: dict[str, list[Driver]]
    # None where screening is not on offer, or too much is unknown.
    screening: ScreeningEffects | None
    # The risk if the person goes on smoking, and if they stop.
    quitting: tuple[ModelResult, ModelResult] | None
    other_models: list[ModelResult]
    # Whether more answers could give a risk, or a closer one.
    offers_more_questions: bool

    @property
    def further_results(self) -> list[ModelResult]:
        """Those shown besides the programme's own."""
        screening = vars(self.screening).values() if self.screening else ()
        return [*self.other_models, *(self.quitting or ()), *screening]


def routes(catalogue: ServerCatalogue) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    async def start() -> HTMLResponse:
        return _start_page(catalogue)

    @router.get("/programme/{name}")
    async def begin(name: str, request: Request) -> Response:
        """Only the form's action has the new address, so a bookmark of this page leads to nobody's answers."""
        if name not in catalogue.rules:
            return _start_page(catalogue, 404)
        address = _address(name, secrets.token_hex(8))
        fields = [(DATE, date.today().isoformat())]
        response = _Consultation(catalogue, name, address, fields).questions_page()
        answers_cookie.write(request, response, address, fields)
        return response

    def resume(name: str, visit: str, request: Request, show: Callable[[_Consultation], Response]) -> Response:
        fields = answers_cookie.read(request)
        if name not in catalogue.rules or not fields:
            return RedirectResponse(_address(name), 303)
        return show(_Consultation(catalogue, name, _address(name, visit), fields))

    @router.get("/programme/{name}/{visit}")
    async def questions(name: str, visit: _Visit, request: Request) -> Response:
        return resume(name, visit, request, _Consultation.questions_page)

    @router.get("/programme/{name}/{visit}/after/{questions_asked}")
    async def stage(name: str, visit: _Visit, questions_asked: int, request: Request) -> Response:
        return resume(name, visit, request, lambda consultation: consultation.stage_page(questions_asked))

    @router.get("/programme/{name}/{visit}/result")
    async def result(name: str, visit: _Visit, request: Request) -> Response:
        return resume(name, visit, request, _Consultation.next_page)

    @router.post("/programme/{name}")
    async def answer_outside_a_visit(name: str, request: Request) -> Response:
        return await _answer(catalogue, name, _address(name), request)

    @router.post("/programme/{name}/{visit}")
    async def answer(name: str, visit: _Visit, request: Request) -> Response:
        return await _answer(catalogue, name, _address(name, visit), request)

    return router


def _address(programme: str, visit: str = "") -> str:
    return f"/programme/{quote(programme, safe='')}/{visit}".removesuffix("/")


async def _answer(catalogue: ServerCatalogue, programme: str, address: str, request: Request) -> Response:
    if programme not in catalogue.rules:
        return _start_page(catalogue, 404)
    async with request.form(max_files=0) as form:
        button = form.get(_BUTTON)
        fields = [(name, str(text)[:_LONGEST_ANSWER]) for name, text in form.multi_items() if name != _BUTTON]
    consultation = _Consultation(catalogue, programme, address, fields)
    response: Response
    if button == "next_person":
        response = RedirectResponse(_address(programme), 303)
    elif answers_cookie.is_accepted(request) and answers_cookie.can_hold(fields):
        response = RedirectResponse(address if button == "questions" else consultation.next_address(), 303)
        answers_cookie.write(request, response, address, fields)
        return response
    else:
        response = consultation.questions_page() if button == "questions" else consultation.next_page()
    answers_cookie.delete(response, address)
    return response


def _start_page(catalogue: ServerCatalogue, status: int = 200) -> HTMLResponse:
    rules = [checked.rule for checked in catalogue.rules.values()]
    groups = {
        "Programmes and guidelines": [rule for rule in rules if not rule.is_trial],
        "Entry to a trial": [rule for rule in rules if rule.is_trial],
    }
    models = [model for name in catalogue.rules for model in catalogue.programme(name).results]
    return page("start.html", models, status, groups=groups)


class _Consultation:
    def __init__(self, catalogue: ServerCatalogue, programme: str, address: str, fields: Fields) -> None:
        self._catalogue = catalogue
        self._programme = programme
        self._address = address
        self._answers = FormAnswers(fields, catalogue.variables)
        self._model_set: ModelSet = catalogue.programme(programme)

    def _questions(self, names: Iterable[str]) -> list[FormQuestion]:
        questions = questions_for(names, self._programme, self._catalogue.variables)
        if self._model_set.rules[0].rule.forbids_long_break:
            # The verdict turns on the breaks, so they must be the person's own answer.
            return [question.with_empty_fields() for question in questions]
        return questions

    @cached_property
    def _all_questions(self) -> list[FormQuestion]:
        (checked,) = self._model_set.rules
        models = (*self._model_set.results, published("lcrat"), published("bach"), *self._catalogue.own_models)
        inputs = [name for chosen in models for name in chosen.model.inputs]
        return self._questions([*FIRST_QUESTIONS, *checked.variables, *inputs])

    @property
    def _asked(self) -> list[FormQuestion]:
        return [
            question
            for question in self._all_questions
            if question.name in FIRST_QUESTIONS or self._answers.was_asked(question)
        ]

    def _page(self, template: str, further_models: Iterable[ModelAt] = (), **facts: Any) -> HTMLResponse:
        return page(
            template,
            [*self._model_set.results, *further_models],
            422 if self._answers.errors else 200,
            rule=self._model_set.rules[0].rule,
            address=self._address,
            answers=self._answers,
            all_questions=self._all_questions,
            equivalents_source=EQUIVALENTS_SOURCE,
            **facts,
        )

    def questions_page(self, new_questions: list[FormQuestion] | None = None) -> HTMLResponse:
        """Every question that has been put. The rest are added only if the person asks for a closer risk."""
        questions = self._all_questions if self._answers.typed.get("all_questions") else self._asked
        return self._page("consultation.html", questions=questions, new_questions=new_questions or [])

    @cached_property
    def _person(self) -> TypedPeople | None:
        """None if an answer is wrong."""
        return self._answers.read(self._all_questions)

    @cached_property
    def _assessment(self) -> Assessment:
        assert self._person is not None
        return assess(self._model_set, self._person, with_defaults=True)

    @property
    def _is_finished(self) -> bool:
        if self._person is None:
            return False
        return self._answers.has_symptoms or not self._next_stage(self._assessment.rules[0])

    def next_address(self) -> str:
        """Each stage has its own, so that Back leads to the one before."""
        return f"{self._address}/result" if self._is_finished else f"{self._address}/after/{len(self._asked)}"

    def stage_page(self, questions_asked: int) -> HTMLResponse:
        """A stage that has since been answered shows the answers."""
        if questions_asked != len(self._asked) or self._is_finished:
            return self.questions_page()
        return self.next_page()

    def next_page(self) -> HTMLResponse:
        """What is wrong; or the next questions that could change the verdict; or else the result."""
        if self._person is None:
            return self.questions_page()
        if self._answers.has_symptoms:
            return self._page("symptoms.html")
        if new_questions := self._next_stage(self._assessment.rules[0]):
            return self.questions_page(new_questions)
        result = self._result(self._assessment, self._person)
        further = [shown.model for shown in result.further_results if shown.model.model.id in self._catalogue.models]
        return self._page("result.html", further, result=result)

    def _next_stage(self, eligibility: RuleResult) -> list[FormQuestion]:
        wanted = {question.name for question in self._questions(eligibility.to_ask)}
        unasked = [question for question in self._all_questions if question not in self._asked]
        useful = [question for question in unasked if question.name in wanted and not self._answers.is_hidden(question)]
        return [question for question in useful if question.name in SMOKING_QUESTIONS] or useful

    def _result(self, assessment: Assessment, person: TypedPeople) -> ResultPage:
        eligibility = assessment.rules[0].knowing_breaks(self._answers.break_years)
        is_excluded = eligibility.decision == "excluded"
        may_be_screened = eligibility.decision in ("invite", "ask")
        candidates = [] if is_excluded else risks_to_show(assessment)
        risks = [risk for risk in candidates if _is_worth_showing(risk, eligibility)]
        screening = screening_effects(person) if may_be_screened else None
        if screening and not (screening.deaths.is_narrow and screening.diagnoses.is_narrow):
            screening = None
        has_more_to_learn = any(risk.unknown for risk in candidates) or (may_be_screened and screening is None)
        is_at_some_risk = person.people["smoking_status"][0] != NEVER or bool(risks)
        shows_one_risk = is_excluded or eligibility.is_too_old or not risks
        return ResultPage(
            eligibility=eligibility,
            assessment=replace(assessment, rules=[eligibility]),
            first_question=asked_as(eligibility.to_ask[0], self._programme)[0] if eligibility.to_ask else None,
            risks=risks,
            drivers={risk.model.column: drivers(risk, person.people) for risk in risks},
            screening=screening,
            quitting=None if shows_one_risk else quitting(person, risks),
            other_models=[] if shows_one_risk else self._other_models(assessment, person),
            offers_more_questions=has_more_to_learn and is_at_some_risk,
        )

    def _other_models(self, assessment: Assessment, person: TypedPeople) -> list[ModelResult]:
        shown = {result.model.column for result in (*assessment.models, *assessment.other_models)}
        own_models = [model for model in self._catalogue.own_models if model.column not in shown]
        return [*assessment.other_models, *(apply_model(model, person) for model in own_models)]


def _is_worth_showing(risk: ModelResult, eligibility: RuleResult) -> bool:
    """Unless the verdict rests on its threshold, it is left out for a never-smoker, or if it could be anything."""
    if risk.low is None:
        return False
    if threshold_lines(risk, [eligibility]):
        return True
    if eligibility.decision == "no" and eligibility.person["smoking_status"][0] == NEVER:
        return False
    return risk.is_exact or risk.is_narrow or risk.usual is not None
