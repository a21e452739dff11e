"""The table that `select` gives, streamed batch by batch."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Lock

import numpy as np
import polars as pl

from lungrisk.files.table import Table
from lungrisk.people.annotations import EXCLUSION, RECORDS_NOTE, REVIEW_ON
from lungrisk.people.exclusions import stated_as
from lungrisk.people.reasons import ReasonKind
from lungrisk.scoring.plan import Plan, Scored
from lungrisk.scoring.results import ResultColumns, refuse_repeated_columns, spell_notes, variable_column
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

# Someone with gaps becomes dozens of regions, so the bounds of a whole batch would take most of the memory.
_ROWS_AT_A_TIME = 32_768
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
    call_sheet: CallSheet | None = None,
) -> pl.LazyFrame:
    """A query for the decisions, with each row's position in ROW. Running it fills the summary and the call sheet."""
    refuse_clashes(run, columns)
    lock = Lock()
    # Polars calls from many threads, and Linux would let each keep the memory that its last batch has freed.
    pool = ThreadPoolExecutor(thread_count())
    source = table.numbered(list(dict.fromkeys([*run.columns, *columns.sources, *summary.columns])))

    def decide_in_parts(frame: pl.DataFrame) -> pl.DataFrame:
        return pl.concat(pool.map(decide, frame.iter_slices(_ROWS_AT_A_TIME) if frame.height else [frame]))

    def decide(frame: pl.DataFrame) -> pl.DataFrame:
        selected = run.select(frame)
        decisions = decision_frame(run.selector, columns, selected)
        with lock:
            summary.add(selected)
            if call_sheet is not None:
                call_sheet.add(selected, decisions)
            if on_progress:
                on_progress(summary.tally.rows_read)
        return decisions

    schema = decision_frame(run.selector, columns, run.select(pl.DataFrame(schema=source.collect_schema()))).schema
    return source.map_batches(decide_in_parts, schema=schema, streamable=True)


def decision_frame(selector: Selector, columns: ResultColumns, selected: Selected) -> pl.DataFrame:
    scored, decided = selected.scored, selected.decided
    size = decided.decisions.size
    questions, in_plain_words = _questions(decided)
    out = columns.leading(selector.plan, scored.prepared) | {
        "decision": pl.Series(DECISIONS).gather(decided.decisions),
        "reason": _reasons(decided, in_plain_words, _own_exclusions(selector, scored)),
        "ask_about": questions,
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


def _questions(decided: Decided) -> tuple[pl.Series, pl.Series]:
    """By name, and in words. Each order of questions is spelt once."""
    names = sorted(decided.questions)
    all_ranks = np.array([decided.questions[name].rank for name in names]).reshape(len(names), decided.decisions.size)
    asked = np.flatnonzero(~np.isnan(all_ranks).all(axis=0))
    # Each person's place in `orders`, whose first is for those who are asked nothing.
    places = np.zeros(decided.decisions.size, dtype=np.intp)
    orders: list[list[str]] = [[]]
    if names:
        ranks = all_ranks[:, asked].T
        order = np.argsort(-np.nan_to_num(ranks, nan=-np.inf), axis=1, kind="stable")
        order[np.isnan(np.take_along_axis(ranks, order, axis=1))] = -1
        places[asked] = pl.DataFrame(order).select(pl.struct(pl.all()).rank("dense")).to_series().to_numpy()
        _, examples = np.unique(places[asked], return_index=True)
        orders += [[names[number] for number in numbers if number >= 0] for numbers in order[examples]]
    by_name = pl.Series([", ".join(questions) or None for questions in orders], dtype=pl.String)
    in_plain_words = pl.Series([listed(map(in_words, questions)) or None for questions in orders], dtype=pl.String)
    return by_name.gather(places), in_plain_words.gather(places)


def _reasons(decided: Decided, questions: pl.Series, own_exclusions: pl.Series | None) -> pl.Series:
    notes = spell_notes([(reason, rows) for reason, rows in decided.reasons if rows.any()], decided.decisions.size)
    if own_exclusions is not None:
        notes = (notes + ": " + own_exclusions).fill_null(notes)
    questions = questions.set(pl.Series(decided.decisions != ASK), None)
    parts = pl.DataFrame({"asked": "depends on " + questions, "notes": notes})
    return parts.select(pl.concat_str(pl.all(), separator="; ", ignore_nulls=True)).to_series()
