"""Lines arranged as the page's less regular tables need them."""

from collections.abc import Collection
from itertools import groupby

from lungrisk.cohorts.cohort import DESCRIBED
from lungrisk.people.reasons import ReasonKind
from lungrisk.report import formats
from lungrisk.results.table import ResultRow
from lungrisk.validation.analyses.subgroups import left_out_label
from lungrisk.validation.findings import Analysis

_MOST_REASONS = 2


def cohort_rows(analysis: Analysis, table: str = "cohort") -> list[tuple[str, str, dict[str, str], str]]:
    """For each row of the cohort table: its variable or its level, a cell for each group, and any p value."""
    rows = []
    for variable, group in groupby(analysis.rows(table), key=lambda line: line.details["variable"]):
        levels: dict[str | None, dict[str, str]] = {}
        p = ""
        for line in group:
            if "p" in line:
                p = formats.p_value(line["p"].estimate)
            else:
                levels.setdefault(line.details["level"], {})[line.details["group"]] = _characteristic(line)
        rows.append(
            (
                DESCRIBED.get(variable, variable.replace("_", " ").capitalize()),
                "",
                levels.pop(None, {}) or levels.pop("yes", {}),
                p,
            )
        )
        rows += [("", str(level).replace("_", " "), cells, "") for level, cells in levels.items()]
    return rows


def _characteristic(line: ResultRow) -> str:
    if "median" in line:
        low, median, high = (formats.short(line[it].estimate) for it in ("q1", "median", "q3"))
        return f"{median} ({low} to {high})"
    if line["people"].is_withheld:
        return formats.WITHHELD_WORD
    return formats.whole(line["people"].estimate) + f" ({formats.per_cent(line['share'].estimate)})" * line.has("share")


def reasons(analysis: Analysis, model: str, status: str) -> str:
    """The commonest. The opening lists the assumptions."""
    lines = analysis.rows("coverage", model=model, status=status)
    texts = [
        str(reason) + f" ({formats.whole(it['people'].estimate)})" * it.has("people")
        for it in lines
        if (reason := it.details["reason"]) and reason.kind is not ReasonKind.ASSUMED
    ]
    more = len(texts) - _MOST_REASONS
    return "; ".join(texts[:_MOST_REASONS]) + f"; and {more} more" * (more > 0)


def subgroups(analysis: Analysis, rules: Collection[str]) -> list[ResultRow]:
    """Without the people whom a rule leaves out, who have a table of their own."""
    return [it for it in analysis.rows("subgroup_sizes") if it.subgroup not in map(left_out_label, rules)]
