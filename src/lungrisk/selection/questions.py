"""What could change a decision: which question to ask, and which assumption."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.expressions.tree import FILE_COLUMN, Call, Node, column_of, references
from lungrisk.models.model import Model
from lungrisk.people.batch import People
from lungrisk.people.checks import would_be_impossible
from lungrisk.people.derivation import derive
from lungrisk.people.ranges import limits_of
from lungrisk.people.variable import Variable
from lungrisk.scoring.input_bounds import AMOUNTS, REGIONS_AT_ONCE, InputBounds
from lungrisk.scoring.rule_bounds import ASK, RuleBounds
from lungrisk.scoring.scope import RISK
from lungrisk.spans import NotBoundable, as_span

# Nobody knows their pack-years.
_PARTS_OF_PACK_YEARS = ("cigarettes_per_day", "smoking_years")
# Answers that stand for what people say: a low one, a usual one and a high one.
_USUAL_ANSWERS = {
    "age": (45, 62, 78),
    "cigarettes_per_day": (5, 15, 30),
    "smoking_years": (10, 25, 42),
    "quit_years": (3, 12, 25),
    "smoking_start_age": (15, 18, 25),
    "bmi": (21, 27, 34),
    "family_lung_cancer_count": (0, 1, 2),
}
# Of the logarithm of the highest possible risk over the lowest.
_WIDEST_SPREAD = 20


@dataclass(frozen=True)
class Question:
    # A person's questions are asked from the highest down. NaN for those who are not asked it.
    rank: Floats
    # The share of usual answers that would settle the decision.
    settles: Floats

    @classmethod
    def asked_first(cls, rows: Bools, *, settles: Bools) -> "Question":
        return cls(np.where(rows, np.inf, np.nan), (rows & settles).astype(float))

    def joined_with(self, other: "Question") -> "Question":
        """Two questions that one answer serves."""
        return Question(np.fmax(self.rank, other.rank), np.minimum(self.settles + other.settles, 1))


def open_questions(bounds: RuleBounds) -> dict[str, Bools]:
    """For each unknown input, the people whose answer hangs on a part of the rule that reads it."""
    regions, people = bounds.regions, bounds.people
    nobody = np.zeros(people.size, dtype=bool)
    asked: defaultdict[str, Bools] = defaultdict(nobody.copy)
    for name, rows in _open_inputs(bounds, bounds.rule.condition, np.ones(regions.size, dtype=bool)):
        for question, its_rows in _as_questions(name, rows, regions).items():
            asked[question] |= regions.people_with(its_rows, people.size)

    inputs = set(bounds.rule.inputs)
    if not inputs.isdisjoint(AMOUNTS):
        inputs.add("smoking_status")
    if "pack_years" in inputs:
        inputs.update(_PARTS_OF_PACK_YEARS)
    # Each region has one level of a category, so it is between regions that a category shows.
    for name, variable in bounds.variables.items():
        if variable.levels and name in inputs:
            asked[name] = people.unknown(name) & (name == "smoking_status" or _differs_by_level(bounds, name))
    # The rule, or a model, treats a gap as an answer of its own. Then any gap may matter.
    has_no_question = ~np.any([nobody, *asked.values()], axis=0)
    if has_no_question.any():
        for name in inputs - {"pack_years"}:
            asked[name] |= has_no_question & people.unknown(name)
    return {name: rows for name, rows in asked.items() if rows.any()}


def open_inputs(bounds: RuleBounds) -> dict[str, Bools]:
    """The same, but by the inputs as the rule and its models name them."""
    regions, people = bounds.regions, bounds.people
    inputs = {name: np.zeros(people.size, dtype=bool) for name in bounds.variables}
    for name, rows in _open_inputs(bounds, bounds.rule.condition, np.ones(regions.size, dtype=bool)):
        if name in inputs:
            inputs[name] |= regions.people_with(rows, people.size)
    for name in bounds.rule.inputs:
        if bounds.variables[name].levels:
            inputs[name] = people.unknown(name) & _differs_by_level(bounds, name)
    return inputs


def _as_questions(name: str, rows: Bools, regions: InputBounds) -> dict[str, Bools]:
    """What to ask, and in which regions, to learn an input."""
    if name != "pack_years":
        return {name: rows}
    # With both parts known, pack-years that have a range of their own are settled by the years.
    has_own_range = ~regions.any_open(_PARTS_OF_PACK_YEARS)
    return {
        "cigarettes_per_day": rows & regions.is_open("cigarettes_per_day"),
        "smoking_years": rows & (regions.is_open("smoking_years") | has_own_range),
    }


def _differs_by_level(bounds: RuleBounds, name: str) -> Bools:
    """Whether the rule reads the category itself, or hangs on a model that does."""
    if name in bounds.rule.variables:
        return np.ones(bounds.people.size, dtype=bool)
    risks_reading_it = {RISK + chosen.column for chosen in bounds.rule.models if name in chosen.model.inputs}
    is_open = np.zeros(bounds.people.size, dtype=bool)
    for comparison in _comparisons(bounds.rule.condition):
        if any(reference.key in risks_reading_it for reference in references(comparison)):
            is_open |= bounds.condition(comparison).is_open
    return is_open


def _comparisons(node: Node) -> Iterator[Node]:
    if isinstance(node, Call) and node.operator in ("and", "or", "not"):
        for argument in node.arguments:
            yield from _comparisons(argument)
    else:
        yield node


def _open_inputs(bounds: RuleBounds, node: Node, rows: Bools) -> Iterator[tuple[str, Bools]]:
    """Each input that this part of the rule reads, with those of the regions in which both are open."""
    regions = bounds.regions
    rows = rows & bounds.condition(node).is_open[regions.person]
    if not rows.any():
        return
    if isinstance(node, Call) and node.operator in ("and", "or", "not"):
        for argument in node.arguments:
            yield from _open_inputs(bounds, argument, rows)
        return
    models = {RISK + chosen.column: chosen.model for chosen in bounds.rule.models}
    for reference in references(node):
        if reference.key in models:
            for name, is_needed in _open_inputs_of_model(models[reference.key], regions):
                yield name, rows & is_needed
        elif reference.key.startswith(FILE_COLUMN):
            cells = bounds.cells(reference)[bounds.places[regions.person]]
            is_empty = np.equal(cells, np.array(None)) if reference.type == "text" else np.isnan(cells)
            yield column_of(reference), rows & is_empty
        else:
            yield reference.key, rows & regions.is_open(reference.key)


def _open_inputs_of_model(model: Model, regions: InputBounds) -> Iterator[tuple[str, Bools]]:
    people = regions.as_people(regions.low)
    for name in model.inputs:
        if not regions.is_ever_open(name):
            continue
        is_open = regions.is_open(name).copy()
        if name in model.needed_by:
            # Where that cannot be told, it may be needed.
            with suppress(NotBoundable):
                is_open &= as_span(model.needed_by[name](people.with_constants({name: np.nan}))).high > 0
        yield name, is_open


def _answers_to_try(variable: Variable, *, with_extremes: bool) -> list[float]:
    low, high = limits_of(variable)
    if variable.kind != "number" or (variable.whole and high - low < 6):
        return list(range(int(low), int(high) + 1))
    answers: list[float]
    if variable.name in _USUAL_ANSWERS:
        answers = [*_USUAL_ANSWERS[variable.name]]
    elif np.isfinite(high - low):
        answers = np.linspace(low, high, 5)[1:-1].tolist()
    else:
        answers = [-1, 0, 1]
    if with_extremes:
        # An amount of 0 would contradict having smoked.
        answers += [end for end in (low or 0.1, high) if np.isfinite(end)]
    return answers


def _if_told(
    bounds: RuleBounds, people: People, places: Indices, name: str, answers: Floats
) -> tuple[RuleBounds, Bools]:
    """The people in those places, each with an answer, and for whom it is a possible one."""
    told = People(people.size, people.values, ranges=people.ranges).at(places)
    # A number moves into its range. A category's range holds its levels, so another level is no answer at all.
    if name in told.ranges and not bounds.variables[name].levels:
        answers = np.fmin(np.fmax(answers, told.low(name)), told.high(name))
    is_possible = ~would_be_impossible(told, name, answers)
    told.fill(name, answers, is_possible)
    told.drop_range(name, is_possible)
    derive(told)
    return bounds.of_rows(places, told), is_possible


def in_order(bounds: RuleBounds, asked: dict[str, Bools]) -> dict[str, Question]:
    """Rank the questions by the share of usual answers that would settle the decision.

    Between equals, it is by how far they would narrow the risks. Smoking status comes first, and family history
    before its details, which depend on them.
    """
    has_several = np.sum(list(asked.values()), axis=0) > 1
    questions = {}
    for name, is_asked in asked.items():
        question = Question(np.where(is_asked, 0.0, np.nan), (is_asked & ~has_several).astype(float))
        rows = is_asked & has_several
        if name in bounds.variables and rows.any():
            question.rank[rows], question.settles[rows] = _try_usual_answers(bounds, name, rows)
        questions[name] = question
    put_family_history_first(questions)
    return questions


def put_family_history_first(questions: dict[str, Question]) -> None:
    """Before its details, which depend on it."""
    if "family_lung_cancer" in questions:
        rank = questions["family_lung_cancer"].rank
        for name, detail in questions.items():
            if name.startswith("family_lung_cancer_"):
                np.copyto(rank, np.fmax(rank, detail.rank + 1e-9), where=~np.isnan(rank))


def _try_usual_answers(bounds: RuleBounds, name: str, rows: Bools) -> tuple[Floats, Floats]:
    """For those rows: the question's rank, and the share of answers that settle the decision."""
    places = np.flatnonzero(rows)
    settled, spread, tried = np.zeros((3, places.size))
    usual = np.array(_answers_to_try(bounds.variables[name], with_extremes=False), dtype=float)
    at_once = max(REGIONS_AT_ONCE // int(rows[bounds.regions.person].sum()), 1)
    for start in range(0, usual.size, at_once):
        answers = usual[start : start + at_once]
        everyone_for_each = np.tile(places, answers.size)
        told, is_possible = _if_told(bounds, bounds.people, everyone_for_each, name, answers.repeat(places.size))
        by_answer = (answers.size, places.size)
        settled += (is_possible & (told.decisions() != ASK)).reshape(by_answer).sum(axis=0)
        tried += is_possible.reshape(by_answer).sum(axis=0)
        # One by one, so that no digit depends on how many are tried at once.
        for spread_if_told in (is_possible * _spread_of_risks(told)).reshape(by_answer):
            spread += spread_if_told
    tried = np.maximum(tried, 1)
    head_start = 2 if name == "smoking_status" else 0
    return (settled - spread / 100) / tried + head_start, settled / tried


def _spread_of_risks(bounds: RuleBounds) -> Floats:
    """From 0, where the risks are known, towards 1."""
    spread = np.zeros(bounds.people.size)
    for model in bounds.rule.models:
        risk = bounds.risk(model)
        with np.errstate(all="ignore"):
            log_ratio = np.abs(np.log(risk.high / np.maximum(risk.low, 1e-5)))
        spread += np.nan_to_num(np.minimum(log_ratio, _WIDEST_SPREAD))
    return spread / (_WIDEST_SPREAD * max(len(bounds.rule.models), 1))


def without_assumptions(bounds: RuleBounds, names: Iterable[str] | None = None) -> tuple[People, Bools]:
    """The people with assumed and unrecorded values unknown again, and who had any."""
    people = People(bounds.people.size, dict(bounds.people.values), ranges=dict(bounds.people.ranges))
    has_assumptions = np.zeros(people.size, dtype=bool)
    for name in bounds.variables if names is None else names:
        is_assumed = bounds.people.marked(name, "assumed", "unrecorded")
        people.fill(name, np.nan, is_assumed)
        people.drop_range(name, is_assumed)
        has_assumptions |= is_assumed
    return people, has_assumptions


def rests_on_assumptions(bounds: RuleBounds, decisions: Indices) -> Bools:
    """A settled decision, if it is open without them; an open one, if another value of one would settle it."""
    rests = np.zeros(bounds.people.size, dtype=bool)
    people, has_assumptions = without_assumptions(bounds)
    rows = has_assumptions & (decisions != ASK)
    if rows.any():
        unassumed = bounds.of_rows(rows, people.take(rows))
        rests[rows] = unassumed.decisions_in(unassumed.regions) != decisions[rows]
    for name, variable in bounds.variables.items():
        people, is_assumed = without_assumptions(bounds, [name])
        if not is_assumed.any():
            continue
        for answer in _answers_to_try(variable, with_extremes=True):
            rows = is_assumed & (decisions == ASK) & ~rests & (bounds.people[name] != answer)
            if rows.any():
                places = np.flatnonzero(rows)
                told, is_possible = _if_told(bounds, people, places, name, np.full(places.size, answer, dtype=float))
                rests[rows] = is_possible & (told.decisions_in(told.regions) != ASK)
    return rests
