"""The words in which a programme's list says that someone is not to be invited. They only ever prompt a question."""

import re

from lungrisk.people.variable import plain_name

DEAD = "deceased|dead|died|death|expired|passed ?away|dec ?d|r ?i ?p|d ?o ?d"
_LUNG_CANCER = (
    "(lung|bronchial) (cancer|ca|carcinoma|adenocarcinoma|malignancy|tumou?r)|(ca|cancer|carcinoma) (of )?(the )?lung"
    "|n?sclc"
)
_PLACE = "(the |our )?(practice|area|surgery|country|list|programme|program|gp|clinic|uk)"
_OFFER = "(the |a |an )?(screen\\w*|invit\\w*|lhc|lung|ct|ldct|scan|contact|programme|program)"
_LEFT = (
    f"moved (away|out|abroad|house|to)|left {_PLACE}|gone away|de ?registered|deducted|transferred out|emigrated"
    "|relocated|out of area|no longer registered"
)
_PALLIATIVE = "palliative|end of life|hospice|terminally ill"
_UNWILLING = (
    f"opt(ed|s)? ?out|(do not|don t|not to) (contact|invite|call|screen)|dnc|(declined?|refused?) {_OFFER}"
    f"|{_OFFER} (declined|refused)|withdr[ae]wn? consent|consent withdrawn|not interested"
)
_ALONE = "(patient |pt |has )?({})"

# These are for Polars too, and for text that `in_plain_words` has been through.
SAYS_SO_ANYWHERE = rf"\b({_LEFT}|{_PALLIATIVE}|{_UNWILLING})\b|^{_ALONE.format('moved')}$"
# In a note, these may be said of anyone.
DEATH_OR_LUNG_CANCER = rf"\b({DEAD}|{_LUNG_CANCER})\b"
NAME_OF_THE_SCREENING = "lung (cancer|ca) (screen|risk|check)"
# Under another header, "left" may be a side, and "declined" an answer that was not given.
SAYS_SO_AS_A_STATUS = (
    rf"{SAYS_SO_ANYWHERE}|^{_ALONE.format('left|declined|refused|withdrawn|withdrew|inactive|excluded|' + DEAD)}"
    r"( (on |in |by )?\d.*| by .*)?$"
)
_HEADER_SAYS_SO = re.compile(
    rf"\b({_LEFT}|{_PALLIATIVE}|{_UNWILLING}|moved|declined|refused|withdrawn|excluded?|exclusions?)\b"
    r"|^(date |has )?left( date| on)?$"
)
_HEADER_OF_A_STATUS = re.compile(
    r"stat|outcome|note|comment|remark|flag|reason|active|response|invit|contact|regist|consent|screen"
    r"|memo\b|info\b|free text|diagnos[ie]s|problem"
)
_HEADER_OF_ANOTHER_SUBJECT = re.compile(
    r"smok|\bcig|tobacco|cessation|quit|nrt|vacc|\bflu\b|\brace\b|ethnic|alcohol|marital|employ|insur|statin|spiro"
    r"|spouse|partner|mother|father|famil|\bsms\b|research"
)
# The meanings that need no asking, for a whole cell.
_PLAIN_MEANINGS = {
    "none": "active|alive|living|registered|current|currently registered|eligible|ok|none",
    "deceased": "(inactive )?" + _ALONE.format(DEAD),
    "left": _ALONE.format(f"moved|left|{_LEFT}"),
    "palliative": f"({_PALLIATIVE})( care)?",
    "yes": _ALONE.format(f"declined|refused|withdrawn|excluded|{_UNWILLING}"),
}
_NEGATION = re.compile(r"\b(not?|non|never)\b")


def in_plain_words(text: str) -> str:
    return re.sub(r"[\W_]+", " ", text.lower()).strip()


def _header_in_words(column: str) -> str:
    return in_plain_words(plain_name(re.sub("(?<=[a-z])(?=[A-Z])", " ", column)))


def is_of_another_subject(column: str) -> bool:
    return bool(_HEADER_OF_ANOTHER_SUBJECT.search(_header_in_words(column)))


def is_a_status(column: str) -> bool:
    return bool(_HEADER_OF_A_STATUS.search(_header_in_words(column)))


def header_excludes(column: str) -> bool:
    return bool(_HEADER_SAYS_SO.search(_header_in_words(column))) and not is_of_another_subject(column)


def cell_excludes(cell: str) -> bool:
    """In a column that is known to give reasons not to invite."""
    words = re.sub(NAME_OF_THE_SCREENING, "screen", in_plain_words(cell))
    return bool(re.search(f"{SAYS_SO_AS_A_STATUS}|{DEATH_OR_LUNG_CANCER}", words))


def is_a_dated_death(cell: str) -> bool:
    return bool(re.fullmatch(rf"{_ALONE.format(DEAD)} (on |in )?\d[\d ]*", in_plain_words(cell)))


def plain_meaning(column: str, cell: str) -> str | None:
    """As a layout spells it. Yes and no are plain only under a header such as "Opted out"."""
    words = in_plain_words(cell)
    header = _header_in_words(column)
    is_negated = bool(_NEGATION.search(_HEADER_SAYS_SO.sub("", header)))
    if header_excludes(column) and not is_negated:
        if words in ("n", "no", "false", "0"):
            return "none"
        if words in ("y", "yes", "true"):
            return _meaning_of_words(header) or "yes"
    meaning = _meaning_of_words(words)
    # Under "Opted out", an "active" may be the opt-out.
    return None if meaning == "none" and header_excludes(column) else meaning


def _meaning_of_words(words: str) -> str | None:
    return next((meaning for meaning, pattern in _PLAIN_MEANINGS.items() if re.fullmatch(pattern, words)), None)
