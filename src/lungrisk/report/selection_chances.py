"""What the summary and the report of `select` say of the chances."""

import polars as pl

from lungrisk.report import formats
from lungrisk.report.formats import count_in_a_sentence
from lungrisk.report.tables import as_csv
from lungrisk.results import metrics
from lungrisk.results.metric import Kind, Metric
from lungrisk.results.result import Result
from lungrisk.results.table import ResultRow
from lungrisk.selection import chances
from lungrisk.selection.findings import SelectionFindings

_PER_CENT_IN_THE_SENTENCE = 30
_OF_CALLS = (metrics.CALLS_MADE, metrics.QUALIFYING, metrics.SHARE_FOUND)


def about_chances(findings: SelectionFindings) -> dict[str, str]:
    """Sentences, by their heading on the page."""
    if chances.CHANCES not in findings.tables:
        return {}
    (totals,) = findings.tables[chances.CHANCES]
    sentences = [_about_qualifying(totals), _about_calls(findings.tables[chances.CALLS])]
    if totals.details["takes_all_for_smokers"]:
        sentences.append(
            "No record says never, so those whose smoking status is unknown were taken to have smoked. If a blank "
            "means never, add --assume smoking_status=never."
        )
    # A withheld count is NaN, and so counts as someone here.
    certain, unlearnt = totals[metrics.MEET_THE_RULE], totals[metrics.WITHOUT_A_CHANCE]
    if certain.estimate != 0:
        sentences.append(
            f"The chance is 1 for {count_in_a_sentence(certain)}, who meet the rule and are asked only about "
            "an exclusion or for a place."
        )
    if unlearnt.estimate != 0:
        sentences.append(
            f"There is no chance given for {count_in_a_sentence(unlearnt)} more, since the records cannot "
            "teach what they would be asked."
        )
    return {"Chances": " ".join(filter(None, sentences))}


def _about_qualifying(totals: ResultRow) -> str:
    people, expected = totals[metrics.WITH_A_CHANCE], totals[metrics.QUALIFYING]
    if people.estimate == 0:
        return "Nobody has a chance to show."
    if people.is_withheld or expected.is_withheld:
        return "The number expected to qualify once asked is withheld."
    low, high = (
        count_in_a_sentence(totals[metrics.QUALIFYING_LOW]),
        count_in_a_sentence(totals[metrics.QUALIFYING_HIGH]),
    )
    return (
        f"Of {count_in_a_sentence(people)} to ask, about {count_in_a_sentence(expected)} would qualify "
        f"(95% interval {low} to {high}), if they "
        "are like those with fuller records."
    )


def _about_calls(calls: list[ResultRow]) -> str:
    for row in chances.CALLS.where(calls, {"per_cent_called": _PER_CENT_IN_THE_SENTENCE}):
        if row.has(metrics.SHARE_FOUND):
            return (
                f"In order of chance, the first {_PER_CENT_IN_THE_SENTENCE}% of calls would find about "
                f"{row[metrics.SHARE_FOUND].estimate:.0%} of them."
            )
    return ""


def chances_files(findings: SelectionFindings) -> tuple[dict[str, str], str]:
    """The report's tables and figures by their path, and the section of the page."""
    calls = findings.tables.get(chances.CALLS)
    if not calls:
        return {}, ""
    from lungrisk.report.calls_figure import calls_against_people_found
    from lungrisk.report.drawing import PHONE_INCHES, house_style, in_page, to_svg
    from lungrisk.report.templating import templates

    cells = {key: [row.details[key] for row in calls] for key in chances.CALLS.keys}
    cells |= {metric.column: [_cell(metric, row[metric]) for row in calls] for metric in _OF_CALLS}
    files = {f"tables/{chances.CALLS.name}.csv": as_csv(pl.DataFrame(cells, strict=False))}
    drawing = ""
    if any(row.has(metrics.SHARE_FOUND) for row in calls):
        notices = ["Synthetic data."] if findings.is_synthetic else []
        if findings.min_cell is not None:
            notices.append("From rounded counts; small ones are left out.")
        with house_style():
            figure = calls_against_people_found(calls)
            files["figures/calls.svg"] = to_svg(figure, "calls", " ".join(notices))
            for_phones = to_svg(calls_against_people_found(calls, PHONE_INCHES), "calls-phone", "")
        drawing = in_page(figure, files["figures/calls.svg"], for_phones)
    return files, templates().get_template("select_chances.html").render(drawing=drawing, calls=calls)


def _cell(metric: Metric, result: Result) -> str | float | None:
    if result.is_withheld:
        return formats.WITHHELD_WORD
    return result.whole_number if metric.kind is Kind.COUNT else round(result.estimate, 3)
