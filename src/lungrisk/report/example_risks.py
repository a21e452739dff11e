"""Each model's risk for a few people, side by side."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from lungrisk.models.model import ModelAt
from lungrisk.report import formats
from lungrisk.stats import Estimate


@dataclass(frozen=True)
class ExampleRisks:
    name: str
    description: str
    # By result column; None where the model gives this person no risk.
    risks: Mapping[str, float | None]


def _is_of_death(model: ModelAt) -> bool:
    return model.model.outcome == "lung_cancer_death"


def _says_death(model: ModelAt, words: str) -> str:
    return words if _is_of_death(model) and "death" not in model.model.name else ""


def _in_order(models: Sequence[ModelAt]) -> list[ModelAt]:
    """Like with like: by outcome, then from the longest horizon down."""
    return sorted(models, key=lambda it: (_is_of_death(it), -it.horizon))


def risk_table(models: Sequence[ModelAt], people: Sequence[ExampleRisks]) -> str:
    rows = [
        [
            it.column + _says_death(it, " (death)"),
            *(formats.two_digit_per_cent(100 * (math.nan if risk is None else risk)) for risk in risks),
        ]
        for it in _in_order(models)
        for risks in [[person.risks[it.column] for person in people]]
    ]
    return formats.aligned([["", *(person.name for person in people)], *rows])


def risk_figure(models: Sequence[ModelAt], people: Sequence[ExampleRisks], kind: str, *, assumes: bool) -> bytes:
    from lungrisk.report.drawing import house_style, looks_for, notices_for, to_bytes
    from lungrisk.report.forest import ForestPanel, forest

    models = _in_order(models)
    looks = looks_for(models)
    rows = {
        it.column: replace(look := looks[it.column], label=look.label + _says_death(it, ", death")) for it in models
    }
    every = [100 * risk for person in people for risk in person.risks.values() if risk]
    panels = [
        ForestPanel(
            title="\n".join(filter(None, (person.name, person.description))),
            axis="Risk, % (log scale)",
            results={column: Estimate(100 * risk) for column, risk in person.risks.items() if risk is not None},
            remarks=dict.fromkeys(rows, "not scored"),
            show=formats.two_digit_per_cent,
            reach=(min(every, default=1), max(every, default=1)),
            is_log=True,
        )
        for person in people
    ]
    across = math.ceil(len(people) / math.ceil(len(people) / 5))
    with house_style():
        figure = forest(rows, panels, across=across, with_limits=False, width=2.6 + 2.2 * max(across, 2))
        return to_bytes(figure, kind, "Some values are assumed. " * assumes + notices_for(models))
