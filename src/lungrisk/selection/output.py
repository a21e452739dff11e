"""The table that `select` gives, streamed batch by batch."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import reduce
from threading import Lock

import numpy as np
import polars as pl

from lungrisk.arrays import Indices
from lungrisk.files.table import Table
from lungrisk.memory import reuse_freed_memory
from lungrisk.people.annotations import EXCLUSION, RECORDS_NOTE, REVIEW_ON
from lungrisk.people.batch import People
from lungrisk.people.exclusions import stated_as
from lungrisk.people.reasons import ReasonKind
from lungrisk.scoring.file_checks import FileCounts, person_columns
from lungrisk.scoring.plan import Plan, Prepared, Scored
from lungrisk.scoring.results import (
    ResultColumns,
    distinct_notes,
    refuse_repeated_columns,
    renumbered,
    spell_notes,
    variable_column,
)
from lungrisk.scoring.rule_bounds import ASK, DECISIONS
from lungrisk.selection.answers_used import answers_used
from lungrisk.selection.call_sheet import CallSheet
from lungrisk.selection.decisions import Decided
from lungrisk.selection.reasons import in_words
from lungrisk.selection.returned_output import ANSWERS_USED, OWN_COLUMNS
from lungrisk.selection.run import Selected, SelectionRun
from lungrisk.selection.selector import Selector
from lungrisk.selection.summary import Summary
from lungrisk.threads import thread_count
from lungrisk.wording import listed

# Someone with gaps becomes dozens of regions, so the bounds of a whole batch could take most of the memory.
_ROWS_AT_A_TIME = 32_768
# With no more than these, a batch is decided whole, which halves the number of NumPy calls.
_FEW_REGIONS = 200_000
# These follow the risks, as the file has them.
_CARRIED = (REVIEW_ON.name, RECORDS_NOTE)


def refuse_clashes(run: SelectionRun, columns: ResultColumns) -> None:
    bounds = [model.column + ending for model in run.selector.plan.results for ending in ("_low", "_high")]
    plan = run.selector.plan
    options = {
        # Beside an exclusion, the file's own date says when that lapses, and gives way.
        (REVIEW_ON.name,): "baseline_date" in plan.in_file and not plan.mapping.lapse_column,
        (ANSWERS_USED,): plan.updates,
        ("rank",): run.selector.queue,
        ("chance",): run.chance_model,
        ("previous_decision", "change"): run.comparer,
    }
    added = [name for names, option in options.items() if option for name in names]
    refuse_repeated_columns([*OWN_COLUMNS, *bounds, *added, *columns.kept])


def stream_decisions(
    table: Table,
    run: SelectionRun,
    columns: ResultColumns,
    summary: Summary,
    on_progress: Callable[[int], None] | None,
    call_sheet: CallSheet | None,
    file_counts: FileCounts | None,
) -> pl.LazyFrame:
    """A query for the decisions, with each row's position in ROW.

    Running it fills the summary, the call sheet, and the counts by which the file is checked.
    """
    refuse_clashes(run, columns)
    reuse_freed_memory()
    plan = run.selector.plan
    ids = person_columns(table, plan)
    lock = Lock()
    # Polars calls from many threads, and Linux would let each keep the memory that its last batch has freed.
    pool = ThreadPoolExecutor(thread_count())
    sources = list(dict.fromkeys([*run.columns, *columns.sources, *summary.columns, *ids]))

    def decide_in_pool(frame: pl.DataFrame) -> pl.DataFrame:
        return pool.submit(decide_batch, frame).result()

    def decide_batch(frame: pl.DataFrame) -> pl.DataFrame:
        as_read = plan.mapping.read(frame)
        prepared = plan.prepare(frame, as_read)
        if file_counts is not None:
            of_batch = FileCounts.of_batch(plan, ids, frame, as_read, prepared.frame)
            with lock:
                file_counts.absorb(of_batch)
        if frame.height <= _ROWS_AT_A_TIME or _fits_in_memory(run, prepared.people):
            return decide(frame, prepared)
        return pl.concat(decide(part, plan.prepare(part)) for part in frame.iter_slices(_ROWS_AT_A_TIME))

    def decide(frame: pl.DataFrame, prepared: Prepared) -> pl.DataFrame:
        selected = run.select(frame, prepared)
        decisions = decision_frame(run.selector, columns, selected)
        with lock:
            summary.add(selected)
            if call_sheet is not None:
                call_sheet.add(selected, decisions)
            if on_progress:
                on_progress(summary.tally.rows_read)
        return decisions

    nobody = pl.DataFrame(schema=table.numbered(sources).collect_schema())
    return table.streamed(sources, decide_in_pool, decision_frame(run.selector, columns, run.select(nobody)).schema)


def _fits_in_memory(run: SelectionRun, people: People) -> bool:
    """--chances and --since decide each person several times over."""
    return not (run.chance_model or run.comparer) and run.selector.most_regions(people) <= _FEW_REGIONS


def decision_frame(selector: Selector, columns: ResultColumns, selected: Selected) -> pl.DataFrame:
    scored, decided = selected.scored, selected.decided
    size = decided.decisions.size
    questions = _QuestionLists.of(decided)
    out = columns.leading(selector.plan, scored.prepared) | {
        "decision": pl.Series(DECISIONS).gather(decided.decisions),
        "reason": _reasons(decided, questions, _own_exclusions(selector, scored)),
        "ask_about": questions.by_name(),
        "depends_on_assumption": pl.Series(decided.rests_on_assumption).cast(pl.Int8),
        "eligible_in_years": pl.Series(decided.eligible_in_years, nan_to_null=True).cast(pl.Int8),
    }
    for name, risks in scored.risks.items():
        out[name] = pl.Series(risks.values, nan_to_null=True)
        for ending, values in (("low", decided.bounds[name].low), ("high", decided.bounds[name].high)):
            out[f"{name}_{ending}"] = pl.Series(values, nan_to_null=True)
        out[f"{name}_note"] = spell_notes(risks.reasons + risks.notes, size)
    if "baseline_date" in selector.plan.in_file:
        out[REVIEW_ON.name] = variable_column(REVIEW_ON, decided.review_on)
        out |= _without_lapsed_exclusions(selector.plan, scored, out)
    for name, column in selector.plan.mapping.annotations.items():
        if name in _CARRIED and name not in out and column not in out:
            out[name] = scored.prepared.frame[column]
    if selector.plan.updates:
        out[ANSWERS_USED] = answers_used(selector.plan, scored)
    if selected.ranks is not None:
        out["rank"] = pl.Series(selected.ranks, nan_to_null=True).cast(pl.Int64)
    if selected.chances is not None:
        out["chance"] = pl.Series(selected.chances.values, nan_to_null=True)
    if selected.changes is not None:
        out |= selected.changes.columns
    return pl.DataFrame(out)


def _without_lapsed_exclusions(plan: Plan, scored: Scored, out: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """A kept `exclusion` loses its own date to `review_on`, so in a later run on the output it would never lapse."""
    column, lapse_column = plan.mapping.annotations.get(EXCLUSION), plan.mapping.lapse_column
    if column is None or lapse_column is None or column not in out:
        return {}
    has_date = scored.prepared.frame[lapse_column].is_not_null()
    has_lapsed = has_date & pl.Series(~scored.people.marked(EXCLUSION, "excluded", "doubtful"))
    return {column: out[column].clone().scatter(has_lapsed.arg_true(), None)}


def _own_exclusions(selector: Selector, scored: Scored) -> pl.Series | None:
    """The file's words for each exclusion that is none of lungrisk's. A `Reason` holds no person's value."""
    is_own = stated_as(scored.people, ReasonKind.OTHER_EXCLUSION)
    if not is_own.any():
        return None
    plan, frame = selector.plan, scored.prepared.frame
    in_record = EXCLUSION in plan.mapping.annotations
    words = plan.mapping.annotation(EXCLUSION, frame) if in_record else spell_notes([], frame.height)
    words = plan.with_answers(words.alias(EXCLUSION), frame).str.strip_chars()
    return words.set(pl.Series(~is_own), None)


