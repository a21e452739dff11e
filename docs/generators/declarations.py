"""The pages on variables, models, rules and metrics, from their declarations."""

import math
from collections.abc import Mapping

from generators.markdown import bullets, fenced, table
from lungrisk.criteria.rules import NEVER_ASKED, published_rules
from lungrisk.models.catalogue import known_variables, published_models
from lungrisk.people.units import IN_CELLS_ONLY
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import ID_NAMES, VARIABLES
from lungrisk.report.catalogue import model_entries, model_rows, rule_entries
from lungrisk.results.metric import Better, Metric, declared_metrics

ABOUT_VARIABLES = """\
A variable is one fact about a person, and one column of your file. A file needs only the variables that your models
and rules use, and may have a text column `id`. The reference value is the one that `--assume reference` supplies.
[People](../methods/people.md) says which variables are derived from which, and how to give a range of values."""
ABOUT_USUAL_NAMES = """\
lungrisk reads a column with one of these names as that variable, whatever its capitals and punctuation. A name may end
in a unit, as `Weight (lb)` does. A disease may also be called `history of`, `previous` or `prior`. For any other name,
[write a layout](../how-to/layouts.md)."""
ABOUT_MODELS = """\
Name a model by its id, as in `-m plcom2012`. `lungrisk models show plcom2012` prints the same facts as this page.

- **Years** is the horizon over which the model predicts: first the usual one, then in brackets all that it offers.
  Choose one with `@`, as in `-m bach@5`.
- **Provenance** is the number of independent sources for the model's parameters.
- A **default** model runs when you give no `-m`. It has sourced parameters, and is compared in one of
  [five papers](../papers.md): Robbins 2021, ten Haaf 2017, Liao 2023, Pan 2023 and Røe 2019.

A risk threshold belongs to one model at one horizon. Do not apply it to another."""
ABOUT_RULES = """\
A rule is a set of eligibility criteria for screening. Name one by its id, as in `-c uspstf2021`. Each rule's condition
is [an expression](expressions.md), in which age is in completed years."""
ABOUT_LAST_CHECKED = """\
**Programmes change, so compare a rule with your programme's protocol before you invite anyone.** "Last checked" is the
date of this project's latest record of the rule against the source named. That is the day on which the rule was
entered, or the date of the notes from which it was entered or corrected.

- The source may have been read before that day, and may itself be older: see the year beside it.
- The date does not mean that the programme confirmed the rule, or that the rule was still in force.
- Many sources are second-hand, as each entry says. Some web pages were seen only as excerpts, as the notes say.

`lungrisk criteria`, `list_criteria()` (as `last_checked`), summaries and reports give the same date."""
ABOUT_METRICS = """\
A metric is one kind of number in a report, such as the AUC. [Results](outputs.md) says which table holds each metric,
and [Statistics](../methods/statistics.md) says how it is computed.

- **Kind** decides how `--min-cell` rounds or withholds the metric.
- **Better** says which values show a better model.
- **Pooled as** is the scale on which Rubin's rules combine the imputed data sets. A test takes their median instead."""


def distinct_units(units: Mapping[str, float]) -> list[str]:
    """One spelling of each."""
    word_by_factor = {}
    for word, factor in units.items():
        if word not in IN_CELLS_ONLY:
            word_by_factor.setdefault(factor, word)
    return list(word_by_factor.values())


def usual_names(variable: Variable) -> list[str]:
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
        names = usual_names(variable)
        if names or len(variable.units) > 2:
            usual.append([f"`{name}`", ", ".join(names), ", ".join(distinct_units(variable.units))])
    return [
        "# Variables",
        ABOUT_VARIABLES,
        table([header, *(rows[name] for name in VARIABLES)]),
        "## Inputs of single models",
        table([[*header, "model"], *of_single_models]),
        "## Usual names",
        ABOUT_USUAL_NAMES,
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
    parts = ["# Rules", ABOUT_RULES, NEVER_ASKED, ABOUT_LAST_CHECKED]
    for rule in published_rules().values():
        entries = rule_entries(rule)
        del entries["Eligible if"]
        parts += [f"## {rule.id}", f"{rule.name}.", fenced("sql", rule.condition), bullets(entries)]
    return parts


def metrics() -> list[str]:
    def range_of(metric: Metric) -> str:
        if metric.low == -math.inf:
            return "" if metric.high == math.inf else f"up to {metric.high:g}"
        return f"{metric.low:g} or more" if metric.high == math.inf else f"{metric.low:g} to {metric.high:g}"

    def row(metric: Metric) -> list[str]:
        better = f"near {metric.null:g}" if metric.better is Better.NEAR_NULL else metric.better.value
        return [f"`{metric.column}`", metric.label, metric.kind.value, range_of(metric), better, metric.pooling]

    header = ["metric", "meaning", "kind", "range", "better", "pooled as"]
    return ["# Metrics", ABOUT_METRICS, table([header, *map(row, declared_metrics())])]
