"""The pages of one consultation: the programme, the questions and the result."""

from dataclasses import dataclass
from datetime import date

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from lungrisk.consultation.assessment import Assessment, ModelResult, apply_model, assess, published
from lungrisk.consultation.what_if import Driver, ScreeningEffects, drivers, quitting, screening_effects
from lungrisk.scoring.model_set import ModelSet
from lungrisk.scoring.typed import TypedPeople, read_people
from lungrisk.web.answers import DATE, FormAnswers
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.pages import page
from lungrisk.web.questions import EQUIVALENTS_SOURCE, asked_as, questions_for

_TRIALS = ("nlst", "nelson", "nelson1", "nelson2", "dlcst", "ukls", "hanse")
_LONGEST_ANSWER = 60
# A range whose ends are further apart than this factor says too little to weigh.
_WIDEST_USEFUL = 2
# How far years since quitting may be out, if they come from a year or an age.
_NEARLY_A_YEAR = 0.9


@dataclass(frozen=True)
class ResultPage:
    assessment: Assessment
    # The name of the question in the form that would settle most, if the decision is open.
    first_question: str | None
    # By result column.
    drivers: dict[str, list[Driver]]
    screening: ScreeningEffects
    can_weigh_screening: bool
    # The risk if the person goes on smoking, and if they stop.
    quitting: tuple[ModelResult, ModelResult] | None
    turns_on_a_year: bool

    @property
    def further_results(self) -> list[ModelResult]:
        """Those shown besides the programme's own."""
        return [*self.assessment.other_models, *(self.quitting or ()), *vars(self.screening).values()]


def routes(catalogue: ServerCatalogue) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    async def start() -> HTMLResponse:
        return _start_page(catalogue)

    @router.get("/programme/{name}")
    async def ask(name: str) -> HTMLResponse:
        return _consultation(catalogue, name, None) if name in catalogue.rules else _start_page(catalogue, 404)

    @router.post("/programme/{name}")
    async def answer(name: str, request: Request) -> HTMLResponse:
        async with request.form(max_files=0) as form:
            sent = [(field, str(text)[:_LONGEST_ANSWER]) for field, text in form.multi_items()]
        return _consultation(catalogue, name, sent) if name in catalogue.rules else _start_page(catalogue, 404)

    return router


def _start_page(catalogue: ServerCatalogue, status: int = 200) -> HTMLResponse:
    rules = [checked.rule for checked in catalogue.rules.values()]
    groups = {
        "Programmes and guidelines": [rule for rule in rules if rule.id not in _TRIALS],
        "Entry to a trial": [rule for rule in rules if rule.id in _TRIALS],
    }
    models = [model for name in catalogue.rules for model in catalogue.programme(name).results]
    return page("start.html", models, status, groups=groups)


def _consultation(catalogue: ServerCatalogue, programme: str, sent: list[tuple[str, str]] | None) -> HTMLResponse:
    """The questions; and once the form has been `sent`, the result or what is wrong."""
    model_set = catalogue.programme(programme)
    (checked,) = model_set.rules
    models = model_set.results
    needed = ["prior_lung_cancer", "age", "smoking_status", *checked.variables]
    needed += [name for chosen in models for name in chosen.model.inputs]
    further_models = (published("lcrat"), published("bach"), *catalogue.own_models)
    further_inputs = [name for chosen in further_models for name in chosen.model.inputs]
    questions = questions_for(needed, programme, catalogue.variables)
    all_questions = questions_for(needed + further_inputs, programme, catalogue.variables)

    answers = FormAnswers([(DATE, date.today().isoformat())] if sent is None else sent, catalogue.variables)
    person = None if sent is None else answers.read(all_questions)
    result = None if person is None else _result_page(catalogue, model_set, person, answers)
    if result is not None:
        models += [shown.model for shown in result.further_results if shown.model.model.id in catalogue.models]
    return page(
        "consultation.html",
        models,
        422 if answers.errors else 200,
        rule=checked.rule,
        questions=questions,
        optional=[] if sent is None else [question for question in all_questions if question not in questions],
        answers=answers,
        result=result,
        equivalents_source=EQUIVALENTS_SOURCE,
    )


def _result_page(
    catalogue: ServerCatalogue, model_set: ModelSet, person: TypedPeople, answers: FormAnswers
) -> ResultPage:
    assessment = assess(model_set, person, with_defaults=True)
    shown = {result.model.column for result in (*assessment.models, *assessment.other_models)}
    for model in catalogue.own_models:
        if model.column not in shown:
            assessment.other_models.append(apply_model(model, person))
    (eligibility,) = assessment.rules
    screening = screening_effects(person)
    with_and_without = quitting(person)
    return ResultPage(
        assessment=assessment,
        first_question=asked_as(eligibility.questions[0], eligibility.rule.id)[0] if eligibility.questions else None,
        drivers={result.model.column: drivers(result, person.people) for result in assessment.models},
        screening=screening,
        can_weigh_screening=_is_useful(screening.deaths) and _is_useful(screening.diagnoses),
        quitting=with_and_without if with_and_without and _is_useful(with_and_without[0]) else None,
        turns_on_a_year=answers.is_quit_rough and _turns_on_a_year(model_set, answers, eligibility.decision),
    )


def _is_useful(result: ModelResult) -> bool:
    return bool(result.low and result.high and result.high <= _WIDEST_USEFUL * result.low)


def _turns_on_a_year(model_set: ModelSet, answers: FormAnswers, decision: str) -> bool:
    """Whether having quit a little earlier or later would change the decision."""
    for shift in (-_NEARLY_A_YEAR, _NEARLY_A_YEAR):
        record = answers.record | {"quit_years": max(float(answers.record["quit_years"]) + shift, 0)}
        person = read_people([record.items()], answers.variables)
        if not person.faults and assess(model_set, person, with_defaults=False).rules[0].decision != decision:
            return True
    return False