@dataclass(frozen=True)
class _QuestionLists:
    """Each order of questions that someone has, so that it is spelt once. The first is empty."""

    orders: list[list[str]]
    # Each person's place in them.
    places: Indices

    @classmethod
    def of(cls, decided: Decided) -> "_QuestionLists":
        names = sorted(decided.questions)
        places = np.zeros(decided.decisions.size, dtype=np.intp)
        if not names:
            return cls([[]], places)
        all_ranks = [decided.questions[name].rank for name in names]
        asked = np.flatnonzero(~np.isnan(reduce(np.fmax, all_ranks)))
        ranks = np.column_stack([rank[asked] for rank in all_ranks])
        order = np.argsort(-np.nan_to_num(ranks, nan=-np.inf), axis=1, kind="stable")
        order[np.isnan(np.take_along_axis(ranks, order, axis=1))] = -1
        places[asked] = (
            pl.DataFrame(order, orient="row").select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy()
        )
        _, examples = np.unique(places[asked], return_index=True)
        orders = [[names[number] for number in numbers if number >= 0] for numbers in order[examples].tolist()]
        return cls([[], *orders], places)

    def by_name(self) -> pl.Series:
        return pl.Series([", ".join(names) or None for names in self.orders], dtype=pl.String).gather(self.places)

    def as_reasons(self) -> list[str | None]:
        return [f"depends on {listed(map(in_words, names))}" if names else None for names in self.orders]


def _reasons(decided: Decided, questions: _QuestionLists, own_exclusions: pl.Series | None) -> pl.Series:
    """What the decision depends on, then the notes. Each pair of them that someone has is spelt once."""
    notes, note_places = distinct_notes(decided.reasons, decided.decisions.size)
    depends_on, question_places = questions.as_reasons(), questions.places * (decided.decisions == ASK)
    places, examples = renumbered(note_places * len(depends_on) + question_places)
    pairs = ((depends_on[question_places[row]], notes[note_places[row]]) for row in examples)
    reasons = pl.Series(["; ".join(filter(None, pair)) for pair in pairs], dtype=pl.String)[places]
    return reasons if own_exclusions is None else (reasons + ": " + own_exclusions).fill_null(reasons)
