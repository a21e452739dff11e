"""What `check` found, as text and as tables."""

import textwrap
from typing import Any

import polars as pl

from lungrisk.checking.profile import FileProfile, Occurrence, VariableProfile
from lungrisk.people.dates import spell_date
from lungrisk.people.vocabulary import VARIABLES
from lungrisk.report.formats import aligned
from lungrisk.scoring.coverage import Shortfall, commonest
from lungrisk.wording import counted, first_few, listed, people_count

_STATES = ("given", "derived", "assumed", "missing", "impossible")
_MOST_UNUSED_NAMED, _MOST_LACKS_NAMED, _FEW_MODELS = 60, 4, 5


def _source(found: VariableProfile) -> str:
    return first_few(found.columns, 3) or "(derived)"


def _values(found: VariableProfile) -> str:
    ranged = f"{found.counts['range']:,} known only as a range" if found.counts["range"] else ""
    return "; ".join(filter(None, (_known_values(found), ranged)))


def _known_values(found: VariableProfile) -> str:
    variable = found.variable
    if found.low > found.high:
        return ""
    if variable.kind in ("category", "flag"):
        words = variable.levels or ("no", "yes")
        return ", ".join(f"{words[int(code)]} {count:,}" for code, count in sorted(found.levels.items()) if count)
    if variable.kind == "date":
        # A whole date is one person's.
        return " to ".join(spell_date(day)[:4] for day in (found.low, found.high))
    return f"{found.low:,.6g} to {found.high:,.6g} {variable.unit}".strip()


def _shown(found: FileProfile) -> list[VariableProfile]:
    return [it for it in found.variables if it.columns or it.counts["derived"] or it.counts["given"]]


def _where(occurrence: Occurrence) -> str:
    rows = listed(f"{row:,}" for row in occurrence.rows)
    if occurrence.people > len(occurrence.rows):
        return f"{people_count(occurrence.people)}, such as rows {rows}"
    return f"row{'s' * (occurrence.people > 1)} {rows}"


def _share(count: int, of: int) -> str:
    """Never rounded to none or all."""
    if count in (0, of):
        return "100%" if count else ""
    return f"{min(max(count / of, 0.001), 0.999):.1%}"


def check_text(found: FileProfile) -> str:
    plan = found.plan
    lines = [f"Read {people_count(found.rows_read)} from {found.table}.", *plan.remarks]
    if plan.where is not None:
        lines[0] += f" --where kept {found.people:,}."
    if plan.mapping.id_columns:
        repeats = f"Repeated ids: {_where(found.repeated_ids)}." if found.repeated_ids.people else "No id is repeated."
        lines.append(f"Ids are read from {listed(plan.mapping.id_columns)}. {repeats}")
    blocks = ["\n".join(lines)]

    states = [state for state in _STATES[1:] if state != "assumed" or plan.assumptions]
    rows = [
        [it.variable.name, _source(it), *(_share(it.counts[state], found.people) for state in states), _values(it)]
        for it in _shown(found)
    ]
    if rows:
        blocks.append(aligned([["variable", "from", *states, "values"], *rows]))
    if found.impossible:
        ranked = sorted(found.impossible.items(), key=lambda it: -it[1].people)
        heading = "Impossible or contradictory (row 1 is the first person):"
        blocks.append("\n  ".join([heading, *(f"{text}: {_where(it)}" for text, it in ranked)]))
    if found.unused:
        names = first_few(found.unused, _MOST_UNUSED_NAMED)
        blocks.append(
            "\n".join([_paragraph(f"Not used ({counted(len(found.unused), 'column')}): {names}."), *plan.hints])
        )
    if rows:
        blocks.append(_reach(found))
    return "\n\n".join(filter(None, blocks))


def _reach(found: FileProfile) -> str:
    most = _MOST_LACKS_NAMED if len(found.models) > _FEW_MODELS else len(VARIABLES)
    rows = [
        [it.model.model.id, f"{it.scorable:,}", f"{it.out_of_scope:,}" * bool(it.out_of_scope), _lacks(it, most)]
        for it in sorted(found.models, key=lambda it: -it.scorable)
    ]
    lines = [aligned([["model", "can score", "not defined for", "the rest lack"], *rows])] if rows else []
    if any(len(it.lacks) > most for it in found.models):
        lines.append("Name a model with -m to see all that it lacks.")
    if any(v.reference is not None and v.name not in found.plan.available for it in found.models for v in it.lacks):
        lines.append("`--assume reference` supplies predictors that the file has no column for, but never smoking.")
    return "\n".join(lines)


def _lacks(reach: Shortfall, most: int) -> str:
    names = [it.name for it in reach.lacks]
    return first_few(names, most) or "possible values" * (reach.scorable + reach.out_of_scope < reach.people)


def _paragraph(text: str) -> str:
    return textwrap.fill(text, 118, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)


def check_tables(found: FileProfile) -> dict[str, pl.DataFrame]:
    variables = [
        (it.variable.name, ", ".join(it.columns), *(it.counts[state] for state in _STATES), _values(it))
        for it in _shown(found)
    ]
    faults = {str(reason): occurrence for reason, occurrence in found.impossible.items()}
    if found.repeated_ids.people:
        faults["id is repeated"] = found.repeated_ids
    models = [
        (it.model.model.id, it.scorable, it.out_of_scope, commonest(it.reasons, len(it.reasons)), it.cure)
        for it in found.models
    ]
    contents: dict[str, tuple[list[Any], list[str]]] = {
        "variables": (variables, ["variable", "source", *_STATES, "values"]),
        "impossible": ([(text, it.people, it.rows) for text, it in faults.items()], ["fault", "people", "rows"]),
        "models": (models, ["model", "scorable", "not_defined", "reasons", "cure"]),
        "unused": ([(column,) for column in found.unused], ["column"]),
    }
    return {name: pl.DataFrame(rows, columns, orient="row") for name, (rows, columns) in contents.items()}
