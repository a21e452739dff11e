"""The answer that opens a plan, in a minister's words."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from lungrisk.models.published.screening import LIMITS_OF_DEATHS_AVERTED, SHARE_OF_DEATHS_AVERTED
from lungrisk.people.dates import spell_date
from lungrisk.planning import tables
from lungrisk.planning.findings import at_limits_of_effect
from lungrisk.planning.strategies import POPULATION_AGES, Basis, Strategy
from lungrisk.report import formats
from lungrisk.report.formats import rounded_in_words
from lungrisk.report.phrases import paragraph
from lungrisk.report.plan_limits import scenario_in_words
from lungrisk.report.plan_view import PlanView, model_name
from lungrisk.results import plan_metrics as metrics
from lungrisk.results.metric import Metric
from lungrisk.results.result import Result
from lungrisk.results.table import ResultRow
from lungrisk.wording import capitalised, counted, listed

_DEATHS, _YEARS = metrics.DEATHS_AVERTED, metrics.LIFE_YEARS
_MORE_DEATHS, _MORE_YEARS = metrics.DIFFERENCES[_DEATHS], metrics.DIFFERENCES[_YEARS]
_MORE_SCREENED = metrics.DIFFERENCES[metrics.SCREENED]
# Ties, weights and a column of uptake keep a matched strategy from screening exactly as many.
_SAME_NUMBER_WITHIN = 0.01
_LONGEST_CONDITION = 200
_OF_THE_TRIAL = ", given the trial's uncertainty"


@dataclass(frozen=True)
class AnswerPart:
    title: str
    text: str
    # What a reader in a hurry can pass over.
    detail: str = ""


def could_be_chance(difference: Result) -> bool:
    return difference.low <= 0 <= difference.high


def headline(view: PlanView) -> str:
    """One or two sentences."""
    if not view.has_reference_rule and len(view.strategies) > 1:
        return _headline_of_many(view)
    main = view.strategies[0]
    label, row = view.in_a_sentence(main), view.row(main)
    label = capitalised(label)
    if why := _why_no_yield(view, label, row):
        return why
    of_main = (
        f"{label} would screen {_people(view, rounded_in_words(row[metrics.SCREENED].estimate))} and avert about "
        f"{_amount(row[_DEATHS].estimate, 'lung cancer death')} ({_effect_range(row, _DEATHS)}{_OF_THE_TRIAL})."
    )
    return paragraph(of_main, _headline_of_match(view))


def _headline_of_many(view: PlanView) -> str:
    rows = [row for row in view.rows(tables.STRATEGIES) if row.has(_DEATHS)]
    if not rows:
        return f"The results of every strategy are withheld: each selects fewer than {view.findings.min_cell} people."
    subject = f"the {counted(len(rows), 'strategy', 'strategies')}"
    if len(rows) < len(view.strategies):
        subject += " whose results can be shown"
    screened = [row[metrics.SCREENED].estimate for row in rows]
    if not max(screened):
        return f"Under {subject}, nobody would be screened and no deaths averted."
    deaths = [row[_DEATHS].estimate for row in rows]
    weakest, _ = _limits(_DEATHS, min(deaths))
    _, strongest = _limits(_DEATHS, max(deaths))
    return (
        f"Under {subject}, screening {_people(view, _span(min(screened), max(screened)))} would avert about "
        f"{_span(min(deaths), max(deaths))} lung cancer deaths ({_span(weakest, strongest)}{_OF_THE_TRIAL})."
    )


def _headline_of_match(view: PlanView) -> str:
    """Of the first that was asked for, whether it gains or loses."""
    matched = next((strategy for strategy in view.strategies if strategy.basis is Basis.MATCHED), None)
    if matched is None or matched.model is None:
        return ""
    change = view.row(matched, tables.DIFFERENCES)
    deaths, years = change[_MORE_DEATHS].estimate, change[_MORE_YEARS].estimate
    if not change.has(_MORE_DEATHS) or not deaths:
        return ""
    choosing = f"choosing by {model_name(matched.model)}"
    if matched.ages != POPULATION_AGES:
        choosing += f" at ages {matched.ages}"
    sentence = f"{_with_scans(view, change)}, {choosing} would avert about {_more(deaths)}"
    sentence += f" ({_effect_range(change, _MORE_DEATHS)})"
    if could_be_chance(change[_MORE_DEATHS]):
        sentence += ", which could be chance"
    if deaths * years < 0:
        sentence += f", but gain {'more' if years > 0 else 'fewer'} life-years"
    return f"{sentence}."


def answer_parts(view: PlanView) -> Iterator[AnswerPart]:
    yield AnswerPart("The population", _population(view))
    if view.has_reference_rule:
        title = f"{view.labels[view.reference.name]}, the reference"
        yield AnswerPart(title, _yield(view, view.reference), _whom(view, view.reference))
    for strategy in view.featured:
        label, whom = view.labels[strategy.name], _whom(view, strategy)
        if view.has_reference_rule:
            turnover = _turnover(view.row(strategy, tables.DIFFERENCES))
            yield AnswerPart(
                f"Moving to {view.in_a_sentence(strategy)}", _change(view, strategy), paragraph(whom, turnover)
            )
        else:
            yield AnswerPart(label, _yield(view, strategy), whom)
    if len(view.featured) < len(view.alternatives):
        yield AnswerPart("Other strategies", _others(view))
    yield AnswerPart("The trial's uncertainty", _trial_uncertainty())
    if sampling := _sampling_error(view):
        yield AnswerPart("Sampling error", sampling)


def _whom(view: PlanView, strategy: Strategy) -> str:
    """A long condition is left to the table of strategies."""
    condition = view.condition_in_words(strategy)
    return f"People qualify if {condition}." if len(condition) <= _LONGEST_CONDITION else ""


def _population(view: PlanView) -> str:
    findings = view.findings
    size = findings.row(tables.POPULATION)[metrics.POPULATION]
    who = f"{rounded_in_words(size.estimate)} people aged {POPULATION_AGES} who have ever smoked"
    if findings.source.where:
        who += f" and who meet {findings.source.where}"
    if findings.design.is_weighted:
        who += f", estimated from a weighted sample of {formats.rounded(size.n or 0)}."
    else:
        who += ". There are no weights, so every total is of these people in the file, and not of a nation."
    if findings.source.as_of is not None:
        who += (
            f" They are taken as of {spell_date(findings.source.as_of)}: a record with an earlier baseline_date is "
            "moved on to that day, with no deaths but those recorded."
        )
    return paragraph(who, scenario_in_words(findings.scenario))


def _why_no_yield(view: PlanView, subject: str, row: ResultRow) -> str:
    """Empty if the strategy has a yield to tell of."""
    if not row.has(_DEATHS):
        few = f"fewer than {view.findings.min_cell} people in the file"
        why = f"differs from another strategy in {few}" if row[_DEATHS].n else f"selects {few}"
        return f"{subject} {why}, so its results are withheld."
    if not row[metrics.ELIGIBLE].estimate:
        return f"{subject} selects nobody in this population, and so would avert no deaths."
    if not row[metrics.SCREENED].estimate:
        invited = _people(view, rounded_in_words(row[metrics.ELIGIBLE].estimate))
        return f"{subject} would invite {invited}, but with an uptake of 0 it would screen nobody and avert no deaths."
    return ""


def _yield(view: PlanView, strategy: Strategy) -> str:
    row, cost = view.row(strategy), _cost(view, view.row(strategy, tables.COSTS))
    if why := _why_no_yield(view, "It", row):
        return paragraph(why, cost)
    eligible, screened = row[metrics.ELIGIBLE].estimate, row[metrics.SCREENED].estimate
    share = view.formatter.number(row, metrics.SHARE_ELIGIBLE)
    invites = f"It would invite {_amount(eligible, 'person', 'people')}, {share} of the population"
    if view.findings.scenario.uptake != 1:
        invites += f", and screen {rounded_in_words(screened)}"
    return paragraph(
        f"{invites}.",
        f"That would avert about {_amount(row[_DEATHS].estimate, 'lung cancer death')} in five years",
        f"({_effect_range(row, _DEATHS)}) and gain {_amount(row[_YEARS].estimate, 'life-year')}",
        f"({_effect_range(row, _YEARS)}), with {_amount(row[metrics.FALSE_ALARMS].estimate, 'false alarm')}.",
        cost,
    )


def _cost(view: PlanView, row: ResultRow) -> str:
    if not row.has(metrics.COST):
        return ""
    cost = row[metrics.COST].estimate
    return (
        f"It would {'save' if cost < 0 else 'cost'} {view.money(cost)}, at {view.findings.scenario.price_year} prices "
        f"discounted by {view.discount} a year."
    )


def _change(view: PlanView, strategy: Strategy) -> str:
    change = view.row(strategy, tables.DIFFERENCES)
    if not view.row(strategy).has(_DEATHS):
        return _yield(view, strategy)
    if not change.has(_MORE_DEATHS):
        withheld = f"The change is withheld: it adds, or drops, fewer than {view.findings.min_cell} people in the file."
        return paragraph(withheld, _yield(view, strategy))
    if not (change[metrics.NEWLY_ELIGIBLE].estimate or change[metrics.NO_LONGER_ELIGIBLE].estimate):
        return "It selects the same people as the reference, so nothing would change."
    deaths, years = change[_MORE_DEATHS].estimate, change[_MORE_YEARS].estimate
    if not (deaths or years or change[_MORE_SCREENED].estimate):
        return paragraph("It would screen as many people, and avert as many deaths.", _change_in_cost(view, change))
    false_alarms = change[metrics.DIFFERENCES[metrics.FALSE_ALARMS]].estimate
    return paragraph(
        f"{_with_scans(view, change)}, it would avert about {_more(deaths, 'death')}",
        f"({_effect_range(change, _MORE_DEATHS)}) and gain {_more(years, 'life-year')}",
        f"({_effect_range(change, _MORE_YEARS)}), with {_more(false_alarms, 'false alarm')}.",
        _loss(change),
        _chance(change),
        _change_in_cost(view, change),
    )


def _with_scans(view: PlanView, change: ResultRow) -> str:
    more = change[_MORE_SCREENED].estimate
    if not more or abs(more) <= _SAME_NUMBER_WITHIN * view.row(view.reference)[metrics.SCREENED].estimate:
        return "With the same number of scans"
    return f"With {_more(more, 'person', 'people')} screened"


def _loss(change: ResultRow) -> str:
    """Only a loss that chance does not explain is called one."""
    deaths, years = change[_MORE_DEATHS], change[_MORE_YEARS]
    loses_deaths, loses_years = (result.estimate < 0 and not could_be_chance(result) for result in (deaths, years))
    if loses_deaths and loses_years:
        return "That is a loss in both deaths averted and life-years."
    if loses_deaths:
        return f"That is a loss in deaths averted{', though not in life-years' if years.estimate >= 0 else ''}."
    if loses_years and deaths.estimate >= 0:
        return "That is a loss in life-years, though not in deaths averted: those it saves have fewer years to live."
    return "That is a loss in life-years." if loses_years else ""


def _chance(change: ResultRow) -> str:
    measures = {"deaths": change[_MORE_DEATHS], "life-years": change[_MORE_YEARS]}
    doubtful = [name for name, difference in measures.items() if could_be_chance(difference)]
    return f"The change in {listed(doubtful)} could be chance." if doubtful else ""


def _turnover(change: ResultRow) -> str:
    moved = [change[metric].estimate for metric in (metrics.NEWLY_ELIGIBLE, metrics.NO_LONGER_ELIGIBLE)]
    if not change.has(_MORE_DEATHS) or not any(moved):
        return ""
    added, dropped = (_amount(people, "person", "people") if people else "nobody" for people in moved)
    return f"It adds {added} to those invited, and drops {dropped}."


def _change_in_cost(view: PlanView, change: ResultRow) -> str:
    more = change[metrics.DIFFERENCES[metrics.COST]].estimate
    if math.isnan(more):
        return ""
    return f"It would cost {view.money(more)} {'more' if more > 0 else 'less'}." if more else "It would cost the same."


def _others(view: PlanView) -> str:
    others = len(view.alternatives) - len(view.featured)
    in_tables = f"The report's tables hold {counted(others, 'other strategy', 'other strategies')}."
    if not view.featured:
        return in_tables
    if view.has_reference_rule:
        how = "are those matched to the reference, if any, and the efficient ones nearest to it in size"
    else:
        how = "are efficient ones, from the smallest to the largest"
    return f"{in_tables} The ones above {how}. They are examples, not recommendations."


def _trial_uncertainty() -> str:
    weakest, strongest = map(formats.per_cent, LIMITS_OF_DEATHS_AVERTED)
    return (
        f"Screening is taken to cut lung cancer deaths by {formats.per_cent(SHARE_OF_DEATHS_AVERTED)}, as in the US "
        f"trial NLST. That trial's 95% limits were {weakest} and {strongest}, and the brackets above hold the results "
        "at those limits."
    )


def _sampling_error(view: PlanView) -> str:
    intervals = []
    for strategy in [view.reference, *view.featured] if view.has_reference_rule else view.featured:
        label = view.in_a_sentence(strategy)
        if view.has_reference_rule and strategy is not view.reference:
            limits = view.formatter.limits(view.row(strategy, tables.DIFFERENCES), _MORE_DEATHS)
            about = f"on moving to {label}"
        else:
            limits, about = view.formatter.limits(view.row(strategy), _DEATHS), f"under {label}"
        if limits:
            intervals.append(f"{limits} {about}")
    if not intervals:
        return ""
    return (
        "Another sample of people would give other totals. For that alone, the 95% interval of deaths averted is "
        f"{'; '.join(intervals)}. Error in the models is in neither kind of range."
    )


def _limits(metric: Metric, estimate: float) -> tuple[float, float]:
    limits = at_limits_of_effect(metric, estimate)
    assert limits is not None
    return limits


def _effect_range(row: ResultRow, metric: Metric) -> str:
    """Of the result's size: the sentence says which way it goes."""
    return _span(*_limits(metric, abs(row[metric].estimate)))


def _span(least: float, most: float) -> str:
    return " to ".join(dict.fromkeys(map(rounded_in_words, (least, most))))


def _people(view: PlanView, number: str) -> str:
    if not view.findings.design.is_weighted:
        return f"{number} of the people in this file"
    return f"{number} {'person' if number == '1' else 'people'}"


def _amount(number: float, singular: str, plural: str = "") -> str:
    shown = rounded_in_words(number)
    return f"{shown} {singular if shown == '1' else plural or singular + 's'}"


def _more(difference: float, singular: str = "", plural: str = "") -> str:
    """Such as "366 more deaths", or with no noun "12 fewer"."""
    direction = "fewer" if difference < 0 else "more"
    if not singular:
        return f"{rounded_in_words(abs(difference))} {direction}"
    return _amount(abs(difference), f"{direction} {singular}", f"{direction} {plural or singular + 's'}")
