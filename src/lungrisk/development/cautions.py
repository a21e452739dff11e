"""What the reader of a new model must be told first: too few cases, people lost, and values not recorded."""

from collections.abc import Collection, Iterator

import numpy as np

from lungrisk.development.holdout import FEWEST_TEST_CASES
from lungrisk.development.preparation import TRAINED_ON
from lungrisk.development.recipe import Row
from lungrisk.validation.analyses.calibration import FEW_EVENTS
from lungrisk.validation.findings import Analysis
from lungrisk.wording import counted, listed, people_count

# Of the people, or of an input's values.
_LARGE_SHARE = 0.2


def on_sample_size(tables: dict[str, list[Row]], events: int | None) -> Iterator[str]:
    if events is not None and events < FEW_EVENTS:
        yield f"The model rests on only {events} events."
    for row in tables.get("sample_size", ()):
        if row["people_needed"] > row["people"]:
            is_reachable = row["people_needed"] < np.inf
            needed = f"{row['people_needed']:,} people" if is_reachable else "predictors that explain more"
            yield (
                f"By Riley's criteria, {row['people']:,} people are too few for "
                f"{counted(row['parameters'], 'parameter')}: it needs {needed}."
            )


def on_people_lost(flow: dict[str, int], out_of_scope: Collection[str]) -> Iterator[str]:
    lost = {
        step.removeprefix("left out: "): people
        for step, people in flow.items()
        if step.startswith("left out") and "--where" not in step
    }
    unintended = sum(people for reason, people in lost.items() if reason not in out_of_scope)
    share = unintended / (unintended + flow[TRAINED_ON])
    if share > _LARGE_SHARE:
        yield f"{share:.1%} of the people meant for training are left out, and the model may not hold for them."
    for reason, people in lost.items():
        yield f"Left out of training: {people_count(people)} ({reason})."


def on_missing_values(described: list[Row], *, is_imputed: bool, takes_gaps: bool) -> Iterator[str]:
    shares = {row["variable"]: row["share_missing"] for row in described if row["share_missing"] > _LARGE_SHARE}
    inputs = listed(f"{name} ({share:.1%})" for name, share in shares.items())
    if shares and is_imputed:
        yield f"Imputed for many of the training people, so the model rests on the imputation: {inputs}."
    elif shares and takes_gaps:
        yield f"Unknown for many of the training people, whom the trees treat as a group of their own: {inputs}."


def on_test_set(judged: Analysis) -> Iterator[str]:
    if judged.events < FEWEST_TEST_CASES:
        yield (
            f"The model is judged on only {counted(judged.events, 'held-out case')}, so those figures owe much to "
            "chance. --holdout 0 judges it on everyone, by the bootstrap."
        )
    members = judged.row("totals")["members"].estimate
    if (share := 1 - judged.n / members) > _LARGE_SHARE:
        yield f"{share:.1%} of the held-out {judged.who} could not be judged, and the rest may not be like them."
