"""What `select` found, in words: the summary for a terminal, whose sentences the page has too."""

from collections.abc import Collection, Iterator

from lungrisk.people.vocabulary import outcome_name
from lungrisk.report import formats
from lungrisk.report.formats import count_in_a_cell, count_in_a_sentence
from lungrisk.report.selection_chances import about_chances
from lungrisk.report.selection_changes import about_changes
from lungrisk.results import metrics
from lungrisk.results.disclosure import ROUNDED_TO
from lungrisk.results.identifying import OTHER_VALUES, SMALLEST_GROUP
from lungrisk.results.metric import Metric
from lungrisk.results.result import Result
from lungrisk.results.table import ResultRow
from lungrisk.selection import findings as tables
from lungrisk.selection.findings import Capacity, SelectionFindings
from lungrisk.selection.reasons import in_words
from lungrisk.wording import listed, people_count, years

_MOST_QUESTIONS = 3
_MOST_GROUPS = 3
_IN_THE_HEADLINE = {
    "invite": "to invite",
    "wait": "waiting",
    "ask": "to ask",
    "no": "not eligible",
    "excluded": "excluded",
}
_IN_A_RATE = {"invite": "are invited", "wait": "wait", "ask": "must be asked"}


def summary_text(findings: SelectionFindings) -> str:
    lines = [_opening(findings), rounding_note(findings), *findings.remarks, *answers(findings).values()]
    lines += [*_options_to_try(findings), findings.rule.source_line, *findings.hints]
    lines += [_table_by_group(findings), small_groups_note(findings, findings.by)]
    return "\n".join(filter(None, lines))


def _options_to_try(findings: SelectionFindings) -> Iterator[str]:
    """Not for the page, whose reader may have no terminal."""
    if not findings.has_day_of_assessment and _is_anyone(findings.everyone[metrics.DECIDED["no"]]):
        yield "Give --as-of for review_on, the date on which to look at a no again."
    if not all(row.details["has_column"] for row in findings.questions):
        yield "For a question with no column, add one, or see --assume."
    if _is_anyone(findings.totals[metrics.NO_ON_ASSUMPTION]):
        yield "--ask-assumed turns each no on an assumption into ask."
    if set(findings.by) - {row.details["variable"] for row in findings.tables[tables.BY_GROUP]}:
        yield "To see each person's value beside their decision, use --keep."


def headline(findings: SelectionFindings) -> list[str]:
    """Its parts, which add up to everyone."""
    everyone = findings.everyone
    return [
        f"{count_in_a_sentence(everyone[metrics.DECIDED[decision]])} {_IN_THE_HEADLINE[decision]}"
        for decision in findings.decisions
    ]


def people_in_a_sentence(result: Result) -> str:
    return "a withheld number of people" if result.is_withheld else people_count(round(result.estimate))


def _decided(row: ResultRow, decision: str) -> str:
    result = row[metrics.DECIDED[decision]]
    return f"{decision} withheld" if result.is_withheld else f"{count_in_a_cell(result)} {decision}"


def _opening(findings: SelectionFindings) -> str:
    sentences = [f"Read {people_in_a_sentence(findings.totals[metrics.ROWS_READ])}."]
    if findings.is_synthetic:
        sentences.append("They are synthetic: made-up people.")
    if findings.has_where:
        kept = count_in_a_sentence(findings.everyone[metrics.PEOPLE])
        unknown = count_in_a_sentence(findings.totals[metrics.WHERE_UNKNOWN])
        sentences.append(f"--where kept {kept}; it was unknown for {unknown}.")
    return " ".join(sentences)


def rounding_note(findings: SelectionFindings) -> str:
    if findings.min_cell is None:
        return ""
    withheld = f"Counts of 1 to {findings.min_cell - 1} are withheld."
    return f"{withheld} The rest are rounded to {ROUNDED_TO}, and may not add up."


def answers(findings: SelectionFindings) -> dict[str, str]:
    """Sentences, by their heading on the page."""
    sentences = {
        "Decisions": _about_decisions(findings),
        "Capacity": _about_capacity(findings, findings.capacity) if findings.capacity else "",
        "Exclusions": _about_exclusions(findings),
        "Updates": _about_updates(findings) if findings.has_updates else "",
        "Rates": _about_rates(findings),
        "Missing records": _about_missing_records(findings),
        "Questions": _about_questions(findings) if findings.questions else "",
        "Expected cancers": _about_expected_cancers(findings),
        "Later": _about_later(findings),
        "Review": _about_review(findings),
        "Assumptions": _about_assumptions(findings),
    }
    said = {heading: text for heading, text in sentences.items() if text}
    return said | about_chances(findings) | about_changes(findings)


