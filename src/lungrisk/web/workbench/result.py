"""The page's fourth step: how many have each decision, why, and the first of them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import polars as pl

from lungrisk.people.variable import Variable
from lungrisk.results import metrics
from lungrisk.results.table import ResultRow
from lungrisk.selection import findings as tables
from lungrisk.selection.findings import SelectionFindings
from lungrisk.selection.reasons import in_words
from lungrisk.web.catalogue import ServerCatalogue
from lungrisk.web.pages import page
from lungrisk.web.workbench.deciding import DecidedFile
from lungrisk.web.workbench.matching_words import label_of, value_in_words
from lungrisk.web.workbench.problems import with_users_names
from lungrisk.wording import SentenceWithCounts

_MOST_REASONS = 4
_ROWS_IN_A_PREVIEW = 20
_MOST_NAME_COLUMNS = 2
_NO_ON_ASSUMPTION = "no_on_assumption"
_LABELS = {
    "invite": "to invite",
    "wait": "waiting for a place",
    "ask": "to ask first",
    "no": "not eligible",
    _NO_ON_ASSUMPTION: "not eligible on an assumption",
    "excluded": "excluded",
}
_NAME = re.compile(r"name|^patient$|^nom\b|^nombre|^naam", re.IGNORECASE)
_PHONE = re.compile(r"phone|mobile|\btel\b|telefon|contact.?n", re.IGNORECASE)
_OF_SOMEONE_ELSE = re.compile(r"\b(gp|doctor|practice|kin|provider|clinic|drug|unnamed)\b", re.IGNORECASE)


@dataclass(frozen=True)
class DecisionGroup:
    """The people with one decision."""

    key: str
    label: str
    people: int
    # The commonest, each with its people.
    reasons: list[tuple[str, int]]
    other_reasons: int
    preview: list[dict[str, str]]


def result_html(catalogue: ServerCatalogue, decided: DecidedFile) -> str:
    findings, own_rows = decided.findings, decided.own_rows
    contacts = _columns_like(own_rows.other_columns, _NAME, _PHONE)
    people = _for_previews(decided)
    shown = [*findings.decisions, _NO_ON_ASSUMPTION] if _no_on_assumption(findings) else findings.decisions
    groups = [_group(key, findings, people.filter(group=key)) for key in _LABELS if key in shown]
    return bytes(
        page(
            "file_result.html",
            (),
            200,
            file_name=decided.name,
            people=people.height,
            day=decided.options["as_of"],
            findings=findings,
            groups=groups,
            first_people=people.head(_ROWS_IN_A_PREVIEW).to_dicts(),
            assumptions=_assumptions_used(findings, catalogue.variables),
            on_assumptions=_people(findings.tables[tables.ON_ASSUMPTIONS][0]),
            remarks=_remarks(decided),
            has_calls=bool((people["group"] == "ask").any()),
            has_ids=bool(own_rows.id_columns) and not decided.options.get("allow_repeated_ids"),
            columns={name: name in contacts for name in own_rows.other_columns},
        ).body
    ).decode()


def _columns_like(columns: Iterable[str], *patterns: re.Pattern[str]) -> list[str]:
    of_the_person = (name for name in columns if not _OF_SOMEONE_ELSE.search(name.replace("_", " ")))
    return [name for name in of_the_person if any(pattern.search(name) for pattern in patterns)]


def _for_previews(decided: DecidedFile) -> pl.DataFrame:
    own_rows = decided.own_rows
    names = _columns_like(own_rows.other_columns, _NAME)[:_MOST_NAME_COLUMNS]
    position = pl.format("Person {}", pl.int_range(1, pl.len() + 1))
    cells = [pl.col(name) for name in (*own_rows.id_columns, *names)]
    as_known = pl.concat_str(pl.lit(None), *cells, separator=" ", ignore_nulls=True).replace("", None)
    person = own_rows.cells.select(person=pl.coalesce(as_known, position))
    is_no_on_assumption = (pl.col("decision") == "no") & (pl.col("depends_on_assumption") == 1)
    group = pl.when(is_no_on_assumption).then(pl.lit(_NO_ON_ASSUMPTION)).otherwise("decision")
    return person.hstack(decided.decisions.select("reason", group=group, label=group.replace(_LABELS)))


def _people(row: ResultRow) -> int:
    return round(row[metrics.PEOPLE].estimate)


def _no_on_assumption(findings: SelectionFindings) -> bool:
    return findings.totals[metrics.NO_ON_ASSUMPTION].estimate > 0


def _group(key: str, findings: SelectionFindings, people: pl.DataFrame) -> DecisionGroup:
    reasons = _reasons(key, findings).most_common()
    return DecisionGroup(
        key=key,
        label=_LABELS[key],
        people=people.height,
        reasons=reasons[:_MOST_REASONS],
        other_reasons=len(reasons[_MOST_REASONS:]),
        preview=people.head(_ROWS_IN_A_PREVIEW).to_dicts(),
    )


def _reasons(key: str, findings: SelectionFindings) -> Counter[str]:
    reasons = Counter[str]()
    if key == "ask":
        for row in findings.questions:
            reasons[f"depends on {in_words(row.details['question'])}"] = round(row[metrics.ASKED].estimate)
    if key == _NO_ON_ASSUMPTION:
        for row in findings.tables[tables.ASSUMED_BEHIND_NO]:
            reasons[f"could change with {in_words(row.details['variable'])}"] = _people(row)
    for row in findings.tables[tables.REASONS]:
        if row.details["decision"] == key:
            reasons[row.details["reason"]] = _people(row)
    return reasons


def _assumptions_used(findings: SelectionFindings, variables: Mapping[str, Variable]) -> list[tuple[str, int]]:
    used = []
    for row in findings.tables[tables.ASSUMPTIONS]:
        name, _, value = row.details["assumption"].partition("=")
        variable = variables[name]
        used.append((f"{label_of(name)}: {value_in_words(variable, variable.read(value))}", _people(row)))
    return used


def _remarks(decided: DecidedFile) -> list[str]:
    """On the rows that were skipped, and on each file of answers. Step 3 shows how the columns were read."""
    remarks = [remark for remark in decided.findings.remarks if isinstance(remark, SentenceWithCounts)]
    return [with_users_names(remark.strip(), decided.names) for remark in remarks]
