"""What the reader of a new model must be told first: too few cases, people lost, and values not recorded."""

from collections.abc import Iterator, Mapping

import numpy as np

from lungrisk.cohorts.flow import LeftOut, Stage, Step
from lungrisk.development.holdout import FEWEST_TEST_CASES
from lungrisk.development.recipe import Row
from lungrisk.validation.analyses.calibration import FEW_EVENTS
from lungrisk.validation.findings import Analysis
from lungrisk.wording import SentenceWithCounts, counted, listed, people_count

# Of the people, or of an input's values.
_LARGE_SHARE = 0.2
_A_LARGE_SHARE = f"Over {_LARGE_SHARE:.0%}"
# People whom the model was never meant for.
_OUT_OF_SCOPE = (LeftOut.NOT_A_SMOKER, LeftOut.OUTSIDE_BASE_MODEL)


def _with_count(template: str, count: str, in_its_place: str) -> SentenceWithCounts:
    return SentenceWithCounts(template.format(count), template.format(in_its_place))


def on_sample_size(tables: dict[str, list[Row]], events: int | None) -> Iterator[str]:
    if events is not None and events < FEW_EVENTS:
        yield _with_count("The model rests on {} events.", f"only {events}", f"fewer than {FEW_EVENTS}")
    for row in tables.get("sample_size", ()):
        if row["people_needed"] > row["people"]:
            is_reachable = row["people_needed"] < np.inf
            needed = f"{row['people_needed']:,} people" if is_reachable else "predictors that explain more"
            too_few = f"are too few for {counted(row['parameters'], 'parameter')}"
            # The number needed follows from the exact rate of events.
            yield SentenceWithCounts(
                f"By Riley's criteria, {row['people']:,} people {too_few}: it needs {needed}.",
                f"By Riley's criteria, the training people {too_few}.",
            )


def on_people_lost(flow: Mapping[Step, int]) -> Iterator[str]:
    lost = {step: people for step, people in flow.items() if step.leaves_out and step.kind is not LeftOut.FAILS_WHERE}
    unintended = sum(people for step, people in lost.items() if step.kind not in _OUT_OF_SCOPE)
    share = unintended / (unintended + flow[Step(Stage.TRAINED_ON)])
    if share > _LARGE_SHARE:
        template = "{} of the people meant for training are left out, and the model may not hold for them."
        yield _with_count(template, f"{share:.1%}", _A_LARGE_SHARE)
    for step, people in lost.items():
        yield SentenceWithCounts(
            f"Left out of training: {people_count(people)} ({step.words}).",
            f"Left out of training: some people ({step.words}).",
        )


def on_missing_values(described: list[Row], *, is_imputed: bool, takes_gaps: bool) -> Iterator[str]:
    shares = {row["variable"]: row["share_missing"] for row in described if row["share_missing"] > _LARGE_SHARE}
    with_shares = listed(f"{name} ({share:.1%})" for name, share in shares.items())
    if shares and is_imputed:
        template = "Imputed for many of the training people, so the model rests on the imputation: {}."
        yield _with_count(template, with_shares, listed(shares))
    elif shares and takes_gaps:
        template = "Unknown for many of the training people, whom the trees treat as a group of their own: {}."
        yield _with_count(template, with_shares, listed(shares))


def on_test_set(judged: Analysis) -> Iterator[str]:
    if judged.events < FEWEST_TEST_CASES:
        yield _with_count(
            "The model is judged on {}, so those figures owe much to chance. --holdout 0 judges it on everyone, by "
            "the bootstrap.",
            f"only {counted(judged.events, 'held-out case')}",
            f"fewer than {FEWEST_TEST_CASES} held-out cases",
        )
    share = 1 - judged.n / judged.row("totals")["members"].estimate
    if share > _LARGE_SHARE:
        rest = f"of the held-out {judged.who} could not be judged, and the rest may not be like them."
        yield SentenceWithCounts(f"{share:.1%} {rest}", f"{_A_LARGE_SHARE} {rest}")
