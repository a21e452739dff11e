"""The published models and rules, described for a person or for a program."""

import textwrap
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from lungrisk.criteria.rules import NEVER_ASKED, Rule
from lungrisk.models.application import limits_of
from lungrisk.models.model import DAYS, RISK, Model, ModelAt, NotBundled, StandIn, Threshold
from lungrisk.people.vocabulary import outcome_name
from lungrisk.report.formats import aligned
from lungrisk.wording import years

_WIDTH = 100
_OUTCOMES_IN_BRIEF = {"lung_cancer": "diagnosis", "lung_cancer_death": "death"}


def model_facts(model: Model) -> dict[str, Any]:
    return {
        "id": model.id,
        "name": model.name,
        "outcome": model.outcome,
        "result": model.scale.suffix or "risk",
        "horizon": model.horizons.published if model.scale == RISK else None,
        "horizons": str(model.horizons) if model.scale == RISK else None,
        "column": ModelAt(model, model.horizons.published).column,
        "never_smokers": model.scores_never_smokers,
        "competing_death": model.allows_for_other_death,
        "default": model.is_default,
        "available": model.is_at_hand,
        "inputs": list(model.inputs),
        "limits": [limit.text for limit in limits_of(model)],
        "cautions": [caution.text for caution in model.cautions],
        "thresholds": [asdict(threshold) for threshold in model.thresholds],
        "population": model.population,
        "citation": model.citation,
        "terms": model.terms,
        "evidence": model.evidence,
        "provenance": model.provenance,
        "other_software": list(model.other_software),
        "notes": list(model.notes),
    }


def rule_facts(rule: Rule) -> dict[str, Any]:
    return {**asdict(rule), "notes": list(rule.notes)}


def prediction(model: Model) -> str:
    if model.scale == DAYS:
        return "days of life gained by screening"
    outcome = outcome_name(str(model.outcome))
    if model.scale != RISK:
        return f"{model.scale.words} for {outcome}, not a risk"
    other_death = "allowing for" if model.allows_for_other_death else "with no term for"
    return f"the risk of {outcome}, {other_death} death from other causes"


def provenance(model: Model) -> str:
    return f"{model.evidence.capitalize()}. {model.provenance}"


def model_rows(models: Iterable[Model]) -> list[list[str]]:
    """The same on every computer, whatever is installed."""
    rows = [
        [
            model.id,
            _prediction_in_brief(model),
            _horizons_in_brief(model),
            model.made_for,
            model.evidence,
            "yes" if model.is_default else "",
        ]
        for model in models
    ]
    return [["id", "predicts", "years", "population", "provenance", "default"], *rows]


def _prediction_in_brief(model: Model) -> str:
    if model.scale == RISK:
        return _OUTCOMES_IN_BRIEF[str(model.outcome)]
    return "days gained" if model.scale == DAYS else "rank only"


def _offers_other_horizons(model: Model) -> bool:
    horizons = model.horizons
    return horizons.longest is not None or len(horizons.choices) > 1


def _horizons_in_brief(model: Model) -> str:
    if model.scale != RISK:
        return ""
    usual = f"{model.horizons.published:g}"
    return f"{usual} ({model.horizons.in_brief})" if _offers_other_horizons(model) else usual


def _horizons_in_full(model: Model) -> str:
    if _offers_other_horizons(model):
        return f"{model.horizons}; usually {model.horizons.published:g}"
    return str(model.horizons)


def model_list(models: Iterable[Model]) -> str:
    to_install = [
        model.id
        for model in models
        if isinstance(model.formula, NotBundled) and model.formula.download and not model.is_at_hand
    ]
    lines = [
        "Years are the usual horizon, then those on offer, as in -m bach@5. A default model runs without -m.",
        "`lungrisk models show ID` gives a model's inputs, thresholds, source and terms of use.",
        *(f"{name} is not installed yet: run `lungrisk models install {name}`." for name in to_install),
    ]
    return "\n".join([aligned(model_rows(models)), "", *lines])


