"""What the opening of a report says of several sites: their pooled results, and how far they agree."""

from dataclasses import dataclass

from lungrisk.report import formats
from lungrisk.report.lead import Lead
from lungrisk.report.phrases import MOST_NAMED, TOO_FEW_EVENTS, each_model, named_or_counted, paragraph
from lungrisk.report.sites import PooledAnalysis, view_of
from lungrisk.results import metrics
from lungrisk.stats.meta_analysis import FEWEST_FOR_PREDICTION
from lungrisk.validation.findings import Analysis, Findings, Study
from lungrisk.validation.sites import PooledResult
from lungrisk.wording import counted, listed

_IN_WORDS = {
    metrics.EO: "predicted / observed",
    metrics.AUC: "the AUC",
    metrics.SLOPE: "the calibration slope",
    metrics.SENSITIVITY_DIFFERENCE: "the sensitivity gained on the rule",
    metrics.SHARE_SELECTED: "the share selected",
}


@dataclass(frozen=True, kw_only=True)
class SitesVerdict:
    headline: str
    who: str
    # Whole sentences; empty where there is nothing to say.
    disagreement: str
    agreement: str
    ranking: str
    calibration: str
    screening: str
    # Two cohorts that agree, such as a trial's arms, are better read as one than as a sample of two.
    is_better_combined: bool


def about_sites(study: Study, findings: Findings, analysis: Analysis) -> Lead | None:
    """For the combination of several cohorts, whose intervals take them for one population."""
    view = view_of(study) if findings is study.cohorts[0] else None
    subject = (analysis.population, analysis.outcome, analysis.horizon if analysis.outcome else None)
    for pooled in view.analyses if view else []:
        if (pooled.population, pooled.outcome, pooled.horizon if pooled.outcome else None) != subject:
            continue
        verdict = sites_verdict(pooled)
        if verdict.disagreement:
            caution = "The figures of the combined cohort take all as one population, and hide this."
            return Lead(paragraph(verdict.disagreement, caution), verdict.headline)
        if verdict.is_better_combined:
            return Lead("The two cohorts show no clear disagreement, so this answer takes them as one.")
        caution = "The combined cohort's intervals hold for these cohorts alone; the pooled ones allow for others."
        return Lead(caution, verdict.headline)
    return None


def sites_verdict(analysis: PooledAnalysis) -> SitesVerdict:
    disputed = _disputed(analysis)
    ranking_headline, ranking = _ranking(analysis)
    return SitesVerdict(
        headline=_disputed_headline(analysis, disputed[0][0]) if disputed else ranking_headline,
        who=_who(analysis),
        disagreement=paragraph(*(_how_they_differ(analysis, results) for results in disputed)),
        agreement=_agreement(analysis, is_disputed=bool(disputed)),
        ranking=ranking,
        calibration=_calibration(analysis),
        screening=_screening(analysis),
        is_better_combined=not disputed and analysis.most_sites < FEWEST_FOR_PREDICTION,
    )


def pooled_summary(analysis: PooledAnalysis) -> str:
    """For a terminal."""
    view, verdict = analysis.view, sites_verdict(analysis)
    rows = [["model" if analysis.outcome else "rule", "metric", "pooled", "I²", f"a new {view.noun}", f"{view.noun}s"]]
    for main in analysis.main_metrics:
        if main.metric in (metrics.AUC, metrics.EO, metrics.SHARE_SELECTED):
            for pooled in main.results:
                name = f"{pooled.key.model} off target" if pooled.is_off_target else str(pooled.key.model)
                numbers = [view.mean(pooled), view.i2(pooled), view.prediction(pooled) or formats.UNDEFINED]
                rows.append([name, main.metric.label, *numbers, str(len(pooled.used))])
    sentences = [
        f"pooled: {analysis.subject}. {verdict.headline}.",
        verdict.disagreement,
        verdict.who,
        verdict.agreement,
    ]
    return "\n".join(filter(None, sentences)) + f"\n\n{formats.aligned(rows)}"


def _disputed(analysis: PooledAnalysis) -> list[list[PooledResult]]:
    """For each main metric in which the sites disagree, the results in question. The size of the risks comes first."""
    by_metric = {main.metric: main.results for main in analysis.main_metrics}
    disputed = ([pooled for pooled in by_metric.get(metric, []) if pooled.sites_disagree] for metric in _IN_WORDS)
    return list(filter(None, disputed))


def _disputed_headline(analysis: PooledAnalysis, pooled: PooledResult) -> str:
    view, metric = analysis.view, pooled.key.metric
    ordered = sorted(pooled.used.values(), key=lambda result: result.estimate)
    span = f"from {view.number(metric, ordered[0])} to {view.number(metric, ordered[-1])}"
    if metric is metrics.EO:
        return f"The {view.noun}s disagree: {view.label_of(pooled)} predicts {span} times the cases seen"
    return f"The {view.noun}s disagree: for {view.label_of(pooled)}, {_IN_WORDS[metric]} runs {span}"


