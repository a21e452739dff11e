"""Reasons for a reader who has never seen the names of lungrisk's variables."""

import re

from lungrisk.models.catalogue import known_variables
from lungrisk.people.reasons import Reason, ReasonKind
from lungrisk.selection.reasons import in_words

_NAMES = {
    "birth_date": "date of birth",
    "quit_date": "date of quitting",
    "quit_age": "age at quitting",
    "death_date": "date of death",
    "lung_cancer_date": "date of lung cancer",
    "baseline_date": "date of the record",
}
_SENTENCES = {
    ReasonKind.FROM_PARTIAL_DATE: "{variable} is not exact, since only the year or month is given for the {value}",
    ReasonKind.NO_DAY: "only the year or month is given for the {variable}",
    ReasonKind.NOT_ALLOWED: "{variable} cannot be read or cannot be right (it should be {value})",
}


def plainly(reason: Reason) -> str:
    variables = known_variables()
    variable = variables.get(reason.variable)
    if reason.kind is ReasonKind.NOT_ALLOWED and variable is not None and variable.kind == "date":
        sentence = f"{reason.variable} cannot be read or cannot be right"
    elif reason.kind in _SENTENCES:
        sentence = _SENTENCES[reason.kind].format(variable=reason.variable, value=reason.value)
    else:
        sentence = str(reason)

    # A contradiction or a model's limit names its variables in its own text.
    def in_plain_name(word: re.Match[str]) -> str:
        name = word[0]
        has_code_name = name in variables and ("_" in name or name in ("bmi", "copd"))
        return _NAMES.get(name, in_words(name)) if has_code_name else name

    return re.sub(r"\w+", in_plain_name, sentence)
