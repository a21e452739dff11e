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


def _death_suffix(model: ModelAt, words: str) -> str:
    return words if _is_of_death(model) and "death" not in model.model.name else ""


def _in_order(models: Sequence[ModelAt]) -> list[ModelAt]:
    """Like with like: by outcome, then from the longest horizon down."""
    return sorted(models, key=lambda model: (_is_of_death(model), -model.horizon))


def risk_table(models: Sequence[ModelAt], people: Sequence[ExampleRisks]) -> str:
    rows = [["", *(person.name for person in people)]]
    for model in _in_order(models):
        risks = [person.risks[model.column] for person in people]
        cells = [formats.UNDEFINED if risk is None else formats.two_digit_per_cent(100 * risk) for risk in risks]
        rows.append([model.column + _death_suffix(model, " (death)"), *cells])
    return formats.aligned(rows)


def risk_figure(models: Sequence[ModelAt], people: Sequence[ExampleRisks], kind: str, *, assumes: bool) -> bytes:
    from lungrisk.report.drawing import house_style, model_styles, notices_for, to_bytes
    from lungrisk.report.forest import ForestPanel, forest

    models = _in_order(models)
    rows = model_styles(models)
    for model in models:
        style = rows[model.column]
        rows[model.column] = replace(style, label=style.label + _death_suffix(model, ", death"))
    per_cents = [100 * risk for person in people for risk in person.risks.values() if risk]
    panels = [
        ForestPanel(
            title="\n".join(filter(None, (person.name, person.description))),
            axis="Risk, % (log scale)",
            results={column: Estimate(100 * risk) for column, risk in person.risks.items() if risk is not None},
            remarks=dict.fromkeys(rows, "not scored"),
            show=formats.two_digit_per_cent,
            reach=(min(per_cents, default=1), max(per_cents, default=1)),
            is_log=True,
        )
        for person in people
    ]
    across = math.ceil(len(people) / math.ceil(len(people) / 5))
    notices = f"Some values are assumed. {notices_for(models)}" if assumes else notices_for(models)
    with house_style():
        figure = forest(rows, panels, across=across, with_limits=False, width=2.6 + 2.2 * max(across, 2))
        return to_bytes(figure, kind, notices)
