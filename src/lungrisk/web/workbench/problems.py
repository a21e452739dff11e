"""Errors in the page's words, with cures that need no terminal."""

from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from lungrisk.errors import ErrorKind, LungriskError
from lungrisk.scoring.problems import ColumnProblem, ProblemKind, WrongColumnsError
from lungrisk.web.workbench.matching_words import label_of, name_in_a_sentence
from lungrisk.wording import listed

FilePath = TypeVar("FilePath", bound=str | Path)

_SAVE_AGAIN = "Open it in a spreadsheet, save it as an Excel workbook (.xlsx), and choose that file."
# Each follows the error's own problem.
_CURES = {
    ErrorKind.RAGGED_ROW: (
        "A cell may hold a comma, or the file may have been cut short. Open it in a spreadsheet, correct that row, "
        "and save it as an Excel workbook (.xlsx)."
    ),
    ErrorKind.STRAY_QUOTE: _SAVE_AGAIN,
    ErrorKind.SEVERAL_SHEETS: "Choose the sheet.",
    ErrorKind.SEVERAL_SHEETS_OF_ANSWERS: "Save the one with the answers as a file of its own.",
    ErrorKind.DATE_ORDER_UNKNOWN: "Choose the order of dates.",
    ErrorKind.DATE_ORDER_CONTRADICTED: (
        "Check the order of dates. If the column mixes the two orders, export the dates again with the year first, "
        "as in 1976-03-01."
    ),
    ErrorKind.DATES_IN_ANOTHER_ZONE: "Export that column again as plain dates, without times.",
    ErrorKind.NO_ID: "Choose the column that is read as the id, or add one to the file.",
    ErrorKind.REPEATED_IDS: (
        "Keep one row for each person in the file, or read another column as the id. If each row really is another "
        "person, say so at that column."
    ),
    ErrorKind.ANSWERS_NEED_THE_LAYOUT: (
        "Answers are not read with the list’s codes and units. Copy them into the call sheet from this page, and "
        "bring that back."
    ),
}
# These problems are themselves in a programmer's words.
_MESSAGES = {
    ErrorKind.NOT_TEXT: f"The letters of {{file}} cannot be read. {_SAVE_AGAIN}",
    ErrorKind.UNREADABLE_FILE: f"Part of {{file}} cannot be read: it may be damaged or cut short. {_SAVE_AGAIN}",
    ErrorKind.NO_ROOM: (
        "The computer that runs lungrisk has too little memory or disk space for {file}. Delete the columns that you "
        "do not need, or split the list into smaller files."
    ),
    ErrorKind.BAD_LAYOUT: (
        "This is not a layout that lungrisk can use. Load one that was saved from this page, or match the columns here."
    ),
    ErrorKind.LAYOUT_DOES_NOT_FIT: (
        "The layout is for files with other columns. Load another layout, or start again without one."
    ),
    ErrorKind.ANSWERS_FOR_REPEATED_IDS: (
        "While ids may repeat, an answer could be anyone’s. Give each person an id of their own, and take back "
        "“Each row is another person”."
    ),
}


def for_the_page(error: LungriskError, names: Mapping[FilePath, str]) -> str:
    """`names` gives the user's name for each temporary path."""
    if isinstance(error, WrongColumnsError):
        message = "\n\n".join(map(problem_for_the_page, error.problems))
    elif error.kind in _MESSAGES:
        message = _MESSAGES[error.kind].format(file=error.file or "the file")
    elif error.kind in _CURES:
        message = f"{error.problem} {_CURES[error.kind]}"
    else:
        message = str(error)
    return with_users_names(message, names)


def with_users_names(message: str, names: Mapping[FilePath, str]) -> str:
    # A folder's path starts that of each file in it.
    for path in sorted(names, key=lambda path: len(str(path)), reverse=True):
        message = message.replace(str(path), names[path])
    return message


def problem_for_the_page(problem: ColumnProblem) -> str:
    if problem.answers:
        return _problem_of_answers(problem)
    columns = listed(f"“{column}”" for column in problem.columns)
    variable = listed(map(name_in_a_sentence, problem.variables), "or")
    match problem.kind:
        case ProblemKind.NO_COLUMN_KNOWN:
            return (
                "No column was understood. Say what each one holds, starting with the age and the smoking. If the "
                "names below are not your headings, put the headings in the first row and save the file as .xlsx."
            )
        case ProblemKind.LOOK_ALIKE:
            return f"{columns} may hold {variable}, which the decisions depend on. Say what it is, or “Not used”."
        case ProblemKind.SEVERAL_COLUMNS:
            return f"{columns} could each hold {variable}. Choose which one to read."
        case ProblemKind.SAYS_DIED:
            return (
                f"{columns} seems to mark some people as dead. So that they are not invited, read it as a reason not "
                "to invite, then check what each of its values means."
            )
        case ProblemKind.NEEDS_A_DAY:
            return f"A day is needed on which to work out {variable}. Give the date to decide as of."
        case ProblemKind.WRONG_AS_A_WHOLE:
            return _wrong_values(problem, f"{columns} is read as {variable}")


def _wrong_values(problem: ColumnProblem, read_as: str) -> str:
    finding = problem.finding
    if finding is not None and finding.cure == "code":
        return f"{read_as}, but {finding.text}. Say what it means."
    if finding is not None and finding.cure == "unit":
        return f"{read_as}, but {finding.text}. Choose its unit. If the rows differ in their unit, correct the file."
    return f"{read_as}, but its values are not understood. Correct their meanings or unit, or what it is read as."


def _problem_of_answers(problem: ColumnProblem) -> str:
    column = f"Column “{listed(problem.columns)}” of {problem.answers}"
    if problem.kind is ProblemKind.SAYS_DIED:
        return f"{column} says that someone has died. Add a column named deceased, with yes for them."
    if problem.finding is None:
        subjects = listed((f"{label_of(name)} ({name})" for name in problem.variables), "or")
        return (
            f"{column} is not read, but may hold answers about: {subjects}. If it does, give it the name in "
            "brackets. If it holds something else, name it notes."
        )
    return (
        f"{column} cannot be read as {name_in_a_sentence(problem.variables[0])}: {problem.finding.text}. Write the "
        "answers as the call sheet asks for them, and leave a cell empty where there is no answer."
    )
