"""Why one person is eligible or not, and what to do next, in words that a patient can follow."""

import math
from collections.abc import Iterable, Sequence
from decimal import Decimal

from lungrisk.consultation.assessment import RuleResult
from lungrisk.consultation.requirements import Requirement, RuleCondition, Way, way_holds
from lungrisk.consultation.unknown_answers import TippingPoint
from lungrisk.models.model import ModelAt
from lungrisk.people.batch import People
from lungrisk.people.dates import days_since_1970
from lungrisk.people.variable import Variable
from lungrisk.people.vocabulary import CURRENT, FORMER, NEVER, outcome_name
from lungrisk.report.rounding import nearly
from lungrisk.selection.reasons import in_words
from lungrisk.wording import listed, years

SYMPTOMS = "coughing up blood, a cough that will not go, chest pain, new breathlessness or losing weight without trying"
SEE_A_DOCTOR = (
    "Symptoms need tests to find their cause, and screening is only for people who have none. "
    "Most such symptoms are not cancer, but do not wait for a screening scan."
)
_HELP_TO_STOP = "Stopping smoking lowers the risk at any age. A doctor, nurse or pharmacist can give help to stop."

_LIMITS = {
    ">=": "{} or more",
    ">": "more than {}",
    "<=": "{} or less",
    "<": "less than {}",
    "=": "{}",
    "<>": "other than {}",
}
_AGE_LIMITS = _LIMITS | {">=": "{} or over", ">": "over {}", "<=": "{} or under", "<": "under {}"}
_SMOKING_LIMITS = _LIMITS | {">=": "at least {}", "<=": "at most {}"}
# Each phrase follows "people who". The second is its opposite.
_STATUSES = {
    NEVER: ("have never smoked", "have smoked"),
    FORMER: ("have stopped smoking", "still smoke or never have"),
    CURRENT: ("still smoke", "do not smoke now"),
}
_FLAGS = {
    "copd": ("have COPD (a long-term lung disease)", "do not have COPD"),
    "asbestos": ("have worked with asbestos", "have not worked with asbestos"),
    "personal_cancer": ("have had another cancer", "have had no other cancer"),
    "family_lung_cancer": (
        "have a close relative who has had lung cancer",
        "have no close relative who has had lung cancer",
    ),
}
_OWN_VALUES = {
    "age": "you are {}",
    "pack_years": "your smoking comes to {} pack-years",
    "smoking_years": "you have smoked for {} years",
    "cigarettes_per_day": "you have smoked {} a day",
    "quit_years": "you stopped {} years ago",
}
_OWN_STATUS = {NEVER: "you have never smoked", FORMER: "you have stopped", CURRENT: "you still smoke"}


def threshold_in_words(condition: RuleCondition) -> str:
    is_risk = isinstance(condition.subject, ModelAt) and condition.subject.is_risk
    number = f"{Decimal(repr(condition.limit)).scaleb(2).normalize():f}%" if is_risk else f"{condition.limit:g}"
    return _LIMITS[condition.operator].format(number)


def _condition_in_words(condition: RuleCondition) -> str:
    """To follow "people who"."""
    subject = condition.subject
    if subject is None:
        return f"meet its own condition on {listed(map(in_words, condition.inputs)) or 'entry'}"
    if isinstance(subject, ModelAt):
        if not subject.is_risk:
            return f"score {threshold_in_words(condition)} on its measure"
        outcome = outcome_name(subject.model.outcome or "the outcome")
        return f"have a chance of {outcome} of {threshold_in_words(condition)} in {years(subject.horizon)}"
    if subject.kind in ("flag", "category") and condition.operator in ("=", "<>"):
        return _level_in_words(subject, condition.limit, is_required=condition.operator == "=")
    return _limit_in_words(subject, condition.operator, condition.limit)


def _level_in_words(variable: Variable, level: float, *, is_required: bool) -> str:
    subject = in_words(variable.name)
    if variable.kind == "flag":
        has, lacks = _FLAGS.get(variable.name, (f"answer yes about {subject}", f"answer no about {subject}"))
        return has if is_required == bool(level) else lacks
    word = variable.spell(level).replace("_", " ")
    if variable.name == "smoking_status":
        has, lacks = _STATUSES[int(level)]
    elif variable.name == "sex":
        has, lacks = f"are {word}", f"are not {word}"
    else:
        has, lacks = f"give their {subject} as {word}", f"do not give their {subject} as {word}"
    return has if is_required else lacks


def _limit_in_words(variable: Variable, operator: str, limit: float) -> str:
    number = f"{limit:g}"
    bound = _SMOKING_LIMITS[operator].format
    match variable.name:
        case "age":
            return f"are aged {_AGE_LIMITS[operator].format(number)}"
        case "pack_years":
            return f"have smoked {bound(number)} pack-years (such as 20 a day for {years(limit)})"
        case "smoking_years":
            return f"have smoked for {bound(years(limit))}"
        case "cigarettes_per_day":
            return f"have smoked {bound(number)} cigarettes a day"
        case "quit_years" if operator in ("<", "<="):
            return f"still smoke or stopped {bound(years(limit))} ago"
        case "quit_years":
            return f"stopped smoking {bound(years(limit))} ago"
    return f"have {in_words(variable.name)} of {_LIMITS[operator].format(number)}"