def _threshold(model: Model, threshold: Threshold) -> str:
    if model.scale == RISK:
        return f"{100 * threshold.value:g}% at {years(threshold.horizon)}: {threshold.meaning}"
    return f"{threshold.value:g} {model.scale.suffix}: {threshold.meaning}"


def _stand_in(name: str, stand_in: StandIn) -> str:
    condition = f" of {stand_in.at_least:g} or more" if stand_in.at_least else ""
    return f"{stand_in.variable}{condition} serves where {name} is unknown"


def model_entries(model: Model) -> dict[str, list[str]]:
    """The paragraphs of a model's page, by label. A label with none is not shown."""
    facts = model_facts(model)
    return {
        "Predicts": [prediction(model)],
        "Horizon": [_horizons_in_full(model)] if model.scale == RISK else [],
        "Column": [facts["column"]],
        "To use it": [model.formula.cure] if isinstance(model.formula, NotBundled) else [],
        "Inputs": [", ".join(model.inputs)],
        "Own inputs": [
            f"{variable.name} ({variable.allowed}): {variable.description}" for variable in model.own_variables
        ],
        "Stand-ins": [_stand_in(name, stand_in) for name, stand_in in model.stand_ins.items()],
        "No result": ["; ".join(facts["limits"])],
        "Noted": ["; ".join(facts["cautions"])] if model.cautions else [],
        "Thresholds": [_threshold(model, threshold) for threshold in model.thresholds],
        "Population": [model.population],
        "Citation": [model.citation],
        "Terms": [model.terms],
        "Provenance": [provenance(model)],
        "Elsewhere": facts["other_software"],
        "Notes": facts["notes"],
    }


def rule_list(rules: Iterable[Rule]) -> str:
    def row(rule: Rule) -> list[list[str]]:
        first, *more = textwrap.wrap(rule.condition, 60)
        return [
            [rule.id, rule.name, str(rule.year), rule.last_checked, first],
            *(["", "", "", "", line] for line in more),
        ]

    header = ["id", "name", "year", "last checked", "eligible if"]
    table = aligned([header, *(line for rule in rules for line in row(rule))])
    return f"{table}\n\n`lungrisk criteria ID` gives a rule's source, and what it does not ask."


def layout_list(layouts: Iterable[dict[str, Any]]) -> str:
    rows = [[layout["name"], layout["title"], layout["checked_on"]] for layout in layouts]
    table = aligned([["name", "for", "checked on"], *rows])
    return f"{table}\n\n`lungrisk layouts NAME` prints one, with the choices in it that are ours."


def rule_entries(rule: Rule) -> dict[str, list[str]]:
    return {
        "Eligible if": [rule.condition],
        "Source": [f"{rule.source} ({rule.year}; {rule.evidence})"],
        "Last checked": [rule.last_checked],
        "Not asked": [text for text in (rule.also_qualify, rule.not_asked) if text],
        "Notes": list(rule.notes),
    }


def rule_page(rule: Rule) -> str:
    entries = rule_entries(rule)
    entries["Not asked"].append(NEVER_ASKED)
    entries["Notes"].append("Age is completed years. Programmes change, and this one may have since the last check.")
    return _page(f"{rule.name} ({rule.id})", entries)


def model_page(model: Model) -> str:
    entries = model_entries(model)
    if model.is_at_hand:
        del entries["To use it"]
    return _page(f"{model.name} ({model.id})", entries)


def _page(title: str, entries: dict[str, list[str]]) -> str:
    paragraphs = [
        textwrap.fill(
            text,
            _WIDTH,
            initial_indent=f"{'' if place else label:13}",
            subsequent_indent=" " * (15 if len(texts) > 1 else 13),
            break_on_hyphens=False,
        )
        for label, texts in entries.items()
        for place, text in enumerate(texts)
    ]
    return "\n".join([title, "", *paragraphs])
