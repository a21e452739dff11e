"""What a caller writes besides answers: a reason not to invite, how the call went, and notes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import polars as pl

from lungrisk.errors import InputError
from lungrisk.files.cells import as_text
from lungrisk.files.ids import ids_as_text
from lungrisk.files.names import ColumnNames
from lungrisk.files.table import ROW, Table
from lungrisk.people.annotations import EXCLUSION, stated_kind
from lungrisk.people.exclusion_words import SAYS_SO_ANYWHERE, in_plain_words, plain_meaning
from lungrisk.people.reasons import ReasonKind

_DEAD = "deceased|dead|died|passed away|dec d|rip"
_OF_THE_PERSON = "((the|patient|pt|he|she|has|had|is|sadly) )*"
# The word of `exclusion` for a cell that starts so.
_MEANINGS = {
    "deceased": re.compile(rf"{_OF_THE_PERSON}({_DEAD})\b"),
    "left": re.compile(rf"{_OF_THE_PERSON}(moved (away|abroad|out of)|left (the )?(practice|area|country))\b"),
    "lung_cancer": re.compile(rf"{_OF_THE_PERSON}lung cancer$"),
}
_OF_THE_CALL = re.compile(
    r"\b(no (answer|reply|response)|(not|didn t|doesn t) (answer\w*|pick\w* up|reached|home|at home|available)"
    r"|unanswered|(left|leave) (a )?(voice ?)?(message|msg|vm)|(message|msg) left|voice ?mail|vm|lvm|lmtcb"
    r"|answer(ing)? ?(phone|machine)|(call|ring|phone|try)\w* ?((him|her|them) )?(back|again|later|tomorrow)"
    r"|(to|will) (call|ring|phone)|engaged|busy|rang out|hung up|cut off|unreachable|unobtainable|unavailable"
    r"|(wrong|no) (phone )?number|number not \w+|(line|number|phone) (is )?dead|dead (line|number)|on holiday"
    r"|(unable to|could not|couldn t) (reach|contact|get through))\b|^(called|phoned|rang|answered|done|pending)$"
)
_WANTS_NO_CALL = re.compile(r"\b(do not|don t|not to|never) (call|ring|phone)( back| again)?\b")
_OF_SOMETHING_ELSE = re.compile(
    r"\b(wife|husband|partner|spouse|mother|mum|mom|father|dad|brother|sister|son|daughter|friend|parents?|not)"
    rf" ((has|had|is|just|recently) )*({_DEAD})\b|\bnot (declined|refused)\b"
    r"|\b(declined|refused) (to (say|answer|give|tell)|(smoking )?cessation)\b"
)
_EXCLUDES = re.compile(rf"\b({_DEAD})\b|{SAYS_SO_ANYWHERE}")
_DECLINES = re.compile(r"\b(decline[ds]?|refuse[ds])\b")


def with_exclusions_understood(answers: Table) -> Table:
    """In the column `exclusion`, "died" becomes lungrisk's word for that, and "no answer" an empty cell."""
    column = ColumnNames(answers).find(EXCLUSION)
    if column is None or answers.frame.collect_schema()[column] != pl.String:
        return answers
    cells = answers.numbered([column]).collect(optimizations=answers.optimizations).drop_nulls(column)
    meanings = {}
    for row, cell in cells.unique(column, keep="first", maintain_order=True).select(ROW, column).iter_rows():
        if _is_about_the_call(cell) and _note_excludes(cell):
            raise InputError(
                f"In row {row + 1:,} below the headings of {answers.name}, the column {column} has both a reason not "
                "to invite and a remark on the call. Keep only the reason there, if it is one, and move the rest to "
                "the column notes."
            )
        meanings[cell] = _meaning(cell)
    return replace(answers, frame=answers.frame.with_columns(pl.col(column).replace(meanings))) if meanings else answers


def _meaning(cell: str) -> str | None:
    if stated_kind(cell) is not ReasonKind.OTHER_EXCLUSION:
        return cell
    if _is_about_the_call(cell):
        return None
    words = in_plain_words(cell)
    meaning = next((word for word, pattern in _MEANINGS.items() if pattern.match(words)), None)
    meaning = meaning or plain_meaning("", cell)
    return cell if meaning in (None, "yes") else meaning


def _words(cell: str) -> str:
    return _WANTS_NO_CALL.sub("do not contact", in_plain_words(cell))


def _is_about_the_call(cell: str) -> bool:
    return bool(_OF_THE_CALL.search(_words(cell)))


def _about_the_person(cell: str) -> str:
    return _OF_SOMETHING_ELSE.sub("", _OF_THE_CALL.sub("", _words(cell)))


def _answer_excludes(cell: str) -> bool:
    """Under a question, "declined" is only an answer that was not given."""
    return bool(_EXCLUDES.search(_about_the_person(cell)))


def _note_excludes(cell: str) -> bool:
    return _answer_excludes(cell) or bool(_DECLINES.search(_about_the_person(cell)))


def _gives_a_reason(cell: str) -> bool:
    return stated_kind(cell) is not None and plain_meaning("", cell) != "none"


def refuse_misplaced_exclusions(
    answers: Table, id_columns: Sequence[str], *, questions: Sequence[str], notes: Sequence[str], read: Sequence[str]
) -> None:
    """Someone who has died or declined must not be invited because that was typed in the wrong column.

    `read` are the columns that do exclude.
    """
    columns = list(dict.fromkeys([*id_columns, *questions, *notes, *read]))
    frame = answers.numbered(columns).collect(optimizations=answers.optimizations)
    is_excluded = pl.repeat(False, frame.height, eager=True)
    for column in read:
        is_excluded |= _cells_where(frame[column], _gives_a_reason)
    exclusion = ColumnNames(answers).find(EXCLUSION)
    is_considered = is_excluded | frame[exclusion].is_not_null() if exclusion in read and exclusion else is_excluded
    checks = [(column, _answer_excludes, is_excluded, "and empty this cell") for column in questions]
    checks += [(column, _note_excludes, is_considered, "or “no” if they may still be invited") for column in notes]
    for column, excludes, is_settled, cure in checks:
        if frame[column].dtype != pl.String:
            continue
        rows = frame.filter(_cells_where(frame[column], excludes) & ~is_settled)
        if rows.height:
            person = ids_as_text(rows, tuple(id_columns))[0] or "missing"
            others = f" Rows like it: {rows.height - 1:,} more." if rows.height > 1 else ""
            where = f"the column {exclusion}" if exclusion else f"a new column named {EXCLUSION}"
            raise InputError(
                f"In row {rows[ROW][0] + 1:,} below the headings of {answers.name} (id {person}), the column "
                f"{column} seems to say that this person is not to be invited, but that column excludes nobody. "
                f"Type the reason, such as died or declined, in {where}, {cure}.{others}"
            )


def _cells_where(cells: pl.Series, holds: Callable[[str], bool]) -> pl.Series:
    text = as_text(cells)
    return text.is_in([cell for cell in text.drop_nulls().unique() if holds(cell)]).fill_null(False)
