"""What could change a decision: which question to ask, which assumption, and how many years."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from lungrisk.arrays import Bools, Floats, Indices
from lungrisk.expressions.possibilities import possible
from lungrisk.expressions.tree import FILE_COLUMN, Call, Node, column_of, references
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.checks import would_be_impossible
from lungrisk.people.derivation import derive
from lungrisk.people.ranges import limits_of
from lungrisk.scoring.input_bounds import AMOUNTS, InputBounds, a_year_on, over_the_years
from lungrisk.scoring.judging import ASK, INVITE, NO, Judge
from lungrisk.scoring.scope import RISK
from lungrisk.spans import NotBoundable, as_span

YEARS_AHEAD = 10
# Nobody knows their pack-years.
_PARTS_OF_PACK_YEARS = ("cigarettes_per_day", "smoking_years")
# Answers that stand for what people say: a low one, a usual one and a high one.
_USUAL = {
    "age": (45, 62, 78),
    "cigarettes_per_day": (5, 15, 30),
    "smoking_years": (10, 25, 42),
    "quit_years": (3, 12, 25),
    "smoking_start_age": (15, 18, 25),
    "bmi": (21, 27, 34),
    "family_lung_cancer_count": (0, 1, 2),
}


@dataclass(frozen=True)
class Question:
    # A person's questions are asked from the highest down. NaN for those who are not asked it.
    rank: Floats
    # The share of usual answers that would settle the decision.
    settles: Floats

    @classmethod
    def first_of(cls, rows: Bools, *, settles: Bools) -> "Question":
        return cls(np.where(rows, np.inf, np.nan), (rows & settles).astype(float))

    def or_else(self, other: "Question") -> "Question":
        """Two questions that one answer serves."""
        return Question(np.fmax(self.rank, other.rank), np.minimum(self.settles + other.settles, 1))


def open_questions(judge: Judge) -> dict[str, Bools]:
    """For each unknown input, the people whose answer hangs on a part of the rule that reads it."""
    boxes, found = judge.boxes, dict[str, Bools]()
    for name, rows in _open_inputs(judge, judge.rule.condition, np.ones(boxes.size, dtype=bool)):
        for part in _PARTS_OF_PACK_YEARS if name == "pack_years" else (name,):
            rows_of_part = rows
            if name == "pack_years":
                # With both parts known, pack-years that have a range of their own are settled by the years.
                is_own_range = ~boxes.any_open(_PARTS_OF_PACK_YEARS) & (part == "smoking_years")
                rows_of_part = rows & (boxes.is_open(part) | is_own_range)
            found[part] = found.get(part, False) | (
                np.bincount(boxes.owner[rows_of_part], minlength=judge.people.size) > 0
            )
    # Each box has one level of a category, so it is between boxes that a category shows.
    read = set(judge.rule.inputs)
    read |= {"smoking_status"} if read.intersection(AMOUNTS) else set()
    read |= set(_PARTS_OF_PACK_YEARS) if "pack_years" in read else set()
    for name in (name for name, it in judge.variables.items() if it.levels and name in read):
        found[name] = judge.people.unknown(name) & (name == "smoking_status" or _differs_by_level(judge, name))
    # The rule, or a model, treats a gap as an answer of its own. Then any gap may matter.
    has_none = ~np.any([np.zeros(judge.people.size, dtype=bool), *found.values()], axis=0)
    for name in read - {"pack_years"} if has_none.any() else ():
        found[name] = found.get(name, False) | (has_none & judge.people.unknown(name))
    return {name: rows for name, rows in found.items() if rows.any()}


def _differs_by_level(judge: Judge, name: str) -> Bools:
    """Whether the rule reads the category itself, or hangs on a model that does."""
    if name in judge.rule.variables:
        return np.ones(judge.people.size, dtype=bool)
    models = {RISK + it.column for it in judge.rule.models if name in it.model.inputs}
    parts = (it for it in _comparisons(judge.rule.condition) if models & {one.key for one in references(it)})
    return np.asarray(np.any([judge.each_person(possible(it, judge.now)).is_open for it in parts], axis=0))


def _comparisons(node: Node) -> Iterator[Node]:
    if isinstance(node, Call) and node.operator in ("and", "or", "not"):
        for argument in node.arguments:
            yield from _comparisons(argument)
    else:
        yield node


def _open_inputs(judge: Judge, node: Node, rows: Bools) -> Iterator[tuple[str, Bools]]:
    if not (rows := rows & judge.each_person(possible(node, judge.now)).is_open[judge.boxes.owner]).any():
        return
    if isinstance(node, Call) and node.operator in ("and", "or", "not"):
        for argument in node.arguments:
            yield from _open_inputs(judge, argument, rows)
        return
    for reference in references(node):
        if reference.key.startswith(RISK):
            model = next(it for it in judge.rule.models if RISK + it.column == reference.key)
            yield from ((name, rows & needed) for name, needed in _open_inputs_of(model, judge.boxes))
        elif reference.key.startswith(FILE_COLUMN):
            cells = judge.cells(reference)[judge.places[judge.boxes.owner]]
            yield (
                column_of(reference),
                rows & (np.equal(cells, np.array(None)) if reference.type == "text" else np.isnan(cells)),
            )
        else:
            yield reference.key, rows & judge.boxes.is_open(reference.key)


def _open_inputs_of(chosen: ModelAt, boxes: InputBounds) -> Iterator[tuple[str, Bools]]:
    everyone = boxes.as_people(boxes.low)
    for name in (it for it in chosen.model.inputs if boxes.is_open(it).any()):
        lacking = everyone.with_constants({name: np.nan})
        try:
            needed = as_span(chosen.model.needed_by.get(name, lambda _: np.True_)(lacking)).high > 0
        except NotBoundable:
            needed = np.ones(boxes.size, dtype=bool)
        yield name, boxes.is_open(name) & needed


def _answers(judge: Judge, name: str, *, extreme: bool) -> list[float]:
    variable = judge.variables[name]
    low, high = limits_of(variable)
    if variable.kind != "number" or (variable.whole and high - low < 6):
        return list(range(int(low), int(high) + 1))
    usual = _USUAL.get(name) or (np.linspace(low, high, 5)[1:-1].tolist() if np.isfinite(high - low) else [-1, 0, 1])
    return [*usual, *(it for it in (max(low, 0.1) if low == 0 else low, high) if extreme and np.isfinite(it))]


def _if_told(judge: Judge, people: People, rows: Bools, name: str, answer: float) -> tuple[Judge, Bools]:
    """Those rows with this answer, and for whom it is a possible one."""
    told = People(people.size, people.values, ranges=people.ranges).take(rows)
    answers = np.fmin(np.fmax(answer, told.low(name)), told.high(name)) if name in told.ranges else answer
    # A category's range holds its levels, so another level is no answer at all.
    answers = np.full(told.size, answer if judge.variables[name].levels else answers, float)
    is_possible = ~would_be_impossible(told, name, answers)
    told.fill(name, answers, is_possible)
    told.drop_range(name, is_possible)
    derive(told)
    return judge.about(rows, told), is_possible


def in_order(judge: Judge, questions: dict[str, Bools]) -> dict[str, Question]:
    """By the share of usual answers that would settle the decision; between equals, by how far they would narrow
    the risks. Smoking status comes first, and family history before its details, which depend on them.
    """
    several = np.sum(list(questions.values()), axis=0) > 1
    found = {name: Question(np.where(rows, 0.0, np.nan), 1.0 * (rows & ~several)) for name, rows in questions.items()}
    for name in (it for it in questions if it in judge.variables):
        if (rows := questions[name] & several).any():
            settled, spread, tried = np.zeros((3, int(rows.sum())))
            for answer in _answers(judge, name, extreme=False):
                told, is_possible = _if_told(judge, judge.people, rows, name, answer)
                settled += is_possible & (told.decisions() != ASK)
                spread += is_possible * _spread(told)
                tried += is_possible
            found[name].settles[rows] = settled / np.maximum(tried, 1)
            found[name].rank[rows] = (settled - spread / 100) / np.maximum(tried, 1) + 2 * (name == "smoking_status")
    for child in (it for it in found if it.startswith("family_lung_cancer_") and "family_lung_cancer" in found):
        parent, rank = found["family_lung_cancer"].rank, found[child].rank
        np.copyto(parent, np.fmax(parent, rank + 1e-9), where=~np.isnan(parent))
    return found


def _spread(judge: Judge) -> Floats:
    """From 0, where the risks are known, towards 1."""
    spread = np.zeros(judge.people.size)
    for found in (judge.each_person(judge.risk(it)) for it in judge.rule.models):
        with np.errstate(all="ignore"):
            spread += np.nan_to_num(np.minimum(np.abs(np.log(found.high / np.maximum(found.low, 1e-5))), 20))
    return spread / (20 * max(len(judge.rule.models), 1))


def without_assumptions(judge: Judge, names: Iterable[str] | None = None) -> tuple[People, Bools]:
    """The people with assumed values unknown again, and who had any."""
    people = People(judge.people.size, dict(judge.people.values), ranges=dict(judge.people.ranges))
    has_any = np.zeros(people.size, dtype=bool)
    for name in judge.variables if names is None else names:
        people.fill(name, np.nan, rows := judge.people.marked(name, "assumed"))
        people.drop_range(name, rows)
        has_any |= rows
    return people, has_any


def rests_on_assumptions(judge: Judge, decisions: Indices) -> Bools:
    """A settled decision, if it is open without them; an open one, if another value of one would settle it."""
    depends, (people, has_any) = np.zeros(judge.people.size, dtype=bool), without_assumptions(judge)
    if (rows := has_any & (decisions != ASK)).any():
        unassumed = judge.about(rows, people.take(rows))
        depends[rows] = unassumed.decisions_in(unassumed.boxes) != decisions[rows]
    for name in judge.variables:
        people, is_assumed = without_assumptions(judge, [name])
        for answer in _answers(judge, name, extreme=True) if is_assumed.any() else ():
            if (rows := is_assumed & (decisions == ASK) & ~depends & (judge.people[name] != answer)).any():
                told, is_possible = _if_told(judge, people, rows, name, answer)
                depends[rows] = is_possible & (told.decisions_in(told.boxes) != ASK)
    return depends


def years_until_eligible(judge: Judge) -> Floats:
    """The first whole year in which the rule holds whatever the unknown values are; NaN if there is none."""
    boxes = judge.boxes
    # It must hold at one corner of the first box too. That is quick to try, and settles all who have no gap.
    is_first = np.diff(boxes.owner, prepend=-1) > 0
    corners = replace(boxes, high=boxes.low).take(is_first)
    found = _first_year(judge, corners.take(judge.decisions_in(over_the_years(corners, YEARS_AHEAD)) != NO))
    has_gap = np.bincount(boxes.owner, ~is_first | boxes.any_open(boxes.low), judge.people.size) > 0
    if (again := has_gap & ~np.isnan(found)).any():
        found[again] = _first_year(judge, boxes.take(again[boxes.owner]))[again]
    return found


def _first_year(judge: Judge, boxes: InputBounds) -> Floats:
    found = np.full(judge.people.size, np.nan)
    for year in range(1, YEARS_AHEAD + 1):
        if not boxes.size:
            break
        boxes = a_year_on(boxes)
        found[(judge.decisions_in(boxes) == INVITE) & np.isnan(found)] = year
        # Dropping those who are done costs about as much as a year.
        if (is_done := ~np.isnan(found)[boxes.owner]).sum() > boxes.size / 4:
            boxes = boxes.take(~is_done)
    return found
