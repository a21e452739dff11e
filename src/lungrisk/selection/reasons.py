"""Why a rule is met or not, with its conditions in plain words."""

from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from lungrisk.arrays import Bools, Indices
from lungrisk.expressions.tree import FILE_COLUMN, Call, Constant, Node, Reference, references
from lungrisk.models.model import ModelAt
from lungrisk.people.reasons import Note, Reason, ReasonKind
from lungrisk.people.vocabulary import NEVER
from lungrisk.scoring.checked_rule import CheckedRule
from lungrisk.scoring.model_set import RisksAndAnswers
from lungrisk.scoring.rule_bounds import ASK, INVITE, NO, WAIT, RuleBounds
from lungrisk.scoring.scope import RISK
from lungrisk.wording import listed

# What is true of a value for which each comparison fails, and for which it holds.
_FAILS = {">=": "under {}", ">": "not over {}", "<=": "over {}", "<": "{} or more", "=": "is not {}", "<>": "is {}"}
_HOLDS = {">=": "{} or more", ">": "over {}", "<=": "{} or less", "<": "under {}", "=": "is {}", "<>": "is not {}"}
_WITH_SIDES_SWAPPED = {">=": "<=", ">": "<", "<=": ">=", "<": ">", "=": "=", "<>": "<>"}
_WORDS = {
    "smoking_years": "years smoked",
    "quit_years": "years since quitting",
    "pack_years": "pack-years",
    "cigarettes_per_day": "cigarettes a day",
    "smoking_start_age": "age at starting",
    "bmi": "BMI",
    "copd": "COPD",
    "family_lung_cancer": "family history of lung cancer",
    "family_lung_cancer_early": "lung cancer in a relative under 60",
    "family_lung_cancer_count": "number of relatives with lung cancer",
    "personal_cancer": "earlier cancer",
    "prior_lung_cancer": "earlier lung cancer",
    "asbestos": "work with asbestos",
    "deceased": "whether they have died",
}


class _ConditionWords(NamedTuple):
    subject: str
    if_met: str
    if_failed: str


def in_words(name: str) -> str:
    return _WORDS.get(name, name.replace("_", " "))


def why_not(bounds: RuleBounds, is_refused: Bools) -> list[Note]:
    """For people who cannot meet the rule: the first of its conditions that they fail."""
    notes = list(_failures(bounds, bounds.rule.condition, is_refused))
    unexplained = is_refused.copy()
    for _, rows in notes:
        unexplained &= ~rows
    return [*notes, (Reason(ReasonKind.FAILS_WHATEVER_IS_UNKNOWN), unexplained)]


def notes_on_decisions(checked: CheckedRule, results: RisksAndAnswers, decisions: Indices) -> list[Note]:
    """What is said of a decision, besides the condition that fails and the questions."""
    rule = checked.rule
    has_gap = np.isnan(results.answers[rule.id])
    notes = [
        (Reason(ReasonKind.MEETS, value=rule.name), (decisions == INVITE) & ~has_gap),
        (Reason(ReasonKind.MEETS_WHATEVER_IS_UNKNOWN, value=rule.name), (decisions == INVITE) & has_gap),
        (Reason(ReasonKind.MEETS_BUT_WAITS, value=rule.name), decisions == WAIT),
    ]
    if rule.also_qualify:
        notes.append((Reason(ReasonKind.NOT_ASKED, value=rule.also_qualify), decisions == NO))
    # A value that cannot be right is as unknown as a gap, but someone should put it right.
    for reason, rows in results.why_unknown(checked):
        if reason.kind not in (ReasonKind.MISSING, ReasonKind.NOT_DEFINED):
            notes.append((reason, rows & (decisions == ASK)))
    return notes


def checklist(bounds: RuleBounds, node: Node | None = None) -> list[tuple[str, bool | None]]:
    """For one person: each condition that must hold, and whether it does. None if that is open."""
    conditions = []
    for part in joined_by("and", node or bounds.rule.condition):
        ways_met = [way for way in joined_by("or", part) if _holds(bounds, way)]
        if ways_met and ways_met[0] is not part:
            # Of several ways to qualify, one that this person has is the reason.
            conditions += checklist(bounds, ways_met[0])
        else:
            conditions.append((_requirement(bounds, part), _holds(bounds, part)))
    return conditions


