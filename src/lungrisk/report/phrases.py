"""What the sentences of the overview share."""

from collections import Counter

from lungrisk.report import formats
from lungrisk.results.result import Result
from lungrisk.validation.findings import Analysis
from lungrisk.validation.source import CohortSource
from lungrisk.wording import listed

# With fewer events than this the intervals themselves are unreliable, so no model is preferred.
TOO_FEW_EVENTS = 30
MOST_NAMED = 5
# By result column.
ModelNames = dict[str | None, str]


def model_names(source: CohortSource, analysis: Analysis) -> ModelNames:
    """With its horizon, where a model is run at several."""
    runs = Counter(run.model.name for run in source.models)
    return {run.column: run.label if runs[run.model.name] > 1 else run.model.name for run in analysis.models}


def is_anyone(count: Result) -> bool:
    """A count of nobody is never withheld."""
    return count.is_withheld or count.estimate >= 1


def rule_is_withheld(rule_name: str) -> str:
    return f"The number that {rule_name} selects is withheld, because it is under --min-cell."


def named_or_counted(names: list[str]) -> str:
    """The figure below the overview names every model, so a long list can be a number."""
    return listed(names) if len(names) <= MOST_NAMED else f"{len(names)} models"


def each_model(verb: str, amounts: list[tuple[float, str]], unit: str, of_what: str) -> str:
    """Such as "A finds 60 more cases, B 55 and C 12."; of many models, only the range."""
    if not amounts:
        return ""
    ranked = [(formats.whole(amount) + unit, name) for amount, name in sorted(amounts, reverse=True)]
    most, first = ranked[0]
    if len(ranked) > MOST_NAMED:
        least, last = ranked[-1]
        return f"{len(ranked)} models {verb} {of_what}, from {least} ({last}) to {most} ({first})."
    others = [f"{name} {amount}" for amount, name in ranked[1:]]
    return listed([f"{first} {verb}s {most} {of_what}", *others]) + "."


def paragraph(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