def _way_in_words(way: Way) -> str:
    by_limit = {(condition.variable, condition.operator): condition for condition in way}
    amount, duration = by_limit.get(("cigarettes_per_day", ">")), by_limit.get(("smoking_years", ">"))
    has_amount = any(condition.variable == "pack_years" and condition.is_lower_limit for condition in way)
    phrases = []
    for condition in way:
        if amount and duration and condition is amount:
            phrases.append(f"{_condition_in_words(amount)} for more than {years(duration.limit)}")
        elif not (amount and condition is duration) and not (
            has_amount and condition.needs_smoking and condition.limit == NEVER
        ):
            phrases.append(_condition_in_words(condition))
    return listed(phrases)


def _any_of(ways: Iterable[Way]) -> str:
    return "; or ".join(map(_way_in_words, ways))


def _age_band(requirements: Sequence[Requirement]) -> dict[str, RuleCondition]:
    """The rule's two limits on age, by operator, if it has both."""
    conditions = filter(None, (requirement.only_condition for requirement in requirements))
    limits = {condition.operator: condition for condition in conditions if condition.variable == "age"}
    return limits if limits.keys() == {">=", "<="} else {}


def _band_in_words(band: dict[str, RuleCondition]) -> str:
    return f"are aged {band['>='].limit:g} to {band['<='].limit:g}"


def checklist(result: RuleResult) -> list[tuple[str, bool | None]]:
    """Each requirement, to follow "people who", and whether it holds. Of several ways, those that count are named."""
    band = _age_band(result.requirements)
    lines: dict[str, bool | None] = {}
    for requirement in result.requirements:
        if requirement.only_condition in band.values():
            lines[_band_in_words(band)] = way_holds(tuple(band.values()))
            continue
        ways = [way for way in requirement.ways if way_holds(way) is requirement.holds]
        lines[_any_of(ways)] = requirement.holds
    return [*lines.items()]


def _own_value(condition: RuleCondition, person: People) -> str | None:
    name = condition.variable
    if isinstance(condition.subject, ModelAt):
        return "yours is not that high" if condition.is_lower_limit else None
    if name == "smoking_status" and not person.unknown(name)[0]:
        return _OWN_STATUS[int(person[name][0])]
    if name not in _OWN_VALUES or (name != "age" and person["smoking_status"][0] == NEVER):
        return None
    low, high = float(person.low(name)[0]), float(person.high(name)[0])
    if low == high:
        return _OWN_VALUES[name].format(nearly(low))
    nearest_end, words = (high, "at most") if condition.is_lower_limit else (low, "at least")
    return None if math.isnan(nearest_end) else _OWN_VALUES[name].format(f"{words} {nearly(nearest_end)}")


def _failure_in_words(requirement: Requirement, result: RuleResult) -> str:
    person = result.person
    ways = requirement.nearest_ways if requirement.failed_age_limit is None else ((requirement.failed_age_limit,),)
    band = _age_band(result.requirements)
    opening = "It is for people who"
    ways_without_smoking = tuple(way for way in ways if not any(condition.needs_smoking for condition in way))
    if person["smoking_status"][0] == NEVER and ways_without_smoking not in ((), ways):
        opening, ways = "Of people who have never smoked, it is only for those who", ways_without_smoking
    wanted = _band_in_words(band) if requirement.only_condition in band.values() else _any_of(ways)
    failed = [condition for way in ways for condition in way if condition.holds is False]
    if len(ways) == 1:
        own_values = [*filter(None, (_own_value(condition, person) for condition in failed))]
        if own_values:
            return f"{opening} {wanted}, and {listed(dict.fromkeys(own_values))}"
    return f"{opening} {wanted}. That is not true of you"


def why_not(result: RuleResult) -> str:
    """The first requirement that fails is reason enough."""
    if not result.unmet:
        return "The rule cannot be met, whatever the unknown answers are"
    return _failure_in_words(result.unmet[0], result)


def tipping_point_in_words(point: TippingPoint) -> str:
    answers = f"{point.least} to {point.most}"
    if point.least is None or point.most is None:
        answers = f"up to {point.most}" if point.least is None else f"{point.least} or more"
    return f"Eligible with {answers} {in_words(point.variable)}."


def question_in_words(name: str, person: People) -> str:
    """What to ask about. Part of the answer may be known."""
    if name != "quit_years":
        return in_words(name)
    if person.has_range("quit_date")[0]:
        is_month_known = person.high("quit_date")[0] - person.low("quit_date")[0] <= 31
        return "the day of stopping" if is_month_known else "the month of stopping"
    return "the time of stopping" if person.unknown("quit_age")[0] else "the month and year of stopping"


def when_eligible(result: RuleResult) -> str:
    count = result.eligible_in_years or 0
    return f"in {years(count)} at the latest" if result.has_gaps and count > 1 else f"in {years(count)}"