def _holds(bounds: RuleBounds, node: Node) -> bool | None:
    outcome = bounds.condition(node)
    if outcome.must_hold[0]:
        return True
    return None if outcome.can_hold[0] else False


def joined_by(operator: str, node: Node) -> list[Node]:
    if isinstance(node, Call) and node.operator == operator:
        return [part for argument in node.arguments for part in joined_by(operator, argument)]
    return [node]


def _requirement(bounds: RuleBounds, node: Node, *, is_inner: bool = False) -> str:
    if not (isinstance(node, Call) and node.operator in ("and", "or")):
        return _words_for(bounds, node).if_met
    parts = [_requirement(bounds, part, is_inner=True) for part in joined_by(node.operator, node)]
    if node.operator == "and":
        return listed(parts)
    return f"({' or '.join(parts)})" if is_inner else "; or ".join(parts)


def _failures(bounds: RuleBounds, node: Node, rows: Bools) -> Iterator[Note]:
    if isinstance(node, Call) and node.operator in ("and", "or"):
        for argument in node.arguments:
            fails = rows & ~bounds.condition(argument).can_hold
            if fails.any():
                yield from _failures(bounds, argument, fails)
            if node.operator == "and":
                rows = rows & ~fails
        return
    outcome = bounds.condition(node)
    is_undefined = rows & ~(outcome.can_hold | outcome.can_fail)
    words = _words_for(bounds, node)
    yield Reason(ReasonKind.CONDITION_NOT_DEFINED, value=words.subject), is_undefined
    yield Reason(ReasonKind.FAILS_CONDITION, value=words.if_failed), rows & ~is_undefined


def compared_with_a_number(node: Node) -> tuple[Reference, str, float] | None:
    """The parts of a condition such as `age >= 50`, whichever way round it is written."""
    if not isinstance(node, Call) or node.operator not in _FAILS:
        return None
    left, right = node.arguments
    operator = node.operator
    if isinstance(left, Constant):
        left, right = right, left
        operator = _WITH_SIDES_SWAPPED[operator]
    if isinstance(left, Call) and left.operator == "floor":
        left = left.arguments[0]
    if isinstance(left, Reference) and isinstance(right, Constant) and isinstance(right.value, float):
        return left, operator, right.value
    return None


def _model_named_by(bounds: RuleBounds, reference: Reference) -> ModelAt | None:
    return next((model for model in bounds.rule.models if RISK + model.column == reference.key), None)


def _subject(bounds: RuleBounds, reference: Reference) -> str:
    model = _model_named_by(bounds, reference)
    if model is None:
        return in_words(reference.key.removeprefix(FILE_COLUMN))
    return f"{model.model.name} risk" if model.is_risk else model.label


def _words_for(bounds: RuleBounds, node: Node) -> _ConditionWords:
    comparison = compared_with_a_number(node)
    if comparison is not None:
        return _words_for_comparison(bounds, *comparison)
    if isinstance(node, Reference):
        subject = _subject(bounds, node)
        return _ConditionWords(subject, subject, f"no {subject}")
    if isinstance(node, Call) and node.operator == "not" and isinstance(node.arguments[0], Reference):
        subject = _subject(bounds, node.arguments[0])
        return _ConditionWords(subject, f"no {subject}", f"has {subject}")
    names = listed(dict.fromkeys(_subject(bounds, reference) for reference in references(node)))
    subject = f"the condition on {names or 'anything'}"
    return _ConditionWords(subject, subject, f"{subject} is not met")


def _words_for_comparison(bounds: RuleBounds, reference: Reference, operator: str, value: float) -> _ConditionWords:
    if (reference.key, operator, value) == ("smoking_status", "<>", NEVER):
        return _ConditionWords("smoking", "has smoked", "never smoked")
    model = _model_named_by(bounds, reference)
    variable = bounds.variables.get(reference.key)
    if model is not None and model.is_risk:
        number = f"{Decimal(repr(value)).scaleb(2).normalize():f}%"
    elif variable is not None and variable.levels:
        number = variable.spell(value)
    else:
        number = f"{value:g}"
    subject = _subject(bounds, reference)
    return _ConditionWords(
        subject, f"{subject} {_HOLDS[operator].format(number)}", f"{subject} {_FAILS[operator].format(number)}"
    )