def _is_anyone(count: Result) -> bool:
    """A withheld count is NaN, and is of someone."""
    return count.estimate != 0


def _about_decisions(findings: SelectionFindings) -> str:
    decided = {decision: _decided(findings.everyone, decision) for decision in findings.decisions}
    on_assumption = findings.totals[metrics.NO_ON_ASSUMPTION]
    if _is_anyone(on_assumption):
        decided["no"] += f" ({count_in_a_sentence(on_assumption)} on an assumption)"
    return f"{findings.rule.name}: {', '.join(decided.values())}."


def _each_decision(findings: SelectionFindings, row: ResultRow) -> str:
    """Those that anyone has."""
    return listed(_decided(row, name) for name in findings.decisions if _is_anyone(row[metrics.DECIDED[name]]))


def _about_exclusions(findings: SelectionFindings) -> str:
    rows = findings.tables[tables.EXCLUSIONS]
    if not rows:
        return ""
    counts = "; ".join(f"{row.details['in_words']} ({count_in_a_cell(row[metrics.PEOPLE])})" for row in rows)
    overlap = " Someone may have several." if len(rows) > 1 else ""
    return f"Reasons for exclusion: {counts}.{overlap}"


def _about_updates(findings: SelectionFindings) -> str:
    (updated,) = findings.tables[tables.ON_UPDATES]
    people = updated[metrics.PEOPLE]
    text = f"Updates gave answers for {people_in_a_sentence(people)}"
    if people.is_withheld or people.estimate == 0:
        return f"{text}."
    return f"{text}: {_each_decision(findings, updated)}."


def screening_ages(findings: SelectionFindings) -> str:
    return "of any age" if findings.age_limits is None else f"of screening age ({findings.age_limits})"


def _about_rates(findings: SelectionFindings) -> str:
    row = findings.of_screening_age
    rates = [
        f"{formats.per_cent(row[metrics.SHARE_DECIDED[decision]].estimate)} {_IN_A_RATE[decision]}"
        for decision in findings.decisions_with_a_rate
        if row.has(metrics.SHARE_DECIDED[decision])
    ]
    if not rates or row[metrics.PEOPLE].estimate < SMALLEST_GROUP:
        return ""
    return f"Of {people_in_a_sentence(row[metrics.PEOPLE])} {screening_ages(findings)}, {listed(rates)}."


def _about_missing_records(findings: SelectionFindings) -> str:
    rows = findings.most_asked_groups[:_MOST_GROUPS]
    if not rows:
        return ""
    share_asked = metrics.SHARE_DECIDED["ask"]
    subject = "group with most missing records is" if len(rows) == 1 else "groups with most missing records are"
    groups = listed(formats.subgroup(group_label(row)) for row in rows)
    shares = listed(formats.per_cent(row[share_asked].estimate) for row in rows)
    overall = formats.per_cent(findings.of_screening_age[share_asked].estimate)
    return f"The {subject} {groups}, where {shares} must be asked, against {overall} overall."


def _about_later(findings: SelectionFindings) -> str:
    if not findings.tables[tables.ELIGIBLE_LATER]:
        return ""
    later = count_in_a_sentence(findings.totals[metrics.ELIGIBLE_LATER])
    return f"Of those told no, {later} would certainly qualify within 10 years if their smoking stayed as it is."


def _about_review(findings: SelectionFindings) -> str:
    if not findings.has_day_of_assessment:
        return ""
    dated, due = findings.totals[metrics.WITH_REVIEW_DATE], findings.totals[metrics.DUE_WITHIN_A_YEAR]
    if not _is_anyone(dated):
        return ""
    return f"Due for review within a year: {count_in_a_sentence(due)}, of {people_in_a_sentence(dated)} with a date."


def _about_capacity(findings: SelectionFindings, capacity: Capacity) -> str:
    places = "one place" if capacity.places == 1 else f"{capacity.places:,} places"
    if capacity.has_room_for_all:
        return f"All who qualify fit in the {places}."
    if not capacity.is_last_ranked:
        return f"No lower bound ranks the last of the {places}, so the rest go in the file's order."
    if capacity.reaches_below_the_rule:
        return f"The {places} take all who surely reach one of the thresholds, and then go by lower bounds."
    thresholds = []
    for row in findings.tables[tables.THRESHOLDS]:
        if row[metrics.THRESHOLD].is_withheld:
            return f"With {places}, the threshold is withheld."
        model = findings.models[str(row.model)]
        digits = f"{row[metrics.THRESHOLD].estimate:.4g}"
        thresholds.append(f"{model.label} {formats.exact_per_cent(digits) if model.is_risk else digits}")
    return f"With {places}, the threshold is about {listed(thresholds, 'or')}."