def _least_age(limit: RuleCondition) -> int:
    return math.floor(limit.limit) + (limit.operator == ">")


def _age_of_qualifying(result: RuleResult) -> int | None:
    """If it is a limit on age that the person is waiting for, and nothing unknown could bring the day forward."""
    person, years_to_wait = result.person, result.eligible_in_years
    if not years_to_wait or person.unknown("age")[0]:
        return None
    if result.review_on is not None:
        days_to_wait = days_since_1970(result.review_on) - person["baseline_date"][0]
        if days_to_wait < 365 * (years_to_wait - 1):
            return None
    age = math.floor(person["age"][0]) + years_to_wait
    conditions = [condition for requirement in result.unmet for way in requirement.ways for condition in way]
    limits = [condition for condition in conditions if condition.variable == "age" and condition.is_lower_limit]
    return age if age in map(_least_age, limits) else None


def may_qualify_later(result: RuleResult) -> bool:
    return result.decision == "no" and not result.rule.is_trial and _when_to_come_back(result) is not None


def _when_to_come_back(result: RuleResult) -> str | None:
    day, person = result.review_on, result.person
    has_birth_date = not person.unknown("birth_date")[0]
    too_young = result.failed_age_limit if result.is_too_young else None
    day_in_words = "" if day is None else f"{day.day} {day:%B %Y}"
    if day is None and not result.eligible_in_years:
        # Without a day of assessment nothing was searched for.
        is_only_too_young = too_young and len(result.unmet) == 1 and person.unknown("baseline_date")[0]
        if not is_only_too_young:
            return None
    if too_young and not has_birth_date and len(result.unmet) == 1:
        advice = f"Check again when you are {_least_age(too_young)}."
    elif not has_birth_date and (age := _age_of_qualifying(result)):
        advice = f"Check again when you are {age}."
    elif day is None:
        advice = f"Check again in {years(result.eligible_in_years or 1)}."
    elif result.may_qualify_on_next_birthday:
        advice = "Check again after your next birthday."
    else:
        advice = f"Check again on {day_in_words}, the first day on which you could qualify."
    if result.eligible_in_years:
        advice += f" Eligible {when_eligible(result)}, if nothing changes."
    return advice


def _why_not_offered(result: RuleResult) -> str:
    if result.is_too_old:
        reason = "Above that age the harms of tests and treatment grow, and the benefit is less sure."
    else:
        reason = (
            "Scans can harm, through false alarms and needless tests, so they are kept for those most likely to gain."
        )
    return f"Screening is not offered under this rule. {reason}"


def _step_for_decision(result: RuleResult) -> str:
    if result.decision == "excluded":
        if result.person["prior_lung_cancer"][0] == 1:
            return "Screening is for people who have not had lung cancer. Ask your cancer team about follow-up."
        return "Do not refer for screening while that is so."
    if result.turns_on_a_break:
        return "Ask the programme whether your break counts as a long one."
    if result.decision == "ask":
        if not result.to_ask:
            return "Ask the programme whether you qualify."
        ask = "Ask first" if len(result.to_ask) > 1 else "Ask"
        return f"{ask} about {question_in_words(result.to_ask[0], result.person)}."
    if result.rule.is_trial:
        return "This is the entry rule of a trial, not an offer of screening. Check the programme where you live."
    if result.decision == "invite":
        return (
            "The next step is to be referred for screening, a low-dose CT scan of the chest. "
            "General health, and any other cancer, will be considered first."
        )
    return _when_to_come_back(result) or _why_not_offered(result)


def next_steps(result: RuleResult) -> list[str]:
    """The first is that of the decision."""
    steps = [_step_for_decision(result)]
    if result.person["smoking_status"][0] == CURRENT and result.person["deceased"][0] != 1:
        could_smoke_to_qualify = result.decision == "no" and (result.review_on or result.eligible_in_years)
        steps.append(
            f"Do not go on smoking in order to qualify. {_HELP_TO_STOP}" if could_smoke_to_qualify else _HELP_TO_STOP
        )
    return steps


def _may_have_other_grounds(result: RuleResult) -> bool:
    if result.decision != "no" or not result.rule.also_qualify or result.is_too_young:
        return False
    conditions = filter(None, (requirement.only_condition for requirement in result.unmet))
    if any(condition.needs_smoking for condition in conditions):
        return False
    return result.is_too_old == result.rule.also_qualify_if_older


def caveats(result: RuleResult) -> list[str]:
    """What else the verdict rests on."""
    lines = []
    if result.decision in ("invite", "ask"):
        if result.person.unknown("prior_lung_cancer")[0]:
            lines.append("This holds only for someone who has never had lung cancer, which was not answered.")
        if result.rule.not_asked and not result.turns_on_a_break:
            lines.append(f"Not asked: {result.rule.not_asked}.")
    if _may_have_other_grounds(result):
        lines.append(f"Other grounds were not asked about: {result.rule.also_qualify}.")
    if result.rests_on_assumption:
        lines.append("Another value of an assumed input could change this.")
    return lines
