"""What a plan claims and what it does not: its warnings, its scenario and its limits."""

from collections.abc import Iterator

from lungrisk.cohorts.flow import LeftOut, Stage, Step
from lungrisk.planning import tables
from lungrisk.planning.findings import PlanFindings
from lungrisk.planning.scenario import Scenario
from lungrisk.report import formats
from lungrisk.report.overview import SYNTHETIC, assumptions_in_words
from lungrisk.report.phrases import paragraph
from lungrisk.report.plan_view import PlanView
from lungrisk.results import metrics as common_metrics
from lungrisk.results import plan_metrics as metrics
from lungrisk.wording import first_few, listed

SCENARIO = (
    "Today's people are chosen once and offered three yearly CT screens, against no screening. Deaths are counted "
    "for five years, and life gained for life."
)
# Each has its gist, and then the reason.
LIMITS = (
    (
        "This is not a standing programme.",
        "Nobody joins on coming of age, and no other interval or number of screens is modelled. So its ratios cannot "
        "be set beside a lifetime cost per QALY.",
    ),
    (
        "The yardstick favours its own models.",
        "LCDRAT and LYFS-CT measure the benefit, so choosing people by them is bound to look good.",
    ),
    (
        "The models are American.",
        "In UK Biobank, LCDRAT predicted 1.52 times the deaths that occurred, and LCRAT 1.44 times the cancers "
        "(Robbins 2021).",
    ),
    (
        "One trial's effect is applied to everyone,",
        "even to people whom that trial, the US National Lung Screening Trial (NLST), would not have enrolled.",
    ),
    (
        "Much is not counted:",
        "quality of life, overdiagnosis, radiation, complications, incidental findings, and quitting smoking.",
    ),
)
_LARGE_SHARE = 0.05
_MOST_NAMED = 3
_MAY_BE_MEMBERS = (LeftOut.SMOKING_UNKNOWN, LeftOut.AGE_UNKNOWN, LeftOut.NOT_VALUED)


def plan_warnings(view: PlanView) -> Iterator[str]:
    """What must be read before the answer."""
    findings, source = view.findings, view.findings.source
    if source.synthetic:
        yield SYNTHETIC
    if findings.former_amounts_were_not_asked:
        yield (
            "The file does not say how much former smokers smoked, so the numbers eligible, and every total, may be "
            "far too low. In one US survey that did not ask, USPSTF 2013 took in 3.8 million people without those "
            "smokers, and 5.7 million with current smokers' amounts, against about 8.2 million. "
            "Use a file that has the amounts."
        )
    if loss := heavy_loss(findings):
        yield f"{loss} lungrisk check shows what is missing."
    yield from _on_strategies_counted_in_part(view)
    if source.assumed:
        yield f"Assumed where not recorded: {assumptions_in_words(source.assumed)}."
    if view.formatter.notice:
        yield view.formatter.notice


def heavy_loss(findings: PlanFindings) -> str:
    """Empty unless many who may belong to the population were left out of it."""

    def weighted(kind: Stage | LeftOut) -> float:
        row = findings.row(tables.FLOW, step=Step(kind))
        return row[common_metrics.WEIGHTED_PEOPLE].estimate if row.has(common_metrics.WEIGHTED_PEOPLE) else 0

    left_out = sum(map(weighted, _MAY_BE_MEMBERS))
    possible = left_out + weighted(Stage.IN_POPULATION)
    if left_out <= _LARGE_SHARE * possible:
        return ""
    return (
        f"The totals are too low: {formats.rounded_per_cent(left_out / possible)} of those who may belong to the "
        "population were left out, for unknown values or no estimate of benefit."
    )


def _on_strategies_counted_in_part(view: PlanView) -> Iterator[str]:
    population = view.findings.row(tables.POPULATION)[metrics.POPULATION].estimate
    unanswered, unvalued = [], []
    for row in view.rows(tables.STRATEGIES):
        if row[common_metrics.NO_ANSWER].estimate > _LARGE_SHARE * population:
            unanswered.append(view.labels[row.model])
        if row[metrics.NOT_VALUED].estimate > _LARGE_SHARE * row[metrics.ELIGIBLE].estimate:
            unvalued.append(view.labels[row.model])
    if unanswered:
        yield (
            "Missing values leave many people with no answer, and so not invited, under: "
            f"{first_few(unanswered, _MOST_NAMED)}."
        )
    if unvalued:
        yield (
            "Many who meet the condition are in no total, being dead, excluded, never-smokers, not aged 40-84 or "
            f"without an estimate of benefit, under: {first_few(unvalued, _MOST_NAMED)}."
        )


def different_models_warning(findings: PlanFindings) -> str:
    """Empty unless two strategies choose people by different models."""
    choices = {frozenset(models) for models in findings.models_used.values() if models}
    if len(choices) < 2:
        return ""
    names = dict.fromkeys(name for models in findings.models_used.values() for name in models)
    return (
        f"These strategies use different models ({listed(names)}), and this report cannot say which model is better: "
        "its yardstick favours LCDRAT and LYFS-CT. Compare models on real outcomes, with lungrisk validate."
    )


def form_of_life_gained(findings: PlanFindings) -> str:
    if why := findings.valuation.why_basic:
        return (
            f"Life gained is by the basic form of LYFS-CT, for everyone, because {why}. That form leaves out other "
            "illness; in one US survey it gave 15% fewer life-years than the full form."
        )
    return "Life gained is by the full form of LYFS-CT, which allows for other illness, since its inputs were given."


def scenario_in_words(scenario: Scenario) -> str:
    """The user's figures that change the benefits or the harms."""
    if isinstance(scenario.uptake, str):
        sentences = [f"Each person's chance of coming is that in the column {scenario.uptake}."]
    elif scenario.uptake == 1:
        sentences = ["Everyone invited is taken to come."]
    else:
        sentences = [f"Of those invited, {formats.exact_per_cent(repr(scenario.uptake))} are taken to come."]
    if scenario.risk_scale != 1:
        sentences.append(f"Risks are multiplied by {formats.as_given(scenario.risk_scale)}.")
    if scenario.false_alarm_scale != 1:
        sentences.append(f"False alarms are multiplied by {formats.as_given(scenario.false_alarm_scale)}.")
    return paragraph(*sentences)
