"""Columns in which a blank stands for an answer, such as a flag that is 1 or blank.

Imputing copies the recorded values, so it would give everyone the answer that was written down.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from lungrisk.arrays import Bools, Floats
from lungrisk.cohorts.imputation.histories import PARENTS, children_of
from lungrisk.errors import InputError
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import NEVER, VARIABLES
from lungrisk.wording import people_count

# A variable may truly be constant, as sex is in a cohort of men, and still have a few gaps.
_FEW_GAPS, _FEW_PEOPLE = 0.1, 5
# Where several values were recorded, a cohort may well lack the usual one: a trial has no never-smokers.
_MANY_GAPS = 0.25
# It takes more where some zeros were recorded, or where nothing says that a user's own numbers can be 0.
_MOSTLY_GAPS = 0.5
# A few zeros, typed by someone who did not know the habit, change nothing.
_STRAYS = 0.05


def refuse_blanks_that_are_answers(
    variables: Mapping[str, Variable],
    values: Mapping[str, Floats],
    ranges: Mapping[str, tuple[Floats, Floats]],
    cohorts: Mapping[str, Bools],
) -> None:
    """Each cohort is judged alone, since each may have been coded in its own way."""
    findings, assumptions = [], []
    for variable in variables.values():
        suspect = next(_suspects(variable, values, ranges, cohorts), None)
        if suspect is None:
            continue
        where, blanks, recorded, meaning = suspect
        if recorded.min() == recorded.max():
            written = f"{variable.name} is {variable.spell(recorded[0])} wherever it is recorded{where}"
        else:
            nobody = "almost nobody" if variable.read(meaning) in recorded else "nobody"
            written = f"{variable.name} is recorded as {meaning} for {nobody}{where}"
        findings.append(f"{written}, and is not known for {people_count(blanks)}")
        if meaning:
            assumptions.append(f"{variable.name}={meaning}")
    if findings:
        cure = f", or add --assume {','.join(assumptions)}" if assumptions else ""
        raise InputError(
            f"{'; '.join(findings)}. A blank probably stands for another answer, which imputing could never give. "
            f"Write that answer in the file{cure}. If the values are truly unknown, assume the likeliest."
        )


def _suspects(
    variable: Variable,
    values: Mapping[str, Floats],
    ranges: Mapping[str, tuple[Floats, Floats]],
    cohorts: Mapping[str, Bools],
) -> Iterator[tuple[str, int, Floats, str]]:
    """Where, the number of blanks, the values recorded, and what a blank would mean."""
    name, parent = variable.name, PARENTS.get(variable.name)
    is_known = ~np.isnan(values[name])
    asked = parent.is_asked(values[parent.name]) if parent and parent.name in values else np.ones_like(is_known)
    is_blank, is_vague = asked & ~is_known, np.zeros_like(is_known)
    low = high = values[name]
    if name in ranges:
        low, high = (np.where(is_known, values[name], end) for end in ranges[name])
        could_be_none = ~(low > (_usual_value(variable) or 0))
        # A band such as 0-2 records the value 0. "Non-smoker" beside "ex-smoker" does not.
        is_vague = ~np.isnan(high) & could_be_none & is_blank
        # Someone who has smoked, now or before, has given an answer too.
        is_known = is_known | ~could_be_none
        is_blank &= could_be_none
    if name == "smoking_status":
        for sign in values.keys() & children_of(name):
            is_blank &= ~(values[sign] > 0)
    for where, rows in [("", np.ones_like(is_known)), *((f" in {label}", rows) for label, rows in cohorts.items())]:
        blanks, vague = int((is_blank & rows).sum()), int((is_vague & is_blank & rows).sum())
        share = blanks / max((asked & rows).sum(), 1)
        if blanks < _FEW_PEOPLE or share <= _FEW_GAPS or (vague and not variable.levels):
            continue
        recorded = np.concatenate([end[asked & is_known & rows & ~np.isnan(end)] for end in (low, high)])
        meaning = _unwritten_answer(variable, recorded, share, is_vague=vague > blanks / 2) if recorded.size else None
        if meaning is not None:
            yield where, blanks, recorded, meaning


def _usual_value(variable: Variable) -> float | None:
    """The answer that people leave unwritten: no, none, never, or the commonest group."""
    if variable.name == "smoking_status":
        return NEVER
    if variable.levels:
        return None if variable.reference is None else variable.read(variable.reference)
    is_count = variable.reference == "0" and variable.low == 0
    # A relative with lung cancer makes the count 1 or more, and the flag is judged in its place.
    return 0 if variable.kind == "flag" or (is_count and variable.name not in PARENTS) else None


def _unwritten_answer(variable: Variable, recorded: Floats, share: float, *, is_vague: bool) -> str | None:
    """What the blanks would mean, if the recorded values lack an answer that nearly any cohort has."""
    usual, is_constant = _usual_value(variable), recorded.min() == recorded.max()
    if usual is not None and usual not in recorded and (is_constant or is_vague or share > _MANY_GAPS):
        return variable.spell(usual)
    if usual == 0 and not variable.levels and share > _MOSTLY_GAPS and np.mean(recorded == 0) < _STRAYS:
        return "0"
    if variable.levels and is_constant and not is_vague:
        # A user's own category has only the levels that the file shows.
        return next((level for level in reversed(variable.levels) if level != variable.spell(recorded[0])), "")
    if variable.kind == "number" and variable.name not in VARIABLES and recorded.min() == 1:
        levels, counts = np.unique(recorded, return_counts=True)
        is_count = (levels % 1 == 0).all() and counts.argmax() == 0
        if is_constant or (is_count and share > _MOSTLY_GAPS):
            return "0"
    return None
