"""Write the reference pages from the declarations. A test fails while they are out of date."""

import math
from collections.abc import Mapping
from pathlib import Path

from lungrisk.criteria.rules import NEVER_ASKED, published_rules
from lungrisk.models.catalogue import known_variables, published_models
from lungrisk.people.units import IN_CELLS_ONLY
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import ID_NAMES, VARIABLES
from lungrisk.report.catalogue import model_entries, model_rows, rule_entries
from lungrisk.results.metric import Better, Metric, declared_metrics

NOTICE = "<!-- Written by `make docs`. Change the declarations, not this page. -->"
ABOUT_METRICS = """\
[Results](outputs.md) says which table holds each metric, and [Statistics](../methods/statistics.md) how it is computed.
Its kind decides what [`--min-cell`](outputs.md#withholding-small-counts) does with it.
Imputed sets are pooled by Rubin's rules on the scale given; a test takes the median."""
ABOUT_MODELS = """\
Years are the usual horizon, then those on offer. A default model runs without `-m`: it is one that the five papers
compare (Robbins 2021, ten Haaf 2017, Liao 2023, Pan 2023, Røe 2019), with sourced parameters. Provenance counts the
independent sources of the parameters. A threshold belongs to one model at one horizon, and does not transfer."""
ABOUT_LAST_CHECKED = """\
**Last checked** is the date of this project's latest record of a rule against the source named: the day on which the
rule was entered, or the date of the notes from which it was entered or corrected. The source may have been read
before that day, and may itself be older: see the year beside it. The date does not mean that the programme confirmed
the rule, or that it was still in force. Many sources are second-hand, as each entry says, and some web pages were seen
only as excerpts, as the notes say. Programmes change, so compare a rule with your programme's protocol before inviting
anyone. `lungrisk criteria`, `list_criteria()` (as `last_checked`), summaries and reports give the same date."""


def table(rows: list[list[str]]) -> str:
    header, *body = ["| " + " | ".join(row) + " |" for row in rows]
    return "\n".join([header, "|---" * len(rows[0]) + "|", *body])


def bullets(entries: dict[str, list[str]]) -> str:
    return "\n".join(
        f"- **{label}:**" + (" " if len(texts) == 1 else "\n  - ") + "\n  - ".join(texts)
        for label, texts in entries.items()
        if texts
    )


def one_word_each(units: Mapping[str, float]) -> list[str]:
    first = {}
    for word, worth in units.items():
        if word not in IN_CELLS_ONLY:
            first.setdefault(worth, word)
    return list(first.values())


def plainest(variable: Variable) -> list[str]:
    """Without the forms that every disease has."""
    own_name = variable.name.replace("_", " ")
    diseases = [name for name in variable.usual_names if f"{name} diagnosis" in variable.usual_names]
    names = [name for name in diseases or variable.usual_names if name != own_name]
    return [f"{name} (with a unit)" if variable.usual_names[name] == "stated" else name for name in names]


def variables() -> list[str]:
    header = ["variable", "meaning", "allowed", "unit", "reference"]
    rows = {
        name: [f"`{name}`", variable.description, variable.allowed, variable.unit, variable.reference or ""]
        for name, variable in known_variables().items()
    }
    of_single_models = [
        [*rows[variable.name], f"`{model.id}`"]
        for model in published_models().values()
        for variable in model.own_variables
    ]
    usual = []
    for name, variable in VARIABLES.items():
        names = plainest(variable)
        if names or len(variable.units) > 2:
            usual.append([f"`{name}`", ", ".join(names), ", ".join(one_word_each(variable.units))])
    return [
        "# Variables",
        "A file needs only those that its models and rules use. `id` is optional text. The reference value is what "
        "`--assume reference` supplies. [People](../methods/people.md) "
        "says what is derived from what, and how to give a range.",
        table([header, *(rows[name] for name in VARIABLES)]),
        "## Inputs of single models",
        table([[*header, "model"], *of_single_models]),
        "## Usual names",
        "A column with one of these names is read as that variable, whatever its case and punctuation. A name may end "
        "in a unit, as `Weight (lb)` does. A disease may also be called `history of`, `previous` or `prior`.",
        table([["variable", "usual names", "units"], ["`id`", ", ".join(ID_NAMES), ""], *usual]),
    ]


def models() -> list[str]:
    header, *rows = model_rows(published_models().values())
    parts = ["# Models", ABOUT_MODELS, table([header, *([f"[`{name}`](#{name})", *rest] for name, *rest in rows)])]
    for model in published_models().values():
        entries = model_entries(model)
        notes = entries.pop("Notes")
        del entries["Own inputs"]
        parts += [f"## {model.id}", f"{model.name}.", bullets(entries), *notes]
    return parts


def rules() -> list[str]:
    parts = ["# Rules", f"In a condition, age is completed years. {NEVER_ASKED}", ABOUT_LAST_CHECKED]
    for rule in published_rules().values():
        entries = rule_entries(rule)
        del entries["Eligible if"]
        parts += [f"## {rule.id}", f"{rule.name}.", f"```sql\n{rule.condition}\n```", bullets(entries)]
    return parts


def metrics() -> list[str]:
    def span(metric: Metric) -> str:
        if metric.low == -math.inf:
            return "" if metric.high == math.inf else f"up to {metric.high:g}"
        return f"{metric.low:g} or more" if metric.high == math.inf else f"{metric.low:g} to {metric.high:g}"

    def row(metric: Metric) -> list[str]:
        better = f"near {metric.null:g}" if metric.better is Better.NEAR_NULL else metric.better.value
        return [f"`{metric.column}`", metric.label, metric.kind.value, span(metric), better, metric.pooling]

    header = ["metric", "meaning", "kind", "range", "better", "pooled as"]
    return ["# Metrics", ABOUT_METRICS, table([header, *map(row, declared_metrics())])]


def pages() -> dict[Path, str]:
    return {
        Path(__file__).parent / "reference" / f"{page.__name__}.md": "\n\n".join([NOTICE, *page()]) + "\n"
        for page in (variables, models, rules, metrics)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
