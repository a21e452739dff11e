"""The pages of one consultation: the programme, the questions and the result."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from lungrisk.consultation.assessment import Assessment, Figure, assess, figure_of, published
from lungrisk.consultation.what_if import Screening, drivers, quitting
from lungrisk.people.batch import People
from lungrisk.scoring.model_set import ModelSet
from lungrisk.scoring.typed import faults_of, read_people
from lungrisk.web.answers import DATE, Answers
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.pages import page
from lungrisk.web.questions import EQUIVALENTS_SOURCE, asked_as, questions_for

_TRIALS = ("nlst", "nelson", "nelson1", "nelson2", "dlcst", "ukls")
_LONGEST_ANSWER = 60
# A range whose ends are further apart says too little to weigh.
_WIDEST_USEFUL = 2


def routes(offer: ServerCatalogue) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    def choice(status: int = 200) -> HTMLResponse:
        rules = [it.rule for it in offer.rules.values()]
        groups = {
            "Programmes and guidelines": [it for it in rules if it.id not in _TRIALS],
            "Entry to a trial": [it for it in rules if it.id in _TRIALS],
        }
        return page(
            "start.html", (it for name in offer.rules for it in offer.programme(name).results), status, groups=groups
        )

    @router.get("/")
    async def start() -> HTMLResponse:
        return choice()

    @router.get("/programme/{name}")
    async def ask(name: str) -> HTMLResponse:
        return _consultation(offer, name, None) if name in offer.rules else choice(404)

    @router.post("/programme/{name}")
    async def answer(name: str, request: Request) -> HTMLResponse:
        async with request.form(max_files=0) as form:
            typed = {key: str(it)[:_LONGEST_ANSWER] for key, it in form.items()}
        return _consultation(offer, name, typed) if name in offer.rules else choice(404)

    return router


def _consultation(offer: ServerCatalogue, name: str, typed: Mapping[str, str] | None) -> HTMLResponse:
    model_set = offer.programme(name)
    (checked,), models = model_set.rules, [*model_set.results]
    needed = ["prior_lung_cancer", "age", "smoking_status", *checked.variables]
    needed += [it for model in models for it in model.model.inputs]
    further = [it for model in (published("lcrat"), published("bach"), *offer.own_models) for it in model.model.inputs]
    questions, every = (questions_for(it, name, offer.variables) for it in (needed, needed + further))
    answers = Answers({DATE: date.today().isoformat()} if typed is None else typed, offer.variables)
    people = None if typed is None else answers.read(every)
    result = None if people is None else _result(offer, model_set, people, answers)
    if result:
        shown = [*result["found"].others, *(result["quitting"] or ()), *vars(result["screening"]).values()]
        models += [it.model for it in shown if it.model.model.id in offer.models]
    return page(
        "consultation.html",
        models,
        422 if answers.errors else 200,
        rule=checked.rule,
        questions=questions,
        optional=[it for it in every if it not in questions] if typed is not None else [],
        answers=answers,
        is_new=typed is None,
        result=result,
        equivalents_source=EQUIVALENTS_SOURCE,
    )


def _result(offer: ServerCatalogue, model_set: ModelSet, people: People, answers: Answers) -> dict[str, Any]:
    found = assess(model_set, people, with_others=True)
    shown = {it.model.column for it in (*found.figures, *found.others)}
    found.others.extend(figure_of(it, people) for it in offer.own_models if it.column not in shown)
    verdict, screening, on_and_off = found.verdicts[0], Screening.of(people), quitting(people)
    return {
        "found": found,
        "verdict": verdict,
        "to_ask": [it for name in verdict.questions[:1] for it in asked_as(name, verdict.rule.id)],
        "drivers": {it.model.column: drivers(it, people) for it in found.figures},
        "screening": screening,
        "can_weigh": _is_useful(screening.deaths) and _is_useful(screening.diagnoses),
        "quitting": on_and_off if on_and_off and _is_useful(on_and_off[0]) else None,
        "is_borderline": answers.is_quit_rough and _turns_on_a_year(model_set, answers, found),
    }


def _is_useful(figure: Figure) -> bool:
    return bool(figure.low and figure.high and figure.high <= _WIDEST_USEFUL * figure.low)


def _turns_on_a_year(model_set: ModelSet, answers: Answers, found: Assessment) -> bool:
    for shift in (-0.9, 0.9):
        record = {**answers.record, "quit_years": max(float(answers.record["quit_years"]) + shift, 0)}
        if faults_of(people := read_people([record], answers.variables)):
            continue
        if assess(model_set, people, with_others=False).verdicts[0].decision != found.verdicts[0].decision:
            return True
    return False