def _how_they_differ(analysis: PooledAnalysis, disputed: list[PooledResult]) -> str:
    view, first = analysis.view, disputed[0]
    others = [view.label_of(pooled) for pooled in disputed[1:]]
    return paragraph(
        f"For {view.label_of(first)}, {_IN_WORDS[first.key.metric]} differs by more than chance, from "
        f"{view.span(first)}: I² is {view.i2(first)}, and the pooled value {view.mean(first)}.",
        f"It also differs for {named_or_counted(others)}." if others else "",
    )


def _who(analysis: PooledAnalysis) -> str:
    view = analysis.view
    fullest = max(analysis.main_metrics[0].results, key=lambda pooled: len(pooled.used))
    sites = list(fullest.used)
    text = f"{formats.whole(fullest.mean.n)} people"
    if analysis.outcome:
        text += f", with {counted(fullest.mean.events or 0, 'case')},"
    text += f" in {counted(len(sites), view.noun)}"
    text += f": {listed(sites)}." if len(sites) <= MOST_NAMED else "."
    absent = [site for site in view.pooled.sites if site not in sites]
    return paragraph(text, f"Left out, with no result to pool: {listed(absent)}." if absent else "")


def _agreement(analysis: PooledAnalysis, *, is_disputed: bool) -> str:
    noun = analysis.view.noun
    sentences = []
    if not is_disputed:
        sentences.append(f"The {noun}s show no clear disagreement, which does not prove that they are alike.")
    if analysis.most_sites < FEWEST_FOR_PREDICTION:
        sentences.append(
            f"Two {noun}s say little of any others, so pooled intervals are very wide, and there is no prediction "
            "interval."
        )
    return paragraph(*sentences)


def _ranking(analysis: PooledAnalysis) -> tuple[str, str]:
    """A headline, and the sentences behind it."""
    view = analysis.view
    first, *others = analysis.main_metrics[0].results
    name, across = view.label_of(first), f"Across {counted(len(first.used), view.noun)}"
    if analysis.outcome is None:
        return f"{across}, {name} selects {view.number(first.key.metric, first.mean)} of people on average", ""
    if not others:
        headline = f"{across}, {name} has an AUC of {view.number(metrics.AUC, first.mean)}"
        return headline, f"{name} has a pooled AUC of {view.mean(first)}."
    text = f"{name} has the highest pooled AUC, {view.mean(first)}."
    if not first.mean.has_events(TOO_FEW_EVENTS):
        return f"{across}, there are too few cases to choose between the models", text
    behind: list[str] = []
    level: list[str] = []
    for other in others:
        lead = analysis.lead_in_auc(first.key.model, other.key.model)
        (behind if lead and lead.low > 0 else level).append(view.label_of(other))
    text = paragraph(
        text,
        f"It is clearly ahead of {named_or_counted(behind)}." if behind else "",
        f"It is not clearly ahead of {named_or_counted(level)}." if level else "",
    )
    if level or not first.mean.low > 0.5:
        return f"{across}, no model clearly ranks people best", text
    return f"{across}, {name} ranks people best", text


def _screening(analysis: PooledAnalysis) -> str:
    if not analysis.gains_on_first_rule:
        return ""
    view, best = analysis.view, max(analysis.gains_on_first_rule, key=lambda gain: gain.mean.estimate)
    return (
        f"Screening as many people as {view.label(best.key.versus)} in each {view.noun}, the largest pooled gain in "
        f"sensitivity is that of {view.label_of(best)}: {view.mean(best)}."
    )


def _calibration(analysis: PooledAnalysis) -> str:
    view = analysis.view
    too_many, too_few, unclear, disputed = [], [], [], []
    for ratio in analysis.of_each_model(metrics.EO):
        name, per_cent_out = view.label_of(ratio), 100 * abs(ratio.mean.estimate - 1)
        is_judged = ratio.mean.has_events(TOO_FEW_EVENTS)
        if is_judged and ratio.mean.low > 1:
            too_many.append((per_cent_out, name))
        elif is_judged and ratio.mean.high < 1:
            too_few.append((per_cent_out, name))
        elif ratio.sites_disagree:
            disputed.append(name)
        else:
            unclear.append(name)
    return paragraph(
        each_model("predict", too_many, "%", "too many cases on average"),
        each_model("predict", too_few, "%", "too few cases on average"),
        f"For {named_or_counted(disputed)}, no one figure holds in every {view.noun}." if disputed else "",
        f"For {named_or_counted(unclear)}, the mean gap between predicted and observed could be chance."
        if unclear
        else "",
    )
