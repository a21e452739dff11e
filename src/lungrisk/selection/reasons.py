"""Why a rule is not met, in plain words."""

from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from lungrisk.arrays import Bools, Indices
from lungrisk.expressions.possibilities import possible
from lungrisk.expressions.tree import FILE_COLUMN, Call, Constant, Node, Reference, references
from lungrisk.people.reasons import Note, Reason, ReasonKind
from lungrisk.people.vocabulary import NEVER
from lungrisk.scoring.checked_rule import CheckedRule
from lungrisk.scoring.judging import ASK, INVITE, NO, WAIT, Judge
from lungrisk.scoring.model_set import Results
from lungrisk.scoring.scope import RISK
from lungrisk.wording import listed

# What is true of a value for which each comparison fails.
_FAILS = {">=": "under {}", ">": "not over {}", "<=": "over {}", "<": "{} or more", "=": "not {}", "<>": "{}"}
_HOLDS = {">=": "{} or more", ">": "over {}", "<=": "{} or less", "<": "under {}", "=": "{}", "<>": "not {}"}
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


def in_words(name: str) -> str:
    return _WORDS.get(name, name.replace("_", " "))


def why_not(judge: Judge) -> list[Note]:
    """For people who cannot meet the rule: the first of its conditions that they fail."""
    everyone = np.ones(judge.people.size, dtype=bool)
    notes = list(_failures(judge, judge.rule.condition, everyone))
    unexplained = ~np.any([~everyone, *(rows for _, rows in notes)], axis=0)
    return [*notes, (Reason(ReasonKind.FAILS_WHATEVER_IS_UNKNOWN), unexplained)]


def remarks_on(checked: CheckedRule, results: Results, decisions: Indices) -> list[Note]:
    """What is said of a decision, besides the condition that fails and the questions."""
    rule, has_gap = checked.rule, np.isnan(results.answers[checked.rule.id])
    # A value that cannot be right is as unknown as a gap, but someone should put it right.
    faults = [
        (reason, rows & (decisions == ASK))
        for reason, rows in results.why_unknown(checked)
        if reason.kind not in (ReasonKind.MISSING, ReasonKind.NOT_DEFINED)
    ]
    return [
        (Reason(ReasonKind.NOT_ASKED, value=rule.also_qualify), (decisions == NO) & bool(rule.also_qualify)),
        (Reason(ReasonKind.MEETS, value=rule.name), (decisions == INVITE) & ~has_gap),
        (Reason(ReasonKind.MEETS_WHATEVER_IS_UNKNOWN, value=rule.name), (decisions == INVITE) & has_gap),
        (Reason(ReasonKind.MEETS_BUT_WAITS, value=rule.name), decisions == WAIT),
        *faults,
    ]


def checklist(judge: Judge, node: Node | None = None) -> list[tuple[str, bool | None]]:
    """For one person: each condition that must hold, and whether it does. None if that is open."""
    parts = _joined_by("and", node or judge.rule.condition)
    found = []
    for part in parts:
        # Of several ways to qualify, one that this person has is the reason.
        met = [it for it in _joined_by("or", part) if _holds(judge, it)]
        found += (
            checklist(judge, met[0]) if met and met[0] is not part else [(_wording(judge, part), _holds(judge, part))]
        )
    return found


def _holds(judge: Judge, node: Node) -> bool | None:
    found = judge.each_person(possible(node, judge.now))
    return True if found.must_hold[0] else None if found.can_hold[0] else False


def _joined_by(operator: str, node: Node) -> list[Node]:
    if isinstance(node, Call) and node.operator == operator:
        return [part for it in node.arguments for part in _joined_by(operator, it)]
    return [node]


def _wording(judge: Judge, node: Node, *, is_inner: bool = False) -> str:
    if not (isinstance(node, Call) and node.operator in ("and", "or")):
        return _spelt(judge, node)[1]
    parts = [_wording(judge, it, is_inner=True) for it in _joined_by(node.operator, node)]
    if node.operator == "and":
        return listed(parts)
    return f"({' or '.join(parts)})" if is_inner else "; or ".join(parts)


def _failures(judge: Judge, node: Node, rows: Bools) -> Iterator[Note]:
    if isinstance(node, Call) and node.operator in ("and", "or"):
        for argument in node.arguments:
            fails = rows & ~judge.each_person(possible(argument, judge.now)).can_hold
            if fails.any():
                yield from _failures(judge, argument, fails)
            rows = rows & ~fails if node.operator == "and" else rows
        return
    has_none = rows & np.isnan(judge.each_person(possible(node, judge.now)).low)
    subject, _, failure = _spelt(judge, node)
    yield Reason(ReasonKind.CONDITION_NOT_DEFINED, value=subject), has_none
    yield Reason(ReasonKind.FAILS_CONDITION, value=failure), rows & ~has_none


def compared_with_a_number(node: Node) -> tuple[Reference, str, float] | None:
    if not isinstance(node, Call) or node.operator not in _FAILS:
        return None
    (left, right), operator = node.arguments, node.operator
    if isinstance(left, Constant):
        left, right, operator = right, left, operator.translate(str.maketrans("<>", "><")).replace("><", "<>")
    left = left.arguments[0] if isinstance(left, Call) and left.operator == "floor" else left
    if isinstance(left, Reference) and isinstance(right, Constant) and isinstance(right.value, float):
        return left, operator, right.value
    return None


def _subject(judge: Judge, reference: Reference) -> str:
    for model in (it for it in judge.rule.models if RISK + it.column == reference.key):
        return f"{model.model.name} risk" if model.is_risk else model.label
    return in_words(reference.key.removeprefix(FILE_COLUMN))


def _spelt(judge: Judge, node: Node) -> tuple[str, str, str]:
    """What the condition is about, what it means to meet it, and what to fail it."""
    if isinstance(node, Reference):
        return (name := _subject(judge, node)), name, f"no {name}"
    if (parts := compared_with_a_number(node)) is None:
        if isinstance(node, Call) and node.operator == "not" and isinstance(node.arguments[0], Reference):
            return (name := _subject(judge, node.arguments[0])), f"no {name}", f"has {name}"
        names = listed(dict.fromkeys(_subject(judge, it) for it in references(node))) or "anything"
        return (name := f"the condition on {names}"), name, f"{name} is not met"
    (reference, operator, value), models = parts, {RISK + it.column: it for it in judge.rule.models}
    if (reference.key, operator, value) == ("smoking_status", "<>", NEVER):
        return "smoking", "has smoked", "never smoked"
    name, number = _subject(judge, reference), f"{value:g}"
    if model := models.get(reference.key):
        number = f"{Decimal(repr(value)).scaleb(2).normalize():f}%" if model.is_risk else number
    elif reference.key in judge.variables and judge.variables[reference.key].levels:
        number = judge.variables[reference.key].spell(value)
    start = f"{name} {'is ' * (operator in ('=', '<>'))}"
    return name, start + _HOLDS[operator].format(number), start + _FAILS[operator].format(number)
