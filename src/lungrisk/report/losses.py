"""Who was left out, and what else the results had to do without."""

import math
from collections import Counter
from collections.abc import Iterator

from lungrisk.cohorts.cohort import NOT_SCORED
from lungrisk.cohorts.flow import LeftOut, Stage, Step
from lungrisk.cohorts.imputation.histories import PARENTS
from lungrisk.report import formats
from lungrisk.report.phrases import ModelNames, named_or_counted, paragraph
from lungrisk.results.metrics import PEOPLE, SHARE
from lungrisk.scoring.coverage import commonest
from lungrisk.validation.analyses.flow import COVERAGE
from lungrisk.validation.analyses.losses import LOSSES, Loss
from lungrisk.validation.findings import Analysis
from lungrisk.wording import listed

# A greater share lost gets a warning.
HEAVY_LOSS = 0.2
_REASONS_NAMED = 3


def left_out(analysis: Analysis) -> str:
    """Everyone who is not studied, the commonest reason first."""
    counts = {step: people.estimate for step, people in analysis.flow.items() if step.leaves_out}

    def words(step: Step) -> str:
        return "not known to meet --where" if step.kind is LeftOut.WHERE_UNKNOWN else step.words

    shown = sorted((step for step in counts if counts[step] >= 0.5), key=lambda step: -counts[step])
    reasons = [f"{words(step)} ({formats.whole(counts[step])})" for step in shown]
    reasons += [f"{words(step)} (withheld)" for step in counts if math.isnan(counts[step])]
    in_all = analysis.people_at(Stage.IN_ALL)
    of_all = "" if math.isnan(in_all) else f", of {formats.whole(in_all)} in all"
    if not reasons:
        return ""
    return paragraph(
        f"Left out{of_all}: {'; '.join(reasons)}.",
        _why_not_scored(analysis) if Step(LeftOut.NOT_SCORED) in counts else "",
    )


def _why_not_scored(analysis: Analysis) -> str:
    """The commonest reasons, each with the most people that it costs one model. Withheld counts give no order."""
    counts = Counter[str]()
    for row in analysis.rows(COVERAGE, status=NOT_SCORED):
        reason = row.details["reason"]
        if reason and row[PEOPLE].estimate >= 0.5:
            counts[reason] = max(counts[reason], round(row[PEOPLE].estimate))
    return f"Why not scored: {commonest(counts, _REASONS_NAMED)}." if counts else ""


def loss_warnings(analysis: Analysis, names: ModelNames, min_cell: int) -> list[str]:
    def heavy(loss: Loss) -> dict[str, float]:
        shares = {row.details["name"]: row[SHARE].estimate for row in analysis.rows(LOSSES, loss=loss)}
        return {name: share for name, share in shares.items() if share > HEAVY_LOSS}

    def amount(share: float) -> str:
        if share < 1:
            return f"{min(share, 0.99):.0%}"
        return "all or nearly all" if min_cell else "100%"

    warnings = [
        f"{amount(share).capitalize()} of those who could have been studied are left out, and the rest may not be "
        f"like them.{_narrowest_models(analysis, names)}"
        for share in heavy(Loss.PEOPLE).values()
    ]
    warnings += [
        f"{amount(share).capitalize()} of the known cases are left out, for lack of a model's risk or a time."
        for share in heavy(Loss.CASES).values()
    ]
    warnings += _withheld_losses(analysis, min_cell)
    if inputs := heavy(Loss.INPUT):
        shares = listed(f"{name} ({amount(inputs[name])})" for name in sorted(inputs, key=lambda name: -inputs[name]))
        if inputs.keys() & PARENTS.keys():
            shares += ", among those to whom each applies" if len(inputs) > 1 else ", among those to whom it applies"
        how_many = "most" if min(inputs.values()) > 0.5 else "many"
        warnings.append(f"Imputed for {how_many} people, so the results rest on the imputation: {shares}.")
    effect = "the models are compared with it only on the rest" if analysis.outcome else "its number is too low"
    warnings += [
        f"{rule} has no answer for {amount(share)} of those studied, so {effect}."
        for rule, share in heavy(Loss.RULE).items()
    ]
    warnings += [
        f"The marker {marker} is unknown for {amount(share)} of those studied, and is judged only on the rest."
        for marker, share in heavy(Loss.MARKER).items()
    ]
    return warnings


def _withheld_losses(analysis: Analysis, min_cell: int) -> Iterator[str]:
    """In a small study, a loss that is too small to show can still be a heavy one."""
    most_lost = min_cell - 1
    for loss, who, kept in ((Loss.PEOPLE, "people", analysis.n), (Loss.CASES, "known cases", analysis.events)):
        if analysis.row(LOSSES, loss=loss)[SHARE].is_withheld and most_lost > HEAVY_LOSS * (most_lost + kept):
            yield f"Some {who} are left out. Their number is withheld, and could be over {HEAVY_LOSS:.0%} of them."


def _narrowest_models(analysis: Analysis, names: ModelNames) -> str:
    """Those that cost the study the most people, if that is a heavy loss and another model costs fewer."""
    unscored = analysis.people_at(LeftOut.NOT_SCORED)
    rows = analysis.rows(COVERAGE, status=NOT_SCORED, reason=None)
    # A withheld count is smaller than any that is shown, but for 0.
    counts = {names[row.model]: row[PEOPLE].estimate if row.has(PEOPLE) else 0 for row in rows}
    if not unscored > HEAVY_LOSS * (unscored + analysis.n) or len(set(counts.values())) < 2:
        return ""
    narrowest = [name for name, people in counts.items() if people == max(counts.values())]
    return f" {named_or_counted(narrowest)} can score the fewest; to keep more people, name only other models with -m."
