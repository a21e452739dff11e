"""What `check` found, as text and as tables."""

import textwrap

import polars as pl

from lungrisk.checking.profile import FileProfile, Occurrence, VariableProfile
from lungrisk.people.dates import spell_date
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.report.formats import aligned
from lungrisk.scoring.coverage import Shortfall, commonest
from lungrisk.wording import counted, first_few, listed, people_count

_STATES = ("given", "derived", "assumed", "missing", "impossible")
_MOST_UNUSED_NAMED = 60
_MOST_LACKS_NAMED = 4
_FEW_MODELS = 5


def _values(profile: VariableProfile) -> str:
    parts = [_known_values(profile)] if profile.low <= profile.high else []
    if profile.counts["range"]:
        parts.append(f"{profile.counts['range']:,} known only as a range")
    return "; ".join(parts)


def _known_values(profile: VariableProfile) -> str:
    variable = profile.variable
    if variable.kind in ("category", "flag"):
        words = variable.levels or ("no", "yes")
        return ", ".join(f"{words[int(code)]} {count:,}" for code, count in sorted(profile.levels.items()) if count)
    if variable.kind == "date":
        # A whole date is one person's.
        return " to ".join(spell_date(day)[:4] for day in (profile.low, profile.high))
    return f"{profile.low:,.6g} to {profile.high:,.6g} {variable.unit}".strip()


def _variables_shown(file: FileProfile) -> list[VariableProfile]:
    return [
        profile for profile in file.variables if profile.columns or profile.counts["derived"] or profile.counts["given"]
    ]


def _which_rows(occurrence: Occurrence) -> str:
    rows = listed(f"{row:,}" for row in occurrence.rows)
    if occurrence.people > len(occurrence.rows):
        return f"{people_count(occurrence.people)}, such as rows {rows}"
    return f"rows {rows}" if occurrence.people > 1 else f"row {rows}"


def _share(count: int, total: int) -> str:
    """Never rounded to none or all."""
    if count in (0, total):
        return "100%" if count else ""
    return f"{min(max(count / total, 0.001), 0.999):.1%}"


def check_text(file: FileProfile) -> str:
    has_variables = bool(_variables_shown(file))
    blocks = [_opening(file)]
    if has_variables:
        blocks.append(_variables_table(file))
    if file.impossible:
        blocks.append(_impossible_values(file))
    if file.unused:
        blocks.append(_unused_columns(file))
    if has_variables and file.models:
        blocks.append(_models_table(file))
    return "\n\n".join(blocks)


def _opening(file: FileProfile) -> str:
    plan = file.plan
    lines = [f"Read {people_count(file.rows_read)} from {file.table}.", *plan.remarks]
    if plan.where is not None:
        lines[0] += f" --where kept {file.people:,}."
    if plan.mapping.id_columns:
        repeated = file.repeated_ids
        repeats = f"Repeated ids: {_which_rows(repeated)}." if repeated.people else "No id is repeated."
        lines.append(f"Ids are read from {listed(plan.mapping.id_columns)}. {repeats}")
    return "\n".join(lines)


def _variables_table(file: FileProfile) -> str:
    states = [state for state in _STATES[1:] if state != "assumed" or file.plan.assumptions]
    rows = [["variable", "from", *states, "values"]]
    for profile in _variables_shown(file):
        source = first_few(profile.columns, 3) or "(derived)"
        shares = [_share(profile.counts[state], file.people) for state in states]
        rows.append([profile.variable.name, source, *shares, _values(profile)])
    return aligned(rows)


def _impossible_values(file: FileProfile) -> str:
    commonest_first = sorted(file.impossible, key=lambda fault: -file.impossible[fault].people)
    lines = [f"{fault}: {_which_rows(file.impossible[fault])}" for fault in commonest_first]
    return "\n  ".join(["Impossible or contradictory (row 1 is the first person):", *lines])


def _unused_columns(file: FileProfile) -> str:
    text = f"Not used ({counted(len(file.unused), 'column')}): {first_few(file.unused, _MOST_UNUSED_NAMED)}."
    paragraph = textwrap.fill(text, 118, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    return "\n".join([paragraph, *file.plan.hints])


def _models_table(file: FileProfile) -> str:
    most_named = _MOST_LACKS_NAMED if len(file.models) > _FEW_MODELS else len(VARIABLES)
    rows = [["model", "can score", "not defined for", "the rest lack"]]
    for shortfall in sorted(file.models, key=lambda shortfall: -shortfall.scorable):
        not_defined = f"{shortfall.out_of_scope:,}" if shortfall.out_of_scope else ""
        rows.append([shortfall.model.model.id, f"{shortfall.scorable:,}", not_defined, _lacks(shortfall, most_named)])
    lines = [aligned(rows)]
    if any(len(shortfall.lacks) > most_named for shortfall in file.models):
        lines.append("Name a model with -m to see all that it lacks.")
    assumable = {
        variable.name for shortfall in file.models for variable in shortfall.lacks if variable.reference is not None
    }
    if assumable - file.plan.available:
        lines.append("`--assume reference` supplies predictors that the file has no column for, but never smoking.")
    return "\n".join(lines)


def _lacks(shortfall: Shortfall, most_named: int) -> str:
    if shortfall.lacks:
        return first_few([variable.name for variable in shortfall.lacks], most_named)
    return "possible values" if shortfall.scorable + shortfall.out_of_scope < shortfall.people else ""


def check_tables(file: FileProfile) -> dict[str, pl.DataFrame]:
    variables = []
    for profile in _variables_shown(file):
        counts = [profile.counts[state] for state in _STATES]
        variables.append((profile.variable.name, ", ".join(profile.columns), *counts, _values(profile)))
    faults = [(str(fault), occurrence.people, occurrence.rows) for fault, occurrence in file.impossible.items()]
    if file.repeated_ids.people:
        faults.append(("id is repeated", file.repeated_ids.people, file.repeated_ids.rows))
    models = []
    for shortfall in file.models:
        reasons = commonest(shortfall.reasons, len(shortfall.reasons))
        models.append((shortfall.model.model.id, shortfall.scorable, shortfall.out_of_scope, reasons, shortfall.cure))
    return {
        "variables": pl.DataFrame(variables, ["variable", "source", *_STATES, "values"], orient="row"),
        "impossible": pl.DataFrame(faults, ["fault", "people", "rows"], orient="row"),
        "models": pl.DataFrame(models, ["model", "scorable", "not_defined", "reasons", "cure"], orient="row"),
        "unused": pl.DataFrame([(column,) for column in file.unused], ["column"], orient="row"),
    }