def _about_questions(findings: SelectionFindings) -> str:
    clauses = []
    for row in findings.questions[:_MOST_QUESTIONS]:
        settled, asked = row[metrics.SETTLES_ABOUT], row[metrics.ASKED]
        clause = f"{in_words(row.details['question'])} ({people_in_a_sentence(asked)}"
        if not settled.is_withheld and round(settled.estimate):
            clause += f", of whom about {count_in_a_cell(settled)} should need no other question"
        clauses.append(f"{clause})")
    text = f"Ask first about {'; '.join(clauses)}."
    if absent := sorted(row.details["question"] for row in findings.questions if not row.details["has_column"]):
        text += f" The file has no column for {listed(absent)}."
    return text


def _about_expected_cancers(findings: SelectionFindings) -> str:
    rows = [row for row in findings.tables[tables.EXPECTED] if _is_anyone(row[metrics.INVITED_WITH_A_RISK])]
    by_model = "; ".join(_about_expected_cases(findings, row) for row in rows)
    return f"Among the invited, without screening: {by_model}." if rows else ""


def _about_expected_cases(findings: SelectionFindings, row: ResultRow) -> str:
    model = findings.models[str(row.model)]
    covered = row[metrics.INVITED_WITH_A_RISK]
    if covered.is_withheld:
        return f"what {model.model.name} expects is withheld"
    low, high = row[metrics.EXPECTED_LOW].estimate, row[metrics.EXPECTED_HIGH].estimate
    show = formats.one if high < 10 else formats.whole
    cases = show(low) if show(low) == show(high) else f"{show(low)} to {show(high)}"
    outcome = f" of {outcome_name(model.model.outcome)}" if model.model.outcome else ""
    text = f"{model.model.name} expects {cases} cases{outcome} within {years(model.horizon)}"
    if covered.estimate < findings.everyone[metrics.DECIDED["invite"]].estimate:
        text += f" in the {count_in_a_cell(covered)} whom it covers"
    return text


def _about_assumptions(findings: SelectionFindings) -> str:
    (changed,) = findings.tables[tables.ON_ASSUMPTIONS]
    people = changed[metrics.PEOPLE]
    used = [row.details["assumption"] for row in findings.tables[tables.ASSUMPTIONS]]
    if findings.has_unrecorded and _is_anyone(people):
        used.append("0 for each flag in not_recorded")
    if not used and not _is_anyone(people):
        return "No assumption was used." if findings.has_assumptions else ""
    sentences = [f"Assumed: {', '.join(used)}."] if used else []
    which = f" ({_each_decision(findings, changed)})" if people.estimate > 0 else ""
    sentences.append(f"Another value would change {count_in_a_sentence(people)} of the decisions{which}.")
    return " ".join(sentences)


def counts_of_a_group(findings: SelectionFindings) -> list[Metric]:
    return [metrics.PEOPLE, *(metrics.DECIDED[decision] for decision in findings.decisions)]


def group_label(row: ResultRow) -> str:
    return f"{row.details['variable']}={row.details['level']}"


def _table_by_group(findings: SelectionFindings) -> str:
    counts = counts_of_a_group(findings)
    lines = [
        [group_label(row), *(count_in_a_cell(row[metric]) for metric in counts)]
        for row in findings.tables[tables.BY_GROUP]
        if row.details["variable"] in findings.by
    ]
    header = ["", *(metric.column for metric in counts)]
    return "\n" + formats.aligned([header, *lines]) if lines else ""


def small_groups_note(findings: SelectionFindings, names: Collection[str]) -> str:
    """What is left out of the counts by these variables, if anything."""
    groups = {(row.details["variable"], row.details["level"]) for row in findings.tables[tables.BY_GROUP]}
    shown = {variable for variable, _ in groups}
    sentences = []
    if any((name, OTHER_VALUES) in groups for name in names):
        sentences.append(f'Groups of fewer than {SMALLEST_GROUP} people are counted together as "{OTHER_VALUES}".')
    if hidden := [name for name in findings.groupings if name in names and name not in shown]:
        sentences.append(f"There are no counts by {listed(hidden, 'or')}, since no group has {SMALLEST_GROUP} people.")
    return " ".join(sentences)
