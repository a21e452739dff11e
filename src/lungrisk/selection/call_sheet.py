"""The call sheet: a row for each person to ask, with a cell for each open question. It comes back as an update."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from lungrisk.expressions.tree import column_of
from lungrisk.files.cells import as_text
from lungrisk.files.excel_writing import DropDown
from lungrisk.files.mapping import file_references
from lungrisk.files.table import ROW, Table
from lungrisk.models.catalogue import known_variables
from lungrisk.people.annotations import EXCLUSION
from lungrisk.people.variable import plain_name
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.scoring.input_bounds import AMOUNTS
from lungrisk.scoring.plan import Plan
from lungrisk.scoring.results import ResultColumns, variable_column
from lungrisk.scoring.rule_bounds import ASK
from lungrisk.selection.reasons import in_words
from lungrisk.selection.run import Selected
from lungrisk.wording import listed

QUESTIONS, ANSWERED_ON, TO_ASK = "questions", "answered_on", "?"
NOTES = "notes"
DROP_DOWNS = {
    EXCLUSION: DropDown(
        ("declined", "died", "moved away", "lung cancer", "palliative care", "no"),
        "Only if this person is not to be invited: choose or type the reason. Put anything else under notes.",
    )
}
# Starts the name of a column that is copied from the record.
FROM_THE_RECORD = "record_"
_CHANCE = "chance"
# Few people know their BMI.
_IN_PLACE_OF_BMI = ("height_cm", "weight_kg")
_HOW_TO_ANSWER = {
    "cigarettes_per_day": "on average, while smoking",
    "smoking_years": "without the breaks",
    "bmi": "or height and weight",
    "education": VARIABLES["education"].description,
    "alcohol": VARIABLES["alcohol"].description,
    "exclusion": "no, or the reason",
}


def is_for_the_caller(column: str) -> bool:
    """Whether a column of a call sheet tells the caller something, and so holds no answers."""
    name = plain_name(column)
    return name in (QUESTIONS, _CHANCE) or (name.startswith(FROM_THE_RECORD) and name != "record_id")


@dataclass
class CallSheet:
    """It gathers those who must be asked, since its columns are known only at the end."""

    columns: ResultColumns
    plan: Plan
    batches: list[pl.DataFrame] = field(default_factory=list)

    def add(self, selected: Selected, decisions: pl.DataFrame) -> None:
        """`decisions` are the batch's rows of the output."""
        is_asked = selected.decided.decisions == ASK
        kept = (pl.col(name).alias(FROM_THE_RECORD + name) for name in self.columns.kept)
        chance = [] if selected.chances is None else [_CHANCE]
        batch = decisions.select(ROW, "id", *kept, pl.col("ask_about").alias(QUESTIONS), *chance)
        day = np.asarray(selected.scored.people["baseline_date"])
        batch = batch.with_columns(variable_column(VARIABLES["baseline_date"], day).alias(ANSWERED_ON))
        self.batches.append(batch.filter(pl.Series(is_asked)))

    def frame(self) -> pl.LazyFrame:
        """The likeliest to qualify first, with `--chances`; otherwise in the file's order."""
        rows = pl.concat(self.batches, rechunk=False)
        lists = rows[QUESTIONS].drop_nulls().unique().sort().to_list()
        names_in = {text: text.split(", ") for text in lists}
        order = [_CHANCE, ROW] if _CHANCE in rows.columns else [ROW]
        sheet = rows.lazy().sort(order, descending=[name == _CHANCE for name in order], nulls_last=True).drop(ROW)
        asked = {name for names in names_in.values() for name in names}
        if not asked.isdisjoint(AMOUNTS):
            # Someone who is asked how much they smoked may say that they never did.
            asked.add("smoking_status")
        # A caller may learn that someone opts out, though nobody is asked that.
        of_exclusions = file_references(exclusion.as_written.condition for exclusion in self.plan.exclusions)
        asked.update(map(column_of, of_exclusions))
        # Two columns for one thing would invite an answer in the one that is not read.
        sheet = sheet.drop(FROM_THE_RECORD + name for name in self.columns.kept if name in asked)
        cells = []
        for name in _in_the_order_of_a_call(asked):
            asking = [text for text, names in names_in.items() if name in names]
            cells.append(pl.when(pl.col(QUESTIONS).is_in(asking)).then(pl.lit(TO_ASK)).alias(name))
            if name == "bmi":
                cells += [pl.lit(None, pl.String).alias(column) for column in _IN_PLACE_OF_BMI]
        present = set(map(plain_name, asked))
        cells += [pl.lit(None, pl.String).alias(name) for name in (EXCLUSION, NOTES) if name not in present]
        words = {text: "; ".join(map(_question_in_words, names)) for text, names in names_in.items()}
        return sheet.with_columns(*cells, pl.col(QUESTIONS).replace(words))


def _in_the_order_of_a_call(names: set[str]) -> list[str]:
    return [*(name for name in VARIABLES if name in names), *sorted(names - VARIABLES.keys())]


def _question_in_words(name: str) -> str:
    variable = known_variables().get(name)
    if name in _HOW_TO_ANSWER:
        how = _HOW_TO_ANSWER[name]
    elif variable is None:
        how = ""
    elif variable.kind == "flag":
        how = "yes or no"
    else:
        how = listed(variable.levels, "or") if variable.levels else variable.unit.removesuffix("years")
    return f"{in_words(name)} ({how})" if how else in_words(name)


def filled_in_column(sheet: Table) -> str | None:
    """One in which someone has typed."""
    for_answers = [name for name in sheet.columns if not is_for_the_caller(name) and name not in ("id", ANSWERED_ON)]
    for batch in sheet.batches(for_answers):
        for name in for_answers:
            if not as_text(batch[name]).str.strip_chars().drop_nulls().is_in([TO_ASK, ""]).all():
                return name
    return None
